/* The commands that move bytes. */
#include "layer.h"

typedef struct Mapping {
    struct Mapping *next; /* the one mapped before */
    cl_context context;
    cl_uint device;
    cl_mem handle, mapped; /* what the program named, and what PoCL mapped for it */
    uintptr_t address;
    size_t size;
} Mapping;

static Mapping *mappings;

/* Looks the host pointer of a read or write up among the mappings, as the drivers do. AMD's keeps
 * a list per device. Intel's keeps one per context, and takes the first match on any device. */
static Command begin_transfer(Word kind, cl_command_queue queue, const void *host, EVENT_PARAMETERS)
{
    Command command = command_begin(kind, queue, EVENTS);
    uint32_t mapped_on = 0;
    cl_uint first_in_context = command.device;
    pthread_mutex_lock(&lock);
    for (const Mapping *mapping = mappings; mapping != NULL; mapping = mapping->next) {
        if ((uintptr_t)host - mapping->address < mapping->size) {
            mapped_on |= 1U << mapping->device;
            first_in_context =
                mapping->context == command.context ? mapping->device : first_in_context;
        }
    }
    pthread_mutex_unlock(&lock);
    if (driver == INTEL && first_in_context != command.device) {
        fault(command.device, "the host pointer of a read or write was mapped on another device");
        command.fate = CORRUPT;
    } else if (mapped_on == 0) {
        counts[PAGEABLE][command.device]++;
    } else if ((mapped_on >> command.device & 1) == 0 && (driver == AMD || driver == INTEL)) {
        counts[REPINNED][command.device]++;
    }
    return command;
}

static cl_int sabotage_transfer(const Command *command, cl_bool blocking, cl_mem buffer,
                                size_t offset, size_t size)
{
    const cl_int status = command_sabotage(command, buffer, offset, size);
    return status == CL_SUCCESS && blocking ? pocl.clFinish(command->queue) : status;
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENT_PARAMETERS)
{
    const Command command = begin_transfer(READ, queue, host, EVENTS);
    buffer = buffer_use(&command, buffer);
    return command.fate != RUN
               ? sabotage_transfer(&command, blocking, NULL, 0, 0)
               : command_end(&command, pocl.clEnqueueReadBuffer(queue, buffer, blocking, offset,
                                                                size, host, EVENTS));
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENT_PARAMETERS)
{
    const Command command = begin_transfer(WRITE, queue, host, EVENTS);
    buffer = buffer_use(&command, buffer);
    return command.fate != RUN
               ? sabotage_transfer(&command, blocking, buffer, offset, size)
               : command_end(&command, pocl.clEnqueueWriteBuffer(queue, buffer, blocking, offset,
                                                                 size, host, EVENTS));
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, EVENT_PARAMETERS)
{
    const Command command = command_begin(COPY, queue, EVENTS);
    from = buffer_use(&command, from);
    to = buffer_use(&command, to);
    return command.fate != RUN
               ? command_sabotage(&command, to, to_offset, size)
               : command_end(&command, pocl.clEnqueueCopyBuffer(queue, from, to, from_offset,
                                                                to_offset, size, EVENTS));
}

#define RECT_PARAMETERS                                                                            \
    const size_t *origin_a, const size_t *origin_b, const size_t *region, size_t row_a,            \
        size_t slice_a, size_t row_b, size_t slice_b
#define RECT origin_a, origin_b, region, row_a, slice_a, row_b, slice_b

static cl_int read_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECT_PARAMETERS,
                        void *host, EVENT_PARAMETERS)
{
    const Command command = begin_transfer(READ, queue, host, EVENTS);
    buffer = buffer_use(&command, buffer);
    return command.fate != RUN
               ? sabotage_transfer(&command, blocking, NULL, 0, 0)
               : command_end(&command, pocl.clEnqueueReadBufferRect(queue, buffer, blocking, RECT,
                                                                    host, EVENTS));
}

static cl_int write_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECT_PARAMETERS,
                         const void *host, EVENT_PARAMETERS)
{
    const Command command = begin_transfer(WRITE, queue, host, EVENTS);
    cl_mem used = buffer_use(&command, buffer);
    return command.fate != RUN
               ? sabotage_transfer(&command, blocking, used, 0, buffer_size(buffer))
               : command_end(&command, pocl.clEnqueueWriteBufferRect(queue, used, blocking, RECT,
                                                                     host, EVENTS));
}

