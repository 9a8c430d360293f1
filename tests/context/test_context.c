/* A context's builds, waits, errors and threads. */
#include "user_work.h"

#include <pthread.h>
#include <string.h>

static void refuse_context(halo_context_desc desc, halo_status status, const char *cause)
{
    desc.struct_size = sizeof desc;
    halo_context *context = (halo_context *)&desc;
    assert_refused(halo_context_create(&context, &desc), status, cause);
    assert_null(context);
}

static void statuses_have_names(void **state)
{
    (void)state;
    assert_int_equal(halo_version(), HALO_VERSION);
    assert_string_equal(halo_status_name(HALO_OK), "HALO_OK");
    assert_string_equal(halo_status_name(HALO_ERROR_LIMIT), "HALO_ERROR_LIMIT");
    assert_string_equal(halo_status_name(HALO_ERROR_FAILED), "HALO_ERROR_FAILED");
    assert_non_null(halo_status_name((halo_status)(HALO_ERROR_FAILED + 1)));
    assert_non_null(halo_status_name((halo_status)-1));
}

static void *fail_in_thread(void *own_message)
{
    halo_set_error(HALO_ERROR_STATE, "another thread's");
    *(bool *)own_message = strcmp(halo_last_error(), "another thread's") == 0;
    return NULL;
}

static void each_thread_keeps_its_message_as_text(void **state)
{
    (void)state;
    char message[] = "100%s %n";
    assert_int_equal(halo_set_error(HALO_ERROR_REMOTE, message), HALO_ERROR_REMOTE);
    message[0] = '2';
    bool own_message = false;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, fail_in_thread, &own_message), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_true(own_message);
    assert_ok(halo_context_finish(shared_context(2)));
    assert_string_equal(halo_last_error(), "100%s %n");
    halo_set_error(HALO_ERROR_REMOTE, halo_last_error());
    assert_string_equal(halo_last_error(), "100%s %n");
}

static void bad_selections_are_refused(void **state)
{
    (void)state;
    const char *const malformed[] = {"tpu", "0,",  ",0",      "0,,0", "-1",
                                     "0;0", "0x0", "gpu,cpu", "%s"};
    for (uint32_t i = 0; i < COUNT_OF(malformed); i++) {
        refuse_context((halo_context_desc){.select = malformed[i]}, HALO_ERROR_ARGUMENT,
                       malformed[i]);
    }
    const char *const absent[] = {"999", "4294967296", "18446744073709551616"};
    for (uint32_t i = 0; i < COUNT_OF(absent); i++) {
        refuse_context((halo_context_desc){.select = absent[i]}, HALO_ERROR_NO_DEVICE, absent[i]);
    }
    char many[2 * (HALO_MAX_LOCAL_PARTS + 1)];
    for (size_t i = 0; i < sizeof many; i++) {
        many[i] = i % 2 == 0 ? '0' : ',';
    }
    many[sizeof many - 1] = '\0';
    refuse_context((halo_context_desc){.select = many}, HALO_ERROR_LIMIT, "1024");
    refuse_context((halo_context_desc){.part_count = HALO_MAX_LOCAL_PARTS + 1}, HALO_ERROR_LIMIT,
                   "1024");
}

static void bad_devices_and_queues_are_refused(void **state)
{
    (void)state;
    const halo_part_info part = part_of(shared_context(2), 0);
    const cl_device_id devices[] = {part.device, NULL};
    const cl_command_queue queues[] = {part.queue, NULL};
    refuse_context((halo_context_desc){.devices = devices}, HALO_ERROR_ARGUMENT, "device_count");
    refuse_context((halo_context_desc){.device_count = 1}, HALO_ERROR_ARGUMENT, "devices");
    refuse_context((halo_context_desc){.devices = devices, .device_count = 2}, HALO_ERROR_ARGUMENT,
                   "devices[1]");
    refuse_context((halo_context_desc){.queues = queues}, HALO_ERROR_ARGUMENT, "part_count");
    refuse_context((halo_context_desc){.queues = queues, .part_count = 2}, HALO_ERROR_ARGUMENT,
                   "queues[1]");
}

