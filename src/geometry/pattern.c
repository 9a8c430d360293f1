/* Finding overlaps, one axis at a time.
 *
 * Along each axis, what the target stores falls into three zones: its low ghosts, its block and its
 * high ghosts. On a periodic axis a box of the source repeats once per period, and each repeat is
 * an *image*. A zone and an image meet in an interval, which may be empty. Every choice of one such
 * interval per axis is an overlap, and its three zones give its direction. */
#include "geometry/pattern.h"

/* The three zones of the target and a box of the source, along one axis. */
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
                            const hl_box *source, const hl_box *owned, const hl_box *target)
{
    const int64_t *depth = shape->depth[axis];
    const int64_t top = target->high[axis] + shape->staggered[axis];
    axis_pair pair = {
        .bounds = {target->low[axis] - depth[0], target->low[axis], top, top + depth[1]},
        .owned_low = owned->low[axis],
        .owned_high = owned->high[axis],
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
        /* A part that meets itself without a wrap has only found what it owns. */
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

static hl_box main_box(const hl_partition *partition, const hl_halo_shape *shape,
                       const hl_box *block)
{
    const uint32_t edges = hl_partition_physical_sides(partition, block);
    hl_box owned = hl_partition_owned(partition, block, shape->staggered);
    HL_EACH_AXIS (axis) {
        const uint32_t physical = shape->physical[axis] ? edges : 0;
        owned.low[axis] -= physical & hl_side_bit(axis, 0) ? shape->depth[axis][0] : 0;
        owned.high[axis] += physical & hl_side_bit(axis, 1) ? shape->depth[axis][1] : 0;
    }
    return owned;
}

halo_status hl_find_overlaps(const hl_partition *partition, const hl_halo_shape *shape,
                             uint32_t from, const hl_box_list *gap_points, uint32_t to,
                             hl_overlap_list *overlaps)
{
    const hl_box source = hl_partition_block(partition, from);
    const hl_box target = hl_partition_block(partition, to);
    search state = {.shape = shape, .same_part = from == to, .found = overlaps};
    overlaps->count = 0;
    for (size_t i = 0; i <= gap_points->count; i++) {
        const hl_box owned =
            i == 0 ? main_box(partition, shape, &source) : gap_points->items[i - 1];
        HL_EACH_AXIS (axis) {
            state.axes[axis] = pair_along(partition, shape, axis, &source, &owned, &target);
        }
        HL_TRY(descend(&state, 2, 0, false, false));
    }
    return HALO_OK;
}

void hl_shape_reach(const hl_halo_shape *shape, int64_t reach[3])
{
    HL_EACH_AXIS (axis) {
        reach[axis] = hl_max(shape->depth[axis][0], shape->depth[axis][1]) + shape->staggered[axis];
    }
}
