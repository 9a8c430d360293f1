/* Making a partition: from a descriptor, or by coarsening another. */
#include "base/sized.h"
#include "geometry/partition.h"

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
        partition->granule[axis] = present ? hl_max(desc->granule[axis], 1) : 1;
    }
    return HALO_OK;
}

static bool is_between_granules(const hl_partition *partition, int axis, int64_t bound)
{
    return bound % partition->granule[axis] == 0 || bound == partition->size[axis];
}

/* Without `cuts` the blocks are even, and the first ones take a spare granule each. */
static halo_status read_cuts(hl_partition *partition, int axis, const uint64_t *cuts)
{
    const uint32_t count = partition->split[axis];
    HL_TRY(HL_NEW(partition->starts[axis], count + 1));
    int64_t *starts = partition->starts[axis];
    const int64_t granules = hl_granule_count(partition, axis);
    for (uint32_t i = 1; cuts == NULL && i < count; i++) {
        starts[i] =
            (i * (granules / count) + hl_min(i, granules % count)) * partition->granule[axis];
    }
    for (uint32_t i = 1; cuts != NULL && i < count; i++) {
        HL_REQUIRE(
            cuts[i - 1] > (uint64_t)starts[i - 1] && cuts[i - 1] < (uint64_t)partition->size[axis],
            "cuts[%d][%u] is %" PRIu64 ": cuts must rise, from above 0 to below the size %" PRId64,
            axis, i - 1, cuts[i - 1], partition->size[axis]);
        starts[i] = (int64_t)cuts[i - 1];
        HL_REQUIRE(is_between_granules(partition, axis, starts[i]),
                   "cuts[%d][%u] is %" PRId64 ", which is no multiple of the granule %" PRId64,
                   axis, i - 1, starts[i], partition->granule[axis]);
    }
    starts[count] = partition->size[axis];
    return HALO_OK;
}

static halo_status read_split(hl_partition *partition, const halo_grid_desc *desc)
{
    bool has_granule = false;
    HL_EACH_AXIS (axis) {
        const bool present = axis < (int)partition->dimensions;
        has_granule = has_granule || (present && desc->granule[axis] > 0);
        partition->split[axis] = present ? desc->split[axis] : 1;
        HL_REQUIRE(partition->split[axis] <= hl_granule_count(partition, axis),
                   "the split has more parts (%u) than %s (%" PRId64 ") along %c",
                   partition->split[axis], partition->granule[axis] > 1 ? "granules" : "cells",
                   hl_granule_count(partition, axis), hl_axis_name(axis));
        HL_REQUIRE(partition->split[axis] > 0 || desc->cuts[axis] == NULL,
                   "cuts[%d] needs split[%d]", axis, axis);
    }
    HL_TRY(hl_choose_split(partition, has_granule));
    HL_EACH_AXIS (axis) {
        HL_TRY(read_cuts(partition, axis, desc->cuts[axis]));
    }
    return HALO_OK;
}

static halo_status check_disjoint(const hl_partition *partition, hl_part_list *found)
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

static halo_status index_blocks(hl_partition *partition)
{
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    partition->gap_cells = hl_box_volume(&grid);
    HL_EACH_AXIS (axis) {
        partition->is_spanned[axis] = true;
    }
    for (uint32_t part = 0; part < partition->part_count; part++) {
        const hl_box *block = &partition->blocks[part];
        partition->gap_cells -= hl_box_volume(block);
        for (int axis = 0; axis < 3 && hl_box_volume(block) > 0; axis++) {
            partition->is_spanned[axis] &= hl_box_size(block, axis) == partition->size[axis];
        }
    }
    return hl_box_tree_init(&partition->tree, partition->blocks, partition->part_count);
}

static halo_status read_blocks(hl_partition *partition, const halo_grid_desc *desc)
{
    for (uint32_t axis = 0; axis < partition->dimensions; axis++) {
        HL_REQUIRE(desc->split[axis] == 0 && desc->cuts[axis] == NULL,
                   "blocks cannot be combined with split or cuts");
    }
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    HL_TRY(HL_NEW(partition->blocks, partition->part_count));
    for (uint32_t part = 0; part < partition->part_count; part++) {
        hl_box *block = &partition->blocks[part];
        const char *fault = hl_box_import(block, &desc->blocks[part], partition->dimensions);
        HL_REQUIRE(fault == NULL, "blocks[%u] %s", part, fault);
        if (hl_box_volume(block) == 0) {
            *block = (hl_box){0};
        }
        HL_REQUIRE(hl_box_contains(&grid, block), "blocks[%u] reaches outside the grid", part);
        HL_EACH_AXIS (axis) {
            HL_REQUIRE(is_between_granules(partition, axis, block->low[axis]) &&
                           is_between_granules(partition, axis, block->high[axis]),
                       "blocks[%u] starts or ends within a granule along %c", part,
                       hl_axis_name(axis));
        }
    }
    HL_TRY(index_blocks(partition));
    hl_part_list found = {0};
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
    if (given.blocks != NULL) {
        return read_blocks(partition, &given);
    }
    return read_split(partition, &given);
}

static halo_status coarsen_bound(int64_t *coarse, int64_t fine, int axis, int64_t factor)
{
    HL_REQUIRE(fine % factor == 0,
               "the grid or a block ends at %c = %" PRId64 ", within a coarse cell of %" PRId64
               ": make the finest grid's size and granule multiples of the product of all factors",
               hl_axis_name(axis), fine, factor);
    *coarse = fine / factor;
    return HALO_OK;
}

static halo_status coarsen_axis(hl_partition *coarse, const hl_partition *fine, int axis,
                                int64_t factor)
{
    coarse->periodic[axis] = fine->periodic[axis];
    coarse->split[axis] = fine->split[axis];
    coarse->granule[axis] = 1;
    HL_TRY(coarsen_bound(&coarse->size[axis], fine->size[axis], axis, factor));
    if (fine->blocks == NULL) {
        HL_TRY(HL_NEW(coarse->starts[axis], fine->split[axis] + 1));
        for (uint32_t i = 0; i <= fine->split[axis]; i++) {
            HL_TRY(coarsen_bound(&coarse->starts[axis][i], fine->starts[axis][i], axis, factor));
        }
        return HALO_OK;
    }
    for (uint32_t part = 0; part < fine->part_count; part++) {
        const hl_box *block = &fine->blocks[part];
        HL_TRY(coarsen_bound(&coarse->blocks[part].low[axis], block->low[axis], axis, factor));
        HL_TRY(coarsen_bound(&coarse->blocks[part].high[axis], block->high[axis], axis, factor));
    }
    return HALO_OK;
}

halo_status hl_partition_coarsen(hl_partition *coarse, const hl_partition *fine,
                                 const uint32_t factor[3])
{
    *coarse = (hl_partition){.dimensions = fine->dimensions, .part_count = fine->part_count};
    HL_REQUIRE_POINTER(factor);
    if (fine->blocks != NULL) {
        HL_TRY(HL_NEW(coarse->blocks, fine->part_count));
    }
    HL_EACH_AXIS (axis) {
        const bool present = axis < (int)fine->dimensions;
        HL_TRY(coarsen_axis(coarse, fine, axis, present ? hl_max(factor[axis], 1) : 1));
    }
    if (coarse->blocks != NULL) {
        return index_blocks(coarse);
    }
    return HALO_OK;
}

void hl_partition_free(hl_partition *partition)
{
    HL_EACH_AXIS (axis) {
        free(partition->starts[axis]);
    }
    hl_box_tree_free(&partition->tree);
    free(partition->blocks);
}
