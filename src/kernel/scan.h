/* What the words of a kernel's source tell about it. No driver tells whether a kernel has a
 * barrier, and some hide its local memory. Wherever this is unsure, it assumes the worse. */
#ifndef LIBHALO_KERNEL_SCAN_H
#define LIBHALO_KERNEL_SCAN_H

#include "base/memory.h"

typedef struct {
    /* Of the kernel, with all that it may call: */
    bool cooperates;     /* its work-items may share memory, or wait for each other */
    bool shares;         /* they may do more together than call barrier() */
    bool asks_group;     /* it may use local or group ids, or their sizes */
    bool asks_launch;    /* it may use global ids or sizes */
    bool asks_extent;    /* it may use what depends on where its launch starts and ends */
    bool asks_global_id; /* for certain */
    uint32_t ids;        /* a bit for each dimension whose id it may use */
    bool tests_count;    /* of its halo_cell, or an included file may */
    bool branches;       /* an `if` does more than compare names, as a test for padding would */
    /* Of the whole source: */
    bool includes;      /* a file, which may hold anything */
    bool knows_halo;    /* it may use names of the prelude */
    bool needs_tallies; /* it names the types of reductions */
    bool needs_kernels; /* it has something that only a real kernel may, such as a local array */
    bool may_contract;  /* it may ask for fused multiply-adds, or for fast math */
    bool contracts;     /* it does so outside any #if */
} hl_source_facts;

/* Adds to the facts that are known already. A source may hold a kernel in both forms, under an #if,
 * and `is_single` says which one counts. */
halo_status hl_scan_source(const char *source, const char *options, const char *kernel,
                           bool is_single, hl_source_facts *facts);

#endif
