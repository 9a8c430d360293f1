/* Sits between halo-check and the loader, and gives every platform clCreateBufferNV. */
#include <CL/cl.h>

#include <dlfcn.h>
#include <string.h>

typedef union {
    void *address;
    cl_mem (*create)(cl_context, cl_mem_flags, size_t, void *, cl_int *);
    cl_mem (*create_nv)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *);
    void *(*look_up)(cl_platform_id, const char *);
    cl_int (*flush)(cl_command_queue);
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
