/* One launch for all the boxes of a shell. It has one dimension, and each work-group finds by its
 * number its *piece*, which is a box and the shape of the groups there. It follows entry.cl.
 *
 * The launch's skipped cells are the hole. The pieces lie below and above it along z, then along y,
 * then along x, as in hl_shape_launches. graph/shape.h mirrors the struct. */
typedef struct {
    uint first_group, groups_x, groups_y;
    uchar width_bits, height_bits; /* the log2 of a group's work-items along x and y */
    ushort repeats;
} halo_piece_;

typedef struct {
    halo_piece_ of[6];
} halo_pieces_;

/* Narrows an axis to a piece. Rows of work-items start on multiples of `alignment`. */
HALO_ALWAYS_ void halo_narrow_(halo_launch_axis *along, const int axis, const int piece,
                               const int alignment)
{
    const int before = 2 * (2 - axis); /* the piece before the hole along this axis */
    const halo_coordinate_ start = along->skip_start, end = start + along->skip_size;
    const halo_coordinate_ low = piece <= before ? along->low : piece == before + 1 ? end : start;
    const halo_coordinate_ high = piece == before ? start : piece <= before + 1 ? along->high : end;
    along->origin = low - (low % alignment + alignment) % alignment;
    along->low = low;
    along->high = high;
    along->skip_start = along->skip_size = 0;
}

HALO_ALWAYS_ halo_item_axis_ halo_item_in_piece_(const halo_launch *launch, const uint axis,
                                                 const int group, const int lane, const int lanes)
{
    const halo_item_axis_ item = {(halo_coordinate_)group * lanes, lane, lanes,
                                  halo_repeats_(launch, axis)};
    return item;
}

/* Narrows the launch to this work-group's piece, and returns the work-item's place in it. */
HALO_ALWAYS_ halo_item_ halo_enter_piece_(halo_launch *launch, const halo_pieces_ pieces)
{
    /* The last layer of groups goes first. It reads a message, which is slow, and the inner groups
     * can then compute meanwhile. */
    const uint layer = (HALO_SLOWEST_AXIS_ > 0 ? pieces.of[0].groups_x : 1) *
                       (HALO_SLOWEST_AXIS_ > 1 ? pieces.of[0].groups_y : 1);
    uint number = get_group_id(HALO_STACKED_ ? 2 : 0);
    number += (number < layer ? (uint)get_num_groups(HALO_STACKED_ ? 2 : 0) : 0) - layer;
    /* An empty piece has the `first_group` of the next, so the last match is the right one. */
    halo_piece_ piece = pieces.of[0];
    int index = 0;
#pragma unroll
    for (int p = 1; p < 6; p++) {
        if (number >= pieces.of[p].first_group) {
            piece = pieces.of[p];
            index = p;
        }
    }
    halo_narrow_(&launch->x, 0, index, HALO_TILE_X_ * HALO_CELLS_PER_ITEM * HALO_NARROWEST_GROUP_);
    halo_narrow_(&launch->y, 1, index, HALO_TILE_Y_);
    halo_narrow_(&launch->z, 2, index, HALO_TILE_Z_);
    launch->repeats = piece.repeats;

    number -= piece.first_group;
    const uint row = number / piece.groups_x;
    const uint plane = HALO_SLOWEST_AXIS_ > 1 ? row / piece.groups_y : 0;
    const int lane = (int)get_local_id(0);
    const int lanes_x = 1 << piece.width_bits, lanes_y = 1 << piece.height_bits;
    const int plane_bits = piece.width_bits + piece.height_bits;
    const halo_item_ item = {halo_item_in_piece_(launch, 0, number - row * piece.groups_x,
                                                 lane & (lanes_x - 1), lanes_x),
                             halo_item_in_piece_(launch, 1, row - plane * piece.groups_y,
                                                 lane >> piece.width_bits & (lanes_y - 1), lanes_y),
                             halo_item_in_piece_(launch, 2, plane, lane >> plane_bits,
                                                 (int)get_local_size(0) >> plane_bits)};
    return item;
}

/* The first of a work-group's cells along an axis, and their end. */
HALO_ALWAYS_ int2 halo_group_span_(const halo_launch_axis along, const halo_item_axis_ item,
                                   const int tile_cells)
{
    const int cells = tile_cells * item.repeats;
    const int first = (int)along.origin + (int)item.first * cells;
    return (int2)(max(first, (int)along.low), min(first + item.lanes * cells, (int)along.high));
}
