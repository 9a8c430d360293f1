/* Saving and loading in one process. */
#include "model/generate.h"
#include "sample.h"

#include <fcntl.h>
#include <float.h>
#include <hdf5.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static unsigned char *read_over_zeros(halo_field *field, const halo_box *box)
{
    unsigned char *values = allocate(bytes_of_box(field, box), 1);
    assert_ok(halo_field_read(field, box, values));
    return values;
}

static void assert_dataset_is_the_field(const char *path, const model_field *field)
{
    const halo_field_info info = field_info_of(field->field);
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    const hid_t dataset = H5Dopen2(file, "u", H5P_DEFAULT);
    const hid_t space = H5Dget_space(dataset);
    const hid_t type = H5Dget_type(dataset);
    const uint32_t axes = field->grid->dimensions;
    hsize_t shape[4] = {1, 1, 1, 1};
    assert_int_equal(H5Sget_simple_extent_dims(space, shape, NULL), axes + (info.components > 1));
    for (uint32_t axis = 0; axis < axes; axis++) {
        assert_int_equal(shape[axes - 1 - axis], info.size[axis]);
    }
    assert_int_equal(shape[axes], info.components);
    assert_int_equal(H5Tget_size(type), info.element_size);
    if (info.type >= HALO_INT32) {
        const bool is_signed =
            info.type < HALO_UINT32 || info.type == HALO_INT8 || info.type == HALO_INT16;
        assert_int_equal(H5Tget_sign(type), is_signed ? H5T_SGN_2 : H5T_SGN_NONE);
    } else {
        assert_int_equal(H5Tget_class(type), info.type == HALO_OPAQUE ? H5T_OPAQUE : H5T_FLOAT);
    }

    const halo_box points = {.size = {info.size[0], info.size[1], info.size[2]}};
    unsigned char *expected = read_over_zeros(field->field, &points);
    unsigned char *found = allocate(bytes_of_box(field->field, &points), 1);
    assert_true(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, found) >= 0);
    assert_memory_equal(found, expected, bytes_of_box(field->field, &points));
    free(found);
    free(expected);
    H5Tclose(type);
    H5Sclose(space);
    H5Dclose(dataset);
    H5Fclose(file);
}

static void check_round_trip(const model_field *saved, const model_field *loaded,
                             test_random *random)
{
    const halo_box box = box_with_ghosts(saved->field);
    image noise = image_random(saved, random);
    image_store(saved, &noise);
    unsigned char *expected = read_over_zeros(saved->field, &box);

    const halo_hdf5_desc desc = {sizeof desc,
                                 .bytes_per_part = random_one_in(random, 2) ? 0 : 2000};
    halo_hdf5_writer *writer = NULL;
    assert_ok(halo_hdf5_writer_create(&writer, &(halo_hdf5_field){"u", saved->field}, 1, &desc));
    assert_ok(halo_hdf5_save(writer, "random.h5", 0, NULL, 0));
    assert_ok(halo_hdf5_finish(writer, NULL));
    halo_hdf5_writer_destroy(writer);
    assert_dataset_is_the_field("random.h5", saved);

    assert_ok(
        halo_hdf5_load("random.h5", &(halo_hdf5_field){"u", loaded->field}, 1, NULL, NULL, 0));
    unsigned char *actual = read_over_zeros(loaded->field, &box);
    assert_memory_equal(actual, expected, bytes_of_box(saved->field, &box));
    free(actual);
    free(expected);
    image_free(&noise);
}

/* Whether a stored point lies over a gap, or straight beyond one. */
static bool is_over_gap(const model_field *field, uint32_t part, point local)
{
    const model_grid *grid = field->grid;
    point nearest;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = grid->size[axis];
        const int64_t index = grid->blocks[part].low[axis] + local.at[axis];
        const int64_t last = size - 1 + field->desc.staggered[axis];
        nearest.at[axis] =
            grid->periodic[axis] ? (index % size + size) % size : greater(0, lesser(index, last));
    }
    return !find_owner(field, nearest, &(uint32_t){0}, &(point){0});
}

/* Loads the file into its field again, over other noise. Returns how many ghosts it compared. */
static uint64_t check_gap_ghosts(const model_field *field, test_random *random)
{
    image saved = image_load(field);
    image noise = image_random(field, random);
    image_store(field, &noise);
    assert_ok(halo_hdf5_load("random.h5", &(halo_hdf5_field){"u", field->field}, 1, NULL, NULL, 0));
    image loaded = image_load(field);
    uint64_t count = 0;
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        const range stored = field->parts[part].stored;
        for (uint64_t rank = 0; rank < range_count(stored); rank++) {
            const point local = range_point(stored, rank);
            for (uint32_t c = 0; c < field->desc.components && is_over_gap(field, part, local);
                 c++) {
                const uint64_t at = byte_offset(field, part, local, c);
                assert_memory_equal(loaded.part[part] + at, saved.part[part] + at,
                                    field->desc.element_size);
                count++;
            }
        }
    }
    image_free(&loaded);
    image_free(&noise);
    image_free(&saved);
    return count;
}

