/* Fitting a kernel's launches to a device: work-groups, and the thickness of shells. */
#ifndef LIBHALO_GRAPH_SHAPE_H
#define LIBHALO_GRAPH_SHAPE_H

#include "geometry/partition.h"

enum {
    HL_GROUP_ITEMS = 256,  /* the most in a group that the library shapes */
    HL_NARROWEST_GROUP = 8 /* rows of work-items start on multiples of this */
};

/* All that decides how one kernel is launched on one part. */
typedef struct {
    int64_t cells_per_item;
    int64_t work_group[3]; /* zeros if ours to choose */
    int64_t granule[3];    /* the cuts between launches are multiples; 0 stands for 1 */
    int64_t phase[3];      /* counted from this cell */
    int64_t largest_group; /* known once the kernel is built */
    int64_t cell_bytes;    /* from a cell to the next along x, in the first written field; or 0 */
    int64_t x_shell;       /* the user's hint, or 0 */
    uint32_t dimensions;
    bool on_cpu;

    /* A group's, the same on all parts: */
    bool generated;     /* a kernel that we write calls the user's */
    int64_t tile[3];    /* the calls per work-item; 0 stands for 1 */
    bool has_constants; /* its strides are written into it */
    bool in_registers;  /* it gathers contributions, and a work-group deposits them once */

    bool in_pieces; /* see kernel/pieces.cl; set only in a launcher's copy */
} hl_shape;

static inline bool hl_is_tiled(const hl_shape *shape)
{
    return shape->in_registers || shape->in_pieces ||
           shape->tile[0] * shape->tile[1] * shape->tile[2] > 1;
}

/* These two mirror halo_launch in prelude.cl. */
typedef struct {
    int64_t origin, skip_start, skip_size, low, high;
    int64_t block_origin, period;
} hl_launch_axis;

typedef struct {
    hl_launch_axis axes[3];
    int64_t side;
    uint32_t groups[2];
    int64_t room_for_cell[4]; /* only a generated kernel has these three */
    uint32_t repeats, room_for_point;
} hl_launch_argument;

#define HL_PLAIN_LAUNCH_BYTES offsetof(hl_launch_argument, room_for_cell)

/* Mirrors halo_piece_ in pieces.cl. */
typedef struct {
    uint32_t first_group, groups[2];
    uint8_t width_bits, height_bits;
    uint16_t repeats;
} hl_piece;

typedef struct {
    hl_launch_argument argument;
    hl_piece pieces[6];
    size_t global[3], local[3];
} hl_launch;

/* The nearest places along an axis, from `cell` on down or up, where two launches may meet. They
 * are at least `spacing` cells apart. */
int64_t hl_cut_below(const hl_shape *shape, int axis, int64_t cell, int64_t spacing);
int64_t hl_cut_above(const hl_shape *shape, int axis, int64_t cell, int64_t spacing);

/* Shrinks `interior`, a box within `whole`, so that the shell around it suits the kernel. */
hl_box hl_fit_interior(const hl_shape *shape, const hl_box *whole, const hl_box *interior);

/* Covers the cells with one launch in pieces, or at most one per axis, and returns how many. A hole
 * must come from hl_fit_interior. The boxes count from the first cell of `block`. */
size_t hl_shape_launches(const hl_shape *shape, const hl_partition *partition, const hl_box *block,
                         const hl_cells *cells, hl_launch launches[3]);

/* What a launch of `box` tells its work-items of one axis, but for their `origin`. */
hl_launch_axis hl_launch_along(const hl_partition *partition, const hl_box *block,
                               const hl_box *box, const hl_box *skipped, int axis);

/* Whether a row leaves room for shells normal to x that are thick enough to run at full speed. */
bool hl_is_long_row(const hl_shape *shape, int64_t cells);

#endif
