/* Loops replayed from command buffers, and their fallback to plain launches. */
#include "rig.h"

static scenario replayed(void)
{
    scenario spec = stencil_scenario(4, 17, 14, 0);
    spec.field_count = MAX_FIELDS;
    spec.loop.replay = true;
    return spec;
}

static rig *start_replaying(const scenario *spec)
{
    if (!context_can_replay(shared_context(spec->parts))) {
        skip_because("the device lacks cl_khr_command_buffer");
    }
    return rig_start(spec, NULL);
}

/* Each part must replay something in each step but the first and last, which may be special. */
static void run_replayed(rig *test, uint64_t steps)
{
    const uint64_t before = rig_loop_info(test).replays;
    rig_run_and_check(test, steps);
    assert_in_range(rig_loop_info(test).replays - before, (steps - 2) * test->host.spec.parts,
                    UINT32_MAX);
}

static void test_steps_are_replayed_in_every_swap_phase(void **state)
{
    (void)state;
    scenario spec = replayed();
    /* Three buffers go round. */
    spec.ops[3] = (op){OP_SWAP, NEXT, .b = V};
    rig *test = start_replaying(&spec);
    run_replayed(test, 25);
    assert_ok(rig_rewrite(test, U, 9));
    run_replayed(test, 7);
    rig_free(test);
}

static void test_a_new_value_is_replayed_while_the_old_is_in_flight(void **state)
{
    (void)state;
    const scenario spec = replayed();
    rig *test = start_replaying(&spec);
    for (uint64_t salt = 1; salt < 5; salt++) {
        assert_ok(rig_run(test, 5));
        assert_ok(rig_set_salt(test, 1, salt));
    }
    run_replayed(test, 6);
    rig_free(test);
}

static void test_a_step_with_more_launches_than_one_buffer_holds(void **state)
{
    (void)state;
    scenario spec = replayed();
    for (uint32_t i = 3; i < MAX_OPS - 1; i++) {
        spec.ops[i] = (op){OP_MIX, i % 2 == 1 ? U : V, i % 2 == 1 ? V : U, .accumulates = true};
    }
    rig *test = start_replaying(&spec);
    run_replayed(test, 9);
    rig_free(test);
}

static void test_the_step_number_is_not_frozen(void **state)
{
    (void)state;
    scenario spec = replayed();
    spec.ops[3] = (op){OP_MIX, U, V, .accumulates = true, .takes_step = true};
    spec.ops[4] = (op){OP_MIX, V, U, .accumulates = true};
    rig *test = start_replaying(&spec);
    run_replayed(test, 9);
    run_replayed(test, 4);
    rig_free(test);
}

static void test_deep_halos_and_boundary_kernels_are_replayed(void **state)
{
    (void)state;
    scenario spec = replayed();
    scenario_set_edges(&spec, EDGE_KERNEL);
    spec.edges[1] = EDGE_EVEN;
    spec.ops[3] = spec.ops[2];
    spec.ops[2] = spec.ops[1];
    spec.ops[1] = (op){OP_BOUNDARY, .a = U};
    spec.ghost = spec.loop.exchange_every = 3;
    rig *test = start_replaying(&spec);
    rig_run_and_check(test, 14);
    rig_run_and_check(test, 5);
    assert_int_not_equal(rig_loop_info(test).replays, 0);
    rig_free(test);
}

static void test_nothing_is_replayed_unless_asked_for_and_possible(void **state)
{
    (void)state;
    for (uint32_t asked = 0; asked < 2; asked++) {
        scenario spec = replayed();
        spec.loop.replay = asked == 1;
        rig *test = rig_start(&spec, NULL);
        rig_run_and_check(test, 6);
        assert_int_equal(rig_loop_info(test).replays > 0,
                         spec.loop.replay && context_can_replay(test->context));
        rig_free(test);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_steps_are_replayed_in_every_swap_phase),
        cmocka_unit_test(test_a_new_value_is_replayed_while_the_old_is_in_flight),
        cmocka_unit_test(test_a_step_with_more_launches_than_one_buffer_holds),
        cmocka_unit_test(test_the_step_number_is_not_frozen),
        cmocka_unit_test(test_deep_halos_and_boundary_kernels_are_replayed),
        cmocka_unit_test(test_nothing_is_replayed_unless_asked_for_and_possible),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
