/* Building a user's kernel, and passing its arguments. */
#include "loop/user_kernel.h"
#include "base/sized.h"
#include "cl/buffer.h"
#include "loop/signature.h"
#include "prelude.cl.h"

/* Above any device's limits; they only stop a wild size before it is allocated. */
enum {
    LARGEST_VALUE = 1 << 16,
    LARGEST_LOCAL = 1 << 30
};

static halo_status read_field(hl_user_kernel *kernel, uint32_t index, hl_argument *argument,
                              halo_field *field)
{
    HL_REQUIRE(field != NULL, "args[%u].field is NULL", index);
    HL_REQUIRE(field->grid == kernel->grid, "args[%u].field belongs to another grid than the loop",
               index);
    argument->field = hl_field_retain(field);
    if (hl_is_written(argument) && kernel->first_written == NULL) {
        kernel->first_written = field;
    }
    return HALO_OK;
}

static halo_status read_buffers(const halo_context *context, uint32_t index, hl_argument *argument,
                                const cl_mem *buffers)
{
    HL_REQUIRE(buffers != NULL, "args[%u].value is NULL", index);
    HL_TRY(HL_NEW(argument->buffers, context->local_count));
    for (uint32_t i = 0; i < context->local_count; i++) {
        const hl_part *part = &context->parts[i];
        cl_context owner = NULL;
        if (buffers[i] != NULL) {
            HL_TRY(HL_CALL(&part->device, clGetMemObjectInfo, buffers[i], CL_MEM_CONTEXT,
                           sizeof owner, &owner, NULL));
            HL_REQUIRE(owner == part->opencl_context->handle,
                       "the buffer of args[%u] for part %u belongs to another cl_context", index,
                       part->number);
            HL_TRY(HL_CALL(&part->device, clRetainMemObject, buffers[i]));
            argument->buffers[i] = buffers[i];
        }
    }
    return HALO_OK;
}

static halo_status read_argument(hl_user_kernel *kernel, uint32_t index, const halo_arg *given)
{
    HL_TRY(HL_PUSH(kernel->arguments, (hl_argument){.kind = given->kind}));
    hl_argument *argument = &kernel->arguments.items[index];
    switch (given->kind) {
    case HALO_ARG_READ:
    case HALO_ARG_READ_CELL:
    case HALO_ARG_WRITE:
    case HALO_ARG_UPDATE:
        return read_field(kernel, index, argument, given->field);
    case HALO_ARG_BUFFERS:
        return read_buffers(kernel->grid->context, index, argument, given->value);
    case HALO_ARG_VALUE:
    case HALO_ARG_LOCAL:
        HL_REQUIRE(given->kind == HALO_ARG_LOCAL || given->value != NULL, "args[%u].value is NULL",
                   index);
        HL_REQUIRE(given->size > 0 &&
                       given->size <=
                           (given->kind == HALO_ARG_LOCAL ? LARGEST_LOCAL : LARGEST_VALUE),
                   "args[%u].size is %zu, which is zero or too large", index, given->size);
        return HALO_OK;
    case HALO_ARG_STEP:
        kernel->facts.takes_step = true;
        return HALO_OK;
    }
    return HL_FAIL(HALO_ERROR_ARGUMENT, "args[%u].kind is %d, which is no halo_arg_kind", index,
                   (int)given->kind);
}

static halo_status read_box(hl_user_kernel *kernel, const halo_box *box)
{
    const hl_partition *partition = &kernel->grid->partition;
    bool staggered[3] = {false};
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        HL_EACH_AXIS (axis) {
            staggered[axis] =
                staggered[axis] || (hl_is_written(argument) && argument->field->staggered[axis]);
        }
    }
    const hl_box points = hl_partition_points(partition, staggered);
    const char *fault = hl_box_import(&kernel->facts.box, box, partition->dimensions);
    HL_REQUIRE(fault == NULL, "the kernel's box %s", fault);
    HL_REQUIRE(hl_box_contains(&points, &kernel->facts.box),
               "the kernel's box reaches outside the grid's %" PRId64 "x%" PRId64 "x%" PRId64
               " points",
               points.high[0], points.high[1], points.high[2]);
    kernel->facts.has_box = true;
    kernel->facts.clearance = hl_clearance(partition, &kernel->facts.box);
    return HALO_OK;
}

