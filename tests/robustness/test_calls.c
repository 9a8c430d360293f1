/* What the library asks of OpenCL and of the allocator, counted call by call. */
#include "rig.h"
#include "shim.h"

#include <stdlib.h>
#include <string.h>

/* In a ring of five, no two parts have the same pair of neighbours. */
enum {
    PARTS = 5
};

static const char *const transports[] = {"migrate", "staged", "mapped", "copy", "auto"};

static void exchange(halo_plan *plan)
{
    assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
    assert_ok(halo_plan_end(plan, NULL, NULL));
}

static bool waits_for_part(const logged_call *call, const halo_context *context, uint32_t part)
{
    bool found = false;
    for (uint32_t i = 0; i < COUNT_OF(call->waited_queues); i++) {
        found = found || call->waited_queues[i] == part_of(context, part % PARTS).queue;
    }
    return found;
}

static bool migrates_content(const logged_call *call)
{
    return strcmp(call->name, "clEnqueueMigrateMemObjects") == 0 && call->flags == 0;
}

/* The log must hold, per consumer, one migration on its device that waits for its producers. */
static void check_migrations(const halo_context *context, bool both_ways, uint32_t buffers)
{
    shim.active = false;
    uint32_t served[PARTS] = {0};
    uint32_t total = 0;
    for (const logged_call *call = shim.calls; call < shim.calls + shim.call_count; call++) {
        if (!migrates_content(call)) {
            continue;
        }
        total++;
        assert_int_equal(call->buffer_count, buffers);
        cl_device_id device = NULL;
        assert_cl(
            clGetCommandQueueInfo(call->queue, CL_QUEUE_DEVICE, sizeof(device), &device, NULL));
        for (uint32_t part = 0; part < PARTS; part++) {
            served[part] += device == part_of(context, part).device &&
                            waits_for_part(call, context, part + PARTS - 1) &&
                            (!both_ways || waits_for_part(call, context, part + 1));
        }
    }
    assert_int_equal(total, PARTS);
    for (uint32_t part = 0; part < PARTS; part++) {
        assert_int_not_equal(served[part], 0);
    }
}

static void test_a_channel_migrates_once_per_consumer(void **state)
{
    (void)state;
    skip_if_migrations_are_left_out(shared_context(PARTS));
    halo_link links[4 * PARTS];
    for (uint32_t i = 0; i < COUNT_OF(links); i++) {
        links[i] = (halo_link){i % PARTS, (i + 1) % PARTS, 64 + i};
    }
    const halo_channel_desc desc = {sizeof(desc), links, COUNT_OF(links), "migrate"};
    halo_channel *channel = NULL;
    assert_ok(halo_channel_create(&channel, shared_context(PARTS), &desc));
    for (uint32_t step = 0; step < 4; step++) {
        shim_start(0);
        assert_ok(halo_channel_begin(channel, NULL));
        assert_ok(halo_channel_end(channel, NULL));
        check_migrations(shared_context(PARTS), false, 4);
    }
    halo_channel_destroy(channel);
}

static void test_a_plan_migrates_once_per_consumer(void **state)
{
    (void)state;
    skip_if_migrations_are_left_out(shared_context(PARTS));
    scenario spec = stencil_scenario(PARTS, 6, 40, 0);
    spec.grid.split[1] = PARTS;
    spec.plan.transport = "migrate";
    spec.ops[0] = (op){OP_EXCHANGE, U, NEXT, .pair = true};
    rig *test = rig_start(&spec, NULL);
    for (uint32_t step = 0; step < 4; step++) {
        shim_start(0);
        exchange(test->plans[0]);
        /* The buffers of two-way links change hands, so none travels back empty. */
        assert_int_equal(shim_count("clEnqueueMigrate", NULL), PARTS);
        check_migrations(test->context, true, 2);
    }
    rig_free(test);
}

