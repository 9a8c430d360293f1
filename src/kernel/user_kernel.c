/* Building a user's kernel as it stands, which checks it and shows any error at its own line. */
#include "kernel/user_kernel.h"

#include "accumulator.cl.h"
#include "contribute.cl.h"
#include "kernel/parameter.h"
#include "prelude.cl.h"
#include "reduce/tally.h"
#include "tally.cl.h"

static const char no_contraction[] = "#pragma OPENCL FP_CONTRACT OFF\n";

/* What a span can hold: see halo_layout in prelude.cl. Both lie beyond any buffer's points. */
#define FURTHEST_END (INT64_C(1) << 46)
#define MOST_BELOW INT64_C(0xffff)

hl_layout_argument hl_layout_of(const halo_field *field, uint32_t local)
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

halo_status hl_add_argument(hl_user_kernel *kernel, const halo_arg *given)
{
    const uint32_t index = (uint32_t)kernel->arguments.count;
    HL_TRY(HL_PUSH(kernel->arguments, (hl_argument){0}));
    return hl_argument_init(&kernel->arguments.items[index], kernel->grid->context, index, given);
}

halo_status hl_add_text(hl_user_kernel *kernel, const char *source, const char *options,
                        const char *name)
{
    HL_TRY(HL_PUSH(kernel->texts, (hl_kernel_text){0}));
    hl_kernel_text *text = &kernel->texts.items[kernel->texts.count - 1];
    HL_TRY(hl_copy_string(&text->source, source));
    HL_TRY(hl_copy_string(&text->name, name));
    return hl_copy_string(&text->options, options != NULL ? options : "");
}

halo_status hl_write_prelude(hl_text *text, const hl_user_kernel *kernel, const hl_shape *entry,
                             bool has_tallies)
{
    const bool in_registers = entry != NULL && entry->in_registers;
    const int64_t *size = kernel->grid->partition.size;
    const bool fits_int = hl_max(size[0], hl_max(size[1], size[2])) <= INT32_MAX / 2;
    HL_TRY(hl_text_append(text,
                          "#define HALO_CELLS_PER_ITEM %" PRId64 "\n#define HALO_COORDINATE_ %s\n"
                          "#define HALO_ENTRY_ %d\n#define HALO_IN_REGISTERS_ %d\n"
                          "#define HALO_SOLO_ 0\n%s%s",
                          kernel->cells_per_item, fits_int ? "int" : "long", entry != NULL,
                          in_registers, kernel->source_facts.contracts ? "" : no_contraction,
                          prelude_cl));
    /* Other sources are spared the time to compile these, and clashes of names with their -D. */
    if (!has_tallies) {
        return HALO_OK;
    }
    return hl_text_append(text, "%s%s%s", tally_cl, in_registers ? accumulator_cl : "",
                          contribute_cl);
}

/* A source that knows nothing of the library may well define the prelude's names otherwise. */
halo_status hl_write_own_prelude(hl_text *text, const hl_user_kernel *kernel)
{
    const hl_source_facts *facts = &kernel->source_facts;
    const char *name = kernel->texts.items->name;
    if (facts->knows_halo) {
        HL_TRY(hl_write_prelude(text, kernel, NULL, facts->needs_tallies));
    } else {
        HL_TRY(hl_text_append(text, "%s", facts->contracts ? "" : no_contraction));
    }
    /* PoCL renames built-in functions by macros, and so would a kernel called `step`. */
    return hl_is_type_name(name) ? hl_text_append(text, "#undef %s\n", name) : HALO_OK;
}

halo_status hl_write_plain_source(hl_text *text, const hl_user_kernel *kernel, uint32_t part)
{
    HL_TRY(hl_write_own_prelude(text, kernel));
    return hl_text_append(text, "#line 1\n%s", hl_text_on(kernel, part)->source);
}

halo_status hl_write_options(hl_text *text, const hl_user_kernel *kernel, const hl_part *part)
{
    static const char old[] = "-cl-std=CL1.1";
    text->count = 0;
    HL_TRY(hl_text_append(text, "-cl-kernel-arg-info -DHALO_CPU_=%d -DHALO_STACKED_=%d %s",
                          hl_is_cpu(&part->device), part->device.needs_constant_width,
                          hl_text_on(kernel, part->local)->options));
    /* The library's text needs OpenCL C 1.2, which takes all of 1.1. */
    for (char *at = text->items; (at = strstr(at, old)) != NULL;) {
        at[strlen(old) - 1] = '2';
    }
    return HALO_OK;
}

