/* The waits and flushes whose absence changes no value on a CPU device, so the log of calls must
 * show them. On a GPU they keep devices busy, times true, and memory alive while it is in use. */
#include "mailbox.h"
#include "rig.h"
#include "shim.h"

#include <string.h>

enum {
    PARTS = 2
};

static bool is(const logged_call *call, const char *prefix)
{
    return strncmp(call->name, prefix, strlen(prefix)) == 0;
}

/* Stops the log. */
static const logged_call *log_end(void)
{
    shim.active = false;
    assert_in_range(shim.call_count, 1, MAX_LOGGED_CALLS);
    return shim.calls + shim.call_count;
}

static const logged_call *first_call(const char *prefix)
{
    const logged_call *end = log_end();
    const logged_call *call = shim.calls;
    while (call < end && !is(call, prefix)) {
        call++;
    }
    assert_ptr_not_equal(call, end);
    return call;
}

/* Before `end`, each command whose name has `prefix` must be followed by `sequel` on its queue. */
static void assert_followed(const char *prefix, const char *sequel, const logged_call *end)
{
    assert_true(first_call(prefix) < end);
    for (const logged_call *command = shim.calls; command < end; command++) {
        bool followed = !is(command, prefix);
        for (const logged_call *call = command; call < end && !followed; call++) {
            followed = is(call, sequel) &&
                       (call->queue ? call->queue : call->waited_queues[0]) == command->queue;
        }
        if (!followed) {
            fail_msg("no %s follows call %td, %s", sequel, command - shim.calls, command->name);
        }
    }
}

static void assert_all_awaited(const char *prefix)
{
    assert_followed(prefix, "clWaitForEvents", log_end());
}

static scenario slabs(const char *transport)
{
    scenario spec = stencil_scenario(PARTS, 12, 20, 0);
    spec.plan.transport = transport;
    return spec;
}

static halo_context *create_context(halo_context_desc desc)
{
    desc.struct_size = sizeof(desc);
    desc.part_count = PARTS;
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    return context;
}

/* Starts the log with a command of the caller's on each part. */
static void start_with_own_work(const halo_context *context)
{
    shim_start(0);
    for (uint32_t part = 0; part < PARTS; part++) {
        assert_cl(clEnqueueBarrierWithWaitList(part_of(context, part).queue, 0, NULL, NULL));
    }
}

static void assert_own_work_started_before_blocking(void)
{
    assert_followed("clEnqueueBarrier", "clFlush", first_call("clWaitForEvents"));
}

static void test_finish_starts_all_parts_before_it_blocks(void **state)
{
    (void)state;
    halo_context *context = shared_context(PARTS);
    start_with_own_work(context);
    assert_ok(halo_context_finish(context));
    assert_own_work_started_before_blocking();
    assert_all_awaited("clEnqueue");
}

static void check_end_starts_all_parts(halo_context *context, const char *transport)
{
    const scenario spec = slabs(transport);
    rig *test = rig_start(&spec, context);
    assert_ok(halo_plan_begin(test->plans[0], NULL, NULL, NULL));
    start_with_own_work(context);
    assert_ok(halo_plan_end(test->plans[0], NULL, NULL));
    assert_own_work_started_before_blocking();
    rig_free(test);
    halo_context_destroy(context);
}

static void test_a_bridged_end_starts_all_parts_before_it_blocks(void **state)
{
    (void)state;
    mailbox *box = mailbox_new(1);
    mail_client client;
    mailbox_join(box, 0, &client);
    check_end_starts_all_parts(create_context((halo_context_desc){.bridge = &client.bridge}),
                               "bridge");
    mailbox_free(box);
}

static void skip_with_one_device(void)
{
    if (part_of(shared_context(PARTS), 0).device == part_of(shared_context(PARTS), 1).device) {
        skip_because("there is only one device");
    }
}

static void test_an_end_across_contexts_starts_all_parts_before_it_blocks(void **state)
{
    (void)state;
    skip_with_one_device();
    check_end_starts_all_parts(create_context((halo_context_desc){.context_per_device = true}),
                               "staged");
}

/* Each message goes in two pieces. */
static void test_writes_across_contexts_start_at_once_and_take_turns(void **state)
{
    (void)state;
    skip_with_one_device();
    halo_context *context = create_context((halo_context_desc){.context_per_device = true});
    const halo_link links[] = {{0, 1, 2 << 20}, {1, 0, 2 << 20}};
    const halo_channel_desc desc = {sizeof(desc), links, COUNT_OF(links), "staged"};
    halo_channel *channel = NULL;
    assert_ok(halo_channel_create(&channel, context, &desc));
    shim_start(0);
    assert_ok(halo_channel_begin(channel, NULL));
    assert_ok(halo_channel_end(channel, NULL));
    assert_int_equal(shim_count("clEnqueueWrite", NULL), 4);
    const logged_call *write = NULL;
    for (const logged_call *call = shim.calls, *end = log_end(); call < end; call++) {
        if (write != NULL && is(call, "clWaitForEvents")) {
            assert_followed("clEnqueueWrite", "clFlush", call);
        }
        if (is(call, "clEnqueueWrite")) {
            assert_true(write == NULL || write->queue != call->queue);
            write = call;
        }
    }
    halo_channel_destroy(channel);
    halo_context_destroy(context);
}

