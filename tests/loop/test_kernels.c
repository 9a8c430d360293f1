/* The loop's contract with a kernel, and with plans other than the grid's own. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>

enum {
    PARTS = 4,
    STEPS = 3
};

/* A test's own reference: the next value of U at a point, from the model's present U. */
typedef uint32_t (*point_rule)(const model *host, int64_t x, int64_t y);

static uint32_t u_at(const model *host, int64_t x, int64_t y)
{
    return model_sample(host, U, (const int64_t[]){x, y, 0}, 0);
}

static rig *start_empty(scenario spec)
{
    scenario_set_ops(&spec, NULL, 0);
    return rig_start(&spec, NULL);
}

static scenario cut(uint64_t x, uint64_t y, uint32_t x_blocks)
{
    scenario spec = stencil_scenario(PARTS, x, y, 0);
    spec.grid.split[0] = x_blocks;
    spec.loop.x_shell = 1;
    return spec;
}

static void add_exchange(rig *test, field_name field)
{
    assert_ok(rig_create_plan(test, &test->plans[field], &test->fields[field], 1));
    assert_ok(halo_loop_add_exchange(test->loop, test->plans[field], NULL));
}

/* Ends the step with a swap, runs it one step and then several, and frees the rig. */
static void check_rule(rig *test, point_rule rule)
{
    assert_ok(halo_loop_add_swap(test->loop, test->fields[U], test->fields[NEXT]));
    assert_ok(halo_loop_run(test->loop, 1));
    assert_ok(halo_loop_run(test->loop, STEPS - 1));
    model *host = &test->host;
    const int64_t columns = model_points(host, U, 0);
    const size_t count = model_value_count(host, U);
    for (uint32_t step = 0; step < STEPS; step++) {
        for (size_t i = 0; i < count; i++) {
            host->values[NEXT][i] = rule(host, (int64_t)i % columns, (int64_t)i / columns);
        }
        memcpy(host->values[U], host->values[NEXT], count * sizeof(uint32_t));
    }
    host->spec.field_count = 1;
    rig_check(test);
    rig_free(test);
}

/* The sum of all that a field's buffers hold, ghosts and padding included. */
static uint32_t sum_of_buffers(const rig *test, field_name field)
{
    uint32_t sum = 0;
    assert_ok(halo_context_finish(test->context));
    for (uint32_t part = 0; part < PARTS; part++) {
        cl_mem buffer = storage_of(test->fields[field], part).buffer;
        size_t bytes = 0;
        assert_cl(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof(bytes), &bytes, NULL));
        uint32_t *values = allocate(bytes, 1);
        assert_cl(clEnqueueReadBuffer(part_of(test->context, part).queue, buffer, CL_TRUE, 0, bytes,
                                      values, 0, NULL, NULL));
        for (size_t i = 0; i < bytes / sizeof(*values); i++) {
            sum += values[i];
        }
        free(values);
    }
    return sum;
}

static void check_tiling(uint64_t seed, cl_int cells_per_item)
{
    test_random random = {seed};
    scenario spec = random_scenario(random_next(&random), 1);
    while (spec.parts != PARTS) {
        spec = random_scenario(random_next(&random), 1);
    }
    spec.components = 1;
    spec.field_count = 2;
    spec.staggered[NEXT][random_between(&random, 0, 2)] ^= true;
    rig *test = start_empty(spec);
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_UPDATE, test->fields[U]),
                             FIELD_ARG(HALO_ARG_UPDATE, test->fields[NEXT]),
                             VALUE_ARG(cells_per_item)};
    halo_kernel_desc kernel = rig_kernel("count_visits", args, COUNT_OF(args));
    kernel.cells_per_item = (uint32_t)cells_per_item;
    for (uint32_t axis = 0; axis < 3 && spec.grid.size[axis] > 0 && seed % 2 == 0; axis++) {
        kernel.work_group[axis] = random_between(&random, 1, 5);
    }
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
    add_exchange(test, U);

    const uint32_t sum_before = sum_of_buffers(test, NEXT);
    assert_ok(halo_loop_run(test->loop, STEPS));
    for (field_name field = U; field <= NEXT; field++) {
        for (size_t i = 0; i < model_value_count(&test->host, field); i++) {
            test->host.values[field][i] += STEPS;
        }
    }
    rig_check(test);
    /* NEXT is not exchanged, so any other change is a launch that left the block. */
    assert_int_equal(sum_of_buffers(test, NEXT) - sum_before,
                     STEPS * model_value_count(&test->host, NEXT));
    rig_free(test);
}

