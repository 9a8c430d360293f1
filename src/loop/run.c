/* Enqueueing steps. */
#include "loop/loop.h"

/* The host waits for the checkpoint before last, so it leads by one to two of these. */
enum {
    CHECKPOINT_STEPS = 8
};

typedef struct {
    halo_loop *loop;
    halo_context *context;
    const hl_user_kernel *lacks_interior; /* its shell is launched */
    const hl_user_kernel *lacks_shell;    /* its interior is launched */
} runner;

static halo_status submit_replays(const runner *run)
{
    for (uint32_t i = 0; i < run->context->local_count; i++) {
        HL_TRY(hl_replay_submit(run->loop->replays[i]));
    }
    return HALO_OK;
}

static halo_status launch_whole(runner *run, const hl_user_kernel *kernel, int64_t rim)
{
    hl_kernel_bind(kernel, run->loop->steps);
    for (uint32_t i = 0; i < run->context->local_count; i++) {
        const hl_box domain = hl_kernel_domain(kernel, i, rim);
        HL_TRY(kernel->sides != 0 ? hl_launch_sides(kernel, i)
               : kernel == run->lacks_shell
                   ? hl_launch_shell(kernel, i, &domain, &run->loop->interiors[i])
                   : hl_launch_box(kernel, i, &domain, "kernel"));
    }
    run->lacks_shell = NULL;
    return submit_replays(run);
}

/* Launches the cells that the plans of these stages send. */
static halo_status launch_shell(runner *run, const hl_user_kernel *kernel,
                                const hl_stage *exchanges, size_t count)
{
    hl_kernel_bind(kernel, run->loop->steps);
    for (uint32_t i = 0; i < run->context->local_count; i++) {
        const hl_box domain = hl_kernel_domain(kernel, i, 0);
        hl_box unsent = domain;
        for (size_t e = 0; e < count; e++) {
            unsent = hl_box_intersection(&unsent, &exchanges[e].plan->parts[i].unsent);
        }
        run->loop->interiors[i] =
            hl_fit_interior(kernel, i, &domain, &unsent, run->loop->options.x_shell);
        HL_TRY(hl_launch_shell(kernel, i, &domain, &run->loop->interiors[i]));
    }
    run->lacks_interior = kernel;
    return submit_replays(run);
}

static halo_status launch_interior(runner *run)
{
    for (uint32_t i = 0; run->lacks_interior != NULL && i < run->context->local_count; i++) {
        HL_TRY(hl_launch_box(run->lacks_interior, i, &run->loop->interiors[i], "interior"));
    }
    run->lacks_interior = NULL;
    return submit_replays(run);
}

/* Launches the cells that read none of the ghosts which are on their way. */
static halo_status launch_ahead(runner *run, const hl_user_kernel *kernel, int64_t rim)
{
    const halo_loop *loop = run->loop;
    hl_kernel_bind(kernel, loop->steps);
    for (uint32_t i = 0; i < run->context->local_count; i++) {
        const hl_box domain = hl_kernel_domain(kernel, i, rim);
        const hl_box reach = hl_kernel_domain(kernel, i, kernel->radius + 1);
        hl_box safe = hl_kernel_domain(kernel, i, 0);
        for (uint32_t axis = 0; axis < loop->grid->partition.dimensions; axis++) {
            safe.low[axis] +=
                loop->deep.edges_change || reach.low[axis] < safe.low[axis] ? kernel->radius : 0;
            safe.high[axis] -=
                loop->deep.edges_change || reach.high[axis] > safe.high[axis] ? kernel->radius : 0;
        }
        loop->interiors[i] = hl_fit_interior(kernel, i, &domain, &safe, loop->options.x_shell);
        HL_TRY(hl_launch_box(kernel, i, &loop->interiors[i], "interior"));
    }
    run->lacks_shell = kernel;
    return submit_replays(run);
}

static halo_status exchange(runner *run, const hl_stage *stages, size_t count)
{
    for (size_t e = 0; e < count; e++) {
        HL_TRY(hl_plan_send(stages[e].plan, stages[e].fields));
    }
    HL_TRY(launch_interior(run));
    for (size_t e = 0; e < count; e++) {
        HL_TRY(hl_plan_receive(stages[e].plan));
    }
    return HALO_OK;
}

static void swap(const hl_stage *stage)
{
    halo_field *a = stage->fields[0];
    halo_field *b = stage->fields[1];
    cl_mem *buffers = a->buffers;
    a->buffers = b->buffers;
    b->buffers = buffers;
    a->wrapped = b->wrapped = a->wrapped || b->wrapped;
}

static halo_status plain_step(runner *run, bool last)
{
    const hl_stage *stages = run->loop->stages.items;
    for (size_t s = 0; s < run->loop->stages.count; s = stages[s].group_end) {
        const hl_stage *stage = &stages[s];
        if (stage->kind == HL_SWAP) {
            swap(stage);
        } else if (stage->kind == HL_EXCHANGE) {
            HL_TRY(exchange(run, stage, stage->group_end - s));
        } else if (stage->feeds == HL_NO_STAGE || (last && stage->feeds < s)) {
            HL_TRY(launch_whole(run, &stage->kernel, 0));
        } else {
            HL_TRY(launch_shell(run, &stage->kernel, &stages[stage->feeds],
                                stages[stage->feeds].group_end - stage->feeds));
        }
    }
    return HALO_OK;
}

