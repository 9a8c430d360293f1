/* Replaying launches from command buffers.
 *
 * While a queue has a replay, its launches gather into a segment, which ends wherever anything else
 * happens on the queue: a wait, an event, a flush. A segment seen before is replayed; a new one is
 * recorded first. So swaps, changed values and rotating boundary buffers need no special care. */
#ifndef LIBHALO_LOOP_REPLAY_H
#define LIBHALO_LOOP_REPLAY_H

#include "cl/kernel.h"

/* Stores NULL if the queue cannot replay. Kernels must outlive their recordings. */
halo_status hl_replay_create(hl_replay **replay, hl_queue *queue);
void hl_replay_destroy(hl_replay *replay);

/* Drops all recordings. `replay` may be NULL. */
void hl_replay_forget(hl_replay *replay);

halo_status hl_replay_append(hl_queue *queue, const hl_kernel *kernel, const hl_range *range);

/* Enqueues the gathered launches, if there are any. */
halo_status hl_replay_submit(hl_queue *queue, cl_event *slot);

uint64_t hl_replay_count(const hl_replay *replay);

#endif
