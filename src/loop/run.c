/* A run: what must hold before it, and whether it can go on where the last one ended. */
#include "loop/loop.h"

#include "base/sized.h"

/* Whether anyone else has written a field that these nodes exchange. */
static bool any_written(const hl_schedule *schedule, const hl_nodes *nodes)
{
    HL_EACH (const hl_node, node, *nodes) {
        for (size_t u = 0; u < node->stage->uses.count; u++) {
            const hl_binding *binding = &schedule->bindings.items[node->buffers[u]];
            if (binding->field->history.version != binding->version) {
                return true;
            }
        }
    }
    return false;
}

/* A field that the loop neither writes nor exchanges must arrive with fresh ghosts. */
static halo_status check_trusted_ghosts(const hl_schedule *schedule)
{
    for (size_t o = 0; !schedule->step.deep && o < schedule->bindings.count; o++) {
        const hl_demand *demand = &schedule->validity.demands[o];
        HL_REQUIRE(demand->trusting_kernel == NULL ||
                       !schedule->bindings.items[o].field->history.ghosts_are_stale,
                   "kernel \"%s\" would read stale ghosts of args[%u], which has had no exchange "
                   "since it was written: exchange it before the run or in the loop, or pass it as "
                   "HALO_ARG_READ_CELL if it is read at the kernel's own cells only",
                   demand->trusting_kernel->name, demand->trusting_arg);
    }
    return HALO_OK;
}

static halo_status check_plans_are_free(const halo_loop *loop)
{
    halo_context *context = loop->grid->context;
    HL_EACH (const hl_record, record, loop->records) {
        const bool begun = record->plan != NULL && hl_is_begun(record->plan, hl_caller(context));
        HL_TRY(hl_require_turn(context, "loop's plan", begun, false));
    }
    return HALO_OK;
}

/* Writes are not collective, so one process may know of a write that the others do not. */
static halo_status agree_on_run(const halo_loop *loop, uint64_t steps, halo_status status)
{
    hl_schedule *schedule = loop->schedule;
    hl_agreement agreement = {.subject = "steps of a run",
                              .hash = steps,
                              .votes = !schedule->resumable ||
                                       any_written(schedule, &schedule->graph.opening) ||
                                       any_written(schedule, &schedule->graph.leading_sends)};
    if (status == HALO_OK && loop->options.strict) {
        status = check_trusted_ghosts(schedule);
    }
    HL_TRY(hl_agree(loop->grid->context, status, &agreement));
    schedule->resumable = agreement.votes == 0;
    return HALO_OK;
}

static halo_status run(halo_loop *loop, uint64_t steps, const halo_stop_desc *stop)
{
    halo_context *context = loop->grid->context;
    HL_TRY(hl_require_usable(context));
    HL_TRY(hl_update_schedule(loop));
    const halo_status status = check_plans_are_free(loop);
    HL_TRY(loop->options.strict || loop->options.runs_continue ? agree_on_run(loop, steps, status)
                                                               : status);
    if (steps == 0) {
        return HALO_OK;
    }
    HL_TRY(hl_note_outcome(context, hl_execute(loop, steps, stop)));
    loop->schedule->resumable = loop->options.runs_continue;
    HL_EACH (hl_binding, binding, loop->schedule->bindings) {
        if (binding->field != NULL) {
            binding->version = binding->field->history.version;
            /* A plan that the user has begun will write its fields at its end, unnoticed. */
            loop->schedule->resumable =
                loop->schedule->resumable && binding->field->grid->plans_begun == 0;
        }
    }
    return HALO_OK;
}

halo_status halo_loop_run(halo_loop *loop, uint64_t steps)
{
    HL_REQUIRE_POINTER(loop);
    return run(loop, steps, NULL);
}

halo_status halo_loop_run_until(halo_loop *loop, uint64_t steps, const halo_stop_desc *stop,
                                halo_stop_info *info)
{
    HL_REQUIRE_POINTER(loop);
    halo_context *context = loop->grid->context;
    const uint64_t first_step = loop->steps;
    halo_stop_desc ours = {0};
    HL_TRY(hl_require_usable(context));
    halo_status status = hl_read_stop(loop, stop, &ours);
    halo_stop_info outcome = {0};
    /* An info that cannot be filled is refused before any step is made. */
    status = status == HALO_OK && info != NULL ? HL_WRITE_INFO(info, outcome) : status;
    hl_agreement agreement = {.subject = "steps and stop of a run",
                              .hash = status == HALO_OK ? hl_hash(hl_hash_stop(&ours), steps) : 0};
    HL_TRY(hl_agree(context, status, &agreement));
    HL_TRY(run(loop, steps, &ours));
    if (info == NULL) {
        return HALO_OK;
    }
    HL_TRY(hl_note_outcome(context, hl_conclude_watch(loop, &ours, first_step, &outcome)));
    return HL_WRITE_INFO(info, outcome);
}
