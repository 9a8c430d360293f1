/* Two fields of floats and a loop, for the kernels of defaults.cl. */
#ifndef HALO_TEST_DEFAULTS_H
#define HALO_TEST_DEFAULTS_H

#include "support.h"

enum {
    MOST_POINTS = 512
};

/* Each test sets up its own, and the teardown destroys them. */
typedef struct fixture {
    halo_context *context;
    halo_grid *grid;
    halo_field *u, *v;
    halo_loop *loop;
    float values[MOST_POINTS];
} fixture;

extern fixture on;

#define TEST(name) cmocka_unit_test_teardown(name, tear_down)
#define GRID(...) ((halo_grid_desc){.struct_size = 0, __VA_ARGS__})
#define RING(cells) GRID(.size = {cells}, .periodic = {true})
#define FIELD(...) ((halo_field_desc){.struct_size = 0, __VA_ARGS__})
#define GHOSTS(width) FIELD(.ghost = {{width, width}, {width, width}})
#define LOOP(...) ((halo_loop_desc){.struct_size = 0, __VA_ARGS__})
#define USE(how, name) ((halo_arg){HALO_ARG_##how, .field = on.name})
#define ARGS(...)                                                                                  \
    .args = (halo_arg[]){__VA_ARGS__}, .arg_count = COUNT_OF(((halo_arg[]){__VA_ARGS__}))
#define ADD(kernel, ...) add((halo_kernel_desc){.name = #kernel, __VA_ARGS__})

int tear_down(void **state);
/* The descriptors need no struct_size. */
void set_up(uint32_t parts, halo_grid_desc grid, halo_field_desc field, halo_loop_desc loop);

halo_status add(halo_kernel_desc kernel);
/* v = low * u[-reach] + high * u[reach] along x, where `from` gives u. */
halo_status add_pair(halo_arg from, cl_int reach, float low, float high, uint32_t radius);
void add_exchange(halo_field *field, const halo_plan_desc *desc);

void set_all(halo_field *field, const halo_box *box, float value);
void set_pattern(halo_field *field, float copy[MOST_POINTS]);
void expect_values(halo_field *field, const float *expected, size_t count);
void expect_all(halo_field *field, size_t count, float value);

uint64_t messages_of_run(uint64_t steps);
const char *description(void);

#endif
