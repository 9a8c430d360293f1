/* Fills, and storage without physical ghosts, on small grids with the values written out. */
#include "groups.h"
#include "model/model.h"

static float *value_at(const model_field *field, const image *contents, uint32_t part, int64_t x,
                       int64_t y)
{
    const range block = field->grid->blocks[part];
    const point local = {{x - block.low[0], y - block.low[1]}};
    assert_true(range_holds(field->parts[part].stored, local));
    return (float *)(void *)(contents->part[part] + byte_offset(field, part, local, 0));
}

static image exchanged_image(const model_field *field, halo_plan_desc desc)
{
    exchange_once(&field->field, 1, desc);
    return image_load(field);
}

/* The cells are 1, 2, 3. `expected` holds the ghosts -4 to -1, those cells, and four more ghosts.
 */
static void check_line(const halo_plan_fill *fills, uint32_t fill_count, const float expected[11])
{
    for (uint32_t parts = 1; parts <= 4; parts *= 2) {
        model_field *field = lone_field(
            shared_context(parts), (halo_grid_desc){.size = {3}, .granule = {1}}, float_field(4));
        assert_ok(halo_field_write(field->field, NULL, (float[]){1, 2, 3}));
        image after =
            exchanged_image(field, (halo_plan_desc){.fills = fills, .fill_count = fill_count});
        for (uint32_t part = 0; part < parts; part++) {
            const range stored = field->parts[part].stored;
            const int64_t first = field->grid->blocks[part].low[0];
            for (int64_t x = first + stored.low[0]; x < first + stored.high[0]; x++) {
                assert_float_equal(*value_at(field, &after, part, x, 0), expected[x + 4], 0);
            }
        }
        image_free(&after);
        free_lone_field(field);
    }
}

static void check_kind(halo_fill_kind kind, const float expected[11])
{
    check_line(&(halo_plan_fill){.sides = HALO_ALL_SIDES, .kind = kind}, 1, expected);
}

static void mirrors_are_wider_than_the_grid(void **state)
{
    (void)state;
    check_kind(HALO_FILL_EVEN, (float[]){3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1});
    check_kind(HALO_FILL_ODD, (float[]){3, -3, -2, -1, 1, 2, 3, -3, -2, -1, 1});
    halo_plan_fill fills[] = {{.sides = HALO_X_LOW, .kind = HALO_FILL_ODD},
                              {.sides = HALO_X_HIGH, .kind = HALO_FILL_EVEN}};
    check_line(fills, 1, (float[]){3, -3, -2, -1, 1, 2, 3, 0, 0, 0, 0});
    check_line(fills, 2, (float[]){-3, -3, -2, -1, 1, 2, 3, 3, 2, 1, -1});
    fills[1] = (halo_plan_fill){.sides = HALO_X_HIGH, .value = &(float){9}};
    check_line(fills, 2, (float[]){-9, -3, -2, -1, 1, 2, 3, 9, 9, 9, 9});
}

static void mirrors_lie_in_the_first_cell(void **state)
{
    (void)state;
    check_kind(HALO_FILL_EVEN_CELL, (float[]){1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3});
    check_kind(HALO_FILL_ODD_CELL, (float[]){1, 2, -3, -2, 1, 2, 3, -2, -1, 2, 3});
}

/* With four parts, vertex 1 belongs to another part than the one with the deposit. */
static void deposits_beyond_a_wall_fold_back(void **state)
{
    (void)state;
    static const halo_fill_kind kinds[] = {HALO_FILL_EVEN, HALO_FILL_ODD, HALO_FILL_EDGE,
                                           HALO_FILL_CONSTANT};
    static const float expected[][5] = {
        {1, 6, 1, 1, 1}, {1, -4, 1, 1, 1}, {6, 1, 1, 1, 1}, {1, 1, 1, 1, 1}};
    const halo_field_desc vertices = {.type = HALO_FLOAT32, .ghost = {{1, 1}}, .staggered = {true}};
    for (uint32_t i = 0; i < 2 * COUNT_OF(kinds); i++) {
        model_field *field =
            lone_field(shared_context(i % 2 == 0 ? 1 : 4), (halo_grid_desc){.size = {4}}, vertices);
        image before = image_blank(field);
        *value_at(field, &before, 0, -1, 0) = 5;
        image_store(field, &before);
        float values[] = {1, 1, 1, 1, 1};
        assert_ok(halo_field_write(field->field, NULL, values));
        const halo_plan_fill fill = {.sides = HALO_ALL_SIDES, .kind = kinds[i / 2]};
        image after = exchanged_image(
            field, (halo_plan_desc){.reverse = HALO_OP_SUM, .fills = &fill, .fill_count = 1});
        assert_ok(halo_field_read(field->field, NULL, values));
        assert_memory_equal(values, expected[i / 2], sizeof values);
        const float left = fill.kind == HALO_FILL_CONSTANT ? 5 : 0;
        assert_float_equal(*value_at(field, &after, 0, -1, 0), left, 0);
        image_free(&before);
        image_free(&after);
        free_lone_field(field);
    }
}

