/* The plans and relays of the stages that a loop has derived. */
#include "loop/loop.h"

enum {
    DEEP_PLANS = 2,
    HALVES = 2
};

uint64_t hl_count_channels(const halo_loop *loop)
{
    uint64_t count = DEEP_PLANS + HALVES;
    HL_EACH (hl_stage *const, stage, loop->compiled->schedule.derived) {
        count += (*stage)->kind == HL_COMPLETION ? hl_relay_rounds(loop->grid->context) : 1;
    }
    return count;
}

static halo_status open_relay(const halo_loop *loop, hl_stage *completion)
{
    halo_context *context = loop->grid->context;
    HL_TRY(HL_NEW(completion->relay, 1));
    HL_EACH (const hl_use, use, completion->uses) {
        HL_TRY(HL_PUSH(
            completion->relay->reductions,
            (hl_relayed){loop->step.operands.items[use->buffer].reduction, use->contributes}));
    }
    HL_TRY(hl_relay_init(completion->relay, context, loop->compiled->next_channel));
    loop->compiled->next_channel += hl_relay_rounds(context);
    loop->compiled->balance += completion->relay->balance;
    return HALO_OK;
}

static void adopt_plan(hl_stage *exchange)
{
    exchange->name = exchange->plan->name;
    hl_set_footprint(exchange, &exchange->plan->footprint);
}

/* The schedule's stage so many places before an exchange, round the end of the step. An exchange
 * that opens a run follows the last. */
static const hl_stage *stage_before(const hl_stages *stages, size_t exchange, size_t places)
{
    return stages->items[(exchange + stages->count - places) % stages->count];
}

static size_t place_of(const hl_stages *stages, const hl_stage *exchange)
{
    size_t place = 0;
    while (place < stages->count && stages->items[place] != exchange) {
        place++;
    }
    return place;
}

static bool lends_fills(const hl_stage *stage)
{
    return !stage->derived && stage->plan != NULL && stage->plan->reverse == HALO_OP_COPY &&
           stage->plan->users_fills > 0;
}

/* The last of the user's exchanges before this one that fills a field of the family. */
static const hl_stage *last_filler(const hl_schedule *schedule, const hl_stage *exchange,
                                   uint32_t family)
{
    const size_t place = place_of(&schedule->stages, exchange);
    for (size_t back = 1; back <= schedule->stages.count; back++) {
        const hl_stage *stage = stage_before(&schedule->stages, place, back);
        for (size_t f = 0; lends_fills(stage) && f < stage->plan->users_fills; f++) {
            const uint32_t buffer = stage->uses.items[stage->plan->fills.items[f].field].buffer;
            if (schedule->step->operands.items[buffer].family == family) {
                return stage;
            }
        }
    }
    return NULL;
}

/* A smoother's sweeps, say, exchange the same fields many times, and can do so by one plan. */
static halo_plan *find_plan(const halo_loop *loop, const hl_stage *exchange)
{
    const hl_operand *operands = loop->step.operands.items;
    const hl_schedule *schedule = &loop->compiled->schedule;
    HL_EACH (hl_stage *const, other, schedule->derived) {
        bool same = (*other)->plan != NULL && (*other)->purpose == exchange->purpose &&
                    (*other)->uses.count == exchange->uses.count;
        for (size_t u = 0; same && u < exchange->uses.count; u++) {
            const uint32_t family = operands[exchange->uses.items[u].buffer].family;
            same = operands[(*other)->uses.items[u].buffer].family == family &&
                   last_filler(schedule, *other, family) == last_filler(schedule, exchange, family);
        }
        if (same) {
            return (*other)->plan;
        }
    }
    return NULL;
}

/* The loop's own plans travel as the user's first plan does. */
static halo_plan_desc options_of_users_plans(const halo_loop *loop)
{
    halo_plan_desc desc = {.struct_size = sizeof desc};
    for (size_t s = loop->step.stages.count; s-- > 0;) {
        const halo_plan *model = loop->step.stages.items[s]->plan;
        if (model != NULL) {
            desc.transport = model->transport != NULL ? model->transport->name : "auto";
            desc.loopback = model->loopback;
            desc.poison = desc.poison || model->poison;
        }
    }
    return desc;
}

/* Adds what no earlier fill has taken of this one: per side, some of the components. */
static halo_status take_fill(const halo_field *field, halo_plan_fill fill, uint64_t taken[6],
                             hl_fills *fills)
{
    const uint64_t wanted = hl_explicit_mask(field, fill.components);
    const uint32_t sides = fill.sides;
    const size_t before = fills->count;
    for (int side = 0; side < 6; side++) {
        const uint64_t left = (sides >> side & 1) != 0 ? wanted & ~taken[side] : 0;
        if (left == 0) {
            continue;
        }
        taken[side] |= left;
        const uint64_t components = left == hl_explicit_mask(field, 0) ? 0 : left;
        if (fills->count == before || components != fill.components) {
            fill.components = components;
            fill.sides = sides & HALO_GAPS;
            HL_TRY(HL_PUSH(*fills, fill));
        }
        fills->items[fills->count - 1].sides |= 1U << side;
    }
    return HALO_OK;
}

/* Walls that the user's exchanges fill go stale just as the other ghosts do. Where two of them fill
 * one ghost, the last before this exchange counts. */
