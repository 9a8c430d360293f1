/* The reference: a scenario run on whole host arrays, with no parts, ghosts or exchanges. */
#ifndef HALO_TEST_MODEL_H
#define HALO_TEST_MODEL_H

#include "scenario.h"

/* The arrays are fixed so that fault injection meets only the library's allocations. */
enum {
    MAX_VALUES = 1 << 15
};

typedef struct model {
    scenario spec;
    uint64_t steps;
    uint64_t salts[MAX_OPS];
    uint32_t values[MAX_FIELDS][MAX_VALUES];
} model;

void model_init(model *host, const scenario *spec);
void model_randomize(model *host, field_name field, uint64_t seed);
void model_step(model *host);

int64_t model_points(const model *host, field_name field, uint32_t axis);
size_t model_value_count(const model *host, field_name field);
/* At any global index: wrapped round periodic axes, and by the scenario's edges beyond others. */
uint32_t model_sample(const model *host, field_name field, const int64_t at[3], uint32_t component);

#endif
