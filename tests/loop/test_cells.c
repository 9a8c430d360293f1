/* Which cells a kernel covers and keeps: boxes, gaps, and cells that it leaves alone. */
#include "rig.h"

#include <string.h>

static void add(rig *test, const char *name, const halo_arg *args, uint32_t count)
{
    const halo_kernel_desc kernel = rig_kernel(name, args, count);
    assert_ok(halo_loop_add_kernel(test->loop, &kernel));
}

static void read_field(rig *test, field_name field)
{
    memset(test->gathered, 0, sizeof(test->gathered));
    assert_ok(halo_field_read(test->fields[field], NULL, test->gathered));
}

static void test_a_kernel_that_writes_one_cell_under_deep_halos(void **state)
{
    (void)state;
    for (uint32_t period = 1; period <= 4; period++) {
        scenario spec = stencil_scenario(2, 64, 64, 0);
        spec.ghost = spec.loop.exchange_every = period;
        spec.ops[2].kind = OP_NONE;
        rig *test = rig_start(&spec, NULL);
        const uint64_t value = 7;
        add(test, "set_one",
            (halo_arg[]){FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT]), VALUE_ARG(value)}, 2);
        assert_ok(halo_loop_add_swap(test->loop, test->fields[U], test->fields[NEXT]));
        assert_ok(halo_loop_run(test->loop, 12));
        test->host.spec.ops[2] = (op){OP_SWAP, U, .b = NEXT};
        for (uint32_t step = 0; step < 12; step++) {
            model_step(&test->host);
            test->host.values[U][5 * 64 + 5] = (uint32_t)value;
        }
        rig_check(test);
        rig_free(test);
    }
}

/* Three quarters of a square. */
static rig *start_beside_a_gap(bool periodic)
{
    static const halo_box blocks[] = {{{0, 0}, {4, 4}}, {{4, 0}, {4, 4}}, {{0, 4}, {4, 4}}};
    scenario spec = stencil_scenario(3, 8, 8, 0);
    scenario_set_ops(&spec, NULL, 0);
    spec.grid.blocks = blocks;
    spec.grid.periodic[0] = spec.grid.periodic[1] = periodic;
    spec.field_count = MAX_FIELDS;
    spec.staggered[U][0] = spec.staggered[V][1] = true;
    spec.staggered[V_NEXT][0] = spec.staggered[V_NEXT][1] = true;
    return rig_start(&spec, NULL);
}

static void test_the_face_beside_a_gap_is_computed(void **state)
{
    (void)state;
    rig *test = start_beside_a_gap(false);
    add(test, "square_x", (halo_arg[]){FIELD_ARG(HALO_ARG_WRITE, test->fields[U])}, 1);
    assert_ok(rig_create_plan(test, &test->plans[0], &test->fields[U], 1));
    assert_ok(halo_loop_add_exchange(test->loop, test->plans[0], NULL));
    add(test, "difference",
        (halo_arg[]){FIELD_ARG(HALO_ARG_READ, test->fields[U]),
                     FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT])},
        2);
    assert_ok(halo_loop_run(test->loop, 1));
    read_field(test, NEXT);
    for (uint32_t cell = 0; cell < 64; cell++) {
        assert_int_equal(test->gathered[cell],
                         cell % 8 >= 4 && cell / 8 >= 4 ? 0 : 2 * (cell % 8) + 1);
    }
    assert_int_equal(test->gathered[5 * 8 + 3], 7);
    rig_free(test);
}

static bool touches_a_cell(const scenario *spec, field_name field, int64_t x, int64_t y)
{
    for (int64_t corner = 0; corner < 4; corner++) {
        int64_t cell[2] = {x - corner % 2 * spec->staggered[field][0],
                           y - corner / 2 * spec->staggered[field][1]};
        for (int axis = 0; axis < 2 && spec->grid.periodic[axis]; axis++) {
            cell[axis] = (cell[axis] + 8) % 8;
        }
        if (cell[0] >= 0 && cell[0] < 8 && cell[1] >= 0 && cell[1] < 8 &&
            (cell[0] < 4 || cell[1] < 4)) {
            return true;
        }
    }
    return false;
}

