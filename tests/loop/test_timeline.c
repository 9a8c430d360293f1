/* The counters, and a trace for check_trace.cmake to parse. */
#include "mailbox.h"
#include "rig.h"

#include <stdio.h>

/* Two blocks of 16x12, which send each other two rows. */
static scenario two_slabs(const char *transport)
{
    scenario spec = stencil_scenario(2, 16, 24, 0);
    spec.grid.split[1] = 2;
    spec.plan.transport = transport;
    return spec;
}

static void test_messages_and_bytes_are_counted(void **state)
{
    (void)state;
    const scenario spec = two_slabs(NULL);
    rig *test = rig_start(&spec, NULL);
    /* Neither timing the transports nor writing a field sends a message. */
    assert_int_equal(stats_of(test->context).messages, 0);
    rig_run_and_check(test, 20);
    const halo_stats stats = stats_of(test->context);
    assert_int_equal(stats.messages, 20 * 2);
    assert_int_equal(stats.bytes, stats.messages * sizeof(int32_t[2][16]));
    assert_true(stats.host_wait_seconds > 0);
    assert_false(stats.profiled);
    assert_true(stats.hidden_seconds == 0 && stats.exposed_seconds == 0);
    rig_free(test);
}

static void test_profiling_times_every_transport(void **state)
{
    (void)state;
    const halo_context_desc desc = {sizeof(desc), 2, .profile = true};
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    const char *const transports[] = {"staged", "copy"};
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        const scenario spec = two_slabs(transports[i]);
        rig *test = rig_start(&spec, context);
        const halo_stats before = stats_of(context);
        assert_ok(rig_run(test, 30));
        const halo_stats after = stats_of(context);
        const double hidden = after.hidden_seconds - before.hidden_seconds;
        const double exposed = after.exposed_seconds - before.exposed_seconds;
        assert_true(after.profiled);
        assert_true(hidden >= 0 && exposed >= 0 && hidden + exposed > 0);
        /* Asking again counts nothing twice. */
        assert_true(stats_of(context).hidden_seconds == after.hidden_seconds);
        assert_true(stats_of(context).exposed_seconds == after.exposed_seconds);
        rig_check(test);
        rig_free(test);
    }
    halo_context_destroy(context);
}

static void test_a_traced_loop_gives_the_same_bits(void **state)
{
    (void)state;
    remove("trace.json");
    mailbox *box = mailbox_new(1);
    mail_client client;
    mailbox_join(box, 0, &client);
    const halo_context_desc desc = {sizeof(desc), 2, .trace_path = "trace.json",
                                    .bridge = &client.bridge};
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    for (uint32_t bridged = 0; bridged < 2; bridged++) {
        scenario spec = two_slabs(bridged ? "bridge" : "staged");
        spec.plan.name = bridged ? "bad \xff\xc3 bytes" : "a\"},{\\ %s\n\t\x01 \xc3\xa9";
        rig *test = rig_start(&spec, context);
        rig_run_and_check(test, 2);
        rig_free(test);
    }
    assert_true(stats_of(context).profiled);
    halo_context_destroy(context);
    mailbox_free(box);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages_and_bytes_are_counted),
        cmocka_unit_test(test_profiling_times_every_transport),
        cmocka_unit_test(test_a_traced_loop_gives_the_same_bits),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
