#include "launch.h"

#include <stdio.h>

static halo_status outcome(const char *function, cl_int error)
{
    if (error == CL_SUCCESS) {
        return HALO_OK;
    }
    char message[80];
    snprintf(message, sizeof message, "%s returned the OpenCL error %d", function, (int)error);
    return halo_set_error(HALO_ERROR_OPENCL, message);
}

static halo_status set_arguments(const halo_python_kernel *launch, cl_kernel kernel,
                                 const halo_call *call)
{
    cl_int error = CL_SUCCESS;
    for (uint32_t p = 0; p < launch->parameter_count && error == CL_SUCCESS; p++) {
        const int32_t source = launch->sources[p];
        if (source == HALO_PYTHON_STEP) {
            error = clSetKernelArg(kernel, p, sizeof call->step, &call->step);
        } else if (source != HALO_PYTHON_ALREADY_SET) {
            error = clSetKernelArg(kernel, p, sizeof(cl_mem), &call->storage[source].buffer);
        }
    }
    return outcome("clSetKernelArg", error);
}

halo_status halo_python_launch(void *user, const halo_call *call)
{
    const halo_python_kernel *launch = user;
    const halo_python_part *part = &launch->parts[call->part - launch->first_part];
    size_t offset[3] = {0};
    size_t size[3] = {0};
    size_t group[3] = {0};
    for (uint32_t d = 0; d < launch->dimensions; d++) {
        const uint32_t axis = launch->axes[d];
        const int64_t id = part->first_id[axis] + call->cells.origin[axis];
        if (id < 0) {
            return halo_set_error(HALO_ERROR_ARGUMENT,
                                  "first_id leaves no global ids for the ghosts to compute");
        }
        offset[d] = (size_t)id;
        size[d] = (size_t)call->cells.size[axis];
        group[d] = launch->work_group[axis];
    }
    const halo_status status = set_arguments(launch, part->kernel, call);
    if (status != HALO_OK) {
        return status;
    }
    return outcome("clEnqueueNDRangeKernel",
                   clEnqueueNDRangeKernel(call->queue, part->kernel, launch->dimensions, offset,
                                          size, group[0] > 0 ? group : NULL, 0, NULL, NULL));
}
