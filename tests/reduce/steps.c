#include "steps.h"

#include "kernels.cl.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_STAGES = 4,
    /* Reductions 0 to 2 are sums, 3 and 4 maxima, 5 a minimum, and 6 is only read. */
    FIRST_MAX = 3,
    LEAST = 5,
    REDUCTIONS = 7
};

typedef enum stage_kind {
    STIR_AND_GIVE,
    STIR,
    MEASURE,
    SHIFT,
    MEASURE_OTHER_GRID
} stage_kind;

typedef struct stage {
    stage_kind kind;
    uint32_t result, sum, greatest;
    halo_box box;
} stage;

typedef struct tally {
    bool pending;
    long_sum sum;
    double extreme, f64;
    float f32;
} tally;

typedef struct trial {
    test_random random;
    uint64_t size[3], cells;
    int32_t wide;
    stage stages[MOST_STAGES];
    uint32_t stage_count;
    uint32_t *u, *next, *other;
    tally tallies[REDUCTIONS];

    halo_field *fields[3]; /* as the three arrays */
    halo_reduction *reductions[REDUCTIONS];
    bool has_result[REDUCTIONS]; /* it was set, or a kernel takes it */
    halo_loop *loop;
} trial;

static bool is_stencil(const stage *self)
{
    return self->kind == STIR || self->kind == STIR_AND_GIVE;
}

static void complete(trial *test, uint32_t r)
{
    tally *self = &test->tallies[r];
    if (self->pending) {
        self->f64 = r < FIRST_MAX ? nearest_double(&self->sum) : self->extreme;
        self->f32 = r < FIRST_MAX ? nearest_float(&self->sum) : (float)self->extreme;
        memset(&self->sum, 0, sizeof self->sum);
        self->pending = false;
    }
}

static void give(trial *test, uint32_t r, uint32_t bits)
{
    tally *self = &test->tallies[r];
    double value = ldexp(0x800000 + (bits & 0x7fffff), (int)(bits >> 23 & 63) - 60);
    value *= (bits >> 31 != 0 ? -1 : 1) * (test->wide && bits % 2 == 1 ? 1 + 0x1p-27 : 1);
    if (r < FIRST_MAX) {
        add_product(&self->sum, value, 1);
    } else if (!self->pending || (r == LEAST ? value < self->extreme : value > self->extreme)) {
        self->extreme = value;
    }
    self->pending = true;
}

static uint32_t read_result(trial *test, uint32_t r)
{
    uint32_t bits = 0;
    complete(test, r);
    memcpy(&bits, &test->tallies[r].f32, sizeof bits);
    return bits + (uint32_t)(halo_scalar){test->tallies[r].f64}.u64;
}

static void model_cell(trial *test, const stage *self, uint64_t i, uint32_t result)
{
    uint32_t mixed = test->u[i] + result;
    uint64_t stride = 1;
    for (uint32_t axis = 0; axis < 3; stride *= test->size[axis++]) {
        const uint64_t size = test->size[axis];
        const uint64_t at = i / stride % size;
        const uint32_t *row = test->u + (i - at * stride);
        if (at - (uint64_t)self->box.origin[axis] >= self->box.size[axis]) {
            return;
        }
        mixed += (3 + 4 * axis) * row[(at + size - 1) % size * stride] +
                 (5 + 4 * axis) * row[(at + 1) % size * stride];
    }
    test->next[i] = is_stencil(self) ? 2654435761U * mixed ^ test->u[i] >> 9 : test->u[i] + result;
    if (self->kind == STIR_AND_GIVE) {
        give(test, self->sum, test->next[i]);
        give(test, self->greatest, test->next[i]);
    } else if (self->kind == MEASURE || self->kind == MEASURE_OTHER_GRID) {
        give(test, self->sum, (self->kind == MEASURE ? test->u : test->other)[i]);
        give(test, LEAST, (self->kind == MEASURE ? test->u : test->other)[i]);
    }
}

static void model_step(trial *test)
{
    for (const stage *self = test->stages; self < test->stages + test->stage_count; self++) {
        const bool writes = is_stencil(self) || self->kind == SHIFT;
        const uint32_t result = writes ? read_result(test, self->result) : 0;
        for (uint64_t i = 0; i < test->cells; i++) {
            model_cell(test, self, i, result);
        }
        if (writes) {
            memcpy(test->u, test->next, test->cells * sizeof *test->u);
        }
    }
    for (uint32_t r = 0; r < REDUCTIONS; r++) {
        complete(test, r);
    }
}

