#include "model/model.h"

#include <stdlib.h>

typedef struct preview {
    halo_grid_info info;
    halo_traffic traffic;
} preview;

static preview preview_of(halo_grid_desc desc, uint32_t part_count, uint32_t width, bool corners)
{
    desc.struct_size = sizeof desc;
    preview result = {{.struct_size = sizeof result.info}, {.struct_size = sizeof result.traffic}};
    assert_ok(halo_grid_preview(&desc, part_count, width, corners, &result.info, &result.traffic));
    return result;
}

static void check_split(halo_grid_desc desc, uint32_t part_count, uint32_t x, uint32_t y,
                        uint32_t z)
{
    const halo_grid_info info = preview_of(desc, part_count, 1, false).info;
    assert_int_equal(info.split[0], x);
    assert_int_equal(info.split[1], y);
    assert_int_equal(info.split[2], z);
}

static void the_automatic_split_spares_x(void **state)
{
    (void)state;
    check_split((halo_grid_desc){.size = {512, 512, 512}}, 2, 1, 1, 2);
    check_split((halo_grid_desc){.size = {512, 512, 512}}, 16, 1, 4, 4);
    check_split((halo_grid_desc){.size = {512, 512}}, 3, 1, 3, 1);
    check_split((halo_grid_desc){.size = {512, 4096, 8}}, 4, 1, 4, 1);
}

static void the_automatic_split_finds_the_only_fit(void **state)
{
    (void)state;
    check_split((halo_grid_desc){.size = {100}}, 7, 7, 1, 1);
    check_split((halo_grid_desc){.size = {100, 6, 6}}, 7, 7, 1, 1);
    check_split((halo_grid_desc){.size = {2, 3, 5}}, 30, 2, 3, 5);
    check_split((halo_grid_desc){.size = {64, 64, 64}, .split = {3, 0, 2}}, 30, 3, 5, 2);
    check_split((halo_grid_desc){.size = {64}, .split = {0, 9, 9}}, 4, 4, 1, 1);
}

static void spare_parts_sit_out(void **state)
{
    (void)state;
    check_split((halo_grid_desc){.size = {2, 2}, .granule = {1}}, 8, 2, 2, 1);
    check_split((halo_grid_desc){.size = {2, 3}, .granule = {0, 1}}, 5, 2, 2, 1);
    check_split((halo_grid_desc){.size = {8, 3}, .split = {2, 0}, .granule = {1}}, 8, 2, 3, 1);
    check_split((halo_grid_desc){.size = {64, 40}, .granule = {64, 16}}, 4, 1, 3, 1);
    check_split((halo_grid_desc){.size = {100, 100, 100}, .granule = {1}}, 999983, 99, 100, 100);
    const preview told = preview_of((halo_grid_desc){.size = {2, 2}, .granule = {1}}, 8, 1, true);
    assert_int_equal(told.info.smallest_block, 0);
    assert_int_equal(told.info.largest_block, 1);
    assert_int_equal(told.traffic.messages, 3);
    model_field *field = lone_field(
        shared_context(8), (halo_grid_desc){.size = {2, 2}, .periodic = {true}, .granule = {1}},
        float_field(1));
    assert_int_equal(check_plan(field, 1, (halo_plan_desc){0}).messages, 4 * 3);
    free_lone_field(field);
}

static void check_blocks(halo_grid_desc desc, const halo_box *cells, const uint32_t *sides)
{
    const model_grid grid = model_grid_create(shared_context(4), desc);
    for (uint32_t part = 0; part < 4; part++) {
        halo_block_info info = {.struct_size = sizeof info};
        assert_ok(halo_grid_get_block(grid.grid, part, &info));
        assert_memory_equal(&info.cells, &cells[part], sizeof info.cells);
        assert_int_equal(info.physical_sides, sides[part]);
    }
    halo_grid_destroy(grid.grid);
}

static void the_first_blocks_take_the_spare_cells(void **state)
{
    (void)state;
    const halo_box cells[] = {
        {{0}, {3, 1, 1}}, {{3}, {3, 1, 1}}, {{6}, {2, 1, 1}}, {{8}, {2, 1, 1}}};
    check_blocks((halo_grid_desc){.size = {10}}, cells,
                 (uint32_t[]){HALO_X_LOW, 0, 0, HALO_X_HIGH});
}