static void missing_arguments_are_named(void **state)
{
    (void)state;
    halo_context *context = shared_context(2);
    halo_part_info part = {.struct_size = sizeof part};
    cl_program program = NULL;
    assert_refused(halo_context_create(NULL, NULL), HALO_ERROR_ARGUMENT, "context");
    assert_refused(halo_list_devices(NULL, 0, NULL), HALO_ERROR_ARGUMENT, "count");
    assert_refused(halo_list_devices(NULL, 1, &(uint32_t){0}), HALO_ERROR_ARGUMENT, "devices");
    assert_refused(halo_context_get_info(context, NULL), HALO_ERROR_ARGUMENT, "info");
    assert_refused(halo_context_get_part(NULL, 0, &part), HALO_ERROR_ARGUMENT, "context");
    assert_refused(halo_context_get_part(context, 2, &part), HALO_ERROR_ARGUMENT, "part 2");
    assert_refused(halo_context_get_stats(context, NULL), HALO_ERROR_ARGUMENT, "stats");
    assert_refused(halo_context_finish(NULL), HALO_ERROR_ARGUMENT, "context");
    assert_refused(halo_context_build(context, 2, "", NULL, &program), HALO_ERROR_ARGUMENT,
                   "part 2");
    assert_refused(halo_context_build(context, 0, NULL, NULL, &program), HALO_ERROR_ARGUMENT,
                   "source");
    assert_refused(halo_context_build(context, 0, "", NULL, NULL), HALO_ERROR_ARGUMENT, "program");
    halo_context_destroy(NULL);
}

/* A program built with other headers passes structs of other sizes. */
static void other_struct_sizes_are_refused(void **state)
{
    (void)state;
    halo_context *context = NULL;
    assert_refused(halo_context_create(&context, &(halo_context_desc){0}), HALO_ERROR_ARGUMENT,
                   "struct_size");
    assert_refused(halo_context_get_info(shared_context(2), &(halo_context_info){0}),
                   HALO_ERROR_ARGUMENT, "struct_size");
    const halo_context_desc longer = {.struct_size = sizeof longer + 8};
    halo_context_info shorter = {.struct_size = sizeof shorter - 8};
    assert_refused(halo_context_create(&context, &longer), HALO_ERROR_ARGUMENT, "headers");
    assert_refused(halo_context_get_info(shared_context(2), &shorter), HALO_ERROR_ARGUMENT,
                   "headers");
    assert_int_equal(shorter.part_count, 0);
}

static void a_failed_build_gives_its_log_and_options_count(void **state)
{
    (void)state;
    halo_context *context = shared_context(2);
    const char *source = "kernel void set(global int *to) { *to = MISSING_VALUE; }";
    cl_program programs[2] = {(cl_program)&context, NULL};
    assert_refused(halo_context_build(context, 1, source, NULL, &programs[0]), HALO_ERROR_BUILD,
                   "MISSING_VALUE");
    assert_null(programs[0]);
    for (uint32_t i = 0; i < 2; i++) {
        assert_ok(halo_context_build(context, 1, source, "-DMISSING_VALUE=1", &programs[i]));
    }
    assert_ptr_equal(programs[0], programs[1]);
    assert_cl(clReleaseProgram(programs[0]));
    assert_cl(clReleaseProgram(programs[1]));
}

static void check_finish(halo_context *context)
{
    /* The library now has an earlier command of its own, and waiting for that is not enough. */
    assert_ok(halo_context_finish(context));
    user_work work = user_work_open(context, BY_QUEUE);
    cl_mem buffers[2];
    uint8_t results[2] = {0};
    for (uint32_t part = 0; part < 2; part++) {
        buffers[part] = create_buffer(context, part, 1, &results[part]);
        user_relay(&work, part, (relay){buffers[part], buffers[part], 0, 1, 7, 300000});
        user_read(&work, part, buffers[part], 1, &results[part]);
    }
    assert_ok(halo_context_finish(context));
    assert_memory_equal(results, "\7\7", 2);
    /* halo-check reports a race here unless the library has really waited. */
    user_work later = user_work_open(context, BY_OTHER_QUEUE);
    for (uint32_t part = 0; part < 2; part++) {
        user_write(&later, part, buffers[part], 1, &results[part]);
        assert_cl(clReleaseMemObject(buffers[part]));
    }
    user_work_close(&later);
    user_work_close(&work);
}

static void finish_waits_for_the_user_s_work(void **state)
{
    (void)state;
    check_finish(shared_context(2));
    check_finish(unordered_context(2));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statuses_have_names),
        cmocka_unit_test(each_thread_keeps_its_message_as_text),
        cmocka_unit_test(bad_selections_are_refused),
        cmocka_unit_test(bad_devices_and_queues_are_refused),
        cmocka_unit_test(missing_arguments_are_named),
        cmocka_unit_test(other_struct_sizes_are_refused),
        cmocka_unit_test(a_failed_build_gives_its_log_and_options_count),
        cmocka_unit_test(finish_waits_for_the_user_s_work),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, NULL, release_all_contexts);
}
