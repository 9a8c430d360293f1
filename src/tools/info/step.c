/* Times a stencil on a ring of equal blocks. It couples cells along z only, so the host can follow
 * one column through all the steps, and check it. */
#include "info.h"

#include "step.cl.h"

#include <stdlib.h>
#include <string.h>

static const double least_batch_seconds = 0.02;
static const double least_total_seconds = 0.1;

typedef struct {
    halo_context *context;
    halo_field *u, *next;
    halo_loop *loop;
    halo_box column;
    uint64_t steps;
} Ring;

/* Returns false if the transport cannot serve the ring. */
static bool record_step(Ring *ring, const char *transport)
{
    const halo_plan_desc plan_desc = {.struct_size = sizeof plan_desc, .transport = transport};
    halo_plan *plan = NULL;
    const halo_status status = halo_plan_create(&plan, &ring->u, 1, &plan_desc);
    if (status == HALO_ERROR_UNSUPPORTED) {
        return false;
    }
    check(status);
    show_progress();
    const halo_arg args[] = {{.kind = HALO_ARG_READ, .field = ring->u},
                             {.kind = HALO_ARG_WRITE, .field = ring->next}};
    const halo_kernel_desc kernel = {.struct_size = sizeof kernel,
                                     .source = step_cl,
                                     .name = "mix_along_z",
                                     .args = args,
                                     .arg_count = LENGTH(args),
                                     .radius = 1};
    check(halo_loop_add_exchange(ring->loop, plan, NULL));
    check(halo_loop_add_kernel(ring->loop, &kernel));
    check(halo_loop_add_swap(ring->loop, ring->u, ring->next));
    halo_plan_destroy(plan);
    return true;
}

static double time_batch(Ring *ring, uint64_t steps)
{
    show_progress();
    const double start = seconds_now();
    check(halo_loop_run(ring->loop, steps));
    check(halo_context_finish(ring->context));
    ring->steps += steps;
    return seconds_now() - start;
}

/* Takes the quickest batch, since other work on the machine can only slow one down. */
static double measure(Ring *ring)
{
    time_batch(ring, 3); /* A run's first, middle and last steps may each compile a kernel. */
    uint64_t steps = 1;
    double least = time_batch(ring, steps);
    while (least < least_batch_seconds) {
        steps *= 2;
        least = time_batch(ring, steps);
    }
    for (double total = least; total < least_total_seconds;) {
        const double seconds = time_batch(ring, steps);
        total += seconds;
        least = seconds < least ? seconds : least;
    }
    return 1e6 * least / (double)steps;
}

static Outcome run(Ring *ring, double *microseconds)
{
    const size_t length = (size_t)ring->column.size[2];
    uint32_t *expected = allocate(length, sizeof *expected);
    uint32_t *other = allocate(length, sizeof *other);
    for (size_t z = 0; z < length; z++) {
        expected[z] = (uint32_t)(z + 1) * 2654435761U;
    }
    check(halo_field_write(ring->u, &ring->column, expected));
    *microseconds = measure(ring);
    for (uint64_t step = 0; step < ring->steps; step++) {
        memcpy(other, expected, length * sizeof *other);
        for (size_t z = 0; z < length; z++) {
            expected[z] =
                other[(z + length - 1) % length] + 2 * other[z] + 6 * other[(z + 1) % length];
        }
    }
    check(halo_field_read(ring->u, &ring->column, other));
    const bool right = memcmp(other, expected, length * sizeof *other) == 0;
    free(expected);
    free(other);
    return right ? RIGHT : WRONG;
}

Outcome time_step(halo_context *context, const char *transport, double *microseconds)
{
    halo_context_info info = {.struct_size = sizeof info};
    check(halo_context_get_info(context, &info));
    const uint64_t length = (uint64_t)BLOCK_DEPTH * info.part_count;
    const halo_grid_desc grid_desc = {.struct_size = sizeof grid_desc,
                                      .size = {BLOCK_SIDE, BLOCK_SIDE, length},
                                      .periodic = {false, false, true},
                                      .split = {1, 1, info.part_count}};
    const halo_field_desc field_desc = {
        .struct_size = sizeof field_desc, .type = HALO_UINT32, .ghost = {[2] = {1, 1}}};
    Ring ring = {.context = context,
                 .column = {{BLOCK_SIDE - 1, BLOCK_SIDE - 1, 0}, {1, 1, length}}};
    halo_grid *grid = NULL;
    check(halo_grid_create(&grid, context, &grid_desc));
    check(halo_field_create(&ring.u, grid, &field_desc));
    check(halo_field_create(&ring.next, grid, &field_desc));
    check(halo_loop_create(&ring.loop, grid, NULL));
    const Outcome outcome = record_step(&ring, transport) ? run(&ring, microseconds) : UNSUPPORTED;
    halo_loop_destroy(ring.loop);
    halo_field_destroy(ring.next);
    halo_field_destroy(ring.u);
    halo_grid_destroy(grid);
    return outcome;
}
