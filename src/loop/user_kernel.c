/* Building a user's kernel from its source, and passing its arguments. */
#include "loop/user_kernel.h"
#include "loop/signature.h"
#include "prelude.cl.h"

/* What a span can hold: see halo_layout in prelude.cl. Both lie beyond any buffer's points. */
#define FURTHEST_END (INT64_C(1) << 46)
#define MOST_BELOW INT64_C(0xffff)

static hl_layout_argument layout_argument(const halo_field *field, uint32_t local)
{
    const hl_partition *partition = &field->grid->partition;
    const hl_layout *layout = &field->layouts[local];
    const hl_box points = hl_partition_points(partition, field->staggered);
    hl_layout_argument argument = {.offset = layout->offset};
    memcpy(argument.stride, layout->stride, sizeof argument.stride);
    HL_EACH_AXIS (axis) {
        const int64_t end =
            partition->periodic[axis] ? FURTHEST_END : points.high[axis] - layout->origin[axis];
        const int64_t below = field->no_physical_ghosts[axis] ? layout->origin[axis] : MOST_BELOW;
        argument.span[axis] =
            hl_min(end, FURTHEST_END) * (MOST_BELOW + 1) + hl_min(below, MOST_BELOW);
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
    if (argument->buffers != NULL) {
        return declare(built, sizeof(cl_mem), &argument->buffers[local], false);
    }
    switch (argument->kind) {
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

/* Other sources are spared the time to compile tally.cl, and clashes of its names with their -D. A
 * kernel without reductions may share its source with one that has some. */
static bool needs_tallies(const hl_user_kernel *kernel, const char *source)
{
    static const char *const types[] = {"halo_sum", "halo_min", "halo_max", "halo_result"};
    bool needs = false;
    for (size_t t = 0; t < HL_COUNT(types); t++) {
        needs = needs || strstr(source, types[t]) != NULL;
    }
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        needs = needs || argument->reduction != NULL;
    }
    return needs;
}

halo_status hl_build_kernel(hl_user_kernel *kernel, const halo_kernel_desc *desc)
{
    hl_text *source = &kernel->source;
    halo_context *context = kernel->grid->context;
    const int64_t *size = kernel->grid->partition.size;
    const bool fits_int = hl_max(size[0], hl_max(size[1], size[2])) <= INT32_MAX / 2;
    HL_TRY(hl_text_append(
        source,
        "#define HALO_CELLS_PER_ITEM %" PRId64 "\n#define HALO_COORDINATE_ %s\n%s%s#line 1\n%s",
        kernel->cells_per_item, fits_int ? "int" : "long", prelude_cl,
        needs_tallies(kernel, desc->source) ? hl_tally_source() : "", desc->source));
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

void hl_unbuild_kernel(hl_user_kernel *kernel)
{
    for (uint32_t i = 0; kernel->parts != NULL && i < kernel->grid->context->local_count; i++) {
        hl_kernel_free(&kernel->parts[i]);
        free(kernel->options[i].items);
    }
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

void hl_kernel_bind_tallies(const hl_user_kernel *kernel, uint32_t local_part, bool in_rim)
{
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (hl_contribution(argument) != HALO_OP_COPY) {
            hl_kernel_set(&kernel->parts[local_part], argument->parameter,
                          in_rim ? &(cl_mem){NULL} : &argument->buffers[local_part]);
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
                layout.span[0] = INT64_MIN;
            }
            hl_kernel_set(&kernel->parts[local_part], argument->parameter + 1, &layout);
        }
    }
}
