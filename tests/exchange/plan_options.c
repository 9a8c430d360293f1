/* Promises of single options that the random plans do not pin down. */
#include "groups.h"
#include "model/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Exchanges a one-part line of floats, and compares all that it stores. */
static void check_line(halo_grid_desc grid, halo_field_desc desc, halo_plan_desc plan,
                       const float *expected)
{
    model_field *field = lone_field(shared_context(1), grid, desc);
    assert_ok(halo_field_write(field->field, NULL, (float[]){1, 2, 3, 4}));
    exchange_once(&field->field, 1, plan);
    image actual = image_load(field);
    const range stored = field->parts[0].stored;
    assert_memory_equal(actual.part[0] + byte_offset(field, 0, range_point(stored, 0), 0), expected,
                        range_count(stored) * sizeof(float));
    image_free(&actual);
    free_lone_field(field);
}

static void fills_give_the_documented_values(void **state)
{
    (void)state;
    const halo_grid_desc grid = {.size = {3}};
    const float cells[][7] = {[HALO_FILL_CONSTANT] = {9, 9, 1, 2, 3, 9, 9},
                              [HALO_FILL_EDGE] = {1, 1, 1, 2, 3, 3, 3},
                              [HALO_FILL_EVEN] = {29, 10, 1, 2, 3, 12, 29},
                              [HALO_FILL_ODD] = {16, 17, 1, 2, 3, 15, 16}};
    const float faces[][8] = {[HALO_FILL_CONSTANT] = {9, 9, 1, 2, 3, 4, 9, 9},
                              [HALO_FILL_EDGE] = {1, 1, 1, 2, 3, 4, 4, 4},
                              [HALO_FILL_EVEN] = {39, 20, 1, 2, 3, 4, 21, 38},
                              [HALO_FILL_ODD] = {15, 16, 1, 2, 3, 4, 15, 16}};
    for (uint32_t kind = 0; kind < COUNT_OF(cells); kind++) {
        const halo_plan_fill fill = {0, HALO_ALL_SIDES, (halo_fill_kind)kind, 0, &(float){9}};
        const halo_plan_desc plan = {.fills = &fill, .fill_count = 1};
        halo_field_desc desc = float_field(2);
        check_line(grid, desc, plan, cells[kind]);
        desc.staggered[0] = true;
        check_line(grid, desc, plan, faces[kind]);
    }
}

static void the_environment_turns_poison_on_in_forward_plans(void **state)
{
    (void)state;
    model_field *field = lone_field(
        shared_context(2), (halo_grid_desc){.size = {6, 6}, .periodic = {true}}, float_field(1));
    assert_int_equal(setenv("HALO_POISON", "1", 1), 0);
    model_plan plan = model_plan_create(field, 1, (halo_plan_desc){0});
    check_plan(field, 1, (halo_plan_desc){.reverse = HALO_OP_SUM});
    assert_int_equal(unsetenv("HALO_POISON"), 0);
    plan.desc.poison = true;
    run exchanges = run_open(&plan, field, BY_QUEUE, 1);
    exchanges.peeks = true;
    run_begin(&exchanges);
    run_end(&exchanges);
    run_check(&exchanges);
    halo_plan_destroy(plan.plan);
    free_lone_field(field);
}

static void a_lattice_sends_5_of_19_components_through_a_face(void **state)
{
    (void)state;
    uint64_t masks[27] = {0};
    masks[13 - 9] = 0x1f;
    masks[13 + 9] = 0x1f << 14;
    halo_field_desc desc = float_field(1);
    desc.components = 19;
    model_field *field = lone_field(shared_context(2),
                                    (halo_grid_desc){.size = {4, 4, 6}, .split = {1, 1, 2}}, desc);
    const halo_subset subset = {.components = masks};
    assert_int_equal(check_plan(field, 1, (halo_plan_desc){.subsets = &subset}).bytes,
                     sizeof(float[2][4][4][5]));
    free_lone_field(field);
}

