/* Lets a program run alone or under mpiexec. Link example_ranks, which builds with or without MPI.
 */
#ifndef HALO_EXAMPLE_RANKS_H
#define HALO_EXAMPLE_RANKS_H

#include <halo/halo.h>

/* Starts MPI, which then runs until the program ends. Only rank 0 keeps its standard output, and a
 * failure on any rank ends all. Without MPI this function does not exist. */
void example_start_mpi(void);

/* Does that if a launcher started this process. */
void example_join_ranks(void);

/* 0 and 1 if the program runs alone. */
uint32_t example_rank(void);
uint32_t example_rank_count(void);

/* A context over all ranks. */
halo_context *example_create_context(const halo_context_desc *desc);

/* The sum of all ranks' values, modulo 2^64. */
uint64_t example_sum(uint64_t value);

/* Gathers a whole field on rank 0. */
void example_gather(halo_field *field, void *values);

#endif
