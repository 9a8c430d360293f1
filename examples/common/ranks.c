#include "extras.h"

#include <inttypes.h>
#include <stdlib.h>

#ifdef EXAMPLE_HAS_MPI

#include <halo/halo_mpi.h>

static const double SECONDS_TO_FAIL_TOGETHER = 3;

/* Apart from the collectives that healthy ranks may be in. A lone process has none. */
static MPI_Comm failures = MPI_COMM_NULL;

/* Bad arguments fail all ranks, and deserve one line. A rank that fails alone stops the others. */
static void fail(const char *message)
{
    const double deadline = MPI_Wtime() + SECONDS_TO_FAIL_TOGETHER;
    MPI_Request barrier;
    int all_failed = 0;
    MPI_Ibarrier(failures, &barrier);
    while (!all_failed && MPI_Wtime() < deadline) {
        MPI_Test(&barrier, &all_failed, MPI_STATUS_IGNORE);
    }
    if (!all_failed) {
        fprintf(stderr, "error on rank %" PRIu32 ": %s\n", example_rank, message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    } else if (example_rank == 0) {
        fprintf(stderr, "error: %s\n", message);
    }
    exit(EXIT_FAILURE);
}

static void leave_ranks(void)
{
    MPI_Finalize();
}

#endif

void example_join_ranks(void)
{
    /* Starting MPI takes a lone process up to a second, so only a launcher's processes do. */
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK") && !getenv("OMPI_COMM_WORLD_RANK")) {
        return;
    }
#ifdef EXAMPLE_HAS_MPI
    int provided, rank, count;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Comm_dup(MPI_COMM_WORLD, &failures);
    atexit(leave_ranks);
    example_rank = (uint32_t)rank;
    example_rank_count = (uint32_t)count;
    example_failure_handler = fail;
    REQUIRE(rank == 0 || freopen("/dev/null", "w", stdout), "cannot silence the standard output");
#else
    example_fail("this program was built without MPI, so start it without a launcher");
#endif
}

halo_context *example_create_context(const halo_context_desc *desc)
{
    halo_context *context;
#ifdef EXAMPLE_HAS_MPI
    if (failures != MPI_COMM_NULL) {
        CHECK(halo_mpi_context_create(&context, MPI_COMM_WORLD, desc));
        return context;
    }
#endif
    CHECK(halo_context_create(&context, desc));
    return context;
}