static void fields_may_have_64_components_and_more(void **state)
{
    (void)state;
    const halo_grid_desc grid = {.size = {5}};
    halo_field_desc desc = {.element_size = 2, .components = 64, .ghost = {{1, 1}}};
    model_field *field = lone_field(shared_context(2), grid, desc);
    const uint64_t masks[27] = {[12] = (uint64_t)1 << 63, [14] = 0xaaaaaaaa55555555};
    const halo_subset subset = {.components = masks};
    const halo_plan_fill fill = {0, HALO_ALL_SIDES, HALO_FILL_EDGE, (uint64_t)3 << 62, NULL};
    check_plan(field, 1, (halo_plan_desc){.subsets = &subset, .fills = &fill, .fill_count = 1});
    free_lone_field(field);
    desc.components = 131;
    field = lone_field(shared_context(2), grid, desc);
    const halo_plan_fill all = {.sides = HALO_ALL_SIDES, .kind = HALO_FILL_EVEN};
    check_plan(field, 1, (halo_plan_desc){.fills = &all, .fill_count = 1});
    free_lone_field(field);
}

static void the_widest_ghosts_wrap_many_times(void **state)
{
    (void)state;
    model_field *field =
        lone_field(shared_context(2), (halo_grid_desc){.size = {7}, .periodic = {true}},
                   float_field(HALO_MAX_GHOST_WIDTH));
    check_plan(field, 1, (halo_plan_desc){0});
    check_plan(field, 1, (halo_plan_desc){.reverse = HALO_OP_SUM});
    free_lone_field(field);
}

static void plans_with_nothing_to_send_still_run(void **state)
{
    (void)state;
    const halo_grid_desc ring = {.size = {8}, .periodic = {true}};
    model_field *fields[] = {lone_field(shared_context(2), ring, float_field(0)),
                             lone_field(shared_context(2), ring, float_field(1)),
                             lone_field(shared_context(1), ring, float_field(1))};
    static const halo_plan_copy no_copy;
    const halo_plan_desc descs[] = {{0}, {.copies = &no_copy}, {0}};
    for (uint32_t i = 0; i < COUNT_OF(fields); i++) {
        assert_int_equal(check_plan(fields[i], 1, descs[i]).buffer_bytes, 0);
        const model_plan plan = model_plan_create(fields[i], 1, descs[i]);
        assert_string_equal(model_plan_info(&plan).transport, "none");
        halo_plan_destroy(plan.plan);
        free_lone_field(fields[i]);
    }
}

/* The most fields that a plan takes, as the columns of one array per part. */
static void fields_may_share_a_buffer(void **state)
{
    (void)state;
    halo_context *context = shared_context(2);
    const model_grid grid =
        model_grid_create(context, (halo_grid_desc){.size = {2}, .periodic = {true}});
    static int32_t values[2][3][HALO_MAX_FIELDS];
    test_random random = {1};
    random_bytes(&random, values, sizeof values);
    cl_mem buffers[] = {create_buffer(context, 0, sizeof values[0], values[0]),
                        create_buffer(context, 1, sizeof values[1], values[1])};
    halo_field *fields[HALO_MAX_FIELDS];
    for (uint64_t i = 0; i < HALO_MAX_FIELDS; i++) {
        halo_field_desc desc = float_field(1);
        desc.storage = (halo_storage[]){{buffers[0], HALO_MAX_FIELDS + i, {HALO_MAX_FIELDS}, 0},
                                        {buffers[1], HALO_MAX_FIELDS + i, {HALO_MAX_FIELDS}, 0}};
        assert_ok(halo_field_create(&fields[i], grid.grid, &desc));
    }
    exchange_once(fields, HALO_MAX_FIELDS, (halo_plan_desc){0});
    for (uint32_t part = 0; part < 2; part++) {
        int32_t actual[3][HALO_MAX_FIELDS];
        assert_cl(clEnqueueReadBuffer(part_of(context, part).queue, buffers[part], CL_TRUE, 0,
                                      sizeof actual, actual, 0, NULL, NULL));
        for (uint32_t x = 0; x < 3; x++) {
            assert_memory_equal(actual[x], values[x == 1 ? part : 1 - part][1], sizeof actual[x]);
        }
        assert_cl(clReleaseMemObject(buffers[part]));
    }
    for (uint32_t i = 0; i < HALO_MAX_FIELDS; i++) {
        halo_field_destroy(fields[i]);
    }
    halo_grid_destroy(grid.grid);
}

static const halo_grid_desc torus = {.size = {4, 4}, .periodic = {true, true}};

