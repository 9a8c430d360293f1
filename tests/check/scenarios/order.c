/* The ways of ordering two commands, and of flushing a queue. */
#include "scenario.h"

#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>

static cl_command_queue out_of_order_queue(void)
{
    return new_queue(context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void read_shared(cl_command_queue queue, cl_event after)
{
    download(queue, shared, host, BYTES, after);
}

static void reuse(void)
{
    cl_event consumed = download(second, shared, host, BYTES, fill(first, shared, 1, NULL));
    fill(first, shared, 2, unless_faulty(consumed));
}

static void second_reader(void)
{
    cl_command_queue third = new_queue(context, devices[0], 0);
    cl_event early = download(second, shared, host, BYTES, NULL);
    cl_event late = download(third, shared, host + CELLS, BYTES, NULL);
    marker(first, unless_faulty(early));
    fill(first, shared, 2, late);
}

static void transitive(void)
{
    cl_command_queue third = new_queue(context, devices[0], 0);
    cl_event too_early = fill(first, other, 1, NULL);
    cl_event written = fill(first, shared, 1, NULL);
    marker(third, faulty ? too_early : written);
    read_shared(second, marker(third, NULL));
}

static void host_wait(void)
{
    cl_event too_early = fill(first, other, 1, NULL);
    cl_event written = fill(first, shared, 1, NULL);
    await(faulty ? too_early : written);
    read_shared(second, NULL);
}

static void finish(void)
{
    cl_command_queue queue = out_of_order_queue();
    fill(queue, shared, 1, NULL);
    fill(queue, other, 1, NULL);
    OK(clFinish(faulty ? second : queue));
    read_shared(second, NULL);
}

static void blocking_read(void)
{
    fill(first, shared, 1, NULL);
    OK(clEnqueueReadBuffer(first, other, !faulty, 0, BYTES, host + CELLS, 0, NULL, NULL));
    read_shared(second, NULL);
}

static void polling(void)
{
    cl_event written = fill(first, shared, 1, NULL);
    for (cl_int status = CL_QUEUED; status > CL_COMPLETE;) {
        OK(clGetEventInfo(written, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                          NULL));
    }
    if (!faulty) {
        await(written);
    }
    read_shared(second, NULL);
}

static void out_of_order(void)
{
    cl_command_queue queue = out_of_order_queue();
    read_shared(queue, unless_faulty(fill(queue, shared, 1, NULL)));
}

static void barrier(void)
{
    cl_command_queue queue = out_of_order_queue();
    fill(queue, shared, 1, NULL);
    OK(faulty ? clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL)
              : clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    read_shared(queue, NULL);
}

static void barrier_with_list(void)
{
    cl_command_queue queue = out_of_order_queue();
    cl_event written = fill(queue, shared, 1, NULL);
    cl_event unrelated = fill(queue, other, 1, NULL);
    OK(clEnqueueBarrierWithWaitList(queue, 1, faulty ? &unrelated : &written, NULL));
    read_shared(queue, NULL);
}

static void marker_of_all(void)
{
    cl_command_queue queue = out_of_order_queue();
    fill(queue, shared, 1, NULL);
    cl_event unrelated = fill(queue, other, 1, NULL);
    read_shared(second, marker(queue, faulty ? unrelated : NULL));
}

/* The read is enqueued first, and runs last. */
static void user_event(void)
{
    cl_event gate = new_user_event();
    read_shared(second, gate);
    cl_event written = fill(first, shared, 1, NULL);
    if (!faulty) {
        await(written);
    }
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void marker_behind_user_event(void)
{
    cl_command_queue queue = out_of_order_queue();
    cl_event gate = new_user_event();
    fill(queue, shared, 1, gate);
    read_shared(second, faulty ? gate : marker(queue, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static atomic_bool gate_is_open;

static void CL_CALLBACK open_gate(cl_event event, cl_int status, void *gate)
{
    (void)event;
    OK(clSetUserEventStatus(gate, status));
    gate_is_open = true;
}

static void callback(void)
{
    cl_event gate = new_user_event();
    cl_event too_early = fill(first, other, 1, NULL);
    cl_event written = fill(first, shared, 1, NULL);
    cl_event consumed = download(second, shared, host, BYTES, gate);
    OK(clSetEventCallback(faulty ? too_early : written, CL_COMPLETE, open_gate, gate));
    await(consumed);
    /* PoCL 7.1 aborts if an event is released while clSetUserEventStatus is still at work. */
    while (!gate_is_open) {
        sched_yield();
    }
}

static cl_event unflushed_marker(cl_command_queue queue)
{
    cl_event *event = new_event();
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, event));
    return *event;
}

static void flush(void)
{
    OK(clFlush(first)); /* too early to count */
    cl_event event = unflushed_marker(first);
    OK(clFlush(faulty ? second : first));
    marker(second, event);
}

static void flush_by_blocking(void)
{
    cl_event event = unflushed_marker(first);
    OK(clEnqueueWriteBuffer(first, other, !faulty, 0, BYTES, host, 0, NULL, NULL));
    marker(second, event);
}

static void flush_by_waiting(void)
{
    cl_event earlier = marker(faulty ? second : first, NULL);
    cl_event event = unflushed_marker(first);
    await(earlier);
    marker(second, event);
}

static void flush_by_releasing(void)
{
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_event event = unflushed_marker(queue);
    if (faulty) {
        marker(second, event);
    }
    OK(clReleaseCommandQueue(queue));
    marker(second, event);
}

static void sub_devices(void)
{
    const cl_device_partition_property singly[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    cl_device_id parts[2];
    if (clCreateSubDevices(devices[0], singly, 2, parts, NULL) != CL_SUCCESS) {
        skip_because("the device cannot be split");
    }
    static cl_context owner; /* lives on, with its devices, until the queues are released */
    owner = clCreateContext(NULL, 2, parts, NULL, NULL, NULL);
    cl_mem buffer = new_buffer(owner, 0, NULL);
    cl_event written = fill(new_queue(owner, parts[0], 0), buffer, 1, NULL);
    download(new_queue(owner, parts[1], 0), buffer, host, BYTES, unless_faulty(written));
}

const Scenario order_scenarios[] = {{"reuse", reuse},
                                    {"second_reader", second_reader},
                                    {"transitive", transitive},
                                    {"host_wait", host_wait},
                                    {"finish", finish},
                                    {"blocking_read", blocking_read},
                                    {"polling", polling},
                                    {"out_of_order", out_of_order},
                                    {"barrier", barrier},
                                    {"barrier_with_list", barrier_with_list},
                                    {"marker_of_all", marker_of_all},
                                    {"user_event", user_event},
                                    {"marker_behind_user_event", marker_behind_user_event},
                                    {"callback", callback},
                                    {"flush", flush},
                                    {"flush_by_blocking", flush_by_blocking},
                                    {"flush_by_waiting", flush_by_waiting},
                                    {"flush_by_releasing", flush_by_releasing},
                                    {"sub_devices", sub_devices},
                                    {NULL, NULL}};
