#include "groups.h"
#include "model/generate.h"

#include <stdlib.h>
#include <string.h>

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
    if (desc->dense && range_count(share->stored) > 0) {
        assert_int_equal(share->bytes,
                         range_count(share->stored) * desc->components * desc->element_size);
        assert_int_equal(byte_offset(field, part, range_point(share->stored, 0), 0), 0);
    }
    for (uint64_t rank = 0; !desc->dense && rank < range_count(row_starts); rank++) {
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
        cmocka_unit_test(own_buffers_are_zeroed_and_aligned),
        cmocka_unit_test(wrapping_keeps_the_contents_and_holds_the_buffer),
        cmocka_unit_test(offsets_reach_past_four_gibibytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
