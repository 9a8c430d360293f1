#include "graph/lower.h"

#include "graph/completions.h"

typedef HL_LIST(hl_share) share_list;

typedef struct {
    const hl_step *step;
    const hl_stage *kernel;
    share_list regions; /* of one part, in global indices */
    hl_wall_list walls; /* for a boundary kernel, one per region */
    hl_box_list gap_points, rest;
    bool rim_alone;
} lowering;

static const hl_box everywhere = {{-HL_FAR, -HL_FAR, -HL_FAR}, {HL_FAR, HL_FAR, HL_FAR}};

/* Opens a box towards the given sides, where it reaches the side of `within`. */
static hl_box open_sides(hl_box box, const hl_box *within, uint32_t sides)
{
    const bool empty = hl_box_volume(&box) == 0;
    HL_EACH_AXIS (axis) {
        if (!empty && (sides & hl_side_bit(axis, 0)) != 0 && box.low[axis] <= within->low[axis]) {
            box.low[axis] = -HL_FAR;
        }
        if (!empty && (sides & hl_side_bit(axis, 1)) != 0 && box.high[axis] >= within->high[axis]) {
            box.high[axis] = HL_FAR;
        }
    }
    return box;
}

/* The sides beyond which a block has no neighbour: physical ones, and those of absent axes. */
static uint32_t outer_sides(const hl_partition *partition, const hl_box *block)
{
    return hl_partition_physical_sides(partition, block) |
           (HALO_ALL_SIDES << 2 * partition->dimensions & HALO_ALL_SIDES);
}

/* The points of a block that a kernel covers: those it owns, and `rim` layers of its neighbours'.
 */
static hl_box points_with_rim(const hl_step *step, const hl_stage *kernel, const hl_box *block,
                              int64_t rim)
{
    const hl_partition *partition = kernel->partition;
    bool staggered[3];
    HL_EACH_AXIS (axis) {
        staggered[axis] = hl_kernel_is_staggered(step, kernel, axis);
    }
    const hl_box points = hl_partition_points(partition, staggered);
    hl_box box = hl_partition_owned(partition, block, staggered);
    HL_EACH_AXIS (axis) {
        const int64_t layers = hl_covered_rim(kernel, axis, rim);
        const int64_t low = block->low[axis] - layers;
        const int64_t high = hl_max(block->high[axis] + layers, box.high[axis]);
        box.low[axis] = partition->periodic[axis] ? low : hl_max(low, 0);
        box.high[axis] = partition->periodic[axis] ? high : hl_min(high, points.high[axis]);
    }
    return box;
}

static halo_status add_regions(share_list *regions, const hl_box_list *boxes, uint32_t gap_owners)
{
    HL_EACH (const hl_box, box, *boxes) {
        HL_TRY(HL_PUSH(*regions, (hl_share){.cells.box = *box, .gap_owners = gap_owners}));
    }
    return HALO_OK;
}

/* Adds the points that one staggering owns beside a gap. Where those of another lie at the same
 * indices, the regions are cut so that one launch serves both. */
static halo_status add_gap_points(lowering *state, uint32_t part, const bool staggered[3])
{
    const uint32_t owner = 1U << hl_staggering(staggered);
    share_list *regions = &state->regions;
    HL_TRY(hl_partition_gap_points(state->kernel->partition, state->step->first_part + part,
                                   staggered, &state->gap_points));
    for (size_t r = 0, known = regions->count; r < known; r++) {
        const hl_share old = regions->items[r];
        regions->items[r].cells.box = (hl_box){0};
        state->rest.count = 0;
        HL_TRY(HL_PUSH(state->rest, old.cells.box));
        HL_EACH (const hl_box, box, state->gap_points) {
            if (hl_box_overlaps(box, &old.cells.box)) {
                HL_TRY(HL_PUSH(*regions,
                               (hl_share){.cells.box = hl_box_intersection(box, &old.cells.box),
                                          .gap_owners = old.gap_owners | owner}));
                HL_TRY(hl_box_list_subtract(&state->rest, box));
            }
        }
        HL_TRY(add_regions(regions, &state->rest, old.gap_owners));
        HL_TRY(hl_box_list_subtract(&state->gap_points, &old.cells.box));
    }
    return add_regions(regions, &state->gap_points, owner);
}

