#include "graph/shape.h"

#include "graph/costs.h"

enum {
    WIDEST_GROUP = 32
};

bool hl_is_long_row(const hl_shape *shape, int64_t cells)
{
    return cells * shape->cell_bytes >= hl_costs.long_row_bytes;
}

/* The cells along an axis that one work-item takes. */
static int64_t item_along(const hl_shape *shape, int axis)
{
    return hl_max(shape->tile[axis], 1) * (axis == 0 ? shape->cells_per_item : 1);
}

/* The same for one of the user's work-groups, if there are any. */
static int64_t unit_along(const hl_shape *shape, int axis)
{
    return hl_max(shape->work_group[axis], 1) * item_along(shape, axis);
}

/* Tiles get a GPU's work-groups everywhere, since a sum needs a power of two. */
static bool walks_rows(const hl_shape *shape)
{
    return shape->on_cpu && !hl_is_tiled(shape);
}

static int64_t cut_unit(const hl_shape *shape, int axis, int64_t spacing)
{
    int64_t unit = unit_along(shape, axis);
    while (unit % hl_max(shape->granule[axis], 1) != 0) {
        unit += unit_along(shape, axis);
    }
    return hl_round_up(spacing, unit);
}

int64_t hl_cut_below(const hl_shape *shape, int axis, int64_t cell, int64_t spacing)
{
    return shape->phase[axis] +
           hl_round_down(cell - shape->phase[axis], cut_unit(shape, axis, spacing));
}

int64_t hl_cut_above(const hl_shape *shape, int axis, int64_t cell, int64_t spacing)
{
    return shape->phase[axis] +
           hl_round_up(cell - shape->phase[axis], cut_unit(shape, axis, spacing));
}

static int64_t x_shell_cells(const hl_shape *shape, int64_t row_cells)
{
    if (shape->x_shell > 0) {
        return shape->x_shell;
    }
    if (shape->cell_bytes == 0 || shape->dimensions == 1) {
        return 1;
    }
    const int64_t bytes = shape->on_cpu                      ? hl_costs.cpu_x_shell_bytes
                          : hl_is_long_row(shape, row_cells) ? hl_costs.thick_x_shell_bytes
                                                             : hl_costs.x_shell_bytes;
    return hl_max(bytes / shape->cell_bytes, 1);
}

hl_box hl_fit_interior(const hl_shape *shape, const hl_box *whole, const hl_box *interior)
{
    const int64_t thickness = x_shell_cells(shape, hl_box_size(whole, 0));
    hl_box fitted = *interior;
    HL_EACH_AXIS (axis) {
        const int64_t spacing = axis == 0 ? thickness : 1;
        /* Rounding down alone could leave a sliver of a shell at the high end of x. */
        const int64_t least_shell = axis == 0 ? thickness / 2 : 0;
        if (fitted.low[axis] > whole->low[axis]) {
            fitted.low[axis] = hl_cut_above(shape, axis, fitted.low[axis], spacing);
        }
        if (fitted.high[axis] < whole->high[axis]) {
            fitted.high[axis] = hl_cut_below(
                shape, axis, hl_min(fitted.high[axis], whole->high[axis] - least_shell), spacing);
        }
    }
    return fitted;
}

/* A group gets the widest rows that leave few work-items idle, and two planes, because those share
 * their neighbours in the cache. */
static void fit_gpu_group(const int64_t items[3], int64_t budget, int64_t group[3])
{
    int64_t width = hl_min(WIDEST_GROUP, budget);
    while (width > HL_NARROWEST_GROUP && 8 * (hl_round_up(items[0], width) - items[0]) > items[0]) {
        width /= 2;
    }
    const int64_t rows = budget / hl_min(width, hl_ceil_power_of_two(items[0]));
    group[1] = hl_clamp(rows / hl_min(items[2], 2), 1, hl_ceil_power_of_two(items[1]));
    group[2] = hl_clamp(rows / group[1], 1, hl_min(hl_ceil_power_of_two(items[2]), WIDEST_GROUP));
    group[0] = hl_clamp(budget / group[1] / group[2], 1, hl_ceil_power_of_two(items[0]));
}

