/* Precedes the source of every loop kernel. launch.h mirrors the two argument structs. */

/* Along one axis, work-items count cells from `origin` and jump over a gap, so that one launch
 * covers two opposite shells. Cells outside [low, high) only pad the work-groups. */
typedef struct {
    long origin, gap_start, gap_size, low, high;
    long block_origin, period;
} halo_launch_axis;

typedef struct {
    halo_launch_axis x, y, z;
    long side;
} halo_launch;

typedef struct {
    long offset, x, y, z, component;
    long end_x, end_y, end_z;
} halo_layout;

typedef struct {
    long x, y, z;
    int count;
} halo_cell;

static inline long halo_place_(const halo_launch_axis axis, const long rank)
{
    const long cell = axis.origin + rank;
    return cell < axis.gap_start ? cell : cell + axis.gap_size;
}

static inline long halo_wrap_(const halo_launch_axis axis, const long cell)
{
    long index = axis.block_origin + cell;
    if (axis.period > 0 && (index < 0 || index >= axis.period)) {
        index = (index % axis.period + axis.period) % axis.period;
    }
    return index;
}

static inline halo_cell halo_locate(const halo_launch launch)
{
    const long first = halo_place_(launch.x, (long)get_global_id(0) * HALO_CELLS_PER_ITEM);
    halo_cell cell;
    cell.x = max(first, launch.x.low);
    cell.y = halo_place_(launch.y, (long)get_global_id(1));
    cell.z = halo_place_(launch.z, (long)get_global_id(2));
    const long count = min(first + HALO_CELLS_PER_ITEM, launch.x.high) - cell.x;
    const bool inside = count > 0 && cell.y >= launch.y.low && cell.y < launch.y.high &&
                        cell.z >= launch.z.low && cell.z < launch.z.high;
    cell.count = inside ? (int)count : 0;
    return cell;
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

static inline bool halo_inside(const halo_layout layout, const halo_cell cell)
{
    return cell.x < layout.end_x && cell.y < layout.end_y && cell.z < layout.end_z;
}