/* A kernel's box picks the ghosts behind a wall by the cell before that wall. So that cell stands
 * in for them as the region, along with its staggered points. */
static halo_status add_walls(lowering *state, hl_stored_block share, int side)
{
    const int axis = side / 2;
    const int64_t layers = 1 + share.staggered[axis];
    HL_TRY(hl_find_walls(state->kernel->partition, &share, side,
                         (state->kernel->kernel.sides & HALO_GAPS) != 0, &state->walls));
    HL_EACH (const hl_wall, wall, state->walls) {
        hl_box before = wall->ghosts;
        before.low[axis] = side % 2 == 0 ? wall->low : wall->high - layers;
        before.high[axis] = before.low[axis] + layers;
        HL_TRY(HL_PUSH(state->regions, (hl_share){.cells.box = before}));
    }
    return HALO_OK;
}

/* The cells of a region that lie in a box, or for a boundary kernel the ghosts behind those. */
static hl_box cells_in(const lowering *state, const hl_share *region, int side, const hl_box *box)
{
    hl_box cells = hl_box_intersection(box, &region->cells.box);
    if (side >= 0 && hl_box_volume(&cells) > 0) {
        const hl_box *ghosts = &state->walls.items[region - state->regions.items].ghosts;
        cells.low[side / 2] = ghosts->low[side / 2];
        cells.high[side / 2] = ghosts->high[side / 2];
    }
    return cells;
}

/* Lists where a kernel runs on a part, were it not for its box. `side` is -1 for a stencil. */
static halo_status list_regions(lowering *state, uint32_t part, int side, int64_t rim)
{
    const hl_step *step = state->step;
    const hl_box block = hl_stage_block(step, state->kernel, part);
    state->regions.count = 0;
    if (hl_box_volume(&block) == 0) {
        return HALO_OK;
    }
    HL_EACH (const hl_use, use, state->kernel->uses) {
        const hl_operand *written = &step->operands.items[use->operand];
        if (!use->writes || !written->is_field) {
            continue;
        }
        if (side >= 0) {
            return add_walls(state, hl_operand_share(step, use->operand, part), side);
        }
        if (hl_partition_has_gaps(written->partition)) {
            HL_TRY(add_gap_points(state, part, written->staggered));
        }
    }
    hl_cells cells = {.box = points_with_rim(step, state->kernel, &block, rim)};
    if (state->rim_alone) {
        cells.hole = points_with_rim(step, state->kernel, &block, 0);
    }
    hl_box boxes[6];
    return add_regions(&state->regions,
                       &(hl_box_list){boxes, .count = hl_cut_into_boxes(&cells, boxes)}, 0);
}

/* A kernel's box. For a boundary kernel it goes on into the ghosts of the edges that it touches. */
static hl_box box_of(const hl_stage *kernel)
{
    const hl_partition *partition = kernel->partition;
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    const hl_box *box = &kernel->kernel.box;
    uint32_t open = kernel->kernel.sides != 0 ? outer_sides(partition, &grid) : 0;
    HL_EACH_AXIS (axis) {
        if (partition->periodic[axis] && hl_box_size(box, axis) == partition->size[axis]) {
            open |= hl_side_bit(axis, 0) | hl_side_bit(axis, 1);
        }
    }
    return kernel->kernel.has_box ? open_sides(*box, &grid, open) : everywhere;
}

/* Along periodic axes a box repeats. This numbers the copies of it that a region may meet. */
static hl_box images_near(const hl_partition *partition, const hl_box *box, const hl_box *region)
{
    hl_box images = {.high = {1, 1, 1}};
    HL_EACH_AXIS (axis) {
        const int64_t period = partition->size[axis];
        if (partition->periodic[axis] && box->low[axis] != -HL_FAR) {
            images.low[axis] = hl_floor_divide(region->low[axis] - box->high[axis], period) + 1;
            images.high[axis] = hl_ceil_divide(region->high[axis] - box->low[axis], period);
        }
    }
    return images;
}

