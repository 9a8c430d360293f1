/* Buffers that the user made may overlap each other, or the library's. The graph must then keep the
 * order of stages that seem to have nothing in common. */
#include "geometry/strides.h"
#include "loop/loop.h"

static const char subject[] = "loop's buffers";

/* A kernel keeps its HALO_ARG_BUFFERS buffer, while a swap gives the field another. */
static halo_status refuse_swapped_buffer(const hl_step *step, uint32_t own, uint32_t field)
{
    if (step->operands.items[own].field != NULL || !step->operands.items[field].is_swapped) {
        return HALO_OK;
    }
    HL_EACH (hl_stage *const, stage, step->stages) {
        HL_EACH (const hl_use, use, (*stage)->uses) {
            HL_REQUIRE(use->buffer != own,
                       "args[%u] of kernel \"%s\" is a buffer that belongs to \"%s\", which the "
                       "loop swaps, so it would be the wrong one after a swap: pass the field "
                       "itself",
                       use->arg, (*stage)->name, step->operands.items[field].field->name);
        }
    }
    return HALO_OK;
}

enum {
    BYTE_LOOPS = HL_DIMENSIONS + 1
};

/* Gives the loops over all bytes of a box of a field, and returns the place of the first. */
static int64_t list_bytes(const halo_field *field, const hl_layout *layout, const hl_box *box,
                          hl_strided_loop loops[BYTE_LOOPS])
{
    const int64_t size = field->element_size;
    int64_t first = layout->offset;
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        const int64_t extent = d < 3 ? hl_box_size(box, d) : field->components;
        loops[d] = (hl_strided_loop){extent, {extent > 1 ? layout->stride[d] * size : 0}};
        first += d < 3 ? box->low[d] * layout->stride[d] : 0;
    }
    loops[HL_DIMENSIONS] = (hl_strided_loop){size, {1}};
    return first * size;
}

/* Whether one of a's own points is stored in b, whose buffer starts `distance` bytes after a's. It
 * is if steps up from a's first byte and steps down from b's last can meet. */
static bool lies_in(const halo_field *a, const halo_field *b, int64_t distance, uint32_t part)
{
    hl_strided_loop loops[2 * BYTE_LOOPS];
    distance -= list_bytes(a, &a->layouts[part], &a->layouts[part].owned, loops);
    distance += list_bytes(b, &b->layouts[part], &b->layouts[part].stored, loops + BYTE_LOOPS);
    for (size_t i = BYTE_LOOPS; i < HL_COUNT(loops); i++) {
        distance += (loops[i].extent - 1) * loops[i].stride[0];
    }
    return hl_loops_may_reach(loops, HL_COUNT(loops), distance);
}

/* Fields may lie side by side in one buffer, or be interleaved, and have no point in common. */
static hl_sharing compare_points(const hl_operand *a, const hl_extent *a_memory,
                                 const hl_operand *b, const hl_extent *b_memory, uint32_t part)
{
    if (a->field == NULL || b->field == NULL) {
        return a->field != b->field ? HL_SAME_POINTS : HL_SAME_BUFFER;
    }
    const int64_t distance = (int64_t)b_memory->start - (int64_t)a_memory->start;
    return lies_in(a->field, b->field, distance, part) ||
                   lies_in(b->field, a->field, -distance, part)
               ? HL_SAME_POINTS
               : HL_SAME_BUFFER;
}

/* Swaps pass the memory round, so the whole family shares it. */
static void raise_sharing(hl_step *step, uint32_t operand, hl_sharing sharing)
{
    if (step->operands.items[operand].sharing >= sharing) {
        return;
    }
    HL_EACH (hl_operand, other, step->operands) {
        if (other->family == step->operands.items[operand].family && other->sharing < sharing) {
            other->sharing = sharing;
        }
    }
}

static halo_status add_aliases(hl_step *step, uint32_t a, uint32_t b)
{
    a = step->operands.items[a].family;
    b = step->operands.items[b].family;
    const hl_pair pair = {a < b ? a : b, a < b ? b : a};
    return a == b || hl_are_aliases(step, a, b) ? HALO_OK : HL_PUSH(step->aliases, pair);
}

