/* Stands in for pack, stencil and unpack when transports are tried. Indices wrap round `mask`, so
 * that a small buffer can pass for a large field. Given a `seed`, it writes the pattern that
 * trial.c expects instead of copying. */
kernel void stream(global const uint4 *from, global uint4 *to, const ulong mask, const ulong count,
                   const uint seed)
{
    /* Groups lie along x or along z: see hl_kernel_launch. */
    const ulong i = get_global_id(0) + get_group_id(2) * get_local_size(0);
    if (i < count && seed == 0) {
        to[i & mask] = from[i & mask];
    } else if (i < count) {
        to[i & mask] = ((uint4)(0, 1, 2, 3) + 4 * (uint)i + (seed << 24)) * 0x9e3779b1U;
    }
}
