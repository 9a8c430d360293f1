/**
 * @file
 * libhalo: halo exchange between OpenCL devices.
 *
 * Enter at one of three levels:
 * - @ref channel "channel": you have producer and consumer kernels; it moves boundary buffers.
 * - @ref plan "plan": you have buffers and a time loop; it fills your ghost cells.
 * - @ref loop "loop": you have a stencil; it runs it on all devices with the exchange hidden.
 *
 * These rules hold for every function unless it says otherwise.
 *
 * **Errors.** A call that can fail returns a ::halo_status, and halo_last_error() names the cause.
 * Any such call may return ::HALO_ERROR_ARGUMENT, ::HALO_ERROR_LIMIT, ::HALO_ERROR_MEMORY or
 * ::HALO_ERROR_OPENCL, and with several processes ::HALO_ERROR_REMOTE; each names its other errors.
 * A pointer may be NULL only where it says so. A refused call changes nothing, and a failed create
 * stores NULL. If enqueued work fails, the context is failed for good: later work returns
 * ::HALO_ERROR_FAILED, and destroying stays safe. The library never prints, exits or aborts.
 *
 * **Ownership.** Descriptors, and all they point to, are copied or used up before the call
 * returns. OpenCL objects you pass in are retained; those you get back are borrowed from the object
 * you asked, except events and programs, which you release. Destroy once what you create. Every
 * object keeps alive those it was made from or given, so destroy them in any order, with work in
 * flight or not. Destroying NULL does nothing.
 *
 * **Blocking.** Create, destroy and `halo_loop_add` calls may wait for the devices, and collective
 * calls for the other processes. Other calls wait only if they say so.
 *
 * **Order.** The library's work on a part's buffers follows all that was enqueued on the part's
 * queue before, and precedes all that comes after; see halo_plan_begin() for out-of-order queues.
 * It flushes the queue of every event that it is given or gives out.
 *
 * **Threads.** Use a context, and all made from it, from one thread at a time. Separate contexts
 * work from separate threads, and so do calls that take no object.
 *
 * **Descriptors and infos** start with `struct_size`, which you set to their `sizeof`. Any other
 * member of a descriptor may be zero, which means its default. Later versions add members at the
 * end; one that this library lacks must be zero, or the call fails with ::HALO_ERROR_UNSUPPORTED.
 *
 * **Parts** have global numbers. An array "per local part" starts at this process's first part;
 * in a single process, that is part 0. With several processes, every create call and every
 * `halo_loop_add` call is collective: all make it in the same order, and if one fails, all do.
 */
#ifndef LIBHALO_HALO_H
#define LIBHALO_HALO_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __APPLE__
#include <OpenCL/opencl.h>
#else
#include <CL/cl.h>
#endif