static void test_launches_cover_each_owned_point_once(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        check_tiling(1000 * test_seed() + seed, seed % 3 == 0 ? 1 : 3);
    }
}

static uint32_t tile_rule(const model *host, int64_t x, int64_t y)
{
    return 3 * u_at(host, x - 1, y) + 5 * u_at(host, x, y - 1) + 403;
}

static void test_a_given_work_group_holds_adjacent_cells(void **state)
{
    (void)state;
    for (uint32_t x_blocks = 1; x_blocks <= PARTS; x_blocks *= 2) {
        rig *test = start_empty(cut(53, 37, x_blocks));
        const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, test->fields[U]),
                                 FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT]),
                                 {HALO_ARG_LOCAL, .size = sizeof(cl_uint2[4 * 3])}};
        halo_kernel_desc kernel = rig_kernel("sum_from_tile", args, COUNT_OF(args));
        kernel.work_group[0] = 4;
        kernel.work_group[1] = 3;
        add_exchange(test, U);
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
        check_rule(test, tile_rule);
    }
}

static void add_deposit(rig *test, field_name to)
{
    for (cl_int clears = 1; clears >= 0; clears--) {
        const halo_arg args[] = {
            FIELD_ARG(HALO_ARG_READ_CELL, test->fields[U]),
            FIELD_ARG(clears ? HALO_ARG_WRITE : HALO_ARG_UPDATE, test->fields[to]),
            VALUE_ARG(clears)};
        halo_kernel_desc kernel = rig_kernel("deposit", args, COUNT_OF(args));
        kernel.scatters = true;
        assert_ok(halo_loop_add_kernel(test->loop, &kernel));
    }
}

static uint32_t deposit_rule(const model *host, int64_t x, int64_t y)
{
    uint32_t sum = 0;
    uint32_t weight = 0;
    for (int64_t dy = -1; dy <= 1; dy++) {
        for (int64_t dx = -1; dx <= 1; dx++) {
            sum += ++weight * u_at(host, x - dx, y - dy);
        }
    }
    return sum;
}

/* A reverse exchange made twice, say at the start of a run, would add its ghosts twice. */
static void test_scattered_values_return_by_a_reverse_plan(void **state)
{
    (void)state;
    for (uint32_t periodic = 0; periodic < 2; periodic++) {
        scenario spec = cut(19, 15, 2);
        spec.grid.periodic[1] = periodic == 1;
        spec.plan.corners = true;
        spec.plan.reverse = HALO_OP_SUM;
        rig *test = start_empty(spec);
        add_deposit(test, NEXT);
        add_exchange(test, NEXT);
        check_rule(test, deposit_rule);
    }
}

static void add_pull(rig *test, field_name from, cl_int dx, cl_int dy)
{
    const cl_int offset[2] = {dx, dy};
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, test->fields[from]),
                             FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT]), VALUE_ARG(offset)};
    const halo_kernel_desc kernel = rig_kernel("pull", args, COUNT_OF(args));
    add_exchange(test, from);
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
}

/* What the cell above got from the cells of its own block, which is 5 rows high. */
static uint32_t deposit_above_rule(const model *host, int64_t x, int64_t y)
{
    const int64_t row = (y + 1) % 5;
    uint32_t sum = 0;
    for (int64_t n = row == 4 ? 3 : 0; n < (row == 0 ? 6 : 9); n++) {
        sum += (uint32_t)(n + 1) * u_at(host, x - (n % 3 - 1), y + 1 - (n / 3 - 1));
    }
    return sum;
}

