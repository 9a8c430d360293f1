#include "graph/refusals.h"

#define REFUSE_DEEP(...) HL_FAIL(HALO_ERROR_UNSUPPORTED, "deep halos " __VA_ARGS__)

static bool has_neighbours_along(const hl_partition *partition, int axis)
{
    return axis < (int)partition->dimensions &&
           (partition->periodic[axis] ||
            (partition->split[axis] != 1 && partition->part_count > 1));
}

/* A staggered field stores one more point on the high side, which a stencil reads as a ghost. */
static int64_t widest_side(const hl_operand *field, int axis)
{
    return hl_max(field->ghost[axis][0], field->ghost[axis][1] + field->staggered[axis]);
}

bool hl_has_neighbours_ghosts(const hl_step *step, uint32_t operand)
{
    const hl_operand *field = &step->operands.items[operand];
    HL_EACH_AXIS (axis) {
        if (has_neighbours_along(field->partition, axis) &&
            (widest_side(field, axis) > 0 || field->has_listed_ghosts)) {
            return true;
        }
    }
    return false;
}

/* One radius stands for all sides, though an upwind stencil reads one side of an axis, and a sweep
 * one axis. So only the wider side counts, and only along axes that have any layers. Returns the
 * axis that falls short of the radius, or -1. */
static int find_narrow_axis(const int64_t layers[3], int64_t radius)
{
    HL_EACH_AXIS (axis) {
        if (layers[axis] > 0 && layers[axis] < radius) {
            return axis;
        }
    }
    return radius > 0 && layers[0] + layers[1] + layers[2] == 0 ? 0 : -1;
}

static halo_status check_radius(const hl_step *step, const hl_stage *kernel, const hl_use *use,
                                const hl_sources *sources)
{
    const hl_operand *field = &step->operands.items[use->operand];
    const int64_t radius = kernel->kernel.radius;
    int64_t stored[3];
    int64_t exchanged[3];
    HL_EACH_AXIS (axis) {
        stored[axis] = widest_side(field, axis);
        exchanged[axis] = hl_min(stored[axis], sources->depth[axis] + field->staggered[axis]);
    }
    int axis = field->has_listed_ghosts ? -1 : find_narrow_axis(stored, radius);
    HL_REQUIRE(axis < 0,
               "kernel \"%s\" has radius %" PRId64 ", but args[%u] has a ghost width of %" PRId64
               " along %c: widen the ghosts, or pass it as HALO_ARG_READ_CELL if it is read at the "
               "kernel's own cells only",
               kernel->name, radius, use->arg, stored[axis], hl_axis_name(axis));
    if (sources->exchange == NULL || sources->exchange->exchange.explicit_copies ||
        !hl_has_neighbours_ghosts(step, use->operand)) {
        return HALO_OK;
    }
    axis = find_narrow_axis(exchanged, radius);
    HL_REQUIRE(axis < 0,
               "kernel \"%s\" has radius %" PRId64 ", but args[%u] is exchanged to a depth of "
               "%" PRId64
               " along %c, which leaves stale ghosts: raise the depth in the plan's subset",
               kernel->name, radius, use->arg, sources->depth[axis], hl_axis_name(axis));
    return HALO_OK;
}

