/* Finds the OpenCL loader's functions, however the program came by the loader. */
#include "calls.h"

#include <dlfcn.h>
#include <link.h>

/* Python wheels carry loaders with names like libOpenCL-1a2b3c.so.1. */
static bool is_loader(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    return strncmp(name, "libOpenCL.", 10) == 0 || strncmp(name, "libOpenCL-", 10) == 0;
}

static int find_loaded(struct dl_phdr_info *library, size_t size, void *path)
{
    (void)size;
    if (!is_loader(library->dlpi_name)) {
        return 0;
    }
    *(const char **)path = library->dlpi_name;
    return 1;
}

Function loader_function(_Atomic Function *cached, const char *name)
{
    const Function known = *cached;
    if (known != NULL) {
        return known;
    }
    Symbol symbol = {system_dlsym()(RTLD_NEXT, name)};
    if (symbol.address == NULL) { /* the loader was opened privately */
        const char *path = "libOpenCL.so.1";
        dl_iterate_phdr(find_loaded, (void *)&path);
        void *loader = dlopen(path, RTLD_LAZY);
        symbol.address = loader != NULL ? system_dlsym()(loader, name) : NULL;
    }
    if (symbol.address == NULL) {
        fatal("no OpenCL loader has this function", name);
    }
    *cached = symbol.function;
    return symbol.function;
}

void *loader_wrapper(const char *name)
{
#define CALL_ADDRESS(name) {.function = (Function)(name)},
    static const Symbol wrappers[] = {CORE_CALLS(CALL_ADDRESS)};
    for (Call call = 0; call < sizeof wrappers / sizeof *wrappers; call++) {
        if (strcmp(name, call_name(call)) == 0) {
            return wrappers[call].address;
        }
    }
    return NULL;
}

/* Whether the checker passes this call on to the caller's library, a stub in front of the loader.
 */
static bool comes_after_us(const void *caller, const char *name)
{
    Dl_info from;
    Dl_info next;
    return dladdr(caller, &from) != 0 && dladdr(system_dlsym()(RTLD_NEXT, name), &next) != 0 &&
           from.dli_fbase == next.dli_fbase;
}

void *loader_lookup(void *library, const char *name, const void *caller)
{
    void *wrapper = comes_after_us(caller, name) ? NULL : loader_wrapper(name);
    /* Last, so that dlerror speaks of this look-up. */
    void *address = system_dlsym()(library, name);
    Dl_info owner;
    /* The loader itself looks up the same names in each driver, and must get the driver's. */
    if (address != NULL && wrapper != NULL && dladdr(address, &owner) != 0 &&
        is_loader(owner.dli_fname)) {
        return wrapper;
    }
    return address;
}

cl_int retained(const Table *table, const void *handle, cl_int status)
{
    if (status == CL_SUCCESS) {
        model_lock();
        table_retain(table, handle);
        model_unlock();
    }
    return status;
}
