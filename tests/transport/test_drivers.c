/* Transports and builds on the models of the GPU drivers, which also lie, fail and dawdle. */
#include "modelled.h"

#include <string.h>

static void auto_drops_what_moves_nothing(void **state)
{
    (void)state;
    start("old-rusticl", 2, false);
    const halo_exchange_info info = open_channel(two_way, 2, "auto");
    assert_delivers(two_way, 2);
    assert_string_equal(info.transport, "staged");
    assert_contains(info.description, "dropped migrate: it delivered wrong bytes");
    assert_contains(info.description, "dropped copy: it delivered wrong bytes");
    assert_contains(info.description, "dropped mapped: it delivered wrong bytes");
}

static void a_dropped_transport_leaves_all_in_order(void **state)
{
    (void)state;
    static const struct {
        const char *driver, *sabotage, *reason;
        bool context_per_device;
    } cases[] = {
        {"amd", "copy@1=fail", "copy: clEnqueueCopyBuffer failed with CL_OUT_OF_RESOURCES", false},
        {"nvidia", "migrate@0=corrupt", "migrate: it delivered wrong bytes to part 0", false},
        {"nvidia", "after=4,write=skip", "staged: it delivered wrong bytes", false},
        {"amd", "map@1=fail", "mapped: clEnqueueMapBuffer failed", true},
        {"amd", "peer@1=skip", "peer: it delivered wrong bytes to part 1", true},
        {"amd", "peer=fail", "peer: the peer copy failed", true},
    };
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        start(cases[i].driver, 2, cases[i].context_per_device);
        driver_set(cases[i].sabotage);
        halo_set_error(HALO_OK, "the caller's");
        assert_contains(open_channel(two_way, 2, "auto").description, cases[i].reason);
        assert_string_equal(halo_last_error(), "the caller's");
        heal();
        assert_delivers(two_way, 2);
        /* This one uses all three queues of each part. */
        open_channel(two_way, 2, "staged");
        assert_delivers(two_way, 2);
    }
}

static void a_failed_trial_leaves_a_begun_exchange_alone(void **state)
{
    (void)state;
    const char *const transports[] = {"staged", "mapped", "peer"};
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        start("amd", 2, true);
        const halo_grid_desc line = {.size = {8}};
        model_field *field = lone_field(context, line, float_field(1));
        const model_plan plan =
            model_plan_create(field, 1, (halo_plan_desc){.transport = transports[i]});
        run exchange = run_open(&plan, field, BY_QUEUE, test_seed());
        run_begin(&exchange);
        driver_set("peer=fail");
        assert_contains(open_channel(two_way, 2, "auto").description, "dropped peer");
        run_end(&exchange);
        run_check(&exchange);
        halo_plan_destroy(plan.plan);
        free_lone_field(field);
    }
}

static void with_none_left_the_error_names_each(void **state)
{
    (void)state;
    start("old-rusticl", 2, false);
    driver_set("write=fail");
    assert_refused(create_channel(two_way, 2, "auto"), HALO_ERROR_OPENCL,
                   "no transport works from part 0 to part 1; dropped migrate: it delivered wrong");
    assert_contains(halo_last_error(), "copy: it delivered wrong bytes");
    assert_contains(halo_last_error(), "staged: clEnqueueWriteBuffer failed");
    assert_contains(halo_last_error(), "mapped: it delivered wrong bytes");
    heal();
    open_channel(two_way, 2, "auto");
    assert_delivers(two_way, 2);
}

/* The peer copy is the fastest, and proves right on one link before it goes wrong on others. */
static void each_pair_and_kind_of_link_has_its_own_check(void **state)
{
    (void)state;
    const halo_link other_pair[] = {{2, 3, BYTES}, {3, 2, BYTES}};
    start("amd", 4, true);
    driver_set("write=10000,map=10000");
    assert_string_equal(open_channel(two_way, 2, "auto").transport, "peer");
    driver_set("peer@1=corrupt,peer@3=corrupt");
    assert_contains(open_channel(other_pair, 2, "auto").description, "dropped peer");
    assert_delivers(other_pair, 2);
    assert_string_equal(open_channel(&two_way[1], 1, "auto").transport, "peer");
    assert_contains(open_channel(&two_way[0], 1, "auto").description, "dropped peer");
    assert_delivers(two_way, 1);
}

static void a_one_way_trial_migrates_its_buffers_back(void **state)
{
    (void)state;
    start("amd", 2, false);
    /* New buffers are placed by the same call, and each part has as many. */
    const uint64_t before = driver_count("discard@0") - driver_count("discard@1");
    const uint64_t migrations = driver_count("migrate");
    open_channel(two_way, 1, "auto");
    assert_int_equal(driver_count("discard@0") - driver_count("discard@1") - before,
                     driver_count("migrate") - migrations);
    assert_true(driver_count("migrate") > migrations);
}

