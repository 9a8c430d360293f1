#include "groups.h"
#include "model/generate.h"

#include <stdlib.h>
#include <string.h>

static range all_points(const model_field *field)
{
    const model_grid *grid = field->grid;
    halo_field_info info = {.struct_size = sizeof info};
    assert_ok(halo_field_get_info(field->field, &info));
    assert_int_equal(info.element_size, field->desc.element_size);
    assert_int_equal(info.components, field->desc.components);
    assert_ptr_equal(info.grid, grid->grid);
    assert_ptr_equal(info.context, grid->context);
    range points = {0};
    for (int axis = 0; axis < 3; axis++) {
        points.high[axis] =
            grid->size[axis] + (field->desc.staggered[axis] && !grid->periodic[axis]);
        assert_int_equal(info.size[axis], points.high[axis]);
    }
    return points;
}

static void transfer_on_host(const model_field *field, range points, uint8_t *dense,
                             image *contents, bool scatter)
{
    const uint32_t size = field->desc.element_size;
    for (uint64_t rank = 0; rank < range_count(points); rank++) {
        uint32_t part = 0;
        point local;
        const bool owned = find_owner(field, range_point(points, rank), &part, &local);
        for (uint32_t component = 0; component < field->desc.components && owned; component++) {
            uint8_t *stored = contents->part[part] + byte_offset(field, part, local, component);
            uint8_t *value = dense + (rank * field->desc.components + component) * size;
            memcpy(scatter ? stored : value, scatter ? value : stored, size);
        }
    }
}

/* The upload is still in flight when the library is called, and `values` is spoiled right after. */
static void check_transfer(const model_field *field, bool scatter, test_random *random)
{
    const halo_box box = random_box(all_points(field), random);
    const halo_box *chosen = random_one_in(random, 3) ? NULL : &box;
    const range points = chosen != NULL ? range_of_box(box) : all_points(field);
    const uint64_t bytes = range_count(points) * field->desc.components * field->desc.element_size;
    uint8_t *values = allocate(bytes, 1);
    uint8_t *expected_values = allocate(bytes, 1);
    random_bytes(random, values, bytes);
    memcpy(expected_values, values, bytes);
    image initial = image_random(field, random);
    image expected = image_clone(field, &initial);
    transfer_on_host(field, points, expected_values, &expected, scatter);

    user_work work = user_work_open(field->grid->context, BY_QUEUE);
    image_upload(field, &initial, &work);
    assert_ok(scatter ? halo_field_write(field->field, chosen, values)
                      : halo_field_read(field->field, chosen, values));
    assert_memory_equal(values, expected_values, bytes);
    random_bytes(random, values, bytes);
    user_work_close(&work);
    image actual = image_load(field);
    assert_images_equal(field, &actual, &expected, scatter ? "after write" : "after read");

    image_free(&actual);
    image_free(&expected);
    image_free(&initial);
    free(expected_values);
    free(values);
}

static void boxes_are_scattered_and_gathered(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < 120; number++) {
        test_random random = {1000 * test_seed() + number};
        const uint32_t part_count = number % 4 == 0 ? 1 : 4;
        halo_context *context = number % 4 == 3 ? unordered_context(4) : shared_context(part_count);
        const uint32_t features = MAYBE_EMPTY_PARTS | (number % 3 == 0 ? WITH_GAPS : 0);
        const model_grid grid = random_grid(context, part_count, features, &random);
        halo_field_desc desc = random_field_desc(false, &random);
        const uint64_t layout_seed = random_layout_seed(&random);
        desc.host_visible = desc.host_visible && layout_seed == 0;
        model_field field = model_field_create(&grid, desc, layout_seed);
        check_transfer(&field, true, &random);
        check_transfer(&field, false, &random);
        model_field_destroy(&field);
        halo_grid_destroy(grid.grid);
    }
}

