/* Maxwell's equations on Yee's grid, with cells, permittivity and permeability of 1. The three
 * components have different extents, so each kernel asks which of them have a point at its cell. */

/* Differences to the next point along an axis, and from the one before. */
#define AHEAD(f, axis) (f[halo_index(f##_at, cell) + f##_at.axis] - f[halo_index(f##_at, cell)])
#define BEHIND(f, axis) (f[halo_index(f##_at, cell)] - f[halo_index(f##_at, cell) - f##_at.axis])

#define READ(f) global const float *f, const halo_layout f##_at
#define UPDATE(f) global float *f, const halo_layout f##_at

kernel void advance_h(const halo_launch launch, READ(ex), READ(ey), READ(ez), UPDATE(hx),
                      UPDATE(hy), UPDATE(hz), const float dt)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count == 0) {
        return;
    }
    if (halo_inside(hx_at, cell)) {
        hx[halo_index(hx_at, cell)] -= dt * (AHEAD(ez, y) - AHEAD(ey, z));
    }
    if (halo_inside(hy_at, cell)) {
        hy[halo_index(hy_at, cell)] -= dt * (AHEAD(ex, z) - AHEAD(ez, x));
    }
    if (halo_inside(hz_at, cell)) {
        hz[halo_index(hz_at, cell)] -= dt * (AHEAD(ey, x) - AHEAD(ex, y));
    }
}

/* The walls conduct, so the field along them stays zero. */
kernel void advance_e(const halo_launch launch, READ(hx), READ(hy), READ(hz), UPDATE(ex),
                      UPDATE(ey), UPDATE(ez), const float dt, const long4 size)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count == 0) {
        return;
    }
    const long3 index = halo_global(launch, cell);
    const long3 wall = index == 0 || index == size.xyz;
    if (halo_inside(ex_at, cell) && !wall.y && !wall.z) {
        ex[halo_index(ex_at, cell)] += dt * (BEHIND(hz, y) - BEHIND(hy, z));
    }
    if (halo_inside(ey_at, cell) && !wall.z && !wall.x) {
        ey[halo_index(ey_at, cell)] += dt * (BEHIND(hx, z) - BEHIND(hz, x));
    }
    if (halo_inside(ez_at, cell) && !wall.x && !wall.y) {
        ez[halo_index(ez_at, cell)] += dt * (BEHIND(hy, x) - BEHIND(hx, y));
    }
}
