/* All of a plan's options together. HALO_TEST_CASE=N runs case N alone; HALO_TEST_CASES=N runs N
 * cases per test. */
#include "groups.h"
#include "model/generate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct scenario {
    model_grid grid;
    model_field fields[MAX_RANDOM_FIELDS];
    uint32_t field_count;
    plan_recipe recipe;
} scenario;

typedef struct family {
    bool reverse, explicit_copies;
    uint64_t cases;
} family;

static uint64_t unfinished_case;

static void create_fields(scenario *made, const family *kind, test_random *random)
{
    uint64_t ghost_counts[MAX_TEST_PARTS];
    for (uint32_t part = 0; part < made->grid.part_count; part++) {
        ghost_counts[part] =
            random_between(random, 0, range_count(made->grid.blocks[part]) > 0 ? 12 : 0);
    }
    halo_field_desc shape = random_field_desc(false, random);
    if (made->grid.dimensions == 1 && random_one_in(random, 2)) {
        shape = (halo_field_desc){.ghost_counts = ghost_counts};
    }
    made->field_count = random_between(random, 1, random_one_in(random, 4) ? MAX_RANDOM_FIELDS : 2);
    for (uint32_t i = 0; i < made->field_count; i++) {
        halo_field_desc desc = random_field_desc(kind->reverse, random);
        if (kind->reverse && desc.type == HALO_FLOAT64 &&
            skips_for_lack_of_doubles(made->grid.context, "a field of them")) {
            desc.type = HALO_INT64;
        }
        if (kind->explicit_copies) {
            memcpy(desc.ghost, shape.ghost, sizeof desc.ghost);
            memcpy(desc.staggered, shape.staggered, sizeof desc.staggered);
            desc.ghost_counts = shape.ghost_counts;
        }
        const uint64_t layout_seed = random_layout_seed(random);
        desc.host_visible = desc.host_visible && layout_seed == 0;
        made->fields[i] = model_field_create(&made->grid, desc, layout_seed);
    }
}

static void choose_options(scenario *made, const family *kind, test_random *random)
{
    halo_plan_desc *desc = &made->recipe.desc;
    desc->corners = random_one_in(random, 2);
    desc->loopback = random_one_in(random, 3);
    if (kind->reverse) {
        desc->reverse = (halo_op)random_between(random, HALO_OP_SUM, HALO_OP_MAX);
    } else {
        desc->poison = random_one_in(random, 3);
    }
    if (kind->explicit_copies) {
        add_random_copies(&made->recipe, &made->fields[0], random);
    } else if (random_one_in(random, 2)) {
        add_random_subsets(&made->recipe, made->fields, made->field_count, random);
    }
    if (!kind->reverse && random_one_in(random, 2)) {
        add_random_fills(&made->recipe, made->fields, made->field_count, random);
    }
}

static void check_case(const family *kind, uint64_t number)
{
    static const uint32_t part_counts[] = {1, 2, 4, 4, 6};
    test_random random = {number};
    const uint32_t part_count = part_counts[random_between(&random, 0, COUNT_OF(part_counts) - 1)];
    const bool unordered = part_count == 4 && random_one_in(&random, 2);
    halo_context *context = unordered ? unordered_context(part_count) : shared_context(part_count);
    const uint32_t features = MAYBE_EMPTY_PARTS | (number % 3 == 0 ? WITH_GAPS : 0);
    scenario made = {.grid = random_grid(context, part_count, features, &random)};
    create_fields(&made, kind, &random);
    choose_options(&made, kind, &random);

    const model_plan plan = model_plan_create(made.fields, made.field_count, made.recipe.desc);
    const ordering order = (ordering)random_between(&random, 0, ORDERING_COUNT - 1);
    run exchanges = run_open(&plan, made.fields, order, number);
    exchanges.peeks = random_one_in(&random, 2);
    for (int step = 0; step < 3; step++) {
        run_begin(&exchanges);
        run_end(&exchanges);
    }
    run_check(&exchanges);

    halo_grid_destroy(made.grid.grid);
    for (uint32_t i = 0; i < made.field_count; i++) {
        model_field_destroy(&made.fields[i]);
    }
    halo_plan_destroy(plan.plan);
}

static uint64_t number_from(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);
    return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

static void check_family(family kind)
{
    const uint64_t only = number_from("HALO_TEST_CASE", 0);
    const uint64_t first = only != 0 ? only : 1000000 * test_seed() + 1;
    const uint64_t count = only != 0 ? 1 : number_from("HALO_TEST_CASES", kind.cases);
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

int test_random_plans(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_grid_exchanges, name_unfinished_case),
        cmocka_unit_test_teardown(random_reverse_exchanges, name_unfinished_case),
        cmocka_unit_test_teardown(random_explicit_copies, name_unfinished_case),
        cmocka_unit_test_teardown(random_reversed_copies, name_unfinished_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
