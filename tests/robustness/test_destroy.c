/* Destroys objects in every order while their work is in flight. */
#include "rig.h"
#include "shim.h"

typedef enum victim {
    CONTEXT,
    GRID,
    FIELDS,
    PLANS,
    LOOP,
    CHANNEL_AND_REDUCTION,
    VICTIMS
} victim;

typedef struct busy_objects {
    rig *test;
    halo_channel *channel;
    halo_reduction *reduction;
} busy_objects;

static busy_objects start_work(uint32_t variant)
{
    /* Seven kinds, a number prime to that of the orders, so that each meets all sorts of them. */
    static const struct {
        const char *transport;
        bool context_per_device, deep_and_replayed;
    } kinds[] = {{"migrate", false, false}, {"staged", false, false}, {"mapped", false, false},
                 {"copy", false, true},     {"staged", true, false},  {"mapped", true, false},
                 {"migrate", false, true}};
    const uint32_t kind = variant % COUNT_OF(kinds);
    scenario spec = stencil_scenario(2, 16, 0, 0);
    spec.plan.transport = kinds[kind].transport;
    spec.loop.replay = kinds[kind].deep_and_replayed;
    spec.ghost = spec.loop.exchange_every = spec.loop.replay ? 2 : 1;
    const halo_context_desc desc = {sizeof(desc), 2,
                                    .context_per_device = kinds[kind].context_per_device};
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));

    busy_objects busy = {.test = rig_start(&spec, context)};
    rig *test = busy.test;
    const halo_link link = {0, 1, 256};
    const halo_channel_desc channel = {sizeof(channel), &link, 1, spec.plan.transport};
    assert_ok(halo_channel_create(&busy.channel, context, &channel));
    assert_ok(halo_reduction_create(&busy.reduction, context));
    assert_ok(rig_create_plan(test, &test->plans[1], &test->fields[NEXT], 1));

    assert_ok(rig_run(test, 3));
    assert_ok(halo_plan_begin(test->plans[1], NULL, NULL, NULL));
    assert_ok(halo_channel_begin(busy.channel, NULL));
    assert_ok(halo_reduction_begin(busy.reduction, test->fields[U], HALO_OP_SUM, NULL, 0, NULL));
    return busy;
}

static void destroy(const busy_objects *busy, victim which)
{
    rig *test = busy->test;
    if (which == CONTEXT) {
        halo_context_destroy(test->context);
    } else if (which == GRID) {
        halo_grid_destroy(test->grid);
        test->grid = NULL;
    } else if (which == FIELDS) {
        halo_field_destroy(test->fields[U]);
        halo_field_destroy(test->fields[NEXT]);
        test->fields[U] = test->fields[NEXT] = NULL;
    } else if (which == PLANS) {
        halo_plan_destroy(test->plans[0]);
        halo_plan_destroy(test->plans[1]);
        test->plans[0] = test->plans[1] = NULL;
    } else if (which == LOOP) {
        halo_loop_destroy(test->loop);
        test->loop = NULL;
    } else {
        halo_channel_destroy(busy->channel);
        halo_reduction_destroy(busy->reduction);
    }
}

static void test_every_order(void **state)
{
    (void)state;
    for (uint32_t order = 0; order < 6 * 5 * 4 * 3 * 2; order++) {
        const busy_objects busy = start_work(order);
        victim left[] = {CONTEXT, GRID, FIELDS, PLANS, LOOP, CHANNEL_AND_REDUCTION};
        for (uint32_t count = VICTIMS, digits = order; count > 0; digits /= count--) {
            const victim which = left[digits % count];
            left[digits % count] = left[count - 1];
            /* What is destroyed last must still work: the steps ran, and more can. */
            if (count == 1 && which == FIELDS) {
                rig_check(busy.test);
            } else if (count == 1 && which == LOOP) {
                assert_ok(halo_loop_run(busy.test->loop, 2));
            }
            destroy(&busy, which);
        }
        rig_free(busy.test);
        shim_assert_live(0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_order)};
    return cmocka_run_group_tests(tests, NULL, shim_drop_cache);
}