static hl_layout_argument layout_argument(const halo_field *field, uint32_t local)
{
    const hl_partition *partition = &field->grid->partition;
    const hl_layout *layout = &field->layouts[local];
    const hl_box points = hl_partition_points(partition, field->staggered);
    hl_layout_argument argument = {.offset = layout->offset};
    memcpy(argument.stride, layout->stride, sizeof argument.stride);
    HL_EACH_AXIS (axis) {
        argument.end[axis] =
            partition->periodic[axis] ? INT64_MAX : points.high[axis] - layout->origin[axis];
    }
    return argument;
}

static halo_status declare(hl_kernel *built, size_t size, const void *value, bool local)
{
    const size_t index = built->parameters.count;
    HL_TRY(hl_kernel_declare(built, size, local));
    if (value != NULL) {
        hl_kernel_set(built, index, value);
    }
    return hl_kernel_pass(built, built->handle, index, built->values.items);
}

static halo_status declare_argument(hl_kernel *built, hl_argument *argument, const halo_arg *given)
{
    const uint32_t local = built->part->local;
    argument->parameter = built->parameters.count;
    if (argument->field != NULL) {
        const hl_layout_argument layout = layout_argument(argument->field, local);
        HL_TRY(declare(built, sizeof(cl_mem), NULL, false));
        return declare(built, sizeof layout, &layout, false);
    }
    switch (argument->kind) {
    case HALO_ARG_BUFFERS:
        return declare(built, sizeof(cl_mem), &argument->buffers[local], false);
    case HALO_ARG_LOCAL:
        return declare(built, given->size, NULL, true);
    case HALO_ARG_STEP:
        built->never_repeats = true;
        return declare(built, sizeof(cl_ulong), NULL, false);
    default:
        return declare(built, given->size, given->value, false);
    }
}

static halo_status read_work_group(hl_user_kernel *kernel, const hl_kernel *built,
                                   const uint32_t given[3])
{
    const hl_device *device = &built->part->device;
    const bool chosen = given[0] > 0 || given[1] > 0 || given[2] > 0;
    size_t required[3] = {0};
    uint64_t items = 1;
    HL_TRY(HL_CALL(device, clGetKernelWorkGroupInfo, built->handle, device->id,
                   CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL));
    HL_EACH_AXIS (axis) {
        kernel->work_group[axis] = chosen ? hl_max(given[axis], 1) : (int64_t)required[axis];
        HL_REQUIRE(required[axis] == 0 || kernel->work_group[axis] == (int64_t)required[axis],
                   "work_group differs from the kernel's reqd_work_group_size");
        items = hl_multiply(items, (uint64_t)kernel->work_group[axis]);
        if (items > device->largest_group ||
            kernel->work_group[axis] > (int64_t)device->largest_group_side[axis]) {
            return HL_FAIL(HALO_ERROR_LIMIT,
                           "work_group is beyond the limit of %s: %zu work-items, and %zu along %c",
                           device->name, device->largest_group, device->largest_group_side[axis],
                           hl_axis_name(axis));
        }
    }
    return HALO_OK;
}

static halo_status build_part(hl_user_kernel *kernel, hl_part *part, const halo_kernel_desc *desc,
                              const char *source, const char *options)
{
    hl_kernel *built = &kernel->parts[part->local];
    HL_TRY(hl_kernel_init(built, part, source, options, desc->name));
    HL_TRY(read_work_group(kernel, built, desc->work_group));
    HL_TRY(hl_check_signature(kernel, built, desc->args, source, options));
    HL_TRY(declare(built, sizeof(hl_launch_argument), NULL, false));
    for (uint32_t i = 0; i < desc->arg_count; i++) {
        HL_TRY(declare_argument(built, &kernel->arguments.items[i], &desc->args[i]));
    }
    return HALO_OK;
}

