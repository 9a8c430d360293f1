/* Launching a user's kernel over boxes of cells. */
#ifndef LIBHALO_LOOP_LAUNCH_H
#define LIBHALO_LOOP_LAUNCH_H

#include "loop/user_kernel.h"

/* A part's own points, and `rim` layers of its neighbours'. */
hl_box hl_kernel_domain(const hl_user_kernel *kernel, uint32_t local_part, int64_t rim);

/* Shrinks `interior`, a box within `domain`, so that the shell around it suits the kernel. */
hl_box hl_fit_interior(const hl_user_kernel *kernel, uint32_t local_part, const hl_box *domain,
                       const hl_box *interior, uint64_t x_shell);

halo_status hl_launch_box(const hl_user_kernel *kernel, uint32_t local_part, const hl_box *box,
                          const char *phase);

/* All of `domain` but `interior`, which comes from hl_fit_interior: at most a launch per axis. */
halo_status hl_launch_shell(const hl_user_kernel *kernel, uint32_t local_part, const hl_box *domain,
                            const hl_box *interior);

halo_status hl_launch_sides(const hl_user_kernel *kernel, uint32_t local_part);

#endif
