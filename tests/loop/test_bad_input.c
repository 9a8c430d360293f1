/* Each test makes refused calls on a working loop, which must then run as if nothing happened. */
#include "rig.h"

typedef struct fixture {
    rig *test;
    rig *stranger; /* in another context */
    cl_int offset[2];
    halo_arg args[HALO_MAX_ARGS + 1];
    halo_kernel_desc kernel;
} fixture;

/* Makes the fixture's kernel one that would be accepted. */
static void mend_kernel(fixture *fix)
{
    fix->args[0] = (halo_arg)FIELD_ARG(HALO_ARG_READ, fix->test->fields[U]);
    fix->args[1] = (halo_arg)FIELD_ARG(HALO_ARG_WRITE, fix->test->fields[NEXT]);
    for (uint32_t i = 2; i < COUNT_OF(fix->args); i++) {
        fix->args[i] = (halo_arg)VALUE_ARG(fix->offset);
    }
    fix->kernel = rig_kernel("pull", fix->args, 3);
}

#define assert_kernel_refused(fix, status, cause)                                                  \
    do {                                                                                           \
        assert_refused(halo_loop_add_kernel((fix)->test->loop, &(fix)->kernel), status, cause);    \
        mend_kernel(fix);                                                                          \
    } while (0)

static int start(void **state)
{
    static fixture fix;
    scenario spec = stencil_scenario(2, 12, 9, 0);
    spec.field_count = V + 1;
    spec.staggered[V][0] = true;
    spec.grid.periodic[0] = false;
    fix.test = rig_start(&spec, NULL);
    spec.parts = 3;
    fix.stranger = rig_start(&spec, NULL);
    mend_kernel(&fix);
    *state = &fix;
    return 0;
}

static int check_unharmed(void **state)
{
    fixture *fix = *state;
    rig_run_and_check(fix->test, 3);
    rig_free(fix->test);
    rig_free(fix->stranger);
    return 0;
}

static void test_null_handles(void **state)
{
    fixture *fix = *state;
    rig *test = fix->test;
    halo_loop *loop = test->loop;
    halo_loop_info info = {.struct_size = sizeof(info)};
    assert_refused(halo_loop_create(NULL, test->grid, NULL), HALO_ERROR_ARGUMENT, "loop");
    assert_refused(halo_loop_create(&loop, NULL, NULL), HALO_ERROR_ARGUMENT, "grid");
    assert_null(loop);
    halo_loop_destroy(NULL);
    assert_refused(halo_loop_get_info(NULL, &info), HALO_ERROR_ARGUMENT, "loop");
    assert_refused(halo_loop_get_info(test->loop, NULL), HALO_ERROR_ARGUMENT, "info");
    assert_refused(halo_loop_add_kernel(NULL, &fix->kernel), HALO_ERROR_ARGUMENT, "loop");
    assert_refused(halo_loop_add_kernel(test->loop, NULL), HALO_ERROR_ARGUMENT, "desc");
    assert_refused(halo_loop_add_exchange(NULL, test->plans[0], NULL), HALO_ERROR_ARGUMENT, "loop");
    assert_refused(halo_loop_add_exchange(test->loop, NULL, NULL), HALO_ERROR_ARGUMENT, "plan");
    assert_refused(halo_loop_add_swap(NULL, test->fields[U], test->fields[NEXT]),
                   HALO_ERROR_ARGUMENT, "loop");
    assert_refused(halo_loop_add_swap(test->loop, test->fields[U], NULL), HALO_ERROR_ARGUMENT,
                   "NULL");
    assert_refused(halo_loop_set_value(NULL, 0, 0, fix->offset, 8), HALO_ERROR_ARGUMENT, "loop");
    assert_refused(halo_loop_run(NULL, 1), HALO_ERROR_ARGUMENT, "loop");
}

static void test_loop_descriptors(void **state)
{
    const rig *test = ((fixture *)*state)->test;
    halo_loop *loop = NULL;
    halo_loop_desc desc = {0};
    assert_refused(halo_loop_create(&loop, test->grid, &desc), HALO_ERROR_ARGUMENT, "struct_size");
    desc = (halo_loop_desc){sizeof(desc), .exchange_every = HALO_MAX_GHOST_WIDTH + 1};
    assert_refused(halo_loop_create(&loop, test->grid, &desc), HALO_ERROR_LIMIT, "exchange_every");
    halo_loop_info info = {0};
    assert_refused(halo_loop_get_info(test->loop, &info), HALO_ERROR_ARGUMENT, "struct_size");

    /* "At least" any number is the whole block. */
    scenario spec = test->host.spec;
    spec.grid.split[0] = 2;
    spec.loop.x_shell = UINT64_MAX;
    check_scenario(&spec, 3);
}

static void test_kernel_descriptors(void **state)
{
    fixture *fix = *state;
    fix->kernel.struct_size = 0;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "struct_size");
    fix->kernel.source = NULL;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "source");
    fix->kernel.name = NULL;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "name");
    fix->kernel.args = NULL;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "args");
    fix->kernel.sides = HALO_ALL_SIDES + 1;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "sides");
    fix->kernel.arg_count = HALO_MAX_ARGS + 1;
    assert_kernel_refused(fix, HALO_ERROR_LIMIT, "HALO_MAX_ARGS");
    fix->kernel.radius = HALO_MAX_GHOST_WIDTH + 1;
    assert_kernel_refused(fix, HALO_ERROR_LIMIT, "radius");
    fix->kernel.cells_per_item = UINT32_MAX;
    assert_kernel_refused(fix, HALO_ERROR_LIMIT, "cells_per_item");
    fix->kernel.work_group[0] = 1 << 20;
    assert_kernel_refused(fix, HALO_ERROR_LIMIT, "work_group");
    /* The product wraps round to 0 in 64 bits. */
    fix->kernel.work_group[0] = fix->kernel.work_group[1] = fix->kernel.work_group[2] = 1 << 22;
    assert_kernel_refused(fix, HALO_ERROR_LIMIT, "work_group");
}

