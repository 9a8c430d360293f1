/* Enqueues a run. Each feeder walks the graph's lists, as graph.h lays out, for its own parts.
 *
 * Feeders may be in different steps, so none changes the loop or its fields: each swaps its own
 * copy of the bindings. Once all are done, the caller brings the real ones up to date. */
#include "loop/loop.h"

/* The host waits for the checkpoint before last, so it leads by one to two of these. */
enum {
    CHECKPOINT_STEPS = 8
};

/* Where one feeder is in a run. */
typedef struct {
    const halo_loop *loop;
    const hl_schedule *schedule;
    hl_feeder feeder;
    hl_binding *bindings;
    uint64_t steps;              /* before the one that is being enqueued */
    uint64_t first_step, length; /* of this run; a stop may shorten it */
    uint64_t occasion;           /* where it was to end; all processes must have the same */
    const halo_stop_desc *stop;  /* or NULL */
    uint32_t phase;              /* these two are as in hl_schedule */
    bool leading_sent;
} run;

static hl_cursor cursor_of(const run *state)
{
    return (hl_cursor){state->loop, state->bindings, state->steps};
}

static halo_status launch(const run *state, const hl_node *node)
{
    const hl_cursor cursor = cursor_of(state);
    HL_EACH_PART (part, state->feeder) {
        HL_TRY(hl_launch_on_part(&cursor, node, part->local));
    }
    return HALO_OK;
}

static halo_status submit_replays(const run *state)
{
    HL_EACH_PART (part, state->feeder) {
        HL_TRY(hl_replay_submit(state->loop->parts[part->local].replay));
    }
    return HALO_OK;
}

static halo_status exchange(const run *state, const hl_node *node, bool packed)
{
    halo_field *fields[HALO_MAX_FIELDS];
    const hl_cursor cursor = cursor_of(state);
    halo_plan *plan = hl_bind_exchange(&cursor, node, fields);
    HL_TRY(submit_replays(state));
    switch (node->kind) {
    case HL_SEND:
        return hl_plan_send(plan, state->feeder, fields, state->occasion, packed);
    case HL_FILL:
        return hl_plan_fill(plan, state->feeder, fields);
    default:
        /* The opening, or the end of the last run, may have done a leading receive's work. */
        return hl_is_begun(plan, state->feeder) ? hl_plan_receive(plan, state->feeder) : HALO_OK;
    }
}

static halo_status reduce(const run *state, const hl_node *node)
{
    const hl_schedule *schedule = state->schedule;
    HL_TRY(submit_replays(state));
    return hl_relay_run(&schedule->relays[node->stage - schedule->step.completions.items],
                        state->feeder, state->occasion);
}

static halo_status enqueue(const run *state, const hl_nodes *nodes)
{
    HL_EACH (const hl_node, node, *nodes) {
        const bool packed = node > nodes->items && node[-1].packs;
        HL_TRY(node->kind == HL_LAUNCH   ? launch(state, node)
               : node->kind == HL_REDUCE ? reduce(state, node)
                                         : exchange(state, node, packed));
    }
    return submit_replays(state);
}

static halo_status open_run(run *state)
{
    const hl_schedule *schedule = state->schedule;
    HL_EACH (const hl_node, send, schedule->graph.leading_sends) {
        halo_plan *plan = hl_plan_of(state->loop, send->stage);
        HL_TRY(hl_is_begun(plan, state->feeder) ? hl_plan_discard(plan, state->feeder) : HALO_OK);
    }
    state->phase = 0;
    state->leading_sent = schedule->step.deep || schedule->graph.always_onward;
    return enqueue(state, &schedule->graph.opening);
}

static void swap_bindings(const run *state)
{
    HL_EACH (const hl_stage, stage, state->schedule->step.stages) {
        if (stage->kind == HL_SWAP) {
            hl_binding *a = &state->bindings[stage->uses.items[0].operand];
            hl_binding *b = &state->bindings[stage->uses.items[1].operand];
            const hl_binding old = *a;
            *a = *b;
            *b = old;
        }
    }
}

static halo_status enqueue_step(run *state)
{
    const hl_graph *graph = &state->schedule->graph;
    const uint32_t phase = state->phase;
    const bool may_be_last = state->steps + 1 - state->first_step == state->length ||
                             (state->stop != NULL && state->stop->lag == 0);
    HL_TRY(phase == 0 && !state->leading_sent ? enqueue(state, &graph->leading_sends) : HALO_OK);
    state->phase = (phase + 1) % state->schedule->step.round_steps;
    state->leading_sent =
        state->phase == 0 && graph->uses_onward &&
        (graph->always_onward || state->loop->options.runs_continue || !may_be_last);
    HL_TRY(enqueue(state, state->leading_sent ? &graph->onward : &graph->steps[phase]));
    swap_bindings(state);
    state->steps++;
    return state->stop != NULL ? hl_watch_step(state->loop, state->feeder, state->stop,
                                               state->steps - state->first_step, &state->length)
                               : HALO_OK;
}

