/* From a plan's list of copies to messages, and to the moves that pack and unpack them. */
#include "plan/compiler.h"

static int compare_by_link(const void *left, const void *right)
{
    const hl_transfer *a = left;
    const hl_transfer *b = right;
    HL_ORDER_BY(a->from.part, b->from.part);
    HL_ORDER_BY(a->to.part, b->to.part);
    HL_ORDER_BY(a->serial, b->serial);
    return 0;
}

static void sort_by_link(hl_compiler *state)
{
    HL_EACH (hl_transfer, transfer, state->transfers) {
        transfer->serial = (size_t)(transfer - state->transfers.items);
        if (state->plan->reverse != HALO_OP_COPY) {
            const hl_points owners = transfer->from;
            transfer->from = transfer->to;
            transfer->to = owners;
        }
    }
    HL_SORT(state->transfers, compare_by_link);
}

static uint64_t bytes_of(const halo_plan *plan, const hl_transfer *transfer)
{
    const halo_field *field = plan->fields[transfer->field].field;
    uint64_t components = 0;
    for (int64_t first = 0, count = 0;
         hl_next_components(field, transfer->components, &first, &count);) {
        components += (uint64_t)count;
    }
    return hl_multiply(transfer->from.count, components * field->element_size);
}

static halo_status lay_out_messages(hl_compiler *state)
{
    const halo_plan *plan = state->plan;
    int64_t link_alignment = 1;
    HL_EACH (hl_transfer, transfer, state->transfers) {
        transfer->link = HL_NO_LINK;
        if (transfer->from.part == transfer->to.part && !plan->loopback && !plan->in_place) {
            continue;
        }
        if (state->links.count == 0 || transfer[-1].from.part != transfer->from.part ||
            transfer[-1].to.part != transfer->to.part) {
            HL_TRY(HL_PUSH(state->links, (halo_link){transfer->from.part, transfer->to.part, 0}));
            link_alignment = 1;
        }
        halo_link *link = &state->links.items[state->links.count - 1];
        const uint64_t bytes = bytes_of(plan, transfer);
        if (hl_add(link->bytes, bytes) > HL_SIZE_LIMIT) {
            return HL_FAIL(HALO_ERROR_LIMIT, "the message from part %u to part %u overflows",
                           link->from, link->to);
        }
        /* A channel aligns a message to the widest word that divides its size, so the size is
         * padded to a multiple of the widest alignment that its elements need. */
        const int64_t alignment =
            hl_alignment_of(plan->fields[transfer->field].field->element_size);
        link_alignment = hl_max(link_alignment, alignment);
        transfer->link = state->links.count - 1;
        transfer->offset = hl_round_up((int64_t)link->bytes, alignment);
        link->bytes = (uint64_t)hl_round_up(transfer->offset + (int64_t)bytes, link_alignment);
    }
    return HALO_OK;
}

/* Messages of equal size may still hold different points, so each box enters the balance too.
 * Options may then differ between processes wherever that changes no message. Explicit copies are
 * left out, because each process knows only its own end of them. */
static void add_to_balance(halo_plan *plan, const hl_transfer *transfer)
{
    uint64_t hash = hl_explicit_mask(plan->fields[transfer->field].field, transfer->components);
    hash = hl_hash(hl_hash(hash, 0), transfer->field);
    HL_EACH_AXIS (axis) {
        hash = hl_hash(hl_hash(hash, (uint64_t)transfer->to.box.low[axis]),
                       (uint64_t)transfer->to.box.high[axis]);
        hash = hl_hash(hash, (uint64_t)transfer->from.box.low[axis]);
    }
    hl_add_to_balance(&plan->channel, transfer->from.part, transfer->to.part, hash);
}

static halo_status create_channel(const hl_compiler *state, uint64_t number)
{
    halo_plan *plan = state->plan;
    hl_channel_options options = {.transport = plan->transport,
                                  .serves_plan = true,
                                  .through_host = plan->loopback,
                                  .number = number,
                                  .name = plan->name};
    /* A step reads and writes the exchanged fields at least once. */
    for (uint32_t f = 0; f < plan->field_count; f++) {
        const halo_field *field = plan->fields[f].field;
        options.work_bytes +=
            2 * hl_box_volume(&field->layouts[0].cells) * field->components * field->element_size;
    }
    return hl_channel_init(&plan->channel, plan->grid->context, state->links.items,
                           state->links.count, &options);
}

