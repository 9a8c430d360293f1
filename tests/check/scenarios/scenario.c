/* Usage: check-scenario NAME [faulty] */
#include "scenario.h"

#include "kernels.cl.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CAPACITY = 1024,
    EXIT_BROKEN = 3,
    EXIT_SKIPPED = 77
};

bool faulty;
cl_platform_id platform;
cl_device_id devices[2];
cl_context context;
cl_command_queue first, second;
cl_mem shared, other;
cl_int host[2 * CELLS];

static cl_program program;
static cl_command_queue queues[CAPACITY];
static cl_mem buffers[CAPACITY];
static cl_event events[CAPACITY];
static cl_kernel kernels[CAPACITY];
static size_t queue_count, buffer_count, event_count, kernel_count;

void require(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "scenario broken: %s gave %d\n", what, status);
        _Exit(EXIT_BROKEN);
    }
}

void skip_because(const char *reason)
{
    fprintf(stderr, "scenario skipped: %s\n", reason);
    _Exit(EXIT_SKIPPED);
}

static size_t next(size_t *count)
{
    OK(*count == CAPACITY);
    return (*count)++;
}

cl_command_queue new_queue(cl_context owner, cl_device_id device,
                           cl_command_queue_properties properties)
{
    cl_int status = CL_SUCCESS;
    cl_command_queue queue = clCreateCommandQueue(owner, device, properties, &status);
    if (status == CL_INVALID_QUEUE_PROPERTIES) {
        skip_because("the device has no such queues");
    }
    OK(status);
    return queues[next(&queue_count)] = queue;
}

static cl_mem keep_buffer(cl_mem buffer)
{
    OK(buffer == NULL);
    return buffers[next(&buffer_count)] = buffer;
}

cl_mem new_buffer(cl_context owner, cl_mem_flags flags, void *memory)
{
    return keep_buffer(clCreateBuffer(owner, flags, BYTES, memory, NULL));
}

cl_mem new_sub_buffer(cl_mem parent, size_t offset, size_t size)
{
    const cl_buffer_region region = {offset, size};
    return keep_buffer(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
}

cl_event *new_event(void)
{
    return &events[next(&event_count)];
}

cl_event new_user_event(void)
{
    return *new_event() = clCreateUserEvent(context, NULL);
}

cl_kernel new_kernel(const char *name, cl_mem argument_0, cl_mem argument_1)
{
    if (program == NULL) {
        const char *source = kernels_cl;
        program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    }
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof argument_0, &argument_0));
    if (argument_1 != NULL) {
        OK(clSetKernelArg(kernel, 1, sizeof argument_1, &argument_1));
    }
    return kernels[next(&kernel_count)] = kernel;
}

static cl_event flushed(cl_command_queue queue, cl_int status)
{
    OK(status);
    OK(clFlush(queue));
    return events[event_count - 1];
}

cl_event fill(cl_command_queue queue, cl_mem buffer, cl_int value, cl_event after)
{
    size_t size = 0;
    OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
    return flushed(queue, clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, size,
                                              WAIT_LIST(after), new_event()));
}

cl_event download(cl_command_queue queue, cl_mem buffer, void *to, size_t size, cl_event after)
{
    return flushed(queue, clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, to,
                                              WAIT_LIST(after), new_event()));
}

cl_event upload(cl_command_queue queue, cl_mem buffer, const void *from, size_t size,
                cl_event after)
{
    return flushed(queue, clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, from,
                                               WAIT_LIST(after), new_event()));
}

cl_event launch(cl_command_queue queue, cl_kernel kernel, cl_event after)
{
    const size_t size = CELLS;
    return flushed(queue, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL,
                                                 WAIT_LIST(after), new_event()));
}

cl_event marker(cl_command_queue queue, cl_event after)
{
    return flushed(queue, clEnqueueMarkerWithWaitList(queue, WAIT_LIST(after), new_event()));
}

cl_event migrate(cl_command_queue queue, cl_mem buffer, cl_mem_migration_flags flags,
                 cl_event after)
{
    return flushed(
        queue, clEnqueueMigrateMemObjects(queue, 1, &buffer, flags, WAIT_LIST(after), new_event()));
}

cl_event unmap(cl_command_queue queue, cl_mem buffer, void *pointer, cl_event after)
{
    return flushed(queue,
                   clEnqueueUnmapMemObject(queue, buffer, pointer, WAIT_LIST(after), new_event()));
}

void await(cl_event event)
{
    OK(clWaitForEvents(1, &event));
}

void *map(cl_command_queue queue, cl_mem buffer, cl_map_flags flags)
{
    cl_int status = CL_SUCCESS;
    void *pointer =
        clEnqueueMapBuffer(queue, buffer, CL_FALSE, flags, 0, BYTES, 0, NULL, new_event(), &status);
    await(flushed(queue, status));
    return pointer;
}

/* Prefers a CPU: faults are planted on purpose, and some hang a GPU's driver. */
static void choose_devices(void)
{
    static const cl_device_type types[] = {CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[16] = {0};
    clGetPlatformIDs(16, platforms, NULL);
    for (size_t type = 0; type < 2; type++) {
        for (size_t i = 0; i < 16 && platforms[i] != NULL; i++) {
            cl_uint count = 0;
            if (clGetDeviceIDs(platforms[i], types[type], 2, devices, &count) == CL_SUCCESS) {
                platform = platforms[i];
                devices[1] = devices[count > 1];
                return;
            }
        }
    }
    skip_because("no OpenCL device");
}

static void set_up(void)
{
    choose_devices();
    cl_int status = CL_SUCCESS;
    context = clCreateContext(NULL, devices[0] == devices[1] ? 1 : 2, devices, NULL, NULL, &status);
    OK(status);
    first = new_queue(context, devices[0], 0);
    second = new_queue(context, devices[1], 0);
    shared = new_buffer(context, CL_MEM_COPY_HOST_PTR, host);
    other = new_buffer(context, CL_MEM_COPY_HOST_PTR, host);
}

static void tear_down(void)
{
    for (size_t i = 0; i < queue_count; i++) {
        OK(clFinish(queues[i]));
    }
    while (event_count != 0) {
        OK(clReleaseEvent(events[--event_count]));
    }
    while (kernel_count != 0) {
        OK(clReleaseKernel(kernels[--kernel_count]));
    }
    while (buffer_count != 0) {
        OK(clReleaseMemObject(buffers[--buffer_count]));
    }
    while (queue_count != 0) {
        OK(clReleaseCommandQueue(queues[--queue_count]));
    }
    if (program != NULL) {
        OK(clReleaseProgram(program));
    }
    OK(clReleaseContext(context));
}

int main(int count, char **arguments)
{
    const Scenario *const lists[] = {order_scenarios, memory_scenarios, kernel_scenarios,
                                     run_scenarios, traffic_scenarios};
    faulty = count > 2 && strcmp(arguments[2], "faulty") == 0;
    for (size_t i = 0; count > 1 && i < sizeof lists / sizeof *lists; i++) {
        for (const Scenario *scenario = lists[i]; scenario->name != NULL; scenario++) {
            if (strcmp(scenario->name, arguments[1]) == 0) {
                set_up();
                scenario->run();
                tear_down();
                return EXIT_SUCCESS;
            }
        }
    }
    fputs("no such scenario\n", stderr);
    return EXIT_BROKEN;
}
