/* What a generated kernel is made of. It precedes the user's source, whose macros could spoil any
 * plain name after it. entry.c writes the rest, and defines the tile.
 *
 * A *unit* is the cells of one call of the user's kernel. A work-item takes a tile of units. */
#define HALO_ALWAYS_ static inline __attribute__((always_inline))

enum {
    HALO_TILE_UNITS_ = HALO_TILE_X_ * HALO_TILE_Y_ * HALO_TILE_Z_
};

/* Strides that the compiler knows let it share loads and widen them. -1 stands for unknown. */
HALO_ALWAYS_ halo_layout halo_known_(halo_layout at, const long offset, const long x, const long y,
                                     const long z, const long component)
{
    at.offset = offset >= 0 ? offset : at.offset;
    at.x = x >= 0 ? x : at.x;
    at.y = y >= 0 ? y : at.y;
    at.z = z >= 0 ? z : at.z;
    at.component = component >= 0 ? component : at.component;
    return at;
}

/* Where a work-item is along an axis. A group takes `repeats` times its own size, in turn. */
typedef struct {
    halo_coordinate_ first; /* the rank of its group's first work-item */
    int lane, lanes, repeats;
} halo_item_axis_;

typedef struct {
    halo_item_axis_ x, y, z;
} halo_item_;

/* These take the launch by address, since Rusticl on llvmpipe really makes each copy. */
HALO_ALWAYS_ uint halo_repeats_(const halo_launch *launch, const uint axis)
{
    return HALO_IN_REGISTERS_ && axis == HALO_SLOWEST_AXIS_ ? launch->repeats : 1;
}

HALO_ALWAYS_ halo_item_axis_ halo_item_along_(const halo_launch *launch, const uint axis)
{
    const int lane = (int)get_local_id(axis);
    const halo_item_axis_ item = {HALO_TILED_ ? halo_rank_(*launch, axis) - lane : 0, lane,
                                  (int)get_local_size(axis), halo_repeats_(launch, axis)};
    return item;
}

HALO_ALWAYS_ halo_item_ halo_find_item_(const halo_launch *launch)
{
    const halo_item_ item = {halo_item_along_(launch, 0), halo_item_along_(launch, 1),
                             halo_item_along_(launch, 2)};
    return item;
}

/* The first cell of a work-item's tile along an axis. */
HALO_ALWAYS_ long halo_tile_start_(const halo_launch_axis along, const halo_item_axis_ item,
                                   const int cells, const int repeat)
{
    const halo_coordinate_ rank = item.first * item.repeats + repeat * item.lanes + item.lane;
    const halo_coordinate_ start = halo_place_(along, rank * cells);
    /* It is a multiple of the tile, which the compiler must see to widen its loads. NVIDIA's sees
     * it in a 64-bit product, but not in a mask. */
    const int factor = cells & -cells;
    return (long)(start / factor) * factor;
}

HALO_ALWAYS_ halo_cell halo_tile_(const halo_launch *launch, const halo_item_ item,
                                  const int repeat)
{
#if HALO_TILED_
    const halo_cell first = {
        halo_tile_start_(launch->x, item.x, HALO_TILE_X_ * HALO_CELLS_PER_ITEM,
                         HALO_SLOWEST_AXIS_ == 0 ? repeat : 0),
        halo_tile_start_(launch->y, item.y, HALO_TILE_Y_, HALO_SLOWEST_AXIS_ == 1 ? repeat : 0),
        halo_tile_start_(launch->z, item.z, HALO_TILE_Z_, HALO_SLOWEST_AXIS_ == 2 ? repeat : 0),
        HALO_CELLS_PER_ITEM};
    return first;
#else
    return halo_cell_of_item_(*launch);
#endif
}

HALO_ALWAYS_ bool halo_spans_tile_(const halo_launch_axis along, const long first, const int cells)
{
    return ((halo_coordinate_)first >= (halo_coordinate_)along.low) &
           ((halo_coordinate_)first + cells <= (halo_coordinate_)along.high);
}

HALO_ALWAYS_ bool halo_is_whole_(const halo_launch *launch, const halo_cell tile)
{
    if (!HALO_TILED_) {
        return tile.count > 0;
    }
    return halo_spans_tile_(launch->x, tile.x, HALO_TILE_X_ * HALO_CELLS_PER_ITEM) &
           halo_spans_tile_(launch->y, tile.y, HALO_TILE_Y_) &
           halo_spans_tile_(launch->z, tile.z, HALO_TILE_Z_);
}

