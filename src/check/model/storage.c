#include "storage.h"

#include "report.h"

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void fatal(const char *problem, const char *detail)
{
    fprintf(stderr, "halo-check: %s: %s\n", problem, detail);
    _exit(EXIT_NOT_CHECKED);
}

static void *required(void *memory)
{
    if (memory == NULL) {
        fatal("cannot go on", "out of memory");
    }
    return memory;
}

void *allocate(size_t size)
{
    return required(calloc(1, size == 0 ? 1 : size));
}

void *array_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity) {
        return items;
    }
    *capacity = 2 * count + 4;
    return required(realloc(items, *capacity * item_size));
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *intern(const char *text)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static void *texts;
    pthread_mutex_lock(&mutex);
    const char **kept = required(tsearch(text, &texts, compare_texts));
    if (*kept == text) {
        *kept = required(strdup(text));
    }
    const char *copy = *kept;
    pthread_mutex_unlock(&mutex);
    return copy;
}

static int compare_objects(const void *a, const void *b)
{
    const uintptr_t left = (uintptr_t)((const Object *)a)->handle;
    const uintptr_t right = (uintptr_t)((const Object *)b)->handle;
    return (left > right) - (left < right);
}

void table_add(Table *table, Object *object, const void *handle)
{
    *object = (Object){handle, 1};
    *(Object **)required(tsearch(object, &table->root, compare_objects)) = object;
}

void *table_find(const Table *table, const void *handle)
{
    const Object key = {handle, 0};
    void *const *found = tfind(&key, &table->root, compare_objects);
    return found == NULL ? NULL : *found;
}

void table_retain(const Table *table, const void *handle)
{
    Object *object = table_find(table, handle);
    if (object != NULL) {
        object->retained++;
    }
}

void *table_release(Table *table, const void *handle)
{
    Object *object = table_find(table, handle);
    if (object == NULL || --object->retained != 0) {
        return NULL;
    }
    tdelete(object, &table->root, compare_objects);
    return object;
}
