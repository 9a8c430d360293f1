#include "saver.h"

#include "output.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#ifdef EXAMPLE_HAS_HDF5
#define CHECK_HDF5(call) CHECK(call)
#else
#define CHECK_HDF5(call) (void)sizeof(call) /* The options that lead there are refused. */
#endif

/* Runs are kept about this long, so that a signal is soon answered. */
static const double SECONDS_PER_RUN = 0.1;

const char example_saver_help[] =
    "Checkpoints and animations, in HDF5 files:\n"
    "  --checkpoint FILE     save the state at the end, and on SIGINT or SIGTERM\n"
    "  --checkpoint-every N  and after every N steps\n"
    "  --restart FILE        go on from a checkpoint, on any split; steps count from the very "
    "start\n"
    "  --series PREFIX       save the first and last state; open PREFIX.hdf.series in ParaView\n"
    "  --series-every N      and the state after every N steps\n";

static volatile sig_atomic_t caught;

static void note_signal(int number)
{
    caught = number;
}

static void watch_signals(void)
{
    const struct sigaction note = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &note, NULL);
    sigaction(SIGTERM, &note, NULL);
}

/* Takes every "--name VALUE" and "--name=VALUE" out. Returns the last value, or NULL. */
static const char *take_option(int *argc, char **argv, const char *name)
{
    const size_t length = strlen(name);
    const char *value = NULL;
    int kept = 1;
    for (int i = 1; i < *argc; i++) {
        if (strcmp(argv[i], name) == 0) {
            value = ++i < *argc ? argv[i] : "";
        } else if (strncmp(argv[i], name, length) == 0 && argv[i][length] == '=') {
            value = argv[i] + length + 1;
        } else {
            argv[kept++] = argv[i];
        }
    }
    if (value != NULL && value[0] == '\0') {
        example_fail("%s needs a value", name);
    }
#ifndef EXAMPLE_HAS_HDF5
    if (value != NULL) {
        example_fail("%s needs HDF5, and this program was built without it", name);
    }
#endif
    *argc = kept;
    argv[kept] = NULL;
    return value;
}

static uint64_t take_period(int *argc, char **argv, const char *name, const char *path)
{
    const char *text = take_option(argc, argv, name);
    if (text != NULL && path == NULL) {
        example_fail("%s needs %.*s", name, (int)(strrchr(name, '-') - name), name);
    }
    return text != NULL ? example_parse_count(name, text, 1, INT64_MAX) : 0;
}

static void check_writable(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        example_fail("cannot write '%s': it is not a regular file", path);
    }
    example_check_output(path);
}

example_saver_options example_saver_parse(int *argc, char **argv)
{
    example_saver_options options = {0};
    options.restart = take_option(argc, argv, "--restart");
    options.checkpoint = take_option(argc, argv, "--checkpoint");
    options.checkpoint_every = take_period(argc, argv, "--checkpoint-every", options.checkpoint);
    options.series = take_option(argc, argv, "--series");
    options.series_every = take_period(argc, argv, "--series-every", options.series);
    if (options.series != NULL) {
        static char list[PATH_MAX + 16];
        snprintf(list, sizeof list, "%s.hdf.series", options.series);
        check_writable(list);
    }
    if (options.checkpoint != NULL) {
        check_writable(options.checkpoint);
        watch_signals();
    }
    return options;
}

void example_saver_check_result(const example_saver_options *options, const char *option,
                                const char *path)
{
    if (path != NULL) {
        example_check_output(path);
        example_check_apart(option, path, "--checkpoint", options->checkpoint);
        example_check_apart(option, path, "--restart", options->restart);
    }
}

static uint64_t current_step(const example_saver *saver)
{
    halo_loop_info info = {.struct_size = sizeof info};
    CHECK(halo_loop_get_info(saver->loop, &info));
    return info.steps;
}

/* NULL in a lone process. */
static const halo_bridge *bridge_of(const example_saver *saver)
{
    halo_field_info field = {.struct_size = sizeof field};
    halo_context_info context = {.struct_size = sizeof context};
    CHECK(halo_field_get_info(saver->fields[0].field, &field));
    CHECK(halo_context_get_info(field.context, &context));
    return context.bridge;
}

static struct example_output open_output(const example_saver *saver, const char *path, bool series)
{
    struct example_output output = {.saved_step = UINT64_MAX};
    halo_hdf5_desc desc = {.struct_size = sizeof desc, .series = series};
    memcpy(desc.length, saver->length, sizeof desc.length);
    if (path != NULL) {
        CHECK_HDF5(
            halo_hdf5_writer_create(&output.writer, saver->fields, saver->field_count, &desc));
    }
    return output;
}

