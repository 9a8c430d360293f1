/* What overlaps with what, and which ghosts a run must fetch before its first step. */
#include "device/replay.h"
#include "loop/loop.h"

bool hl_stage_has_field(const hl_stage *stage, const halo_field *field)
{
    for (uint32_t f = 0; f < stage->field_count; f++) {
        if (stage->fields[f] == field) {
            return true;
        }
    }
    return false;
}

halo_field *hl_across_stage(const hl_stage *stage, halo_field *field)
{
    return stage->kind == HL_SWAP && hl_stage_has_field(stage, field)
               ? stage->fields[stage->fields[0] == field]
               : field;
}

/* Such an exchange reads only owned points and writes only ghosts, so several can go together. */
static bool is_plain_exchange(const hl_stage *stage)
{
    return stage->kind == HL_EXCHANGE && stage->plan->reverse == HALO_COPY &&
           !stage->plan->explicit_copies && !stage->plan->poison;
}

static size_t end_of_group(const halo_loop *loop, size_t first)
{
    const hl_stage *stages = loop->stages.items;
    size_t end = first + 1;
    for (; is_plain_exchange(&stages[first]) && end < loop->stages.count &&
           is_plain_exchange(&stages[end]);
         end++) {
        for (size_t earlier = first; earlier < end; earlier++) {
            if (stages[earlier].plan == stages[end].plan) {
                return end;
            }
        }
    }
    return end;
}

/* Poison would reach the ghosts before the interior has read them. */
static size_t exchange_fed_by(const halo_loop *loop, size_t kernel)
{
    const hl_stage *stages = loop->stages.items;
    size_t next = kernel;
    do {
        next = (next + 1) % loop->stages.count;
    } while (stages[next].kind == HL_SWAP);
    const bool can_split = !loop->options.no_overlap && hl_is_stencil(&stages[kernel]) &&
                           !stages[kernel].kernel.scatters;
    return can_split && stages[next].kind == HL_EXCHANGE && !stages[next].plan->poison
               ? next
               : HL_NO_STAGE;
}

static halo_status add_catch_up(halo_loop *loop, size_t stage, size_t steps_back)
{
    const hl_stage *stages = loop->stages.items;
    for (size_t i = 0; i < loop->catch_ups.count; i++) {
        if (loop->catch_ups.items[i].stage == stage &&
            loop->catch_ups.items[i].steps_back == steps_back) {
            return HALO_OK;
        }
    }
    HL_TRY(HL_PUSH(loop->catch_ups, (hl_catch_up){stage, steps_back, NULL}));
    hl_catch_up *added = &loop->catch_ups.items[loop->catch_ups.count - 1];
    HL_TRY(HL_NEW(added->fields, stages[stage].field_count));
    for (uint32_t f = 0; f < stages[stage].field_count; f++) {
        added->fields[f] = stages[stage].fields[f];
        for (size_t at = stage; at < steps_back * loop->stages.count; at++) {
            added->fields[f] = hl_across_stage(&stages[at % loop->stages.count], added->fields[f]);
        }
    }
    return HALO_OK;
}

/* Follows data that a kernel reads back through the cycle, to where it was written. `met` marks the
 * exchanges that refreshed its ghosts on the way. */
static halo_status trace_read(halo_loop *loop, size_t reader, halo_field *field, bool *met)
{
    const size_t count = loop->stages.count;
    bool exchanged = false;
    memset(met, 0, count * sizeof *met);
    /* Swaps can pass the data through fewer handles than twice the stages. */
    for (size_t back = 1; back <= 2 * count * count; back++) {
        const size_t steps_back = (back + count - 1 - reader) / count;
        const size_t s = reader + steps_back * count - back;
        const hl_stage *stage = &loop->stages.items[s];
        const bool exchanges = stage->kind == HL_EXCHANGE && hl_stage_has_field(stage, field);
        if ((exchanges && stage->plan->reverse != HALO_COPY) ||
            (hl_is_stencil(stage) && hl_kernel_writes(&stage->kernel, field))) {
            if (hl_is_deep(loop) && !exchanged && hl_is_stencil(&loop->stages.items[reader])) {
                return HL_FAIL(HALO_ERROR_UNSUPPORTED,
                               "deep halos would change the result: kernel \"%s\" reads around its "
                               "cells in a field with no exchange since it was written",
                               hl_kernel_name(&loop->stages.items[reader].kernel));
            }
            break;
        }
        if (exchanges && !met[s]) {
            exchanged = met[s] = true;
            HL_TRY(steps_back > 0 ? add_catch_up(loop, s, steps_back) : HALO_OK);
        }
        field = hl_across_stage(stage, field);
    }
    return HALO_OK;
}

static int compare_earliest_first(const void *left, const void *right)
{
    const hl_catch_up *a = left;
    const hl_catch_up *b = right;
    HL_ORDER_BY(b->steps_back, a->steps_back);
    HL_ORDER_BY(a->stage, b->stage);
    return 0;
}

static halo_status build_schedule(halo_loop *loop, uint64_t first_number, bool **met)
{
    HL_TRY(HL_NEW(*met, loop->stages.count));
    HL_TRY(hl_is_deep(loop) ? hl_check_deep(loop) : HALO_OK);
    for (size_t s = 0; s < loop->stages.count; s++) {
        hl_stage *stage = &loop->stages.items[s];
        stage->feeds = stage->kind == HL_KERNEL ? exchange_fed_by(loop, s) : HL_NO_STAGE;
        stage->group_end = end_of_group(loop, s);
        for (size_t a = 0; a < stage->kernel.arguments.count; a++) {
            const hl_argument *argument = &stage->kernel.arguments.items[a];
            HL_TRY(argument->kind == HALO_ARG_READ ? trace_read(loop, s, argument->field, *met)
                                                   : HALO_OK);
        }
    }
    HL_SORT(loop->catch_ups, compare_earliest_first);
    return hl_is_deep(loop) ? hl_schedule_deep(loop, first_number) : HALO_OK;
}

halo_status hl_schedule(halo_loop *loop)
{
    halo_context *context = loop->grid->context;
    bool *met = NULL;
    halo_status status = build_schedule(loop, context->channels_created, &met);
    free(met);
    context->channels_created += 2;
    hl_agreement agreement = {.subject = "loop's schedule", .hash = loop->catch_ups.count};
    const halo_plan *plans[] = {loop->deep.opening, loop->deep.plan};
    for (size_t i = 0; status == HALO_OK && i < HL_COUNT(plans); i++) {
        agreement.balance += plans[i] != NULL ? hl_channel_balance(&plans[i]->channel) : 0;
    }
    status = hl_agree(context, status, &agreement);
    loop->scheduled = status == HALO_OK;
    if (!loop->scheduled) {
        hl_drop_schedule(loop);
    }
    return status;
}

void hl_drop_schedule(halo_loop *loop)
{
    /* The recordings name kernels of the plans that are about to go. */
    for (uint32_t i = 0; loop->replays != NULL && i < loop->grid->context->local_count; i++) {
        hl_replay_forget(loop->replays[i]);
    }
    while (loop->catch_ups.count > 0) {
        free(loop->catch_ups.items[--loop->catch_ups.count].fields);
    }
    hl_plan_release(loop->deep.opening);
    hl_plan_release(loop->deep.plan);
    free(loop->deep.rims);
    loop->deep = (hl_deep_schedule){0};
    loop->scheduled = false;
}
