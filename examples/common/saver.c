/* A run's files. libhalo_hdf5 itself keeps checkpoints and frames in step. */
#include "example.h"

#include <limits.h>
#include <sys/stat.h>

#ifdef EXAMPLE_HAS_HDF5
#define CHECK_HDF5(call) CHECK(call)
#else
#define CHECK_HDF5(call)                                                                           \
    ((void)sizeof(call), example_fail("that needs HDF5, which this build lacks"))
#endif

void example_prepare_files(const example_files *files, const uint64_t size[3])
{
    const uint32_t most_pixels = 1 << 28, longest_side = 1000000; /* That is libpng's limit. */
    example_watch_signals(files->checkpoint != NULL);
    REQUIRE(files->checkpoint || !files->checkpoint_every, "--checkpoint-every needs --checkpoint");
    REQUIRE(files->series || !files->series_every, "--series-every needs --series");
    REQUIRE(!files->input || !files->restart, "give --input or --restart, not both");
#ifndef EXAMPLE_HAS_PNG
    REQUIRE(!files->picture, "--picture needs libpng, and this program was built without it");
#endif
    REQUIRE(!files->picture || (size[0] <= longest_side && size[1] <= longest_side &&
                                size[0] * size[1] <= most_pixels),
            "--picture allows at most %u pixels, and %u a side", most_pixels, longest_side);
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
    for (uint32_t i = 2; i < COUNT_OF(all) && example_rank == 0; i++) {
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

void example_saver_start(example_saver *saver)
{
    const example_files *files = &saver->files;
    if (files->restart != NULL) {
        bool has_scalars = false;
        CHECK_HDF5(halo_hdf5_has(files->restart, saver->scalars[0].name, &has_scalars));
        CHECK_HDF5(halo_hdf5_load(files->restart, &saver->state, 1, &saver->first_step,
                                  saver->scalars, has_scalars ? saver->scalar_count : 0));
        CHECK(halo_loop_set_steps(saver->loop, saver->first_step));
        saver->step = saver->first_step;
    }
    if (files->series != NULL) {
        const halo_hdf5_desc desc = {sizeof desc, .series = true,
                                     .length = {saver->length[0], saver->length[1]}};
        CHECK_HDF5(halo_hdf5_writer_create(&saver->frames, &saver->state, 1, &desc));
    }
    if (files->checkpoint != NULL) {
        CHECK_HDF5(halo_hdf5_writer_create(&saver->checkpoints, &saver->state, 1, NULL));
    }
    /* A driver's compiler may have put in handlers of its own. */
    example_watch_signals(files->checkpoint != NULL);
}

static uint64_t steps_of(const example_saver *saver)
{
    halo_loop_info info = {.struct_size = sizeof info};
    CHECK(halo_loop_get_info(saver->loop, &info));
    return info.steps;
}

static void save(const example_saver *saver, halo_hdf5_writer *writer, const char *path)
{
    if (writer != NULL) {
        CHECK_HDF5(
            halo_hdf5_save(writer, path, steps_of(saver), saver->scalars, saver->scalar_count));
    }
}

static void finish(halo_hdf5_writer *writer)
{
    if (writer != NULL) {
        CHECK_HDF5(halo_hdf5_finish(writer, NULL));
        CHECK_HDF5((halo_hdf5_writer_destroy(writer), HALO_OK));
    }
}

void example_saver_end(example_saver *saver)
{
    save(saver, saver->frames, saver->files.series);
    save(saver, saver->checkpoints, saver->files.checkpoint);
    finish(saver->checkpoints);
    finish(saver->frames);
}

/* The ranks stop if any has had a signal. Else they agree on the length of the next run: about a
 * tenth of a second, so that a signal is soon answered. */
static void confer(example_saver *saver, uint64_t step)
{
    const bool was_slow = example_seconds() - saver->polled_at > 0.1;
    uint64_t votes[] = {example_noted_signal == SIGTERM, example_noted_signal == SIGINT, was_slow};
    example_sum(saver->context, votes, COUNT_OF(votes));
    if (votes[0] > 0 || votes[1] > 0) {
        finish(saver->frames);
        saver->frames = NULL;
        example_saver_end(saver);
        CHECK(halo_context_finish(saver->context));
        if (example_rank == 0) {
            fprintf(stderr, "\nStopped by %s after step %" PRIu64 "; to go on, add --restart %s\n",
                    votes[0] > 0 ? "SIGTERM" : "SIGINT", step, saver->files.checkpoint);
        }
        exit(128 + (votes[0] > 0 ? SIGTERM : SIGINT));
    }
    const uint64_t made = step - saver->step;
    if (votes[2] > 0 || 2 * made >= saver->run_length) {
        saver->run_length = votes[2] > 0 ? made / 2 + 1 : 2 * made + 1;
    }
    saver->polled_at = example_seconds();
}

static uint64_t steps_to_next(uint64_t step, uint64_t period, uint64_t most)
{
    return period > 0 && period - step % period < most ? period - step % period : most;
}

uint64_t example_saver_poll(example_saver *saver, uint64_t last_step)
{
    const example_files *files = &saver->files;
    const uint64_t step = steps_of(saver);
    if (step >= last_step) {
        return 0;
    }
    if (step == 0 || (files->series_every > 0 && step % files->series_every == 0)) {
        save(saver, saver->frames, files->series);
    }
    uint64_t count = last_step - step;
    if (files->checkpoint != NULL) {
        confer(saver, step);
        count = count < saver->run_length ? count : saver->run_length;
    }
    if (step > saver->first_step && files->checkpoint_every > 0 &&
        step % files->checkpoint_every == 0) {
        save(saver, saver->checkpoints, files->checkpoint);
    }
    saver->step = step;
    count = steps_to_next(step, files->series_every, count);
    return steps_to_next(step, files->checkpoint_every, count);
}
