/* Stencils, single-device kernels, built kernels and points, on 6 by 6 cells in two blocks. The
 * Python tests cover their options; these cover what only C can give, and descriptors' mistakes. */
#include "front_ends.cl.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum {
    N = 6,
    CELLS = N * N,
    PARTS = 2,
    DEPTH = 3
};

static const cl_int side = N;
#define INTEGER_ARG(variable) ((halo_arg){HALO_ARG_INTEGER, NULL, &(variable), sizeof(variable)})
#define ARRAY_ARG(array) ((halo_arg){HALO_ARG_ARRAY, NULL, (array), sizeof(array)})

typedef struct {
    halo_context *context;
    halo_grid *grid;
    halo_field *u, *v;
    halo_loop *loop;
    int32_t expected[CELLS]; /* of `u` */
} plate;

/* A periodic plate has ghosts all round. Any other has them along y alone, as whole arrays need. */
static plate open_plate(bool periodic, uint32_t exchange_every)
{
    plate self = {.context = shared_context(PARTS)};
    const uint32_t x_ghosts = periodic ? DEPTH : 0;
    const halo_grid_desc grid = {sizeof grid, .size = {N, N}, .periodic = {periodic, periodic},
                                 .split = {1, PARTS}};
    const halo_field_desc field = {sizeof field, HALO_INT32, .dense = true,
                                   .ghost = {{x_ghosts, x_ghosts}, {DEPTH, DEPTH}}};
    const halo_loop_desc loop = {sizeof loop, .exchange_every = exchange_every};
    assert_ok(halo_grid_create(&self.grid, self.context, &grid));
    assert_ok(halo_field_create(&self.u, self.grid, &field));
    assert_ok(halo_field_create(&self.v, self.grid, &field));
    assert_ok(halo_loop_create(&self.loop, self.grid, &loop));
    return self;
}

static void close_plate(const plate *self)
{
    halo_loop_destroy(self->loop);
    halo_field_destroy(self->v);
    halo_field_destroy(self->u);
    halo_grid_destroy(self->grid);
}

static void fill(plate *self, int32_t first, int32_t rise)
{
    for (int i = 0; i < CELLS; i++) {
        self->expected[i] = first + rise * i * i;
    }
    assert_ok(halo_field_write(self->u, NULL, self->expected));
}

static void check_plate(const plate *self)
{
    int32_t values[CELLS];
    assert_ok(halo_field_read(self->u, NULL, values));
    for (int i = 0; i < CELLS; i++) {
        assert_int_equal(values[i], self->expected[i]);
    }
}

static halo_status add(const plate *self, halo_kernel_desc desc)
{
    desc.struct_size = sizeof desc;
    return halo_loop_add_kernel(self->loop, &desc);
}

static void add_clamped(const plate *self)
{
    const halo_arg args[] = {{HALO_ARG_READ, .field = self->u},
                             {HALO_ARG_WRITE, .field = self->v},
                             INTEGER_ARG(side),
                             INTEGER_ARG(side)};
    assert_ok(add(self, (halo_kernel_desc){0, front_ends_cl, "clamped", args, 4, .radius = 1}));
    assert_ok(halo_loop_add_swap(self->loop, self->u, self->v));
}

static void expect_clamped(plate *self)
{
    int32_t u[N][N];
    memcpy(u, self->expected, sizeof u);
    for (int i = 0; i < CELLS; i++) {
        const int x = i % N, y = i / N;
        self->expected[i] = u[y][x == 0 ? x : x - 1] + u[y][x == N - 1 ? x : x + 1] +
                            u[y == 0 ? y : y - 1][x] + u[y == N - 1 ? y : y + 1][x];
    }
}

