/* Fails each OpenCL call, host allocation and bridge callback of many short sequences in turn. */
#include "injection.h"
#include "shim.h"
#include "user_work.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A CPU device, since other contexts and queues take far longer to make. */
static const char *quick_devices(void)
{
    const halo_context_desc desc = {sizeof(desc), 1, .select = "cpu"};
    halo_context *context = NULL;
    const bool found = halo_context_create(&context, &desc) == HALO_OK;
    halo_context_destroy(context);
    return found ? desc.select : NULL;
}

static sequence on_two_parts(const char *transport, halo_status (*body)(rig *, extras *))
{
    sequence calls = {stencil_scenario(2, 16, 0, 0), .body = body};
    calls.context = (halo_context_desc){sizeof(halo_context_desc), 2, .select = quick_devices()};
    calls.spec.plan.transport = transport;
    calls.spec.loop.x_shell = 1;
    calls.spec.loop.threads = HALO_THREADS_OFF;
    return calls;
}

static halo_status build_and_finish(rig *test, extras *more)
{
    (void)more;
    cl_program program = NULL;
    RIG_TRY(test, halo_context_build(test->context, 1, "kernel void idle() {}", NULL, &program));
    clReleaseProgram(program);
    RIG_TRY(test, halo_context_finish(test->context));
    return HALO_OK;
}

static halo_status run_loop(rig *test, extras *more)
{
    (void)more;
    halo_status status = rig_create_loop(test);
    TRY(rig_run(test, 3));
    return status;
}

/* The loop only consumes the ghosts, so it shows an exchange that was wrongly called done. */
static halo_status exchange_by_hand(rig *test, extras *more)
{
    (void)more;
    const bool active = shim.active;
    shim.active = false;
    scenario_set_ops(&test->host.spec, &(op){OP_MIX, U, NEXT, .radius = 1, .stale = true}, 1);
    halo_status status = rig_create_loop(test);
    shim.active = active;
    TRY(rig_create_plan(test, &test->plans[0], test->fields, 1));
    for (uint32_t step = 0; step < 2 && status == HALO_OK; step++) {
        cl_event packed[2] = {NULL, NULL};
        cl_event done[2] = {NULL, NULL};
        RIG_TRY(test, halo_plan_begin(test->plans[0], NULL, NULL, step == 0 ? NULL : packed));
        for (uint32_t part = 0; part < 2 * step; part++) {
            clReleaseEvent(packed[part]);
        }
        RIG_TRY(test, halo_plan_end(test->plans[0], NULL, step == 0 ? NULL : done));
        for (uint32_t part = 0; part < 2 * step; part++) {
            clReleaseEvent(done[part]);
        }
        TRY(step == 0 ? rig_rewrite(test, U, 7) : rig_run(test, 1));
    }
    return status;
}

/* Two links that pair up, and one that goes one way. */
static const halo_link links[] = {{0, 1, 8}, {1, 0, 8}, {0, 1, 4}};

/* Checks what the last step sent, and writes this step's words. None of its own calls fails. */
static void relay_words(const rig *test, extras *more, uint32_t step)
{
    const bool active = shim.active;
    shim.active = false;
    for (uint32_t link = 0; link < COUNT_OF(links); link++) {
        cl_mem outgoing = NULL;
        cl_mem incoming = NULL;
        uint32_t word = 0;
        assert_ok(halo_channel_get_buffers(more->channel, link, &outgoing, &incoming));
        if (step > 0) {
            assert_cl(clEnqueueReadBuffer(part_of(test->context, links[link].to).queue, incoming,
                                          CL_TRUE, 0, sizeof(word), &word, 0, NULL, NULL));
            more->wrong += word != 10 * step + link;
        }
        word = 10 * (step + 1) + link;
        assert_cl(clEnqueueWriteBuffer(part_of(test->context, links[link].from).queue, outgoing,
                                       CL_TRUE, 0, sizeof(word), &word, 0, NULL, NULL));
    }
    shim.active = active;
}

