/**
 * @file
 * libhalo_hdf5: checkpoints and output in HDF5 files, written while the devices go on.
 *
 * The rules of halo.h hold. With several processes, all calls but the destroy are collective, all
 * processes must see the same files, and the bridge needs `sum`. Link with `halo::hdf5`.
 *
 * The library calls HDF5 only on the thread that called it, so HDF5 need be neither thread-safe nor
 * parallel. Calls fail with ::HALO_ERROR_FILE if a file cannot be written or read.
 */
#ifndef LIBHALO_HALO_HDF5_H
#define LIBHALO_HALO_HDF5_H

#include <halo/halo.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup hdf5 HDF5
 * Fields as global arrays in files. Names are UTF-8 text of up to 1023 bytes.
 * @{ */

typedef struct halo_hdf5_writer halo_hdf5_writer; /**< Saves some fields, one file at a time. */

/** A field and its dataset. The fields of one call share a context, but need not share a grid. */
typedef struct halo_hdf5_field {
    const char *name;  /**< The dataset, such as "u" or "flow/u". The group "halo" is taken. */
    halo_field *field; /**< The field. Its handle names the current values, also after swaps. */
} halo_hdf5_field;

/** A number that goes with the fields, such as the time. */
typedef struct halo_hdf5_scalar {
    const char *name;  /**< An attribute of the root. "step" and "halo_format" are taken. */
    halo_type type;    /**< ::HALO_FLOAT64, ::HALO_INT64 or ::HALO_UINT64. */
    halo_scalar value; /**< Its value. With several processes, the first one's is saved. */
} halo_hdf5_scalar;

/** A writer's options. */
typedef struct halo_hdf5_desc {
    size_t struct_size; /**< `sizeof(halo_hdf5_desc)`. */
    /**
     * Write the frames of an animation. A save's path is then a prefix: it writes
     * `PREFIX_STEP.hdf`, and lists that in `PREFIX.hdf.series`, for ParaView, after the frames of
     * earlier steps. A frame's time is the scalar "time", or else its step. The fields must be
     * numbers, on grids of one size.
     */
    bool series;
    double origin[3]; /**< For a series: where the grid's low corner lies. */
    double length[3]; /**< For a series: its extent. Default: cubes of side 1. */
    /**
     * The most memory per local part, on its device and again on the host, in which values await
     * their writing. Default: 1 GiB. A save writes what exceeds it before it returns.
     */
    uint64_t bytes_per_part;
} halo_hdf5_desc;

/** Creates a writer of up to ::HALO_MAX_FIELDS fields, and sets its memory aside. `desc` may be
 * NULL. */
HALO_API halo_status halo_hdf5_writer_create(halo_hdf5_writer **writer,
                                             const halo_hdf5_field *fields, uint32_t field_count,
                                             const halo_hdf5_desc *desc);

/**
 * Waits for the writer's thread, and destroys it. Finish first: otherwise a failure goes
 * unreported, and with several processes the last save is dropped.
 */
HALO_API void halo_hdf5_writer_destroy(halo_hdf5_writer *writer);

/**
 * Saves the values that the fields have after the work enqueued so far, with their physical ghosts,
 * `step` and the scalars, which may be NULL if there are none. It returns while a thread writes
 * them. The file at `path` is replaced only once the new one is whole and on the disk.
 *
 * Ghosts over a gap are not saved, and a physical ghost whose nearest point lies in a gap is saved
 * as zero. Unless a fill or a boundary kernel sets them in each step, set them again after a load.
 *
 * It first finishes the writer's last save. If that one failed, so does this call, and saves
 * nothing.
 */
HALO_API halo_status halo_hdf5_save(halo_hdf5_writer *writer, const char *path, uint64_t step,
                                    const halo_hdf5_scalar *scalars, uint32_t scalar_count);

/**
 * Finishes the last save, if there is one, and reports its failure. The writer stays usable.
 * If `ended` is NULL it blocks. Otherwise it does not, and stores whether the save is over.
 *
 * In one process, a file takes its place as soon as it is whole. With several, a poll is collective
 * too, and the last one commits the file: it takes its place only then, so poll between runs.
 */
HALO_API halo_status halo_hdf5_finish(halo_hdf5_writer *writer, bool *ended);

/**
 * Loads fields, with the physical ghosts that the file has, and blocks. Any split may have saved
 * them, or any other program. All is read and checked once before anything is changed.
 *
 * It stores the file's step, or 0 if it has none, in `*step` unless that is NULL: pass it to
 * halo_loop_set_steps(). It stores the values of the `scalars`. One that the file lacks is an error
 * if this library wrote the file, and otherwise keeps its value.
 */
HALO_API halo_status halo_hdf5_load(const char *path, const halo_hdf5_field *fields,
                                    uint32_t field_count, uint64_t *step, halo_hdf5_scalar *scalars,
                                    uint32_t scalar_count);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
