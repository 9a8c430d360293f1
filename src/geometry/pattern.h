/* Which boxes of one block are ghosts of another. */
#ifndef LIBHALO_GEOMETRY_PATTERN_H
#define LIBHALO_GEOMETRY_PATTERN_H

#include "geometry/partition.h"

enum {
    HL_CENTRE = 13
};

typedef struct {
    int64_t depth[3][2];
    bool staggered[3];
    bool corners;
    uint32_t physical_sides; /* there, physical ghosts count as owned by the block at the edge */
} hl_halo_shape;

typedef struct {
    hl_box source, target; /* each in its own part's local coordinates */
    int direction;         /* the target's side: HL_CENTRE + dx + 3 dy + 9 dz */
} hl_ghost_box;

typedef HL_LIST(hl_ghost_box) hl_ghost_box_list;

/* A part of some partition. */
typedef struct {
    uint32_t part;
    hl_box block;
    hl_box_list gap_points; /* as hl_partition_gap_points gives them */
} hl_owner;

/* Lists the points of `from` that `to` stores and does not own. The list depends on the partition
 * and the shape alone, so both ends get the same one without talking. */
halo_status hl_find_ghost_boxes(const hl_partition *partition, const hl_halo_shape *shape,
                                const hl_owner *from, const hl_owner *to, hl_ghost_box_list *boxes);

/* The same for the points that both own, in two partitions of one grid. */
halo_status hl_find_common_boxes(const hl_partition *partition, const hl_halo_shape *shape,
                                 const hl_owner *from, const hl_owner *to,
                                 hl_ghost_box_list *boxes);

/* The distance within which two blocks may exchange points of this shape. */
void hl_shape_reach(const hl_halo_shape *shape, int64_t reach[3]);

#endif
