/* Finding ghost boxes, one axis at a time.
 *
 * Along each axis, what the target stores falls into three zones: its low ghosts, its block and its
 * high ghosts. On a periodic axis a box of the source repeats once per period, and each repeat is
 * an *image*. A zone and an image meet in an interval, which may be empty. Every choice of one such
 * interval per axis is a ghost box, and its three zones give its direction. */
#include "geometry/pattern.h"

typedef struct {
    const hl_partition *partition;
    const hl_halo_shape *shape;
    const hl_owner *from, *to;
    hl_box own, stored;   /* the target's points, without and with its ghosts */
    hl_box owned, images; /* a box of the source's points, and its images among those stored */
    bool same_part;
    hl_ghost_box current;
    hl_ghost_box_list *found;
} search;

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
    const int64_t bounds[] = {state->stored.low[axis], state->own.low[axis], state->own.high[axis],
                              state->stored.high[axis]};
    for (int zone = 0; zone < 3; zone++) {
        if (zone != 1 && in_ghosts && !state->shape->corners) {
            continue;
        }
        for (int64_t image = state->images.low[axis]; image < state->images.high[axis]; image++) {
            const int64_t shift = image * state->partition->size[axis];
            const int64_t low = hl_max(bounds[zone], state->owned.low[axis] + shift);
            const int64_t high = hl_min(bounds[zone + 1], state->owned.high[axis] + shift);
            if (low < high) {
                state->current.source.low[axis] = low - shift - state->from->block.low[axis];
                state->current.source.high[axis] = high - shift - state->from->block.low[axis];
                state->current.target.low[axis] = low - state->to->block.low[axis];
                state->current.target.high[axis] = high - state->to->block.low[axis];
                HL_TRY(descend(state, axis - 1, 3 * direction + zone, in_ghosts || zone != 1,
                               wrapped || image != 0));
            }
        }
    }
    return HALO_OK;
}

/* Box 0 is the main one, and the rest are gap points. */
static hl_box owned_box(const search *state, const hl_owner *owner, size_t index)
{
    if (index > 0) {
        return owner->gap_points.items[index - 1];
    }
    const uint32_t edges = hl_partition_physical_sides(state->partition, &owner->block);
    const hl_box owned =
        hl_partition_owned(state->partition, &owner->block, state->shape->staggered);
    return hl_open_sides(owned, &owned, edges & state->shape->physical_sides);
}

static halo_status add_sources(search *state)
{
    for (size_t i = 0; i <= state->from->gap_points.count; i++) {
        state->owned = owned_box(state, state->from, i);
        state->images = hl_images_within(state->partition, &state->owned, &state->stored);
        HL_TRY(descend(state, 2, 0, false, false));
    }
    return HALO_OK;
}

halo_status hl_find_ghost_boxes(const hl_partition *partition, const hl_halo_shape *shape,
                                const hl_owner *from, const hl_owner *to, hl_ghost_box_list *boxes)
{
    search state = {
        partition,     shape, from, to, .own = to->block, .same_part = from->part == to->part,
        .found = boxes};
    HL_EACH_AXIS (axis) {
        state.own.high[axis] += shape->staggered[axis];
        state.stored.low[axis] = state.own.low[axis] - shape->depth[axis][0];
        state.stored.high[axis] = state.own.high[axis] + shape->depth[axis][1];
    }
    boxes->count = 0;
    return add_sources(&state);
}

halo_status hl_find_common_boxes(const hl_partition *partition, const hl_halo_shape *shape,
                                 const hl_owner *from, const hl_owner *to, hl_ghost_box_list *boxes)
{
    search state = {partition, shape, from, to, .found = boxes};
    boxes->count = 0;
    for (size_t i = 0; i <= to->gap_points.count; i++) {
        state.stored = state.own = owned_box(&state, to, i);
        HL_TRY(add_sources(&state));
    }
    return HALO_OK;
}

void hl_shape_reach(const hl_halo_shape *shape, int64_t reach[3])
{
    HL_EACH_AXIS (axis) {
        reach[axis] = hl_max(shape->depth[axis][0], shape->depth[axis][1]) + shape->staggered[axis];
    }
}
