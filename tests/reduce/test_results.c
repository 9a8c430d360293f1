/* A loop's reductions: special values, the host's access, the schedule, and refusals. */
#include "steps.h"
#include "user_work.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum {
    REDUCTIONS = 12
};

typedef struct rig {
    halo_context *context;
    halo_grid *grid;
    halo_loop *loop;
    halo_reduction *reductions[REDUCTIONS];
} rig;

static rig open_rig(halo_context *context, halo_grid_desc grid, halo_loop_desc loop)
{
    rig made = {.context = context};
    grid.struct_size = sizeof grid;
    loop.struct_size = sizeof loop;
    assert_ok(halo_grid_create(&made.grid, context, &grid));
    assert_ok(halo_loop_create(&made.loop, made.grid, &loop));
    for (int r = 0; r < REDUCTIONS; r++) {
        assert_ok(halo_reduction_create(&made.reductions[r], context));
    }
    return made;
}

static rig open_line(halo_context *context)
{
    return open_rig(context, (halo_grid_desc){.size = {4}}, (halo_loop_desc){0});
}

static void close_rig(const rig *self)
{
    for (int r = 0; r < REDUCTIONS; r++) {
        halo_reduction_destroy(self->reductions[r]);
    }
    halo_loop_destroy(self->loop);
    halo_grid_destroy(self->grid);
}

static halo_arg reduction(const rig *self, halo_arg_kind kind, int r)
{
    return (halo_arg){kind, .value = self->reductions[r]};
}

static double result_of(const rig *self, int r, bool older)
{
    double result = 0;
    assert_ok(halo_reduction_get(self->reductions[r], older, &result));
    return result;
}

static halo_status add_counter(const rig *self, halo_arg count, halo_arg next)
{
    const halo_arg args[] = {count, next};
    const halo_kernel_desc kernel = kernel_named("count_up", args, 2);
    return halo_loop_add_kernel(self->loop, &kernel);
}

static void count_in(const rig *self, int r)
{
    assert_ok(
        add_counter(self, reduction(self, HALO_ARG_RESULT, r), reduction(self, HALO_ARG_MAX, r)));
}

/* Copies the float that kernels read into the host's memory, as a function may. */
static halo_status fetch_float(void *user, const halo_call *call)
{
    if (call->part == 0) {
        assert_cl(clEnqueueReadBuffer(call->queue, call->storage[0].buffer, CL_FALSE,
                                      sizeof(double), sizeof(float), user, 0, NULL, NULL));
    }
    return HALO_OK;
}

typedef struct known_case {
    bool wide;
    double values[4], results[3]; /* the sum, the least and the greatest */
    float sum;
} known_case;

static void check_known_case(const known_case *known, uint32_t parts)
{
    const rig self = open_line(shared_context(parts));
    halo_field *field =
        field_of(self.grid, known->wide ? HALO_FLOAT64 : HALO_FLOAT32, known->values, 4);
    const halo_arg args[] = {{HALO_ARG_UPDATE, .field = field},
                             reduction(&self, HALO_ARG_SUM, 0),
                             reduction(&self, HALO_ARG_MIN, 1),
                             reduction(&self, HALO_ARG_MAX, 2),
                             reduction(&self, HALO_ARG_RESULT, 0)};
    const halo_kernel_desc kernel =
        kernel_named(known->wide ? "give_doubles" : "give_floats", args, 4);
    float sum = 0;
    const halo_kernel_desc function = {sizeof function, .args = &args[4], .arg_count = 1,
                                       .function = fetch_float, .user = &sum};
    assert_ok(halo_loop_add_kernel(self.loop, &kernel));
    assert_ok(halo_loop_add_kernel(self.loop, &function));
    assert_ok(halo_loop_run(self.loop, 2));
    assert_ok(halo_context_finish(self.context));
    for (int r = 0; r < 3; r++) {
        assert_same(result_of(&self, r, false), known->results[r]);
    }
    assert_same(sum, known->sum);
    halo_field_destroy(field);
    close_rig(&self);
}

