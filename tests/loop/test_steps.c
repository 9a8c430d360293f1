/* The order of a step's operations, and what happens between runs. */
#include "rig.h"

static scenario cut_both_ways(void)
{
    scenario spec = stencil_scenario(4, 23, 13, 0);
    spec.grid.split[0] = spec.grid.split[1] = 2;
    spec.loop.x_shell = 2;
    spec.field_count = MAX_FIELDS;
    return spec;
}

/* Checks the step from each starting point of its cycle, with and without overlap. */
static void check_every_rotation(scenario spec, const op *ops, uint32_t count)
{
    for (uint32_t variant = 0; variant < 2 * count; variant++) {
        scenario_set_ops(&spec, ops, count);
        for (uint32_t i = 0; i < count; i++) {
            spec.ops[i] = ops[(variant / 2 + i) % count];
        }
        spec.loop.no_overlap = variant % 2 == 1;
        rig *test = rig_start(&spec, NULL);
        rig_run_and_check(test, 3);
        assert_ok(rig_rewrite(test, U, 5));
        assert_ok(rig_rewrite(test, V, 6));
        rig_run_and_check(test, 2);
        rig_free(test);
    }
}

static void test_staggered_fields_update_each_other_in_place(void **state)
{
    (void)state;
    const op ops[] = {{OP_EXCHANGE, .a = U},
                      {OP_MIX, U, V, 1, .accumulates = true},
                      {OP_EXCHANGE, .a = V},
                      {OP_MIX, V, U, 1, .accumulates = true}};
    scenario spec = cut_both_ways();
    spec.ghost = 2;
    spec.staggered[U][0] = spec.staggered[V][1] = true;
    spec.plan.corners = true;
    check_every_rotation(spec, ops, COUNT_OF(ops));
    scenario_set_edges(&spec, EDGE_ODD);
    check_every_rotation(spec, ops, COUNT_OF(ops));
}

static void test_loops_that_lack_kernels_or_exchanges(void **state)
{
    (void)state;
    const op ops[] = {{OP_EXCHANGE, .a = U}, {OP_SWAP, U, .b = V}, {OP_MIX, V, .b = NEXT}};
    for (uint32_t first = 0; first < COUNT_OF(ops); first++) {
        for (uint32_t count = 0; first + count <= COUNT_OF(ops); count++) {
            scenario spec = cut_both_ways();
            scenario_set_ops(&spec, ops + first, count);
            check_scenario(&spec, 3);
        }
    }
}

static void test_boundary_kernels_follow_fills_and_reach_inner_parts(void **state)
{
    (void)state;
    const op ops[] = {{OP_EXCHANGE, .a = U},
                      {OP_BOUNDARY, .a = U},
                      {OP_MIX, U, NEXT, 2, .box = true},
                      {OP_SWAP, U, .b = NEXT}};
    static const uint64_t thin_first_block[] = {1};
    for (uint32_t odd_side = 0; odd_side < 6; odd_side++) {
        scenario spec = stencil_scenario(4, 7, 6, 5);
        scenario_set_ops(&spec, ops, COUNT_OF(ops));
        scenario_set_edges(&spec, EDGE_KERNEL);
        spec.edges[odd_side] = EDGE_ODD;
        spec.grid.split[0] = spec.grid.split[2] = 2;
        spec.grid.cuts[0] = thin_first_block;
        spec.ghost = 2;
        spec.plan.corners = true;
        check_scenario(&spec, 3);
    }
}

