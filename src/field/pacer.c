/* A GPU may serve its reads to the host in the order in which they were enqueued, whatever their
 * queues. A snapshot that was enqueued all at once would then hold up the next exchange, and with
 * it the loop, until its last byte had left.
 *
 * So the pacer enqueues small slices by the clock, at nearly the rate of the bus, and pauses for as
 * long as the part's messages need it. Meanwhile loops enqueue each step just ahead of the devices.
 * Between the messages of two steps there are then as many slices as fit into a step. */
#include "field/pacer.h"

#include "base/arithmetic.h"
#include "base/system.h"

#include <stdio.h>

enum {
    SLICE_BYTES = 4 << 20,
    BUS_PERCENT = 98,
    LONGEST_PAUSE = 3 /* in slices, so that a snapshot gets on however much else is sent */
};

halo_status hl_pacer_add(hl_pacer *pacer, hl_part *part, cl_mem buffer, uint64_t bytes,
                         unsigned char *host)
{
    if (pacer->streams.count == 0 || pacer->streams.items[pacer->streams.count - 1].part != part) {
        HL_TRY(HL_PUSH(pacer->streams, (hl_stream){.part = part}));
    }
    hl_stream *stream = &pacer->streams.items[pacer->streams.count - 1];
    for (size_t offset = 0; offset < bytes; offset += SLICE_BYTES) {
        const size_t length = (size_t)hl_min(SLICE_BYTES, (int64_t)(bytes - offset));
        HL_TRY(HL_PUSH(stream->slices, (hl_slice){buffer, offset, length, host + offset}));
    }
    return HALO_OK;
}

cl_event *hl_pacer_gate(hl_pacer *pacer, const hl_part *part, cl_mem buffer)
{
    HL_EACH (hl_stream, stream, pacer->streams) {
        if (stream->part == part &&
            stream->slices.items[stream->slices.count - 1].buffer == buffer) {
            return &stream->filled;
        }
    }
    return NULL;
}

/* Books the bus for a slice, after the slices of other snapshots and the messages sent since, and
 * waits for that time. It makes up for being late by one slice at most. */
static void await_turn(const hl_pacer *pacer, hl_part *part, size_t bytes)
{
    const double pace = pacer->nanoseconds_per_byte * 100 / BUS_PERCENT;
    const int64_t messages = hl_min((int64_t)atomic_exchange(&part->message_bytes, 0),
                                    (int64_t)LONGEST_PAUSE * SLICE_BYTES);
    const int64_t pause = (int64_t)(pace * (double)messages);
    const int64_t length = (int64_t)(pace * (double)bytes);
    int64_t free_at = part->bus_free_at;
    int64_t start = 0;
    do {
        start = hl_max(free_at + pause, hl_nanoseconds() - length);
    } while (!atomic_compare_exchange_weak(&part->bus_free_at, &free_at, start + length));
    hl_sleep_until(start);
}

/* These commands bypass the hl_queue, which belongs to the thread that uses the context. */
static halo_status read_slice(hl_stream *stream, size_t index)
{
    const hl_part *part = stream->part;
    const hl_slice *slice = &stream->slices.items[index];
    hl_event_release(&stream->arrived);
    HL_TRY(HL_CALL(&part->device, clEnqueueReadBuffer, part->snapshots.handle, slice->buffer,
                   CL_FALSE, slice->offset, slice->bytes, slice->host, 0, NULL,
                   index + 1 == stream->slices.count ? &stream->arrived : NULL));
    return HL_CALL(&part->device, clFlush, part->snapshots.handle);
}

static halo_status enqueue_slices(hl_pacer *pacer, bool paced)
{
    bool more = true;
    for (size_t index = 0; more; index++) {
        more = false;
        HL_EACH (hl_stream, stream, pacer->streams) {
            if (index < stream->slices.count) {
                if (paced) {
                    await_turn(pacer, stream->part, stream->slices.items[index].bytes);
                }
                HL_TRY(read_slice(stream, index));
                more = true;
            }
        }
    }
    return HALO_OK;
}

/* Passes on the status of the enqueueing. Whatever that is, no read is in flight afterwards. */
static halo_status await_slices(hl_pacer *pacer, halo_status status)
{
    HL_EACH (hl_stream, stream, pacer->streams) {
        if (status == HALO_OK) {
            status = HL_CALL(&stream->part->device, clWaitForEvents, 1, &stream->arrived);
        }
        if (status != HALO_OK) {
            hl_queue_settle(&stream->part->snapshots);
        }
    }
    return status;
}

halo_status hl_pacer_measure(hl_pacer *pacer)
{
    size_t most = 0;
    HL_EACH (const hl_stream, stream, pacer->streams) {
        size_t bytes = 0;
        HL_EACH (const hl_slice, slice, stream->slices) {
            bytes += slice->bytes;
        }
        most = bytes > most ? bytes : most;
    }
    /* The first time may include the first touch of the memory. */
    int64_t best = INT64_MAX;
    for (int attempt = 0; attempt < 3 && most > 0; attempt++) {
        const int64_t start = hl_nanoseconds();
        HL_TRY(await_slices(pacer, enqueue_slices(pacer, false)));
        best = hl_min(best, hl_nanoseconds() - start);
        pacer->nanoseconds_per_byte = (double)best / (double)most;
    }
    return HALO_OK;
}

static void stop_pacing(hl_pacer *pacer)
{
    HL_EACH (hl_stream, stream, pacer->streams) {
        stream->part->pacers--;
    }
}

static halo_status enqueue_when_filled(hl_pacer *pacer)
{
    HL_EACH (hl_stream, stream, pacer->streams) {
        HL_TRY(HL_CALL(&stream->part->device, clWaitForEvents, 1, &stream->filled));
    }
    return enqueue_slices(pacer, true);
}

static void *pace(void *argument)
{
    hl_pacer *pacer = argument;
    const halo_status status = enqueue_when_filled(pacer);
    stop_pacing(pacer);
    pacer->status = await_slices(pacer, status);
    snprintf(pacer->message, sizeof pacer->message, "%s", halo_last_error());
    pacer->is_busy = false;
    return NULL;
}

halo_status hl_pacer_start(hl_pacer *pacer)
{
    if (pacer->streams.count == 0) {
        return HALO_OK;
    }
    HL_EACH (hl_stream, stream, pacer->streams) {
        stream->part->pacers++;
    }
    pacer->is_busy = true;
    const halo_status status = hl_thread_start(&pacer->thread, pace, pacer);
    pacer->has_thread = status == HALO_OK;
    if (status != HALO_OK) {
        stop_pacing(pacer);
    }
    return status;
}

static void join(hl_pacer *pacer)
{
    if (pacer->has_thread) {
        hl_thread_join(pacer->thread);
        pacer->has_thread = false;
    }
}

halo_status hl_pacer_finish(hl_pacer *pacer)
{
    join(pacer);
    return pacer->status == HALO_OK ? HALO_OK : halo_set_error(pacer->status, pacer->message);
}

void hl_pacer_free(hl_pacer *pacer)
{
    join(pacer);
    HL_EACH (hl_stream, stream, pacer->streams) {
        hl_event_release(&stream->filled);
        hl_event_release(&stream->arrived);
        free(stream->slices.items);
    }
    free(pacer->streams.items);
}
