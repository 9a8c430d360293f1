/* Saving and loading on three ranks. The first failure ends the job. */
#include "disk.h"
#include "sample.h"

#include <errno.h>
#include <halo/halo_mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int rank;
static halo_context *world; /* rank 1 has two parts */

/* One part is empty, and the gap gives others staggered points round the periodic y axis. */
static const halo_box blocks[] = {
    {{0, 0, 0}, {3, 2, 4}}, {{0, 2, 0}, {6, 3, 1}}, {{0}, {0}}, {{0, 2, 1}, {6, 3, 3}}};

/* Compares all that the local parts store, so every copy of a physical ghost counts. */
static void assert_same_storage(halo_field *a, halo_field *b)
{
    const halo_context_info parts = context_info_of(world);
    for (uint32_t part = parts.first_part; part < parts.first_part + parts.local_part_count;
         part++) {
        unsigned char *bytes[2];
        size_t size = 0;
        for (int which = 0; which < 2; which++) {
            cl_mem buffer = storage_of(which == 0 ? a : b, part).buffer;
            assert_cl(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
            bytes[which] = allocate(size, 1);
            assert_cl(clEnqueueReadBuffer(part_of(world, part).queue, buffer, CL_TRUE, 0, size,
                                          bytes[which], 0, NULL, NULL));
        }
        assert_memory_equal(bytes[0], bytes[1], size);
        free(bytes[0]);
        free(bytes[1]);
    }
}

static void check_load(const char *path, const halo_box *cut)
{
    const sample loaded = sample_create(world, cut);
    const sample written = sample_create(world, cut);
    sample_fill(&written, 0);
    assert_ok(sample_load(&loaded, path));
    for (int i = 0; i < SAMPLE_FIELDS; i++) {
        assert_same_storage(loaded.fields[i].field, written.fields[i].field);
    }
    sample_destroy(&written);
    sample_destroy(&loaded);
}

static void save_new(halo_context *context, const halo_box *cut, uint64_t memory, const char *path)
{
    const sample fields = sample_create(context, cut);
    halo_hdf5_writer *writer = sample_writer(&fields, memory);
    sample_fill(&fields, 0);
    assert_ok(halo_hdf5_save(writer, path, SAMPLE_STEP, sample_scalars, SAMPLE_SCALARS));
    for (bool done = false; !done;) {
        assert_ok(halo_hdf5_finish(writer, &done));
    }
    halo_hdf5_writer_destroy(writer);
    sample_destroy(&fields);
}

static void files_pass_between_rank_counts(void **state)
{
    (void)state;
    if (rank == 0) {
        save_new(shared_context(1), NULL, 0, "alone.h5");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    check_load("alone.h5", NULL);
    check_load("alone.h5", blocks);

    save_new(world, NULL, rank == 1 ? 500 : 0, "together.h5");
    const file_contents alone = read_whole_file("alone.h5");
    assert_true(file_holds("together.h5", &alone));
    free(alone.bytes);

    save_new(world, blocks, 0, "gaps.h5");
    const sample gappy = sample_create(world, blocks);
    assert_ok(sample_load(&gappy, "gaps.h5"));
    assert_sample_holds(&gappy, 0);
    sample_destroy(&gappy);
}

static const char *failing_call;

static int fail_that_call(const char *name)
{
    return strcmp(name, failing_call) == 0 ? EIO : 0;
}

static void a_failing_rank_fails_all_and_loses_nothing(void **state)
{
    (void)state;
    const struct {
        int rank;
        const char *call;
    } faults[] = {
        {0, "ftruncate64"}, {2, "pwrite64"}, {1, "fsync"}, {0, "pwrite64"}, {0, "renameat"}};
    const sample fields = sample_create(world, NULL);
    halo_hdf5_writer *writer = sample_writer(&fields, 0);
    sample_fill(&fields, 0);
    assert_ok(sample_save(writer, "state.h5"));
    for (uint32_t i = 0; i < COUNT_OF(faults); i++) {
        const bool fails = rank == faults[i].rank;
        sample_fill(&fields, 1);
        failing_call = faults[i].call;
        before_disk_call = fails ? fail_that_call : NULL;
        assert_refused(sample_save(writer, "state.h5"), fails ? HALO_ERROR_FILE : HALO_ERROR_REMOTE,
                       "cannot write 'state.h5': Input/output error");
        before_disk_call = NULL;
        assert_ok(sample_load(&fields, "state.h5"));
        assert_sample_holds(&fields, 0);
        assert_true(rank > 0 || access("state.h5.draft", F_OK) != 0);
    }
    assert_refused(halo_hdf5_save(writer, "state.h5", rank == 2, NULL, 0), HALO_ERROR_REMOTE,
                   "disagree");
    assert_refused(sample_save(writer, rank == 2 ? "other.h5" : "state.h5"),
                   rank == 2 ? HALO_ERROR_FILE : HALO_ERROR_REMOTE, "must see the same files");
    sample_fill(&fields, 1);
    assert_refused(sample_load(&fields, rank == 2 ? "absent.h5" : "state.h5"),
                   rank == 2 ? HALO_ERROR_FILE : HALO_ERROR_REMOTE, "No such file");
    if (rank == 0) {
        FILE *file = fopen("state.h5", "r+b");
        assert_true(file != NULL && fseek(file, -20, SEEK_END) == 0 && fputc('!', file) == '!');
        fclose(file);
    }
    assert_refused(sample_load(&fields, "state.h5"), HALO_ERROR_FILE, "corrupted");
    assert_sample_holds(&fields, 1);
    halo_hdf5_writer_destroy(writer);
    sample_destroy(&fields);
}

static void saves_end_with_no_further_call(void **state)
{
    (void)state;
    const sample fields = sample_create(world, blocks);
    halo_hdf5_writer *writer = sample_writer(&fields, 0);
    failing_call = "pwrite64";
    before_disk_call = rank == 2 ? fail_that_call : NULL;
    assert_ok(halo_hdf5_save(writer, "unfinished.h5", 1, NULL, 0));
    while (access("unfinished.h5.claim", F_OK) == 0) {
        sched_yield();
    }
    assert_int_not_equal(access("unfinished.h5", F_OK), 0);
    assert_refused(halo_hdf5_finish(writer, NULL), rank == 2 ? HALO_ERROR_FILE : HALO_ERROR_REMOTE,
                   "Input/output error");
    before_disk_call = NULL;

    assert_ok(halo_hdf5_save(writer, "unfinished.h5", 1, NULL, 0));
    sample_fill(&fields, 5);
    assert_ok(halo_hdf5_save(writer, "unfinished.h5", SAMPLE_STEP, sample_scalars, SAMPLE_SCALARS));
    halo_hdf5_writer_destroy(writer);
    MPI_Barrier(MPI_COMM_WORLD);
    sample_fill(&fields, 6);
    assert_ok(sample_load(&fields, "unfinished.h5"));
    assert_sample_holds(&fields, 5);
    sample_destroy(&fields);
}

static void a_left_over_draft_is_not_taken_for_the_shared_one(void **state)
{
    (void)state;
    const sample fields = sample_create(world, NULL);
    halo_hdf5_writer *writer = sample_writer(&fields, 0);
    if (rank == 1) {
        assert_true(mkdir("own", 0700) == 0 && chdir("own") == 0);
        FILE *draft = fopen("apart.h5.draft", "w");
        assert_true(draft != NULL && fclose(draft) == 0 &&
                    truncate("apart.h5.draft", 1 << 20) == 0);
    }
    assert_refused(sample_save(writer, "apart.h5"), rank == 1 ? HALO_ERROR_FILE : HALO_ERROR_REMOTE,
                   "must see the same files");
    assert_true(rank != 1 ||
                (remove("apart.h5.draft") == 0 && chdir("..") == 0 && rmdir("own") == 0));
    assert_int_not_equal(access("apart.h5", F_OK), 0);
    halo_hdf5_writer_destroy(writer);
    sample_destroy(&fields);
}

int main(int argc, char **argv)
{
    int provided = 0;
    char folder[4096] = "";
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    assert_true(rank > 0 || (enter_new_folder(NULL) == 0 && getcwd(folder, sizeof folder) != NULL));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    assert_int_equal(chdir(folder), 0);
    const halo_context_desc desc = {sizeof desc, .part_count = rank == 1 ? 2 : 1};
    assert_ok(halo_mpi_context_create(&world, MPI_COMM_WORLD, &desc));

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_pass_between_rank_counts),
        cmocka_unit_test(a_failing_rank_fails_all_and_loses_nothing),
        cmocka_unit_test(saves_end_with_no_further_call),
        cmocka_unit_test(a_left_over_draft_is_not_taken_for_the_shared_one),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    halo_context_destroy(world);
    MPI_Finalize();
    return failed + (rank == 0 ? remove_that_folder(NULL) : release_shared_contexts(NULL));
}
