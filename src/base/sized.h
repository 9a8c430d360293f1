/* Public structs that start with their own size, and so can grow between releases. */
#ifndef LIBHALO_BASE_SIZED_H
#define LIBHALO_BASE_SIZED_H

#include "base/status.h"

/* A NULL descriptor reads as all defaults. */
halo_status hl_read_sized(void *ours, size_t size, const void *theirs, const char *name);
halo_status hl_write_sized(void *theirs, const void *ours, size_t size, const char *name);

#define HL_READ_DESC(ours, theirs) hl_read_sized(&(ours), sizeof(ours), theirs, #theirs)
#define HL_WRITE_INFO(theirs, ours) hl_write_sized(theirs, &(ours), sizeof(ours), #theirs)

#endif
