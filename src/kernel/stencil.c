/* Writing the kernel around a stencil. For "v(0) = w * u(-1);" it is in essence:
 *
 *     kernel void halo_stencil_HASH(halo_launch launch, global const float *f_u, halo_layout at_u,
 *                                   global float *f_v, halo_layout at_v, const float w)
 *     {
 *         const halo_cell cell = halo_locate(launch);
 *     #define u(x) (+f_u[halo_index(at_u, cell) + x * at_u.x])
 *     #define v(x) f_v[halo_index(at_v, cell) + x * at_v.x]
 *         v(0) = w * u(-1);
 *     }
 */
#include "kernel/stencil.h"

#include "cl/queue.h"
#include "kernel/parameter.h"
#include "stencil.cl.h"

#include <stdio.h>

enum {
    FAULT_BITS = 14 /* per index: see stencil.cl */
};

#define WRITE(out, ...) HL_TRY(hl_text_append(&(out)->text, __VA_ARGS__))

static const char *type_of(const hl_argument *argument)
{
    const bool is_wide = argument->size == sizeof(cl_long);
    if (argument->declared != NULL) {
        return argument->declared;
    }
    if (argument->field != NULL) {
        return hl_name_of_type(argument->field->type);
    }
    if (argument->kind == HALO_ARG_STEP) {
        return "ulong";
    }
    if (argument->kind == HALO_ARG_RESULT) {
        return "double";
    }
    if (argument->given_kind == HALO_ARG_FLOAT) {
        return is_wide ? "double" : "float";
    }
    return argument->given_kind != HALO_ARG_INTEGER ? NULL : is_wide ? "long" : "int";
}

static halo_status require_halves(const hl_user_kernel *kernel, const char *name)
{
    const halo_context *context = kernel->grid->context;
    for (uint32_t part = 0; part < context->local_count; part++) {
        const hl_device *device = &context->parts[part].device;
        if (!device->has_half) {
            return HL_FAIL(HALO_ERROR_UNSUPPORTED,
                           "stencil \"%s\" takes \"%s\", a field of halves, but %s lacks "
                           "cl_khr_fp16: use floats, or a kernel with vload_half and vstore_half",
                           kernel->name, name, device->name);
        }
    }
    return HALO_OK;
}

static halo_status write_parameter(hl_stencil *out, const hl_argument *argument)
{
    static const char *const contributions[] = {
        [HALO_OP_SUM] = "halo_sum", [HALO_OP_MIN] = "halo_min", [HALO_OP_MAX] = "halo_max"};
    const char *name = argument->name;
    const char *type = type_of(argument);
    const bool writes = hl_is_written(argument) || argument->kind == HALO_ARG_BUFFERS;
    /* The build log then tells whose name or type the compiler refuses. */
    WRITE(out, ",\n#line 1 \"the argument %s\"\n", name);
    if (hl_contribution(argument) != HALO_OP_COPY) {
        WRITE(out, "    %s %s%s", contributions[hl_contribution(argument)],
              hl_is_variable(argument) ? "halo_next_" : "", name);
        return HALO_OK;
    }
    HL_REQUIRE(type != NULL,
               "stencil \"%s\" needs the type of \"%s\" to declare it, as in \"float %s\"",
               out->kernel->name, name, name);
    if (argument->kind == HALO_ARG_RESULT) {
        HL_REQUIRE(strcmp(type, "float") == 0 || strcmp(type, "double") == 0,
                   "\"%s\" is a reduction's result, so its type must be float or double", name);
        WRITE(out, "    halo_result halo_r_%s", name);
    } else if (argument->field != NULL) {
        if (strcmp(type, "half") == 0) {
            HL_TRY(require_halves(out->kernel, name));
        }
        WRITE(out, "    global %s%s *halo_f_%s, const halo_layout halo_at_%s",
              writes ? "" : "const ", type, name, name);
    } else if (argument->buffers != NULL) {
        WRITE(out, "    global %s%s *%s", writes ? "" : "const ", type, name);
    } else {
        WRITE(out, "    const %s %s", type, name);
    }
    return HALO_OK;
}

