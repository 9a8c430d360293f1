/* Each solver checks itself against physics. These tests add that its result depends neither on
 * the split, nor on the transport, nor on the order in which commands happen to run. */
#include "shell.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const transports[] = {"migrate", "staged", "mapped", "copy", "auto"};
enum {
    TRANSPORTS = sizeof transports / sizeof transports[0]
};

static long run(const char *problem, const char *options)
{
    expect_exit(0, "\"$SOLVER\" %s %s", problem, options);
    return number_after("checksum ");
}

/* Runs with poisoned ghosts and a seed of its own, under halo-check where that is built. */
static long run_checked(const char *problem, const char *split, int transport)
{
    static int seed;
    char checker[64] = "";
    if (getenv("CHECK") != NULL) {
        snprintf(checker, sizeof checker, "\"$CHECK\" --shuffle %d --", ++seed);
    } else {
        print_message("halo-check is not built: skipped looking for races\n");
    }
    expect_exit(0, "HALO_POISON=1 %s \"$SOLVER\" %s --split %s --transport %s", checker, problem,
                split, transports[transport]);
    return number_after("checksum ");
}

static long run_with_a_context_per_device(const char *problem, const char *split)
{
    expect_exit(0, "HALO_CONTEXT_PER_DEVICE=1 \"$SOLVER\" %s --split %s", problem, split);
    return number_after("checksum ");
}

static void expect_one_result(const char *problem, const char *const splits[TRANSPORTS])
{
    const long expected = run(problem, "--parts 1");
    for (int i = 0; i < TRANSPORTS; i++) {
        assert_int_equal(run_checked(problem, splits[i], i), expected);
    }
    assert_int_equal(run_with_a_context_per_device(problem, splits[0]), expected);
}

static void expect_refusal(const char *options, const char *cause)
{
    expect_exit(1, "\"$SOLVER\" %s", options);
    expect_text(cause);
}

/* An odd size makes blocks start and end in the middle of a work-item's pair of cells. */
static const char *const cube_splits[TRANSPORTS] = {"2x2x2", "3x1x1", "1x2x2", "2x1x3", "1x1x2"};

static void lbm_agrees_in_floats(void **state)
{
    (void)state;
    expect_one_result("--size 17 --steps 3", cube_splits);
}

static void lbm_agrees_in_halves(void **state)
{
    (void)state;
    const char *problem = "--size 17 --steps 3 --storage half";
    const long expected = run(problem, "--parts 1");
    assert_int_equal(run_checked(problem, "2x2x2", 1), expected);
    assert_int_equal(run(problem, "--split 3x2 --transport copy --no-overlap"), expected);
    assert_int_not_equal(run(problem, "--parts 1 --steps 4"), expected);
}

static void lbm_sends_only_what_streams_across(void **state)
{
    (void)state;
    run("--size 16 --steps 1", "--split 2x2x2 --transport copy");
    const int per_block = 6 * 8 * 8 * 5 + 12 * 8 * 1;
    const long needed = 8L * per_block * (long)sizeof(float);
    /* Messages may be padded for alignment; a sixth population would add a fifth. */
    assert_in_range(number_after("messages, "), needed, needed + needed / 10);
}

static void lbm_refuses_bad_options(void **state)
{
    (void)state;
    expect_refusal("--storage double", "--storage needs float or half");
    expect_refusal("--size 15", "--size needs a whole number from 16");
    expect_refusal("--split 2x0", "--split needs");
    expect_refusal("--steps", "--steps needs a value");
    expect_refusal("--speed 2", "unknown option '--speed'");
    expect_refusal("--size 16 --transport pigeon", "pigeon");
}

static void fdtd_agrees(void **state)
{
    (void)state;
    const char *problem = "--size 9 --periods 1";
    expect_one_result(problem, cube_splits);
    assert_int_not_equal(run(problem, "--parts 1"), run(problem, "--parts 1 --periods 2"));
}

/* Dot products round differently for each split, so only one split's runs share their bits. */
static void retrofit_agrees(void **state)
{
    (void)state;
    const char *problem = "--size 7", *label = "error at size 14: ";
    run(problem, "--parts 1");
    const long error = number_after(label);
    run(problem, "--split 1x7 --transport copy");
    assert_in_range(number_after(label), error - error / 200, error + error / 200);
    const long expected = run(problem, "--split 2x2 --transport copy");
    assert_in_range(number_after(label), error - error / 200, error + error / 200);
    for (int i = 0; i < TRANSPORTS; i++) {
        assert_int_equal(run_checked(problem, "2x2", i), expected);
    }
    assert_int_equal(run_with_a_context_per_device(problem, "2x2"), expected);
}

static void retrofit_refuses_bad_splits(void **state)
{
    (void)state;
    expect_refusal("--split 1x1x2", "an axis that this grid lacks");
    expect_refusal("--split 1024x1024", "more than 1024 parts");
}

static void retrofit_follows_halo_devices(void **state)
{
    (void)state;
    expect_exit(0, "HALO_DEVICES=0,0,0 \"$SOLVER\" --size 7");
    expect_text("part 2: ");
    expect_no_text("part 3: ");
    expect_exit(1, "HALO_DEVICES=999 \"$SOLVER\"");
    expect_text("HALO_DEVICES names device 999");
}

static void mesh_agrees(void **state)
{
    (void)state;
    expect_one_result("--size 13 --steps 10", (const char *const[]){"7", "5", "4", "3", "2"});
}

/* Some parts then own no edge, and some links run one way only. */
static void mesh_agrees_with_a_node_per_part(void **state)
{
    (void)state;
    const char *problem = "--size 3 --steps 10";
    assert_int_equal(run_checked(problem, "9", 0), run(problem, "--parts 1"));
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: SOLVER=path/to/lbm test_solvers 'lbm_*'\n");
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lbm_agrees_in_floats),
        cmocka_unit_test(lbm_agrees_in_halves),
        cmocka_unit_test(lbm_sends_only_what_streams_across),
        cmocka_unit_test(lbm_refuses_bad_options),
        cmocka_unit_test(fdtd_agrees),
        cmocka_unit_test(retrofit_agrees),
        cmocka_unit_test(retrofit_refuses_bad_splits),
        cmocka_unit_test(retrofit_follows_halo_devices),
        cmocka_unit_test(mesh_agrees),
        cmocka_unit_test(mesh_agrees_with_a_node_per_part),
    };
    cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
