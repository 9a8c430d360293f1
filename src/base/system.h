/* The clock and the environment. */
#ifndef LIBHALO_BASE_SYSTEM_H
#define LIBHALO_BASE_SYSTEM_H

#include <stdint.h>

int64_t hl_nanoseconds(void);

/* NULL if the variable is unset or empty. */
const char *hl_environment(const char *name);

#endif
