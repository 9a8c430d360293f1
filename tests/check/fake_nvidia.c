/* Sits between halo-check and the loader, and gives every platform clCreateBufferNV. With FAKE_CUDA
 * set, it also names itself as NVIDIA's driver does, and crashes on a migration that has to wait.
 */
#include <CL/cl.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef union {
    void *address;
    cl_mem (*create)(cl_context, cl_mem_flags, size_t, void *, cl_int *);
    cl_mem (*create_nv)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
    void *(*look_up)(cl_platform_id, const char *);
    cl_int (*flush)(cl_command_queue);
    cl_int (*describe)(cl_device_id, cl_device_info, size_t, void *, size_t *);
    cl_int (*migrate)(cl_command_queue, cl_uint, const cl_mem *, cl_mem_migration_flags, cl_uint,
                      const cl_event *, cl_event *);
} Symbol;

static cl_mem create_nv(cl_context context, cl_mem_flags flags, cl_bitfield nvidia_flags,
                        size_t size, void *host, cl_int *error)
{
    (void)nvidia_flags;
    return (Symbol){dlsym(RTLD_NEXT, "clCreateBuffer")}.create(context, flags, size, host, error);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *func_name)
{
    if (strcmp(func_name, "clCreateBufferNV") == 0) {
        return (Symbol){.create_nv = create_nv}.address;
    }
    /* Recurses for ever, unless RTLD_NEXT still means "after this library" under halo-check. */
    return (Symbol){dlsym(RTLD_NEXT, __func__)}.look_up(platform, func_name);
}

/* As stub libraries do it. Recurses for ever if halo-check answers with its own clFlush. */
cl_int clFlush(cl_command_queue command_queue)
{
    void *loader = dlopen("libOpenCL.so.1", RTLD_LAZY);
    return (Symbol){dlsym(loader, __func__)}.flush(command_queue);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name, size_t param_value_size,
                       void *param_value, size_t *param_value_size_ret)
{
    static const char version[] = "OpenCL 3.0 CUDA";
    const cl_int status = (Symbol){dlsym(RTLD_NEXT, __func__)}.describe(
        device, param_name, param_value_size, param_value, param_value_size_ret);
    if (getenv("FAKE_CUDA") != NULL && param_name == CL_DEVICE_VERSION &&
        param_value_size >= sizeof version) {
        memcpy(param_value, version, sizeof version);
    }
    return status;
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue command_queue, cl_uint num_mem_objects,
                                  const cl_mem *mem_objects, cl_mem_migration_flags flags,
                                  cl_uint num_events_in_wait_list, const cl_event *event_wait_list,
                                  cl_event *event)
{
    for (cl_uint i = 0; getenv("FAKE_CUDA") != NULL && i < num_events_in_wait_list; i++) {
        cl_int state = CL_COMPLETE;
        clGetEventInfo(event_wait_list[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                       NULL);
        if (state != CL_COMPLETE) {
            abort();
        }
    }
    return (Symbol){dlsym(RTLD_NEXT, __func__)}.migrate(command_queue, num_mem_objects, mem_objects,
                                                        flags, num_events_in_wait_list,
                                                        event_wait_list, event);
}
