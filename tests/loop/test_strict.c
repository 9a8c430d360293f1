/* Steps that run, but are almost surely mistakes. Strict mode refuses them. */
#include "rig.h"

#include <stdlib.h>

enum {
    PARTS = 2
};

/* `change` is optional, and runs before the loop is recorded. */
static void expect_refusal(scenario spec, void (*change)(rig *test), const char *cause)
{
    for (uint32_t strict = 0; strict < 2; strict++) {
        spec.loop.strict = strict == 1;
        rig *test = rig_new(&spec);
        assert_ok(rig_create_fields(test, shared_context(PARTS)));
        assert_ok(rig_create_loop(test));
        if (change != NULL) {
            change(test);
        }
        assert_refused(halo_loop_run(test->loop, 0), strict ? HALO_ERROR_ARGUMENT : HALO_OK,
                       strict ? cause : NULL);
        rig_free(test);
    }
}

static scenario slabs(void)
{
    scenario spec = stencil_scenario(PARTS, 8, 12, 0);
    spec.field_count = MAX_FIELDS;
    return spec;
}

static void test_a_radius_beyond_the_ghosts_or_the_plan(void **state)
{
    (void)state;
    scenario spec = slabs();
    spec.ops[1].radius = 2;
    expect_refusal(spec, NULL,
                   "kernel \"hash_stencil\" has radius 2, but args[1] has a ghost width of 1");
    spec.ghost = 2;
    spec.plan.subsets = &(halo_subset){.depth = (const uint32_t[6]){2, 2, 1, 1}};
    expect_refusal(spec, NULL, "has radius 2, but args[1] is exchanged to a depth of 1 along y");
}

static void test_upwind_stencils_and_sweeps_are_legal(void **state)
{
    (void)state;
    scenario spec = slabs();
    spec.loop.strict = true;
    spec.ghost = spec.ops[1].radius = 2;
    spec.plan.subsets = &(halo_subset){.depth = (const uint32_t[6]){0, 0, 2, 0}};
    rig *test = rig_start(&spec, NULL);
    assert_ok(halo_loop_run(test->loop, 0));
    rig_free(test);
}

static void test_an_exchange_that_is_missing_early_or_of_the_wrong_field(void **state)
{
    (void)state;
    const char *cause =
        "stale ghosts of args[1], which has had no exchange since kernel \"hash_stencil\"";
    scenario spec = slabs();
    spec.ops[0].a = NEXT;
    expect_refusal(spec, NULL, cause);
    spec.ops[0] = (op){OP_SWAP, V, .b = V_NEXT};
    expect_refusal(spec, NULL, cause);
    const op source_too_late[] = {
        {OP_EXCHANGE, .a = U}, {OP_MIX, V, .b = U}, {OP_MIX, U, NEXT, .radius = 1}};
    scenario_set_ops(&spec, source_too_late, COUNT_OF(source_too_late));
    expect_refusal(spec, NULL, cause);
}

static void test_a_constant_field_needs_one_exchange_after_each_write(void **state)
{
    (void)state;
    scenario spec = slabs();
    spec.loop.strict = true;
    scenario_set_ops(&spec, &(op){OP_MIX, U, NEXT, .radius = 1}, 1);
    rig *test = rig_start(&spec, NULL);
    assert_ok(rig_create_plan(test, &test->plans[1], &test->fields[U], 1));
    for (uint64_t round = 0; round < 2; round++) {
        assert_refused(halo_loop_run(test->loop, 1), HALO_ERROR_ARGUMENT,
                       "exchange it before the run");
        assert_ok(halo_plan_begin(test->plans[1], NULL, NULL, NULL));
        assert_ok(halo_plan_end(test->plans[1], NULL, NULL));
        rig_run_and_check(test, 2);
        assert_ok(rig_rewrite(test, U, round));
    }
    rig_free(test);
}

/* The first loop's interior is launched after its send, yet it leaves the ghosts fresh. */
static void test_a_field_that_another_loop_wrote_and_exchanged_is_fresh(void **state)
{
    (void)state;
    scenario spec = slabs();
    const op setup[] = {{OP_MIX, V, .b = U}, {OP_EXCHANGE, .a = U}};
    scenario_set_ops(&spec, setup, COUNT_OF(setup));
    rig *test = rig_start(&spec, NULL);
    rig_run_and_check(test, 1);
    halo_loop_destroy(test->loop);
    test->host.spec.loop.strict = true;
    test->host.steps = 0;
    scenario_set_ops(&test->host.spec, &(op){OP_MIX, U, NEXT, .radius = 1}, 1);
    assert_ok(rig_create_loop(test));
    rig_run_and_check(test, 1);
    rig_free(test);
}

