/* Precedes the source of every loop kernel. graph/shape.h and user_kernel.h mirror the two argument
 * structs. With HALO_ENTRY_, entry.cl follows, and the user's kernel is called for one cell at a
 * time by a generated one. */
typedef struct {
    long x, y, z;
    int count;
} halo_cell;

/* Along one axis, work-items count cells from `origin` and jump over the interior, so that one
 * launch covers two opposite shells. Cells outside [low, high) only pad the work-groups. */
typedef struct {
    long origin, skip_start, skip_size, low, high;
    long block_origin, period;
} halo_launch_axis;

typedef struct {
    halo_launch_axis x, y, z;
    long side;
    uint groups_x, groups_y;
#if HALO_ENTRY_
    halo_cell cell;
    uint repeats; /* of a work-group, along the grid's slowest axis; or the number of points */
    uint point;
#endif
} halo_launch;

/* A span holds where the field's points end, and in its low 16 bits how far below 0 they start. The
 * two share a word because a kernel may have as little as 1024 bytes for all its parameters. */
typedef struct {
    long offset, x, y, z, component;
    long span_x, span_y, span_z;
} halo_layout;

/* PoCL miscompiles a barrier that a whole work-group may skip. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define HALO_SKIPS_BARRIERS_ 0
#else
#define HALO_SKIPS_BARRIERS_ (!HALO_CPU_)
#endif

/* HALO_COORDINATE_ is int wherever the grid allows: a GPU has no 64-bit integer unit. */
#if HALO_CPU_
typedef long halo_coordinate_;
#else
typedef HALO_COORDINATE_ halo_coordinate_;
#endif

static inline halo_coordinate_ halo_place_(const halo_launch_axis axis, const halo_coordinate_ rank)
{
    const halo_coordinate_ cell = (halo_coordinate_)axis.origin + rank;
    return cell < (halo_coordinate_)axis.skip_start ? cell
                                                    : cell + (halo_coordinate_)axis.skip_size;
}

static inline bool halo_within_(const halo_launch_axis axis, const halo_coordinate_ cell)
{
    return (cell >= (halo_coordinate_)axis.low) & (cell < (halo_coordinate_)axis.high);
}

static inline long halo_wrap_(const halo_launch_axis axis, const long cell)
{
    long index = axis.block_origin + cell;
    if (axis.period > 0 && (index < 0 || index >= axis.period)) {
        index = (index % axis.period + axis.period) % axis.period;
    }
    return index;
}

/* The global id that this work-item would have if the groups were not stacked along z. The
 * divisions are signed, because LLVM neither simplifies nor vectorises addresses that derive from
 * an unsigned one. */
static inline halo_coordinate_ halo_rank_(const halo_launch launch, const uint axis)
{
#if HALO_STACKED_
    const long number = get_group_id(2);
    const long row = number / launch.groups_x;
    const long plane = row / launch.groups_y;
    const long group = axis == 0   ? number - row * launch.groups_x
                       : axis == 1 ? row - plane * launch.groups_y
                                   : plane;
    return (halo_coordinate_)(group * get_local_size(axis) + get_local_id(axis));
#else
    return (halo_coordinate_)get_global_id(axis);
#endif
}

/* A CPU runs a group's work-items as a loop, which is fast only if x grows in even steps. So there
 * a group jumps along x as one, and only the work-items at the ends of a row are clipped. */
static inline halo_cell halo_cell_of_item_(const halo_launch launch)
{
    const halo_coordinate_ lane = HALO_CPU_ ? get_local_id(0) : 0;
    const halo_coordinate_ start =
        halo_place_(launch.x, (halo_rank_(launch, 0) - lane) * HALO_CELLS_PER_ITEM) +
        lane * HALO_CELLS_PER_ITEM;
    const halo_coordinate_ x = max(start, (halo_coordinate_)launch.x.low);
    const halo_coordinate_ y = halo_place_(launch.y, halo_rank_(launch, 1));
    const halo_coordinate_ z = halo_place_(launch.z, halo_rank_(launch, 2));
#if HALO_CPU_
    const bool in_row = halo_within_(launch.y, y) && halo_within_(launch.z, z);
    /* One unsigned comparison tests both ends of the row. */
    const long whole_starts = launch.x.high - launch.x.low - (HALO_CELLS_PER_ITEM - 1);
    const bool whole = (ulong)(start - launch.x.low) < (ulong)(in_row ? max(whole_starts, 0L) : 0);
    if (HALO_CELLS_PER_ITEM == 1 || whole) {
        const halo_cell unclipped = {start, y, z, whole ? HALO_CELLS_PER_ITEM : 0};
        return unclipped;
    }
#endif
    const halo_coordinate_ count =
        min(start + HALO_CELLS_PER_ITEM, (halo_coordinate_)launch.x.high) - x;
    const bool inside = (count > 0) & halo_within_(launch.y, y) & halo_within_(launch.z, z);
    const halo_cell cell = {x, y, z, inside ? (int)count : 0};
    return cell;
}

static inline halo_cell halo_locate(const halo_launch launch)
{
#if HALO_ENTRY_
    return launch.cell;
#else
    return halo_cell_of_item_(launch);
#endif
}

static inline long halo_point_of_(const halo_launch launch)
{
#if HALO_ENTRY_
    return launch.point;
#else
    return 0;
#endif
}

static inline long halo_index(const halo_layout layout, const halo_cell cell)
{
    return layout.offset + cell.x * layout.x + cell.y * layout.y + cell.z * layout.z;
}

static inline long3 halo_global(const halo_launch launch, const halo_cell cell)
{
    return (long3)(halo_wrap_(launch.x, cell.x), halo_wrap_(launch.y, cell.y),
                   halo_wrap_(launch.z, cell.z));
}

static inline bool halo_spans_(const long span, const long cell)
{
    return (cell >= -(span & 0xffff)) & (cell < span >> 16);
}

static inline bool halo_inside(const halo_layout layout, const halo_cell cell)
{
    return halo_spans_(layout.span_x, cell.x) && halo_spans_(layout.span_y, cell.y) &&
           halo_spans_(layout.span_z, cell.z);
}
