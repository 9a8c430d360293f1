/* Working out the exchanges and completions that a step needs.
 *
 * Between a write of a field and the next read of its ghosts there must be an exchange, and between
 * a contribution and the next read of the result a completion. Each such *need* is a window of
 * places in the step. Needs are served in the order in which their windows close: by a stage that
 * is in the window already, or else by a new one at its very end. That gives the fewest stages, as
 * late as they can be:
 *
 *     write a; write b; read a; read b      becomes
 *     write a; write b; exchange a and b; read a; read b */
#include "graph/schedule.h"

/* Place n is just before the user's stage n. Places of earlier steps are negative. */
typedef struct {
    int64_t earliest, latest;
    hl_use use; /* of the stage that serves it */
    hl_purpose purpose;
} need;

typedef struct {
    hl_stage *stage;
    int64_t place;
} placed_stage;

typedef struct {
    hl_schedule *schedule;
    const hl_step *step;
    int64_t places; /* in one step */
    hl_laps history;
    bool is_filled; /* the field of that history */
    HL_LIST(need) needs;
    HL_LIST(placed_stage) placed;
} deriver;

/* What is known of a buffer's ghosts at some point of its history. */
typedef struct {
    bool fresh;
    int64_t depth[3][2];        /* of the exchanges since the last write */
    int64_t corner_depth[3][2]; /* of the last one that has brought corners */
    int64_t since; /* the place, counted from the history's start, from which one would serve */
    const hl_event *first_wall; /* write by a boundary kernel since the last exchange */
    bool hold_copies;           /* that an exchange has brought, fresh or not */
    bool hold_deposits;         /* that a reverse exchange is going to take */
} ghost_state;

static bool serves_stencil(const deriver *state, const ghost_state *ghosts, const hl_use *read)
{
    const hl_offsets *offsets = &read->offsets;
    for (int side = 0; side < 6; side++) {
        const int axis = side / 2;
        const int64_t depth =
            offsets->corners ? ghosts->corner_depth[axis][side % 2] : ghosts->depth[axis][side % 2];
        const bool changes =
            hl_has_neighbours(&read->field->grid->partition, axis) || state->is_filled;
        if (changes && depth < offsets->depth[axis][side % 2]) {
            return false;
        }
    }
    return ghosts->fresh;
}

/* Where the offsets are not known, a plan that leaves out sides, axes or corners is taken at its
 * word, but not one that brings fewer layers than the kernel says it reads. */
static bool serves(const deriver *state, const ghost_state *ghosts, const hl_event *read)
{
    const halo_field *field = read->use->field;
    if (read->use->offsets.known) {
        return serves_stencil(state, ghosts, read->use);
    }
    HL_EACH_AXIS (axis) {
        const int64_t layers = hl_min(read->stage->facts.radius, hl_ghost_layers(field, axis));
        const int64_t depth = hl_max(ghosts->depth[axis][0], ghosts->depth[axis][1]);
        if (depth > 0 && depth + field->staggered[axis] < layers) {
            return false;
        }
    }
    return ghosts->fresh;
}

/* With no `exchange` it is a derived one, which brings all that any kernel reads. */
static void note_exchange(ghost_state *ghosts, const hl_event *exchange)
{
    ghosts->fresh = ghosts->hold_copies = true;
    for (int side = 0; side < 6; side++) {
        const int64_t depth =
            exchange != NULL ? exchange->use->exchange.depth[side / 2][side % 2] : HL_FAR;
        ghosts->depth[side / 2][side % 2] = hl_max(ghosts->depth[side / 2][side % 2], depth);
        int64_t *corner_depth = &ghosts->corner_depth[side / 2][side % 2];
        if (exchange == NULL || exchange->stage->footprint->corners) {
            *corner_depth = depth;
        } else if (exchange->use->exchange.filled_sides != 0) {
            /* A fill covers all of the other axes, and their fills mend that only this deep. */
            *corner_depth = hl_min(*corner_depth, depth);
        }
    }
}

