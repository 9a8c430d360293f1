/* What lets a solver keep its kernels: functions, whole work-groups, tables and the step counter.
 */
#include "rig.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static scenario function_scenario(uint32_t x_parts, uint32_t z_parts)
{
    scenario spec = stencil_scenario(x_parts * z_parts, 24, 6, 24);
    spec.grid.split[0] = x_parts;
    spec.grid.split[2] = z_parts;
    spec.ops[1].as_function = true;
    return spec;
}

static void test_a_function_hides_its_exchange(void **state)
{
    (void)state;
    const scenario spec = function_scenario(1, 2);
    assert_int_equal(setenv("HALO_SCHEDULE", "shells", 1), 0);
    rig *test = rig_start(&spec, NULL);
    rig_run_and_check(test, 3);
    assert_true(rig_overlaps_interior(test));
    assert_int_equal(unsetenv("HALO_SCHEDULE"), 0);
    rig_free(test);
}

static void test_a_kernel_that_marches_along_z(void **state)
{
    (void)state;
    scenario spec = function_scenario(2, 1);
    spec.grid.periodic[2] = false;
    spec.ops[1].uncut[2] = true;
    check_scenario(&spec, 3);
    spec.ghost = spec.loop.exchange_every = 2;
    check_scenario(&spec, 5);

    spec.grid.split[0] = 1;
    spec.grid.split[2] = 2;
    rig *test = rig_start(&spec, NULL);
    assert_refused(halo_loop_run(test->loop, 1), HALO_ERROR_UNSUPPORTED, "`uncut`");
    rig_free(test);
    spec.loop.exchange_every = 1;
    assert_int_equal(setenv("HALO_SCHEDULE", "shells", 1), 0);
    test = rig_start(&spec, NULL);
    rig_run_and_check(test, 3);
    assert_contains(rig_loop_info(test).description, "`uncut`");
    assert_int_equal(unsetenv("HALO_SCHEDULE"), 0);
    rig_free(test);
}

/* The kernel comes just before the exchange, where others would pack their own cells. */
static void test_a_work_item_computes_a_whole_row_or_granule(void **state)
{
    (void)state;
    for (uint32_t length = 2; length <= 12; length += 10) {
        scenario spec = stencil_scenario(2, 12, 10, 0);
        spec.grid.split[0] = 1;
        rig *test = rig_start(&spec, NULL);
        const halo_arg args[] = {FIELD_ARG(HALO_ARG_UPDATE, test->fields[U]), VALUE_ARG(length)};
        halo_kernel_desc kernel = rig_kernel("march_backwards", args, 2);
        kernel.uncut[0] = length == 12;
        kernel.granule[0] = kernel.uncut[0] ? 0 : length;
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
        assert_ok(halo_loop_run(test->loop, 3));
        for (uint32_t step = 0; step < 3; step++) {
            model_step(&test->host);
            for (uint32_t i = 12 * 10 - 1; i > 0; i--) {
                test->host.values[U][i - 1] += i % length != 0 ? test->host.values[U][i] : 0;
            }
        }
        rig_check(test);
        rig_free(test);
    }
}

typedef struct {
    pthread_t caller;
    uint64_t failing_step, cells, cells_on_other_threads;
} witness;

static halo_status count_cells(void *user, const halo_call *call)
{
    witness *seen = user;
    *(pthread_equal(pthread_self(), seen->caller) ? &seen->cells : &seen->cells_on_other_threads) +=
        call->cells.size[0] * call->cells.size[1] * call->cells.size[2];
    return call->step == seen->failing_step ? halo_set_error(HALO_ERROR_STATE, "out of luck")
                                            : HALO_OK;
}

static void test_a_function_stays_on_the_caller_and_may_fail(void **state)
{
    (void)state;
    scenario spec = stencil_scenario(3, 10, 9, 0);
    spec.loop.threads = HALO_THREADS_ON;
    const halo_context_desc desc = test_context_desc(3);
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    rig *test = rig_start(&spec, context);
    witness seen = {pthread_self(), .failing_step = 4};
    const halo_arg field = FIELD_ARG(HALO_ARG_READ_CELL, test->fields[U]);
    const halo_kernel_desc kernel = {sizeof kernel,  .name = "census",        .args = &field,
                                     .arg_count = 1, .function = count_cells, .user = &seen};
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
    rig_run_and_check(test, 4);
    assert_int_equal(seen.cells, 4 * 10 * 9);
    assert_int_equal(seen.cells_on_other_threads, 0);
    assert_refused(halo_loop_run(test->loop, 2), HALO_ERROR_STATE,
                   "\"census\" failed on part 0 in step 4: out of luck");
    assert_int_not_equal(halo_loop_run(test->loop, 1), HALO_OK);
    rig_free(test);
    halo_context_destroy(context);
}