/* A launch may end short of a multiple of the granule only where the grid does. */
static halo_status check_granule(const hl_stage *kernel, const hl_box *block, const hl_box *cells)
{
    HL_EACH_AXIS (axis) {
        const int64_t granule = hl_max(kernel->kernel.granule[axis], 1);
        const int64_t high = cells->high[axis];
        const bool ends_grid = kernel->partition->periodic[axis]
                                   ? high == kernel->partition->size[axis]
                                   : high >= kernel->partition->size[axis];
        HL_REQUIRE(block->low[axis] % granule == 0 && cells->low[axis] % granule == 0 &&
                       (high % granule == 0 || ends_grid),
                   "kernel \"%s\" has a granule of %" PRId64 " along %c, but would cover [%" PRId64
                   ",%" PRId64 ") in the block from %" PRId64 ": give the grid that `granule`, and "
                   "make the kernel's box and a periodic size multiples of it",
                   kernel->name, granule, hl_axis_name(axis), cells->low[axis], high,
                   block->low[axis]);
    }
    return HALO_OK;
}

/* Staggered points beside a gap are launched apart from their block, and may be a piece of a row.
 */
static halo_status check_uncut(const hl_stage *kernel, const hl_box *block, const hl_share *region)
{
    HL_EACH_AXIS (axis) {
        if (region->gap_owners != 0 && kernel->kernel.uncut[axis] &&
            (region->cells.box.low[axis] > block->low[axis] ||
             region->cells.box.high[axis] < block->high[axis])) {
            return HL_FAIL(
                HALO_ERROR_UNSUPPORTED,
                "kernel \"%s\" is `uncut` along %c, but writes staggered points beside a "
                "gap that need a launch of their own",
                kernel->name, hl_axis_name(axis));
        }
    }
    return HALO_OK;
}

/* Gives a part's first region to the first new node, its second to the second, and so on. */
static halo_status add_launches(lowering *state, hl_nodes *nodes, hl_node model, int side,
                                int64_t rim)
{
    const hl_step *step = state->step;
    const hl_box box = box_of(state->kernel);
    const size_t first = nodes->count;
    for (uint32_t part = 0; part < step->part_count; part++) {
        const hl_box block = hl_stage_block(step, state->kernel, part);
        size_t next = first;
        HL_TRY(list_regions(state, part, side, rim));
        HL_EACH (const hl_share, region, state->regions) {
            const hl_box images = images_near(state->kernel->partition, &box, &region->cells.box);
            HL_REQUIRE_LIMIT("copies of a kernel's box", hl_box_volume(&images), HALO_MAX_COPIES);
            for (uint64_t rank = 0; rank < hl_box_volume(&images); rank++) {
                int64_t shift[3];
                hl_box_cell(&images, rank, shift);
                HL_EACH_AXIS (axis) {
                    shift[axis] *= -state->kernel->partition->size[axis];
                }
                const hl_box image = hl_box_relative(&box, shift);
                const hl_box common = cells_in(state, region, side, &image);
                if (hl_box_volume(&common) > 0) {
                    HL_TRY(check_granule(state->kernel, &block, &common));
                    HL_TRY(check_uncut(state->kernel, &block, region));
                    HL_TRY(next == nodes->count ? hl_insert_node(nodes, next, step, model)
                                                : HALO_OK);
                    nodes->items[next++].shares[part] =
                        (hl_share){.cells.box = hl_box_relative(&common, block.low),
                                   .gap_owners = region->gap_owners};
                }
            }
        }
    }
    return HALO_OK;
}