/* The last exchange is left for the destroy to end. */
static halo_status use_channel(rig *test, extras *more)
{
    const halo_channel_desc desc = {sizeof(desc), links, COUNT_OF(links),
                                    test->host.spec.plan.transport};
    RIG_TRY(test, halo_channel_create(&more->channel, test->context, &desc));
    for (uint32_t step = 0; step < 3; step++) {
        relay_words(test, more, step);
        RIG_TRY(test, halo_channel_begin(more->channel, NULL));
        if (step < 2) {
            RIG_TRY(test, halo_channel_end(more->channel, NULL));
        }
    }
    return HALO_OK;
}

static halo_status reduce(rig *test, extras *more)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < model_value_count(&test->host, U); i++) {
        const int32_t value = (int32_t)test->host.values[U][i];
        least = value < least ? value : least;
    }
    halo_scalar result = {0};
    RIG_TRY(test, halo_field_reduce(test->fields[U], HALO_OP_MIN, NULL, 0, &result));
    more->wrong += result.i64 != least;
    result.i64 = 0;
    RIG_TRY(test, halo_reduction_create(&more->reduction, test->context));
    RIG_TRY(test,
            halo_reduction_begin(more->reduction, test->fields[U], HALO_OP_MIN, NULL, 0, NULL));
    RIG_TRY(test, halo_reduction_end(more->reduction, &result));
    more->wrong += result.i64 != least;
    RIG_TRY(test,
            halo_reduction_begin(more->reduction, test->fields[U], HALO_OP_MAX, NULL, 0, NULL));
    return HALO_OK;
}

/* The last read of the result is left to the destroy. */
static halo_status reduce_in_a_loop(rig *test, extras *more)
{
    static const char source[] =
        "kernel void count(halo_launch launch, halo_result last, halo_max next)\n"
        "{ halo_contribute(next, last->f32 + 1); }";
    double count = 0;
    RIG_TRY(test, halo_reduction_create(&more->reduction, test->context));
    const halo_arg args[] = {{HALO_ARG_RESULT, .value = more->reduction},
                             {HALO_ARG_MAX, .value = more->reduction}};
    const halo_kernel_desc kernel = {sizeof kernel, source, "count", args, .arg_count = 2};
    const halo_stop_desc stop = {sizeof stop, more->reduction, 6, true, 2};
    RIG_TRY(test, halo_reduction_set(more->reduction, 5));
    RIG_TRY(test, halo_loop_create(&test->loop, test->grid, &test->host.spec.loop));
    RIG_TRY(test, halo_loop_add_kernel(test->loop, &kernel));
    RIG_TRY(test, halo_loop_run_until(test->loop, 9, &stop, NULL));
    RIG_TRY(test, halo_reduction_get(more->reduction, false, &count));
    more->wrong += count != 8;
    RIG_TRY(test, halo_reduction_get(more->reduction, true, &count));
    return HALO_OK;
}

/* The last snapshot is left to the destroy. */
static halo_status take_snapshots(rig *test, extras *more)
{
    uint32_t values[16] = {0};
    RIG_TRY(test, halo_snapshot_create(&more->snapshot, test->fields[U], NULL));
    RIG_TRY(test, halo_snapshot_begin(more->snapshot));
    RIG_TRY(test, halo_snapshot_end(more->snapshot, values, NULL));
    more->wrong += memcmp(values, test->host.values[U], sizeof values) != 0;
    RIG_TRY(test, halo_snapshot_begin(more->snapshot));
    return HALO_OK;
}

/* A half of its ring holds one row. The last row's read is left to the destroy. */
static halo_status use_probe(rig *test, extras *more)
{
    uint32_t values[2] = {0};
    const bool active = shim.active;
    shim.active = false;
    assert_ok(halo_loop_create(&test->loop, test->grid, &test->host.spec.loop));
    assert_ok(halo_loop_run(test->loop, 0));
    shim.active = active;
    RIG_TRY(test,
            halo_probe_create(&more->probe, test->loop, test->fields[U], (int64_t[]){9, 2}, 2, 32));
    for (uint32_t row = 0; row < 2; row++) {
        RIG_TRY(test, halo_loop_set_steps(test->loop, 31));
        RIG_TRY(test, halo_loop_run(test->loop, 1));
        if (row == 0) {
            RIG_TRY(test, halo_probe_read(more->probe, values, true));
        }
    }
    more->wrong += values[0] != test->host.values[U][9] || values[1] != test->host.values[U][2];
    return HALO_OK;
}

