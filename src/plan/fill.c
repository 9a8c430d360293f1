/* Fills: the values of ghosts beyond a physical edge. */
#include "plan/plan.h"

static halo_status check_fill(const halo_plan *plan, const halo_plan_fill *fill, uint32_t index)
{
    HL_REQUIRE(fill->field < plan->field_count, "fills[%u].field is %u, but the plan has %u fields",
               index, fill->field, plan->field_count);
    HL_REQUIRE(fill->sides != 0 && fill->sides <= HALO_ALL_SIDES,
               "fills[%u].sides is %u; it must name some of the six sides", index, fill->sides);
    HL_REQUIRE((uint32_t)fill->kind <= HALO_FILL_ODD,
               "fills[%u].kind is %d, which is no halo_fill_kind", index, (int)fill->kind);
    const halo_field *field = plan->fields[fill->field].field;
    HL_REQUIRE(fill->kind != HALO_FILL_ODD || field->type != HALO_OPAQUE,
               "fills[%u] is an odd mirror, which needs a field with a type", index);
    HL_TRY(hl_check_mask(field, fill->components));
    /* Fills that pass are disjoint, so there are few enough to compare in pairs. */
    for (uint32_t other = 0; other < index; other++) {
        const halo_plan_fill *earlier = &plan->fills.items[other];
        HL_REQUIRE(earlier->field != fill->field || (earlier->sides & fill->sides) == 0 ||
                       (earlier->components != 0 && fill->components != 0 &&
                        (earlier->components & fill->components) == 0),
                   "fills[%u] and fills[%u] overlap: they name the same field, side and component",
                   other, index);
    }
    return HALO_OK;
}

halo_status hl_read_fills(halo_plan *plan, const halo_plan_desc *desc)
{
    HL_TRY(HL_RESERVE(plan->fills, desc->fill_count));
    for (uint32_t i = 0; i < desc->fill_count; i++) {
        halo_plan_fill fill = desc->fills[i];
        HL_TRY(check_fill(plan, &fill, i));
        const uint32_t size = plan->fields[fill.field].field->element_size;
        unsigned char *value = NULL;
        HL_TRY(HL_NEW(value, size));
        if (fill.kind == HALO_FILL_CONSTANT && fill.value != NULL) {
            memcpy(value, fill.value, size);
        }
        fill.value = value;
        plan->fills.items[plan->fills.count++] = fill;
    }
    return HALO_OK;
}

/* `source` is the point that the lowest of the ghosts copies. */
static halo_status add_moves(halo_plan *plan, uint32_t local, const halo_plan_fill *fill,
                             const hl_box *ghosts, const int64_t source[3], int axis)
{
    const halo_field *field = plan->fields[fill->field].field;
    for (int64_t first = 0, count = 0;
         hl_next_components(field, fill->components, &first, &count);) {
        hl_move move = hl_move_of(field, ghosts, count);
        move.target = hl_field_view(field, local, fill->field, ghosts->low, first);
        if (fill->kind == HALO_FILL_CONSTANT) {
            move.constant = fill->value;
        } else {
            move.source = hl_field_view(field, local, fill->field, source, first);
            move.source.stride[axis] *= fill->kind == HALO_FILL_EDGE ? 0 : -1;
            move.action = fill->kind == HALO_FILL_ODD ? HL_NEGATE : HL_COPY;
        }
        HL_TRY(hl_batch_add(&plan->parts[local].fill, &move));
    }
    return HALO_OK;
}

static halo_status add_fill(halo_plan *plan, uint32_t local, const halo_plan_fill *fill, int axis,
                            int end)
{
    const hl_plan_field *entry = &plan->fields[fill->field];
    const halo_field *field = entry->field;
    const hl_layout *layout = &field->layouts[local];
    const int64_t reach_low = -entry->shape.depth[axis][0];
    const int64_t reach_high =
        layout->cells.high[axis] + field->staggered[axis] + entry->shape.depth[axis][1];
    hl_box ghosts = hl_physical_ghosts(layout, axis, end);
    ghosts.low[axis] = hl_max(ghosts.low[axis], reach_low);
    ghosts.high[axis] = hl_min(ghosts.high[axis], reach_high);
    const int64_t layers = hl_box_size(&ghosts, axis);
    if (layers == 0) {
        return HALO_OK;
    }
    /* The source of the lowest layer, and the step to that of the next. */
    const int64_t edge = end == 0 ? layout->inside.low[axis] : layout->inside.high[axis] - 1;
    const int64_t off_edge = field->staggered[axis] ? 0 : end == 0 ? -1 : 1;
    const int64_t step = fill->kind == HALO_FILL_EDGE ? 0 : -1;
    int64_t source[3] = {ghosts.low[0], ghosts.low[1], ghosts.low[2]};
    source[axis] = step == 0 ? edge : 2 * edge + off_edge - ghosts.low[axis];
    if (fill->kind != HALO_FILL_CONSTANT &&
        (source[axis] >= hl_min(reach_high, layout->inside.high[axis]) ||
         source[axis] + step * (layers - 1) < hl_max(reach_low, layout->inside.low[axis]))) {
        return HL_FAIL(HALO_ERROR_ARGUMENT,
                       "a mirror fill of fields[%u] along %c needs points beyond part %u's block "
                       "and the plan's depth, or beyond the grid",
                       fill->field, hl_axis_name(axis), plan->grid->context->parts[local].number);
    }
    hl_box pieces[2];
    for (size_t p =
             hl_clip_to_planes(plan, plan->grid->context->parts[local].number, &ghosts, pieces);
         p-- > 0;) {
        source[2] = axis == 2 ? source[2] : pieces[p].low[2];
        HL_TRY(add_moves(plan, local, fill, &pieces[p], source, axis));
    }
    return HALO_OK;
}

halo_status hl_compile_fills(halo_plan *plan, uint32_t local_part)
{
    HL_EACH_AXIS (axis) {
        for (size_t i = 0; i < plan->fills.count; i++) {
            for (int end = 0; end < 2; end++) {
                if ((plan->fills.items[i].sides & hl_side_bit(axis, end)) != 0) {
                    HL_TRY(add_fill(plan, local_part, &plan->fills.items[i], axis, end));
                }
            }
        }
        hl_batch_fence(&plan->parts[local_part].fill);
    }
    return HALO_OK;
}