static void inexact_reverse_sums_repeat_on_every_transport(void **state)
{
    (void)state;
    model_field *field = lone_field(shared_context(4), torus, float_field(3));
    image initial = image_blank(field);
    test_random random = {test_seed()};
    for (uint32_t part = 0; part < 4; part++) {
        for (uint64_t i = 0; i < field->parts[part].bytes / sizeof(float); i++) {
            const float value = 1000.0F / (float)random_between(&random, 1, 100000);
            memcpy(initial.part[part] + i * sizeof value, &value, sizeof value);
        }
    }
    const char *transports[] = {"staged", "staged", "mapped", "auto"};
    image results[COUNT_OF(transports)];
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        image_store(field, &initial);
        exchange_once(&field->field, 1,
                      (halo_plan_desc){.reverse = HALO_OP_SUM, .transport = transports[i]});
        results[i] = image_load(field);
        assert_images_equal(field, &results[i], &results[0], transports[i]);
    }
    assert_memory_not_equal(results[0].part[0], initial.part[0], field->parts[0].bytes);
    for (uint32_t i = 0; i < COUNT_OF(transports); i++) {
        image_free(&results[i]);
    }
    image_free(&initial);
    free_lone_field(field);
}

static void reverse_extremes_keep_a_nan_of_either_side(void **state)
{
    (void)state;
    model_field *field =
        lone_field(shared_context(2), (halo_grid_desc){.size = {4}}, float_field(1));
    for (int op = HALO_OP_MIN; op <= HALO_OP_MAX; op++) {
        /* Cell 1 is a NaN with a ghost of 0, and cell 2 is 0 with a ghost that is a NaN. */
        image contents = image_blank(field);
        for (int64_t x = 1; x <= 2; x++) {
            memcpy(contents.part[0] + byte_offset(field, 0, (point){{x}}, 0), &(float){NAN},
                   sizeof(float));
        }
        image_store(field, &contents);
        image_free(&contents);
        exchange_once(&field->field, 1, (halo_plan_desc){.reverse = (halo_op)op});
        float cells[4];
        assert_ok(halo_field_read(field->field, NULL, cells));
        assert_true(cells[0] == 0 && isnan(cells[1]) && isnan(cells[2]) && cells[3] == 0);
    }
    free_lone_field(field);
}

/* The plan holds its field, grid and context, and has copied its descriptor. */
static void a_plan_outlives_what_it_was_made_from(void **state)
{
    (void)state;
    const halo_context_desc context_desc = test_context_desc(1);
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &context_desc));
    model_field *field = lone_field(context, (halo_grid_desc){.size = {2}}, float_field(1));
    float *value = allocate(1, sizeof *value);
    *value = 5;
    halo_plan_fill fill = {.sides = HALO_X_LOW, .value = value};
    const model_plan plan =
        model_plan_create(field, 1, (halo_plan_desc){.fills = &fill, .fill_count = 1});
    *value = 6;
    free(value);
    fill.sides = HALO_X_HIGH;
    cl_command_queue queue = part_of(context, 0).queue;
    cl_mem buffer = field->parts[0].whole;
    const uint64_t offset = byte_offset(field, 0, (point){{-1}}, 0);
    halo_context_destroy(context);
    free_lone_field(field);

    assert_ok(halo_plan_exchange(plan.plan, NULL));
    float stored[4];
    assert_cl(
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, sizeof stored, stored, 0, NULL, NULL));
    assert_memory_equal(stored, (float[4]){5}, sizeof stored);
    assert_ok(halo_plan_begin(plan.plan, NULL, NULL, NULL));
    halo_plan_destroy(plan.plan);
}

