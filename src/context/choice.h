/* Which of a machine's devices a process chooses, and how the processes of a node share those out.
 * It makes no OpenCL call. */
#ifndef LIBHALO_CONTEXT_CHOICE_H
#define LIBHALO_CONTEXT_CHOICE_H

#include "cl/device.h"

typedef HL_LIST(size_t) hl_device_indices;

/* Appends the indices of the devices that `text` selects. That is as for halo_context_desc.select,
 * or NULL for the default, and `origin` names it in messages. */
halo_status hl_choose_devices(const hl_device *all, size_t count, const char *text,
                              const char *origin, hl_device_indices *chosen);

/* The devices that one process has chosen, as keys that are equal for the same device in every
 * process. They differ from each other, and zeros follow them. */
typedef struct {
    uint64_t keys[HALO_MAX_LOCAL_PARTS];
} hl_claims;

/* Fills zeroed `claims` with what hl_choose_devices chose for `text`. */
void hl_claim_devices(hl_claims *claims, const hl_device *all, const char *text,
                      const hl_device_indices *chosen);

/* Narrows `chosen` to the share of one of `count` processes, given the claims of each. */
halo_status hl_share_by_claims(hl_device_indices *chosen, const hl_claims *node, size_t process,
                               size_t count);

#endif
