/* The style and tiles that a loop chooses on GPUs, against docs/schedule.md. */
#include "rig.h"

/* Three equal blocks in a ring. */
typedef struct {
    const char *devices, *transport;
    uint64_t block[3];
    uint32_t cut_axis;
} ring;

static void assert_chooses(ring setup, const char *style)
{
    const halo_context_desc devices = {sizeof devices, .select = setup.devices};
    halo_grid_desc cells = {
        sizeof cells, {setup.block[0], setup.block[1], setup.block[2]}, .split = {1, 1, 1}};
    cells.size[setup.cut_axis] *= 3;
    cells.split[setup.cut_axis] = 3;
    cells.periodic[setup.cut_axis] = true;
    const halo_field_desc words = {sizeof words, HALO_UINT32, .ghost = {{1, 1}, {1, 1}, {1, 1}}};
    const halo_plan_desc route = {sizeof route, .transport = setup.transport};
    halo_context *context;
    halo_grid *grid;
    halo_field *u, *next;
    halo_plan *plan;
    assert_ok(halo_context_create(&context, &devices));
    assert_ok(halo_grid_create(&grid, context, &cells));
    assert_ok(halo_field_create(&u, grid, &words));
    assert_ok(halo_field_create(&next, grid, &words));
    assert_ok(halo_plan_create(&plan, &u, 1, &route));

    const cl_int2 offset = {{1, 0}};
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, u), FIELD_ARG(HALO_ARG_WRITE, next),
                             VALUE_ARG(offset)};
    halo_kernel_desc pull = rig_kernel("pull", args, COUNT_OF(args));
    pull.radius = 1;
    halo_loop *loop;
    halo_loop_info info = {.struct_size = sizeof info};
    assert_ok(halo_loop_create(&loop, grid, NULL));
    assert_ok(halo_loop_add_exchange(loop, plan, NULL));
    assert_ok(halo_loop_add_kernel(loop, &pull));
    assert_ok(halo_loop_add_swap(loop, u, next));
    assert_ok(halo_loop_run(loop, 0));
    assert_ok(halo_loop_get_info(loop, &info));
    assert_contains(info.description, style);

    halo_loop_destroy(loop);
    halo_plan_destroy(plan);
    halo_field_destroy(next);
    halo_field_destroy(u);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
}

static void test_small_blocks_and_mapped_messages_stay_whole(void **state)
{
    (void)state;
    assert_chooses((ring){"0,1,2", "staged", {32, 32, 32}, 2}, "whole, since a shell's launches");
    assert_chooses((ring){"0,1,2", "mapped", {256, 128, 128}, 2}, "whole, since the kernels");
}

static void test_slabs_are_for_short_rows_cut_along_x(void **state)
{
    (void)state;
    assert_chooses((ring){"0,1,2", "staged", {256, 128, 128}, 0}, "slabs, since");
    assert_chooses((ring){"0,1,2", "staged", {256, 128, 128}, 2}, "shells, since they hide");
    assert_chooses((ring){"0,1,2", "staged", {1024, 64, 64}, 0}, "shells, since they hide");
}

static void test_any_shared_device_rules_out_slabs(void **state)
{
    (void)state;
    assert_chooses((ring){"0,0,1", "staged", {256, 128, 128}, 0}, "shells, since they hide");
    assert_chooses((ring){"0,1,1", "staged", {256, 128, 128}, 0}, "shells, since they hide");
}

static void assert_tiles(const char *source, int32_t size, const char *tiles)
{
    const halo_context_desc devices = {sizeof devices, .select = "0"};
    const halo_grid_desc cells = {sizeof cells, .size = {(uint64_t)size, (uint64_t)size}};
    const halo_field_desc floats = {sizeof floats, HALO_FLOAT32, .dense = true};
    halo_context *context;
    halo_grid *grid;
    halo_field *u;
    halo_loop *loop;
    halo_loop_info info = {.struct_size = sizeof info};
    assert_ok(halo_context_create(&context, &devices));
    assert_ok(halo_grid_create(&grid, context, &cells));
    assert_ok(halo_field_create(&u, grid, &floats));
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_UPDATE, u), VALUE_ARG(size)};
    const halo_kernel_desc set = {sizeof set, source, "set", args, .arg_count = COUNT_OF(args)};
    assert_ok(halo_loop_create(&loop, grid, NULL));
    assert_ok(halo_loop_add_kernel(loop, &set));
    assert_ok(halo_loop_run(loop, 0));
    assert_ok(halo_loop_get_info(loop, &info));
    assert_contains(info.description, tiles);

    halo_loop_destroy(loop);
    halo_field_destroy(u);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
}

#define SET_IF(test)                                                                               \
    "kernel void set(global float *u, int n) { int x = get_global_id(0), y = get_global_id(1);"    \
    "if (" test ") u[y * n + x] = 1; }"

static void test_a_kernel_that_branches_at_the_edges_gets_columns(void **state)
{
    (void)state;
    assert_tiles(SET_IF("x < n && (y < n)"), 512, "in tiles of 4x1");
    assert_tiles(SET_IF("x < n && y < n - 1"), 512, "in tiles of 1x4");
}

static void test_tiles_get_deeper_and_then_narrower_as_the_grid_grows(void **state)
{
    (void)state;
    assert_tiles(SET_IF("x < n"), 2048, "in tiles of 4x2");
    assert_tiles(SET_IF("x < n"), 3072, "in tiles of 2x4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_small_blocks_and_mapped_messages_stay_whole),
        cmocka_unit_test(test_slabs_are_for_short_rows_cut_along_x),
        cmocka_unit_test(test_any_shared_device_rules_out_slabs),
        cmocka_unit_test(test_a_kernel_that_branches_at_the_edges_gets_columns),
        cmocka_unit_test(test_tiles_get_deeper_and_then_narrower_as_the_grid_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