static void test_fills_that_would_undo_an_earlier_steps_boundary_kernel(void **state)
{
    (void)state;
    const op ops[] = {{OP_MIX, U, NEXT, 1, .box = true},
                      {OP_SWAP, U, .b = NEXT},
                      {OP_EXCHANGE, .a = U},
                      {OP_BOUNDARY, .a = U}};
    scenario spec = slabs();
    scenario_set_ops(&spec, ops, COUNT_OF(ops));
    scenario_set_edges(&spec, EDGE_EVEN);
    spec.edges[2] = EDGE_KERNEL;
    spec.plan.corners = true;
    expect_refusal(spec, NULL, "boundary kernel \"hash_mirror\" set in an earlier step");
}

static cl_mem buffer_of(const rig *test, field_name field, uint32_t part)
{
    return storage_of(test->fields[field], part).buffer;
}

static void pass_a_fields_buffer(rig *test)
{
    const cl_mem buffers[PARTS] = {buffer_of(test, NEXT, 0), buffer_of(test, NEXT, 1)};
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ_CELL, test->fields[V]),
                             {HALO_ARG_BUFFERS, .value = buffers}};
    const halo_kernel_desc kernel = rig_kernel("probe", args, COUNT_OF(args));
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
}

static void test_a_swapped_fields_buffer_as_the_users_own(void **state)
{
    (void)state;
    expect_refusal(
        slabs(), pass_a_fields_buffer,
        "args[1] of kernel \"probe\" is a HALO_ARG_BUFFERS buffer that belongs to a field");
}

/* Each part's buffer of the first field is the other part's of the second. */
static void wrap_buffers_crosswise(rig *test)
{
    halo_arg args[2];
    for (uint32_t f = 0; f < 2; f++) {
        const halo_storage storage[PARTS] = {{buffer_of(test, V, f), .stride = {1, 8}},
                                             {buffer_of(test, V, 1 - f), .stride = {1, 8}}};
        const halo_field_desc desc = {sizeof(desc), HALO_INT32, .storage = storage};
        args[f] = (halo_arg){.kind = HALO_ARG_WRITE};
        assert_ok(halo_field_create(&args[f].field, test->grid, &desc));
        const halo_kernel_desc kernel = rig_kernel("square_x", &args[f], 1);
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
        halo_field_destroy(args[f].field);
    }
}

static void test_fields_that_alias_across_parts(void **state)
{
    (void)state;
    expect_refusal(slabs(), wrap_buffers_crosswise, "alias");
}

static void test_the_variable_turns_it_on(void **state)
{
    (void)state;
    scenario spec = slabs();
    spec.ops[0].a = NEXT;
    assert_int_equal(setenv("HALO_STRICT", "1", 1), 0);
    rig *test = rig_start(&spec, NULL);
    assert_refused(halo_loop_run(test->loop, 1), HALO_ERROR_ARGUMENT, "stale ghosts");
    rig_check(test);
    halo_loop *loop = NULL;
    assert_int_equal(setenv("HALO_STRICT", "very", 1), 0);
    assert_refused(halo_loop_create(&loop, test->grid, NULL), HALO_ERROR_ARGUMENT,
                   "HALO_STRICT is \"very\"");
    assert_int_equal(unsetenv("HALO_STRICT"), 0);
    rig_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_radius_beyond_the_ghosts_or_the_plan),
        cmocka_unit_test(test_upwind_stencils_and_sweeps_are_legal),
        cmocka_unit_test(test_an_exchange_that_is_missing_early_or_of_the_wrong_field),
        cmocka_unit_test(test_a_constant_field_needs_one_exchange_after_each_write),
        cmocka_unit_test(test_a_field_that_another_loop_wrote_and_exchanged_is_fresh),
        cmocka_unit_test(test_fills_that_would_undo_an_earlier_steps_boundary_kernel),
        cmocka_unit_test(test_a_swapped_fields_buffer_as_the_users_own),
        cmocka_unit_test(test_fields_that_alias_across_parts),
        cmocka_unit_test(test_the_variable_turns_it_on),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
