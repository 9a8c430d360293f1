/* Without fused multiply-adds, both versions round alike and give the same bits. */
#pragma OPENCL FP_CONTRACT OFF

/* Replaces the last step's heights in `other` by the next step's. */
kernel void wave(halo_launch launch, global const float *u, halo_layout at, global float *other,
                 halo_layout other_at, global const float *speed2, halo_layout speed2_at,
                 float damping)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count == 0) {
        return;
    }
    const long i = halo_index(at, cell);
    const long j = halo_index(other_at, cell), k = halo_index(speed2_at, cell);
    const float curvature = u[i - at.x] + u[i + at.x] + u[i - at.y] + u[i + at.y] - 4 * u[i];
    other[j] = u[i] + (1 - damping) * (u[i] - other[j]) + speed2[k] * curvature;
}
