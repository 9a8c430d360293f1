#include "user_work.h"

#include "relay.cl.h"

static halo_context *unordered_contexts[MAX_TEST_PARTS + 1];

static bool has_unordered_queues(cl_device_id device)
{
    cl_command_queue_properties properties = 0;
    assert_cl(
        clGetDeviceInfo(device, CL_DEVICE_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    return (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
}

cl_command_queue create_queue(cl_context context, cl_device_id device, bool out_of_order)
{
    if (out_of_order && !has_unordered_queues(device)) {
        skip_because("a device has no out-of-order queues");
    }
    cl_int code = CL_SUCCESS;
    cl_command_queue queue = clCreateCommandQueue(
        context, device, out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0, &code);
    assert_cl(code);
    return queue;
}

halo_context *context_on_out_of_order_queues(uint32_t part_count, uint32_t queue_count)
{
    assert_in_range(part_count, queue_count, MAX_TEST_PARTS);
    cl_command_queue queues[MAX_TEST_PARTS] = {NULL};
    for (uint32_t part = 0; part < part_count; part++) {
        const halo_part_info info = part_of(shared_context(part_count), part);
        queues[part] = part < queue_count ? create_queue(info.context, info.device, true)
                                          : queues[part - queue_count];
    }
    const halo_context_desc desc = {
        .struct_size = sizeof desc, .part_count = part_count, .queues = queues};
    halo_context *context = NULL;
    assert_ok(halo_context_create(&context, &desc));
    for (uint32_t i = 0; i < queue_count; i++) {
        assert_cl(clReleaseCommandQueue(queues[i]));
    }
    return context;
}

halo_context *unordered_context(uint32_t part_count)
{
    assert_in_range(part_count, 1, MAX_TEST_PARTS);
    if (unordered_contexts[part_count] == NULL) {
        unordered_contexts[part_count] = context_on_out_of_order_queues(part_count, part_count);
    }
    return unordered_contexts[part_count];
}

int release_all_contexts(void **state)
{
    for (uint32_t i = 0; i < COUNT_OF(unordered_contexts); i++) {
        halo_context_destroy(unordered_contexts[i]);
        unordered_contexts[i] = NULL;
    }
    return release_shared_contexts(state);
}

cl_mem create_buffer(const halo_context *context, uint32_t part, uint64_t bytes,
                     const void *contents)
{
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != NULL ? CL_MEM_COPY_HOST_PTR : 0);
    cl_int code = CL_SUCCESS;
    cl_mem buffer =
        clCreateBuffer(part_of(context, part).context, flags, bytes, (void *)contents, &code);
    assert_cl(code);
    return buffer;
}

user_work user_work_open(halo_context *context, ordering order)
{
    const halo_context_info info = context_info_of(context);
    assert_in_range(info.part_count, 1, MAX_TEST_PARTS);
    user_work work = {.context = context, .ordering = order, .part_count = info.part_count};
    for (uint32_t part = 0; part < work.part_count; part++) {
        const halo_part_info own = part_of(context, part);
        work.queue[part] =
            order == BY_OTHER_QUEUE ? create_queue(own.context, own.device, false) : own.queue;
    }
    return work;
}

static void drop_event(cl_event *event)
{
    if (*event != NULL) {
        assert_cl(clReleaseEvent(*event));
        *event = NULL;
    }
}

typedef struct wait_list {
    cl_uint count;
    cl_event events[2];
} wait_list;

static wait_list next_waits(const user_work *work, uint32_t part)
{
    wait_list waits = {0};
    if (work->last[part] != NULL) {
        waits.events[waits.count++] = work->last[part];
    }
    if (work->done[part] != NULL) {
        waits.events[waits.count++] = work->done[part];
    }
    return waits;
}

static const cl_event *events_of(const wait_list *waits)
{
    return waits->count > 0 ? waits->events : NULL;
}

static void advance(user_work *work, uint32_t part, cl_event event)
{
    drop_event(&work->last[part]);
    drop_event(&work->done[part]);
    work->last[part] = event;
}

void user_write(user_work *work, uint32_t part, cl_mem buffer, uint64_t bytes, const void *from)
{
    const wait_list waits = next_waits(work, part);
    cl_event event = NULL;
    assert_cl(clEnqueueWriteBuffer(work->queue[part], buffer, CL_FALSE, 0, bytes, from, waits.count,
                                   events_of(&waits), &event));
    advance(work, part, event);
}

void user_read(user_work *work, uint32_t part, cl_mem buffer, uint64_t bytes, void *to)
{
    const wait_list waits = next_waits(work, part);
    cl_event event = NULL;
    assert_cl(clEnqueueReadBuffer(work->queue[part], buffer, CL_FALSE, 0, bytes, to, waits.count,
                                  events_of(&waits), &event));
    advance(work, part, event);
}

static cl_kernel relay_kernel(user_work *work, uint32_t part)
{
    if (work->relay[part] == NULL) {
        cl_program program = NULL;
        assert_ok(halo_context_build(work->context, part, relay_cl, NULL, &program));
        cl_int code = CL_SUCCESS;
        work->relay[part] = clCreateKernel(program, "relay", &code);
        assert_cl(code);
        assert_cl(clReleaseProgram(program));
    }
    return work->relay[part];
}

void user_relay(user_work *work, uint32_t part, relay job)
{
    cl_kernel kernel = relay_kernel(work, part);
    assert_cl(clSetKernelArg(kernel, 0, sizeof job.from, &job.from));
    assert_cl(clSetKernelArg(kernel, 1, sizeof job.to, &job.to));
    assert_cl(clSetKernelArg(kernel, 2, sizeof job.to_offset, &job.to_offset));
    assert_cl(clSetKernelArg(kernel, 3, sizeof job.bytes, &job.bytes));
    assert_cl(clSetKernelArg(kernel, 4, sizeof job.add, &job.add));
    assert_cl(clSetKernelArg(kernel, 5, sizeof job.delay, &job.delay));
    const size_t items = 16;
    const wait_list waits = next_waits(work, part);
    cl_event event = NULL;
    assert_cl(clEnqueueNDRangeKernel(work->queue[part], kernel, 1, NULL, &items, &items,
                                     waits.count, events_of(&waits), &event));
    advance(work, part, event);
}

const cl_event *user_after(user_work *work)
{
    return work->ordering == BY_QUEUE ? NULL : work->last;
}

cl_event *user_done(user_work *work)
{
    for (uint32_t part = 0; part < work->part_count; part++) {
        drop_event(&work->done[part]);
    }
    return work->ordering == BY_QUEUE ? NULL : work->done;
}

void user_work_close(user_work *work)
{
    for (uint32_t part = 0; part < work->part_count; part++) {
        if (work->last[part] != NULL) {
            assert_cl(clWaitForEvents(1, &work->last[part]));
        }
        advance(work, part, NULL);
        if (work->relay[part] != NULL) {
            assert_cl(clReleaseKernel(work->relay[part]));
        }
        if (work->ordering == BY_OTHER_QUEUE) {
            assert_cl(clReleaseCommandQueue(work->queue[part]));
        }
    }
}