static void check_own_layout(const model_field *field, uint32_t part)
{
    const model_part *share = &field->parts[part];
    const halo_field_desc *desc = &field->desc;
    const uint64_t cell_elements = desc->interleaved ? desc->components : 1;
    const uint64_t cell_bytes = cell_elements * desc->element_size;
    assert_int_equal(share->storage.stride[0], cell_elements);
    range row_starts = share->stored;
    row_starts.low[0] = 0;
    row_starts.high[0] = 1;
    const bool long_rows = (uint64_t)share->owned.high[0] * cell_bytes >= 2048;
    for (uint64_t rank = 0; rank < range_count(row_starts); rank++) {
        const uint64_t start = byte_offset(field, part, range_point(row_starts, rank),
                                           desc->interleaved ? 0 : desc->components - 1);
        assert_int_equal(start % (4 * cell_bytes), 0);
        assert_int_equal(start % (long_rows ? 128 : 16), 0);
    }
    cl_mem_flags flags = 0;
    assert_cl(clGetMemObjectInfo(share->whole, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    assert_int_equal((flags & CL_MEM_ALLOC_HOST_PTR) != 0, desc->host_visible);
}

/* Each field is left full of noise, which a later one that reuses the memory must not show. */
static void own_buffers_are_zeroed_and_aligned(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < 60; number++) {
        test_random random = {1000 * test_seed() + number};
        halo_context *context = number % 2 == 0 ? shared_context(4) : unordered_context(4);
        const model_grid grid = random_grid(context, 4, false, &random);
        model_field field = model_field_create(&grid, random_field_desc(false, &random), 0);
        image actual = image_load(&field);
        image zeros = image_blank(&field);
        assert_images_equal(&field, &actual, &zeros, "at first");
        for (uint32_t part = 0; part < 4; part++) {
            check_own_layout(&field, part);
            memset(actual.part[part], 0x5a, field.parts[part].bytes);
        }
        image_store(&field, &actual);
        image_free(&actual);
        image_free(&zeros);
        model_field_destroy(&field);
        halo_grid_destroy(grid.grid);
    }
}

static void wrapping_keeps_the_contents_and_holds_the_buffer(void **state)
{
    (void)state;
    halo_context *context = shared_context(1);
    const model_grid grid = model_grid_create(context, (halo_grid_desc){.size = {3, 2}});
    const int32_t columns[] = {-1, 0, 3, -1, 1, 4, -1, 2, 5};
    const halo_storage storage = {create_buffer(context, 0, sizeof columns, columns), 1, {3, 1}, 0};
    const halo_field_desc desc = {
        .struct_size = sizeof desc, .type = HALO_INT32, .storage = &storage};
    halo_field *field = NULL;
    assert_ok(halo_field_create(&field, grid.grid, &desc));
    assert_cl(clReleaseMemObject(storage.buffer));
    halo_grid_destroy(grid.grid);
    int32_t rows[6];
    assert_ok(halo_field_read(field, NULL, rows));
    assert_memory_equal(rows, ((int32_t[]){0, 1, 2, 3, 4, 5}), sizeof rows);
    halo_field_destroy(field);
}

/* Cut along x, the rows of a part are short runs of the array; cut along y, its planes are long. */
static void a_box_is_moved_in_runs_of_any_length(void **state)
{
    (void)state;
    const halo_box box = {{0, 3, 1}, {512, 290, 2}};
    const uint32_t count = 512 * 290 * 2;
    float *values = allocate(count, sizeof *values);
    for (int axis = 0; axis < 2; axis++) {
        const halo_grid_desc grid = {.size = {512, 296, 3}, .split = {axis == 0 ? 2 : 1, 0, 1}};
        model_field *field = lone_field(shared_context(2), grid, float_field(1));
        for (uint32_t i = 0; i < count; i++) {
            values[i] = (float)i;
        }
        image expected = image_blank(field);
        transfer_on_host(field, range_of_box(box), (uint8_t *)values, &expected, true);
        assert_ok(halo_field_write(field->field, &box, values));
        image actual = image_load(field);
        assert_images_equal(field, &actual, &expected, "after write");
        memset(values, 0, count * sizeof *values);
        assert_ok(halo_field_read(field->field, &box, values));
        for (uint32_t i = 0; i < count; i++) {
            assert_true(values[i] == (float)i);
        }
        image_free(&actual);
        image_free(&expected);
        free_lone_field(field);
    }
    free(values);
}

/* Rows a gibibyte apart reach past 32-bit offsets, and touch only a few pages. */
static void offsets_reach_past_four_gibibytes(void **state)
{
    (void)state;
    const uint64_t row = ((uint64_t)1 << 30) + 16;
    halo_context *context = shared_context(1);
    const halo_part_info part = part_of(context, 0);
    cl_ulong limit = 0;
    assert_cl(
        clGetDeviceInfo(part.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof limit, &limit, NULL));
    if (limit < 4 * row + 2) {
        skip_because("the device has no buffers over 4 GiB");
    }
    const model_grid grid =
        model_grid_create(context, (halo_grid_desc){.size = {2, 3}, .periodic = {false, true}});
    const halo_storage storage = {create_buffer(context, 0, 4 * row + 2, NULL), row, {1, row}, 0};
    const halo_field_desc desc = {.struct_size = sizeof desc,
                                  .element_size = 1,
                                  .ghost = {{0, 0}, {1, 1}},
                                  .storage = &storage};
    halo_field *field = NULL;
    assert_ok(halo_field_create(&field, grid.grid, &desc));
    for (int loopback = 0; loopback < 2; loopback++) {
        const char *values = loopback ? "abcdef" : "uvwxyz";
        assert_ok(halo_field_write(field, NULL, values));
        const halo_plan_desc options = {.struct_size = sizeof options, .loopback = loopback != 0};
        halo_plan *plan = NULL;
        assert_ok(halo_plan_create(&plan, &field, 1, &options));
        assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
        halo_plan_destroy(plan);
        char ghosts[2];
        assert_cl(clEnqueueReadBuffer(part.queue, storage.buffer, CL_TRUE, 4 * row, sizeof ghosts,
                                      ghosts, 0, NULL, NULL));
        assert_memory_equal(ghosts, values, sizeof ghosts);
    }
    halo_field_destroy(field);
    assert_cl(clReleaseMemObject(storage.buffer));
    halo_grid_destroy(grid.grid);
}

int test_fields(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_are_scattered_and_gathered),
        cmocka_unit_test(a_box_is_moved_in_runs_of_any_length),
        cmocka_unit_test(own_buffers_are_zeroed_and_aligned),
        cmocka_unit_test(wrapping_keeps_the_contents_and_holds_the_buffer),
        cmocka_unit_test(offsets_reach_past_four_gibibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