static halo_status write_limits(hl_stencil *out, size_t arg)
{
    const hl_argument *argument = &out->kernel->arguments.items[arg];
    const halo_field *field = argument->field;
    const hl_field_limits *limits = &out->limits[arg];
    WRITE(out, "    const halo_limits_ halo_limits_%s = {", argument->name);
    HL_EACH_AXIS (axis) {
        const bool stores_ghosts = !hl_is_written(argument) && !field->no_physical_ghosts[axis];
        const int64_t beyond = stores_ghosts ? field->ghost[axis][1] : 0;
        const bool has_sides = out->facts->sides != 0;
        WRITE(out,
              "{halo_side == %u ? %" PRId64 " : 0, halo_side == %u ? %" PRId64 " : 0, %" PRId64
              "}, ",
              has_sides ? hl_side_bit(axis, 1) : 0, limits->low[axis],
              has_sides ? hl_side_bit(axis, 0) : 0, limits->high[axis],
              limits->meets_edge[axis] ? beyond : -1);
    }
    WRITE(out, "%u, %zu};\n", field->components, arg);
    return HALO_OK;
}

/* The comma makes a field that is only read no lvalue, and the "| 0" refuses an offset such as 0.5.
 */
static halo_status write_field(hl_stencil *out, size_t arg)
{
    static const char *const parameters[] = {"halo_i", "halo_i, halo_j", "halo_i, halo_j, halo_k"};
    static const char *const offsets[] = {"(halo_i) | 0, 0, 0", "(halo_i) | 0, (halo_j) | 0, 0",
                                          "(halo_i) | 0, (halo_j) | 0, (halo_k) | 0"};
    const hl_argument *argument = &out->kernel->arguments.items[arg];
    const hl_field_limits *limits = &out->limits[arg];
    const char *name = argument->name;
    const uint32_t last = out->kernel->grid->partition.dimensions - 1;
    const bool has_components = argument->field->components > 1;
    WRITE(out, "    const halo_cell halo_cell_%s = {", name);
    HL_EACH_AXIS (axis) {
        WRITE(out, "halo_own.%c * %" PRId64 " / %" PRId64 ", ", hl_axis_name(axis),
              limits->scale[axis].above, limits->scale[axis].below);
    }
    WRITE(out, "1};\n");
    if (limits->is_checked) {
        HL_TRY(write_limits(out, arg));
    }
    WRITE(out, "#define %s(%s%s) (%shalo_f_%s[%s(halo_at_%s, halo_cell_%s, %s, %s", name,
          parameters[last], has_components ? ", halo_c" : "",
          hl_is_written(argument) ? "" : "(void)0, ", name,
          limits->is_checked ? "halo_checked_" : "halo_element_", name, name, offsets[last],
          has_components ? "(halo_c) | 0" : "0");
    if (limits->is_checked) {
        WRITE(out, ", halo_limits_%s, &halo_fault", name);
    }
    WRITE(out, ")])\n");
    return HALO_OK;
}

/* Wrapping has a branch, which keeps the loads of a tile's cells from being in flight together. */
static halo_status write_global_index(hl_stencil *out, int axis)
{
    const char name = hl_axis_name(axis);
    WRITE(out, "    const long halo_unwrapped_%c = halo_where.%c.block_origin + halo_own.%c;\n",
          name, name, name);
    if (out->kernel->grid->partition.periodic[axis]) {
        WRITE(out, "    const long halo_%c = halo_wrap_(halo_where.%c, halo_own.%c);\n", name, name,
              name);
    } else {
        WRITE(out, "    const long halo_%c = halo_unwrapped_%c;\n", name, name);
    }
    return HALO_OK;
}

static halo_status write_opening(hl_stencil *out)
{
    WRITE(out, "(const halo_launch halo_where");
    HL_EACH (const hl_argument, argument, out->kernel->arguments) {
        HL_TRY(write_parameter(out, argument));
    }
    WRITE(out,
          ")\n#line 1 \"generated\"\n{\n    const halo_cell halo_own = halo_locate(halo_where);\n"
          "    if (halo_own.count == 0) {\n        return;\n    }\n"
          "    const int halo_side = %s;\n    ulong halo_fault = 0;\n",
          out->facts->sides != 0 ? "(int)halo_where.side" : "0");
    if (out->facts->points != NULL) {
        WRITE(out, "    const long halo_point = halo_point_of_(halo_where);\n");
    }
    HL_EACH_AXIS (axis) {
        HL_TRY(write_global_index(out, axis));
    }
    for (size_t arg = 0; arg < out->desc->arg_count; arg++) {
        const hl_argument *argument = &out->kernel->arguments.items[arg];
        if (argument->field != NULL) {
            HL_TRY(write_field(out, arg));
        } else if (argument->kind == HALO_ARG_RESULT) {
            WRITE(out, "    %s%s %s = halo_r_%s->f%d;\n", hl_is_variable(argument) ? "" : "const ",
                  type_of(argument), argument->name, argument->name,
                  strcmp(type_of(argument), "float") == 0 ? 32 : 64);
        }
    }
    return HALO_OK;
}

