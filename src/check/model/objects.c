/* The lifetimes of buffers and events, and the lists of what a command uses. */
#include "model.h"

#include <search.h>
#include <stdlib.h>

Table buffer_table;
Table event_table;

Buffer *buffer_add(const void *handle, Origin origin, Buffer *parent, size_t offset, size_t size)
{
    static uint64_t created;
    Buffer *buffer = allocate(sizeof *buffer);
    *buffer = (Buffer){.references = 1, .origin = origin, .offset = offset, .size = size};
    buffer->origin.number = ++created;
    buffer->parent = parent != NULL ? buffer_hold(parent) : buffer;
    table_add(&buffer_table, &buffer->object, handle);
    return buffer;
}

Buffer *buffer_hold(Buffer *buffer)
{
    if (buffer != NULL) {
        buffer->references++;
    }
    return buffer;
}

void buffer_drop(Buffer *buffer)
{
    while (buffer != NULL && --buffer->references == 0) {
        Buffer *parent = buffer->parent == buffer ? NULL : buffer->parent;
        if (buffer->host_memory != NULL) {
            hazards_forget_buffer(buffer);
        }
        free(buffer->history.items);
        free(buffer->mappings.items);
        free(buffer->spans.items);
        free(buffer);
        buffer = parent;
    }
}

Buffer *buffer_find(const void *handle)
{
    Buffer *buffer = table_find(&buffer_table, handle);
    if (buffer == NULL) {
        session_unwatched("memory objects other than plain buffers");
    }
    return buffer;
}

Region buffer_whole(const Buffer *buffer)
{
    return region_run(0, buffer->size);
}

Use *uses_add_buffer(Uses *uses, Buffer *buffer, Region bytes, bool writes)
{
    bytes.start += buffer->offset;
    const Use use = {.buffer = buffer_hold(buffer),
                     .access = {.writes = writes,
                                .bytes = bytes,
                                .object = region_run(buffer->offset, buffer->size),
                                .buffer = buffer->origin.number,
                                .parent = buffer->parent->origin.number}};
    ARRAY_PUSH(*uses, use);
    return &uses->items[uses->count - 1];
}

void uses_add_handle(Uses *uses, const void *handle, const Region *bytes, bool writes)
{
    Buffer *buffer = buffer_find(handle);
    if (buffer != NULL) {
        uses_add_buffer(uses, buffer, bytes != NULL ? *bytes : buffer_whole(buffer), writes);
    }
}

void uses_add_host(Uses *uses, const void *base, Region bytes, bool writes)
{
    bytes.start += (uintptr_t)base;
    const Use use = {.access = {.writes = writes, .bytes = bytes, .object = bytes}};
    ARRAY_PUSH(*uses, use);
}

void uses_add_all(Uses *uses, const Uses *other)
{
    for (size_t i = 0; i < other->count; i++) {
        buffer_hold(other->items[i].buffer);
        ARRAY_PUSH(*uses, other->items[i]);
    }
}

void uses_free(Uses *uses)
{
    for (size_t i = 0; i < uses->count; i++) {
        buffer_drop(uses->items[i].buffer);
    }
    free(uses->items);
    *uses = (Uses){0};
}

void event_add(const void *handle, Command *command)
{
    Event *event = allocate(sizeof *event);
    event->command = command_hold(command);
    table_add(&event_table, &event->object, handle);
}

static ARRAY(const void *) leaked;

static void collect(const void *node, VISIT visit, int depth)
{
    (void)depth;
    if (visit == postorder || visit == leaf) {
        ARRAY_PUSH(leaked, *(const void *const *)node);
    }
}

static int compare_numbers(const Origin *a, const Origin *b)
{
    return (a->number > b->number) - (a->number < b->number);
}

static int compare_events(const void *a, const void *b)
{
    return compare_numbers(&(*(const Event *const *)a)->command->origin,
                           &(*(const Event *const *)b)->command->origin);
}

static int compare_buffers(const void *a, const void *b)
{
    return compare_numbers(&(*(const Buffer *const *)a)->origin,
                           &(*(const Buffer *const *)b)->origin);
}

/* In order of creation, so that the report does not depend on addresses. */
static void list_leaks(const Table *table, int (*compare)(const void *, const void *))
{
    leaked.count = 0;
    twalk(table->root, collect);
    if (leaked.count != 0) {
        qsort(leaked.items, leaked.count, sizeof *leaked.items, compare);
    }
}

static void report_leaks(int status, void *unused)
{
    (void)status;
    (void)unused;
    if (!session_is_ours()) {
        return;
    }
    model_lock();
    list_leaks(&event_table, compare_events);
    for (size_t i = 0; i < leaked.count; i++) {
        finding_leaked_event(leaked.items[i]);
    }
    list_leaks(&buffer_table, compare_buffers);
    for (size_t i = 0; i < leaked.count; i++) {
        finding_leaked_buffer(leaked.items[i]);
    }
    model_unlock();
    session_report()->processes_exited++;
}

/* Registered this early, and not with atexit, it runs after the destructors of all libraries. */
__attribute__((constructor)) static void watch_exit(void)
{
    on_exit(report_leaks, NULL);
}
