/* Enqueues steps. Each feeder walks the graph's lists, as graph.h lays out, for its own parts.
 *
 * Feeders may be in different steps, so none changes the loop or its fields: each works out from
 * its step which field has which buffer. Once all are done, the caller makes the real swaps. */
#include "loop/loop.h"

/* Where one feeder is. */
typedef struct {
    hl_cursor cursor;
    hl_feeder feeder;
    const hl_graph *graph;
    uint32_t next_list;
    hl_run run;
    uint64_t pause; /* it returns when so many of the run's steps are made, or at the run's end */
} walker;

static halo_status submit_replays(const walker *state)
{
    HL_EACH_PART (part, state->feeder) {
        HL_TRY(hl_replay_submit(state->cursor.loop->parts[part->local].replay));
    }
    return HALO_OK;
}

static bool is_checkpoint(const halo_loop *loop, uint64_t steps)
{
    return steps % hl_checkpoint_steps(loop) == 0;
}

/* A send's event can serve as the checkpoint, which saves a command. */
static halo_status keep_checkpoint(const walker *state, const halo_plan *plan)
{
    const halo_loop *loop = state->cursor.loop;
    HL_EACH_PART (part, state->feeder) {
        cl_event ready = plan->channel.ready[part->local];
        if (ready != NULL && is_checkpoint(loop, state->cursor.steps + 1)) {
            HL_TRY(hl_event_hold(&part->compute, &loop->parts[part->local].checkpoint, ready));
        }
    }
    return HALO_OK;
}

/* One relay serves all of a completion's reductions, so it runs if any result can be read. */
static halo_status complete(const walker *state, const hl_stage *completion)
{
    HL_EACH (const hl_use, use, completion->uses) {
        if (!hl_is_unseen(&state->cursor, use)) {
            return hl_relay_run(completion->relay, state->feeder, state->run.epoch,
                                state->graph->sums_by_atomics);
        }
    }
    return HALO_OK;
}

static halo_status enqueue_node(const walker *state, const hl_node *node)
{
    halo_field *fields[HALO_MAX_FIELDS];
    halo_plan *plan = node->stage->plan;
    for (size_t u = 0; node->stage->kind == HL_EXCHANGE && u < node->stage->uses.count; u++) {
        const hl_step *step = &state->cursor.loop->step;
        const uint32_t buffer = hl_node_buffer(step, node, &node->stage->uses.items[u]);
        fields[u] = hl_operand_of(&state->cursor, buffer)->field;
    }
    if (node->kind != HL_LAUNCH) {
        HL_TRY(submit_replays(state));
    }
    switch (node->kind) {
    case HL_LAUNCH:
        HL_EACH_PART (part, state->feeder) {
            HL_TRY(hl_launch_on_part(&state->cursor, node, part->local));
        }
        break;
    case HL_SEND:
        HL_TRY(hl_plan_send(plan, state->feeder, fields, state->run.epoch, node->is_delegated));
        return keep_checkpoint(state, plan);
    case HL_RECEIVE:
        return hl_plan_receive(plan, state->feeder, node->is_delegated);
    case HL_FILL:
        return hl_plan_fill(plan, state->feeder, fields);
    case HL_REDUCE:
        return complete(state, node->stage);
    }
    return HALO_OK;
}

static halo_status enqueue_list(const walker *state, uint32_t list)
{
    HL_EACH (hl_node *const, node, state->graph->lists[list].nodes) {
        HL_TRY(enqueue_node(state, *node));
    }
    return submit_replays(state);
}