static void a_stencil_takes_declared_types(void **state)
{
    (void)state;
    plate self = open_plate(true, 1);
    const cl_int2 weights = {{2, -3}};
    const cl_short offsets[] = {7, 8, 9, 10, 11, 12};
    const cl_int by_part[PARTS] = {1000, 2000};
    const halo_arg args[] = {{HALO_ARG_READ, .field = self.u},
                             {HALO_ARG_WRITE, .field = self.v},
                             {HALO_ARG_VALUE, NULL, &weights, sizeof weights},
                             ARRAY_ARG(offsets),
                             {HALO_ARG_PER_PART, NULL, by_part, sizeof by_part}};
    assert_ok(add(&self, (halo_kernel_desc){
                             .stencil = "v(0,0) = w.x * u(1,0) + w.y * u(0,-2) + a[halo_x] + b;",
                             .names = " u,v ,\n int2 w, short\ta, int b /* per part */",
                             .args = args,
                             .arg_count = COUNT_OF(args)}));
    assert_ok(halo_loop_add_swap(self.loop, self.u, self.v));
    fill(&self, 0, 1);
    assert_ok(halo_loop_run(self.loop, 1));
    int32_t u[N][N];
    memcpy(u, self.expected, sizeof u);
    for (int i = 0; i < CELLS; i++) {
        const int x = i % N, y = i / N;
        self.expected[i] = 2 * u[y][(x + 1) % N] - 3 * u[(y + N - 2) % N][x] + offsets[x] +
                           by_part[y / (N / PARTS)];
    }
    check_plate(&self);
    close_plate(&self);
}

static void a_kernel_that_guards_the_grids_bounds_gets_deep_halos(void **state)
{
    (void)state;
    plate self = open_plate(false, DEPTH);
    add_clamped(&self);
    for (int32_t rise = 0; rise < 2; rise++) {
        fill(&self, 1, rise);
        assert_ok(halo_loop_run(self.loop, DEPTH));
        for (int step = 0; step < DEPTH; step++) {
            expect_clamped(&self);
        }
        assert_true(rise > 0 || self.expected[CELLS / 2] == 64);
        check_plate(&self);
    }
    close_plate(&self);
}

/* Its ids start with its block, so none is left for the rim, which it would skip. */
static void a_kernel_that_guards_its_blocks_bounds_is_refused_deep_halos(void **state)
{
    (void)state;
    for (uint32_t every = 1; every <= DEPTH; every += DEPTH - 1) {
        plate self = open_plate(true, every);
        const cl_int rows = N / PARTS;
        const halo_arg args[] = {{HALO_ARG_READ, .field = self.u},
                                 {HALO_ARG_WRITE, .field = self.v},
                                 INTEGER_ARG(side),
                                 INTEGER_ARG(rows)};
        assert_ok(add(&self, (halo_kernel_desc){0, front_ends_cl, "framed", args, 4, .radius = 1,
                                                .part_array = true, .first_id = (int64_t[2]){0}}));
        assert_ok(halo_loop_add_swap(self.loop, self.u, self.v));
        fill(&self, 1, 0);
        if (every == 1) {
            assert_ok(halo_loop_run(self.loop, DEPTH));
            for (int i = 0; i < CELLS; i++) {
                self.expected[i] = 64;
            }
        } else {
            assert_refused(halo_loop_run(self.loop, DEPTH), HALO_ERROR_UNSUPPORTED, "`first_id`");
        }
        check_plate(&self);
        close_plate(&self);
    }
}

/* The step's kernels are launched in several boxes, and with deep halos on both sides of the cut.
 */
static void each_source_injects_once(void **state)
{
    (void)state;
    const int64_t points[] = {1, 2, 4, 3, 1, 2, 5, 5};
    const cl_int where[] = {2 * N + 1, 3 * N + 4, 2 * N + 1, 5 * N + 5};
    const cl_int amounts[] = {1, 2, 3, 4};
    for (uint32_t every = 1; every <= DEPTH; every += DEPTH - 1) {
        plate self = open_plate(false, every);
        const halo_arg args[] = {
            {HALO_ARG_UPDATE, .field = self.u}, ARRAY_ARG(where), ARRAY_ARG(amounts)};
        assert_ok(add(&self, (halo_kernel_desc){0, front_ends_cl, "inject", args, 3,
                                                .points = points, .point_count = 4}));
        add_clamped(&self);
        assert_ok(halo_loop_run(self.loop, 4));
        for (int step = 0; step < 4; step++) {
            for (uint32_t p = 0; p < COUNT_OF(where); p++) {
                self.expected[where[p]] += amounts[p];
            }
            expect_clamped(&self);
        }
        check_plate(&self);
        close_plate(&self);
    }
}