/* Cell (x, y) holds 10 y + x, and the square from (4, 4) is a gap. */
static void fills_reach_the_faces_of_a_gap(void **state)
{
    (void)state;
    static const halo_box blocks[] = {{{0, 0}, {4, 4}}, {{4, 0}, {4, 4}}, {{0, 4}, {4, 4}}};
    model_field *field = lone_field(
        shared_context(3), (halo_grid_desc){.size = {8, 8}, .blocks = blocks}, float_field(2));
    float values[8][8];
    for (int i = 0; i < 64; i++) {
        values[i / 8][i % 8] = (float)(i + 2 * (i >> 3));
    }
    assert_ok(halo_field_write(field->field, NULL, values));
    halo_plan_fill fills[] = {{.sides = HALO_X_LOW | HALO_X_HIGH, .kind = HALO_FILL_EVEN},
                              {.sides = HALO_Y_LOW | HALO_Y_HIGH, .kind = HALO_FILL_ODD}};
    const halo_plan_desc desc = {.fills = fills, .fill_count = 2};
    image edges_only = exchanged_image(field, desc);
    assert_float_equal(*value_at(field, &edges_only, 2, 4, 6), 0, 0);

    fills[0].sides |= HALO_GAPS;
    fills[1].sides |= HALO_GAPS;
    image after = exchanged_image(field, desc);
    static const struct {
        uint32_t part;
        int32_t x, y;
        float value;
    } expected[] = {{2, 4, 6, 63},  {2, 5, 6, 62},  {1, 6, 4, -36},
                    {1, 6, 5, -26},                                /* along the two faces */
                    {2, 4, 4, 43},  {1, 4, 4, -34}, {0, 4, 4, 43}, /* where they meet */
                    {2, 4, 8, -73}, {1, 8, 4, -37},                /* where they meet an edge */
                    {2, 4, 3, 34},  {0, -1, 2, 20}};               /* as without a gap */
    for (uint32_t i = 0; i < COUNT_OF(expected); i++) {
        assert_float_equal(*value_at(field, &after, expected[i].part, expected[i].x, expected[i].y),
                           expected[i].value, 0);
    }
    image_free(&edges_only);
    image_free(&after);
    free_lone_field(field);
}

/* A 5x4 DMDA on 2x2 ranks, with two degrees of freedom and a stencil width of 1. */
static void storage_may_end_with_the_grid(void **state)
{
    (void)state;
    static const uint64_t corners[4][6] = {
        {0, 0, 0, 0, 4, 3}, {3, 0, 2, 0, 3, 3}, {0, 2, 0, 1, 4, 3}, {3, 2, 2, 1, 3, 3}};
    const uint32_t dof = 2;
    const model_grid grid =
        model_grid_create(shared_context(4), (halo_grid_desc){.size = {5, 4}, .split = {2, 2}});
    halo_storage storage[4];
    for (uint32_t part = 0; part < 4; part++) {
        const uint64_t xs = corners[part][0];
        const uint64_t ys = corners[part][1];
        const uint64_t gxs = corners[part][2];
        const uint64_t gys = corners[part][3];
        const uint64_t gxm = corners[part][4];
        cl_mem buffer =
            create_buffer(grid.context, part, gxm * corners[part][5] * dof * sizeof(float), NULL);
        storage[part] = (halo_storage){.buffer = buffer,
                                       .offset = dof * (xs - gxs + gxm * (ys - gys)),
                                       .stride = {dof, dof * gxm},
                                       .component_stride = 1};
    }
    halo_field_desc desc = float_field(1);
    desc.components = dof;
    desc.storage = storage;
    halo_field *refused = NULL;
    assert_refused(halo_field_create(&refused, grid.grid, &desc), HALO_ERROR_ARGUMENT,
                   "storage[0]");
    desc.no_physical_ghosts[0] = desc.no_physical_ghosts[1] = true;
    model_field field = model_field_create(&grid, desc, 0);

    float values[5 * 4 * 2];
    for (uint32_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = (float)i;
    }
    assert_ok(halo_field_write(field.field, NULL, values));
    image after = exchanged_image(&field, (halo_plan_desc){0});
    static const float last_part[] = {14, 15, 16, 17, 18, 19, 24, 25, 26,
                                      27, 28, 29, 34, 35, 36, 37, 38, 39};
    assert_memory_equal(after.part[3], last_part, sizeof last_part);
    halo_scalar sum;
    assert_ok(halo_field_reduce(field.field, HALO_OP_SUM, NULL, 0, &sum));
    assert_float_equal(sum.f64, 780, 0);
    assert_refused(halo_field_read(field.field, &(halo_box){{-1, 0}, {1, 1}}, values),
                   HALO_ERROR_ARGUMENT, "outside");

    image_free(&after);
    model_field_destroy(&field);
    halo_grid_destroy(grid.grid);
    for (uint32_t part = 0; part < 4; part++) {
        assert_cl(clReleaseMemObject(storage[part].buffer));
    }
}

int test_boundaries(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mirrors_are_wider_than_the_grid),
        cmocka_unit_test(mirrors_lie_in_the_first_cell),
        cmocka_unit_test(deposits_beyond_a_wall_fold_back),
        cmocka_unit_test(fills_reach_the_faces_of_a_gap),
        cmocka_unit_test(storage_may_end_with_the_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