/* Moves what two cells of each part hold to the first cell of the other. */
static halo_status accumulate_by_index(rig *test, extras *more)
{
    (void)more;
    static const uint64_t first_cell_twice[] = {1, 1};
    static const uint64_t inner_cells[] = {4, 6};
    halo_plan_copy copies[2];
    uint32_t *values = test->host.values[U];
    for (size_t part = 0; part < 2; part++) {
        copies[part] =
            (halo_plan_copy){{(uint32_t)part, .indices = first_cell_twice, .index_count = 2},
                             {1 - (uint32_t)part, .indices = inner_cells, .index_count = 2}};
        values[8 * part] += values[8 * (1 - part) + 3] + values[8 * (1 - part) + 5];
    }
    values[3] = values[5] = values[8 + 3] = values[8 + 5] = 0;
    const halo_plan_desc desc = {sizeof(desc), .transport = "copy", .reverse = HALO_OP_SUM,
                                 .copies = copies, .copy_count = 2};
    RIG_TRY(test, halo_plan_create(&test->plans[0], test->fields, 1, &desc));
    RIG_TRY(test, halo_plan_begin(test->plans[0], NULL, NULL, NULL));
    RIG_TRY(test, halo_plan_end(test->plans[0], NULL, NULL));
    return HALO_OK;
}

static halo_status run_one_kernel(rig *test, halo_kernel_desc kernel)
{
    kernel.struct_size = sizeof kernel;
    RIG_TRY(test, halo_loop_create(&test->loop, test->grid, &test->host.spec.loop));
    RIG_TRY(test, halo_loop_add_kernel(test->loop, &kernel));
    RIG_TRY(test, halo_loop_run(test->loop, 1));
    return HALO_OK;
}

/* The offset is computed, so the run reads back whether it was allowed. */
static halo_status run_a_stencil(rig *test, extras *more)
{
    (void)more;
    const cl_int offset = -1;
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, test->fields[U]),
                             FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT]), VALUE_ARG(offset)};
    for (uint32_t x = 0; x < 16; x++) {
        test->host.values[NEXT][x] = test->host.values[U][(x + 15) % 16];
    }
    return run_one_kernel(
        test, (halo_kernel_desc){
                  .stencil = "v(0) = u(i);", .names = "u, v, int i", .args = args, .arg_count = 3});
}

static halo_status run_a_single_device_kernel(rig *test, extras *more)
{
    (void)more;
    static const char source[] = "kernel void number(global int *u, int first)\n"
                                 "{ u[get_global_id(0)] = first + get_global_id(0); }";
    const cl_int firsts[] = {100, 200};
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_WRITE, test->fields[U]),
                             {HALO_ARG_PER_PART, NULL, firsts, sizeof firsts}};
    for (uint32_t x = 0; x < 16; x++) {
        test->host.values[U][x] = (uint32_t)firsts[x / 8] + x;
    }
    return run_one_kernel(test, (halo_kernel_desc){0, source, "number", args, .arg_count = 2});
}

static halo_status run_at_points(rig *test, extras *more)
{
    (void)more;
    const int64_t points[] = {8, 7, 8};
    const cl_uint marks[] = {1, 2, 3};
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_WRITE, test->fields[U]),
                             {HALO_ARG_ARRAY, NULL, marks, sizeof marks}};
    test->host.values[U][7] = 2;
    test->host.values[U][8] = 3;
    return run_one_kernel(test, (halo_kernel_desc){.stencil = "u(0) = marks[halo_point];",
                                                   .names = "u, uint marks",
                                                   .args = args,
                                                   .arg_count = 2,
                                                   .points = points,
                                                   .point_count = 3});
}

