/* Runs a scenario through the library beside its model. Functions that return a status assert
 * nothing, so that they serve under fault injection and in threads. */
#ifndef HALO_TEST_RIG_H
#define HALO_TEST_RIG_H

#include "model.h"

/* Makes a library call, again while the rig's `retries` asks for it, and returns if it failed. */
#define RIG_TRY(rig, call)                                                                         \
    do {                                                                                           \
        halo_status status_ = (call);                                                              \
        while ((rig)->retries != NULL && (rig)->retries(status_, #call)) {                         \
            status_ = (call);                                                                      \
        }                                                                                          \
        if (status_ != HALO_OK) {                                                                  \
            return status_;                                                                        \
        }                                                                                          \
    } while (0)

/* Makes a call unless the variable `status` holds a failure already. */
#define TRY(call) (status = status == HALO_OK ? (call) : status)

#define VALUE_ARG(variable)                                                                        \
    {                                                                                              \
        HALO_ARG_VALUE, NULL, &(variable), sizeof(variable)                                        \
    }
#define FIELD_ARG(kind, field)                                                                     \
    {                                                                                              \
        (kind), (field), NULL, 0                                                                   \
    }

/* An OP_MIX that is `as_function`. */
typedef struct rig_function {
    const struct rig *test;
    uint32_t op;
    cl_int shape[4], mode[4];
    cl_kernel kernels[16]; /* per part */
} rig_function;

halo_status rig_build_function(rig_function *function);
halo_status rig_launch_mix(void *user, const halo_call *call);

typedef struct rig {
    model host;
    halo_context *context; /* borrowed */
    halo_grid *grid;
    halo_field *fields[MAX_FIELDS];
    halo_plan *plans[MAX_OPS]; /* at the index of the exchange that made it */
    rig_function functions[MAX_OPS];
    halo_loop *loop;
    bool (*retries)(halo_status status, const char *call); /* optional; sees every outcome */
    uint32_t gathered[MAX_VALUES];
} rig;

/* The model alone, with no library object yet. */
rig *rig_new(const scenario *spec);
/* The grid, and fields that hold the model's values. */
halo_status rig_create_fields(rig *test, halo_context *context);
/* A plan with the scenario's options and edges. */
halo_status rig_create_plan(rig *test, halo_plan **plan, halo_field *const *fields, uint32_t count);
halo_status rig_create_loop(rig *test);
/* Runs both the loop and the model. */
halo_status rig_run(rig *test, uint64_t steps);
/* Gives a field new values, on the devices and in the model. */
halo_status rig_rewrite(rig *test, field_name field, uint64_t seed);
halo_status rig_set_salt(rig *test, uint32_t op_index, uint64_t salt);
/* Counts the values that this process does not hold as the model has them. */
halo_status rig_count_wrong(rig *test, uint64_t *wrong);
/* Destroys the library's objects and frees the rig. */
void rig_free(rig *test);

/* A kernel of kernels.cl. */
halo_kernel_desc rig_kernel(const char *name, const halo_arg *args, uint32_t arg_count);

/* These fail the test if anything goes wrong. A NULL context is the shared one. */
rig *rig_start(const scenario *spec, halo_context *context);
halo_loop_info rig_loop_info(const rig *test);
/* Whether the description says so, in its words for a CPU or for a GPU's short interior. */
bool rig_overlaps_interior(const rig *test);
void rig_check(rig *test);
void rig_run_and_check(rig *test, uint64_t steps);
void check_scenario(const scenario *spec, uint64_t steps);

/* Whether the first part's device has cl_khr_command_buffer. */
bool context_can_replay(const halo_context *context);

#endif