/* Points the launch at one unit of a tile. */
HALO_ALWAYS_ void halo_aim_(halo_launch *launch, const halo_cell tile, const int x, const int y,
                            const int z)
{
    launch->cell = tile;
    launch->cell.x += x * HALO_CELLS_PER_ITEM;
    launch->cell.y += y;
    launch->cell.z += z;
}

/* The same for the cells of it that the launch covers, and tells whether there are any. */
HALO_ALWAYS_ bool halo_aim_within_(halo_launch *launch, const halo_cell tile, const int unit)
{
    const int row = unit / HALO_TILE_X_;
    halo_aim_(launch, tile, unit % HALO_TILE_X_, row % HALO_TILE_Y_, row / HALO_TILE_Y_);
    const long end = min(launch->cell.x + HALO_CELLS_PER_ITEM, launch->x.high);
    launch->cell.x = max(launch->cell.x, launch->x.low);
    launch->cell.count = HALO_CELLS_PER_ITEM > 1 ? (int)(end - launch->cell.x) : 1;
    return (launch->cell.x < end) & halo_within_(launch->y, launch->cell.y) &
           halo_within_(launch->z, launch->cell.z);
}

#define HALO_UNROLLED_(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

/* Makes `calls` for each unit of the work-item's tiles, and runs `after` after each tile. With a
 * loop per axis, compilers add x to an index last, and so see which loads are neighbours. */
#define HALO_SWEEP_(calls, after)                                                                  \
    for (uint halo_repeat = 0; halo_repeat < halo_repeats_(&halo_here, HALO_SLOWEST_AXIS_);        \
         halo_repeat++) {                                                                          \
        const halo_cell halo_tile = halo_tile_(&halo_here, halo_me, halo_repeat);                  \
        if (halo_is_whole_(&halo_here, halo_tile)) {                                               \
            HALO_UNROLLED_ (halo_z, HALO_TILE_Z_) {                                                \
                HALO_UNROLLED_ (halo_y, HALO_TILE_Y_) {                                            \
                    HALO_UNROLLED_ (halo_x, HALO_TILE_X_) {                                        \
                        halo_aim_(&halo_here, halo_tile, halo_x, halo_y, halo_z);                  \
                        calls                                                                      \
                    }                                                                              \
                }                                                                                  \
            }                                                                                      \
        } else if (HALO_TILED_ && HALO_TILE_UNITS_ * HALO_CELLS_PER_ITEM > 1) {                    \
            _Pragma("unroll 1") for (int halo_unit = 0; halo_unit < HALO_TILE_UNITS_; halo_unit++) \
            {                                                                                      \
                if (halo_aim_within_(&halo_here, halo_tile, halo_unit)) {                          \
                    calls                                                                          \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        after                                                                                      \
    }

/* Mirrors hl_listed_point. */
typedef struct {
    long x, y, z;
    uint place;
    ushort is_repeat, is_repeated;
} halo_point_;

HALO_ALWAYS_ bool halo_skips_(const halo_launch_axis along, const long cell)
{
    return (cell >= along.skip_start) & (cell < along.skip_start + along.skip_size);
}

/* The first of the points that this work-item runs for, or 0. The cells that a launch for points
 * skips are a hole in its box. */
HALO_ALWAYS_ global const halo_point_ *halo_first_point_(const halo_launch launch,
                                                         global const halo_point_ *points)
{
    const long rank = halo_rank_(launch, 0);
    if (rank >= launch.repeats) {
        return 0;
    }
    const halo_point_ at = points[rank];
    const bool in_box =
        halo_within_(launch.x, at.x) & halo_within_(launch.y, at.y) & halo_within_(launch.z, at.z);
    const bool in_hole =
        halo_skips_(launch.x, at.x) & halo_skips_(launch.y, at.y) & halo_skips_(launch.z, at.z);
    return in_box && !in_hole && !at.is_repeat ? points + rank : 0;
}

/* Points the launch at `point`, and returns the next one of the same cell, or 0. */
HALO_ALWAYS_ global const halo_point_ *halo_aim_at_point_(halo_launch *launch,
                                                          global const halo_point_ *point)
{
    const halo_cell cell = {point->x, point->y, point->z, 1};
    launch->cell = cell;
    launch->point = point->place;
    return point->is_repeated ? point + 1 : 0;
}

#define HALO_SWEEP_POINTS_(calls, after)                                                           \
    for (halo_points = halo_first_point_(halo_here, halo_points); halo_points != 0;) {             \
        halo_points = halo_aim_at_point_(&halo_here, halo_points);                                 \
        calls                                                                                      \
    }
