/* Takes the place of mpi.c in a build without MPI. */
#include "bench.h"

void mpi_start(void)
{
    refuse("--mpi: this program was built without MPI");
}

halo_status mpi_create_context(halo_context **context, const halo_context_desc *desc)
{
    (void)desc;
    *context = NULL;
    return halo_set_error(HALO_ERROR_UNSUPPORTED, "this program was built without MPI");
}

void mpi_stop(void)
{
}
