/* Reduces a box of a field. It follows tally.cl. The build defines VALUE, the field's type; TOTAL,
 * the type to compare in; SUMMED, the type to add in; and EXACT as the bits of VALUE, or 0. */

enum {
    SUM = 1, /* as in halo_op */
    MIN,
    MAX,
    DOT,
    MAX_ABS,
    /* A GPU reaches its bandwidth only if each work-item loads much at once. */
    VECTORS = 2,
    BATCH = VECTORS * 16 / sizeof(VALUE)
};

typedef union {
    uint4 vectors[VECTORS];
    VALUE values[BATCH];
} batch;

typedef struct {
    long x, y, z, w;
} position;

/* Extents and strides run from the fastest dimension to the slowest. pass.c mirrors this. */
typedef struct {
    long extent[4], offset[2], stride[2][4];
    long op;
    long tiles_per_row, tiles, share; /* of the tiles, for each team */
    long continues;                   /* the totals hold those of an earlier box */
} job;

#define EACH_VALUE(k) _Pragma("unroll") for (int k = 0; k < BATCH; k++)

#if EXACT
#pragma OPENCL FP_CONTRACT OFF

/* A work-item adds into a few doubles, each of which takes the rounding errors of the one before.
 * Only what the last cannot hold goes to the tally, which is far slower. */
enum {
    TERMS = EXACT == 32 ? 2 : 3
};

typedef struct {
    global ulong *tally;
    uint slot;
#ifdef cl_khr_fp64
    double terms[TERMS];
#endif
} subtotal;

#ifdef cl_khr_fp64
static __attribute__((noinline)) void spill(global ulong *tally, const uint slot, const double rest)
{
    halo_add_double_(tally, slot, as_ulong(rest));
}

static inline void add(subtotal *sum, double value)
{
    /* The terms must not overflow. */
    if (fabs(value) < 0x1p960) {
#pragma unroll
        for (int t = 0; t < TERMS; t++) {
            const double before = sum->terms[t];
            sum->terms[t] = before + value;
            const double taken = sum->terms[t] - before;
            value = (before - (sum->terms[t] - taken)) + (value - taken);
            if (value == 0) {
                return;
            }
        }
    }
    spill(sum->tally, sum->slot, value);
}
#endif

#if EXACT == 32
static __attribute__((noinline)) void spill_product(global ulong *tally, const uint slot,
                                                    const float a, const float b)
{
    const uint2 bits = as_uint2((float2)(a, b));
    const uint2 exponents = bits >> 23 & 0xff;
    const uint2 whole = (bits & 0x7fffff) | min(exponents, 1U) << 23;
    const uint2 places = max(exponents, 1U) - 1;
    if (any(exponents == 0xff)) {
        halo_add_float_(tally, slot, as_uint(a * b));
    } else {
        halo_add_bits_(tally, slot, (bits.x ^ bits.y) >> 31, (ulong)whole.x * whole.y,
                       places.x + places.y + HALO_FLOAT_PLACE_ - 149);
    }
}

static inline void add_product(subtotal *sum, const float a, const float b, const bool is_dot)
{
#ifdef cl_khr_fp64
    /* Some devices would take a subnormal float for 0. */
    if (min((as_uint(a) << 1) - 1, (as_uint(b) << 1) - 1) >= 0xffffff) {
        add(sum, is_dot ? (double)a * b : a);
        return;
    }
#endif
    spill_product(sum->tally, sum->slot, a, b);
}
#else
static inline void add_product(subtotal *sum, const double a, const double b, const bool is_dot)
{
    const double product = is_dot ? fma(a, b, 0.0) : a;
    add(sum, product);
    if (is_dot && isfinite(product)) {
        add(sum, fma(a, b, -product));
    }
}
#endif

#else
#define BEATS(a, b, op) (isnan((float)(a)) || ((op) == MIN ? (a) < (b) : (a) > (b)))

typedef TOTAL subtotal;

static inline TOTAL combine(const TOTAL a, const TOTAL b, const int op)
{
    if (op == SUM || op == DOT) {
        return (TOTAL)((SUMMED)a + (SUMMED)b);
    }
    return (op == MAX_ABS ? BEATS((SUMMED)b, (SUMMED)a, op) : BEATS(b, a, op)) ? b : a;
}

static inline void add_product(subtotal *sum, const TOTAL a, const TOTAL b, const bool is_dot)
{
    *sum = combine(*sum, is_dot ? (TOTAL)((SUMMED)a * (SUMMED)b) : a, SUM);
}

