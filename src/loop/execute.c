/* Enqueues a run. It walks the graph's lists, as graph.h lays out. */
#include "loop/loop.h"

/* The host waits for the checkpoint before last, so it leads by one to two of these. */
enum {
    CHECKPOINT_STEPS = 8
};

typedef struct {
    halo_loop *loop;
    hl_schedule *schedule;
    halo_context *context;
    uint64_t last_step; /* of this run; all processes must have the same */
} run;

static hl_cursor cursor_of(const run *state)
{
    return (hl_cursor){state->loop, state->schedule->bindings.items, state->loop->steps};
}

static halo_status launch(const run *state, const hl_node *node)
{
    const hl_cursor cursor = cursor_of(state);
    for (uint32_t part = 0; part < state->context->local_count; part++) {
        HL_TRY(hl_launch_on_part(&cursor, node, part));
    }
    return HALO_OK;
}

static halo_status submit_replays(const run *state)
{
    for (uint32_t part = 0; part < state->context->local_count; part++) {
        HL_TRY(hl_replay_submit(state->loop->parts[part].replay));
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
        return hl_plan_send(plan, fields, state->last_step, packed);
    case HL_FILL:
        return hl_plan_fill(plan, fields);
    default:
        /* The opening, or the end of the last run, may have done a leading receive's work. */
        return plan->begun ? hl_plan_receive(plan) : HALO_OK;
    }
}

static halo_status enqueue(const run *state, const hl_nodes *nodes)
{
    HL_EACH (const hl_node, node, *nodes) {
        const bool packed = node > nodes->items && node[-1].packs;
        HL_TRY(node->kind == HL_LAUNCH ? launch(state, node) : exchange(state, node, packed));
    }
    return submit_replays(state);
}

static halo_status open_run(const run *state)
{
    hl_schedule *schedule = state->schedule;
    HL_EACH (const hl_node, send, schedule->graph.leading_sends) {
        halo_plan *plan = hl_plan_of(state->loop, send->stage);
        HL_TRY(plan->begun ? hl_plan_discard(plan) : HALO_OK);
    }
    HL_EACH (const hl_node, node, schedule->graph.opening) {
        for (size_t u = 0; node->kind == HL_SEND && u < node->stage->uses.count; u++) {
            hl_note_write(schedule->bindings.items[node->buffers[u]].field, false);
        }
    }
    schedule->phase = 0;
    schedule->leading_sent = schedule->step.deep || schedule->graph.always_onward;
    return enqueue(state, &schedule->graph.opening);
}

static bool leaves_stale_ghosts(const hl_step *step, const hl_stage *stage, bool were_stale)
{
    if (stage->kind == HL_EXCHANGE) {
        /* Under deep halos the user's exchanges do not travel. */
        return step->deep ? were_stale : stage->exchange.reverse;
    }
    /* A kernel that scatters may write the ghosts as well. */
    return hl_is_boundary_kernel(stage) ? were_stale : !stage->kernel.scatters;
}

/* The fields' names and histories follow the stages' order, whatever order the nodes run in. */
static void finish_step(halo_loop *loop)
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
            if (field != NULL && (use->writes || stage->kind == HL_EXCHANGE)) {
                hl_note_write(field,
                              leaves_stale_ghosts(step, stage, field->history.ghosts_are_stale));
            }
        }
    }
    loop->steps++;
}

static halo_status enqueue_step(const run *state)
{
    halo_loop *loop = state->loop;
    hl_schedule *schedule = state->schedule;
    const hl_graph *graph = &schedule->graph;
    const uint32_t phase = schedule->phase;
    HL_TRY(phase == 0 && !schedule->leading_sent ? enqueue(state, &graph->leading_sends) : HALO_OK);
    schedule->phase = (phase + 1) % schedule->step.round_steps;
    schedule->leading_sent = schedule->phase == 0 && graph->uses_onward &&
                             (graph->always_onward || loop->options.runs_continue ||
                              loop->steps + 1 != state->last_step);
    HL_TRY(enqueue(state, schedule->leading_sent ? &graph->onward : &graph->steps[phase]));
    finish_step(loop);
    return HALO_OK;
}

/* Left alone, the host would queue up hundreds of megabytes of commands. */
static halo_status pass_checkpoint(const run *state)
{
    for (uint32_t i = 0; i < state->context->local_count; i++) {
        hl_loop_part *part = &state->loop->parts[i];
        hl_event_release(&part->older_checkpoint);
        part->older_checkpoint = part->checkpoint;
        part->checkpoint = NULL;
        HL_TRY(hl_queue_mark(&state->context->parts[i].compute, &part->checkpoint));
    }
    HL_TRY(hl_send_outboxes(state->context));
    for (uint32_t i = 0; i < state->context->local_count; i++) {
        HL_TRY(hl_host_wait(&state->context->parts[i], state->loop->parts[i].older_checkpoint,
                            "run-ahead"));
    }
    return HALO_OK;
}

/* Between runs the user's plans must be free, and no other process may wait for this one. Only the
 * loop's own exchange, without a bridge, stays in flight for the next step's interior to overlap.
 */
static halo_status close_run(const run *state)
{
    HL_EACH (const hl_node, send, state->schedule->graph.leading_sends) {
        halo_plan *plan = hl_plan_of(state->loop, send->stage);
        const bool own = plan == state->schedule->plans[HL_ROUND] ||
                         state->schedule->step.choice.style == HL_SLABS;
        const bool may_stay =
            own && state->loop->options.runs_continue && state->context->bridge.start == NULL;
        HL_TRY(plan->begun && !may_stay ? hl_plan_receive(plan) : HALO_OK);
    }
    HL_TRY(hl_leave_parts(state->context, NULL));
    return hl_flush_parts(state->context);
}

halo_status hl_execute(halo_loop *loop, uint64_t steps)
{
    const run state = {loop, loop->schedule, loop->grid->context, loop->steps + steps};
    const uint64_t interval = (uint64_t)hl_round_up(CHECKPOINT_STEPS, loop->options.exchange_every);
    HL_TRY(hl_enter_parts(state.context, NULL));
    HL_TRY(state.schedule->resumable ? HALO_OK : open_run(&state));
    while (loop->steps != state.last_step) {
        HL_TRY(enqueue_step(&state));
        HL_TRY(loop->steps % interval == 0 ? pass_checkpoint(&state) : HALO_OK);
    }
    return close_run(&state);
}

void hl_executor_destroy(struct hl_executor *executor)
{
    free(executor);
}
