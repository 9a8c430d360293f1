/* Follows stencil.cl: its stencil, which also contributes what it writes. It reads the last step's
 * result, as a time step would, though that changes nothing. */
#define CONTRIBUTING_STENCIL(name, kind)                                                           \
    kernel void name(const halo_launch launch, global const float *restrict u,                     \
                     const halo_layout at, global float *restrict next, const halo_layout next_at, \
                     halo_result last, kind total)                                                 \
    {                                                                                              \
        halo_cell cell = halo_locate(launch);                                                      \
        const int first = cell.x & 3;                                                              \
        cell.x -= first;                                                                           \
        const long i = halo_index(at, cell);                                                       \
        const float sign = last->f32 < 0 ? -1.0f : 1.0f;                                           \
        const float4 values = sign * relax(u + i, next + i, at.y, at.z, first, cell.count);        \
        const int4 place = (int4)(0, 1, 2, 3) - first;                                             \
        name##_give(total, select((float4)0, values, (place >= 0) & (place < cell.count)));        \
    }

static inline void with_max_give(halo_max total, const float4 values)
{
    halo_contribute(total, fmax(fmax(values.s0, values.s1), fmax(values.s2, values.s3)));
}

static inline void with_sum_give(halo_sum total, const float4 values)
{
    halo_contribute(total, values.s0);
    halo_contribute(total, values.s1);
    halo_contribute(total, values.s2);
    halo_contribute(total, values.s3);
}

CONTRIBUTING_STENCIL(with_max, halo_max)
CONTRIBUTING_STENCIL(with_sum, halo_sum)
