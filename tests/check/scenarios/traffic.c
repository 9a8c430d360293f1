/* Scenarios for --traffic. `shared` and `other` start with the host's contents. */
#include "scenario.h"

enum {
    HALF = BYTES / 2
};

static cl_mem filled_on_first(void)
{
    cl_mem buffer = new_buffer(context, 0, NULL);
    await(fill(first, buffer, 1, NULL));
    return buffer;
}

/* Two devices take turns with a field. The faulty version leaves it to the driver to move it. */
static void ping_pong(void)
{
    cl_mem field = filled_on_first();
    cl_kernel produce = new_kernel("produce", field, NULL);
    cl_kernel consume = new_kernel("consume_writable", field, new_buffer(context, 0, NULL));
    for (int step = 0; step < 10; step++) {
        cl_event written = launch(first, produce, NULL);
        await(launch(second, consume, faulty ? written : migrate(second, field, 0, written)));
        if (!faulty) {
            await(migrate(first, field, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, NULL));
        }
    }
}

static void shared_table(void)
{
    cl_mem table = filled_on_first();
    for (int step = 0; step < 3; step++) {
        await(launch(first, new_kernel("consume", table, shared), NULL));
        await(launch(second, new_kernel("consume", table, other), NULL));
    }
}

static void halves(void)
{
    cl_mem whole = filled_on_first();
    await(fill(second, new_sub_buffer(whole, HALF, HALF), 2, NULL));
    await(download(first, new_sub_buffer(whole, 0, HALF), host, 8, NULL));
    await(download(first, whole, host, 8, NULL));
}

static void small_transfers(void)
{
    cl_mem target = new_buffer(context, 0, NULL);
    OK(clEnqueueCopyBuffer(second, filled_on_first(), target, 0, 0, 16, 0, NULL, NULL));
    OK(clFinish(second));
    await(upload(first, target, host, 4, NULL));
}

static void through_the_host(void)
{
    cl_mem buffer = filled_on_first();
    await(unmap(first, buffer, map(first, buffer, CL_MAP_READ), NULL));
    await(unmap(second, buffer, map(second, buffer, CL_MAP_WRITE_INVALIDATE_REGION), NULL));
    await(migrate(second, buffer, CL_MIGRATE_MEM_OBJECT_HOST, NULL));
    await(launch(first, new_kernel("produce", buffer, NULL), NULL));
}

static void host_resident(void)
{
    cl_mem (*create)(cl_context, cl_mem_flags, cl_bitfield, size_t, void *, cl_int *) = NULL;
    fetch("clCreateBufferNV", &create);
    cl_mem buffer = create(context, 0, 1, BYTES, NULL, NULL);
    await(launch(first, new_kernel("produce", buffer, NULL), NULL));
    await(launch(second, new_kernel("consume", buffer, new_buffer(context, 0, NULL)), NULL));
    await(download(second, buffer, host, BYTES, NULL));
    OK(clReleaseMemObject(buffer));
}

static void peer_copy(void)
{
    __typeof__(&clEnqueueCopyBuffer) copy = NULL;
    fetch("clEnqueueCopyBufferP2PAMD", &copy);
    cl_command_queue queues[2];
    cl_mem buffers[2];
    for (int i = 0; i < 2; i++) {
        cl_context own = clCreateContext(NULL, 1, &devices[i], NULL, NULL, NULL);
        queues[i] = new_queue(own, devices[i], 0);
        buffers[i] = new_buffer(own, 0, NULL);
        OK(clReleaseContext(own));
    }
    cl_event written = unless_faulty(fill(queues[0], buffers[0], 1, NULL));
    OK(copy(queues[1], buffers[0], buffers[1], 0, 0, HALF, WAIT_LIST(written), NULL));
    await(download(queues[1], buffers[1], host, 8, NULL));
}

const Scenario traffic_scenarios[] = {{"ping_pong", ping_pong},
                                      {"shared_table", shared_table},
                                      {"halves", halves},
                                      {"small_transfers", small_transfers},
                                      {"through_the_host", through_the_host},
                                      {"host_resident", host_resident},
                                      {"peer_copy", peer_copy},
                                      {NULL, NULL}};