static void test_what_a_function_cannot_take(void **state)
{
    (void)state;
    const scenario spec = stencil_scenario(2, 10, 9, 0);
    rig *test = rig_start(&spec, NULL);
    const halo_arg step = {.kind = HALO_ARG_STEP};
    halo_kernel_desc kernel = {sizeof kernel, "kernel void k() {}", .function = count_cells};
    assert_refused(halo_loop_add_kernel(test->loop, &kernel), HALO_ERROR_ARGUMENT, "no source");
    kernel =
        (halo_kernel_desc){sizeof kernel, .args = &step, .arg_count = 1, .function = count_cells};
    assert_refused(halo_loop_add_kernel(test->loop, &kernel), HALO_ERROR_ARGUMENT, "args[0]");
    rig_run_and_check(test, 1);
    rig_free(test);
}

static rig *start_tiles(uint32_t x_parts, uint32_t y_parts, uint32_t period, bool cuts_suit)
{
    scenario spec = stencil_scenario(x_parts * y_parts, 128, 64, 0);
    spec.grid.split[0] = x_parts;
    spec.grid.granule[0] = cuts_suit ? 16 : 0;
    spec.grid.granule[1] = cuts_suit ? 4 : 0;
    spec.loop.exchange_every = period;
    spec.ghost = period > 1 ? 17 : 1;
    spec.ops[1].kind = OP_NONE;
    rig *test = rig_start(&spec, NULL);
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, test->fields[U]),
                             FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT])};
    halo_kernel_desc kernel = rig_kernel("add_from_whole_tile", args, 2);
    kernel.radius = 1;
    kernel.work_group[0] = kernel.granule[0] = 16;
    kernel.work_group[1] = kernel.granule[1] = 4;
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
    assert_ok(halo_loop_add_swap(test->loop, test->fields[U], test->fields[NEXT]));
    return test;
}

static void test_a_tile_kernel_gets_whole_groups(void **state)
{
    (void)state;
    static const uint32_t cases[][3] = {{3, 1, 1}, {1, 3, 1}, {3, 1, 2}, {2, 2, 2}};
    for (uint32_t c = 0; c < COUNT_OF(cases); c++) {
        rig *test = start_tiles(cases[c][0], cases[c][1], cases[c][2], true);
        assert_ok(halo_loop_run(test->loop, 4));
        for (uint32_t step = 0; step < 4; step++) {
            const uint32_t *in = test->host.values[step % 2 == 0 ? U : NEXT];
            uint32_t *out = test->host.values[step % 2 == 0 ? NEXT : U];
            for (uint32_t i = 0; i < 128 * 64; i++) {
                out[i] =
                    in[i] + 3 * in[i - i % 128 + (i + 1) % 128] + 5 * in[(i + 128) % (128 * 64)];
            }
        }
        rig_check(test);
        rig_free(test);
    }
    rig *test = start_tiles(3, 1, 1, false);
    assert_refused(halo_loop_run(test->loop, 1), HALO_ERROR_ARGUMENT, "granule of 16 along x");
    rig_free(test);
}

static void create_buffers(const rig *test, cl_mem buffers[2], const uint32_t values[4])
{
    for (uint32_t part = 0; part < 2; part++) {
        cl_int code = CL_SUCCESS;
        uint32_t copy[4];
        memcpy(copy, values, sizeof copy);
        buffers[part] = clCreateBuffer(part_of(test->context, part).context, CL_MEM_COPY_HOST_PTR,
                                       sizeof copy, copy, &code);
        assert_cl(code);
    }
}

/* Returns the sum of the buffers' first values. */
static uint32_t release_buffers(const rig *test, const cl_mem buffers[2])
{
    uint32_t total = 0;
    for (uint32_t part = 0; part < 2; part++) {
        uint32_t first = 0;
        assert_cl(clEnqueueReadBuffer(part_of(test->context, part).queue, buffers[part], CL_TRUE, 0,
                                      sizeof first, &first, 0, NULL, NULL));
        assert_cl(clReleaseMemObject(buffers[part]));
        total += first;
    }
    return total;
}