/* Ends that share a buffer share a slot. */
static halo_status message_view(const hl_compiler *state, const hl_part *part,
                                const hl_link_end *end, const hl_move *move,
                                const halo_field *field, int64_t offset, hl_view *view)
{
    /* Explicit copies pair points by rank, so their messages cannot follow the strides. */
    static const uint8_t by_rank[HL_DIMENSIONS] = {HL_COMPONENT, 0, 1, 2};
    const halo_plan *plan = state->plan;
    hl_plan_part *planned = &plan->parts[part->local];
    size_t index = 0;
    while (index < planned->ends.count && planned->ends.items[index]->buffer != end->buffer) {
        index++;
    }
    if (index == planned->ends.count) {
        HL_TRY(HL_PUSH(planned->ends, end));
    }
    *view = hl_dense_view(move, plan->explicit_copies ? by_rank : field->order,
                          plan->field_count + (uint32_t)index, (int64_t)end->offset + offset);
    return HALO_OK;
}

static halo_status points_view(const halo_field *field, const hl_part *part, uint32_t slot,
                               const hl_points *points, int64_t component, hl_offset_list *offsets,
                               hl_view *view)
{
    static const int64_t origin[3] = {0};
    *view = hl_field_view(field, part->local, slot, offsets != NULL ? origin : points->box.low,
                          component);
    if (offsets == NULL) {
        return HALO_OK;
    }
    HL_TRY(HL_RESERVE(*offsets, (size_t)points->count));
    for (uint64_t rank = 0; rank < points->count; rank++) {
        int64_t point[3];
        if (points->indices != NULL) {
            hl_box_cell(&field->layouts[part->local].stored, points->indices[rank], point);
        } else {
            hl_box_cell(&points->box, rank, point);
        }
        offsets->items[rank] =
            point[0] * view->stride[0] + point[1] * view->stride[1] + point[2] * view->stride[2];
    }
    view->list = offsets->items;
    return HALO_OK;
}

static bool same_shape(const hl_points *a, const hl_points *b)
{
    return a->indices == NULL && b->indices == NULL &&
           hl_box_size(&a->box, 0) == hl_box_size(&b->box, 0) &&
           hl_box_size(&a->box, 1) == hl_box_size(&b->box, 1);
}

/* The move that packs a run of a transfer's components, or else the one that delivers it. */
static halo_status add_move(hl_compiler *state, const hl_transfer *transfer, bool packing,
                            int64_t first, int64_t count, int64_t offset)
{
    halo_plan *plan = state->plan;
    const hl_points *points = packing ? &transfer->from : &transfer->to;
    const hl_part *part = hl_local_part(plan->grid->context, points->part);
    const hl_link *link =
        transfer->link != HL_NO_LINK ? &plan->channel.links[transfer->link] : NULL;
    if (part == NULL || (packing && link == NULL)) {
        return HALO_OK;
    }
    const halo_field *field = plan->fields[transfer->field].field;
    hl_plan_part *planned = &plan->parts[part->local];
    const bool listed = !same_shape(points, link != NULL ? points : &transfer->from);
    hl_move move = hl_move_of(
        field, listed ? &(hl_box){.high = {(int64_t)points->count, 1, 1}} : &points->box, count);
    if (packing || link == NULL) {
        HL_TRY(points_view(field, part, transfer->field, &transfer->from, first,
                           listed ? &state->offsets[0] : NULL, &move.source));
    } else {
        HL_TRY(message_view(state, part, &link->in, &move, field, offset, &move.source));
    }
    const uint32_t target = hl_target_field(plan, transfer->field);
    if (packing) {
        HL_TRY(message_view(state, part, &link->out, &move, field, offset, &move.target));
    } else {
        HL_TRY(points_view(plan->fields[target].field, part, target, &transfer->to, first,
                           listed ? &state->offsets[1] : NULL, &move.target));
    }
    if (plan->reverse != HALO_OP_COPY) {
        return hl_add_reverse(state, part->local, &move, &transfer->from.box, first);
    }
    if (packing) {
        return hl_batch_add(&planned->pack, &move);
    }
    /* Fills take what they mirror from where the unpack does. */
    if (plan->fills.count > 0 && !plan->explicit_copies) {
        HL_TRY(HL_PUSH(state->intakes[part->local].composed,
                       hl_move_as_mirror(&move, &points->box, first)));
    }
    move.line = listed ? 0 : hl_ghost_line(plan->fields[target].field, part->local, &points->box);
    return hl_batch_add(&planned->unpack, &move);
}

static int compare_largest_first(const void *left, const void *right)
{
    const hl_transfer *a = left;
    const hl_transfer *b = right;
    HL_ORDER_BY(b->from.count, a->from.count);
    return compare_by_link(left, right);
}

/* Shrinks each part's box until no message takes anything from it. The largest transfers go first,
 * since avoiding the faces mostly avoids the edges and corners too. Nothing is left if the part
 * sends a list, which could name any cell, or if the plan is reversed, since the kernel before it
 * writes to the cells around its own, or if it redistributes, since that reads every point. */
