/* Compressible flow in 2D, between reflecting walls. A step is two Runge-Kutta stages, and the
 * second also finds the next time step, so the host only looks in now and then. */
#include "euler.cl.h"
#include "solver.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GAMMA 1.4

enum {
    DENSITY,
    X_MOMENTUM,
    Y_MOMENTUM,
    ENERGY,
    COMPONENTS
};

/* The numbers that a checkpoint holds. */
enum {
    TIME,
    WRAPS_IN_X,
    SCALARS
};

enum {
    STEPS_PER_LOOK = 50
};

typedef struct gas {
    double density, u, v, pressure;
} gas;

/* The box is 1 wide, and its cells are square. */
typedef struct problem {
    const char *name;
    gas (*start)(double x, double y, double height);
    bool wraps_in_x;
    uint64_t size[2];
    double time;
} problem;

typedef struct flow {
    uint64_t size[3];
    double end;
    halo_field *state, *guess;
    halo_reduction *dt, *time, *idle;
    halo_loop *loop;
    halo_hdf5_scalar saved[SCALARS];
} flow;

/* A cell's components as one vector, and the five cells of a line through the stencil's own. */
#define GET(u, x, y) (double4)(u(x, y, 0), u(x, y, 1), u(x, y, 2), u(x, y, 3))
#define SET(u, to)                                                                                 \
    u(0, 0, 0) = (to).s0, u(0, 0, 1) = (to).s1, u(0, 0, 2) = (to).s2, u(0, 0, 3) = (to).s3
#define ROW(u) GET(u, -2, 0), GET(u, -1, 0), GET(u, 0, 0), GET(u, 1, 0), GET(u, 2, 0)
#define COLUMN(u) GET(u, 0, -2), GET(u, 0, -1), GET(u, 0, 0), GET(u, 0, 1), GET(u, 0, 2)

/* The cell's state after one forward Euler step. */
#define ADVANCE(u) (GET(u, 0, 0) + dt / dx * (net_flux(ROW(u), false) + net_flux(COLUMN(u), true)))

/* Heun's two stages. Both read the time step that the last step's cells allowed. */
STENCIL(predict, "state, guess, double dx, dt", {
    const double4 next = ADVANCE(state);
    SET(guess, next);
});

/* A step that would pass `end` changes nothing, and is idle. */
STENCIL(correct, "guess, state, double dx, double end, dt, next_dt, time, idle", {
    double4 next = GET(state, 0, 0);
    idle = !(dt <= end - time);
    if (!idle && dt > 0) {
        next = 0.5 * (next + ADVANCE(guess));
        SET(state, next);
        time += dt;
    }
    halo_contribute(next_dt, longest_step(next, dx));
});

static gas sod(double x, double y, double height)
{
    (void)y, (void)height;
    return x < 0.5 ? (gas){1, 0, 0, 1} : (gas){0.125, 0, 0, 0.1};
}

/* A light gas slides over a heavy one, and two ripples disturb the layer between them. */
static gas kelvin_helmholtz(double x, double y, double height)
{
    const double above = y - height / 2, side = tanh(above / 0.003);
    const double ripples = sin(6 * PI * x) + 0.4 * sin(10 * PI * x + 1);
    return (gas){1.5 - 0.5 * side, 0.5 * side, 0.02 * ripples * exp(-pow(above / 0.04, 2)), 2.5};
}

static const problem problems[] = {{"sod", sod, false, {400, 8}, 0.2},
                                   {"kelvin-helmholtz", kelvin_helmholtz, true, {192, 96}, 0.8}};

static const problem *find_problem(const char *name)
{
    for (uint32_t i = 0; i < COUNT_OF(problems); i++) {
        if (strcmp(problems[i].name, name) == 0) {
            return &problems[i];
        }
    }
    example_fail("--problem needs sod or kelvin-helmholtz, not '%s'", name);
}

static void fill(const flow *f, const problem *posed)
{
    const double dx = 1 / (double)f->size[0];
    double(*row)[COMPONENTS] = example_allocate(f->size[0], sizeof *row);
    for (uint64_t y = 0; y < f->size[1]; y++) {
        for (uint64_t x = 0; x < f->size[0]; x++) {
            const gas g = posed->start(((double)x + 0.5) * dx, ((double)y + 0.5) * dx,
                                       (double)f->size[1] * dx);
            row[x][DENSITY] = g.density;
            row[x][X_MOMENTUM] = g.density * g.u;
            row[x][Y_MOMENTUM] = g.density * g.v;
            row[x][ENERGY] = g.pressure / (GAMMA - 1) + 0.5 * g.density * (g.u * g.u + g.v * g.v);
        }
        CHECK(halo_field_write(f->state, &(halo_box){{0, (int64_t)y}, {f->size[0], 1}}, row));
    }
    free(row);
}

