/* A solver's own commands around the library's, ordered in each of the ways that the API allows.
 * Nothing here flushes or waits before user_work_close(), so that the library must. */
#ifndef HALO_TEST_USER_WORK_H
#define HALO_TEST_USER_WORK_H

#include "support.h"

enum {
    MAX_TEST_PARTS = 8
};

typedef enum ordering {
    BY_QUEUE,       /* On the parts' queues, and the library sees no event. */
    BY_EVENTS,      /* On the parts' queues, with `after` and `done`. */
    BY_OTHER_QUEUE, /* On queues that the library does not know, with `after` and `done`. */
    ORDERING_COUNT
} ordering;

typedef struct user_work {
    halo_context *context;
    ordering ordering;
    uint32_t part_count;
    cl_command_queue queue[MAX_TEST_PARTS];
    cl_kernel relay[MAX_TEST_PARTS];
    cl_event last[MAX_TEST_PARTS]; /* The part's latest command. */
    cl_event done[MAX_TEST_PARTS]; /* The library's event, which the next command follows. */
} user_work;

/* A kernel that idles for `delay` turns, then sets to[to_offset + i] = from[i] + add. */
typedef struct relay {
    cl_mem from, to;
    cl_ulong to_offset, bytes;
    cl_uint add, delay;
} relay;

/* The devices and cl_contexts of shared_context(), with adopted out-of-order queues at which the
 * parts take turns; it skips the test if a device has none. */
halo_context *context_on_out_of_order_queues(uint32_t part_count, uint32_t queue_count);

/* A shared one, with a queue for each part. Pass release_all_contexts as the teardown. */
halo_context *unordered_context(uint32_t part_count);
int release_all_contexts(void **state);

cl_command_queue create_queue(cl_context context, cl_device_id device, bool out_of_order);
/* `contents` may be NULL. */
cl_mem create_buffer(const halo_context *context, uint32_t part, uint64_t bytes,
                     const void *contents);

user_work user_work_open(halo_context *context, ordering order);
void user_write(user_work *work, uint32_t part, cl_mem buffer, uint64_t bytes, const void *from);
void user_read(user_work *work, uint32_t part, cl_mem buffer, uint64_t bytes, void *to);
void user_relay(user_work *work, uint32_t part, relay job);

/* What to pass as `after` and as `done`. */
const cl_event *user_after(user_work *work);
cl_event *user_done(user_work *work);

/* Waits for the user's commands, and for nothing else. */
void user_work_close(user_work *work);

#endif