halo_status hl_check_sources(const hl_step *step, const hl_stage *kernel, const hl_use *use,
                             const hl_sources *sources)
{
    const hl_stage *overtaker = sources->overtaker;
    if (step->deep && overtaker != NULL) {
        return REFUSE_DEEP(
            "would change the result: kernel \"%s\" reads args[%u] around its cells, "
            "with no exchange since kernel \"%s\" wrote it",
            kernel->name, use->arg, overtaker->name);
    }
    if (!step->strict) {
        return HALO_OK;
    }
    HL_REQUIRE(overtaker == NULL || !hl_has_neighbours_ghosts(step, use->operand),
               "kernel \"%s\" would read stale ghosts of args[%u], which has had no exchange since "
               "%s \"%s\" wrote it: add an exchange of that field between the two, or pass it as "
               "HALO_ARG_READ_CELL if it is read at the kernel's own cells only",
               kernel->name, use->arg,
               overtaker->kind == HL_KERNEL  ? "kernel"
               : overtaker->exchange.reverse ? "the reverse exchange"
                                             : "the plan",
               overtaker->name);
    HL_REQUIRE(
        sources->undone_kernel == NULL,
        "kernel \"%s\" reads ghosts of args[%u] that boundary kernel \"%s\" set in an earlier "
        "step, and the fills at the start of a run would overwrite some: move the boundary "
        "kernel into the step that reads them",
        kernel->name, use->arg, sources->undone_kernel->name);
    return check_radius(step, kernel, use, sources);
}

static bool writes_shared_memory(const hl_step *step)
{
    HL_EACH (const hl_stage, stage, step->stages) {
        HL_EACH (const hl_use, use, stage->uses) {
            if (use->writes && hl_shares_memory(step, use->operand, HL_SAME_BUFFER)) {
                return true;
            }
        }
    }
    return false;
}

static halo_status check_deep_kernel(const hl_step *step, const hl_stage *kernel)
{
    bool writes_field = false;
    bool takes_buffers = false;
    if (kernel->kernel.scatters) {
        return REFUSE_DEEP("cannot recompute kernel \"%s\", which scatters", kernel->name);
    }
    HL_EACH (const hl_use, use, kernel->uses) {
        const hl_operand *operand = &step->operands.items[use->operand];
        const bool is_field = operand->is_field;
        const bool is_stencil_read = is_field && use->reads_around && kernel->kernel.sides == 0;
        writes_field = writes_field || (is_field && use->writes);
        takes_buffers =
            takes_buffers || (!is_field && !operand->is_table && !operand->is_reduction);
        if (operand->is_table && operand->sharing != HL_OWN_MEMORY && writes_shared_memory(step)) {
            return REFUSE_DEEP("need tables that no kernel changes, but args[%u] of kernel \"%s\" "
                               "may share memory with an argument that is written",
                               use->arg, kernel->name);
        }
        if (use->writes && hl_shares_memory(step, use->operand, HL_SAME_POINTS)) {
            return REFUSE_DEEP("cannot follow args[%u] of kernel \"%s\", which writes another "
                               "field's values under a second name",
                               use->arg, kernel->name);
        }
        if (is_stencil_read && kernel->kernel.radius == 0) {
            return REFUSE_DEEP(
                "need the radius of kernel \"%s\"; a field read at its own cell only "
                "is a HALO_ARG_READ_CELL",
                kernel->name);
        }
        if (is_stencil_read && hl_stage_writes(kernel, use->operand)) {
            return REFUSE_DEEP(
                "cannot recompute kernel \"%s\", which updates in place a field that "
                "it reads around its cells",
                kernel->name);
        }
    }
    /* A probe writes no field, so it has no rim. */
    if (takes_buffers && writes_field) {
        return REFUSE_DEEP("cannot recompute kernel \"%s\": its HALO_ARG_BUFFERS buffers have no "
                           "ghosts. Pass a table as HALO_ARG_TABLE, data per cell as a field, and "
                           "give a probe a kernel that writes no field",
                           kernel->name);
    }
    return HALO_OK;
}

/* A fill reaches as far from a block as its plan's depth. That is too short for an inner block
 * whose rim meets the edge. */
