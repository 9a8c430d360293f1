/* Damaged or unsuitable files, and bad arguments. */
#include "sample.h"

#include <fcntl.h>
#include <hdf5.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SAMPLE_DATA_BYTES = 5000 /* at least */
};

static void put_file(const char *path, const unsigned char *bytes, size_t size)
{
    const int file = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(file, bytes, size), size);
    assert_int_equal(ftruncate(file, (off_t)size), 0);
    assert_int_equal(close(file), 0);
}

static void damaged_files_change_no_field(void **state)
{
    (void)state;
    const sample fields = sample_create(shared_context(1), NULL);
    const file_contents whole = read_whole_file(SAMPLE);
    test_random random = {test_seed()};
    sample_fill(&fields, 1);
    for (size_t size = whole.size - 1; size > 0; size = size * 7 / 8) {
        put_file("damaged.h5", whole.bytes, size);
        assert_refused(sample_load(&fields, "damaged.h5"), HALO_ERROR_FILE,
                       size > 100 ? "truncated" : "cannot load 'damaged.h5'");
    }
    assert_sample_holds(&fields, 1);

    uint32_t refusals = 0;
    for (size_t place = 0; place < whole.size; place += random_between(&random, 1, 60)) {
        const unsigned char bit = (unsigned char)(1U << random_between(&random, 0, 7));
        whole.bytes[place] ^= bit;
        put_file("damaged.h5", whole.bytes, whole.size);
        whole.bytes[place] ^= bit;
        const halo_status status = sample_load(&fields, "damaged.h5");
        assert_true(status == HALO_OK || status == HALO_ERROR_FILE);
        refusals += status != HALO_OK;
        /* Only the header has bytes that mean nothing. */
        if (place >= whole.size - SAMPLE_DATA_BYTES) {
            assert_refused(status, HALO_ERROR_FILE, "is corrupted");
        }
        assert_sample_holds(&fields, status != HALO_OK);
        if (status == HALO_OK) {
            sample_fill(&fields, 1);
        }
    }
    assert_true(refusals > 250);
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
    free(whole.bytes);
    sample_destroy(&fields);
}

static void what_a_file_lacks_is_named(void **state)
{
    (void)state;
    const sample fields = sample_create(shared_context(1), NULL);
    halo_hdf5_field list[] = {fields.fields[0], {"flow/absent", fields.fields[1].field}};
    halo_hdf5_scalar scalar = {"absent", .type = HALO_FLOAT64};
    sample_fill(&fields, 1);
    assert_refused(halo_hdf5_load(SAMPLE, list, 2, NULL, NULL, 0), HALO_ERROR_FILE,
                   "no dataset \"flow/absent\"");
    const char *const names[] = {"flow/velocity", "time", "flow/absent", "flow", "u/u", "absent/u"};
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        bool found = i >= 2;
        assert_ok(halo_hdf5_has(SAMPLE, names[i], &found));
        assert_int_equal(found, i < 2);
    }
    assert_refused(halo_hdf5_has("absent.h5", "u", &(bool){false}), HALO_ERROR_FILE,
                   "No such file");
    list[1].name = "u";
    assert_refused(halo_hdf5_load(SAMPLE, list, 2, NULL, NULL, 0), HALO_ERROR_FILE,
                   "the shape (4, 5, 6), but the field needs (4, 5, 7, 3)");
    list[1].field = fields.fields[4].field;
    assert_refused(halo_hdf5_load(SAMPLE, list, 2, NULL, NULL, 0), HALO_ERROR_FILE, "opaque");
    list[0].name = "flags";
    assert_refused(halo_hdf5_load(SAMPLE, list, 1, NULL, NULL, 0), HALO_ERROR_FILE,
                   "neither floats");
    list[0].name = "u";
    assert_refused(halo_hdf5_load(SAMPLE, list, 1, NULL, &scalar, 1), HALO_ERROR_FILE,
                   "no scalar \"absent\"");
    scalar = (halo_hdf5_scalar){"time", .type = HALO_INT64};
    assert_refused(halo_hdf5_load(SAMPLE, list, 1, NULL, &scalar, 1), HALO_ERROR_FILE,
                   "no integer");
    assert_refused(sample_load(&fields, "absent.h5"), HALO_ERROR_FILE, "No such file");
    assert_refused(sample_load(&fields, "."), HALO_ERROR_FILE, "not a regular file");
    assert_refused(sample_load(&fields, NULL), HALO_ERROR_ARGUMENT, "path");
    assert_sample_holds(&fields, 1);
    sample_destroy(&fields);
}

static void refuse_writer(halo_hdf5_field first, halo_hdf5_field second, bool series,
                          const char *cause)
{
    const halo_hdf5_desc desc = {sizeof desc, .series = series};
    halo_hdf5_writer *writer = (halo_hdf5_writer *)&first;
    assert_refused(halo_hdf5_writer_create(&writer, (halo_hdf5_field[]){first, second}, 2, &desc),
                   HALO_ERROR_ARGUMENT, cause);
    assert_null(writer);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    const sample fields = sample_create(shared_context(1), NULL);
    const sample others = sample_create(shared_context(3), NULL);
    const halo_hdf5_field u = fields.fields[0];
    refuse_writer(u, u, false, "already exists");
    refuse_writer(u, (halo_hdf5_field){"u/v", u.field}, false, "\"u/v\"");
    refuse_writer(u, (halo_hdf5_field){"/halo/u", u.field}, false, "taken");
    refuse_writer(u, (halo_hdf5_field){"", u.field}, false, "fields[1].name");
    refuse_writer(u, (halo_hdf5_field){"v", NULL}, false, "fields[1].field");
    refuse_writer(u, others.fields[1], false, "another context");
    refuse_writer(u, fields.fields[4], true, "must be numbers");

    halo_hdf5_writer *writer = sample_writer(&fields, 0);
    const halo_hdf5_scalar twice[] = {sample_scalars[0], sample_scalars[0]};
    assert_refused(halo_hdf5_save(writer, "a", 0, twice, 2), HALO_ERROR_ARGUMENT, "\"time\"");
    assert_refused(
        halo_hdf5_save(writer, "a", 0, &(halo_hdf5_scalar){"step", .type = HALO_INT64}, 1),
        HALO_ERROR_ARGUMENT, "taken");
    assert_refused(halo_hdf5_save(writer, "a", 0, &(halo_hdf5_scalar){"t", .type = HALO_INT32}, 1),
                   HALO_ERROR_ARGUMENT, "type");
    assert_refused(sample_save(writer, NULL), HALO_ERROR_ARGUMENT, "path");
    assert_refused(sample_save(NULL, "a"), HALO_ERROR_ARGUMENT, "writer");
    assert_refused(sample_save(writer, "absent/a"), HALO_ERROR_FILE, "'absent/a': No such file");
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_refused(sample_save(writer, "fifo"), HALO_ERROR_FILE, "not a regular file");
    assert_int_equal(symlink("fifo", "b.draft"), 0);
    assert_refused(sample_save(writer, "b"), HALO_ERROR_FILE, "its draft 'b.draft'");
    assert_int_not_equal(access("a", F_OK), 0);
    assert_ok(sample_save(writer, "a"));
    halo_hdf5_writer_destroy(writer);
    sample_destroy(&others);
    sample_destroy(&fields);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damaged_files_change_no_field),
        cmocka_unit_test(what_a_file_lacks_is_named),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, enter_new_folder, remove_that_folder);
}
