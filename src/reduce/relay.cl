/* From tallies to totals, and from totals to results. It follows tally.cl and total.cl. */

enum {
    MOST = 8,
    /* So many work-items share a row, and each loads from so many sheets at once. */
    TEAMS = 3,
    BATCH = 4
};

/* relay.c mirrors this. Offsets count words. */
typedef struct {
    ulong in_offsets[MOST], out_offsets[MOST];
    uint ops[MOST];
    uint first;  /* the place of this launch's first total in the messages */
    uint sheets; /* of each tally, to fold */
    uint ins, outs;
    uint keeps; /* the total goes back into the tally, for a later round */
    uint finishes;
} orders;

#define EIGHT(type, name)                                                                          \
    type name##0, type name##1, type name##2, type name##3, type name##4, type name##5,            \
        type name##6, type name##7

/* Rusticl cannot keep pointers to several buffers in an array. */
#define PICK(name, n)                                                                              \
    (n == 0   ? name##0                                                                            \
     : n == 1 ? name##1                                                                            \
     : n == 2 ? name##2                                                                            \
     : n == 3 ? name##3                                                                            \
     : n == 4 ? name##4                                                                            \
     : n == 5 ? name##5                                                                            \
     : n == 6 ? name##6                                                                            \
              : name##7)

typedef struct {
    ulong kept, carry;
} folded;

/* Folds a team's share of a row, and leaves it empty. */
static inline folded fold(global ulong4 *words, const uint sheets, const uint team, const uint op,
                          const bool carries)
{
    ulong4 all = 0;
    long4 highs = 0;
    ulong4 seen = 0;
    for (uint first = team * BATCH; first < sheets; first += TEAMS * BATCH) {
        HALO_EACH_ (k, BATCH) {
            const ulong4 held = words[(first + k) * HALO_ROWS_];
            all = adds(op) ? all + held : max(all, held);
            highs += as_long4(held) >> 32;
            seen |= held;
        }
    }
    for (uint first = team * BATCH; any(seen != 0) && first < sheets; first += TEAMS * BATCH) {
        HALO_EACH_ (k, BATCH) {
            words[(first + k) * HALO_ROWS_] = 0;
        }
    }
    /* The whole words' sum may have wrapped, but what is left of it without the carry has not. */
    const ulong whole = combine(combine(all.x, all.y, op), combine(all.z, all.w, op), op);
    const ulong carry = carries ? highs.x + highs.y + highs.z + highs.w : 0;
    const folded found = {whole - (carry << 32), carry};
    return found;
}

/* Each parameter costs a launch time, so a lone part has none for messages. */
#if LONE
#define MESSAGES
#else
#define MESSAGES , EIGHT(global const ulong *, in), EIGHT(global ulong *, out)
#endif

/* A work-group takes one reduction. It combines its tally with the totals
 * that have arrived, and passes that on or rounds it. */
kernel void complete(const orders job, EIGHT(global ulong *, tally) MESSAGES)
{
    local folded shares[TEAMS][HALO_ROWS_];
    local ulong total[HALO_ROWS_];
    const uint which = get_group_id(2);
    const uint op = job.ops[which];
    global ulong *tally = PICK(tally, which);
    for (uint task = HALO_ITEM_; task < TEAMS * HALO_ROWS_; task += HALO_ITEMS_) {
        const uint team = task / HALO_ROWS_;
        const uint row = task % HALO_ROWS_;
        shares[team][row] = fold((global ulong4 *)halo_word_(tally, 0, row), job.sheets, team, op,
                                 adds(op) && row < HALO_TOP_ROW_);
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (uint row = HALO_ITEM_; row < HALO_ROWS_; row += HALO_ITEMS_) {
        const uint index = (job.first + which) * HALO_ROWS_ + row;
        ulong word = 0;
        HALO_EACH_ (team, TEAMS) {
            const ulong carry = row > 0 ? shares[team][row - 1].carry : 0;
            word = combine(word, shares[team][row].kept + carry, op);
        }
#if !LONE
        for (uint n = 0; n < job.ins; n++) {
            word = combine(word, PICK(in, n)[job.in_offsets[n] + index], op);
        }
        for (uint n = 0; n < job.outs; n++) {
            PICK(out, n)[job.out_offsets[n] + index] = word;
        }
#endif
        total[row] = word;
        if (job.keeps) {
            *halo_word_(tally, 0, row) = word;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (job.finishes && HALO_ITEM_ == 0) {
        const number result = read_total(total, op);
        tally[0] = encode(result, false);
        tally[1] = encode(result, true);
    }
}
