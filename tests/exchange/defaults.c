/* What a user gets who sets no option. */
#include "groups.h"
#include "support.h"

#include <string.h>

enum {
    SIDE = 4, /* of a part's block */
    STORED = SIDE + 2
};

typedef struct {
    float at[STORED][STORED];
} tile;

/* Four periodic tiles, in `columns` columns. */
static halo_field *create_tiles(uint32_t columns, const char *name)
{
    const uint32_t rows = 4 / columns;
    const halo_grid_desc torus = {.struct_size = sizeof torus,
                                  .size = {(uint64_t)SIDE * columns, (uint64_t)SIDE * rows},
                                  .periodic = {true, true},
                                  .split = {columns, rows}};
    const halo_field_desc desc = {.struct_size = sizeof desc,
                                  .type = HALO_FLOAT32,
                                  .ghost = {{1, 1}, {1, 1}},
                                  .dense = true,
                                  .name = name};
    halo_grid *grid = NULL;
    halo_field *field = NULL;
    assert_ok(halo_grid_create(&grid, shared_context(4), &torus));
    assert_ok(halo_field_create(&field, grid, &desc));
    halo_grid_destroy(grid);
    return field;
}

static void read_stored(const halo_field *field, uint32_t part, void *values, size_t bytes)
{
    assert_cl(clEnqueueReadBuffer(part_of(field_info_of(field).context, part).queue,
                                  storage_of(field, part).buffer, CL_TRUE, 0, bytes, values, 0,
                                  NULL, NULL));
}

static void write_stored(const halo_field *field, uint32_t part, const void *values, size_t bytes)
{
    assert_cl(clEnqueueWriteBuffer(part_of(field_info_of(field).context, part).queue,
                                   storage_of(field, part).buffer, CL_TRUE, 0, bytes, values, 0,
                                   NULL, NULL));
}

static float box_sum_of_ones(halo_plan_desc desc)
{
    halo_field *field = create_tiles(2, NULL);
    float ones[4 * SIDE * SIDE];
    for (uint32_t i = 0; i < COUNT_OF(ones); i++) {
        ones[i] = 1;
    }
    assert_ok(halo_field_write(field, NULL, ones));
    exchange_once(&field, 1, desc);
    tile stored;
    read_stored(field, 0, &stored, sizeof stored);
    halo_field_destroy(field);
    float sum = 0;
    for (int i = 0; i < 9; i++) {
        sum += stored.at[i / 3][i % 3];
    }
    return sum;
}

static void a_box_stencil_gets_its_corners(void **state)
{
    (void)state;
    assert_true(box_sum_of_ones((halo_plan_desc){0}) == 9);
    assert_true(box_sum_of_ones((halo_plan_desc){.corners = true}) == 9);
    assert_true(box_sum_of_ones((halo_plan_desc){.faces_only = true}) == 8);
}

static void a_diagonal_deposit_reaches_its_owner(void **state)
{
    (void)state;
    halo_field *field = create_tiles(2, NULL);
    tile stored = {.at[0][0] = 1};
    write_stored(field, 0, &stored, sizeof stored);
    exchange_once(&field, 1, (halo_plan_desc){.reverse = HALO_OP_SUM});
    read_stored(field, 3, &stored, sizeof stored);
    assert_true(stored.at[SIDE][SIDE] == 1);
    halo_field_destroy(field);
}

/* The ghost at x = -1 belongs to another part, or with one column to the same. */
static void a_deposit_is_summed_once(void **state)
{
    (void)state;
    const float zeros[4 * SIDE * SIDE] = {0};
    for (uint32_t columns = 1; columns <= 2; columns++) {
        halo_field *field = create_tiles(columns, NULL);
        for (int round = 0; round < 2; round++) {
            tile stored;
            assert_ok(halo_field_write(field, NULL, zeros));
            read_stored(field, 0, &stored, sizeof stored);
            stored.at[1][0] += 1;
            write_stored(field, 0, &stored, sizeof stored);
            exchange_once(&field, 1, (halo_plan_desc){.reverse = HALO_OP_SUM});
            read_stored(field, columns - 1, &stored, sizeof stored);
            assert_true(stored.at[1][SIDE] == 1);
        }
        halo_field_destroy(field);
    }
}

