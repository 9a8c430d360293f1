/* All of a plan's options together. HALO_TEST_CASE=N runs case N alone; HALO_TEST_CASES=N runs N
 * cases per test. */
#include "groups.h"
#include "model/generate.h"

#include <inttypes.h>

static uint64_t unfinished_case;

static void check_case(const family *kind, uint64_t number)
{
    static const uint32_t part_counts[] = {1, 2, 4, 4, 6};
    test_random random = {number};
    const uint32_t part_count = part_counts[random_between(&random, 0, COUNT_OF(part_counts) - 1)];
    const bool unordered = part_count == 4 && random_one_in(&random, 2);
    halo_context *context = unordered ? unordered_context(part_count) : shared_context(part_count);
    scenario made;
    random_scenario(&made, context, kind, &random);

    const model_plan plan = model_plan_create(made.fields, made.field_count, made.recipe.desc);
    const ordering order = (ordering)random_between(&random, 0, ORDERING_COUNT - 1);
    run exchanges = run_open(&plan, made.fields, order, number);
    exchanges.peeks = random_one_in(&random, 2);
    for (int step = 0; step < 3; step++) {
        run_begin(&exchanges);
        run_end(&exchanges);
    }
    run_check(&exchanges);

    scenario_destroy(&made);
    halo_plan_destroy(plan.plan);
}

static void check_family(family kind)
{
    const uint64_t only = number_in_environment("HALO_TEST_CASE", 0);
    const uint64_t first = only != 0 ? only : 1000000 * test_seed() + 1;
    const uint64_t count = only != 0 ? 1 : test_cases(kind.cases);
    for (unfinished_case = first; unfinished_case < first + count; unfinished_case++) {
        check_case(&kind, unfinished_case);
    }
    unfinished_case = 0;
}

static int name_unfinished_case(void **state)
{
    (void)state;
    if (unfinished_case != 0) {
        print_error("stopped in HALO_TEST_CASE=%" PRIu64 "\n", unfinished_case);
    }
    return 0;
}

static void random_grid_exchanges(void **state)
{
    (void)state;
    check_family((family){.cases = 40});
}

static void random_reverse_exchanges(void **state)
{
    (void)state;
    check_family((family){.reverse = true, .cases = 15});
}

static void random_explicit_copies(void **state)
{
    (void)state;
    check_family((family){.explicit_copies = true, .cases = 15});
}

static void random_reversed_copies(void **state)
{
    (void)state;
    check_family((family){.reverse = true, .explicit_copies = true, .cases = 10});
}

static void random_fills_among_gaps(void **state)
{
    (void)state;
    check_family((family){.gaps = true, .cases = 15});
    check_family((family){.gaps = true, .reverse = true, .cases = 10});
}

static void random_redistributions(void **state)
{
    (void)state;
    check_family((family){.redistribute = true, .cases = 15});
}

int test_random_plans(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_grid_exchanges, name_unfinished_case),
        cmocka_unit_test_teardown(random_reverse_exchanges, name_unfinished_case),
        cmocka_unit_test_teardown(random_explicit_copies, name_unfinished_case),
        cmocka_unit_test_teardown(random_reversed_copies, name_unfinished_case),
        cmocka_unit_test_teardown(random_fills_among_gaps, name_unfinished_case),
        cmocka_unit_test_teardown(random_redistributions, name_unfinished_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
