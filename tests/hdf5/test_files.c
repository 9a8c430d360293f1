/* Saving and loading in one process. */
#include "model/generate.h"
#include "sample.h"

#include <hdf5.h>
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
        cmocka_unit_test(links_and_permissions_stay),
        cmocka_unit_test(the_most_fields_with_the_longest_names_fit),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, enter_new_folder, remove_that_folder);
}
