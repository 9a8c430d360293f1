/* The commands that a loop really enqueues, in their order. */
#include "rig.h"
#include "shim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_LOG = 1 << 14
};

/* One part, whose y faces travel to the host and back. A launch of the stencil is known by its
 * rows: 2 for the shell and 62 for the interior. */
static scenario ring(uint32_t period, bool runs_continue)
{
    scenario spec = stencil_scenario(1, 32, 64, 0);
    spec.grid.periodic[0] = false;
    spec.field_count = MAX_FIELDS;
    spec.plan.loopback = true;
    spec.plan.transport = "staged";
    spec.ghost = spec.loop.exchange_every = period;
    spec.loop.runs_continue = runs_continue;
    spec.ops[1].work_group[0] = 32;
    return spec;
}

/* The launches and transfers since shim_start, as words. */
static const char *take_log(char text[LONGEST_LOG])
{
    shim.active = false;
    size_t used = 0;
    text[0] = '\0';
    for (const logged_call *call = shim.calls; call < shim.calls + shim.call_count; call++) {
        const bool launches = strcmp(call->name, "clEnqueueNDRangeKernel") == 0;
        if (launches && strcmp(call->kernel, "hash_stencil") == 0) {
            used += (size_t)snprintf(text + used, LONGEST_LOG - used, "%zu ", call->groups);
        } else if (launches || strstr(call->name, "ReadBuffer") ||
                   strstr(call->name, "WriteBuffer")) {
            used += (size_t)snprintf(text + used, LONGEST_LOG - used, "%s ",
                                     launches                     ? "move"
                                     : strstr(call->name, "Read") ? "read"
                                                                  : "write");
        }
        assert_in_range(used, 0, LONGEST_LOG - 1);
    }
    return text;
}

static void expect_commands(rig *test, uint64_t steps, const char *expected)
{
    char log[LONGEST_LOG];
    assert_ok(rig_run(test, 0));
    shim_start(0);
    assert_ok(rig_run(test, steps));
    assert_string_equal(take_log(log), expected);
}

#define SEND "move read write "
#define RECEIVE "move "
#define HIDDEN_STEP "2 " SEND "62 " RECEIVE

static void test_the_transfer_starts_before_the_interior(void **state)
{
    (void)state;
    const scenario spec = ring(1, false);
    rig *test = rig_start(&spec, NULL);
    expect_commands(test, 3, SEND RECEIVE HIDDEN_STEP "2 " SEND "62 62 " RECEIVE "2 ");
    expect_commands(test, 1, SEND "62 " RECEIVE "2 ");
    rig_check(test);
    rig_free(test);
}

static void test_a_shell_saves_the_launches_of_pack_and_unpack(void **state)
{
    (void)state;
    assert_int_equal(setenv("HALO_TILE", "1", 1), 0);
    scenario spec = ring(1, true);
    spec.ops[1].work_group[0] = 0;
    rig *test = rig_start(&spec, NULL);
    assert_ok(rig_run(test, 1));
    assert_ok(rig_run(test, 1));
    shim_start(0);
    assert_ok(rig_run(test, 5));
    shim.active = false;
    /* The shell and the interior, and the unpack with which a run ends. */
    assert_int_equal(shim_count("clEnqueueNDRange", NULL), 5 * 2 + 1);
    rig_check(test);
    rig_free(test);
    assert_int_equal(unsetenv("HALO_TILE"), 0);
}

static void test_a_source_launches_on_its_own_part_only(void **state)
{
    (void)state;
    scenario spec = stencil_scenario(4, 8, 64, 0);
    scenario_set_ops(&spec, &(op){OP_MIX, U, NEXT, .region = {{3, 40, 0}, {1, 1, 1}}}, 1);
    rig *test = rig_start(&spec, NULL);
    shim_start(0);
    assert_ok(rig_run(test, 5));
    shim.active = false;
    assert_int_equal(shim_count("clEnqueueNDRange", NULL), 5);
    assert_int_equal(shim_count("clEnqueueNDRange", part_of(test->context, 2).queue), 5);
    rig_check(test);
    rig_free(test);
}

static void test_short_runs_enqueue_what_a_long_one_does(void **state)
{
    (void)state;
    for (uint32_t variant = 0; variant < 8; variant++) {
        char logs[2][LONGEST_LOG];
        uint64_t transfers[2];
        scenario spec = ring(variant % 2 == 0 ? 1 : 4, true);
        const op source = {OP_MIX, WEIGHT, U, .accumulates = true,
                           .region = {{3, 0, 0}, {1, 1, 1}}};
        const op steps[][4] = {{spec.ops[0], spec.ops[1], spec.ops[2]},
                               {spec.ops[1], spec.ops[2], spec.ops[0]},
                               {spec.ops[0], spec.ops[1], spec.ops[2], source},
                               {source, spec.ops[0], spec.ops[1], spec.ops[2]}};
        scenario_set_ops(&spec, steps[variant / 2], 4);
        for (uint64_t length = 1; length <= 14; length += 13) {
            rig *test = rig_start(&spec, NULL);
            /* The second run learns that runs do continue. */
            assert_ok(rig_run(test, 1));
            assert_ok(rig_run(test, 3));
            shim_start(0);
            for (uint64_t done = 0; done < 14; done += length) {
                assert_ok(rig_run(test, length));
                assert_ok(rig_set_salt(test, spec.ops[1].kind == OP_MIX ? 1 : 0, done));
            }
            take_log(logs[length > 1]);
            transfers[length > 1] = shim_count("clEnqueueReadBuffer", NULL);
            rig_check(test);
            rig_free(test);
        }
        /* A run ends by completing its exchange, which then hides behind one interior alone. */
        if (spec.loop.exchange_every == 1) {
            assert_string_equal(logs[0], logs[1]);
        }
        assert_int_equal(transfers[0], transfers[1]);
    }
}

