/* A pass reads one part of a field, and brings what it finds to the host. */
#ifndef LIBHALO_REDUCE_PASS_H
#define LIBHALO_REDUCE_PASS_H

#include "cl/buffer.h"
#include "field/field.h"
#include "reduce/tally.h"

enum {
    HL_TYPES = HALO_UINT64 + 1
};

typedef struct {
    halo_type type;
    halo_op op; /* none of the exact ones */
    bool exact;
} hl_request;

typedef struct {
    hl_part *part;
    hl_kernel kernels[HL_TYPES][2]; /* plain and exact */
    hl_kernel fold;
    cl_mem totals; /* one per work-group, or the tally's */
    hl_pinned host;
    size_t groups;
    cl_event read;
} hl_pass;

/* Free the pass even if this fails. */
halo_status hl_pass_init(hl_pass *pass, hl_part *part);
void hl_pass_free(hl_pass *pass);

/* Builds the kernels that a request needs, unless it has them. */
halo_status hl_pass_prepare(hl_pass *pass, hl_request request);
halo_status hl_pass_enqueue(hl_pass *pass, hl_request request, const halo_field *const fields[2],
                            uint64_t mask, cl_mem tally);

/* Waits. It stores a plain result, or adds to the HL_TOTAL_WORDS of an exact one. */
halo_status hl_pass_collect(const hl_pass *pass, hl_request request, uint64_t *plain,
                            uint64_t *exact);

halo_scalar hl_identity(hl_request request);
halo_scalar hl_combine(hl_request request, halo_scalar a, halo_scalar b);

static inline bool hl_is_float(halo_type type)
{
    return type == HALO_FLOAT32 || type == HALO_FLOAT64;
}

#endif
