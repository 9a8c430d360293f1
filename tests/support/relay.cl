kernel void relay(global const uchar *from, global uchar *to, ulong to_offset, ulong bytes,
                  uint add, uint delay)
{
    for (volatile uint turn = 0; turn < delay; turn++) {
    }
    for (ulong i = get_global_id(0); i < bytes; i += get_global_size(0)) {
        to[to_offset + i] = (uchar)(from[i] + add);
    }
}