/* A wall mirrors the gas, and reverses its momentum towards the wall. */
static halo_field *create_state(halo_grid *grid, const char *name)
{
    const uint32_t x_walls = HALO_X_LOW | HALO_X_HIGH, y_walls = HALO_Y_LOW | HALO_Y_HIGH;
    const uint64_t all = (1 << COMPONENTS) - 1, x = 1 << X_MOMENTUM, y = 1 << Y_MOMENTUM;
    const halo_plan_fill walls[] = {{0, x_walls, HALO_FILL_ODD, .components = x},
                                    {0, x_walls, HALO_FILL_EVEN, .components = all - x},
                                    {0, y_walls, HALO_FILL_ODD, .components = y},
                                    {0, y_walls, HALO_FILL_EVEN, .components = all - y}};
    const halo_field_desc desc = {
        sizeof desc,  HALO_FLOAT64,   .components = COMPONENTS,     .ghost = {{2, 2}, {2, 2}},
        .name = name, .walls = walls, .wall_count = COUNT_OF(walls)};
    halo_field *field;
    CHECK(halo_field_create(&field, grid, &desc));
    return field;
}

static void create_flow(flow *f, halo_context *context, halo_grid *grid)
{
    f->state = create_state(grid, "state");
    f->guess = create_state(grid, "guess");
    f->dt = solver_reduction(context);
    f->time = solver_reduction(context);
    f->idle = solver_reduction(context);

    const double dx = 1 / (double)f->size[0];
    const halo_loop_desc options = {sizeof options, .runs_continue = true};
    CHECK(halo_loop_create(&f->loop, grid, &options));
    ADD_STENCIL(f->loop, euler_cl, predict, READ(f->state), WRITE(f->guess), VALUE_ARG(dx),
                RESULT(f->dt));
    ADD_STENCIL(f->loop, euler_cl, correct, READ(f->guess), UPDATE(f->state), VALUE_ARG(dx),
                VALUE_ARG(f->end), RESULT(f->dt), MIN(f->dt), VARIABLE(f->time), VARIABLE(f->idle));
}

static void destroy_flow(const flow *f)
{
    halo_loop_destroy(f->loop);
    halo_reduction_destroy(f->idle);
    halo_reduction_destroy(f->time);
    halo_reduction_destroy(f->dt);
    halo_field_destroy(f->guess);
    halo_field_destroy(f->state);
}

static double result_of(halo_reduction *reduction)
{
    double result;
    CHECK(halo_reduction_get(reduction, false, &result));
    return result;
}

static uint64_t steps_made(const flow *f)
{
    halo_loop_info info = {.struct_size = sizeof info};
    CHECK(halo_loop_get_info(f->loop, &info));
    return info.steps;
}

static double total_mass(const flow *f)
{
    halo_scalar sum;
    CHECK(halo_field_reduce(f->state, HALO_OP_SUM, NULL, 1 << DENSITY, &sum));
    return sum.f64 / (double)(f->size[0] * f->size[0]);
}

/* Follows every run, so that no impossible gas is printed or replaces a checkpoint. */
static void check_gas(const flow *f)
{
    if (isnan(result_of(f->dt))) {
        example_fail("a pressure or a density fell below zero in step %" PRIu64, steps_made(f));
    }
}

/* Makes up to `most` whole steps, and returns whether the next would pass the end. */
static bool make_steps(const flow *f, uint64_t most)
{
    const halo_stop_desc first_idle_step = {sizeof first_idle_step, f->idle, 1, .rises = true,
                                            .lag = 2};
    halo_stop_info stop = {.struct_size = sizeof stop};
    CHECK(halo_loop_run_until(f->loop, most, &first_idle_step, &stop));
    if (stop.met) {
        CHECK(halo_loop_set_steps(f->loop, stop.steps - 1));
    }
    check_gas(f);
    return stop.met;
}

