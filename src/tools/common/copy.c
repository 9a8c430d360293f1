/* Memory bandwidth as a kernel sees it, which tells where a buffer really lives. */
#include "opencl.h"

#include "copy.cl.h"

#include <string.h>

enum {
    LOCATION_HOST_NV = 1,
    PROBE_BYTES = 64 << 20, /* more than a GPU's last cache holds */
    BUS_SLOWDOWN = 4        /* device memory beats any bus by more than this */
};

typedef cl_mem(CL_API_CALL *CreateBufferNV)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *,
                                            cl_int *);

cl_kernel create_copy_kernel(halo_context *context, uint32_t part)
{
    return create_kernel(context, part, copy_cl, "copy_floats");
}

void launch_copy(cl_command_queue queue, cl_kernel kernel, cl_mem from, cl_mem to, uint64_t floats)
{
    SET_ARGS(kernel, ARG(from), ARG(to), ARG(floats));
    launch(queue, kernel, (uint64_t[]){(floats + 3) / 4, 1, 1}, (size_t[]){256, 1, 1});
}

static double time_copy(cl_command_queue queue, cl_kernel kernel, cl_mem from, cl_mem to,
                        uint64_t bytes)
{
    double times[6];
    for (size_t i = 0; i < LENGTH(times); i++) {
        const double start = seconds_now();
        launch_copy(queue, kernel, from, to, bytes / sizeof(float));
        CL(clFinish, queue);
        times[i] = seconds_now() - start;
    }
    return median(times + 1, LENGTH(times) - 1);
}

void zero_buffer(cl_command_queue queue, cl_mem buffer, uint64_t bytes)
{
    const cl_uint zero = 0;
    CL(clEnqueueFillBuffer, queue, buffer, &zero, sizeof zero, 0, (size_t)bytes, 0, NULL, NULL);
}

cl_mem create_host_resident_buffer(const halo_part_info *part, uint64_t bytes)
{
    if (!has_extension(part->device, "cl_nv_create_buffer")) {
        return NULL;
    }
    cl_platform_id platform = device_platform(part->device);
    void *address = clGetExtensionFunctionAddressForPlatform(platform, "clCreateBufferNV");
    if (address == NULL) {
        return NULL;
    }
    CreateBufferNV create = NULL;
    memcpy(&create, &address, sizeof create);
    cl_int error = CL_SUCCESS;
    return create(part->context, CL_MEM_READ_WRITE, LOCATION_HOST_NV, (size_t)bytes, NULL, &error);
}

bool verify_host_residence(halo_context *context, uint32_t part)
{
    const halo_part_info info = get_part(context, part);
    cl_mem resident = create_host_resident_buffer(&info, PROBE_BYTES);
    if (resident == NULL) {
        return false;
    }
    cl_kernel kernel = create_copy_kernel(context, part);
    cl_mem from = create_device_buffer(&info, PROBE_BYTES);
    cl_mem to = create_device_buffer(&info, PROBE_BYTES);
    zero_buffer(info.queue, from, PROBE_BYTES);
    const double limit = BUS_SLOWDOWN * time_copy(info.queue, kernel, from, to, PROBE_BYTES);
    const bool verified = time_copy(info.queue, kernel, from, resident, PROBE_BYTES) > limit &&
                          time_copy(info.queue, kernel, resident, to, PROBE_BYTES) > limit;
    CL(clReleaseMemObject, resident);
    CL(clReleaseMemObject, from);
    CL(clReleaseMemObject, to);
    CL(clReleaseKernel, kernel);
    return verified;
}
