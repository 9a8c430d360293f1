/* libhalo_hdf5 itself keeps checkpoints and frames in step. */
#include "extras.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

#ifdef EXAMPLE_HAS_HDF5
#define CHECK_HDF5(call) CHECK(call)
#else
#define CHECK_HDF5(call)                                                                           \
    ((void)sizeof(call), example_fail("that needs HDF5, which this build lacks"))
#endif

/* Short runs take about this long, so that a signal is soon answered. */
static const double SECONDS_PER_RUN = 0.1;

static volatile sig_atomic_t caught;

static void note_signal(int number)
{
    caught = number;
}

void example_watch_signals(const example_files *files)
{
    const struct sigaction note = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    if (files->checkpoint != NULL) {
        sigaction(SIGINT, &note, NULL);
        sigaction(SIGTERM, &note, NULL);
    }
}

void example_check_files(const example_files *files)
{
    REQUIRE(files->checkpoint || !files->checkpoint_every, "--checkpoint-every needs --checkpoint");
    REQUIRE(files->series || !files->series_every, "--series-every needs --series");
    struct stat old;
    REQUIRE(files->checkpoint == NULL || stat(files->checkpoint, &old) != 0 || S_ISREG(old.st_mode),
            "cannot write '%s': it is not a regular file", files->checkpoint);
    char list[PATH_MAX + 16];
    snprintf(list, sizeof list, "%s.hdf.series", files->series != NULL ? files->series : "");
    /* The first two are only read. A result may replace the one that is of its own kind. */
    const struct {
        const char *option, *path, *may_replace;
    } all[] = {{"--input", files->input, NULL},
               {"--restart", files->restart, NULL},
               {"--checkpoint", files->checkpoint, files->restart},
               {"--series", files->series != NULL ? list : NULL, NULL},
               {"--output", files->output, files->input},
               {"--picture", files->picture, NULL}};
    for (uint32_t i = 2; i < COUNT_OF(all); i++) {
        if (all[i].path == NULL) {
            continue;
        }
        example_check_output(all[i].path);
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            const char *other = all[earlier].path;
            REQUIRE(other == NULL || other == all[i].may_replace ||
                        !example_would_replace(all[i].path, other),
                    "%s would replace '%s', the file of %s", all[i].option, other,
                    all[earlier].option);
        }
    }
}

uint64_t example_saver_start(example_saver *saver)
{
    const example_files *files = &saver->files;
    if (files->restart != NULL) {
        bool has_scalars = false;
        CHECK_HDF5(halo_hdf5_has(files->restart, saver->scalars[0].name, &has_scalars));
        CHECK_HDF5(halo_hdf5_load(files->restart, &saver->state, 1, &saver->step, saver->scalars,
                                  has_scalars ? saver->scalar_count : 0));
        CHECK(halo_loop_set_steps(saver->loop, saver->step));
    }
    if (files->series != NULL) {
        const halo_hdf5_desc desc = {
            sizeof desc, .series = true,
            .length = {saver->length[0], saver->length[1], saver->length[2]}};
        CHECK_HDF5(halo_hdf5_writer_create(&saver->frames, &saver->state, 1, &desc));
    }
    if (files->checkpoint != NULL) {
        CHECK_HDF5(halo_hdf5_writer_create(&saver->checkpoints, &saver->state, 1, NULL));
    }
    /* A driver's compiler may have put in handlers of its own. */
    example_watch_signals(files);
    saver->first_step = saver->step;
    return saver->step;
}

/* Returns how many steps have been made since the last call. */
static uint64_t note_step(example_saver *saver)
{
    halo_loop_info info = {.struct_size = sizeof info};
    CHECK(halo_loop_get_info(saver->loop, &info));
    const uint64_t made = info.steps - saver->step;
    saver->step = info.steps;
    return made;
}

static void save(const example_saver *saver, halo_hdf5_writer *writer, const char *path)
{
    if (writer != NULL) {
        CHECK_HDF5(halo_hdf5_save(writer, path, saver->step, saver->scalars, saver->scalar_count));
    }
}

static void save_last_checkpoint(const example_saver *saver)
{
    save(saver, saver->checkpoints, saver->files.checkpoint);
    halo_hdf5_writer *const writers[] = {saver->checkpoints, saver->frames};
    for (uint32_t i = 0; i < COUNT_OF(writers); i++) {
        if (writers[i] != NULL) {
            CHECK_HDF5(halo_hdf5_finish(writers[i], NULL));
            CHECK_HDF5((halo_hdf5_writer_destroy(writers[i]), HALO_OK));
        }
    }
}

/* The ranks stop if any has had a signal. Else they agree on the length of the next run. */
static uint64_t confer(example_saver *saver, uint64_t steps_made)
{
    const bool was_slow = example_seconds() - saver->polled_at > SECONDS_PER_RUN;
    uint64_t votes[] = {caught == SIGTERM, caught == SIGINT, was_slow};
    example_sum(saver->context, votes, COUNT_OF(votes));
    if (votes[0] > 0 || votes[1] > 0) {
        save_last_checkpoint(saver);
        CHECK(halo_context_finish(saver->context));
        if (example_rank == 0) {
            fprintf(stderr, "\nStopped by %s after step %" PRIu64 "; to go on, add --restart %s\n",
                    votes[0] > 0 ? "SIGTERM" : "SIGINT", saver->step, saver->files.checkpoint);
        }
        exit(128 + (votes[0] > 0 ? SIGTERM : SIGINT));
    }
    if (votes[2] > 0 || steps_made == 0) {
        saver->run_length = steps_made / 2 + 1;
    } else if (2 * steps_made > saver->run_length) {
        saver->run_length = 2 * steps_made;
    }
    saver->polled_at = example_seconds();
    return saver->run_length;
}

static uint64_t steps_to_next(uint64_t step, uint64_t period, uint64_t most)
{
    return period > 0 && period - step % period < most ? period - step % period : most;
}

uint64_t example_saver_poll(example_saver *saver, uint64_t last_step)
{
    const example_files *files = &saver->files;
    const uint64_t made = note_step(saver), step = saver->step;
    if (step >= last_step) {
        return 0;
    }
    if (step == 0 || (files->series_every > 0 && step % files->series_every == 0)) {
        save(saver, saver->frames, files->series);
    }
    uint64_t count = last_step - step;
    if (saver->short_runs || files->checkpoint != NULL) {
        const uint64_t most = confer(saver, made);
        count = count < most ? count : most;
    }
    if (step > saver->first_step && files->checkpoint_every > 0 &&
        step % files->checkpoint_every == 0) {
        save(saver, saver->checkpoints, files->checkpoint);
    }
    count = steps_to_next(step, files->series_every, count);
    return steps_to_next(step, files->checkpoint_every, count);
}

void example_saver_end(example_saver *saver)
{
    note_step(saver);
    save(saver, saver->frames, saver->files.series);
    save_last_checkpoint(saver);
}
