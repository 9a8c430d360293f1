/* Buffers that the user made may overlap each other, or the library's. The graph must then keep the
 * order of stages that seem to have nothing in common. */
#include "loop/loop.h"

static bool is_swapped(const hl_step *step, uint32_t operand)
{
    HL_EACH (const hl_stage, stage, step->stages) {
        if (hl_name_across(stage, operand) != operand) {
            return true;
        }
    }
    return false;
}

/* A kernel keeps its HALO_ARG_BUFFERS buffer, while a swap gives the field another. */
static halo_status refuse_swapped_buffer(const hl_step *step, uint32_t own, uint32_t field)
{
    if (!step->strict || step->operands.items[own].is_field || !is_swapped(step, field)) {
        return HALO_OK;
    }
    HL_EACH (const hl_stage, stage, step->stages) {
        HL_EACH (const hl_use, use, stage->uses) {
            HL_REQUIRE(
                use->operand != own,
                "args[%u] of kernel \"%s\" is a HALO_ARG_BUFFERS buffer that belongs to a "
                "field which the loop swaps, so it would be the wrong one after a swap: pass "
                "the field itself",
                use->arg, stage->name);
        }
    }
    return HALO_OK;
}

/* Whether the first cell of `a` is a component of the first cell of `b`. */
static bool starts_in(const halo_field *a, uint64_t a_start, const halo_field *b, uint64_t b_start,
                      uint32_t part)
{
    const hl_layout *layout = &b->layouts[part];
    const uint64_t first = a_start + (uint64_t)a->layouts[part].offset * a->element_size;
    for (int64_t c = 0; c < b->components; c++) {
        const int64_t element = layout->offset + c * layout->stride[HL_COMPONENT];
        if (first - (b_start + (uint64_t)element * b->element_size) < b->element_size) {
            return true;
        }
    }
    return false;
}

/* Fields may lie side by side in one buffer, or be interleaved, and have no point in common. */
static hl_sharing compare_points(const hl_binding *a, const hl_extent *a_memory,
                                 const hl_binding *b, const hl_extent *b_memory, uint32_t part)
{
    if (a->field == NULL || b->field == NULL) {
        return a->field != b->field ? HL_SAME_POINTS : HL_SAME_BUFFER;
    }
    return starts_in(a->field, a_memory->start, b->field, b_memory->start, part) ||
                   starts_in(b->field, b_memory->start, a->field, a_memory->start, part)
               ? HL_SAME_POINTS
               : HL_SAME_BUFFER;
}

static void raise_sharing(hl_operand *operand, hl_sharing sharing)
{
    operand->sharing = sharing > operand->sharing ? sharing : operand->sharing;
}

static halo_status compare_on_part(hl_schedule *schedule, const hl_part *part, hl_extent *extents)
{
    hl_step *step = &schedule->step;
    for (uint32_t a = 0; a < step->operands.count; a++) {
        const hl_binding *binding = &schedule->bindings.items[a];
        const cl_mem *buffers =
            binding->field != NULL ? binding->field->buffers : binding->own->buffers;
        extents[a] = (hl_extent){0};
        HL_TRY(buffers[part->local] != NULL
                   ? hl_find_extent(part, buffers[part->local], &extents[a])
                   : HALO_OK);
        for (uint32_t b = 0; b < a; b++) {
            if (hl_extents_overlap(&extents[a], &extents[b])) {
                const hl_sharing sharing = compare_points(
                    binding, &extents[a], &schedule->bindings.items[b], &extents[b], part->local);
                raise_sharing(&step->operands.items[a], sharing);
                raise_sharing(&step->operands.items[b], sharing);
                HL_TRY(refuse_swapped_buffer(step, a, b));
                HL_TRY(refuse_swapped_buffer(step, b, a));
            }
        }
    }
    return HALO_OK;
}

static halo_status find(const halo_loop *loop, hl_schedule *schedule, halo_field ***fields,
                        hl_extent **extents)
{
    const halo_context *context = loop->grid->context;
    uint32_t field_count = 0;
    bool any_foreign = false;
    HL_TRY(HL_NEW(*fields, schedule->bindings.count));
    HL_TRY(HL_NEW(*extents, schedule->bindings.count));
    HL_EACH (const hl_binding, binding, schedule->bindings) {
        any_foreign = any_foreign || binding->field == NULL || binding->field->wrapped;
        if (binding->field != NULL) {
            (*fields)[field_count++] = binding->field;
        }
    }
    for (uint32_t i = 0; any_foreign && i < context->local_count; i++) {
        HL_TRY(compare_on_part(schedule, &context->parts[i], *extents));
    }
    return loop->options.strict && field_count > 0 ? hl_check_aliasing(*fields, field_count)
                                                   : HALO_OK;
}

halo_status hl_find_aliases(const halo_loop *loop, hl_schedule *schedule)
{
    halo_field **fields = NULL;
    hl_extent *extents = NULL;
    const halo_status status = find(loop, schedule, &fields, &extents);
    free(fields);
    free(extents);
    return status;
}
