/* Which transport a link gets, and which channels are refused. */
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

static const char *const transports[] = {"migrate", "staged", "mapped", "copy"};
static const halo_link pair[] = {{0, 1, 4096}, {1, 0, 4096}};
static const halo_grid_desc ring = {.size = {8, 9}, .periodic = {true, true}, .split = {1, 0}};

static halo_channel_desc channel_desc(const halo_link *links, uint32_t count, const char *transport)
{
    return (halo_channel_desc){sizeof(halo_channel_desc), links, count, transport};
}

static halo_channel *open_pair(halo_context *context, const char *transport,
                               halo_exchange_info *info)
{
    const halo_channel_desc desc = channel_desc(pair, COUNT_OF(pair), transport);
    halo_channel *channel = NULL;
    assert_ok(halo_channel_create(&channel, context, &desc));
    *info = (halo_exchange_info){.struct_size = sizeof *info};
    assert_ok(halo_channel_get_info(channel, info));
    return channel;
}

static void refuse_channel(halo_context *context, halo_channel_desc desc, halo_status status,
                           const char *cause)
{
    halo_channel *channel = (halo_channel *)&desc;
    assert_refused(halo_channel_create(&channel, context, &desc), status, cause);
    assert_null(channel);
}

static void check_choice(const char *variable, const char *named, const char *expected)
{
    assert_int_equal(setenv("HALO_TRANSPORT", variable, 1), 0);
    halo_exchange_info info;
    halo_channel *channel = open_pair(shared_context(2), named, &info);
    assert_string_equal(info.transport, expected);
    assert_contains(info.description, expected);
    halo_channel_destroy(channel);
}

static void a_name_beats_the_environment(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        check_choice(transports[i], NULL, transports[i]);
        check_choice(transports[(i + 1) % COUNT_OF(transports)], transports[i], transports[i]);
    }
    assert_int_equal(setenv("HALO_TRANSPORT", "pigeon", 1), 0);
    refuse_channel(shared_context(2), channel_desc(pair, 2, NULL), HALO_ERROR_ARGUMENT, "pigeon");
    assert_contains(halo_last_error(), "HALO_TRANSPORT");
}

static int unset_transport(void **state)
{
    (void)state;
    return unsetenv("HALO_TRANSPORT");
}

/* The description holds the measured times, so an equal one shows that none was taken anew. */
static void auto_is_the_default_and_is_remembered(void **state)
{
    (void)state;
    halo_exchange_info first;
    halo_exchange_info second;
    halo_channel *measured = open_pair(shared_context(2), NULL, &first);
    halo_channel *recalled = open_pair(shared_context(2), "auto", &second);
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        assert_contains(first.description, transports[i]);
    }
    assert_contains("migrate staged mapped copy", first.transport);
    assert_string_equal(second.transport, first.transport);
    assert_string_equal(second.description, first.description);
    halo_channel_destroy(measured);
    halo_channel_destroy(recalled);
}

static void auto_leaves_fields_alone_and_loops_back_through_the_host(void **state)
{
    (void)state;
    model_field *field = lone_field(shared_context(1), ring, float_field(1));
    test_random random = {1};
    image before = image_random(field, &random);
    image_store(field, &before);
    const model_plan plan = model_plan_create(field, 1, (halo_plan_desc){.loopback = true});
    assert_contains("staged mapped", model_plan_info(&plan).transport);
    image after = image_load(field);
    assert_images_equal(field, &after, &before, "after planning");
    image_free(&before);
    image_free(&after);
    halo_plan_destroy(plan.plan);
    free_lone_field(field);
}

/* Parts 0 and 1 share a cl_context, and part 2 has another. This works with a single device too. */
static halo_context *create_divided_context(void)
{
    const halo_part_info second = part_of(shared_context(2), 1);
    cl_command_queue queues[] = {part_of(shared_context(2), 0).queue,
                                 create_queue(second.context, second.device, false),
                                 part_of(shared_context(1), 0).queue};
    const halo_context_desc desc = {.struct_size = sizeof desc, .part_count = 3, .queues = queues};
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    assert_cl(clReleaseCommandQueue(queues[1]));
    return context;
}

static void links_between_contexts_go_through_the_host(void **state)
{
    (void)state;
    halo_context *context = create_divided_context();
    model_field *field = lone_field(context, ring, float_field(1));
    const halo_link across = {1, 2, 64};
    const char *const within_one[] = {"migrate", "copy"};
    for (uint32_t i = 0; i < COUNT_OF(within_one); i++) {
        refuse_channel(context, channel_desc(&across, 1, within_one[i]), HALO_ERROR_UNSUPPORTED,
                       "cl_context");
        assert_contains(halo_last_error(), within_one[i]);
        const halo_plan_desc desc = {.struct_size = sizeof desc, .transport = within_one[i]};
        halo_plan *plan = NULL;
        assert_refused(halo_plan_create(&plan, &field->field, 1, &desc), HALO_ERROR_UNSUPPORTED,
                       "cl_context");
        halo_exchange_info info;
        halo_channel *channel = open_pair(context, within_one[i], &info);
        assert_string_equal(info.transport, within_one[i]);
        halo_channel_destroy(channel);
    }
    check_plan(field, 1, (halo_plan_desc){.transport = "staged"});
    check_plan(field, 1, (halo_plan_desc){.transport = "mapped"});
    check_plan(field, 1, (halo_plan_desc){.transport = "auto"});
    free_lone_field(field);
    halo_context_destroy(context);
}

