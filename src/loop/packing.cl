/* Precedes a user's source in the kernel that also packs. packing.c mirrors the structs. Offsets
 * and strides are in bytes, along x, y, z and the components, and count from cell (0, 0, 0). */
typedef struct {
    int4 low, high; /* w holds the source's slot and the target's */
    long4 from_stride, to_stride;
    long from, to;
    int components, size;
} halo_sent_;

#define HALO_PICK_(n)                                                                              \
    (n == 0   ? b0                                                                                 \
     : n == 1 ? b1                                                                                 \
     : n == 2 ? b2                                                                                 \
     : n == 3 ? b3                                                                                 \
     : n == 4 ? b4                                                                                 \
     : n == 5 ? b5                                                                                 \
     : n == 6 ? b6                                                                                 \
              : b7)

#define HALO_COPY_(type)                                                                           \
    for (int at = 0; at < bytes; at += sizeof(type)) {                                             \
        *(global type *)(to + at) = *(global const type *)(from + at);                             \
    }

static inline void halo_copy_(global uchar *to, global const uchar *from, const int bytes)
{
    const uint bits = (uint)(size_t)to | (uint)(size_t)from | bytes;
    if (bits % 16 == 0) {
        HALO_COPY_(uint4)
    } else if (bits % 4 == 0) {
        HALO_COPY_(uint)
    } else if (bits % 2 == 0) {
        HALO_COPY_(ushort)
    } else {
        HALO_COPY_(uchar)
    }
}

/* `cell` holds a work-item's first cell and their count. `unsent` holds the low corner of the box
 * that no message takes from, the number of entries in `table`, and the box's high corner. */
static inline void halo_pack_(const int4 cell, const int8 unsent, constant halo_sent_ *table,
                              global uchar *b0, global uchar *b1, global uchar *b2,
                              global uchar *b3, global uchar *b4, global uchar *b5,
                              global uchar *b6, global uchar *b7)
{
    if ((cell.w == 0) |
        ((cell.x >= unsent.s0) & (cell.y >= unsent.s1) & (cell.z >= unsent.s2) &
         (cell.x + cell.w <= unsent.s4) & (cell.y < unsent.s5) & (cell.z < unsent.s6))) {
        return;
    }
    /* Rusticl on llvmpipe miscompiles this loop if it steps a pointer. */
    for (int entry = 0; entry < unsent.s3; entry++) {
        constant halo_sent_ *sent = table + entry;
        const int4 low = sent->low;
        const int4 high = sent->high;
        const int x = max(cell.x, low.x);
        const int count = min(cell.x + cell.w, high.x) - x;
        if ((count <= 0) | (cell.y < low.y) | (cell.y >= high.y) | (cell.z < low.z) |
            (cell.z >= high.z)) {
            continue;
        }
        const long4 in = sent->from_stride;
        const long4 out = sent->to_stride;
        global const uchar *from =
            HALO_PICK_(low.w) + sent->from + x * in.x + cell.y * in.y + cell.z * in.z;
        global uchar *to =
            HALO_PICK_(high.w) + sent->to + x * out.x + cell.y * out.y + cell.z * out.z;
        const int run = (in.x == sent->size) & (out.x == sent->size) ? count : 1;
        for (int c = 0; c < sent->components; c++) {
            for (int n = 0; n < count; n += run) {
                halo_copy_(to + c * out.w + n * out.x, from + c * in.w + n * in.x,
                           run * sent->size);
            }
        }
    }
}
