/* Three exchanges of one part's faces through the host, as solvers write them in plain OpenCL. */
#include "bench.h"

#include <stdlib.h>

/* The two faces normal to one axis. */
typedef struct {
    int axis;
    uint64_t items[3]; /* width, height, 2 */
    size_t bytes;
    cl_kernel pack, unpack;
} Faces;

struct Baseline {
    Method method;
    const Block *block;
    cl_uint count;
    Faces faces[3];
    cl_mem messages[3];
    float *pageable[3];
};

static Faces faces_create(halo_context *context, const Block *block, int axis)
{
    const int across = axis == 0 ? 1 : 0;
    const int up = axis == 2 ? 1 : 2;
    const uint64_t *size = block->cells.size;
    const uint64_t *stride = block->stride;
    const Faces faces = {.axis = axis,
                         .items = {size[across], size[up], 2},
                         .bytes = (size_t)(2 * size[across] * size[up] * sizeof(float)),
                         .pack = support_kernel(context, 0, "copy_faces"),
                         .unpack = support_kernel(context, 0, "copy_faces")};

    /* The first layer goes to the high ghosts, and the last to the low ones. */
    const uint64_t span = size[axis] * stride[axis];
    const cl_long4 message = to_long4((uint64_t[]){1, size[across], size[across] * size[up]}, 0);
    const cl_long4 layers =
        to_long4((uint64_t[]){stride[across], stride[up], span - stride[axis]}, block->offset);
    cl_long4 ghosts = to_long4((uint64_t[]){stride[across], stride[up], 0}, block->offset + span);
    ghosts.s[2] = -(cl_long)(span + stride[axis]);

    cl_mem later = NULL;
    SET_ARGS(faces.pack, ARG(later), ARG(later), ARG(layers), ARG(message), ARG(size[across]));
    SET_ARGS(faces.unpack, ARG(later), ARG(later), ARG(message), ARG(ghosts), ARG(size[across]));
    return faces;
}

Baseline *baseline_create(const Domain *domain, Method method)
{
    Baseline *baseline = allocate(1, sizeof *baseline);
    baseline->method = method;
    baseline->block = &domain->blocks[0];
    for (int axis = 0; axis < 3; axis++) {
        if (domain->periodic[axis]) {
            const cl_uint i = baseline->count++;
            baseline->faces[i] = faces_create(domain->machine->context, baseline->block, axis);
            const size_t bytes = baseline->faces[i].bytes;
            baseline->messages[i] = create_device_buffer(&baseline->block->part, bytes);
            baseline->pageable[i] = allocate(bytes, 1);
        }
    }
    return baseline;
}

void baseline_destroy(Baseline *baseline)
{
    for (cl_uint i = 0; baseline != NULL && i < baseline->count; i++) {
        CL(clReleaseKernel, baseline->faces[i].pack);
        CL(clReleaseKernel, baseline->faces[i].unpack);
        CL(clReleaseMemObject, baseline->messages[i]);
        free(baseline->pageable[i]);
    }
    free(baseline);
}

static void pack(const Baseline *baseline, cl_uint i, cl_mem field)
{
    SET_ARGS(baseline->faces[i].pack, ARG(field), ARG(baseline->messages[i]));
    launch_support(baseline->block, baseline->faces[i].pack, baseline->faces[i].items);
}

static void unpack(const Baseline *baseline, cl_uint i, cl_mem field)
{
    SET_ARGS(baseline->faces[i].unpack, ARG(baseline->messages[i]), ARG(field));
    launch_support(baseline->block, baseline->faces[i].unpack, baseline->faces[i].items);
}

static double exchange_blocking(const Baseline *baseline, cl_mem field)
{
    cl_command_queue queue = baseline->block->part.queue;
    double waited = 0;
    for (cl_uint i = 0; i < baseline->count; i++) {
        cl_mem message = baseline->messages[i];
        const size_t bytes = baseline->faces[i].bytes;
        float *host = baseline->pageable[i];
        pack(baseline, i, field);
        double start = seconds_now();
        CL(clEnqueueReadBuffer, queue, message, CL_TRUE, 0, bytes, host, 0, NULL, NULL);
        CL(clEnqueueWriteBuffer, queue, message, CL_TRUE, 0, bytes, host, 0, NULL, NULL);
        waited += seconds_now() - start;
        unpack(baseline, i, field);
        start = seconds_now();
        CL(clFinish, queue);
        waited += seconds_now() - start;
    }
    return waited;
}

static void rect_origin(const Block *block, uint64_t element, size_t origin[3])
{
    origin[0] = (size_t)(element % block->stride[1] * sizeof(float));
    origin[1] = (size_t)(element % block->stride[2] / block->stride[1]);
    origin[2] = (size_t)(element / block->stride[2]);
}

/* `from` and `to` are the first elements of two layers normal to `axis`. */
static void move_layer(const Block *block, cl_mem field, int axis, uint64_t from, uint64_t to,
                       float *host)
{
    size_t region[3];
    for (int a = 0; a < 3; a++) {
        region[a] = a == axis ? 1 : (size_t)block->cells.size[a];
    }
    region[0] *= sizeof(float);
    const size_t row = (size_t)block->stride[1] * sizeof(float);
    const size_t plane = (size_t)block->stride[2] * sizeof(float);
    const size_t zero[3] = {0, 0, 0};
    size_t origin[3];
    rect_origin(block, from, origin);
    CL(clEnqueueReadBufferRect, block->part.queue, field, CL_TRUE, origin, zero, region, row, plane,
       0, 0, host, 0, NULL, NULL);
    rect_origin(block, to, origin);
    CL(clEnqueueWriteBufferRect, block->part.queue, field, CL_TRUE, origin, zero, region, row,
       plane, 0, 0, host, 0, NULL, NULL);
}

static double exchange_rect(const Baseline *baseline, cl_mem field)
{
    const Block *block = baseline->block;
    const double start = seconds_now();
    for (cl_uint i = 0; i < baseline->count; i++) {
        const int axis = baseline->faces[i].axis;
        const uint64_t layer = block->stride[axis];
        const uint64_t first = block->offset;
        const uint64_t end = first + block->cells.size[axis] * layer;
        move_layer(block, field, axis, first, end, baseline->pageable[i]);
        move_layer(block, field, axis, end - layer, first - layer, baseline->pageable[i]);
    }
    return seconds_now() - start;
}

static double exchange_migrating(const Baseline *baseline, cl_mem field)
{
    cl_command_queue queue = baseline->block->part.queue;
    for (cl_uint i = 0; i < baseline->count; i++) {
        pack(baseline, i, field);
    }
    CL(clEnqueueMigrateMemObjects, queue, baseline->count, baseline->messages,
       CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL, NULL);
    CL(clEnqueueMigrateMemObjects, queue, baseline->count, baseline->messages, 0, 0, NULL, NULL);
    for (cl_uint i = 0; i < baseline->count; i++) {
        unpack(baseline, i, field);
    }
    return 0;
}

double baseline_exchange(const Baseline *baseline, cl_mem field)
{
    switch (baseline->method) {
    case BLOCKING:
        return exchange_blocking(baseline, field);
    case RECT:
        return exchange_rect(baseline, field);
    default:
        return exchange_migrating(baseline, field);
    }
}
