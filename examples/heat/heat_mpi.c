/* Heat diffusion across MPI ranks. Only the context is made differently; solver.c is heat's own. */
#include "heat.h"
#include "ranks.h"

#include <halo/halo_mpi.h>

static halo_status create_context(halo_context **context, const halo_context_desc *desc)
{
    return halo_mpi_context_create(context, MPI_COMM_WORLD, desc);
}

static void sum(uint64_t *values, uint32_t count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    example_start_mpi();
    const heat_team ranks = {.program = "heat_mpi",
                             .process = example_rank(),
                             .process_count = example_rank_count(),
                             .create_context = create_context,
                             .sum = sum};
    return heat_main(&ranks, argc, argv);
}
