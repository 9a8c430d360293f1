/* Sums and dot products are exact: long arithmetic gives the same. */
#include "steps.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    WIDTH = 75,
    HEIGHT = 12,
    CELLS = WIDTH * HEIGHT
};

static bool can_test(halo_type type)
{
    return type == HALO_FLOAT32 || !skips_for_lack_of_doubles(shared_context(1), "exact doubles");
}

/* Without `b` it is a sum. */
static void expect_on_any_split(halo_type type, const double *a, const double *b, double expected)
{
    for (uint32_t parts = 1; parts <= 4; parts++) {
        halo_grid *grid = NULL;
        const halo_grid_desc desc = {sizeof desc, {WIDTH, HEIGHT}, .split = {1 + (parts % 2 == 0)}};
        assert_ok(halo_grid_create(&grid, shared_context(parts), &desc));
        halo_field *first = field_of(grid, type, a, CELLS);
        halo_field *second = b != NULL ? field_of(grid, type, b, CELLS) : NULL;
        halo_scalar result;
        assert_ok(
            halo_field_reduce(first, b != NULL ? HALO_OP_DOT : HALO_OP_SUM, second, 0, &result));
        assert_same(result.f64, expected);
        halo_field_destroy(first);
        halo_field_destroy(second);
        halo_grid_destroy(grid);
    }
}

typedef struct known_sum {
    halo_type type;
    double terms[4], sum;
} known_sum;

static void hard_sums_give_their_known_values(void **state)
{
    (void)state;
    static const known_sum cases[] = {
        {HALO_FLOAT64, {1e16, 1, -1e16, 1}, 2},
        {HALO_FLOAT64, {1, -1, -0.0}, 0},
        {HALO_FLOAT64, {DBL_MAX, DBL_MAX, -DBL_MAX}, DBL_MAX},
        {HALO_FLOAT64, {-DBL_MAX, -DBL_MAX}, -INFINITY},
        {HALO_FLOAT64, {DBL_MAX, 0x1p970}, INFINITY},
        {HALO_FLOAT64, {DBL_MAX, 0x1p970, -DBL_TRUE_MIN}, DBL_MAX},
        {HALO_FLOAT64, {DBL_MAX, DBL_TRUE_MIN, -DBL_MAX}, DBL_TRUE_MIN},
        {HALO_FLOAT64, {-DBL_MIN, DBL_TRUE_MIN}, DBL_TRUE_MIN - DBL_MIN},
        {HALO_FLOAT64, {1, 0x1p-53}, 1},
        {HALO_FLOAT64, {1, 0x1p-53, DBL_TRUE_MIN}, 1 + 0x1p-52},
        {HALO_FLOAT64, {-1, -0x1p-52, -0x1p-53}, -1 - 0x1p-51},
        {HALO_FLOAT64, {INFINITY, -DBL_MAX, -DBL_MAX}, INFINITY},
        {HALO_FLOAT64, {INFINITY, -INFINITY}, NAN},
        {HALO_FLOAT64, {1, NAN}, NAN},
        {HALO_FLOAT32, {0x1p60, 1, -0x1p60, 1}, 2},
        {HALO_FLOAT32, {FLT_MAX, FLT_MAX}, 2.0 * FLT_MAX},
        {HALO_FLOAT32, {FLT_MAX, -FLT_TRUE_MIN, -FLT_MAX}, -FLT_TRUE_MIN},
        {HALO_FLOAT32, {-INFINITY, 1}, -INFINITY},
        {HALO_FLOAT32, {-INFINITY, INFINITY}, NAN},
        {HALO_FLOAT32, {NAN}, NAN},
    };
    for (const known_sum *known = cases; known < cases + COUNT_OF(cases); known++) {
        /* The terms lie side by side, and then far apart. */
        for (size_t gap = 1; gap < CELLS / 3 && can_test(known->type); gap += 297) {
            double values[CELLS] = {0};
            for (size_t t = 0; t < COUNT_OF(known->terms); t++) {
                values[t * gap] = known->terms[t];
            }
            expect_on_any_split(known->type, values, NULL, known->sum);
        }
    }
}

