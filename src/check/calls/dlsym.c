/* Catches programs that open the OpenCL loader themselves.
 *
 * Sanitizers call dlsym before they can serve any library function, so none is called here. */
#include "calls.h"

#include <dlfcn.h>

Lookup system_dlsym(void)
{
    /* The version of glibc 2.34 and later, then the oldest of each architecture. */
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", "GLIBC_2.27",
                                           "GLIBC_2.4",  "GLIBC_2.3",   "GLIBC_2.2",  "GLIBC_2.0"};
    static _Atomic Function found;
    for (size_t i = 0; found == NULL; i++) {
        if (i == sizeof versions / sizeof *versions) {
            fatal("cannot find dlsym", "unknown C library");
        }
        found = (Symbol){dlvsym(RTLD_NEXT, "dlsym", versions[i])}.function;
    }
    const Function function = found;
    return (Lookup)function;
}

/* A build for coverage would count after the last call, which is then no tail call. */
__attribute__((no_profile_instrument_function)) void *dlsym(void *restrict library,
                                                            const char *restrict name)
{
    if (library != RTLD_NEXT && library != RTLD_DEFAULT && name[0] == 'c' && name[1] == 'l') {
        return loader_lookup(library, name, __builtin_return_address(0));
    }
    /* A tail call: RTLD_NEXT and RTLD_DEFAULT are relative to the return address. */
    return system_dlsym()(library, name);
}
