/* Two contexts in two threads share nothing. ThreadSanitizer makes this a strict test. */
#include "rig.h"

#include <pthread.h>
#include <stdio.h>

enum {
    THREADS = 2
};

typedef struct worker {
    pthread_t thread;
    uint32_t number;
    halo_status status;
    uint64_t wrong;
    char message[512];
} worker;

static halo_status run_loop(worker *self, halo_context *context, uint32_t round)
{
    static const char *const transports[] = {"auto", "migrate", "staged", "mapped", "copy"};
    scenario spec = stencil_scenario(2, 11 + self->number, 12, 0);
    scenario_set_edges(&spec, EDGE_EVEN);
    spec.plan.transport = transports[round % COUNT_OF(transports)];
    spec.ghost = spec.loop.exchange_every = 1 + round % 2;
    spec.loop.replay = round % 3 == 0;
    rig *test = rig_new(&spec);
    halo_scalar sum;
    uint64_t wrong = 0;
    halo_status status = rig_create_fields(test, context);
    TRY(rig_create_loop(test));
    TRY(rig_run(test, 20));
    TRY(halo_field_reduce(test->fields[U], HALO_OP_SUM, NULL, 0, &sum));
    TRY(rig_count_wrong(test, &wrong));
    self->wrong += wrong;
    rig_free(test);
    return status;
}

static void *work(void *argument)
{
    worker *self = argument;
    const halo_context_desc desc = {sizeof(desc), 2, .profile = true};
    halo_context *context = NULL;
    halo_status status = halo_context_create(&context, &desc);
    for (uint32_t round = 0; round < 10; round++) {
        TRY(run_loop(self, context, round));
        halo_part_info info = {.struct_size = sizeof(info)};
        if (status == HALO_OK) {
            self->wrong += halo_context_get_part(context, 700 + self->number, &info) == HALO_OK;
        }
    }
    halo_context_destroy(context);
    self->status = status;
    snprintf(self->message, sizeof(self->message), "%s", halo_last_error());
    return NULL;
}

static void test_two_contexts_in_two_threads(void **state)
{
    (void)state;
    worker workers[THREADS];
    halo_set_error(HALO_ERROR_STATE, "the main thread's");
    for (uint32_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.number = i};
        assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (uint32_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(workers[i].thread, NULL), 0);
    }
    assert_string_equal(halo_last_error(), "the main thread's");
    for (uint32_t i = 0; i < THREADS; i++) {
        assert_ok(halo_set_error(workers[i].status, workers[i].message));
        assert_int_equal(workers[i].wrong, 0);
        assert_contains(workers[i].message, i == 0 ? "700" : "701");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_two_contexts_in_two_threads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
