/** @file
 * Include <halo/halo.h>, which states the rules for all functions. */
#ifndef LIBHALO_FIELD_H
#define LIBHALO_FIELD_H

#include "grid.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup field Field
 * Values on a grid: one buffer per part, which holds its block and the ghosts around it. Local
 * coordinates count from the block's first cell, so low ghosts are negative. A ghost is *physical*
 * if its global index lies beyond a non-periodic edge. No exchange touches those: they keep their
 * values, zero at first in the library's buffers, unless a fill or your kernel sets them.
 *
 * Fields are *alike* if they have the same grid, type, components, ghosts, walls and staggering,
 * and on each part the same offset, strides and alignment. One descriptor without `storage` always
 * gives fields that are alike, so one index serves them all.
 *
 * Along a *staggered* axis the values lie on the cells' boundaries: point `i` is the low side of
 * cell `i`, and belongs to that cell's block. A block of `n` cells stores points 0 to `n`, with the
 * ghosts beyond them. Point `n` belongs to the next block, round the wrap too, and every plan
 * refreshes it; at a non-periodic edge it is the block's own. So `N` cells have `N` points if the
 * axis is periodic, else `N + 1`. Beside a gap, a point belongs to the block of the cell that it
 * touches with the greatest z, then y, then x. Ghosts with no owner keep their values.
 * @{ */

typedef struct halo_field halo_field; /**< Buffers and their layout. */

/** An element's type. Exchanges only move bytes; sums and odd mirrors need to know more. */
typedef enum halo_type {
    HALO_OPAQUE = 0, /**< `element_size` bytes of anything. */
    HALO_FLOAT16,    /**< `half`; it can be mirrored, but not summed or compared. */
    HALO_FLOAT32,    /**< `float`. */
    HALO_FLOAT64,    /**< `double`. */
    HALO_INT32,      /**< `int32_t`. */
    HALO_INT64,      /**< `int64_t`. */
    HALO_UINT32,     /**< `uint32_t`. */
    HALO_UINT64,     /**< `uint64_t`. */
    HALO_INT8,       /**< `int8_t`; neither it nor any below can be summed or compared. */
    HALO_UINT8,      /**< `uint8_t`. */
    HALO_INT16,      /**< `int16_t`. */
    HALO_UINT16,     /**< `uint16_t`. */
    HALO_BOOL,       /**< A byte that is 0 or 1. Exchanges treat it and the next two as opaque. */
    HALO_COMPLEX64,  /**< Two floats, the real part first: a kernel's `float2`. */
    HALO_COMPLEX128  /**< Two doubles, likewise. */
} halo_type;

/**
 * Where a part's values lie. Component `c` at local (`x`, `y`, `z`) is element
 * `offset + x * stride[0] + y * stride[1] + z * stride[2] + c * component_stride` of `buffer`.
 */
typedef struct halo_storage {
    cl_mem buffer;             /**< A buffer or sub-buffer in the part's `cl_context`. */
    uint64_t offset;           /**< The element of component 0 at local (0, 0, 0). */
    uint64_t stride[3];        /**< Elements between neighbouring cells, in any order of size. */
    uint64_t component_stride; /**< Elements between a cell's components, if it has several. */
} halo_storage;

/**
 * What a physical ghost gets. If its mirror image lies beyond the opposite edge, the plan's fill
 * for that side gives the image's value; if there is none, the same mirror applies again.
 *
 * A mirror may take a value. An odd one gives `2 * value - image`, which puts that value on the
 * wall. An even one gives `image + value * distance`, with the distance from the image to the ghost
 * in cells: the value is the slope per cell, **outwards** on either side. Integers wrap round, and
 * halves are computed as floats. No fill changes a point that lies on the wall itself.
 */
typedef enum halo_fill_kind {
    HALO_FILL_CONSTANT = 0, /**< A given value. */
    HALO_FILL_EDGE,         /**< The nearest value inside the grid. */
    HALO_FILL_EVEN,         /**< Its mirror image in the edge: -1 from 0, or from 1 if staggered. */
    HALO_FILL_ODD,          /**< The negative of its mirror image; for integers and reals. */
    HALO_FILL_EVEN_CELL,    /**< Its mirror image in the outermost point: always -1 from 1. */
    HALO_FILL_ODD_CELL      /**< The negative of that, likewise. */
} halo_fill_kind;

/**
 * A boundary condition, of a plan or of a field. Fills follow the exchange in x, y, z order. Each
 * covers the plan's depth along its axis, and all that is stored along the others, so corners get
 * filled too. What it copies must lie in the part's block or within the plan's depth of it. No two
 * fills of a plan may name the same field, side and component.
 *
 * With `reverse` they run backwards too: a ghost is combined into the owner of the point that it
 * would have copied, negated if the mirror is odd. Values play no part in that, and a constant
 * fill ignores the ghost.
 */
typedef struct halo_plan_fill {
    uint32_t field; /**< An index into the plan's fields; 0 in a field's `walls`. */
    uint32_t
        sides; /**< ::HALO_X_LOW and so on, and ::HALO_GAPS. Sides that are no edge are skipped. */
    halo_fill_kind kind; /**< What to fill with. */
    uint64_t components; /**< A mask of components, for fields of up to 64. 0: all. */
    /**
     * One element: the constant, or a mirror's value or slope, which only integers and reals can
     * have, and doubles only on devices with them. ::HALO_FILL_EDGE ignores it. NULL: zero.
     */
    const void *value;
} halo_plan_fill;

/** A field's type and layout. */
typedef struct halo_field_desc {
    size_t struct_size;    /**< `sizeof(halo_field_desc)`. */
    halo_type type;        /**< The element type. */
    uint32_t element_size; /**< Bytes per element; needed for ::HALO_OPAQUE only. */
    uint32_t components;   /**< Elements per cell. Default: 1. */
    uint32_t ghost[3][2];  /**< Ghost layers per axis, low side then high. They may be 0. */
    bool staggered[3];     /**< One staggered axis gives faces, two edges, three vertices. */
    bool interleaved;      /**< Store a cell's components together, not as an array each. */
    bool host_visible;     /**< Allocate with `CL_MEM_ALLOC_HOST_PTR`, to map without a copy. */
    /**
     * For unstructured meshes on a 1D grid: per local part, the number of ghosts after its cells,
     * in place of `ghost`. None of them is physical, and only explicit copies fill them. An empty
     * part has none.
     */
    const uint64_t *ghost_counts;
    /**
     * Your own buffers, per local part, to use as they are. They must hold the ghosts too, and no
     * two parts may share memory. An empty part's entry is ignored.
     *
     * By default the library allocates zeroed buffers with x fastest. In every row x = 0 is aligned
     * to 4 cells and 16 bytes, and to 128 bytes if the block is at least 512 bytes wide. Rows are
     * padded to whole groups of 4 cells: you may load any aligned group that holds a stored point.
     * Do not store to the padding, which may hold another row's ghosts.
     */
    const halo_storage *storage;
    /**
     * Axes along which no physical ghost is stored, as in a local vector of PETSc's DMDA with
     * `DM_BOUNDARY_NONE`. Kernels must not read there, and `halo_inside` is false there on both
     * sides. A fill or a boundary kernel for those edges is refused.
     */
    bool no_physical_ghosts[3];
    /**
     * Allocate with no padding and no alignment: a part's cells and ghosts form one plain array,
     * as a kernel that computes its own index expects.
     */
    bool dense;
    /** For messages, descriptions and traces. Default: "field 3" for its context's fourth field. */
    const char *name;
    /**
     * Boundary conditions that every exchange of the field applies, beside gaps too: a loop's own,
     * and any plan's. A plan's fill takes precedence for the sides and components that it names.
     */
    const halo_plan_fill *walls;
    uint32_t wall_count; /**< Length of `walls`. */
} halo_field_desc;

/** What a field holds. */
typedef struct halo_field_info {
    size_t struct_size;         /**< `sizeof(halo_field_info)`. */
    uint32_t element_size;      /**< Bytes per element. */
    uint32_t components;        /**< Elements per cell. */
    uint64_t size[3];           /**< Global points per axis, staggering counted. */
    halo_grid *grid;            /**< Its grid, borrowed. */
    halo_context *context;      /**< Its context, borrowed. */
    halo_type type;             /**< The element type. */
    uint32_t ghost[3][2];       /**< Ghost layers per axis, low side then high. */
    bool staggered[3];          /**< The staggered axes. */
    bool no_physical_ghosts[3]; /**< The axes that have edges, and no ghosts beyond them. */
    const char *name;           /**< Its name, borrowed. A swap does not change it. */
} halo_field_info;

/**
 * One part's share of a field. An empty part's boxes have size 0. Its buffer is never NULL, but a
 * tiny one of the library's, which holds no point.
 */
typedef struct halo_field_part_info {
    size_t struct_size;   /**< `sizeof(halo_field_part_info)`. */
    halo_box owned;       /**< Its points, in global indices; beside a gap it may own more. */
    halo_storage storage; /**< Its buffer, to use on the part's queue. A loop's swap changes it. */
    halo_box stored;      /**< Its points and ghosts, in global indices that are not wrapped. */
} halo_field_part_info;

/** Creates a field. Fails with ::HALO_ERROR_LIMIT if a buffer would exceed its device's limit. */
HALO_API halo_status halo_field_create(halo_field **field, halo_grid *grid,
                                       const halo_field_desc *desc);

/** Gives up your hold on a field. */
HALO_API void halo_field_destroy(halo_field *field);

/** Fills `info`. */
HALO_API halo_status halo_field_get_info(const halo_field *field, halo_field_info *info);

/** Fills `info` for a part of this process. */
HALO_API halo_status halo_field_get_part(const halo_field *field, uint32_t part,
                                         halo_field_part_info *info);

/**
 * Tells the library that you have written the field's buffers yourself, or enqueued work that will.
 * Loops with `runs_continue` then exchange it before they go on. Before its first swap, its
 * physical ghosts then count as yours, and get no partner's values. It is not collective.
 */
HALO_API halo_status halo_field_mark_written(halo_field *field);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