/* The first cell that the kernel covers, or an empty box. */
static hl_box first_covered(const hl_user_kernel *kernel, const hl_kernel_facts *facts)
{
    const hl_partition *partition = &kernel->grid->partition;
    const hl_box box =
        facts->has_box ? facts->box : hl_partition_points(partition, facts->staggered);
    hl_box cells = hl_partition_has_gaps(partition) && facts->points == NULL ? (hl_box){0} : box;
    for (uint32_t part = 0; part < partition->part_count && hl_box_volume(&cells) == 0; part++) {
        const hl_box block = hl_partition_block(partition, part);
        cells = hl_box_intersection(&block, &box);
    }
    return hl_box_volume(&cells) > 0 ? hl_box_of_cell(cells.low) : cells;
}

/* A variable is a maximum to which one cell alone contributes. */
static halo_status write_closing(hl_stencil *out)
{
    const hl_box first = first_covered(out->kernel, out->facts);
    HL_EACH (const hl_argument, argument, out->kernel->arguments) {
        if (argument->field != NULL) {
            WRITE(out, "#undef %s\n", argument->name);
        } else if (hl_is_variable(argument) && argument->kind == HALO_ARG_RESULT) {
            if (out->facts->points != NULL) {
                WRITE(out, "    if (halo_point == 0) {\n");
            } else {
                WRITE(out,
                      "    if (halo_unwrapped_x == %" PRId64 " && halo_unwrapped_y == %" PRId64
                      " && halo_unwrapped_z == %" PRId64 ") {\n",
                      first.low[0], first.low[1], first.low[2]);
            }
            WRITE(out, "        halo_contribute(halo_next_%s, %s);\n    }\n", argument->name,
                  argument->name);
        }
    }
    if (out->kernel->checks_accesses) {
        WRITE(out, "    if (halo_fault != 0) {\n        *(global ulong *)halo_faults = "
                   "halo_fault;\n    }\n");
    }
    WRITE(out, "}\n");
    return HALO_OK;
}

/* Stencils with the same helpers can be fused, so each function is named after its text. A body
 * with macros of its own would change those after it, so it counts as one of the helpers. */
static halo_status write_source(hl_stencil *out)
{
    const halo_kernel_desc *desc = out->desc;
    hl_text *source = &out->source;
    char name[32];
    HL_TRY(write_opening(out));
    WRITE(out,
          "#define return goto halo_end\n    {\n#line 1 \"stencil\"\n%s\n\n;   }\n#undef "
          "return\nhalo_end:;\n",
          desc->stencil);
    HL_TRY(write_closing(out));
    (void)snprintf(name, sizeof name, "halo_stencil_%016" PRIx64, hl_hash_text(0, out->text.items));
    HL_TRY(hl_text_append(source, "%s#line 1 \"helpers\"\n%s\n\n", stencil_cl,
                          desc->source != NULL ? desc->source : ""));
    out->kernel->shared_length = source->count;
    HL_TRY(hl_text_append(source, "kernel void %s%s", name, out->text.items));
    for (size_t t = out->body; t < out->code.tokens.count; t++) {
        const hl_token word = out->code.tokens.items[t];
        if (word.in_directive && HL_IS_ANY(word, "define", "undef")) {
            out->kernel->shared_length = source->count;
        }
    }
    return hl_add_text(out->kernel, source->items, desc->options, name);
}

