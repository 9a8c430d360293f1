/* Which bytes a command uses, mappings, and lifetimes. */
#include "../owner.h"
#include "scenario.h"

#include <string.h>

static void migration(void)
{
    cl_event consumed = download(first, shared, host, BYTES, NULL);
    migrate(second, shared, 0, unless_faulty(consumed));
}

static void sub_buffers(void)
{
    cl_mem low = new_sub_buffer(shared, 0, BYTES / 2 + (faulty ? sizeof(cl_int) : 0));
    cl_mem high = new_sub_buffer(shared, BYTES / 2, BYTES / 2);
    fill(first, low, 1, NULL);
    fill(second, high, 2, NULL);
}

static void parent_buffer(void)
{
    cl_event written = fill(first, new_sub_buffer(shared, BYTES / 2, BYTES / 2), 1, NULL);
    download(second, shared, host, BYTES, unless_faulty(written));
}

/* Fine within one queue, but not across two. */
static void disjoint_bytes(void)
{
    cl_command_queue queue = new_queue(context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    OK(clEnqueueWriteBuffer(queue, shared, CL_FALSE, 0, 8, host, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(faulty ? second : queue, shared, CL_FALSE, 8, 8, host, 0, NULL, NULL));
}

static void copy(void)
{
    OK(clEnqueueCopyBuffer(first, shared, other, 0, 0, BYTES, 0, NULL, NULL));
    download(second, faulty ? other : shared, host, BYTES, NULL);
}

static void rect_copy(void)
{
    const size_t origin[] = {0, 0, 0};
    const size_t extent[] = {16, 4, 2};
    OK(clEnqueueCopyBufferRect(first, shared, other, origin, origin, extent, 0, 0, 0, 0, 0, NULL,
                               NULL));
    download(second, faulty ? other : shared, host, BYTES, NULL);
}

/* Two blocks whose rows interleave in one host array. */
static void host_rects(void)
{
    const size_t zero[] = {0, 0, 0};
    const size_t beside[] = {faulty ? 15 : 16, 0, 0};
    const size_t extent[] = {16, 4, 2};
    OK(clEnqueueReadBufferRect(first, shared, CL_FALSE, zero, zero, extent, 0, 0, 32, 256, host, 0,
                               NULL, NULL));
    OK(clEnqueueWriteBufferRect(second, other, CL_FALSE, zero, beside, extent, 0, 0, 32, 256, host,
                                0, NULL, NULL));
}

static void host_pointer_buffer(void)
{
    cl_event written = fill(first, new_buffer(context, CL_MEM_USE_HOST_PTR, host), 1, NULL);
    upload(second, other, host, BYTES, unless_faulty(written));
}

/* Both ways at once, through the two halves of one pinned buffer. */
static void staging(void)
{
    cl_mem pinned = new_buffer(context, CL_MEM_ALLOC_HOST_PTR, NULL);
    char *there = map(first, pinned, CL_MAP_READ | CL_MAP_WRITE);
    char *back = there + BYTES / 2 - faulty;
    cl_event sent = download(first, shared, there, BYTES / 2, NULL);
    cl_event returned = download(second, other, back, BYTES / 2, NULL);
    upload(first, shared, back, BYTES / 2, returned);
    unmap(first, pinned, there, upload(second, other, there, BYTES / 2, sent));
}

static void two_contexts(void)
{
    cl_context far = clCreateContext(NULL, 1, &devices[1], NULL, NULL, NULL);
    cl_mem pinned = new_buffer(context, CL_MEM_ALLOC_HOST_PTR, NULL);
    void *bytes = map(first, pinned, CL_MAP_READ | CL_MAP_WRITE);
    cl_event sent = download(first, shared, bytes, BYTES, NULL);
    if (!faulty) {
        await(sent);
    }
    await(upload(new_queue(far, devices[1], 0), new_buffer(far, 0, NULL), bytes, BYTES, NULL));
    unmap(first, pinned, bytes, NULL);
    OK(clReleaseContext(far));
}

static void early_unmap(void)
{
    cl_mem pinned = new_buffer(context, CL_MEM_ALLOC_HOST_PTR, NULL);
    void *bytes = map(first, pinned, CL_MAP_WRITE);
    unmap(first, pinned, bytes, unless_faulty(upload(second, other, bytes, BYTES, NULL)));
}

static void mapped_for_writing(void)
{
    void *bytes = map(first, shared, CL_MAP_WRITE_INVALIDATE_REGION);
    memset(bytes, 1, BYTES);
    if (faulty) {
        download(first, shared, host, BYTES, NULL);
    }
    unmap(first, shared, bytes, NULL);
    download(first, shared, host, BYTES, NULL);
}

static void mapped_for_reading(void)
{
    void *bytes = map(first, shared, CL_MAP_READ);
    void *again = map(second, shared, CL_MAP_READ);
    download(first, shared, host, BYTES, NULL);
    await(unmap(second, shared, again, NULL));
    if (faulty) {
        fill(first, shared, 1, NULL);
    }
    unmap(first, shared, bytes, NULL);
    fill(first, shared, 1, NULL);
}

static void after_unmap(void)
{
    cl_event unmapped = unmap(first, shared, map(first, shared, CL_MAP_WRITE), NULL);
    download(second, shared, host, BYTES, unless_faulty(unmapped));
}

static void event_references(void)
{
    cl_event event = marker(first, NULL);
    for (int i = 0; i < 100; i++) {
        OK(clRetainEvent(event));
    }
    for (int i = faulty; i < 100; i++) {
        OK(clReleaseEvent(event));
    }
}

static void buffer_references(void)
{
    OK(clRetainMemObject(other));
    if (!faulty) {
        OK(clReleaseMemObject(other));
    }
}

/* Two objects of a library, made at two places, and a buffer of the program's own. */
static void library_objects(void)
{
    Owner one = {0};
    Owner another = {0};
    owner_add_buffer(&one, context);
    owner_add_buffer(&another, context);
    owner_add_event(&another, first);
    if (!faulty) {
        owner_destroy(&one);
        owner_destroy(&another);
    }
    buffer_references();
}

static void released_in_flight(void)
{
    cl_command_queue queue = clCreateCommandQueue(context, devices[0], 0, NULL);
    cl_mem scratch = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    cl_event gate = new_user_event();
    fill(queue, scratch, 1, gate);
    cl_event *copied = new_event();
    OK(clEnqueueCopyBuffer(queue, scratch, shared, 0, 0, BYTES, 0, NULL, copied));
    OK(clReleaseMemObject(scratch));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clReleaseCommandQueue(queue));
    download(second, shared, host, BYTES, unless_faulty(*copied));
}

/* A refused call is no command: it neither races nor orders. */
static void refused_calls(void)
{
    cl_event written = fill(first, shared, 1, NULL);
    OK(clEnqueueReadBuffer(first, shared, CL_TRUE, BYTES, BYTES, host, 0, NULL, NULL) ==
       CL_SUCCESS);
    OK(clEnqueueWriteBuffer(second, shared, CL_FALSE, 0, BYTES, host, 1, NULL, NULL) == CL_SUCCESS);
    OK(clEnqueueReadBufferRect(second, shared, CL_FALSE, NULL, NULL, NULL, 0, 0, 0, 0, host, 0,
                               NULL, NULL) == CL_SUCCESS);
    OK(clEnqueueMarkerWithWaitList(NULL, 0, NULL, NULL) == CL_SUCCESS);
    download(second, shared, host, BYTES, unless_faulty(written));
}

const Scenario memory_scenarios[] = {{"migration", migration},
                                     {"sub_buffers", sub_buffers},
                                     {"parent_buffer", parent_buffer},
                                     {"disjoint_bytes", disjoint_bytes},
                                     {"copy", copy},
                                     {"rect_copy", rect_copy},
                                     {"host_rects", host_rects},
                                     {"host_pointer_buffer", host_pointer_buffer},
                                     {"staging", staging},
                                     {"two_contexts", two_contexts},
                                     {"early_unmap", early_unmap},
                                     {"mapped_for_writing", mapped_for_writing},
                                     {"mapped_for_reading", mapped_for_reading},
                                     {"after_unmap", after_unmap},
                                     {"event_references", event_references},
                                     {"buffer_references", buffer_references},
                                     {"library_objects", library_objects},
                                     {"released_in_flight", released_in_flight},
                                     {"refused_calls", refused_calls},
                                     {NULL, NULL}};