static cl_int copy_rect(cl_command_queue queue, cl_mem from, cl_mem to, RECT_PARAMETERS,
                        EVENT_PARAMETERS)
{
    const Command command = command_begin(COPY, queue, EVENTS);
    from = buffer_use(&command, from);
    cl_mem used = buffer_use(&command, to);
    return command.fate != RUN
               ? command_sabotage(&command, used, 0, buffer_size(to))
               : command_end(&command,
                             pocl.clEnqueueCopyBufferRect(queue, from, used, RECT, EVENTS));
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                          size_t pattern_size, size_t offset, size_t size, EVENT_PARAMETERS)
{
    const Command command = command_begin(ENQUEUE, queue, EVENTS);
    buffer = buffer_use(&command, buffer);
    return command.fate != RUN
               ? command_sabotage(&command, buffer, offset, size)
               : command_end(&command,
                             pocl.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset,
                                                      size, EVENTS));
}

static void *map_buffer(cl_command_queue queue, cl_mem handle, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, EVENT_PARAMETERS, cl_int *error)
{
    const Command command = command_begin(MAP, queue, EVENTS);
    cl_mem mapped = buffer_use(&command, handle);
    if (command.fate == RUN) {
        pocl.clRetainMemObject(mapped);
    } else {
        mapped = junk_buffer(command.context, buffer_size(handle));
    }
    cl_int status = CL_OUT_OF_RESOURCES;
    void *host = NULL;
    if (command.fate != FAIL && driver == NVIDIA && buffer_is_host_resident(handle) && !blocking) {
        cl_command_queue idle = idle_queue(command.context, command.device);
        host = pocl.clEnqueueMapBuffer(idle, mapped, CL_TRUE, flags, offset, size, 0, NULL, event,
                                       &status);
        pocl.clReleaseCommandQueue(idle);
    } else if (command.fate != FAIL) {
        host =
            pocl.clEnqueueMapBuffer(queue, mapped, blocking, flags, offset, size, EVENTS, &status);
        command_end(&command, status);
    }
    if (host == NULL) {
        pocl.clReleaseMemObject(mapped);
    } else {
        Mapping *mapping = allocate(sizeof *mapping);
        pthread_mutex_lock(&lock);
        *mapping = (Mapping){
            mappings, command.context, command.device, handle, mapped, (uintptr_t)host, size};
        mappings = mapping;
        pthread_mutex_unlock(&lock);
    }
    answer(&status, sizeof status, sizeof status, error, NULL);
    return host;
}

