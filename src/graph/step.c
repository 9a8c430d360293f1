#include "graph/step.h"

halo_status hl_find_operand(hl_step *step, hl_operand wanted, uint32_t *operand)
{
    for (*operand = 0; *operand < step->operands.count; ++*operand) {
        const hl_operand *known = &step->operands.items[*operand];
        if ((wanted.field != NULL && known->field == wanted.field) ||
            (wanted.reduction != NULL && known->reduction == wanted.reduction)) {
            return HALO_OK;
        }
    }
    wanted.holds = wanted.holder = wanted.family = *operand;
    HL_TRY(HL_PUSH(step->operands, wanted));
    if (wanted.field != NULL) {
        hl_field_retain(wanted.field);
    }
    return HALO_OK;
}

void hl_add_swap(hl_step *step, hl_pair swap)
{
    hl_operand *operands = step->operands.items;
    const hl_operand a = operands[swap.a];
    const hl_operand b = operands[swap.b];
    operands[swap.a].is_swapped = operands[swap.b].is_swapped = true;
    operands[swap.a].holds = b.holds;
    operands[swap.b].holds = a.holds;
    operands[a.holds].holder = swap.b;
    operands[b.holds].holder = swap.a;
    HL_EACH (hl_operand, operand, step->operands) {
        if (operand->family == a.family || operand->family == b.family) {
            operand->family = (uint32_t)hl_min(a.family, b.family);
        }
    }
    step->swaps.items[step->swaps.count++] = swap;
}

void hl_stage_free(hl_stage *stage)
{
    if (stage != NULL) {
        free(stage->uses.items);
        free(stage->facts.shapes);
        free(stage->members.items);
        free(stage->own_name.items);
    }
    free(stage);
}

void hl_set_footprint(hl_stage *exchange, const hl_footprint *footprint)
{
    exchange->footprint = footprint;
    for (size_t u = 0; u < exchange->uses.count; u++) {
        hl_use *use = &exchange->uses.items[u];
        use->exchange = footprint->fields[u];
        use->writes = use->exchange.changes_points ? HL_DECLARED_WRITE : HL_NO_WRITE;
    }
}

bool hl_may_share(const hl_step *step, uint32_t a, uint32_t b)
{
    return a == b || (step->operands.items[a].sharing != HL_OWN_MEMORY &&
                      step->operands.items[b].sharing != HL_OWN_MEMORY);
}

bool hl_may_be_shifted(const hl_step *step, uint32_t a, uint32_t b)
{
    return a != b && step->operands.items[a].sharing == HL_SAME_POINTS &&
           step->operands.items[b].sharing == HL_SAME_POINTS;
}

bool hl_are_aliases(const hl_step *step, uint32_t a, uint32_t b)
{
    a = step->operands.items[a].family;
    b = step->operands.items[b].family;
    HL_EACH (const hl_pair, pair, step->aliases) {
        if (pair->a == hl_min(a, b) && pair->b == hl_max(a, b)) {
            return true;
        }
    }
    return false;
}

bool hl_is_filled(const hl_step *step, uint32_t buffer)
{
    const hl_operand *operands = step->operands.items;
    HL_EACH (hl_stage *const, stage, step->stages) {
        HL_EACH (const hl_use, use, (*stage)->uses) {
            if (use->exchange.filled_sides != 0 &&
                operands[use->buffer].family == operands[buffer].family) {
                return true;
            }
        }
    }
    return operands[buffer].field->walls.count > 0;
}

int64_t hl_lap_steps(const hl_step *step, uint32_t buffer)
{
    const hl_operand *operands = step->operands.items;
    int64_t steps = 1;
    for (uint32_t name = operands[buffer].holder; name != buffer; name = operands[name].holder) {
        steps++;
    }
    return steps;
}

uint32_t hl_buffer_after(const hl_step *step, uint32_t buffer, int64_t steps)
{
    for (steps %= hl_lap_steps(step, buffer); steps > 0; steps--) {
        buffer = step->operands.items[buffer].holder;
    }
    for (; steps < 0; steps++) {
        buffer = step->operands.items[buffer].holds;
    }
    return buffer;
}

bool hl_stage_writes(const hl_stage *stage, uint32_t buffer)
{
    HL_EACH (const hl_use, use, stage->uses) {
        if (use->buffer == buffer && use->writes >= HL_DECLARED_WRITE) {
            return true;
        }
    }
    return false;
}

bool hl_has_neighbours(const hl_partition *partition, int axis)
{
    return axis < (int)partition->dimensions &&
           (partition->periodic[axis] || hl_partition_is_cut(partition, axis));
}

/* A staggered field stores one more point on the high side, which a stencil reads as a ghost. */
int64_t hl_ghost_layers(const halo_field *field, int axis)
{
    return hl_max(field->ghost[axis][0], field->ghost[axis][1] + field->staggered[axis]);
}

/* Nothing shows whether a kernel keeps to its `radius`, so only deep halos, which cannot do without
 * it, rely on it. Along an axis that is not cut, a kernel may well read a whole column. */
int64_t hl_read_reach(const hl_step *step, const hl_stage *kernel, const hl_use *use, int axis)
{
    const int64_t radius = kernel->facts.radius;
    if (!use->reads_around) {
        return 0;
    }
    if (use->offsets.known) {
        return use->offsets.reach[axis];
    }
    const bool has_ghosts = use->field->ghost[axis][0] + use->field->ghost[axis][1] > 0;
    const bool is_cut = hl_partition_is_cut(kernel->partition, axis);
    if (!has_ghosts && !is_cut && axis < (int)kernel->partition->dimensions) {
        return HL_FAR;
    }
    if (step->exchange_every > 1 && radius > 0) {
        return radius;
    }
    if (use->field->has_ghost_counts ||
        (!hl_has_neighbours(kernel->partition, axis) && radius == 0)) {
        return HL_FAR;
    }
    return hl_max(hl_ghost_layers(use->field, axis), radius);
}
