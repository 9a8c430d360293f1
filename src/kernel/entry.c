/* Writing a generated kernel. For `heat(u, v)` and then `add(v, total)`, it is in essence:
 *
 *     #define kernel static inline
 *     ... the user's source ...
 *     kernel void halo_entry_(halo_launch here, global const uint4 *restrict b0, halo_layout l0,
 *                             global uint4 *restrict b1, halo_layout l1, global void *b2)
 *     {
 *         const halo_layout at0 = halo_known_(l0, 4256, 1, 4224, ...);
 *         halo_sum_ r2 = halo_open_sum_(...);
 *         HALO_SWEEP_(heat(here, b0, at0, b1, at1); add(here, b1, at1, &r2);, halo_settle_(&r2);)
 *         halo_close_sum_(&r2, ..., b2);
 *     }
 *
 * Pointers are declared as `uint4 *` since that tells a compiler that they are aligned. */
#include "entry.cl.h"
#include "errand.cl.h"
#include "graph/group.h"
#include "kernel/launcher.h"
#include "kernel/single.h"
#include "pieces.cl.h"

typedef struct {
    hl_launcher *launcher;
    const hl_step *step;
    const hl_stage *group;
    uint32_t part;
    hl_text *text;
} writer;

#define WRITE(out, ...) HL_TRY(hl_text_append((out)->text, __VA_ARGS__))

static halo_status bind(const writer *out, hl_binding binding)
{
    return HL_PUSH(out->launcher->parts[out->part].bindings, binding);
}

static halo_status bind_value(const writer *out, const void *address, size_t size)
{
    return bind(out, (hl_binding){HL_VALUE, size, .address = address});
}

static halo_status bind_use(const writer *out, const hl_use *use, bool with_layout)
{
    HL_TRY(bind(out, (hl_binding){HL_BUFFER, sizeof(cl_mem), .use = use, .buffer = use->buffer}));
    return with_layout ? bind(out, (hl_binding){HL_LAYOUT, sizeof(hl_layout_argument), .use = use})
                       : HALO_OK;
}

static halo_status bind_argument(const writer *out, const hl_argument *argument)
{
    if (argument->kind == HALO_ARG_VALUE) {
        return bind_value(out, hl_value_on(argument, out->part), argument->size);
    }
    return bind(out, (hl_binding){argument->kind == HALO_ARG_STEP ? HL_STEP : HL_LOCAL,
                                  .size = argument->size});
}

halo_status hl_bind_directly(hl_launcher *launcher, uint32_t part)
{
    const writer *out = &(writer){launcher, .part = part};
    const hl_stage *member = launcher->group->members.items[0];
    const hl_use *use = member->uses.items;
    const bool takes_launch = !member->kernel->is_single;
    if (takes_launch) {
        HL_TRY(bind_value(out, NULL, HL_PLAIN_LAUNCH_BYTES));
    }
    HL_EACH (const hl_argument, argument, member->kernel->arguments) {
        if (argument->field != NULL || argument->buffers != NULL) {
            const size_t index = hl_use_in_group(launcher->group, use++);
            HL_TRY(bind_use(out, &launcher->group->uses.items[index],
                            argument->field != NULL && takes_launch));
        } else {
            HL_TRY(bind_argument(out, argument));
        }
    }
    return HALO_OK;
}

static const hl_argument *argument_of(const hl_stage *kernel, const hl_use *use)
{
    return &kernel->kernel->arguments.items[use->arg];
}

static bool in_registers(const writer *out, const hl_use *use)
{
    return use->contributes != HALO_OP_COPY && out->group->facts.shapes->in_registers;
}

static bool is_aligned(const writer *out, const hl_use *use)
{
    return use->field != NULL && use->field->layouts[out->part].alignment == HL_WIDEST_WORD;
}

/* Only a buffer of the user's own can be `constant`, and no two arguments share its use. */
static const char *space_of(const writer *out, size_t index)
{
    HL_EACH (hl_stage *const, member, out->group->members) {
        HL_EACH (const hl_use, use, (*member)->uses) {
            if (argument_of(*member, use)->is_constant &&
                hl_use_in_group(out->group, use) == index) {
                return "constant";
            }
        }
    }
    return "global";
}