static bool has_neighbours_ghosts(const halo_field *field)
{
    HL_EACH_AXIS (axis) {
        if (hl_has_neighbours(&field->grid->partition, axis) && hl_ghost_layers(field, axis) > 0) {
            return true;
        }
    }
    /* A lone part can be its own neighbour by such copies. */
    return field->has_own_copies &&
           (field->grid->partition.part_count > 1 ||
            hl_box_volume(&field->layouts->stored) > hl_box_volume(&field->layouts->owned));
}

static halo_status follow_constant(deriver *state, const hl_laps *history)
{
    ghost_state ghosts = {0};
    HL_EACH (const hl_event, event, history->events) {
        if (event->use->exchange.refreshes) {
            note_exchange(&ghosts, event);
        }
    }
    HL_EACH (const hl_event, event, history->events) {
        if (event->use->ghosts != HL_FRESH_GHOSTS || serves(state, &ghosts, event)) {
            continue;
        }
        if (event->use->field->has_own_copies) {
            HL_TRY(HL_PUSH(state->schedule->trusted_reads, *event));
            continue;
        }
        /* A run may start in any step of the lap, so the exchange takes each of the names. */
        for (int64_t later = 0; later < history->lap_steps; later++) {
            const uint32_t buffer = hl_buffer_after(state->step, event->buffer, later);
            HL_TRY(HL_PUSH(state->needs, (need){.use.buffer = buffer, .purpose = HL_CONSTANT}));
        }
        break;
    }
    return HALO_OK;
}

static halo_status add_exchange_need(deriver *state, const hl_event *read,
                                     const ghost_state *ghosts)
{
    HL_REQUIRE(!read->use->field->has_own_copies,
               "kernel \"%s\" would read stale ghosts of \"%s\", and only you know the copies "
               "that fill them: add an exchange before the kernel, or pass the field "
               "as HALO_ARG_READ_CELL or HALO_ARG_READ_STALE. If no kernel writes it, declare "
               "their pointers const",
               read->stage->name, read->use->field->name);
    /* A boundary kernel builds on the exchange, whose fills would undo its work. */
    const hl_event *first = ghosts->first_wall != NULL ? ghosts->first_wall : read;
    const need wanted = {.use.buffer = first->buffer,
                         .earliest = ghosts->since - first->step * state->places,
                         .latest = first->position};
    HL_REQUIRE(
        wanted.earliest <= wanted.latest,
        "kernel \"%s\" reads more ghosts of \"%s\" than your plan brings, and the rest can "
        "come neither after boundary kernel \"%s\" nor before a HALO_ARG_READ_STALE: let the "
        "plan bring them",
        read->stage->name, read->use->field->name, first->stage->name);
    return HL_PUSH(state->needs, wanted);
}

/* The `reverse` of the next exchange in the history, which repeats. */
static halo_op next_reverse(const hl_laps *history, const hl_event *event)
{
    for (size_t ahead = 1; ahead < history->events.count; ahead++) {
        const size_t index = (size_t)(event - history->events.items) + ahead;
        const hl_event *next = &history->events.items[index % history->events.count];
        if (next->stage->kind == HL_EXCHANGE) {
            return next->use->exchange.reverse;
        }
    }
    return HALO_OP_COPY;
}

/* A reverse sum takes all that the ghosts hold, so copies must go before the first deposit. */
static halo_status note_write(deriver *state, const hl_laps *history, const hl_event *write,
                              ghost_state *ghosts)
{
    const bool scatters = write->stage->facts.scatters && write->use->writes >= HL_DECLARED_WRITE;
    const halo_op reverse = scatters ? next_reverse(history, write) : HALO_OP_COPY;
    const hl_operand *operands = state->step->operands.items;
    const bool from_outside = operands[operands[write->buffer].family].gets_copies;
    const bool may_hold_copies = ghosts->hold_copies || (from_outside && !ghosts->hold_deposits);
    if (reverse == HALO_OP_SUM && may_hold_copies && write->step >= history->lap_steps) {
        HL_TRY(HL_PUSH(
            state->needs,
            (need){write->position, write->position, {.buffer = write->buffer}, HL_CLEARING}));
    }
    const bool by_kernel = write->stage->kind == HL_KERNEL;
    *ghosts = (ghost_state){
        .since = write->step * state->places + write->position + 1,
        .hold_copies = by_kernel && ghosts->hold_copies && reverse == HALO_OP_COPY,
        .hold_deposits = by_kernel && (ghosts->hold_deposits || reverse != HALO_OP_COPY)};
    return HALO_OK;
}

