/* Which launches can do a send's packing. A work-item may pack its cells if nothing writes them
 * again before the send. So it is the launch just before the send, if that covers all that is sent.
 */
#include "loop/loop.h"

hl_packing *hl_find_packing(const hl_schedule *schedule, const hl_node *launch)
{
    HL_EACH (hl_packing, packing, schedule->packings) {
        if (packing->kernel == launch->stage && packing->exchange == launch[1].stage) {
            return packing;
        }
    }
    return NULL;
}

/* The kernel that packs needs more registers, and so runs a fifth slower. Up to this many cells
 * that costs less than a launch. */
enum {
    MOST_CELLS = 1 << 22
};

static bool is_worth_fusing(const halo_plan *plan, const hl_node *launch, uint32_t part)
{
    const hl_cells *cells = &launch->shares[part].cells;
    HL_EACH (const hl_sent_box, sent, plan->parts[part].sent) {
        /* For a face normal to x, one work-item would hold up all those that run beside it. */
        const bool is_strided = hl_box_size(&sent->box, 0) < hl_box_size(&sent->box, 1) &&
                                2 * hl_box_size(&sent->box, 0) < hl_box_size(&cells->box, 0);
        if (is_strided || !hl_box_contains(&cells->box, &sent->box) ||
            hl_box_overlaps(&cells->hole, &sent->box)) {
            return false;
        }
    }
    return hl_box_volume(&cells->box) - hl_box_volume(&cells->hole) <= MOST_CELLS;
}

/* A kernel that asks for whole rows or granules may leave all their cells to one work-item. */
static bool items_keep_to_their_cells(const hl_kernel_facts *kernel)
{
    HL_EACH_AXIS (axis) {
        if (kernel->uncut[axis] || kernel->granule[axis] > 1) {
            return false;
        }
    }
    return !kernel->scatters;
}

static halo_status fuse(const halo_loop *loop, hl_node *launch, const hl_node *send)
{
    hl_schedule *schedule = loop->schedule;
    const halo_plan *plan = hl_plan_of(loop, send->stage);
    const hl_kernel_facts *kernel = &launch->stage->kernel;
    bool any_sent = false;
    for (uint32_t part = 0; part < schedule->step.part_count; part++) {
        any_sent = any_sent || plan->parts[part].sent.count > 0;
        if (!is_worth_fusing(plan, launch, part)) {
            return HALO_OK;
        }
    }
    if (!any_sent || !items_keep_to_their_cells(kernel) || kernel->sides != 0 ||
        hl_record_of(loop, launch->stage)->kernel.function != NULL ||
        launch->stage->partition != send->stage->partition ||
        send->stage->exchange.explicit_copies || hl_partition_has_gaps(launch->stage->partition)) {
        return HALO_OK;
    }
    if (hl_find_packing(schedule, launch) == NULL) {
        HL_TRY(HL_PUSH(schedule->packings, (hl_packing){launch->stage, send->stage, NULL}));
        HL_TRY(hl_packer_create(&hl_find_packing(schedule, launch)->packer,
                                &hl_record_of(loop, launch->stage)->kernel, plan));
    }
    launch->packs = hl_find_packing(schedule, launch)->packer != NULL;
    return HALO_OK;
}

halo_status hl_fuse_packs(const halo_loop *loop)
{
    hl_graph *graph = &loop->schedule->graph;
    const uint32_t steps = loop->schedule->step.round_steps;
    /* A replayed launch has no event of its own for the transfer to wait on. And `no_overlap` asks
     * for plain launches. */
    const bool allowed = !loop->options.replay && !loop->options.no_overlap;
    for (uint32_t list = 0; allowed && list < steps + graph->uses_onward; list++) {
        hl_nodes *nodes = list < steps ? &graph->steps[list] : &graph->onward;
        for (size_t n = 1; n < nodes->count; n++) {
            hl_node *node = &nodes->items[n];
            HL_TRY(node[-1].kind == HL_LAUNCH && node->kind == HL_SEND ? fuse(loop, node - 1, node)
                                                                       : HALO_OK);
        }
    }
    return HALO_OK;
}
