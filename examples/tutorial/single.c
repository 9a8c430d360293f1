/* Before the port: plain OpenCL on one device. */
#include "example.h"
#include "single.cl.h"
#include "wave.h"

#define BYTES (sizeof(float) * NX * NY)

static cl_kernel build_kernel(cl_context context, cl_device_id device)
{
    cl_int code;
    const char *source = single_cl;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    CHECK_CL(code);
    CHECK_CL(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "wave", &code);
    CHECK_CL(code);
    clReleaseProgram(program);
    return kernel;
}

static cl_mem upload(cl_context context, const float *values)
{
    cl_int code;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, (void *)values, &code);
    CHECK_CL(code);
    return buffer;
}

void wave_single(float *height, const float *speed2, float damping)
{
    cl_int code;
    cl_device_id device;
    uint32_t device_count;
    CHECK(halo_list_devices(&device, 1, &device_count));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    CHECK_CL(code);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    CHECK_CL(code);
    cl_kernel kernel = build_kernel(context, device);
    cl_mem u[2] = {upload(context, height), upload(context, height)};
    cl_mem speeds = upload(context, speed2);

    const size_t size[2] = {NX, NY};
    CHECK_CL(clSetKernelArg(kernel, 2, sizeof speeds, &speeds));
    CHECK_CL(clSetKernelArg(kernel, 3, sizeof damping, &damping));
    for (int step = 0; step < STEPS; step++) {
        CHECK_CL(clSetKernelArg(kernel, 0, sizeof(cl_mem), &u[step % 2]));
        CHECK_CL(clSetKernelArg(kernel, 1, sizeof(cl_mem), &u[1 - step % 2]));
        CHECK_CL(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, size, NULL, 0, NULL, NULL));
    }
    CHECK_CL(clEnqueueReadBuffer(queue, u[STEPS % 2], CL_TRUE, 0, BYTES, height, 0, NULL, NULL));

    clReleaseMemObject(speeds);
    clReleaseMemObject(u[1]);
    clReleaseMemObject(u[0]);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
