/* Conjugate gradients for Poisson's equation on the unit square, with or without a multigrid cycle
 * as the preconditioner. An iteration is one step of one loop: its dot products stay on the
 * devices, and the run stops itself at the tolerance. */
#include "manufactured.h"
#include "solver.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TOLERANCE 1e-10

enum {
    LARGEST_GATHERED = 16, /* Levels of up to this many cells a side go to one part. */
    SWEEPS = 2,
    COARSEST_SWEEPS = 8,
    LAG = 2 /* The host learns of convergence this late, and so need not wait for each iteration. */
};

/* Minus the Laplacian, times the square of the cell's size. */
#define LAPLACE(u) (4 * u(0, 0) - (u(-1, 0) + u(1, 0)) - (u(0, -1) + u(0, 1)))

/* Iterations that follow an exact solution meet 0 / 0. */
#define RATIO(above, below) ((below) != 0 ? (above) / (below) : 0)

/* Conjugate gradients. `z` is the preconditioned residual, or else the residual `r` itself. */

STENCIL(project, "r, z, rz", { halo_contribute(rz, r(0, 0) * z(0, 0)); });

STENCIL(turn, "p, z, rz, last_rz", { p(0, 0) = z(0, 0) + RATIO(rz, last_rz) * p(0, 0); });

STENCIL(apply, "p, ap, pap", {
    ap(0, 0) = LAPLACE(p);
    halo_contribute(pap, p(0, 0) * ap(0, 0));
});

STENCIL(descend, "x, r, p, ap, rz, pap, rr, last_rz", {
    const double stride = RATIO(rz, pap);
    x(0, 0) += stride * p(0, 0);
    r(0, 0) -= stride * ap(0, 0);
    halo_contribute(rr, r(0, 0) * r(0, 0));
    last_rz = rz;
});

/* Multigrid. Conjugate gradients need a symmetric cycle: as many sweeps of Jacobi's method after
 * the coarse levels as before, and a restriction that is the transpose of the prolongation. */

#define DAMPING 0.2

STENCIL(first_sweep, "r, z", { z(0, 0) = DAMPING * r(0, 0); });

STENCIL(sweep, "z, r, next", { next(0, 0) = z(0, 0) + DAMPING * (r(0, 0) - LAPLACE(z)); });

STENCIL(defect, "z, r, rest", { rest(0, 0) = r(0, 0) - LAPLACE(z); });

/* A coarse cell covers the fine ones at offsets 0 and 1. */
#define ROW(u, y) u(-1, y), u(0, y), u(1, y), u(2, y)
STENCIL(restriction, "fine, coarse", {
    const double weights[] = {0.25, 0.75, 0.75, 0.25};
    const double around[] = {ROW(fine, -1), ROW(fine, 0), ROW(fine, 1), ROW(fine, 2)};
    double sum = 0;
    for (int n = 0; n < 16; n++) {
        sum += weights[n % 4] * weights[n / 4] * around[n];
    }
    coarse(0, 0) = sum;
});

/* A fine cell lies between the coarse one that covers it, and three towards its corner. */
#define BESIDE(u, y) (halo_x % 2 == 0 ? u(-1, y) : u(1, y))
STENCIL(prolongation, "coarse, fine", {
    const double over = halo_y % 2 == 0 ? coarse(0, -1) : coarse(0, 1);
    const double across = halo_y % 2 == 0 ? BESIDE(coarse, -1) : BESIDE(coarse, 1);
    fine(0, 0) += (9 * coarse(0, 0) + 3 * (BESIDE(coarse, 0) + over) + across) / 16;
});

typedef struct solver {
    halo_context *context;
    solver_setup setup;
    bool multigrid;
    halo_loop *loop;
} solver;

/* A grid, on which a cycle finds a rough solution `z` for the right side `r`. */
typedef struct level {
    halo_grid *grid;
    uint64_t size;
    bool gathered;
    halo_field *r, *z, *spare;
} level;

static halo_field *create_vector(halo_grid *grid)
{
    const halo_plan_fill walls[] = {{.sides = HALO_X_LOW | HALO_X_HIGH, .kind = HALO_FILL_ODD},
                                    {.sides = HALO_Y_LOW | HALO_Y_HIGH, .kind = HALO_FILL_EVEN}};
    const halo_field_desc desc = {sizeof desc, HALO_FLOAT64, .ghost = {{1, 1}, {1, 1}},
                                  .walls = walls, .wall_count = COUNT_OF(walls)};
    halo_field *field;
    CHECK(halo_field_create(&field, grid, &desc));
    return field;
}

