#include "model.h"

range range_of_box(halo_box box)
{
    range points;
    for (int axis = 0; axis < 3; axis++) {
        const bool absent = box.size[0] > 0 && box.size[axis] == 0;
        points.low[axis] = box.origin[axis];
        points.high[axis] = box.origin[axis] + (absent ? 1 : (int64_t)box.size[axis]);
    }
    return points;
}

static uint64_t extent(range points, int axis)
{
    return (uint64_t)(points.high[axis] - points.low[axis]);
}

uint64_t range_count(range points)
{
    return extent(points, 0) * extent(points, 1) * extent(points, 2);
}

point range_point(range points, uint64_t rank)
{
    point where;
    for (int axis = 0; axis < 3; axis++) {
        where.at[axis] = points.low[axis] + (int64_t)(rank % extent(points, axis));
        rank /= extent(points, axis);
    }
    return where;
}

uint64_t range_rank(range points, point where)
{
    uint64_t rank = 0;
    for (int axis = 2; axis >= 0; axis--) {
        rank = rank * extent(points, axis) + (uint64_t)(where.at[axis] - points.low[axis]);
    }
    return rank;
}

bool range_holds(range points, point where)
{
    for (int axis = 0; axis < 3; axis++) {
        if (where.at[axis] < points.low[axis] || where.at[axis] >= points.high[axis]) {
            return false;
        }
    }
    return true;
}

model_grid model_grid_create(halo_context *context, halo_grid_desc desc)
{
    const halo_context_info info = context_info_of(context);
    model_grid grid = {.context = context, .part_count = info.part_count, .size = {1, 1, 1}};
    for (uint32_t axis = 0; axis < 3 && desc.size[axis] > 0; axis++) {
        grid.dimensions++;
        grid.size[axis] = (int64_t)desc.size[axis];
        grid.periodic[axis] = desc.periodic[axis];
    }
    desc.struct_size = sizeof desc;
    assert_ok(halo_grid_create(&grid.grid, context, &desc));
    for (uint32_t part = 0; part < grid.part_count; part++) {
        halo_block_info block = {.struct_size = sizeof block};
        assert_ok(halo_grid_get_block(grid.grid, part, &block));
        grid.blocks[part] = range_of_box(block.cells);
        assert_true(range_count(grid.blocks[part]) > 0 || block.physical_sides == 0);
    }
    const halo_grid_info told = grid_info_of(grid.grid);
    assert_memory_equal(told.periodic, grid.periodic, sizeof grid.periodic);
    return grid;
}
