#include "base/arithmetic.h"
#include "context/choice.h"

void hl_claim_devices(hl_claims *claims, const hl_device *all, const char *text,
                      const hl_device_indices *chosen)
{
    /* Processes that select by different texts have been given their devices by hand. Their keys
     * differ, so each keeps its own. */
    const uint64_t selection = hl_hash_text(0, text != NULL ? text : "");
    for (size_t i = 0; i < chosen->count; i++) {
        const uint64_t identity = hl_identity_hash(&all[chosen->items[i]].identity);
        uint64_t key = hl_hash(selection, identity != 0 ? identity : chosen->items[i]) | 1;
        /* A device that is named again counts as one more. */
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (claims->keys[earlier] == key) {
                key = hl_hash(key, 0) | 1;
            }
        }
        claims->keys[i] = key;
    }
}

/* The shares are consecutive. With fewer devices than processes, several take the same one. */
static void share_evenly(hl_device_indices *chosen, size_t process, size_t count)
{
    const size_t first = process * chosen->count / count;
    const size_t end = (process + 1) * chosen->count / count;
    chosen->count = end > first ? end - first : 1;
    memmove(chosen->items, chosen->items + first, chosen->count * sizeof *chosen->items);
}

/* One process's wish for one device. */
typedef struct {
    uint64_t key;
    size_t process;
    size_t position; /* of the device among those that the process has chosen */
    size_t choices;  /* the number of those */
    size_t rivals;   /* the bids for this device, this one included */
} bid;

typedef HL_LIST(bid) bid_list;

static int compare_bids(const void *left, const void *right)
{
    const bid *a = left;
    const bid *b = right;
    HL_ORDER_BY(a->rivals, b->rivals);
    HL_ORDER_BY(a->key, b->key);
    HL_ORDER_BY(a->choices, b->choices);
    HL_ORDER_BY(a->process, b->process);
    return 0;
}

/* Lists the bids device by device, from the least contested. */
static halo_status collect_bids(bid_list *bids, const hl_claims *node, size_t count)
{
    for (size_t process = 0; process < count; process++) {
        size_t choices = 0;
        while (choices < HALO_MAX_LOCAL_PARTS && node[process].keys[choices] != 0) {
            choices++;
        }
        for (size_t i = 0; i < choices; i++) {
            HL_TRY(HL_PUSH(*bids, (bid){node[process].keys[i], process, i, choices, 0}));
        }
    }
    HL_SORT(*bids, compare_bids);
    for (size_t first = 0, end = 0; first < bids->count;) {
        while (end < bids->count && bids->items[end].key == bids->items[first].key) {
            end++;
        }
        for (const size_t rivals = end - first; first < end; first++) {
            bids->items[first].rivals = rivals;
        }
    }
    HL_SORT(*bids, compare_bids);
    return HALO_OK;
}

static bool are_alike(const hl_claims *a, const hl_claims *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/* Every process works out the same two steps.
 * 1. Each device goes to the bidder that has won the fewest so far, so that none is left idle.
 * 2. Processes that have chosen alike pool what they won, and share it evenly. That gives each of
 *    them neighbouring devices. If they won nothing, they share what others have won. */
halo_status hl_share_by_claims(hl_device_indices *chosen, const hl_claims *node, size_t process,
                               size_t count)
{
    bid_list bids = {0};
    size_t *wins = NULL;
    bool pooled[HALO_MAX_LOCAL_PARTS] = {false};
    halo_status status = collect_bids(&bids, node, count);
    if (status == HALO_OK) {
        status = HL_NEW(wins, count);
    }
    for (size_t first = 0; status == HALO_OK && first < bids.count;) {
        const bid *winner = &bids.items[first];
        for (const size_t end = first + winner->rivals; first < end; first++) {
            const bid *rival = &bids.items[first];
            if (wins[rival->process] < wins[winner->process]) {
                winner = rival;
            }
        }
        wins[winner->process]++;
        pooled[winner->position] |= are_alike(&node[winner->process], &node[process]);
    }
    free(wins);
    free(bids.items);
    HL_TRY(status);

    size_t pool = 0;
    for (size_t i = 0; i < chosen->count; i++) {
        if (pooled[i]) {
            chosen->items[pool++] = chosen->items[i];
        }
    }
    if (pool > 0) {
        chosen->count = pool;
    }
    size_t earlier = 0;
    size_t others = 0;
    for (size_t other = 0; other < count; other++) {
        if (other != process && are_alike(&node[other], &node[process])) {
            earlier += other < process;
            others++;
        }
    }
    share_evenly(chosen, earlier, others + 1);
    return HALO_OK;
}