static void auto_keeps_links_within_and_between_contexts_apart(void **state)
{
    (void)state;
    halo_context *context = create_divided_context();
    halo_exchange_info info;
    halo_channel_destroy(open_pair(context, "auto", &info));
    const halo_channel_desc desc = channel_desc(&(halo_link){0, 2, pair[0].bytes}, 1, "auto");
    halo_channel *channel = NULL;
    assert_ok(halo_channel_create(&channel, context, &desc));
    assert_ok(halo_channel_get_info(channel, &info));
    assert_contains("staged mapped", info.transport);
    assert_null(strstr(info.description, "migrate"));
    halo_channel_destroy(channel);
    halo_context_destroy(context);
}

static void bad_channels_are_refused(void **state)
{
    (void)state;
    halo_context *context = shared_context(2);
    const halo_channel_desc good = channel_desc(pair, 2, NULL);
    halo_channel *channel = NULL;
    assert_refused(halo_channel_create(NULL, context, &good), HALO_ERROR_ARGUMENT, "channel");
    assert_refused(halo_channel_create(&channel, context, NULL), HALO_ERROR_ARGUMENT, "desc");
    refuse_channel(NULL, good, HALO_ERROR_ARGUMENT, "context");
    refuse_channel(context, (halo_channel_desc){0}, HALO_ERROR_ARGUMENT, "struct_size");
    refuse_channel(context, channel_desc(NULL, 1, NULL), HALO_ERROR_ARGUMENT, "links");
    refuse_channel(context, channel_desc(pair, HALO_MAX_LINKS + 1, NULL), HALO_ERROR_LIMIT,
                   "65536");
    refuse_channel(context, channel_desc(pair, 2, "pigeon"), HALO_ERROR_ARGUMENT, "pigeon");
    assert_contains(halo_last_error(), "staged");
    refuse_channel(context, channel_desc(pair, 2, "bridge"), HALO_ERROR_UNSUPPORTED, "bridge");
    const halo_link bad[] = {{2, 0, 8}, {0, UINT32_MAX, 8}, {0, 1, 0}};
    for (uint32_t i = 0; i < COUNT_OF(bad); i++) {
        const halo_link links[] = {pair[0], bad[i]};
        refuse_channel(context, channel_desc(links, 2, NULL), HALO_ERROR_ARGUMENT, "links[1]");
    }
    const halo_link vast[] = {{0, 1, (uint64_t)1 << 50}, {0, 1, UINT64_MAX}};
    for (uint32_t i = 0; i < COUNT_OF(vast); i++) {
        refuse_channel(context, channel_desc(&vast[i], 1, NULL), HALO_ERROR_LIMIT, "bytes");
    }
}

static void calls_out_of_turn_leave_the_channel_usable(void **state)
{
    (void)state;
    halo_context *context = shared_context(2);
    halo_exchange_info info;
    halo_channel *channel = open_pair(context, NULL, &info);
    cl_mem buffer = NULL;
    char received[6];
    assert_refused(halo_channel_end(channel, NULL), HALO_ERROR_STATE, "begin");
    assert_refused(halo_channel_get_buffers(channel, 2, &buffer, NULL), HALO_ERROR_ARGUMENT,
                   "link");
    assert_ok(halo_channel_get_buffers(channel, 0, &buffer, NULL));
    user_work work = user_work_open(context, BY_QUEUE);
    user_write(&work, 0, buffer, sizeof received, "hello");
    assert_ok(halo_channel_begin(channel, NULL));
    assert_refused(halo_channel_begin(channel, NULL), HALO_ERROR_STATE, "begun");
    assert_refused(halo_channel_get_buffers(channel, 0, &buffer, NULL), HALO_ERROR_STATE, "begun");
    assert_ok(halo_channel_end(channel, NULL));
    assert_ok(halo_channel_get_buffers(channel, 0, NULL, &buffer));
    user_read(&work, 1, buffer, sizeof received, received);
    user_work_close(&work);
    assert_string_equal(received, "hello");
    assert_refused(halo_channel_begin(NULL, NULL), HALO_ERROR_ARGUMENT, "channel");
    assert_refused(halo_channel_end(NULL, NULL), HALO_ERROR_ARGUMENT, "channel");
    assert_refused(halo_channel_get_info(channel, NULL), HALO_ERROR_ARGUMENT, "info");
    halo_channel_destroy(channel);
    halo_channel_destroy(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_name_beats_the_environment, unset_transport),
        cmocka_unit_test(auto_is_the_default_and_is_remembered),
        cmocka_unit_test(auto_leaves_fields_alone_and_loops_back_through_the_host),
        cmocka_unit_test(links_between_contexts_go_through_the_host),
        cmocka_unit_test(auto_keeps_links_within_and_between_contexts_apart),
        cmocka_unit_test(bad_channels_are_refused),
        cmocka_unit_test(calls_out_of_turn_leave_the_channel_usable),
    };
    return cmocka_run_group_tests(tests, NULL, release_all_contexts);
}
