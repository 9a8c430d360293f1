/* POSIX, for what C11 lacks. In the core, only this file, thread.c and output.c use it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the standard's own name */
#define _POSIX_C_SOURCE 200809L

#include "base/system.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>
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

halo_status hl_environment_flag(const char *name, bool *value)
{
    static const char *const no_and_yes[] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
    const char *text = hl_environment(name);
    for (size_t i = 0; text != NULL && i < sizeof no_and_yes / sizeof *no_and_yes; i++) {
        if (strcasecmp(text, no_and_yes[i]) == 0) {
            *value = i % 2 == 1;
            return HALO_OK;
        }
    }
    HL_REQUIRE(text == NULL, "%s is \"%s\"; it must be 1, true, on or yes, or 0, false, off or no",
               name, text);
    return HALO_OK;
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
