/* The core's only use of POSIX: C11 has no monotonic clock. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): the standard's own name   \
                                 */

#include "base/system.h"

#include <stdlib.h>
#include <time.h>

int64_t hl_nanoseconds(void)
{
    struct timespec now = {0};
#ifdef CLOCK_MONOTONIC
    clock_gettime(CLOCK_MONOTONIC, &now);
#else
    timespec_get(&now, TIME_UTC);
#endif
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

const char *hl_environment(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}