static void test_contexts_grids_and_fields(void **state)
{
    (void)state;
    for (uint32_t per_device = 0; per_device < 2; per_device++) {
        sequence calls = on_two_parts(NULL, build_and_finish);
        calls.spec = stencil_scenario(2, 5, 4, 0);
        calls.spec.field_count = 1;
        calls.context.context_per_device = per_device == 1;
        calls.from_the_start = true;
        inject_every_fault(&calls);
    }
}

static void test_channels(void **state)
{
    (void)state;
    const char *const transports[] = {"migrate", "staged", "mapped", "copy", "bridge"};
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        sequence calls = on_two_parts(transports[i], use_channel);
        calls.spec.field_count = 0;
        inject_every_fault(&calls);
    }
}

/* The plans of the tests below use the other transports. */
static void test_plans_with_fills(void **state)
{
    (void)state;
    const char *const transports[] = {"mapped", "bridge"};
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        sequence calls = on_two_parts(transports[i], exchange_by_hand);
        scenario_set_edges(&calls.spec, i == 0 ? EDGE_ODD : EDGE_CONSTANT);
        calls.spec.plan.poison = i == 0;
        inject_every_fault(&calls);
    }
}

static void test_a_context_per_device(void **state)
{
    (void)state;
    sequence calls = on_two_parts("staged", run_loop);
    calls.context.context_per_device = true;
    inject_every_fault(&calls);
    calls = on_two_parts("mapped", use_channel);
    calls.spec.field_count = 0;
    calls.context.context_per_device = true;
    inject_every_fault(&calls);
}

static void test_reductions_and_reverse_plans(void **state)
{
    (void)state;
    sequence calls = on_two_parts(NULL, reduce);
    calls.spec.field_count = 1;
    inject_every_fault(&calls);
    calls.body = accumulate_by_index;
    inject_every_fault(&calls);
}

static void test_reductions_in_a_loop(void **state)
{
    (void)state;
    sequence calls = on_two_parts(NULL, reduce_in_a_loop);
    calls.spec.field_count = 0;
    calls.spec.loop.struct_size = sizeof calls.spec.loop;
    assert_int_equal(setenv("HALO_TRANSPORT", "copy", 1), 0);
    inject_every_fault(&calls);
    assert_int_equal(unsetenv("HALO_TRANSPORT"), 0);
}

static void test_stencils_single_device_kernels_and_points(void **state)
{
    (void)state;
    sequence calls = on_two_parts(NULL, run_a_stencil);
    assert_int_equal(setenv("HALO_TRANSPORT", "copy", 1), 0);
    inject_every_fault(&calls);
    assert_int_equal(unsetenv("HALO_TRANSPORT"), 0);
    calls.spec.field_count = 1;
    calls.body = run_a_single_device_kernel;
    inject_every_fault(&calls);
    calls.body = run_at_points;
    inject_every_fault(&calls);
}

static void test_snapshots(void **state)
{
    (void)state;
    sequence calls = on_two_parts(NULL, take_snapshots);
    calls.spec.field_count = 1;
    inject_every_fault(&calls);
}

static void test_probes(void **state)
{
    (void)state;
    sequence calls = on_two_parts(NULL, use_probe);
    calls.spec.field_count = 1;
    inject_every_fault(&calls);
}

static void test_a_loop_with_deep_halos_and_replay(void **state)
{
    (void)state;
    const op ops[] = {{OP_EXCHANGE, .a = U},
                      {OP_BOUNDARY, .a = U},
                      {OP_MIX, U, NEXT, .radius = 1},
                      {OP_SWAP, U, .b = NEXT}};
    sequence calls = on_two_parts("migrate", run_loop);
    scenario_set_ops(&calls.spec, ops, COUNT_OF(ops));
    scenario_set_edges(&calls.spec, EDGE_EVEN);
    calls.spec.edges[1] = EDGE_KERNEL;
    calls.spec.ghost = calls.spec.loop.exchange_every = 2;
    calls.spec.loop.replay = true;
    inject_every_fault(&calls);
}

