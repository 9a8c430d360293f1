/* Reads, writes, copies and fills. */
#include "calls.h"

/* One end of a transfer, as the program gave it: not to be read unless the call succeeds. */
typedef struct {
    cl_mem buffer;    /* or NULL */
    const void *host; /* or NULL */
    const size_t *origin, *extent;
    size_t row_pitch, slice_pitch;
} Side;

#define RUN(offset, size) (const size_t[]){(offset), 0, 0}, (const size_t[]){(size), 1, 1}, 0, 0

static void add_side(Uses *uses, Side side, bool writes)
{
    const Region bytes = region_rect(side.origin, side.extent, side.row_pitch, side.slice_pitch);
    if (side.buffer != NULL) {
        uses_add_handle(uses, side.buffer, &bytes, writes);
    } else if (side.host != NULL) {
        uses_add_host(uses, side.host, bytes, writes);
    }
}

static cl_int end_transfer(Enqueue *call, cl_int status, Side from, Side to)
{
    Uses *uses = enqueue_accepted(call, status);
    if (uses != NULL) {
        add_side(uses, from, false);
        add_side(uses, to, true);
    }
    return enqueue_end(call);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *host, cl_uint wait_count, const cl_event *waits,
                           cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueReadBuffer), queue, blocks_if(blocking),
                                 wait_count, waits, event);
    const cl_int status = FORWARD(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, host,
                                                       call.wait_count, call.waits, event);
    return end_transfer(&call, status, (Side){buffer, NULL, RUN(offset, size)},
                        (Side){NULL, host, RUN(0, size)});
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *host, cl_uint wait_count,
                            const cl_event *waits, cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueWriteBuffer), queue, blocks_if(blocking),
                                 wait_count, waits, event);
    const cl_int status = FORWARD(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, size, host,
                                                        call.wait_count, call.waits, event);
    return end_transfer(&call, status, (Side){NULL, host, RUN(0, size)},
                        (Side){buffer, NULL, RUN(offset, size)});
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_size, size_t offset, size_t size, cl_uint wait_count,
                           const cl_event *waits, cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueFillBuffer), queue, 0, wait_count, waits, event);
    const cl_int status = FORWARD(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset,
                                                       size, call.wait_count, call.waits, event);
    return end_transfer(&call, status, (Side){NULL, NULL, RUN(0, 0)},
                        (Side){buffer, NULL, RUN(offset, size)});
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t size, cl_uint wait_count, const cl_event *waits,
                           cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueCopyBuffer), queue, 0, wait_count, waits, event);
    const cl_int status = FORWARD(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset,
                                                       size, call.wait_count, call.waits, event);
    return end_transfer(&call, status, (Side){from, NULL, RUN(from_offset, size)},
                        (Side){to, NULL, RUN(to_offset, size)});
}

cl_int copy_between_peers(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, cl_uint wait_count, const cl_event *waits,
                          cl_event *event)
{
    Enqueue call =
        enqueue_begin(ORIGIN(clEnqueueCopyBufferP2PAMD), queue, 0, wait_count, waits, event);
    const Function real = extension_function(
        call.command != NULL ? context_platform(call.command->queue->context) : NULL,
        CALL_clEnqueueCopyBufferP2PAMD);
    const cl_int status = ((__typeof__(&copy_between_peers))real)(
        queue, from, to, from_offset, to_offset, size, call.wait_count, call.waits, event);
    return end_transfer(&call, status, (Side){from, NULL, RUN(from_offset, size)},
                        (Side){to, NULL, RUN(to_offset, size)});
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                               const size_t *origin, const size_t *host_origin,
                               const size_t *extent, size_t row, size_t slice, size_t host_row,
                               size_t host_slice, void *host, cl_uint wait_count,
                               const cl_event *waits, cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueReadBufferRect), queue, blocks_if(blocking),
                                 wait_count, waits, event);
    const cl_int status = FORWARD(clEnqueueReadBufferRect)(
        queue, buffer, blocking, origin, host_origin, extent, row, slice, host_row, host_slice,
        host, call.wait_count, call.waits, event);
    return end_transfer(&call, status, (Side){buffer, NULL, origin, extent, row, slice},
                        (Side){NULL, host, host_origin, extent, host_row, host_slice});
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                const size_t *origin, const size_t *host_origin,
                                const size_t *extent, size_t row, size_t slice, size_t host_row,
                                size_t host_slice, const void *host, cl_uint wait_count,
                                const cl_event *waits, cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueWriteBufferRect), queue, blocks_if(blocking),
                                 wait_count, waits, event);
    const cl_int status = FORWARD(clEnqueueWriteBufferRect)(
        queue, buffer, blocking, origin, host_origin, extent, row, slice, host_row, host_slice,
        host, call.wait_count, call.waits, event);
    return end_transfer(&call, status,
                        (Side){NULL, host, host_origin, extent, host_row, host_slice},
                        (Side){buffer, NULL, origin, extent, row, slice});
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t *from_origin, const size_t *to_origin,
                               const size_t *extent, size_t from_row, size_t from_slice,
                               size_t to_row, size_t to_slice, cl_uint wait_count,
                               const cl_event *waits, cl_event *event)
{
    Enqueue call =
        enqueue_begin(ORIGIN(clEnqueueCopyBufferRect), queue, 0, wait_count, waits, event);
    const cl_int status = FORWARD(clEnqueueCopyBufferRect)(
        queue, from, to, from_origin, to_origin, extent, from_row, from_slice, to_row, to_slice,
        call.wait_count, call.waits, event);
    return end_transfer(&call, status,
                        (Side){from, NULL, from_origin, extent, from_row, from_slice},
                        (Side){to, NULL, to_origin, extent, to_row, to_slice});
}
