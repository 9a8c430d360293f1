/* Loops over several grids: seeded random walks up and down three nested periodic levels. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEVELS = 3,
    FIELDS = 2 * LEVELS, /* field f is on level f / 2 */
    WIDTH = 36,
    HEIGHT = 12,
    MOVES = 5
};

static const int32_t coarseness[LEVELS] = {1, 2, 6};

/* Exchanges `from`, resamples it into `to`, and perhaps swaps that with its twin. */
typedef struct {
    uint32_t from, to;
    bool swaps;
} move;

typedef struct {
    halo_grid *grids[LEVELS];
    halo_field *fields[FIELDS];
    uint32_t values[FIELDS][WIDTH * HEIGHT];
} hierarchy;

static void create_hierarchy(hierarchy *levels, uint32_t parts, test_random *random)
{
    const halo_grid_desc grid = {sizeof grid, {WIDTH, HEIGHT}, {true, true}, .granule = {6, 6}};
    const halo_field_desc field = {sizeof field, HALO_UINT32, .ghost = {{1, 1}, {1, 1}}};
    assert_ok(halo_grid_create(&levels->grids[0], shared_context(parts), &grid));
    assert_ok(halo_grid_coarsen(&levels->grids[1], levels->grids[0], (uint32_t[3]){2, 2}));
    assert_ok(halo_grid_coarsen(&levels->grids[2], levels->grids[1], (uint32_t[3]){3, 3}));
    random_bytes(random, levels->values, sizeof levels->values);
    for (uint32_t f = 0; f < FIELDS; f++) {
        assert_ok(halo_field_create(&levels->fields[f], levels->grids[f / 2], &field));
        assert_ok(halo_field_write(levels->fields[f], NULL, levels->values[f]));
    }
}

static void destroy_hierarchy(const hierarchy *levels)
{
    for (uint32_t f = 0; f < FIELDS; f++) {
        halo_field_destroy(levels->fields[f]);
    }
    for (uint32_t level = 0; level < LEVELS; level++) {
        halo_grid_destroy(levels->grids[level]);
    }
}

static halo_status add_resampling(halo_loop *loop, halo_field *from, halo_field *to, move how)
{
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ, from), FIELD_ARG(HALO_ARG_UPDATE, to),
                             VALUE_ARG(coarseness[how.to / 2]),
                             VALUE_ARG(coarseness[how.from / 2])};
    halo_kernel_desc kernel = rig_kernel("resample", args, COUNT_OF(args));
    kernel.radius = 1;
    return halo_loop_add_kernel(loop, &kernel);
}

static void add_move(halo_loop *loop, const hierarchy *levels, move next)
{
    halo_field *const *fields = levels->fields;
    const halo_plan_desc desc = {sizeof desc, .corners = true};
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, &fields[next.from], 1, &desc));
    assert_ok(halo_loop_add_exchange(loop, plan, NULL));
    halo_plan_destroy(plan);
    assert_ok(add_resampling(loop, fields[next.from], fields[next.to], next));
    if (next.swaps) {
        assert_ok(halo_loop_add_swap(loop, fields[next.to], fields[next.to ^ 1]));
    }
}

static void move_on_host(hierarchy *levels, move next)
{
    const int32_t up = coarseness[next.to / 2];
    const int32_t down = coarseness[next.from / 2];
    const int32_t width = WIDTH / down;
    const int32_t height = HEIGHT / down;
    uint32_t *to = levels->values[next.to];
    for (int32_t i = 0; i < WIDTH * HEIGHT / up / up; i++) {
        for (int32_t n = 0; n < 9; n++) {
            const int32_t x = i % (WIDTH / up) * up / down + n % 3 - 1;
            const int32_t y = i / (WIDTH / up) * up / down + n / 3 - 1;
            to[i] = to[i] * 31 +
                    levels->values[next.from][(y + height) % height * width + (x + width) % width];
        }
        to[i] ^= to[i] >> 15;
    }
    for (uint32_t i = 0; next.swaps && i < WIDTH * HEIGHT; i++) {
        const uint32_t value = to[i];
        to[i] = levels->values[next.to ^ 1][i];
        levels->values[next.to ^ 1][i] = value;
    }
}

static void check_hierarchy(const hierarchy *levels)
{
    for (uint32_t f = 0; f < FIELDS; f++) {
        uint32_t gathered[WIDTH * HEIGHT];
        assert_ok(halo_field_read(levels->fields[f], NULL, gathered));
        assert_memory_equal(gathered, levels->values[f],
                            sizeof gathered / (size_t)(coarseness[f / 2] * coarseness[f / 2]));
    }
}

