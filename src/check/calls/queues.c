/* Contexts and queues. */
#include "calls.h"

#include <stdio.h>

enum {
    MAX_NUMBERED_DEVICES = 256
};

static Table queue_table;

/* A device is numbered by its place in the platform's list, as clinfo shows it. */
static const char *describe_device(cl_device_id device)
{
    cl_device_id root = device;
    cl_device_id parent = NULL;
    while (REAL(clGetDeviceInfo)(root, CL_DEVICE_PARENT_DEVICE, sizeof parent, &parent, NULL) ==
               CL_SUCCESS &&
           parent != NULL && parent != root) {
        root = parent;
    }
    cl_device_id all[MAX_NUMBERED_DEVICES] = {0};
    REAL(clGetDeviceIDs)
    (device_platform(root), CL_DEVICE_TYPE_ALL, MAX_NUMBERED_DEVICES, all, NULL);
    char number[16] = "?";
    for (int i = 0; i < MAX_NUMBERED_DEVICES; i++) {
        if (all[i] == root) {
            snprintf(number, sizeof number, "%d", i);
        }
    }
    char name[256] = "";
    REAL(clGetDeviceInfo)(root, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    char text[320];
    snprintf(text, sizeof text, "%sdevice %s (%s)", root != device ? "a sub-device of " : "",
             number, name);
    return intern(text);
}

static Queue *add_queue(cl_command_queue handle)
{
    static uint64_t created;
    cl_command_queue_properties properties = 0;
    cl_context context = NULL;
    cl_device_id device = NULL;
    __typeof__(&clGetCommandQueueInfo) query = REAL(clGetCommandQueueInfo);
    if (handle == NULL ||
        query(handle, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL) != CL_SUCCESS ||
        query(handle, CL_QUEUE_CONTEXT, sizeof context, &context, NULL) != CL_SUCCESS ||
        query(handle, CL_QUEUE_DEVICE, sizeof device, &device, NULL) != CL_SUCCESS) {
        return NULL;
    }
    Queue *queue = allocate(sizeof *queue);
    *queue = (Queue){.references = 1,
                     .device = describe_device(device),
                     .device_handle = device,
                     .context = context,
                     .out_of_order = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0};
    if ((properties & CL_QUEUE_ON_DEVICE) != 0) {
        session_unwatched("device-side queues");
    }
    model_lock();
    queue->number = ++created;
    table_add(&queue_table, &queue->object, handle);
    model_unlock();
    return queue;
}

Queue *queue_find(cl_command_queue handle)
{
    model_lock();
    Queue *queue = table_find(&queue_table, handle);
    model_unlock();
    return queue != NULL ? queue : add_queue(handle); /* an extension may have made it */
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *devices,
                           void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
                           void *data, cl_int *error)
{
    return FORWARD(clCreateContext)(properties, count, devices, notify, data, error);
}

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   void(CL_CALLBACK *notify)(const char *, const void *, size_t,
                                                             void *),
                                   void *data, cl_int *error)
{
    return FORWARD(clCreateContextFromType)(properties, type, notify, data, error);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *error)
{
    cl_command_queue handle = FORWARD(clCreateCommandQueue)(context, device, properties, error);
    add_queue(handle);
    return handle;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *properties,
                                                    cl_int *error)
{
    cl_command_queue handle =
        FORWARD(clCreateCommandQueueWithProperties)(context, device, properties, error);
    add_queue(handle);
    return handle;
}

cl_int clRetainCommandQueue(cl_command_queue handle)
{
    queue_find(handle);
    return retained(&queue_table, handle, FORWARD(clRetainCommandQueue)(handle));
}

static void mark_flushed(cl_command_queue handle)
{
    Queue *queue = table_find(&queue_table, handle);
    if (queue != NULL) {
        queue->flushed = queue->enqueued;
    }
}

void queue_release(cl_command_queue handle)
{
    Queue *queue = table_release(&queue_table, handle);
    if (queue != NULL) {
        command_drop(queue->barrier);
        queue->barrier = NULL;
        queue_drop(queue);
    }
}

cl_int clReleaseCommandQueue(cl_command_queue handle)
{
    model_lock();
    mark_flushed(handle);
    queue_release(handle);
    model_unlock();
    return FORWARD(clReleaseCommandQueue)(handle);
}

cl_int clFlush(cl_command_queue handle)
{
    model_lock();
    mark_flushed(handle);
    model_unlock();
    return FORWARD(clFlush)(handle);
}

cl_int clFinish(cl_command_queue handle)
{
    /* What another thread enqueues during the call is not waited for. */
    Command *so_far = NULL;
    model_lock();
    mark_flushed(handle);
    Queue *queue = table_find(&queue_table, handle);
    if (queue != NULL) {
        so_far = command_create(ORIGIN(clFinish), queue);
        command_follow_queue(so_far);
    }
    model_unlock();

    const cl_int status = FORWARD(clFinish)(handle);
    model_lock();
    if (status == CL_SUCCESS && so_far != NULL) {
        command_complete(so_far);
    }
    command_drop(so_far);
    model_unlock();
    return status;
}
