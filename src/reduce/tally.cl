/* Contributing to a tally. It precedes the loop kernels that need it; tally.c mirrors its layout.
 *
 * Contributions are integers that gather by atomic operations, so their order cannot matter. A sum
 * is a fixed-point number wide enough for any double: row r counts units of 2^(32 r - 1074), and
 * its 64-bit words leave room for carries. Each row has many slots, lest work-items queue for one.
 */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#define HALO_WIDE_ATOMICS_
#endif

enum {
    HALO_DOUBLE_KEY_ROW_ = 0, /* an extreme uses these two rows */
    HALO_FLOAT_KEY_ROW_ = 1,
    HALO_INFINITY_ROW_ = 66, /* counts +infinity, and the next -infinity; a NaN counts as both */
    HALO_ROWS_ = 68,
    HALO_SLOTS_ = HALO_CPU_ ? 64 : 4096,
    HALO_KEY_SLOTS_ = HALO_CPU_ ? 64 : 1024, /* an extreme needs fewer atomics */
    HALO_RESULT_WORDS_ = 16,
    HALO_FLOAT_PLACE_ = 1074 - 149 /* of the least float, among a sum's bits */
};

typedef struct {
#ifdef cl_khr_fp64
    double f64;
#else
    ulong f64_bits_;
#endif
    float f32;
} halo_result_;

/* The types differ so that a kernel cannot take one kind of reduction for another. */
typedef struct {
    ulong word;
} halo_sum_;
typedef struct {
    ulong word;
} halo_min_;
typedef struct {
    ulong word;
} halo_max_;

typedef global const halo_result_ *halo_result;
typedef global halo_sum_ *halo_sum;
typedef global halo_min_ *halo_min;
typedef global halo_max_ *halo_max;

/* A GPU's neighbouring work-items want neighbouring words, and a CPU's cores want distant ones. */
static inline global ulong *halo_word_(global ulong *tally, const uint slot, const uint row)
{
    return tally + HALO_RESULT_WORDS_ +
           (HALO_CPU_ ? slot * HALO_ROWS_ + row : row * HALO_SLOTS_ + slot);
}

static inline uint halo_slot_(void)
{
    uint slot = (uint)get_group_id(0) + (uint)get_group_id(1) + (uint)get_group_id(2);
#if !HALO_CPU_
    slot = slot * (uint)get_local_size(2) + (uint)get_local_id(2);
    slot = slot * (uint)get_local_size(1) + (uint)get_local_id(1);
    slot = slot * (uint)get_local_size(0) + (uint)get_local_id(0);
#endif
    return slot % HALO_SLOTS_;
}

static inline void halo_add_digit_(global ulong *word, const bool negative, const uint digit)
{
    if (digit == 0) {
        return;
    }
    const ulong term = negative ? -(ulong)digit : digit;
#ifdef HALO_WIDE_ATOMICS_
    atom_add(word, term);
#else
    const uint before = atomic_add((global uint *)word, (uint)term);
    const uint high = (uint)((term + before) >> 32);
    if (high != 0) {
        atomic_add((global uint *)word + 1, high);
    }
#endif
}

/* Adds an integer whose lowest bit is worth 2^(place - 1074). */
static inline void halo_add_bits_(global ulong *tally, const uint slot, const bool negative,
                                  const ulong bits, const uint place)
{
    const uint row = place / 32;
    const ulong low = bits << place % 32;
    halo_add_digit_(halo_word_(tally, slot, row), negative, (uint)low);
    halo_add_digit_(halo_word_(tally, slot, row + 1), negative, (uint)(low >> 32));
    halo_add_digit_(halo_word_(tally, slot, row + 2), negative,
                    (uint)(bits >> 32 >> (32 - place % 32)));
}

