#include "geometry/partition.h"

#include "base/sized.h"

static halo_status read_size(hl_partition *partition, const halo_grid_desc *desc)
{
    HL_REQUIRE(desc->size[0] > 0, "the grid's size along x is zero");
    HL_REQUIRE(desc->size[1] > 0 || desc->size[2] == 0,
               "the grid's size along y is zero, but not along z");
    uint64_t cells = 1;
    HL_EACH_AXIS (axis) {
        const bool present = desc->size[axis] > 0;
        const uint64_t size = present ? desc->size[axis] : 1;
        cells = hl_multiply(cells, size);
        if (cells > HL_SIZE_LIMIT) {
            return HL_FAIL(HALO_ERROR_LIMIT,
                           "the grid's size overflows: it has more than 2^60 cells");
        }
        partition->dimensions += present;
        partition->size[axis] = (int64_t)size;
        partition->periodic[axis] = present && desc->periodic[axis];
    }
    HL_REQUIRE(partition->part_count <= cells, "more parts (%u) than cells (%" PRIu64 ")",
               partition->part_count, cells);
    return HALO_OK;
}

static halo_status read_cuts(hl_partition *partition, int axis, const uint64_t *cuts)
{
    const uint32_t count = partition->split[axis];
    HL_TRY(HL_NEW(partition->starts[axis], count + 1));
    int64_t *starts = partition->starts[axis];
    for (uint32_t i = 1; i < count; i++) {
        HL_REQUIRE(
            cuts[i - 1] > (uint64_t)starts[i - 1] && cuts[i - 1] < (uint64_t)partition->size[axis],
            "cuts[%d][%u] is %" PRIu64 ": cuts must rise, from above 0 to below the size %" PRId64,
            axis, i - 1, cuts[i - 1], partition->size[axis]);
        starts[i] = (int64_t)cuts[i - 1];
    }
    starts[count] = partition->size[axis];
    return HALO_OK;
}

static halo_status read_split(hl_partition *partition, const halo_grid_desc *desc)
{
    HL_EACH_AXIS (axis) {
        const bool present = axis < (int)partition->dimensions;
        partition->split[axis] = present ? desc->split[axis] : 1;
        HL_REQUIRE(partition->split[axis] <= partition->size[axis],
                   "the split has more parts (%u) than cells (%" PRId64 ") along %c",
                   partition->split[axis], partition->size[axis], hl_axis_name(axis));
        HL_REQUIRE(partition->split[axis] > 0 || desc->cuts[axis] == NULL,
                   "cuts[%d] needs split[%d]", axis, axis);
    }
    HL_TRY(hl_choose_split(partition));
    for (int axis = 0; axis < (int)partition->dimensions; axis++) {
        if (desc->cuts[axis] != NULL) {
            HL_TRY(read_cuts(partition, axis, desc->cuts[axis]));
        }
    }
    return HALO_OK;
}

static halo_status check_disjoint(const hl_partition *partition, hl_index_list *found)
{
    for (uint32_t part = 0; part < partition->part_count; part++) {
        found->count = 0;
        HL_TRY(hl_box_tree_find(&partition->tree, &partition->blocks[part], found, NULL));
        for (size_t i = 0; i < found->count; i++) {
            HL_REQUIRE(found->items[i] == part, "blocks[%u] and blocks[%u] overlap", part,
                       found->items[i]);
        }
    }
    return HALO_OK;
}

static halo_status read_blocks(hl_partition *partition, const halo_grid_desc *desc)
{
    for (uint32_t axis = 0; axis < partition->dimensions; axis++) {
        HL_REQUIRE(desc->split[axis] == 0 && desc->cuts[axis] == NULL,
                   "blocks cannot be combined with split or cuts");
    }
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    partition->gap_cells = hl_box_volume(&grid);
    HL_TRY(HL_NEW(partition->blocks, partition->part_count));
    for (uint32_t part = 0; part < partition->part_count; part++) {
        hl_box *block = &partition->blocks[part];
        const char *fault = hl_box_import(block, &desc->blocks[part], partition->dimensions);
        HL_REQUIRE(fault == NULL, "blocks[%u] %s", part, fault);
        HL_REQUIRE(hl_box_volume(block) > 0, "blocks[%u] is empty", part);
        HL_REQUIRE(hl_box_contains(&grid, block), "blocks[%u] reaches outside the grid", part);
        partition->gap_cells -= hl_box_volume(block);
    }
    HL_TRY(hl_box_tree_init(&partition->tree, partition->blocks, partition->part_count));
    hl_index_list found = {0};
    const halo_status status = check_disjoint(partition, &found);
    free(found.items);
    return status;
}