/* Left alone, the host would queue up hundreds of megabytes of commands. */
static halo_status pass_checkpoint(const walker *state)
{
    hl_loop_part *parts = state->cursor.loop->parts;
    HL_EACH_PART (part, state->feeder) {
        if (parts[part->local].checkpoint == NULL) {
            HL_TRY(hl_queue_mark(&part->compute, &parts[part->local].checkpoint));
        }
    }
    if (hl_is_caller(state->feeder)) {
        HL_TRY(hl_send_outboxes(state->feeder.context));
    }
    HL_EACH_PART (part, state->feeder) {
        hl_loop_part *marks = &parts[part->local];
        HL_TRY(hl_host_wait(part, marks->older_checkpoint, "run-ahead"));
        hl_event_release(&marks->older_checkpoint);
        marks->older_checkpoint = marks->checkpoint;
        marks->checkpoint = NULL;
    }
    /* A feeder without neighbours learns only here that another has failed. */
    return hl_await(state->feeder, hl_fed_part(state->feeder, 0));
}

static uint64_t steps_done(const walker *state)
{
    return state->cursor.steps - state->run.first_step;
}

static halo_status end_step(walker *state)
{
    const halo_loop *loop = state->cursor.loop;
    state->cursor.steps++;
    HL_TRY(hl_record_probes(&state->cursor, state->feeder));
    if (state->run.stop != NULL) {
        HL_TRY(hl_watch_step(loop, state->feeder, &state->run, steps_done(state)));
    }
    return is_checkpoint(loop, state->cursor.steps) ? pass_checkpoint(state) : HALO_OK;
}

/* Whether the next step must leave no exchange of a later one under way. */
static bool may_be_last(const walker *state)
{
    const hl_run *run = &state->run;
    const uint64_t done = steps_done(state) + 1;
    if (done == run->length || (run->stop != NULL && run->stop->lag == 0)) {
        return !run->sends_ahead;
    }
    return done == state->pause;
}

static halo_status walk(walker *state)
{
    HL_EACH_PART (part, state->feeder) {
        HL_TRY(hl_queue_enter(&part->compute, NULL));
    }
    while (steps_done(state) < state->pause && steps_done(state) < state->run.length) {
        const bool ends_round = state->next_list + 1 == state->graph->list_count;
        const uint32_t list = ends_round && may_be_last(state) ? HL_LAST : state->next_list;
        state->cursor.is_watched =
            state->run.stop != NULL || steps_done(state) + 1 == state->run.length;
        HL_TRY(enqueue_list(state, list));
        state->next_list = state->graph->lists[list].next;
        if (list >= HL_LAST) {
            HL_TRY(end_step(state));
        }
    }
    HL_TRY(enqueue_list(state, HL_EPILOGUE));
    HL_EACH_PART (part, state->feeder) {
        HL_TRY(hl_queue_leave(&part->compute, NULL));
        HL_TRY(hl_queue_flush(&part->compute));
    }
    return HALO_OK;
}

/* All feeders start from one place, and come to one end. */
typedef struct {
    walker start, end;
} shared_walk;

static halo_status feed(hl_feeder feeder, void *argument)
{
    shared_walk *shared = argument;
    walker state = shared->start;
    state.feeder = feeder;
    const halo_status status = walk(&state);
    if (hl_is_caller(feeder)) {
        shared->end = state;
    }
    return status;
}

halo_status hl_execute(halo_loop *loop, hl_run *run, uint64_t done)
{
    hl_compiled *compiled = loop->compiled;
    shared_walk shared = {.start = {.cursor = {loop, .steps = loop->steps},
                                    .graph = &compiled->graph,
                                    .next_list = compiled->next_list,
                                    .run = *run,
                                    .pause = done}};
    const halo_status status =
        hl_feed(loop->grid->context, compiled->setting.of[HL_THREADED], feed, &shared);
    const hl_operand *operands = loop->step.operands.items;
    for (; loop->steps != shared.end.cursor.steps; loop->steps++) {
        HL_EACH (const hl_pair, swap, loop->step.swaps) {
            hl_swap_fields(operands[swap->a].field, operands[swap->b].field);
        }
    }
    compiled->next_list = shared.end.next_list;
    *run = shared.end.run;
    return status;
}
