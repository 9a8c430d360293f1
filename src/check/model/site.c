#include "site.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stddef.h>

enum {
    MOST_FRAMES = 32
};

Place site_place(const void *site)
{
    Dl_info file;
    struct link_map *loaded = NULL;
    if (dladdr1(site, &file, (void **)&loaded, RTLD_DL_LINKMAP) == 0) {
        return (Place){0};
    }
    /* The dynamic linker gives the program an empty name. */
    return (Place){file.dli_fname, (uintptr_t)site - 1 - (uintptr_t)loaded->l_addr,
                   loaded->l_name[0] != '\0'};
}

const void *site_in_program(const void *site)
{
    void *frames[MOST_FRAMES];
    const int count = site_place(site).in_library ? backtrace(frames, MOST_FRAMES) : 0;
    /* A sanitizer in the program may add a frame of its own, so start from the site. */
    int frame = 0;
    while (frame < count && frames[frame] != site) {
        frame++;
    }
    for (; frame < count; frame++) {
        const Place place = site_place(frames[frame]);
        if (place.file != NULL && !place.in_library) {
            return frames[frame];
        }
    }
    return NULL;
}
