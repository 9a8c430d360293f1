/* What every CMocka test of the library needs. */
#ifndef HALO_TEST_SUPPORT_H
#define HALO_TEST_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <halo/halo.h>

#define COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

/* Fails the test, with halo_last_error(), unless `call` returns HALO_OK. */
#define assert_ok(call) assert_refused(call, HALO_OK, NULL)

/* Fails the test unless `call` returns `expected` and halo_last_error() contains `cause`. */
#define assert_refused(call, expected, cause)                                                      \
    check_status((call), (expected), (cause), #call, __FILE__, __LINE__)

/* Fails the test unless an OpenCL `call` returns CL_SUCCESS. */
#define assert_cl(call) check_opencl((call), #call, __FILE__, __LINE__)

/* Fails the test unless `text` contains `part`. */
#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)

/* Ends the test as skipped, and prints why. */
#define skip_because(reason) skip_with_reason((reason), __FILE__, __LINE__)

void check_status(halo_status status, halo_status expected, const char *cause, const char *call,
                  const char *file, int line);
void check_opencl(cl_int code, const char *call, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
_Noreturn void skip_with_reason(const char *reason, const char *file, int line);

/* Zeroed memory for free(); never NULL. */
void *allocate(uint64_t count, size_t size);

/* A generator that gives the same numbers everywhere: `test_random random = {seed};`. */
typedef struct test_random {
    uint64_t state;
} test_random;

uint64_t random_next(test_random *random);
/* From `low` to `high`, both included. */
uint32_t random_between(test_random *random, uint32_t low, uint32_t high);
bool random_one_in(test_random *random, uint32_t odds);
void random_bytes(test_random *random, void *bytes, uint64_t count);

uint64_t number_in_environment(const char *variable, uint64_t otherwise);
/* The variable HALO_TEST_SEED, else 0. Add it to a test's seeds, so that runs can differ. */
uint64_t test_seed(void);
/* How many random cases to run: HALO_TEST_CASES, if that is set. */
uint64_t test_cases(uint64_t usually);

/* The default devices. */
halo_context_desc test_context_desc(uint32_t part_count);

/* A context of up to 16 parts, made at first use, since contexts are slow to create. Do not
 * destroy it: pass release_shared_contexts to cmocka_run_group_tests as the teardown. */
halo_context *shared_context(uint32_t part_count);
int release_shared_contexts(void **state);

halo_context_info context_info_of(const halo_context *context);
halo_grid_info grid_info_of(const halo_grid *grid);
halo_field_info field_info_of(const halo_field *field);
halo_loop_info loop_info_of(const halo_loop *loop);
halo_stats stats_of(halo_context *context);
halo_part_info part_of(const halo_context *context, uint32_t part);
halo_storage storage_of(const halo_field *field, uint32_t part);
/* Whether a device of the context lacks doubles. If so, it prints that `what` is skipped. */
bool skips_for_lack_of_doubles(const halo_context *context, const char *what);
void skip_if_migrations_are_left_out(const halo_context *context);

/* Through a plan of its own. `desc` needs no struct_size. */
void exchange_once(halo_field *const *fields, uint32_t count, halo_plan_desc desc);

/* Idle callbacks: a loop's function, and a bridge's start or wait. */
halo_status do_nothing(void *user, const halo_call *call);
halo_status carry_nothing(void *user, halo_message *message);

#endif
