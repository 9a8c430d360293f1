/* Memory, growing arrays and look-up tables. Running out of memory ends the process. */
#ifndef HALO_CHECK_STORAGE_H
#define HALO_CHECK_STORAGE_H

#include <stddef.h>

_Noreturn void fatal(const char *problem, const char *detail);

/* Zeroed. */
void *allocate(size_t size);

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }
#define ARRAY_PUSH(array, item)                                                                    \
    ((array).items =                                                                               \
         array_grow((array).items, (array).count, &(array).capacity, sizeof *(array).items),       \
     (array).items[(array).count++] = (item))

/* Makes room for one more item. */
void *array_grow(void *items, size_t count, size_t *capacity, size_t item_size);

/* Returns a lasting copy; equal texts share one. Takes a lock of its own. */
const char *intern(const char *text);

/* The first member of whatever stands for an OpenCL object. */
typedef struct {
    const void *handle;
    size_t retained; /* the program's references */
} Object;

typedef struct {
    void *root;
} Table;

/* Enters the object with one reference, in place of any that had this handle. */
void table_add(Table *table, Object *object, const void *handle);
void *table_find(const Table *table, const void *handle);
void table_retain(const Table *table, const void *handle);

/* Returns the object, now out of the table, if that was the last reference; otherwise NULL. */
void *table_release(Table *table, const void *handle);

#endif