static void test_each_point_beside_a_gap_is_visited_once(void **state)
{
    (void)state;
    static const field_name pairs[][2] = {{U, V}, {U, NEXT}, {V_NEXT, V}};
    for (uint32_t i = 0; i < 2 * COUNT_OF(pairs); i++) {
        rig *test = start_beside_a_gap(i % 2 == 1);
        const field_name *pair = pairs[i / 2];
        const cl_int cells_per_item = 1;
        add(test, "count_visits",
            (halo_arg[]){FIELD_ARG(HALO_ARG_UPDATE, test->fields[pair[0]]),
                         FIELD_ARG(HALO_ARG_UPDATE, test->fields[pair[1]]),
                         VALUE_ARG(cells_per_item)},
            3);
        assert_ok(rig_create_plan(test, &test->plans[0], &test->fields[pair[0]], 1));
        assert_ok(halo_loop_add_exchange(test->loop, test->plans[0], NULL));
        assert_ok(halo_loop_run(test->loop, 3));
        for (const field_name *field = pair; field < pair + 2; field++) {
            const int64_t columns = model_points(&test->host, *field, 0);
            read_field(test, *field);
            for (int64_t n = 0; n < (int64_t)model_value_count(&test->host, *field); n++) {
                const bool exists =
                    touches_a_cell(&test->host.spec, *field, n % columns, n / columns);
                assert_int_equal(test->gathered[n], exists ? test->host.values[*field][n] + 3 : 0);
            }
        }
        rig_free(test);
    }
}

static void test_a_probe_sees_its_box_once_in_each_step(void **state)
{
    (void)state;
    for (uint32_t period = 1; period <= 3; period += 2) {
        scenario spec = stencil_scenario(2, 9, 20, 0);
        spec.ghost = spec.loop.exchange_every = period;
        rig *test = rig_start(&spec, NULL);
        uint32_t totals[2] = {0, 0};
        cl_mem buffers[2];
        for (uint32_t part = 0; part < 2; part++) {
            buffers[part] = clCreateBuffer(part_of(test->context, part).context,
                                           CL_MEM_COPY_HOST_PTR, sizeof(*totals), totals, NULL);
        }
        const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ_CELL, test->fields[U]),
                                 {HALO_ARG_BUFFERS, .value = buffers}};
        halo_kernel_desc probe = rig_kernel("probe", args, COUNT_OF(args));
        probe.box = &(halo_box){{4, 9}, {1, 2}};
        assert_ok(halo_loop_add_kernel(test->loop, &probe));
        assert_ok(halo_loop_run(test->loop, 7));
        for (uint32_t step = 0; step < 7; step++) {
            model_step(&test->host);
            totals[0] += test->host.values[U][9 * 9 + 4];
            totals[1] += test->host.values[U][10 * 9 + 4];
        }
        for (uint32_t part = 0; part < 2; part++) {
            uint32_t total = 0;
            assert_cl(clEnqueueReadBuffer(part_of(test->context, part).queue, buffers[part],
                                          CL_TRUE, 0, sizeof(total), &total, 0, NULL, NULL));
            assert_int_equal(total, totals[part]);
            assert_cl(clReleaseMemObject(buffers[part]));
        }
        rig_free(test);
    }
}

/* An inlet: the ghosts below x = 2, 3 and 4 get x squared, and the first row then copies its
 * ghosts. */
static void test_a_boundary_kernel_covers_the_ghosts_beyond_its_box(void **state)
{
    (void)state;
    scenario spec = stencil_scenario(2, 8, 3, 0);
    scenario_set_ops(&spec, NULL, 0);
    scenario_set_edges(&spec, EDGE_UNTOUCHED);
    spec.grid.split[0] = 2;
    rig *test = rig_start(&spec, NULL);
    const halo_arg written = FIELD_ARG(HALO_ARG_WRITE, test->fields[U]);
    halo_kernel_desc inlet = rig_kernel("square_x", &written, 1);
    inlet.sides = HALO_Y_LOW;
    inlet.box = &(halo_box){{2, 0}, {3, 1}};
    assert_ok(halo_loop_add_kernel(test->loop, &inlet));
    const cl_int down[2] = {0, -1};
    add(test, "pull",
        (halo_arg[]){FIELD_ARG(HALO_ARG_READ, test->fields[U]),
                     FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT]), VALUE_ARG(down)},
        3);
    assert_ok(halo_loop_run(test->loop, 1));
    read_field(test, NEXT);
    const uint32_t expected[] = {0, 0, 4, 9, 16, 0, 0, 0};
    assert_memory_equal(test->gathered, expected, sizeof(expected));

    inlet.box = &(halo_box){{7, 0}, {2, 1}};
    assert_refused(halo_loop_add_kernel(test->loop, &inlet), HALO_ERROR_ARGUMENT,
                   "outside the grid's 8x3x1");
    inlet.box = &(halo_box){{0, 0}, {2, 0}};
    assert_refused(halo_loop_add_kernel(test->loop, &inlet), HALO_ERROR_ARGUMENT, "size of zero");
    rig_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_kernel_that_writes_one_cell_under_deep_halos),
        cmocka_unit_test(test_the_face_beside_a_gap_is_computed),
        cmocka_unit_test(test_each_point_beside_a_gap_is_visited_once),
        cmocka_unit_test(test_a_probe_sees_its_box_once_in_each_step),
        cmocka_unit_test(test_a_boundary_kernel_covers_the_ghosts_beyond_its_box),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