static void special_values_come_through(void **state)
{
    (void)state;
    static const known_case cases[] = {
        {true, {1e16, 1, -1e16, 1}, {2, -1e16, 1e16}, 2},
        {true, {DBL_MAX, DBL_MAX, -DBL_MAX, 1}, {DBL_MAX, -DBL_MAX, DBL_MAX}, INFINITY},
        {true, {DBL_TRUE_MIN, DBL_TRUE_MIN}, {2 * DBL_TRUE_MIN, 0, DBL_TRUE_MIN}, 0},
        {true, {0x1p-150, 0x1p-999}, {0x1p-150, 0, 0x1p-150}, FLT_TRUE_MIN},
        {true, {1, 2, -NAN, INFINITY}, {NAN, NAN, NAN}, NAN},
        {true, {-INFINITY, 3}, {-INFINITY, -INFINITY, 3}, -INFINITY},
        /* Rounding to a double first would give the float 1. */
        {false, {1, 0x1p-24, 0x1p-99}, {1 + 0x1p-24, 0, 1}, 1 + FLT_EPSILON},
        {false, {0, -0.0, 0, -0.0}, {0, -0.0, 0}, 0},
        {false, {-1, -2, -3, -FLT_TRUE_MIN}, {-6, -3, -FLT_TRUE_MIN}, -6},
        {false, {FLT_MAX, FLT_MAX}, {2.0 * FLT_MAX, 0, FLT_MAX}, INFINITY},
        {false, {INFINITY, -INFINITY}, {NAN, -INFINITY, INFINITY}, NAN},
        {false, {1, NAN, 2, 3}, {NAN, NAN, NAN}, NAN},
    };
    for (const known_case *known = cases; known < cases + COUNT_OF(cases); known++) {
        for (uint32_t parts = 1; parts <= 4; parts++) {
            if (!known->wide || !skips_for_lack_of_doubles(shared_context(1), "doubles")) {
                check_known_case(known, parts);
            }
        }
    }
}

static uint64_t messages_of_a_step(const rig *self)
{
    halo_stats stats[2] = {{.struct_size = sizeof *stats}, {.struct_size = sizeof *stats}};
    assert_ok(halo_loop_run(self->loop, 0));
    assert_ok(halo_context_get_stats(self->context, &stats[0]));
    assert_ok(halo_loop_run(self->loop, 1));
    assert_ok(halo_context_get_stats(self->context, &stats[1]));
    return stats[1].messages - stats[0].messages;
}

static void many_reductions_travel_together(void **state)
{
    (void)state;
    const rig self = open_line(shared_context(4));
    for (int r = 0; r < REDUCTIONS; r++) {
        assert_ok(halo_reduction_set(self.reductions[r], 10 * r));
        count_in(&self, r);
    }
    assert_int_equal(messages_of_a_step(&self), 6);
    count_in(&self, 0);
    assert_int_equal(messages_of_a_step(&self), 12);
    for (int r = 0; r < REDUCTIONS; r++) {
        assert_same(result_of(&self, r, false), r == 0 ? 3 : 10 * r + 2);
    }
    close_rig(&self);
}

static void an_older_result_is_one_get_behind(void **state)
{
    (void)state;
    const rig self = open_line(unordered_context(2));
    count_in(&self, 0);
    for (int run = 0; run < 4; run++) {
        assert_ok(halo_loop_run(self.loop, 3));
        assert_same(result_of(&self, 0, true), 3 * run);
    }
    assert_same(result_of(&self, 0, false), 12);
    assert_ok(halo_reduction_set(self.reductions[0], -50));
    assert_ok(halo_loop_run(self.loop, 1));
    assert_same(result_of(&self, 0, true), -50);
    assert_same(result_of(&self, 0, true), -49);
    close_rig(&self);
}

/* A wait for the devices would never return. */
static void the_host_does_not_wait(void **state)
{
    (void)state;
    const rig self = open_line(shared_context(4));
    const halo_part_info part = part_of(self.context, 3);
    if (part.context != part_of(self.context, 0).context) {
        close_rig(&self);
        skip_because("the host waits between cl_contexts");
    }
    count_in(&self, 0);
    assert_ok(halo_loop_run(self.loop, 0));
    cl_int code = CL_SUCCESS;
    cl_event gate = clCreateUserEvent(part.context, &code);
    assert_cl(code);
    assert_cl(clEnqueueBarrierWithWaitList(part.queue, 1, &gate, NULL));
    assert_ok(halo_reduction_set(self.reductions[0], 7));
    assert_ok(halo_loop_run(self.loop, 3));
    assert_same(result_of(&self, 0, true), 7);
    assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_cl(clReleaseEvent(gate));
    assert_same(result_of(&self, 0, true), 10);
    close_rig(&self);
}

static void expect_stop(const rig *self, uint64_t most, halo_stop_desc stop, uint64_t steps,
                        halo_stop_info expected)
{
    const uint64_t before = loop_info_of(self->loop).steps;
    halo_stop_info info = {sizeof info, .met = !expected.met};
    stop.struct_size = sizeof stop;
    stop.reduction = self->reductions[0];
    assert_ok(halo_loop_run_until(self->loop, most, &stop, &info));
    assert_int_equal(loop_info_of(self->loop).steps - before, steps);
    assert_int_equal(info.met, expected.met);
    assert_int_equal(info.steps, expected.steps);
    assert_same(info.result, expected.result);
}

