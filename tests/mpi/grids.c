/* Random plans across ranks. Every rank builds the whole scenario in a context of its own too, for
 * the model to work on, and compares its share of the world's fields with that. */
#include "model/generate.h"
#include "sheet.h"

#include <stdlib.h>
#include <string.h>

static halo_grid *twin_grid(const model_grid *model)
{
    const halo_grid_info info = grid_info_of(model->grid);
    halo_grid_desc desc = {.struct_size = sizeof desc};
    halo_box blocks[MAX_TEST_PARTS];
    for (uint32_t part = 0; part < model->part_count; part++) {
        halo_block_info block = {.struct_size = sizeof block};
        assert_ok(halo_grid_get_block(model->grid, part, &block));
        blocks[part] = block.cells;
    }
    memcpy(desc.size, info.size, info.dimensions * sizeof *desc.size);
    memcpy(desc.periodic, info.periodic, sizeof desc.periodic);
    desc.blocks = blocks;
    halo_grid *grid = NULL;
    assert_ok(halo_grid_create(&grid, world, &desc));
    return grid;
}

/* Writes a field's local buffers from an image, or reads them into it. */
static void move_local_parts(halo_field *field, const model_field *model, const image *contents,
                             bool writing)
{
    for (uint32_t part = parts.first_part; is_local(part); part++) {
        halo_field_part_info share = {.struct_size = sizeof share};
        assert_ok(halo_field_get_part(field, part, &share));
        cl_command_queue queue = part_of(world, part).queue;
        const size_t bytes = model->parts[part].bytes;
        assert_cl(writing ? clEnqueueWriteBuffer(queue, share.storage.buffer, CL_TRUE, 0, bytes,
                                                 contents->part[part], 0, NULL, NULL)
                          : clEnqueueReadBuffer(queue, share.storage.buffer, CL_TRUE, 0, bytes,
                                                contents->part[part], 0, NULL, NULL));
    }
}

static void check_case(family kind, uint64_t seed)
{
    test_random random = {seed};
    scenario made;
    kind.never_wraps = true; /* So the twins are laid out alike. */
    random_scenario(&made, shared_context(parts.part_count), &kind, &random);
    halo_grid *grids[] = {twin_grid(&made.grid),
                          kind.redistribute ? twin_grid(&made.other_grid) : NULL};
    halo_field *fields[COUNT_OF(made.fields)];
    image expected[COUNT_OF(made.fields)];
    made.recipe.desc.struct_size = sizeof made.recipe.desc;
    for (uint32_t i = 0; i < made.field_count; i++) {
        halo_field_desc desc = made.fields[i].desc;
        desc.struct_size = sizeof desc;
        assert_ok(halo_field_create(&fields[i], grids[made.fields[i].grid != &made.grid], &desc));
        expected[i] = image_random(&made.fields[i], &random);
        move_local_parts(fields[i], &made.fields[i], &expected[i], true);
        expect_begin(&made.recipe.desc, &made.fields[i], &expected[i]);
    }
    expect_end(&made.recipe.desc, made.fields, made.field_count, expected, &(model_traffic){0});

    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, fields, made.field_count, &made.recipe.desc));
    assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
    assert_ok(halo_plan_end(plan, NULL, NULL));
    for (uint32_t i = 0; i < made.field_count; i++) {
        image actual = image_clone(&made.fields[i], &expected[i]);
        move_local_parts(fields[i], &made.fields[i], &actual, false);
        assert_images_equal(&made.fields[i], &actual, &expected[i], "after end");
        image_free(&actual);
        image_free(&expected[i]);
        halo_field_destroy(fields[i]);
    }
    halo_plan_destroy(plan);
    halo_grid_destroy(grids[0]);
    halo_grid_destroy(grids[1]);
    scenario_destroy(&made);
}

static void random_plans_match_the_model(void **state)
{
    (void)state;
    static const family kinds[] = {{0},
                                   {.reverse = true},
                                   {.gaps = true},
                                   {.gaps = true, .reverse = true},
                                   {.redistribute = true}};
    for (uint64_t i = 0; i < test_cases(30); i++) {
        check_case(kinds[i % COUNT_OF(kinds)], 1000000 * test_seed() + i);
    }
}