static void check_one_launch_per_part(const rig *test)
{
    shim.active = false;
    for (uint32_t part = 0; part < test->host.spec.parts; part++) {
        assert_int_equal(shim_count("clEnqueueNDRange", part_of(test->context, part).queue), 1);
    }
    assert_int_equal(shim_count("clEnqueueNDRange", NULL), test->host.spec.parts);
    assert_int_equal(shim_count("clWaitForEvents", NULL), 0);
}

/* Three fields, and 26 sides that belong to three other parts, and to the part itself or to walls.
 */
static void test_one_pack_and_one_unpack_per_part(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 2 * COUNT_OF(transports); i++) {
        scenario spec = stencil_scenario(4, 8, 7, 6);
        spec.field_count = 3;
        spec.plan.corners = true;
        spec.plan.transport = transports[i / 2];
        for (uint32_t side = 0; side < 6 && i % 2 == 1; side++) {
            spec.grid.periodic[side / 2] = false;
            spec.edges[side] = (edge_kind)(EDGE_CONSTANT + side % 4);
        }
        spec.grid.split[0] = spec.grid.split[2] = 2;
        scenario_set_ops(&spec, NULL, 0);
        rig *test = rig_start(&spec, NULL);
        assert_ok(rig_create_plan(test, &test->plans[0], test->fields, 3));
        for (uint32_t step = 0; step < 3; step++) {
            shim_start(0);
            assert_ok(halo_plan_begin(test->plans[0], NULL, NULL, NULL));
            check_one_launch_per_part(test);
            shim_start(0);
            assert_ok(halo_plan_end(test->plans[0], NULL, NULL));
            check_one_launch_per_part(test);
        }
        rig_free(test);
    }
}

static void test_links_to_the_part_itself_are_one_kernel(void **state)
{
    (void)state;
    scenario spec = stencil_scenario(1, 8, 7, 6);
    spec.plan.corners = true;
    rig *test = rig_start(&spec, NULL);
    halo_exchange_info info = {.struct_size = sizeof(info)};
    assert_ok(halo_plan_get_info(test->plans[0], &info));
    assert_int_equal(info.buffer_bytes, 0);
    shim_start(0);
    exchange(test->plans[0]);
    check_one_launch_per_part(test);
    assert_int_equal(shim_count("clEnqueue", NULL), 1);
    rig_free(test);
}

static uint32_t commands_for_a_narrow_face(uint64_t rows)
{
    scenario spec = stencil_scenario(2, 6, rows, 0);
    spec.grid.split[0] = 2;
    spec.plan.transport = "staged";
    rig *test = rig_start(&spec, NULL);
    shim_start(0);
    exchange(test->plans[0]);
    const uint32_t commands = shim_count("clEnqueue", NULL);
    rig_free(test);
    return commands;
}

static void test_a_strided_face_costs_no_command_per_row(void **state)
{
    (void)state;
    assert_int_equal(commands_for_a_narrow_face(MAX_VALUES / 6), commands_for_a_narrow_face(2));
}

