/* What the interposed OpenCL functions share. */
#ifndef HALO_CHECK_CALLS_H
#define HALO_CHECK_CALLS_H

/* The program may use any version, whatever the rest of the project is built for. */
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_gl.h>

#include "model/model.h"

#include <string.h>

typedef void (*Function)(void);

/* ISO C has no cast between the two kinds of pointer. */
typedef union {
    void *address;
    Function function;
} Symbol;

/* The loader's function, for the checker's own calls. */
#define REAL(name)                                                                                 \
    (__extension__({                                                                               \
        static _Atomic Function cached;                                                            \
        (__typeof__(&(name)))loader_function(&cached, #name);                                      \
    }))

/* The loader's function, for passing on the program's call. */
#define FORWARD(name) (session_count(CALL_##name), REAL(name))

#define ORIGIN(name) ((Origin){.call = CALL_##name, .site = __builtin_return_address(0)})

/* loader.c, dlsym.c */

typedef void *(*Lookup)(void *, const char *);
Lookup system_dlsym(void);
Function loader_function(_Atomic Function *cached, const char *name);

/* dlsym for a library's handle, but with the checker's functions in place of a loader's. */
void *loader_lookup(void *library, const char *name, const void *caller);

/* The checker's version of a core function, or NULL. */
void *loader_wrapper(const char *name);

/* Counts a reference. Releases are counted before the call instead, as it frees the handle. */
cl_int retained(const Table *table, const void *handle, cl_int status);

/* enqueue.c */

typedef enum {
    ENQUEUE_BLOCKS = 1,
    ENQUEUE_FOLLOWS_ALL = 2, /* given no wait list, it waits for its whole queue */
    ENQUEUE_IS_BARRIER = 4,
    ENQUEUE_NO_GATE = 8 /* --shuffle must not hold it back */

} EnqueueFlag;

typedef struct {
    Command *command; /* NULL if the queue is not valid */
    unsigned flags;
    cl_int status;
    cl_event *event;
    /* The wait list to pass on: the program's, and whatever --shuffle adds. */
    cl_uint wait_count;
    const cl_event *waits;
    ARRAY(cl_event) extended_waits;
    size_t first_added_wait;
} Enqueue;

/* Every command goes: enqueue_begin, the real call, enqueue_accepted, its uses, enqueue_end. */
Enqueue enqueue_begin(Origin origin, cl_command_queue queue, unsigned flags, cl_uint wait_count,
                      const cl_event *waits, cl_event *event);

/* Takes the model lock. Returns where to add the command's uses, or NULL if there is no command. */
Uses *enqueue_accepted(Enqueue *call, cl_int status);

/* Gives up the lock, and returns the status. */
cl_int enqueue_end(Enqueue *call);

/* The last two steps, for a command that uses nothing. */
cl_int enqueue_finish(Enqueue *call, cl_int status);

/* Takes over one reference to the event. */
void enqueue_add_wait(Enqueue *call, cl_event event);

static inline bool enqueue_has_valid_waits(const Enqueue *call)
{
    return (call->wait_count == 0) == (call->waits == NULL);
}

static inline unsigned blocks_if(cl_bool blocking)
{
    return blocking ? ENQUEUE_BLOCKS : 0;
}

/* queues.c */

/* Without the lock. NULL if the handle is not valid. */
Queue *queue_find(cl_command_queue handle);

/* With the lock. */
void queue_release(cl_command_queue handle);

/* events.c: with the lock. */

/* The command of an event; NULL, and listed as unwatched, if the event is unknown. */
Command *event_command(cl_event handle);

/* The command whose completion callback this thread is in, or NULL. */
Command *callback_command(void);

/* CL_MEM_FORCE_HOST_MEMORY_INTEL, which older headers lack. */
enum {
    MEM_HOST_RESIDENT = 1 << 20
};

/* buffers.c: without the lock. Returns the handle, which may be NULL. */
cl_mem buffer_created(cl_mem handle, Origin origin, cl_mem_flags flags, size_t size, void *host);

/* transfers.c: the checker's version of clEnqueueCopyBufferP2PAMD. */
cl_int copy_between_peers(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                          size_t to_offset, size_t size, cl_uint wait_count, const cl_event *waits,
                          cl_event *event);

/* kernels.c: with the lock. */
void kernel_add_uses(Uses *uses, cl_kernel handle);

/* extensions.c: without the lock. */
cl_platform_id device_platform(cl_device_id device);
cl_platform_id context_platform(cl_context context);
Function extension_function(cl_platform_id platform, Call call);

/* command_buffers.c: the checker's version of one of these calls, or NULL. */
Function command_buffer_wrapper(Call call);

/* shuffle.c: without the lock; both do nothing without --shuffle. */
void shuffle_delay(Enqueue *call);

/* NVIDIA's driver crashes on a migration that a user event holds up, even through other commands.
 * There the host waits until no gate is in the way. */
bool shuffle_breaks_migrations(cl_command_queue queue);
void shuffle_outwait_gates(const Enqueue *call, cl_command_queue queue);

void shuffle_overwrite(Enqueue *call, cl_command_queue queue, cl_uint count, const cl_mem *buffers);

#endif
