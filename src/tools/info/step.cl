/* Exactly one weight is odd, so a wrong value never drops out of the result. */
kernel void mix_along_z(halo_launch launch, global const uint *u, halo_layout at, global uint *next,
                        halo_layout next_at)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        const long i = halo_index(at, cell);
        next[halo_index(next_at, cell)] = u[i - at.z] + 2 * u[i] + 6 * u[i + at.z];
    }
}