/* Eight parts as 1x2x4, with a cl_context each, have three faces' neighbours and two corners'. */
static void test_corners_cost_no_command_between_contexts(void **state)
{
    (void)state;
    cl_device_id devices[PARTS];
    for (uint32_t i = 0; i < PARTS; i++) {
        devices[i] = part_of(shared_context(PARTS), PARTS - 1 - i).device;
    }
    if (devices[1] == devices[0] || devices[2] == devices[0] || devices[3] == devices[0]) {
        skip_because("there are fewer than four devices");
    }
    /* The shim gives the same cl_context for the same list of devices, so no two lists here are
     * alike, and the pairs are in an order that no other test has. */
    cl_command_queue queues[8];
    for (uint32_t i = 0; i < COUNT_OF(queues); i++) {
        cl_context own = clCreateContext(NULL, 1 + i / 4, &devices[i % 4], NULL, NULL, NULL);
        queues[i] = clCreateCommandQueue(own, devices[i % 4], 0, NULL);
        assert_cl(clReleaseContext(own));
    }
    const halo_context_desc parts = {sizeof parts, COUNT_OF(queues), .queues = queues};
    const halo_grid_desc cells = {sizeof cells, .size = {1024, 32, 32},
                                  .periodic = {false, true, true}, .split = {1, 2, 4}};
    const halo_field_desc framed = {sizeof framed, HALO_FLOAT32, .ghost = {{0}, {1, 1}, {1, 1}}};
    halo_context *context = NULL;
    halo_grid *grid = NULL;
    halo_field *field = NULL;
    assert_ok(halo_context_create(&context, &parts));
    assert_ok(halo_grid_create(&grid, context, &cells));
    assert_ok(halo_field_create(&field, grid, &framed));
    for (uint32_t corners = 0; corners < 2; corners++) {
        const halo_plan_desc desc = {sizeof desc, .transport = "staged", .faces_only = !corners};
        halo_plan *plan = NULL;
        assert_ok(halo_plan_create(&plan, &field, 1, &desc));
        exchange(plan);
        shim_start(0);
        exchange(plan);
        shim.active = false;
        assert_int_equal(shim_count("clEnqueueRead", NULL), 8 * 1);
        assert_int_equal(shim_count("clEnqueueWrite", NULL), 8 * 3);
        assert_int_equal(shim_count("clEnqueueNDRange", NULL), 8 * 2);
        assert_int_equal(shim_count("clEnqueue", NULL), 8 * 6);
        assert_int_equal(shim_count("clWaitForEvents", NULL), 8 * 2);
        assert_int_equal(shim_count("clFlush", NULL), 8 * 4);
        halo_plan_destroy(plan);
    }
    halo_field_destroy(field);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
    for (uint32_t i = 0; i < COUNT_OF(queues); i++) {
        assert_cl(clReleaseCommandQueue(queues[i]));
    }
}

/* Old PoCL aborts now and then if launches of one kernel differ in width. */
static void test_launches_on_old_pocl_are_one_group_wide(void **state)
{
    (void)state;
    char version[256] = "";
    char driver[256] = "";
    cl_device_id device = part_of(shared_context(2), 0).device;
    assert_cl(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof(version), version, NULL));
    assert_cl(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof(driver), driver, NULL));
    if (strstr(version, "PoCL") == NULL || strtol(driver, NULL, 10) >= 6) {
        skip_because("the driver is not PoCL before 6");
    }
    const scenario spec = stencil_scenario(2, 70, 30, 0);
    rig *test = rig_start(&spec, NULL);
    shim_start(0);
    rig_run_and_check(test, 2);
    assert_int_not_equal(shim_count("clEnqueueNDRange", NULL), 0);
    for (const logged_call *call = shim.calls; call < shim.calls + shim.call_count; call++) {
        assert_int_equal(call->groups_across, strcmp(call->name, "clEnqueueNDRangeKernel") == 0);
    }
    shim.active = false;
    rig_free(test);
}

static void check_running_steps(const scenario *spec, halo_context *context)
{
    rig *test = rig_start(spec, context);
    /* Early runs plan, and record each combination of field and boundary buffers. */
    for (uint32_t run = 0; run < 24; run++) {
        assert_ok(rig_run(test, 12));
    }
    shim_start(0);
    assert_ok(rig_run(test, 12));
    exchange(test->plans[0]);
    shim.active = false;
    assert_int_not_equal(shim_count("clEnqueue", NULL), 0);
    const char *const banned[] = {"malloc", "clCreate", "clBuild", "clFinish"};
    for (uint32_t i = 0; i < COUNT_OF(banned); i++) {
        if (shim_count(banned[i], NULL) > 0) {
            scenario_print(spec);
            fail_msg("%s in a running step over %s", banned[i], spec->plan.transport);
        }
    }
    for (uint64_t i = 0; i < shim.call_count; i++) {
        assert_false(shim.calls[i].blocking);
    }
    rig_check(test);
    rig_free(test);
}

