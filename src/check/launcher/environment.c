#include "launcher.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool find_library(char path[PATH_MAX])
{
    static const char *const places[] = {INSTALLED_LIBRARY, BUILT_LIBRARY};
    char folder[PATH_MAX];
    if (realpath("/proc/self/exe", folder) == NULL) {
        perror("halo-check: /proc/self/exe");
        return false;
    }
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        char candidate[2 * PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s", folder, places[i]);
        if (realpath(candidate, path) != NULL) {
            return true;
        }
    }
    fprintf(stderr, "halo-check: cannot find its library, %s/%s\n", folder, places[0]);
    return false;
}

/* LD_PRELOAD has no way to quote its separators, so such a path goes by an open descriptor. */
static bool make_preloadable(char path[PATH_MAX])
{
    if (strpbrk(path, " :$") == NULL) {
        return true;
    }
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        perror(path);
        return false;
    }
    snprintf(path, PATH_MAX, "/proc/%ld/fd/%d", (long)getpid(), descriptor);
    return true;
}

static bool append(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    if (old == NULL || old[0] == '\0') {
        return setenv(variable, item, 1) == 0;
    }
    char *joined = NULL;
    if (asprintf(&joined, "%s:%s", old, item) < 0) {
        return false;
    }
    const bool done = setenv(variable, joined, 1) == 0;
    free(joined);
    return done;
}

bool environment_prepare(const char *report_path)
{
    char library[PATH_MAX];
    if (!find_library(library) || !make_preloadable(library)) {
        return false;
    }
    /* AddressSanitizer wants to be loaded first, lest malloc be replaced; the library leaves it. */
    if (!append("LD_PRELOAD", library) || !append("ASAN_OPTIONS", "verify_asan_link_order=0") ||
        setenv(REPORT_VARIABLE, report_path, 1) != 0) {
        perror("halo-check: cannot set the environment");
        return false;
    }
    return true;
}