/** Marks the library's exported functions. */
#if defined(__GNUC__)
#define HALO_API __attribute__((visibility("default")))
#else
#define HALO_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup status Version, limits and errors
 * @{ */

#define HALO_VERSION 10000 /**< This header's version: major * 10000 + minor * 100 + patch. */

/** Limits, which later versions may raise. Input beyond one is refused with ::HALO_ERROR_LIMIT. */
enum {
    HALO_MAX_PARTS = 1 << 20,    /**< Parts of all processes together. */
    HALO_MAX_LOCAL_PARTS = 1024, /**< Parts of one process. */
    HALO_MAX_LINKS = 1 << 16,    /**< Links of a channel, in one process. */
    HALO_MAX_FIELDS = 256,       /**< Fields of a plan, or of a loop with deep halos. */
    HALO_MAX_COPIES = 1 << 18,   /**< Copies times fields, or fills, of a plan in one process. */
    HALO_MAX_GHOST_WIDTH = 1024, /**< Ghost layers on one side; also radius and exchange period. */
    HALO_MAX_ARGS = 128          /**< Arguments of a loop's kernel. */
};

/** The outcome of a call. */
typedef enum halo_status {
    HALO_OK = 0,            /**< Success. */
    HALO_ERROR_ARGUMENT,    /**< An argument or environment variable is invalid. */
    HALO_ERROR_LIMIT,       /**< A size overflows, or exceeds a limit of the library or device. */
    HALO_ERROR_STATE,       /**< The call is out of turn, such as an end without a begin. */
    HALO_ERROR_UNSUPPORTED, /**< The request is valid, but cannot be served here. */
    HALO_ERROR_NO_DEVICE,   /**< No OpenCL platform, or no such device. */
    HALO_ERROR_BUILD,       /**< A kernel did not build; the message holds the build log. */
    HALO_ERROR_MEMORY,      /**< Out of host memory. */
    HALO_ERROR_OPENCL,      /**< An OpenCL call failed. */
    HALO_ERROR_REMOTE,      /**< Another process failed or disagrees, or the bridge failed. */
    HALO_ERROR_FAILED       /**< The context failed earlier. */
} halo_status;

/** Returns the ::HALO_VERSION that the library was built with. */
HALO_API uint32_t halo_version(void);

/** Returns a status's name, such as "HALO_ERROR_LIMIT", as a static string. */
HALO_API const char *halo_status_name(halo_status status);

/** Returns the cause of this thread's last failure. The text lasts until its next failure. */
HALO_API const char *halo_last_error(void);

/** Sets halo_last_error() to a copy of `message`, and returns `status`. For ::halo_bridge code. */
HALO_API halo_status halo_set_error(halo_status status, const char *message);

/** @}
 * @defgroup context Context
 * A context is a list of parts. A part is a device with a compute queue; a device may back several.
 * @{ */

typedef struct halo_context halo_context; /**< Devices, queues and parts. */
typedef struct halo_bridge halo_bridge;   /**< The way to other processes. */

/** Which devices to use, and how. */
typedef struct halo_context_desc {
    size_t struct_size; /**< `sizeof(halo_context_desc)`. */
    /** Parts of this process, dealt round-robin to the devices. Default: one per device. */
    uint32_t part_count;
    /**
     * "gpu", "cpu", "all", or indices into halo_list_devices() such as "0,0,2". Default: the
     * variable `HALO_DEVICES`, else "gpu", else "cpu". Those two take one platform's devices, and
     * integrated GPUs only if there is no discrete one. Only indices can take a card twice, or a
     * device that cannot build OpenCL C 1.2.
     */
    const char *select;
    const cl_device_id *devices; /**< Your own devices or sub-devices, in place of `select`. */
    uint32_t device_count;       /**< Length of `devices`. */
    /**
     * Your own compute queues, `part_count` of them, in place of `select` and `devices`. They may
     * be out-of-order, and may repeat. The library never calls `clFinish` on them.
     */
    const cl_command_queue *queues;
    /**
     * One `cl_context` per device, not one for all. Implied by devices of several platforms.
     * `HALO_CONTEXT_PER_DEVICE=1` sets it in every context that has no `queues`.
     */
    bool context_per_device;
    /** Measure the transfer times of ::halo_stats. This makes every launch cost more. */
    bool profile;
    /**
     * Write a timeline for Perfetto to this file. Implies `profile`. Default: the variable
     * `HALO_TRACE`. Process N > 0 appends ".N" to the name. The file is whole and up to date after
     * halo_context_finish(), halo_context_get_stats(), halo_field_read(), halo_field_reduce() and
     * halo_context_destroy(). If a write fails, the next of the first four does its work and then
     * returns ::HALO_ERROR_ARGUMENT, once; the context stays usable.
     */
    const char *trace_path;
    const halo_bridge *bridge; /**< Joins this process's parts with those of others. */
} halo_context_desc;

/** What a context holds. */
typedef struct halo_context_info {
    size_t struct_size;        /**< `sizeof(halo_context_info)`. */
    uint32_t part_count;       /**< Parts of all processes. */
    uint32_t first_part;       /**< This process's first part. */
    uint32_t local_part_count; /**< This process's parts, which are consecutive. */
    const halo_bridge *bridge; /**< The context's copy of its bridge, or NULL. */
} halo_context_info;

/** A part's OpenCL objects, borrowed from the context. */
typedef struct halo_part_info {
    size_t struct_size;      /**< `sizeof(halo_part_info)`. */
    cl_device_id device;     /**< Its device. */
    const char *device_name; /**< The device's name. */
    cl_context context;      /**< The context of its queue and buffers. */
    cl_command_queue queue;  /**< Its compute queue: enqueue your own work on its buffers here. */
} halo_part_info;

/** Totals over this process's parts since the context was created. */
typedef struct halo_stats {
    size_t struct_size;       /**< `sizeof(halo_stats)`. */
    uint64_t messages;        /**< Messages sent. */
    uint64_t bytes;           /**< Bytes sent. */
    double host_wait_seconds; /**< Time the host waited for devices and other processes. */
    bool profiled;            /**< Whether the two times below were measured. */
    double hidden_seconds;    /**< Transfer time during which the part had other work. */
    double exposed_seconds;   /**< Transfer time for which the part stood waiting. */
} halo_stats;

/**
 * Stores the first `capacity` devices of all platforms in `devices`, in the order that
 * `HALO_DEVICES` counts them, and their full number in `*count`. `devices` may be NULL if
 * `capacity` is 0. Fails with ::HALO_ERROR_NO_DEVICE if there is none.
 */
HALO_API halo_status halo_list_devices(cl_device_id *devices, uint32_t capacity, uint32_t *count);

/** Creates a context; `desc` may be NULL. Fails with ::HALO_ERROR_NO_DEVICE if none matches. */
HALO_API halo_status halo_context_create(halo_context **context, const halo_context_desc *desc);

/** Gives up your hold on a context. It ends with the last object made from it. */
HALO_API void halo_context_destroy(halo_context *context);

/** Fills `info`. */
HALO_API halo_status halo_context_get_info(const halo_context *context, halo_context_info *info);

/** Fills `info` for a part of this process. */
HALO_API halo_status halo_context_get_part(const halo_context *context, uint32_t part,
                                           halo_part_info *info);

/** Fills `stats`. If the context is profiled, it first blocks like halo_context_finish(). */
HALO_API halo_status halo_context_get_stats(halo_context *context, halo_stats *stats);

/**
 * Builds OpenCL C `source` for a part, with build `options` or NULL, and stores a program that you
 * release. The context keeps each build for later calls. Blocks while it builds. The program also
 * serves the identical devices of the part's `cl_context`, and the others if they can all build it.
 * Fails with ::HALO_ERROR_BUILD and the build log.
 */
HALO_API halo_status halo_context_build(halo_context *context, uint32_t part, const char *source,
                                        const char *options, cl_program *program);

/** Blocks until all work enqueued so far on this process's parts is done, yours included. */
HALO_API halo_status halo_context_finish(halo_context *context);

/** @}
 * @defgroup channel Channel
 * Boundary buffers on directed links between parts. One step goes like this:
 * 1. Fetch each link's buffers with halo_channel_get_buffers(): they change from step to step.
 * 2. On each part's queue, enqueue kernels that read its incoming buffers, which hold the last
 *    exchange's messages, and fill all of its outgoing buffers. One kernel may do both.
 * 3. Call halo_channel_begin(), enqueue work that uses neither, and call halo_channel_end().
 *
 * A **transport** is one of these names:
 * | Name | How the bytes move |
 * |---|---|
 * | "auto" | by the fastest of the next five that delivers the right bytes in a trial |
 * | "migrate" | `clEnqueueMigrateMemObjects` on the consumer's device; one `cl_context` only |
 * | "staged" | a read into pinned host memory, and a write from it |
 * | "mapped" | kernels use buffers in host memory |
 * | "copy" | `clEnqueueCopyBuffer`; one `cl_context` only |
 * | "peer" | AMD's copy between GPUs; a `cl_context` per device only |
 * | "bridge" | staged, and through the context's ::halo_bridge even within this process |
 *
 * The default is the variable `HALO_TRANSPORT`, else "auto". Links to other processes always use
 * "bridge". A named transport that cannot serve a link fails with ::HALO_ERROR_UNSUPPORTED.
 * @{ */

typedef struct halo_channel halo_channel; /**< Boundary buffers and their movement. */

/** One buffer's way from part to part. For several buffers, list the pair once for each. */
typedef struct halo_link {
    uint32_t from;  /**< The producing part. */
    uint32_t to;    /**< The consuming part; it may equal `from`. */
    uint64_t bytes; /**< The buffer's size; not 0. */
} halo_link;

/** A channel's links. */
typedef struct halo_channel_desc {
    size_t struct_size; /**< `sizeof(halo_channel_desc)`. */
    /** Each has an end in this process. Two processes list a pair's links in the same order. */
    const halo_link *links;
    uint32_t link_count;   /**< Length of `links`. */
    const char *transport; /**< See @ref channel. */
} halo_channel_desc;

/** What one exchange moves, and how. The texts last as long as the object described. */
typedef struct halo_exchange_info {
    size_t struct_size;      /**< `sizeof(halo_exchange_info)`. */
    uint64_t messages;       /**< Messages that this process sends. */
    uint64_t bytes;          /**< Bytes that it sends. */
    uint64_t buffer_bytes;   /**< Size of its boundary and staging buffers together. */
    uint64_t table_bytes;    /**< Size of its tables on the devices. */
    const char *transport;   /**< The transport of all links, or "mixed", or "none". */
    const char *description; /**< For people: a line per link, with its transport and why. */
} halo_exchange_info;

/**
 * Creates a channel. Its buffers start with undefined contents, and are ready for use on any queue.
 * Fails with ::HALO_ERROR_UNSUPPORTED if the transport cannot serve a link.
 */
HALO_API halo_status halo_channel_create(halo_channel **channel, halo_context *context,
                                         const halo_channel_desc *desc);

/** Destroys a channel, after ending its exchange if one is begun. */
HALO_API void halo_channel_destroy(halo_channel *channel);

/** Fills `info`. */
HALO_API halo_status halo_channel_get_info(const halo_channel *channel, halo_exchange_info *info);

/**
 * Fetches the buffer that `links[link].from` fills next, and the one that `links[link].to`
 * received last. They are yours until the next begin. Either pointer may be NULL; an end in another
 * process gives a NULL buffer. Fails with ::HALO_ERROR_STATE between begin and end.
 */
HALO_API halo_status halo_channel_get_buffers(const halo_channel *channel, uint32_t link,
                                              cl_mem *outgoing, cl_mem *incoming);

/**
 * Sends all outgoing buffers, and takes back the incoming ones, once the work enqueued so far on
 * each part is done. `after` is as for halo_plan_begin(), and so is blocking.
 * Fails with ::HALO_ERROR_STATE if the channel is begun already.
 */
HALO_API halo_status halo_channel_begin(halo_channel *channel, const cl_event *after);

/**
 * Makes work enqueued from now on wait until its part's buffers are ready. `done` is as for
 * halo_plan_end(), and so is blocking. Fails with ::HALO_ERROR_STATE without a begin.
 */
HALO_API halo_status halo_channel_end(halo_channel *channel, cl_event *done);

/** @}
 * @defgroup grid Grid
 * A box of cells in 1 to 3 dimensions, cut into one block per part. Axis 0 is x. Parts are numbered
 * with x fastest. Members for axes that the grid lacks are ignored.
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
    HALO_X_LOW = 1,     /**< Towards smaller x. */
    HALO_X_HIGH = 2,    /**< Towards greater x. */
    HALO_Y_LOW = 4,     /**< Towards smaller y. */
    HALO_Y_HIGH = 8,    /**< Towards greater y. */
    HALO_Z_LOW = 16,    /**< Towards smaller z. */
    HALO_Z_HIGH = 32,   /**< Towards greater z. */
    HALO_ALL_SIDES = 63 /**< All six. */
};

