/* A grid cut into blocks. Even blocks are computed, not stored, so any number costs nothing. */
#ifndef LIBHALO_GEOMETRY_PARTITION_H
#define LIBHALO_GEOMETRY_PARTITION_H

#include "base/memory.h"
#include "geometry/box.h"

typedef struct {
    uint32_t dimensions, part_count;
    int64_t size[3];
    bool periodic[3];
    uint32_t split[3];
    int64_t *starts[3]; /* split + 1 boundaries, or NULL for even blocks */
    hl_box *blocks;     /* free-form blocks, in place of a split */
} hl_partition;

typedef HL_LIST(uint32_t) hl_part_list;

/* Free the partition even if this fails. */
halo_status hl_partition_init(hl_partition *partition, const halo_grid_desc *desc,
                              uint32_t part_count);
void hl_partition_free(hl_partition *partition);

/* Comparing all pairs of free-form blocks is quadratic, so each process checks only its own. */
halo_status hl_partition_check_disjoint(const hl_partition *partition, uint32_t first,
                                        uint32_t count);

hl_box hl_partition_block(const hl_partition *partition, uint32_t part);
uint32_t hl_partition_physical_sides(const hl_partition *partition, const hl_box *block);

/* The points that a block owns, in global indices. */
hl_box hl_partition_owned(const hl_partition *partition, const hl_box *block,
                          const bool staggered[3]);

/* All points of the grid. */
hl_box hl_partition_points(const hl_partition *partition, const bool staggered[3]);

/* Lists, once each, at least the parts within `reach` cells of `part`, itself included. */
halo_status hl_partition_neighbours(const hl_partition *partition, uint32_t part,
                                    const int64_t reach[3], hl_part_list *neighbours);

halo_grid_info hl_partition_info(const hl_partition *partition);
uint64_t hl_partition_hash(const hl_partition *partition);

/* Fills the zeros of partition->split with the cheapest counts. */
halo_status hl_choose_split(hl_partition *partition);

#endif