static inline TOTAL extreme(const batch taken, const int op)
{
    VALUE best = taken.values[0];
    EACH_VALUE (k) {
        best = BEATS(taken.values[k], best, op) ? taken.values[k] : best;
    }
    return best;
}

static inline TOTAL magnitude(const TOTAL value)
{
    return value < 0 ? (TOTAL)(0 - (SUMMED)value) : value;
}
#endif

/* Past the row's end, it gives values that change nothing. */
static inline batch load(global const VALUE *field, const job j, const int which, const position at)
{
    field += j.offset[which] + at.x * j.stride[which][0] + at.y * j.stride[which][1] +
             at.z * j.stride[which][2] + at.w * j.stride[which][3];
    batch taken;
    if (at.x + BATCH <= j.extent[0] && j.stride[which][0] == 1 && (size_t)field % 16 == 0) {
#pragma unroll
        for (int v = 0; v < VECTORS; v++) {
            taken.vectors[v] = ((global const uint4 *)field)[v];
        }
        return taken;
    }
    const int left = min(j.extent[0] - at.x, (long)BATCH);
    const VALUE filler = j.op == SUM || j.op == DOT ? 0 : *field;
    EACH_VALUE (k) {
        taken.values[k] = k < left ? *field : filler;
        field += j.stride[which][0];
    }
    return taken;
}

static inline void take_batch(subtotal *total, global const VALUE *a, global const VALUE *b,
                              const job j, const position at)
{
    const batch taken = load(a, j, 0, at);
    if (j.op == DOT) {
        const batch other = load(b, j, 1, at);
        EACH_VALUE (k) {
            add_product(total, taken.values[k], other.values[k], true);
        }
    } else if (j.op == SUM) {
        EACH_VALUE (k) {
            add_product(total, taken.values[k], 1, false);
        }
    }
#if !EXACT
    else if (j.op == MIN) {
        *total = combine(*total, extreme(taken, MIN), MIN);
    } else if (j.op == MAX) {
        *total = combine(*total, extreme(taken, MAX), MAX);
    } else {
        *total = combine(*total, magnitude(extreme(taken, MIN)), MAX_ABS);
        *total = combine(*total, magnitude(extreme(taken, MAX)), MAX_ABS);
    }
#endif
}

/* A *team* is a row of work-items, and a *tile* the piece of a row that it takes at once. The
 * result is a total per work-group, always formed in the same order; or if EXACT, it goes to a
 * tally. */
kernel void reduce(global const VALUE *a, global const VALUE *b, global TOTAL *totals,
                   local TOTAL *shared, const job j, const TOTAL identity)
{
    /* Groups lie along x or along z: see hl_kernel_launch. */
    const long group = get_group_id(0) + get_group_id(2);
    const int lane = get_local_id(0);
    const int tile_size = BATCH * get_local_size(0);
    const long first = j.share * (group * (long)get_local_size(1) + (long)get_local_id(1));
    const long row = first / j.tiles_per_row;
    const long plane = row / j.extent[1];
    position at = {first % j.tiles_per_row * tile_size + lane * BATCH, row % j.extent[1],
                   plane % j.extent[2], plane / j.extent[2]};
#if EXACT
    subtotal total = {(global ulong *)totals, halo_slot_()};
#else
    subtotal total = identity;
#endif
    for (long count = min(j.share, j.tiles - first); count > 0; count--) {
        if (at.x < j.extent[0]) {
            take_batch(&total, a, b, j, at);
        }
        at.x += tile_size;
        if (at.x - lane * BATCH >= j.extent[0]) {
            at.x = lane * BATCH;
            if (++at.y == j.extent[1]) {
                at.y = 0;
                if (++at.z == j.extent[2]) {
                    at.z = 0;
                    at.w++;
                }
            }
        }
    }
#if !EXACT
    const int item = get_local_id(1) * get_local_size(0) + lane;
    shared[item] = total;
    for (int reach = get_local_size(0) * get_local_size(1) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < reach) {
            total = combine(total, shared[item + reach], j.op);
            shared[item] = total;
        }
    }
    if (item == 0) {
        totals[group] = j.continues ? combine(totals[group], total, j.op) : total;
    }
#elif defined(cl_khr_fp64)
#pragma unroll
    for (int t = 0; t < TERMS; t++) {
        spill(total.tally, total.slot, total.terms[t]);
    }
#endif
}
