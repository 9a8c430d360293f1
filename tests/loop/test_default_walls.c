/* How walls, fills and boundary kernels meet the swaps, and the exchanges that a loop adds. */
#include "defaults.h"

#include <math.h>
#include <string.h>

static void test_wall_values_of_one_field_serve_its_partner(void **state)
{
    (void)state;
    const halo_box with_walls = {{-1}, {10}};
    for (uint32_t swaps = 1; swaps <= 2; swaps++) {
        set_up(2, GRID(.size = {8}), GHOSTS(1), LOOP(.runs_continue = true));
        for (uint32_t sweep = 0; sweep < swaps; sweep++) {
            assert_ok(add_pair(USE(READ, u), 1, 0.5F, 0.5F, 1));
            assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
        }
        for (int value = 1; value <= 2; value++) {
            set_all(on.u, &with_walls, (float)value);
            assert_ok(halo_loop_run(on.loop, 21));
            expect_all(on.u, 8, (float)value);
        }
        /* Walls that both fields are given stay their own. */
        set_all(on.u, &with_walls, 4);
        set_all(on.v, &with_walls, 6);
        assert_ok(halo_loop_run(on.loop, 2));
        assert_ok(halo_field_read(on.v, &with_walls, on.values));
        assert_float_equal(on.values[0], 6, 0);
    }
}

static void test_walls_in_the_users_buffer_serve_its_partner(void **state)
{
    (void)state;
    set_up(1, GRID(.size = {8}), GHOSTS(1), LOOP());
    const halo_storage storage = storage_of(on.u, 0);
    const float one = 1;
    assert_cl(clEnqueueFillBuffer(part_of(on.context, 0).queue, storage.buffer, &one, sizeof one,
                                  (size_t)(storage.offset - 1) * sizeof one, 10 * sizeof one, 0,
                                  NULL, NULL));
    assert_ok(halo_field_mark_written(on.u));
    assert_ok(add_pair(USE(READ, u), 1, 0.5F, 0.5F, 1));
    assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
    assert_ok(halo_loop_run(on.loop, 4));
    expect_all(on.u, 8, 1);
}

static void test_a_fields_walls_apply_beside_gaps_and_yield_to_a_plans_fills(void **state)
{
    (void)state;
    const halo_box blocks[] = {{{0}, {3}}, {{4}, {3}}};
    const halo_plan_fill even = {.sides = HALO_ALL_SIDES, .kind = HALO_FILL_EVEN};
    const halo_plan_fill nine = {.sides = HALO_X_LOW, .value = &(float){9}};
    const halo_plan_desc inlet = {sizeof inlet, .fills = &nine, .fill_count = 1};
    for (int has_plan = 0; has_plan < 2; has_plan++) {
        set_up(2, GRID(.size = {7}, .blocks = blocks),
               FIELD(.ghost = {{1, 1}}, .walls = &even, .wall_count = 1), LOOP());
        assert_ok(halo_field_write(on.u, NULL, (float[]){1, 2, 3, 0, 5, 6, 7}));
        if (has_plan) {
            add_exchange(on.u, &inlet);
        }
        assert_ok(add_pair(USE(READ, u), 1, 10, 1, 1));
        assert_ok(halo_loop_run(on.loop, 1));
        expect_values(on.v, (float[]){has_plan ? 92 : 12, 13, 23, 0, 56, 57, 67}, 7);
    }
    halo_field *bare = NULL;
    const halo_field_desc no_walls = {sizeof no_walls, HALO_FLOAT32, .ghost = {{1, 1}}};
    assert_ok(halo_field_create(&bare, on.grid, &no_walls));
    assert_refused(halo_loop_add_swap(on.loop, on.u, bare), HALO_ERROR_ARGUMENT, "other `walls`");
    halo_field_destroy(bare);
}

static void test_an_added_exchange_has_the_fills_of_the_users(void **state)
{
    (void)state;
    const halo_plan_fill mirror = {0, HALO_X_LOW | HALO_X_HIGH, HALO_FILL_EVEN, 0, NULL};
    for (uint32_t parts = 1; parts <= 2; parts++) {
        set_up(parts, GRID(.size = {8}), GHOSTS(1), LOOP());
        set_all(on.u, NULL, 1);
        add_exchange(on.u,
                     &(halo_plan_desc){sizeof(halo_plan_desc), .fills = &mirror, .fill_count = 1});
        for (int stage = 0; stage < 2; stage++) {
            assert_ok(add_pair(USE(READ, u), 1, 1, 1, 1));
            assert_ok(ADD(accumulate, ARGS(USE(READ_CELL, v), USE(UPDATE, u))));
        }
        assert_ok(halo_loop_run(on.loop, 2));
        expect_all(on.u, 8, 81);
    }
}