static void the_split_keeps_granules_whole(void **state)
{
    (void)state;
    const halo_box cells[] = {
        {{0}, {8, 1, 1}}, {{8}, {4, 1, 1}}, {{12}, {4, 1, 1}}, {{16}, {2, 1, 1}}};
    const uint32_t sides[] = {HALO_X_LOW, 0, 0, HALO_X_HIGH};
    check_blocks((halo_grid_desc){.size = {18}, .granule = {4}}, cells, sides);
    check_blocks((halo_grid_desc){.size = {18}, .granule = {4}, .blocks = cells}, cells, sides);
    const halo_box fewer[4] = {{{0}, {16, 1, 1}}, {{16}, {2, 1, 1}}};
    check_blocks((halo_grid_desc){.size = {18}, .granule = {16}}, fewer,
                 (uint32_t[4]){HALO_X_LOW, HALO_X_HIGH});
}

/* Each level outlives the one before. */
static void check_nesting(halo_grid_desc desc, const uint32_t factor[3], uint32_t levels)
{
    const model_grid finest = model_grid_create(shared_context(4), desc);
    halo_grid *grid = finest.grid;
    int64_t scale[3] = {1, 1, 1};
    for (uint32_t level = 1; level <= levels; level++) {
        halo_grid *fine = grid;
        assert_ok(halo_grid_coarsen(&grid, fine, factor));
        halo_grid_destroy(fine);
        const halo_grid_info info = grid_info_of(grid);
        assert_memory_equal(info.periodic, finest.periodic, sizeof info.periodic);
        for (uint32_t axis = 0; axis < finest.dimensions; axis++) {
            scale[axis] *= factor[axis] > 0 ? factor[axis] : 1;
            assert_int_equal((int64_t)info.size[axis] * scale[axis], finest.size[axis]);
            for (uint32_t part = 0; part < 4; part++) {
                halo_block_info block = {.struct_size = sizeof block};
                assert_ok(halo_grid_get_block(grid, part, &block));
                const range cells = range_of_box(block.cells);
                assert_int_equal(cells.low[axis] * scale[axis], finest.blocks[part].low[axis]);
                assert_int_equal(cells.high[axis] * scale[axis], finest.blocks[part].high[axis]);
            }
        }
    }
    halo_grid *coarser = grid;
    assert_refused(halo_grid_coarsen(&coarser, grid, factor), HALO_ERROR_ARGUMENT, "granule");
    assert_null(coarser);
    halo_grid_destroy(grid);
}

static void coarse_cells_lie_on_the_part_of_their_fine_cells(void **state)
{
    (void)state;
    const uint32_t halves[3] = {2, 2, 2};
    check_nesting((halo_grid_desc){.size = {36}}, halves, 0);
    check_nesting((halo_grid_desc){.size = {36}, .granule = {2}}, halves, 1);
    check_nesting((halo_grid_desc){.size = {37}, .granule = {2}}, halves, 0);
    check_nesting((halo_grid_desc){.size = {8, 24}, .granule = {8, 8}}, halves, 3);
    check_nesting((halo_grid_desc){.size = {5, 45, 8}, .periodic = {true}, .granule = {0, 9, 4}},
                  (uint32_t[3]){0, 3, 2}, 2);
    const halo_box blocks[4] = {[1] = {{0, 0}, {4, 8}}, [3] = {{4, 4}, {12, 4}}};
    check_nesting((halo_grid_desc){.size = {16, 8}, .blocks = blocks}, halves, 2);
}

static void cuts_place_blocks_with_x_fastest(void **state)
{
    (void)state;
    const halo_grid_desc desc = {.size = {9, 4, 7},
                                 .periodic = {false, true, false},
                                 .split = {2, 1, 2},
                                 .cuts = {(uint64_t[]){1}}};
    const halo_box cells[] = {{{0, 0, 0}, {1, 4, 4}},
                              {{1, 0, 0}, {8, 4, 4}},
                              {{0, 0, 4}, {1, 4, 3}},
                              {{1, 0, 4}, {8, 4, 3}}};
    check_blocks(desc, cells,
                 (uint32_t[]){HALO_X_LOW | HALO_Z_LOW, HALO_X_HIGH | HALO_Z_LOW,
                              HALO_X_LOW | HALO_Z_HIGH, HALO_X_HIGH | HALO_Z_HIGH});
    const halo_grid_info info = preview_of(desc, 4, 0, false).info;
    assert_int_equal(info.smallest_block, 12);
    assert_int_equal(info.largest_block, 128);
}

