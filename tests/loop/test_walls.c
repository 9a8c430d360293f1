/* Loops beside gaps, in thin grids between mirrors, on storage without physical ghosts, and across
 * two splits of one grid. */
#include "model/generate.h"
#include "walls.cl.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_CELLS = 24 * 24,
    STEPS = 7
};

static halo_status add_kernel(halo_loop *loop, const char *name, const halo_arg *args,
                              uint32_t arg_count, uint32_t sides, const halo_box *box)
{
    const halo_kernel_desc desc = {
        sizeof desc,    walls_cl,  name, args, arg_count, .radius = 1, .work_group = {4, 1, 1},
        .sides = sides, .box = box};
    return halo_loop_add_kernel(loop, &desc);
}

static halo_status add_visit(halo_loop *loop, const model_field *field, const model_field *other,
                             uint32_t sides, const halo_box *box)
{
    const halo_arg args[] = {{HALO_ARG_UPDATE, .field = field->field},
                             {HALO_ARG_READ_CELL, .field = other->field}};
    return add_kernel(loop, "visit", args, 2, sides, box);
}

static halo_loop *create_loop(const model_grid *grid, halo_loop_desc desc)
{
    halo_loop *loop = NULL;
    desc.struct_size = sizeof desc;
    desc.x_shell = 1;
    assert_ok(halo_loop_create(&loop, grid->grid, &desc));
    return loop;
}

/* Whether the box holds the cell before a ghost's wall, or one of that cell's points. */
static bool box_picks(const model_field *field, range box, uint32_t part, point ghost,
                      uint32_t side, int64_t last)
{
    const model_grid *grid = field->grid;
    bool picks = false;
    for (int64_t layer = 0; layer <= field->desc.staggered[side / 2]; layer++) {
        point global;
        ghost.at[side / 2] = last + (side % 2 == 0 ? layer : -layer);
        global_point(field, part, ghost, &global);
        for (int axis = 0; axis < 3; axis++) {
            global.at[axis] = greater(0, lesser(global.at[axis], grid->size[axis] - 1));
        }
        picks = picks || range_holds(box, global);
    }
    return picks;
}

static void expect_visits(const model_field *field, image *contents, uint32_t sides, range box)
{
    for (uint32_t turn = 0; turn < 6 * field->grid->part_count; turn++) {
        const uint32_t part = turn / 6;
        const uint32_t side = turn % 6;
        const range stored = field->parts[part].stored;
        for (uint64_t rank = 0; rank < range_count(stored) && (sides >> side & 1) != 0; rank++) {
            const point ghost = range_point(stored, rank);
            int64_t last = 0;
            if (behind_wall(field, part, ghost, side, (sides & HALO_GAPS) != 0, &last) &&
                box_picks(field, box, part, ghost, side, last)) {
                uint32_t *value =
                    (void *)(contents->part[part] + byte_offset(field, part, ghost, 0));
                *value = *value * 131 + (1U << side);
            }
        }
    }
}

typedef struct visitor {
    const model_field *field;
    image *contents;
} visitor;

/* Does what the kernel "visit" does, but to an image on the host. */
static halo_status visit_on_host(void *user, const halo_call *call)
{
    const visitor *self = user;
    const range ghosts = range_of_box(call->cells);
    for (uint64_t rank = 0; rank < range_count(ghosts); rank++) {
        const uint64_t offset = byte_offset(self->field, call->part, range_point(ghosts, rank), 0);
        uint32_t *value = (void *)(self->contents->part[call->part] + offset);
        *value = *value * 131 + call->side;
    }
    return HALO_OK;
}

