/* Kernels as one device runs them. They add small integers, so any order gives the same bits. */
#define LOCAL __local

kernel void step(global const float *u, global float *v, int nx, int ny)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= nx || y >= ny) {
        return;
    }
    const int i = y * nx + x;
    v[i] = fmod((x > 0 ? u[i - 1] : 0) + (x < nx - 1 ? u[i + 1] : 0) + (y > 0 ? u[i - nx] : 0) +
                    (y < ny - 1 ? u[i + nx] : 0),
                101);
}

int row(void)
{
    return get_group_id(1) * get_local_size(1) + get_local_id(1);
}

int here()
{
    return row() * get_global_size(0) + get_global_id(0);
}

kernel void add_index(global float *const u)
{
    u[here()] += here();
}

kernel void tell_ids(global int *out, int nx, int ny)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < nx && y < ny) {
        global int *mine = out + 7 * (y * nx + x);
        mine[0] = get_group_id(0), mine[1] = get_group_id(1);
        mine[2] = get_local_id(0), mine[3] = get_local_id(1);
        mine[4] = get_num_groups(1), mine[5] = get_global_size(1);
        mine[6] = get_work_dim() + 10 * get_global_size(2) + 100 * get_global_id(2);
    }
}

kernel void flat(global const float *u, global float *v, int nx)
{
    const size_t i = get_global_id(0);
    v[i] = (i >= nx ? u[i - nx] : 0) + (i + nx < get_global_size(0) ? u[i + nx] : 0) + i;
}

/* With MARGIN 1 it is launched without an offset, and with 0 at an offset of 1. */
#ifndef MARGIN
#define MARGIN 0
#endif
kernel void interior(global const float *u, global float *v, int nx)
{
    const int i = (get_global_id(1) + MARGIN) * nx + get_global_id(0) + MARGIN;
    v[i] = fmod(u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx], 101);
}

/* The same in tiles of 8 by 4, padded, for an interior that starts at (1, 1). */
kernel __attribute__((reqd_work_group_size(8, 4, 1))) void
tiled(global const float *restrict u, global float *const restrict v, int nx, int ny)
{
    LOCAL float tile[6][10];
    for (int n = get_local_id(1) * 8 + get_local_id(0); n < 60; n += 32) {
        const int x = get_group_id(0) * 8 + n % 10, y = get_group_id(1) * 4 + n / 10;
        tile[n / 10][n % 10] = x < nx && y < ny ? u[y * nx + x] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const int x = get_global_id(0) + 1, y = get_global_id(1) + 1;
    const int a = get_local_id(0) + 1, b = get_local_id(1) + 1;
    if (x < nx - 1 && y < ny - 1) {
        v[y * nx + x] =
            fmod(tile[b][a - 1] + tile[b][a + 1] + tile[b - 1][a] + tile[b + 1][a], 101);
    }
}

kernel void reverse_groups(global float *u, local float *shared)
{
    shared[get_local_id(0)] = u[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    u[get_global_id(0)] = shared[get_local_size(0) - 1 - get_local_id(0)] + get_group_id(0);
}

kernel void sweep(global float *u, int nx, int ny, int colour)
{
    const int x = get_global_id(0), y = get_global_id(1), i = y * nx + x;
    if (x > 0 && y > 0 && x < nx - 1 && y < ny - 1 && (x + y) % 2 == colour) {
        u[i] = fmod(u[i - 1] + u[i + 1] + u[i - nx] + u[i + nx], 101);
    }
}

kernel void rows_first(global int *u, int nx)
{
    u[get_global_id(0) * nx + get_global_id(1)] = 100 * get_global_id(0) + get_global_id(1);
}

kernel void sum_along_rows(global float *u, int nx)
{
    for (int x = 1; x < nx; x++) {
        u[get_global_id(0) * nx + x] += u[get_global_id(0) * nx + x - 1];
    }
}

kernel void restrict_rows(global const float *fine, global float *coarse, int nx)
{
    const int x = get_global_id(0), y = get_global_id(1);
    coarse[y * nx + x] = fine[2 * y * 2 * nx + 2 * x] + fine[(2 * y + 1) * 2 * nx + 2 * x + 1];
}

kernel void inject(global float *u, global const int *where, global const float *amount)
{
    u[where[get_global_id(0)]] += amount[get_global_id(0)];
}

kernel void scale(global float *u, int nx, int factor)
{
    u[get_global_id(1) * nx + get_global_id(0)] *= factor;
}

kernel void add_step(global float *u, int nx, int count)
{
    const int i = get_global_id(1) * nx + get_global_id(0);
    u[i] *= 2;
    barrier(CLK_GLOBAL_MEM_FENCE);
    u[i] += count;
}

kernel void listen(global const float *u, global const int *where, global float *heard)
{
    heard[get_global_id(0)] = u[where[get_global_id(0)]];
}
