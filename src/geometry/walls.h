/* Walls: where a part's ghosts lie beyond an edge or over a gap, and which points they face. */
#ifndef LIBHALO_GEOMETRY_WALLS_H
#define LIBHALO_GEOMETRY_WALLS_H

#include "geometry/partition.h"

/* All in global indices that are not wrapped. */
typedef struct {
    hl_box ghosts;
    /* Along the side's normal, the points from this wall to the opposite one. An opposite wall that
     * no mirror image of the ghosts could reach may be given as nearer than it is. */
    int64_t low, high;
} hl_wall;

typedef HL_LIST(hl_wall) hl_wall_list;

/* What a part stores of a field, in global indices that are not wrapped. */
typedef struct {
    hl_box block, stored;
    bool staggered[3];
} hl_stored_block;

/* Replaces `walls` by those beyond one side of a block. Sides count x low, x high, y low and so on.
 * Without `gaps` there is at most one, which holds the physical ghosts over all that is stored
 * along the other axes. */
halo_status hl_find_walls(const hl_partition *partition, const hl_stored_block *share, int side,
                          bool gaps, hl_wall_list *walls);

#endif