/* Adds a float or a double, given its three fields. `fraction` has `width` bits. */
static inline void halo_add_number_(global ulong *tally, const uint slot, const bool negative,
                                    const uint exponent, const ulong fraction, const uint width)
{
    if (exponent == (width == 23 ? 0xff : 0x7ff)) {
        halo_add_digit_(halo_word_(tally, slot, HALO_INFINITY_ROW_ + negative), false, 1);
        halo_add_digit_(halo_word_(tally, slot, HALO_INFINITY_ROW_ + !negative), false,
                        fraction != 0);
    } else {
        halo_add_bits_(tally, slot, negative, fraction | (ulong)(exponent != 0) << width,
                       max(exponent, 1U) - 1 + (width == 23 ? HALO_FLOAT_PLACE_ : 0));
    }
}

static inline void halo_add_float_(global ulong *tally, const uint slot, const uint bits)
{
    halo_add_number_(tally, slot, bits >> 31, bits >> 23 & 0xff, bits & 0x7fffff, 23);
}

static inline void halo_add_double_(global ulong *tally, const uint slot, const ulong bits)
{
    halo_add_number_(tally, slot, bits >> 63, (uint)(bits >> 52) & 0x7ff, bits << 12 >> 12, 52);
}

/* A key is an integer that sorts as its number does, with NaN last. No number has the key 0. */
static inline ulong halo_double_key_(const ulong bits)
{
    return bits << 1 > 0x7ffUL << 53 ? ULONG_MAX : bits >> 63 ? ~bits : bits | 1UL << 63;
}

static inline uint halo_float_key_(const uint bits)
{
    return bits << 1 > 0xffU << 24 ? UINT_MAX : bits >> 31 ? ~bits : bits | 1U << 31;
}

/* Most values lose to what the slot holds already. Reading it late only costs an atomic more. */
static inline void halo_raise_float_(global ulong *tally, const uint bits)
{
    global uint *word =
        (global uint *)halo_word_(tally, halo_slot_() % HALO_KEY_SLOTS_, HALO_FLOAT_KEY_ROW_);
    if (halo_float_key_(bits) > *word) {
        atomic_max(word, halo_float_key_(bits));
    }
}

#ifdef HALO_WIDE_ATOMICS_
static inline void halo_raise_double_(global ulong *tally, const ulong bits)
{
    global ulong *word = halo_word_(tally, halo_slot_() % HALO_KEY_SLOTS_, HALO_DOUBLE_KEY_ROW_);
    if (halo_double_key_(bits) > *word) {
        atom_max(word, halo_double_key_(bits));
    }
}
#endif

/* The tally is NULL in the rim of deep halos. A minimum is the maximum of the negated values. */
#define HALO_CONTRIBUTE_(kind, type, action)                                                       \
    static inline __attribute__((overloadable)) void halo_contribute(kind to, const type value)    \
    {                                                                                              \
        global ulong *tally = (global ulong *)to;                                                  \
        if (tally != 0) {                                                                          \
            action;                                                                                \
        }                                                                                          \
    }

HALO_CONTRIBUTE_(halo_sum, float, halo_add_float_(tally, halo_slot_(), as_uint(value)))
HALO_CONTRIBUTE_(halo_min, float, halo_raise_float_(tally, as_uint(value) ^ 1U << 31))
HALO_CONTRIBUTE_(halo_max, float, halo_raise_float_(tally, as_uint(value)))
#ifdef cl_khr_fp64
HALO_CONTRIBUTE_(halo_sum, double, halo_add_double_(tally, halo_slot_(), as_ulong(value)))
#ifdef HALO_WIDE_ATOMICS_
HALO_CONTRIBUTE_(halo_min, double, halo_raise_double_(tally, as_ulong(value) ^ 1UL << 63))
HALO_CONTRIBUTE_(halo_max, double, halo_raise_double_(tally, as_ulong(value)))
#else
#define HALO_REFUSED_ __attribute__((overloadable, unavailable("it needs 64-bit atomics")))
HALO_REFUSED_ void halo_contribute(halo_min to, double value);
HALO_REFUSED_ void halo_contribute(halo_max to, double value);
#endif
#endif