static void given_blocks_are_kept_with_their_gaps(void **state)
{
    (void)state;
    const halo_box cells[] = {
        {{5, 0}, {3, 8, 1}}, {{0, 0}, {5, 2, 1}}, {{2, 3}, {1, 1, 1}}, {{0, 6}, {4, 2, 1}}};
    const halo_grid_desc desc = {.size = {8, 8}, .blocks = cells};
    check_blocks(desc, cells,
                 (uint32_t[]){HALO_X_HIGH | HALO_Y_LOW | HALO_Y_HIGH, HALO_X_LOW | HALO_Y_LOW, 0,
                              HALO_X_LOW | HALO_Y_HIGH});
    check_split(desc, 4, 0, 0, 0);
}

/* Counts ghost by ghost what a part receives from others. */
static halo_traffic count_traffic(const model_field *field, uint32_t part, bool corners)
{
    model_traffic traffic = {0};
    image contents = image_blank(field);
    expect_end(&(halo_plan_desc){.faces_only = !corners}, field, 1, &contents, &traffic);
    image_free(&contents);
    halo_traffic total = {0};
    for (uint32_t other = 0; other < field->grid->part_count; other++) {
        const uint64_t cells = other == part ? 0 : traffic.bytes[other][part] / sizeof(float);
        total.messages += cells > 0;
        total.cells += cells;
    }
    return total;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void check_preview(halo_grid_desc desc, uint32_t width, bool corners)
{
    const preview told = preview_of(desc, 6, width, corners);
    model_field *field = lone_field(shared_context(6), desc, float_field(width));
    const halo_grid_info info = grid_info_of(field->grid->grid);
    assert_int_equal(info.dimensions, field->grid->dimensions);
    assert_memory_equal(info.size, field->grid->size, sizeof info.size);
    assert_memory_equal(info.split, told.info.split, sizeof info.split);
    halo_traffic most = {0};
    uint64_t largest = 0;
    uint64_t cells = 0;
    for (uint32_t part = 0; part < 6; part++) {
        const halo_traffic received = count_traffic(field, part, corners);
        most.messages = larger(most.messages, received.messages);
        most.cells = larger(most.cells, received.cells);
        largest = larger(largest, range_count(field->grid->blocks[part]));
        cells += range_count(field->grid->blocks[part]);
    }
    assert_int_equal(cells, info.size[0] * info.size[1] * info.size[2]);
    assert_int_equal(told.info.largest_block, largest);
    assert_int_equal(told.traffic.messages, most.messages);
    assert_int_equal(told.traffic.cells, most.cells);
    free_lone_field(field);
}

static void previews_match_a_count_of_the_ghosts(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < 60; number++) {
        test_random random = {1000 * test_seed() + number};
        halo_grid_desc desc = {.granule = {1}};
        for (uint32_t axis = 0; axis <= number % 3; axis++) {
            desc.size[axis] = random_between(&random, 1, 11);
            desc.periodic[axis] = random_one_in(&random, 2);
        }
        const uint32_t width = random_between(&random, 0, 4);
        check_preview(desc, width, random_one_in(&random, 2));
    }
}

static void huge_geometry_is_counted_in_64_bits(void **state)
{
    (void)state;
    const uint64_t side = 16384;
    const halo_grid_desc slabs = {
        .size = {side, side, side}, .periodic = {true, true, true}, .split = {1, 1, 4}};
    preview told = preview_of(slabs, 4, 16, false);
    assert_int_equal(told.info.largest_block, side * side * side / 4);
    assert_int_equal(told.traffic.messages, 2);
    assert_int_equal(told.traffic.cells, side * side * 32);

    const halo_grid_desc cubes = {.size = {1 << 20, 1 << 20, 1 << 19}, .split = {16, 16, 8}};
    told = preview_of(cubes, 2048, 1, true);
    assert_int_equal(told.info.smallest_block, (uint64_t)1 << 48);
    assert_int_equal(told.traffic.messages, 26);
    assert_int_equal(told.traffic.cells,
                     (uint64_t)65538 * 65538 * 65538 - told.info.smallest_block);

    told = preview_of((halo_grid_desc){.size = {side * side}}, HALO_MAX_PARTS, 300, false);
    assert_int_equal(told.info.largest_block, 256);
    assert_int_equal(told.traffic.messages, 4);
    assert_int_equal(told.traffic.cells, 600);

    const uint64_t quarter = (uint64_t)1 << 40;
    const model_grid line =
        model_grid_create(shared_context(4), (halo_grid_desc){.size = {4 * quarter + 1}});
    assert_int_equal(line.blocks[3].low[0], 3 * quarter + 1);
    assert_int_equal(range_count(line.blocks[3]), quarter);
    halo_grid_destroy(line.grid);
}

