/* Combining many values into one owner, in a fixed order and with no atomics. */
#ifndef LIBHALO_PLAN_ACCUMULATE_H
#define LIBHALO_PLAN_ACCUMULATE_H

#include "plan/plan.h"

typedef struct {
    hl_term source, target; /* a target's slot is the index of its field */
    size_t serial;
} hl_contribution;

typedef HL_LIST(hl_contribution) hl_contribution_list;

/* Lists the elements of a move. Each owner takes in its own in the order in which they are listed.
 */
halo_status hl_contribute(hl_contribution_list *list, const hl_move *move);

halo_status hl_add_accumulation(hl_batch *batch, hl_contribution_list *list, const halo_plan *plan);

#endif