/* Returns the number of stencils. */
static uint32_t draw_stages(trial *test, bool deep)
{
    test_random *random = &test->random;
    uint32_t stencils = 0;
    test->stage_count = random_one_in(random, 3) ? 1 : random_between(random, 2, MOST_STAGES);
    for (stage *self = test->stages; self < test->stages + test->stage_count; self++) {
        self->kind = test->stage_count == 1
                         ? STIR_AND_GIVE
                         : (stage_kind)random_between(random, 0, deep ? SHIFT : MEASURE_OTHER_GRID);
        self->result = random_between(random, 0, REDUCTIONS - 1);
        self->sum = random_between(random, 0, FIRST_MAX - 1);
        self->greatest = random_between(random, FIRST_MAX, LEAST - 1);
        const bool boxed = self->kind == MEASURE && random_one_in(random, 2);
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t size = (uint32_t)test->size[axis];
            const uint32_t origin = boxed ? random_between(random, 0, size - 1) : 0;
            self->box.origin[axis] = origin;
            self->box.size[axis] = boxed ? random_between(random, 1, size - origin) : size;
        }
        stencils += is_stencil(self);
    }
    return stencils;
}

halo_kernel_desc kernel_named(const char *name, const halo_arg *args, uint32_t arg_count)
{
    return (halo_kernel_desc){
        sizeof(halo_kernel_desc), kernels_cl, name, args, arg_count, .radius = 1,
        .cells_per_item = 4};
}

static void add_stage(trial *test, const stage *self)
{
    const halo_arg result = {HALO_ARG_RESULT, .value = test->reductions[self->result]};
    const halo_arg sum = {HALO_ARG_SUM, .value = test->reductions[self->sum]};
    const halo_arg wide = {HALO_ARG_VALUE, NULL, &test->wide, sizeof test->wide};
    const halo_arg stir[] = {{HALO_ARG_READ, .field = test->fields[0]},
                             {HALO_ARG_WRITE, .field = test->fields[1]},
                             result,
                             sum,
                             {HALO_ARG_MAX, .value = test->reductions[self->greatest]},
                             wide};
    const halo_arg measure[] = {
        {HALO_ARG_READ_CELL, .field = test->fields[self->kind == MEASURE ? 0 : 2]},
        sum,
        {HALO_ARG_MIN, .value = test->reductions[LEAST]},
        wide};
    const halo_arg shift[] = {{HALO_ARG_UPDATE, .field = test->fields[0]}, result};
    halo_kernel_desc desc = self->kind == STIR_AND_GIVE ? kernel_named("stir_and_give", stir, 6)
                            : self->kind == STIR        ? kernel_named("stir", stir, 3)
                            : self->kind == SHIFT       ? kernel_named("shift", shift, 2)
                                                        : kernel_named("measure", measure, 4);
    desc.box = self->kind == MEASURE ? &self->box : NULL;
    assert_ok(halo_loop_add_kernel(test->loop, &desc));
    for (uint32_t a = 0; a < desc.arg_count; a++) {
        for (uint32_t r = 0; r < REDUCTIONS; r++) {
            test->has_result[r] = test->has_result[r] || desc.args[a].value == test->reductions[r];
        }
    }
    if (is_stencil(self)) {
        assert_ok(halo_loop_add_swap(test->loop, test->fields[0], test->fields[1]));
    }
}

/* The other grid has the same cells, all on the last part. */
static void create_fields(trial *test, halo_context *context, uint32_t ghost, halo_grid *grids[2])
{
    const halo_context_info info = context_info_of(context);
    halo_grid_desc desc = {sizeof desc, .periodic = {true, true, true}};
    halo_box *blocks = allocate(info.part_count, sizeof *blocks);
    memcpy(desc.size, test->size, sizeof desc.size);
    memcpy(blocks[info.part_count - 1].size, test->size, sizeof desc.size);
    assert_ok(halo_grid_create(&grids[0], context, &desc));
    desc.blocks = blocks;
    assert_ok(halo_grid_create(&grids[1], context, &desc));
    free(blocks);
    uint32_t **arrays[] = {&test->u, &test->next, &test->other};
    const halo_field_desc field = {sizeof field, .type = HALO_UINT32,
                                   .ghost = {{ghost, ghost}, {ghost, ghost}, {ghost, ghost}}};
    for (int f = 0; f < 3; f++) {
        *arrays[f] = allocate(test->cells, sizeof(uint32_t));
        random_bytes(&test->random, *arrays[f], test->cells * sizeof(uint32_t));
        assert_ok(halo_field_create(&test->fields[f], grids[f / 2], &field));
        assert_ok(halo_field_write(test->fields[f], NULL, *arrays[f]));
    }
}

