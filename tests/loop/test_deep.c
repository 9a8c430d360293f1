/* Deep halos: the same bits from fewer exchanges, or a refusal with its reason. */
#include "rig.h"

static scenario deep(scenario spec, uint32_t period, uint32_t reach)
{
    spec.loop.exchange_every = period;
    spec.ghost = period * reach;
    spec.loop.x_shell = 1;
    return spec;
}

static scenario deep_square(uint32_t period, uint32_t reach)
{
    scenario spec = deep(stencil_scenario(4, 27, 22, 0), period, reach);
    spec.grid.split[0] = spec.grid.split[1] = 2;
    return spec;
}

/* A row with a block of one cell at either end. */
static scenario thin_ends(uint32_t period, uint32_t reach)
{
    static const uint64_t cuts[] = {1, 10, 19};
    scenario spec = deep(stencil_scenario(4, 20, 0, 0), period, reach);
    spec.grid.split[0] = 4;
    spec.grid.cuts[0] = cuts;
    return spec;
}

/* Runs of every length up to two periods, so that they start and stop in every phase. */
static void check_every_length(const scenario *spec)
{
    rig *test = rig_start(spec, NULL);
    for (uint64_t steps = 0; steps <= 2 * spec->loop.exchange_every + 1; steps++) {
        rig_run_and_check(test, steps);
        if (steps % 2 == 1) {
            assert_ok(rig_rewrite(test, (field_name)(steps % spec->field_count), steps));
        }
    }
    assert_non_null(rig_loop_info(test).deep_plan);
    rig_free(test);
}

static void test_any_step_count_in_any_dimension(void **state)
{
    (void)state;
    const scenario specs[] = {deep(stencil_scenario(4, 61, 0, 0), 5, 1), deep_square(3, 1),
                              deep(stencil_scenario(4, 9, 11, 10), 2, 1)};
    for (uint32_t i = 0; i < 2 * COUNT_OF(specs); i++) {
        scenario spec = specs[i / 2];
        if (i % 2 == 1) {
            scenario_set_edges(&spec, EDGE_UNTOUCHED);
        }
        check_every_length(&spec);
    }
}

static void test_blocks_thinner_than_the_rim(void **state)
{
    (void)state;
    scenario spec = deep(stencil_scenario(4, 9, 9, 0), 4, 2);
    spec.ops[1].radius = 2;
    spec.ops[1].box = spec.plan.corners = true;
    spec.grid.split[1] = 4;
    spec.grid.size[0] = 3; /* the rim goes round this axis twice */
    check_every_length(&spec);
    spec.grid.size[0] = 9;
    scenario_set_edges(&spec, EDGE_ODD);
    check_every_length(&spec);
}

/* The mirror images lie in the neighbours' blocks, whose rim is used up when a round ends. */
static void test_fills_at_the_end_of_a_step_beside_thin_blocks(void **state)
{
    (void)state;
    const op ops[] = {
        {OP_MIX, U, NEXT, .radius = 2}, {OP_SWAP, U, .b = NEXT}, {OP_EXCHANGE, .a = U}};
    scenario spec = thin_ends(2, 2);
    scenario_set_ops(&spec, ops, COUNT_OF(ops));
    scenario_set_edges(&spec, EDGE_EVEN);
    check_every_length(&spec);
}

/* Each physical ghost keeps a hash of all that has been beside it, as an absorbing edge would. */
static rig *run_with_lasting_edges(uint32_t period)
{
    scenario spec = deep_square(period, 1);
    spec.ghost = 3;
    spec.field_count = MAX_FIELDS;
    spec.grid.periodic[1] = false;
    spec.ops[1].box = spec.plan.corners = true;
    rig *test = rig_start(&spec, NULL);
    const cl_int inwards[2] = {0, 1};
    const cl_int shape[4] = {0, 0, 0, 1};
    const cl_int accumulates[4] = {0, 0, 1};
    const halo_arg fetch[] = {FIELD_ARG(HALO_ARG_READ, test->fields[U]),
                              FIELD_ARG(HALO_ARG_WRITE, test->fields[V]), VALUE_ARG(inwards)};
    const halo_arg keep[] = {{.kind = HALO_ARG_STEP},
                             FIELD_ARG(HALO_ARG_READ_CELL, test->fields[V]),
                             FIELD_ARG(HALO_ARG_UPDATE, test->fields[U]),
                             FIELD_ARG(HALO_ARG_READ_CELL, test->fields[V]),
                             VALUE_ARG(shape),
                             VALUE_ARG(accumulates)};
    halo_kernel_desc kernels[] = {rig_kernel("pull", fetch, COUNT_OF(fetch)),
                                  rig_kernel("hash_stencil", keep, COUNT_OF(keep))};
    assert_ok(halo_loop_add_exchange(test->loop, test->plans[0], NULL));
    for (uint32_t i = 0; i < COUNT_OF(kernels); i++) {
        kernels[i].sides = HALO_Y_LOW;
        assert_ok(halo_loop_add_kernel(test->loop, &kernels[i]));
    }
    assert_ok(halo_loop_run(test->loop, 12));
    assert_ok(halo_field_read(test->fields[U], NULL, test->gathered));
    return test;
}

