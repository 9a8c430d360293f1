/* What a loop gets right, or refuses, when the user says no more than the kernels and swaps. */
#include "defaults.h"

#include <math.h>
#include <string.h>

static void test_a_missing_exchange_or_one_of_another_field(void **state)
{
    (void)state;
    for (int exchanges_v = 0; exchanges_v < 2; exchanges_v++) {
        set_up(4, GRID(.size = {8, 16}, .periodic = {true, true}, .split = {1, 4}), GHOSTS(1),
               LOOP());
        set_all(on.u, NULL, 1);
        if (exchanges_v) {
            add_exchange(on.v, NULL);
        }
        assert_ok(ADD(four_neighbours, ARGS(USE(READ, u), USE(WRITE, v))));
        assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
        assert_int_equal(messages_of_run(3), 3 * 8 * (1 + exchanges_v));
        expect_all(on.u, 128, 64);
        assert_contains(description(), "\"u\", which the loop has added,");
        assert_contains(description(), " interior \"four_neighbours\"");
    }
}

static void test_a_constant_is_exchanged_once_a_run_or_after_a_write(void **state)
{
    (void)state;
    for (int continues = 0; continues < 2; continues++) {
        set_up(3, RING(6), GHOSTS(1), LOOP(.runs_continue = continues));
        assert_ok(add_pair(USE(READ, u), 1, -1, 1, 0));
        for (int round = 0; round < 2; round++) {
            set_all(on.u, NULL, (float)(5 + round));
            assert_int_equal(messages_of_run(4), 6);
            assert_int_equal(messages_of_run(4), continues ? 0 : 6);
            expect_all(on.v, 6, 0);
        }
    }
}

static void test_a_constant_in_the_users_own_buffers(void **state)
{
    (void)state;
    set_up(3, RING(6), GHOSTS(1), LOOP());
    assert_ok(add_pair(USE(READ, u), 1, -1, 1, 0));
    assert_ok(halo_loop_run(on.loop, 1));
    for (uint32_t part = 0; part < 3; part++) {
        const halo_storage storage = storage_of(on.u, part);
        assert_cl(clEnqueueWriteBuffer(part_of(on.context, part).queue, storage.buffer, CL_TRUE,
                                       storage.offset * sizeof(float), 2 * sizeof(float),
                                       (float[]){5, 5}, 0, NULL, NULL));
    }
    assert_ok(halo_loop_run(on.loop, 1));
    expect_all(on.v, 6, 0);
}

static void test_stale_ghosts_on_purpose(void **state)
{
    (void)state;
    set_up(2, RING(4), GHOSTS(1), LOOP());
    set_all(on.u, NULL, 1);
    add_exchange(on.u, NULL);
    for (int sweep = 0; sweep < 2; sweep++) {
        assert_ok(add_pair(USE(READ_STALE, u), 1, 1, 1, 1));
        assert_ok(ADD(accumulate, ARGS(USE(READ_CELL, v), USE(UPDATE, u))));
    }
    assert_int_equal(messages_of_run(1), 2);
    /* Each cell has one neighbour of 3 by the second sweep, and one ghost that is still 1. */
    expect_all(on.u, 4, 3 + 3 + 1);
}

static void test_what_a_stencil_cannot_mean(void **state)
{
    (void)state;
    set_up(2, RING(8), GHOSTS(0), LOOP());
    assert_refused(add_pair(USE(READ, u), 1, 1, 1, 0), HALO_ERROR_ARGUMENT,
                   "reads \"u\" around its cells, but that field has no ghosts");
    set_up(2, RING(8), GHOSTS(1), LOOP());
    assert_refused(add_pair(USE(READ, u), 2, 1, 1, 2), HALO_ERROR_ARGUMENT,
                   "has radius 2, but \"u\" has a ghost width of 1");
    assert_refused(add_pair(USE(READ, v), 1, 1, 1, 1), HALO_ERROR_ARGUMENT,
                   "reads \"v\" around its cells and also writes it");
    assert_refused(ADD(wall, ARGS(USE(UPDATE, u)), .sides = HALO_X_LOW), HALO_ERROR_ARGUMENT,
                   "would never run");
}

static void test_a_sweep_of_a_field_that_is_staggered_across_it(void **state)
{
    (void)state;
    set_up(2, GRID(.size = {8, 3}, .periodic = {true}, .split = {2, 1}),
           FIELD(.ghost = {{2, 2}}, .staggered = {false, true}), LOOP(.strict = true));
    set_all(on.u, NULL, 1);
    assert_ok(add_pair(USE(READ, u), 2, 1, 2, 2));
    assert_ok(halo_loop_run(on.loop, 1));
    expect_all(on.v, 32, 3);
}