static void test_a_running_step_neither_allocates_nor_finishes(void **state)
{
    (void)state;
    const halo_context_desc desc = {sizeof(desc), 2, .context_per_device = true};
    halo_context *separate = NULL;
    assert_ok(halo_context_create(&separate, &desc));
    for (uint32_t variant = 0; variant < 4 * COUNT_OF(transports); variant++) {
        scenario spec = stencil_scenario(2, 12, 20, 0);
        spec.grid.periodic[0] = false;
        spec.edges[0] = EDGE_EVEN;
        spec.plan.transport = transports[variant / 4];
        spec.ghost = spec.loop.exchange_every = variant % 2 == 0 ? 1 : 3;
        spec.loop.replay = variant % 4 >= 2;
        check_running_steps(&spec, NULL);
        if (variant / 4 == 1 || variant / 4 == 2) {
            check_running_steps(&spec, separate);
        }
    }
    halo_context_destroy(separate);
}

static void test_a_small_read_or_write_takes_the_fewest_calls(void **state)
{
    (void)state;
    halo_grid *grid = NULL;
    halo_field *field = NULL;
    const halo_grid_desc cells = {sizeof cells, .size = {8, 8, 8}, .split = {1, 1, 2}};
    const halo_field_desc framed = {sizeof framed, HALO_INT32, .ghost = {{1, 1}, {1, 1}, {1, 1}}};
    int32_t values[8 * 8 * 8] = {0};
    assert_ok(halo_grid_create(&grid, shared_context(2), &cells));
    assert_ok(halo_field_create(&field, grid, &framed));
    assert_ok(halo_field_write(field, NULL, values));
    /* A cell, a row, and a plane on one part and on both. */
    const halo_box boxes[] = {
        {{1, 2, 3}, {1, 1, 1}}, {{0, 2, 5}, {8, 1, 1}}, {{0, 0, 6}, {8, 8, 1}}, {{4}, {1, 8, 8}}};
    const uint32_t transfers[] = {1, 1, 1, 2};
    const uint32_t launches[] = {0, 0, 1, 2};
    for (uint32_t i = 0; i < 2 * COUNT_OF(boxes); i++) {
        shim_start(0);
        assert_ok(i % 2 == 0 ? halo_field_read(field, &boxes[i / 2], values)
                             : halo_field_write(field, &boxes[i / 2], values));
        shim.active = false;
        assert_int_equal(shim_count("clEnqueue", NULL), transfers[i / 2] + launches[i / 2]);
        assert_int_equal(shim_count("clSetKernelArg", NULL), 3 * launches[i / 2]);
        assert_int_equal(shim_count("clWaitForEvents", NULL), transfers[i / 2]);
        assert_int_equal(shim_count("clCreate", NULL), 0);
        /* The parts work at once: all is enqueued before the first wait. */
        bool has_waited = false;
        for (const logged_call *call = shim.calls; call < shim.calls + shim.call_count; call++) {
            has_waited = has_waited || strcmp(call->name, "clWaitForEvents") == 0;
            assert_false(has_waited && call->queue != NULL);
        }
    }
    halo_field_destroy(field);
    halo_grid_destroy(grid);
}

static void test_the_host_stays_near_the_devices(void **state)
{
    (void)state;
    scenario spec = stencil_scenario(2, 12, 20, 0);
    spec.plan.transport = "copy";
    rig *test = rig_start(&spec, NULL);
    shim_start(0);
    /* Short runs must add up too. */
    for (uint32_t run = 0; run < 64; run++) {
        assert_ok(rig_run(test, 1));
    }
    assert_in_range(shim_count("clWaitForEvents", NULL), 64 / 16, 64 * 2);
    rig_free(test);
}

/* Logs a context's whole life. */
static void use_context(const halo_context_desc *desc)
{
    shim_start(0);
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, desc));
    scenario spec = stencil_scenario(2, 12, 20, 0);
    spec.plan.transport = "staged";
    rig *test = rig_start(&spec, context);
    rig_run_and_check(test, 12);
    halo_scalar sum;
    assert_ok(halo_field_reduce(test->fields[U], HALO_OP_SUM, NULL, 0, &sum));
    assert_ok(halo_context_finish(context));
    rig_free(test);
    halo_context_destroy(context);
    shim.active = false;
}

