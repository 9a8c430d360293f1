/* Which devices and queues a context gets. */
#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_DEVICES = 64
};

typedef struct device_list {
    uint32_t count;
    cl_device_id at[MAX_DEVICES];
} device_list;

/* Asks OpenCL itself, platform by platform. */
static device_list devices_of_type(cl_device_type type)
{
    cl_platform_id platforms[16];
    cl_uint platform_count = 0;
    assert_cl(clGetPlatformIDs(COUNT_OF(platforms), platforms, &platform_count));
    device_list list = {0};
    for (cl_uint i = 0; i < platform_count && i < COUNT_OF(platforms); i++) {
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[i], type, MAX_DEVICES - list.count, list.at + list.count,
                           &found) == CL_SUCCESS) {
            list.count += found;
            assert_in_range(list.count, 0, MAX_DEVICES - 1);
        }
    }
    return list;
}

static cl_platform_id platform_of(cl_device_id device)
{
    cl_platform_id platform = NULL;
    assert_cl(clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL));
    return platform;
}

static halo_context *create_context(halo_context_desc desc)
{
    desc.struct_size = sizeof desc;
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    return context;
}

static void check_part(const halo_part_info *part)
{
    char name[256];
    assert_cl(clGetDeviceInfo(part->device, CL_DEVICE_NAME, sizeof name, name, NULL));
    assert_string_equal(part->device_name, name);
    cl_context context = NULL;
    assert_cl(clGetCommandQueueInfo(part->queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    assert_ptr_equal(context, part->context);
}

static void check_parts(const halo_context *context, const device_list *expected, bool per_device)
{
    const halo_context_info info = context_info_of(context);
    assert_int_equal(info.part_count, expected->count);
    assert_int_equal(info.local_part_count, expected->count);
    assert_int_equal(info.first_part, 0);
    assert_null(info.bridge);
    for (uint32_t i = 0; i < expected->count; i++) {
        per_device = per_device || platform_of(expected->at[i]) != platform_of(expected->at[0]);
    }
    for (uint32_t i = 0; i < expected->count; i++) {
        const halo_part_info part = part_of(context, i);
        check_part(&part);
        assert_ptr_equal(part.device, expected->at[i]);
        for (uint32_t j = 0; j < i; j++) {
            const halo_part_info other = part_of(context, j);
            assert_int_equal(part.context == other.context,
                             !per_device || part.device == other.device);
            assert_ptr_not_equal(part.queue, other.queue);
        }
    }
}

static void check_selection(halo_context_desc desc, device_list expected)
{
    halo_context *context = create_context(desc);
    check_parts(context, &expected, desc.context_per_device);
    halo_context_destroy(context);
}

static void exchange_and_destroy(halo_context *context)
{
    const halo_grid_desc grid = {.size = {12, 9}, .periodic = {true, true}};
    model_field *field = lone_field(context, grid, float_field(2));
    check_plan(field, 1, (halo_plan_desc){0});
    check_plan(field, 1, (halo_plan_desc){.transport = "staged", .reverse = HALO_OP_SUM});
    free_lone_field(field);
    halo_context_destroy(context);
}

static void the_list_holds_all_platforms_devices(void **state)
{
    (void)state;
    const device_list all = devices_of_type(CL_DEVICE_TYPE_ALL);
    device_list listed = {0};
    assert_ok(halo_list_devices(NULL, 0, &listed.count));
    assert_int_equal(listed.count, all.count);
    assert_ok(halo_list_devices(listed.at, 1, &listed.count));
    assert_int_equal(listed.count, all.count);
    assert_null(listed.at[1]);
    assert_ok(halo_list_devices(listed.at, MAX_DEVICES, &listed.count));
    assert_memory_equal(listed.at, all.at, sizeof all.at);
}

/* Which of the `candidates` are best is tested on described machines. */
static void check_kind(const char *select, device_list candidates)
{
    halo_context *context = NULL;
    const halo_context_desc desc = {.struct_size = sizeof desc, .select = select};
    if (candidates.count == 0) {
        assert_refused(halo_context_create(&context, &desc), HALO_ERROR_NO_DEVICE, select);
        return;
    }
    halo_context_info info = {.struct_size = sizeof info};
    assert_ok(halo_context_create(&context, select != NULL ? &desc : NULL));
    assert_ok(halo_context_get_info(context, &info));
    device_list taken = {0};
    for (uint32_t i = 0; i < candidates.count && taken.count < info.part_count; i++) {
        if (candidates.at[i] == part_of(context, taken.count).device) {
            taken.at[taken.count++] = candidates.at[i];
        }
    }
    check_parts(context, &taken, false);
    halo_context_destroy(context);
}

static void gpus_are_preferred_and_kinds_can_be_named(void **state)
{
    (void)state;
    const device_list gpus = devices_of_type(CL_DEVICE_TYPE_GPU);
    const device_list cpus = devices_of_type(CL_DEVICE_TYPE_CPU);
    check_kind(NULL, gpus.count > 0 ? gpus : cpus);
    check_kind("gpu", gpus);
    check_kind("cpu", cpus);
    check_kind("all", devices_of_type(CL_DEVICE_TYPE_ALL));
}

static void parts_are_dealt_round_robin(void **state)
{
    (void)state;
    const device_list all = devices_of_type(CL_DEVICE_TYPE_ALL);
    cl_device_id a = all.at[all.count - 1];
    cl_device_id b = all.at[0];
    char indices[32];
    snprintf(indices, sizeof indices, "%u,0,0", all.count - 1);
    check_selection((halo_context_desc){.select = indices}, (device_list){3, {a, b, b}});
    check_selection((halo_context_desc){.select = indices, .part_count = 1}, (device_list){1, {a}});
    check_selection(
        (halo_context_desc){.select = indices, .part_count = 5, .context_per_device = true},
        (device_list){5, {a, b, b, a, b}});
    check_selection(
        (halo_context_desc){.devices = (cl_device_id[]){b, a}, .device_count = 2, .part_count = 3},
        (device_list){3, {b, a, b}});
}

static void the_descriptor_beats_the_environment(void **state)
{
    (void)state;
    cl_device_id first = devices_of_type(CL_DEVICE_TYPE_ALL).at[0];
    assert_int_equal(setenv("HALO_DEVICES", "0,0", 1), 0);
    check_selection((halo_context_desc){0}, (device_list){2, {first, first}});
    assert_int_equal(setenv("HALO_DEVICES", "abacus", 1), 0);
    check_selection((halo_context_desc){.select = "0"}, (device_list){1, {first}});
    halo_context *context = NULL;
    assert_refused(halo_context_create(&context, NULL), HALO_ERROR_ARGUMENT, "HALO_DEVICES");
    assert_contains(halo_last_error(), "abacus");
}

static void the_environment_can_ask_for_a_context_per_device(void **state)
{
    (void)state;
    device_list all = devices_of_type(CL_DEVICE_TYPE_ALL);
    const halo_context_desc desc = {
        .struct_size = sizeof desc, .devices = all.at, .device_count = all.count};
    halo_context *shared = create_context(desc);
    assert_int_equal(setenv("HALO_CONTEXT_PER_DEVICE", "1", 1), 0);
    halo_context *context = create_context(desc);
    check_parts(context, &all, true);
    halo_context_destroy(context);

    const cl_command_queue queues[] = {part_of(shared, 0).queue,
                                       part_of(shared, all.count - 1).queue};
    context = create_context((halo_context_desc){.queues = queues, .part_count = 2});
    assert_ptr_equal(part_of(context, 1).context, part_of(shared, all.count - 1).context);
    halo_context_destroy(context);
    halo_context_destroy(shared);

    assert_int_equal(setenv("HALO_CONTEXT_PER_DEVICE", "0", 1), 0);
    check_selection(desc, all);
    halo_context_desc own_choice = desc;
    own_choice.context_per_device = true;
    check_selection(own_choice, all);
    assert_int_equal(setenv("HALO_CONTEXT_PER_DEVICE", "maybe", 1), 0);
    assert_refused(halo_context_create(&context, &desc), HALO_ERROR_ARGUMENT,
                   "HALO_CONTEXT_PER_DEVICE");
}

static void a_bridge_can_say_who_shares_the_devices(void **state)
{
    (void)state;
    const device_list all = devices_of_type(CL_DEVICE_TYPE_ALL);
    cl_device_id last = all.at[all.count - 1];
    char indices[32];
    snprintf(indices, sizeof indices, "0,0,0,%u,0", all.count - 1);
    const halo_bridge bridge = {.struct_size = sizeof bridge,
                                .node_process = 1,
                                .node_process_count = 2,
                                .start = carry_nothing,
                                .wait = carry_nothing};
    halo_context *context =
        create_context((halo_context_desc){.select = indices, .bridge = &bridge});
    const halo_context_info info = context_info_of(context);
    assert_int_equal(info.local_part_count, 3);
    assert_ptr_equal(part_of(context, 1).device, last);
    halo_context_destroy(context);
}

static int unset_variables(void **state)
{
    (void)state;
    return unsetenv("HALO_DEVICES") + unsetenv("HALO_CONTEXT_PER_DEVICE");
}

static void sub_devices_exchange(void **state)
{
    (void)state;
    const device_list cpus = devices_of_type(CL_DEVICE_TYPE_CPU);
    const cl_device_partition_property halves[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 1,
                                                   CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    /* Never released: PoCL's threads may use a sub-device after its last command is complete. */
    static device_list subs = {.count = 2};
    if (cpus.count == 0 || clCreateSubDevices(cpus.at[0], halves, 2, subs.at, NULL) != CL_SUCCESS) {
        skip_because("no device can be partitioned");
    }
    halo_context *context =
        create_context((halo_context_desc){.devices = subs.at, .device_count = 2});
    check_parts(context, &subs, false);
    exchange_and_destroy(context);
}

static void a_gpu_and_a_cpu_exchange(void **state)
{
    (void)state;
    const device_list gpus = devices_of_type(CL_DEVICE_TYPE_GPU);
    const device_list cpus = devices_of_type(CL_DEVICE_TYPE_CPU);
    if (gpus.count == 0 || cpus.count == 0) {
        skip_because("it needs both a GPU and a CPU device");
    }
    const device_list both = {3, {gpus.at[0], cpus.at[0], gpus.at[0]}};
    halo_context *context =
        create_context((halo_context_desc){.devices = both.at, .device_count = 3});
    check_parts(context, &both, false);
    exchange_and_destroy(context);
}

static void adopted_queues_may_repeat_and_differ_in_order(void **state)
{
    (void)state;
    cl_device_id device = part_of(shared_context(1), 0).device;
    cl_context own = part_of(shared_context(1), 0).context;
    cl_command_queue ordered = create_queue(own, device, false);
    cl_command_queue unordered = create_queue(own, device, true);
    const cl_command_queue queues[] = {ordered, unordered, ordered, unordered};
    halo_context *context = create_context((halo_context_desc){.queues = queues, .part_count = 4});
    assert_cl(clReleaseCommandQueue(unordered));
    for (uint32_t i = 0; i < COUNT_OF(queues); i++) {
        const halo_part_info part = part_of(context, i);
        check_part(&part);
        assert_ptr_equal(part.queue, queues[i]);
        assert_ptr_equal(part.device, device);
    }
    exchange_and_destroy(context);
    assert_cl(clFinish(ordered));
    assert_cl(clReleaseCommandQueue(ordered));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adopted_queues_may_repeat_and_differ_in_order),
        cmocka_unit_test(the_list_holds_all_platforms_devices),
        cmocka_unit_test_setup(gpus_are_preferred_and_kinds_can_be_named, unset_variables),
        cmocka_unit_test(parts_are_dealt_round_robin),
        cmocka_unit_test_teardown(the_descriptor_beats_the_environment, unset_variables),
        cmocka_unit_test_teardown(the_environment_can_ask_for_a_context_per_device,
                                  unset_variables),
        cmocka_unit_test(a_bridge_can_say_who_shares_the_devices),
        cmocka_unit_test(a_gpu_and_a_cpu_exchange),
        cmocka_unit_test(sub_devices_exchange),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, NULL, release_all_contexts);
}
