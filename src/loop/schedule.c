/* What overlaps with what, and which ghosts a run must fetch before its first step. */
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
    return stage->kind == HL_EXCHANGE && stage->plan->reverse == HALO_OP_COPY &&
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

/* Data that a kernel reads around its cells, followed back through the cycle. */
typedef struct {
    const hl_stage *reader;
    halo_field *field;
    size_t steps_back;
    bool exchanged;     /* since it was written */
    uint32_t set_sides; /* by boundary kernels of the reader's own step */
} trace;

/* Tells whether nothing before this stage matters to the ghosts that are read. A write in the
 * reader's own step leaves them as the step before did, and comes after any catching up. */
static bool ends_trace(const halo_loop *loop, const trace *data, const hl_stage *stage)
{
    if (stage->kind == HL_EXCHANGE) {
        return stage->plan->reverse != HALO_OP_COPY && hl_stage_has_field(stage, data->field);
    }
    return hl_is_stencil(stage) && hl_kernel_writes(&stage->kernel, data->field) &&
           (data->exchanged || data->steps_back > 0 || stage->kernel.scatters || hl_is_deep(loop));
}

static halo_status check_deep_read(halo_loop *loop, trace *data, const hl_stage *stage)
{
    if (!hl_kernel_writes(&stage->kernel, data->field)) {
        return HALO_OK;
    }
    if (hl_is_stencil(stage) && !data->exchanged) {
        return HL_FAIL(HALO_ERROR_UNSUPPORTED,
                       "deep halos would change the result: kernel \"%s\" reads around its cells "
                       "in a field with no exchange since it was written",
                       hl_kernel_name(&data->reader->kernel));
    }
    data->set_sides |= data->steps_back == 0 ? stage->kernel.sides : 0;
    return (stage->kernel.sides & ~data->set_sides) != 0
               ? hl_carry_kernel_edges(loop, &stage->kernel, &data->reader->kernel, data->field)
               : HALO_OK;
}

/* `met` marks the exchanges that refreshed the ghosts on the way. */
static halo_status trace_read(halo_loop *loop, size_t reader, halo_field *field, bool *met)
{
    const size_t count = loop->stages.count;
    trace data = {.reader = &loop->stages.items[reader], .field = field};
    size_t s = reader;
    memset(met, 0, count * sizeof *met);
    /* Swaps only permute the handles, so data that nothing writes comes back to its own. */
    do {
        data.steps_back += s == 0;
        s = (s + count - 1) % count;
        const hl_stage *stage = &loop->stages.items[s];
        HL_TRY(hl_is_deep(loop) && hl_is_stencil(data.reader) ? check_deep_read(loop, &data, stage)
                                                              : HALO_OK);
        if (ends_trace(loop, &data, stage)) {
            break;
        }
        if (stage->kind == HL_EXCHANGE && hl_stage_has_field(stage, data.field) && !met[s]) {
            data.exchanged = met[s] = true;
            HL_TRY(data.steps_back > 0 ? add_catch_up(loop, s, data.steps_back) : HALO_OK);
        }
        data.field = hl_across_stage(stage, data.field);
    } while (s != reader || data.field != field);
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
    while (loop->catch_ups.count > 0) {
        free(loop->catch_ups.items[--loop->catch_ups.count].fields);
    }
    hl_plan_release(loop->deep.opening);
    hl_plan_release(loop->deep.plan);
    free(loop->deep.rims);
    loop->deep = (hl_deep_schedule){0};
    loop->scheduled = false;
}