/* Left alone, the host would queue up hundreds of megabytes of commands. */
static halo_status pass_checkpoint(const run *state)
{
    HL_EACH_PART (part, state->feeder) {
        hl_loop_part *marks = &state->loop->parts[part->local];
        hl_event_release(&marks->older_checkpoint);
        marks->older_checkpoint = marks->checkpoint;
        marks->checkpoint = NULL;
        HL_TRY(hl_queue_mark(&part->compute, &marks->checkpoint));
    }
    HL_TRY(hl_is_caller(state->feeder) ? hl_send_outboxes(state->feeder.context) : HALO_OK);
    HL_EACH_PART (part, state->feeder) {
        HL_TRY(hl_host_wait(part, state->loop->parts[part->local].older_checkpoint, "run-ahead"));
    }
    /* A feeder without neighbours learns only here that another has failed. */
    return hl_await(state->feeder, hl_fed_part(state->feeder, 0));
}

/* Between runs the user's plans must be free, and no other process may wait for this one. Only the
 * loop's own exchange, without a bridge, stays in flight for the next step's interior to overlap.
 */
static halo_status close_run(const run *state)
{
    const hl_feeder feeder = state->feeder;
    HL_EACH (const hl_node, send, state->schedule->graph.leading_sends) {
        halo_plan *plan = hl_plan_of(state->loop, send->stage);
        const bool own = plan == state->schedule->plans[HL_ROUND] ||
                         state->schedule->step.choice.style == HL_SLABS;
        const bool may_stay =
            own && state->loop->options.runs_continue && feeder.context->bridge.start == NULL;
        HL_TRY(hl_is_begun(plan, feeder) && !may_stay ? hl_plan_receive(plan, feeder) : HALO_OK);
    }
    HL_EACH_PART (part, feeder) {
        HL_TRY(hl_queue_leave(&part->compute, NULL));
        HL_TRY(hl_queue_flush(&part->compute));
    }
    return HALO_OK;
}

static halo_status enqueue_run(run *state)
{
    const uint64_t interval =
        (uint64_t)hl_round_up(CHECKPOINT_STEPS, state->loop->options.exchange_every);
    HL_EACH_PART (part, state->feeder) {
        HL_TRY(hl_queue_enter(&part->compute, NULL));
    }
    HL_TRY(state->schedule->resumable ? HALO_OK : open_run(state));
    while (state->steps - state->first_step != state->length) {
        HL_TRY(enqueue_step(state));
        HL_TRY(state->steps % interval == 0 ? pass_checkpoint(state) : HALO_OK);
    }
    return close_run(state);
}

/* All feeders start from one place, and come to one end. */
typedef struct {
    run start, end;
} journey;

static halo_status feed(hl_feeder feeder, void *argument)
{
    journey *shared = argument;
    run state = shared->start;
    const size_t count = state.schedule->bindings.count;
    state.feeder = feeder;
    state.bindings = state.schedule->feeder_bindings + feeder.number * count;
    for (size_t o = 0; o < count; o++) {
        state.bindings[o] = state.schedule->bindings.items[o];
    }
    const halo_status status = enqueue_run(&state);
    if (hl_is_caller(feeder)) {
        shared->end = state;
    }
    return status;
}

static void note_opening(const hl_schedule *schedule)
{
    HL_EACH (const hl_node, node, schedule->graph.opening) {
        for (size_t u = 0; node->kind == HL_SEND && u < node->stage->uses.count; u++) {
            hl_note_write(schedule->bindings.items[node->buffers[u]].field, false);
        }
    }
}

static bool leaves_stale_ghosts(const hl_step *step, const hl_stage *stage, bool were_stale)
{
    if (stage->kind == HL_EXCHANGE) {
        /* Under deep halos the user's exchanges do not travel. */
        return step->deep ? were_stale : stage->exchange.reverse || stage->exchange.redistributes;
    }
    /* A kernel that scatters may write the ghosts as well. */
    return hl_is_boundary_kernel(stage) ? were_stale : !stage->kernel.scatters;
}

/* The fields' names and histories follow the stages' order, whatever order the nodes run in. */
static void note_step(halo_loop *loop)
{
    const hl_step *step = &loop->schedule->step;
    HL_EACH (const hl_stage, stage, step->stages) {
        if (stage->kind == HL_SWAP) {
            halo_field *const *fields = hl_record_of(loop, stage)->fields;
            hl_swap_fields(fields[0], fields[1]);
            continue;
        }
        HL_EACH (const hl_use, use, stage->uses) {
            halo_field *field = loop->schedule->bindings.items[use->operand].field;
            if (field != NULL &&
                (use->writes || (stage->kind == HL_EXCHANGE && !stage->exchange.redistributes))) {
                hl_note_write(field,
                              leaves_stale_ghosts(step, stage, field->history.ghosts_are_stale));
            }
        }
    }
    loop->steps++;
}

halo_status hl_execute(halo_loop *loop, uint64_t steps, const halo_stop_desc *stop)
{
    hl_schedule *schedule = loop->schedule;
    journey shared = {.start = {.loop = loop,
                                .schedule = schedule,
                                .steps = loop->steps,
                                .first_step = loop->steps,
                                .length = steps,
                                .occasion = loop->steps + steps,
                                .stop = stop,
                                .phase = schedule->phase,
                                .leading_sent = schedule->leading_sent}};
    const halo_status status = hl_feed(loop->grid->context, schedule->threaded, feed, &shared);
    if (!schedule->resumable) {
        note_opening(schedule);
    }
    while (loop->steps != shared.end.steps) {
        note_step(loop);
    }
    schedule->phase = shared.end.phase;
    schedule->leading_sent = shared.end.leading_sent;
    return status;
}
