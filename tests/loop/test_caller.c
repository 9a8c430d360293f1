/* Calls that take no event keep their place among the caller's commands on out-of-order queues.
 * halo-check reports a lapse as a race, and its shuffling turns it into wrong values. */
#include "rig.h"
#include "user_work.h"

enum {
    PARTS = 2
};

typedef struct disturbance {
    user_work work;
    cl_mem saved[PARTS];
} disturbance;

/* Enqueues commands that garble the field U and then restore it. */
static disturbance disturb(const rig *test)
{
    disturbance made = {.work = user_work_open(test->context, BY_QUEUE)};
    for (uint32_t part = 0; part < PARTS; part++) {
        cl_mem buffer = storage_of(test->fields[U], part).buffer;
        size_t bytes = 0;
        assert_cl(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(bytes), &bytes, NULL));
        cl_mem saved = made.saved[part] = create_buffer(test->context, part, bytes, NULL);
        user_relay(&made.work, part, (relay){.from = buffer, .to = saved, .bytes = bytes});
        user_relay(&made.work, part,
                   (relay){.from = saved, .to = buffer, .bytes = bytes, .add = 1});
        user_relay(&made.work, part, (relay){.from = saved, .to = buffer, .bytes = bytes});
    }
    return made;
}

static void check_between_disturbances(void (*call)(rig *test))
{
    const scenario spec = stencil_scenario(PARTS, 12, 20, 0);
    rig *test = rig_start(&spec, unordered_context(PARTS));
    disturbance both[2];
    both[0] = disturb(test);
    call(test);
    both[1] = disturb(test);
    rig_check(test);
    for (uint32_t i = 0; i < COUNT_OF(both); i++) {
        user_work_close(&both[i].work);
        for (uint32_t part = 0; part < PARTS; part++) {
            assert_cl(clReleaseMemObject(both[i].saved[part]));
        }
    }
    rig_free(test);
}

static void run(rig *test)
{
    assert_ok(rig_run(test, 3));
}

static void test_a_run_keeps_its_place(void **state)
{
    (void)state;
    check_between_disturbances(run);
}

static void rewrite(rig *test)
{
    assert_ok(rig_rewrite(test, U, 5));
}

static void test_a_write_keeps_its_place(void **state)
{
    (void)state;
    check_between_disturbances(rewrite);
}

static void finish(rig *test)
{
    assert_ok(halo_context_finish(test->context));
}

static void test_finish_includes_the_callers_commands(void **state)
{
    (void)state;
    check_between_disturbances(finish);
}

static halo_reduction *reduction;
static uint32_t expected_sum;

static void begin_sum(rig *test)
{
    for (size_t i = 0; i < model_value_count(&test->host, U); i++) {
        expected_sum += test->host.values[U][i];
    }
    assert_ok(halo_reduction_begin(reduction, test->fields[U], HALO_OP_SUM, NULL, 0, NULL));
}

static void test_a_reduction_keeps_its_place(void **state)
{
    (void)state;
    assert_ok(halo_reduction_create(&reduction, unordered_context(PARTS)));
    check_between_disturbances(begin_sum);
    halo_scalar sum;
    assert_ok(halo_reduction_end(reduction, &sum));
    assert_int_equal((uint32_t)sum.u64, expected_sum);
    halo_reduction_destroy(reduction);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_run_keeps_its_place),
        cmocka_unit_test(test_a_write_keeps_its_place),
        cmocka_unit_test(test_finish_includes_the_callers_commands),
        cmocka_unit_test(test_a_reduction_keeps_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, release_all_contexts);
}
