/* Kernel arguments, and the extensions that halo-check follows. */
#include "scenario.h"

#include "kernels.cl.h"

#include <string.h>

enum {
    BUFFER_ARGUMENTS = 64,
    EXTENSIONS_WITH_VERSION = 0x1060, /* a device query of OpenCL 3.0 */
    VERSION_0_9_5 = (9 << 12) | 5
};

/* Two queues, a shared buffer, the migration on the producer's queue, and no events. */
static void classic(void)
{
    cl_event produced = launch(first, new_kernel("produce", shared, NULL), NULL);
    migrate(faulty ? first : second, shared, 0, unless_faulty(produced));
    launch(second, new_kernel("consume", shared, other), NULL);
}

static void const_arguments(void)
{
    launch(first, new_kernel("consume_constant", shared, new_buffer(context, 0, NULL)), NULL);
    launch(second, new_kernel(faulty ? "consume_writable" : "consume", shared, other), NULL);
}

static void linked_program(void)
{
    const char *source = kernels_cl;
    cl_program object = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clCompileProgram(object, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program linked = clLinkProgram(context, 0, NULL, NULL, 1, &object, NULL, NULL, NULL);
    cl_kernel kernel = clCreateKernel(linked, "consume", NULL);
    OK(clSetKernelArg(kernel, 0, sizeof shared, &shared));
    OK(clSetKernelArg(kernel, 1, sizeof other, &other));
    cl_event launched = launch(first, kernel, NULL);
    download(second, faulty ? other : shared, host, BYTES, NULL);
    await(launched);
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(linked));
    OK(clReleaseProgram(object));
}

static void read_only_buffer(void)
{
    cl_mem input = new_buffer(context, faulty ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY, NULL);
    launch(first, new_kernel("consume_writable", input, other), NULL);
    download(second, input, host, BYTES, NULL);
}

/* One buffer is both read and written; the values that equal another's handle are no buffers. */
static void many_arguments(void)
{
    cl_kernel kernel = new_kernel("many", shared, NULL);
    cl_mem none = NULL;
    for (cl_uint i = 1; i < BUFFER_ARGUMENTS; i++) {
        OK(clSetKernelArg(kernel, i, sizeof other, &other));
        OK(clSetKernelArg(kernel, i, sizeof none, i % 2 == 0 ? &none : NULL));
    }
    cl_ulong lookalike = 0;
    memcpy(&lookalike, &other, sizeof other);
    OK(clSetKernelArg(kernel, BUFFER_ARGUMENTS - 1, sizeof shared, &shared));
    OK(clSetKernelArg(kernel, BUFFER_ARGUMENTS, sizeof lookalike, &lookalike));
    OK(clSetKernelArg(kernel, BUFFER_ARGUMENTS + 1, sizeof lookalike, &lookalike));
    OK(clSetKernelArg(kernel, BUFFER_ARGUMENTS + 2, sizeof(cl_mem), NULL));
    launch(first, kernel, NULL);
    download(second, faulty ? shared : other, host, BYTES, NULL);
}

void fetch(const char *name, void *function)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, name);
    if (address == NULL) {
        skip_because(name);
    }
    memcpy(function, &address, sizeof address);
}

static void nvidia_buffer(void)
{
    cl_mem (*create)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *) = NULL;
    fetch("clCreateBufferNV", &create);
    cl_mem buffer = create(context, CL_MEM_READ_WRITE, 1, BYTES, NULL, NULL);
    download(second, buffer, host, BYTES, unless_faulty(fill(first, buffer, 1, NULL)));
    OK(clReleaseMemObject(buffer));
}

static cl_uint command_buffer_version(void)
{
    static struct {
        cl_uint version;
        char name[64];
    } all[256];
    clGetDeviceInfo(devices[0], EXTENSIONS_WITH_VERSION, sizeof all, all, NULL);
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        if (strcmp(all[i].name, "cl_khr_command_buffer") == 0) {
            return all[i].version;
        }
    }
    skip_because("no cl_khr_command_buffer");
}

static void *start_recording(void)
{
    void *(*create)(cl_uint, const cl_command_queue *, const void *, cl_int *) = NULL;
    command_buffer_version();
    fetch("clCreateCommandBufferKHR", &create);
    cl_int status = CL_SUCCESS;
    void *recording = create(1, &first, NULL, &status);
    OK(status);
    return recording;
}

static void call_on(void *recording, const char *name)
{
    cl_int (*function)(void *) = NULL;
    fetch(name, &function);
    OK(function(recording));
}

static void replay_and_read(void *recording, cl_mem buffer)
{
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, const cl_event *, cl_event *) = NULL;
    fetch("clEnqueueCommandBufferKHR", &enqueue);
    call_on(recording, "clFinalizeCommandBufferKHR");
    call_on(recording, "clRetainCommandBufferKHR");
    call_on(recording, "clReleaseCommandBufferKHR");
    cl_event *replayed = new_event();
    OK(enqueue(0, NULL, recording, 0, NULL, replayed));
    OK(clFlush(first));
    download(second, buffer, host, BYTES, NULL);
    await(*replayed);
    call_on(recording, "clReleaseCommandBufferKHR");
}

/* The replay writes the buffer that was the argument at the time of recording. */
static void recorded_kernel(void)
{
    cl_int (*record)(void *, void *, const void *, cl_kernel, cl_uint, const size_t *,
                     const size_t *, const size_t *, cl_uint, const void *, void *, void *) = NULL;
    void *recording = start_recording();
    fetch("clCommandNDRangeKernelKHR", &record);
    /* PoCL 3.1 wrongly takes the later argument, and crashes unless that has memory by then. */
    await(fill(first, other, 0, NULL));
    cl_kernel kernel = new_kernel("produce", shared, NULL);
    const size_t size = CELLS;
    OK(record(recording, NULL, NULL, kernel, 1, NULL, &size, NULL, 0, NULL, NULL, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof other, &other));
    replay_and_read(recording, faulty ? shared : other);
}

static void recorded_copy(void)
{
#define COPY_PARAMETERS                                                                            \
    cl_mem, cl_mem, size_t, size_t, size_t, cl_uint, const void *, void *, void *
    union {
        cl_int (*old)(void *, void *, COPY_PARAMETERS);
        cl_int (*with_properties)(void *, void *, const void *, COPY_PARAMETERS);
    } record = {NULL};
    void *recording = start_recording();
    fetch("clCommandCopyBufferKHR", &record);
    OK(command_buffer_version() < VERSION_0_9_5
           ? record.old(recording, NULL, shared, other, 0, 0, BYTES, 0, NULL, NULL, NULL)
           : record.with_properties(recording, NULL, NULL, shared, other, 0, 0, BYTES, 0, NULL,
                                    NULL, NULL));
    replay_and_read(recording, faulty ? other : shared);
}

const Scenario kernel_scenarios[] = {{"classic", classic},
                                     {"linked_program", linked_program},
                                     {"const_arguments", const_arguments},
                                     {"read_only_buffer", read_only_buffer},
                                     {"many_arguments", many_arguments},
                                     {"nvidia_buffer", nvidia_buffer},
                                     {"recorded_kernel", recorded_kernel},
                                     {"recorded_copy", recorded_copy},
                                     {NULL, NULL}};