static void build_loop(trial *test, halo_context *context)
{
    test_random *random = &test->random;
    halo_loop_desc desc = {.struct_size = sizeof desc, .strict = true, .x_shell = 4};
    desc.exchange_every = random_one_in(random, 3) ? 2 : 1;
    desc.no_overlap = random_one_in(random, 8);
    desc.replay = random_one_in(random, 4);
    desc.runs_continue = random_one_in(random, 2);
    const uint32_t stencils = draw_stages(test, desc.exchange_every > 1);
    const bool exchanges_lead = random_one_in(random, 2);
    halo_grid *grids[2];
    halo_plan *plan = NULL;
    create_fields(test, context, desc.exchange_every > 1 ? 2 * stencils + 1 : 1, grids);
    assert_ok(halo_plan_create(&plan, test->fields, 1,
                               &(halo_plan_desc){sizeof(halo_plan_desc), .loopback = true}));
    assert_ok(halo_loop_create(&test->loop, grids[0], &desc));
    for (const stage *self = test->stages; self < test->stages + test->stage_count; self++) {
        if (exchanges_lead && is_stencil(self)) {
            assert_ok(halo_loop_add_exchange(test->loop, plan, NULL));
        }
        add_stage(test, self);
        if (!exchanges_lead && (is_stencil(self) || self->kind == SHIFT)) {
            assert_ok(halo_loop_add_exchange(test->loop, plan, NULL));
        }
    }
    halo_plan_destroy(plan);
    halo_grid_destroy(grids[0]);
    halo_grid_destroy(grids[1]);
}

static void run_until(trial *test, uint32_t r, uint64_t steps)
{
    halo_stop_desc stop = {sizeof stop, test->reductions[r], test->tallies[r].f64,
                           .rises = random_one_in(&test->random, 2)};
    stop.lag = random_between(&test->random, 0, 3);
    const uint64_t before = loop_info_of(test->loop).steps;
    halo_stop_info info = {.struct_size = sizeof info};
    halo_stop_info expected = {0};
    assert_ok(halo_loop_run_until(test->loop, steps, &stop, &info));
    for (uint64_t done = 1; done <= steps; done++) {
        model_step(test);
        const double result = test->tallies[r].f64;
        if (!expected.met) {
            expected =
                (halo_stop_info){.met = stop.rises ? result >= stop.limit : result <= stop.limit,
                                 .steps = before + done,
                                 .result = result};
            steps = expected.met && done + stop.lag < steps ? done + stop.lag : steps;
        }
    }
    assert_int_equal(info.met, expected.met);
    assert_int_equal(info.steps, expected.steps);
    assert_true(info.result == expected.result);
    assert_int_equal(loop_info_of(test->loop).steps, before + steps);
}

static void run_and_compare(trial *test)
{
    const uint32_t restarted = random_between(&test->random, 0, REDUCTIONS - 1);
    tally *set = &test->tallies[restarted];
    set->f64 = random_number(&test->random, -9, 9, false);
    set->f32 = (float)set->f64;
    assert_ok(halo_reduction_set(test->reductions[restarted], set->f64));
    test->has_result[restarted] = true;
    const uint64_t steps = random_between(&test->random, 1, 5);
    const stage *last = &test->stages[test->stage_count - 1];
    if (random_one_in(&test->random, 2) && last->kind != STIR && last->kind != SHIFT) {
        run_until(test, last->sum, steps + 1);
    } else {
        assert_ok(halo_loop_run(test->loop, steps));
        for (uint64_t s = 0; s < steps; s++) {
            model_step(test);
        }
    }
    for (uint32_t r = 0; r < REDUCTIONS; r++) {
        double result = 0;
        assert_int_equal(halo_reduction_get(test->reductions[r], false, &result),
                         test->has_result[r] ? HALO_OK : HALO_ERROR_STATE);
        assert_same(result, test->tallies[r].f64);
    }
    /* A read leaves the cells of other processes alone. */
    memcpy(test->next, test->u, test->cells * sizeof *test->u);
    assert_ok(halo_field_read(test->fields[0], NULL, test->next));
    assert_memory_equal(test->next, test->u, test->cells * sizeof *test->u);
}

void check_random_step(halo_context *context, uint64_t seed)
{
    trial *test = allocate(1, sizeof *test);
    test->random = (test_random){seed};
    test->size[0] = random_between(&test->random, 12, 24);
    test->size[1] = random_between(&test->random, 4, 7);
    test->size[2] = random_between(&test->random, 16, 24);
    test->cells = test->size[0] * test->size[1] * test->size[2];
    test->wide = random_one_in(&test->random, 2) && !skips_for_lack_of_doubles(context, "doubles");
    for (uint32_t r = 0; r < REDUCTIONS; r++) {
        assert_ok(halo_reduction_create(&test->reductions[r], context));
    }
    build_loop(test, context);
    run_and_compare(test);
    run_and_compare(test);
    for (uint32_t r = 0; r < REDUCTIONS; r++) {
        halo_reduction_destroy(test->reductions[r]);
    }
    halo_loop_destroy(test->loop);
    for (int f = 0; f < 3; f++) {
        halo_field_destroy(test->fields[f]);
    }
    free(test->u);
    free(test->next);
    free(test->other);
    free(test);
}
