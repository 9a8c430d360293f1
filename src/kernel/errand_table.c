/* The table of moves that a launch reads to run its errands. */
#include "kernel/errand.h"

/* Mirrors halo_move_. */
typedef struct {
    cl_int4 low, high;
    cl_int4 from_stride, to_stride;
    cl_long from, to;
    cl_ulong kept_bits, flipped_bits;
    cl_int components, cell_bytes, alignment, room_for_words;
} device_box;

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
        const hl_batch *batch = hl_batch_of(plan, part, errand);
        most.moves = hl_max(most.moves, (int64_t)batch->moves.count);
        most.buffers = hl_max(most.buffers, find_slots(plan, batch).count);
    }
    return most;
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
    hl_box box = {{-HL_BEYOND_TABLE, -HL_BEYOND_TABLE, -HL_BEYOND_TABLE},
                  {HL_BEYOND_TABLE, HL_BEYOND_TABLE, HL_BEYOND_TABLE}};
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
    const hl_batch *batch = hl_batch_of(plan, local_part, errand);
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