/* The fills that earlier steps owe to this one. */
static halo_status refill(const halo_loop *loop)
{
    for (size_t i = 0; i < loop->catch_ups.count; i++) {
        const hl_catch_up *owed = &loop->catch_ups.items[i];
        HL_TRY(hl_plan_fill(loop->stages.items[owed->stage].plan, owed->fields));
    }
    return HALO_OK;
}

/* `left` counts this step too. The round that is short, if any, comes first. */
static halo_status deep_step(runner *run, uint64_t left, bool first)
{
    const halo_loop *loop = run->loop;
    const hl_deep_schedule *deep = &loop->deep;
    const uint64_t period = loop->options.exchange_every;
    const uint64_t phase = (period - left % period) % period;
    const int64_t *rims = &deep->rims[phase * loop->stages.count];
    if (phase == 0 && !first && deep->plan != NULL) {
        HL_TRY(hl_plan_send(deep->plan, NULL));
        HL_TRY(launch_interior(run));
        if (deep->first_kernel != HL_NO_STAGE) {
            HL_TRY(launch_ahead(run, &loop->stages.items[deep->first_kernel].kernel,
                                rims[deep->first_kernel]));
        }
        HL_TRY(hl_plan_receive(deep->plan));
        /* A thin block's mirror images lie in its rim, which was used up when they were taken. */
        HL_TRY(deep->kernel_edges_carry ? HALO_OK : refill(loop));
    }
    for (size_t s = 0; s < loop->stages.count; s++) {
        const hl_stage *stage = &loop->stages.items[s];
        if (stage->kind == HL_SWAP) {
            swap(stage);
        } else if (stage->kind == HL_EXCHANGE) {
            HL_TRY(hl_plan_fill(stage->plan, stage->fields));
        } else if (s == deep->last_kernel && phase == period - 1 && left > 1) {
            HL_TRY(launch_shell(run, &stage->kernel, &(hl_stage){.plan = deep->plan}, 1));
        } else {
            HL_TRY(launch_whole(run, &stage->kernel, rims[s]));
        }
    }
    return HALO_OK;
}

static halo_status catch_up(runner *run)
{
    const halo_loop *loop = run->loop;
    if (loop->deep.opening != NULL) {
        HL_TRY(exchange(run, &(hl_stage){.plan = loop->deep.opening}, 1));
    }
    if (hl_is_deep(loop)) {
        return refill(loop);
    }
    for (size_t i = 0; i < loop->catch_ups.count; i++) {
        const hl_stage missed = {.plan = loop->stages.items[loop->catch_ups.items[i].stage].plan,
                                 .fields = loop->catch_ups.items[i].fields};
        HL_TRY(exchange(run, &missed, 1));
    }
    return HALO_OK;
}

/* Left alone, the host would queue up hundreds of megabytes of commands. */
static halo_status pass_checkpoint(const runner *run)
{
    cl_event *newer = run->loop->checkpoints;
    cl_event *older = newer + run->context->local_count;
    for (uint32_t i = 0; i < run->context->local_count; i++) {
        hl_event_release(&older[i]);
        older[i] = newer[i];
        newer[i] = NULL;
        HL_TRY(hl_queue_mark(&run->context->parts[i].compute, &newer[i]));
    }
    HL_TRY(hl_send_outboxes(run->context));
    for (uint32_t i = 0; i < run->context->local_count; i++) {
        HL_TRY(hl_host_wait(&run->context->parts[i], older[i], "run-ahead"));
    }
    return HALO_OK;
}

static halo_status enqueue_steps(runner *run, uint64_t steps)
{
    halo_loop *loop = run->loop;
    const uint64_t interval = (uint64_t)hl_round_up(CHECKPOINT_STEPS, loop->options.exchange_every);
    HL_TRY(hl_enter_parts(run->context, NULL));
    HL_TRY(catch_up(run));
    for (uint64_t left = steps; left > 0; left--) {
        HL_TRY(hl_is_deep(loop) ? deep_step(run, left, left == steps) : plain_step(run, left == 1));
        if (++loop->steps % interval == 0) {
            HL_TRY(pass_checkpoint(run));
        }
    }
    HL_TRY(hl_leave_parts(run->context, NULL));
    return hl_flush_parts(run->context);
}

halo_status halo_loop_run(halo_loop *loop, uint64_t steps)
{
    HL_REQUIRE_POINTER(loop);
    halo_context *context = loop->grid->context;
    HL_TRY(hl_require_usable(context));
    for (size_t s = 0; s < loop->stages.count; s++) {
        const halo_plan *plan = loop->stages.items[s].plan;
        HL_TRY(hl_require_turn(context, "loop's plan", plan != NULL && plan->begun, false));
    }
    HL_TRY(loop->scheduled ? HALO_OK : hl_schedule(loop));
    if (steps == 0) {
        return HALO_OK;
    }
    return hl_note_outcome(context,
                           enqueue_steps(&(runner){.loop = loop, .context = context}, steps));
}
