#include "transport/trial.h"

#include "base/arithmetic.h"
#include "base/system.h"
#include "cl/kernel.h"
#include "trial.cl.h"

enum {
    WORD = 16,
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
} player;

typedef struct {
    player players[2];
    uint32_t count;
    int64_t message_words, work_words, scratch_words;
    hl_channel channel;
} trial;

static halo_status stream(const trial *state, player *on, cl_mem from, cl_mem to, int64_t words,
                          cl_event *slot)
{
    const cl_ulong mask = (cl_ulong)state->scratch_words - 1;
    const cl_ulong count = (cl_ulong)words;
    const int64_t group = hl_min(256, (int64_t)on->kernel.largest_group);
    const hl_range range = {{(size_t)hl_round_up(words, group), 1, 1}, {(size_t)group, 1, 1}};
    hl_kernel_set(&on->kernel, 0, &from);
    hl_kernel_set(&on->kernel, 1, &to);
    hl_kernel_set(&on->kernel, 2, &mask);
    hl_kernel_set(&on->kernel, 3, &count);
    return hl_kernel_launch(&on->kernel, &range, (hl_label){0}, slot);
}

/* Packs, sends, works, receives and unpacks. Player p sends on link p. It receives on the other
 * link, or on the same one if it plays alone. */
static halo_status step(trial *state)
{
    hl_channel *channel = &state->channel;
    for (uint32_t p = 0; p < state->count; p++) {
        player *on = &state->players[p];
        HL_TRY(stream(state, on, on->scratch[0], channel->links[p].out.buffer, state->message_words,
                      &channel->ready[on->kernel.part->local]));
    }
    HL_TRY(hl_channel_send(channel));
    for (uint32_t p = 0; p < state->count; p++) {
        player *on = &state->players[p];
        HL_TRY(stream(state, on, on->scratch[0], on->scratch[1], state->work_words, NULL));
    }
    HL_TRY(hl_channel_receive(channel));
    for (uint32_t p = 0; p < state->count; p++) {
        player *on = &state->players[p];
        HL_TRY(stream(state, on, channel->links[state->count - 1 - p].in.buffer, on->scratch[0],
                      state->message_words, NULL));
    }
    return HALO_OK;
}

static halo_status time_batch(trial *state, int64_t steps, int64_t *per_step)
{
    const int64_t start = hl_nanoseconds();
    for (int64_t i = 0; i < steps; i++) {
        HL_TRY(step(state));
    }
    for (uint32_t p = 0; p < state->count; p++) {
        HL_TRY(hl_queue_drain(&state->players[p].kernel.part->compute));
    }
    *per_step = hl_max(1, (hl_nanoseconds() - start) / steps);
    return HALO_OK;
}

static halo_status time_transport(trial *state, halo_context *context, const hl_link *link,
                                  const hl_transport *transport, int64_t *best)
{
    const uint64_t bytes = (uint64_t)state->message_words * WORD;
    const halo_link links[] = {{link->from, link->to, bytes}, {link->to, link->from, bytes}};
    HL_TRY(hl_channel_read_links(&state->channel, context, links, state->count,
                                 &(hl_channel_options){0}));
    for (uint32_t p = 0; p < state->count; p++) {
        state->channel.links[p].transport = transport;
    }
    HL_TRY(hl_channel_connect(&state->channel));
    /* Two steps touch both of a link's buffers; the next two tell how long a batch should be. */
    HL_TRY(time_batch(state, 2, best));
    HL_TRY(time_batch(state, 2, best));
    const int64_t steps = hl_min(BATCH_NANOSECONDS / *best, MOST_STEPS);
    for (int batch = 0; batch < BATCHES && steps > 0; batch++) {
        int64_t per_step = 0;
        HL_TRY(time_batch(state, steps + 1, &per_step));
        *best = hl_min(*best, per_step);
    }
    return HALO_OK;
}

static halo_status prepare_player(const trial *state, player *on, hl_part *part)
{
    const size_t bytes = (size_t)state->scratch_words * WORD;
    const size_t sizes[] = {sizeof(cl_mem), sizeof(cl_mem), sizeof(cl_ulong), sizeof(cl_ulong)};
    const cl_uint pattern = 0x3f9e3779;
    HL_TRY(hl_kernel_init(&on->kernel, part, trial_cl, NULL, "stream"));
    for (size_t i = 0; i < HL_COUNT(sizes); i++) {
        HL_TRY(hl_kernel_declare(&on->kernel, sizes[i], false));
    }
    HL_TRY(hl_buffer_create(part, bytes, HL_ON_DEVICE, &on->scratch[0]));
    HL_TRY(hl_buffer_create(part, bytes, HL_ON_DEVICE, &on->scratch[1]));
    hl_command command;
    return HL_ENQUEUE(command, &part->compute, NULL, (hl_label){0}, clEnqueueFillBuffer,
                      on->scratch[0], &pattern, sizeof pattern, 0, bytes);
}

static trial size_trial(const hl_link *link, uint64_t work_bytes)
{
    const size_caps *caps = hl_is_cpu(&link->source->device) || hl_is_cpu(&link->target->device)
                                ? &cpu_caps
                                : &gpu_caps;
    const int64_t shrink = hl_ceil_divide((int64_t)link->bytes, caps->message);
    trial state = {
        .count = link->source == link->target ? 1 : 2,
        .message_words = hl_ceil_divide((int64_t)link->bytes / shrink, WORD),
        .work_words =
            hl_clamp((int64_t)work_bytes / shrink, 2 * (int64_t)WORD, caps->work) / 2 / WORD,
    };
    const int64_t wanted =
        hl_max(state.message_words, hl_min(state.work_words, caps->scratch / WORD));
    state.scratch_words = hl_ceil_power_of_two(wanted);
    return state;
}

halo_status hl_time_transports(halo_context *context, const hl_link *link, uint64_t work_bytes,
                               const hl_transport *const *candidates, size_t count,
                               int64_t *nanoseconds)
{
    /* The trial is no part of the user's run, so it leaves no mark on the counters or the trace. */
    const halo_stats stats = context->stats;
    context->stats.profiled = false;
    link->source->muted = link->target->muted = true;

    trial state = size_trial(link, work_bytes);
    halo_status status = HALO_OK;
    for (uint32_t p = 0; status == HALO_OK && p < state.count; p++) {
        status = prepare_player(&state, &state.players[p], p == 0 ? link->source : link->target);
    }
    for (size_t i = 0; status == HALO_OK && i < count; i++) {
        status = time_transport(&state, context, link, candidates[i], &nanoseconds[i]);
        hl_channel_free(&state.channel);
    }
    for (uint32_t p = 0; p < state.count; p++) {
        hl_kernel_free(&state.players[p].kernel);
        hl_buffer_release(&state.players[p].scratch[0]);
        hl_buffer_release(&state.players[p].scratch[1]);
    }
    link->source->muted = link->target->muted = false;
    context->stats = stats;
    return status;
}

int64_t hl_trial_bytes(const hl_link *link)
{
    return size_trial(link, 0).message_words * WORD;
}
