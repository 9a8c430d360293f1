#include "ranks.h"

#include "example.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, rank_count = 1;

uint32_t example_rank(void)
{
    return (uint32_t)rank;
}

uint32_t example_rank_count(void)
{
    return (uint32_t)rank_count;
}

/* Starting MPI takes a lone process up to a second, so it is left out unless there is a launcher.
 */
static bool has_launcher(void)
{
    return getenv("PMIX_RANK") != NULL || getenv("PMI_RANK") != NULL ||
           getenv("OMPI_COMM_WORLD_RANK") != NULL;
}

#ifdef EXAMPLE_HAS_MPI

#include <halo/halo_mpi.h>

enum {
    SECONDS_TO_FAIL_TOGETHER = 3
};

static bool joined;
static MPI_Comm failures; /* Apart from the collectives that healthy ranks may be in. */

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
    exit(EXIT_FAILURE);
}

static void leave_ranks(void)
{
    MPI_Finalize();
}

void example_start_mpi(void)
{
    joined = true;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    MPI_Comm_dup(MPI_COMM_WORLD, &failures);
    atexit(leave_ranks);
    example_on_failure(fail);
    if (rank > 0 && freopen("/dev/null", "w", stdout) == NULL) {
        example_fail("cannot silence the standard output");
    }
}

void example_join_ranks(void)
{
    if (has_launcher()) {
        example_start_mpi();
    }
}

halo_context *example_create_context(const halo_context_desc *desc)
{
    halo_context *context;
    CHECK(joined ? halo_mpi_context_create(&context, MPI_COMM_WORLD, desc)
                 : halo_context_create(&context, desc));
    return context;
}

uint64_t example_sum(uint64_t value)
{
    if (joined) {
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    }
    return value;
}

void example_gather(halo_field *field, void *values)
{
    CHECK(joined ? halo_mpi_field_gather(field, 0, values) : halo_field_read(field, NULL, values));
}

#else

void example_join_ranks(void)
{
    if (has_launcher()) {
        example_fail("this program was built without MPI, so start it without a launcher");
    }
}

halo_context *example_create_context(const halo_context_desc *desc)
{
    halo_context *context;
    CHECK(halo_context_create(&context, desc));
    return context;
}

uint64_t example_sum(uint64_t value)
{
    return value;
}

void example_gather(halo_field *field, void *values)
{
    CHECK(halo_field_read(field, NULL, values));
}

#endif
