#include "context/feeder_trial.h"

#include "base/arithmetic.h"
#include "base/system.h"
#include "cl/buffer.h"

#include <stdio.h>

enum {
    SAMPLES = 3, /* the best counts */
    STEPS = 8,
    COMMANDS_PER_STEP = 3
};

/* A part's stand-in. Its queue is its own, so that no work of the user's can hold the trial up. */
typedef struct {
    hl_queue queue;
    cl_mem buffer;
    cl_event last;
} player;

typedef struct {
    player *players;     /* per local part */
    int64_t nanoseconds; /* of the last sample */
} trial;

typedef struct {
    hl_attachment attachment;
    hl_feeder_times times;
} result;

static halo_status await_all(hl_feeder feeder)
{
    hl_advance(feeder);
    for (uint32_t i = 0; i < feeder.context->local_count; i++) {
        HL_TRY(hl_await(feeder, &feeder.context->parts[i]));
    }
    return HALO_OK;
}

/* As in a real step, a command gives an event, and a feeder then waits for a neighbour. */
static halo_status enqueue_step(hl_feeder feeder, player *players)
{
    static const cl_uint word = 0;
    HL_EACH_PART (part, feeder) {
        player *on = &players[part->local];
        for (int i = 0; i < COMMANDS_PER_STEP; i++) {
            hl_command command;
            HL_TRY(HL_ENQUEUE(command, &on->queue, i == 0 ? &on->last : NULL, (hl_label){0},
                              clEnqueueFillBuffer, on->buffer, &word, sizeof word, 0, sizeof word));
        }
    }
    const uint32_t neighbour = (hl_fed_part(feeder, 0)->local + 1) % feeder.context->local_count;
    hl_advance(feeder);
    return hl_await(feeder, &feeder.context->parts[neighbour]);
}

/* The time leaves out waking the threads, and waiting for the devices. */
static halo_status take_sample(hl_feeder feeder, void *argument)
{
    trial *state = argument;
    HL_TRY(await_all(feeder));
    const int64_t start = hl_nanoseconds();
    for (int step = 0; step < STEPS; step++) {
        HL_TRY(enqueue_step(feeder, state->players));
    }
    HL_TRY(await_all(feeder));
    if (hl_is_caller(feeder)) {
        state->nanoseconds = hl_nanoseconds() - start;
    }
    HL_EACH_PART (part, feeder) {
        HL_TRY(hl_queue_drain(&state->players[part->local].queue));
    }
    return HALO_OK;
}

static halo_status play(halo_context *context, trial *state, hl_feeder_times *times)
{
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_part *part = &context->parts[i];
        cl_int code = CL_SUCCESS;
        HL_TRY(hl_queue_init(&state->players[i].queue, part, HL_COMPUTE, NULL, false));
        state->players[i].buffer = clCreateBuffer(part->opencl_context->handle, CL_MEM_READ_WRITE,
                                                  sizeof(cl_uint), NULL, &code);
        HL_TRY(hl_check(code, "clCreateBuffer", &part->device));
    }
    *times = (hl_feeder_times){INT64_MAX, INT64_MAX};
    for (int sample = 0; sample < 2 * SAMPLES; sample++) {
        const bool threaded = sample % 2 == 1;
        int64_t *best = threaded ? &times->threaded : &times->alone;
        HL_TRY(hl_feed(context, threaded, take_sample, state));
        *best = hl_clamp(state->nanoseconds, 1, *best);
    }
    return HALO_OK;
}

static halo_status hold_trial(halo_context *context, hl_feeder_times *times)
{
    trial state = {0};
    HL_TRY(HL_NEW(state.players, context->local_count));
    for (uint32_t i = 0; i < context->local_count; i++) {
        context->parts[i].muted = true;
    }
    const halo_status status = play(context, &state, times);
    for (uint32_t i = 0; i < context->local_count; i++) {
        context->parts[i].muted = false;
        hl_event_release(&state.players[i].last);
        hl_buffer_release(&state.players[i].buffer);
        hl_queue_free(&state.players[i].queue);
    }
    free(state.players);
    return status;
}

halo_status hl_time_feeders(halo_context *context, hl_feeder_times *times)
{
    static const char key = 0;
    result *known = hl_attached(context, &key);
    if (known != NULL) {
        *times = known->times;
        return HALO_OK;
    }
    *times = (hl_feeder_times){0};
    /* A system that has no threads to spare is no failure of the caller's. */
    char last_error[HL_MESSAGE_CAPACITY];
    snprintf(last_error, sizeof last_error, "%s", halo_last_error());
    if (hl_start_threads(context) != HALO_OK) {
        hl_set_message("%s", last_error);
        return HALO_OK;
    }
    HL_TRY(hold_trial(context, times));
    HL_TRY(HL_NEW(known, 1));
    *known = (result){{.key = &key, .state = known, .destroy = free}, *times};
    hl_attach(context, &known->attachment);
    return HALO_OK;
}