/* A CPU prefetches best if it walks memory in order, so a group gets whole rows, or an equal piece
 * of one. The shape depends on x alone, and in steps: the runtime compiles anew for each. */
static void fit_cpu_group(const hl_shape *shape, int64_t row_items, bool jumps, int64_t budget,
                          int64_t group[3])
{
    const int64_t pieces = hl_max(hl_ceil_divide(row_items, budget), jumps ? 2 : 1);
    group[0] = hl_min(hl_round_up(hl_ceil_divide(row_items, pieces), HL_NARROWEST_GROUP), budget);
    group[1] = shape->dimensions == 1 ? 1 : budget / group[0];
    group[2] = 1;
}

static void choose_group(const hl_shape *shape, const int64_t items[3], bool jumps,
                         int64_t group[3])
{
    const int64_t budget = hl_floor_power_of_two(hl_min(HL_GROUP_ITEMS, shape->largest_group));
    if (shape->work_group[0] > 0) {
        memcpy(group, shape->work_group, sizeof shape->work_group);
    } else if (walks_rows(shape)) {
        fit_cpu_group(shape, items[0], jumps, budget, group);
    } else {
        fit_gpu_group(items, budget, group);
    }
    /* All pieces of a launch must have as many work-items in a group. */
    if (shape->in_pieces) {
        group[2] = budget / group[0] / group[1];
    }
}

/* Depositing a group's sums takes as long as several tiles. So in a large launch each group works
 * through the cells of a few, and `items` shrinks. Returns how many. */
static uint32_t repeat_groups(const hl_shape *shape, int64_t items[3], const int64_t group[3])
{
    const uint32_t axis = shape->dimensions - 1;
    int64_t groups = 1;
    HL_EACH_AXIS (other) {
        groups *= hl_ceil_divide(items[other], group[other]);
    }
    const int64_t along = hl_ceil_divide(items[axis], group[axis]);
    const int64_t repeats =
        hl_clamp(groups / hl_costs.least_summing_groups, 1, hl_min(along, hl_costs.most_repeats));
    items[axis] = hl_ceil_divide(along, repeats) * group[axis];
    return (uint32_t)repeats;
}

hl_launch_axis hl_launch_along(const hl_partition *partition, const hl_box *block,
                               const hl_box *box, const hl_box *skipped, int axis)
{
    return (hl_launch_axis){
        .skip_start = skipped->low[axis],
        .skip_size = hl_box_size(skipped, axis),
        .low = box->low[axis],
        .high = box->high[axis],
        .block_origin = block->low[axis],
        .period = partition->periodic[axis] ? partition->size[axis] : 0,
    };
}

/* Covers `box`, but jumps from skipped->low to skipped->high along each axis. */
static hl_launch cover(const hl_shape *shape, const hl_partition *partition, const hl_box *block,
                       const hl_box *box, const hl_box *skipped)
{
    hl_launch launch = {0};
    int64_t items[3];
    int64_t group[3];
    HL_EACH_AXIS (axis) {
        /* Rows of work-items start on aligned cells, even where the box does not. */
        const int64_t alignment = unit_along(shape, axis) *
                                  (axis == 0 && shape->work_group[0] == 0 ? HL_NARROWEST_GROUP : 1);
        hl_launch_axis *along = &launch.argument.axes[axis];
        *along = hl_launch_along(partition, block, box, skipped, axis);
        along->origin = hl_round_down(box->low[axis], alignment);
        items[axis] =
            hl_ceil_divide(along->high - along->origin - along->skip_size, item_along(shape, axis));
    }
    hl_launch_axis *x = &launch.argument.axes[0];
    choose_group(shape, items, x->skip_size > 0, group);
    if (walks_rows(shape) && x->skip_size > 0) {
        /* A CPU's groups jump as one, so the row starts early enough for one to end at the jump. */
        const int64_t before = (x->skip_start - x->origin) / shape->cells_per_item;
        const int64_t padding = hl_round_up(before, group[0]) - before;
        x->origin -= padding * shape->cells_per_item;
        items[0] += padding;
    }
    launch.argument.repeats = shape->in_registers ? repeat_groups(shape, items, group) : 1;
    HL_EACH_AXIS (axis) {
        launch.local[axis] = (size_t)group[axis];
        launch.global[axis] = (size_t)hl_round_up(items[axis], group[axis]);
    }
    launch.argument.groups[0] = (uint32_t)(launch.global[0] / launch.local[0]);
    launch.argument.groups[1] = (uint32_t)(launch.global[1] / launch.local[1]);
    return launch;
}