static cl_int unmap_buffer(cl_command_queue queue, cl_mem handle, void *host, EVENT_PARAMETERS)
{
    const Command command = command_begin(ENQUEUE, queue, EVENTS);
    if (command.fate == FAIL) {
        return CL_OUT_OF_RESOURCES;
    }
    pthread_mutex_lock(&lock);
    Mapping **link = &mappings;
    while (*link != NULL && ((*link)->handle != handle || (*link)->address != (uintptr_t)host)) {
        link = &(*link)->next;
    }
    Mapping *mapping = *link;
    *link = mapping != NULL ? mapping->next : NULL;
    pthread_mutex_unlock(&lock);
    if (mapping == NULL) {
        return CL_INVALID_VALUE;
    }
    const cl_int status = pocl.clEnqueueUnmapMemObject(queue, mapping->mapped, host, EVENTS);
    pocl.clReleaseMemObject(mapping->mapped);
    free(mapping);
    return command_end(&command, status);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *buffers,
                      cl_mem_migration_flags flags, EVENT_PARAMETERS)
{
    const bool discards = (flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0;
    const Command command = command_begin(discards ? DISCARD : MIGRATE, queue, EVENTS);
    bool moves = count == 0 || buffers == NULL || (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
    for (cl_uint i = 0; command.fate != FAIL && buffers != NULL && i < count; i++) {
        moves |= !discards && buffer_would_move(buffers[i], command.device);
        cl_mem used = buffer_use(&command, buffers[i]);
        if (command.fate == CORRUPT) {
            Command fill = command;
            fill.event = NULL;
            command_sabotage(&fill, used, 0, buffer_size(buffers[i]));
        }
    }
    if (command.fate == CORRUPT) {
        return command_end(&command, pocl.clEnqueueMarkerWithWaitList(queue, 0, NULL, event));
    }
    if (command.fate != RUN) {
        return command_sabotage(&command, NULL, 0, 0);
    }
    if (driver != NVIDIA || moves) {
        return command_end(&command,
                           pocl.clEnqueueMigrateMemObjects(queue, count, buffers, flags, EVENTS));
    }
    if (command_is_behind_user_event(&command)) {
        fault(command.device, "a user event holds up a migration that has nothing to move");
        return CL_OUT_OF_RESOURCES;
    }
    cl_command_queue idle = idle_queue(command.context, command.device);
    const cl_int status = pocl.clEnqueueMarkerWithWaitList(idle, 0, NULL, event);
    pocl.clFinish(idle);
    pocl.clReleaseCommandQueue(idle);
    return status;
}

static cl_context context_of(cl_mem buffer)
{
    cl_context context = NULL;
    pocl.clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof context, &context, NULL);
    return context;
}

/* A PoCL buffer is host memory that stays where a map shows it, so any context can reach it. */
static char *memory_of(cl_mem buffer)
{
    cl_context context = context_of(buffer);
    cl_command_queue idle = idle_queue(context, (cl_uint)__builtin_ctz(devices_of(context)));
    char *memory =
        pocl.clEnqueueMapBuffer(idle, buffer, CL_TRUE, CL_MAP_READ, 0, 1, 0, NULL, NULL, NULL);
    pocl.clEnqueueUnmapMemObject(idle, buffer, memory, 0, NULL, NULL);
    pocl.clFinish(idle);
    pocl.clReleaseCommandQueue(idle);
    return memory;
}

static void release_buffer(cl_event event, cl_int status, void *buffer)
{
    (void)event;
    (void)status;
    pocl.clReleaseMemObject(buffer);
}

cl_int copy_between_peers(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, EVENT_PARAMETERS)
{
    const Command command = command_begin(PEER, queue, EVENTS);
    const bool pulls = context_of(to) == command.context;
    if (!pulls && context_of(from) != command.context) {
        return CL_INVALID_CONTEXT;
    }
    if (from_offset + size > buffer_size(from) || to_offset + size > buffer_size(to)) {
        return CL_INVALID_VALUE;
    }
    if (__builtin_popcount(devices_of(context_of(from))) != 1 ||
        __builtin_popcount(devices_of(context_of(to))) != 1) {
        fault(command.device, "a peer copy's buffer is in a context of several devices");
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    if (command.fate == FAIL || command.fate == SKIP) {
        return command_sabotage(&command, NULL, 0, 0);
    }
    from = command.fate == CORRUPT ? junk_buffer(context_of(from), buffer_size(from)) : from;
    cl_mem near = pulls ? to : from;
    cl_mem far = pulls ? from : to;
    cl_uint count = 0;
    cl_event *bridged = bridge_waits(&command, NULL, &count);
    cl_event done = NULL;
    const cl_int status = pulls ? pocl.clEnqueueWriteBuffer(queue, near, CL_FALSE, to_offset, size,
                                                            memory_of(far) + from_offset, count,
                                                            count > 0 ? bridged : NULL, &done)
                                : pocl.clEnqueueReadBuffer(queue, near, CL_FALSE, from_offset, size,
                                                           memory_of(far) + to_offset, count,
                                                           count > 0 ? bridged : NULL, &done);
    release_waits(bridged);
    if (status == CL_SUCCESS) {
        pocl.clRetainMemObject(far);
        pocl.clSetEventCallback(done, CL_COMPLETE, release_buffer, far);
        answer(&done, sizeof done, sizeof done, event, NULL);
        if (event == NULL) {
            pocl.clReleaseEvent(done);
        }
    }
    if (command.fate == CORRUPT) {
        pocl.clReleaseMemObject(from);
    }
    return command_end(&command, status);
}

void replace_command_calls(cl_icd_dispatch *calls)
{
    calls->clEnqueueReadBuffer = read_buffer;
    calls->clEnqueueWriteBuffer = write_buffer;
    calls->clEnqueueCopyBuffer = copy_buffer;
    calls->clEnqueueReadBufferRect = read_rect;
    calls->clEnqueueWriteBufferRect = write_rect;
    calls->clEnqueueCopyBufferRect = copy_rect;
    calls->clEnqueueFillBuffer = fill_buffer;
    calls->clEnqueueMapBuffer = map_buffer;
    calls->clEnqueueUnmapMemObject = unmap_buffer;
    calls->clEnqueueMigrateMemObjects = migrate;
}