/* u += u two cells to the left and to the right, modulo 101. */
static void spread_on_host(float *u, int steps)
{
    for (int step = 0; step < steps; step++) {
        float old[MOST_POINTS];
        memcpy(old, u, sizeof old);
        for (int i = 0; i < MOST_POINTS; i++) {
            u[i] = fmodf(old[i] + old[(i + MOST_POINTS - 2) % MOST_POINTS] +
                             old[(i + 2) % MOST_POINTS],
                         101);
        }
    }
}

static void test_too_small_a_radius_a_shallow_plan_and_a_written_read(void **state)
{
    (void)state;
    const halo_plan_desc shallow = {sizeof shallow,
                                    .subsets = &(halo_subset){.depth = (uint32_t[6]){1, 1}}};
    for (int variant = 0; variant < 3; variant++) {
        float expected[MOST_POINTS];
        set_up(4, RING(MOST_POINTS), GHOSTS(2), LOOP());
        set_pattern(on.u, expected);
        add_exchange(on.u, variant == 1 ? &shallow : NULL);
        assert_ok(add_pair(USE(READ, u), 2, 1, 1, variant == 0 ? 1 : 2));
        if (variant == 2) {
            assert_ok(ADD(sly, ARGS(USE(READ, u), USE(READ_CELL, v))));
        } else {
            assert_ok(ADD(accumulate, ARGS(USE(READ_CELL, v), USE(UPDATE, u))));
        }
        assert_ok(halo_loop_run(on.loop, 5));
        spread_on_host(expected, 5);
        expect_values(on.u, expected, MOST_POINTS);
    }
}

static void test_skipped_cells_under_deep_halos(void **state)
{
    (void)state;
    float host[2][MOST_POINTS] = {{0}};
    set_up(4, RING(MOST_POINTS), GHOSTS(3), LOOP(.exchange_every = 3));
    set_pattern(on.u, host[0]);
    assert_ok(ADD(moody, ARGS(USE(READ, u), USE(WRITE, v)), .radius = 1));
    assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
    assert_int_equal(messages_of_run(12), 4 * 8);
    for (int step = 0; step < 12; step++) {
        const float *u = host[step % 2];
        float *v = host[1 - step % 2];
        for (int i = 0; i < MOST_POINTS; i++) {
            const float sum = u[(i + MOST_POINTS - 1) % MOST_POINTS] + u[(i + 1) % MOST_POINTS];
            v[i] = fmodf(sum, 3) != 0 ? fmodf(sum + v[i], 101) : v[i];
        }
    }
    expect_values(on.u, host[0], MOST_POINTS);
}

static void test_a_sum_covers_staggered_points_and_nan_is_an_error(void **state)
{
    (void)state;
    halo_reduction *total = NULL;
    halo_reduction *greatest = NULL;
    double result = 0;
    set_up(2, GRID(.size = {2, 4}), FIELD(.staggered = {true, true}), LOOP());
    assert_ok(halo_reduction_create(&total, on.context));
    assert_ok(halo_reduction_create(&greatest, on.context));
    set_all(on.u, NULL, 1);
    set_all(on.u, &(halo_box){{2, 4}, {1, 1}}, 7);
    assert_ok(ADD(tally, ARGS(USE(READ_CELL, u), {HALO_ARG_SUM, .value = total},
                              {HALO_ARG_MAX, .value = greatest})));
    const halo_stop_desc stop = {sizeof stop, total, .limit = 0};
    assert_ok(halo_loop_run_until(on.loop, 1, &stop, NULL));
    assert_ok(halo_reduction_get(total, false, &result));
    assert_true(result == 21);
    assert_ok(halo_reduction_get(greatest, false, &result));
    assert_true(result == 7);

    set_all(on.u, NULL, NAN);
    assert_refused(halo_loop_run_until(on.loop, 9, &stop, NULL), HALO_ERROR_STATE,
                   "NaN after step 2");
    halo_reduction_destroy(total);
    halo_reduction_destroy(greatest);
}

static void test_a_source_is_not_said_to_hide_an_exchange(void **state)
{
    (void)state;
    for (uint32_t has_field = 0; has_field < 2; has_field++) {
        set_up(2, RING(MOST_POINTS), GHOSTS(1), LOOP());
        add_exchange(on.u, NULL);
        assert_ok(add_pair(USE(READ, u), 1, 1, 1, 1));
        assert_ok(ADD(source, .args = &USE(UPDATE, v), .arg_count = has_field,
                      .function = do_nothing, .scatters = true));
        assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
        const char *verdict = strstr(description(), "Exchange \"u\"");
        assert_contains(verdict, " interior \"pair\"");
        assert_null(strstr(verdict, "source"));
    }
}

