/* hash_stencil of kernels.cl without the loop's prelude. A work-item takes a row of cells. */

typedef struct {
    long offset, x, y, z, component;
} layout;

#define AT(field, cell, c)                                                                         \
    field[field##_at.offset + (cell).x * field##_at.x + (cell).y * field##_at.y +                  \
          (cell).z * field##_at.z + (c)*field##_at.component]

kernel void plain_mix(const ulong salt, global const uint *in, const layout in_at, global uint *out,
                      const layout out_at, global const uint *weight, const layout weight_at,
                      const int4 shape, const int4 mode, const long4 first, const long4 block,
                      const long4 periods, const long4 extent)
{
    const long row = get_global_id(2);
    for (long n = 0; n < extent.x * shape.w; n++) {
        const long c = n % shape.w;
        const long4 cell = first + (long4)(n / shape.w, row % extent.y, row / extent.y, 0);
        const long4 period = max(periods, (long4)(1));
        const long4 index =
            select(cell + block, ((cell + block) % period + period) % period, periods > 0);
        const uint place = (uint)(index.x * 73 + index.y * 1009 + index.z * 65537);
        if (mode.w != 0 && (place + (mode.w < 0 ? (uint)salt : 0)) % abs(mode.w) == 0) {
            continue;
        }
        uint hash = place + (uint)(salt + (salt >> 32));
        for (int z = -shape.z; z <= shape.z; z++) {
            for (int y = -shape.y; y <= shape.y; y++) {
                for (int x = -shape.x; x <= shape.x; x++) {
                    if (mode.x || (x != 0) + (y != 0) + (z != 0) < 2) {
                        hash = hash * 31 + AT(in, cell + (long4)(x, y, z, 0), c);
                    }
                }
            }
        }
        hash = (hash ^ (hash >> 15)) + (mode.y ? 7 * AT(weight, cell, c) : 0);
        AT(out, cell, c) = mode.z ? hash + 3 * AT(out, cell, c) : hash;
    }
}
