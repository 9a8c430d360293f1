/* Lets a work-group unpack the ghosts that it is about to read, and pack the cells that it has
 * written, which saves two launches. Groups cannot wait for each other, so each unpacks all within
 * its reach, and neighbours write some ghosts twice, with the same bits. It follows pieces.cl.
 *
 * A message may lie across the bus, so what counts is how many loads wait for each other. The
 * group reads the whole table at once, and then as a rule each work-item moves one word. */

/* A copy of a box of cells, which errand_table.c mirrors. Offsets and strides are in bytes, along
 * x, y, z and the components, and count from cell (0, 0, 0). */
typedef struct {
    int4 low, high; /* w numbers the source's buffer and the target's */
    int4 from_stride, to_stride;
    long from, to;
    ulong kept_bits, flipped_bits; /* an AND and an XOR, for constant and negating fills */
    int components, cell_bytes;
    int alignment; /* of both buffers' starts, up to 16 */
    int words;     /* set by halo_clip_ */
} halo_move_;

/* Narrows a move to the cells in a box. Its offsets then count from the first of those, and `high`
 * holds their extent. Rows with no gaps are cut into the widest words that stay aligned, which then
 * take the place of cells. */
HALO_ALWAYS_ halo_move_ halo_clip_(halo_move_ move, const int3 first, const int3 end)
{
    const int3 low = max(first, move.low.xyz);
    int3 extent = max(min(end, move.high.xyz) - low, 0);
    const int4 in = move.from_stride, out = move.to_stride;
    move.from += (long)low.x * in.x + (long)low.y * in.y + (long)low.z * in.z;
    move.to += (long)low.x * out.x + (long)low.y * out.y + (long)low.z * out.z;
    if (in.x == move.cell_bytes && out.x == move.cell_bytes) {
        const int row_bytes = extent.x * move.cell_bytes;
        const int4 both = in | out;
        const int bits =
            (int)(move.from | move.to) | both.y | both.z | both.w | row_bytes | move.alignment;
        move.cell_bytes = move.from_stride.x = move.to_stride.x = bits & -bits;
        extent.x = row_bytes >> (31 - clz(move.cell_bytes));
    }
    move.high.xyz = extent;
    move.words = extent.x * extent.y * extent.z * move.components;
    return move;
}

/* The user's kernel accesses these bytes as another type, hence may_alias. */
#define HALO_MOVE_AS_(type, bits_type)                                                             \
    typedef type __attribute__((may_alias)) word;                                                  \
    *(global word *)to =                                                                           \
        (*(global const word *)from & (bits_type)move->kept_bits) ^ (bits_type)move->flipped_bits;

HALO_ALWAYS_ void halo_move_word_(local const halo_move_ *move, const uint rank,
                                  global const uchar *from, global uchar *to)
{
    const uint row = rank / move->high.x;
    const uint plane = row / move->high.y;
    const int c = plane / move->high.z;
    const int x = rank - row * move->high.x;
    const int y = row - plane * move->high.y;
    const int z = plane - c * move->high.z;
    const int4 in = move->from_stride, out = move->to_stride;
    from += move->from + (long)x * in.x + (long)y * in.y + (long)z * in.z + (long)c * in.w;
    to += move->to + (long)x * out.x + (long)y * out.y + (long)z * out.z + (long)c * out.w;
    if (move->cell_bytes == 16) {
        HALO_MOVE_AS_(ulong2, ulong)
    } else if (move->cell_bytes == 8) {
        HALO_MOVE_AS_(ulong, ulong)
    } else {
        HALO_MOVE_AS_(uint, uint)
    }
}

/* Rusticl cannot keep pointers to several buffers in an array. */
#define HALO_PICK_(n)                                                                              \
    (n == 0   ? b0                                                                                 \
     : n == 1 ? b1                                                                                 \
     : n == 2 ? b2                                                                                 \
     : n == 3 ? b3                                                                                 \
     : n == 4 ? b4                                                                                 \
     : n == 5 ? b5                                                                                 \
     : n == 6 ? b6                                                                                 \
              : b7)

/* Clips the table's moves to the group's cells, and for unpacking `reach` around them, and returns
 * how many. The fields have `above` cells for every `below` of the kernel's. `untouched` holds the
 * low corner of a box that no move meets, the number of moves, and the box's high corner. */
HALO_ALWAYS_ int halo_list_moves_(const halo_launch launch, const halo_item_ item,
                                  const bool unpacks, const int3 above, const int3 below,
                                  const int3 reach, const int8 untouched,
                                  global const halo_move_ *table, local halo_move_ *moves)
{
    const int2 x = halo_group_span_(launch.x, item.x, HALO_TILE_X_ * HALO_CELLS_PER_ITEM);
    const int2 y = halo_group_span_(launch.y, item.y, HALO_TILE_Y_);
    const int2 z = halo_group_span_(launch.z, item.z, HALO_TILE_Z_);
    const int3 around = unpacks ? reach : (int3)0;
    int3 first = (int3)(x.x, y.x, z.x) * above / below - around;
    int3 end = ((int3)(x.y, y.y, z.y) * above + below - 1) / below + around;
    const int count = all(first >= untouched.s012) && all(end <= untouched.s456) ? 0 : untouched.s3;
    if (unpacks) {
        /* A few ghosts more keep the words wide. */
        first.x &= ~3;
        end.x = (end.x + 3) & ~3;
    }
    /* The first work-items read the table for unpacking while the last read that for packing. */
    const int items = (int)get_local_size(0), rank = (int)get_local_id(0);
    for (int m = unpacks ? rank : items - 1 - rank; m < count; m += items) {
        moves[m] = halo_clip_(table[m], first, end);
    }
    return count;
}

/* The words of all moves are numbered through, and dealt to the work-items in turn. The first
 * barrier waits for the list, and before packing for the group's cells too. */
HALO_ALWAYS_ void halo_make_moves_(const bool unpacks, local const halo_move_ *moves,
                                   const int count, global uchar *b0, global uchar *b1,
                                   global uchar *b2, global uchar *b3, global uchar *b4,
                                   global uchar *b5, global uchar *b6, global uchar *b7)
{
    if (count == 0 && HALO_SKIPS_BARRIERS_) {
        return;
    }
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int m = 0, rank = get_local_id(0); m < count; rank += get_local_size(0)) {
        for (; m < count && rank >= moves[m].words; m++) {
            rank -= moves[m].words;
        }
        if (m < count) {
            halo_move_word_(moves + m, rank, HALO_PICK_(moves[m].low.w),
                            HALO_PICK_(moves[m].high.w));
        }
    }
    if (unpacks) {
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