/* The group's use of the field that an errand moves at this place, or the number of its uses. */
static size_t use_of_exchanged(const writer *out, hl_errand errand, size_t place)
{
    const hl_node *exchange = out->launcher->exchanges[errand];
    if (exchange == NULL || place >= exchange->stage->uses.count) {
        return out->group->uses.count;
    }
    const hl_use moved = {
        .buffer = hl_node_buffer(out->step, exchange, &exchange->stage->uses.items[place])};
    return hl_use_in_group(out->group, &moved);
}

static halo_status write_buffer_parameter(const writer *out, size_t index)
{
    const hl_use *use = &out->group->uses.items[index];
    const hl_operand *operand = &out->step->operands.items[use->buffer];
    bool is_const = !use->writes && use->contributes == HALO_OP_COPY;
    for (size_t p = 0; p < HL_PACK_BUFFERS; p++) {
        is_const = is_const && use_of_exchanged(out, HL_UNPACKING, p) != index;
    }
    WRITE(out, ",\n    %s %s%s *%shalo_b%zu", space_of(out, index), is_const ? "const " : "",
          is_aligned(out, use) ? "uint4" : "void",
          operand->sharing == HL_OWN_MEMORY ? "restrict " : "", index);
    if (use->field != NULL) {
        WRITE(out, ", const halo_layout halo_l%zu", index);
    }
    return bind_use(out, use, use->field != NULL);
}

/* A field that the kernels use must be moved through the same pointer, which is `restrict`. */
static halo_status write_errand_parameters(const writer *out, hl_errand errand)
{
    const hl_node *exchange = out->launcher->exchanges[errand];
    const hl_errand_table *table = &out->launcher->parts[out->part].tables[errand];
    WRITE(out, ",\n    int8 halo_untouched%d", errand);
    HL_TRY(bind(out, (hl_binding){errand == HL_UNPACKING ? HL_UNPACKED : HL_VALUE, sizeof(cl_int8),
                                  .address = &table->untouched}));
    for (size_t p = 0; p < (size_t)hl_size_of_errand(exchange, errand).buffers; p++) {
        if (use_of_exchanged(out, errand, p) < out->group->uses.count) {
            continue;
        }
        const bool is_field = p < exchange->stage->uses.count;
        WRITE(out, ", global %svoid *halo_p%d_%zu",
              is_field == (errand == HL_PACKING) ? "const " : "", errand, p);
        if (is_field) {
            const hl_use *use = &exchange->stage->uses.items[p];
            HL_TRY(bind(out, (hl_binding){HL_BUFFER, sizeof(cl_mem), .use = use,
                                          .buffer = hl_node_buffer(out->step, exchange, use)}));
        } else {
            HL_TRY(bind_value(out, table->messages[p], sizeof(cl_mem)));
        }
    }
    return HALO_OK;
}

static halo_status write_listing(const writer *out, hl_errand errand)
{
    const hl_node *exchange = out->launcher->exchanges[errand];
    if (exchange == NULL) {
        return HALO_OK;
    }
    const hl_errand_size size = hl_size_of_errand(exchange, errand);
    const hl_node *before = errand == HL_PACKING ? out->launcher->exchanges[HL_UNPACKING] : NULL;
    const hl_surroundings near = hl_surroundings_of(out->step, out->group, exchange->stage);
    const int64_t vectors[][3] = {{near.scale[0].above, near.scale[1].above, near.scale[2].above},
                                  {near.scale[0].below, near.scale[1].below, near.scale[2].below},
                                  {near.reach[0], near.reach[1], near.reach[2]}};
    WRITE(out, "    local halo_move_ halo_moves%d[%" PRId64 "];\n", errand, size.moves);
    WRITE(out, "    const int halo_count%d = halo_list_moves_(halo_here, halo_me, %d", errand,
          errand == HL_UNPACKING);
    for (size_t v = 0; v < HL_COUNT(vectors); v++) {
        WRITE(out, ", (int3)(%" PRId64 ", %" PRId64 ", %" PRId64 ")", vectors[v][0], vectors[v][1],
              vectors[v][2]);
    }
    WRITE(out, ", halo_untouched%d, halo_table + %" PRId64 ", halo_moves%d);\n", errand,
          hl_size_of_errand(before, HL_UNPACKING).moves, errand);
    return HALO_OK;
}

