/* Random but valid grids, fields and plans. */
#ifndef HALO_TEST_GENERATE_H
#define HALO_TEST_GENERATE_H

#include "model.h"

enum {
    MAX_RANDOM_FIELDS = 5,
    MAX_RANDOM_COPIES = 12,
    MAX_RANDOM_INDICES = 64,
    MAX_RANDOM_ELEMENT = 48
};

/* A plan's descriptor, and all that it points to. */
typedef struct plan_recipe {
    halo_plan_desc desc;
    halo_subset subsets[MAX_RANDOM_FIELDS];
    uint32_t depths[MAX_RANDOM_FIELDS][6];
    uint64_t masks[MAX_RANDOM_FIELDS][27];
    halo_plan_fill fills[MAX_RANDOM_FIELDS * 12];
    uint8_t values[MAX_RANDOM_FIELDS * 12][MAX_RANDOM_ELEMENT];
    halo_plan_copy copies[MAX_RANDOM_COPIES];
    uint64_t indices[MAX_RANDOM_COPIES][2][MAX_RANDOM_INDICES];
} plan_recipe;

enum {
    WITH_GAPS = 1,
    MAYBE_EMPTY_PARTS = 2
};

model_grid random_grid(halo_context *context, uint32_t part_count, uint32_t features,
                       test_random *random);
/* Another split of the same cells, over as many parts. */
model_grid random_regrid(halo_context *context, const model_grid *like, uint32_t features,
                         test_random *random);
/* `numeric` keeps to the types that can be summed. */
halo_field_desc random_field_desc(bool numeric, test_random *random);
/* 0, which has the library allocate, or a layout to wrap. */
uint64_t random_layout_seed(test_random *random);
halo_box random_box(range within, test_random *random);

void add_random_subsets(plan_recipe *recipe, const model_field *fields, uint32_t field_count,
                        test_random *random);
void add_random_fills(plan_recipe *recipe, const model_field *fields, uint32_t field_count,
                      test_random *random);
/* All the plan's fields must store the same points as `field`. */
void add_random_copies(plan_recipe *recipe, const model_field *field, test_random *random);

/* A kind of scenario, and how many to try. */
typedef struct family {
    bool reverse, explicit_copies, redistribute;
    bool gaps; /* Always gaps and fills, and not just now and then. */
    bool never_wraps;
    uint64_t cases;
} family;

/* A plan with all that it needs. It points into itself, so it cannot be copied. */
typedef struct scenario {
    model_grid grid, other_grid; /* The other is for a redistribution's destinations. */
    model_field fields[2 * MAX_RANDOM_FIELDS];
    uint32_t field_count;
    plan_recipe recipe;
} scenario;

void random_scenario(scenario *made, halo_context *context, const family *kind,
                     test_random *random);
void scenario_destroy(scenario *made);

#endif