static void test_kernels_that_do_not_build_or_fit(void **state)
{
    fixture *fix = *state;
    fix->kernel.source = "kernel void pull(halo_launch launch) { never_declared++; }";
    assert_kernel_refused(fix, HALO_ERROR_BUILD, "never_declared");
    fix->kernel.name = "absent %s%n";
    assert_kernel_refused(fix, HALO_ERROR_BUILD, "absent %s%n");
    fix->kernel.arg_count = 2;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "parameters");
    fix->kernel.arg_count = 4;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "parameters");
}

static void test_arguments(void **state)
{
    fixture *fix = *state;
    fix->args[0].kind = (halo_arg_kind)99;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "kind");
    fix->args[1].field = NULL;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "args[1]");
    fix->args[1].field = fix->stranger->fields[NEXT];
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "another context");
    fix->args[2].value = NULL;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "args[2]");
    fix->args[2].size = 0;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "args[2]");
    fix->args[2].size = sizeof(cl_int);
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "size 4");
    fix->args[2] = (halo_arg){HALO_ARG_LOCAL, .size = 8};
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "local pointer");
    fix->args[0] = fix->args[2];
    fix->args[2] = fix->args[1];
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "must be a value");
    fix->args[1].kind = HALO_ARG_READ;
    fix->kernel.sides = HALO_X_LOW;
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "must write");
    fix->args[2] = (halo_arg){.kind = HALO_ARG_BUFFERS};
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "args[2]");
    fix->args[2] = (halo_arg){.kind = HALO_ARG_LOCAL};
    assert_kernel_refused(fix, HALO_ERROR_ARGUMENT, "args[2]");
}

static void test_exchanges_and_swaps_of_the_wrong_fields(void **state)
{
    const fixture *fix = *state;
    halo_loop *loop = fix->test->loop;
    halo_plan *plan = fix->test->plans[0];
    halo_field *const *own = fix->test->fields;
    halo_field *const *foreign = fix->stranger->fields;
    assert_refused(halo_loop_add_exchange(loop, fix->stranger->plans[0], NULL), HALO_ERROR_ARGUMENT,
                   "another context");
    assert_refused(halo_loop_add_exchange(loop, plan, foreign), HALO_ERROR_ARGUMENT, "fields[0]");
    assert_refused(halo_loop_add_exchange(loop, plan, &own[V]), HALO_ERROR_ARGUMENT, "fields[0]");
    assert_refused(halo_loop_add_exchange(loop, plan, &own[V_NEXT]), HALO_ERROR_ARGUMENT,
                   "fields[0]");
    assert_refused(halo_loop_add_swap(loop, foreign[U], foreign[NEXT]), HALO_ERROR_ARGUMENT,
                   "another context");
    assert_refused(halo_loop_add_swap(loop, own[U], own[V]), HALO_ERROR_ARGUMENT, "layout");
}

static void test_values(void **state)
{
    halo_loop *loop = ((fixture *)*state)->test->loop;
    const uint64_t value = 5;
    assert_refused(halo_loop_set_value(loop, 1, 0, &value, 8), HALO_ERROR_ARGUMENT, "kernel");
    assert_refused(halo_loop_set_value(loop, 0, 6, &value, 8), HALO_ERROR_ARGUMENT, "arg");
    assert_refused(halo_loop_set_value(loop, 0, 1, &value, 8), HALO_ERROR_ARGUMENT, "arg");
    assert_refused(halo_loop_set_value(loop, 0, 0, NULL, 8), HALO_ERROR_ARGUMENT, "value");
    assert_refused(halo_loop_set_value(loop, 0, 0, &value, 4), HALO_ERROR_ARGUMENT, "bytes");
}

static void test_a_run_with_its_plan_begun(void **state)
{
    rig *test = ((fixture *)*state)->test;
    assert_ok(halo_plan_begin(test->plans[0], NULL, NULL, NULL));
    assert_refused(halo_loop_run(test->loop, 2), HALO_ERROR_STATE, "begun");
    assert_ok(halo_plan_end(test->plans[0], NULL, NULL));
}

#define REFUSAL_TEST(test) cmocka_unit_test_setup_teardown(test, start, check_unharmed)

int main(void)
{
    const struct CMUnitTest tests[] = {
        REFUSAL_TEST(test_null_handles),
        REFUSAL_TEST(test_loop_descriptors),
        REFUSAL_TEST(test_kernel_descriptors),
        REFUSAL_TEST(test_kernels_that_do_not_build_or_fit),
        REFUSAL_TEST(test_arguments),
        REFUSAL_TEST(test_exchanges_and_swaps_of_the_wrong_fields),
        REFUSAL_TEST(test_values),
        REFUSAL_TEST(test_a_run_with_its_plan_begun),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