halo_status hl_lower_kernel(hl_nodes *nodes, const hl_step *step, hl_node model, int64_t rim)
{
    const uint32_t sides = model.stage->kernel.sides;
    lowering state = {.step = step, .kernel = model.stage};
    model.phase = sides != 0 ? "boundary" : "kernel";
    /* A work-item cannot tell the rim's cells from those that count, so the rim runs apart. */
    const bool apart = rim > 0 && model.stage->kernel.contributes;
    halo_status status =
        sides == 0 ? add_launches(&state, nodes, model, -1, apart ? 0 : rim) : HALO_OK;
    if (status == HALO_OK && apart) {
        model.phase = "rim";
        model.is_rim = state.rim_alone = true;
        status = add_launches(&state, nodes, model, -1, rim);
    }
    for (int side = 0; status == HALO_OK && side < 6; side++) {
        model.side = sides & 1U << side;
        status = model.side != 0 ? add_launches(&state, nodes, model, side, rim) : HALO_OK;
    }
    free(state.regions.items);
    free(state.walls.items);
    free(state.gap_points.items);
    free(state.rest.items);
    return status;
}

/* The points that a send may read, in local coordinates. */
static hl_cells cells_sent(const hl_step *step, const hl_stage *stage, uint32_t part)
{
    const hl_exchange_facts *exchange = &stage->exchange;
    const hl_box block = hl_stage_block(step, stage, part);
    const hl_box cells = hl_box_relative(&block, block.low);
    if (exchange->poison || exchange->reverse) {
        return (hl_cells){.box = everywhere};
    }
    if (exchange->physical || exchange->explicit_copies) {
        const uint32_t outer = exchange->physical ? outer_sides(stage->partition, &block) : 0;
        return (hl_cells){everywhere, open_sides(exchange->unsent[part], &cells, outer)};
    }
    hl_box points = cells;
    HL_EACH (const hl_use, use, stage->uses) {
        HL_EACH_AXIS (axis) {
            if (step->operands.items[use->operand].staggered[axis]) {
                points.high[axis] = cells.high[axis] + 1;
            }
        }
    }
    return (hl_cells){points, exchange->unsent[part]};
}

/* The points that a receive or a fill may write, in local coordinates. */
static hl_cells cells_delivered(const hl_step *step, const hl_node *node, uint32_t part)
{
    const hl_partition *partition = node->stage->partition;
    const hl_box block = hl_stage_block(step, node->stage, part);
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    uint32_t spared = node->kind == HL_FILL ? HALO_ALL_SIDES : outer_sides(partition, &block);
    HL_EACH (const hl_use, use, node->stage->uses) {
        spared &= ~use->filled_sides;
    }
    if (node->stage->exchange.reverse || node->stage->exchange.explicit_copies) {
        return (hl_cells){.box = everywhere};
    }
    const hl_box kept = hl_box_relative(node->kind == HL_FILL ? &grid : &block, block.low);
    return (hl_cells){everywhere, open_sides(kept, &kept, spared)};
}

halo_status hl_lower_exchange(hl_nodes *nodes, size_t index, const hl_step *step, hl_node model)
{
    model.phase = model.kind == HL_SEND ? "send" : model.kind == HL_RECEIVE ? "receive" : "fill";
    HL_TRY(hl_insert_node(nodes, index, step, model));
    for (uint32_t part = 0; part < step->part_count; part++) {
        nodes->items[index].shares[part].cells = model.kind == HL_SEND
                                                     ? cells_sent(step, model.stage, part)
                                                     : cells_delivered(step, &model, part);
    }
    return HALO_OK;
}

halo_status hl_lower_completion(hl_nodes *nodes, const hl_step *step, size_t position)
{
    const hl_stage *completion = hl_completion_before(step, position);
    if (completion == NULL) {
        return HALO_OK;
    }
    HL_TRY(hl_insert_node(nodes, nodes->count, step,
                          (hl_node){HL_REDUCE, completion, .phase = "reduce"}));
    const hl_node *node = &nodes->items[nodes->count - 1];
    for (size_t u = 0; u < completion->uses.count; u++) {
        node->buffers[u] = completion->uses.items[u].operand;
    }
    for (uint32_t part = 0; part < step->part_count; part++) {
        node->shares[part].cells.box = everywhere;
    }
    return HALO_OK;
}