/* Were it split, the interior would add to the shell after that was sent. */
static void test_a_scattering_producer_runs_whole(void **state)
{
    (void)state;
    scenario spec = cut(9, 20, 1);
    spec.grid.periodic[0] = false;
    spec.field_count = V + 1;
    rig *test = start_empty(spec);
    add_deposit(test, V);
    add_pull(test, V, 0, 1);
    check_rule(test, deposit_above_rule);
}

static uint32_t poisoned_corner_rule(const model *host, int64_t x, int64_t y)
{
    return x % 8 == 7 && y % 6 == 5 ? UINT32_MAX : u_at(host, x + 1, y + 1);
}

static void test_poison_shows_a_stencil_wider_than_its_plan(void **state)
{
    (void)state;
    scenario spec = cut(16, 12, 2);
    spec.plan.poison = true;
    rig *test = start_empty(spec);
    add_pull(test, U, 1, 1);
    check_rule(test, poisoned_corner_rule);
}

static uint32_t skipping_rule(const model *host, int64_t x, int64_t y)
{
    return u_at(host, x, y % 5 == 4 ? y + 3 : y + 1);
}

/* The middle row of each block is sent, which no shell of fixed thickness would hold. */
static void test_explicit_boxes_are_computed_before_they_are_sent(void **state)
{
    (void)state;
    halo_plan_copy copies[PARTS];
    for (uint32_t part = 0; part < PARTS; part++) {
        copies[part] = (halo_plan_copy){{(part + 1) % PARTS, .box = {{0, 2, 0}, {9, 1, 1}}},
                                        {part, .box = {{0, 5, 0}, {9, 1, 1}}}};
    }
    scenario spec = cut(9, 20, 1);
    spec.plan.copies = copies;
    spec.plan.copy_count = PARTS;
    rig *test = start_empty(spec);
    add_pull(test, U, 0, 1);
    check_rule(test, skipping_rule);
}

static uint32_t partner_rule(const model *host, int64_t x, int64_t y)
{
    const int64_t part = x / 10;
    const int64_t partner = x % 10 == part ? 14 : 9 - x % 10;
    return 3 * u_at(host, x, y) + u_at(host, 10 * part + partner, y);
}

/* Cell p of part p has cell 4 of the next part as its partner; the others their mirror image. */
static void test_index_lists_with_a_table_in_the_users_buffers(void **state)
{
    (void)state;
    static const uint64_t cell_four = 5;
    static const uint64_t high_ghost = 11;
    halo_plan_copy copies[PARTS];
    cl_mem tables[PARTS];
    for (uint32_t part = 0; part < PARTS; part++) {
        copies[part] =
            (halo_plan_copy){{(part + 1) % PARTS, .indices = &cell_four, .index_count = 1},
                             {part, .indices = &high_ghost, .index_count = 1}};
        cl_int partners[10] = {9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
        partners[part] = 10;
        cl_int code = CL_SUCCESS;
        tables[part] = clCreateBuffer(part_of(shared_context(PARTS), part).context,
                                      CL_MEM_COPY_HOST_PTR, sizeof(partners), partners, &code);
        assert_cl(code);
    }
    scenario spec = cut(40, 0, PARTS);
    spec.plan.copies = copies;
    spec.plan.copy_count = PARTS;
    rig *test = start_empty(spec);
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, test->fields[U]),
                             FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT]),
                             {HALO_ARG_BUFFERS, .value = tables}};
    const halo_kernel_desc kernel = rig_kernel("add_partner", args, COUNT_OF(args));
    add_exchange(test, U);
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
    /* The loop has its own hold on them. */
    for (uint32_t part = 0; part < PARTS; part++) {
        assert_cl(clReleaseMemObject(tables[part]));
        tables[part] = NULL;
    }
    check_rule(test, partner_rule);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_launches_cover_each_owned_point_once),
        cmocka_unit_test(test_a_given_work_group_holds_adjacent_cells),
        cmocka_unit_test(test_scattered_values_return_by_a_reverse_plan),
        cmocka_unit_test(test_a_scattering_producer_runs_whole),
        cmocka_unit_test(test_poison_shows_a_stencil_wider_than_its_plan),
        cmocka_unit_test(test_explicit_boxes_are_computed_before_they_are_sent),
        cmocka_unit_test(test_index_lists_with_a_table_in_the_users_buffers),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