static halo_status write_moving(const writer *out, hl_errand errand)
{
    const hl_errand_size size = hl_size_of_errand(out->launcher->exchanges[errand], errand);
    if (size.moves == 0) {
        return HALO_OK;
    }
    WRITE(out, "    halo_make_moves_(%d, halo_moves%d, halo_count%d", errand == HL_UNPACKING,
          errand, errand);
    for (size_t p = 0; p < HL_PACK_BUFFERS; p++) {
        const size_t use = use_of_exchanged(out, errand, p);
        if (use < out->group->uses.count) {
            WRITE(out, ", (global void *)halo_b%zu", use);
        } else if (p < (size_t)size.buffers) {
            WRITE(out, ", (global void *)halo_p%d_%zu", errand, p);
        } else {
            WRITE(out, ", 0");
        }
    }
    WRITE(out, ");\n");
    return HALO_OK;
}

static halo_status write_parameters(const writer *out)
{
    WRITE(out, "__kernel void " HL_ENTRY_NAME "(const halo_launch halo_given");
    HL_TRY(bind_value(out, NULL, sizeof(hl_launch_argument)));
    if (out->launcher->in_pieces) {
        WRITE(out, ", const halo_pieces_ halo_pieces");
        HL_TRY(bind_value(out, NULL, sizeof(hl_piece[6])));
    }
    for (size_t u = 0; u < out->group->uses.count; u++) {
        HL_TRY(write_buffer_parameter(out, u));
    }
    for (size_t m = 0; m < out->group->members.count; m++) {
        const hl_user_kernel *kernel = out->group->members.items[m]->kernel;
        for (size_t a = 0; a < kernel->arguments.count; a++) {
            const hl_argument *argument = &kernel->arguments.items[a];
            if (argument->type != NULL) {
                WRITE(out, ",\n    %s halo_v%zu_%zu", argument->type, m, a);
                HL_TRY(bind_argument(out, argument));
            }
        }
    }
    for (hl_errand errand = 0; errand < HL_ERRANDS; errand++) {
        if (out->launcher->exchanges[errand] != NULL) {
            HL_TRY(write_errand_parameters(out, errand));
        }
    }
    const cl_mem *moves = &out->launcher->parts[out->part].moves;
    if (*moves != NULL) {
        WRITE(out, ",\n    global const halo_move_ *restrict halo_table");
        HL_TRY(bind_value(out, moves, sizeof *moves));
    }
    if (out->group->facts.points != NULL) {
        WRITE(out, ",\n    global const halo_point_ *halo_points");
        HL_TRY(
            bind_value(out, &hl_first_kernel(out->group)->point_tables[out->part], sizeof(cl_mem)));
    }
    /* NVIDIA's compiler moves a parameter that is changed to the stack, which is ten times slower.
     */
    WRITE(out,
          ")\n{\n    halo_launch halo_here = halo_given;\n    const halo_item_ halo_me = %s;\n",
          out->launcher->in_pieces ? "halo_enter_piece_(&halo_here, halo_pieces)"
                                   : "halo_find_item_(&halo_here)");
    return HALO_OK;
}

/* Small blocks get no constants but for a stride of 1, so that they share a build. */
static halo_status write_layout(const writer *out, const halo_field *field, size_t index)
{
    const hl_layout *layout = &field->layouts[out->part];
    const bool is_known = out->group->facts.shapes->has_constants;
    WRITE(out, "    const halo_layout halo_at%zu = halo_known_(halo_l%zu, %" PRId64 "L", index,
          index, is_known ? layout->offset : -1);
    for (int dimension = 0; dimension < HL_DIMENSIONS; dimension++) {
        const int64_t stride = layout->stride[dimension];
        WRITE(out, ", %" PRId64 "L", is_known || (dimension == 0 && stride == 1) ? stride : -1);
    }
    WRITE(out, ");\n");
    return HALO_OK;
}

