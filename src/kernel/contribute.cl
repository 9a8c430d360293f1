/* How a user's kernel contributes to a reduction. It follows tally.cl, and with HALO_IN_REGISTERS_
 * accumulator.cl. The three types differ so that a kernel cannot take one kind for another.
 * The tally is NULL in the rim of deep halos, and in a step whose result nobody can read. */
#if HALO_IN_REGISTERS_
/* A contribution only joins a queue, so that a tile's code has no branch and its loads can all be
 * in flight at once. The queue is added up after the tile. If it overflows before, its oldest
 * value is added at once; as a rule the compiler sees that this is one of the first zeros. */
typedef struct {
    halo_accumulator_ sum;
    double queue[HALO_QUEUE_];
    local ulong *tally;
    bool counts;
} halo_sum_;

/* The greatest keys so far. */
typedef struct {
    ulong of_doubles;
    uint of_floats;
} halo_min_;
typedef struct {
    ulong of_doubles;
    uint of_floats;
} halo_max_;

typedef private halo_sum_ *halo_sum;
typedef private halo_min_ *halo_min;
typedef private halo_max_ *halo_max;

HALO_INLINE_ void halo_enqueue_(halo_sum to, const double value)
{
    double oldest = to->queue[HALO_QUEUE_ - 1];
    HALO_EACH_ (k, HALO_QUEUE_ - 1) {
        to->queue[HALO_QUEUE_ - 1 - k] = to->queue[HALO_QUEUE_ - 2 - k];
    }
    to->queue[0] = value;
    if (oldest != 0 && to->counts) {
        halo_accumulate_(&to->sum, to->tally, &oldest, 1);
    }
}

HALO_INLINE_ void halo_settle_(halo_sum to)
{
    if (to->counts) {
        halo_accumulate_(&to->sum, to->tally, to->queue, HALO_QUEUE_);
    }
    HALO_EACH_ (k, HALO_QUEUE_) {
        to->queue[k] = 0;
    }
}

HALO_INLINE_ halo_sum_ halo_open_sum_(local ulong *own, global void *tally)
{
    const halo_sum_ empty = {{{0}}, {0}, own, tally != 0};
    halo_open_group_(own);
    return empty;
}

HALO_INLINE_ void halo_close_sum_(halo_sum of, local halo_accumulator_ *shared, global void *tally)
{
    const uint slot = halo_group_() % (HALO_FEW_SHEETS_ * HALO_SHEET_SLOTS_);
    global ulong *rows = of->counts ? halo_word_(tally, slot, 0) : 0;
    if (of->counts || !HALO_SKIPS_BARRIERS_) {
        halo_close_group_(&of->sum, of->tally, shared, rows, HALO_SHEET_SLOTS_);
    }
}

#ifndef HALO_WIDE_ATOMICS_
#define halo_raise_double_(tally, key) /* no double can be contributed */
#endif

#define HALO_CLOSE_EXTREME_(kind)                                                                  \
    HALO_INLINE_ __attribute__((overloadable)) void halo_close_extreme_(kind of,                   \
                                                                        global void *tally)        \
    {                                                                                              \
        if (tally != 0 && of->of_floats != 0) {                                                    \
            halo_raise_float_(tally, of->of_floats);                                               \
        }                                                                                          \
        if (tally != 0 && of->of_doubles != 0) {                                                   \
            halo_raise_double_(tally, of->of_doubles);                                             \
        }                                                                                          \
    }
HALO_CLOSE_EXTREME_(halo_min)
HALO_CLOSE_EXTREME_(halo_max)

#define HALO_ADD_FLOAT_(to, value) halo_enqueue_(to, value)
#define HALO_ADD_DOUBLE_(to, value) halo_enqueue_(to, value)
#define HALO_RAISE_FLOAT_(to, key) (to->of_floats = max(to->of_floats, key))
#define HALO_RAISE_DOUBLE_(to, key) (to->of_doubles = max(to->of_doubles, key))
#else
/* Each contribution goes straight to the tally, by atomics. */
typedef struct {
    ulong word;
} halo_sum_;
typedef struct {
    ulong word;
} halo_min_;
typedef struct {
    ulong word;
} halo_max_;

typedef global halo_sum_ *halo_sum;
typedef global halo_min_ *halo_min;
typedef global halo_max_ *halo_max;

#define HALO_ADD_FLOAT_(to, value) halo_add_digits_(&to->word, halo_float_digits_(as_uint(value)))
#define HALO_ADD_DOUBLE_(to, value)                                                                \
    halo_add_digits_(&to->word, halo_double_digits_(as_ulong(value)))
#define HALO_RAISE_FLOAT_(to, key) halo_raise_float_(&to->word, key)
#define HALO_RAISE_DOUBLE_(to, key) halo_raise_double_(&to->word, key)
#endif

/* A minimum is the maximum of the negated values. */
#define HALO_CONTRIBUTE_(kind, type, action)                                                       \
    static inline __attribute__((overloadable, always_inline)) void halo_contribute(               \
        kind to, const type value)                                                                 \
    {                                                                                              \
        if (HALO_IN_REGISTERS_ || to != 0) {                                                       \
            action;                                                                                \
        }                                                                                          \
    }

HALO_CONTRIBUTE_(halo_sum, float, HALO_ADD_FLOAT_(to, value))
HALO_CONTRIBUTE_(halo_min, float, HALO_RAISE_FLOAT_(to, halo_float_key_(as_uint(value) ^ 1U << 31)))
HALO_CONTRIBUTE_(halo_max, float, HALO_RAISE_FLOAT_(to, halo_float_key_(as_uint(value))))
#ifdef cl_khr_fp64
HALO_CONTRIBUTE_(halo_sum, double, HALO_ADD_DOUBLE_(to, value))
#ifdef HALO_WIDE_ATOMICS_
HALO_CONTRIBUTE_(halo_min, double,
                 HALO_RAISE_DOUBLE_(to, halo_double_key_(as_ulong(value) ^ 1UL << 63)))
HALO_CONTRIBUTE_(halo_max, double, HALO_RAISE_DOUBLE_(to, halo_double_key_(as_ulong(value))))
#else
#define HALO_REFUSED_ __attribute__((overloadable, unavailable("it needs 64-bit atomics")))
HALO_REFUSED_ void halo_contribute(halo_min to, double value);
HALO_REFUSED_ void halo_contribute(halo_max to, double value);
#endif
#endif
