/* Combining many values into one owner, in a fixed order and with no atomics: the first value for
 * each owner goes in one launch, the second in the next, and so on. */
#ifndef LIBHALO_PLAN_ACCUMULATE_H
#define LIBHALO_PLAN_ACCUMULATE_H

#include "field/batch.h"

typedef struct {
    int64_t source, target;
    uint32_t source_slot, target_slot;
    size_t turn; /* its place among all, and later among those for its target */
} hl_contribution;

typedef HL_LIST(hl_contribution) hl_contribution_list;

halo_status hl_contribute(hl_contribution_list *list, const hl_move *move);

/* A target's slot is the index of its field. */
halo_status hl_add_accumulation(hl_batch *batch, hl_contribution_list *list, const halo_plan *plan);

#endif
