/* Each owner gets one work-item, which walks the owner's contributions in their listed order. So a
 * field needs one move, however many ghosts share an owner.
 *
 * A launch can only read so many buffers. A field that hears from more is cut into stretches of its
 * list, which run one after the other, so that every owner still sees the listed order. */
#include "plan/accumulate.h"

halo_status hl_contribute(hl_contribution_list *list, const hl_move *move)
{
    const int64_t elements = hl_move_elements(move);
    HL_TRY(HL_RESERVE(*list, list->count + (size_t)elements));
    for (int64_t rank = 0; rank < elements; rank++, list->count++) {
        list->items[list->count] = (hl_contribution){
            {move->source.slot, hl_view_offset(&move->source, move->extent, rank)},
            {move->target.slot, hl_view_offset(&move->target, move->extent, rank)},
            list->count,
        };
    }
    return HALO_OK;
}

static int compare_by_field(const void *left, const void *right)
{
    const hl_contribution *a = left;
    const hl_contribution *b = right;
    HL_ORDER_BY(a->target.slot, b->target.slot);
    HL_ORDER_BY(a->serial, b->serial);
    return 0;
}

static int compare_by_owner(const void *left, const void *right)
{
    const hl_contribution *a = left;
    const hl_contribution *b = right;
    HL_ORDER_BY(a->target.offset, b->target.offset);
    HL_ORDER_BY(a->serial, b->serial);
    return 0;
}

/* Each has room for all contributions, and `starts` for one more. */
typedef struct {
    hl_term *terms;
    int64_t *owners, *starts;
} scratch;

static halo_status add_stretch(hl_batch *batch, const halo_plan *plan, hl_contribution *items,
                               size_t count, const scratch *room)
{
    hl_sort(items, count, sizeof *items, compare_by_owner);
    int64_t owners = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || items[i].target.offset != items[i - 1].target.offset) {
            room->owners[owners] = items[i].target.offset;
            room->starts[owners++] = (int64_t)i;
        }
        room->terms[i] = items[i].source;
    }
    room->starts[owners] = (int64_t)count;
    const uint32_t f = items[0].target.slot;
    hl_move move = hl_move_of(plan->fields[f].field, &(hl_box){.high = {owners, 1, 1}}, 1);
    move.action = (hl_action)plan->reverse;
    move.target = (hl_view){.slot = f, .list = room->owners};
    move.terms = room->terms;
    move.starts = room->starts;
    return hl_batch_add(batch, &move);
}

static halo_status add_stretches(hl_batch *batch, const halo_plan *plan, hl_contribution_list *list,
                                 scratch *room)
{
    HL_TRY(HL_NEW(room->terms, list->count));
    HL_TRY(HL_NEW(room->owners, list->count));
    HL_TRY(HL_NEW(room->starts, list->count + 1));
    HL_SORT(*list, compare_by_field);
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        const uint32_t f = list->items[first].target.slot;
        hl_slot_set sources = {0};
        while (end < list->count && list->items[end].target.slot == f &&
               hl_claim_slot(&sources, list->items[end].source.slot) < HL_BATCH_SLOTS) {
            end++;
        }
        if (first > 0 && list->items[first - 1].target.slot == f) {
            hl_batch_fence(batch);
        }
        HL_TRY(add_stretch(batch, plan, list->items + first, end - first, room));
    }
    return HALO_OK;
}

halo_status hl_add_accumulation(hl_batch *batch, hl_contribution_list *list, const halo_plan *plan)
{
    scratch room = {0};
    const halo_status status = add_stretches(batch, plan, list, &room);
    free(room.terms);
    free(room.owners);
    free(room.starts);
    return status;
}
