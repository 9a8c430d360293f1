#include "graph/graph.h"

#include "graph/lower.h"
#include "graph/overlap.h"
#include "graph/slabs.h"

typedef struct {
    const hl_step *step;
    const hl_validity *validity;
    hl_graph *graph;
    size_t first_stage, end_stage; /* the exchanges outside these lead */
    HL_LIST(uint32_t) buffers;
} builder;

/* A node for a stage whose operands bear their names just before stage `position`. Its buffers
 * last until the next call. */
static halo_status model_of(builder *state, const hl_stage *stage, size_t position, hl_node *model)
{
    state->buffers.count = 0;
    HL_EACH (const hl_use, use, stage->uses) {
        HL_TRY(HL_PUSH(state->buffers, hl_name_at_start(state->step, position, use->operand)));
    }
    *model = (hl_node){.stage = stage, .buffers = state->buffers.items};
    return HALO_OK;
}

/* Gives the model's buffers, named at stage `position`, the names that they bear at the start of
 * the step that comes this many later. */
static void rename_forwards(builder *state, size_t position, size_t steps)
{
    const size_t count = state->step->stages.count;
    for (size_t s = position; s < steps * count; s++) {
        HL_EACH (uint32_t, name, state->buffers) {
            *name = hl_name_across(&state->step->stages.items[s % count], *name);
        }
    }
}

/* Whether an exchange may be in flight together with all of nodes[first] to nodes[end - 1]. */
static bool can_join(const hl_stage *stage, const hl_nodes *nodes, size_t first, size_t end)
{
    for (size_t n = first; n < end; n++) {
        const hl_stage *other = nodes->items[n].stage;
        if (!hl_is_plain(stage) || !hl_is_plain(other) ||
            stage->exchange.plan == other->exchange.plan) {
            return false;
        }
    }
    return true;
}

/* Exchanges that follow each other travel together: the send goes before the receives that end
 * the list. That needs their sends to be in the list too. */
static halo_status add_send(hl_nodes *nodes, const hl_step *step, hl_node model)
{
    size_t first = nodes->count;
    while (first > 0 && nodes->items[first - 1].kind == HL_RECEIVE) {
        first--;
    }
    const bool joins = first > 0 && can_join(model.stage, nodes, first, nodes->count);
    model.kind = HL_SEND;
    return hl_lower_exchange(nodes, joins ? first : nodes->count, step, model);
}

static halo_status append(hl_nodes *nodes, const hl_step *step, hl_node model, hl_node_kind kind)
{
    model.kind = kind;
    return kind != HL_FILL || hl_stage_fills(model.stage)
               ? hl_lower_exchange(nodes, nodes->count, step, model)
               : HALO_OK;
}

/* With deep halos, all that is left of the user's exchange is its fills. */
static halo_status add_exchange(hl_nodes *nodes, const hl_step *step, hl_node model)
{
    if (step->deep && model.stage != &step->own[HL_OPENING]) {
        return append(nodes, step, model, HL_FILL);
    }
    HL_TRY(add_send(nodes, step, model));
    return append(nodes, step, model, HL_RECEIVE);
}

/* Between rounds, a catch-up only fills again: in a block thinner than its ghosts, a mirror fill
 * copied from ghosts that were stale by then, and those have just arrived. It must not undo what a
 * boundary kernel did after it. */
static halo_status add_catch_ups(builder *state, hl_nodes *nodes, bool between_rounds)
{
    const hl_step *step = state->step;
    HL_EACH (const hl_catch_up, catch_up, state->validity->catch_ups) {
        hl_node model;
        if (between_rounds && catch_up->overwritten) {
            continue;
        }
        HL_TRY(model_of(state, &step->stages.items[catch_up->stage], 0, &model));
        rename_forwards(state, catch_up->stage, (size_t)catch_up->steps_back);
        HL_TRY(add_exchange(nodes, step, model));
    }
    return HALO_OK;
}

static halo_status add_opening(builder *state)
{
    const hl_step *step = state->step;
    if (step->own[HL_OPENING].uses.count > 0) {
        hl_node model;
        HL_TRY(model_of(state, &step->own[HL_OPENING], 0, &model));
        HL_TRY(add_exchange(&state->graph->opening, step, model));
    }
    return add_catch_ups(state, &state->graph->opening, false);
}

/* The two halves of the exchange lead, even if it ends the step: their receives lie in the next. */
static halo_status add_slab_sends(builder *state)
{
    const hl_step *step = state->step;
    const size_t position = (size_t)(hl_slab_exchange(step) - step->stages.items);
    bool ends_step = false;
    for (size_t s = 0; s < position; s++) {
        ends_step = ends_step || step->stages.items[s].kind == HL_KERNEL;
    }
    state->graph->always_onward = ends_step;
    state->first_stage = ends_step ? 0 : position + 1;
    state->end_stage = ends_step ? position : step->stages.count;
    for (int half = HL_OUTER; half <= HL_MIDDLE; half++) {
        hl_node model;
        HL_TRY(model_of(state, &step->own[half], ends_step ? 0 : position, &model));
        if (ends_step) {
            rename_forwards(state, position, 1);
        }
        HL_TRY(add_send(&state->graph->leading_sends, step, model));
    }
    return HALO_OK;
}