static void a_run_stops_its_lag_after_the_limit(void **state)
{
    (void)state;
    const rig self = open_line(shared_context(2));
    count_in(&self, 0);
    expect_stop(&self, UINT64_MAX, (halo_stop_desc){.limit = 70, .rises = true, .lag = 64}, 134,
                (halo_stop_info){0, true, 70, 70});
    expect_stop(&self, UINT64_MAX, (halo_stop_desc){.limit = 137, .rises = true}, 3,
                (halo_stop_info){0, true, 137, 137});
    expect_stop(&self, 3, (halo_stop_desc){.limit = 139, .rises = true, .lag = 5}, 3,
                (halo_stop_info){0, true, 139, 139});
    expect_stop(&self, 3, (halo_stop_desc){.limit = 0, .lag = 5}, 3,
                (halo_stop_info){0, false, 143, 143});
    expect_stop(&self, 0, (halo_stop_desc){.limit = 999}, 0, (halo_stop_info){0, false, 143, 143});
    assert_ok(halo_reduction_set(self.reductions[0], NAN));
    expect_stop(&self, 9, (halo_stop_desc){.limit = 0, .lag = 1}, 2,
                (halo_stop_info){0, false, 144, NAN});
    expect_stop(&self, 9, (halo_stop_desc){.limit = 0, .rises = true}, 1,
                (halo_stop_info){0, false, 146, NAN});
    close_rig(&self);
}

static void expect_schedule(const char *style, uint32_t exchange_every, const char *text)
{
    const rig self = open_rig(
        shared_context(2), (halo_grid_desc){.size = {8, 4, 32}, .periodic = {false, false, true}},
        (halo_loop_desc){.exchange_every = exchange_every});
    const halo_field_desc desc = {sizeof desc, .type = HALO_UINT32,
                                  .ghost = {{2, 2}, {2, 2}, {2, 2}}};
    halo_field *fields[2];
    halo_plan *plan = NULL;
    assert_ok(halo_field_create(&fields[0], self.grid, &desc));
    assert_ok(halo_field_create(&fields[1], self.grid, &desc));
    assert_ok(halo_plan_create(&plan, fields, 1, NULL));
    const halo_arg args[] = {
        {HALO_ARG_READ, .field = fields[0]},  {HALO_ARG_WRITE, .field = fields[1]},
        reduction(&self, HALO_ARG_RESULT, 1), reduction(&self, HALO_ARG_SUM, 0),
        reduction(&self, HALO_ARG_MAX, 1),    {HALO_ARG_VALUE, NULL, &(int32_t){0}, 4}};
    const halo_kernel_desc kernel = kernel_named("stir_and_give", args, 6);
    assert_ok(halo_loop_add_exchange(self.loop, plan, NULL));
    assert_ok(halo_loop_add_kernel(self.loop, &kernel));
    assert_ok(halo_loop_add_swap(self.loop, fields[0], fields[1]));
    assert_int_equal(setenv("HALO_SCHEDULE", style, 1), 0);
    assert_ok(halo_loop_run(self.loop, 0));
    assert_int_equal(unsetenv("HALO_SCHEDULE"), 0);
    assert_contains(loop_info_of(self.loop).description, text);
    assert_contains(loop_info_of(self.loop).description,
                    "reduce   a maximum from \"stir_and_give\", a sum from \"stir_and_give\"\n");
    halo_plan_destroy(plan);
    halo_field_destroy(fields[0]);
    halo_field_destroy(fields[1]);
    close_rig(&self);
}

static void reductions_leave_the_exchange_hidden(void **state)
{
    (void)state;
    expect_schedule("shells", 1, "\n  interior \"stir_and_give\"");
    assert_int_equal(setenv("HALO_TILE", "1", 1), 0);
    expect_schedule("shells", 1, ", packing");
    assert_int_equal(unsetenv("HALO_TILE"), 0);
    expect_schedule("slabs", 1, "\n  middle   \"stir_and_give\"");
    expect_schedule("shells", 2, "rim      \"stir_and_give\"");
}