/** A grid's size and split. */
typedef struct halo_grid_desc {
    size_t struct_size; /**< `sizeof(halo_grid_desc)`. */
    uint64_t size[3];   /**< Cells per axis. The grid has as many axes as leading non-zero sizes. */
    bool periodic[3];   /**< Whether an axis wraps round. */
    /** Blocks per axis, whose product is the number of parts. The library chooses the zeros. */
    uint32_t split[3];
    /**
     * Per axis, the `split[axis] - 1` rising cell indices at which the second and later blocks
     * start. Default: even blocks, of which the first ones take a spare cell each.
     */
    const uint64_t *cuts[3];
    /**
     * In place of `split` and `cuts`: one box for each part of every process, anywhere in the
     * grid, none overlapping. They may leave gaps, as the blocks of a multi-block mesh do.
     */
    const halo_box *blocks;
} halo_grid_desc;

/** How a grid is cut. */
typedef struct halo_grid_info {
    size_t struct_size;      /**< `sizeof(halo_grid_info)`. */
    uint32_t dimensions;     /**< 1, 2 or 3. */
    uint64_t size[3];        /**< Cells per axis; 1 for an axis it lacks. */
    uint32_t split[3];       /**< Blocks per axis; zeros if `blocks` were given. */
    uint64_t smallest_block; /**< Cells of the smallest block. */
    uint64_t largest_block;  /**< Cells of the largest block. */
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

/** Creates a grid over the context's parts. Fails if they cannot all get a cell. */
HALO_API halo_status halo_grid_create(halo_grid **grid, halo_context *context,
                                      const halo_grid_desc *desc);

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

/** @}
 * @defgroup field Field
 * Values on a grid: one buffer per part, which holds its block and the ghosts around it. Local
 * coordinates count from the block's first cell, so low ghosts are negative. A ghost is *physical*
 * if its global index lies beyond a non-periodic edge. No exchange touches those: they keep their
 * values, zero at first in the library's buffers, unless a fill or your kernel sets them.
 *
 * Fields are *alike* if they have the same grid, type, components, ghosts and staggering, and on
 * each part the same offset, strides and alignment. One descriptor without `storage` always gives
 * fields that are alike, so one index serves them all.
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
    HALO_UINT64      /**< `uint64_t`. */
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
     * in place of `ghost`. None of them is physical, and only explicit copies fill them.
     */
    const uint64_t *ghost_counts;
    /**
     * Your own buffers, per local part, to use as they are. They must hold the ghosts too, and no
     * two parts may share memory.
     *
     * By default the library allocates zeroed buffers with x fastest. In every row x = 0 is aligned
     * to 4 cells and 16 bytes, and to 128 bytes if the block is at least 512 bytes wide. Rows are
     * padded to whole groups of 4 cells: you may load any aligned group that holds a stored point.
     * Do not store to the padding, which may hold another row's ghosts.
     */
    const halo_storage *storage;
} halo_field_desc;

