/* Which card a device is, so that it can be recognised under another driver or in another process.
 */
#ifndef LIBHALO_CL_IDENTITY_H
#define LIBHALO_CL_IDENTITY_H

#include "base/status.h"

/* What the driver does not tell is zero. */
typedef struct {
    uint64_t uuid[2];
    uint32_t vendor;
    uint32_t address; /* the PCI bus, device and function */
    uint32_t domain;  /* the PCI domain plus one */
} hl_identity;

hl_identity hl_identify(cl_device_id device);

/* Whether two entries of the list of devices are the same processor. */
bool hl_same_card(const hl_identity *a, const hl_identity *b, bool same_platform);

/* The same number for a device in every process, or 0 if its driver does not identify it. */
uint64_t hl_identity_hash(const hl_identity *identity);

#endif
