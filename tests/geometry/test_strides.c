/* Which offsets nested loops reach. It needs no device. */
#include "geometry/strides.h"
#include "support.h"

#include <string.h>

enum {
    LOOPS = 4,
    MOST_EXTENT = 4,
    MOST_STRIDE = 12,
    SPAN = LOOPS * MOST_EXTENT * MOST_STRIDE
};

static void visit_all(const hl_strided_loop loops[LOOPS], bool reached[SPAN])
{
    int64_t passes = 1;
    for (int i = 0; i < LOOPS; i++) {
        passes *= loops[i].extent;
    }
    for (int64_t pass = 0; pass < passes; pass++) {
        int64_t offset = 0;
        for (int64_t i = 0, rest = pass; i < LOOPS; rest /= loops[i++].extent) {
            offset += rest % loops[i].extent * loops[i].stride[0];
        }
        reached[offset] = true;
    }
}

static void random_loops_reach_what_they_visit(void **state)
{
    (void)state;
    test_random random = {7};
    for (int round = 0; round < 500; round++) {
        hl_strided_loop loops[LOOPS];
        bool reached[SPAN] = {false};
        for (int i = 0; i < LOOPS; i++) {
            loops[i] = (hl_strided_loop){.extent = random_between(&random, 0, MOST_EXTENT)};
            loops[i].stride[0] = random_between(&random, 0, MOST_STRIDE);
        }
        visit_all(loops, reached);
        for (int64_t offset = -2; offset < SPAN; offset++) {
            hl_strided_loop copy[LOOPS];
            memcpy(copy, loops, sizeof copy);
            assert_int_equal(hl_loops_may_reach(copy, LOOPS, offset),
                             offset >= 0 && reached[offset]);
        }
    }
}

/* No odd offset is reached. Equal strides show that at once, and unequal ones not in time. */
static void a_long_search_ends_on_the_safe_side(void **state)
{
    (void)state;
    const int64_t many = 1 << 30;
    hl_strided_loop alike[] = {{many, {4}}, {many, {4}}};
    hl_strided_loop unlike[] = {{many, {4}}, {many, {6}}};
    assert_false(hl_loops_may_reach(alike, 2, many + 1));
    assert_true(hl_loops_may_reach(unlike, 2, many + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_loops_reach_what_they_visit),
        cmocka_unit_test(a_long_search_ends_on_the_safe_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
