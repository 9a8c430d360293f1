#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

static void report_exhaustion(size_t count, size_t size)
{
    hl_set_message("out of host memory for %zu items of %zu bytes", count, size);
}

void *hl_allocate(size_t count, size_t size)
{
    void *memory = calloc(count > 0 ? count : 1, size);
    if (memory == NULL) {
        report_exhaustion(count, size);
    }
    return memory;
}

halo_status hl_copy_string(char **copy, const char *text)
{
    const size_t size = strlen(text) + 1;
    HL_TRY(HL_NEW(*copy, size));
    memcpy(*copy, text, size);
    return HALO_OK;
}

bool hl_lists_word(const char *list, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = strstr(list, word); at != NULL; at = strstr(at + 1, word)) {
        if (at[length] == ' ' || at[length] == '\0') {
            return true;
        }
    }
    return false;
}

bool hl_reserve(void *items, size_t *capacity, size_t count, size_t size)
{
    if (count <= *capacity) {
        return true;
    }
    const size_t grown = count > 2 * *capacity + 8 ? count : 2 * *capacity + 8;
    void *memory = NULL;
    memcpy(&memory, items, sizeof memory);
    memory = grown <= SIZE_MAX / 2 / size ? realloc(memory, grown * size) : NULL;
    if (memory == NULL) {
        report_exhaustion(grown, size);
        return false;
    }
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}

void hl_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1) {
        qsort(items, count, size, compare);
    }
}

halo_status hl_text_append(hl_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    HL_REQUIRE(length >= 0, "a text is longer than 2 GiB");
    HL_TRY(HL_RESERVE(*text, text->count + (size_t)length + 1));
    va_start(arguments, format);
    vsnprintf(text->items + text->count, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->count += (size_t)length;
    return HALO_OK;
}
