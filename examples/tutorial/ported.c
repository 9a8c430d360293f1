/* After the port: four parts, on as many devices as there are. */
#include "example.h"
#include "ported.cl.h"
#include "wave.h"

#include <halo/halo.h>

/* Ghosts come from the neighbouring blocks, or at a wall repeat the cell beside it. */
static halo_plan *plan_exchange(halo_field *u)
{
    const halo_plan_fill walls = {.sides = HALO_Y_LOW | HALO_Y_HIGH, .kind = HALO_FILL_EDGE};
    const halo_plan_desc desc = {.struct_size = sizeof desc, .fills = &walls, .fill_count = 1};
    halo_plan *plan;
    CHECK(halo_plan_create(&plan, &u, 1, &desc));
    return plan;
}

double wave_ported(float *height, const float *speed2, float damping)
{
    halo_context *context;
    const halo_context_desc four = {.struct_size = sizeof four, .part_count = 4};
    CHECK(halo_context_create(&context, &four));

    halo_grid *grid;
    const halo_grid_desc pond = {
        .struct_size = sizeof pond, .size = {NX, NY}, .periodic = {true, false}, .split = {2, 2}};
    CHECK(halo_grid_create(&grid, context, &pond));
    example_print_layout(context, grid);

    halo_field *u, *other, *speeds;
    const halo_field_desc with_ghosts = {
        .struct_size = sizeof with_ghosts, .type = HALO_FLOAT32, .ghost = {{1, 1}, {1, 1}}};
    const halo_field_desc bare = {.struct_size = sizeof bare, .type = HALO_FLOAT32};
    CHECK(halo_field_create(&u, grid, &with_ghosts));
    CHECK(halo_field_create(&other, grid, &with_ghosts));
    CHECK(halo_field_create(&speeds, grid, &bare));
    CHECK(halo_field_write(u, NULL, height));
    CHECK(halo_field_write(other, NULL, height));
    CHECK(halo_field_write(speeds, NULL, speed2));

    const halo_arg args[] = {{.kind = HALO_ARG_READ, .field = u},
                             {.kind = HALO_ARG_UPDATE, .field = other},
                             {.kind = HALO_ARG_READ_CELL, .field = speeds},
                             {.kind = HALO_ARG_VALUE, .value = &damping, .size = sizeof damping}};
    const halo_kernel_desc wave = {.struct_size = sizeof wave,
                                   .source = ported_cl,
                                   .name = "wave",
                                   .args = args,
                                   .arg_count = 4,
                                   .radius = 1};

    halo_plan *plan = plan_exchange(u);
    halo_loop *loop;
    const halo_loop_desc checked = {.struct_size = sizeof checked, .strict = true};
    CHECK(halo_loop_create(&loop, grid, &checked));
    CHECK(halo_loop_add_exchange(loop, plan, NULL));
    CHECK(halo_loop_add_kernel(loop, &wave));
    CHECK(halo_loop_add_swap(loop, u, other));

    halo_scalar crest;
    CHECK(halo_loop_run(loop, STEPS));
    CHECK(halo_field_reduce(u, HALO_OP_MAX, NULL, 0, &crest));
    CHECK(halo_field_read(u, NULL, height));

    halo_loop_destroy(loop);
    halo_plan_destroy(plan);
    halo_field_destroy(speeds);
    halo_field_destroy(other);
    halo_field_destroy(u);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
    return crest.f64;
}