static halo_field *integers_on(halo_grid *grid)
{
    const halo_field_desc desc = {
        .struct_size = sizeof desc, .type = HALO_INT32, .ghost = {{1, 1}, {1, 1}}};
    halo_field *field = NULL;
    assert_ok(halo_field_create(&field, grid, &desc));
    return field;
}

/* The coarse grid has two cells, so the last rank has none. It then gets both. */
static void a_coarse_level_moves_to_a_rank_that_sat_out(void **state)
{
    (void)state;
    halo_box blocks[MAX_TEST_PARTS] = {0};
    blocks[parts.part_count - 1] = (halo_box){.size = {1, 2}};
    halo_grid *fine = NULL;
    halo_grid *coarse = NULL;
    halo_grid *gathered = NULL;
    const size_t size = sizeof(halo_grid_desc);
    assert_ok(
        halo_grid_create(&fine, world, &(halo_grid_desc){size, .size = {4, 8}, .granule = {4, 4}}));
    assert_ok(halo_grid_coarsen(&coarse, fine, (uint32_t[3]){4, 4}));
    assert_ok(halo_grid_create(&gathered, world,
                               &(halo_grid_desc){size, .size = {1, 2}, .blocks = blocks}));
    halo_field *fields[] = {integers_on(coarse), integers_on(gathered)};
    halo_plan *plan = NULL;
    const halo_plan_desc desc = {.struct_size = sizeof desc, .redistribute = true};
    assert_ok(halo_plan_create(&plan, fields, 2, &desc));
    assert_ok(halo_field_write(fields[0], NULL, (int32_t[]){3, 40}));
    assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
    assert_ok(halo_plan_end(plan, NULL, NULL));
    for (int i = 0; i < 2; i++) {
        int32_t values[2] = {0};
        halo_scalar result;
        assert_ok(halo_mpi_field_gather(fields[i], rank_count - 1, values));
        assert_int_equal(values[0] + 2 * values[1], rank == rank_count - 1 ? 83 : 0);
        assert_ok(halo_field_reduce(fields[i], HALO_OP_SUM, NULL, 0, &result));
        assert_int_equal(result.i64, 43);
        assert_ok(halo_field_reduce(fields[i], HALO_OP_MIN, NULL, 0, &result));
        assert_int_equal(result.i64, 3);
        halo_field_destroy(fields[i]);
    }
    halo_plan_destroy(plan);
    halo_grid_destroy(gathered);
    halo_grid_destroy(coarse);
    halo_grid_destroy(fine);
}

static void ranks_must_agree_on_how_they_are_split(void **state)
{
    (void)state;
    halo_grid *fine = NULL;
    halo_grid *coarse = NULL;
    const halo_grid_desc grid = {.struct_size = sizeof grid, .size = {32, 32}, .granule = {4, 4}};
    assert_ok(halo_grid_create(&fine, world, &grid));
    assert_refused(halo_grid_coarsen(&coarse, fine, (uint32_t[3]){rank == 0 ? 2 : 4, 2}),
                   HALO_ERROR_REMOTE, "grid");
    halo_field *fields[] = {integers_on(fine), integers_on(fine)};
    halo_plan *plan = NULL;
    const halo_plan_desc mixed = {.struct_size = sizeof mixed, .redistribute = rank == 0};
    assert_refused(halo_plan_create(&plan, fields, 2, &mixed), HALO_ERROR_REMOTE, "plan");
    halo_field *field = NULL;
    const halo_field_desc bare = {
        .struct_size = sizeof bare, .type = HALO_INT32, .no_physical_ghosts = {rank == 0}};
    assert_refused(halo_field_create(&field, fine, &bare), HALO_ERROR_REMOTE, "field");
    halo_field_destroy(fields[0]);
    halo_field_destroy(fields[1]);
    halo_grid_destroy(fine);
}

int test_grids(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_plans_match_the_model),
        cmocka_unit_test(a_coarse_level_moves_to_a_rank_that_sat_out),
        cmocka_unit_test(ranks_must_agree_on_how_they_are_split),
    };
    return cmocka_run_group_tests_name(__func__, tests, NULL, release_shared_contexts);
}
