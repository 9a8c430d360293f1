/* Conjugate gradients and multigrid for the five-point Laplacian. The fields of one level are
 * alike, so one index serves them all. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define IN(name) global const double *name, const halo_layout name##_at
#define OUT(name) global double *name, const halo_layout name##_at

/* Ends a work-item that has no cell, and gives the others `cell` and its index `i`. */
#define LOCATE(field)                                                                              \
    const halo_cell cell = halo_locate(launch);                                                    \
    if (cell.count == 0) {                                                                         \
        return;                                                                                    \
    }                                                                                              \
    const long i = halo_index(field##_at, cell)

/* Minus the Laplacian, times the square of the cell's size. */
static double laplace(global const double *u, const halo_layout at)
{
    return 4 * u[0] - (u[-at.x] + u[at.x]) - (u[-at.y] + u[at.y]);
}

/* Iterations that follow an exact solution meet 0 / 0. */
static double ratio(halo_result above, halo_result below)
{
    return below->f64 != 0 ? above->f64 / below->f64 : 0;
}

/* Conjugate gradients. `z` is the preconditioned residual, or else the residual `r` itself. */

kernel void turn(const halo_launch launch, OUT(p), IN(z), halo_result rz, halo_result last_rz)
{
    LOCATE(p);
    p[i] = z[i] + ratio(rz, last_rz) * p[i];
}

kernel void apply(const halo_launch launch, IN(p), OUT(ap), halo_sum pap)
{
    LOCATE(p);
    ap[i] = laplace(p + i, p_at);
    halo_contribute(pap, p[i] * ap[i]);
}

/* A maximum of equal values carries `rz` over to the next iteration. */
kernel void descend(const halo_launch launch, OUT(x), OUT(r), IN(p), IN(ap), halo_result rz,
                    halo_result pap, halo_sum rr, halo_max last_rz)
{
    LOCATE(x);
    const double stride = ratio(rz, pap);
    x[i] += stride * p[i];
    r[i] -= stride * ap[i];
    halo_contribute(rr, r[i] * r[i]);
    halo_contribute(last_rz, rz->f64);
}

kernel void project(const halo_launch launch, IN(r), IN(z), halo_sum rz)
{
    LOCATE(r);
    halo_contribute(rz, r[i] * z[i]);
}

/* Multigrid. Conjugate gradients need a symmetric cycle: as many sweeps of Jacobi's method after
 * the coarse levels as before, and a restriction that is the transpose of the prolongation. */

#define DAMPING 0.2

kernel void first_sweep(const halo_launch launch, IN(r), OUT(z))
{
    LOCATE(r);
    z[i] = DAMPING * r[i];
}

kernel void sweep(const halo_launch launch, IN(z), IN(r), OUT(next))
{
    LOCATE(z);
    next[i] = z[i] + DAMPING * (r[i] - laplace(z + i, z_at));
}

kernel void defect(const halo_launch launch, IN(z), IN(r), OUT(rest))
{
    LOCATE(z);
    rest[i] = r[i] - laplace(z + i, z_at);
}

/* Local coordinates on two nested grids differ by the factor alone. */
kernel void restriction(const halo_launch launch, IN(fine), OUT(coarse))
{
    LOCATE(coarse);
    halo_cell first = cell;
    first.x *= 2;
    first.y *= 2;
    const double weights[] = {0.25, 0.75, 0.75, 0.25};
    global const double *corner = fine + halo_index(fine_at, first) - fine_at.x - fine_at.y;
    double sum = 0;
    for (int n = 0; n < 16; n++) {
        sum += weights[n % 4] * weights[n / 4] * corner[n % 4 * fine_at.x + n / 4 * fine_at.y];
    }
    coarse[i] = sum;
}

kernel void prolongation(const halo_launch launch, IN(coarse), OUT(fine))
{
    LOCATE(fine);
    halo_cell parent = cell;
    parent.x /= 2;
    parent.y /= 2;
    global const double *near = coarse + halo_index(coarse_at, parent);
    const long x = cell.x % 2 == 0 ? -coarse_at.x : coarse_at.x;
    const long y = cell.y % 2 == 0 ? -coarse_at.y : coarse_at.y;
    fine[i] += (9 * near[0] + 3 * (near[x] + near[y]) + near[x + y]) / 16;
}