/* Each cell of an L-shaped grid adds 1 to its four vertices. */
static void vertices_beside_a_gap_are_assembled(void **state)
{
    (void)state;
    const halo_box blocks[] = {{{0, 0}, {4, 4}}, {{4, 0}, {4, 4}}, {{0, 4}, {4, 4}}};
    model_field *field =
        lone_field(shared_context(3), (halo_grid_desc){.size = {8, 8}, .blocks = blocks},
                   (halo_field_desc){.type = HALO_UINT32, .staggered = {true, true}});
    image contents = image_blank(field);
    for (uint32_t i = 0; i < 3 * 64; i++) {
        const point vertex = {{i % 4 + i / 16 % 2, i / 4 % 4 + i / 32 % 2}};
        ++*(uint32_t *)(contents.part[i / 64] + byte_offset(field, i / 64, vertex, 0));
    }
    image_store(field, &contents);
    image_free(&contents);
    exchange_once(&field->field, 1, (halo_plan_desc){.reverse = HALO_OP_SUM});
    exchange_once(&field->field, 1, (halo_plan_desc){0});

    halo_scalar total;
    assert_ok(halo_field_reduce(field->field, HALO_OP_SUM, NULL, 0, &total));
    assert_int_equal(total.u64, 192);
    uint32_t vertices[9][9] = {{0}};
    assert_ok(halo_field_read(field->field, NULL, vertices));
    assert_memory_equal(vertices[4], ((uint32_t[]){2, 4, 4, 4, 3, 2, 2, 2, 1}), sizeof vertices[4]);
    contents = image_load(field);
    for (uint32_t part = 0; part < 3; part++) {
        const point middle = {{4 - blocks[part].origin[0], 4 - blocks[part].origin[1]}};
        assert_int_equal(*(uint32_t *)(contents.part[part] + byte_offset(field, part, middle, 0)),
                         3);
    }
    image_free(&contents);
    free_lone_field(field);
}

/* Two parts hold 24 and 8 cells, and then 8 and 24 in the same two buffers. */
static void a_redistribution_may_work_in_place(void **state)
{
    (void)state;
    enum {
        CELLS = 32
    };
    halo_context *context = shared_context(2);
    halo_storage storage[2][2];
    halo_field *fields[3];
    for (uint32_t i = 0; i < 4; i++) {
        storage[i / 2][i % 2] = (halo_storage){
            create_buffer(context, i % 2, CELLS * sizeof(uint32_t), NULL), .stride = {1}};
    }
    /* The last field is like the second, but has memory of its own. */
    halo_grid *grid = NULL;
    for (uint32_t f = 0; f < 3; f++) {
        if (f < 2) {
            halo_grid_destroy(grid);
            const halo_grid_desc split = {
                sizeof split, {CELLS}, .split = {2}, .cuts = {&(uint64_t){f == 0 ? 24 : 8}}};
            assert_ok(halo_grid_create(&grid, context, &split));
        }
        const halo_field_desc desc = {sizeof desc, HALO_UINT32, .storage = storage[f / 2]};
        assert_ok(halo_field_create(&fields[f], grid, &desc));
    }
    uint32_t values[CELLS];
    uint32_t moved[CELLS];
    random_bytes(&(test_random){1}, values, sizeof values);
    assert_ok(halo_field_write(fields[0], NULL, values));
    const halo_plan_desc desc = {sizeof desc, .redistribute = true};
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, fields, 2, &desc));
    assert_ok(halo_plan_exchange(plan, NULL));
    assert_ok(halo_field_read(fields[1], NULL, moved));
    assert_memory_equal(moved, values, sizeof values);
    halo_plan_destroy(plan);

    assert_ok(halo_plan_create(&plan, (halo_field *[]){fields[0], fields[2]}, 2, &desc));
    assert_refused(halo_plan_begin(plan, fields, NULL, NULL), HALO_ERROR_ARGUMENT, "share memory");
    halo_plan_destroy(plan);
    halo_grid_destroy(grid);
    for (uint32_t f = 0; f < 3; f++) {
        halo_field_destroy(fields[f]);
    }
    for (uint32_t i = 0; i < 4; i++) {
        assert_cl(clReleaseMemObject(storage[i / 2][i % 2].buffer));
    }
}

int test_plan_options(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fills_give_the_documented_values),
        cmocka_unit_test(the_environment_turns_poison_on_in_forward_plans),
        cmocka_unit_test(a_lattice_sends_5_of_19_components_through_a_face),
        cmocka_unit_test(fields_may_have_64_components_and_more),
        cmocka_unit_test(the_widest_ghosts_wrap_many_times),
        cmocka_unit_test(plans_with_nothing_to_send_still_run),
        cmocka_unit_test(fields_may_share_a_buffer),
        cmocka_unit_test(a_redistribution_may_work_in_place),
        cmocka_unit_test(inexact_reverse_sums_repeat_on_every_transport),
        cmocka_unit_test(reverse_extremes_keep_a_nan_of_either_side),
        cmocka_unit_test(a_plan_outlives_what_it_was_made_from),
        cmocka_unit_test(vertices_beside_a_gap_are_assembled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
