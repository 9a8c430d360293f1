#include "kernel/errand.h"

#include "graph/costs.h"
#include "graph/group.h"
#include "kernel/user_kernel.h"

/* Kernels hold cells and strides in 32 bits. Below this, a sum of two still fits. */
enum {
    BEYOND = INT32_MAX / 2
};

/* Mirrors halo_move_. */
typedef struct {
    cl_int4 low, high;
    cl_int4 from_stride, to_stride;
    cl_long from, to;
    cl_ulong kept_bits, flipped_bits;
    cl_int components, cell_bytes, alignment, room_for_words;
} device_box;

static const hl_batch *batch_of(const halo_plan *plan, uint32_t local_part, hl_errand errand)
{
    const hl_plan_part *planned = &plan->parts[local_part];
    return errand == HL_PACKING ? &planned->pack : &planned->unpack;
}

/* The buffers that the batch names, in the order of halo_make_moves_'s: all fields come first. */
static hl_slot_set find_slots(const halo_plan *plan, const hl_batch *batch)
{
    hl_slot_set slots = {0};
    for (uint32_t f = 0; f < plan->field_count; f++) {
        hl_claim_slot(&slots, f);
    }
    HL_EACH (const hl_bitwise_move, bitwise, batch->moves) {
        hl_claim_slot(&slots, bitwise->move.source.slot);
        hl_claim_slot(&slots, bitwise->move.target.slot);
    }
    return slots;
}

hl_errand_size hl_size_of_errand(const hl_node *exchange, hl_errand errand)
{
    const halo_plan *plan = exchange != NULL ? exchange->stage->plan : NULL;
    hl_errand_size most = {0};
    for (uint32_t part = 0; plan != NULL && part < plan->grid->context->local_count; part++) {
        const hl_batch *batch = batch_of(plan, part, errand);
        most.moves = hl_max(most.moves, (int64_t)batch->moves.count);
        most.buffers = hl_max(most.buffers, find_slots(plan, batch).count);
    }
    return most;
}

/* A kernel moves words of 4 to 16 bytes, and its strides have 32 bits. */
static bool is_plain_copy(const hl_move *move)
{
    bool is_plain = move->action == HL_COPY && (move->element_size == 4 || move->element_size == 8);
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        is_plain = is_plain &&
                   (move->extent[d] == 1 ||
                    hl_max(llabs(move->source.stride[d]), llabs(move->target.stride[d])) < BEYOND);
    }
    return is_plain;
}