static void test_adopted_queues_are_never_finished(void **state)
{
    (void)state;
    const halo_context *owner = shared_context(2);
    const cl_command_queue queues[] = {part_of(owner, 0).queue, part_of(owner, 1).queue};
    const uint64_t held = shim_live(NULL);
    use_context(&(halo_context_desc){sizeof(halo_context_desc), 2, .queues = queues});
    assert_int_not_equal(shim_count("clEnqueueNDRange", queues[1]), 0);
    assert_int_equal(shim_count("clFinish", NULL), 0);
    shim_assert_live(held);
}

static void test_queues_profile_only_when_asked(void **state)
{
    (void)state;
    for (uint32_t asked = 0; asked < 2; asked++) {
        use_context(&(halo_context_desc){sizeof(halo_context_desc), 2, .profile = asked == 1});
        uint32_t profiling = 0;
        for (const logged_call *call = shim.calls; call < shim.calls + shim.call_count; call++) {
            profiling += strcmp(call->name, "clCreateCommandQueue") == 0 &&
                         (call->flags & CL_QUEUE_PROFILING_ENABLE) != 0;
        }
        assert_int_equal(profiling, asked * shim_count("clCreateCommandQueue", NULL));
        assert_int_equal(shim_count("clGetEventProfilingInfo", NULL) > 0, asked);
    }
}

static void test_a_build_is_repeated_only_if_it_names_no_error(void **state)
{
    (void)state;
    halo_context *context = NULL;
    halo_grid *grid = NULL;
    halo_loop *loop = NULL;
    assert_ok(halo_context_create(
        &context, &(halo_context_desc){sizeof(halo_context_desc), .part_count = 1}));
    assert_ok(
        halo_grid_create(&grid, context, &(halo_grid_desc){sizeof(halo_grid_desc), .size = {8}}));
    assert_ok(halo_loop_create(&loop, grid, NULL));
    halo_kernel_desc desc = {sizeof desc, .stencil = "unknown++;", .names = ""};
    shim_start(0);
    assert_refused(halo_loop_add_kernel(loop, &desc), HALO_ERROR_BUILD, "unknown");
    assert_int_equal(shim_count("clBuildProgram", NULL), 1);
    shim.active = false;
    desc.stencil = "return;";
    shim.unlucky_builds = 4;
    assert_refused(halo_loop_add_kernel(loop, &desc), HALO_ERROR_BUILD, "clBuildProgram");
    shim.unlucky_builds = 3;
    assert_ok(halo_loop_add_kernel(loop, &desc));
    assert_int_equal(shim.unlucky_builds, 0);
    halo_loop_destroy(loop);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_channel_migrates_once_per_consumer),
        cmocka_unit_test(test_a_plan_migrates_once_per_consumer),
        cmocka_unit_test(test_one_pack_and_one_unpack_per_part),
        cmocka_unit_test(test_links_to_the_part_itself_are_one_kernel),
        cmocka_unit_test(test_a_strided_face_costs_no_command_per_row),
        cmocka_unit_test(test_corners_cost_no_command_between_contexts),
        cmocka_unit_test(test_launches_on_old_pocl_are_one_group_wide),
        cmocka_unit_test(test_a_running_step_neither_allocates_nor_finishes),
        cmocka_unit_test(test_a_small_read_or_write_takes_the_fewest_calls),
        cmocka_unit_test(test_the_host_stays_near_the_devices),
        cmocka_unit_test(test_adopted_queues_are_never_finished),
        cmocka_unit_test(test_queues_profile_only_when_asked),
        cmocka_unit_test(test_a_build_is_repeated_only_if_it_names_no_error),
    };
    return cmocka_run_group_tests(tests, NULL, shim_drop_cache);
}