/* Three steps to a run, so that the buffers change within a round of deep halos. */
static void test_tables_and_probes_change_between_runs(void **state)
{
    (void)state;
    static const uint32_t tables[][4] = {{1, 20, 300, 4000}, {7, 0, 9, 2}, {5, 6, 70, 8}};
    for (uint32_t variant = 0; variant < 4; variant++) {
        scenario spec = stencil_scenario(2, 12, 10, 0);
        spec.ghost = spec.loop.exchange_every = 1 + variant % 2;
        spec.loop.runs_continue = spec.loop.replay = variant >= 2;
        rig *test = rig_start(&spec, NULL);
        const cl_mem none[2] = {NULL};
        halo_arg args[] = {FIELD_ARG(HALO_ARG_UPDATE, test->fields[U]),
                           {HALO_ARG_TABLE, .value = none}};
        halo_kernel_desc kernel = rig_kernel("look_up", args, 2);
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
        args[0].kind = HALO_ARG_READ_CELL;
        args[1].kind = HALO_ARG_BUFFERS;
        kernel.name = "probe";
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
        for (uint32_t run = 0; run < COUNT_OF(tables); run++) {
            cl_mem table[2];
            cl_mem probe[2];
            create_buffers(test, table, tables[run]);
            create_buffers(test, probe, (uint32_t[4]){0});
            assert_refused(halo_loop_set_value(test->loop, 1, 1, &(double){1}, sizeof(double)),
                           HALO_ERROR_ARGUMENT, "a cl_mem per local part");
            assert_ok(halo_loop_set_value(test->loop, 1, 1, table, sizeof table));
            assert_ok(halo_loop_set_value(test->loop, 2, 1, probe, sizeof probe));
            assert_ok(halo_loop_run(test->loop, 3));
            uint32_t total = 0;
            for (uint32_t step = 0; step < 3; step++) {
                model_step(&test->host);
                for (uint32_t *u = test->host.values[U]; u < test->host.values[U] + 120; u++) {
                    *u += tables[run][*u % 4];
                    total += *u;
                }
            }
            rig_check(test);
            assert_int_equal(release_buffers(test, probe), total);
            release_buffers(test, table);
        }
        rig_free(test);
    }
}

static void test_a_restart_restores_the_clock(void **state)
{
    (void)state;
    for (uint32_t variant = 0; variant < 4; variant++) {
        scenario spec = stencil_scenario(2, 12, 10, 0);
        spec.ops[1].takes_step = true;
        spec.ops[1].as_function = variant % 2 == 1;
        spec.ghost = spec.loop.exchange_every = variant < 2 ? 1 : 4;
        rig *first = rig_start(&spec, NULL);
        rig_run_and_check(first, 6);
        spec.parts = 3;
        rig *second = rig_start(&spec, NULL);
        /* Going back to a step that it has made already must bind that step anew. */
        assert_ok(halo_loop_run(second->loop, 7));
        assert_ok(halo_field_read(first->fields[U], NULL, first->gathered));
        assert_ok(halo_field_write(second->fields[U], NULL, first->gathered));
        assert_ok(halo_loop_set_steps(second->loop, 6));
        second->host = first->host;
        rig_run_and_check(second, 4);
        assert_refused(halo_loop_set_steps(second->loop, UINT64_MAX), HALO_ERROR_LIMIT, "steps");
        rig_free(first);
        rig_free(second);
    }
}

/* As when a solver numbers its sweeps from 0 in each time step. Nothing else here waits. */
static void test_resetting_the_clock_still_paces_the_host(void **state)
{
    (void)state;
    scenario spec = stencil_scenario(1, 12, 10, 0);
    spec.ops[1].takes_step = true;
    rig *test = rig_start(&spec, NULL);
    rig_run_and_check(test, 1);
    const halo_stats before = stats_of(test->context);
    for (uint32_t run = 0; run < 32; run++) {
        test->host.steps = 0;
        assert_ok(halo_loop_set_steps(test->loop, 0));
        assert_ok(rig_run(test, 1));
    }
    const halo_stats after = stats_of(test->context);
    assert_true(after.host_wait_seconds > before.host_wait_seconds);
    assert_int_equal(rig_loop_info(test).steps, 1);
    rig_check(test);
    rig_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_function_hides_its_exchange),
        cmocka_unit_test(test_a_kernel_that_marches_along_z),
        cmocka_unit_test(test_a_work_item_computes_a_whole_row_or_granule),
        cmocka_unit_test(test_a_function_stays_on_the_caller_and_may_fail),
        cmocka_unit_test(test_what_a_function_cannot_take),
        cmocka_unit_test(test_a_tile_kernel_gets_whole_groups),
        cmocka_unit_test(test_tables_and_probes_change_between_runs),
        cmocka_unit_test(test_a_restart_restores_the_clock),
        cmocka_unit_test(test_resetting_the_clock_still_paces_the_host),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