static void test_boundary_kernels_cover_their_walls(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < test_cases(30); number++) {
        test_random random = {1000000 * test_seed() + number};
        const model_grid grid = random_grid(
            shared_context(4), 4, MAYBE_EMPTY_PARTS | (number % 4 != 0 ? WITH_GAPS : 0), &random);
        halo_field_desc desc = random_field_desc(true, &random);
        desc.type = HALO_UINT32;
        uint32_t sides = random_between(&random, 1, HALO_ALL_SIDES);
        for (int axis = 0; axis < 3; axis++) {
            desc.no_physical_ghosts[axis] &= (sides >> 2 * axis & 3) == 0;
        }
        sides |= random_one_in(&random, 5) ? 0 : HALO_GAPS;
        model_field field = model_field_create(&grid, desc, 0);
        const range all = {.high = {grid.size[0], grid.size[1], grid.size[2]}};
        const halo_box box = random_box(all, &random);
        const bool has_box = random_one_in(&random, 2);
        image expected = image_random(&field, &random);
        image_store(&field, &expected);
        /* The loop exchanges the field for the kernel, which must not show as a visit. */
        exchange_once(&field.field, 1, (halo_plan_desc){0});
        image_free(&expected);
        expected = image_load(&field);
        image by_function = image_clone(&field, &expected);

        halo_loop *loop = create_loop(&grid, (halo_loop_desc){0});
        const bool added = add_visit(loop, &field, &field, sides, has_box ? &box : NULL) == HALO_OK;
        if (!added) {
            assert_contains(halo_last_error(), "would never run");
        }
        const halo_kernel_desc function = {sizeof function,
                                           .args =
                                               &(halo_arg){HALO_ARG_UPDATE, .field = field.field},
                                           .arg_count = 1,
                                           .sides = sides,
                                           .box = has_box ? &box : NULL,
                                           .function = visit_on_host,
                                           .user = &(visitor){&field, &by_function}};
        assert_int_equal(halo_loop_add_kernel(loop, &function) == HALO_OK, added);
        assert_ok(halo_loop_run(loop, 1));
        image actual = image_load(&field);
        expect_visits(&field, &expected, sides, has_box ? range_of_box(box) : all);
        assert_images_equal(&field, &actual, &expected, "after the run");
        assert_images_equal(&field, &by_function, &expected, "as the function was told");

        image_free(&by_function);
        image_free(&actual);
        image_free(&expected);
        halo_loop_destroy(loop);
        model_field_destroy(&field);
        halo_grid_destroy(grid.grid);
    }
}

/* What a stencil sees behind a wall. */
typedef enum wall_rule {
    NOTHING,
    ITS_OWN_CELL,
    THE_CELL_OPPOSITE_NEGATED
} wall_rule;

static bool has_cell(const model_grid *grid, point cell)
{
    bool found = false;
    for (uint32_t part = 0; part < grid->part_count; part++) {
        found = found || range_holds(grid->blocks[part], cell);
    }
    return found;
}

