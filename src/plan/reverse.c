/* A plan run backwards: what lies in a ghost is a *deposit* for the point that it would copy.
 *
 * Behind a wall, that is the point which the ghost mirrors, and the deposit is a *fold*. That point
 * may be a ghost itself. The fold then joins that ghost's value on its way to the owner. So no
 * message grows, and no other part needs to know. */
#include "plan/compiler.h"

static hl_move reversed(const hl_move *move)
{
    hl_move back = *move;
    back.source = move->target;
    back.target = move->source;
    return back;
}

static bool fills_message(const halo_plan *plan, const hl_move *move)
{
    return move->target.slot >= plan->field_count;
}

/* Once a sum has sent a ghost's deposit away, a second sum must not find it again. */
static halo_status clear_sent(halo_plan *plan, uint32_t local_part, const hl_move *move)
{
    static const uint64_t zero = 0;
    if (plan->reverse != HALO_OP_SUM || !fills_message(plan, move)) {
        return HALO_OK;
    }
    hl_move clear = {.target = move->source, .constant = &zero, .element_size = move->element_size};
    memcpy(clear.extent, move->extent, sizeof clear.extent);
    return hl_batch_add(&plan->parts[local_part].unpack, &clear);
}

static halo_status add_deposits(hl_compiler *state, uint32_t local_part, const hl_move *move)
{
    hl_intake *intake = &state->intakes[local_part];
    if (fills_message(state->plan, move)) {
        return hl_add_deposits(&intake->messages, move->source.slot, move);
    }
    return hl_add_deposits(&intake->owned, move->target.slot, move);
}

/* `move` takes `points` of a field somewhere. This sends the folds onto them the same way. */
static halo_status add_folds(hl_compiler *state, uint32_t local_part, const hl_move *move,
                             const hl_box *points, int64_t first_component)
{
    const hl_move forward = reversed(move);
    const hl_mirror origin = hl_move_as_mirror(&forward, points, first_component);
    HL_EACH (const hl_mirror, mirror, state->intakes[local_part].composed) {
        const halo_field *field = state->plan->fields[mirror->field].field;
        const hl_mirror both = hl_follow(&origin, mirror);
        for (int64_t first = 0, count = 0;
             both.components != 0 && hl_next_components(field, both.components, &first, &count);) {
            const hl_move fill = hl_mirror_move(state->plan, local_part, &both, first, count);
            const hl_move fold = reversed(&fill);
            HL_TRY(add_deposits(state, local_part, &fold));
            HL_TRY(clear_sent(state->plan, local_part, &fold));
        }
    }
    return HALO_OK;
}

halo_status hl_open_reverse(hl_compiler *state, uint32_t local_part)
{
    HL_TRY(hl_list_mirrors(state, local_part));
    HL_EACH (const hl_mirror, mirror, state->mirrors) {
        HL_TRY(hl_compose(state, &state->intakes[local_part].composed, mirror));
    }
    for (uint32_t f = 0; f < state->plan->field_count; f++) {
        const halo_field *field = state->plan->fields[f].field;
        HL_EACH (const hl_box, owned, field->owned[local_part]) {
            hl_move stay = hl_move_of(field, owned, field->components);
            stay.source = stay.target = hl_field_view(field, local_part, f, owned->low, 0);
            HL_TRY(add_folds(state, local_part, &stay, owned, 0));
        }
    }
    return HALO_OK;
}

halo_status hl_add_reverse(hl_compiler *state, uint32_t local_part, const hl_move *move,
                           const hl_box *ghosts, int64_t first)
{
    if (move->source.slot >= state->plan->field_count) {
        return add_deposits(state, local_part, move); /* from a message, with its folds */
    }
    if (fills_message(state->plan, move)) {
        HL_TRY(hl_batch_add(&state->plan->parts[local_part].pack, move));
    } else {
        HL_TRY(add_deposits(state, local_part, move));
    }
    HL_TRY(clear_sent(state->plan, local_part, move));
    return add_folds(state, local_part, move, ghosts, first);
}

halo_status hl_close_reverse(hl_compiler *state, uint32_t local_part)
{
    hl_plan_part *part = &state->plan->parts[local_part];
    hl_batch_fence(&part->pack);
    HL_TRY(hl_add_accumulation(state, &part->pack, &state->intakes[local_part].messages));
    /* A point that both sends and receives is cleared before it takes anything in. */
    if (state->plan->has_chains) {
        hl_batch_fence(&part->unpack);
    }
    return hl_add_accumulation(state, &part->unpack, &state->intakes[local_part].owned);
}
