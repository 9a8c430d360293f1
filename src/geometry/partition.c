#include "geometry/partition.h"

hl_box hl_partition_block(const hl_partition *partition, uint32_t part)
{
    if (partition->blocks != NULL) {
        return partition->blocks[part];
    }
    hl_box block;
    HL_EACH_AXIS (axis) {
        const int64_t index = part % partition->split[axis];
        part /= partition->split[axis];
        block.low[axis] = partition->starts[axis][index];
        block.high[axis] = partition->starts[axis][index + 1];
    }
    return part == 0 ? block : (hl_box){0};
}

uint32_t hl_partition_physical_sides(const hl_partition *partition, const hl_box *block)
{
    if (hl_box_volume(block) == 0) {
        return 0;
    }
    uint32_t sides = 0;
    HL_EACH_AXIS (axis) {
        if (axis < (int)partition->dimensions && !partition->periodic[axis]) {
            sides |= block->low[axis] == 0 ? hl_side_bit(axis, 0) : 0;
            sides |= block->high[axis] == partition->size[axis] ? hl_side_bit(axis, 1) : 0;
        }
    }
    return sides;
}

hl_box hl_partition_owned(const hl_partition *partition, const hl_box *block,
                          const bool staggered[3])
{
    const uint32_t physical = hl_partition_physical_sides(partition, block);
    hl_box owned = *block;
    HL_EACH_AXIS (axis) {
        owned.high[axis] += staggered[axis] && (physical & hl_side_bit(axis, 1)) != 0;
    }
    return owned;
}

hl_box hl_partition_points(const hl_partition *partition, const bool staggered[3])
{
    const hl_box grid = {.high = {partition->size[0], partition->size[1], partition->size[2]}};
    return hl_partition_owned(partition, &grid, staggered);
}

hl_box hl_images_within(const hl_partition *partition, const hl_box *box, const hl_box *window)
{
    hl_box images = {.high = {1, 1, 1}};
    HL_EACH_AXIS (axis) {
        if (partition->periodic[axis]) {
            const int64_t period = partition->size[axis];
            images.low[axis] = hl_floor_divide(window->low[axis] - box->high[axis], period) + 1;
            images.high[axis] = hl_ceil_divide(window->high[axis] - box->low[axis], period);
        }
    }
    return images;
}

hl_box hl_image_of(const hl_partition *partition, const hl_box *box, const hl_box *images,
                   uint64_t rank)
{
    int64_t origin[3];
    hl_box_cell(images, rank, origin);
    HL_EACH_AXIS (axis) {
        origin[axis] *= -partition->size[axis];
    }
    return hl_box_relative(box, origin);
}

/* The index, along one axis of a split, of the block that holds a cell. On a periodic axis a cell
 * outside the grid gives an index outside the split, as if the blocks repeated for ever. */
static int64_t block_holding(const hl_partition *partition, int axis, int64_t cell)
{
    const int64_t size = partition->size[axis];
    const int64_t lap = partition->periodic[axis] ? hl_floor_divide(cell, size) : 0;
    int64_t low = 0;
    int64_t high = partition->split[axis];
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        if (partition->starts[axis][middle] <= cell - lap * size) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return lap * partition->split[axis] + low;
}

static int compare_parts(const void *left, const void *right)
{
    HL_ORDER_BY(*(const uint32_t *)left, *(const uint32_t *)right);
    return 0;
}

static halo_status find_blocks(const hl_partition *partition, hl_box box, hl_part_list *parts)
{
    /* One period of the box meets all the blocks that more would. */
    HL_EACH_AXIS (axis) {
        if (partition->periodic[axis]) {
            box.high[axis] = hl_min(box.high[axis], box.low[axis] + partition->size[axis]);
        }
    }
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    const hl_box images = hl_images_within(partition, &box, &grid);
    for (uint64_t rank = 0; rank < hl_box_volume(&images); rank++) {
        const hl_box image = hl_image_of(partition, &box, &images, rank);
        HL_TRY(hl_box_tree_find(&partition->tree, &image, parts, NULL));
    }
    HL_SORT(*parts, compare_parts);
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++) {
        if (kept == 0 || parts->items[kept - 1] != parts->items[i]) {
            parts->items[kept++] = parts->items[i];
        }
    }
    parts->count = kept;
    return HALO_OK;
}

halo_status hl_partition_find(const hl_partition *partition, const hl_box *cells,
                              hl_part_list *parts)
{
    parts->count = 0;
    if (hl_box_volume(cells) == 0) {
        return HALO_OK;
    }
    if (partition->blocks != NULL) {
        return find_blocks(partition, *cells, parts);
    }
    hl_box near;
    HL_EACH_AXIS (axis) {
        const int64_t last = block_holding(partition, axis, cells->high[axis] - 1);
        near.low[axis] = block_holding(partition, axis, cells->low[axis]);
        near.high[axis] = hl_min(last + 1, near.low[axis] + partition->split[axis]);
    }
    const uint64_t count = hl_box_volume(&near);
    for (uint64_t rank = 0; rank < count; rank++) {
        int64_t index[3];
        hl_box_cell(&near, rank, index);
        int64_t other = 0;
        for (int axis = 2; axis >= 0; axis--) {
            const int64_t split = partition->split[axis];
            other = other * split + index[axis] - hl_round_down(index[axis], split);
        }
        HL_TRY(HL_PUSH(*parts, (uint32_t)other));
    }
    return HALO_OK;
}

halo_status hl_partition_neighbours(const hl_partition *partition, uint32_t part,
                                    const int64_t reach[3], hl_part_list *neighbours)
{
    const hl_box block = hl_partition_block(partition, part);
    const hl_box cells = hl_box_grown(&block, reach);
    return hl_partition_find(partition, &cells, neighbours);
}

halo_grid_info hl_partition_info(const hl_partition *partition)
{
    halo_grid_info info = {.dimensions = partition->dimensions, .smallest_block = UINT64_MAX};
    HL_EACH_AXIS (axis) {
        info.size[axis] = (uint64_t)partition->size[axis];
        info.split[axis] = partition->split[axis];
        info.periodic[axis] = partition->periodic[axis];
    }
    for (uint32_t part = 0; part < partition->part_count; part++) {
        const hl_box block = hl_partition_block(partition, part);
        const uint64_t cells = hl_box_volume(&block);
        info.smallest_block = cells < info.smallest_block ? cells : info.smallest_block;
        info.largest_block = cells > info.largest_block ? cells : info.largest_block;
    }
    return info;
}

uint64_t hl_partition_hash(const hl_partition *partition)
{
    uint64_t hash = partition->dimensions;
    HL_EACH_AXIS (axis) {
        hash = hl_hash(hl_hash(hash, (uint64_t)partition->size[axis]), partition->periodic[axis]);
        hash = hl_hash(hash, partition->split[axis]);
        for (uint32_t i = 0; i < partition->split[axis]; i++) {
            hash = hl_hash(hash, (uint64_t)partition->starts[axis][i]);
        }
        for (uint32_t part = 0; partition->blocks != NULL && part < partition->part_count; part++) {
            hash = hl_hash(hash, (uint64_t)partition->blocks[part].low[axis]);
            hash = hl_hash(hash, (uint64_t)partition->blocks[part].high[axis]);
        }
    }
    return hash;
}
