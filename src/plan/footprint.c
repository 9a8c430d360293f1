#include "plan/plan.h"

static hl_cells cells_sent(const halo_plan *plan, uint32_t part, const hl_box *block)
{
    const hl_box *unsent = &plan->parts[part].unsent;
    const hl_box cells = hl_box_relative(block, block->low);
    if (plan->poison || plan->reverse != HALO_OP_COPY) {
        return (hl_cells){.box = hl_everywhere()};
    }
    if (plan->physical || plan->footprint.peculiarity != NULL) {
        const uint32_t outer = plan->physical ? hl_outer_sides(&plan->grid->partition, block) : 0;
        return (hl_cells){hl_everywhere(), hl_open_sides(*unsent, &cells, outer)};
    }
    hl_box points = cells;
    for (uint32_t f = 0; f < plan->field_count; f++) {
        HL_EACH_AXIS (axis) {
            points.high[axis] = hl_max(points.high[axis],
                                       cells.high[axis] + plan->fields[f].field->staggered[axis]);
        }
    }
    return (hl_cells){points, *unsent};
}

/* All that lies outside `kept`, but not beyond its `spared` sides. */
static hl_cells cells_around(const hl_box *kept, const hl_box *block, uint32_t spared)
{
    const hl_box hole = hl_box_relative(kept, block->low);
    return (hl_cells){hl_everywhere(), hl_open_sides(hole, &hole, spared)};
}

static void find_cells(halo_plan *plan, uint32_t filled_sides)
{
    const hl_partition *partition = &plan->grid->partition;
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    for (uint32_t part = 0; part < plan->grid->context->local_count; part++) {
        const hl_box block = hl_partition_block(partition, plan->grid->context->parts[part].number);
        hl_part_footprint *cells = &plan->footprint.parts[part];
        cells->sent = cells_sent(plan, part, &block);
        cells->filled = cells_around(&grid, &block, HALO_ALL_SIDES & ~filled_sides);
        cells->delivered =
            cells_around(&block, &block, hl_outer_sides(partition, &block) & ~filled_sides);
        if (plan->footprint.peculiarity != NULL) {
            cells->delivered.hole = (hl_box){0};
        }
    }
}

static const char *peculiarity_of(const halo_plan *plan)
{
    if (plan->reverse != HALO_OP_COPY) {
        return "is a reverse exchange";
    }
    if (plan->clears) {
        return "clears ghosts";
    }
    if (plan->redistributes) {
        return "redistributes";
    }
    return plan->explicit_copies ? "has explicit copies" : NULL;
}

halo_status hl_find_footprint(halo_plan *plan)
{
    const uint32_t parts = plan->grid->context->local_count;
    const halo_channel *channel = &plan->channel;
    hl_footprint *footprint = &plan->footprint;
    *footprint = (hl_footprint){
        .peculiarity = peculiarity_of(plan),
        .send_writes = plan->poison,
        .corners = plan->fields[0].shape.corners,
        .has_messages = channel->link_count > 0,
        .moved_by_kernels = strcmp(channel->info.transport, "mapped") == 0 && !channel->blocks_host,
        .bytes = channel->info.bytes / parts};
    HL_TRY(HL_NEW(footprint->fields, plan->field_count));
    HL_TRY(HL_NEW(footprint->parts, parts));
    const bool sets_ghosts = plan->reverse == HALO_OP_COPY && !plan->redistributes;
    for (uint32_t f = 0; f < plan->field_count; f++) {
        const bool is_target = f >= hl_target_field(plan, 0);
        footprint->fields[f] = (hl_field_footprint){.sent = !plan->redistributes || !is_target,
                                                    .delivered = is_target,
                                                    .refreshes = sets_ghosts && !plan->clears,
                                                    .reverse = plan->reverse,
                                                    .changes_points = is_target && !sets_ghosts};
        memcpy(footprint->fields[f].depth, plan->fields[f].shape.depth,
               sizeof footprint->fields[f].depth);
    }
    uint32_t filled_sides = 0;
    HL_EACH (const halo_plan_fill, fill, plan->fills) {
        const uint32_t sides =
            sets_ghosts && !plan->clears ? hl_wall_sides(&plan->grid->partition, fill->sides) : 0;
        footprint->fields[fill->field].filled_sides |= sides;
        filled_sides |= sides;
        const halo_field *field = plan->fields[fill->field].field;
        if (hl_explicit_mask(field, fill->components) == hl_explicit_mask(field, 0) &&
            ((fill->sides & HALO_GAPS) != 0 || !hl_partition_has_gaps(&plan->grid->partition))) {
            footprint->fields[fill->field].whole_sides |= sides;
        }
    }
    find_cells(plan, filled_sides);
    return HALO_OK;
}