/* Runs from the saver's start to the end. */
static void run(flow *f, example_saver *saver, uint64_t last_step)
{
    if (f->saved[TIME].value.f64 > f->end || saver->first_step > last_step) {
        example_fail("'%s' is beyond --time or --steps, which count from the very start",
                     saver->files.restart);
    }
    /* A step of length 0 changes nothing, and finds the first time step. */
    CHECK(halo_reduction_set(f->time, f->saved[TIME].value.f64));
    CHECK(halo_loop_run(f->loop, 1));
    CHECK(halo_loop_set_steps(f->loop, saver->first_step));
    check_gas(f);

    bool arrived = false;
    for (uint64_t count; !arrived && (count = example_saver_poll(saver, last_step)) > 0;) {
        arrived = make_steps(f, count < STEPS_PER_LOOK ? count : STEPS_PER_LOOK);
        const double time = f->saved[TIME].value.f64 = result_of(f->time);
        example_show_progress(fmax(time / f->end, (double)steps_made(f) / (double)last_step));
    }
    example_show_progress(1);

    /* A shorter step lands on the end. It follows the last checkpoint, so that a restart with a
     * later end takes the very steps of an unbroken run. */
    example_saver_end(saver);
    if (arrived && steps_made(f) < last_step) {
        CHECK(halo_reduction_set(f->dt, f->end - result_of(f->time)));
        CHECK(halo_loop_run(f->loop, 1));
        check_gas(f);
    }
}

int main(int argc, char **argv)
{
    flow f = {.end = -1};
    const char *name = "sod";
    uint64_t last_step = UINT64_MAX;
    example_files files = {0};
    const example_option options[] = {
        {"--problem", "sod (default) or kelvin-helmholtz", .text = &name},
        {"--size", "cells, as NXxNY (default 400x8, or 192x96)", .triple = f.size, .high = 65536},
        {"--time", "when to stop (default 0.2, or 0.8)", .real = &f.end},
        {"--steps", "stop sooner, after this many steps", .count = &last_step, .high = UINT64_MAX},
        {"--output", "file for the density, as raw doubles with x fastest", .text = &files.output},
        {"--picture", "PNG file for the density", .text = &files.picture},
        EXAMPLE_SAVER_OPTIONS(files)};
    example_join_ranks();
    const char *summary = "euler: compressible flow in 2D, alone or under mpiexec";
    const solver_setup setup = solver_parse(argc, argv, summary, options, COUNT_OF(options));
    const problem *posed = find_problem(name);
    f.end = f.end < 0 ? posed->time : f.end;
    if (f.size[0] == 0) {
        memcpy(f.size, posed->size, sizeof posed->size);
    } else if (f.size[1] == 0 || f.size[2] != 0) {
        example_fail("--size needs two numbers, as in 400x8");
    }
    example_prepare_files(&files, f.size);

    halo_context *context = solver_context(&setup);
    halo_grid *grid = solver_grid(
        context, &setup,
        (halo_grid_desc){.size = {f.size[0], f.size[1]}, .periodic = {posed->wraps_in_x}});
    create_flow(&f, context, grid);
    if (files.restart == NULL) {
        fill(&f, posed);
    }
    f.saved[TIME] = (halo_hdf5_scalar){"time", HALO_FLOAT64, {.f64 = 0}};
    f.saved[WRAPS_IN_X] = (halo_hdf5_scalar){"wraps_in_x", HALO_UINT64, {.u64 = posed->wraps_in_x}};
    example_saver saver = {.files = files,
                           .context = context,
                           .loop = f.loop,
                           .state = {"state", f.state},
                           .scalars = f.saved,
                           .scalar_count = SCALARS,
                           .length = {1, (double)f.size[1] / (double)f.size[0]}};
    example_saver_start(&saver);
    if (f.saved[WRAPS_IN_X].value.u64 != posed->wraps_in_x) {
        example_fail("'%s' was saved with another --problem than %s", files.restart, name);
    }
    const double first_mass = total_mass(&f);
    run(&f, &saver, last_step);
    const double mass = total_mass(&f);
    printf("time %.9g after %" PRIu64 " steps\n", result_of(f.time), steps_made(&f));
    printf("total mass %.17g, a change of %.1e\n", mass, mass / first_mass - 1);
    solver_print_checksum(&f.state, 1);
    /* These take the first component, which is the density. */
    if (files.output != NULL) {
        example_write_array(files.output, f.state);
    }
    if (files.picture != NULL) {
        example_write_picture(files.picture, f.state);
    }
    destroy_flow(&f);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
    return 0;
}
