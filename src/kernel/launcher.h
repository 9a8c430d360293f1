/* A launcher is what a loop really launches for a group of the user's kernels: as a rule a kernel
 * that entry.c writes around them, or else the group's one kernel itself. */
#ifndef LIBHALO_KERNEL_LAUNCHER_H
#define LIBHALO_KERNEL_LAUNCHER_H

#include "kernel/errand.h"
#include "kernel/user_kernel.h"

/* Where a parameter gets its value at each launch. */
typedef struct {
    enum {
        HL_VALUE,    /* from `address`, unless that is NULL */
        HL_UNPACKED, /* likewise, but zeros if the receive has left nothing to unpack */
        HL_BUFFER,   /* of `use`, which this step calls `buffer` */
        HL_LAYOUT,   /* of `use` */
        HL_STEP,
        HL_LOCAL
    } source;
    size_t size;
    const void *address;
    const hl_use *use;
    uint32_t buffer;
} hl_binding;

typedef struct {
    hl_kernel kernel;
    HL_LIST(hl_binding) bindings; /* per parameter */
    hl_errand_table tables[HL_ERRANDS];
    cl_mem moves; /* of both; NULL if it has no errand */
    /* As a rule it serves one node, so the last one's launches are kept. */
    const hl_node *shaped_for;
    hl_launch launches[3];
    size_t launch_count;
} hl_launcher_part;

typedef struct hl_launcher {
    const hl_stage *group;
    const hl_node *exchanges[HL_ERRANDS]; /* that it unpacks and packs for, or NULL */
    bool in_pieces;                       /* see pieces.cl; errands need it */
    hl_launcher_part *parts;
} hl_launcher;

/* The first member stands for all in what they have in common, such as their source. */
static inline const hl_user_kernel *hl_first_kernel(const hl_stage *group)
{
    return group->members.items[0]->kernel;
}

/* It needs all but its `parts`. It fails with HALO_ERROR_BUILD if the user's source does
 * not agree with a generated kernel. Free the launcher even if this fails. */
halo_status hl_launcher_init(hl_launcher *launcher, const hl_step *step);
void hl_launcher_free(hl_launcher *launcher, const hl_step *step);

/* entry.c: writes the whole program of a generated kernel, and lists its bindings. */
halo_status hl_write_entry(hl_launcher *launcher, const hl_step *step, uint32_t part,
                           hl_text *text);

/* Lists the bindings of the user's kernel itself, for a launcher that needs no generated one. */
halo_status hl_bind_directly(hl_launcher *launcher, uint32_t part);

#define HL_ENTRY_NAME "halo_entry_"

#endif
