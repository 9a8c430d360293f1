/* Probes of seeded random loops against the host model, and their refusals. */
#include "rig.h"
#include "user_work.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_POINTS = 24,
    MOST_ROWS = 400,
    MOST_COMPONENTS = 8
};

/* A probe, and the rows that it must hold. */
typedef struct {
    halo_probe *probe;
    field_name field;
    uint32_t every, point_count;
    int64_t points[MOST_POINTS][3];
    size_t row_count, value_count;
    uint64_t steps[MOST_ROWS];
    uint32_t values[MOST_ROWS * MOST_POINTS * MOST_COMPONENTS];
} watch;

static void start_watch(watch *made, const rig *test, test_random *random, uint32_t every)
{
    const scenario *spec = &test->host.spec;
    int64_t list[MOST_POINTS * 3];
    size_t length = 0;
    assert_in_range(spec->components, 1, MOST_COMPONENTS);
    made->field = (field_name)random_between(random, 0, spec->field_count - 1);
    made->every = every;
    made->point_count = random_between(random, 1, MOST_POINTS);
    for (uint32_t p = 0; p < made->point_count; p++) {
        for (uint32_t axis = 0; axis < 3 && spec->grid.size[axis] > 0; axis++) {
            const uint32_t last = (uint32_t)model_points(&test->host, made->field, axis) - 1;
            made->points[p][axis] = list[length++] =
                random_one_in(random, 4) ? last : random_between(random, 0, last);
        }
    }
    assert_ok(halo_probe_create(&made->probe, test->loop, test->fields[made->field], list,
                                made->point_count, every));
}

static void expect_row(watch *of, const model *host)
{
    if (host->steps % of->every != 0) {
        return;
    }
    assert_in_range(of->row_count, 0, MOST_ROWS - 1);
    of->steps[of->row_count++] = host->steps;
    for (uint32_t p = 0; p < of->point_count; p++) {
        for (uint32_t c = 0; c < host->spec.components; c++) {
            of->values[of->value_count++] = model_sample(host, of->field, of->points[p], c);
        }
    }
}

static void check_watch(watch *of, bool take)
{
    halo_probe_info info = {.struct_size = sizeof info};
    assert_ok(halo_probe_get_info(of->probe, &info));
    assert_int_equal(info.row_count, of->row_count);
    assert_memory_equal(info.steps, of->steps, of->row_count * sizeof *of->steps);
    uint32_t *values = allocate(of->value_count + 1, sizeof *values);
    assert_ok(halo_probe_read(of->probe, values, take));
    assert_memory_equal(values, of->values, of->value_count * sizeof *values);
    assert_int_equal(values[of->value_count], 0);
    free(values);
    if (take) {
        of->row_count = of->value_count = 0;
    }
}

/* The last run goes round the ring more than once. The probes outlive all else. */
static void exercise(const scenario *spec, halo_context *context, uint64_t seed)
{
    test_random random = {seed};
    rig *test = rig_start(spec, context);
    if (halo_loop_run(test->loop, 0) != HALO_OK) {
        assert_contains(halo_last_error(), "is thinner than");
        rig_free(test);
        return;
    }
    watch *watches = allocate(2, sizeof *watches);
    start_watch(&watches[0], test, &random, 1);
    start_watch(&watches[1], test, &random, random_between(&random, 2, 5));
    for (uint32_t run = 0; run < 6; run++) {
        const uint32_t steps = run == 5 ? 80 : random_between(&random, 0, run % 2 == 0 ? 1 : 7);
        if (random_one_in(&random, 4)) {
            test->host.steps = random_between(&random, 0, 100);
            assert_ok(halo_loop_set_steps(test->loop, test->host.steps));
        }
        if (random_one_in(&random, 2)) {
            check_watch(&watches[run % 2], random_one_in(&random, 2));
        }
        assert_ok(halo_loop_run(test->loop, steps));
        for (uint32_t step = 0; step < steps; step++) {
            model_step(&test->host);
            expect_row(&watches[0], &test->host);
            expect_row(&watches[1], &test->host);
        }
    }
    rig_check(test);
    rig_free(test);
    for (uint32_t w = 0; w < 2; w++) {
        check_watch(&watches[w], false);
        halo_probe_destroy(watches[w].probe);
    }
    free(watches);
}

static void test_rows_match_the_model(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < test_cases(8); round++) {
        const uint64_t seed = test_seed() * 100000 + round;
        scenario spec = random_scenario(seed, 1 + round % 2);
        spec.loop.replay = round % 3 == 0;
        exercise(&spec, NULL, seed);
    }
}

