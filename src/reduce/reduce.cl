/* Reduces a box to one value per work-group, always in the same order. The build defines VALUE,
 * the field's type; TOTAL, the type to compare in; and SUMMED, the type to add in. */
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

enum {
    SUM = 1,
    MIN,
    MAX,
    DOT
};

/* Extents and strides run from the fastest dimension to the slowest. reduction.c mirrors this. */
typedef struct {
    long extent[4], offset[2], stride[2][4];
    long op, component_dimension, mask, tile;
    long continues; /* the totals hold those of an earlier box */
} job;

static inline TOTAL combine(const TOTAL a, const TOTAL b, const int op)
{
    if (op == MIN || op == MAX) {
        return isnan((float)b) || (op == MIN ? b < a : b > a) ? b : a;
    }
    return (TOTAL)((SUMMED)a + (SUMMED)b);
}

kernel void reduce(global const VALUE *a, global const VALUE *b, global TOTAL *totals,
                   local TOTAL *shared, const job j, const TOTAL identity)
{
    /* Groups lie along x or along z: see hl_kernel_launch. */
    const size_t group = get_group_id(0) + get_group_id(2);
    const size_t groups = get_num_groups(0) * get_num_groups(2);
    const int op = j.op;
    const long tiles_per_row = (j.extent[0] + j.tile - 1) / j.tile;
    const long tiles = tiles_per_row * j.extent[1] * j.extent[2] * j.extent[3];
    TOTAL total = identity;
    for (long tile = group * get_local_size(1) + get_local_id(1); tile < tiles;
         tile += groups * get_local_size(1)) {
        const long row = tile / tiles_per_row;
        const long start = (tile - row * tiles_per_row) * j.tile;
        const long i1 = row % j.extent[1];
        const long i2 = row / j.extent[1] % j.extent[2];
        const long i3 = row / j.extent[1] / j.extent[2];
        const long row_component = j.component_dimension == 1   ? i1
                                   : j.component_dimension == 2 ? i2
                                                                : i3;
        const long a_row =
            j.offset[0] + i1 * j.stride[0][1] + i2 * j.stride[0][2] + i3 * j.stride[0][3];
        const long b_row =
            j.offset[1] + i1 * j.stride[1][1] + i2 * j.stride[1][2] + i3 * j.stride[1][3];
        const long end = min(start + j.tile, j.extent[0]);
        for (long i0 = start + get_local_id(0); i0 < end; i0 += get_local_size(0)) {
            if (j.mask == 0 ||
                (j.mask >> (j.component_dimension == 0 ? i0 : row_component) & 1) != 0) {
                TOTAL value = a[a_row + i0 * j.stride[0][0]];
                if (op == DOT) {
                    value = (TOTAL)((SUMMED)value * (SUMMED)(TOTAL)b[b_row + i0 * j.stride[1][0]]);
                }
                total = combine(total, value, op);
            }
        }
    }
    const int item = get_local_id(1) * get_local_size(0) + get_local_id(0);
    shared[item] = total;
    for (int reach = get_local_size(0) * get_local_size(1) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < reach) {
            total = combine(total, shared[item + reach], op);
            shared[item] = total;
        }
    }
    if (item == 0) {
        totals[group] = j.continues ? combine(totals[group], total, op) : total;
    }
}
