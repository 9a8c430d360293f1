/* For the frozen clients: sized structs that end where a guard page begins, so that reading or
 * writing past their released size is a crash. */
#ifndef GUARDED_H
#define GUARDED_H

#include <halo/halo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)
#define OK(call) EXPECT((call) == HALO_OK)
/* A descriptor starts as zeros, and an info as bytes that the library must overwrite. */
#define DESC(type) ((type *)guarded(sizeof(type), 0))
#define INFO(type) ((type *)guarded(sizeof(type), 0xa5))

static void expect(bool holds, const char *text, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text, halo_last_error());
        exit(EXIT_FAILURE);
    }
}

static void *guarded(size_t size, int filling)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    char *start = pages + page - size;
    memset(start, filling, size);
    memcpy(start, &size, sizeof size);
    return start;
}

#endif
