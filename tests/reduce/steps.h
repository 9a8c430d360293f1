/* Random steps with reductions, run by a loop and by a plain model on the host. */
#ifndef HALO_TEST_REDUCE_STEPS_H
#define HALO_TEST_REDUCE_STEPS_H

#include "reference.h"

/* A kernel of kernels.cl. All share one build. */
halo_kernel_desc kernel_named(const char *name, const halo_arg *args, uint32_t arg_count);

/* With several processes it is collective. */
void check_random_step(halo_context *context, uint64_t seed);

#endif
