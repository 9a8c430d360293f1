/* The log, the table of live objects, and the host allocator. */
#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_REFERENCES = 1 << 16
};

typedef struct reference {
    const char *kind;
    const void *object;
    size_t bytes;
} reference;

shim_state shim;
static reference references[MAX_REFERENCES];
static size_t reference_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void shim_start(uint64_t failing_call)
{
    shim.active = true;
    shim.call_count = 0;
    shim.failing_call = failing_call;
    shim.failed = NULL;
}

logged_call *shim_enter(const char *name)
{
    static _Thread_local logged_call unlogged;
    if (!shim.active) {
        return &unlogged;
    }
    pthread_mutex_lock(&lock);
    logged_call *call =
        shim.call_count < MAX_LOGGED_CALLS ? &shim.calls[shim.call_count] : &unlogged;
    *call = (logged_call){.name = name};
    if (++shim.call_count == shim.failing_call) {
        shim.failed = name;
        call = NULL;
    }
    pthread_mutex_unlock(&lock);
    return call;
}

uint32_t shim_count(const char *prefix, cl_command_queue queue)
{
    assert_in_range(shim.call_count, 0, MAX_LOGGED_CALLS);
    uint32_t count = 0;
    for (const logged_call *call = shim.calls; call < shim.calls + shim.call_count; call++) {
        count += strncmp(call->name, prefix, strlen(prefix)) == 0 &&
                 (queue == NULL || call->queue == queue);
    }
    return count;
}

void shim_hold(const char *kind, const void *object, size_t bytes)
{
    if (object != NULL) {
        pthread_mutex_lock(&lock);
        const bool fits = reference_count < MAX_REFERENCES;
        if (fits) {
            references[reference_count++] = (reference){kind, object, bytes};
        }
        pthread_mutex_unlock(&lock);
        assert_true(fits);
    }
}

static reference *find(const void *object)
{
    for (size_t i = reference_count; i-- > 0;) {
        if (references[i].object == object) {
            return &references[i];
        }
    }
    return NULL;
}

bool shim_holds(const void *object)
{
    pthread_mutex_lock(&lock);
    const bool held = find(object) != NULL;
    pthread_mutex_unlock(&lock);
    return held;
}

void shim_drop(const void *object)
{
    pthread_mutex_lock(&lock);
    reference *found = find(object);
    if (found != NULL) {
        *found = references[--reference_count];
    }
    pthread_mutex_unlock(&lock);
}

bool shim_release(const char *name, const void *object)
{
    const bool held = shim_holds(object);
    if (!held) {
        shim.misuse = name;
    }
    shim_drop(object);
    return held;
}

void *shim_refuse(cl_int *code)
{
    if (code != NULL) {
        *code = INJECTED_ERROR;
    }
    return NULL;
}

uint64_t shim_live(const char *kind)
{
    uint64_t count = 0;
    for (size_t i = 0; i < reference_count; i++) {
        count += kind == NULL || strcmp(kind, references[i].kind) == 0;
    }
    return count;
}

uint64_t shim_live_host_bytes(void)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < reference_count; i++) {
        bytes += references[i].bytes;
    }
    return bytes;
}

void shim_assert_live(uint64_t expected)
{
    if (shim.misuse != NULL) {
        fail_msg("%s of an object that was not held", shim.misuse);
    }
    for (size_t i = expected; i < reference_count; i++) {
        print_error("still held: %s of %zu bytes\n", references[i].kind, references[i].bytes);
    }
    assert_int_equal(reference_count, expected);
}

WRAP(malloc, void *, (size_t size))
{
    void *memory = shim_enter("malloc") ? __real_malloc(size) : NULL;
    shim_hold("malloc", memory, size);
    return memory;
}

WRAP(calloc, void *, (size_t count, size_t size))
{
    void *memory = shim_enter("malloc") ? __real_calloc(count, size) : NULL;
    shim_hold("malloc", memory, count * size);
    return memory;
}

WRAP(realloc, void *, (void *old, size_t size))
{
    if (shim_enter("malloc") == NULL) {
        return NULL;
    }
    shim_drop(old);
    void *memory = __real_realloc(old, size);
    shim_hold("malloc", memory, size);
    return memory;
}

WRAP(free, void, (void *memory))
{
    shim_drop(memory);
    __real_free(memory);
}

WRAP(pthread_create, int,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*function)(void *),
      void *argument))
{
    if (shim_enter("pthread_create") == NULL) {
        return EAGAIN;
    }
    const int error = __real_pthread_create(thread, attributes, function, argument);
    shim_hold("thread", error == 0 ? &lock : NULL, 0);
    return error;
}

/* Threads are only counted, so any address stands for them. */
WRAP(pthread_join, int, (pthread_t thread, void **result))
{
    shim_release("pthread_join", &lock);
    return __real_pthread_join(thread, result);
}