static void test_a_mesh_needs_the_users_exchange(void **state)
{
    (void)state;
    set_up(2, GRID(.size = {8}), FIELD(.ghost_counts = (uint64_t[]){1, 1}), LOOP());
    assert_ok(add_pair(USE(READ, u), 0, 1, 1, 0));
    assert_ok(halo_loop_run(on.loop, 1));
    set_all(on.u, NULL, 1);
    assert_refused(halo_loop_run(on.loop, 1), HALO_ERROR_ARGUMENT, "exchange it before the run");
    assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
    assert_refused(halo_loop_run(on.loop, 1), HALO_ERROR_ARGUMENT, "add an exchange before");
}

static void test_deposits_meet_no_exchange_of_the_loops(void **state)
{
    (void)state;
    for (int has_wall = 0; has_wall < 2; has_wall++) {
        set_up(2, GRID(.size = {8, 2}, .periodic = {true}, .split = {2, 1}), GHOSTS(1), LOOP());
        assert_ok(ADD(zero, ARGS(USE(WRITE, u))));
        assert_ok(ADD(deposit, ARGS(USE(UPDATE, u)), .scatters = true));
        assert_ok(has_wall ? ADD(zero, ARGS(USE(WRITE, u)), .sides = HALO_Y_LOW) : HALO_OK);
        add_exchange(on.u, &(halo_plan_desc){sizeof(halo_plan_desc), .reverse = HALO_OP_SUM});
        assert_ok(add_pair(USE(READ, u), 1, 1, 1, 1));
        assert_ok(halo_loop_run(on.loop, 3));
        expect_values(on.u, (float[]){0, 1, 0, 1, 0, 1, 0, 1}, 8);
        expect_values(on.v, (float[]){2, 0, 2, 0, 2, 0, 2, 0}, 8);
    }
}

static void test_the_users_copies_are_never_replaced(void **state)
{
    (void)state;
    set_up(1, RING(4), GHOSTS(1), LOOP());
    assert_ok(halo_field_write(on.u, NULL, (float[]){1, 2, 3, 4}));
    const halo_plan_copy seam = {.from = {.box = {{1}, {1}}}, .to = {.box = {{-1}, {1}}}};
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(
        &plan, &on.u, 1,
        &(halo_plan_desc){sizeof(halo_plan_desc), .copies = &seam, .copy_count = 1}));
    assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
    halo_plan_destroy(plan);
    assert_ok(add_pair(USE(READ, u), 1, 1, 0, 1));
    assert_ok(halo_loop_run(on.loop, 1));
    expect_values(on.v, (float[]){2, 1, 2, 3}, 4);
    assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
    assert_refused(halo_loop_run(on.loop, 1), HALO_ERROR_ARGUMENT, "only you know the copies");
}

static void test_short_runs_never_wait_for_the_devices(void **state)
{
    (void)state;
    set_up(1, RING(8), GHOSTS(1), LOOP());
    assert_ok(add_pair(USE(READ, u), 1, 1, 1, 1));
    assert_ok(halo_loop_add_swap(on.loop, on.u, on.v));
    assert_ok(halo_loop_run(on.loop, 1));
    const halo_part_info part = part_of(on.context, 0);
    for (int run = 0; run < 40; run++) {
        cl_event gate = clCreateUserEvent(part.context, NULL);
        assert_cl(clEnqueueBarrierWithWaitList(part.queue, 1, &gate, NULL));
        assert_ok(halo_loop_run(on.loop, 1));
        assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_cl(clReleaseEvent(gate));
    }
    expect_all(on.u, 8, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(test_a_missing_exchange_or_one_of_another_field),
        TEST(test_a_constant_is_exchanged_once_a_run_or_after_a_write),
        TEST(test_a_constant_in_the_users_own_buffers),
        TEST(test_stale_ghosts_on_purpose),
        TEST(test_what_a_stencil_cannot_mean),
        TEST(test_a_sweep_of_a_field_that_is_staggered_across_it),
        TEST(test_too_small_a_radius_a_shallow_plan_and_a_written_read),
        TEST(test_skipped_cells_under_deep_halos),
        TEST(test_a_sum_covers_staggered_points_and_nan_is_an_error),
        TEST(test_a_source_is_not_said_to_hide_an_exchange),
        TEST(test_a_mesh_needs_the_users_exchange),
        TEST(test_deposits_meet_no_exchange_of_the_loops),
        TEST(test_the_users_copies_are_never_replaced),
        TEST(test_short_runs_never_wait_for_the_devices),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
