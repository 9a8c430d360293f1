/* Deciding whether a launch runs an errand. */
#include "kernel/errand.h"

#include "graph/costs.h"
#include "graph/group.h"
#include "kernel/user_kernel.h"

/* A kernel moves words of 4 to 16 bytes, and its strides have 32 bits. */
static bool is_plain_copy(const hl_move *move)
{
    bool is_plain = move->action == HL_COPY && (move->element_size == 4 || move->element_size == 8);
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        is_plain = is_plain && (move->extent[d] == 1 ||
                                hl_max(llabs(move->source.stride[d]),
                                       llabs(move->target.stride[d])) < HL_BEYOND_TABLE);
    }
    return is_plain;
}

/* Whether the moves fit a kernel's table, and cost less there than a launch. */
static bool is_small_job(const halo_plan *plan, uint32_t local_part, const hl_cells *cells,
                         hl_errand errand)
{
    const hl_batch *batch = hl_batch_of(plan, local_part, errand);
    const hl_box *stored = &plan->fields[0].field->layouts[local_part].stored;
    int64_t scattered = 0;
    HL_EACH (const hl_bitwise_move, bitwise, batch->moves) {
        const hl_move *move = &bitwise->move;
        if (!is_plain_copy(move)) {
            return false;
        }
        scattered += move->extent[0] < HL_NARROWEST_GROUP ? hl_move_elements(move) : 0;
    }
    return scattered <= hl_costs.most_slow_values &&
           hl_box_volume(&cells->box) - hl_box_volume(&cells->hole) <= hl_costs.most_errand_cells &&
           batch->launches.count <= 1 &&
           hl_max(stored->high[0], hl_max(stored->high[1], stored->high[2])) < HL_BEYOND_TABLE;
}

/* A work-group may pack its cells if nothing writes them again before the send. So it must be the
 * launch just before the send, and cover all that is sent. */
static bool can_pack(const halo_plan *plan, uint32_t local_part, const hl_cells *cells)
{
    HL_EACH (const hl_bitwise_move, sent, plan->parts[local_part].pack.moves) {
        if (!hl_box_contains(&cells->box, &sent->move.box) ||
            hl_box_overlaps(&cells->hole, &sent->move.box)) {
            return false;
        }
    }
    return true;
}

/* The reach is at least the ghosts' width, since ghosts that no kernel reads must arrive too. */
hl_surroundings hl_surroundings_of(const hl_step *step, const hl_stage *kernel,
                                   const hl_stage *exchange)
{
    hl_surroundings near = {0};
    HL_EACH_AXIS (axis) {
        near.scale[axis] =
            hl_ratio_of(exchange->partition->size[axis], kernel->partition->size[axis]);
        HL_EACH (const hl_use, use, exchange->uses) {
            near.reach[axis] = hl_max(near.reach[axis], hl_ghost_layers(use->field, axis));
        }
        HL_EACH (hl_stage *const, member, kernel->members) {
            HL_EACH (const hl_use, use, (*member)->uses) {
                near.reach[axis] =
                    hl_max(near.reach[axis], hl_read_reach(step, *member, use, axis));
            }
        }
    }
    return near;
}

static hl_box in_fields_cells(const hl_box *box, const hl_surroundings *near)
{
    hl_box scaled;
    HL_EACH_AXIS (axis) {
        const hl_ratio scale = near->scale[axis];
        scaled.low[axis] = box->low[axis] * scale.above / scale.below;
        scaled.high[axis] = (box->high[axis] * scale.above + scale.below - 1) / scale.below;
    }
    return scaled;
}

/* All that the plan delivers must lie in the surroundings of the cells. */
static bool can_unpack(const halo_plan *plan, uint32_t local_part, const hl_cells *cells,
                       const hl_surroundings *near)
{
    const hl_box box = in_fields_cells(&cells->box, near);
    const hl_box hole = in_fields_cells(&cells->hole, near);
    /* The ghosts behind a side that the hole touches are out of the shell's reach. */
    const hl_box open_hole = hl_open_sides(hole, &box, HALO_ALL_SIDES);
    const hl_box reached = hl_box_grown(&box, near->reach);
    int64_t received = 0;
    HL_EACH (const hl_bitwise_move, delivered, plan->parts[local_part].unpack.moves) {
        received += delivered->move.source.slot >= plan->field_count
                        ? hl_move_elements(&delivered->move)
                        : 0;
        if (!hl_box_contains(&reached, &delivered->move.box) ||
            (hl_box_volume(&hole) > 0 && hl_box_overlaps(&open_hole, &delivered->move.box))) {
            return false;
        }
    }
    HL_EACH_AXIS (axis) {
        /* With a wider reach, many groups would fetch each ghost across the bus. */
        if (plan->footprint.moved_by_kernels && near->reach[axis] > 1 &&
            received > hl_costs.most_slow_values) {
            return false;
        }
        /* The kernel's division would round a rim's cells the wrong way. */
        if (near->reach[axis] == HL_FAR ||
            (near->scale[axis].below > 1 && cells->box.low[axis] < 0)) {
            return false;
        }
    }
    return true;
}

/* Work-groups unpack while others compute, so none may write the fields by any name. */
static bool only_reads(const hl_step *step, const hl_stage *group, const hl_node *receive)
{
    bool reads = true;
    HL_EACH (const hl_use, exchanged, receive->stage->uses) {
        const hl_use wanted = {.buffer = hl_node_buffer(step, receive, exchanged)};
        const size_t index = hl_use_in_group(group, &wanted);
        reads = reads && step->operands.items[wanted.buffer].sharing == HL_OWN_MEMORY &&
                (index == group->uses.count || !group->uses.items[index].writes);
    }
    return reads;
}

/* A work-group packs while others compute. Those keep to their cells in a field, but not in a
 * buffer of the user's own or a shifted field, which may be the memory that is sent. */
static bool writes_sent_buffer(const hl_step *step, const hl_stage *group, const hl_node *send)
{
    HL_EACH (const hl_use, use, group->uses) {
        HL_EACH (const hl_use, sent, send->stage->uses) {
            const uint32_t buffer = hl_node_buffer(step, send, sent);
            if (use->writes && hl_may_share(step, use->buffer, buffer) &&
                (use->field == NULL || hl_may_be_shifted(step, use->buffer, buffer))) {
                return true;
            }
        }
    }
    return false;
}

bool hl_can_run_errand(const hl_step *step, hl_errand errand, const hl_node *launch,
                       const hl_node *exchange)
{
    const bool packs = errand == HL_PACKING;
    const hl_stage *group = launch->stage;
    const halo_plan *plan = exchange->stage->plan;
    if (exchange->kind != (packs ? HL_SEND : HL_RECEIVE) || plan->footprint.peculiarity != NULL) {
        return false;
    }
    bool can = packs ? group->partition == exchange->stage->partition &&
                           !writes_sent_buffer(step, group, exchange)
                     : plan->grid->finest == group->members.items[0]->kernel->grid->finest &&
                           only_reads(step, group, exchange);
    const hl_surroundings near = hl_surroundings_of(step, group, exchange->stage);
    const hl_errand_size size = hl_size_of_errand(exchange, errand);
    can = can && size.moves > 0 && size.moves < HL_KEPT_MOVES && size.buffers <= HL_PACK_BUFFERS;
    for (uint32_t part = 0; can && part < step->part_count; part++) {
        const hl_cells *cells = &launch->shares[part].cells;
        can = is_small_job(plan, part, cells, errand) &&
              (packs ? can_pack(plan, part, cells) : can_unpack(plan, part, cells, &near));
    }
    return can;
}