static halo_status write_set_up(const writer *out, size_t index)
{
    const hl_use *use = &out->group->uses.items[index];
    if (use->field != NULL) {
        HL_TRY(write_layout(out, use->field, index));
    } else if (in_registers(out, use) && use->contributes == HALO_OP_SUM) {
        WRITE(out,
              "    local ulong halo_t%zu[HALO_ROWS_];\n"
              "    halo_sum_ halo_r%zu = halo_open_sum_(halo_t%zu, halo_b%zu);\n",
              index, index, index, index);
    } else if (in_registers(out, use)) {
        WRITE(out, "    halo_%s_ halo_r%zu = {0, 0};\n",
              use->contributes == HALO_OP_MIN ? "min" : "max", index);
    }
    return HALO_OK;
}

/* A single-device kernel gets its sizes as values. As constants they let loads be widened. */
static halo_status write_value(const writer *out, const hl_argument *argument, size_t m, size_t a)
{
    if (!argument->is_fixed) {
        WRITE(out, ", halo_v%zu_%zu", m, a);
        return HALO_OK;
    }
    int32_t value = 0;
    int64_t wide_value = 0;
    const bool is_wide = argument->size == sizeof wide_value;
    memcpy(is_wide ? (void *)&wide_value : &value, hl_value_on(argument, out->part),
           argument->size);
    WRITE(out, ", (%s)%" PRIu64 "UL", argument->type, (uint64_t)(is_wide ? wide_value : value));
    return HALO_OK;
}

static halo_status write_buffer(const writer *out, const hl_stage *member, const hl_use *use)
{
    const size_t index = hl_use_in_group(out->group, use);
    const char *space = space_of(out, index);
    if (in_registers(out, use)) {
        WRITE(out, ", &halo_r%zu", index);
    } else if (use->field == NULL) {
        WRITE(out, ", (%s void *)halo_b%zu", space, index);
    } else if (!member->kernel->is_single) {
        WRITE(out, ", (%s void *)halo_b%zu, halo_at%zu", space, index, index);
    } else {
        WRITE(out, ", (%s void *)((%s char *)halo_b%zu", space, space, index);
        HL_TRY(hl_write_shift(out->text, member, use->field, index));
        WRITE(out, ")");
    }
    return HALO_OK;
}

static halo_status write_call(const writer *out, size_t m)
{
    const hl_stage *member = out->group->members.items[m];
    const hl_use *use = member->uses.items;
    WRITE(out, "        ");
    if (member->kernel->is_single) {
        HL_TRY(hl_write_single_call(out->text, member, out->part));
    } else {
        WRITE(out, "%s(halo_here", member->kernel->texts.items->name);
    }
    for (size_t a = 0; a < member->kernel->arguments.count; a++) {
        const hl_argument *argument = &member->kernel->arguments.items[a];
        if (argument->type != NULL) {
            HL_TRY(write_value(out, argument, m, a));
        } else {
            HL_TRY(write_buffer(out, member, use++));
        }
    }
    WRITE(out, ");\n");
    return HALO_OK;
}

static halo_status write_after_tile(const writer *out)
{
    const hl_stage *group = out->group;
    for (size_t u = 0; u < group->uses.count; u++) {
        if (in_registers(out, &group->uses.items[u]) &&
            group->uses.items[u].contributes == HALO_OP_SUM) {
            WRITE(out, "        halo_settle_(&halo_r%zu);\n", u);
        }
    }
    return HALO_OK;
}

static halo_status write_closing(const writer *out)
{
    const char *shared = "    local halo_accumulator_ halo_shared[HALO_GROUP_ITEMS_];\n";
    for (size_t u = 0; u < out->group->uses.count; u++) {
        const hl_use *use = &out->group->uses.items[u];
        if (in_registers(out, use) && use->contributes == HALO_OP_SUM) {
            WRITE(out, "%s    halo_close_sum_(&halo_r%zu, halo_shared, halo_b%zu);\n", shared, u,
                  u);
            shared = "";
        } else if (in_registers(out, use)) {
            WRITE(out, "    halo_close_extreme_(&halo_r%zu, halo_b%zu);\n", u, u);
        }
    }
    WRITE(out, "}\n");
    return HALO_OK;
}

