/* Counts in every cell, with checkpoints, a restart and a snapshot. docs/files.md quotes it. */
#include <halo/halo_hdf5.h>

#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                                                \
    if ((call) != HALO_OK) {                                                                       \
        fprintf(stderr, "%s: %s\n", #call, halo_last_error());                                     \
        exit(EXIT_FAILURE);                                                                        \
    }

static const char source[] =
    "kernel void count(halo_launch launch, global int *u, halo_layout at) {"
    "    const halo_cell cell = halo_locate(launch);"
    "    if (cell.count > 0) u[halo_index(at, cell)] += 1;"
    "}";

static void run_with_checkpoints(halo_loop *loop, halo_field *u)
{
    const halo_hdf5_field fields[] = {{"u", u}};
    halo_hdf5_writer *writer;
    CHECK(halo_hdf5_writer_create(&writer, fields, 1, NULL));
    for (uint64_t step = 100; step <= 300; step += 100) {
        CHECK(halo_loop_run(loop, 100));
        const halo_hdf5_scalar time = {"time", HALO_FLOAT64, {.f64 = 0.5 * (double)step}};
        CHECK(halo_hdf5_save(writer, "state.h5", step, &time, 1));
    }
    CHECK(halo_hdf5_finish(writer, NULL));
    halo_hdf5_writer_destroy(writer);
}

static bool restart(halo_loop *loop, halo_field *u)
{
    const halo_hdf5_field fields[] = {{"u", u}};
    uint64_t step;
    halo_hdf5_scalar time = {.name = "time", .type = HALO_FLOAT64};
    CHECK(halo_hdf5_load("state.h5", fields, 1, &step, &time, 1));
    CHECK(halo_loop_set_steps(loop, step));
    return step == 300 && time.value.f64 == 150;
}

static bool look(halo_loop *loop, halo_field *u)
{
    int32_t values[8] = {0};
    halo_snapshot *snapshot;
    CHECK(halo_snapshot_create(&snapshot, u, NULL));
    CHECK(halo_snapshot_begin(snapshot));
    CHECK(halo_loop_run(loop, 100));
    CHECK(halo_snapshot_end(snapshot, values, NULL));
    halo_snapshot_destroy(snapshot);
    return values[0] == 300 && values[7] == 300;
}

int main(void)
{
    halo_context *context;
    halo_grid *grid;
    halo_field *u;
    halo_loop *loop;
    CHECK(halo_context_create(&context, NULL));
    CHECK(halo_grid_create(&grid, context, &(halo_grid_desc){sizeof(halo_grid_desc), .size = {8}}));
    CHECK(halo_field_create(&u, grid,
                            &(halo_field_desc){sizeof(halo_field_desc), .type = HALO_INT32}));
    CHECK(halo_loop_create(&loop, grid, NULL));
    const halo_arg arg = {HALO_ARG_UPDATE, .field = u};
    const halo_kernel_desc kernel = {sizeof kernel, source, "count", &arg, .arg_count = 1};
    CHECK(halo_loop_add_kernel(loop, &kernel));

    run_with_checkpoints(loop, u);
    CHECK(halo_loop_run(loop, 5));
    const bool is_right = restart(loop, u) && look(loop, u);
    remove("state.h5");
    halo_loop_destroy(loop);
    halo_field_destroy(u);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