static halo_status compare_on_part(hl_step *step, const hl_part *part, hl_extent *extents)
{
    const hl_operand *operands = step->operands.items;
    for (uint32_t a = 0; a < step->operands.count; a++) {
        const cl_mem *memory = hl_memory_of(&operands[a]);
        extents[a] = (hl_extent){0};
        if (memory[part->local] != NULL) {
            HL_TRY(hl_find_extent(part, memory[part->local], &extents[a]));
        }
        for (uint32_t b = 0; b < a; b++) {
            if (hl_extents_overlap(&extents[a], &extents[b])) {
                const hl_sharing sharing = compare_points(&operands[a], &extents[a], &operands[b],
                                                          &extents[b], part->local);
                raise_sharing(step, a, sharing);
                raise_sharing(step, b, sharing);
                if (sharing == HL_SAME_POINTS) {
                    HL_TRY(add_aliases(step, a, b));
                }
                HL_TRY(refuse_swapped_buffer(step, a, b));
                HL_TRY(refuse_swapped_buffer(step, b, a));
            }
        }
    }
    return HALO_OK;
}

static halo_status find(halo_loop *loop, halo_field ***fields, hl_extent **extents)
{
    const halo_context *context = loop->grid->context;
    uint32_t field_count = 0;
    bool any_foreign = false;
    HL_TRY(HL_NEW(*fields, loop->step.operands.count));
    HL_TRY(HL_NEW(*extents, loop->step.operands.count));
    HL_EACH (hl_operand, operand, loop->step.operands) {
        if (operand->field != NULL) {
            (*fields)[field_count++] = operand->field;
            any_foreign = any_foreign || operand->field->wrapped;
        } else {
            any_foreign = any_foreign || operand->reduction == NULL;
        }
    }
    for (uint32_t i = 0; any_foreign && i < context->local_count; i++) {
        HL_TRY(compare_on_part(&loop->step, &context->parts[i], *extents));
    }
    return field_count > 0 ? hl_check_aliasing(*fields, field_count) : HALO_OK;
}

static uint64_t total_sharing(const hl_step *step)
{
    uint64_t total = step->aliases.count;
    HL_EACH (const hl_operand, operand, step->operands) {
        total += operand->sharing;
    }
    return total;
}

/* A process whose parts are empty sees no sharing, but must derive the same exchanges. */
static halo_status tell_other_processes(halo_context *context, hl_step *step)
{
    hl_operand *operands = step->operands.items;
    halo_status status = HALO_OK;
    for (uint32_t a = 0; a < step->operands.count; a++) {
        bool shares = operands[a].sharing == HL_SAME_POINTS;
        HL_TRY(hl_agree_on_any(context, status, subject, &shares));
        operands[a].sharing = shares ? HL_SAME_POINTS : operands[a].sharing;
        for (uint32_t b = 0; shares && b < a; b++) {
            if (operands[b].sharing != HL_SAME_POINTS) {
                continue;
            }
            bool are_aliases = hl_are_aliases(step, a, b);
            HL_TRY(hl_agree_on_any(context, status, subject, &are_aliases));
            status = are_aliases ? add_aliases(step, a, b) : HALO_OK;
        }
    }
    return hl_agree(context, status, &(hl_agreement){.subject = subject});
}

halo_status hl_find_sharing(halo_loop *loop, bool looks, bool *has_grown)
{
    const uint64_t before = total_sharing(&loop->step);
    halo_field **fields = NULL;
    hl_extent *extents = NULL;
    const halo_status status = looks ? find(loop, &fields, &extents) : HALO_OK;
    free(fields);
    free(extents);
    hl_agreement growth = {subject, .hash = loop->step.operands.count,
                           .votes = total_sharing(&loop->step) - before};
    HL_TRY(hl_agree(loop->grid->context, status, &growth));
    *has_grown = growth.votes > 0;
    return *has_grown ? tell_other_processes(loop->grid->context, &loop->step) : HALO_OK;
}