/* Whether a call like `prefix`, on `queue`, waits for a command of a part's compute queue. */
static bool awaits_part(const char *prefix, cl_command_queue queue, const halo_context *context,
                        uint32_t part)
{
    bool found = false;
    for (const logged_call *call = shim.calls, *end = log_end(); call < end; call++) {
        for (size_t i = 0;
             is(call, prefix) && call->queue == queue && i < COUNT_OF(call->waited_queues); i++) {
            found = found || call->waited_queues[i] == part_of(context, part).queue;
        }
    }
    return found;
}

static void log_one_way_exchange(halo_context *context, const char *transport)
{
    const halo_link link = {0, 1, 64};
    const halo_channel_desc desc = {sizeof(desc), &link, 1, transport};
    halo_channel *channel = NULL;
    assert_ok(halo_channel_create(&channel, context, &desc));
    shim_start(0);
    assert_ok(halo_channel_begin(channel, NULL));
    assert_ok(halo_channel_end(channel, NULL));
    shim.active = false;
    halo_channel_destroy(channel);
}

/* NVIDIA's driver completes a migration or a map that moves nothing at once, whatever it waits for.
 */
static void test_no_order_rests_on_a_migration_alone(void **state)
{
    (void)state;
    halo_context *context = shared_context(PARTS);
    log_one_way_exchange(context, "migrate");
    for (uint32_t part = 0; part < PARTS; part++) {
        assert_true(awaits_part("clEnqueue", part_of(context, part).queue, context, 1 - part));
    }
}

static void test_no_order_rests_on_a_map_alone(void **state)
{
    (void)state;
    skip_with_one_device();
    halo_context *context = create_context((halo_context_desc){.context_per_device = true});
    log_one_way_exchange(context, "mapped");
    for (uint32_t part = 0; part < PARTS; part++) {
        assert_true(awaits_part("clWaitForEvents", NULL, context, part));
    }
    assert_followed("clEnqueueMap", "clWaitForEvents", first_call("clEnqueueUnmap"));
    halo_context_destroy(context);
}

static void test_a_run_starts_all_its_kernels(void **state)
{
    (void)state;
    const scenario spec = slabs("copy");
    rig *test = rig_start(&spec, NULL);
    shim_start(0);
    assert_ok(rig_run(test, 1));
    assert_followed("clEnqueueNDRange", "clFlush", log_end());
    rig_free(test);
}

/* Drivers allocate at first use, so only then can create report a lack of memory. */
static void test_a_new_field_has_been_used(void **state)
{
    (void)state;
    const scenario spec = slabs("copy");
    rig *test = rig_start(&spec, NULL);
    const halo_field_desc desc = {.struct_size = sizeof(desc), .type = HALO_FLOAT32};
    halo_field *field = NULL;
    shim_start(0);
    assert_ok(halo_field_create(&field, test->grid, &desc));
    assert_all_awaited("clEnqueueFill");
    halo_field_destroy(field);
    rig_free(test);
}

static void test_a_write_is_done_when_it_returns(void **state)
{
    (void)state;
    const scenario spec = slabs("copy");
    rig *test = rig_start(&spec, NULL);
    shim_start(0);
    assert_ok(rig_rewrite(test, U, 1));
    assert_all_awaited("clEnqueue");
    rig_free(test);
}

static void test_auto_times_finished_steps(void **state)
{
    (void)state;
    halo_context *context = create_context((halo_context_desc){0});
    const halo_link link = {0, 1, 64};
    const halo_channel_desc desc = {sizeof(desc), &link, 1, "auto"};
    halo_channel *channel = NULL;
    shim_start(0);
    assert_ok(halo_channel_create(&channel, context, &desc));
    /* The first candidate's trial ends with the release of its buffers. */
    assert_followed("clEnqueueNDRange", "clWaitForEvents", first_call("clReleaseMemObject"));
    halo_channel_destroy(channel);
    halo_context_destroy(context);
}

static void test_profiling_times_the_arrival(void **state)
{
    (void)state;
    halo_context *context = create_context((halo_context_desc){.profile = true});
    const scenario spec = slabs("copy");
    rig *test = rig_start(&spec, context);
    halo_stats stats = {.struct_size = sizeof(stats)};
    shim_start(0);
    assert_ok(rig_run(test, 1));
    assert_ok(halo_context_get_stats(context, &stats));
    assert_all_awaited("clEnqueueWrite");
    cl_command_queue transfers = first_call("clEnqueueCopyBuffer")->queue;
    uint32_t probes = 0;
    for (const logged_call *call = shim.calls; call < log_end(); call++) {
        probes += is(call, "clEnqueueWrite") && call->waited_queues[0] == transfers;
    }
    assert_int_not_equal(probes, 0);
    rig_free(test);
    halo_context_destroy(context);
}