static void products_are_not_rounded(void **state)
{
    (void)state;
    expect_on_any_split(HALO_FLOAT32, (double[CELLS]){FLT_TRUE_MIN, FLT_MAX, FLT_MAX},
                        (double[CELLS]){FLT_TRUE_MIN, FLT_MAX, -FLT_MAX}, 0x1p-298);
    expect_on_any_split(HALO_FLOAT32, (double[CELLS]){INFINITY}, (double[CELLS]){0}, NAN);
    expect_on_any_split(HALO_FLOAT32, (double[CELLS]){INFINITY}, (double[CELLS]){-FLT_TRUE_MIN},
                        -INFINITY);
    if (can_test(HALO_FLOAT64)) {
        expect_on_any_split(HALO_FLOAT64, (double[CELLS]){1 + 0x1p-52, 1},
                            (double[CELLS]){1 - 0x1p-52, -1}, -0x1p-104);
        expect_on_any_split(HALO_FLOAT64, (double[CELLS]){1e200}, (double[CELLS]){-1e200},
                            -INFINITY);
    }
}

/* The second half cancels most of the first, so that the small terms decide. */
static void check_random_values(halo_type type, bool is_dot, test_random *random)
{
    const bool single = type == HALO_FLOAT32;
    const int least = single ? -149 : is_dot ? -480 : -1074;
    const int greatest = single ? 127 : is_dot ? 500 : 1023;
    const int span =
        random_one_in(random, 2) ? greatest - least : (int)random_between(random, 0, 70);
    const int low = least + (int)random_between(random, 0, (uint32_t)(greatest - least - span));
    double a[CELLS];
    double b[CELLS];
    long_sum *sum = allocate(1, sizeof *sum);
    for (size_t i = 0; i < CELLS; i++) {
        const bool cancels = i >= CELLS / 2 && fabs(a[CELLS - 1 - i]) > ldexp(1, low + span / 4);
        a[i] = cancels ? -a[CELLS - 1 - i]
                       : random_number(random, low, low + span / (i < CELLS / 2 ? 1 : 4), single);
        b[i] = cancels ? b[CELLS - 1 - i] : random_number(random, low, low + span, single);
        add_product(sum, a[i], is_dot ? b[i] : 1);
    }
    expect_on_any_split(type, a, is_dot ? b : NULL, nearest_double(sum));
    free(sum);
}

static void random_values_match_long_arithmetic(void **state)
{
    (void)state;
    test_random random = {test_seed()};
    for (int number = 0; number < 40; number++) {
        const halo_type type = number % 2 == 0 ? HALO_FLOAT32 : HALO_FLOAT64;
        if (can_test(type)) {
            check_random_values(type, number % 4 >= 2, &random);
        }
    }
}

/* Many work-groups share these, whose sizes rise and fall through most of the type's range. */
static void a_large_bell_curve_matches_long_arithmetic(void **state)
{
    (void)state;
    const size_t count = (size_t)1021 * 67;
    double *values = allocate(count, sizeof *values);
    halo_grid *grid = NULL;
    assert_ok(halo_grid_create(&grid, shared_context(1),
                               &(halo_grid_desc){sizeof(halo_grid_desc), .size = {1021, 67}}));
    for (halo_type type = HALO_FLOAT32; type <= HALO_FLOAT64 && can_test(type); type++) {
        long_sum *sums = allocate(2, sizeof *sums);
        for (size_t i = 0; i < count; i++) {
            const double x = 2 * (double)i / (double)count - 1;
            values[i] =
                type == HALO_FLOAT32 ? (float)(x * exp(-100 * x * x)) : x * exp(-300 * x * x);
            add_product(&sums[0], values[i], 1);
            add_product(&sums[1], values[i], values[i]);
        }
        halo_field *field = field_of(grid, type, values, count);
        halo_scalar result;
        assert_ok(halo_field_reduce(field, HALO_OP_SUM, NULL, 0, &result));
        assert_same(result.f64, nearest_double(&sums[0]));
        assert_ok(halo_field_reduce(field, HALO_OP_DOT, field, 0, &result));
        assert_same(result.f64, nearest_double(&sums[1]));
        halo_field_destroy(field);
        free(sums);
    }
    halo_grid_destroy(grid);
    free(values);
}

