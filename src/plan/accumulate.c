#include "plan/accumulate.h"

#include "plan/plan.h"

halo_status hl_contribute(hl_contribution_list *list, const hl_move *move)
{
    const int64_t elements = hl_move_elements(move);
    HL_TRY(HL_RESERVE(*list, list->count + (size_t)elements));
    for (int64_t rank = 0; rank < elements; rank++, list->count++) {
        list->items[list->count] = (hl_contribution){
            hl_view_offset(&move->source, move->extent, rank),
            hl_view_offset(&move->target, move->extent, rank),
            move->source.slot,
            move->target.slot,
            list->count,
        };
    }
    return HALO_OK;
}

static int compare_by_target(const void *left, const void *right)
{
    const hl_contribution *a = left;
    const hl_contribution *b = right;
    HL_ORDER_BY(a->target_slot, b->target_slot);
    HL_ORDER_BY(a->target, b->target);
    HL_ORDER_BY(a->turn, b->turn);
    return 0;
}

static int compare_by_move(const void *left, const void *right)
{
    const hl_contribution *a = left;
    const hl_contribution *b = right;
    HL_ORDER_BY(a->turn, b->turn);
    HL_ORDER_BY(a->target_slot, b->target_slot);
    HL_ORDER_BY(a->source_slot, b->source_slot);
    return 0;
}

static int compare_by_move_and_target(const void *left, const void *right)
{
    const int order = compare_by_move(left, right);
    return order != 0 ? order : compare_by_target(left, right);
}

/* `offsets` has room for two per contribution. */
static halo_status add_moves(hl_batch *batch, const hl_contribution_list *list,
                             const halo_plan *plan, int64_t *offsets)
{
    int64_t *sources = offsets;
    int64_t *targets = offsets + list->count;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        const hl_contribution *head = &list->items[first];
        for (end = first; end < list->count && compare_by_move(head, &list->items[end]) == 0;
             end++) {
            sources[end] = list->items[end].source;
            targets[end] = list->items[end].target;
        }
        if (first > 0 && head[-1].turn != head->turn) {
            hl_batch_fence(batch);
        }
        hl_move move = hl_move_of(plan->fields[head->target_slot].field,
                                  &(hl_box){.high = {(int64_t)(end - first), 1, 1}}, 1);
        move.action = (hl_action)plan->reverse;
        move.source = (hl_view){.slot = head->source_slot, .list = sources + first};
        move.target = (hl_view){.slot = head->target_slot, .list = targets + first};
        HL_TRY(hl_batch_add(batch, &move));
    }
    return HALO_OK;
}

halo_status hl_add_accumulation(hl_batch *batch, hl_contribution_list *list, const halo_plan *plan)
{
    HL_SORT(*list, compare_by_target);
    for (size_t i = 0; i < list->count; i++) {
        hl_contribution *entry = &list->items[i];
        const bool follows = i > 0 && entry[-1].target_slot == entry->target_slot &&
                             entry[-1].target == entry->target;
        entry->turn = follows ? entry[-1].turn + 1 : 0;
    }
    HL_SORT(*list, compare_by_move_and_target);
    int64_t *offsets = NULL;
    HL_TRY(HL_NEW(offsets, 2 * list->count));
    const halo_status status = add_moves(batch, list, plan, offsets);
    free(offsets);
    return status;
}