/* Takes over the grid. */
static level create_level(halo_grid *grid, uint64_t size, bool gathered)
{
    level made = {grid, size, gathered, .r = create_vector(grid)};
    made.z = create_vector(grid);
    made.spare = create_vector(grid);
    return made;
}

/* The loop keeps what it was given, so a level can go once its stages are recorded. */
static void destroy_level(const level *done)
{
    halo_field_destroy(done->r);
    halo_field_destroy(done->z);
    halo_field_destroy(done->spare);
    halo_grid_destroy(done->grid);
}

static void add_redistribution(const solver *s, halo_field *from, halo_field *to)
{
    const halo_plan_desc desc = {sizeof desc, .redistribute = true};
    halo_plan *plan;
    CHECK(halo_plan_create(&plan, (halo_field *[]){from, to}, 2, &desc));
    CHECK(halo_loop_add_exchange(s->loop, plan, NULL));
    halo_plan_destroy(plan);
}

static void add_sweeps(const solver *s, const level *on, int count)
{
    for (int i = 0; i < count; i++) {
        ADD_STENCIL(s->loop, NULL, sweep, READ(on->z), READ(on->r), WRITE(on->spare));
        CHECK(halo_loop_add_swap(s->loop, on->z, on->spare));
    }
}

/* The same cells, all on part 0. */
static level gather_level(const solver *s, const level *spread)
{
    halo_context_info info = {.struct_size = sizeof info};
    CHECK(halo_context_get_info(s->context, &info));
    halo_box *blocks = example_allocate(info.part_count, sizeof *blocks);
    blocks[0] = (halo_box){.size = {spread->size, spread->size}};
    const halo_grid_desc desc = {sizeof desc, {spread->size, spread->size}, .blocks = blocks};
    halo_grid *grid;
    CHECK(halo_grid_create(&grid, s->context, &desc));
    free(blocks);
    return create_level(grid, spread->size, true);
}

/* Records a V-cycle, from this level down to the first of an odd size, and back. */
static void add_cycle(const solver *s, const level *on) /* NOLINT(misc-no-recursion) */
{
    if (on->size <= LARGEST_GATHERED && !on->gathered) {
        const level whole = gather_level(s, on);
        add_redistribution(s, on->r, whole.r);
        add_cycle(s, &whole);
        add_redistribution(s, whole.z, on->z);
        destroy_level(&whole);
        return;
    }
    ADD_STENCIL(s->loop, NULL, first_sweep, READ(on->r), WRITE(on->z));
    if (on->size % 2 != 0 || on->size == 2) {
        add_sweeps(s, on, COARSEST_SWEEPS - 1);
        return;
    }
    halo_grid *grid;
    CHECK(halo_grid_coarsen(&grid, on->grid, (uint32_t[3]){2, 2}));
    const level coarse = create_level(grid, on->size / 2, on->gathered);
    add_sweeps(s, on, SWEEPS - 1);
    ADD_STENCIL(s->loop, NULL, defect, READ(on->z), READ(on->r), WRITE(on->spare));
    ADD_STENCIL(s->loop, NULL, restriction, READ(on->spare), WRITE(coarse.r));
    add_cycle(s, &coarse);
    ADD_STENCIL(s->loop, NULL, prolongation, READ(coarse.z), UPDATE(on->z));
    add_sweeps(s, on, SWEEPS);
    destroy_level(&coarse);
}

/* Records an iteration. `rr` is the residual's squared norm. */
static void add_iteration(const solver *s, const level *top, halo_field *x, halo_reduction *rr)
{
    halo_field *p = create_vector(top->grid), *ap = top->spare, *r = top->r;
    halo_field *z = s->multigrid ? top->z : r;
    halo_reduction *pap = solver_reduction(s->context), *last_rz = solver_reduction(s->context);
    halo_reduction *rz = s->multigrid ? solver_reduction(s->context) : rr;
    if (s->multigrid) {
        add_cycle(s, top);
        ADD_STENCIL(s->loop, NULL, project, READ(r), READ(z), SUM(rz));
    }
    ADD_STENCIL(s->loop, NULL, turn, UPDATE(p), READ(z), RESULT(rz), RESULT(last_rz));
    ADD_STENCIL(s->loop, NULL, apply, READ(p), WRITE(ap), SUM(pap));
    ADD_STENCIL(s->loop, NULL, descend, UPDATE(x), UPDATE(r), READ(p), READ(ap), RESULT(rz),
                RESULT(pap), SUM(rr), VARIABLE(last_rz));
    halo_reduction_destroy(s->multigrid ? rz : NULL);
    halo_reduction_destroy(last_rz);
    halo_reduction_destroy(pap);
    halo_field_destroy(p);
}