static void other_kernels_may_define_any_macro(void **state)
{
    (void)state;
    const rig self = open_line(shared_context(1));
    const halo_kernel_desc kernel = {sizeof kernel, "kernel void idle(halo_launch launch) {}",
                                     "idle", .options = "-Df32=float -Df64=double"};
    assert_ok(halo_loop_add_kernel(self.loop, &kernel));
    close_rig(&self);
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    const rig self = open_line(shared_context(2));
    const rig foreign = open_line(shared_context(1));
    const halo_arg count = reduction(&self, HALO_ARG_RESULT, 0);
    const struct {
        halo_arg next;
        const char *cause;
    } cases[] = {{{.kind = HALO_ARG_MAX}, "NULL"},
                 {{HALO_ARG_MAX, .value = &self.reductions[0]}, "not its address"},
                 {reduction(&foreign, HALO_ARG_MAX, 0), "context"},
                 {reduction(&self, HALO_ARG_SUM, 0), "declare it as halo_sum"},
                 {count, "declare it as halo_result"}};
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(add_counter(&self, count, cases[i].next), HALO_ERROR_ARGUMENT,
                       cases[i].cause);
    }
    count_in(&self, 0);
    assert_refused(halo_loop_set_value(self.loop, 0, 0, self.reductions, 8), HALO_ERROR_ARGUMENT,
                   "arg 0");

    halo_field *field = field_of(self.grid, HALO_FLOAT32, NULL, 0);
    halo_arg args[] = {{HALO_ARG_UPDATE, .field = field},
                       reduction(&self, HALO_ARG_SUM, 0),
                       reduction(&self, HALO_ARG_MIN, 1),
                       reduction(&self, HALO_ARG_MAX, 1)};
    halo_kernel_desc kernel = kernel_named("give_floats", args, 4);
    assert_refused(halo_loop_add_kernel(self.loop, &kernel), HALO_ERROR_ARGUMENT,
                   "args[1] contributes to a reduction that");
    args[1] = reduction(&self, HALO_ARG_SUM, 2);
    assert_refused(halo_loop_add_kernel(self.loop, &kernel), HALO_ERROR_ARGUMENT,
                   "args[3] contributes to a reduction that");
    kernel.sides = HALO_X_LOW;
    assert_refused(halo_loop_add_kernel(self.loop, &kernel), HALO_ERROR_ARGUMENT, "sides");
    kernel =
        (halo_kernel_desc){sizeof kernel, .args = args, .arg_count = 2, .function = fetch_float};
    assert_refused(halo_loop_add_kernel(self.loop, &kernel), HALO_ERROR_ARGUMENT, "only read");
    halo_field_destroy(field);

    assert_ok(halo_loop_run(self.loop, 2));
    assert_same(result_of(&self, 0, false), 2);
    close_rig(&foreign);
    close_rig(&self);
}

static void bad_stops_are_refused(void **state)
{
    (void)state;
    const rig self = open_line(shared_context(1));
    count_in(&self, 0);
    const struct {
        halo_stop_desc stop;
        halo_status status;
        const char *cause;
    } cases[] = {
        {{.reduction = self.reductions[0]}, HALO_ERROR_ARGUMENT, "struct_size"},
        {{.struct_size = sizeof(halo_stop_desc)}, HALO_ERROR_ARGUMENT, "NULL"},
        {{sizeof(halo_stop_desc), .reduction = self.reductions[1]},
         HALO_ERROR_ARGUMENT,
         "no kernel"},
        {{sizeof(halo_stop_desc), self.reductions[0], .limit = NAN}, HALO_ERROR_ARGUMENT, "NaN"},
        {{sizeof(halo_stop_desc), self.reductions[0], .lag = 65}, HALO_ERROR_LIMIT, "lag"}};
    for (uint32_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(halo_loop_run_until(self.loop, 1, &cases[i].stop, NULL), cases[i].status,
                       cases[i].cause);
    }
    assert_refused(halo_loop_run_until(self.loop, 1, NULL, NULL), HALO_ERROR_ARGUMENT, "stop");
    const halo_stop_desc sound = {sizeof sound, .reduction = self.reductions[0]};
    assert_refused(halo_loop_run_until(self.loop, 1, &sound, &(halo_stop_info){0}),
                   HALO_ERROR_ARGUMENT, "info->struct_size");
    assert_refused(halo_reduction_get(self.reductions[0], false, NULL), HALO_ERROR_ARGUMENT,
                   "result");
    assert_refused(halo_reduction_get(self.reductions[1], false, &(double){0}), HALO_ERROR_STATE,
                   "never set");
    assert_same(result_of(&self, 0, false), 0);
    assert_refused(halo_reduction_set(NULL, 1), HALO_ERROR_ARGUMENT, "reduction");
    assert_int_equal(loop_info_of(self.loop).steps, 0);
    close_rig(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(special_values_come_through),
        cmocka_unit_test(many_reductions_travel_together),
        cmocka_unit_test(an_older_result_is_one_get_behind),
        cmocka_unit_test(the_host_does_not_wait),
        cmocka_unit_test(a_run_stops_its_lag_after_the_limit),
        cmocka_unit_test(reductions_leave_the_exchange_hidden),
        cmocka_unit_test(other_kernels_may_define_any_macro),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(bad_stops_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, release_all_contexts);
}