/* With `each_step`, the ghosts go stale between any two steps. */
static halo_status follow_ghosts(deriver *state, const hl_laps *history, bool each_step)
{
    ghost_state ghosts = {.fresh = true};
    HL_EACH (const hl_event, event, history->events) {
        const int64_t next_place = event->step * state->places + event->position + 1;
        if (each_step && event > history->events.items && event[-1].step != event->step) {
            ghosts = (ghost_state){.since = event->step * state->places};
        }
        if (hl_changes_points(event)) {
            HL_TRY(note_write(state, history, event, &ghosts));
        } else if (event->use->exchange.refreshes) {
            note_exchange(&ghosts, event);
            ghosts.since = next_place;
            ghosts.first_wall = NULL;
        } else if (ghosts.hold_deposits) {
            continue;
        } else if (event->writes) {
            ghosts.first_wall = ghosts.first_wall != NULL ? ghosts.first_wall : event;
        } else if (event->use->ghosts == HL_GHOSTS_AS_THEY_ARE) {
            ghosts.since = next_place; /* it must not see newer ones than it would alone */
        } else if (event->use->ghosts == HL_FRESH_GHOSTS && !serves(state, &ghosts, event)) {
            if (event->step >= history->lap_steps) {
                HL_TRY(add_exchange_need(state, event, &ghosts));
            }
            note_exchange(&ghosts, NULL);
        }
    }
    return HALO_OK;
}

/* No contribution is left over at the end of a step, so one lap of one step tells all. */
static halo_status follow_reduction(deriver *state, const hl_laps *history)
{
    const hl_event *events = history->events.items;
    const size_t count = history->events.count / 2;
    need open = {.use = {.buffer = events->buffer, .writes = HL_DECLARED_WRITE}};
    for (size_t first = 0, end = 0; first < count; first = end) {
        /* A kernel that both reads and contributes sees the earlier result. */
        bool reads = false;
        for (; end < count && events[end].stage == events[first].stage; end++) {
            reads = reads || events[end].use->contributes == HALO_OP_COPY;
        }
        if (reads && open.use.contributes != HALO_OP_COPY) {
            open.latest = events[first].position;
            HL_TRY(HL_PUSH(state->needs, open));
            open.use.contributes = HALO_OP_COPY;
        }
        for (size_t e = first; e < end; e++) {
            if (events[e].use->contributes != HALO_OP_COPY) {
                open.use.contributes = events[e].use->contributes;
                open.use.contributor = events[e].stage->name;
                open.earliest = events[e].position + 1;
            }
        }
    }
    open.latest = state->places - 1;
    if (open.use.contributes != HALO_OP_COPY) {
        HL_TRY(HL_PUSH(state->needs, open));
    }
    return HALO_OK;
}

static halo_status find_needs(deriver *state, uint32_t buffer)
{
    const hl_laps *history = &state->history;
    HL_TRY(hl_list_history(&state->history, state->step, &state->step->stages, buffer));
    if (history->events.count == 0) {
        return HALO_OK;
    }
    const hl_operand *operand = &state->step->operands.items[buffer];
    if (operand->reduction != NULL) {
        return follow_reduction(state, history);
    }
    state->is_filled = hl_is_filled(state->step, buffer);
    bool changes = false;
    bool is_exchanged = false;
    bool has_boundary_kernel = false;
    HL_EACH (const hl_event, event, history->events) {
        changes |= hl_changes_points(event);
        is_exchanged |= event->use->exchange.refreshes;
        has_boundary_kernel |=
            event->writes && event->use->writes >= HL_DECLARED_WRITE && !hl_changes_points(event);
    }
    if (!state->is_filled && !has_neighbours_ghosts(operand->field)) {
        return HALO_OK;
    }
    /* If fills met a boundary kernel's values only at the start of a run, its length would show. */
    if (changes || (state->is_filled && has_boundary_kernel)) {
        return follow_ghosts(state, history, !changes);
    }
    /* The fills of the user's plans may spoil corners in every step. */
    if (state->is_filled && is_exchanged && !operand->field->has_own_copies) {
        HL_TRY(follow_ghosts(state, history, false));
    }
    return follow_constant(state, history);
}