static void mix_on_host(const model_grid *grid, uint32_t *values, wall_rule rule)
{
    static const int64_t steps[][2] = {{0, 0}, {1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    const range all = {.high = {grid->size[0], grid->size[1], 1}};
    uint32_t old[MOST_CELLS];
    memcpy(old, values, sizeof old);
    for (uint64_t rank = 0; rank < range_count(all); rank++) {
        const point cell = range_point(all, rank);
        uint32_t sum = 0;
        for (uint32_t n = 0; n < COUNT_OF(steps); n++) {
            const point near = {{cell.at[0] + steps[n][0], cell.at[1] + steps[n][1]}};
            const point opposite = {{cell.at[0] - steps[n][0], cell.at[1] - steps[n][1]}};
            sum = sum * 31 +
                  (has_cell(grid, near) ? old[range_rank(all, near)]
                   : rule == NOTHING    ? 0
                   : rule == ITS_OWN_CELL
                       ? old[rank]
                       : -old[has_cell(grid, opposite) ? range_rank(all, opposite) : rank]);
        }
        values[rank] = has_cell(grid, cell) ? sum ^ sum >> 15 : old[rank];
    }
}

/* A field and its twin, which a step mixes it into. */
typedef struct pair {
    model_grid grid;
    model_field fields[2];
} pair;

static void create_pair(pair *made, uint32_t parts, halo_grid_desc grid, uint32_t ghost,
                        bool as_petsc)
{
    const halo_field_desc desc = {.type = HALO_UINT32,
                                  .ghost = {{ghost, ghost}, {ghost, ghost}},
                                  .no_physical_ghosts = {as_petsc, as_petsc}};
    made->grid = model_grid_create(shared_context(parts), grid);
    for (int i = 0; i < 2; i++) {
        test_random random = {(uint64_t)i};
        made->fields[i] = model_field_create(&made->grid, desc, as_petsc ? test_seed() + ghost : 0);
        image noise = image_random(&made->fields[i], &random);
        image_store(&made->fields[i], &noise);
        image_free(&noise);
    }
}

static void destroy_pair(pair *made)
{
    model_field_destroy(&made->fields[0]);
    model_field_destroy(&made->fields[1]);
    halo_grid_destroy(made->grid.grid);
}

static void add_plan(halo_loop *loop, halo_field *const *fields, uint32_t count,
                     halo_plan_desc desc)
{
    halo_plan *plan = NULL;
    desc.struct_size = sizeof desc;
    assert_ok(halo_plan_create(&plan, fields, count, &desc));
    assert_ok(halo_loop_add_exchange(loop, plan, NULL));
    halo_plan_destroy(plan);
}

static void add_mixing(halo_loop *loop, const pair *both, wall_rule rule)
{
    const uint32_t guarded = rule == NOTHING;
    const halo_arg args[] = {{HALO_ARG_READ, .field = both->fields[0].field},
                             {HALO_ARG_WRITE, .field = both->fields[1].field},
                             {.value = &guarded, .size = sizeof guarded}};
    assert_ok(add_kernel(loop, "mix_five", args, 3, 0, NULL));
    assert_ok(halo_loop_add_swap(loop, both->fields[0].field, both->fields[1].field));
}

/* Runs the loop, whose step mixes `mixings` times, and destroys it. */
static void check_loop(halo_loop *loop, const pair *both, wall_rule rule, uint32_t mixings)
{
    uint32_t expected[MOST_CELLS];
    uint32_t actual[MOST_CELLS];
    test_random random = {test_seed()};
    random_bytes(&random, expected, sizeof expected);
    memcpy(actual, expected, sizeof actual);
    assert_ok(halo_field_write(both->fields[0].field, NULL, expected));
    for (uint32_t steps = 1; steps <= STEPS; steps += STEPS / 2) {
        assert_ok(halo_loop_run(loop, steps));
        for (uint32_t i = 0; i < steps * mixings; i++) {
            mix_on_host(&both->grid, expected, rule);
        }
        assert_ok(halo_field_read(both->fields[0].field, NULL, actual));
        assert_memory_equal(actual, expected, sizeof actual);
    }
    halo_loop_destroy(loop);
}

static void test_an_l_shape_has_walls_all_round(void **state)
{
    (void)state;
    for (uint32_t round = 0; round < 4; round++) {
        const int64_t half = round < 2 ? 4 : 12;
        const uint64_t size = (uint64_t)half;
        const halo_box blocks[] = {
            {{0, 0}, {size, size}}, {{half, 0}, {size, size}}, {{0, half}, {size, size}}};
        const halo_plan_fill fill = {.sides = HALO_ALL_SIDES | HALO_GAPS, .kind = HALO_FILL_EVEN};
        pair both;
        create_pair(&both, 3, (halo_grid_desc){.size = {2 * size, 2 * size}, .blocks = blocks}, 1,
                    false);
        halo_field *u = both.fields[0].field;
        halo_loop *loop = create_loop(&both.grid, (halo_loop_desc){.strict = true});
        add_plan(loop, &u, 1, (halo_plan_desc){.fills = &fill, .fill_count = round % 2});
        if (round % 2 == 0) {
            assert_ok(
                add_kernel(loop, "copy_outwards",
                           (halo_arg[]){{HALO_ARG_READ, .field = u}, {HALO_ARG_UPDATE, .field = u}},
                           2, fill.sides, NULL));
        }
        add_mixing(loop, &both, ITS_OWN_CELL);
        check_loop(loop, &both, ITS_OWN_CELL, 1);
        destroy_pair(&both);
    }
}

/* Some of the blocks, and some of the grids, are thinner than their ghosts. */
static void check_deep_halos(wall_rule rule)
{
    static const halo_grid_desc grids[] = {{.size = {24, 18}, .split = {2, 2}},
                                           {.size = {5, 9}, .split = {4, 1}},
                                           {.size = {2, 4}, .split = {1, 4}},
                                           {.size = {7, 1}}};
    const halo_plan_fill fill = {.sides = HALO_ALL_SIDES, .kind = HALO_FILL_ODD_CELL};
    for (uint32_t round = 0; round < 3 * COUNT_OF(grids); round++) {
        const uint32_t depth = 1 + round % 3;
        pair both;
        create_pair(&both, 4, grids[round / 3], depth, rule == NOTHING);
        halo_loop *loop =
            create_loop(&both.grid, (halo_loop_desc){.exchange_every = depth, .strict = true});
        add_plan(loop, &both.fields[0].field, 1,
                 (halo_plan_desc){
                     .fills = &fill, .fill_count = rule != NOTHING, .poison = round % 2 == 0});
        add_mixing(loop, &both, rule);
        check_loop(loop, &both, rule, 1);
        destroy_pair(&both);
    }
}

static void test_mirrors_in_cells_serve_deep_halos(void **state)
{
    (void)state;
    check_deep_halos(THE_CELL_OPPOSITE_NEGATED);
}

static void test_storage_without_physical_ghosts_serves_deep_halos(void **state)
{
    (void)state;
    check_deep_halos(NOTHING);
}

static void test_boundary_kernels_need_their_ghosts(void **state)
{
    (void)state;
    pair petsc;
    create_pair(&petsc, 4, (halo_grid_desc){.size = {8, 8}, .periodic = {false, true}}, 1, true);
    const model_field *bare = &petsc.fields[0];
    model_field full = model_field_create(
        &petsc.grid, (halo_field_desc){.type = HALO_UINT32, .ghost = {{1, 1}, {1, 1}}}, 0);
    halo_loop *loop = create_loop(&petsc.grid, (halo_loop_desc){0});
    assert_refused(add_visit(loop, bare, &full, HALO_X_HIGH, NULL), HALO_ERROR_ARGUMENT,
                   "args[0] needs the ghosts beyond an edge along x");
    assert_refused(add_visit(loop, &full, bare, HALO_X_LOW | HALO_GAPS, NULL), HALO_ERROR_ARGUMENT,
                   "args[1] needs the ghosts");
    assert_refused(add_visit(loop, &full, bare, HALO_Y_LOW, NULL), HALO_ERROR_ARGUMENT,
                   "\" has no_physical_ghosts along x");
    assert_refused(add_visit(loop, &full, &full, HALO_GAPS, NULL), HALO_ERROR_ARGUMENT, "sides");
    assert_refused(halo_loop_add_swap(loop, bare->field, full.field), HALO_ERROR_ARGUMENT,
                   "another layout");
    assert_refused(add_visit(loop, bare, &full, HALO_Y_LOW, NULL), HALO_ERROR_ARGUMENT,
                   "never run");
    halo_loop_destroy(loop);
    model_field_destroy(&full);
    destroy_pair(&petsc);
}

/* The first block owns the upper half of its last faces along x, since a gap lies beyond those. */
static void test_points_beside_a_gap_would_cut_a_kernel(void **state)
{
    (void)state;
    const halo_box blocks[] = {{{0, 0}, {4, 8}}, {{4, 0}, {4, 4}}};
    for (int staggered = 0; staggered < 2; staggered++) {
        model_field *field =
            lone_field(shared_context(2), (halo_grid_desc){.size = {8, 8}, .blocks = blocks},
                       (halo_field_desc){.type = HALO_UINT32, .staggered = {staggered}});
        const halo_arg args[] = {{HALO_ARG_UPDATE, .field = field->field},
                                 {HALO_ARG_READ_CELL, .field = field->field}};
        for (int axis = 0; axis < 2; axis++) {
            const halo_kernel_desc kernel = {
                sizeof kernel, walls_cl, "visit", args, 2, .uncut = {axis == 0, axis == 1}};
            halo_loop *loop = create_loop(field->grid, (halo_loop_desc){0});
            assert_ok(halo_loop_add_kernel(loop, &kernel));
            assert_refused(halo_loop_run(loop, 0), staggered ? HALO_ERROR_UNSUPPORTED : HALO_OK,
                           staggered ? "`uncut`" : NULL);
            halo_loop_destroy(loop);
        }
        free_lone_field(field);
    }
}

static void add_redistribution(halo_loop *loop, const pair *from, const pair *to)
{
    add_plan(loop, (halo_field *[]){from->fields[0].field, to->fields[0].field}, 2,
             (halo_plan_desc){.redistribute = true});
}

/* The step starts at each of its stages in turn, so that a redistribution also leads it. */
static void test_a_step_works_on_two_splits(void **state)
{
    (void)state;
    static const halo_box gathered[4] = {[2] = {.size = {24, 18}}};
    for (uint32_t round = 0; round < 8; round++) {
        pair splits[2];
        create_pair(&splits[0], 4, (halo_grid_desc){.size = {24, 18}, .split = {2, 2}}, 1, true);
        create_pair(&splits[1], 4,
                    (halo_grid_desc){.size = {24, 18},
                                     .split = {round < 4, 4 * (round < 4)},
                                     .blocks = round < 4 ? NULL : gathered},
                    2, true);
        halo_loop *loop = create_loop(
            &splits[0].grid, (halo_loop_desc){.strict = true, .runs_continue = round % 3 == 0});
        for (uint32_t stage = round; stage < round + 4; stage++) {
            const pair *here = &splits[stage / 2 % 2];
            if (stage % 2 == 0) {
                add_plan(loop, &here->fields[0].field, 1, (halo_plan_desc){0});
                add_mixing(loop, here, NOTHING);
            } else {
                add_redistribution(loop, here, &splits[1 - stage / 2 % 2]);
            }
        }
        check_loop(loop, &splits[round / 2 % 2], NOTHING, 2);
        destroy_pair(&splits[0]);
        destroy_pair(&splits[1]);
    }
}

static void test_a_redistribution_refreshes_no_ghost(void **state)
{
    (void)state;
    pair from;
    pair to;
    create_pair(&from, 4, (halo_grid_desc){.size = {8, 8}, .split = {4, 1}}, 2, true);
    create_pair(&to, 4, (halo_grid_desc){.size = {8, 8}, .split = {1, 4}}, 2, true);
    for (uint32_t every = 1; every <= 2; every++) {
        halo_loop *loop = create_loop(&to.grid, (halo_loop_desc){.exchange_every = every});
        halo_loop_info info = {.struct_size = sizeof info};
        add_redistribution(loop, &from, &to);
        add_mixing(loop, &to, NOTHING);
        if (every == 1) {
            assert_ok(halo_loop_run(loop, 1));
            assert_ok(halo_loop_get_info(loop, &info));
            assert_contains(info.description, "which the loop has added");
        } else {
            assert_refused(halo_loop_run(loop, 1), HALO_ERROR_UNSUPPORTED, "redistributes");
        }
        halo_loop_destroy(loop);
    }
    destroy_pair(&from);
    destroy_pair(&to);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_boundary_kernels_cover_their_walls),
        cmocka_unit_test(test_an_l_shape_has_walls_all_round),
        cmocka_unit_test(test_mirrors_in_cells_serve_deep_halos),
        cmocka_unit_test(test_storage_without_physical_ghosts_serves_deep_halos),
        cmocka_unit_test(test_boundary_kernels_need_their_ghosts),
        cmocka_unit_test(test_points_beside_a_gap_would_cut_a_kernel),
        cmocka_unit_test(test_a_step_works_on_two_splits),
        cmocka_unit_test(test_a_redistribution_refreshes_no_ghost),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
