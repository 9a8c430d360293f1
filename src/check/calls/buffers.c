/* Creating, mapping and migrating buffers. */
#include "calls.h"

cl_mem buffer_created(cl_mem handle, Origin origin, cl_mem_flags flags, size_t size, void *host)
{
    if (handle != NULL) {
        const void *program_site = site_in_program(origin.site);
        model_lock();
        Buffer *buffer = buffer_add(handle, origin, NULL, 0, size);
        buffer->program_site = program_site;
        buffer->read_only = (flags & CL_MEM_READ_ONLY) != 0;
        buffer->host_memory = (flags & CL_MEM_USE_HOST_PTR) != 0 ? host : NULL;
        buffer->has_first_contents = host != NULL;
        buffer->host_resident = (flags & MEM_HOST_RESIDENT) != 0;
        model_unlock();
    }
    return handle;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *error)
{
    return buffer_created(FORWARD(clCreateBuffer)(context, flags, size, host, error),
                          ORIGIN(clCreateBuffer), flags, size, host);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties,
                                    cl_mem_flags flags, size_t size, void *host, cl_int *error)
{
    return buffer_created(
        FORWARD(clCreateBufferWithProperties)(context, properties, flags, size, host, error),
        ORIGIN(clCreateBufferWithProperties), flags, size, host);
}

cl_mem clCreateSubBuffer(cl_mem whole, cl_mem_flags flags, cl_buffer_create_type type,
                         const void *info, cl_int *error)
{
    cl_mem handle = FORWARD(clCreateSubBuffer)(whole, flags, type, info, error);
    const Origin origin = ORIGIN(clCreateSubBuffer);
    const void *program_site = site_in_program(origin.site);
    model_lock();
    Buffer *parent = handle != NULL ? buffer_find(whole) : NULL;
    if (parent != NULL && type == CL_BUFFER_CREATE_TYPE_REGION) {
        const cl_buffer_region *region = info;
        Buffer *buffer = buffer_add(handle, origin, parent, region->origin, region->size);
        buffer->program_site = program_site;
        buffer->read_only = parent->read_only || (flags & CL_MEM_READ_ONLY) != 0;
    }
    model_unlock();
    return handle;
}

cl_int clRetainMemObject(cl_mem handle)
{
    return retained(&buffer_table, handle, FORWARD(clRetainMemObject)(handle));
}

cl_int clReleaseMemObject(cl_mem handle)
{
    model_lock();
    buffer_drop(table_release(&buffer_table, handle));
    model_unlock();
    return FORWARD(clReleaseMemObject)(handle);
}

static void add_map(Uses *uses, Buffer *buffer, Region bytes, cl_map_flags flags,
                    const void *pointer)
{
    static uint64_t created;
    Use *use = uses_add_buffer(uses, buffer, bytes, flags != CL_MAP_READ);
    use->discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    use->access.role = ROLE_MAP;
    use->mapping = ++created;
    const Mapping mapping = {.id = use->mapping, .pointer = pointer, .access = use->access};
    ARRAY_PUSH(buffer->parent->mappings, mapping);
}

static void add_unmap(Uses *uses, Buffer *buffer, const void *pointer)
{
    for (size_t i = 0; i < buffer->parent->mappings.count; i++) {
        Mapping *mapping = &buffer->parent->mappings.items[i];
        if (!mapping->ending && mapping->pointer == pointer &&
            mapping->access.buffer == buffer->origin.number) {
            Use use = {.buffer = buffer_hold(buffer), mapping->access, mapping->id};
            use.access.role = ROLE_UNMAP;
            ARRAY_PUSH(*uses, use);
            mapping->ending = true;
            return;
        }
    }
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t size, cl_uint wait_count,
                         const cl_event *waits, cl_event *event, cl_int *error)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueMapBuffer), queue, blocks_if(blocking), wait_count,
                                 waits, event);
    cl_int status = CL_SUCCESS;
    void *pointer = FORWARD(clEnqueueMapBuffer)(queue, handle, blocking, flags, offset, size,
                                                call.wait_count, call.waits, event, &status);
    Uses *uses = enqueue_accepted(&call, status);
    Buffer *buffer = uses != NULL ? buffer_find(handle) : NULL;
    if (buffer != NULL) {
        add_map(uses, buffer, region_run(offset, size), flags, pointer);
    }
    enqueue_end(&call);
    if (error != NULL) {
        *error = status;
    }
    return pointer;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void *pointer,
                               cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    Enqueue call =
        enqueue_begin(ORIGIN(clEnqueueUnmapMemObject), queue, 0, wait_count, waits, event);
    Uses *uses =
        enqueue_accepted(&call, FORWARD(clEnqueueUnmapMemObject)(
                                    queue, handle, pointer, call.wait_count, call.waits, event));
    Buffer *buffer = uses != NULL ? buffer_find(handle) : NULL;
    if (buffer != NULL) {
        add_unmap(uses, buffer, pointer);
    }
    return enqueue_end(&call);
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *handles,
                                  cl_mem_migration_flags flags, cl_uint wait_count,
                                  const cl_event *waits, cl_event *event)
{
    const bool fragile = shuffle_breaks_migrations(queue);
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueMigrateMemObjects), queue,
                                 fragile ? ENQUEUE_NO_GATE : 0, wait_count, waits, event);
    if ((flags & ~(cl_mem_migration_flags)CL_MIGRATE_MEM_OBJECT_HOST) ==
        CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) {
        shuffle_overwrite(&call, queue, count, handles);
    }
    if (fragile) {
        shuffle_outwait_gates(&call, queue);
    }
    Uses *uses = enqueue_accepted(&call, FORWARD(clEnqueueMigrateMemObjects)(queue, count, handles,
                                                                             flags, call.wait_count,
                                                                             call.waits, event));
    for (cl_uint i = 0; uses != NULL && i < count; i++) {
        Buffer *buffer = buffer_find(handles[i]);
        if (buffer != NULL) {
            Use *use = uses_add_buffer(uses, buffer, buffer_whole(buffer), true);
            use->discards = (flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) != 0;
            use->to_host = (flags & CL_MIGRATE_MEM_OBJECT_HOST) != 0;
        }
    }
    return enqueue_end(&call);
}
