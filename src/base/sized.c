#include "base/sized.h"

#include <string.h>

enum {
    LARGEST_PLAUSIBLE_SIZE = 4096
};

static halo_status read_size(const void *theirs, size_t least, const char *name, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    HL_REQUIRE(*size >= least && *size <= LARGEST_PLAUSIBLE_SIZE,
               "%s->struct_size is %zu; set it to the struct's sizeof", name, *size);
    return HALO_OK;
}

halo_status hl_read_sized(void *ours, size_t size, size_t least, const void *theirs,
                          const char *name)
{
    memset(ours, 0, size);
    if (theirs == NULL) {
        return HALO_OK;
    }
    size_t their_size = 0;
    HL_TRY(read_size(theirs, least, name, &their_size));
    for (size_t i = size; i < their_size; i++) {
        if (((const unsigned char *)theirs)[i] != 0) {
            return HL_FAIL(HALO_ERROR_UNSUPPORTED,
                           "%s has struct_size %zu and sets a member that this older libhalo lacks",
                           name, their_size);
        }
    }
    memcpy(ours, theirs, their_size < size ? their_size : size);
    return HALO_OK;
}

halo_status hl_write_sized(void *theirs, const void *ours, size_t size, size_t least,
                           const char *name)
{
    HL_REQUIRE(theirs != NULL, "%s is NULL", name);
    size_t their_size = 0;
    HL_TRY(read_size(theirs, least, name, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, their_size < size ? their_size : size);
    memcpy(theirs, &their_size, sizeof their_size);
    return HALO_OK;
}
