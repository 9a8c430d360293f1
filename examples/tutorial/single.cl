/* Without fused multiply-adds, both versions round alike and give the same bits. */
#pragma OPENCL FP_CONTRACT OFF

/* Replaces the last step's heights in `other` by the next step's. */
kernel void wave(global const float *u, global float *other, global const float *speed2,
                 float damping)
{
    const int x = get_global_id(0), nx = get_global_size(0);
    const int y = get_global_id(1), ny = get_global_size(1);
    const int i = y * nx + x;
    const float west = u[y * nx + (x + nx - 1) % nx], east = u[y * nx + (x + 1) % nx];
    const float south = u[max(y - 1, 0) * nx + x], north = u[min(y + 1, ny - 1) * nx + x];
    const float curvature = west + east + south + north - 4 * u[i];
    other[i] = u[i] + (1 - damping) * (u[i] - other[i]) + speed2[i] * curvature;
}