static void refuse_grid(halo_grid_desc desc, halo_status status, const char *cause)
{
    desc.struct_size = sizeof desc;
    assert_refused(halo_grid_preview(&desc, 4, 1, false, NULL, NULL), status, cause);
    halo_grid *grid = (halo_grid *)&desc;
    assert_refused(halo_grid_create(&grid, shared_context(4), &desc), status, cause);
    assert_null(grid);
}

static void bad_sizes_and_splits_are_refused(void **state)
{
    (void)state;
    refuse_grid((halo_grid_desc){0}, HALO_ERROR_ARGUMENT, "size");
    refuse_grid((halo_grid_desc){.size = {0, 8}}, HALO_ERROR_ARGUMENT, "size");
    refuse_grid((halo_grid_desc){.size = {3}, .granule = {0, 1}}, HALO_ERROR_ARGUMENT,
                "more parts (4) than cells (3); with a granule");
    refuse_grid((halo_grid_desc){.size = {3, 3}, .split = {1}}, HALO_ERROR_ARGUMENT,
                "gives each of 4 parts a block of the 3x3x1 cells; with a granule");
    refuse_grid((halo_grid_desc){.size = {9}, .split = {4}, .granule = {4}}, HALO_ERROR_ARGUMENT,
                "more parts (4) than granules (3)");
    refuse_grid((halo_grid_desc){.size = {UINT64_MAX}}, HALO_ERROR_LIMIT, "size");
    refuse_grid((halo_grid_desc){.size = {1 << 22, 1 << 21, 1 << 21}}, HALO_ERROR_LIMIT, "size");
    refuse_grid((halo_grid_desc){.size = {8, 8}, .split = {2, 1}}, HALO_ERROR_ARGUMENT,
                "needs 2 parts, but there are 4");
    refuse_grid((halo_grid_desc){.size = {8, 8}, .split = {3, 0}}, HALO_ERROR_ARGUMENT,
                "needs a multiple of 3 parts, but there are 4");
    const halo_grid_desc splits[] = {
        {.size = {3, 8}, .split = {4, 1}},
        {.size = {1 << 17, 1 << 17, 8}, .split = {1 << 16, 1 << 16, 0}},
    };
    for (uint32_t i = 0; i < COUNT_OF(splits); i++) {
        refuse_grid(splits[i], HALO_ERROR_ARGUMENT, "split");
    }
}

static void bad_cuts_and_blocks_are_refused(void **state)
{
    (void)state;
    const uint64_t cuts[][3] = {{0, 2, 4}, {2, 2, 4}, {4, 2, 6}, {2, 4, 8}, {2, 4, UINT64_MAX}};
    for (uint32_t i = 0; i < COUNT_OF(cuts); i++) {
        refuse_grid((halo_grid_desc){.size = {8}, .split = {4}, .cuts = {cuts[i]}},
                    HALO_ERROR_ARGUMENT, "cuts");
    }
    refuse_grid((halo_grid_desc){.size = {8}, .cuts = {(uint64_t[]){2, 4, 6}}}, HALO_ERROR_ARGUMENT,
                "split");
    refuse_grid(
        (halo_grid_desc){
            .size = {8}, .split = {4}, .cuts = {(uint64_t[]){2, 5, 6}}, .granule = {2}},
        HALO_ERROR_ARGUMENT, "granule");
    refuse_grid((halo_grid_desc){.size = {8}, .blocks = (halo_box[4]){{{2}, {3}}}, .granule = {2}},
                HALO_ERROR_ARGUMENT, "granule");
    const halo_box bad[] = {{{3, 3}, {2, 2}}, {{7, 7}, {2, 1}},          {{-1, 7}, {2, 1}},
                            {{6, 6}, {1, 0}}, {{6, 6}, {UINT64_MAX, 1}}, {{INT64_MAX, 6}, {1, 1}}};
    for (uint32_t i = 0; i < COUNT_OF(bad); i++) {
        const halo_box blocks[] = {{{0, 0}, {4, 4}}, {{4, 0}, {4, 1}}, {{0, 4}, {1, 1}}, bad[i]};
        refuse_grid((halo_grid_desc){.size = {8, 8}, .blocks = blocks}, HALO_ERROR_ARGUMENT,
                    i < 4 ? "blocks[3]" : "overflows");
    }
}

