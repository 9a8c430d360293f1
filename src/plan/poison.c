/* Poison: setting every bit of the ghosts that an exchange could fill. Physical ghosts and those
 * over a gap hold the user's boundary values, so they are left alone.
 *
 * A plan that *clears* sets them to 0 instead, and those behind its walls too. */
#include "plan/compiler.h"

static halo_status poison_field(hl_compiler *state, uint32_t f, uint32_t local)
{
    halo_plan *plan = state->plan;
    const halo_field *field = plan->fields[f].field;
    const hl_layout *layout = &field->layouts[local];
    bool clears_walls = plan->clears && field->has_own_copies; /* which may lead to any ghost */
    HL_EACH (const halo_plan_fill, fill, plan->fills) {
        clears_walls |= plan->clears && fill->field == f;
    }
    state->ghosts.count = state->over_gaps.count = 0;
    HL_TRY(HL_PUSH(state->ghosts, clears_walls ? layout->stored : layout->inside));
    HL_EACH (const hl_box, owned, field->owned[local]) {
        HL_TRY(hl_box_list_subtract(&state->ghosts, owned));
    }
    if (!clears_walls) {
        const hl_stored_block share =
            hl_stored_block_of(field, plan->grid->context->parts[local].number);
        HL_TRY(hl_find_gap_ghosts(&plan->grid->partition, &share, &state->over_gaps));
    }
    HL_EACH (const hl_box, gap, state->over_gaps) {
        const hl_box kept = hl_box_relative(gap, layout->origin);
        HL_TRY(hl_box_list_subtract(&state->ghosts, &kept));
    }
    HL_TRY(HL_RESERVE(state->bytes, field->element_size));
    memset(state->bytes.items, plan->clears ? 0 : 0xff, field->element_size);
    HL_EACH (const hl_box, box, state->ghosts) {
        hl_move move = hl_move_of(field, box, field->components);
        move.target = hl_field_view(field, local, f, box->low, 0);
        move.constant = state->bytes.items;
        HL_TRY(hl_batch_add(&plan->parts[local].poison, &move));
    }
    return HALO_OK;
}

halo_status hl_compile_poison(hl_compiler *state, uint32_t local_part)
{
    for (uint32_t f = 0; state->plan->poison && f < state->plan->field_count; f++) {
        HL_TRY(poison_field(state, f, local_part));
    }
    return HALO_OK;
}