/* A source term goes first, say, and the stencil then reads the ghosts of the step before. */
static void test_a_run_catches_up_past_a_write_in_its_first_step(void **state)
{
    (void)state;
    enum {
        CELLS = 20,
        STEPS = 3
    };
    scenario spec = stencil_scenario(4, CELLS, 0, 0);
    spec.ops[0].kind = OP_NONE;
    rig *test = rig_start(&spec, NULL);
    halo_field *u = test->fields[U];
    /* The first kernel rewrites U as it is, and the second shifts it into NEXT. */
    for (cl_int shift = 0; shift < 2; shift++) {
        const cl_int offset[2] = {shift, 0};
        const halo_arg args[] = {FIELD_ARG(shift ? HALO_ARG_READ : HALO_ARG_READ_CELL, u),
                                 FIELD_ARG(HALO_ARG_WRITE, test->fields[shift ? NEXT : U]),
                                 VALUE_ARG(offset)};
        const halo_kernel_desc kernel = rig_kernel("pull", args, COUNT_OF(args));
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
    }
    assert_ok(rig_create_plan(test, &test->plans[0], &u, 1));
    assert_ok(halo_loop_add_swap(test->loop, u, test->fields[NEXT]));
    assert_ok(halo_loop_add_exchange(test->loop, test->plans[0], NULL));
    assert_ok(halo_loop_run(test->loop, STEPS));
    assert_ok(halo_field_read(u, NULL, test->gathered));
    for (uint32_t x = 0; x < CELLS; x++) {
        assert_int_equal(test->gathered[x], test->host.values[U][(x + STEPS) % CELLS]);
    }
    rig_free(test);
}

static void test_ghosts_that_are_first_read_two_steps_after_their_exchange(void **state)
{
    (void)state;
    const uint32_t ones[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    const uint32_t expected[16] = {3, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 3};
    scenario spec = stencil_scenario(4, 16, 0, 0);
    scenario_set_ops(&spec, NULL, 0);
    scenario_set_edges(&spec, EDGE_UNTOUCHED);
    spec.field_count = MAX_FIELDS;
    rig *test = rig_start(&spec, NULL);
    halo_field *before = test->fields[V];
    halo_field *now = test->fields[U];
    halo_field *next = test->fields[NEXT];
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, before), FIELD_ARG(HALO_ARG_READ_CELL, now),
                             FIELD_ARG(HALO_ARG_WRITE, next)};
    const halo_kernel_desc kernel = rig_kernel("leapfrog", args, COUNT_OF(args));
    assert_ok(rig_create_plan(test, &test->plans[0], &next, 1));
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
    assert_ok(halo_loop_add_exchange(test->loop, test->plans[0], NULL));
    assert_ok(halo_loop_add_swap(test->loop, before, now));
    assert_ok(halo_loop_add_swap(test->loop, now, next));
    assert_ok(halo_field_write(before, NULL, ones));
    assert_ok(halo_field_write(now, NULL, ones));
    assert_ok(halo_loop_run(test->loop, 2));
    assert_ok(halo_field_read(now, NULL, test->gathered));
    assert_memory_equal(test->gathered, expected, sizeof(expected));
    rig_free(test);
}

/* One loop's swaps must show in the buffers that the other binds. */
static void test_two_loops_take_turns_on_the_same_fields(void **state)
{
    (void)state;
    for (uint32_t replay = 0; replay < 2; replay++) {
        scenario spec = cut_both_ways();
        spec.loop.replay = replay == 1;
        rig *test = rig_start(&spec, NULL);
        halo_loop *swapper = NULL;
        assert_ok(halo_loop_create(&swapper, test->grid, NULL));
        assert_ok(halo_loop_add_swap(swapper, test->fields[U], test->fields[V]));
        for (uint32_t turn = 0; turn < 5; turn++) {
            assert_ok(rig_run(test, 3));
            assert_ok(halo_loop_run(swapper, 1));
            scenario_set_ops(&test->host.spec, &(op){OP_SWAP, U, .b = V}, 1);
            model_step(&test->host);
            test->host.spec = spec;
        }
        rig_check(test);
        halo_loop_destroy(swapper);
        rig_free(test);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_staggered_fields_update_each_other_in_place),
        cmocka_unit_test(test_loops_that_lack_kernels_or_exchanges),
        cmocka_unit_test(test_boundary_kernels_follow_fills_and_reach_inner_parts),
        cmocka_unit_test(test_a_run_catches_up_past_a_write_in_its_first_step),
        cmocka_unit_test(test_ghosts_that_are_first_read_two_steps_after_their_exchange),
        cmocka_unit_test(test_two_loops_take_turns_on_the_same_fields),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