static void any_field_loads_onto_another_split(void **state)
{
    (void)state;
    uint64_t gap_ghosts = 0;
    for (uint64_t number = 0; number < 50; number++) {
        test_random random = {1000 * test_seed() + number};
        const uint32_t features = MAYBE_EMPTY_PARTS | (number % 3 == 0 ? WITH_GAPS : 0);
        const model_grid grid = random_grid(shared_context(4), 4, features, &random);
        halo_grid_desc same_cells = {0};
        for (uint32_t axis = 0; axis < grid.dimensions; axis++) {
            same_cells.size[axis] = (uint64_t)grid.size[axis];
            same_cells.periodic[axis] = grid.periodic[axis];
        }
        halo_field_desc desc = random_field_desc(false, &random);
        desc.host_visible = false;
        model_field saved = model_field_create(&grid, desc, random_layout_seed(&random));
        model_field *loaded = lone_field(shared_context(3), same_cells, desc);
        check_round_trip(&saved, loaded, &random);
        gap_ghosts += check_gap_ghosts(&saved, &random);
        free_lone_field(loaded);
        model_field_destroy(&saved);
        halo_grid_destroy(grid.grid);
    }
    assert_true(gap_ghosts > 0);
}

/* A load takes 64 MiB at a time, in which a value that it converts counts as 16 bytes. */
static void a_field_loads_in_several_slabs(void **state)
{
    (void)state;
    const halo_grid_desc cells = {sizeof cells, .size = {259, 255, 67}};
    const size_t count = (size_t)(cells.size[0] * cells.size[1] * cells.size[2]);
    const halo_field_desc narrow = {sizeof narrow, .type = HALO_INT32};
    const halo_field_desc wide = {sizeof wide, .type = HALO_INT64};
    halo_grid *grid = NULL;
    halo_hdf5_field saved = {"u", NULL}, loaded = {"u", NULL};
    assert_ok(halo_grid_create(&grid, shared_context(2), &cells));
    assert_ok(halo_field_create(&saved.field, grid, &narrow));
    assert_ok(halo_field_create(&loaded.field, grid, &wide));
    int32_t *values = allocate(count, sizeof *values);
    random_bytes(&(test_random){test_seed()}, values, count * sizeof *values);
    assert_ok(halo_field_write(saved.field, NULL, values));

    halo_hdf5_writer *writer = NULL;
    assert_ok(halo_hdf5_writer_create(&writer, &saved, 1, NULL));
    assert_ok(halo_hdf5_save(writer, "large.h5", 0, NULL, 0));
    assert_ok(halo_hdf5_finish(writer, NULL));
    assert_ok(halo_hdf5_load("large.h5", &loaded, 1, NULL, NULL, 0));
    int64_t *found = allocate(count, sizeof *found);
    assert_ok(halo_field_read(loaded.field, NULL, found));
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(found[i], values[i]);
    }
    free(found);
    free(values);
    halo_hdf5_writer_destroy(writer);
    halo_field_destroy(loaded.field);
    halo_field_destroy(saved.field);
    halo_grid_destroy(grid);
}

static void the_committed_sample_loads(void **state)
{
    (void)state;
    const sample fields = sample_create(shared_context(4), NULL);
    assert_ok(sample_load(&fields, SAMPLE));
    assert_sample_holds(&fields, 0);
    sample_destroy(&fields);
}

/* The sample's u has the ghosts -1, 6 and 7 along x. */
static void other_ghosts_get_what_the_file_has(void **state)
{
    (void)state;
    const halo_grid_desc grid = {.size = {6, 5, 4}, .periodic = {false, true}};
    const halo_field_desc desc = {.type = HALO_FLOAT32, .ghost = {{2, 1}}};
    model_field *field = lone_field(shared_context(3), grid, desc);
    const halo_box row = {{-2, 0, 0}, {9, 1, 1}};
    float values[9] = {5};
    uint64_t step = 0;
    assert_ok(halo_field_write(field->field, &row, values));
    assert_ok(halo_hdf5_load(SAMPLE, &(halo_hdf5_field){"/u", field->field}, 1, &step, NULL, 0));
    assert_ok(halo_field_read(field->field, &row, values));
    assert_memory_equal(values, ((float[]){5, 1199, 1200, 1201, 1202, 1203, 1204, 1205, 1206}),
                        sizeof values);
    free_lone_field(field);
}