uint64_t example_saver_start(example_saver *saver)
{
    const example_saver_options *options = &saver->options;
    if (options->restart != NULL) {
        CHECK_HDF5(halo_hdf5_load(options->restart, saver->fields, saver->field_count,
                                  &saver->first_step, saver->scalars, saver->scalar_count));
        CHECK(halo_loop_set_steps(saver->loop, saver->first_step));
    }
    saver->checkpoints = open_output(saver, options->checkpoint, false);
    saver->frames = open_output(saver, options->series, true);
    if (options->checkpoint != NULL) {
        /* A driver's compiler may have put in handlers of its own. */
        watch_signals();
    }
    saver->run_length = 1;
    saver->polled_step = saver->first_step;
    saver->polled_at = example_seconds();
    return saver->first_step;
}

static void save(example_saver *saver, struct example_output *output, const char *path)
{
    const uint64_t step = current_step(saver);
    if (output->writer != NULL && output->saved_step != step) {
        if (saver->update_scalars != NULL) {
            saver->update_scalars(saver->user);
        }
        CHECK_HDF5(halo_hdf5_save(output->writer, path, step, saver->scalars, saver->scalar_count));
        output->saved_step = step;
    }
}

/* The processes learn whether any has had a signal, and agree on the length of the next run. */
static void confer(example_saver *saver)
{
    const double now = example_seconds();
    const halo_bridge *bridge = bridge_of(saver);
    uint64_t votes[] = {caught == SIGTERM, caught == SIGINT,
                        now - saver->polled_at > SECONDS_PER_RUN};
    if (bridge != NULL) {
        CHECK(bridge->sum(bridge->user, votes, COUNT_OF(votes)));
    }
    saver->signal = votes[0] > 0 ? SIGTERM : votes[1] > 0 ? SIGINT : 0;
    /* The last run may have been shorter than allowed, and only its steps tell the pace. */
    const uint64_t step = current_step(saver);
    const uint64_t made = step - saver->polled_step;
    if (votes[2] > 0) {
        saver->run_length = made / 2 + 1;
    } else if (2 * made > saver->run_length) {
        saver->run_length = 2 * made;
    }
    saver->polled_step = step;
    saver->polled_at = now;
}

static uint64_t steps_to_next(uint64_t step, uint64_t period, uint64_t most)
{
    return period > 0 && period - step % period < most ? period - step % period : most;
}

uint64_t example_saver_poll(example_saver *saver, uint64_t last_step)
{
    const example_saver_options *options = &saver->options;
    const uint64_t step = current_step(saver);
    uint64_t count = last_step > step ? last_step - step : 0;
    if (count == 0 || (options->checkpoint == NULL && options->series == NULL)) {
        return count;
    }
    if (step == 0 || (options->series_every > 0 && step % options->series_every == 0)) {
        save(saver, &saver->frames, options->series);
    }
    if (step > saver->first_step && options->checkpoint_every > 0 &&
        step % options->checkpoint_every == 0) {
        save(saver, &saver->checkpoints, options->checkpoint);
    }
    halo_hdf5_writer *const writers[] = {saver->checkpoints.writer, saver->frames.writer};
    for (uint32_t i = 0; i < COUNT_OF(writers); i++) {
        if (writers[i] != NULL) {
            CHECK_HDF5(halo_hdf5_finish(writers[i], &(bool){false}));
        }
    }
    confer(saver);
    count = count < saver->run_length ? count : saver->run_length;
    count = steps_to_next(step, options->series_every, count);
    count = steps_to_next(step, options->checkpoint_every, count);
    return saver->signal != 0 ? 0 : count;
}

static void close_output(const struct example_output *output)
{
    if (output->writer != NULL) {
        CHECK_HDF5(halo_hdf5_finish(output->writer, NULL));
        CHECK_HDF5((halo_hdf5_writer_destroy(output->writer), HALO_OK));
    }
}

int example_saver_end(example_saver *saver)
{
    save(saver, &saver->checkpoints, saver->options.checkpoint);
    close_output(&saver->checkpoints);
    if (saver->signal == 0) {
        save(saver, &saver->frames, saver->options.series);
    }
    close_output(&saver->frames);
    const halo_bridge *bridge = bridge_of(saver);
    if (saver->signal != 0 && (bridge == NULL || bridge->process == 0)) {
        fprintf(stderr, "\nStopped by %s after step %" PRIu64 "; to go on, add --restart %s\n",
                saver->signal == SIGTERM ? "SIGTERM" : "SIGINT", current_step(saver),
                saver->options.checkpoint);
    }
    return saver->signal != 0 ? 128 + saver->signal : 0;
}