static halo_status add_leading_sends(builder *state)
{
    const hl_step *step = state->step;
    hl_nodes *sends = &state->graph->leading_sends;
    hl_node model;
    if (step->own[HL_ROUND].uses.count > 0) {
        HL_TRY(model_of(state, &step->own[HL_ROUND], 0, &model));
        return add_send(sends, step, model);
    }
    for (; !step->deep && state->first_stage < step->stages.count; state->first_stage++) {
        const hl_stage *stage = &step->stages.items[state->first_stage];
        if (stage->kind == HL_KERNEL ||
            (stage->kind == HL_EXCHANGE && !can_join(stage, sends, 0, sends->count))) {
            break;
        }
        HL_TRY(model_of(state, stage, state->first_stage, &model));
        HL_TRY(stage->kind == HL_EXCHANGE ? add_send(sends, step, model) : HALO_OK);
    }
    return HALO_OK;
}

static halo_status add_step(builder *state, hl_nodes *nodes, size_t phase)
{
    const hl_step *step = state->step;
    if (phase == 0 && state->graph->leading_sends.count > 0) {
        HL_EACH (const hl_node, send, state->graph->leading_sends) {
            HL_TRY(append(nodes, step, *send, HL_RECEIVE));
        }
        HL_TRY(step->deep ? add_catch_ups(state, nodes, true) : HALO_OK);
    }
    for (size_t s = state->first_stage; s < state->end_stage; s++) {
        const hl_stage *stage = &step->stages.items[s];
        const int64_t rim = state->validity->rims[phase * step->stages.count + s];
        hl_node model;
        HL_TRY(hl_lower_completion(nodes, step, s));
        HL_TRY(model_of(state, stage, s, &model));
        HL_TRY(stage->kind == HL_KERNEL     ? hl_lower_kernel(nodes, step, model, rim)
               : stage->kind == HL_EXCHANGE ? add_exchange(nodes, step, model)
                                            : HALO_OK);
    }
    return HALO_OK;
}

static halo_status add_onward(builder *state)
{
    const hl_step *step = state->step;
    hl_graph *graph = state->graph;
    HL_EACH (const hl_node, send, graph->leading_sends) {
        /* A run that ended with this exchange could have changed points that the user reads. */
        const hl_exchange_facts *exchange = &send->stage->exchange;
        if (step->runs_continue && (exchange->reverse || exchange->explicit_copies)) {
            return HALO_OK;
        }
    }
    HL_TRY(add_step(state, &graph->onward, step->round_steps - 1));
    HL_EACH (const hl_node, send, graph->leading_sends) {
        hl_node model = *send;
        state->buffers.count = 0;
        for (size_t u = 0; u < send->stage->uses.count; u++) {
            HL_TRY(HL_PUSH(state->buffers,
                           hl_name_at_start(step, step->stages.count, send->buffers[u])));
        }
        model.buffers = state->buffers.items;
        HL_TRY(add_send(&graph->onward, step, model));
    }
    if (step->choice.style == HL_SHELLS) {
        return hl_overlap(&graph->onward, step, true, &graph->uses_onward);
    }
    /* Even a whole kernel gains from it, since it can pack as it goes. */
    graph->uses_onward = true;
    if (step->choice.style == HL_WHOLE) {
        return HALO_OK;
    }
    hl_nodes whole = graph->onward;
    graph->onward = (hl_nodes){0};
    const halo_status status = hl_cut_into_slabs(&graph->onward, &whole, step);
    hl_free_nodes(&whole);
    return status;
}

static halo_status build(builder *state)
{
    const hl_step *step = state->step;
    hl_graph *graph = state->graph;
    HL_TRY(HL_NEW(graph->steps, step->round_steps));
    HL_TRY(add_opening(state));
    state->end_stage = step->stages.count;
    HL_TRY(step->choice.style == HL_SLABS ? add_slab_sends(state) : add_leading_sends(state));
    HL_TRY(graph->leading_sends.count > 0 && !step->no_overlap ? add_onward(state) : HALO_OK);
    /* Without deep halos, steps[0] serves where no step before it has hidden anything. */
    const bool start_is_hidden =
        step->deep && graph->uses_onward && !step->own[HL_ROUND].exchange.slow;
    for (size_t phase = 0; phase < step->round_steps; phase++) {
        bool ignored = false;
        HL_TRY(add_step(state, &graph->steps[phase], phase));
        HL_TRY(step->choice.style == HL_WHOLE
                   ? HALO_OK
                   : hl_overlap(&graph->steps[phase], step, start_is_hidden, &ignored));
        HL_TRY(hl_lower_completion(&graph->steps[phase], step, step->stages.count));
    }
    /* It follows the next step's sends, so that their messages travel meanwhile. */
    return hl_lower_completion(&graph->onward, step, step->stages.count);
}

halo_status hl_graph_build(hl_graph *graph, const hl_step *step, const hl_validity *validity)
{
    *graph = (hl_graph){0};
    builder state = {.step = step, .validity = validity, .graph = graph};
    const halo_status status = build(&state);
    free(state.buffers.items);
    return status;
}

void hl_graph_free(hl_graph *graph, const hl_step *step)
{
    for (size_t phase = 0; graph->steps != NULL && phase < step->round_steps; phase++) {
        hl_free_nodes(&graph->steps[phase]);
    }
    free(graph->steps);
    hl_free_nodes(&graph->opening);
    hl_free_nodes(&graph->leading_sends);
    hl_free_nodes(&graph->onward);
}