halo_status hl_partition_init(hl_partition *partition, const halo_grid_desc *desc,
                              uint32_t part_count)
{
    *partition = (hl_partition){.part_count = part_count};
    halo_grid_desc given;
    HL_REQUIRE_POINTER(desc);
    HL_TRY(HL_READ_DESC(given, desc));
    HL_REQUIRE(part_count > 0, "part_count is zero");
    HL_REQUIRE_LIMIT("parts", part_count, HALO_MAX_PARTS);
    HL_TRY(read_size(partition, &given));
    return given.blocks != NULL ? read_blocks(partition, &given) : read_split(partition, &given);
}

void hl_partition_free(hl_partition *partition)
{
    HL_EACH_AXIS (axis) {
        free(partition->starts[axis]);
    }
    hl_box_tree_free(&partition->tree);
    free(partition->blocks);
}

static int64_t block_start(const hl_partition *partition, int axis, int64_t index)
{
    if (partition->starts[axis] != NULL) {
        return partition->starts[axis][index];
    }
    const int64_t count = partition->split[axis];
    return index * (partition->size[axis] / count) + hl_min(index, partition->size[axis] % count);
}

hl_box hl_partition_block(const hl_partition *partition, uint32_t part)
{
    if (partition->blocks != NULL) {
        return partition->blocks[part];
    }
    hl_box block;
    HL_EACH_AXIS (axis) {
        const int64_t index = part % partition->split[axis];
        part /= partition->split[axis];
        block.low[axis] = block_start(partition, axis, index);
        block.high[axis] = block_start(partition, axis, index + 1);
    }
    return block;
}

uint32_t hl_partition_physical_sides(const hl_partition *partition, const hl_box *block)
{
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

bool hl_partition_image(const hl_partition *partition, const hl_box *box, int image, hl_box *moved)
{
    HL_EACH_AXIS (axis) {
        const int64_t shift = (image % 3 - 1) * partition->size[axis];
        if (shift != 0 && !partition->periodic[axis]) {
            return false;
        }
        moved->low[axis] = box->low[axis] + shift;
        moved->high[axis] = box->high[axis] + shift;
        image /= 3;
    }
    return true;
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
        if (block_start(partition, axis, middle) <= cell - lap * size) {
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

/* A box that sticks out of a periodic grid comes back in on the other side, so the search is
 * repeated one period up and down. That is enough: a box that reaches further spans the axis. */
static halo_status find_blocks(const hl_partition *partition, const hl_box *box,
                               hl_index_list *parts)
{
    for (int image = 0; image < HL_IMAGES; image++) {
        hl_box moved;
        if (hl_partition_image(partition, box, image, &moved)) {
            HL_TRY(hl_box_tree_find(&partition->tree, &moved, parts, NULL));
        }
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

halo_status hl_partition_neighbours(const hl_partition *partition, uint32_t part,
                                    const int64_t reach[3], hl_index_list *neighbours)
{
    neighbours->count = 0;
    hl_box cells = hl_partition_block(partition, part);
    HL_EACH_AXIS (axis) {
        cells.low[axis] -= reach[axis];
        cells.high[axis] += reach[axis];
    }
    if (partition->blocks != NULL) {
        return find_blocks(partition, &cells, neighbours);
    }
    hl_box near;
    HL_EACH_AXIS (axis) {
        const int64_t last = block_holding(partition, axis, cells.high[axis] - 1);
        near.low[axis] = block_holding(partition, axis, cells.low[axis]);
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
        HL_TRY(HL_PUSH(*neighbours, (uint32_t)other));
    }
    return HALO_OK;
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
        for (uint32_t i = 0; partition->starts[axis] != NULL && i < partition->split[axis]; i++) {
            hash = hl_hash(hash, (uint64_t)partition->starts[axis][i]);
        }
        for (uint32_t part = 0; partition->blocks != NULL && part < partition->part_count; part++) {
            hash = hl_hash(hash, (uint64_t)partition->blocks[part].low[axis]);
            hash = hl_hash(hash, (uint64_t)partition->blocks[part].high[axis]);
        }
    }
    return hash;
}
