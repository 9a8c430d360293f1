/* Inputs on which halo codes commonly go wrong. */
#include "groups.h"
#include "model/model.h"

#include <stdlib.h>

/* Numbers the cells of a 1D grid, exchanges, and compares what one part stores. */
static void check_numbered_line(uint32_t part_count, halo_grid_desc grid, uint32_t width,
                                uint32_t part, const float *expected)
{
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    model_field *field = lone_field(shared_context(part_count), grid, float_field(width));
    assert_ok(halo_field_write(field->field, NULL, numbers));
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, &field->field, 1, NULL));
    assert_ok(halo_plan_exchange(plan, NULL));
    /* Only this part's queue is flushed here, so the library must have flushed the others. */
    const model_part *share = &field->parts[part];
    float actual[16];
    const size_t bytes = range_count(share->stored) * sizeof(float);
    assert_cl(clEnqueueReadBuffer(part_of(field->grid->context, part).queue, share->whole, CL_TRUE,
                                  byte_offset(field, part, range_point(share->stored, 0), 0), bytes,
                                  actual, 0, NULL, NULL));
    assert_memory_equal(actual, expected, bytes);
    halo_plan_destroy(plan);
    free_lone_field(field);
}

static void both_neighbours_are_the_same_part(void **state)
{
    (void)state;
    const halo_grid_desc grid = {.size = {8}, .periodic = {true}};
    check_numbered_line(1, grid, 2, 0, (float[]){6, 7, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1});
    check_numbered_line(2, grid, 2, 0, (float[]){6, 7, 0, 1, 2, 3, 4, 5});
}

static void ghosts_are_wider_than_a_block(void **state)
{
    (void)state;
    halo_grid_desc grid = {.size = {10}};
    check_numbered_line(4, grid, 4, 2, (float[]){2, 3, 4, 5, 6, 7, 8, 9, 0, 0});
    grid.periodic[0] = true;
    check_numbered_line(4, grid, 4, 3, (float[]){4, 5, 6, 7, 8, 9, 0, 1, 2, 3});
    grid.size[0] = 2;
    check_numbered_line(2, grid, 5, 1, (float[]){0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0});
}

static void a_slow_kernel_sees_only_the_old_ghosts(void **state)
{
    (void)state;
    halo_context *context = shared_context(2);
    model_field *field = lone_field(context, (halo_grid_desc){.size = {64, 64}}, float_field(1));
    const model_plan plan = model_plan_create(field, 1, (halo_plan_desc){0});
    test_random random = {test_seed()};
    image old = image_random(field, &random);
    const uint64_t bytes = field->parts[1].bytes;
    cl_mem witness = create_buffer(context, 1, bytes, NULL);
    uint8_t *seen = allocate(bytes, 1);

    user_work work = user_work_open(context, BY_QUEUE);
    image_upload(field, &old, &work);
    assert_ok(halo_plan_begin(plan.plan, NULL, NULL, NULL));
    user_relay(&work, 1, (relay){field->parts[1].whole, witness, .bytes = bytes, .delay = 300000});
    assert_ok(halo_plan_end(plan.plan, NULL, NULL));
    user_read(&work, 1, witness, bytes, seen);
    user_work_close(&work);
    assert_memory_equal(seen, old.part[1], bytes);

    free(seen);
    image_free(&old);
    assert_cl(clReleaseMemObject(witness));
    halo_plan_destroy(plan.plan);
    free_lone_field(field);
}

static void three_plans_end_in_reverse_order(void **state)
{
    (void)state;
    enum {
        PLANS = 3,
        STEPS = 200,
        STEPS_PER_CHECK = 10
    };
    const model_grid grid = model_grid_create(
        shared_context(4), (halo_grid_desc){.size = {32, 32, 32}, .periodic = {true, true, true}});
    model_field fields[PLANS];
    model_plan plans[PLANS];
    for (uint32_t i = 0; i < PLANS; i++) {
        const halo_field_desc bytes = {.element_size = 1, .ghost = {{4, 4}, {4, 4}, {4, 4}}};
        fields[i] = model_field_create(&grid, bytes, 0);
        plans[i] = model_plan_create(&fields[i], 1, (halo_plan_desc){0});
    }
    for (uint32_t step = 1; step <= STEPS; step++) {
        const bool checked = step % STEPS_PER_CHECK == 0;
        run runs[PLANS];
        for (uint32_t i = 0; i < PLANS; i++) {
            if (checked) {
                runs[i] = run_open(&plans[i], &fields[i], BY_QUEUE, step * PLANS + i);
                run_begin(&runs[i]);
            } else {
                assert_ok(halo_plan_begin(plans[i].plan, NULL, NULL, NULL));
            }
        }
        for (uint32_t i = PLANS; i-- > 0;) {
            if (checked) {
                run_end(&runs[i]);
            } else {
                assert_ok(halo_plan_end(plans[i].plan, NULL, NULL));
            }
        }
        for (uint32_t i = 0; i < PLANS && checked; i++) {
            run_check(&runs[i]);
        }
    }
    for (uint32_t i = 0; i < PLANS; i++) {
        halo_plan_destroy(plans[i].plan);
        model_field_destroy(&fields[i]);
    }
    halo_grid_destroy(grid.grid);
}

static void a_face_field_sends_all_nine_columns(void **state)
{
    (void)state;
    const halo_field_desc faces = {
        .type = HALO_FLOAT64, .staggered = {true}, .ghost = {{0, 0}, {1, 1}}};
    model_field *field =
        lone_field(shared_context(2), (halo_grid_desc){.size = {8, 8}, .split = {1, 2}}, faces);
    assert_int_equal(check_plan(field, 1, (halo_plan_desc){0}).bytes, sizeof(double[2][9]));
    free_lone_field(field);
}

static void a_narrow_strided_face_is_one_message(void **state)
{
    (void)state;
    const halo_field_desc bytes = {.element_size = 1, .ghost = {{1, 1}}};
    model_field *field =
        lone_field(shared_context(2), (halo_grid_desc){.size = {6, 65536}, .split = {2, 1}}, bytes);
    const halo_exchange_info info = check_plan(field, 1, (halo_plan_desc){0});
    assert_int_equal(info.messages, 2);
    assert_int_equal(info.bytes, 2 * 65536);
    assert_in_range(info.table_bytes, 1, 65536 / 2);
    free_lone_field(field);
}

int test_known_faults(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_neighbours_are_the_same_part),
        cmocka_unit_test(ghosts_are_wider_than_a_block),
        cmocka_unit_test(a_slow_kernel_sees_only_the_old_ghosts),
        cmocka_unit_test(three_plans_end_in_reverse_order),
        cmocka_unit_test(a_face_field_sends_all_nine_columns),
        cmocka_unit_test(a_narrow_strided_face_is_one_message),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
