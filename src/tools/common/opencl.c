#include "opencl.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void check_cl(cl_int error, const char *function)
{
    if (error != CL_SUCCESS) {
        const bool memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE;
        fail("%s failed with error %d%s", function, error, memory ? ": out of device memory" : "");
    }
}

cl_device_id *list_devices(uint32_t *count)
{
    cl_device_id first = NULL;
    check(halo_list_devices(&first, 1, count));
    cl_device_id *devices = allocate(*count, sizeof *devices);
    check(halo_list_devices(devices, *count, count));
    return devices;
}

char *device_text(cl_device_id device, cl_device_info name)
{
    size_t size = 0;
    CL(clGetDeviceInfo, device, name, 0, NULL, &size);
    char *text = allocate(size + 1, 1);
    CL(clGetDeviceInfo, device, name, size, text, NULL);
    return text;
}

cl_platform_id device_platform(cl_device_id device)
{
    cl_platform_id platform = NULL;
    DEVICE_INFO(device, CL_DEVICE_PLATFORM, platform);
    return platform;
}

bool has_extension(cl_device_id device, const char *extension)
{
    char *names = device_text(device, CL_DEVICE_EXTENSIONS);
    bool found = false;
    for (const char *name = strtok(names, " "); name != NULL; name = strtok(NULL, " ")) {
        found = found || strcmp(name, extension) == 0;
    }
    free(names);
    return found;
}

bool has_unified_memory(cl_device_id device)
{
    cl_bool unified = CL_FALSE;
    DEVICE_INFO(device, CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    return unified != CL_FALSE;
}

halo_part_info get_part(const halo_context *context, uint32_t part)
{
    halo_part_info info = {.struct_size = sizeof info};
    check(halo_context_get_part(context, part, &info));
    return info;
}

cl_mem create_buffer(const halo_part_info *part, cl_mem_flags flags, uint64_t bytes, void *host)
{
    cl_ulong limit = 0;
    DEVICE_INFO(part->device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, limit);
    if (bytes > limit) {
        fail("a buffer of %" PRIu64 " bytes exceeds the limit of %" PRIu64 " on %s", bytes,
             (uint64_t)limit, part->device_name);
    }
    cl_int error = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(part->context, flags, (size_t)bytes, host, &error);
    check_cl(error, "clCreateBuffer");
    return buffer;
}

cl_mem create_device_buffer(const halo_part_info *part, uint64_t bytes)
{
    cl_mem buffer = create_buffer(part, CL_MEM_READ_WRITE, bytes, NULL);
    CL(clEnqueueMigrateMemObjects, part->queue, 1, &buffer, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
       0, NULL, NULL);
    return buffer;
}

cl_kernel create_kernel(halo_context *context, uint32_t part, const char *source, const char *name)
{
    cl_program program = NULL;
    check(halo_context_build(context, part, source, NULL, &program));
    cl_int error = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, name, &error);
    check_cl(error, "clCreateKernel");
    CL(clReleaseProgram, program);
    return kernel;
}

void set_arguments(cl_kernel kernel, const Argument *arguments, size_t count)
{
    for (cl_uint i = 0; i < count; i++) {
        CL(clSetKernelArg, kernel, i, arguments[i].size, arguments[i].value);
    }
}

void launch(cl_command_queue queue, cl_kernel kernel, const uint64_t items[3],
            const size_t group[3])
{
    size_t global[3];
    for (int axis = 0; axis < 3; axis++) {
        global[axis] = (size_t)round_up(items[axis], group[axis]);
    }
    CL(clEnqueueNDRangeKernel, queue, kernel, 3, NULL, global, group, 0, NULL, NULL);
}
