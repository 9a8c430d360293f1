/* cl_khr_command_buffer. A replay is one command that uses all that was recorded.
 *
 * The types are spelt out because the extension's header differs from release to release. */
#include "calls.h"

#include <stdlib.h>

typedef struct {
    Object object;
    cl_platform_id platform;
    cl_command_queue queue;
    bool has_properties; /* from version 0.9.5, in every recording call */
    Uses uses;
} Recording;

static Table recording_table;

static Recording *find_recording(const void *handle)
{
    model_lock();
    Recording *recording = table_find(&recording_table, handle);
    model_unlock();
    return recording;
}

static Function real_function(const void *handle, Call call)
{
    const Recording *recording = find_recording(handle);
    return extension_function(recording != NULL ? recording->platform : NULL, call);
}

#define FORWARD_AS(wrapper, name, handle)                                                          \
    ((__typeof__(&(wrapper)))real_function(handle, CALL_##name))

static bool takes_properties(cl_device_id device)
{
    size_t size = 0;
    REAL(clGetDeviceInfo)(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, 0, NULL, &size);
    cl_name_version *all = allocate(size);
    REAL(clGetDeviceInfo)(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, size, all, NULL);
    bool takes = false;
    for (size_t i = 0; i < size / sizeof *all; i++) {
        if (strcmp(all[i].name, "cl_khr_command_buffer") == 0) {
            takes = all[i].version >= CL_MAKE_VERSION(0, 9, 5);
        }
    }
    free(all);
    return takes;
}

static void *create(cl_uint count, const cl_command_queue *queues, const cl_properties *properties,
                    cl_int *error)
{
    cl_command_queue first = count != 0 && queues != NULL ? queues[0] : NULL;
    Queue *queue = queue_find(first);
    cl_device_id device = NULL;
    if (queue != NULL) {
        REAL(clGetCommandQueueInfo)(first, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    }
    cl_platform_id platform = device != NULL ? device_platform(device) : NULL;
    const Function real = extension_function(platform, CALL_clCreateCommandBufferKHR);
    void *handle = ((__typeof__(&create))real)(count, queues, properties, error);
    if (handle == NULL || queue == NULL) {
        return handle;
    }
    if (count > 1 || queue->out_of_order) {
        session_unwatched("the order inside command buffers for out-of-order or several queues");
    }
    Recording *recording = allocate(sizeof *recording);
    *recording = (Recording){
        .platform = platform, .queue = first, .has_properties = takes_properties(device)};
    model_lock();
    queue->object.retained++; /* a command buffer keeps its queue alive */
    table_add(&recording_table, &recording->object, handle);
    model_unlock();
    return handle;
}

static cl_int finalize(void *handle)
{
    return FORWARD_AS(finalize, clFinalizeCommandBufferKHR, handle)(handle);
}

static cl_int retain(void *handle)
{
    return retained(&recording_table, handle,
                    FORWARD_AS(retain, clRetainCommandBufferKHR, handle)(handle));
}

static cl_int release(void *handle)
{
    __typeof__(&release) real = FORWARD_AS(release, clReleaseCommandBufferKHR, handle);
    model_lock();
    Recording *recording = table_release(&recording_table, handle);
    if (recording != NULL) {
        uses_free(&recording->uses);
        queue_release(recording->queue);
        free(recording);
    }
    model_unlock();
    return real(handle);
}

static cl_int replay(cl_uint count, cl_command_queue *queues, void *handle, cl_uint wait_count,
                     const cl_event *waits, cl_event *event)
{
    const Recording *recording = find_recording(handle);
    cl_command_queue queue = recording != NULL ? recording->queue : NULL;
    if (count != 0 && queues != NULL) {
        queue = queues[0];
    }
    Enqueue call =
        enqueue_begin(ORIGIN(clEnqueueCommandBufferKHR), queue, 0, wait_count, waits, event);
    Uses *uses =
        enqueue_accepted(&call, FORWARD_AS(replay, clEnqueueCommandBufferKHR, handle)(
                                    count, queues, handle, call.wait_count, call.waits, event));
    if (uses != NULL && recording != NULL) {
        uses_add_all(uses, &recording->uses);
    }
    return enqueue_end(&call);
}

static cl_int record_kernel(void *handle, cl_command_queue queue, const cl_properties *properties,
                            cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                            const size_t *global, const size_t *local, cl_uint wait_count,
                            const cl_uint *waits, cl_uint *sync_point, void **mutable_handle)
{
    const cl_int status = FORWARD_AS(record_kernel, clCommandNDRangeKernelKHR, handle)(
        handle, queue, properties, kernel, dimensions, offset, global, local, wait_count, waits,
        sync_point, mutable_handle);
    Recording *recording = find_recording(handle);
    if (status == CL_SUCCESS && recording != NULL) {
        model_lock();
        kernel_add_uses(&recording->uses, kernel);
        model_unlock();
    }
    return status;
}

/* The other recording calls have two signatures each. All their arguments are integers or
 * pointers, which Linux ABIs pass in one word each, so the longest list of words serves for all.
 * `a`, `b` and `c` follow the queue: the properties, if any, and then the buffers. */
#define WORD_PARAMETERS                                                                            \
    void *handle, void *queue, void *a, void *b, void *c, void *d, void *e, void *f, void *g,      \
        void *h, void *i, void *j, void *k, void *l, void *m, void *n
#define WORDS handle, queue, a, b, c, d, e, f, g, h, i, j, k, l, m, n

typedef enum {
    USES_NOTHING,
    USES_TARGET,
    USES_SOURCE_AND_TARGET
} Operands;

static cl_int record_words(Call call, Operands operands, WORD_PARAMETERS)
{
    const cl_int status = ((cl_int(*)(WORD_PARAMETERS))real_function(handle, call))(WORDS);
    Recording *recording = find_recording(handle);
    if (status == CL_SUCCESS && recording != NULL && operands != USES_NOTHING) {
        const void *first = recording->has_properties ? b : a;
        const void *second = recording->has_properties ? c : b;
        model_lock();
        uses_add_handle(&recording->uses, first, NULL, operands == USES_TARGET);
        if (operands == USES_SOURCE_AND_TARGET) {
            uses_add_handle(&recording->uses, second, NULL, true);
        }
        model_unlock();
    }
    return status;
}

static cl_int record_barrier(WORD_PARAMETERS)
{
    return record_words(CALL_clCommandBarrierWithWaitListKHR, USES_NOTHING, WORDS);
}

static cl_int record_fill(WORD_PARAMETERS)
{
    return record_words(CALL_clCommandFillBufferKHR, USES_TARGET, WORDS);
}

static cl_int record_copy(WORD_PARAMETERS)
{
    return record_words(CALL_clCommandCopyBufferKHR, USES_SOURCE_AND_TARGET, WORDS);
}

static cl_int record_rect_copy(WORD_PARAMETERS)
{
    return record_words(CALL_clCommandCopyBufferRectKHR, USES_SOURCE_AND_TARGET, WORDS);
}

Function command_buffer_wrapper(Call call)
{
    static const Function wrappers[CALL_COUNT] = {
        [CALL_clCreateCommandBufferKHR] = (Function)create,
        [CALL_clFinalizeCommandBufferKHR] = (Function)finalize,
        [CALL_clRetainCommandBufferKHR] = (Function)retain,
        [CALL_clReleaseCommandBufferKHR] = (Function)release,
        [CALL_clEnqueueCommandBufferKHR] = (Function)replay,
        [CALL_clCommandNDRangeKernelKHR] = (Function)record_kernel,
        [CALL_clCommandBarrierWithWaitListKHR] = (Function)record_barrier,
        [CALL_clCommandFillBufferKHR] = (Function)record_fill,
        [CALL_clCommandCopyBufferKHR] = (Function)record_copy,
        [CALL_clCommandCopyBufferRectKHR] = (Function)record_rect_copy};
    return wrappers[call];
}
