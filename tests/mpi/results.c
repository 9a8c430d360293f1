/* Reductions, reverse exchanges and gathers. */
#include "sheet.h"

static int64_t reduce(const sheet *self, halo_op op)
{
    halo_scalar result;
    assert_ok(
        halo_field_reduce(self->field, op, op == HALO_OP_DOT ? self->field : NULL, 0, &result));
    return result.i64;
}

static void every_rank_gets_a_reduction(void **state)
{
    (void)state;
    const sheet counting = sheet_create(world, 9, 11, 1);
    assert_int_equal(reduce(&counting, HALO_OP_SUM), 99 * 100 / 2);
    assert_int_equal(reduce(&counting, HALO_OP_DOT), 99 * 100 * 199 / 6);
    assert_int_equal(reduce(&counting, HALO_OP_MAX), 99);
    sheet_fill(&counting, -1);
    assert_int_equal(reduce(&counting, HALO_OP_MIN), 1 - 1000000);
    sheet_destroy(&counting);
}

static void a_reverse_plan_sums_ghosts_into_owners(void **state)
{
    (void)state;
    enum {
        WIDTH = 5,
        ROWS = 3
    };
    const sheet owners = sheet_create(world, WIDTH, ROWS * (int64_t)parts.part_count, 1);
    const halo_plan_desc desc = {
        .struct_size = sizeof desc, .corners = true, .reverse = HALO_OP_SUM};
    halo_plan *reverse;
    assert_ok(halo_plan_create(&reverse, &owners.field, 1, &desc));
    sheet_exchange(&owners);
    assert_ok(halo_plan_begin(reverse, NULL, NULL, NULL));
    assert_ok(halo_plan_end(reverse, NULL, NULL));
    for (uint32_t part = parts.first_part; is_local(part); part++) {
        for (int i = 0; i < WIDTH * ROWS; i++) {
            const int x = i % WIDTH, y = i / WIDTH;
            const int32_t images = (x == 0 || x == WIDTH - 1 ? 2 : 1) * (y == 1 ? 1 : 2);
            assert_int_equal(sheet_peek(&owners, part, x, y),
                             images * sheet_value(&owners, x, (int64_t)part * ROWS + y, 0));
        }
    }
    halo_plan_destroy(reverse);
    sheet_destroy(&owners);
}

static void any_rank_gathers_a_staggered_field(void **state)
{
    (void)state;
    enum {
        COUNT = 2 * (9 + 1) * 3 * (4 + 1)
    };
    const halo_grid_desc cells = {
        .struct_size = sizeof cells, .size = {9, 3, 4}, .split = {0, 1, 1}};
    const halo_field_desc edges = {.struct_size = sizeof edges,
                                   .element_size = sizeof(uint16_t),
                                   .components = 2,
                                   .staggered = {true, false, true}};
    halo_grid *grid;
    halo_field *field;
    assert_ok(halo_grid_create(&grid, world, &cells));
    assert_ok(halo_field_create(&field, grid, &edges));
    uint16_t written[COUNT];
    for (int i = 0; i < COUNT; i++) {
        written[i] = (uint16_t)(i + 1);
    }
    assert_ok(halo_field_write(field, NULL, written));
    for (int root = 0; root < rank_count; root++) {
        uint16_t gathered[COUNT] = {0};
        assert_ok(halo_mpi_field_gather(field, root, rank == root ? gathered : NULL));
        if (rank == root) {
            assert_memory_equal(gathered, written, sizeof written);
        }
    }
    halo_field_destroy(field);
    halo_grid_destroy(grid);
}

int test_results(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_gets_a_reduction),
        cmocka_unit_test(a_reverse_plan_sums_ghosts_into_owners),
        cmocka_unit_test(any_rank_gathers_a_staggered_field),
    };
    return RUN_GROUP(tests);
}