/* Adds what the variables and the checks need. A stencil of variables alone runs once. */
static halo_status add_arguments(hl_stencil *out)
{
    hl_user_kernel *kernel = out->kernel;
    hl_kernel_facts *facts = out->facts;
    const hl_box first = first_covered(kernel, facts);
    for (size_t arg = 0; arg < out->desc->arg_count; arg++) {
        const hl_argument given = kernel->arguments.items[arg];
        kernel->checks_accesses |= out->limits[arg].is_checked;
        if (!hl_is_variable(&given)) {
            continue;
        }
        HL_REQUIRE(hl_box_volume(&first) > 0,
                   "stencil \"%s\" has no cell or point, and so could give \"%s\" no value",
                   kernel->name, given.name);
        HL_TRY(hl_add_argument(kernel, &(halo_arg){HALO_ARG_MAX, .value = given.reduction}));
        hl_argument *next = &kernel->arguments.items[kernel->arguments.count - 1];
        next->given_kind = HALO_ARG_VARIABLE;
        HL_TRY(hl_copy_string(&next->name, given.name));
        facts->contributes = true;
        if (kernel->leading_field == NULL && !facts->has_box) {
            facts->box = first;
            facts->has_box = true;
        }
    }
    if (!kernel->checks_accesses) {
        return HALO_OK;
    }
    HL_TRY(hl_add_argument(kernel,
                           &(halo_arg){HALO_ARG_ARRAY, NULL, &(uint64_t){0}, sizeof(uint64_t)}));
    hl_argument *word = &kernel->arguments.items[kernel->arguments.count - 1];
    HL_TRY(hl_copy_string(&word->declared, "ulong"));
    return hl_copy_string(&word->name, "halo_faults");
}

/* Only the user can tell how far a computed offset goes. */
static int64_t find_radius(const hl_stencil *stencil)
{
    int64_t radius = stencil->desc->radius;
    HL_EACH (const hl_access, access, stencil->accesses) {
        const hl_argument *argument = &stencil->kernel->arguments.items[access->arg];
        HL_EACH_AXIS (axis) {
            if (access->is_computed[axis] && !hl_is_written(argument) &&
                stencil->desc->radius == 0) {
                return 0;
            }
            radius = hl_max(radius, argument->offsets.reach[axis]);
        }
    }
    return radius;
}

static bool reads_around_what_it_writes(const hl_user_kernel *kernel)
{
    HL_EACH (const hl_argument, read, kernel->arguments) {
        HL_EACH (const hl_argument, written, kernel->arguments) {
            if (read->kind == HALO_ARG_READ && hl_is_written(written) &&
                written->field == read->field) {
                return true;
            }
        }
    }
    return false;
}

halo_status hl_write_stencil(hl_stencil *stencil)
{
    hl_kernel_facts *facts = stencil->facts;
    HL_TRY(hl_check_coverage(stencil));
    for (uint32_t arg = 0; arg < stencil->desc->arg_count; arg++) {
        if (stencil->kernel->arguments.items[arg].field != NULL) {
            HL_TRY(hl_limit_accesses(stencil, arg));
        }
    }
    facts->radius = find_radius(stencil);
    facts->in_layers = facts->sides != 0 && reads_around_what_it_writes(stencil->kernel);
    HL_TRY(add_arguments(stencil));
    return write_source(stencil);
}

/* The word is cleared again, so that the next run is judged by itself. */
static halo_status take_fault(hl_part *part, cl_mem word, uint64_t *fault)
{
    const hl_label label = {"check", "stencil"};
    HL_TRY(HL_ENQUEUE(&part->compute, NULL, label, clEnqueueReadBuffer, word, CL_TRUE, 0,
                      sizeof *fault, fault));
    if (*fault == 0) {
        return HALO_OK;
    }
    return HL_ENQUEUE(&part->compute, NULL, label, clEnqueueWriteBuffer, word, CL_TRUE, 0,
                      sizeof *fault, &(uint64_t){0});
}

halo_status hl_check_stencil_run(const hl_user_kernel *kernel)
{
    halo_context *context = kernel->grid->context;
    const cl_mem *words = kernel->arguments.items[kernel->arguments.count - 1].buffers;
    uint64_t fault = 0;
    for (uint32_t part = 0; part < context->local_count; part++) {
        uint64_t found = 0;
        HL_TRY(take_fault(&context->parts[part], words[part], &found));
        fault = fault != 0 ? fault : found;
    }
    if (fault == 0) {
        return HALO_OK;
    }
    hl_access access = {0};
    for (int place = HL_DIMENSIONS; place-- > 0; fault >>= FAULT_BITS) {
        access.at[place] = (int64_t)(fault % (1U << FAULT_BITS)) - (1 << (FAULT_BITS - 1));
    }
    access.arg = (uint32_t)fault - 1;
    return hl_refuse_access(kernel, &access);
}