static void auto_spares_nvidia_its_empty_migrations(void **state)
{
    (void)state;
    const halo_link unequal[] = {{0, 1, BYTES}, {1, 0, BYTES / 2}};
    start("nvidia", 2, false);
    const uint64_t before = driver_count("discard");
    assert_contains(open_channel(unequal, 2, "auto").description, "dropped migrate: on a one-way");
    assert_int_equal(driver_count("discard"), before);
    assert_null(strstr(open_channel(two_way, 2, "auto").description, "dropped"));
}

/* Every step sleeps for more than 3 ms, and the first trial for longer than the budget. */
static void slow_trials_take_eight_steps_and_then_stop(void **state)
{
    (void)state;
    const halo_link links[] = {{0, 1, 1 << 16}, {1, 2, BYTES}, {2, 3, BYTES}, {3, 2, BYTES}};
    start("amd", 4, true);
    driver_set("peer=35000");
    const uint64_t before = driver_count("peer");
    const halo_exchange_info info = open_channel(links, 4, "auto");
    /* Three steps are checked, and then come samples of two steps, one, one and one. */
    assert_int_equal(driver_count("peer") - before, 8);
    assert_contains(info.description, "fastest measured step nearby");
    assert_contains(info.description, "part 3 to 2: 4096 bytes, staged: checked, but not timed");
}

static void staging_uses_each_device_s_own_mappings(void **state)
{
    (void)state;
    const char *const drivers[] = {"intel", "amd"};
    for (uint32_t i = 0; i < 2 * COUNT_OF(drivers); i++) {
        /* Small messages share a read, and large ones go in pieces. */
        for (uint32_t parts = 2; parts <= 3; parts++) {
            start(drivers[i / 2], parts, i % 2 == 1);
            const uint64_t before = driver_count("repinned") + driver_count("faults");
            check_ring("staged", parts == 2 ? 1 << 17 : 5);
            assert_int_equal(driver_count("repinned") + driver_count("faults"), before);
        }
    }
}

static void staging_takes_two_commands_and_in_one_context_never_blocks(void **state)
{
    (void)state;
    const char *const drivers[] = {"nvidia", "intel", "amd"};
    for (uint32_t i = 0; i < COUNT_OF(drivers); i++) {
        start(drivers[i], 2, false);
        assert_int_equal(open_channel(two_way, 1, "staged").buffer_bytes, 3 * BYTES);
        const uint64_t copies = driver_count("copy");
        const uint64_t transfers = driver_count("read") + driver_count("write");
        const halo_stats before = stats_of(context);
        assert_ok(halo_channel_begin(channel, NULL));
        assert_ok(halo_channel_end(channel, NULL));
        const halo_stats after = stats_of(context);
        assert_true(after.host_wait_seconds == before.host_wait_seconds);
        assert_int_equal(driver_count("read") + driver_count("write") - transfers, i == 0 ? 2 : 0);
        assert_int_equal(driver_count("copy") - copies, i == 0 ? 0 : 2);
    }
}

static void mapped_is_host_memory_on_intel(void **state)
{
    (void)state;
    start("intel", 2, false);
    const uint64_t before = driver_count("allocated");
    const halo_exchange_info info = open_channel(two_way, 2, "mapped");
    assert_delivers(two_way, 2);
    assert_int_equal(driver_count("allocated"), before);
    assert_contains(info.description, "host-resident");
}

static void peers_copy_without_the_host(void **state)
{
    (void)state;
    start("amd", 3, true);
    const uint64_t before = driver_count("peer");
    const halo_link links[] = {{0, 1, BYTES}, {1, 0, BYTES}, {2, 1, BYTES}};
    open_channel(links, 3, "peer");
    assert_delivers(links, 3);
    assert_int_equal(driver_count("peer") - before, 3 * 3);
    check_ring("peer", 5);
}

static void small_messages_share_a_write(void **state)
{
    (void)state;
    /* Each of 2x2 parts hears from three. NVIDIA's driver writes a large message straight from its
     * read, and the others copy all messages to one write. */
    static const struct {
        const char *driver;
        uint64_t row, writes;
    } cases[] = {{"nvidia", 3, 1}, {"nvidia", 1501, 2}, {"intel", 1501, 1}, {"amd", 1501, 1}};
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        start(cases[i].driver, 4, true);
        const halo_grid_desc grid = {
            .size = {cases[i].row, 8, 8}, .periodic = {false, true, true}, .split = {1, 2, 2}};
        model_field *field = lone_field(context, grid, float_field(1));
        const model_plan plan =
            model_plan_create(field, 1, (halo_plan_desc){.transport = "staged"});
        run exchange = run_open(&plan, field, BY_QUEUE, test_seed());
        for (int step = 0; step < 2; step++) {
            run_begin(&exchange);
            const uint64_t before = driver_count("write");
            run_end(&exchange);
            assert_int_equal(driver_count("write") - before, 4 * cases[i].writes);
        }
        run_check(&exchange);
        halo_plan_destroy(plan.plan);
        free_lone_field(field);
    }
}

/* The faces go in pieces, so a corner may be read before or after the piece that it rides with. */
static void a_small_message_rides_with_the_last_piece(void **state)
{
    (void)state;
    start("nvidia", 4, true);
    const halo_grid_desc grid = {
        .size = {1001, 4, 900}, .periodic = {false, true, true}, .split = {1, 2, 2}};
    model_field *field = lone_field(context, grid, float_field(1));
    check_plan(field, 1, (halo_plan_desc){.transport = "staged"});
    free_lone_field(field);
}

