/* Host allocation that fails with a status, growing lists, and strings. */
#ifndef LIBHALO_BASE_MEMORY_H
#define LIBHALO_BASE_MEMORY_H

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

#define HL_COUNT(array) (sizeof(array) / sizeof((array)[0]))

void *hl_allocate(size_t count, size_t size);
halo_status hl_copy_string(char **copy, const char *text);

/* Whether `word` ends one of the space-separated words of `list`. */
bool hl_lists_word(const char *list, const char *word);

/* Grows a list to hold `count` items. `items` is the address of the list's pointer. */
bool hl_reserve(void *items, size_t *capacity, size_t count, size_t size);

/* Like qsort, but an empty list may be NULL. */
void hl_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* Zeroed memory for `count` items. */
#define HL_NEW(pointer, count)                                                                     \
    (((pointer) = hl_allocate(count, sizeof *(pointer))) != NULL ? HALO_OK : HALO_ERROR_MEMORY)

#define HL_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Points `item` at each item in turn. The list must not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and the name to declare */
#define HL_EACH(type, item, list)                                                                  \
    for (type *item = (list).items; item != NULL && item < (list).items + (list).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define HL_RESERVE(list, total)                                                                    \
    (hl_reserve(&(list).items, &(list).capacity, total, sizeof *(list).items) ? HALO_OK            \
                                                                              : HALO_ERROR_MEMORY)

#define HL_PUSH(list, ...)                                                                         \
    (HL_RESERVE(list, (list).count + 1) == HALO_OK                                                 \
         ? ((list).items[(list).count++] = (__VA_ARGS__), HALO_OK)                                 \
         : HALO_ERROR_MEMORY)

#define HL_SORT(list, compare) hl_sort((list).items, (list).count, sizeof *(list).items, compare)

/* In a comparison function: decides by this key unless it ties. */
#define HL_ORDER_BY(a, b)                                                                          \
    do {                                                                                           \
        if ((a) != (b)) {                                                                          \
            return (a) < (b) ? -1 : 1;                                                             \
        }                                                                                          \
    } while (0)

typedef HL_LIST(char) hl_text;

halo_status hl_text_append(hl_text *text, const char *format, ...) HL_PRINTF(2);

#endif