/* Part 1 sends its cell's 10 to part 0, and takes in part 2's 100. */
static void a_point_that_sends_keeps_what_it_receives(void **state)
{
    (void)state;
    halo_field *field = create_tiles(2, NULL);
    const halo_box cell = {.size = {1, 1}};
    const halo_plan_copy chain[] = {{{.part = 0, .box = cell}, {.part = 1, .box = cell}},
                                    {{.part = 1, .box = cell}, {.part = 2, .box = cell}}};
    const float before[] = {1, 10, 100}, after[] = {11, 100, 0};
    for (uint32_t part = 0; part < 3; part++) {
        write_stored(field, part, &(tile){.at[1][1] = before[part]}, sizeof(tile));
    }
    exchange_once(&field, 1,
                  (halo_plan_desc){.reverse = HALO_OP_SUM, .copies = chain, .copy_count = 2});
    for (uint32_t part = 0; part < 3; part++) {
        tile stored;
        read_stored(field, part, &stored, sizeof stored);
        assert_true(stored.at[1][1] == after[part]);
    }
    halo_field_destroy(field);
}

static void corners_and_faces_only_contradict_each_other(void **state)
{
    (void)state;
    halo_field *field = create_tiles(2, NULL);
    const halo_plan_desc both = {.struct_size = sizeof both, .corners = true, .faces_only = true};
    halo_plan *plan = NULL;
    assert_refused(halo_plan_create(&plan, &field, 1, &both), HALO_ERROR_ARGUMENT, "faces_only");
    halo_field_destroy(field);
}

static void messages_use_a_copy_of_the_name(void **state)
{
    (void)state;
    char name[] = "density %s";
    halo_field *fields[] = {create_tiles(2, name), create_tiles(2, NULL), create_tiles(2, "")};
    name[0] = '?';
    assert_string_equal(field_info_of(fields[0]).name, "density %s");
    assert_contains(field_info_of(fields[1]).name, "field ");
    assert_contains(field_info_of(fields[2]).name, "field ");
    assert_string_not_equal(field_info_of(fields[1]).name, field_info_of(fields[2]).name);
    halo_plan *plan = NULL;
    assert_refused(halo_plan_create(&plan, fields, 2, NULL), HALO_ERROR_ARGUMENT,
                   "another grid than \"density %s\"");
    for (uint32_t f = 0; f < COUNT_OF(fields); f++) {
        halo_field_destroy(fields[f]);
    }
}

/* `values` has two cells, and `expected` a ghost on each side of them. */
static void check_odd_mirror(halo_type type, const void *values, const void *expected)
{
    const halo_grid_desc line = {.struct_size = sizeof line, .size = {2}};
    const halo_field_desc desc = {
        .struct_size = sizeof desc, .type = type, .ghost = {{1, 1}}, .dense = true, .name = "mask"};
    const halo_plan_fill odd = {.sides = HALO_ALL_SIDES, .kind = HALO_FILL_ODD};
    const halo_plan_desc summing = {.struct_size = sizeof summing, .reverse = HALO_OP_SUM};
    halo_grid *grid = NULL;
    halo_field *field = NULL;
    halo_plan *plan = NULL;
    assert_ok(halo_grid_create(&grid, shared_context(1), &line));
    assert_ok(halo_field_create(&field, grid, &desc));
    assert_ok(halo_field_write(field, NULL, values));
    exchange_once(&field, 1, (halo_plan_desc){.fills = &odd, .fill_count = 1});
    int16_t stored[4];
    const size_t bytes = (size_t)4 * field_info_of(field).element_size;
    read_stored(field, 0, stored, bytes);
    assert_memory_equal(stored, expected, bytes);
    assert_refused(halo_plan_create(&plan, &field, 1, &summing), HALO_ERROR_ARGUMENT,
                   "32- or 64-bit number, which that of \"mask\" is not");
    halo_field_destroy(field);
    halo_grid_destroy(grid);
}

static void small_integers_are_mirrored_but_not_summed(void **state)
{
    (void)state;
    check_odd_mirror(HALO_INT8, (int8_t[]){-1, 100}, (int8_t[]){1, -1, 100, -100});
    check_odd_mirror(HALO_UINT8, (uint8_t[]){1, 250}, (uint8_t[]){255, 1, 250, 6});
    check_odd_mirror(HALO_INT16, (int16_t[]){-1, 300}, (int16_t[]){1, -1, 300, -300});
    check_odd_mirror(HALO_UINT16, (uint16_t[]){1, 300}, (uint16_t[]){65535, 1, 300, 65236});
}

int test_defaults(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_box_stencil_gets_its_corners),
        cmocka_unit_test(a_diagonal_deposit_reaches_its_owner),
        cmocka_unit_test(a_deposit_is_summed_once),
        cmocka_unit_test(a_point_that_sends_keeps_what_it_receives),
        cmocka_unit_test(corners_and_faces_only_contradict_each_other),
        cmocka_unit_test(messages_use_a_copy_of_the_name),
        cmocka_unit_test(small_integers_are_mirrored_but_not_summed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
