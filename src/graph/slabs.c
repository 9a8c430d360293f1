#include "graph/slabs.h"

static bool is_bounded_along_z(const hl_stage *kernel)
{
    HL_EACH (const hl_use, use, kernel->uses) {
        const bool along_normal =
            kernel->kernel.sides != 0 && hl_stage_writes(kernel, use->operand);
        if (use->reads_around && !along_normal && kernel->kernel.radius == 0) {
            return false;
        }
    }
    return !kernel->kernel.scatters && !kernel->kernel.uncut[2] &&
           (kernel->kernel.sides & (HALO_Z_LOW | HALO_Z_HIGH)) == 0;
}

/* The outer planes must hold all that the z faces send, and all that their fills copy. */
static bool has_thick_blocks(const hl_step *step, const hl_stage *exchange)
{
    const hl_partition *partition = step->partition;
    int64_t needed = 0;
    HL_EACH (const hl_use, use, exchange->uses) {
        needed = hl_max(needed, hl_max(use->depth[2][0], use->depth[2][1]) + 1);
    }
    for (uint32_t layer = 0; layer < partition->split[2]; layer++) {
        const hl_box block =
            hl_partition_block(partition, layer * partition->split[0] * partition->split[1]);
        if (hl_outer_planes(hl_box_size(&block, 2)) < needed) {
            return false;
        }
    }
    return partition->blocks == NULL;
}

const hl_stage *hl_slab_exchange(const hl_step *step)
{
    const hl_stage *exchange = NULL;
    bool kernels[2] = {false, false}; /* before it, and after it */
    HL_EACH (const hl_stage, stage, step->stages) {
        if (stage->kind == HL_KERNEL ? !is_bounded_along_z(stage)
                                     : stage->kind == HL_EXCHANGE && exchange != NULL) {
            return NULL;
        }
        exchange = stage->kind == HL_EXCHANGE ? stage : exchange;
        kernels[exchange != NULL] = kernels[exchange != NULL] || stage->kind == HL_KERNEL;
    }
    /* A result needs every slab of the kernels before it. */
    if (step->completions.count > 0 && step->completions.items[0].position < step->stages.count) {
        return NULL;
    }
    HL_EACH (const hl_operand, operand, step->operands) {
        if (operand->sharing != HL_OWN_MEMORY) {
            return NULL;
        }
    }
    return exchange != NULL && kernels[0] != kernels[1] && hl_is_plain(exchange) && !step->deep &&
                   !step->has_other_grids && has_thick_blocks(step, exchange)
               ? exchange
               : NULL;
}

typedef struct {
    int64_t low, high;
} planes;

/* Widens a range, or narrows it if `by` is negative, to a multiple of the launch's work-groups. */
static planes widen(planes range, int64_t by, const hl_node *launch, uint32_t part, bool outwards)
{
    const int64_t unit = hl_cut_unit(&launch->stage->kernel.shapes[part], 2);
    return outwards
               ? (planes){hl_round_down(range.low - by, unit), hl_round_up(range.high + by, unit)}
               : (planes){hl_round_up(range.low + by, unit), hl_round_down(range.high - by, unit)};
}

static hl_box within(hl_box box, planes range)
{
    box.low[2] = hl_max(box.low[2], range.low);
    box.high[2] = hl_min(box.high[2], range.high);
    return hl_box_volume(&box) > 0 ? box : (hl_box){0};
}

static hl_cells between(hl_box box, hl_box hole)
{
    return hl_box_volume(&hole) == hl_box_volume(&box) ? (hl_cells){0} : (hl_cells){box, hole};
}

/* Going forwards, each launch waits for the middle's ghosts in more planes than the one before, by
 * the widest radius. Going backwards, each can put off fewer planes than the one after. */
static void cut_part(hl_nodes *slabs, const hl_node *launches, size_t count, const hl_step *step,
                     uint32_t part)
{
    hl_node *outer = slabs->items + 1;
    hl_node *seam = outer + count + 1;
    hl_node *middle = seam + count + 1;
    const hl_box block = hl_step_block(step, part);
    const int64_t thickness = hl_box_size(&block, 2);
    planes waiting = {hl_outer_planes(thickness), thickness - hl_outer_planes(thickness)};
    planes put_off = waiting;
    int64_t radius = 0;
    for (size_t n = 0; n < count; n++) {
        radius = hl_max(radius, launches[n].stage->kernel.radius);
    }
    for (size_t n = count; n-- > 0;) {
        put_off = widen(put_off, n + 1 < count ? radius : 0, &launches[n], part, false);
        middle[n].shares[part].cells.box = within(launches[n].shares[part].cells.box, put_off);
    }
    for (size_t n = 0; n < count; n++) {
        const hl_box *box = &launches[n].shares[part].cells.box;
        waiting = widen(waiting, radius, &launches[n], part, true);
        outer[n].shares[part].cells = between(*box, within(*box, waiting));
        seam[n].shares[part].cells =
            between(within(*box, waiting), middle[n].shares[part].cells.box);
    }
}

halo_status hl_cut_into_slabs(hl_nodes *slabs, const hl_nodes *whole, const hl_step *step)
{
    static const char *const phases[] = {"outer", "seam", "middle"};
    const size_t count = whole->count - 4;
    const hl_node *launches = whole->items + 2;
    const hl_node *exchanges[] = {launches - 2, launches - 1, launches + count,
                                  launches + count + 1};
    for (size_t slab = 0; slab < HL_COUNT(exchanges); slab++) {
        HL_TRY(hl_insert_node(slabs, slabs->count, step, *exchanges[slab]));
        for (size_t n = 0; slab < HL_COUNT(phases) && n < count; n++) {
            hl_node model = launches[n];
            model.phase = model.side == 0 ? phases[slab] : model.phase;
            model.hides = model.side == 0 && slab != 1;
            HL_TRY(hl_insert_node(slabs, slabs->count, step, model));
        }
    }
    for (uint32_t part = 0; part < step->part_count; part++) {
        cut_part(slabs, launches, count, step, part);
    }
    hl_drop_idle_nodes(slabs, step);
    return HALO_OK;
}
