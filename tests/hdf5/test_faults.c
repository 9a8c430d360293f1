/* What a save leaves on the disk at each moment, and when the disk fails or is slow. */
#include "disk.h"
#include "sample.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static struct {
    file_contents old, new;
    uint32_t calls, failing_call, moments_without_a_whole_file;
    bool is_synced, renamed_unsynced;
} disk;

/* A kill leaves the files as they are between two calls, and a power cut as of the last sync. */
static int watch_and_fail(const char *name)
{
    disk.moments_without_a_whole_file +=
        !file_holds("state.h5", &disk.old) && !file_holds("state.h5", &disk.new);
    disk.renamed_unsynced |= strcmp(name, "renameat") == 0 && !disk.is_synced;
    disk.is_synced = strcmp(name, "fsync") == 0;
    return ++disk.calls == disk.failing_call ? ENOSPC : 0;
}

static void a_whole_checkpoint_is_there_whatever_fails(void **state)
{
    (void)state;
    const sample fields = sample_create(shared_context(1), NULL);
    /* Some of the fields are written by the caller, and the rest by the thread. */
    halo_hdf5_writer *writer = sample_writer(&fields, 3000);
    sample_fill(&fields, 0);
    assert_ok(sample_save(writer, "state.h5"));
    disk.old = read_whole_file("state.h5");
    sample_fill(&fields, 1);
    assert_ok(sample_save(writer, "new.h5"));
    disk.new = read_whole_file("new.h5");

    before_disk_call = watch_and_fail;
    for (disk.failing_call = 1; !file_holds("state.h5", &disk.new); disk.failing_call++) {
        disk.calls = 0;
        assert_refused(sample_save(writer, "state.h5"), HALO_ERROR_FILE,
                       "cannot write 'state.h5': No space left on device");
        assert_int_not_equal(access("state.h5.draft", F_OK), 0);
    }
    /* Only the last call, which syncs the folder, comes after the new file is in place. */
    disk.calls = 0;
    assert_ok(sample_save(writer, "state.h5"));
    before_disk_call = NULL;
    assert_int_equal(disk.calls, disk.failing_call - 1);
    assert_true(disk.calls > 20);
    assert_int_equal(disk.moments_without_a_whole_file, 0);
    assert_false(disk.renamed_unsynced);

    const struct rlimit small = {1000, RLIM_INFINITY};
    struct rlimit usual;
    assert_true(getrlimit(RLIMIT_FSIZE, &usual) == 0 && setrlimit(RLIMIT_FSIZE, &small) == 0);
    const halo_status status = sample_save(writer, "state.h5");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_refused(status, HALO_ERROR_FILE, "File too large");

    sample_fill(&fields, 2);
    assert_ok(sample_load(&fields, "state.h5"));
    assert_sample_holds(&fields, 1);
    halo_hdf5_writer_destroy(writer);
    sample_destroy(&fields);
    free(disk.old.bytes);
    free(disk.new.bytes);
}

static atomic_bool disk_is_stuck;

static int hold_writes(const char *name)
{
    while (strcmp(name, "pwrite64") == 0 && disk_is_stuck) {
        sched_yield();
    }
    return 0;
}

static void the_devices_go_on_while_the_disk_is_stuck(void **state)
{
    (void)state;
    const sample fields = sample_create(shared_context(3), NULL);
    halo_hdf5_writer *writer = sample_writer(&fields, 0);
    halo_hdf5_writer *rival = sample_writer(&fields, 0);
    bool done = true;
    sample_fill(&fields, 3);
    before_disk_call = hold_writes;
    disk_is_stuck = true;
    assert_ok(halo_hdf5_save(writer, "slow.h5", SAMPLE_STEP, sample_scalars, SAMPLE_SCALARS));
    sample_fill(&fields, 4);
    assert_sample_holds(&fields, 4);
    assert_ok(halo_hdf5_finish(writer, &done));
    assert_false(done);
    assert_refused(sample_save(rival, "slow.h5"), HALO_ERROR_FILE, "another writer");
    assert_int_not_equal(access("slow.h5", F_OK), 0);

    /* The file takes its place with no further call. */
    disk_is_stuck = false;
    while (access("slow.h5", F_OK) != 0) {
        sched_yield();
    }
    assert_ok(sample_load(&fields, "slow.h5"));
    assert_sample_holds(&fields, 3);
    while (!done) {
        assert_ok(halo_hdf5_finish(writer, &done));
    }
    before_disk_call = NULL;
    halo_hdf5_writer_destroy(rival);
    halo_hdf5_writer_destroy(writer);
    sample_destroy(&fields);
}

static long peak_kibibytes(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

static void memory_does_not_grow_with_the_field(void **state)
{
    (void)state;
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
    skip_because("the sanitizer's own memory would count");
#endif
#endif
    const halo_grid_desc cut = {sizeof cut, .size = {512, 512, 160}};
    const halo_field_desc kind = {sizeof kind, .type = HALO_FLOAT32};
    const halo_hdf5_desc desc = {sizeof desc, .bytes_per_part = 4 << 20};
    halo_grid *grid = NULL;
    halo_hdf5_field u = {.name = "u"};
    halo_hdf5_writer *writer = NULL;
    assert_ok(halo_grid_create(&grid, shared_context(1), &cut));
    assert_ok(halo_field_create(&u.field, grid, &kind));
    assert_ok(halo_context_finish(shared_context(1)));
    const long before = peak_kibibytes();
    assert_ok(halo_hdf5_writer_create(&writer, &u, 1, &desc));
    assert_ok(sample_save(writer, "large.h5"));
    assert_in_range(peak_kibibytes() - before, 0, 64 << 10);
    halo_hdf5_writer_destroy(writer);
    halo_field_destroy(u.field);
    halo_grid_destroy(grid);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_checkpoint_is_there_whatever_fails),
        cmocka_unit_test(the_devices_go_on_while_the_disk_is_stuck),
        cmocka_unit_test(memory_does_not_grow_with_the_field),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, enter_new_folder, remove_that_folder);
}
