/* A program's own functions take the place of the C library's. This file includes no header that
 * declares them, since those may rename them. */
#include "disk.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

long syscall(long number, ...);

int (*before_disk_call)(const char *name);

static int fails(const char *name)
{
    const int error = before_disk_call != NULL ? before_disk_call(name) : 0;
    if (error != 0) {
        errno = error;
    }
    return error;
}

#define REPLACE(type, name, parameters, ...)                                                       \
    type name parameters;                                                                          \
    type name parameters                                                                           \
    {                                                                                              \
        return fails(#name) ? -1 : (type)syscall(__VA_ARGS__);                                     \
    }

/* A write takes at most 1000 bytes, as it may. */
REPLACE(long, pwrite64, (int file, const void *data, size_t bytes, int64_t offset), SYS_pwrite64,
        file, data, bytes < 1000 ? bytes : 1000, offset)
REPLACE(int, ftruncate64, (int file, int64_t size), SYS_ftruncate, file, size)
REPLACE(int, fsync, (int file), SYS_fsync, file)
REPLACE(int, renameat, (int from_folder, const char *from, int to_folder, const char *to),
        SYS_renameat2, from_folder, from, to_folder, to, 0)
