/** @file
 * Include <halo/halo.h>, which states the rules for all functions. */
#ifndef LIBHALO_GRID_H
#define LIBHALO_GRID_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup grid Grid
 * A box of cells in 1 to 3 dimensions, cut into one block per part. Axis 0 is x. Parts are numbered
 * with x fastest. Members for axes that the grid lacks are ignored.
 *
 * A part may be *empty*: its block has size 0, it owns and stores no point, and it has no neighbour
 * and no physical side. Its process still makes every collective call.
 * @{ */

typedef struct halo_grid halo_grid; /**< Cells and the parts that own them. */

/**
 * A box of cells. Wherever one is taken, members for axes that the grid lacks are ignored.
 * An empty box has size 0 along x; a 0 along only the grid's y or z is refused.
 */
typedef struct halo_box {
    int64_t origin[3]; /**< Its lowest cell. */
    uint64_t size[3];  /**< Its cells along each axis. */
} halo_box;

/** The sides of a block or grid, as bits. Axis `a` has the bits `1 << 2a` and `2 << 2a`. */
enum {
    HALO_X_LOW = 1,      /**< Towards smaller x. */
    HALO_X_HIGH = 2,     /**< Towards greater x. */
    HALO_Y_LOW = 4,      /**< Towards smaller y. */
    HALO_Y_HIGH = 8,     /**< Towards greater y. */
    HALO_Z_LOW = 16,     /**< Towards smaller z. */
    HALO_Z_HIGH = 32,    /**< Towards greater z. */
    HALO_ALL_SIDES = 63, /**< All six. */
    /**
     * With any of the above, in a fill or a kernel's `sides`: they also cover the ghosts beyond
     * those sides of a block that lie over a gap. A corner there goes to one side only.
     */
    HALO_GAPS = 64
};

/** A grid's size and split. */
typedef struct halo_grid_desc {
    size_t struct_size; /**< `sizeof(halo_grid_desc)`. */
    uint64_t size[3];   /**< Cells per axis. The grid has as many axes as leading non-zero sizes. */
    bool periodic[3];   /**< Whether an axis wraps round. */
    /**
     * Blocks per axis, whose product is the number of parts. The library chooses the zeros. If no
     * choice gives every part a cell, the grid is refused; but see `granule`.
     */
    uint32_t split[3];
    /**
     * Per axis, the `split[axis] - 1` rising cell indices at which the second and later blocks
     * start. Default: even blocks, of which the first ones take a spare granule each.
     */
    const uint64_t *cuts[3];
    /**
     * In place of `split` and `cuts`: one box for each part of every process, anywhere in the
     * grid, none overlapping. They may be empty, and may leave gaps, as the blocks of a multi-block
     * mesh do.
     */
    const halo_box *blocks;
    /**
     * Blocks start at multiples of this, and end at one or with the grid; `cuts` and `blocks` must
     * keep to it. Default: 1. To coarsen a grid, give the product of all the factors.
     *
     * Giving one, even of 1, also lets the library's split leave parts empty: if no choice gives
     * every part a granule, it uses as many parts as it can, and the last are empty.
     */
    uint32_t granule[3];
} halo_grid_desc;

/** How a grid is cut. */
typedef struct halo_grid_info {
    size_t struct_size;      /**< `sizeof(halo_grid_info)`. */
    uint32_t dimensions;     /**< 1, 2 or 3. */
    uint64_t size[3];        /**< Cells per axis; 1 for an axis it lacks. */
    uint32_t split[3];       /**< Blocks per axis; zeros if `blocks` were given. */
    uint64_t smallest_block; /**< Cells of the smallest block; 0 if a part is empty. */
    uint64_t largest_block;  /**< Cells of the largest block. */
    bool periodic[3];        /**< Whether an axis wraps round. */
} halo_grid_info;

/** One part's share of a grid. */
typedef struct halo_block_info {
    size_t struct_size;      /**< `sizeof(halo_block_info)`. */
    uint32_t physical_sides; /**< Its sides on a non-periodic edge, as ::HALO_X_LOW and so on. */
    halo_box cells;          /**< Its cells, in global indices. */
} halo_block_info;

/** The most that any one part receives from other parts in an exchange of one field. */
typedef struct halo_traffic {
    size_t struct_size; /**< `sizeof(halo_traffic)`. */
    uint64_t messages;  /**< Messages. */
    uint64_t cells;     /**< Cells in them. */
} halo_traffic;

/** Creates a grid over the context's parts. */
HALO_API halo_status halo_grid_create(halo_grid **grid, halo_context *context,
                                      const halo_grid_desc *desc);

/**
 * Creates a grid that *nests* in `fine`: each of its cells stands for `factor` cells of `fine` per
 * axis, and lies on their part. A factor of 0 means 1. Fails unless the factors divide the size of
 * `fine` and the bounds of all its blocks, which halo_grid_desc::granule sees to. It is collective,
 * like a create call.
 */
HALO_API halo_status halo_grid_coarsen(halo_grid **coarse, halo_grid *fine,
                                       const uint32_t factor[3]);

/** Gives up your hold on a grid. */
HALO_API void halo_grid_destroy(halo_grid *grid);

/** Fills `info`. */
HALO_API halo_status halo_grid_get_info(const halo_grid *grid, halo_grid_info *info);

/** Fills `info` for a part of any process. */
HALO_API halo_status halo_grid_get_block(const halo_grid *grid, uint32_t part,
                                         halo_block_info *info);

/**
 * Tells how `desc` would be cut into `part_count` blocks, and what exchanging `ghost_width` layers
 * would move, with or without `corners`. It needs no device. Either output may be NULL.
 * Fails with ::HALO_ERROR_LIMIT if `traffic` would mean visiting more than 2^26 neighbours and
 * copies; for a split, were all parts like the busiest.
 */
HALO_API halo_status halo_grid_preview(const halo_grid_desc *desc, uint32_t part_count,
                                       uint32_t ghost_width, bool corners, halo_grid_info *info,
                                       halo_traffic *traffic);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
