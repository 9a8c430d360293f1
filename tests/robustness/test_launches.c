/* The launches that a step's sums and shells take. */
#include "rig.h"
#include "shim.h"

#include <stdlib.h>

static void expect_launches_of_a_sum(const char *source, uint32_t arg_count, uint32_t launches,
                                     uint32_t arguments)
{
    halo_grid *grid = NULL;
    halo_loop *loop = NULL;
    halo_reduction *cells = NULL;
    assert_ok(halo_grid_create(&grid, shared_context(1),
                               &(halo_grid_desc){sizeof(halo_grid_desc), .size = {40}}));
    assert_ok(halo_loop_create(&loop, grid, NULL));
    assert_ok(halo_reduction_create(&cells, shared_context(1)));
    const halo_arg args[] = {{HALO_ARG_SUM, .value = cells}, {HALO_ARG_RESULT, .value = cells}};
    const halo_kernel_desc kernel = {sizeof kernel, source, "count", args, .arg_count = arg_count};
    assert_ok(halo_loop_add_kernel(loop, &kernel));
    assert_ok(halo_loop_run(loop, 1));
    shim_start(0);
    assert_ok(halo_loop_run(loop, 6));
    shim.active = false;
    assert_int_equal(shim_count("clEnqueueNDRange", NULL), launches);
    assert_int_equal(shim_count("clSetKernelArg", NULL), arguments);
    double result = 0;
    assert_ok(halo_reduction_get(cells, false, &result));
    assert_true(result == 40);
    halo_reduction_destroy(cells);
    halo_loop_destroy(loop);
    halo_grid_destroy(grid);
}

#define COUNTING(more)                                                                             \
    "kernel void count(halo_launch launch, halo_sum cells" more ")\n"                              \
    "{ halo_contribute(cells, 1.0f * halo_locate(launch).count); }"

static void test_a_lone_sum_takes_one_launch_and_no_arguments(void **state)
{
    (void)state;
    /* Each run passes the tally again, twice to the kernel and once to the completion. */
    expect_launches_of_a_sum(COUNTING(", halo_result last"), 2, 2 * 6, 3);
}

static void test_a_sum_that_no_kernel_reads_is_made_in_the_last_step(void **state)
{
    (void)state;
    expect_launches_of_a_sum(COUNTING(""), 1, 6 + 1, 3);
}

static void test_a_shell_on_all_sides_is_one_launch(void **state)
{
    (void)state;
    assert_int_equal(setenv("HALO_TILE", "2x1x2", 1), 0);
    assert_int_equal(setenv("HALO_SCHEDULE", "shells", 1), 0);
    scenario spec = stencil_scenario(1, 70, 12, 12);
    spec.plan.loopback = spec.loop.runs_continue = true;
    spec.loop.x_shell = 16;
    rig *test = rig_start(&spec, NULL);
    /* From the second run on, each finds its first exchange under way. */
    rig_run_and_check(test, 1);
    rig_run_and_check(test, 1);
    uint32_t launches[2];
    for (uint32_t more = 0; more < 2; more++) {
        shim_start(0);
        rig_run(test, 2 + more);
        shim.active = false;
        launches[more] = shim_count("clEnqueueNDRange", NULL);
    }
    rig_run_and_check(test, 1);
    assert_contains(rig_loop_info(test).description, "without [16,48)x[1,11)x[2,10)");
    /* The other is the interior. */
    assert_int_equal(launches[1] - launches[0], 2);
    rig_free(test);
    assert_int_equal(unsetenv("HALO_TILE"), 0);
    assert_int_equal(unsetenv("HALO_SCHEDULE"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_lone_sum_takes_one_launch_and_no_arguments),
        cmocka_unit_test(test_a_sum_that_no_kernel_reads_is_made_in_the_last_step),
        cmocka_unit_test(test_a_shell_on_all_sides_is_one_launch),
    };
    return cmocka_run_group_tests(tests, NULL, shim_drop_cache);
}