/* Stencils have their helpers in common, and each has its own function, unless they are equal. */
static halo_status write_other_stencils(const writer *out)
{
    hl_stage *const *members = out->group->members.items;
    for (size_t m = 1; m < out->group->members.count; m++) {
        const hl_kernel_text *text = members[m]->kernel->texts.items;
        size_t first = 0;
        while (strcmp(members[first]->kernel->texts.items->name, text->name) != 0) {
            first++;
        }
        if (first == m) {
            WRITE(out, "%s", text->source + members[m]->kernel->shared_length);
        }
    }
    return HALO_OK;
}

/* The user's kernels become functions, since some compilers cannot call a kernel, and unused ones
 * then cost nothing. If they must stay kernels, they are at least inlined. */
static halo_status write_sources(const writer *out)
{
    const hl_user_kernel *kernel = hl_first_kernel(out->group);
    const hl_shape *shape = out->group->facts.shapes;
    const int64_t *tile = shape->tile;
    WRITE(out,
          "#define HALO_TILE_X_ %" PRId64 "\n#define HALO_TILE_Y_ %" PRId64
          "\n#define HALO_TILE_Z_ %" PRId64 "\n#define HALO_TILED_ %d\n#define HALO_QUEUE_ %" PRId64
          "\n#define HALO_SLOWEST_AXIS_ %u\n#define HALO_GROUP_ITEMS_ %d\n"
          "#define HALO_NARROWEST_GROUP_ %d\n",
          tile[0], tile[1], tile[2], hl_is_tiled(shape) || out->launcher->in_pieces,
          hl_min(tile[0] * tile[1] * tile[2] * shape->cells_per_item, 16), shape->dimensions - 1,
          HL_GROUP_ITEMS, HL_NARROWEST_GROUP);
    bool has_tallies = false;
    HL_EACH (hl_stage *const, member, out->group->members) {
        has_tallies |= (*member)->kernel->source_facts.needs_tallies;
    }
    HL_TRY(hl_write_prelude(out->text, kernel, shape, has_tallies));
    const bool in_pieces = out->launcher->in_pieces;
    WRITE(out, "%s%s%s#define __kernel %s\n#define kernel __kernel\n", entry_cl,
          in_pieces ? pieces_cl : "", in_pieces ? errand_cl : "",
          out->group->facts.stays_kernel ? "__kernel __attribute__((always_inline))"
                                         : "HALO_ALWAYS_");
    if (kernel->is_single) {
        HL_TRY(hl_write_callable(out->text, kernel));
    } else {
        WRITE(out, "#line 1\n%s", kernel->texts.items->source);
    }
    if (kernel->shared_length > 0) {
        HL_TRY(write_other_stencils(out));
    }
    WRITE(out, "\n\n#undef __kernel\n#line 1 \"generated\"\n");
    return HALO_OK;
}

halo_status hl_write_entry(hl_launcher *launcher, const hl_step *step, uint32_t part, hl_text *text)
{
    const writer *out = &(writer){launcher, step, launcher->group, part, text};
    HL_TRY(write_sources(out));
    HL_TRY(write_parameters(out));
    HL_TRY(write_listing(out, HL_UNPACKING));
    HL_TRY(write_listing(out, HL_PACKING));
    HL_TRY(write_moving(out, HL_UNPACKING));
    for (size_t u = 0; u < out->group->uses.count; u++) {
        HL_TRY(write_set_up(out, u));
    }
    WRITE(out, "    HALO_SWEEP_%s(\n", out->group->facts.points != NULL ? "POINTS_" : "");
    for (size_t m = 0; m < out->group->members.count; m++) {
        HL_TRY(write_call(out, m));
    }
    WRITE(out, "    ,\n");
    HL_TRY(write_after_tile(out));
    WRITE(out, "    )\n");
    HL_TRY(write_moving(out, HL_PACKING));
    return write_closing(out);
}
