/* The suite "files": saving and loading the field, beside a plain write of as many bytes. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the standard's own name */
#define _POSIX_C_SOURCE 200809L

#include "bench.h"

#ifdef BENCH_HAS_HDF5

#include <errno.h>
#include <halo/halo_hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PLAIN,
    SAVE,
    LOAD,
    WAY_COUNT,
    BLOCK_BYTES = 8 << 20
};

static const char *const way_names[WAY_COUNT] = {"plain-write", "save", "load"};

/* As `dd bs=8M conv=fsync` does. The file is new, and `path` gets its name. */
static double write_plainly(char *path, uint64_t bytes)
{
    char *block = allocate(BLOCK_BYTES, 1);
    memset(block, 0x5a, BLOCK_BYTES);
    const double start = seconds_now();
    const int file = mkstemp(path);
    ssize_t written = file;
    for (; written >= 0 && bytes > 0; bytes -= (uint64_t)written) {
        written = write(file, block, bytes < BLOCK_BYTES ? (size_t)bytes : BLOCK_BYTES);
    }
    const bool is_whole = written >= 0 && fsync(file) == 0 && close(file) == 0;
    const double seconds = seconds_now() - start;
    const int cause = errno;
    remove(path);
    free(block);
    if (!is_whole) {
        fail("cannot write a file in the current folder: %s", strerror(cause));
    }
    return seconds;
}

/* Returns whether the load brought back what was saved. */
static bool time_ways(Row *row, halo_hdf5_writer *writer, double seconds[WAY_COUNT])
{
    const uint64_t *size = row->own.size;
    char path[] = "halo-bench.XXXXXX";
    double host = 0;
    seconds[PLAIN] = write_plainly(path, size[0] * size[1] * size[2] * sizeof(float));
    uint32_t *saved = domain_digest(&row->own);
    double start = seconds_now();
    check(halo_hdf5_save(writer, path, 0, NULL, 0));
    check(halo_hdf5_finish(writer, NULL));
    seconds[SAVE] = seconds_now() - start;

    check(library_run(row, 1, &host));
    check(halo_context_finish(row->own.machine->context));
    start = seconds_now();
    const halo_status status =
        halo_hdf5_load(path, &(halo_hdf5_field){"u", row->fields[0]}, 1, NULL, NULL, 0);
    seconds[LOAD] = seconds_now() - start;
    remove(path);
    check(status);
    uint32_t *loaded = domain_digest(&row->own);
    const bool right = memcmp(saved, loaded, (size_t)size[2] * sizeof *saved) == 0;
    free(loaded);
    free(saved);
    return right;
}

static void print_ways(const Domain *domain, double seconds[WAY_COUNT][MAX_REPEATS],
                       const Options *options)
{
    const double bytes =
        (double)(domain->size[0] * domain->size[1] * domain->size[2] * sizeof(float));
    const double plain = median(seconds[PLAIN], options->repeats);
    char size[EXTENT_TEXT];
    char split[EXTENT_TEXT];
    format_extent(size, domain->size, 3);
    format_extent(split, domain->machine->split, 3);
    if (!options->json) {
        printf("\n%s floats, split %s\n%-12s %8s %7s %9s\n", size, split, "method", "GB/s",
               "spread", "of plain");
    }
    for (int way = 0; way < WAY_COUNT; way++) {
        const double time = median(seconds[way], options->repeats);
        const double spread = (seconds[way][options->repeats - 1] - seconds[way][0]) / time;
        if (options->json) {
            json_text("size", size);
            json_text("split", split);
            json_text("method", way_names[way]);
            json_number("gb_per_second", 1e-9 * bytes / time);
            json_number("spread", spread);
            json_number("share_of_plain", plain / time);
            json_end();
        } else {
            printf("%-12s %8.2f %6.0f%% %9.2f\n", way_names[way], 1e-9 * bytes / time, 100 * spread,
                   plain / time);
        }
    }
    flush_output();
}

size_t bench_files(const Machine *machine, const uint64_t size[3], const Options *options)
{
    Domain domain = domain_create(machine, size, options->axes.at[0].axes);
    Row row = {.method = LIBHALO, .exchange_every = 1, .requested_transport = "staged"};
    halo_hdf5_writer *writer = NULL;
    double seconds[WAY_COUNT][MAX_REPEATS];
    bool right = true;
    domain_allocate(&domain, 1);
    check(library_create(&domain, &row, options));
    domain_seed(&row.own);
    check(halo_hdf5_writer_create(&writer, &(halo_hdf5_field){"u", row.fields[0]}, 1, NULL));
    for (uint32_t repeat = 0; repeat < options->repeats && right; repeat++) {
        double once[WAY_COUNT];
        right = time_ways(&row, writer, once);
        for (int way = 0; way < WAY_COUNT; way++) {
            seconds[way][repeat] = once[way];
        }
    }
    if (right) {
        print_ways(&domain, seconds, options);
    } else {
        warn("load: wrong result");
    }
    halo_hdf5_writer_destroy(writer);
    library_destroy(&row);
    domain_destroy(&domain);
    return !right;
}

#else

size_t bench_files(const Machine *machine, const uint64_t size[3], const Options *options)
{
    (void)machine, (void)size, (void)options;
    fail("--suite files needs HDF5, and this program was built without it");
}

#endif
