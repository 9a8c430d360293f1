/* The core's only use of POSIX: C11 has no monotonic clock. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the standard's own name */
#define _POSIX_C_SOURCE 200809L

#include "base/system.h"

#include <stdatomic.h>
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

static atomic_flag process_lock = ATOMIC_FLAG_INIT;

void hl_lock_process(void)
{
    while (atomic_flag_test_and_set(&process_lock)) {
#ifdef CLOCK_MONOTONIC
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
#endif
    }
}

void hl_unlock_process(void)
{
    atomic_flag_clear(&process_lock);
}
