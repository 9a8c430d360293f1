/* Groups: the kernels that one launch runs, cell by cell, and the tile that it gives a work-item.
 *
 * A group is a stage of its own, with one use for each buffer that its members have. */
#ifndef LIBHALO_GRAPH_GROUP_H
#define LIBHALO_GRAPH_GROUP_H

#include "graph/step.h"

/* How large launches are tiled. All give the same bits. */
typedef enum {
    HL_BY_RULE,
    HL_PLAIN,    /* each kernel by itself, as the user would launch it */
    HL_ONE_CELL, /* this and the rest are fused, and keep sums in registers */
    HL_WIDE_ROWS,
    HL_OTHER_AXIS,
    HL_TILINGS,
    HL_GIVEN_TILE = HL_TILINGS /* the step's, for launches of any size */
} hl_tiling;

/* How many of `most` stages from `first` on can be one group. The first is a kernel. */
size_t hl_count_members(const hl_step *step, hl_tiling tiling, hl_stage *const *first, size_t most);

/* Free the group with hl_stage_free even if this fails. */
halo_status hl_group_init(hl_stage *group, const hl_step *step, hl_tiling tiling,
                          hl_stage *const *members, size_t count);

/* The index of the group's use that stands for a member's, or the number of its uses. */
size_t hl_use_in_group(const hl_stage *group, const hl_use *use);

/* Whether the kernel's tile is worth the builds that it takes to time others. */
bool hl_is_worth_tuning(const hl_step *step, const hl_stage *kernel);

#endif