/* The last step finds whatever the others have left in the tallies. */
static void expect_of_a_loop(halo_context *context, halo_grid *grid, halo_field *field,
                             const char *name, const double expected[3])
{
    halo_loop *loop = NULL;
    halo_reduction *reductions[3];
    for (int r = 0; r < 3; r++) {
        assert_ok(halo_reduction_create(&reductions[r], context));
    }
    const halo_arg args[] = {{HALO_ARG_UPDATE, .field = field},
                             {HALO_ARG_SUM, .value = reductions[0]},
                             {HALO_ARG_MIN, .value = reductions[1]},
                             {HALO_ARG_MAX, .value = reductions[2]}};
    const halo_kernel_desc kernel = kernel_named(name, args, COUNT_OF(args));
    assert_ok(halo_loop_create(&loop, grid, NULL));
    assert_ok(halo_loop_add_kernel(loop, &kernel));
    assert_ok(halo_loop_run(loop, 1));
    assert_ok(halo_loop_run(loop, 2));
    for (int r = 0; r < 3; r++) {
        double result = 0;
        assert_ok(halo_reduction_get(reductions[r], false, &result));
        assert_same(result, expected[r]);
        halo_reduction_destroy(reductions[r]);
    }
    halo_loop_destroy(loop);
}

/* There are enough work-groups to use every slot of a tally, by atomics and from registers. */
static void a_large_loop_matches_long_arithmetic(void **state)
{
    (void)state;
    const size_t count = (size_t)256 * 300;
    const bool single = !can_test(HALO_FLOAT64);
    test_random random = {test_seed()};
    double *values = allocate(count, sizeof *values);
    long_sum *sum = allocate(1, sizeof *sum);
    double expected[3] = {0};
    for (size_t i = 0; i < count; i++) {
        /* The second half cancels the first but for its small terms. */
        const bool cancels = i >= count / 2 && fabs(values[count - 1 - i]) > 0x1p-60;
        values[i] = cancels ? -values[count - 1 - i]
                            : random_number(&random, -120, i < count / 2 ? 120 : -60, single);
        add_product(sum, values[i], 1);
        expected[1] = fmin(expected[1], values[i]);
        expected[2] = fmax(expected[2], values[i]);
    }
    expected[0] = nearest_double(sum);
    halo_grid *grid = NULL;
    assert_ok(halo_grid_create(&grid, shared_context(1),
                               &(halo_grid_desc){sizeof(halo_grid_desc), .size = {256, 300}}));
    halo_field *field = field_of(grid, single ? HALO_FLOAT32 : HALO_FLOAT64, values, count);
    static const char *const tiles[] = {"plain", "1"};
    for (uint32_t t = 0; t < COUNT_OF(tiles); t++) {
        assert_int_equal(setenv("HALO_TILE", tiles[t], 1), 0);
        expect_of_a_loop(shared_context(1), grid, field, single ? "give_floats" : "give_doubles",
                         expected);
    }
    assert_int_equal(unsetenv("HALO_TILE"), 0);
    halo_field_destroy(field);
    halo_grid_destroy(grid);
    free(sum);
    free(values);
}

_Static_assert(HALO_OP_EXACT_SUM == HALO_OP_SUM && HALO_OP_EXACT_DOT == HALO_OP_DOT,
               "these are other names for the same ops");

static void extremes_order_the_two_zeros(void **state)
{
    (void)state;
    for (uint32_t parts = 1; parts <= 4; parts++) {
        halo_grid *grid = NULL;
        assert_ok(halo_grid_create(&grid, shared_context(parts),
                                   &(halo_grid_desc){sizeof(halo_grid_desc), .size = {4}}));
        halo_field *field = field_of(grid, HALO_FLOAT32, (double[]){0, -0.0, 0, -0.0}, 4);
        halo_scalar least;
        halo_scalar greatest;
        assert_ok(halo_field_reduce(field, HALO_OP_MIN, NULL, 0, &least));
        assert_ok(halo_field_reduce(field, HALO_OP_MAX, NULL, 0, &greatest));
        assert_true(least.f64 == 0 && signbit(least.f64));
        assert_int_equal(greatest.u64, 0);
        halo_field_destroy(field);
        halo_grid_destroy(grid);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hard_sums_give_their_known_values),
        cmocka_unit_test(products_are_not_rounded),
        cmocka_unit_test(random_values_match_long_arithmetic),
        cmocka_unit_test(a_large_bell_curve_matches_long_arithmetic),
        cmocka_unit_test(a_large_loop_matches_long_arithmetic),
        cmocka_unit_test(extremes_order_the_two_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
