/* Plain OpenCL for the tools. Any failure ends the program. */
#ifndef HALO_TOOLS_OPENCL_H
#define HALO_TOOLS_OPENCL_H

#include "tool.h"

#define CL(function, ...) check_cl(function(__VA_ARGS__), #function)
#define DEVICE_INFO(device, name, variable)                                                        \
    CL(clGetDeviceInfo, device, name, sizeof(variable), &(variable), NULL)

typedef struct {
    size_t size;
    const void *value;
} Argument;

#define ARG(variable) ((Argument){sizeof(variable), &(variable)})
#define SET_ARGS(kernel, ...)                                                                      \
    set_arguments(kernel, (Argument[]){__VA_ARGS__}, LENGTH(((Argument[]){__VA_ARGS__})))

void check_cl(cl_int error, const char *function);
cl_device_id *list_devices(uint32_t *count);                 /* free it */
char *device_text(cl_device_id device, cl_device_info name); /* free it */
cl_platform_id device_platform(cl_device_id device);
bool has_extension(cl_device_id device, const char *extension);
bool has_unified_memory(cl_device_id device); /* as the driver claims */
halo_part_info get_part(const halo_context *context, uint32_t part);

/* Creates a buffer and places it on the part's device. */
cl_mem create_device_buffer(const halo_part_info *part, uint64_t bytes);
cl_mem create_buffer(const halo_part_info *part, cl_mem_flags flags, uint64_t bytes, void *host);
cl_kernel create_kernel(halo_context *context, uint32_t part, const char *source, const char *name);
void set_arguments(cl_kernel kernel, const Argument *arguments, size_t count);
/* Launches at least `items`, in whole groups. */
void launch(cl_command_queue queue, cl_kernel kernel, const uint64_t items[3],
            const size_t group[3]);

/* copy.c: the kernel that measures memory bandwidth. */
cl_kernel create_copy_kernel(halo_context *context, uint32_t part);
void launch_copy(cl_command_queue queue, cl_kernel kernel, cl_mem from, cl_mem to, uint64_t floats);
void zero_buffer(cl_command_queue queue, cl_mem buffer, uint64_t bytes);
/* A buffer that NVIDIA's driver is asked to keep in host memory; NULL on other drivers. */
cl_mem create_host_resident_buffer(const halo_part_info *part, uint64_t bytes);
/* Whether such buffers exist, and kernels reach them no faster than a bus would allow. */
bool verify_host_residence(halo_context *context, uint32_t part);

#endif
