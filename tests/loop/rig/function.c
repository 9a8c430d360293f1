/* OP_MIX as a user's function, which launches a kernel that knows nothing of the library. */
#include "rig.h"

#include "plain.cl.h"

typedef struct {
    cl_long offset, x, y, z, component;
} plain_layout;

static cl_int set_field(cl_kernel kernel, cl_uint index, const halo_storage *storage)
{
    const plain_layout layout = {(cl_long)storage->offset, (cl_long)storage->stride[0],
                                 (cl_long)storage->stride[1], (cl_long)storage->stride[2],
                                 (cl_long)storage->component_stride};
    return clSetKernelArg(kernel, index, sizeof(cl_mem), &storage->buffer) |
           clSetKernelArg(kernel, index + 1, sizeof layout, &layout);
}

static bool keeps_promises(const scenario *spec, const op *step, const halo_call *call)
{
    bool kept = true;
    for (uint32_t axis = 0; axis < 3; axis++) {
        const int64_t granule = step->granule[axis] > 0 ? step->granule[axis] : 1;
        const int64_t low = call->block.origin[axis] + call->cells.origin[axis];
        const int64_t high = low + (int64_t)call->cells.size[axis];
        kept = kept && high > low && low % granule == 0 &&
               (high % granule == 0 || high >= (int64_t)spec->grid.size[axis]);
        kept = kept && (!step->uncut[axis] || (call->cells.origin[axis] == 0 &&
                                               call->cells.size[axis] >= call->block.size[axis]));
    }
    return kept;
}

halo_status rig_launch_mix(void *user, const halo_call *call)
{
    const rig_function *function = user;
    const scenario *spec = &function->test->host.spec;
    const op *step = &spec->ops[function->op];
    cl_kernel kernel = function->kernels[call->part];
    if (!keeps_promises(spec, step, call)) {
        return halo_set_error(HALO_ERROR_ARGUMENT, "the cells ignore `granule` or `uncut`");
    }
    const cl_ulong salt = step->takes_step ? call->step : function->test->host.salts[function->op];
    cl_long4 first = {{0}};
    cl_long4 block = {{0}};
    cl_long4 periods = {{0}};
    size_t size[3];
    for (uint32_t axis = 0; axis < 3; axis++) {
        first.s[axis] = call->cells.origin[axis];
        block.s[axis] = call->block.origin[axis];
        periods.s[axis] = spec->grid.periodic[axis] ? (cl_long)spec->grid.size[axis] : 0;
        size[axis] = call->cells.size[axis];
    }
    cl_int code = clSetKernelArg(kernel, 0, sizeof salt, &salt);
    for (cl_uint field = 0; field < 3; field++) {
        code |= set_field(kernel, 1 + 2 * field, &call->storage[field]);
    }
    code |= clSetKernelArg(kernel, 7, sizeof function->shape, function->shape);
    code |= clSetKernelArg(kernel, 8, sizeof function->mode, function->mode);
    code |= clSetKernelArg(kernel, 9, sizeof first, &first);
    code |= clSetKernelArg(kernel, 10, sizeof block, &block);
    code |= clSetKernelArg(kernel, 11, sizeof periods, &periods);
    /* Rows of one work-item each, since PoCL can fail on a launch that is wider than the last. */
    const cl_long4 extent = {{(cl_long)size[0], (cl_long)size[1], (cl_long)size[2]}};
    code |= clSetKernelArg(kernel, 12, sizeof extent, &extent);
    code |=
        clEnqueueNDRangeKernel(call->queue, kernel, 3, NULL, (size_t[]){1, 1, size[1] * size[2]},
                               (size_t[]){1, 1, 1}, 0, NULL, NULL);
    return code == CL_SUCCESS ? HALO_OK : halo_set_error(HALO_ERROR_OPENCL, "the launch failed");
}

halo_status rig_build_function(rig_function *function)
{
    halo_context *context = function->test->context;
    halo_context_info info = {.struct_size = sizeof info};
    halo_status status = halo_context_get_info(context, &info);
    for (uint32_t i = 0; status == HALO_OK && i < info.local_part_count; i++) {
        cl_program program = NULL;
        status = halo_context_build(context, info.first_part + i, plain_cl, NULL, &program);
        if (status == HALO_OK) {
            function->kernels[info.first_part + i] = clCreateKernel(program, "plain_mix", NULL);
            clReleaseProgram(program);
        }
    }
    return status;
}
