/* Heat diffusion across MPI ranks. Only the context is made differently; solver.c is heat's own. */
#include "heat.h"

#include <halo/halo_mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SECONDS_TO_FAIL_TOGETHER = 3
};

static int rank;
static MPI_Comm failures; /* Apart from the collectives that healthy ranks may be in. */

static halo_status create_context(halo_context **context, const halo_context_desc *desc)
{
    return halo_mpi_context_create(context, MPI_COMM_WORLD, desc);
}

static void sum(uint64_t *values, uint32_t count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
}

static bool all_ranks_failed(void)
{
    const double deadline = MPI_Wtime() + SECONDS_TO_FAIL_TOGETHER;
    MPI_Request barrier;
    int complete = 0;
    MPI_Ibarrier(failures, &barrier);
    while (!complete && MPI_Wtime() < deadline) {
        MPI_Test(&barrier, &complete, MPI_STATUS_IGNORE);
    }
    return complete;
}

/* Bad arguments fail all ranks, and deserve one line. A rank that fails alone stops the others. */
static void fail(const char *message)
{
    char first[256] = "";
    const bool together = all_ranks_failed();
    if (together) {
        snprintf(first, sizeof first, "%s", message);
        MPI_Bcast(first, sizeof first, MPI_CHAR, 0, failures);
    }
    if (together && rank == 0) {
        fprintf(stderr, "error: %s\n", message);
    } else if (strncmp(first, message, sizeof first - 1) != 0) {
        fprintf(stderr, "error on rank %d: %s\n", rank, message);
    }
    if (!together) {
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    MPI_Finalize();
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    int provided, rank_count;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    MPI_Comm_dup(MPI_COMM_WORLD, &failures);
    example_on_failure(fail);

    const heat_team ranks = {.program = "heat_mpi",
                             .process = (uint32_t)rank,
                             .process_count = (uint32_t)rank_count,
                             .create_context = create_context,
                             .sum = sum};
    const int status = heat_main(&ranks, argc, argv);
    MPI_Comm_free(&failures);
    MPI_Finalize();
    return status;
}
