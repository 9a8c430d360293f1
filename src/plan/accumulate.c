/* Combining many values into one owner, in a fixed order and with no atomics.
 *
 * Each owner gets one work-item, which walks the owner's deposits in their listed order. So a
 * field needs one move, however many ghosts share an owner.
 *
 * A launch can only read so many buffers. A field that hears from more is cut into *stretches*,
 * which run one after the other, so that every owner still sees the listed order. */
#include "plan/compiler.h"

static bool same_target(const hl_stretch *a, const hl_stretch *b)
{
    return a->field == b->field && a->slot == b->slot;
}

/* Finds the last stretch for the move's target, or else starts the next. */
static halo_status find_stretch(hl_stretch_list *list, uint32_t field, const hl_move *move,
                                hl_stretch **found)
{
    hl_stretch next = {.field = field, .slot = move->target.slot};
    size_t place = list->count;
    while (place > 0 && !same_target(&list->items[place - 1], &next)) {
        place--;
    }
    if (place > 0 &&
        hl_claim_slot(&list->items[place - 1].sources, move->source.slot) < HL_BATCH_SLOTS) {
        *found = &list->items[place - 1];
        return HALO_OK;
    }
    place = place > 0 ? place : list->count;
    HL_TRY(HL_PUSH(*list, next));
    *found = &list->items[place];
    memmove(*found + 1, *found, (list->count - 1 - place) * sizeof next);
    **found = next;
    return HALO_OK;
}

/* Where a row of the move starts, with rows counted y first and component last. */
static int64_t row_offset(const hl_view *view, const hl_move *move, int64_t row)
{
    int64_t offset = view->offset;
    for (int d = 1; d < HL_DIMENSIONS; d++) {
        offset += row % move->extent[d] * view->stride[d];
        row /= move->extent[d];
    }
    return offset;
}

static int64_t offset_in_row(const hl_view *view, int64_t x)
{
    return view->list != NULL ? view->list[x] : x * view->stride[0];
}

halo_status hl_add_deposits(hl_stretch_list *list, uint32_t field, const hl_move *move)
{
    const int64_t count = hl_move_elements(move);
    hl_stretch *stretch = NULL;
    HL_TRY(find_stretch(list, field, move, &stretch));
    HL_TRY(HL_RESERVE(stretch->deposits, stretch->deposits.count + (size_t)count));
    int64_t tag = hl_claim_slot(&stretch->sources, move->source.slot) * 2;
    for (int64_t m = 0; m < move->map_count; m++) {
        tag ^= move->maps[m].negated;
    }
    for (int64_t row = 0; row * move->extent[0] < count; row++) {
        const int64_t source = row_offset(&move->source, move, row);
        const int64_t target = row_offset(&move->target, move, row);
        for (int64_t x = 0; x < move->extent[0]; x++) {
            stretch->deposits.items[stretch->deposits.count++] =
                (hl_deposit){target + offset_in_row(&move->target, x),
                             (source + offset_in_row(&move->source, x)) * HL_DEPOSIT_TAGS + tag};
        }
    }
    return HALO_OK;
}

/* A radix sort, which keeps the order of equals, and on a mesh is many times faster than qsort. */
static halo_status sort_by_target(hl_deposit_list *list, hl_deposit_list *spare)
{
    enum {
        DIGITS = 4096
    };
    uint64_t unsorted = 0; /* the bits in which targets differ */
    HL_EACH (const hl_deposit, deposit, *list) {
        unsorted |= (uint64_t)(deposit->target ^ list->items->target);
    }
    HL_TRY(HL_RESERVE(*spare, list->count));
    spare->count = list->count;
    for (int shift = 0; shift < 64; shift++) {
        if ((unsorted >> shift & 1) == 0) {
            continue;
        }
        size_t starts[DIGITS + 1] = {0};
        const hl_deposit_list from = *list;
        *list = *spare;
        *spare = from;
        HL_EACH (const hl_deposit, deposit, from) {
            starts[((uint64_t)deposit->target >> shift) % DIGITS + 1]++;
        }
        for (size_t digit = 1; digit < DIGITS; digit++) {
            starts[digit] += starts[digit - 1];
        }
        HL_EACH (const hl_deposit, deposit, from) {
            list->items[starts[((uint64_t)deposit->target >> shift) % DIGITS]++] = *deposit;
        }
        unsorted &= ~((uint64_t)(DIGITS - 1) << shift);
    }
    return HALO_OK;
}

static halo_status add_stretch(hl_compiler *state, hl_batch *batch, hl_stretch *stretch)
{
    HL_TRY(sort_by_target(&stretch->deposits, &state->deposits));
    const hl_deposit *deposits = stretch->deposits.items;
    const size_t count = stretch->deposits.count;
    HL_TRY(HL_RESERVE(state->offsets[0], count));
    HL_TRY(HL_RESERVE(state->offsets[1], count + 1));
    HL_TRY(HL_RESERVE(state->terms, count));
    int64_t *owners = state->offsets[0].items;
    int64_t *starts = state->offsets[1].items;
    int64_t owner_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || deposits[i].target != deposits[i - 1].target) {
            owners[owner_count] = deposits[i].target;
            starts[owner_count++] = (int64_t)i;
        }
        const int64_t tag = deposits[i].source % HL_DEPOSIT_TAGS;
        state->terms.items[i] = (hl_term){stretch->sources.slots[tag / 2], tag % 2 != 0,
                                          deposits[i].source / HL_DEPOSIT_TAGS};
    }
    starts[owner_count] = (int64_t)count;
    hl_move move = hl_move_of(state->plan->fields[stretch->field].field,
                              &(hl_box){.high = {owner_count, 1, 1}}, 1);
    move.action = (hl_action)state->plan->reverse;
    move.target = (hl_view){.slot = stretch->slot, .list = owners};
    move.terms = state->terms.items;
    move.starts = starts;
    return hl_batch_add(batch, &move);
}

halo_status hl_add_accumulation(hl_compiler *state, hl_batch *batch, const hl_stretch_list *list)
{
    HL_EACH (hl_stretch, stretch, *list) {
        if (stretch > list->items && same_target(stretch - 1, stretch)) {
            hl_batch_fence(batch);
        }
        HL_TRY(add_stretch(state, batch, stretch));
    }
    return HALO_OK;
}

void hl_free_stretches(hl_stretch_list *list)
{
    HL_EACH (hl_stretch, stretch, *list) {
        free(stretch->deposits.items);
    }
    free(list->items);
}
