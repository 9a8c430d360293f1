/* Checkpoints, restarts and series of frames, with their options and signals. With several
 * processes, all make the same calls. A solver's run becomes:
 *
 *     example_saver_start(&saver);
 *     for (uint64_t count; (count = example_saver_poll(&saver, last_step)) > 0;) {
 *         CHECK(halo_loop_run(loop, count));
 *     }
 *     const int status = example_saver_end(&saver);
 */
#ifndef HALO_EXAMPLE_SAVER_H
#define HALO_EXAMPLE_SAVER_H

#include "example.h"

#include <halo/halo_hdf5.h>

typedef struct example_saver_options {
    const char *checkpoint, *restart, *series;
    uint64_t checkpoint_every, series_every;
} example_saver_options;

/* Their lines of --help. */
extern const char example_saver_help[];

/* Takes its options out of the command line, leaves the rest in order, and checks that the files
 * can be written. Call it before anything else parses them. With --checkpoint, SIGINT and SIGTERM
 * from now on only ask the run to stop. */
example_saver_options example_saver_parse(int *argc, char **argv);

/* Fails now if the result that `option` asks for cannot be written, or would replace a checkpoint.
 * `path` is NULL if it asks for none. */
void example_saver_check_result(const example_saver_options *options, const char *option,
                                const char *path);

typedef struct example_saver {
    example_saver_options options;
    halo_loop *loop;
    const halo_hdf5_field *fields;
    uint32_t field_count;
    halo_hdf5_scalar *scalars; /* Optional. A restart sets them. */
    uint32_t scalar_count;
    void (*update_scalars)(void *user); /* Optional: is called before each save. */
    void *user;
    double length[3]; /* Optional: the grid's extent, for ParaView. */

    /* The rest is the saver's own. */
    struct example_output {
        halo_hdf5_writer *writer;
        uint64_t saved_step;
    } checkpoints, frames;
    uint64_t first_step, polled_step, run_length;
    double polled_at;
    int signal;
} example_saver;

/* Call it once the fields hold their first values. With --restart it loads them and the scalars
 * instead, and sets the loop's steps. Returns the step at which the run starts. */
uint64_t example_saver_start(example_saver *saver);

/* Saves what is due. Returns how many steps to make next, which is 0 at `last_step` or after a
 * signal. A run that ends on a condition passes UINT64_MAX, and may make fewer steps. */
uint64_t example_saver_poll(example_saver *saver, uint64_t last_step);

/* Saves the last state, and waits for the files. Returns the program's exit status: 0, or else 128
 * plus the signal that stopped the run, which then has no result to report. */
int example_saver_end(example_saver *saver);

#endif