static void test_rows_on_out_of_order_queues(void **state)
{
    (void)state;
    halo_context *context = context_on_out_of_order_queues(2, 2);
    scenario spec = stencil_scenario(2, 13, 11, 0);
    spec.loop.runs_continue = true;
    exercise(&spec, context, test_seed());
    halo_context_destroy(context);
}

static void test_a_destroyed_probe_leaves_the_others(void **state)
{
    (void)state;
    test_random random = {test_seed()};
    const scenario spec = stencil_scenario(2, 13, 11, 0);
    rig *test = rig_start(&spec, NULL);
    watch *watches = allocate(3, sizeof *watches);
    for (uint32_t w = 0; w < 3; w++) {
        start_watch(&watches[w], test, &random, 1);
    }
    for (uint32_t step = 1; step <= 34; step++) {
        assert_ok(rig_run(test, 1));
        expect_row(&watches[0], &test->host);
        /* The first of these has a read under way. */
        if (step == 32 || step == 33) {
            halo_probe_destroy(watches[step - 31].probe);
        }
    }
    check_watch(&watches[0], false);
    halo_probe_destroy(watches[0].probe);
    rig_run_and_check(test, 1);
    rig_free(test);
    free(watches);
}

/* The run is long enough for the loop to time itself. */
static void test_a_long_run(void **state)
{
    (void)state;
    const scenario spec = stencil_scenario(2, 41, 11, 0);
    rig *test = rig_start(&spec, NULL);
    halo_loop *loop = test->loop;
    halo_field *u = test->fields[U];
    const int64_t points[] = {20, 10, 40, 10};
    halo_probe *probe;
    assert_ok(halo_probe_create(&probe, loop, u, points, 2, 5));
    assert_ok(halo_loop_run(loop, 1000));
    uint32_t traces[200][2];
    assert_ok(halo_probe_read(probe, traces, false));
    for (uint32_t step = 1; step <= 1000; step++) {
        model_step(&test->host);
        if (step % 5 == 0) {
            assert_int_equal(traces[step / 5 - 1][0], test->host.values[U][10 * 41 + 20]);
            assert_int_equal(traces[step / 5 - 1][1], test->host.values[U][10 * 41 + 40]);
        }
    }
    halo_probe_destroy(probe);
    rig_free(test);
}

static void test_bad_input_is_refused(void **state)
{
    (void)state;
    const scenario spec = stencil_scenario(2, 13, 11, 0);
    const scenario alone = stencil_scenario(1, 13, 11, 0);
    rig *test = rig_start(&spec, NULL);
    rig *other = rig_start(&alone, NULL);
    const int64_t points[] = {12, 10, 4, 11};
    halo_loop *loop = test->loop;
    halo_field *u = test->fields[U];
    halo_probe *probe = NULL;
    const halo_status bad = HALO_ERROR_ARGUMENT;
    assert_refused(halo_probe_create(&probe, loop, u, points, 2, 1), bad,
                   "point 1 lies outside the grid: counting from 0, it has x = 4, y = 11, but");
    assert_refused(halo_probe_create(&probe, loop, u, points, 0, 1), bad, "at least one point");
    assert_refused(halo_probe_create(&probe, loop, u, NULL, 1, 1), bad, "points is NULL");
    assert_refused(halo_probe_create(&probe, loop, NULL, points, 1, 1), bad, "field is NULL");
    assert_refused(halo_probe_create(&probe, NULL, u, points, 1, 1), bad, "loop is NULL");
    assert_refused(halo_probe_create(NULL, loop, u, points, 1, 1), bad, "probe is NULL");
    assert_refused(halo_probe_create(&probe, other->loop, u, points, 1, 1), bad, "another context");
    assert_refused(halo_probe_create(&probe, loop, u, points, UINT64_MAX, 1), HALO_ERROR_LIMIT,
                   "beyond the limit");
    assert_null(probe);
    assert_refused(halo_probe_read(NULL, NULL, false), bad, "probe is NULL");
    assert_refused(halo_probe_get_info(NULL, NULL), bad, "probe is NULL");
    rig_run_and_check(test, 2);
    rig_free(other);
    rig_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rows_match_the_model),
        cmocka_unit_test(test_rows_on_out_of_order_queues),
        cmocka_unit_test(test_a_destroyed_probe_leaves_the_others),
        cmocka_unit_test(test_a_long_run),
        cmocka_unit_test(test_bad_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