static halo_status borrow_fills(const hl_schedule *schedule, const hl_stage *exchange,
                                uint32_t index, hl_fills *fills)
{
    const hl_operand *operands = schedule->step->operands.items;
    const hl_use *exchanged = &exchange->uses.items[index];
    const size_t place = place_of(&schedule->stages, exchange);
    uint64_t taken[6] = {0};
    for (size_t back = 1; back <= schedule->stages.count; back++) {
        const hl_stage *stage = stage_before(&schedule->stages, place, back);
        for (size_t f = 0; lends_fills(stage) && f < stage->plan->users_fills; f++) {
            halo_plan_fill fill = stage->plan->fills.items[f];
            const uint32_t buffer = stage->uses.items[fill.field].buffer;
            fill.field = index;
            if (operands[buffer].family == operands[exchanged->buffer].family) {
                HL_TRY(take_fill(exchanged->field, fill, taken, fills));
            }
        }
    }
    return HALO_OK;
}

/* Leaves out the ghosts that stencils are seen not to read, and tells whether they read corners. A
 * mirror on a thin block copies from the ghosts opposite, so with fills both sides stay alike. */
static bool narrow(const hl_step *step, const hl_use *exchanged, bool has_fills, uint32_t depths[6])
{
    const hl_operand *operands = step->operands.items;
    int64_t read[6] = {0};
    bool corners = false;
    HL_EACH (hl_stage *const, stage, step->stages) {
        HL_EACH (const hl_use, use, (*stage)->uses) {
            if (use->ghosts == HL_NO_GHOSTS ||
                operands[use->buffer].family != operands[exchanged->buffer].family) {
                continue;
            }
            if (!use->offsets.known) {
                return true;
            }
            corners |= use->offsets.corners;
            for (int side = 0; side < 6; side++) {
                read[side] = hl_max(read[side], use->offsets.depth[side / 2][side % 2]);
            }
        }
    }
    for (int side = 0; side < 6; side++) {
        const int64_t opposite = has_fills ? read[side ^ 1] : 0;
        depths[side] = (uint32_t)hl_min(depths[side], hl_max(read[side], opposite));
    }
    return corners;
}

static halo_status open_plan(const halo_loop *loop, hl_stage *exchange, hl_fills *fills)
{
    const hl_schedule *schedule = &loop->compiled->schedule;
    const bool is_deep = exchange->purpose == HL_DEEP_HALOS;
    const bool clears = exchange->purpose == HL_CLEARING;
    exchange->plan = is_deep ? NULL : find_plan(loop, exchange);
    if (exchange->plan != NULL) {
        exchange->plan->references++;
        return HALO_OK;
    }
    halo_field *fields[HALO_MAX_FIELDS];
    halo_subset subsets[HALO_MAX_FIELDS];
    uint32_t depths[HALO_MAX_FIELDS][6];
    halo_plan_desc desc = options_of_users_plans(loop);
    const bool narrows = loop->step.exchange_every == 1 && !clears;
    desc.subsets = subsets;
    desc.faces_only = narrows;
    desc.name = is_deep ? "deep halo" : clears ? "clearing of ghosts" : NULL;
    for (size_t u = 0; u < exchange->uses.count; u++) {
        const hl_use *use = &exchange->uses.items[u];
        for (int side = 0; side < 6; side++) {
            depths[u][side] = (uint32_t)use->exchange.depth[side / 2][side % 2];
        }
        fields[u] = use->field;
        /* Poison wipes all the ghosts, so then all must come again. */
        const bool poisons = schedule->opening != NULL && schedule->opening->plan != NULL &&
                             schedule->opening->plan->poison;
        subsets[u] = (halo_subset){.depth = poisons ? NULL : depths[u]};
        if (!is_deep) {
            HL_TRY(borrow_fills(schedule, exchange, (uint32_t)u, fills));
        }
        if (narrows &&
            narrow(&loop->step, use, fills->count + use->field->walls.count > 0, depths[u])) {
            desc.faces_only = false;
        }
    }
    desc.fills = fills->items;
    desc.fill_count = (uint32_t)fills->count;
    const hl_plan_scope scope = {
        loop->compiled->next_channel++, .without_walls = is_deep, .clears = clears,
        .physical = is_deep && (exchange == schedule->opening || schedule->round_is_physical)};
    HL_TRY(hl_plan_build(&exchange->plan, fields, (uint32_t)exchange->uses.count, &desc, scope));
    loop->compiled->balance += exchange->plan->channel.balance;
    return HALO_OK;
}

halo_status hl_open_derived(const halo_loop *loop)
{
    HL_EACH (hl_stage *const, stage, loop->compiled->schedule.derived) {
        if ((*stage)->kind == HL_COMPLETION && (*stage)->relay == NULL) {
            HL_TRY(open_relay(loop, *stage));
        } else if ((*stage)->kind == HL_EXCHANGE && (*stage)->plan == NULL) {
            hl_fills borrowed = {0};
            const halo_status status = open_plan(loop, *stage, &borrowed);
            free(borrowed.items);
            HL_TRY(status);
            adopt_plan(*stage);
        }
    }
    return HALO_OK;
}

halo_status hl_open_halves(const halo_loop *loop)
{
    hl_schedule *schedule = &loop->compiled->schedule;
    const hl_stage *whole = hl_slab_exchange(schedule);
    for (int h = 0; h < HALVES; h++) {
        HL_TRY(hl_derive_stage(schedule, HL_EXCHANGE, whole->partition, &schedule->halves[h]));
        hl_stage *half = schedule->halves[h];
        half->derived = whole->derived;
        HL_EACH (const hl_use, use, whole->uses) {
            HL_TRY(HL_PUSH(half->uses, *use));
        }
        const hl_plan_scope scope = {loop->compiled->next_channel++,
                                     .planes = h == 0 ? HL_OUTER_PLANES : HL_MIDDLE_PLANES};
        HL_TRY(hl_plan_build_half(&half->plan, whole->plan, scope));
        adopt_plan(half);
        loop->compiled->balance += half->plan->channel.balance;
    }
    return HALO_OK;
}
