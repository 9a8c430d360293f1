#include "transport/trial.h"

#include "base/arithmetic.h"
#include "base/system.h"
#include "cl/kernel.h"
#include "trial.cl.h"

#include <stdio.h>

enum {
    WORD = 16,
    CHECKED_STEPS = 3, /* enough to use both of a link's buffers, and one of them again */
    BATCHES = 3,
    MOST_STEPS = 32,
    BATCH_NANOSECONDS = 3000000
};

/* Larger steps are scaled down to these, to keep the trial short. A GPU's scratch must exceed its
 * cache. */
typedef struct {
    int64_t message, work, scratch;
} size_caps;
static const size_caps cpu_caps = {512 << 10, 4 << 20, 2 << 20};
static const size_caps gpu_caps = {8 << 20, INT64_C(2) << 30, 64 << 20};

/* One end of the link on trial. */
typedef struct {
    hl_kernel kernel;
    cl_mem scratch[2];
} bench_end;

typedef struct {
    halo_context *context;
    bench_end ends[2];
    halo_link links[2]; /* end p sends on link p */
    uint32_t end_count, link_count;
    int64_t message_words, work_words, scratch_words;
    cl_uint *received;
    halo_channel channel;
} test_bench;

static halo_status stream(const test_bench *bench, bench_end *on, cl_mem from, cl_mem to,
                          int64_t words, cl_uint seed, cl_event *slot)
{
    const cl_ulong mask = (cl_ulong)bench->scratch_words - 1;
    const cl_ulong count = (cl_ulong)words;
    const int64_t group = hl_min(256, (int64_t)on->kernel.largest_group);
    const hl_range range = {.global = {(size_t)hl_round_up(words, group), 1, 1},
                            .local = {(size_t)group, 1, 1}};
    hl_kernel_set(&on->kernel, 0, &from);
    hl_kernel_set(&on->kernel, 1, &to);
    hl_kernel_set(&on->kernel, 2, &mask);
    hl_kernel_set(&on->kernel, 3, &count);
    hl_kernel_set(&on->kernel, 4, &seed);
    return hl_kernel_launch(&on->kernel, &range, (hl_label){0}, slot);
}

static bench_end *receiver_of(test_bench *bench, uint32_t link)
{
    return &bench->ends[bench->end_count - 1 - link];
}

/* Packs, sends, works, receives and unpacks. Unless `seed` is 0, link i carries the pattern of
 * `seed + i`. */
static halo_status step(test_bench *bench, cl_uint seed)
{
    halo_channel *channel = &bench->channel;
    for (uint32_t i = 0; i < bench->link_count; i++) {
        bench_end *on = &bench->ends[i];
        HL_TRY(stream(bench, on, on->scratch[0], channel->links[i].out.buffer, bench->message_words,
                      seed == 0 ? 0 : seed + i, &channel->ready[on->kernel.part->local]));
    }
    HL_TRY(hl_channel_send(channel, hl_caller(bench->context)));
    for (uint32_t p = 0; p < bench->end_count; p++) {
        bench_end *on = &bench->ends[p];
        HL_TRY(stream(bench, on, on->scratch[0], on->scratch[1], bench->work_words, 0, NULL));
    }
    HL_TRY(hl_channel_receive(channel, hl_caller(bench->context)));
    for (uint32_t i = bench->link_count; i-- > 0;) {
        bench_end *on = receiver_of(bench, i);
        HL_TRY(stream(bench, on, channel->links[i].in.buffer, on->scratch[0], bench->message_words,
                      0, NULL));
    }
    return HALO_OK;
}

static halo_status drain(test_bench *bench)
{
    for (uint32_t p = 0; p < bench->end_count; p++) {
        HL_TRY(hl_queue_drain(&bench->ends[p].kernel.part->compute));
    }
    return HALO_OK;
}