static void a_generated_kernel_sees_the_groups_of_one_device(void **state)
{
    (void)state;
    plate self = open_plate(false, 1);
    const halo_arg args[] = {{HALO_ARG_WRITE, .field = self.u}, INTEGER_ARG(side)};
    assert_ok(add(&self, (halo_kernel_desc){0, front_ends_cl, "generated", args, .arg_count = 2}));
    assert_ok(halo_loop_run(self.loop, 1));
    for (int i = 0; i < CELLS; i++) {
        self.expected[i] = 100 * (i / N) + 10 * (i % N / 4) + i % N % 4;
    }
    check_plate(&self);
    close_plate(&self);
}

static cl_program build(cl_program program, const char *options)
{
    assert_non_null(program);
    assert_cl(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

/* Takes over `program`. */
static cl_program through_a_binary(cl_program program, const halo_part_info *part)
{
    enum {
        MOST_DEVICES = 64
    };
    cl_device_id devices[MOST_DEVICES] = {0};
    size_t sizes[MOST_DEVICES] = {0};
    unsigned char *binaries[MOST_DEVICES] = {0};
    assert_cl(clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL));
    assert_cl(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    size_t own = 0;
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        own = devices[i] == part->device ? i : own;
        binaries[i] = allocate(sizes[i] + 1, 1);
    }
    assert_cl(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    assert_cl(clReleaseProgram(program));
    program = clCreateProgramWithBinary(part->context, 1, &part->device, &sizes[own],
                                        (const unsigned char *[]){binaries[own]}, NULL, NULL);
    for (size_t i = 0; i < MOST_DEVICES; i++) {
        free(binaries[i]);
    }
    return build(program, "");
}

static cl_kernel build_ramp(const halo_part_info *part, const char *options, bool as_binary)
{
    const char *source = "kernel void ramp(global int *u, int nx) {\n"
                         "  u[get_global_id(1) * nx + get_global_id(0)] += SLOPE * "
                         "get_global_id(1) + get_global_id(0); }";
    cl_program program =
        build(clCreateProgramWithSource(part->context, 1, &source, NULL, NULL), options);
    program = as_binary ? through_a_binary(program, part) : program;
    cl_kernel kernel = clCreateKernel(program, "ramp", NULL);
    assert_non_null(kernel);
    assert_cl(clReleaseProgram(program));
    return kernel;
}

/* Each part's has options of its own, and is released before the run. */
static void check_built_kernels(bool as_binary)
{
    plate self = open_plate(false, 1);
    cl_kernel kernels[PARTS];
    for (uint32_t p = 0; p < PARTS; p++) {
        const halo_part_info part = part_of(self.context, p);
        kernels[p] = build_ramp(&part, p == 0 ? "-DSLOPE=10" : "-DSLOPE=1000", as_binary);
    }
    const halo_arg args[] = {{HALO_ARG_UPDATE, .field = self.u}, INTEGER_ARG(side)};
    halo_kernel_desc desc = {.args = args, .arg_count = 1, .kernels = kernels, .part_array = true};
    assert_refused(add(&self, desc), HALO_ERROR_ARGUMENT,
                   "kernel \"ramp\" has 2 parameters, but is given 1");
    desc.arg_count = 2;
    assert_ok(add(&self, desc));
    for (uint32_t p = 0; p < PARTS; p++) {
        assert_cl(clReleaseKernel(kernels[p]));
    }
    fill(&self, 0, 1);
    assert_ok(halo_loop_run(self.loop, 2));
    for (int i = 0; i < CELLS; i++) {
        const int part = i / (CELLS / PARTS), row = DEPTH + i / N % (N / PARTS);
        self.expected[i] += 2 * ((part == 0 ? 10 : 1000) * row + i % N);
    }
    check_plate(&self);
    close_plate(&self);
}

static void kernels_may_be_built_already(void **state)
{
    (void)state;
    check_built_kernels(false);
}

static void kernels_may_come_from_a_binary(void **state)
{
    (void)state;
    check_built_kernels(true);
}

static void a_kernel_of_another_context_is_refused(void **state)
{
    (void)state;
    const plate self = open_plate(false, 1);
    halo_part_info stranger = part_of(self.context, 0);
    stranger.context = clCreateContext(NULL, 1, &stranger.device, NULL, NULL, NULL);
    cl_kernel kernel = build_ramp(&stranger, "-DSLOPE=10", false);
    assert_refused(add(&self, (halo_kernel_desc){.kernels = (cl_kernel[]){kernel, kernel},
                                                 .part_array = true}),
                   HALO_ERROR_ARGUMENT, "\"ramp\" belongs to another cl_context than part 0");
    assert_cl(clReleaseKernel(kernel));
    assert_cl(clReleaseContext(stranger.context));
    close_plate(&self);
}

typedef struct {
    const char *cause;
    halo_kernel_desc desc;
} mistake;

/* The refusals must leave the step empty, and the loop usable. */
static void check_mistakes(plate *self, const mistake *mistakes, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        assert_refused(add(self, mistakes[i].desc), HALO_ERROR_ARGUMENT, mistakes[i].cause);
    }
    add_clamped(self);
    fill(self, 0, 1);
    assert_ok(halo_loop_run(self->loop, 1));
    expect_clamped(self);
    check_plate(self);
    close_plate(self);
}

static void bad_names_are_quoted(void **state)
{
    (void)state;
    static const char *const lists[] = {
        "",         ",",       "u",       "u,",      ",u",       "u v",
        "u,,v",     "u, v,",   "u, v, w", "u, 2v",   "u, v[2]",  "u, int *v",
        "u, \"v\"", "u; v",    "u, v) {", "u, /* v", "u // , v", "u, unsigned int v",
        "u, #v",    "u, v = 1"};
    plate self = open_plate(false, 1);
    const halo_arg args[] = {{HALO_ARG_READ, .field = self.u}, {HALO_ARG_WRITE, .field = self.v}};
    halo_kernel_desc desc = {.args = args, .arg_count = 2, .stencil = "v(0,0) = u(0,1);"};
    for (uint32_t i = 0; i < COUNT_OF(lists); i++) {
        desc.names = lists[i];
        assert_refused(add(&self, desc), HALO_ERROR_ARGUMENT, "a name for each of the 2 args");
        assert_contains(halo_last_error(), lists[i]);
    }
    close_plate(&self);
}

/* A stencil that writes `v`, and has a second argument. */
#define STENCIL(second, ...)                                                                       \
    {                                                                                              \
        .stencil = "v(0,0) = 1;", .arg_count = 2,                                                  \
        .args = (halo_arg[]){{HALO_ARG_WRITE, .field = self.v}, second}, __VA_ARGS__               \
    }

static void bad_stencils_are_refused(void **state)
{
    (void)state;
    plate self = open_plate(false, 1);
    halo_reduction *time = NULL;
    assert_ok(halo_reduction_create(&time, self.context));
    const cl_int numbers[3] = {0};
    const int64_t origin[2] = {0};
    const halo_arg number = INTEGER_ARG(side), array = ARRAY_ARG(numbers);
    const halo_arg bytes = {HALO_ARG_VALUE, NULL, numbers, 4}, shared = {HALO_ARG_LOCAL, .size = 4};
    const halo_arg empty = {HALO_ARG_ARRAY, .value = numbers}, absent = {HALO_ARG_ARRAY, .size = 4};
    const halo_arg uneven = {HALO_ARG_PER_PART, NULL, numbers, 5};
    const halo_arg variable = {HALO_ARG_VARIABLE, .value = time};
    const halo_arg unset = {.kind = HALO_ARG_VARIABLE}, field = {HALO_ARG_READ, .field = self.u};
    const mistake mistakes[] = {
        {"stencil \"wave\" needs the `names`", STENCIL(number, .name = "wave")},
        {"two arguments named \"v\"", STENCIL(number, .names = "v, v")},
        {"\"halo_x\", but such names are the library's", STENCIL(number, .names = "v, halo_x")},
        {"needs the type of \"w\"", STENCIL(array, .names = "v, w")},
        {"needs the type of \"w\"", STENCIL(bytes, .names = "v, w")},
        {"\"w\" has size 4, but the parameter's type long", STENCIL(bytes, .names = "v, long w")},
        {"\"w\" is an integer", STENCIL(number, .names = "v, float w")},
        {"\"w\" holds int values", STENCIL(field, .names = "v, float w")},
        {"must be float or double", STENCIL(variable, .names = "v, int w")},
        {"must be a halo_reduction", STENCIL(unset, .names = "v, w")},
        {"no local memory", STENCIL(shared, .names = "v, int w")},
        {"args[1] is an array of no bytes", STENCIL(empty, .names = "v, int w")},
        {"args[1].value is NULL", STENCIL(absent, .names = "v, int w")},
        {"5 bytes do not divide among 2", STENCIL(uneven, .names = "v, int w")},
        {"computes one cell", STENCIL(number, .names = "v, w", .work_group = {2})},
        {"computes one cell", STENCIL(number, .names = "v, w", .cells_per_item = 2)},
        {"computes one cell", STENCIL(number, .names = "v, w", .scatters = true)},
        {"computes one cell", STENCIL(number, .names = "v, w", .kernels = (cl_kernel[PARTS]){0})},
        {"a function takes no", STENCIL(number, .names = "v, w", .function = do_nothing)},
        {"no single-device kernel", STENCIL(number, .names = "v, w", .flat = true)},
        {"no single-device kernel", STENCIL(number, .names = "v, w", .first_id = origin)},
        {"only a stencil takes a HALO_ARG_VARIABLE",
         {0, front_ends_cl, "clamped", &variable, .arg_count = 1}}};
    check_mistakes(&self, mistakes, COUNT_OF(mistakes));
    halo_reduction_destroy(time);
}

#define INJECT(...)                                                                                \
    {                                                                                              \
        0, front_ends_cl, "inject", args, 3, __VA_ARGS__                                           \
    }
#define AT(x, y) .points = (int64_t[]){0, 0, (x), (y)}, .point_count = 2

static void bad_launches_and_points_are_refused(void **state)
{
    (void)state;
    plate self = open_plate(false, 1);
    const cl_int numbers[2] = {0};
    const cl_kernel none[PARTS] = {0};
    const halo_box corner = {.size = {2, 2}};
    const halo_arg args[] = {
        {HALO_ARG_UPDATE, .field = self.u}, ARRAY_ARG(numbers), ARRAY_ARG(numbers)};
    const mistake mistakes[] = {
        {"`axes` must name 1 to 2 axes", INJECT(.axes = "")},
        {"`axes` must name 1 to 2 axes", INJECT(.axes = "xyz")},
        {"`axes` is \"xx\"", INJECT(.axes = "xx")},
        {"`axes` is \"xz\"", INJECT(.axes = "xz")},
        {"`axes` is \"XY\"", INJECT(.axes = "XY")},
        {"takes no `axes`", INJECT(.axes = "x", .flat = true)},
        {"`first_id` is -1", INJECT(.first_id = (int64_t[]){0, -1})},
        {"which no id can be", INJECT(.first_id = (int64_t[]){INT64_MAX, 0})},
        {"one cell per work-item", INJECT(.cells_per_item = 2)},
        {"args[2] holds float values", INJECT(.names = "u, int where, float amounts")},
        {"points is NULL", INJECT(.point_count = 1)},
        {"point 1", INJECT(AT(N, 0))},
        {"point 1", INJECT(AT(0, -1))},
        {"point 1", INJECT(AT(INT64_MIN, INT64_MAX))},
        {"takes no box", INJECT(AT(1, 1), .box = &corner)},
        {"takes no box, sides", INJECT(AT(1, 1), .sides = HALO_Y_LOW)},
        {"needs a source or a stencil", {.function = do_nothing, AT(1, 1)}},
        {"needs a source or a stencil", {.kernels = none, .part_array = true, AT(1, 1)}},
        {"take no source", INJECT(.kernels = none, .part_array = true)},
        {"need `part_array`", {.kernels = none}},
        {"kernels[0] is NULL", {.kernels = none, .part_array = true}}};
    assert_refused(
        add(&self, (halo_kernel_desc)INJECT(.points = (int64_t[2]){0}, .point_count = UINT64_MAX)),
        HALO_ERROR_LIMIT, "points");
    check_mistakes(&self, mistakes, COUNT_OF(mistakes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stencil_takes_declared_types),
        cmocka_unit_test(a_kernel_that_guards_the_grids_bounds_gets_deep_halos),
        cmocka_unit_test(a_kernel_that_guards_its_blocks_bounds_is_refused_deep_halos),
        cmocka_unit_test(each_source_injects_once),
        cmocka_unit_test(a_generated_kernel_sees_the_groups_of_one_device),
        cmocka_unit_test(kernels_may_be_built_already),
        cmocka_unit_test(kernels_may_come_from_a_binary),
        cmocka_unit_test(a_kernel_of_another_context_is_refused),
        cmocka_unit_test(bad_names_are_quoted),
        cmocka_unit_test(bad_stencils_are_refused),
        cmocka_unit_test(bad_launches_and_points_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
