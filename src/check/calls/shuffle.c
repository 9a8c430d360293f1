/* --shuffle: holds commands back behind user events, which a thread sets after a random delay.
 *
 * Only time opens a gate, never a later call, so no call of the program's can deadlock on one.
 * Every gate is set before it is released, as NVIDIA's driver stalls otherwise. */
#include "calls.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum {
    NANOSECONDS = 1000000000,
    /* The limit falls from the longest delay to the shortest as gates add up, so that a short
     * program is shaken hard and a long one still ends soon. */
    LONGEST_DELAY_NS = 8000000,
    SHORTEST_LIMIT_NS = 100000,
    EARLY_GATES = 16,
    POISON = 0xff /* NaN in every floating-point type, -1 in every integer */
};

typedef struct {
    cl_event event;
    uint64_t due;
} Gate;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static pthread_t keeper;
static ARRAY(Gate) gates; /* a binary heap, the earliest first */
static bool stopping;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

static void push_gate(Gate gate)
{
    size_t at = gates.count;
    ARRAY_PUSH(gates, gate);
    for (; at != 0 && gates.items[(at - 1) / 2].due > gate.due; at = (at - 1) / 2) {
        gates.items[at] = gates.items[(at - 1) / 2];
    }
    gates.items[at] = gate;
}

static cl_event pop_gate(void)
{
    cl_event earliest = gates.items[0].event;
    const Gate last = gates.items[--gates.count];
    size_t at = 0;
    for (size_t child = 1; child < gates.count; at = child, child = 2 * at + 1) {
        child += child + 1 < gates.count && gates.items[child + 1].due < gates.items[child].due;
        if (last.due <= gates.items[child].due) {
            break;
        }
        gates.items[at] = gates.items[child];
    }
    gates.items[at] = last;
    return earliest;
}

static void open_gate(cl_event event)
{
    REAL(clSetUserEventStatus)(event, CL_COMPLETE);
    REAL(clReleaseEvent)(event);
}

static void *keep_gates(void *unused)
{
    pthread_mutex_lock(&mutex);
    while (gates.count != 0 || !stopping) {
        if (gates.count == 0) {
            pthread_cond_wait(&changed, &mutex);
        } else if (gates.items[0].due > now() && !stopping) {
            const struct timespec due = {(time_t)(gates.items[0].due / NANOSECONDS),
                                         (long)(gates.items[0].due % NANOSECONDS)};
            pthread_cond_timedwait(&changed, &mutex, &due);
        } else {
            cl_event event = pop_gate();
            pthread_mutex_unlock(&mutex);
            open_gate(event);
            pthread_mutex_lock(&mutex);
        }
    }
    pthread_mutex_unlock(&mutex);
    return unused;
}

/* Runs before the driver's own exit handlers, having been registered after them. */
static void stop_keeper(void)
{
    if (!session_is_ours() || pthread_equal(pthread_self(), keeper)) {
        return;
    }
    pthread_mutex_lock(&mutex);
    stopping = true;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&mutex);
    pthread_join(keeper, NULL);
}

static void start_keeper(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    pthread_condattr_destroy(&attributes);

    sigset_t all; /* signals are for the program's threads */
    sigset_t original;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &original);
    const int error = pthread_create(&keeper, NULL, keep_gates, NULL);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    if (error != 0) {
        fatal("cannot start a thread for --shuffle", strerror(error));
    }
    atexit(stop_keeper);
}

/* The SplitMix64 finalizer. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/* In nanoseconds; 0 for a command that is let through. Depends on the seed and the calls alone. */
static uint64_t choose_delay(uint64_t command)
{
    static _Atomic uint64_t delayed;
    const uint64_t random = mix(mix(session_report()->seed) + command * 0x9e3779b97f4a7c15);
    const uint64_t so_far = delayed;
    if (random % (so_far < EARLY_GATES ? 2 : 4) != 0) {
        return 0;
    }
    delayed++;
    const uint64_t limit =
        SHORTEST_LIMIT_NS + (uint64_t)LONGEST_DELAY_NS * EARLY_GATES / (EARLY_GATES + so_far);
    return 1 + (random >> 2) % limit;
}

void shuffle_delay(Enqueue *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const uint64_t delay =
        session_report()->shuffle ? choose_delay(call->command->origin.number) : 0;
    cl_event event =
        delay != 0 ? REAL(clCreateUserEvent)(call->command->queue->context, NULL) : NULL;
    if (event == NULL) {
        return;
    }
    pthread_once(&once, start_keeper);
    REAL(clRetainEvent)(event);
    enqueue_add_wait(call, event);
    pthread_mutex_lock(&mutex);
    const bool kept = !stopping;
    if (kept) {
        push_gate((Gate){event, now() + delay});
        pthread_cond_signal(&changed);
    }
    pthread_mutex_unlock(&mutex);
    if (!kept) {
        open_gate(event);
    }
}

bool shuffle_breaks_migrations(cl_command_queue queue)
{
    cl_device_id device = NULL;
    char version[128] = "";
    if (session_report()->shuffle && queue_find(queue) != NULL &&
        REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL) ==
            CL_SUCCESS) {
        REAL(clGetDeviceInfo)(device, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    }
    return strstr(version, " CUDA") != NULL;
}

void shuffle_outwait_gates(const Enqueue *call, cl_command_queue queue)
{
    if (call->wait_count != 0 && enqueue_has_valid_waits(call)) {
        REAL(clWaitForEvents)(call->wait_count, call->waits);
    }
    REAL(clFinish)(queue);
}

/* 0 for what is no buffer of this context. */
static size_t buffer_size(cl_mem handle, const void *context)
{
    model_lock();
    const Buffer *buffer = table_find(&buffer_table, handle);
    const size_t size = buffer != NULL ? buffer->size : 0;
    model_unlock();
    cl_context owner = NULL;
    if (size != 0) {
        REAL(clGetMemObjectInfo)(handle, CL_MEM_CONTEXT, sizeof owner, &owner, NULL);
    }
    return owner == context ? size : 0;
}

/* The fills go before the migration, so that the event handed back is the migration's own. */
void shuffle_overwrite(Enqueue *call, cl_command_queue queue, cl_uint count, const cl_mem *buffers)
{
    if (!session_report()->shuffle || call->command == NULL || buffers == NULL ||
        !enqueue_has_valid_waits(call)) {
        return;
    }
    const void *context = call->command->queue->context;
    for (cl_uint i = 0; i < count; i++) {
        if (buffer_size(buffers[i], context) == 0) {
            return; /* the migration may be refused, and must then lose nothing */
        }
    }
    _Alignas(16) unsigned char pattern[16];
    memset(pattern, POISON, sizeof pattern);
    const cl_uint wait_count = call->wait_count;
    for (cl_uint i = 0; i < count; i++) {
        const size_t size = buffer_size(buffers[i], context);
        const cl_event *waits = wait_count != 0 ? call->waits : NULL; /* it moves as it grows */
        cl_event filled = NULL;
        if (REAL(clEnqueueFillBuffer)(queue, buffers[i], pattern,
                                      size % sizeof pattern == 0 ? sizeof pattern : 1, 0, size,
                                      wait_count, waits, &filled) != CL_SUCCESS) {
            return;
        }
        enqueue_add_wait(call, filled);
    }
}
