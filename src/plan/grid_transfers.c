/* A plan's copies, found from the grid. */
#include "plan/plan.h"

typedef struct {
    const halo_plan *plan;
    hl_transfer_list *transfers;
    hl_index_list neighbours;
    hl_box_list gap_points; /* of the part that sends */
    hl_overlap_list overlaps;
} finder;

static halo_status add_pair(finder *state, uint32_t f, uint32_t from, uint32_t to)
{
    const hl_plan_field *entry = &state->plan->fields[f];
    HL_TRY(hl_find_overlaps(&state->plan->grid->partition, &entry->shape, from, &state->gap_points,
                            to, &state->overlaps));
    for (size_t i = 0; i < state->overlaps.count; i++) {
        const hl_overlap *overlap = &state->overlaps.items[i];
        const bool masked = entry->components != NULL && overlap->direction != HL_CENTRE;
        const uint64_t mask = masked ? entry->components[overlap->direction] : 0;
        const uint64_t count = hl_box_volume(&overlap->source);
        if (masked && mask == 0) {
            continue;
        }
        HL_REQUIRE_LIMIT("copies", state->transfers->count + 1, HALO_MAX_COPIES);
        HL_TRY(HL_PUSH(*state->transfers, (hl_transfer){.from = from,
                                                        .to = to,
                                                        .source = {overlap->source, NULL, count},
                                                        .target = {overlap->target, NULL, count},
                                                        .field = f,
                                                        .components = mask}));
    }
    return HALO_OK;
}

/* Adds all that a local part sends of one field, and what it gets from other processes. */
static halo_status add_part(finder *state, uint32_t f, uint32_t part)
{
    const halo_grid *grid = state->plan->grid;
    const hl_halo_shape *shape = &state->plan->fields[f].shape;
    int64_t reach[3];
    hl_shape_reach(shape, reach);
    HL_TRY(hl_partition_neighbours(&grid->partition, part, reach, &state->neighbours));
    HL_TRY(hl_partition_gap_points(&grid->partition, part, shape->staggered, &state->gap_points));
    for (size_t n = 0; n < state->neighbours.count; n++) {
        HL_TRY(add_pair(state, f, part, state->neighbours.items[n]));
    }
    for (size_t n = 0; n < state->neighbours.count; n++) {
        const uint32_t other = state->neighbours.items[n];
        if (hl_local_part(grid->context, other) == NULL) {
            HL_TRY(hl_partition_gap_points(&grid->partition, other, shape->staggered,
                                           &state->gap_points));
            HL_TRY(add_pair(state, f, other, part));
        }
    }
    return HALO_OK;
}

static halo_status add_all(finder *state)
{
    const halo_context *context = state->plan->grid->context;
    for (uint32_t f = 0; f < state->plan->field_count; f++) {
        for (uint32_t i = 0; i < context->local_count; i++) {
            HL_TRY(add_part(state, f, context->parts[i].number));
        }
    }
    return HALO_OK;
}

halo_status hl_list_grid_transfers(const halo_plan *plan, hl_transfer_list *transfers)
{
    finder state = {.plan = plan, .transfers = transfers};
    const halo_status status = add_all(&state);
    free(state.neighbours.items);
    free(state.gap_points.items);
    free(state.overlaps.items);
    return status;
}
