kernel void copy_floats(global const float *restrict from, global float *restrict to,
                        const ulong count)
{
    const ulong first = 4 * (ulong)get_global_id(0);
    if (first + 4 <= count) {
        *(global float4 *)(to + first) = *(global const float4 *)(from + first);
    } else {
        for (ulong i = first; i < count; i++) {
            to[i] = from[i];
        }
    }
}
