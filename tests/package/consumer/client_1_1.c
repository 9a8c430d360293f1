/* A program compiled against the 1.1 headers that uses each function and sized struct added since
 * 1.0. WITH_MPI adds libhalo_mpi's, and WITH_HDF5 libhalo_hdf5's. Like client.c, it is frozen. */
#include "guarded.h"

#include <assert.h>

#ifdef WITH_MPI
#include <halo/halo_mpi.h>
#endif
#ifdef WITH_HDF5
#include <halo/halo_hdf5.h>
#endif

static_assert(HALO_VERSION == 10100, "these are not the 1.1 headers");

enum {
    CELLS = 8
};

static const char source[] =
    "kernel void add(halo_launch launch, global const int *u, halo_layout at, halo_sum total) {"
    "    const halo_cell cell = halo_locate(launch);"
    "    if (cell.count > 0) halo_contribute(total, (float)u[halo_index(at, cell)]);"
    "}";

/* Writes the step's number into the cells. */
static halo_status stamp(void *user, const halo_call *call)
{
    EXPECT(user == source && call->struct_size >= sizeof *call);
    const cl_int step = (cl_int)call->step;
    const size_t first = call->storage[0].offset + (size_t)call->cells.origin[0];
    const cl_int code =
        clEnqueueFillBuffer(call->queue, call->storage[0].buffer, &step, sizeof step,
                            first * sizeof step, call->cells.size[0] * sizeof step, 0, NULL, NULL);
    return code == CL_SUCCESS ? HALO_OK : halo_set_error(HALO_ERROR_OPENCL, "the fill failed");
}

static halo_context *create_context(void)
{
    halo_context *context = NULL;
    halo_context_desc *desc = DESC(halo_context_desc);
    desc->part_count = 2;
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
    OK(halo_mpi_context_create_f(&context, MPI_Comm_c2f(MPI_COMM_WORLD), desc));
#else
    OK(halo_context_create(&context, desc));
#endif
    return context;
}

static halo_grid *create_coarse_grid(halo_context *context)
{
    halo_grid *fine = NULL;
    halo_grid *coarse = NULL;
    halo_grid_desc *desc = DESC(halo_grid_desc);
    desc->size[0] = 3 * (uint64_t)CELLS;
    desc->granule[0] = 3;
    OK(halo_grid_create(&fine, context, desc));
    OK(halo_grid_coarsen(&coarse, fine, desc->granule));
    halo_grid_destroy(fine);
    halo_grid_info *info = INFO(halo_grid_info);
    OK(halo_grid_get_info(coarse, info));
    EXPECT(info->size[0] == CELLS && info->largest_block == CELLS / 2 && !info->periodic[0]);
    return coarse;
}

static halo_loop *create_loop(halo_grid *grid, halo_field *u, halo_reduction *total)
{
    halo_loop *loop = NULL;
    halo_loop_desc *options = DESC(halo_loop_desc);
    options->strict = true;
    options->runs_continue = true;
    OK(halo_loop_create(&loop, grid, options));

    halo_kernel_desc *own = DESC(halo_kernel_desc);
    own->args = &(halo_arg){HALO_ARG_WRITE, .field = u};
    own->arg_count = 1;
    own->function = stamp;
    own->user = (void *)source;
    own->any_thread = true;
    OK(halo_loop_add_kernel(loop, own));

    halo_kernel_desc *add = DESC(halo_kernel_desc);
    add->source = source;
    add->name = "add";
    add->args = (halo_arg[]){{HALO_ARG_READ_CELL, .field = u}, {HALO_ARG_SUM, .value = total}};
    add->arg_count = 2;
    OK(halo_loop_add_kernel(loop, add));
    return loop;
}

/* Step 12, which brings the count to 13, meets the limit. Steps 13 and 14 are the lag. */
static void run_to_step_14(halo_context *context, halo_grid *grid, halo_field *u)
{
    halo_reduction *total = NULL;
    double result = 0;
    OK(halo_reduction_create(&total, context));
    OK(halo_reduction_set(total, 5));
    OK(halo_reduction_get(total, false, &result));
    EXPECT(result == 5);

    halo_loop *loop = create_loop(grid, u, total);
    halo_stop_desc *stop = DESC(halo_stop_desc);
    halo_stop_info *info = INFO(halo_stop_info);
    stop->reduction = total;
    stop->limit = 11.5 * CELLS;
    stop->rises = true;
    stop->lag = 2;
    OK(halo_loop_set_steps(loop, 10));
    OK(halo_field_mark_written(u));
    OK(halo_loop_run_until(loop, 100, stop, info));
    EXPECT(info->met && info->steps == 13 && info->result == 12 * CELLS);
    OK(halo_reduction_get(total, false, &result));
    EXPECT(result == 14 * CELLS);
    halo_loop_destroy(loop);
    halo_reduction_destroy(total);
}

#ifdef WITH_HDF5
static void save_clear_and_load(halo_field *u)
{
    static const char path[] = "client_1_1.h5";
    const halo_hdf5_field field = {"u", u};
    halo_hdf5_scalar time = {"time", HALO_FLOAT64, {.f64 = 1.5}};
    halo_hdf5_writer *writer = NULL;
    halo_hdf5_desc *desc = DESC(halo_hdf5_desc);
    desc->bytes_per_part = 1 << 20;
    OK(halo_hdf5_writer_create(&writer, &field, 1, desc));
    OK(halo_hdf5_save(writer, path, 15, &time, 1));
    OK(halo_field_write(u, NULL, (int32_t[CELLS]){0}));
    OK(halo_hdf5_finish(writer, NULL));
    halo_hdf5_writer_destroy(writer);

    uint64_t step = 0;
    time.value.f64 = 0;
    OK(halo_hdf5_load(path, &field, 1, &step, &time, 1));
    EXPECT(step == 15 && time.value.f64 == 1.5 && remove(path) == 0);
}
#endif

/* The box has cells of both parts. */
static void expect_step_14(halo_field *u)
{
    halo_snapshot *snapshot = NULL;
    halo_snapshot_desc *desc = DESC(halo_snapshot_desc);
    halo_snapshot_info *info = INFO(halo_snapshot_info);
    int32_t values[3] = {0};
    desc->box = &(halo_box){{3}, {3}};
    desc->device_bytes_per_part = 1 << 20;
    OK(halo_snapshot_create(&snapshot, u, desc));
    OK(halo_snapshot_get_info(snapshot, info));
    EXPECT(info->piece_count == 2 && info->host_bytes == sizeof values);
    OK(halo_snapshot_begin(snapshot));
    OK(halo_field_write(u, NULL, (int32_t[CELLS]){0}));
    for (bool ended = false; !ended;) {
        OK(halo_snapshot_end(snapshot, values, &ended));
    }
    EXPECT(values[0] == 14 && values[1] == 14 && values[2] == 14);
    EXPECT(info->pieces[1].box.origin[0] == 4 && *(const int32_t *)info->pieces[1].values == 14);
    halo_snapshot_destroy(snapshot);
}

int main(void)
{
    EXPECT(halo_version() >= HALO_VERSION);
    halo_context *context = create_context();
    halo_grid *grid = create_coarse_grid(context);
    halo_field *u = NULL;
    halo_field_desc *desc = DESC(halo_field_desc);
    desc->type = HALO_INT32;
    desc->dense = true;
    OK(halo_field_create(&u, grid, desc));

    run_to_step_14(context, grid, u);
#ifdef WITH_HDF5
    save_clear_and_load(u);
#endif
    expect_step_14(u);

    halo_field_destroy(u);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return EXIT_SUCCESS;
}