static double squared_norm(halo_field *field)
{
    halo_scalar norm;
    CHECK(halo_field_reduce(field, HALO_OP_DOT, field, 0, &norm));
    return norm.f64;
}

/* Returns the number of iterations. */
static uint64_t iterate(solver *s, const level *top, halo_field *x)
{
    CHECK(halo_loop_create(&s->loop, top->grid, NULL));
    halo_reduction *rr = solver_reduction(s->context);
    add_iteration(s, top, x, rr);

    const double first = squared_norm(top->r);
    const halo_stop_desc stop = {sizeof stop, rr, TOLERANCE * TOLERANCE * first, .lag = LAG};
    halo_stop_info info = {.struct_size = sizeof info};
    CHECK(halo_reduction_set(rr, first));
    CHECK(halo_loop_run_until(s->loop, 20 * top->size, &stop, &info));
    if (!info.met) {
        example_fail(
            "conjugate gradients do not converge: the squared residual is %g after %" PRIu64
            " iterations",
            info.result, info.steps);
    }
    halo_reduction_destroy(rr);
    halo_loop_destroy(s->loop);
    return info.steps;
}

/* Sets `sum` to `field` plus a multiple of a function. Each rank reads and writes its own cells
 * alone. */
static void add_function(halo_field *sum, halo_field *field, uint64_t size, double factor,
                         double (*function)(double, double))
{
    double *row = example_allocate(size, sizeof *row);
    for (uint64_t y = 0; y < size; y++) {
        const halo_box box = {{0, (int64_t)y}, {size, 1}};
        CHECK(halo_field_read(field, &box, row));
        for (uint64_t x = 0; x < size; x++) {
            row[x] += factor * at_cell(function, y * size + x, size);
        }
        CHECK(halo_field_write(sum, &box, row));
    }
    free(row);
}

/* Returns the root mean square of the solution's error. */
static double solve(solver *s, uint64_t size)
{
    /* The cuts must nest on all levels down to the one that is gathered. */
    uint32_t granule = 1;
    while (s->multigrid && size / granule > LARGEST_GATHERED && size / granule % 2 == 0) {
        granule *= 2;
    }
    const halo_grid_desc desc = {.size = {size, size}, .granule = {granule, granule}};
    const level top = create_level(solver_grid(s->context, &s->setup, desc), size, false);
    halo_field *x = create_vector(top.grid);
    const double cells = (double)(size * size);
    add_function(top.r, top.r, size, 1 / cells, source);

    const uint64_t iterations = iterate(s, &top, x);

    add_function(top.spare, x, size, -1, exact);
    const double error = sqrt(squared_norm(top.spare) / cells);
    printf("size %" PRIu64 ": %" PRIu64 " iterations, error %.4g\n", size, iterations, error);
    solver_print_checksum(&x, 1);
    halo_field_destroy(x);
    destroy_level(&top);
    return error;
}

int main(int argc, char **argv)
{
    solver s = {0};
    uint64_t size = 32;
    const example_option options[] = {{"--size", "cells per side of the coarser of two grids",
                                       .count = &size, .low = 6, .high = 4096},
                                      {"--multigrid",
                                       "precondition with a V-cycle; the size should halve often",
                                       .flag = &s.multigrid}};
    example_join_ranks();
    s.setup =
        solver_parse(argc, argv, "poisson: conjugate gradients in one loop, alone or under mpiexec",
                     options, COUNT_OF(options));
    s.context = solver_context(&s.setup);
    const double coarser = solve(&s, size);
    const double order = log2(coarser / solve(&s, 2 * size));
    halo_context_destroy(s.context);

    printf("order of convergence %.4f\n", order);
    if (!(fabs(order - 2) <= 0.1)) {
        example_fail("the error does not fall with the square of the cells' size");
    }
    return 0;
}
