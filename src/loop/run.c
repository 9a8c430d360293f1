/* A run: what must hold before it, and whether it can go on where the last one ended. */
#include "loop/loop.h"

#include "base/sized.h"
#include "kernel/stencil.h"

#include <math.h>

/* After a run has sent ahead for nothing, so many must continue in a row before one does again. */
enum {
    QUIET_RUNS_AFTER_WASTE = 8
};

/* Whether anyone else has written a field that a list exchanges. */
static bool any_written(const halo_loop *loop, uint32_t list)
{
    const hl_compiled *compiled = loop->compiled;
    HL_EACH (hl_node *const, node, compiled->graph.lists[list].nodes) {
        HL_EACH (const hl_use, use, (*node)->stage->uses) {
            const uint32_t buffer = hl_node_buffer(&loop->step, *node, use);
            const halo_field *field = loop->step.operands.items[buffer].field;
            if (field->history.version != compiled->versions[buffer]) {
                return true;
            }
        }
    }
    return false;
}

static halo_status check_start(const halo_loop *loop)
{
    halo_context *context = loop->grid->context;
    HL_EACH (hl_stage *const, stage, loop->step.stages) {
        const bool begun =
            (*stage)->plan != NULL && hl_is_begun((*stage)->plan, hl_caller(context));
        HL_TRY(hl_require_turn(context, "loop's plan", begun, false));
    }
    HL_EACH (const hl_event, read, loop->compiled->schedule.trusted_reads) {
        const halo_field *field = loop->step.operands.items[read->use->buffer].field;
        HL_REQUIRE(!field->history.ghosts_are_stale,
                   "kernel \"%s\" would read stale ghosts of \"%s\", and only you know the copies "
                   "that fill them: exchange it before the run or in the loop, or pass "
                   "it as HALO_ARG_READ_CELL or HALO_ARG_READ_STALE",
                   read->stage->name, field->name);
    }
    return HALO_OK;
}

/* Finds the list that the run starts with. Writes are not collective, so one process may know of a
 * write that the others do not. */
static halo_status find_start(const halo_loop *loop, uint64_t steps, uint32_t *start)
{
    const uint64_t constants_vote = UINT64_C(1) << 32;
    const hl_compiled *compiled = loop->compiled;
    hl_agreement agreement = {.subject = "steps of a run", .hash = steps};
    halo_status status = check_start(loop);
    if (status == HALO_OK && steps > 0) {
        status = hl_share_walls(&loop->step);
    }
    if (compiled->next_list == HL_CONSTANTS || any_written(loop, HL_CONSTANTS)) {
        agreement.votes = constants_vote;
    } else if (any_written(loop, HL_OPENING) || any_written(loop, HL_PROLOGUE)) {
        agreement.votes = 1;
    }
    if (loop->options.strict || loop->options.runs_continue ||
        compiled->schedule.trusted_reads.count > 0) {
        status = hl_agree(loop->grid->context, status, &agreement);
    }
    *start = compiled->next_list;
    if (agreement.votes > 0) {
        *start = agreement.votes >= constants_vote ? HL_CONSTANTS : HL_OPENING;
    }
    return status;
}

/* Sending ahead hides the next run's first exchange, but is wasted if the user then writes the
 * field. So a run does it only after the last has been continued. */
static bool decide_to_send_ahead(hl_compiled *compiled, bool continues)
{
    compiled->sent_in_vain = compiled->sent_in_vain || (compiled->sent_ahead && !continues);
    compiled->quiet_runs = continues ? compiled->quiet_runs + 1 : 0;
    compiled->sent_ahead =
        compiled->graph.may_run_ahead &&
        compiled->quiet_runs >= (compiled->sent_in_vain ? QUIET_RUNS_AFTER_WASTE : 1);
    return compiled->sent_ahead;
}

/* Tells the fields what the step does to them, so that other loops and plans can learn of it. */
static void note_stage(const hl_step *step, const hl_stage *stage)
{
    HL_EACH (const hl_use, use, stage->uses) {
        if (use->field == NULL || !(use->writes || use->exchange.refreshes)) {
            continue;
        }
        /* A run of several steps passes the buffer round. */
        const int64_t lap = hl_lap_steps(step, use->buffer);
        const uint32_t sides = use->covered ? stage->facts.sides : use->exchange.whole_sides;
        for (int64_t later = 0; later < lap; later++) {
            halo_field *field =
                step->operands.items[hl_buffer_after(step, use->buffer, later)].field;
            const bool is_stale = hl_is_boundary_kernel(stage) ? field->history.ghosts_are_stale
                                                               : use->writes != HL_NO_WRITE;
            hl_note_write(field, lap == 1 && is_stale);
            field->refreshes += use->exchange.refreshes;
            if (!step->operands.items[use->buffer].is_swapped) {
                hl_note_walls(field, use->exchange.filled_sides, HL_NEW_WALLS);
                hl_note_walls(field, sides, HL_WHOLE_WALLS);
            }
        }
    }
}

