/* A grid cut into blocks. A split stores only its cuts, so any number of blocks costs little. */
#ifndef LIBHALO_GEOMETRY_PARTITION_H
#define LIBHALO_GEOMETRY_PARTITION_H

#include "geometry/box_tree.h"

typedef struct {
    uint32_t dimensions, part_count;
    int64_t size[3];
    bool periodic[3];
    uint32_t split[3];  /* the parts beyond its product are empty */
    int64_t granule[3]; /* even blocks are made of these; the last may be cut short */
    int64_t *starts[3]; /* of the blocks along each axis, and then the size */
    hl_box *blocks;     /* free-form blocks, in place of a split */
    hl_box_tree tree;   /* of the free-form blocks */
    bool is_spanned[3]; /* by each of them that is not empty */
    uint64_t gap_cells; /* cells that lie in no block */
} hl_partition;

/* Free the partition even if these fail. */
halo_status hl_partition_init(hl_partition *partition, const halo_grid_desc *desc,
                              uint32_t part_count);
halo_status hl_partition_coarsen(hl_partition *coarse, const hl_partition *fine,
                                 const uint32_t factor[3]);
void hl_partition_free(hl_partition *partition);

static inline bool hl_partition_has_gaps(const hl_partition *partition)
{
    return partition->gap_cells > 0;
}

static inline bool hl_partition_is_cut(const hl_partition *partition, int axis)
{
    return partition->part_count > 1 && partition->split[axis] != 1 && !partition->is_spanned[axis];
}

static inline int64_t hl_granule_count(const hl_partition *partition, int axis)
{
    return hl_ceil_divide(partition->size[axis], partition->granule[axis]);
}

/* An empty part's is all zeros. */
hl_box hl_partition_block(const hl_partition *partition, uint32_t part);
uint32_t hl_partition_physical_sides(const hl_partition *partition, const hl_box *block);

/* The box of points that a block owns, in global indices. Beside a gap it may own more. */
hl_box hl_partition_owned(const hl_partition *partition, const hl_box *block,
                          const bool staggered[3]);

/* Appends the other points that a part owns: staggered points on its high sides, where
 * the cell that would own them lies in a gap. The boxes are disjoint and in global indices. They
 * are not wrapped: along an axis, each lies either within the block or on the layer just above it.
 */
halo_status hl_partition_gap_points(const hl_partition *partition, uint32_t part,
                                    const bool staggered[3], hl_box_list *boxes);

/* How many planes at either end of a block count as outer ones when it runs in slabs. With their z
 * faces they then send about as much as the middle does. */
static inline int64_t hl_outer_planes(int64_t thickness)
{
    return thickness / 16 * 3 + thickness % 16 * 3 / 16;
}

/* All points of the grid. */
hl_box hl_partition_points(const hl_partition *partition, const bool staggered[3]);

/* On a periodic grid a box repeats for ever, and image (i, j, k) is the box moved by that many
 * periods along x, y and z. This returns the (i, j, k) of those that reach into `window` along
 * every periodic axis. Along other axes there is only image 0. */
hl_box hl_images_within(const hl_partition *partition, const hl_box *box, const hl_box *window);

/* Moves `box` to the image that has this rank among `images`. */
hl_box hl_image_of(const hl_partition *partition, const hl_box *box, const hl_box *images,
                   uint64_t rank);

/* Lists, once each, at least the parts with a cell in `cells`, which wraps round periodic axes. */
halo_status hl_partition_find(const hl_partition *partition, const hl_box *cells,
                              hl_part_list *parts);

/* The same for the cells within `reach` of a part's, so it is listed itself unless it is empty. */
halo_status hl_partition_neighbours(const hl_partition *partition, uint32_t part,
                                    const int64_t reach[3], hl_part_list *neighbours);

halo_grid_info hl_partition_info(const hl_partition *partition);
uint64_t hl_partition_hash(const hl_partition *partition);

/* Fills the zeros of partition->split with the cheapest counts that use all parts, or if some may
 * be left empty, the most. */
halo_status hl_choose_split(hl_partition *partition, bool may_leave_empty);

#endif