static void find_unsent(hl_compiler *state)
{
    halo_plan *plan = state->plan;
    const halo_context *context = plan->grid->context;
    bool staggered[3] = {false};
    for (uint32_t f = 0; f < plan->field_count; f++) {
        HL_EACH_AXIS (axis) {
            staggered[axis] = staggered[axis] || plan->fields[f].field->staggered[axis];
        }
    }
    for (uint32_t i = 0; i < context->local_count; i++) {
        const hl_box block = hl_partition_block(&plan->grid->partition, context->parts[i].number);
        const hl_box owned = hl_partition_owned(&plan->grid->partition, &block, staggered);
        plan->parts[i].unsent = plan->reverse == HALO_OP_COPY && !plan->redistributes
                                    ? hl_box_relative(&owned, block.low)
                                    : (hl_box){0};
    }
    HL_SORT(state->transfers, compare_largest_first);
    HL_EACH (const hl_transfer, transfer, state->transfers) {
        const hl_part *part = hl_local_part(context, transfer->from.part);
        if (part != NULL && transfer->link != HL_NO_LINK) {
            hl_box *unsent = &plan->parts[part->local].unsent;
            const hl_box sent = transfer->from.indices != NULL ? *unsent : transfer->from.box;
            hl_box_avoid(unsent, &sent);
        }
    }
}

static halo_status finish_part(hl_compiler *state, uint32_t local_part)
{
    halo_plan *plan = state->plan;
    hl_plan_part *part = &plan->parts[local_part];
    if (plan->reverse != HALO_OP_COPY) {
        HL_TRY(hl_close_reverse(state, local_part));
    } else if (!plan->clears) {
        HL_TRY(hl_compile_fills(state, local_part));
    }
    HL_TRY(hl_compile_poison(state, local_part));
    hl_batch *batches[] = {&part->pack, &part->poison, &part->unpack, &part->fill};
    for (size_t b = 0; b < HL_COUNT(batches); b++) {
        HL_TRY(hl_batch_finish(batches[b]));
        plan->channel.info.table_bytes += batches[b]->table_bytes;
    }
    return HL_NEW(part->buffers, plan->field_count + part->ends.count);
}

static halo_status compile(hl_compiler *state, const halo_plan_desc *desc, uint64_t number)
{
    halo_plan *plan = state->plan;
    const uint32_t local_count = plan->grid->context->local_count;
    if (plan->explicit_copies) {
        HL_TRY(hl_list_explicit_transfers(state, desc));
    } else if (!plan->clears) {
        HL_TRY(hl_list_grid_transfers(state));
    }
    sort_by_link(state);
    HL_TRY(lay_out_messages(state));
    HL_TRY(create_channel(state, number));
    HL_TRY(HL_NEW(state->intakes, local_count));
    HL_TRY(HL_NEW(plan->parts, local_count));
    for (uint32_t i = 0; i < local_count; i++) {
        hl_plan_part *part = &plan->parts[i];
        part->pack.part = part->poison.part = part->unpack.part = part->fill.part =
            &plan->grid->context->parts[i];
        if (plan->reverse != HALO_OP_COPY) {
            HL_TRY(hl_open_reverse(state, i));
        }
    }
    HL_EACH (const hl_transfer, transfer, state->transfers) {
        const halo_field *field = plan->fields[transfer->field].field;
        if (!plan->explicit_copies) {
            add_to_balance(plan, transfer);
        }
        int64_t offset = transfer->offset;
        for (int64_t first = 0, count = 0;
             hl_next_components(field, transfer->components, &first, &count);) {
            HL_TRY(add_move(state, transfer, true, first, count, offset));
            HL_TRY(add_move(state, transfer, false, first, count, offset));
            offset += (int64_t)transfer->from.count * count * field->element_size;
        }
    }
    for (uint32_t i = 0; i < local_count; i++) {
        HL_TRY(finish_part(state, i));
    }
    find_unsent(state);
    return hl_find_footprint(plan);
}

halo_status hl_compile_plan(halo_plan *plan, const halo_plan_desc *desc, uint64_t number)
{
    hl_compiler state = {.plan = plan};
    const halo_status status = compile(&state, desc, number);
    for (uint32_t i = 0; state.intakes != NULL && i < plan->grid->context->local_count; i++) {
        free(state.intakes[i].composed.items);
        hl_free_stretches(&state.intakes[i].owned);
        hl_free_stretches(&state.intakes[i].messages);
    }
    void *const arrays[] = {
        state.transfers.items,       state.links.items,         state.intakes,
        state.from.gap_points.items, state.to.gap_points.items, state.partners.items,
        state.ghost_boxes.items,     state.ghosts.items,        state.over_gaps.items,
        state.walls.items,           state.mirrors.items,       state.direct.items,
        state.offsets[0].items,      state.offsets[1].items,    state.deposits.items,
        state.terms.items,           state.bytes.items};
    for (size_t i = 0; i < HL_COUNT(arrays); i++) {
        free(arrays[i]);
    }
    return status;
}