static void peer_is_refused_with_the_reason(void **state)
{
    (void)state;
    static const struct {
        const char *driver, *reason;
        bool context_per_device;
    } cases[] = {{"intel", "no driver of both has a peer copy", true},
                 {"nvidia", "cl_khr_external_memory_opaque_fd", true},
                 {"amd", "context_per_device", false},
                 {"amd,no-peers@1", "does not list their devices as peers", true}};
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        start(cases[i].driver, 2, cases[i].context_per_device);
        const uint64_t before = driver_count("peer");
        assert_refused(create_channel(two_way, 2, "peer"), HALO_ERROR_UNSUPPORTED, cases[i].reason);
        open_channel(two_way, 2, "auto");
        assert_int_equal(driver_count("peer"), before);
    }
    assert_refused(create_channel(&(halo_link){0, 0, BYTES}, 1, "peer"), HALO_ERROR_UNSUPPORTED,
                   "one device");
}

/* Runs a program's kernel `store` on a part. */
static void assert_stores_42(cl_program program, uint32_t part)
{
    const halo_part_info info = part_of(context, part);
    const size_t one = 1;
    cl_int value = 0;
    cl_kernel kernel = clCreateKernel(program, "store", NULL);
    cl_mem buffer = clCreateBuffer(info.context, 0, sizeof value, NULL, NULL);
    assert_cl(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    assert_cl(clEnqueueNDRangeKernel(info.queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
    assert_cl(
        clEnqueueReadBuffer(info.queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    assert_int_equal(value, 42);
    assert_cl(clReleaseMemObject(buffer));
    assert_cl(clReleaseKernel(kernel));
}

static void a_device_without_doubles_spoils_no_other_s_build(void **state)
{
    (void)state;
    const char *source = "kernel void store(global int *to) { *to = (REAL)42; }";
    cl_program programs[3] = {NULL};
    start("amd,no-doubles@1", 3, false);
    assert_ok(halo_context_build(context, 0, source, "-DREAL=double", &programs[0]));
    assert_ok(halo_context_build(context, 2, source, "-DREAL=double", &programs[1]));
    assert_ptr_equal(programs[0], programs[1]);
    assert_stores_42(programs[0], 0);
    assert_stores_42(programs[0], 2);
    assert_refused(halo_context_build(context, 1, source, "-DREAL=double", &programs[2]),
                   HALO_ERROR_BUILD, "no_doubles");
    assert_ok(halo_context_build(context, 0, source, "-DREAL=float", &programs[2]));
    assert_stores_42(programs[2], 1);
    for (uint32_t i = 0; i < COUNT_OF(programs); i++) {
        assert_cl(clReleaseProgram(programs[i]));
    }

    /* The library sums floats in doubles wherever it can. */
    const float values[] = {1, 2, 4, 8, 16, 32};
    halo_scalar sum = {0};
    model_field *field = lone_field(context, (halo_grid_desc){.size = {6}}, float_field(1));
    assert_ok(halo_field_write(field->field, NULL, values));
    assert_ok(halo_field_reduce(field->field, HALO_OP_SUM, NULL, 0, &sum));
    assert_true(sum.f64 == 63);
    free_lone_field(field);
}

static void leo_gets_a_context_per_device(void **state)
{
    (void)state;
    start("intel,leo", 8, false);
    assert_ptr_not_equal(part_of(context, 0).context, part_of(context, 1).context);
    assert_ptr_equal(part_of(context, 0).context, part_of(context, 4).context);
    const uint64_t before = driver_count("allocated");
    free_lone_field(lone_field(context, (halo_grid_desc){.size = {BYTES}}, float_field(0)));
    assert_true(driver_count("allocated") - before >= BYTES * sizeof(float));
    check_ring("auto", 5);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(auto_drops_what_moves_nothing),
        TEST(a_dropped_transport_leaves_all_in_order),
        TEST(a_failed_trial_leaves_a_begun_exchange_alone),
        TEST(with_none_left_the_error_names_each),
        TEST(each_pair_and_kind_of_link_has_its_own_check),
        TEST(a_one_way_trial_migrates_its_buffers_back),
        TEST(auto_spares_nvidia_its_empty_migrations),
        TEST(slow_trials_take_eight_steps_and_then_stop),
        TEST(staging_uses_each_device_s_own_mappings),
        TEST(staging_takes_two_commands_and_in_one_context_never_blocks),
        TEST(mapped_is_host_memory_on_intel),
        TEST(leo_gets_a_context_per_device),
        TEST(peers_copy_without_the_host),
        TEST(peer_is_refused_with_the_reason),
        TEST(small_messages_share_a_write),
        TEST(a_small_message_rides_with_the_last_piece),
        TEST(a_device_without_doubles_spoils_no_other_s_build),
    };
    /* The layer reads its variable at the first call, which must not undo a test's switches. */
    uint32_t devices = 0;
    halo_list_devices(NULL, 0, &devices);
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