static void test_a_destroyed_channel_leaves_no_transfer_behind(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"copy", "clEnqueueCopy"},
                                    {"staged", "clEnqueueWrite"},
                                    {"staged", "clEnqueueUnmap"},
                                    {"migrate", "clEnqueueMigrate"}};
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        if (strcmp(cases[i][0], "migrate") == 0) {
            skip_if_migrations_are_left_out(shared_context(PARTS));
        }
        const halo_link link = {0, 1, 64};
        const halo_channel_desc desc = {sizeof(desc), &link, 1, cases[i][0]};
        halo_channel *channel = NULL;
        assert_ok(halo_channel_create(&channel, shared_context(PARTS), &desc));
        shim_start(0);
        assert_ok(halo_channel_begin(channel, NULL));
        halo_channel_destroy(channel);
        assert_all_awaited(cases[i][1]);
    }
}

static void keep_outgoing_memory(void *kept, halo_message *message)
{
    if (message->outgoing) {
        *(void **)kept = message->data;
        message->data = NULL;
    }
}

static void test_memory_that_a_bridge_keeps_is_not_freed(void **state)
{
    (void)state;
    void *kept = NULL;
    const halo_bridge bridge = {sizeof(bridge), &kept, .start = carry_nothing,
                                .wait = carry_nothing, .close = keep_outgoing_memory};
    const uint64_t buffers = shim_live("cl_mem");
    const uint64_t mappings = shim_live("mapping");
    halo_context *context = create_context((halo_context_desc){.bridge = &bridge});
    log_one_way_exchange(context, "bridge");
    halo_context_destroy(context);
    assert_true(shim_holds(kept));
    assert_int_equal(shim_live("mapping"), mappings + 1);
    assert_int_equal(shim_live("cl_mem"), buffers + 1);
}

static void test_a_destroyed_reduction_outlives_its_reads(void **state)
{
    (void)state;
    const scenario spec = slabs("copy");
    rig *test = rig_start(&spec, NULL);
    halo_reduction *reduction = NULL;
    assert_ok(halo_reduction_create(&reduction, test->context));
    shim_start(0);
    assert_ok(halo_reduction_begin(reduction, test->fields[U], HALO_OP_SUM, NULL, 0, NULL));
    halo_reduction_destroy(reduction);
    assert_all_awaited("clEnqueueRead");
    rig_free(test);
}

static void test_a_destroyed_context_leaves_no_work_behind(void **state)
{
    (void)state;
    halo_context *context = create_context((halo_context_desc){0});
    start_with_own_work(context);
    halo_context_destroy(context);
    assert_all_awaited("clEnqueue");
}

/* Returns the number of the first wait's call. */
static uint64_t destroy_a_replaying_loop(uint64_t failing_call)
{
    scenario spec = slabs("copy");
    spec.loop.replay = true;
    rig *test = rig_start(&spec, NULL);
    assert_ok(rig_run(test, 4));
    shim_start(failing_call);
    halo_loop_destroy(test->loop);
    test->loop = NULL;
    const uint64_t first_wait = (uint64_t)(first_call("clWaitForEvents") - shim.calls) + 1;
    const uint32_t released = shim_count("clReleaseCommandBuffer", NULL);
    assert_int_not_equal(released, 0);
    assert_int_equal(shim_count("clWaitForEvents", NULL) - (failing_call != 0), released);
    rig_free(test);
    return first_wait;
}

static void test_a_command_buffer_outlives_its_replays_even_if_a_wait_fails(void **state)
{
    (void)state;
    if (!context_can_replay(shared_context(PARTS))) {
        skip_because("the device lacks cl_khr_command_buffer");
    }
    destroy_a_replaying_loop(destroy_a_replaying_loop(0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_finish_starts_all_parts_before_it_blocks),
        cmocka_unit_test(test_a_bridged_end_starts_all_parts_before_it_blocks),
        cmocka_unit_test(test_an_end_across_contexts_starts_all_parts_before_it_blocks),
        cmocka_unit_test(test_writes_across_contexts_start_at_once_and_take_turns),
        cmocka_unit_test(test_no_order_rests_on_a_migration_alone),
        cmocka_unit_test(test_no_order_rests_on_a_map_alone),
        cmocka_unit_test(test_a_run_starts_all_its_kernels),
        cmocka_unit_test(test_a_new_field_has_been_used),
        cmocka_unit_test(test_a_write_is_done_when_it_returns),
        cmocka_unit_test(test_auto_times_finished_steps),
        cmocka_unit_test(test_profiling_times_the_arrival),
        cmocka_unit_test(test_a_destroyed_channel_leaves_no_transfer_behind),
        cmocka_unit_test(test_a_destroyed_reduction_outlives_its_reads),
        cmocka_unit_test(test_a_destroyed_context_leaves_no_work_behind),
        cmocka_unit_test(test_a_command_buffer_outlives_its_replays_even_if_a_wait_fails),
        cmocka_unit_test(test_memory_that_a_bridge_keeps_is_not_freed),
    };
    return cmocka_run_group_tests(tests, NULL, shim_drop_cache);
}
