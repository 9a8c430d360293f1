/* What a loop gets right, or refuses, when the user says no more than the kernels and swaps. */
#include "defaults.cl.h"
#include "support.h"

#include <math.h>
#include <string.h>

enum {
    MOST_POINTS = 512
};

/* Two fields and a loop. Each test has its own, and the teardown destroys them. */
static struct {
    halo_context *context;
    halo_grid *grid;
    halo_field *u, *v;
    halo_loop *loop;
    float values[MOST_POINTS];
} on;

static int tear_down(void **state)
{
    (void)state;
    halo_loop_destroy(on.loop);
    halo_field_destroy(on.u);
    halo_field_destroy(on.v);
    halo_grid_destroy(on.grid);
    memset(&on, 0, sizeof on);
    return 0;
}

static void set_up(uint32_t parts, halo_grid_desc grid, halo_field_desc field, halo_loop_desc loop)
{
    tear_down(NULL);
    grid.struct_size = sizeof grid;
    field.struct_size = sizeof field;
    loop.struct_size = sizeof loop;
    field.type = HALO_FLOAT32;
    loop.x_shell = 1;
    on.context = shared_context(parts);
    assert_ok(halo_grid_create(&on.grid, on.context, &grid));
    field.name = "u";
    assert_ok(halo_field_create(&on.u, on.grid, &field));
    field.name = "v";
    assert_ok(halo_field_create(&on.v, on.grid, &field));
    assert_ok(halo_loop_create(&on.loop, on.grid, &loop));
}

#define GRID(...) ((halo_grid_desc){.struct_size = 0, __VA_ARGS__})
#define RING(cells) GRID(.size = {cells}, .periodic = {true})
#define FIELD(...) ((halo_field_desc){.struct_size = 0, __VA_ARGS__})
#define GHOSTS(width) FIELD(.ghost = {{width, width}, {width, width}})
#define LOOP(...) ((halo_loop_desc){.struct_size = 0, __VA_ARGS__})
#define USE(how, name) ((halo_arg){HALO_ARG_##how, .field = on.name})
#define ARGS(...)                                                                                  \
    .args = (halo_arg[]){__VA_ARGS__}, .arg_count = COUNT_OF(((halo_arg[]){__VA_ARGS__}))

static halo_status add(halo_kernel_desc kernel)
{
    kernel.struct_size = sizeof kernel;
    kernel.source = kernel.function == NULL ? defaults_cl : NULL;
    return halo_loop_add_kernel(on.loop, &kernel);
}

#define ADD(kernel, ...) add((halo_kernel_desc){.name = #kernel, __VA_ARGS__})

static halo_status add_pair(halo_arg from, cl_int reach, float low, float high, uint32_t radius)
{
    const cl_float2 weights = {{low, high}};
    return ADD(pair,
               ARGS(from, USE(WRITE, v), {.value = &reach, .size = sizeof reach},
                    {.value = &weights, .size = sizeof weights}),
               .radius = radius);
}

static void add_exchange(halo_field *field, const halo_plan_desc *desc)
{
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, &field, 1, desc));
    assert_ok(halo_loop_add_exchange(on.loop, plan, NULL));
    halo_plan_destroy(plan);
}

static void set_all(halo_field *field, const halo_box *box, float value)
{
    for (size_t i = 0; i < MOST_POINTS; i++) {
        on.values[i] = value;
    }
    assert_ok(halo_field_write(field, box, on.values));
}

static void set_pattern(halo_field *field, float copy[MOST_POINTS])
{
    for (size_t i = 0; i < MOST_POINTS; i++) {
        copy[i] = (float)(i * i % 97);
    }
    assert_ok(halo_field_write(field, NULL, copy));
}

static void expect_values(halo_field *field, const float *expected, size_t count)
{
    assert_ok(halo_field_read(field, NULL, on.values));
    assert_memory_equal(on.values, expected, count * sizeof(float));
}

static void expect_all(halo_field *field, size_t count, float value)
{
    assert_ok(halo_field_read(field, NULL, on.values));
    for (size_t i = 0; i < count; i++) {
        assert_float_equal(on.values[i], value, 0);
    }
}

static uint64_t messages_of_run(uint64_t steps)
{
    const halo_stats before = stats_of(on.context);
    assert_ok(halo_loop_run(on.loop, steps));
    const halo_stats after = stats_of(on.context);
    return after.messages - before.messages;
}

static const char *description(void)
{
    assert_ok(halo_loop_run(on.loop, 0));
    return loop_info_of(on.loop).description;
}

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

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)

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
        TEST(test_wall_values_of_one_field_serve_its_partner),
        TEST(test_a_fields_walls_apply_beside_gaps_and_yield_to_a_plans_fills),
        TEST(test_a_boundary_kernel_in_any_place),
        TEST(test_a_sum_covers_staggered_points_and_nan_is_an_error),
        TEST(test_a_source_is_not_said_to_hide_an_exchange),
        TEST(test_a_mesh_needs_the_users_exchange),
        TEST(test_a_column_of_an_uncut_axis),
        TEST(test_deposits_meet_no_exchange_of_the_loops),
        TEST(test_an_added_exchange_has_the_fills_of_the_users),
        TEST(test_the_users_copies_are_never_replaced),
        TEST(test_walls_in_the_users_buffer_serve_its_partner),
        TEST(test_a_boundary_kernel_before_the_exchange_costs_no_other),
        TEST(test_short_runs_never_wait_for_the_devices),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
