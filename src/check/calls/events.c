/* Events, host waits and callbacks. Polling is left alone: it orders nothing. */
#include "calls.h"

#include <stdlib.h>

typedef void(CL_CALLBACK *Notify)(cl_event, cl_int, void *);

typedef struct {
    Notify notify;
    void *data;
    Command *command;
} Callback;

/* The model that needs no allocation, which sanitizers get wrong for a preloaded library. */
static _Thread_local Command *completed __attribute__((tls_model("initial-exec")));

Command *callback_command(void)
{
    return completed;
}

Command *event_command(cl_event handle)
{
    const Event *event = table_find(&event_table, handle);
    if (event == NULL) {
        session_unwatched("events that are released already, or come from an unwatched call");
        return NULL;
    }
    return event->command;
}

cl_int clRetainEvent(cl_event handle)
{
    return retained(&event_table, handle, FORWARD(clRetainEvent)(handle));
}

cl_int clReleaseEvent(cl_event handle)
{
    model_lock();
    Event *event = table_release(&event_table, handle);
    if (event != NULL) {
        command_drop(event->command);
        free(event);
    }
    model_unlock();
    return FORWARD(clReleaseEvent)(handle);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    Command *all = command_create(ORIGIN(clWaitForEvents), NULL);
    model_lock();
    for (cl_uint i = 0; events != NULL && i < count; i++) {
        Command *command = event_command(events[i]);
        command_follow(all, command);
        if (command != NULL && command->queue != NULL) {
            command->queue->flushed = command->queue->enqueued;
        }
    }
    model_unlock();

    const cl_int status = FORWARD(clWaitForEvents)(count, events);
    model_lock();
    if (status == CL_SUCCESS) {
        command_complete(all);
    }
    command_drop(all);
    model_unlock();
    return status;
}

cl_event clCreateUserEvent(cl_context context, cl_int *error)
{
    cl_event handle = FORWARD(clCreateUserEvent)(context, error);
    if (handle != NULL) {
        model_lock();
        Command *command = command_create(ORIGIN(clCreateUserEvent), NULL);
        event_add(handle, command);
        command_drop(command);
        model_unlock();
    }
    return handle;
}

cl_int clSetUserEventStatus(cl_event handle, cl_int status)
{
    /* First, since the call wakes threads that go on to rely on it. */
    model_lock();
    Command *command = event_command(handle);
    if (command != NULL && command->queue == NULL && !command->settled && status <= CL_COMPLETE) {
        command_follow(command, completed);
        command_set_user_event(command);
    }
    model_unlock();
    return FORWARD(clSetUserEventStatus)(handle, status);
}

static void free_callback(Callback *callback)
{
    model_lock();
    command_drop(callback->command);
    model_unlock();
    free(callback);
}

/* When a callback runs is a matter of timing, so it orders only the calls made inside it. */
static void CL_CALLBACK run_callback(cl_event event, cl_int status, void *data)
{
    Callback *callback = data;
    Command *outer = completed;
    completed = callback->command;
    callback->notify(event, status, callback->data);
    completed = outer;
    free_callback(callback);
}

cl_int clSetEventCallback(cl_event handle, cl_int when, Notify notify, void *data)
{
    if (when != CL_COMPLETE || notify == NULL) {
        return FORWARD(clSetEventCallback)(handle, when, notify, data);
    }
    Callback *callback = allocate(sizeof *callback);
    model_lock();
    *callback = (Callback){notify, data, command_hold(event_command(handle))};
    model_unlock();
    const cl_int status = FORWARD(clSetEventCallback)(handle, when, run_callback, callback);
    if (status != CL_SUCCESS) {
        free_callback(callback);
    }
    return status;
}