static void test_walks_match_the_host(void **state)
{
    (void)state;
    /* There are only twelve granules, so 13 parts leave one empty. */
    static const uint32_t part_counts[] = {1, 4, 3, 4, 6, 13};
    assert_int_equal(setenv("HALO_SCHEDULE", "shells", 1), 0);
    for (uint32_t round = 0; round < 2 * COUNT_OF(part_counts); round++) {
        test_random random = {test_seed() * 100 + round};
        hierarchy levels;
        create_hierarchy(&levels, part_counts[round / 2], &random);
        const halo_loop_desc desc = {sizeof desc, .x_shell = 1, .strict = true,
                                     .runs_continue = round % 2 == 1};
        halo_loop *loop = NULL;
        assert_ok(halo_loop_create(&loop, levels.grids[round % LEVELS], &desc));
        move moves[MOVES];
        for (uint32_t m = 0; m < MOVES; m++) {
            const uint32_t from = m > 0 && random_one_in(&random, 2)
                                      ? moves[m - 1].to
                                      : random_between(&random, 0, FIELDS - 1);
            const uint32_t to = (from + random_between(&random, 1, FIELDS - 1)) % FIELDS;
            moves[m] = (move){from, to, random_one_in(&random, 2)};
            add_move(loop, &levels, moves[m]);
        }
        for (uint32_t steps = 1; steps <= 3; steps++) {
            assert_ok(halo_loop_run(loop, steps));
            for (uint32_t m = 0; m < steps * MOVES; m++) {
                move_on_host(&levels, moves[m % MOVES]);
            }
            check_hierarchy(&levels);
        }
        halo_loop_destroy(loop);
        destroy_hierarchy(&levels);
    }
    assert_int_equal(unsetenv("HALO_SCHEDULE"), 0);
}

/* The step ends with the exchange, so the run must start with it to get each block's last face. */
static void test_a_coarse_cell_has_both_its_faces(void **state)
{
    (void)state;
    test_random random = {2};
    hierarchy levels;
    create_hierarchy(&levels, 4, &random);
    const halo_field_desc desc = {sizeof desc, HALO_UINT32, .staggered = {false, true}};
    const uint32_t *values = levels.values[2];
    halo_field *faces = NULL;
    halo_plan *plan = NULL;
    halo_loop *loop = NULL;
    assert_ok(halo_field_create(&faces, levels.grids[1], &desc));
    assert_ok(halo_field_write(faces, NULL, values));
    assert_ok(halo_plan_create(&plan, &faces, 1, NULL));
    assert_ok(halo_loop_create(&loop, levels.grids[0], NULL));
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ_CELL, faces),
                             FIELD_ARG(HALO_ARG_UPDATE, levels.fields[0])};
    const halo_kernel_desc kernel = rig_kernel("add_coarse_faces", args, 2);
    assert_ok(halo_loop_add_kernel(loop, &kernel));
    assert_ok(halo_loop_add_exchange(loop, plan, NULL));
    assert_ok(halo_loop_run(loop, 1));
    for (uint32_t i = 0; i < WIDTH * HEIGHT; i++) {
        const uint32_t low = i / WIDTH / 2 * (WIDTH / 2) + i % WIDTH / 2;
        levels.values[0][i] += values[low] + 3 * values[(low + WIDTH / 2) % (WIDTH * HEIGHT / 4)];
    }
    check_hierarchy(&levels);
    halo_loop_destroy(loop);
    halo_plan_destroy(plan);
    halo_field_destroy(faces);
    destroy_hierarchy(&levels);
}

static void test_what_several_grids_cannot_do(void **state)
{
    (void)state;
    test_random random = {1};
    hierarchy ours;
    hierarchy others;
    create_hierarchy(&ours, 4, &random);
    create_hierarchy(&others, 4, &random);
    halo_loop *loop = NULL;
    const move down = {0, .to = 2};
    assert_ok(halo_loop_create(&loop, ours.grids[0],
                               &(halo_loop_desc){sizeof(halo_loop_desc), .exchange_every = 2}));
    assert_refused(add_resampling(loop, ours.fields[0], others.fields[2], down),
                   HALO_ERROR_ARGUMENT, "do not nest");
    const halo_arg both[] = {FIELD_ARG(HALO_ARG_UPDATE, ours.fields[0]),
                             FIELD_ARG(HALO_ARG_UPDATE, ours.fields[2])};
    const halo_kernel_desc kernel = rig_kernel("count_visits", both, 2);
    assert_refused(halo_loop_add_kernel(loop, &kernel), HALO_ERROR_ARGUMENT, "writes on one grid");
    add_move(loop, &ours, down);
    assert_refused(halo_loop_run(loop, 1), HALO_ERROR_UNSUPPORTED, "the loop's own grid");
    check_hierarchy(&ours);
    halo_loop_destroy(loop);
    destroy_hierarchy(&ours);
    destroy_hierarchy(&others);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_walks_match_the_host),
        cmocka_unit_test(test_a_coarse_cell_has_both_its_faces),
        cmocka_unit_test(test_what_several_grids_cannot_do),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
