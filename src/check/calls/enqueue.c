/* The steps that all commands share, and the commands that only order others. */
#include "calls.h"

#include <stdlib.h>

static void follow_events(Command *command, cl_uint count, const cl_event *events)
{
    for (cl_uint i = 0; i < count; i++) {
        Command *awaited = event_command(events[i]);
        const Queue *queue = awaited != NULL ? awaited->queue : NULL;
        /* Reported before the call, which may hang for this very reason. */
        if (queue != NULL && queue != command->queue && queue->flushed < awaited->place_in_queue) {
            finding_unflushed(&awaited->origin, &command->origin);
        }
        command_follow(command, awaited);
    }
}

Enqueue enqueue_begin(Origin origin, cl_command_queue queue, unsigned flags, cl_uint wait_count,
                      const cl_event *waits, cl_event *event)
{
    static uint64_t commands;
    Enqueue call = {.flags = flags, .event = event, .wait_count = wait_count, .waits = waits};
    Queue *known = queue_find(queue);
    if (known == NULL) {
        return call;
    }
    const bool follows_all = (flags & ENQUEUE_FOLLOWS_ALL) != 0 && wait_count == 0;
    model_lock();
    origin.number = ++commands;
    call.command = command_create(origin, known);
    follow_events(call.command, waits != NULL ? wait_count : 0, waits);
    command_follow(call.command, callback_command());
    if (follows_all) {
        command_follow_queue(call.command);
    }
    if ((flags & ENQUEUE_BLOCKS) != 0) {
        known->flushed = known->enqueued;
    }
    model_unlock();
    /* A wait list would change what the first kind means, and hide the error of the second. */
    if (!follows_all && (flags & ENQUEUE_NO_GATE) == 0 && enqueue_has_valid_waits(&call)) {
        shuffle_delay(&call);
    }
    return call;
}

void enqueue_add_wait(Enqueue *call, cl_event event)
{
    if (call->extended_waits.count == 0) {
        for (cl_uint i = 0; i < call->wait_count; i++) {
            ARRAY_PUSH(call->extended_waits, call->waits[i]);
        }
        call->first_added_wait = call->wait_count;
    }
    ARRAY_PUSH(call->extended_waits, event);
    call->waits = call->extended_waits.items;
    call->wait_count++;
}

Uses *enqueue_accepted(Enqueue *call, cl_int status)
{
    for (size_t i = call->first_added_wait; i < call->extended_waits.count; i++) {
        REAL(clReleaseEvent)(call->extended_waits.items[i]);
    }
    free(call->extended_waits.items);
    call->status = status;
    model_lock();
    return status == CL_SUCCESS && call->command != NULL ? &call->command->uses : NULL;
}

cl_int enqueue_end(Enqueue *call)
{
    Command *command = call->command;
    if (call->status == CL_SUCCESS && command != NULL) {
        session_report()->commands++;
        command_submit(command, (call->flags & ENQUEUE_IS_BARRIER) != 0);
        if (call->event != NULL) {
            event_add(*call->event, command);
        }
        if ((call->flags & ENQUEUE_BLOCKS) != 0) {
            command->queue->flushed = command->place_in_queue;
            command_complete(command);
        }
    }
    command_drop(command);
    model_unlock();
    return call->status;
}

cl_int enqueue_finish(Enqueue *call, cl_int status)
{
    enqueue_accepted(call, status);
    return enqueue_end(call);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *waits, cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueMarkerWithWaitList), queue, ENQUEUE_FOLLOWS_ALL,
                                 wait_count, waits, event);
    return enqueue_finish(
        &call, FORWARD(clEnqueueMarkerWithWaitList)(queue, call.wait_count, call.waits, event));
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                    const cl_event *waits, cl_event *event)
{
    Enqueue call =
        enqueue_begin(ORIGIN(clEnqueueBarrierWithWaitList), queue,
                      ENQUEUE_FOLLOWS_ALL | ENQUEUE_IS_BARRIER, wait_count, waits, event);
    return enqueue_finish(
        &call, FORWARD(clEnqueueBarrierWithWaitList)(queue, call.wait_count, call.waits, event));
}

cl_int clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    Enqueue call =
        enqueue_begin(ORIGIN(clEnqueueMarker), queue, ENQUEUE_FOLLOWS_ALL, 0, NULL, event);
    return enqueue_finish(&call, FORWARD(clEnqueueMarker)(queue, event));
}

cl_int clEnqueueBarrier(cl_command_queue queue)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueBarrier), queue,
                                 ENQUEUE_FOLLOWS_ALL | ENQUEUE_IS_BARRIER, 0, NULL, NULL);
    return enqueue_finish(&call, FORWARD(clEnqueueBarrier)(queue));
}

cl_int clEnqueueWaitForEvents(cl_command_queue queue, cl_uint wait_count, const cl_event *waits)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueWaitForEvents), queue,
                                 ENQUEUE_FOLLOWS_ALL | ENQUEUE_IS_BARRIER, wait_count, waits, NULL);
    return enqueue_finish(&call,
                          FORWARD(clEnqueueWaitForEvents)(queue, call.wait_count, call.waits));
}