/* Covers each of the six boxes around the hole, and joins those launches: see kernel/pieces.cl. */
static hl_launch cover_in_pieces(const hl_shape *shape, const hl_partition *partition,
                                 const hl_box *block, const hl_cells *cells)
{
    hl_box rest = cells->box;
    hl_box hole = cells->hole;
    if (hl_box_volume(&hole) == 0) {
        /* The first piece then takes all. */
        hole = rest;
        hole.low[2] = hole.high[2];
    }
    hl_launch launch = {.global = {0, 1, 1}, .local = {1, 1, 1}};
    uint32_t groups = 0;
    for (int p = 0; p < 6; p++) {
        const int axis = 2 - p / 2;
        hl_box box = rest;
        if (p % 2 == 0) {
            rest.low[axis] = box.high[axis] = hole.low[axis];
        } else {
            rest.high[axis] = box.low[axis] = hole.high[axis];
        }
        launch.argument.axes[axis] = hl_launch_along(partition, block, &cells->box, &hole, axis);
        launch.pieces[p].first_group = groups;
        if (hl_box_volume(&box) > 0) {
            const hl_launch own = cover(shape, partition, block, &box, &(hl_box){0});
            const uint32_t *counts = own.argument.groups;
            launch.pieces[p] = (hl_piece){groups,
                                          {counts[0], counts[1]},
                                          (uint8_t)hl_log2(own.local[0]),
                                          (uint8_t)hl_log2(own.local[1]),
                                          (uint16_t)own.argument.repeats};
            groups += counts[0] * counts[1] * (uint32_t)(own.global[2] / own.local[2]);
            launch.local[0] = own.local[0] * own.local[1] * own.local[2];
        }
    }
    launch.global[0] = groups * launch.local[0];
    return launch;
}

size_t hl_shape_launches(const hl_shape *shape, const hl_partition *partition, const hl_box *block,
                         const hl_cells *cells, hl_launch launches[3])
{
    const hl_box *hole = &cells->hole;
    hl_box rest = cells->box;
    size_t count = 0;
    if (hl_box_volume(&rest) == 0) {
        return 0;
    }
    if (shape->in_pieces || hl_box_volume(hole) == 0) {
        *launches = shape->in_pieces ? cover_in_pieces(shape, partition, block, cells)
                                     : cover(shape, partition, block, &rest, &(hl_box){0});
        return 1;
    }
    /* The two slabs on opposite sides of the hole share a launch. Whole planes come off first,
     * then whole rows, so that the slow slabs normal to x stay as small as they can. */
    for (int axis = 2; axis >= 0; axis--) {
        const bool has_low = hole->low[axis] > rest.low[axis];
        const bool has_high = hole->high[axis] < rest.high[axis];
        hl_box slabs = rest;
        hl_box skipped = {0};
        slabs.low[axis] = has_low ? rest.low[axis] : hole->high[axis];
        slabs.high[axis] = has_high ? rest.high[axis] : hole->low[axis];
        if (has_low && has_high) {
            skipped.low[axis] = hole->low[axis];
            skipped.high[axis] = hole->high[axis];
        }
        if (has_low || has_high) {
            launches[count++] = cover(shape, partition, block, &slabs, &skipped);
        }
        rest.low[axis] = hole->low[axis];
        rest.high[axis] = hole->high[axis];
    }
    return count;
}