/* Whether the moves fit a kernel's table and parameters, and cost less there than a launch. */
static bool is_small_job(const halo_plan *plan, uint32_t local_part, const hl_cells *cells,
                         hl_errand errand)
{
    const hl_batch *batch = batch_of(plan, local_part, errand);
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
           batch->launches.count <= 1 && batch->moves.count < HL_KEPT_MOVES &&
           find_slots(plan, batch).count <= HL_PACK_BUFFERS &&
           hl_max(stored->high[0], hl_max(stored->high[1], stored->high[2])) < BEYOND;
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
 * buffer of the user's own, which may be the memory that is sent. */
static bool writes_sent_buffer(const hl_step *step, const hl_stage *group, const hl_node *send)
{
    HL_EACH (const hl_use, use, group->uses) {
        HL_EACH (const hl_use, sent, send->stage->uses) {
            if (use->field == NULL && use->writes &&
                hl_may_share(step, use->buffer, hl_node_buffer(step, send, sent))) {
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
    bool any_moved = false;
    for (uint32_t part = 0; can && part < step->part_count; part++) {
        const hl_cells *cells = &launch->shares[part].cells;
        any_moved = any_moved || batch_of(plan, part, errand)->moves.count > 0;
        can = is_small_job(plan, part, cells, errand) &&
              (packs ? can_pack(plan, part, cells) : can_unpack(plan, part, cells, &near));
    }
    return can && any_moved;
}

/* Repeats an element's bits to fill a word. */
static uint64_t spread_bits(uint64_t bits, int64_t element_size)
{
    return element_size == 4 ? (uint32_t)bits * UINT64_C(0x100000001) : bits;
}

static device_box describe_box(const hl_bitwise_move *bitwise, hl_slot_set *slots)
{
    const hl_move *move = &bitwise->move;
    const int64_t size = move->element_size;
    device_box box = {
        .from = move->source.offset,
        .to = move->target.offset,
        .kept_bits = spread_bits(~bitwise->dropped_bits, size),
        .flipped_bits = spread_bits(bitwise->flipped_bits, size),
        .components = (cl_int)move->extent[HL_COMPONENT],
        .cell_bytes = (cl_int)size,
        .alignment = (cl_int)hl_max(
            hl_alignment_of((uint64_t)(move->source.alignment | move->target.alignment)), size)};
    /* A dimension with one element gets no stride, which would only narrow the words. */
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        box.from_stride.s[d] = move->extent[d] > 1 ? (cl_int)move->source.stride[d] : 0;
        box.to_stride.s[d] = move->extent[d] > 1 ? (cl_int)move->target.stride[d] : 0;
    }
    /* If both sides interleave the components, a cell counts as one large element. */
    const int64_t cell_bytes = size * box.components;
    if (box.from_stride.s[HL_COMPONENT] == size && box.to_stride.s[HL_COMPONENT] == size &&
        box.from_stride.s[0] == cell_bytes && box.to_stride.s[0] == cell_bytes) {
        box.cell_bytes = (cl_int)cell_bytes;
        box.components = 1;
        box.from_stride.s[HL_COMPONENT] = box.to_stride.s[HL_COMPONENT] = 0;
    }
    HL_EACH_AXIS (axis) {
        box.low.s[axis] = (cl_int)move->box.low[axis];
        box.high.s[axis] = (cl_int)move->box.high[axis];
        box.from -= move->box.low[axis] * box.from_stride.s[axis];
        box.to -= move->box.low[axis] * box.to_stride.s[axis];
    }
    box.low.s[3] = (cl_int)hl_claim_slot(slots, move->source.slot);
    box.high.s[3] = (cl_int)hl_claim_slot(slots, move->target.slot);
    return box;
}

/* The block, and all beyond those of its sides where nothing is delivered. */
static hl_box undelivered(const halo_plan *plan, uint32_t local_part)
{
    const hl_box *cells = &plan->fields[0].field->layouts[local_part].cells;
    hl_box box = {{-BEYOND, -BEYOND, -BEYOND}, {BEYOND, BEYOND, BEYOND}};
    HL_EACH (const hl_bitwise_move, delivered, plan->parts[local_part].unpack.moves) {
        HL_EACH_AXIS (axis) {
            if (delivered->move.box.high[axis] <= 0) {
                box.low[axis] = 0;
            } else if (delivered->move.box.low[axis] >= cells->high[axis]) {
                box.high[axis] = cells->high[axis];
            }
        }
    }
    return box;
}

static void fill_table(hl_errand_table *table, device_box *boxes, const halo_plan *plan,
                       uint32_t local_part, hl_errand errand)
{
    const hl_batch *batch = batch_of(plan, local_part, errand);
    const hl_box untouched =
        errand == HL_PACKING ? plan->parts[local_part].unsent : undelivered(plan, local_part);
    hl_slot_set slots = find_slots(plan, batch);
    *table = (hl_errand_table){.untouched.s[3] = (cl_int)batch->moves.count};
    for (int64_t p = plan->field_count; p < slots.count; p++) {
        const uint32_t end = slots.slots[p] - plan->field_count;
        table->messages[p] = &plan->parts[local_part].ends.items[end]->buffer;
    }
    HL_EACH_AXIS (axis) {
        table->untouched.s[axis] = (cl_int)untouched.low[axis];
        table->untouched.s[4 + axis] = (cl_int)untouched.high[axis];
    }
    for (size_t b = 0; b < batch->moves.count; b++) {
        boxes[b] = describe_box(&batch->moves.items[b], &slots);
    }
}

halo_status hl_make_errand_tables(hl_errand_table tables[HL_ERRANDS], cl_mem *moves,
                                  const hl_node *const exchanges[HL_ERRANDS], hl_part *part)
{
    device_box boxes[HL_ERRANDS * HL_KEPT_MOVES] = {0};
    size_t count = 0;
    for (hl_errand errand = 0; errand < HL_ERRANDS; errand++) {
        if (exchanges[errand] != NULL) {
            fill_table(&tables[errand], boxes + count, exchanges[errand]->stage->plan, part->local,
                       errand);
        }
        count += (size_t)hl_size_of_errand(exchanges[errand], errand).moves;
    }
    return count > 0 ? hl_buffer_create_with(part, boxes, count * sizeof *boxes, moves) : HALO_OK;
}