/* Windows that reach into the step before come last, since a stage in either step can serve them.
 */
static int compare_needs(const void *left, const void *right)
{
    const need *a = left;
    const need *b = right;
    HL_ORDER_BY(a->earliest < 0, b->earliest < 0);
    HL_ORDER_BY(a->latest, b->latest);
    HL_ORDER_BY(a->use.buffer, b->use.buffer);
    return 0;
}

static halo_status serve(deriver *state, const need *wanted)
{
    const halo_field *field = state->step->operands.items[wanted->use.buffer].field;
    const hl_stage_kind kind = field != NULL ? HL_EXCHANGE : HL_COMPLETION;
    const hl_partition *partition =
        field != NULL ? &field->grid->partition : state->step->partition;
    placed_stage best = {NULL, wanted->earliest - 1};
    HL_EACH (const placed_stage, known, state->placed) {
        const hl_stage *stage = known->stage;
        const int64_t place =
            known->place <= wanted->latest ? known->place : known->place - state->places;
        if (place > best.place && stage->kind == kind && stage->partition == partition &&
            stage->purpose == wanted->purpose &&
            (kind == HL_COMPLETION || stage->uses.count < HALO_MAX_FIELDS)) {
            best = (placed_stage){known->stage, place};
        }
    }
    if (best.stage == NULL) {
        best.place = wanted->latest;
        HL_TRY(hl_derive_stage(state->schedule, kind, partition, &best.stage));
        best.stage->purpose = wanted->purpose;
        HL_TRY(HL_PUSH(state->placed, best));
    }
    if (kind == HL_EXCHANGE) {
        const uint32_t buffer = hl_buffer_after(state->step, wanted->use.buffer, -(best.place < 0));
        return hl_add_exchanged(state->step, best.stage, buffer, HL_FAR);
    }
    best.stage->name = "reductions";
    return HL_PUSH(best.stage->uses, wanted->use);
}

/* At one place the exchanges go first, so that their messages can travel during the completion. */
static int compare_places(const void *left, const void *right)
{
    const placed_stage *a = left;
    const placed_stage *b = right;
    HL_ORDER_BY(a->place, b->place);
    HL_ORDER_BY(a->stage->kind, b->stage->kind);
    HL_ORDER_BY(a->stage->purpose, b->stage->purpose);
    HL_ORDER_BY(a->stage->uses.items->buffer, b->stage->uses.items->buffer);
    return 0;
}

static halo_status derive(deriver *state)
{
    const hl_stages *given = &state->step->stages;
    hl_stages *stages = &state->schedule->stages;
    for (uint32_t buffer = 0; buffer < state->step->operands.count; buffer++) {
        HL_TRY(find_needs(state, buffer));
    }
    HL_SORT(state->needs, compare_needs);
    HL_EACH (const need, wanted, state->needs) {
        HL_TRY(serve(state, wanted));
    }
    HL_SORT(state->placed, compare_places);
    size_t next = 0;
    for (int64_t place = 0; place < state->places; place++) {
        for (; next < state->placed.count && state->placed.items[next].place == place; next++) {
            hl_stage *stage = state->placed.items[next].stage;
            if (stage->purpose != HL_CONSTANT) {
                HL_TRY(HL_PUSH(*stages, stage));
            }
        }
        if ((size_t)place < given->count) {
            HL_TRY(HL_PUSH(*stages, given->items[place]));
        }
    }
    return HALO_OK;
}

halo_status hl_derive(hl_schedule *schedule)
{
    deriver state = {schedule, schedule->step, .places = (int64_t)schedule->step->stages.count + 1};
    const halo_status status = derive(&state);
    free(state.history.events.items);
    free(state.needs.items);
    free(state.placed.items);
    return status;
}