static void test_a_column_of_an_uncut_axis(void **state)
{
    (void)state;
    const halo_plan_fill top = {0, HALO_Y_HIGH, HALO_FILL_EVEN, 0, NULL};
    const cl_int height = 8;
    set_up(2, GRID(.size = {16, 8}, .split = {2, 1}), GHOSTS(1), LOOP());
    set_all(on.u, NULL, 1);
    add_exchange(on.u, &(halo_plan_desc){sizeof(halo_plan_desc), .fills = &top, .fill_count = 1});
    assert_ok(ADD(column, ARGS(USE(READ, u), USE(WRITE, v), {.value = &height, .size = 4})));
    assert_ok(halo_loop_run(on.loop, 1));
    assert_ok(halo_field_read(on.v, NULL, on.values));
    for (int i = 0; i < 128; i++) {
        const int above = 9 - i / 16;
        assert_float_equal(on.values[i], above, 0);
    }
}

/* The step is a diagonal stencil on 8 x 12 cells, with a boundary kernel before or after it. */
static void walled_steps_on_host(float *u, bool wall_is_late, int steps)
{
    float padded[12][10] = {{0}};
    for (int step = 0; step < steps; step++) {
        for (size_t y = 0; y < 12; y++) {
            memcpy(&padded[y][1], &u[8 * y], 8 * sizeof(float));
            padded[y][0] = wall_is_late && step == 0 ? 0 : padded[y][1] + 1;
        }
        for (int i = 0; i < 96; i++) {
            const float *below = &padded[(i / 8 + 11) % 12][i % 8 + 1];
            const float *above = &padded[(i / 8 + 1) % 12][i % 8 + 1];
            u[i] = fmodf(below[-1] + 2 * above[1] + 3 * below[1], 101);
        }
    }
}

static void test_a_boundary_kernel_in_any_place(void **state)
{
    (void)state;
    for (int late = 0; late < 2; late++) {
        float expected[MOST_POINTS];
        set_up(3, GRID(.size = {8, 12}, .periodic = {false, true}, .split = {1, 3}), GHOSTS(1),
               LOOP());
        set_pattern(on.u, expected);
        if (!late) {
            assert_ok(ADD(wall, ARGS(USE(UPDATE, u)), .sides = HALO_X_LOW));
        }
        add_exchange(on.u, NULL);
        assert_ok(ADD(diagonals, ARGS(USE(READ, u), USE(WRITE, v))));
        if (late) {
            assert_ok(ADD(wall, ARGS(USE(UPDATE, v)), .sides = HALO_X_LOW));
        }
        assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
        assert_ok(halo_loop_run(on.loop, 2));
        assert_ok(halo_loop_run(on.loop, 3));
        walled_steps_on_host(expected, late, 5);
        expect_values(on.u, expected, 96);
    }
}

static void test_a_boundary_kernel_before_the_exchange_costs_no_other(void **state)
{
    (void)state;
    set_up(2, GRID(.size = {4, 8}, .split = {1, 2}), GHOSTS(1), LOOP());
    assert_ok(ADD(wall, ARGS(USE(UPDATE, u)), .sides = HALO_X_LOW));
    add_exchange(on.u, NULL);
    assert_ok(ADD(diagonals, ARGS(USE(READ, u), USE(WRITE, v))));
    assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
    assert_int_equal(messages_of_run(5), 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_wall_values_of_one_field_serve_its_partner),
        TEST(test_walls_in_the_users_buffer_serve_its_partner),
        TEST(test_a_fields_walls_apply_beside_gaps_and_yield_to_a_plans_fills),
        TEST(test_an_added_exchange_has_the_fills_of_the_users),
        TEST(test_a_column_of_an_uncut_axis),
        TEST(test_a_boundary_kernel_in_any_place),
        TEST(test_a_boundary_kernel_before_the_exchange_costs_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
