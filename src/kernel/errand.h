/* Errands: a generated kernel's packing and unpacking for the plans beside it. See errand.cl. */
#ifndef LIBHALO_KERNEL_ERRAND_H
#define LIBHALO_KERNEL_ERRAND_H

#include "graph/node.h"
#include "plan/plan.h"

enum {
    HL_PACK_BUFFERS = 8,            /* the plan's fields, and then its messages */
    HL_BEYOND_TABLE = INT32_MAX / 2 /* below this, a sum of two cells or strides fits in 32 bits */
};

/* What a launch may do for the exchange before it, and for the one after it. */
typedef enum {
    HL_UNPACKING,
    HL_PACKING,
    HL_ERRANDS
} hl_errand;

static inline const hl_batch *hl_batch_of(const halo_plan *plan, uint32_t local_part,
                                          hl_errand errand)
{
    const hl_plan_part *planned = &plan->parts[local_part];
    return errand == HL_PACKING ? &planned->pack : &planned->unpack;
}

typedef struct {
    cl_int8 untouched;                       /* see halo_list_moves_ */
    const cl_mem *messages[HL_PACK_BUFFERS]; /* NULL for a field, or a buffer that is not used */
} hl_errand_table;

/* The points of an exchange's fields that a kernel's cell needs unpacked. */
typedef struct {
    hl_ratio scale[3]; /* the fields' cells for each of the kernel's */
    int64_t reach[3];  /* beyond those */
} hl_surroundings;

hl_surroundings hl_surroundings_of(const hl_step *step, const hl_stage *kernel,
                                   const hl_stage *exchange);

/* Whether a generated kernel can run the errand for the node beside it, and would gain by that. */
bool hl_can_run_errand(const hl_step *step, hl_errand errand, const hl_node *launch,
                       const hl_node *exchange);

/* The most that an errand takes on any of this process's parts, so that one build serves all. */
typedef struct {
    int64_t moves, buffers;
} hl_errand_size;

/* `exchange` may be NULL. */
hl_errand_size hl_size_of_errand(const hl_node *exchange, hl_errand errand);

/* Puts the moves of both errands into one buffer, since each costs every launch time. Those for
 * packing follow the most that unpacking takes. Release the buffer even if this fails. */
halo_status hl_make_errand_tables(hl_errand_table tables[HL_ERRANDS], cl_mem *moves,
                                  const hl_node *const exchanges[HL_ERRANDS], hl_part *part);

#endif