static void a_loop_exchanges_a_constant_again_after_a_load(void **state)
{
    (void)state;
    const halo_grid_desc grid = {.size = {6, 5, 4}, .periodic = {false, true}};
    model_field *field = lone_field(shared_context(3), grid, float_field(1));
    const halo_kernel_desc reader = {sizeof reader,
                                     .args = &(halo_arg){HALO_ARG_READ, .field = field->field},
                                     .arg_count = 1, .radius = 1, .function = do_nothing};
    halo_loop *loop = NULL;
    assert_ok(halo_loop_create(&loop, field->grid->grid,
                               &(halo_loop_desc){sizeof(halo_loop_desc), .runs_continue = true}));
    assert_ok(halo_loop_add_kernel(loop, &reader));
    assert_ok(halo_loop_run(loop, 1));
    assert_ok(halo_hdf5_load(SAMPLE, &(halo_hdf5_field){"u", field->field}, 1, NULL, NULL, 0));
    const halo_stats before = stats_of(shared_context(3));
    assert_ok(halo_loop_run(loop, 1));
    const halo_stats after = stats_of(shared_context(3));
    assert_true(after.messages > before.messages);
    halo_loop_destroy(loop);
    free_lone_field(field);
}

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

/* Stores the doubles as `stored`, which must hold them exactly, and loads them into a field. */
static halo_status load_converted(const double *given, hsize_t count, hid_t stored, halo_type type,
                                  void *loaded)
{
    const hid_t file = H5Fcreate("foreign.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &count, NULL);
    const hid_t dataset =
        H5Dcreate2(file, "u", stored, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, given) >= 0);
    H5Dclose(dataset);
    H5Sclose(space);
    H5Fclose(file);
    model_field *field = lone_field(shared_context(1), (halo_grid_desc){.size = {count}},
                                    (halo_field_desc){.type = type});
    const halo_status status =
        halo_hdf5_load("foreign.h5", &(halo_hdf5_field){"u", field->field}, 1, NULL, NULL, 0);
    assert_ok(halo_field_read(field->field, NULL, loaded));
    free_lone_field(field);
    return status;
}

/* The bits are NumPy's. */
static void halves_are_the_nearest_ones(void **state)
{
    (void)state;
    const double given[] = {0x1.fffp-15, 0.24999,   -3.9999, 0.1,     0x1.002p0, 0x1.006p0, 65519,
                            0x1.8p-24,   0x1.1p-25, 0x1p-25, -1e-300, -INFINITY, NAN};
    const uint16_t expected[] = {0x0400, 0x3400, 0xc400, 0x2e66, 0x3c00, 0x3c02, 0x7bff,
                                 0x0002, 0x0001, 0x0000, 0x8000, 0xfc00, 0x7e00};
    uint16_t loaded[sizeof given / sizeof *given];
    assert_ok(
        load_converted(given, sizeof given / sizeof *given, H5T_IEEE_F64BE, HALO_FLOAT16, loaded));
    assert_memory_equal(loaded, expected, sizeof expected);
}

static void floats_stay_finite_or_are_refused(void **state)
{
    (void)state;
    float loaded[2];
    /* The first is how programs print the greatest float, and lies just above it. */
    assert_ok(load_converted((double[]){3.4028235e38, -INFINITY}, 2, H5T_IEEE_F64LE, HALO_FLOAT32,
                             loaded));
    assert_memory_equal(loaded, ((float[]){FLT_MAX, -INFINITY}), sizeof loaded);
    assert_refused(load_converted(&(double){-2e90}, 1, H5T_IEEE_F64BE, HALO_FLOAT32, loaded),
                   HALO_ERROR_FILE, "holds -2e+90, which is too large");
    assert_refused(load_converted(&(double){1e300}, 1, H5T_NATIVE_LDOUBLE, HALO_FLOAT32, loaded),
                   HALO_ERROR_FILE, "too large");
    assert_refused(load_converted(&(double){65520}, 1, H5T_STD_I32LE, HALO_FLOAT16, loaded),
                   HALO_ERROR_FILE, "too large");

    const hid_t bfloat16 = H5Tcopy(H5T_IEEE_F32LE);
    assert_true(H5Tset_fields(bfloat16, 15, 7, 8, 0, 7) >= 0 && H5Tset_size(bfloat16, 2) >= 0);
    assert_ok(load_converted(&(double){0x1.2ap33}, 1, bfloat16, HALO_FLOAT32, loaded));
    assert_memory_equal(loaded, &(float){0x1.2ap33F}, sizeof(float));
    H5Tclose(bfloat16);
}

