/* Seeded random loops against the host model. */
#include "rig.h"
#include "user_work.h"

#include <stdlib.h>
#include <string.h>

static uint64_t seed_of(uint64_t family, uint64_t round)
{
    return (test_seed() * 10 + family) * 100000 + round;
}

static uint64_t rounds(void)
{
    return test_cases(24);
}

static void change_a_salt(rig *test, test_random *random)
{
    const uint32_t index = random_between(random, 0, scenario_op_count(&test->host.spec) - 1);
    const op *step = &test->host.spec.ops[index];
    if (step->kind == OP_MIX && !step->takes_step) {
        assert_ok(rig_set_salt(test, index, random_next(random)));
    }
}

/* Runs of random lengths, with the user's changes between them, and not always a read that would
 * wait. */
static void exercise(rig *test, uint64_t seed)
{
    test_random random = {seed};
    /* The one refusal that the generator does not steer clear of. */
    if (halo_loop_run(test->loop, 0) != HALO_OK &&
        strstr(halo_last_error(), "is thinner than") != NULL) {
        rig_free(test);
        return;
    }
    for (uint32_t run = 0; run < 4; run++) {
        const uint32_t steps = random_between(&random, 0, random_one_in(&random, 2) ? 2 : 7);
        if (random_one_in(&random, 2)) {
            rig_run_and_check(test, steps);
        } else {
            assert_ok(rig_run(test, steps));
        }
        change_a_salt(test, &random);
        if (random_one_in(&random, 3)) {
            const field_name field = (field_name)random_between(&random, 0, MAX_FIELDS - 1);
            assert_ok(rig_rewrite(test, field, random_next(&random)));
        }
    }
    rig_run_and_check(test, random_between(&random, 1, 4));
    rig_free(test);
}

static void test_loops_match_the_model(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < rounds(); round++) {
        scenario spec = random_scenario(seed_of(0, round), 1);
        spec.loop.replay = round % 3 == 0;
        exercise(rig_start(&spec, NULL), seed_of(1, round));
    }
}

static void test_deep_loops_match_the_model(void **state)
{
    (void)state;
    for (uint32_t round = 0; round < rounds(); round++) {
        scenario spec = random_scenario(seed_of(2, round), 2 + round % 3);
        spec.loop.replay = round % 3 == 0;
        exercise(rig_start(&spec, NULL), seed_of(3, round));
    }
}

/* Few random loops can run in slabs, so this looks for those with one exchange at most, and makes
 * them tall. */
static void test_loops_in_slabs_match_the_model(void **state)
{
    (void)state;
    assert_int_equal(setenv("HALO_SCHEDULE", "slabs", 1), 0);
    for (uint64_t round = 0, found = 0; found < rounds() / 4; round++) {
        scenario spec = random_scenario(seed_of(6, round), 1);
        uint32_t exchanges = 0;
        for (uint32_t i = 0; i < scenario_op_count(&spec); i++) {
            exchanges += spec.ops[i].kind == OP_EXCHANGE;
        }
        assert_in_range(round, 0, 400 * rounds());
        if (exchanges > 1 || spec.grid.size[2] == 0 || spec.grid.split[2] > 2) {
            continue;
        }
        spec.grid.size[2] += (uint64_t)spec.grid.split[2] * 6 * (spec.ghost + 1);
        spec.plan.poison = spec.loop.no_overlap = false;
        spec.components = 1;
        rig *test = rig_start(&spec, NULL);
        found += halo_loop_run(test->loop, 0) == HALO_OK &&
                 strstr(rig_loop_info(test).description, "Schedule: slabs") != NULL;
        exercise(test, seed_of(7, round));
    }
    assert_int_equal(unsetenv("HALO_SCHEDULE"), 0);
}

static void test_loops_on_out_of_order_queues(void **state)
{
    (void)state;
    /* Odd seeds let two parts share each queue. */
    halo_context *context = context_on_out_of_order_queues(4, test_seed() % 2 == 0 ? 4 : 2);
    uint32_t done = 0;
    for (uint64_t round = 0; done < 8; round++) {
        scenario spec = random_scenario(seed_of(4, round), 1);
        spec.loop.replay = done % 4 == 0;
        if (spec.parts == 4) {
            exercise(rig_start(&spec, context), seed_of(5, round));
            done++;
        }
    }
    scenario deep = stencil_scenario(4, 13, 11, 0);
    deep.ghost = deep.loop.exchange_every = 3;
    scenario_set_edges(&deep, EDGE_ODD);
    rig *test = rig_start(&deep, context);
    rig_run_and_check(test, 7);
    rig_free(test);
    halo_context_destroy(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_loops_match_the_model),
        cmocka_unit_test(test_deep_loops_match_the_model),
        cmocka_unit_test(test_loops_in_slabs_match_the_model),
        cmocka_unit_test(test_loops_on_out_of_order_queues),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
