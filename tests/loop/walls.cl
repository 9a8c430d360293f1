/* Leaves a mark of each visit, and of its side. */
kernel void visit(halo_launch launch, global uint *u, halo_layout at, global const uint *other,
                  halo_layout other_at)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        const long i = halo_index(at, cell);
        u[i] = u[i] * 131 + (uint)launch.side;
    }
}

/* Mixes a cell's five points. If `guarded`, it leaves out those beyond the grid. */
kernel void mix_five(halo_launch launch, global const uint *u, halo_layout at, global uint *next,
                     halo_layout next_at, uint guarded)
{
    const halo_cell cell = halo_locate(launch);
    uint sum = 0;
    for (int n = 0; n < 5 && cell.count > 0; n++) {
        const halo_cell near = {cell.x + (n == 1) - (n == 2), cell.y + (n == 3) - (n == 4), 0, 1};
        sum = sum * 31 + (!guarded || halo_inside(at, near) ? u[halo_index(at, near)] : 0);
    }
    if (cell.count > 0) {
        next[halo_index(next_at, cell)] = sum ^ sum >> 15;
    }
}

/* One layer of ghosts takes the value before its wall. */
kernel void copy_outwards(halo_launch launch, global const uint *u, halo_layout at,
                          global uint *ghosts, halo_layout ghosts_at)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        const long inwards = (launch.side & 3 ? at.x : at.y) * (launch.side & 5 ? 1 : -1);
        const long i = halo_index(at, cell);
        ghosts[i] = u[i + inwards];
    }
}