static halo_status check_deep_fills(const hl_step *step, const hl_use *use)
{
    for (uint32_t part = 0; part < step->part_count; part++) {
        const hl_stored_block share = hl_operand_share(step, use->operand, part);
        for (int side = 0; side < 6; side++) {
            const int axis = side / 2;
            const hl_box ghosts = hl_edge_wall(step->partition, &share, side).ghosts;
            const int64_t width = step->operands.items[use->operand].ghost[axis][side % 2];
            const int64_t layers = hl_box_size(&ghosts, axis);
            if ((use->filled_sides >> side & 1) != 0 && layers > 0 && layers < width &&
                use->depth[axis][side % 2] < width) {
                return REFUSE_DEEP(
                    "need a plan with fills to have its field's full depth along %c, "
                    "since the ghosts of part %u reach past the block at the edge",
                    hl_axis_name(axis), step->first_part + part);
            }
        }
    }
    return HALO_OK;
}

halo_status hl_check_deep_stages(const hl_step *step)
{
    if (hl_partition_has_gaps(step->partition)) {
        return REFUSE_DEEP("would compute in the gaps between the grid's blocks");
    }
    if (step->has_other_grids) {
        return REFUSE_DEEP("need all stages and their fields on the loop's own grid");
    }
    HL_EACH (const hl_stage, stage, step->stages) {
        if (stage->exchange.reverse || stage->exchange.explicit_copies) {
            return REFUSE_DEEP("cannot skip %s", stage->exchange.reverse ? "a reverse exchange"
                                                 : stage->exchange.redistributes
                                                     ? "a redistribution"
                                                     : "an exchange with explicit copies");
        }
        HL_TRY(stage->kind == HL_KERNEL ? check_deep_kernel(step, stage) : HALO_OK);
        HL_EACH (const hl_use, use, stage->uses) {
            HL_TRY(use->filled_sides != 0 ? check_deep_fills(step, use) : HALO_OK);
        }
    }
    return HALO_OK;
}

halo_status hl_require_deep_ghosts(const hl_step *step, const hl_stage *kernel, const hl_use *use,
                                   int64_t rim, int64_t radius)
{
    const hl_operand *field = &step->operands.items[use->operand];
    HL_EACH_AXIS (axis) {
        if (rim > 0 && kernel->kernel.uncut[axis] && kernel->kernel.sides == 0 &&
            has_neighbours_along(step->partition, axis)) {
            return REFUSE_DEEP("would take kernel \"%s\" beyond its block along %c, where it is "
                               "`uncut`",
                               kernel->name, hl_axis_name(axis));
        }
        const int64_t layers = hl_covered_rim(kernel, axis, rim) + radius;
        const int64_t width = hl_min(field->ghost[axis][0], field->ghost[axis][1]);
        if (width < layers && has_neighbours_along(step->partition, axis)) {
            return REFUSE_DEEP(
                "need wider ghosts: args[%u] of kernel \"%s\" has a ghost width of %" PRId64
                " along %c, but a round of %u steps needs %" PRId64 " or more",
                use->arg, kernel->name, width, hl_axis_name(axis), step->round_steps, layers);
        }
    }
    return HALO_OK;
}

halo_status hl_require_thick_edges(const hl_step *step, const hl_stage *kernel, const hl_use *use,
                                   int64_t stencil_radius, int64_t rim)
{
    for (uint32_t part = 0; part < step->part_count; part++) {
        const hl_box block = hl_step_block(step, part);
        const uint32_t sides = hl_partition_physical_sides(step->partition, &block);
        HL_EACH_AXIS (axis) {
            const uint32_t both = hl_side_bit(axis, 0) | hl_side_bit(axis, 1);
            const int64_t needed = hl_max(stencil_radius, kernel->kernel.radius) - rim +
                                   step->operands.items[use->operand].staggered[axis];
            if ((sides & both) != 0 && (sides & both) != both &&
                hl_box_size(&block, axis) < needed) {
                return REFUSE_DEEP(
                    "need boundary kernel \"%s\" just before the kernel that reads its ghosts, and "
                    "with no wider radius, since part %u is thinner than %" PRId64
                    " cells along %c",
                    kernel->name, step->first_part + part, needed, hl_axis_name(axis));
            }
        }
    }
    return HALO_OK;
}
