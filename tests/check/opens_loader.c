/* Is not linked to OpenCL. Leaks a buffer if given an argument. */
#include <CL/cl.h>

#include <dlfcn.h>
#include <stdio.h>

#define LOOK_UP(name)                                                                              \
    ((union {                                                                                      \
         void *address;                                                                            \
         __typeof__(&(name)) function;                                                             \
     }){dlsym(loader, #name)}                                                                      \
         .function)

int main(int count, char **arguments)
{
    (void)arguments;
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    if (loader == NULL || LOOK_UP(clGetPlatformIDs)(1, &platform, NULL) != CL_SUCCESS ||
        LOOK_UP(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
        fputs("scenario skipped: no device on the first platform\n", stderr);
        return 77;
    }
    cl_context context = LOOK_UP(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_mem buffer = LOOK_UP(clCreateBuffer)(context, 0, 64, NULL, NULL);
    if (count == 1) {
        LOOK_UP(clReleaseMemObject)(buffer);
    }
    return LOOK_UP(clReleaseContext)(context) != CL_SUCCESS;
}
