/* Draws loops in which every stencil reads ghosts that were exchanged since the last write. */
#include "model.h"

#include <string.h>

typedef struct generator {
    test_random random;
    scenario spec;
    uint32_t dimensions;
    uint32_t op_count;
    bool fresh[MAX_FIELDS];
    const op *last_exchange;
} generator;

static bool one_in(generator *gen, uint32_t odds)
{
    return random_one_in(&gen->random, odds);
}

static uint32_t between(generator *gen, uint32_t low, uint32_t high)
{
    return random_between(&gen->random, low, high);
}

static field_name writable_field_but(generator *gen, field_name taken)
{
    field_name field = taken;
    while (field == taken || field == WEIGHT) {
        field = (field_name)between(gen, 0, MAX_FIELDS - 1);
    }
    return field;
}

static op *append(generator *gen, op step)
{
    gen->spec.ops[gen->op_count] = step;
    return &gen->spec.ops[gen->op_count++];
}

static void refresh(generator *gen, field_name field)
{
    if (scenario_sides(&gen->spec, EDGE_KERNEL) != 0) {
        append(gen, (op){OP_BOUNDARY, .a = field});
    }
    gen->fresh[field] = true;
}

static void append_exchange(generator *gen, field_name field)
{
    op *step = append(gen, (op){OP_EXCHANGE, field, .b = writable_field_but(gen, field)});
    step->pair = one_in(gen, 4);
    step->shares_plan =
        gen->last_exchange != NULL && gen->last_exchange->pair == step->pair && one_in(gen, 2);
    gen->last_exchange = step;
    refresh(gen, step->a);
    if (step->pair) {
        refresh(gen, step->b);
    }
}

static void append_swap(generator *gen, field_name a, field_name b)
{
    append(gen, (op){OP_SWAP, a, .b = b});
    const bool a_was_fresh = gen->fresh[a];
    gen->fresh[a] = gen->fresh[b];
    gen->fresh[b] = a_was_fresh;
}

static op draw_mix(generator *gen, field_name input, uint32_t radius)
{
    op step = {OP_MIX, input, writable_field_but(gen, input), .radius = radius};
    step.box = gen->dimensions < 3 || radius < 2 ? one_in(gen, 3) : false;
    step.weighted = one_in(gen, 3);
    step.accumulates = one_in(gen, 4);
    step.takes_step = one_in(gen, 4);
    step.cells_per_item = one_in(gen, 3) ? 4 : between(gen, 0, 1);
    if (one_in(gen, 2)) {
        for (uint32_t axis = 0; axis < gen->dimensions; axis++) {
            step.work_group[axis] = between(gen, 1, axis == 0 ? 8 : 3);
        }
    }
    return step;
}

/* At most 8 operations. */
static void append_stage(generator *gen, uint32_t radius)
{
    field_name input = writable_field_but(gen, WEIGHT);
    if (one_in(gen, 5)) {
        append_exchange(gen, writable_field_but(gen, input));
    }
    if (radius > 0 && !gen->fresh[input]) {
        append_exchange(gen, input);
    }
    const bool swap_first = one_in(gen, 5);
    if (swap_first) {
        const field_name alias = writable_field_but(gen, input);
        append_swap(gen, input, alias);
        input = alias;
    }
    const op *mix = append(gen, draw_mix(gen, input, radius));
    gen->fresh[mix->b] = false;
    gen->spec.plan.corners = gen->spec.plan.corners || mix->box;
    if (!swap_first && !one_in(gen, 4)) {
        append_swap(gen, input, mix->b);
    }
}

/* A step is a cycle, so it may start anywhere; but no run makes up for a boundary kernel. */
static void rotate_ops(generator *gen)
{
    if (scenario_sides(&gen->spec, EDGE_KERNEL) != 0) {
        return;
    }
    const scenario before = gen->spec;
    const uint32_t first = between(gen, 0, gen->op_count - 1);
    gen->last_exchange = NULL;
    for (uint32_t i = 0; i < gen->op_count; i++) {
        op *step = &gen->spec.ops[i];
        *step = before.ops[(first + i) % gen->op_count];
        if (step->kind == OP_EXCHANGE) {
            const op *last = gen->last_exchange;
            step->shares_plan = step->shares_plan && last != NULL && last->pair == step->pair;
            gen->last_exchange = step;
        }
    }
}