static void test_edges_keep_their_state_across_rounds(void **state)
{
    (void)state;
    rig *plain = run_with_lasting_edges(1);
    rig *rounds = run_with_lasting_edges(3);
    assert_memory_equal(rounds->gathered, plain->gathered,
                        model_value_count(&plain->host, U) * sizeof(uint32_t));
    rig_free(rounds);
    rig_free(plain);
}

static void test_coefficients_and_step_numbers_reach_the_rim(void **state)
{
    (void)state;
    scenario spec = deep_square(3, 1);
    spec.field_count = WEIGHT + 1;
    spec.ops[1].weighted = spec.ops[1].takes_step = true;
    check_every_length(&spec);
}

/* As in a wave equation, the result also depends on the step before last. */
static void test_fields_that_are_never_exchanged_keep_their_rim(void **state)
{
    (void)state;
    scenario spec = deep_square(3, 1);
    spec.ops[1].accumulates = true;
    spec.ops[1].cells_per_item = 4;
    check_every_length(&spec);
}

static void test_two_exchanges_per_step(void **state)
{
    (void)state;
    const op ops[] = {{OP_EXCHANGE, .a = U},
                      {OP_MIX, U, NEXT, 1, .accumulates = true},
                      {OP_EXCHANGE, .a = NEXT},
                      {OP_MIX, NEXT, U, 1, .accumulates = true}};
    scenario spec = deep_square(2, 2);
    scenario_set_ops(&spec, ops, COUNT_OF(ops));
    check_every_length(&spec);
    scenario_set_edges(&spec, EDGE_EVEN);
    check_every_length(&spec);
}

static void test_one_exchange_per_period_by_the_plans_transport(void **state)
{
    (void)state;
    scenario spec = deep(stencil_scenario(4, 80, 0, 0), 4, 1);
    spec.plan.transport = "staged";
    spec.ops[1].writes_all = true;
    rig *test = rig_start(&spec, NULL);
    assert_null(rig_loop_info(test).deep_plan);
    const uint64_t before = stats_of(test->context).messages;
    rig_run_and_check(test, 12);
    assert_int_equal(stats_of(test->context).messages - before, 3 * 8);

    halo_exchange_info info = {.struct_size = sizeof(info)};
    assert_ok(halo_plan_get_info(rig_loop_info(test).deep_plan, &info));
    assert_string_equal(info.transport, "staged");
    assert_int_equal(info.bytes, sizeof(int32_t[8][4]));
    rig_free(test);
}

/* The refusal repeats, and nothing has run. */
static void expect_refusal(rig *test, const char *reason)
{
    for (uint32_t attempt = 0; attempt < 2; attempt++) {
        assert_refused(halo_loop_run(test->loop, 5), HALO_ERROR_UNSUPPORTED, reason);
    }
    assert_int_equal(rig_loop_info(test).steps, 0);
    rig_check(test);
    rig_free(test);
}

/* Two kernels write NEXT, so its old values might show. That needs more ghosts than it has. */
static void test_a_reused_scratch_field_shortens_the_round(void **state)
{
    (void)state;
    const op ops[] = {{OP_EXCHANGE, .a = U},    {OP_MIX, U, NEXT, .radius = 1},
                      {OP_MIX, NEXT, .b = V},   {OP_MIX, U, .b = NEXT},
                      {OP_EXCHANGE, .a = NEXT}, {OP_MIX, NEXT, U, .radius = 1}};
    scenario spec = deep_square(2, 1);
    spec.field_count = MAX_FIELDS;
    scenario_set_ops(&spec, ops, COUNT_OF(ops));
    rig *test = rig_start(&spec, NULL);
    rig_run_and_check(test, 5);
    assert_contains(rig_loop_info(test).description, "shorter than `exchange_every`");
    rig_free(test);
}

static void test_narrow_ghosts_are_refused(void **state)
{
    (void)state;
    scenario spec = deep_square(3, 1);
    spec.ghost = 2;
    expect_refusal(rig_start(&spec, NULL), "needs 3 along x");

    /* The message has the final width, not the next rung of a ladder. */
    spec = deep_square(8, 2);
    spec.ops[1].radius = spec.ghost = 2;
    expect_refusal(rig_start(&spec, NULL), "needs 16 along x");

    /* Two stencils in a step need twice as many. */
    spec = deep_square(3, 1);
    spec.ops[2] = (op){OP_EXCHANGE, .a = NEXT};
    spec.ops[3] = (op){OP_MIX, NEXT, U, .radius = 1};
    expect_refusal(rig_start(&spec, NULL), "ghost");
}

static void test_coefficients_without_ghosts_are_refused(void **state)
{
    (void)state;
    scenario spec = deep_square(3, 1);
    spec.ops[1].weighted = true;
    rig *test = rig_new(&spec);
    assert_ok(rig_create_fields(test, shared_context(spec.parts)));
    const halo_field_desc bare = {sizeof(bare), .type = HALO_INT32};
    assert_ok(halo_field_create(&test->fields[WEIGHT], test->grid, &bare));
    assert_ok(rig_create_loop(test));
    expect_refusal(test, "ghost");
}

