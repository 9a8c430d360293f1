/* A plan's copies, found from the grid. */
#include "plan/plan.h"

typedef struct {
    const halo_plan *plan;
    hl_transfer_list *transfers;
    hl_index_list neighbours;
    hl_overlap_list overlaps;
} finder;

static halo_status add_pair(finder *state, uint32_t from, uint32_t to)
{
    const halo_plan *plan = state->plan;
    for (uint32_t f = 0; f < plan->field_count; f++) {
        const hl_plan_field *entry = &plan->fields[f];
        HL_TRY(hl_find_overlaps(&plan->grid->partition, &entry->shape, from, to, &state->overlaps));
        for (size_t i = 0; i < state->overlaps.count; i++) {
            const hl_overlap *overlap = &state->overlaps.items[i];
            const bool masked = entry->components != NULL && overlap->direction != HL_CENTRE;
            const uint64_t mask = masked ? entry->components[overlap->direction] : 0;
            const uint64_t count = hl_box_volume(&overlap->source);
            if (masked && mask == 0) {
                continue;
            }
            HL_REQUIRE_LIMIT("copies", state->transfers->count + 1, HALO_MAX_COPIES);
            HL_TRY(
                HL_PUSH(*state->transfers, (hl_transfer){.from = from,
                                                         .to = to,
                                                         .source = {overlap->source, NULL, count},
                                                         .target = {overlap->target, NULL, count},
                                                         .field = f,
                                                         .components = mask}));
        }
    }
    return HALO_OK;
}

static halo_status add_all(finder *state)
{
    const halo_plan *plan = state->plan;
    const halo_context *context = plan->grid->context;
    int64_t reach[3] = {0};
    for (uint32_t f = 0; f < plan->field_count; f++) {
        const hl_halo_shape *shape = &plan->fields[f].shape;
        HL_EACH_AXIS (axis) {
            reach[axis] =
                hl_max(reach[axis], hl_max(shape->depth[axis][0],
                                           shape->depth[axis][1] + shape->staggered[axis]));
        }
    }
    for (uint32_t i = 0; i < context->local_count; i++) {
        const uint32_t part = context->parts[i].number;
        HL_TRY(hl_partition_neighbours(&plan->grid->partition, part, reach, &state->neighbours));
        for (size_t n = 0; n < state->neighbours.count; n++) {
            const uint32_t other = state->neighbours.items[n];
            HL_TRY(add_pair(state, other, part));
            if (hl_local_part(context, other) == NULL) {
                HL_TRY(add_pair(state, part, other));
            }
        }
    }
    return HALO_OK;
}

halo_status hl_list_grid_transfers(const halo_plan *plan, hl_transfer_list *transfers)
{
    finder state = {.plan = plan, .transfers = transfers};
    const halo_status status = add_all(&state);
    free(state.neighbours.items);
    free(state.overlaps.items);
    return status;
}
