/* What needs MPI or HDF5, in builds that have them: ranks, checkpoints and series. */
#ifndef HALO_EXAMPLE_EXTRAS_H
#define HALO_EXAMPLE_EXTRAS_H

#include "example.h"

#include <halo/halo_hdf5.h>

/* Starts MPI if a launcher started this process. It then runs until the program ends. Only rank 0
 * keeps its standard output, and a failure on any rank ends all. */
void example_join_ranks(void);

/* A context over all ranks. */
halo_context *example_create_context(const halo_context_desc *desc);

/* The options that name a run's files. Any may be absent. */
typedef struct example_files {
    const char *input, *output, *picture, *checkpoint, *restart, *series;
    uint64_t checkpoint_every, series_every;
} example_files;

/* The entries of an option table that fill the saver's share of those. */
/* clang-format off */
#define EXAMPLE_SAVER_OPTIONS(files)                                                               \
    {"--checkpoint FILE", "save the state in HDF5 at the end, and on SIGINT or SIGTERM",           \
     .text = &(files).checkpoint},                                                                 \
    {"--checkpoint-every N", "and after every N steps", .count = &(files).checkpoint_every,        \
     .low = 1, .high = INT64_MAX},                                                                 \
    {"--restart FILE", "go on from a checkpoint; steps count from the very start",                 \
     .text = &(files).restart},                                                                    \
    {"--series PREFIX", "save the first and last state; open PREFIX.hdf.series in ParaView",       \
     .text = &(files).series},                                                                     \
    {"--series-every N", "and the state after every N steps", .count = &(files).series_every,      \
     .low = 1, .high = INT64_MAX}
/* clang-format on */

/* With --checkpoint, SIGINT and SIGTERM from now on only ask the run to stop. */
void example_watch_signals(const example_files *files);

/* Fails now if a file cannot be written, or would replace another. */
void example_check_files(const example_files *files);

/* Keeps a run's checkpoints and series. All ranks make the same calls on it. */
typedef struct example_saver {
    example_files files;
    halo_context *context;
    halo_loop *loop;
    halo_hdf5_field state;
    halo_hdf5_scalar *scalars; /* A restart sets them, if its file has the first. */
    uint32_t scalar_count;
    double length[3]; /* Optional: the grid's extent, for ParaView. */
    bool short_runs;  /* Poll several times a second. --checkpoint implies it. */

    /* The rest is the saver's own. */
    halo_hdf5_writer *checkpoints, *frames;
    uint64_t first_step, step, run_length;
    double polled_at;
} example_saver;

/* Restarts if asked to, and returns the step at which the run starts. */
uint64_t example_saver_start(example_saver *saver);

/* Saves what is due, and returns how many steps to make next: 0 at `last_step`. After a signal it
 * saves a checkpoint, and exits with 128 plus the signal's number. */
uint64_t example_saver_poll(example_saver *saver, uint64_t last_step);

/* Saves the last state, and waits until it is written. */
void example_saver_end(example_saver *saver);

#endif