/** What a field holds. */
typedef struct halo_field_info {
    size_t struct_size;    /**< `sizeof(halo_field_info)`. */
    uint32_t element_size; /**< Bytes per element. */
    uint32_t components;   /**< Elements per cell. */
    uint64_t size[3];      /**< Global points per axis, staggering counted. */
    halo_grid *grid;       /**< Its grid, borrowed. */
    halo_context *context; /**< Its context, borrowed. */
} halo_field_info;

/** One part's share of a field. */
typedef struct halo_field_part_info {
    size_t struct_size;   /**< `sizeof(halo_field_part_info)`. */
    halo_box owned;       /**< Its points, in global indices; beside a gap it may own more. */
    halo_storage storage; /**< Its buffer, to use on the part's queue. A loop's swap changes it. */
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
 * Scatters `values` to the points of `box`, in global indices; NULL means the whole field. The
 * array is dense, with components fastest, then x, y and z. Only points that this process owns are
 * written, and no ghost, so it is not collective. Runs after the work enqueued so far, and blocks
 * until it is done. The box must lie within the field's points.
 */
HALO_API halo_status halo_field_write(halo_field *field, const halo_box *box, const void *values);

/** Gathers into `values` what halo_field_write() would scatter, and leaves the rest. Blocks. */
HALO_API halo_status halo_field_read(halo_field *field, const halo_box *box, void *values);

/**
 * Tells the library that you have written the field's buffers yourself, or enqueued work that will.
 * Loops with `runs_continue` then exchange it before they go on. It is not collective.
 */
HALO_API halo_status halo_field_mark_written(halo_field *field);

/** @}
 * @defgroup plan Plan
 * What to exchange, prepared once. A plan is a list of copies, which it finds from the grid unless
 * you give them. All that one part sends to another travels as one message, and copies within a
 * part need none. Different plans may be in flight together, and may end in any order.
 * @{ */

typedef struct halo_plan halo_plan; /**< A prepared exchange. */

/** How values combine. All but ::HALO_OP_COPY need a 32- or 64-bit ::halo_type. */
typedef enum halo_op {
    HALO_OP_COPY = 0, /**< The new value replaces the old. */
    HALO_OP_SUM,      /**< Their sum. Integers wrap round. */
    HALO_OP_MIN,      /**< The smaller, or NaN if either is. */
    HALO_OP_MAX,      /**< The greater, or NaN if either is. */
    HALO_OP_DOT       /**< The sum of two fields' products; for reductions only. */
} halo_op;

/** The share of a field that a plan exchanges. */
typedef struct halo_subset {
    /** Six widths, x low, x high, y low and so on, at most the field's. NULL: the field's. */
    const uint32_t *depth;
    /**
     * 27 masks of the components that ghosts receive, for fields of up to 64. The ghosts on side
     * (`dx`, `dy`, `dz`) of a block, each -1, 0 or 1, take mask `13 + dx + 3 * dy + 9 * dz`.
     * Here a mask of 0 means none. Mask 13 is ignored: shared staggered points get all components.
     * NULL: all, everywhere.
     */
    const uint64_t *components;
} halo_subset;

/** What a physical ghost gets. */
typedef enum halo_fill_kind {
    HALO_FILL_CONSTANT = 0, /**< A given value. */
    HALO_FILL_EDGE,         /**< The nearest value inside the grid. */
    HALO_FILL_EVEN,         /**< Its mirror image in the edge: -1 from 0, or from 1 if staggered. */
    HALO_FILL_ODD           /**< The negative of its mirror image; the field needs a type. */
} halo_fill_kind;

/**
 * A boundary condition. Fills follow the exchange in x, y, z order. Each covers the plan's depth
 * along its axis, and all that is stored along the others, so corners get filled too. What it
 * copies must lie in the part's block or within the plan's depth of it. No two fills of a plan may
 * name the same field, side and component.
 */
typedef struct halo_plan_fill {
    uint32_t field;      /**< An index into the plan's fields. */
    uint32_t sides;      /**< ::HALO_X_LOW and so on. Periodic and absent sides are skipped. */
    halo_fill_kind kind; /**< What to fill with. */
    uint64_t components; /**< A mask of components, for fields of up to 64. 0: all. */
    const void *value;   /**< One element, for ::HALO_FILL_CONSTANT. NULL: zero. */
} halo_plan_fill;

/** Some of one part's points, ghosts or not: a list if `indices` is set, else a box. */
typedef struct halo_region {
    uint32_t part; /**< The part. If it is in another process, the rest is ignored. */
    halo_box box;  /**< In local coordinates; its points count with x fastest. */
    /** Indices among all the points that the part stores, ghosts included, with x fastest. */
    const uint64_t *indices;
    uint64_t index_count; /**< Length of `indices`. */
} halo_region;

/** Copies each point of `from` to the point of the same rank in `to`, in all the plan's fields. */
typedef struct halo_plan_copy {
    halo_region from; /**< The source. */
    halo_region to;   /**< The destination, with as many points. */
} halo_plan_copy;

/** A plan's options. */
typedef struct halo_plan_desc {
    size_t struct_size; /**< `sizeof(halo_plan_desc)`. */

    const char *transport;       /**< See @ref channel. */
    const halo_subset *subsets;  /**< One per field. Default: all ghosts, all components. */
    const halo_plan_fill *fills; /**< Conditions for physical ghosts; not with `reverse`. */
    uint32_t fill_count;         /**< Length of `fills`. */
    /**
     * Unless ::HALO_OP_COPY, run every copy backwards and combine each ghost into its owner. The
     * order is fixed, so that runs with one split repeat bit for bit. Ghosts keep their values.
     */
    halo_op reverse;
    /**
     * If not NULL, your own pattern, in place of the grid's and without `subsets`. List the copies
     * with an end in this process; two processes list those between a pair of parts in the same
     * order. No point may be the `to` of two copies, nor both receive and be copied within its
     * part. With `reverse`, the `to` of a copy within a part may be no copy's `from` either.
     */
    const halo_plan_copy *copies;
    uint32_t copy_count; /**< Length of `copies`. If it is 0, `copies` must still not be NULL. */
    bool corners;        /**< Exchange edges and corners too, for diagonal stencils. */
    /**
     * For debugging: begin sets every bit, which is a NaN, in all ghosts and staggered points that
     * have an owner elsewhere. A stencil wider than its plan then shows at once. Not with
     * `reverse`. `HALO_POISON=1` sets it in every forward plan.
     */
    bool poison;
    /**
     * For benchmarks: act as if every link joined two devices. A part's copies to itself travel as
     * a message, and "auto" considers only the transports that go through host memory.
     */
    bool loopback;
    const char *name; /**< For traces. */
} halo_plan_desc;

/**
 * Plans the exchange of `field_count` fields of one grid; `desc` may be NULL.
 * The first plan of a context builds kernels. "auto" starts no timing after a quarter of a second.
 * A timing takes eight steps and up to 9 ms more per transport, and each further pair of devices a
 * check of three small steps. If no transport passes, it fails with ::HALO_ERROR_OPENCL and the
 * reason for each.
 * Fails with ::HALO_ERROR_UNSUPPORTED if the transport cannot serve a link, or if `reverse` needs
 * doubles that a device lacks.
 */
HALO_API halo_status halo_plan_create(halo_plan **plan, halo_field *const *fields,
                                      uint32_t field_count, const halo_plan_desc *desc);

/** Gives up your hold on a plan, after ending its exchange if one is begun. */
HALO_API void halo_plan_destroy(halo_plan *plan);

/** Fills `info`. */
HALO_API halo_status halo_plan_get_info(const halo_plan *plan, halo_exchange_info *info);

/**
 * Packs and sends. Until the end, your kernels may read anything, and may write any point that the
 * plan neither sends nor fills. Ghosts keep their old values until then, unless it poisons them.
 *
 * It does not wait for the devices, except that a link to another `cl_context` or process first
 * waits for its previous message to reach its device.
 * Fails with ::HALO_ERROR_STATE if the plan is begun already.
 *
 * @param plan   The plan.
 * @param fields Fields alike to the plan's own, in their order; NULL for those.
 * @param after  NULL, or per local part an event, or NULL, that the pack must follow. It also
 *               follows all earlier work on the part's queue, unless that queue is out-of-order
 *               and you give an event.
 * @param done   NULL, or per local part a place for an event that completes with the pack.
 */
HALO_API halo_status halo_plan_begin(halo_plan *plan, halo_field *const *fields,
                                     const cl_event *after, cl_event *done);

/**
 * Unpacks and fills. It does not wait for the devices, except on links to another `cl_context` or
 * process: there it blocks until the messages are packed and have arrived, so enqueue the work
 * that should overlap first. Fails with ::HALO_ERROR_STATE without a begin.
 *
 * @param plan  The plan.
 * @param after As for halo_plan_begin(), for the work that must still see the old ghosts.
 * @param done  NULL, or per local part a place for an event that completes when the ghosts are
 *              ready. Later work on the part's queue follows them anyway, unless that queue is
 *              out-of-order and you ask for the events.
 */
HALO_API halo_status halo_plan_end(halo_plan *plan, const cl_event *after, cl_event *done);

/** @}
 * @defgroup reduction Reduction
 * One number from the owned points of all parts. For one split and kind of device it repeats bit
 * for bit. Floats are summed as doubles on devices that have them. Integers are widened to 64 bits
 * first, and wrap round there. Processes that name different ops, fields or components all fail
 * with ::HALO_ERROR_REMOTE.
 * @{ */

typedef struct halo_reduction halo_reduction; /**< A reduction to collect later. */

/** A reduction's result. The field's type says which member holds it. */
typedef union halo_scalar {
    double f64;   /**< For floats. */
    int64_t i64;  /**< For signed integers. */
    uint64_t u64; /**< For unsigned integers. */
} halo_scalar;

/**
 * Reduces a field and blocks for the result. With several processes it is collective, and all get
 * the result. Fails with ::HALO_ERROR_UNSUPPORTED if a device lacks the field's doubles, or if the
 * bridge lacks `sum`.
 *
 * @param field      A field of 32- or 64-bit numbers.
 * @param op         ::HALO_OP_SUM, ::HALO_OP_MIN, ::HALO_OP_MAX or ::HALO_OP_DOT.
 * @param other      For ::HALO_OP_DOT, a field with the same grid, type, components and staggering;
 *                   else NULL.
 * @param components A mask of the components to include, for fields of up to 64. 0: all.
 * @param result     Where to store the result.
 */
HALO_API halo_status halo_field_reduce(halo_field *field, halo_op op, halo_field *other,
                                       uint64_t components, halo_scalar *result);

/** Creates an object that carries one reduction at a time, of any field of the context. */
HALO_API halo_status halo_reduction_create(halo_reduction **reduction, halo_context *context);

/** Destroys a reduction. A result not yet collected is dropped. */
HALO_API void halo_reduction_destroy(halo_reduction *reduction);

/**
 * Enqueues what halo_field_reduce() computes. `after` is as for halo_plan_begin(). Later work on
 * the parts' queues may change the fields. It blocks only to build a kernel, once for each type.
 * Fails as halo_field_reduce() does, and with ::HALO_ERROR_STATE if it is begun already.
 */
HALO_API halo_status halo_reduction_begin(halo_reduction *reduction, halo_field *field, halo_op op,
                                          halo_field *other, uint64_t components,
                                          const cl_event *after);

/** Blocks for the result; collective. Fails with ::HALO_ERROR_STATE without a begin. */
HALO_API halo_status halo_reduction_end(halo_reduction *reduction, halo_scalar *result);

/** @}
 * @defgroup loop Loop
 * A timestep of kernels, exchanges and swaps, recorded once and run many times. The kernels before
 * an exchange, also across the end of a step, first compute the shell of cells to be sent, and then
 * the interior while they travel. To run a kernel just once, say to initialise a field, give it a
 * loop of its own.
 *
 * So a kernel is launched in pieces, and asks which cell it is on. Its first parameter is a
 * `halo_launch`. Then come its arguments, in which a field takes two parameters: its buffer and
 * its `halo_layout`.
 * @code{.c}
 * kernel void smooth(halo_launch launch, global const float *u, halo_layout at,
 *                    global float *next, halo_layout next_at)
 * {
 *     const halo_cell cell = halo_locate(launch);
 *     if (cell.count > 0) {
 *         const long i = halo_index(at, cell);
 *         next[halo_index(next_at, cell)] = 0.5f * (u[i - at.x] + u[i + at.x]);
 *     }
 * }
 * @endcode
 * The library puts these declarations before your source:
 * | OpenCL C | Meaning |
 * |---|---|
 * | `halo_cell halo_locate(halo_launch)` | this work-item's cells |
 * | `cell.x`, `.y`, `.z` | the first of them, in local coordinates |
 * | `cell.count` | how many, along x; if 0, touch no field, but still reach every barrier |
 * | `long halo_index(halo_layout, halo_cell)` | the element of that cell's component 0 |
 * | `layout.x`, `.y`, `.z`, `.component` | strides, in elements; unspecified for absent axes |
 * | `long3 halo_global(halo_launch, halo_cell)` | its global index, wrapped round periodic axes |
 * | `bool halo_inside(halo_layout, halo_cell)` | whether the field has a point there |
 * | `launch.side` | for a kernel with `sides`, the bit of the one it is on, as in ::HALO_X_LOW |
 * | `HALO_CELLS_PER_ITEM` | the kernel's `cells_per_item`, as a macro |
 *
 * Other members of these types, and other names that start with `halo_` or `HALO_`, are the
 * library's. Global and group ids and counts say nothing about cells.
 *
 * The launches cover exactly once each point that a written field owns, in no fixed order; with
 * deep halos they cover ghosts too. If the written fields are staggered differently, ask
 * `halo_inside` before writing each. To update a field in place, as a red-black sweep does, pass it
 * twice: as ::HALO_ARG_READ and as ::HALO_ARG_UPDATE. The loop reorders work by the arguments'
 * kinds and the `radius`, and takes your word on them. `strict` and `poison` show most mistakes.
 * @{ */

typedef struct halo_loop halo_loop; /**< A recorded timestep. */

/** What a kernel's argument is. */
typedef enum halo_arg_kind {
    HALO_ARG_VALUE = 0, /**< `size` bytes at `value`, passed by value. */
    HALO_ARG_READ,      /**< A field that it reads, at its own cells and around them. */
    HALO_ARG_READ_CELL, /**< A field that it reads at its own cells only. */
    /**
     * A field that it writes and does not read. It may skip cells, but with deep halos they must be
     * the same in every step; if they depend on data or a changing value, use ::HALO_ARG_UPDATE.
     */
    HALO_ARG_WRITE,
    HALO_ARG_UPDATE, /**< A field that it reads and writes at its own cells. */
    HALO_ARG_STEP,   /**< A `ulong`: the steps that the loop has made before this one. */
    HALO_ARG_LOCAL,  /**< `size` bytes of local memory. */
    HALO_ARG_BUFFERS /**< Your own buffer: `value` points to a `cl_mem` per local part. */
} halo_arg_kind;

/** A kernel's argument. */
typedef struct halo_arg {
    halo_arg_kind kind; /**< Which of the members below count. */
    halo_field *field;  /**< The field. */
    const void *value;  /**< The value, which is copied. */
    size_t size;        /**< Its size in bytes. */
} halo_arg;

/** A kernel of a loop. */
typedef struct halo_kernel_desc {
    size_t struct_size;   /**< `sizeof(halo_kernel_desc)`. */
    const char *source;   /**< OpenCL C. Kernels with the same source and options share a build. */
    const char *name;     /**< The kernel's name. */
    const halo_arg *args; /**< Its arguments after the `halo_launch`. */
    uint32_t arg_count;   /**< Length of `args`. */
    /** How far ::HALO_ARG_READ fields are read from a cell. 0 leaves it open, which can cost
     * overlap. */
    uint32_t radius;
    /**
     * Cells along x per work-item. Default: 1. Where `cell.count` equals it, `cell.x` is a
     * multiple of it, so that vector loads are aligned. Fewer cells may start anywhere, but stay
     * within one such aligned group.
     */
    uint32_t cells_per_item;
    /**
     * The work-group size; a group then gets a box of cells in the order of its local ids.
     * Default: the library fits groups to each launch, and their cells need not be adjacent.
     */
    uint32_t work_group[3];
    /** It writes other cells than its own, ghosts perhaps. It is then launched in one piece. */
    bool scatters;
    /**
     * If not 0, it is a boundary condition: it runs on the physical ghosts on these sides, of the
     * first field that it writes. Sides take turns in x, y, z order, and each covers all that is
     * stored along the other axes, so it may read that field only along the side's normal. Add it
     * after the exchange and before the stencil that needs it: no run makes up for one that an
     * earlier step would have run. With deep halos it may read no further inwards than the block at
     * the edge or that stencil's `radius` goes.
     */
    uint32_t sides;
    const char *options; /**< Build options. */
    /**
     * The cells that it covers, in global indices, as for a point source or a probe. Parts that the
     * box misses launch nothing. With `sides`, it covers the ghosts beyond the box where that
     * touches an edge. Default: the whole grid.
     */
    const halo_box *box;
} halo_kernel_desc;

/**
 * A loop's options. None of them changes a result, if the kernels keep to their `radius` and to the
 * kinds of their arguments.
 */
typedef struct halo_loop_desc {
    size_t struct_size; /**< `sizeof(halo_loop_desc)`. */
    bool no_overlap;    /**< Launch every kernel in one piece. */
    /** Replay kernels from command buffers, on devices with `cl_khr_command_buffer`. */
    bool replay;
    /**
     * Deep halos: exchange once in this many steps, and recompute a shrinking rim of ghosts in
     * between. Default: 1. Kernels must state their `radius`, and the fields need ghosts for all
     * the steps: `exchange_every * radius` for one stencil per step. The loop then plans its own
     * exchange, with corners and with the transport and fills of your plans.
     */
    uint32_t exchange_every;
    /** A hint: about how many cells of shell on a side normal to x. Default: by a model. */
    uint64_t x_shell;
    /**
     * Refuse what is almost surely a mistake, although a program could work with it: arguments
     * whose types differ from the kernel's parameters, reads of ghosts that no exchange refreshes,
     * and processes that make different calls. `HALO_STRICT=1` sets it in every loop.
     */
    bool strict;
    /**
     * Let each run go on from the last, so that `n` runs of one step cost what one run of `n` does.
     * The library notices its own writes to a field between runs; report yours with
     * halo_field_mark_written(). With several processes it is enough that one of them knows, for
     * which each run makes one sum. A bridge without `sum` turns this option off.
     */
    bool runs_continue;
} halo_loop_desc;

/** Where a loop stands. */
typedef struct halo_loop_info {
    size_t struct_size; /**< `sizeof(halo_loop_info)`. */
    uint64_t steps;     /**< Steps enqueued so far. */
    uint64_t replays;   /**< Command buffers enqueued so far; 0 if it uses plain launches. */
    /** Its plan for deep halos once it has run, borrowed until the step changes; else NULL. */
    const halo_plan *deep_plan;
    /**
     * For people: what a step enqueues, what hides each exchange, or why nothing does. It needs a
     * run, even one of 0 steps, and lasts until the step changes.
     */
    const char *description;
} halo_loop_info;

/** Creates an empty loop; `desc` may be NULL. */
HALO_API halo_status halo_loop_create(halo_loop **loop, halo_grid *grid,
                                      const halo_loop_desc *desc);

/** Destroys a loop. Steps already enqueued still run. */
HALO_API void halo_loop_destroy(halo_loop *loop);

/** Fills `info`. */
HALO_API halo_status halo_loop_get_info(const halo_loop *loop, halo_loop_info *info);

/**
 * Builds a kernel, which blocks, and appends it to the step. Fails with ::HALO_ERROR_BUILD and the
 * build log, or if the source lacks the name, and with ::HALO_ERROR_ARGUMENT if `args` do not match
 * its parameters. Like the other additions, it may also follow a run.
 */
HALO_API halo_status halo_loop_add_kernel(halo_loop *loop, const halo_kernel_desc *desc);

/**
 * Appends an exchange to the step. `fields` is as for halo_plan_begin(), so it may be NULL. Like a
 * kernel, it uses the buffers that its fields have when its turn comes.
 */
HALO_API halo_status halo_loop_add_exchange(halo_loop *loop, halo_plan *plan,
                                            halo_field *const *fields);

/**
 * Appends a swap of the buffers of two fields that are alike, ghosts and all. Nothing is copied.
 * A handle thus names the current data after any number of steps.
 */
HALO_API halo_status halo_loop_add_swap(halo_loop *loop, halo_field *a, halo_field *b);

/**
 * Changes a ::HALO_ARG_VALUE for later runs, to as many bytes as before. `kernel` counts the
 * loop's kernels from 0, and `arg` is an index into that kernel's `args`.
 */
HALO_API halo_status halo_loop_set_value(halo_loop *loop, uint32_t kernel, uint32_t arg,
                                         const void *value, size_t size);

/**
 * Enqueues `steps` steps, going on where the last run stopped. It blocks only to stay within a few
 * steps of the devices, and as halo_plan_end() does; read a field or call halo_context_finish() to
 * wait for the rest. The first run after an addition may also block like halo_plan_create(). With
 * several processes it is collective.
 *
 * You may write fields between runs: without `runs_continue`, a run trusts no ghost that one of its
 * exchanges fills. Where a ::HALO_ARG_READ relies on an exchange of an earlier step, the run first
 * makes that exchange, with its fills. After a run, take those ghosts to be stale.
 *
 * Fails, with nothing run, with ::HALO_ERROR_STATE if one of its plans is begun, with
 * ::HALO_ERROR_UNSUPPORTED and the reason if deep halos would give a wrong result, and with
 * ::HALO_ERROR_ARGUMENT if `strict` finds a mistake. All processes must give the same `steps`.
 */
HALO_API halo_status halo_loop_run(halo_loop *loop, uint64_t steps);

/** @}
 * @defgroup bridge Bridge
 * Host hand-off: your own way of carrying messages between processes. libhalo_mpi is one.
 *
 * With a bridge, a link whose other part is in another process is external. The library stages its
 * messages in pinned host memory, and calls you on the thread that called it:
 * - A begin calls `start` on each incoming message.
 * - An end, or any earlier blocking call, calls `start` on each outgoing message of every begun
 *   exchange as soon as it is in host memory. The devices keep computing meanwhile.
 * - The end then calls `wait` on each of its incoming messages and writes it to its device, and
 *   last calls `wait` on the outgoing ones.
 *
 * A channel's messages start in the order of (`from`, `to`, `index`). A callback must not call the
 * library, except to fail by returning halo_set_error().
 * @{ */

/** One end of an external link. The library owns it, and keeps it in place until `close`. */
typedef struct halo_message {
    void *data;       /**< Pinned host memory; yours from `start` until `wait` returns. */
    uint64_t bytes;   /**< Its size. A plan's has 8 bytes more, which identify the call. */
    bool outgoing;    /**< Whether this is the sending end. */
    uint32_t from;    /**< The sending part. */
    uint32_t to;      /**< The receiving part. */
    uint32_t index;   /**< Its rank among the channel's links from `from` to `to`. */
    uint32_t process; /**< The process at the other end. */
    uint64_t channel; /**< The number of its channel or plan; the same in all processes. */
    void *state;      /**< Yours; NULL at first. */
} halo_message;

/** Callbacks and their data. Parts are numbered process by process. */
struct halo_bridge {
    size_t struct_size;     /**< `sizeof(halo_bridge)`. */
    void *user;             /**< Passed to every callback. */
    uint32_t process;       /**< This process, from 0. */
    uint32_t process_count; /**< All processes. */
    uint32_t node_process;  /**< This process among those that see the same devices, from 0. */
    /** Those processes, among which the selected devices are shared out. Default: 1. */
    uint32_t node_process_count;
    /** Optional: prepares a message, once. If it fails, `close` is not called for that one. */
    halo_status (*open)(void *user, halo_message *message);
    /** Starts sending or receiving, without waiting for the other process. */
    halo_status (*start)(void *user, halo_message *message);
    /** Returns once an incoming message is in `data`, or an outgoing one's may be overwritten. */
    halo_status (*wait)(void *user, halo_message *message);
    /**
     * Optional: the message is gone. After a failure it may have been started and not awaited. If
     * its memory may still be in use, set `data` to NULL, and it is never freed.
     */
    void (*close)(void *user, halo_message *message);
    /**
     * Optional: replaces each value by its sum, modulo 2^64, over all processes. Without it they
     * must all have as many parts, nothing checks that they agree, and reductions are refused.
     */
    halo_status (*sum)(void *user, uint64_t *values, uint32_t count);
    /** Optional: the context is gone. It is not called if halo_context_create() fails. */
    void (*release)(void *user);
    /**
     * Optional: like `sum`, over the processes of this node. With it, `node_process` and
     * `node_process_count` count all of those, whatever devices they see, and the library finds
     * out which devices they have in common. Only halo_context_create() calls it.
     */
    halo_status (*node_sum)(void *user, uint64_t *values, uint32_t count);
};

/** @} */

#ifdef __cplusplus
}
#endif

#endif
