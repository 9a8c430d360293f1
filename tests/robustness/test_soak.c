/* 200,000 steps must leave events, memory and the cost of a step where they were. */
#include "rig.h"
#include "shim.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <time.h>

enum {
    BATCHES = 100,
    STEPS_PER_BATCH = 2000,
    BATCHES_COMPARED = 20,
    /* A leak of the smallest allocation in each step would exceed this. */
    RESIDENT_SLACK_KIB = 3072
};

typedef struct usage {
    uint64_t events, objects, host_bytes;
    long resident_kib;
    double seconds_per_step; /* of processor time, which other programs disturb little */
} usage;

/* The fastest batch's time, and the rest as they are at the end. */
static usage run_batches(rig *test, uint32_t count)
{
    double fastest = 0;
    for (uint32_t batch = 0; batch < count; batch++) {
        const clock_t start = clock();
        rig_run_and_check(test, STEPS_PER_BATCH);
        const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC / STEPS_PER_BATCH;
        fastest = batch == 0 || seconds < fastest ? seconds : fastest;
    }
    struct rusage resources;
    assert_int_equal(getrusage(RUSAGE_SELF, &resources), 0);
    const usage now = {shim_live("cl_event"), shim_live(NULL), shim_live_host_bytes(),
                       resources.ru_maxrss, fastest};
    print_message("step %6" PRIu64 ": %" PRIu64 " events, %" PRIu64 " host bytes, %ld KiB resident,"
                  " %.0f us per step\n",
                  test->host.steps, now.events, now.host_bytes, now.resident_kib, 1e6 * fastest);
    return now;
}

static void soak(const char *transport, halo_context_desc desc, uint32_t exchange_every)
{
    scenario spec = stencil_scenario(2, 24, 0, 0);
    spec.plan.transport = transport;
    spec.loop.x_shell = 1;
    spec.ghost = spec.loop.exchange_every = exchange_every;
    spec.loop.replay = exchange_every > 1;
    desc.struct_size = sizeof(desc);
    desc.part_count = spec.parts;
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    rig *test = rig_start(&spec, context);

    const usage early = run_batches(test, BATCHES_COMPARED);
    run_batches(test, BATCHES - 2 * BATCHES_COMPARED);
    const usage late = run_batches(test, BATCHES_COMPARED);
    assert_int_equal(late.events, early.events);
    assert_int_equal(late.objects, early.objects);
    assert_int_equal(late.host_bytes, early.host_bytes);
    assert_in_range(late.resident_kib - early.resident_kib, 0, RESIDENT_SLACK_KIB);
    assert_true(late.seconds_per_step < 2 * early.seconds_per_step);
    rig_free(test);
    halo_context_destroy(context);
    shim_assert_live(0);
}

static void test_each_transport(void **state)
{
    (void)state;
    const char *const transports[] = {"migrate", "staged", "mapped", "copy"};
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        soak(transports[i], (halo_context_desc){0}, 1);
    }
}

static void test_a_context_per_device(void **state)
{
    (void)state;
    soak("staged", (halo_context_desc){.context_per_device = true}, 1);
}

static void test_deep_halos_and_replay(void **state)
{
    (void)state;
    soak("migrate", (halo_context_desc){0}, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_transport),
        cmocka_unit_test(test_a_context_per_device),
        cmocka_unit_test(test_deep_halos_and_replay),
    };
    return cmocka_run_group_tests(tests, NULL, shim_drop_cache);
}