static halo_status build_parts(hl_user_kernel *kernel, const halo_kernel_desc *desc)
{
    hl_text *source = &kernel->source;
    halo_context *context = kernel->grid->context;
    const int64_t *size = kernel->grid->partition.size;
    const bool fits_int = hl_max(size[0], hl_max(size[1], size[2])) <= INT32_MAX / 2;
    HL_TRY(hl_text_append(
        source,
        "#define HALO_CELLS_PER_ITEM %" PRId64 "\n#define HALO_COORDINATE_ %s\n%s#line 1\n%s",
        kernel->cells_per_item, fits_int ? "int" : "long", prelude_cl, desc->source));
    HL_TRY(HL_NEW(kernel->bound_until, context->local_count));
    HL_TRY(HL_NEW(kernel->options, context->local_count));
    HL_TRY(HL_NEW(kernel->parts, context->local_count));
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_text *options = &kernel->options[i];
        const hl_device *device = &context->parts[i].device;
        HL_TRY(hl_text_append(options, "-cl-kernel-arg-info -DHALO_CPU_=%d -DHALO_STACKED_=%d %s",
                              hl_is_cpu(device), device->needs_constant_width,
                              desc->options != NULL ? desc->options : ""));
        HL_TRY(build_part(kernel, &context->parts[i], desc, source->items, options->items));
    }
    return HALO_OK;
}

halo_status hl_user_kernel_init(hl_user_kernel *kernel, const halo_grid *grid,
                                const halo_kernel_desc *desc, bool strict)
{
    halo_kernel_desc given;
    HL_REQUIRE_POINTER(desc);
    HL_TRY(HL_READ_DESC(given, desc));
    HL_REQUIRE(given.source != NULL, "the kernel's source is NULL");
    HL_REQUIRE(given.name != NULL, "the kernel's name is NULL");
    HL_REQUIRE_LIMIT("args", given.arg_count, HALO_MAX_ARGS);
    HL_REQUIRE_LIMIT("radius", given.radius, HALO_MAX_GHOST_WIDTH);
    HL_REQUIRE_LIMIT("cells_per_item", given.cells_per_item, HALO_MAX_GHOST_WIDTH);
    HL_REQUIRE(given.args != NULL || given.arg_count == 0, "args is NULL, but arg_count is %u",
               given.arg_count);
    HL_REQUIRE(given.sides <= HALO_ALL_SIDES, "sides is %u, which names more than the six sides",
               given.sides);
    *kernel = (hl_user_kernel){
        .grid = grid,
        .facts = {.radius = given.radius, .sides = given.sides, .scatters = given.scatters},
        .cells_per_item = hl_max(given.cells_per_item, 1),
        .strict = strict};
    for (uint32_t i = 0; i < given.arg_count; i++) {
        HL_TRY(read_argument(kernel, i, &given.args[i]));
    }
    HL_REQUIRE(given.sides == 0 || kernel->first_written != NULL,
               "a kernel with sides must write a field");
    HL_TRY(given.box != NULL ? read_box(kernel, given.box) : HALO_OK);
    return build_parts(kernel, &given);
}

void hl_user_kernel_free(hl_user_kernel *kernel)
{
    const uint32_t local_count = kernel->grid != NULL ? kernel->grid->context->local_count : 0;
    for (uint32_t i = 0; kernel->parts != NULL && i < local_count; i++) {
        hl_kernel_free(&kernel->parts[i]);
        free(kernel->options[i].items);
    }
    for (size_t a = 0; a < kernel->arguments.count; a++) {
        hl_argument *argument = &kernel->arguments.items[a];
        for (uint32_t i = 0; argument->buffers != NULL && i < local_count; i++) {
            hl_buffer_release(&argument->buffers[i]);
        }
        free(argument->buffers);
        halo_field_destroy(argument->field);
    }
    free(kernel->arguments.items);
    free(kernel->parts);
    free(kernel->options);
    free(kernel->bound_until);
    free(kernel->source.items);
}

void hl_kernel_bind_field(const hl_user_kernel *kernel, uint32_t local_part, uint32_t arg,
                          const halo_field *field)
{
    hl_kernel_set(&kernel->parts[local_part], kernel->arguments.items[arg].parameter,
                  &field->buffers[local_part]);
}

void hl_kernel_bind_step(const hl_user_kernel *kernel, uint32_t local_part, uint64_t step)
{
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (argument->kind == HALO_ARG_STEP) {
            hl_kernel_set(&kernel->parts[local_part], argument->parameter, &step);
        }
    }
}

void hl_kernel_bind_gap(const hl_user_kernel *kernel, uint32_t local_part, uint32_t gap_owners)
{
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (hl_is_written(argument)) {
            hl_layout_argument layout = layout_argument(argument->field, local_part);
            if (gap_owners != 0 &&
                (gap_owners >> hl_staggering(argument->field->staggered) & 1) == 0) {
                layout.end[0] = INT64_MIN;
            }
            hl_kernel_set(&kernel->parts[local_part], argument->parameter + 1, &layout);
        }
    }
}
