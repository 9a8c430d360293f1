#include "bench.h"

#include <halo/halo_mpi.h>

void mpi_start(void)
{
    int provided = 0;
    int ranks = 0;
    /* MPI's default error handler ends the program. */
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks != 1) {
        MPI_Finalize();
        refuse("--mpi sends the faces to the rank itself: start 1 rank, not %d", ranks);
    }
}

halo_status mpi_create_context(halo_context **context, const halo_context_desc *desc)
{
    return halo_mpi_context_create(context, MPI_COMM_WORLD, desc);
}

void mpi_stop(void)
{
    MPI_Finalize();
}