static void test_a_traced_loop(void **state)
{
    (void)state;
    sequence calls = on_two_parts("copy", run_loop);
    calls.context.trace_path = "faults.json";
    calls.from_the_start = true;
    inject_every_fault(&calls);
    assert_int_equal(remove(calls.context.trace_path), 0);
}

static void test_adopted_out_of_order_queues(void **state)
{
    (void)state;
    halo_context *owner = context_on_out_of_order_queues(2, 2);
    const cl_command_queue queues[] = {part_of(owner, 0).queue, part_of(owner, 1).queue};
    sequence calls = on_two_parts("copy", exchange_by_hand);
    calls.context = (halo_context_desc){sizeof(halo_context_desc), 2, .queues = queues};
    calls.from_the_start = true;
    inject_every_fault(&calls);
    halo_context_destroy(owner);
}

static void test_timing_the_transports(void **state)
{
    (void)state;
    sequence calls = on_two_parts("auto", use_channel);
    calls.spec.field_count = 0;
    calls.sampled = true;
    inject_every_fault(&calls);
}

static void test_bridge_callbacks(void **state)
{
    (void)state;
    halo_status (*const bodies[])(rig *, extras *) = {use_channel, run_loop};
    for (uint32_t i = 0; i < COUNT_OF(bodies); i++) {
        sequence calls = on_two_parts("bridge", bodies[i]);
        calls.in_the_bridge = true;
        inject_every_fault(&calls);
    }
}

/* Only runs are failed here, since the other tests fail the calls that make a loop. */
static halo_status only_run_loop(rig *test, extras *more)
{
    (void)more;
    const bool active = shim.active;
    shim.active = false;
    halo_status status = rig_create_loop(test);
    shim.active = active;
    TRY(rig_run(test, 2));
    return status;
}

/* The failing call falls to either thread, as they happen to run. */
static void test_feeder_threads(void **state)
{
    (void)state;
    static const struct {
        const char *transport;
        bool context_per_device;
    } ways[] = {{"staged", true},   {"mapped", true}, {"staged", false},
                {"migrate", false}, {"copy", false},  {"bridge", false}};
    for (uint32_t i = 0; i < COUNT_OF(ways); i++) {
        sequence calls = on_two_parts(ways[i].transport, only_run_loop);
        calls.context.context_per_device = ways[i].context_per_device;
        calls.spec.loop.threads = HALO_THREADS_ON;
        inject_every_fault(&calls);
    }
    sequence calls = on_two_parts("bridge", only_run_loop);
    calls.spec.loop.threads = HALO_THREADS_ON;
    calls.in_the_bridge = true;
    inject_every_fault(&calls);
}

static void test_timing_the_feeders(void **state)
{
    (void)state;
    sequence calls = on_two_parts("copy", only_run_loop);
    calls.spec.loop.threads = HALO_THREADS_AUTO;
    calls.sampled = true;
    inject_every_fault(&calls);
}

#define FAULT_TEST(test) cmocka_unit_test_teardown(test, report_fault)

int main(int count, char **arguments)
{
    const struct CMUnitTest tests[] = {
        FAULT_TEST(test_contexts_grids_and_fields),
        FAULT_TEST(test_channels),
        FAULT_TEST(test_plans_with_fills),
        FAULT_TEST(test_a_context_per_device),
        FAULT_TEST(test_reductions_and_reverse_plans),
        FAULT_TEST(test_reductions_in_a_loop),
        FAULT_TEST(test_stencils_single_device_kernels_and_points),
        FAULT_TEST(test_snapshots),
        FAULT_TEST(test_probes),
        FAULT_TEST(test_a_loop_with_deep_halos_and_replay),
        FAULT_TEST(test_a_traced_loop),
        FAULT_TEST(test_adopted_out_of_order_queues),
        FAULT_TEST(test_timing_the_transports),
        FAULT_TEST(test_bridge_callbacks),
        FAULT_TEST(test_feeder_threads),
        FAULT_TEST(test_timing_the_feeders),
    };
    if (count > 1) {
        cmocka_set_test_filter(arguments[1]);
    }
    return cmocka_run_group_tests(tests, NULL, shim_drop_cache);
}
