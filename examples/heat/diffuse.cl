/* One step of u' = u + weight * sum(neighbour - u). The host defines REAL, REAL4, DIMENSIONS,
 * RADIUS and BOX.
 *
 * A work-item updates four cells with aligned vector loads, or single cells where a launch ends.
 * Which cells those are depends on the split, so both ways share all their arithmetic. */
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define RADIUS_Y (DIMENSIONS > 1 ? RADIUS : 0)
#define RADIUS_Z (DIMENSIONS > 2 ? RADIUS : 0)

/* Four cells if `wide`, else one cell in every lane. */
static inline REAL4 load(global const REAL *cells, const bool wide)
{
    return wide ? *(global const REAL4 *)cells : (REAL4)(*cells);
}

/* Adds the differences to the cells of one row that lie within `reach` along x. */
static inline REAL4 add_row(REAL4 sum, const REAL4 centre, global const REAL *row, const int reach,
                            const bool wide)
{
    REAL4 left = load(row, wide);
    REAL4 right = left;
    sum += left - centre;
    for (int d = 1; d <= reach; d++) {
        left = wide ? (REAL4)(row[-d], left.xyz) : (REAL4)(row[-d]);
        right = wide ? (REAL4)(right.yzw, row[3 + d]) : (REAL4)(row[d]);
        sum += left - centre;
        sum += right - centre;
    }
    return sum;
}

static inline REAL4 update(global const REAL *u, const long y_stride, const long z_stride,
                           const REAL weight, const bool wide)
{
    const REAL4 centre = load(u, wide);
    REAL4 sum = 0;
#if BOX
    for (int z = -RADIUS_Z; z <= RADIUS_Z; z++) {
        for (int y = -RADIUS_Y; y <= RADIUS_Y; y++) {
            sum = add_row(sum, centre, u + z * z_stride + y * y_stride, RADIUS, wide);
        }
    }
#else
    sum = add_row(sum, centre, u, RADIUS, wide);
    for (int y = 1; y <= RADIUS_Y; y++) {
        sum += load(u - y * y_stride, wide) - centre;
        sum += load(u + y * y_stride, wide) - centre;
    }
    for (int z = 1; z <= RADIUS_Z; z++) {
        sum += load(u - z * z_stride, wide) - centre;
        sum += load(u + z * z_stride, wide) - centre;
    }
#endif
    return centre + weight * sum;
}

kernel void diffuse(halo_launch launch, global const REAL *restrict u, halo_layout at,
                    global REAL *restrict next, halo_layout next_at, REAL weight)
{
    const halo_cell cell = halo_locate(launch);
    const long from = halo_index(at, cell);
    const long to = halo_index(next_at, cell);
    if (cell.count == 4) {
        *(global REAL4 *)(next + to) = update(u + from, at.y, at.z, weight, true);
    } else {
        for (int i = 0; i < cell.count; i++) {
            next[to + i] = update(u + from + i, at.y, at.z, weight, false).x;
        }
    }
}
