#include "generate.h"

#include <string.h>

static void add_field(scenario *made, const model_grid *grid, halo_field_desc desc,
                      const family *kind, test_random *random)
{
    const uint64_t layout_seed = kind->never_wraps ? 0 : random_layout_seed(random);
    desc.host_visible = desc.host_visible && layout_seed == 0;
    made->fields[made->field_count++] = model_field_create(grid, desc, layout_seed);
}

static void create_fields(scenario *made, const family *kind, test_random *random)
{
    uint64_t ghost_counts[MAX_TEST_PARTS];
    for (uint32_t part = 0; part < made->grid.part_count; part++) {
        ghost_counts[part] =
            random_between(random, 0, range_count(made->grid.blocks[part]) > 0 ? 12 : 0);
    }
    halo_field_desc shape = random_field_desc(false, random);
    if (made->grid.dimensions == 1 && random_one_in(random, 2)) {
        shape = (halo_field_desc){.ghost_counts = ghost_counts};
    }
    const uint32_t count =
        random_between(random, 1, random_one_in(random, 4) ? MAX_RANDOM_FIELDS : 2);
    for (uint32_t i = 0; i < count; i++) {
        halo_field_desc desc = random_field_desc(kind->reverse, random);
        if (kind->reverse && desc.type == HALO_FLOAT64 &&
            skips_for_lack_of_doubles(made->grid.context, "a field of them")) {
            desc.type = HALO_INT64;
        }
        if (kind->explicit_copies) {
            memcpy(desc.ghost, shape.ghost, sizeof desc.ghost);
            memcpy(desc.staggered, shape.staggered, sizeof desc.staggered);
            memcpy(desc.no_physical_ghosts, shape.no_physical_ghosts,
                   sizeof desc.no_physical_ghosts);
            desc.ghost_counts = shape.ghost_counts;
        }
        add_field(made, &made->grid, desc, kind, random);
    }
}

static void choose_options(scenario *made, const family *kind, test_random *random)
{
    halo_plan_desc *desc = &made->recipe.desc;
    desc->faces_only = random_one_in(random, 2);
    desc->loopback = random_one_in(random, 3);
    if (kind->reverse) {
        desc->reverse = (halo_op)random_between(random, HALO_OP_SUM, HALO_OP_MAX);
    } else {
        desc->poison = random_one_in(random, 3);
    }
    if (kind->explicit_copies) {
        add_random_copies(&made->recipe, &made->fields[0], random);
    } else if (random_one_in(random, 2)) {
        add_random_subsets(&made->recipe, made->fields, made->field_count, random);
    }
    if (kind->gaps || (!(kind->reverse && kind->explicit_copies) && random_one_in(random, 2))) {
        add_random_fills(&made->recipe, made->fields, made->field_count, random);
    }
}

/* A destination has its source's values, but ghosts and a layout of its own. */
static void add_destinations(scenario *made, const family *kind, test_random *random)
{
    const uint32_t sources = made->field_count;
    for (uint32_t i = 0; i < sources; i++) {
        const halo_field_desc *source = &made->fields[i].desc;
        halo_field_desc desc = random_field_desc(false, random);
        desc.type = source->type;
        desc.element_size = source->element_size;
        desc.components = source->components;
        memcpy(desc.staggered, source->staggered, sizeof desc.staggered);
        add_field(made, &made->other_grid, desc, kind, random);
    }
    made->recipe.desc =
        (halo_plan_desc){.redistribute = true, .loopback = random_one_in(random, 3)};
}

static uint32_t random_features(test_random *random)
{
    return MAYBE_EMPTY_PARTS | (random_one_in(random, 3) ? WITH_GAPS : 0);
}

void random_scenario(scenario *made, halo_context *context, const family *kind, test_random *random)
{
    const halo_context_info info = context_info_of(context);
    const uint32_t features = random_features(random) | (kind->gaps ? WITH_GAPS : 0);
    *made = (scenario){.grid = random_grid(context, info.part_count, features, random)};
    create_fields(made, kind, random);
    if (kind->redistribute) {
        const uint32_t other_features = random_features(random);
        made->other_grid = random_regrid(context, &made->grid, other_features, random);
        add_destinations(made, kind, random);
    } else {
        choose_options(made, kind, random);
    }
}

void scenario_destroy(scenario *made)
{
    halo_grid_destroy(made->grid.grid);
    halo_grid_destroy(made->other_grid.grid);
    for (uint32_t i = 0; i < made->field_count; i++) {
        model_field_destroy(&made->fields[i]);
    }
}
