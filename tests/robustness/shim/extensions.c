/* Functions that the platform hands out. All contexts must be of one platform. */
#include "shim.h"

#include <string.h>

static struct {
    cl_mem (*create_nv)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
    void *(*create)(cl_uint, const cl_command_queue *, const void *, cl_int *);
    cl_int (*record)(void *, cl_command_queue, const void *, cl_kernel, cl_uint, const size_t *,
                     const size_t *, const size_t *, cl_uint, const cl_uint *, cl_uint *, void *);
    cl_int (*finalize)(void *);
    cl_int (*enqueue)(cl_uint, cl_command_queue *, void *, cl_uint, const cl_event *, cl_event *);
    cl_int (*release)(void *);
} real;

static cl_mem create_nv(cl_context context, cl_mem_flags flags, cl_bitfield nv_flags, size_t size,
                        void *host, cl_int *code)
{
    cl_mem buffer = shim_enter("clCreateBufferNV")
                        ? real.create_nv(context, flags, nv_flags, size, host, code)
                        : shim_refuse(code);
    shim_hold("cl_mem", buffer, 0);
    return buffer;
}

static void *create(cl_uint count, const cl_command_queue *queues, const void *properties,
                    cl_int *code)
{
    void *buffer = shim_enter("clCreateCommandBufferKHR")
                       ? real.create(count, queues, properties, code)
                       : shim_refuse(code);
    shim_hold("cl_command_buffer_khr", buffer, 0);
    return buffer;
}

static cl_int record(void *buffer, cl_command_queue queue, const void *properties, cl_kernel kernel,
                     cl_uint dimensions, const size_t *offset, const size_t *global,
                     const size_t *local, cl_uint wait_count, const cl_uint *waits, cl_uint *point,
                     void *handle)
{
    return shim_enter("clCommandNDRangeKernelKHR")
               ? real.record(buffer, queue, properties, kernel, dimensions, offset, global, local,
                             wait_count, waits, point, handle)
               : INJECTED_ERROR;
}

static cl_int finalize(void *buffer)
{
    return shim_enter("clFinalizeCommandBufferKHR") ? real.finalize(buffer) : INJECTED_ERROR;
}

static cl_int enqueue(cl_uint count, cl_command_queue *queues, void *buffer, cl_uint wait_count,
                      const cl_event *waits, cl_event *event)
{
    if (shim_enter("clEnqueueCommandBufferKHR") == NULL) {
        return INJECTED_ERROR;
    }
    return shim_leave_command(real.enqueue(count, queues, buffer, wait_count, waits, event), event);
}

static cl_int release(void *buffer)
{
    const char *name = "clReleaseCommandBufferKHR";
    const cl_int code = shim_release(name, buffer) ? real.release(buffer) : CL_INVALID_VALUE;
    return shim_enter(name) ? code : INJECTED_ERROR;
}

typedef void (*any_function)(void);

WRAP(clGetExtensionFunctionAddressForPlatform, void *, (cl_platform_id platform, const char *name))
{
    const struct {
        const char *name;
        void *real;
        any_function wrapper;
    } known[] = {{"clCreateBufferNV", &real.create_nv, (any_function)create_nv},
                 {"clCreateCommandBufferKHR", &real.create, (any_function)create},
                 {"clCommandNDRangeKernelKHR", &real.record, (any_function)record},
                 {"clFinalizeCommandBufferKHR", &real.finalize, (any_function)finalize},
                 {"clEnqueueCommandBufferKHR", &real.enqueue, (any_function)enqueue},
                 {"clReleaseCommandBufferKHR", &real.release, (any_function)release}};
    void *address = shim_enter("clGetExtensionFunctionAddressForPlatform")
                        ? __real_clGetExtensionFunctionAddressForPlatform(platform, name)
                        : NULL;
    for (uint32_t i = 0; i < COUNT_OF(known) && address != NULL; i++) {
        if (strcmp(name, known[i].name) == 0) {
            memcpy(known[i].real, &address, sizeof(address));
            memcpy(&address, &known[i].wrapper, sizeof(address));
            return address;
        }
    }
    /* These serve `peer` alone, which is tested on a model, so the shim hides them. */
    assert_true(address == NULL || strstr(name, "ExternalMemObjects") != NULL);
    return NULL;
}
