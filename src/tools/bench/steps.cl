/* The kernels of workloads.c, as a user would write them: one cell for each work-item. */
#pragma OPENCL FP_CONTRACT OFF

#define IN(type, name) global const type *name, const halo_layout name##_at
#define OUT(type, name) global type *name, const halo_layout name##_at

/* Finds this work-item's element `i`. A workload's fields all have the same layout. */
#define LOCATE(at)                                                                                 \
    const halo_cell cell = halo_locate(launch);                                                    \
    if (cell.count == 0) {                                                                         \
        return;                                                                                    \
    }                                                                                              \
    const long i = halo_index(at, cell)

#define PAIR(u, step) (u[i - (step)] + u[i + (step)])
#define RING_2D(u) (PAIR(u, 1) + PAIR(u, u##_at.y))
#define RING_3D(u, k) (PAIR(u, k) + PAIR(u, (k)*u##_at.y) + PAIR(u, (k)*u##_at.z))

kernel void heat2d(const halo_launch launch, IN(float, u), OUT(float, next))
{
    LOCATE(u_at);
    next[i] = u[i] + 0.2f * (RING_2D(u) - 4.0f * u[i]);
}

kernel void heat3d(const halo_launch launch, IN(float, u), OUT(float, next))
{
    LOCATE(u_at);
    next[i] = u[i] + 0.15f * (RING_3D(u, 1) - 6.0f * u[i]);
}

/* `other` holds the step before, and gets the next. */
kernel void wave(const halo_launch launch, IN(float, u), OUT(float, other), IN(float, speed))
{
    LOCATE(u_at);
    const float laplacian = -205.0f / 24 * u[i] + 8.0f / 5 * RING_3D(u, 1) -
                            1.0f / 5 * RING_3D(u, 2) + 8.0f / 315 * RING_3D(u, 3) -
                            1.0f / 560 * RING_3D(u, 4);
    other[i] = 2.0f * u[i] - other[i] + 0.15f * speed[i] * laplacian;
}

/* It takes the last result, since a loop makes only those sums that can be read. */
kernel void jacobi(const halo_launch launch, IN(float, u), OUT(float, next), halo_result last,
                   halo_sum squares)
{
    LOCATE(u_at);
    const float residual = 0.25f * RING_2D(u) - u[i];
    next[i] = u[i] + 0.8f * residual;
    halo_contribute(squares, residual * residual);
}

kernel void blend(const halo_launch launch, IN(float, from), OUT(float, to))
{
    LOCATE(from_at);
    to[i] = 0.7f * to[i] + 0.3f * from[i];
}

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void cg_direction(const halo_launch launch, OUT(double, p), IN(double, r),
                         halo_result squares, halo_result old_squares)
{
    LOCATE(p_at);
    p[i] = r[i] + squares->f64 / old_squares->f64 * p[i];
}

/* The diagonal's excess keeps the matrix regular on a grid without walls. */
kernel void cg_product(const halo_launch launch, IN(double, p), OUT(double, q), halo_sum energy)
{
    LOCATE(p_at);
    const double product = 4.0001 * p[i] - RING_2D(p);
    q[i] = product;
    halo_contribute(energy, p[i] * product);
}

/* A maximum of equal values keeps `squares` for the next step. */
kernel void cg_advance(const halo_launch launch, OUT(double, x), OUT(double, r), IN(double, p),
                       IN(double, q), halo_result squares, halo_result energy, halo_sum new_squares,
                       halo_max old_squares)
{
    LOCATE(x_at);
    const double length = squares->f64 / energy->f64;
    const double residual = r[i] - length * q[i];
    x[i] += length * p[i];
    r[i] = residual;
    halo_contribute(new_squares, residual * residual);
    halo_contribute(old_squares, squares->f64);
}
#endif