/* No number occurs twice in the patterns, so stale, swapped or shifted bytes cannot pass. */
static halo_status expect_pattern(test_bench *bench, bench_end *on, cl_uint seed)
{
    const size_t bytes = (size_t)bench->message_words * WORD;
    HL_TRY(HL_ENQUEUE(&on->kernel.part->compute, NULL, (hl_label){0}, clEnqueueReadBuffer,
                      on->scratch[0], CL_TRUE, 0, bytes, bench->received));
    for (cl_uint i = 0; i < bytes / sizeof i; i++) {
        if (bench->received[i] != (i + (seed << 24)) * 0x9e3779b1U) {
            return HL_FAIL(HALO_ERROR_OPENCL, "it delivered wrong bytes to part %u",
                           on->kernel.part->number);
        }
    }
    return HALO_OK;
}

static halo_status check(test_bench *bench)
{
    for (cl_uint seed = 1; seed < 2 * CHECKED_STEPS; seed += 2) {
        HL_TRY(step(bench, seed));
        for (uint32_t i = 0; i < bench->link_count; i++) {
            HL_TRY(expect_pattern(bench, receiver_of(bench, i), seed + i));
        }
    }
    return drain(bench);
}

static halo_status time_batch(test_bench *bench, int64_t steps, int64_t *best)
{
    const int64_t start = hl_nanoseconds();
    for (int64_t i = 0; i < steps; i++) {
        HL_TRY(step(bench, 0));
    }
    HL_TRY(drain(bench));
    *best = hl_clamp((hl_nanoseconds() - start) / steps, 1, *best);
    return HALO_OK;
}

/* Takes the best of four samples. The first tells how long the others should be. */
static halo_status time_step(test_bench *bench, int64_t *nanoseconds)
{
    int64_t best = INT64_MAX;
    HL_TRY(time_batch(bench, 2, &best));
    const int64_t steps = hl_min(BATCH_NANOSECONDS / best, MOST_STEPS) + 1;
    for (int batch = 0; batch < BATCHES; batch++) {
        HL_TRY(time_batch(bench, steps, &best));
    }
    *nanoseconds = best;
    return HALO_OK;
}

static halo_status check_and_time(test_bench *bench, hl_trial *trial, uint32_t t)
{
    HL_TRY(hl_channel_read_links(&bench->channel, bench->context, bench->links, bench->link_count,
                                 &(hl_channel_options){.transport = hl_transports[t]}));
    HL_TRY(hl_channel_connect(&bench->channel));
    /* The check also warms the transport up. */
    HL_TRY(check(bench));
    if (trial->work_bytes > 0) {
        return time_step(bench, &trial->nanoseconds[t]);
    }
    return HALO_OK;
}

/* Only a lack of host memory is an error here. Any other failure drops the transport. */
static halo_status judge(test_bench *bench, hl_trial *trial, const hl_link *link, uint32_t t)
{
    const char *fault = hl_transports[t]->assess(link).risk;
    if (fault == NULL) {
        const halo_status status = check_and_time(bench, trial, t);
        /* The queues were idle before the trial, so all that they still wait for is the trial's. */
        for (uint32_t p = 0; status != HALO_OK && p < bench->end_count; p++) {
            hl_for_each_queue(bench->ends[p].kernel.part, hl_queue_reset);
        }
        hl_channel_free(&bench->channel);
        if (status == HALO_ERROR_MEMORY) {
            return status;
        }
        fault = status == HALO_OK ? "" : halo_last_error();
    }
    snprintf(trial->verdict.faults[t], sizeof trial->verdict.faults[t], "%s", fault);
    trial->verdict.passed[t] = !hl_is_dropped(trial, t);
    return HALO_OK;
}