static void note_run(const halo_loop *loop)
{
    hl_compiled *compiled = loop->compiled;
    bool may_continue = loop->options.runs_continue;
    HL_EACH (hl_stage *const, stage, compiled->schedule.stages) {
        note_stage(&loop->step, *stage);
    }
    HL_EACH (hl_stage *const, stage, compiled->schedule.derived) {
        if ((*stage)->purpose == HL_CONSTANT) {
            HL_EACH (const hl_use, use, (*stage)->uses) {
                use->field->refreshes++;
            }
        }
    }
    for (size_t o = 0; o < loop->step.operands.count; o++) {
        const halo_field *field = loop->step.operands.items[o].field;
        if (field != NULL) {
            compiled->versions[o] = field->history.version;
            loop->step.operands.items[o].known_refreshes = field->refreshes;
            /* A plan that the user has begun will write its fields at its end, unnoticed. */
            may_continue = may_continue && field->grid->plans_begun == 0;
        }
    }
    if (!may_continue) {
        compiled->next_list = HL_CONSTANTS;
    }
}

/* Only stencils with offsets that cannot be checked beforehand make a run wait for its end. */
static halo_status check_stencils(const halo_loop *loop)
{
    halo_context *context = loop->grid->context;
    halo_status status = HALO_OK;
    bool any = false;
    for (size_t s = loop->step.stages.count; s-- > 0;) {
        const hl_user_kernel *kernel = loop->step.stages.items[s]->kernel;
        if (kernel != NULL && kernel->checks_accesses) {
            any = true;
            HL_TRY(hl_note_outcome(context, hl_send_outboxes(context)));
            const halo_status found = hl_check_stencil_run(kernel);
            status = found != HALO_OK ? found : status;
        }
    }
    return any ? hl_agree(context, status, &(hl_agreement){.subject = "loop's stencils"}) : HALO_OK;
}

static halo_status make_run(halo_loop *loop, hl_run *run)
{
    halo_context *context = loop->grid->context;
    uint32_t start = HL_CONSTANTS;
    HL_TRY(hl_require_usable(context));
    HL_TRY(hl_compile(loop));
    HL_TRY(find_start(loop, run->length, &start));
    if (run->length == 0) {
        return HALO_OK;
    }
    loop->compiled->next_list = start;
    run->epoch = run->first_step + run->length;
    run->sends_ahead = decide_to_send_ahead(loop->compiled, start > HL_OPENING);
    HL_TRY(hl_note_outcome(context, hl_run_tuning(loop, run)));
    note_run(loop);
    return check_stencils(loop);
}

halo_status halo_loop_run(halo_loop *loop, uint64_t steps)
{
    HL_REQUIRE_POINTER(loop);
    return make_run(loop, &(hl_run){loop->steps, .length = steps});
}

halo_status halo_loop_run_until(halo_loop *loop, uint64_t steps, const halo_stop_desc *stop,
                                halo_stop_info *info)
{
    HL_REQUIRE_POINTER(loop);
    halo_context *context = loop->grid->context;
    halo_stop_desc ours = {0};
    hl_run run = {loop->steps, steps, .stop = &ours};
    HL_TRY(hl_require_usable(context));
    hl_agreement agreement = {.subject = "steps and stop of a run", .hash = steps};
    halo_status status = hl_read_stop(loop, stop, &ours, &agreement.hash);
    halo_stop_info outcome = {0};
    /* An info that cannot be filled is refused before any step is made. */
    if (status == HALO_OK && info != NULL) {
        status = HL_WRITE_INFO(info, outcome);
    }
    HL_TRY(hl_agree(context, status, &agreement));
    HL_TRY(make_run(loop, &run));
    HL_TRY(hl_note_outcome(context, hl_conclude_watch(loop, &run, &outcome)));
    if (info != NULL) {
        return HL_WRITE_INFO(info, outcome);
    }
    /* With no `info`, nothing else would tell this from a run that has converged. */
    if (isnan(outcome.result)) {
        return HL_FAIL(HALO_ERROR_STATE,
                       "the run has stopped, since the reduction's result was NaN after step "
                       "%" PRIu64,
                       outcome.steps);
    }
    return HALO_OK;
}
