/* The calls that enqueue commands. */
#include "shim.h"

cl_int __real_clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *value,
                             size_t *full_size);
cl_int __real_clGetKernelInfo(cl_kernel kernel, cl_kernel_info what, size_t size, void *value,
                              size_t *full_size);

logged_call *shim_enter_command(const char *name, cl_command_queue queue, cl_uint wait_count,
                                const cl_event *waits)
{
    logged_call *call = shim_enter(name);
    if (call != NULL) {
        call->queue = queue;
        for (cl_uint i = 0; i < wait_count && i < COUNT_OF(call->waited_queues); i++) {
            __real_clGetEventInfo(waits[i], CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                                  &call->waited_queues[i], NULL);
        }
    }
    return call;
}

cl_int shim_leave_command(cl_int code, const cl_event *event)
{
    if (code == CL_SUCCESS && event != NULL) {
        shim_hold("cl_event", *event, 0);
    }
    return code;
}

WRAP(clWaitForEvents, cl_int, (cl_uint count, const cl_event *events))
{
    return shim_enter_command("clWaitForEvents", NULL, count, events)
               ? __real_clWaitForEvents(count, events)
               : INJECTED_ERROR;
}

WRAP(clFlush, cl_int, (cl_command_queue queue))
{
    return shim_enter_command("clFlush", queue, 0, NULL) ? __real_clFlush(queue) : INJECTED_ERROR;
}

#define QUEUE cl_command_queue queue
#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event

/* `notes` is an expression that fills in more of the logged `call`. */
#define WRAP_COMMAND(name, notes, parameters, ...)                                                 \
    WRAP(name, cl_int, parameters)                                                                 \
    {                                                                                              \
        logged_call *call = shim_enter_command(#name, queue, wait_count, waits);                   \
        if (call == NULL) {                                                                        \
            return INJECTED_ERROR;                                                                 \
        }                                                                                          \
        (void)(notes);                                                                             \
        return shim_leave_command(__real_##name(__VA_ARGS__, wait_count, waits, event), event);    \
    }

#define WRAP_TRANSFER(name, pointer)                                                               \
    WRAP_COMMAND(name, call->blocking = blocking,                                                  \
                 (QUEUE, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,              \
                  pointer host, EVENTS),                                                           \
                 queue, buffer, blocking, offset, size, host)

#define WRAP_RECT(name, pointer)                                                                   \
    WRAP_COMMAND(name, call->blocking = blocking,                                                  \
                 (QUEUE, cl_mem buffer, cl_bool blocking, const size_t *at, const size_t *host_at, \
                  const size_t *size, size_t row, size_t slice, size_t host_row,                   \
                  size_t host_slice, pointer host, EVENTS),                                        \
                 queue, buffer, blocking, at, host_at, size, row, slice, host_row, host_slice,     \
                 host)

WRAP(clEnqueueMapBuffer, void *,
     (QUEUE, cl_mem buffer, cl_bool blocking, cl_map_flags flags, size_t offset, size_t size,
      EVENTS, cl_int *code))
{
    logged_call *call = shim_enter_command("clEnqueueMapBuffer", queue, wait_count, waits);
    if (call == NULL) {
        return shim_refuse(code);
    }
    call->blocking = blocking;
    void *memory = __real_clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size,
                                             wait_count, waits, event, code);
    shim_hold("mapping", memory, 0);
    shim_leave_command(CL_SUCCESS, memory != NULL ? event : NULL);
    return memory;
}

/* clang-format off */
WRAP_COMMAND(clEnqueueUnmapMemObject, shim_release("clEnqueueUnmapMemObject", memory),
             (QUEUE, cl_mem buffer, void *memory, EVENTS), queue, buffer, memory)
WRAP_TRANSFER(clEnqueueReadBuffer, void *)
WRAP_TRANSFER(clEnqueueWriteBuffer, const void *)
WRAP_RECT(clEnqueueReadBufferRect, void *)
WRAP_RECT(clEnqueueWriteBufferRect, const void *)
WRAP_COMMAND(clEnqueueBarrierWithWaitList, 0, (QUEUE, EVENTS), queue)
WRAP_COMMAND(clEnqueueMarkerWithWaitList, 0, (QUEUE, EVENTS), queue)
WRAP_COMMAND(clEnqueueCopyBuffer, 0,
             (QUEUE, cl_mem from, cl_mem to, size_t from_at, size_t to_at, size_t size, EVENTS),
             queue, from, to, from_at, to_at, size)
WRAP_COMMAND(clEnqueueFillBuffer, 0,
             (QUEUE, cl_mem buffer, const void *pattern, size_t pattern_size, size_t offset,
              size_t size, EVENTS),
             queue, buffer, pattern, pattern_size, offset, size)
WRAP_COMMAND(clEnqueueMigrateMemObjects, (call->buffer_count = count, call->flags = flags),
             (QUEUE, cl_uint count, const cl_mem *buffers, cl_mem_migration_flags flags, EVENTS),
             queue, count, buffers, flags)

static void note_launch(logged_call *call, cl_kernel kernel, cl_uint dimensions,
                        const size_t *global, const size_t *local)
{
    if (local != NULL && dimensions == 3) {
        call->groups_across = global[0] / local[0] * (global[1] / local[1]);
        call->groups = call->groups_across * (global[2] / local[2]);
    }
    __real_clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(call->kernel), call->kernel, NULL);
}

WRAP_COMMAND(clEnqueueNDRangeKernel, note_launch(call, kernel, dimensions, global, local),
             (QUEUE, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
              const size_t *global, const size_t *local, EVENTS),
             queue, kernel, dimensions, offset, global, local)
