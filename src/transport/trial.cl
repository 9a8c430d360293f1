/* Stands in for pack, stencil and unpack when transports are timed. Indices wrap round `mask`, so
 * that a small buffer can pass for a large field. */
kernel void stream(global const uint4 *from, global uint4 *to, const ulong mask, const ulong count)
{
    /* Groups lie along x or along z: see hl_kernel_launch. */
    const ulong i = get_global_id(0) + get_group_id(2) * get_local_size(0);
    if (i < count) {
        to[i & mask] = from[i & mask];
    }
}