static void draw_axis(generator *gen, uint32_t axis, bool boundary_kernels)
{
    gen->spec.grid.periodic[axis] = one_in(gen, 2);
    const bool staggered = one_in(gen, 5);
    for (uint32_t field = 0; field < MAX_FIELDS; field++) {
        gen->spec.staggered[field][axis] = staggered;
    }
    for (uint32_t side = 2 * axis; side < 2 * axis + 2; side++) {
        gen->spec.edges[side] = (edge_kind)between(gen, EDGE_UNTOUCHED, EDGE_ODD);
        if (boundary_kernels && one_in(gen, 2)) {
            gen->spec.edges[side] = EDGE_KERNEL;
        }
    }
}

static void draw_split(generator *gen)
{
    static const uint32_t factors[][2] = {{1, 1}, {3, 1}, {2, 2}, {2, 2}, {2, 3}};
    const uint32_t *chosen = factors[between(gen, 0, COUNT_OF(factors) - 1)];
    uint32_t *split = gen->spec.grid.split;
    for (uint32_t axis = 0; axis < gen->dimensions; axis++) {
        split[axis] = 1;
    }
    for (uint32_t i = 0; i < 2; i++) {
        split[between(gen, 0, gen->dimensions - 1)] *= chosen[i];
    }
    gen->spec.parts = chosen[0] * chosen[1];
}

/* Blocks may be thinner than the ghosts, but a mirror image must lie inside the grid. */
static void draw_sizes(generator *gen)
{
    static const uint32_t most_spare_cells[3][3] = {{400}, {70, 14}, {12, 6, 6}};
    scenario *spec = &gen->spec;
    for (uint32_t axis = 0; axis < gen->dimensions; axis++) {
        const uint32_t mirrored = spec->grid.periodic[axis] ? 0 : spec->ghost;
        const uint32_t split = spec->grid.split[axis];
        const uint32_t spare = one_in(gen, 4) ? 2 : most_spare_cells[gen->dimensions - 1][axis];
        spec->grid.size[axis] = (mirrored > split ? mirrored : split) + between(gen, 0, spare);
    }
    spec->components = one_in(gen, 4) ? 2 : 1;
    spec->interleaved = one_in(gen, 2);
}

scenario random_scenario(uint64_t seed, uint32_t exchange_every)
{
    generator gen = {.random = {seed}, .spec = stencil_scenario(1, 1, 0, 0)};
    scenario *spec = &gen.spec;
    memset(spec->ops, 0, sizeof(spec->ops));
    spec->field_count = MAX_FIELDS;
    gen.dimensions = between(&gen, 1, 3);
    const bool boundary_kernels = one_in(&gen, 4);
    for (uint32_t axis = 0; axis < gen.dimensions; axis++) {
        spec->grid.size[axis] = 1;
        draw_axis(&gen, axis, boundary_kernels);
    }
    spec->plan.corners = one_in(&gen, 4);
    spec->plan.poison = one_in(&gen, 4);

    /* Deep halos need ghosts for the stencils of all steps, which must stay few. */
    const bool deep = exchange_every > 1;
    uint32_t reach = 0;
    for (uint32_t stages = between(&gen, 1, deep ? 2 : 3); stages > 0; stages--) {
        const uint32_t radius = between(&gen, reach == 0 ? 1 : 0, deep && reach > 0 ? 1 : 2);
        append_stage(&gen, radius);
        reach = deep ? reach + radius : (radius > reach ? radius : reach);
    }
    rotate_ops(&gen);
    spec->ghost = exchange_every * reach + between(&gen, 0, 1);
    draw_split(&gen);
    draw_sizes(&gen);
    spec->loop.no_overlap = one_in(&gen, 5);
    spec->loop.exchange_every = exchange_every;
    spec->loop.x_shell = one_in(&gen, 3) ? 0 : between(&gen, 1, 9);
    return gen.spec;
}
