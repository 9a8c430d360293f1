/** @file
 * Include <halo/halo.h>, which states the rules for all functions. */
#ifndef LIBHALO_LOOP_H
#define LIBHALO_LOOP_H

#include "plan.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup loop Loop
 * A timestep of kernels, exchanges and swaps, recorded once and run many times. The loop adds an
 * exchange wherever a kernel would read stale ghosts, so yours are optional. The kernels before an
 * exchange, also across the end of a step, first compute the shell of cells to be sent, and then
 * the interior while they travel. To run a kernel just once, say to initialise a field, give it a
 * loop of its own.
 *
 * A kernel comes in one of four forms, of which docs/kernels.md explains the first two.
 *
 * **A stencil** is a body for one cell, with `names` for its arguments. Offsets count x first, and
 * a component follows them. It may use `halo_x`, `halo_y` and `halo_z`, which are the global index,
 * `halo_has(field)`, `halo_side`, `halo_point` and `halo_contribute`. Every offset is checked.
 * @code{.c}
 * const halo_arg args[] = {{HALO_ARG_READ, .field = u}, {HALO_ARG_WRITE, .field = next}};
 * const halo_kernel_desc smooth = {sizeof smooth, .args = args, .arg_count = 2, .names = "u, next",
 *                                  .stencil = "next(0,0) = 0.5f * (u(-1,0) + u(1,0));"};
 * @endcode
 *
 * **A single-device kernel** is a `source` that knows nothing of the library. It sees the ids,
 * groups and whole arrays that it saw on one device, and takes each field as one pointer. The grid
 * must be cut along its slowest axis only, and the fields be `dense`, with ghosts along that axis
 * only; or else see `part_array`.
 *
 * **A ::halo_function** of yours enqueues the work for a box of cells by itself.
 *
 * **A `halo_launch` kernel** has that as its first parameter, and asks which cell it is on. Then
 * come its arguments, in which a field takes two parameters: its buffer and its `halo_layout`.
 * Its offsets are not checked.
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
 * | `halo_contribute(to, value)` | gives a `float` or `double` to a reduction; it has no barrier |
 * | `result->f32`, `->f64` | a reduction's result, rounded once to that type |
 * | `HALO_CELLS_PER_ITEM` | the kernel's `cells_per_item`, as a macro |
 *
 * Other members of these types, and other names that start with `halo_` or `HALO_`, are the
 * library's. Global and group ids and counts say nothing about cells, so such a kernel that calls
 * `get_global_id` is refused: use `halo_global`.
 *
 * As a rule the loop calls a kernel from one that it generates, for a tile of cells per
 * work-item, and fused with its neighbours in the step. `cell.count` is then never 0. Test it in a
 * kernel that is launched as it is, such as one with barriers, local memory, work-item ids or
 * `#include`. So that no split, tile or fusion changes a bit, contraction into fused multiply-adds
 * is off. A kernel that turns it on, by `#pragma OPENCL FP_CONTRACT ON` or a fast-math option, gets
 * neither tiles nor fusion.
 *
 * The launches cover exactly once each point that a written field owns, in no fixed order; with
 * deep halos they cover ghosts too. If the written fields are staggered differently, ask
 * `halo_inside` before writing each. To update a field in place, as a red-black sweep does, pass it
 * twice: as ::HALO_ARG_READ and as ::HALO_ARG_UPDATE. The loop places exchanges and reorders work
 * by the arguments' kinds. A pointer that is not `const` counts as written, whatever its kind.
 *
 * Stages may be on any grids of the loop's context. A kernel runs on the grid of the fields that it
 * writes, else of its first field, else of the loop. It may also read fields of a grid that nests
 * with that one; see halo_grid_coarsen(). Their local coordinates differ by the factor alone, so a
 * `halo_launch` kernel scales its cell for `halo_index`. For such a field, the kernel's *own cells*
 * are those that overlap its cell, and `radius` counts the field's cells beyond them.
 * @{ */

typedef struct halo_loop halo_loop; /**< A recorded timestep. */

/** What a kernel's argument is. */
typedef enum halo_arg_kind {
    HALO_ARG_VALUE = 0, /**< `size` bytes at `value`, passed by value. */
    HALO_ARG_READ,      /**< A field that it reads, at its own cells and around them. */
    HALO_ARG_READ_CELL, /**< A field that it reads at its own cells only. */
    HALO_ARG_WRITE,     /**< A field that it writes and does not read. It may skip cells. */
    HALO_ARG_UPDATE,    /**< A field that it reads and writes at its own cells. */
    HALO_ARG_STEP,      /**< The steps so far: a `ulong`, or a single-device kernel's `int`. */
    HALO_ARG_LOCAL,     /**< `size` bytes of local memory. */
    HALO_ARG_BUFFERS,   /**< Your own buffer: `value` points to a `cl_mem` per local part. */
    /**
     * Like ::HALO_ARG_BUFFERS, for a table that it only reads, and that holds the same on all
     * parts. So it can serve ghosts too, as deep halos need.
     */
    HALO_ARG_TABLE,
    /**
     * A reduction that it adds values to, as a `halo_sum`: `value` is the ::halo_reduction itself.
     * The sum is exact, so neither the split nor the schedule changes a bit of it. A kernel with
     * `sides` or a `function` cannot contribute, and a loop uses each reduction as one kind.
     */
    HALO_ARG_SUM,
    HALO_ARG_MIN, /**< Likewise a `halo_min`: the least value, or NaN if any is. */
    HALO_ARG_MAX, /**< Likewise a `halo_max`: the greatest value, or NaN if any is. */
    /**
     * A reduction whose result it reads, as a `halo_result`. The contributions of all parts become
     * the result before the next kernel that reads it, or else at the end of the step; later ones
     * start afresh. So a kernel that both reads and contributes reads the earlier result. With no
     * contribution a sum is 0, a minimum +infinity and a maximum -infinity. A `function` gets a
     * buffer that starts with a `double` and then a `float`.
     */
    HALO_ARG_RESULT,
    HALO_ARG_INTEGER, /**< A ::HALO_ARG_VALUE of integers, which a `float` parameter refuses. */
    HALO_ARG_FLOAT,   /**< A ::HALO_ARG_VALUE of floats, which an integer parameter refuses. */
    /**
     * Like ::HALO_ARG_READ, but the loop adds no exchange for it: it sees the ghosts as your last
     * exchange left them, as a block smoother wants. The result then depends on the split.
     */
    HALO_ARG_READ_STALE,
    /**
     * Like ::HALO_ARG_WRITE, for a kernel that writes all components of every cell that it covers.
     * Deep halos then need not send the field's old values.
     */
    HALO_ARG_WRITE_ALL,
    /** A ::HALO_ARG_TABLE that the library makes, of the `size` bytes at `value` on the host. */
    HALO_ARG_ARRAY,
    /**
     * For a stencil: a ::HALO_ARG_RESULT that it may assign to, such as the time. What its first
     * cell leaves there is the result for later kernels. No kernel may contribute to it.
     */
    HALO_ARG_VARIABLE,
    HALO_ARG_PER_PART /**< A ::HALO_ARG_VALUE whose `size` bytes are one for each local part. */
} halo_arg_kind;

/** A kernel's argument. */
typedef struct halo_arg {
    halo_arg_kind kind; /**< Which of the members below count. */
    halo_field *field;  /**< The field. */
    const void *value;  /**< A value or `cl_mem` array, copied; or a reduction handle itself. */
    size_t size;        /**< The bytes of a value, or of local memory. */
} halo_arg;

/** What a ::halo_function is to compute. The library fills it; it lasts until the return. */
typedef struct halo_call {
    size_t struct_size;     /**< `sizeof(halo_call)`. */
    uint32_t part;          /**< The part. */
    uint32_t side;          /**< With `sides`, the bit of the one that the cells are on. */
    cl_command_queue queue; /**< The part's queue. */
    /** The cells to compute, never none, in local coordinates: add `block.origin` for global. */
    halo_box cells;
    halo_box block; /**< The part's block, in global indices. */
    uint64_t step;  /**< The steps that the loop has made before this one. */
    /**
     * One per entry of `args`: where its values are now. Swaps change the buffers from call to
     * call. For a buffer of your own, only `buffer` is set.
     */
    const halo_storage *storage;
} halo_call;

/**
 * Enqueues on `call->queue` whatever computes `call->cells`, and no other cells: a kernel with a
 * global offset, say. A step calls it for several boxes per part. With deep halos those reach into
 * the ghosts, so a test for the grid's edge must use global indices. It must not wait for the queue
 * or call the library, except to fail by returning halo_set_error(), which fails the context.
 */
typedef halo_status (*halo_function)(void *user, const halo_call *call);

/** A kernel of a loop: a `stencil`, a `source` and `name`, built `kernels` or a `function`. */
typedef struct halo_kernel_desc {
    size_t struct_size;   /**< `sizeof(halo_kernel_desc)`. */
    const char *source;   /**< OpenCL C. Kernels with the same source and options share a build. */
    const char *name;     /**< The kernel's name. */
    const halo_arg *args; /**< Its arguments, after any `halo_launch`. */
    uint32_t arg_count;   /**< Length of `args`. */
    /**
     * How far ::HALO_ARG_READ fields are read from a cell. Deep halos need it, and go wrong if it
     * is too small. Otherwise the loop assumes at least the ghosts' width, and 0 leaves it open.
     * It is refused if no such field has that many ghosts: give 0 for a kernel that reads a whole
     * column of an axis that is not cut.
     */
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
     * A single-device kernel needs it if it uses local memory, barriers, or local or group ids.
     */
    uint32_t work_group[3];
    /** It writes other cells than its own, ghosts perhaps. It is then launched whole. */
    bool scatters;
    /**
     * If not 0, it is a boundary condition: it runs on the physical ghosts on these sides, of the
     * first field that it writes. Sides take turns in x, y, z order, and each covers all that is
     * stored along the other axes, so it may read that field only along the side's normal. Add it
     * just before the stencil that needs it, and after any exchange of yours: elsewhere it may cost
     * a second exchange, and no run makes up for one that an earlier step would have run. It is
     * refused if all these sides are periodic. With deep halos it may read no further inwards than
     * the block at the edge or that stencil's `radius` goes.
     */
    uint32_t sides;
    const char *options; /**< Build options. */
    /**
     * The cells that it covers, in global indices, such as the interior or an inlet. Parts that the
     * box misses launch nothing. With `sides`, it covers the ghosts beyond the box where that
     * touches an edge, or a gap with ::HALO_GAPS. Default: the whole grid.
     */
    const halo_box *box;
    /**
     * In place of `source`, your own code for launching. Its `args` are the fields and buffers that
     * it uses, and `name`, if any, is for messages and descriptions.
     */
    halo_function function;
    void *user; /**< Passed to `function`. It must last as long as the loop. */
    /**
     * Lets feeder threads call `function`, for several parts at once, so each part needs a
     * `cl_kernel` of its own. If any function of a loop lacks this, the thread that called
     * halo_loop_run() enqueues everything, whatever `threads` says.
     */
    bool any_thread;
    /**
     * Axes along which each launch covers the whole block, or all of `box` in it, for a kernel that
     * marches along one. One work-item may then compute all the cells of such a row. A run fails
     * with ::HALO_ERROR_UNSUPPORTED if staggered points beside a gap would cut a row.
     */
    bool uncut[3];
    /**
     * Launches start and end at multiples of this many cells, or end with the grid. Give the cells
     * of a work-group to get whole groups only. The cuts must be multiples too: see the grid's
     * `granule`. Deep halos round their rims up to it, and so need wider ghosts; the extra cells
     * are computed from stale values, and never used. Not with `sides`. Default: 1.
     */
    uint32_t granule[3];
    /** The body of a stencil. `source` may then hold its helpers, and `name` is for messages. */
    const char *stencil;
    /**
     * What a stencil calls its `args`, in their order: "u, v, float w". A type of one word is
     * needed for buffers, opaque fields and a ::HALO_ARG_VALUE, and is that of an element. Results
     * are `double`, unless declared as `float`. Any other kernel's types are checked against these.
     */
    const char *names;
    /**
     * If not NULL, the kernel runs once for each of these points, in place of each cell. A point is
     * one global index per dimension, x first. Points of one cell take turns in the list's order.
     * The place in the list is a stencil's `halo_point`, and a single-device kernel's global id. It
     * must write at its point's cell alone. Not with `box`, `sides`, `function` or `kernels`.
     */
    const int64_t *points;
    uint64_t point_count; /**< The number of `points`. */

    /** For a single-device kernel, as are all below: one id counts all cells, x fastest. */
    bool flat;
    /**
     * It sees each part's array, ghosts included, in place of the whole array. That serves any
     * split. Its ids are indices into the array of the first field that it writes.
     */
    bool part_array;
    /**
     * Per axis, the id of the first cell of `box`: the global offset of your launch. It is needed
     * if `box` does not start at 0. With `part_array` it is the id of the block's first cell, which
     * is 0 for a kernel that steps over the ghosts by itself.
     */
    const int64_t *first_id;
    /**
     * The axis of each id: "yx" if id 0 counts rows. Along an axis that is left out, one work-item
     * does all the cells. Default: "xyz".
     */
    const char *axes;
    /**
     * In place of `source`, with `part_array`: a kernel that you have built, per local part. It
     * keeps its bits, but gets no tiles or fusion. If it comes from a binary, its arguments cannot
     * be checked, and it must find its cell by `get_global_id`.
     */
    const cl_kernel *kernels;
} halo_kernel_desc;

/** Whether each device gets a thread of its own to enqueue its work during a run. */
typedef enum halo_threads {
    /** As `HALO_THREADS=0` or `1` says, else off until timing in halo_loop_run() shows a gain. */
    HALO_THREADS_AUTO = 0,
    HALO_THREADS_OFF, /**< The calling thread enqueues everything. */
    HALO_THREADS_ON   /**< A thread per device. */
} halo_threads;

/**
 * A loop's options. None of them changes a result, if the kernels keep to their `radius` and to the
 * kinds of their arguments.
 */
typedef struct halo_loop_desc {
    size_t struct_size; /**< `sizeof(halo_loop_desc)`. */
    bool no_overlap;    /**< Launch every kernel whole. */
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
     * Check that all processes add kernels of the same names, and give each run the same `steps`,
     * which costs a sum per run. `HALO_STRICT=1` sets it in every loop.
     */
    bool strict;
    /**
     * Let each run go on from the last, so that `n` runs of one step cost what one run of `n` does,
     * but for the first few. The library notices its own writes to a field between runs; report
     * yours with halo_field_mark_written(). With several processes it is enough that one of them
     * knows, for which each run makes one sum. A bridge without `sum` turns this option off.
     */
    bool runs_continue;
    halo_threads threads; /**< No thread is at work once a run has returned. */
} halo_loop_desc;

/** When a run is to stop. */
typedef struct halo_stop_desc {
    size_t struct_size;        /**< `sizeof(halo_stop_desc)`. */
    halo_reduction *reduction; /**< One that the loop's kernels contribute to. */
    double limit;              /**< The run stops at a result at or below this, or at NaN. */
    bool rises;                /**< Stop at a result at or above `limit` instead. */
    /**
     * Exactly this many steps follow the one with that result, on any split, unless `steps` ends
     * the run first. It is at most 64. With 0 or 1 the host waits for every step; with more, the
     * devices keep busy.
     */
    uint32_t lag;
} halo_stop_desc;

/** Why a run stopped. */
typedef struct halo_stop_info {
    size_t struct_size; /**< `sizeof(halo_stop_info)`. */
    bool met;           /**< Whether a step met the limit. A NaN ends the run, but does not. */
    /** The loop's count after the first step that met the limit or gave NaN, else after the last.
     */
    uint64_t steps;
    double result; /**< That step's result. A run of no steps gives the result as it stands. */
} halo_stop_info;

/** Where a loop stands. */
typedef struct halo_loop_info {
    size_t struct_size; /**< `sizeof(halo_loop_info)`. */
    uint64_t steps;     /**< Steps enqueued so far; see halo_loop_set_steps(). */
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
 *
 * A `cl_mem` that you hold does not. If the fields wrap your own buffers, then **after an odd
 * number of swaps `a`'s values are in the buffer that you gave to `b`**. After each run, ask
 * halo_field_get_part() which buffer a field has.
 */
HALO_API halo_status halo_loop_add_swap(halo_loop *loop, halo_field *a, halo_field *b);

/**
 * Changes a ::HALO_ARG_VALUE for later runs, to as many bytes as before. `kernel` counts the
 * loop's kernels from 0, and `arg` is an index into that kernel's `args`.
 *
 * It also changes a ::HALO_ARG_ARRAY, to any size, and a ::HALO_ARG_BUFFERS or ::HALO_ARG_TABLE,
 * for which `size` is that of a `cl_mem` per local part. It is not collective: each run of a loop
 * with such buffers makes one sum, by which the processes learn of a change. New buffers that share
 * memory count as a change of the step.
 */
HALO_API halo_status halo_loop_set_value(halo_loop *loop, uint32_t kernel, uint32_t arg,
                                         const void *value, size_t size);

/** Sets the count of steps, which ::HALO_ARG_STEP passes on, as after a restart. Collective. */
HALO_API halo_status halo_loop_set_steps(halo_loop *loop, uint64_t steps);

/**
 * Enqueues `steps` steps, going on where the last run stopped. It blocks to stay within a few steps
 * of the devices, and as halo_plan_end() does; read a field or call halo_context_finish() to wait
 * for the rest. The first run after an addition also builds kernels, and may block like
 * halo_plan_create(). With several processes it is collective.
 *
 * Until the loop has chosen its threads, style and tiles, a run of 16 steps or more may time some
 * of them, for which it waits for the devices. Shorter runs never do. A run also waits if a stencil
 * has offsets that only a run can check, and fails with ::HALO_ERROR_ARGUMENT if one was bad.
 *
 * You may write fields between runs: without `runs_continue`, a run trusts no ghost that one of its
 * exchanges fills. Where a ::HALO_ARG_READ relies on an exchange of an earlier step, the run first
 * makes that exchange, with its fills. After a run, take those ghosts to be stale.
 *
 * Fails, with nothing run, with ::HALO_ERROR_STATE if one of its plans is begun, with
 * ::HALO_ERROR_UNSUPPORTED and the reason if deep halos would give a wrong result, and with
 * ::HALO_ERROR_ARGUMENT if a kernel would read stale ghosts that the loop cannot refresh. All
 * processes must give the same `steps`, and `strict` checks that they do.
 */
HALO_API halo_status halo_loop_run(halo_loop *loop, uint64_t steps);

/**
 * Like halo_loop_run(), but ends before `steps` if `stop` says so. All processes must give the same
 * `stop`. It may wait for the last step. It fills `info`; if that is NULL, a result of NaN makes it
 * fail with ::HALO_ERROR_STATE.
 */
HALO_API halo_status halo_loop_run_until(halo_loop *loop, uint64_t steps,
                                         const halo_stop_desc *stop, halo_stop_info *info);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
