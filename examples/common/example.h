/* What the examples share, so that each can keep to its subject. Any failure ends the program. */
#ifndef HALO_EXAMPLE_H
#define HALO_EXAMPLE_H

#include <errno.h>
#include <halo/halo_hdf5.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These fail with a message unless the condition holds, or libhalo's or OpenCL's call succeeds. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : example_fail(__VA_ARGS__))
#define CHECK(call) REQUIRE((call) == HALO_OK, "%s", halo_last_error())
#define CHECK_CL(call) example_check_cl(call, #call)
#define COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

/* Prints "error: " and the message as one line, and ends all ranks with status 1. */
__attribute__((format(printf, 1, 2))) _Noreturn void example_fail(const char *format, ...);
void example_check_cl(cl_int code, const char *call);

/* Starts MPI if a launcher started this process. Only rank 0 keeps its standard output. */
void example_join_ranks(void);
extern uint32_t example_rank, example_rank_count;
halo_context *example_create_context(const halo_context_desc *desc);
/* Replaces each value by its sum over the ranks, modulo 2^64, and so waits for them all. */
void example_sum(const halo_context *context, uint64_t *values, uint32_t count);

void *example_allocate(uint64_t count, size_t size); /* Zeroed, and to be freed. */
double example_seconds(void);
/* Draws a bar on rank 0's standard error, if that is a terminal. A share of 1 wipes it. */
void example_show_progress(double share);
/* Prints the grid's size and split, and the devices of this process's parts. */
void example_print_layout(const halo_context *context, const halo_grid *grid);

/* --name value, or --name=value. One of its pointers leads to its default, which it replaces. */
typedef struct example_option {
    const char *name; /* For --help, a blank and a word for the value may follow. */
    const char *help;
    uint64_t *count;  /* From `low` to `high`. */
    uint64_t *triple; /* A, AxB or AxBxC, each from 1 to `high`. The rest become 0. */
    uint64_t low, high;
    double *real; /* Not negative. */
    const char **text;
    bool *flag;
    bool *axes; /* Three, of which letters x, y and z set some. */
} example_option;

/* Sets the options, or prints `summary` and their list, and exits, on --help. */
void example_parse(int argc, char **argv, const char *summary, const example_option *options,
                   uint32_t count);
/* Parses decimal digits as a number from `low` to `high`. Messages name `option`. */
uint64_t example_parse_count(const char *option, const char *text, uint64_t low, uint64_t high);

/* Fails now if writing `path` is bound to fail later. It changes nothing. */
void example_check_output(const char *path);
/* Whether writing `path` would replace the file `other`, however they are spelt. */
bool example_would_replace(const char *path, const char *other);
/* One output is open at a time. Its end reports any write that failed, and a failure drops it. */
FILE *example_begin_output(const char *path);
void example_end_output(void);
void example_drop_output(void);
/* From now on a signal drops the output too. With `defer`, SIGINT and SIGTERM are only noted. */
void example_watch_signals(bool defer);
extern volatile sig_atomic_t example_noted_signal;

/* The options that name a run's files. Any may be absent. */
typedef struct example_files {
    const char *input, *output, *picture, *checkpoint, *restart, *series;
    uint64_t checkpoint_every, series_every;
} example_files;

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

/* Fails now if a file cannot be written, or would replace another. `size` is the grid's. */
void example_prepare_files(const example_files *files, const uint64_t size[3]);

/* Takes a few million cells off the low end of `rest`, in the order of a file. False at the end. */
bool example_take_slab(halo_box *rest, halo_box *slab);

/* All ranks write the first component of a field of floats or doubles: as a raw array with x
 * fastest, or the middle plane as a PNG with y upwards. */
void example_write_array(const char *path, halo_field *field);
void example_write_picture(const char *path, halo_field *field);

/* Keeps a run's checkpoints and series. All ranks make the same calls on it. */
typedef struct example_saver {
    example_files files;
    halo_context *context;
    halo_loop *loop;
    halo_hdf5_field state;
    halo_hdf5_scalar *scalars; /* A restart sets them, if its file has the first. */
    uint32_t scalar_count;
    double length[2]; /* Optional: a flat grid's extent, for ParaView. */

    /* The rest is the saver's own. */
    halo_hdf5_writer *checkpoints, *frames;
    uint64_t first_step, step, run_length;
    double polled_at;
} example_saver;

/* Restarts if asked to, and so sets `first_step`. */
void example_saver_start(example_saver *saver);
/* Saves what is due, and returns how many steps to make next: 0 at `last_step`. After a signal it
 * saves a checkpoint, and exits with 128 plus the signal's number. */
uint64_t example_saver_poll(example_saver *saver, uint64_t last_step);
/* Saves the last state, and waits until it is written. */
void example_saver_end(example_saver *saver);

#endif