static void missing_arguments_and_limits_are_named(void **state)
{
    (void)state;
    halo_context *context = shared_context(4);
    const halo_grid_desc desc = {.struct_size = sizeof desc, .size = {1 << 30}};
    assert_refused(halo_grid_preview(NULL, 1, 1, false, NULL, NULL), HALO_ERROR_ARGUMENT, "desc");
    assert_refused(halo_grid_preview(&desc, 0, 1, false, NULL, NULL), HALO_ERROR_ARGUMENT, "part");
    assert_refused(halo_grid_preview(&desc, HALO_MAX_PARTS + 1, 1, false, NULL, NULL),
                   HALO_ERROR_LIMIT, "1048576");
    assert_refused(halo_grid_preview(&desc, 2, HALO_MAX_GHOST_WIDTH + 1, false, NULL, NULL),
                   HALO_ERROR_LIMIT, "1024");
    assert_refused(halo_grid_preview(&desc, 2, 1, false, NULL, &(halo_traffic){0}),
                   HALO_ERROR_ARGUMENT, "struct_size");
    halo_grid *grid = NULL;
    assert_refused(halo_grid_create(NULL, context, &desc), HALO_ERROR_ARGUMENT, "grid");
    assert_refused(halo_grid_create(&grid, NULL, &desc), HALO_ERROR_ARGUMENT, "context");
    assert_refused(halo_grid_create(&grid, context, NULL), HALO_ERROR_ARGUMENT, "desc");
    assert_refused(halo_grid_create(&grid, context, &(halo_grid_desc){.size = {8}}),
                   HALO_ERROR_ARGUMENT, "struct_size");
    assert_ok(halo_grid_create(&grid, context, &desc));
    halo_block_info block = {.struct_size = sizeof block};
    assert_refused(halo_grid_get_block(grid, 4, &block), HALO_ERROR_ARGUMENT, "part is 4");
    assert_refused(halo_grid_get_block(NULL, 0, &block), HALO_ERROR_ARGUMENT, "grid");
    halo_grid *coarse = NULL;
    assert_refused(halo_grid_coarsen(NULL, grid, desc.granule), HALO_ERROR_ARGUMENT, "coarse");
    assert_refused(halo_grid_coarsen(&coarse, NULL, desc.granule), HALO_ERROR_ARGUMENT, "fine");
    assert_refused(halo_grid_coarsen(&coarse, grid, NULL), HALO_ERROR_ARGUMENT, "factor");
    assert_refused(halo_grid_get_info(grid, NULL), HALO_ERROR_ARGUMENT, "info");
    halo_grid_destroy(grid);
    halo_grid_destroy(NULL);
}

static void previews_that_would_take_hours_are_refused(void **state)
{
    (void)state;
    const uint32_t parts = 64 * 64 * 64;
    halo_grid_desc desc = {sizeof desc, .size = {64, 64, 64}};
    halo_traffic traffic = {.struct_size = sizeof traffic};
    assert_refused(halo_grid_preview(&desc, parts, 64, true, NULL, &traffic), HALO_ERROR_LIMIT,
                   "neighbours");
    assert_ok(halo_grid_preview(&desc, parts, 64, true, NULL, NULL));
}

static void one_block_may_have_very_many_neighbours(void **state)
{
    (void)state;
    const uint32_t small = 50000;
    halo_box *blocks = allocate(small + 1, sizeof *blocks);
    for (uint32_t part = 0; part < small; part++) {
        blocks[part] = (halo_box){{part, 0}, {1, 1}};
    }
    blocks[small] = (halo_box){{0, 1}, {small, 1000}};
    const halo_grid_desc desc = {.size = {small, 1001}, .blocks = blocks};
    const halo_traffic traffic = preview_of(desc, small + 1, 1, true).traffic;
    assert_int_equal(traffic.messages, small);
    assert_int_equal(traffic.cells, small);
    free(blocks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_automatic_split_spares_x),
        cmocka_unit_test(the_automatic_split_finds_the_only_fit),
        cmocka_unit_test(the_first_blocks_take_the_spare_cells),
        cmocka_unit_test(spare_parts_sit_out),
        cmocka_unit_test(the_split_keeps_granules_whole),
        cmocka_unit_test(coarse_cells_lie_on_the_part_of_their_fine_cells),
        cmocka_unit_test(cuts_place_blocks_with_x_fastest),
        cmocka_unit_test(given_blocks_are_kept_with_their_gaps),
        cmocka_unit_test(previews_match_a_count_of_the_ghosts),
        cmocka_unit_test(previews_that_would_take_hours_are_refused),
        cmocka_unit_test(one_block_may_have_very_many_neighbours),
        cmocka_unit_test(huge_geometry_is_counted_in_64_bits),
        cmocka_unit_test(bad_sizes_and_splits_are_refused),
        cmocka_unit_test(bad_cuts_and_blocks_are_refused),
        cmocka_unit_test(missing_arguments_and_limits_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, release_all_contexts);
}