static halo_status prepare_end(test_bench *bench, bench_end *on, hl_part *part, hl_trial *trial)
{
    const size_t bytes = (size_t)bench->scratch_words * WORD;
    const size_t sizes[] = {sizeof(cl_mem), sizeof(cl_mem), sizeof(cl_ulong), sizeof(cl_ulong),
                            sizeof(cl_uint)};
    const cl_uint pattern = 0x3f9e3779;
    HL_TRY(hl_buffer_create(part, bytes, HL_ON_DEVICE, &on->scratch[0]));
    HL_TRY(hl_buffer_create(part, bytes, HL_ON_DEVICE, &on->scratch[1]));
    HL_TRY(HL_ENQUEUE(&part->compute, NULL, (hl_label){0}, clEnqueueFillBuffer, on->scratch[0],
                      &pattern, sizeof pattern, 0, bytes));

    const int64_t start = hl_nanoseconds();
    HL_TRY(hl_kernel_init(&on->kernel, part, trial_cl, NULL, "stream"));
    for (size_t i = 0; i < HL_COUNT(sizes); i++) {
        HL_TRY(hl_kernel_declare(&on->kernel, sizes[i], false));
    }
    /* Some drivers compile a kernel only at its first launch. */
    HL_TRY(stream(bench, on, on->scratch[0], on->scratch[1], 1, 0, NULL));
    /* Once the queues are idle, no user event can hold up a command of the trial, and no failure
     * of the user's work can be blamed on a transport. */
    HL_TRY(hl_queue_drain(&part->compute));
    HL_TRY(hl_queue_drain(&part->upload));
    HL_TRY(hl_queue_drain(&part->download));
    trial->setup_nanoseconds += hl_nanoseconds() - start;
    return HALO_OK;
}

static void size_trial(test_bench *bench, const hl_link *link, int64_t bytes, int64_t work_bytes)
{
    const size_caps *caps = hl_is_cpu(&link->source->device) || hl_is_cpu(&link->target->device)
                                ? &cpu_caps
                                : &gpu_caps;
    const int64_t shrink = hl_ceil_divide(bytes, caps->message);
    bench->message_words = hl_ceil_divide(bytes / shrink, WORD);
    bench->work_words = hl_clamp(work_bytes / shrink, 2 * (int64_t)WORD, caps->work) / 2 / WORD;
    bench->scratch_words = hl_ceil_power_of_two(
        hl_max(bench->message_words, hl_min(bench->work_words, caps->scratch / WORD)));
    const uint64_t message_bytes = (uint64_t)bench->message_words * WORD;
    bench->links[0] = (halo_link){link->from, link->to, message_bytes};
    bench->links[1] = (halo_link){link->to, link->from, message_bytes};
    bench->end_count = link->source == link->target ? 1 : 2;
    bench->link_count = link->twin != NULL ? bench->end_count : 1;
}

halo_status hl_hold_trial(hl_trial *trial, halo_context *context, const hl_link *link)
{
    test_bench bench = {.context = context};
    size_trial(&bench, link, (int64_t)trial->bytes, (int64_t)trial->work_bytes);
    trial->timed_bytes = bench.links[0].bytes;
    /* The trial is no part of the user's run, so it leaves no mark on the counters or the trace. */
    const halo_stats stats = context->stats;
    context->stats.profiled = false;
    link->source->muted = link->target->muted = true;

    halo_status status = HL_NEW(bench.received, (size_t)trial->timed_bytes / sizeof(cl_uint));
    for (uint32_t p = 0; status == HALO_OK && p < bench.end_count; p++) {
        status = prepare_end(&bench, &bench.ends[p], p == 0 ? link->source : link->target, trial);
    }
    for (uint32_t t = 0; status == HALO_OK && hl_transports[t] != NULL; t++) {
        if ((trial->candidates >> t & 1) != 0 && !hl_is_dropped(trial, t)) {
            status = judge(&bench, trial, link, t);
        }
    }

    for (uint32_t p = 0; p < bench.end_count; p++) {
        hl_kernel_free(&bench.ends[p].kernel);
        hl_buffer_release(&bench.ends[p].scratch[0]);
        hl_buffer_release(&bench.ends[p].scratch[1]);
    }
    free(bench.received);
    link->source->muted = link->target->muted = false;
    context->stats = stats;
    return status;
}
