/* Letting a kernel's work-items pack the cells that they have just written, which saves the pack's
 * launch and its visit to memory. The user's kernel is not changed: a generated one calls it. */
#ifndef LIBHALO_LOOP_PACKING_H
#define LIBHALO_LOOP_PACKING_H

#include "loop/user_kernel.h"
#include "plan/plan.h"

/* A kernel that packs for one plan, on each part. */
typedef struct hl_packer hl_packer;

/* Stores NULL if the kernel or the plan does not allow it. Destroy the packer even if this fails.
 */
halo_status hl_packer_create(hl_packer **packer, const hl_user_kernel *kernel,
                             const halo_plan *plan);
void hl_packer_destroy(hl_packer *packer);

/* Returns a part's kernel, with the arguments that the user's has now, and those for packing
 * these fields. */
hl_kernel *hl_packer_bind(hl_packer *packer, uint32_t local_part, halo_field *const *fields);

#endif
