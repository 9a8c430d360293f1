#include "steps.h"

#include <stdlib.h>

static const char *const styles[] = {"shells", "slabs", "shells", "whole"};

/* Three parts need a tree, and sixteen a pair above it. */
static void random_steps_match_the_model(void **state)
{
    (void)state;
    static const uint32_t part_counts[] = {1, 2, 3, 4, 2, 1, 4, 2, 3, 2, 16};
    for (uint64_t number = 0; number < test_cases(16); number++) {
        assert_int_equal(setenv("HALO_SCHEDULE", styles[number % COUNT_OF(styles)], 1), 0);
        check_random_step(shared_context(part_counts[number % COUNT_OF(part_counts)]),
                          100000 * test_seed() + number);
    }
}

static void totals_cross_a_tree_of_two_levels(void **state)
{
    (void)state;
    halo_context *context = NULL;
    const halo_context_desc desc = test_context_desc(18);
    assert_ok(halo_context_create(&context, &desc));
    check_random_step(context, test_seed());
    halo_context_destroy(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_steps_match_the_model),
                                       cmocka_unit_test(totals_cross_a_tree_of_two_levels)};
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
