/* Reductions, reverse exchanges and gathers. */
#include "sheet.h"

#include <string.h>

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

/* Blocks of 2x2 cells touch at their corners, along a diagonal that closes round both wraps. */
static void vertices_beside_gaps_are_shared_between_ranks(void **state)
{
    (void)state;
    const uint32_t count = parts.part_count, side = 2 * count;
    halo_box *blocks = test_calloc(count, sizeof *blocks);
    int32_t *values = test_malloc((size_t)side * side * sizeof *values);
    for (int64_t part = 0; part < count; part++) {
        blocks[part] = (halo_box){{2 * part, 2 * part}, {2, 2}};
    }
    const halo_grid_desc cells = {sizeof cells, {side, side}, {true, true}, .blocks = blocks};
    const halo_field_desc vertices = {sizeof vertices, HALO_INT32, .staggered = {true, true}};
    const halo_plan_desc summing = {sizeof summing, .reverse = HALO_OP_SUM};
    sheet chain = {.width = side, .height = side};
    halo_plan *reverse;
    assert_ok(halo_grid_create(&chain.grid, world, &cells));
    assert_ok(halo_field_create(&chain.field, chain.grid, &vertices));
    assert_ok(halo_plan_create(&chain.plan, &chain.field, 1, NULL));
    assert_ok(halo_plan_create(&reverse, &chain.field, 1, &summing));
    sheet_fill(&chain, 0);
    sheet_exchange(&chain);
    assert_ok(halo_plan_begin(reverse, NULL, NULL, NULL));
    halo_plan_destroy(reverse);

    /* Each vertex now holds its first value times the number of blocks that it touches. */
    const int64_t sum = reduce(&chain, HALO_OP_SUM);
    for (int root = 0; root < rank_count; root++) {
        memset(values, 0xff, (size_t)side * side * sizeof *values);
        assert_ok(halo_mpi_field_gather(chain.field, root, values));
        int64_t total = 0;
        for (uint32_t i = 0; rank == root && i < side * side; i++) {
            int32_t touches = 0;
            for (uint32_t low = 0; low < side; low += 2) {
                touches +=
                    (i % side + side - low) % side <= 2 && (i / side + side - low) % side <= 2;
            }
            const int32_t expected = touches * sheet_value(&chain, i % side, i / side, 0);
            assert_int_equal(values[i], touches > 0 ? expected : -1);
            total += expected;
        }
        assert_true(rank != root || sum == total);
    }
    sheet_destroy(&chain);
    test_free(values);
    test_free(blocks);
}

int test_results(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_gets_a_reduction),
        cmocka_unit_test(any_rank_gathers_a_staggered_field),
        cmocka_unit_test(vertices_beside_gaps_are_shared_between_ranks),
    };
    return RUN_GROUP(tests);
}