halo_status hl_build_as_it_is(hl_kernel *built, const hl_user_kernel *kernel, hl_part *part,
                              const char *source, const char *options)
{
    const hl_kernel_text *text = hl_text_on(kernel, part->local);
    cl_program program = text->binary;
    if (program == NULL && kernel->is_single) {
        HL_TRY(hl_program_get_for_user(part, source, options, &program));
    } else if (program == NULL) {
        HL_TRY(hl_program_get(part, source, options, &program));
    }
    return hl_kernel_adopt(built, part, program, text->name);
}

/* A single-device kernel's group is kept in the order of its ids. */
static halo_status read_work_group(hl_user_kernel *kernel, const hl_kernel *built,
                                   const uint32_t given[3])
{
    const hl_device *device = &built->part->device;
    const hl_single *single = &kernel->single;
    const bool chosen = given[0] > 0 || given[1] > 0 || given[2] > 0;
    size_t required[3] = {0};
    uint64_t items = 1;
    HL_TRY(HL_CALL(device, clGetKernelWorkGroupInfo, built->handle, device->id,
                   CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL));
    for (uint32_t d = 0; d < 3; d++) {
        const uint32_t size = !kernel->is_single       ? given[d]
                              : d < single->dimensions ? given[single->axes[d]]
                                                       : 1;
        kernel->work_group[d] = chosen ? hl_max(size, 1) : (int64_t)required[d];
        HL_REQUIRE(required[d] == 0 || kernel->work_group[d] == (int64_t)required[d],
                   "work_group differs from the kernel's reqd_work_group_size");
        items = hl_multiply(items, (uint64_t)kernel->work_group[d]);
        if (items > device->largest_group ||
            kernel->work_group[d] > (int64_t)device->largest_group_side[d]) {
            return HL_FAIL(HALO_ERROR_LIMIT,
                           "work_group is beyond the limit of %s: %zu work-items, and %zu along %c",
                           device->name, device->largest_group, device->largest_group_side[d],
                           hl_axis_name((int)d));
        }
    }
    return HALO_OK;
}

static halo_status check_on_part(hl_user_kernel *kernel, hl_part *part,
                                 const halo_kernel_desc *desc, hl_text *source, hl_text *options)
{
    hl_kernel built = {0};
    source->count = 0;
    HL_TRY(hl_write_plain_source(source, kernel, part->local));
    HL_TRY(hl_write_options(options, kernel, part));
    /* This build is not launched, so all parts can share it. */
    kernel->is_single = false;
    halo_status status = hl_build_as_it_is(&built, kernel, part, source->items, options->items);
    if (status == HALO_OK) {
        status = hl_check_signature(kernel, &built, source->items, options->items);
    }
    if (status == HALO_OK) {
        status = read_work_group(kernel, &built, desc->work_group);
    }
    hl_kernel_free(&built);
    return status;
}

static halo_status scan(hl_user_kernel *kernel)
{
    HL_EACH (const hl_kernel_text, text, kernel->texts) {
        HL_TRY(hl_scan_source(text->source, text->options, text->name, kernel->is_single,
                              &kernel->source_facts));
    }
    /* Its types may come from an included file. */
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        kernel->source_facts.needs_tallies |= argument->reduction != NULL;
    }
    return HALO_OK;
}

halo_status hl_check_kernel(hl_user_kernel *kernel, const halo_kernel_desc *desc)
{
    halo_context *context = kernel->grid->context;
    const hl_source_facts known = kernel->source_facts;
    hl_text source = {0};
    hl_text options = {0};
    halo_status status = scan(kernel);
    for (uint32_t i = 0; status == HALO_OK && i < context->local_count; i++) {
        status = check_on_part(kernel, &context->parts[i], desc, &source, &options);
    }
    free(source.items);
    free(options.items);
    HL_TRY(status);
    if (kernel->is_single) {
        kernel->source_facts = known;
        return scan(kernel);
    }
    const hl_source_facts *facts = &kernel->source_facts;
    HL_REQUIRE(desc->stencil == NULL || !(facts->asks_launch || facts->asks_group),
               "stencil \"%s\" asks for work-item ids or sizes, which say nothing of its cell: use "
               "halo_x, halo_y and halo_z",
               kernel->name);
    HL_REQUIRE(!facts->asks_global_id,
               "kernel \"%s\" calls get_global_id, which says nothing of its cell, since the loop "
               "launches it in several boxes: use halo_global(launch, halo_locate(launch))",
               kernel->name);
    HL_REQUIRE(
        !desc->flat && !desc->part_array && desc->first_id == NULL && desc->axes == NULL,
        "kernel \"%s\" is no single-device kernel, and so takes no flat, part_array, first_id "
        "or axes",
        kernel->name);
    return HALO_OK;
}