static void integers_are_exact_or_refused(void **state)
{
    (void)state;
    const struct {
        hid_t stored;
        halo_type type;
        double fits, does_not;
    } cases[] = {{H5T_STD_I64BE, HALO_UINT64, 1, -1},
                 {H5T_STD_U32BE, HALO_INT32, 0x1p31 - 1, 0x1p31},
                 {H5T_STD_I64LE, HALO_INT32, 7, 0x1p31},
                 {H5T_STD_I8LE, HALO_UINT32, 127, -1},
                 {H5T_STD_I16BE, HALO_UINT8, 255, 256},
                 {H5T_IEEE_F32LE, HALO_INT16, 300, 0x1p15},
                 {H5T_IEEE_F32LE, HALO_INT32, 0x1p30, 0x1p31},
                 {H5T_IEEE_F32BE, HALO_UINT32, 0, -1},
                 {H5T_IEEE_F64LE, HALO_INT64, 0x1p62, 0x1p63},
                 {H5T_IEEE_F64BE, HALO_UINT64, 3, 2.5},
                 {H5T_IEEE_F64BE, HALO_INT32, 0, NAN}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t loaded = 0;
        assert_ok(load_converted(&cases[i].fits, 1, cases[i].stored, cases[i].type, &loaded));
        assert_int_equal(loaded, (uint64_t)cases[i].fits);
        assert_refused(
            load_converted(&cases[i].does_not, 1, cases[i].stored, cases[i].type, &loaded),
            HALO_ERROR_FILE, "no integer");
    }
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

static void links_and_permissions_stay(void **state)
{
    (void)state;
    const sample fields = sample_create(shared_context(1), NULL);
    halo_hdf5_writer *writer = sample_writer(&fields, 0);
    struct stat status;
    sample_destroy(&fields);
    assert_int_equal(symlink("target.h5", "link.h5"), 0);
    assert_ok(sample_save(writer, "link.h5"));
    assert_int_equal(chmod("target.h5", 0660), 0);
    assert_ok(sample_save(writer, "./link.h5"));
    assert_true(lstat("link.h5", &status) == 0 && S_ISLNK(status.st_mode));
    assert_true(lstat("target.h5", &status) == 0 && (status.st_mode & 0777) == 0660);
    halo_hdf5_writer_destroy(writer);
}

/* HDF5 keeps many links or attributes in other structures than a few. */
static void the_most_fields_with_the_longest_names_fit(void **state)
{
    (void)state;
    static char names[HALO_MAX_FIELDS][1024];
    static halo_hdf5_field list[HALO_MAX_FIELDS];
    static halo_hdf5_scalar scalars[HALO_MAX_FIELDS];
    const sample fields = sample_create(shared_context(1), NULL);
    for (uint32_t i = 0; i < HALO_MAX_FIELDS; i++) {
        snprintf(names[i], sizeof names[i], "%0*u", i % 2 == 0 ? 1023 : 1, i);
        list[i] = (halo_hdf5_field){names[i], fields.fields[2].field};
        scalars[i] = (halo_hdf5_scalar){names[i], HALO_UINT64, {.u64 = i}};
    }
    for (uint32_t count = 1; count <= HALO_MAX_FIELDS; count *= 4) {
        const halo_hdf5_desc desc = {sizeof desc, .series = true};
        halo_hdf5_writer *writer = NULL;
        sample_fill(&fields, 0);
        assert_ok(halo_hdf5_writer_create(&writer, list, count, &desc));
        assert_ok(halo_hdf5_save(writer, "many", 7, scalars, count));
        assert_ok(halo_hdf5_finish(writer, NULL));
        halo_hdf5_writer_destroy(writer);
        scalars[count - 1].value.u64 = UINT64_MAX;
        assert_ok(halo_hdf5_load("many_000007.hdf", list, count, NULL, scalars, count));
        assert_int_equal(scalars[count - 1].value.u64, count - 1);
        assert_sample_holds(&fields, 0);
    }
    sample_destroy(&fields);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_field_loads_onto_another_split),
        cmocka_unit_test(a_field_loads_in_several_slabs),
        cmocka_unit_test(the_committed_sample_loads),
        cmocka_unit_test(other_ghosts_get_what_the_file_has),
        cmocka_unit_test(a_loop_exchanges_a_constant_again_after_a_load),
        cmocka_unit_test(damaged_files_change_no_field),
        cmocka_unit_test(halves_are_the_nearest_ones),
        cmocka_unit_test(floats_stay_finite_or_are_refused),
        cmocka_unit_test(integers_are_exact_or_refused),
        cmocka_unit_test(what_a_file_lacks_is_named),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(links_and_permissions_stay),
        cmocka_unit_test(the_most_fields_with_the_longest_names_fit),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, enter_new_folder, remove_that_folder);
}
