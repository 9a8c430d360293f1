#include "geometry/pattern.h"

/* Along one axis: the target's low ghosts, block and high ghosts, against the periodic images of
 * what the source owns. */
typedef struct {
    int64_t bounds[4];
    int64_t owned_low, owned_high;
    int64_t period, first_image, last_image;
    int64_t source_origin, target_origin;
} axis_pair;

typedef struct {
    const hl_halo_shape *shape;
    axis_pair axes[3];
    bool same_part;
    hl_overlap current;
    hl_overlap_list *found;
} search;

static axis_pair pair_along(const hl_partition *partition, const hl_halo_shape *shape, int axis,
                            const hl_box *source, const hl_box *target)
{
    const int64_t *depth = shape->depth[axis];
    const int64_t top = target->high[axis] + shape->staggered[axis];
    const hl_box owned = hl_partition_owned(partition, source, shape->staggered);
    const uint32_t physical = shape->physical ? hl_partition_physical_sides(partition, source) : 0;
    axis_pair pair = {
        .bounds = {target->low[axis] - depth[0], target->low[axis], top, top + depth[1]},
        .owned_low = owned.low[axis] - (physical & hl_side_bit(axis, 0) ? depth[0] : 0),
        .owned_high = owned.high[axis] + (physical & hl_side_bit(axis, 1) ? depth[1] : 0),
        .period = partition->size[axis],
        .source_origin = source->low[axis],
        .target_origin = target->low[axis],
    };
    if (partition->periodic[axis]) {
        pair.first_image = hl_floor_divide(pair.bounds[0] - pair.owned_high, pair.period) + 1;
        pair.last_image = hl_floor_divide(pair.bounds[3] - 1 - pair.owned_low, pair.period);
    }
    return pair;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level per axis */
static halo_status descend(search *state, int axis, int direction, bool in_ghosts, bool wrapped)
{
    if (axis < 0) {
        if (state->same_part && !wrapped) {
            return HALO_OK;
        }
        HL_REQUIRE_LIMIT("copies", state->found->count + 1, HALO_MAX_COPIES);
        state->current.direction = direction;
        return HL_PUSH(*state->found, state->current);
    }
    const axis_pair *pair = &state->axes[axis];
    for (int zone = 0; zone < 3; zone++) {
        if (zone != 1 && in_ghosts && !state->shape->corners) {
            continue;
        }
        for (int64_t image = pair->first_image; image <= pair->last_image; image++) {
            const int64_t shift = image * pair->period;
            const int64_t low = hl_max(pair->bounds[zone], pair->owned_low + shift);
            const int64_t high = hl_min(pair->bounds[zone + 1], pair->owned_high + shift);
            if (low < high) {
                state->current.source.low[axis] = low - shift - pair->source_origin;
                state->current.source.high[axis] = high - shift - pair->source_origin;
                state->current.target.low[axis] = low - pair->target_origin;
                state->current.target.high[axis] = high - pair->target_origin;
                HL_TRY(descend(state, axis - 1, 3 * direction + zone, in_ghosts || zone != 1,
                               wrapped || image != 0));
            }
        }
    }
    return HALO_OK;
}

halo_status hl_find_overlaps(const hl_partition *partition, const hl_halo_shape *shape,
                             uint32_t from, uint32_t to, hl_overlap_list *overlaps)
{
    const hl_box source = hl_partition_block(partition, from);
    const hl_box target = hl_partition_block(partition, to);
    search state = {.shape = shape, .same_part = from == to, .found = overlaps};
    HL_EACH_AXIS (axis) {
        state.axes[axis] = pair_along(partition, shape, axis, &source, &target);
    }
    overlaps->count = 0;
    return descend(&state, 2, 0, false, false);
}