static void test_kernels_that_cannot_be_recomputed_are_refused(void **state)
{
    (void)state;
    static const struct {
        halo_arg_kind reads;
        field_name writes;
        uint32_t radius;
        bool scatters, takes_buffers;
        const char *reason;
    } cases[] = {{HALO_ARG_READ, NEXT, .reason = "radius"},
                 {HALO_ARG_READ, U, 1, .reason = "in place"},
                 {HALO_ARG_READ_CELL, NEXT, .scatters = true, .reason = "scatters"},
                 {HALO_ARG_READ, NEXT, 1, .takes_buffers = true, .reason = "HALO_ARG_RESULT"},
                 {HALO_ARG_READ_STALE, NEXT, 1, .reason = "meant to be stale"}};
    const scenario spec = deep_square(2, 2);
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        rig *test = rig_start(&spec, NULL);
        const cl_int offset[2] = {0, 0};
        const cl_mem no_buffers[4] = {NULL};
        halo_arg args[] = {FIELD_ARG(cases[i].reads, test->fields[U]),
                           FIELD_ARG(HALO_ARG_UPDATE, test->fields[cases[i].writes]),
                           VALUE_ARG(offset)};
        halo_kernel_desc kernel = rig_kernel("pull", args, COUNT_OF(args));
        kernel.radius = cases[i].radius;
        kernel.scatters = cases[i].scatters;
        if (cases[i].takes_buffers) {
            kernel.name = "add_partner";
            args[2] = (halo_arg){HALO_ARG_BUFFERS, .value = no_buffers};
        }
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
        expect_refusal(test, cases[i].reason);
    }
}

static void test_gaps_are_refused(void **state)
{
    (void)state;
    const halo_box blocks[] = {{{0}, {4}}, {{4}, {4}}, {{8}, {4}}, {{13}, {4}}};
    scenario spec = deep(stencil_scenario(4, 17, 0, 0), 2, 1);
    spec.grid.blocks = blocks;
    rig *test = rig_start(&spec, NULL);
    assert_refused(halo_loop_run(test->loop, 2), HALO_ERROR_UNSUPPORTED, "gaps");
    rig_free(test);
}

static void test_fills_that_stop_short_of_the_rim_are_refused(void **state)
{
    (void)state;
    const uint32_t depth[6] = {1, 1};
    scenario spec = thin_ends(3, 1);
    spec.plan.subsets = &(halo_subset){.depth = depth};
    scenario_set_edges(&spec, EDGE_NEAREST);
    expect_refusal(rig_start(&spec, NULL), "full depth");
}

static void test_late_boundary_kernels_beside_thin_blocks_are_refused(void **state)
{
    (void)state;
    const op ops[] = {{OP_MIX, U, NEXT, .radius = 2},
                      {OP_SWAP, U, .b = NEXT},
                      {OP_EXCHANGE, .a = U},
                      {OP_BOUNDARY, .a = U}};
    scenario spec = thin_ends(2, 2);
    scenario_set_ops(&spec, ops, COUNT_OF(ops));
    scenario_set_edges(&spec, EDGE_KERNEL);
    expect_refusal(rig_start(&spec, NULL), "thinner");
}

static void test_reverse_and_explicit_plans_are_refused(void **state)
{
    (void)state;
    scenario spec = deep_square(2, 1);
    spec.plan.reverse = HALO_OP_SUM;
    expect_refusal(rig_start(&spec, NULL), "reverse");

    const halo_plan_copy copy = {{0, .box = {{0, 0, 0}, {1, 1, 1}}}, {1, .box = {{-1}, {1, 1, 1}}}};
    spec = deep_square(2, 1);
    spec.plan.copies = &copy;
    spec.plan.copy_count = 1;
    expect_refusal(rig_start(&spec, NULL), "copies");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_step_count_in_any_dimension),
        cmocka_unit_test(test_blocks_thinner_than_the_rim),
        cmocka_unit_test(test_fills_at_the_end_of_a_step_beside_thin_blocks),
        cmocka_unit_test(test_edges_keep_their_state_across_rounds),
        cmocka_unit_test(test_fills_that_stop_short_of_the_rim_are_refused),
        cmocka_unit_test(test_late_boundary_kernels_beside_thin_blocks_are_refused),
        cmocka_unit_test(test_coefficients_and_step_numbers_reach_the_rim),
        cmocka_unit_test(test_fields_that_are_never_exchanged_keep_their_rim),
        cmocka_unit_test(test_two_exchanges_per_step),
        cmocka_unit_test(test_one_exchange_per_period_by_the_plans_transport),
        cmocka_unit_test(test_a_reused_scratch_field_shortens_the_round),
        cmocka_unit_test(test_narrow_ghosts_are_refused),
        cmocka_unit_test(test_coefficients_without_ghosts_are_refused),
        cmocka_unit_test(test_kernels_that_cannot_be_recomputed_are_refused),
        cmocka_unit_test(test_gaps_are_refused),
        cmocka_unit_test(test_reverse_and_explicit_plans_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
