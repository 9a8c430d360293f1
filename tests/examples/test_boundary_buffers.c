#include "reference.h"

#define PROGRAM "\"$BIN/boundary_buffers\""

static void it_runs_on_any_number_of_devices(void **state)
{
    (void)state;
    expect_exit(0, PROGRAM);
    expect_text("ok: all 4 arrays of each part arrived in each of 100 steps");
    expect_exit(0, "HALO_DEVICES=0 " PROGRAM " 3");
    expect_text("part 1 sends to part 0");
    expect_exit(0, "HALO_CONTEXT_PER_DEVICE=1 " PROGRAM " 3");
    expect_text("arrived in each of 3 steps");
    expect_exit(1, PROGRAM " many");
    expect_text("not 'many'");
}

static long migrations_in(int steps)
{
    expect_exit(0,
                "HALO_TRANSPORT=staged " CHECKED " --stats --shuffle %d -- " PROGRAM " %d >out; "
                "status=$?; echo parts $(grep -c 'sends to' out); exit $status",
                steps, steps);
    return number_after("clEnqueueMigrateMemObjects ");
}

static void each_consumer_migrates_once_a_step(void **state)
{
    (void)state;
    skip_without_checker();
    expect_exit(0, "if " PROGRAM " 1 | grep NVIDIA; then echo 'scenario skipped: "
                   "on NVIDIA, migrations that move nothing are left out'; fi");
    const long in_five = migrations_in(5);
    const long in_twelve = migrations_in(12);
    const long parts = number_after("parts ");
    assert_true(parts >= 2);
    assert_int_equal(in_twelve - in_five, parts * (12 - 5));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_runs_on_any_number_of_devices),
        cmocka_unit_test(each_consumer_migrates_once_a_step),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