static void write_by_hand(rig *test)
{
    const uint32_t value = 9;
    const halo_storage storage = storage_of(test->fields[U], 0);
    assert_cl(clEnqueueWriteBuffer(part_of(test->context, 0).queue, storage.buffer, CL_TRUE,
                                   storage.offset * sizeof(value), sizeof(value), &value, 0, NULL,
                                   NULL));
    test->host.values[U][0] = value;
    assert_ok(halo_field_mark_written(test->fields[U]));
}

static void write_by_library(rig *test)
{
    assert_ok(rig_rewrite(test, U, 5));
}

static void swap_by_another_loop(rig *test)
{
    const scenario spec = test->host.spec;
    halo_loop *other = NULL;
    assert_ok(halo_loop_create(&other, test->grid, NULL));
    assert_ok(halo_loop_add_swap(other, test->fields[U], test->fields[V]));
    assert_ok(halo_loop_run(other, 1));
    halo_loop_destroy(other);
    scenario_set_ops(&test->host.spec, &(op){OP_SWAP, U, .b = V}, 1);
    model_step(&test->host);
    test->host.steps--;
    test->host.spec = spec;
}

static void write_by_another_loop(rig *test)
{
    const halo_arg written = FIELD_ARG(HALO_ARG_WRITE, test->fields[U]);
    const halo_kernel_desc kernel = rig_kernel("square_x", &written, 1);
    halo_loop *other = NULL;
    assert_ok(halo_loop_create(&other, test->grid, NULL));
    assert_ok(halo_loop_add_kernel(other, &kernel));
    assert_ok(halo_loop_run(other, 1));
    halo_loop_destroy(other);
    for (uint32_t i = 0; i < model_value_count(&test->host, U); i++) {
        test->host.values[U][i] = i % 32 * (i % 32);
    }
}

/* It brings nothing, and so leaves every ghost poisoned. */
static void poison_by_a_plan(rig *test)
{
    const halo_subset nothing = {.depth = (const uint32_t[6]){0}};
    const halo_plan_desc desc = {sizeof(desc), .subsets = &nothing, .poison = true};
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, &test->fields[U], 1, &desc));
    assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
    assert_ok(halo_plan_end(plan, NULL, NULL));
    halo_plan_destroy(plan);
}

static void test_a_write_between_runs_is_noticed(void **state)
{
    (void)state;
    void (*const writes[])(rig *) = {write_by_hand, write_by_library, swap_by_another_loop,
                                     write_by_another_loop, poison_by_a_plan};
    for (uint32_t period = 1; period <= 3; period += 2) {
        const scenario spec = ring(period, true);
        rig *test = rig_start(&spec, NULL);
        /* After 3 steps a deep exchange is in flight, and after 4 a round is half done. */
        for (uint32_t i = 0; i < 2 * COUNT_OF(writes); i++) {
            rig_run_and_check(test, 3 + i % 2);
            writes[i / 2](test);
        }
        rig_run_and_check(test, 3);
        rig_free(test);
    }
}

static void test_reads_and_writes_of_other_fields_cost_no_exchange(void **state)
{
    (void)state;
    scenario spec = ring(1, true);
    spec.ops[1].weighted = true;
    rig *test = rig_start(&spec, NULL);
    expect_commands(test, 1, SEND "62 " RECEIVE "2 ");
    expect_commands(test, 1, SEND RECEIVE HIDDEN_STEP);
    rig_check(test);
    assert_ok(rig_rewrite(test, WEIGHT, 1));
    expect_commands(test, 1, HIDDEN_STEP);
    assert_true(rig_overlaps_interior(test));
    rig_check(test);
    rig_free(test);
}

static void test_runs_that_never_continue_send_nothing_in_vain(void **state)
{
    (void)state;
    const scenario spec = ring(1, true);
    rig *test = rig_start(&spec, NULL);
    for (uint64_t run = 0; run < 3; run++) {
        assert_ok(rig_rewrite(test, U, run));
        expect_commands(test, 1, SEND "62 " RECEIVE "2 ");
        rig_check(test);
    }
    rig_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_transfer_starts_before_the_interior),
        cmocka_unit_test(test_a_shell_saves_the_launches_of_pack_and_unpack),
        cmocka_unit_test(test_a_source_launches_on_its_own_part_only),
        cmocka_unit_test(test_short_runs_enqueue_what_a_long_one_does),
        cmocka_unit_test(test_runs_that_never_continue_send_nothing_in_vain),
        cmocka_unit_test(test_a_write_between_runs_is_noticed),
        cmocka_unit_test(test_reads_and_writes_of_other_fields_cost_no_exchange),
    };
    return cmocka_run_group_tests(tests, NULL, shim_drop_cache);
}
