/* Heat diffusion in one process. See --help, and solver.c for the solver. */
#include "heat.h"

// NOLINTNEXTLINE(readability-non-const-parameter): heat_team fixes the signature
static void sum_alone(uint64_t *values, uint32_t count)
{
    (void)values, (void)count;
}

int main(int argc, char **argv)
{
    const heat_team alone = {.program = "heat",
                             .process_count = 1,
                             .create_context = halo_context_create,
                             .sum = sum_alone};
    return heat_main(&alone, argc, argv);
}
