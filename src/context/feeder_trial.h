/* Measuring whether threads enqueue faster than the caller alone. That depends on the driver's
 * locks and on the free cores, and no query tells. */
#ifndef LIBHALO_CONTEXT_FEEDER_TRIAL_H
#define LIBHALO_CONTEXT_FEEDER_TRIAL_H

#include "context/feeders.h"

/* The nanoseconds that the same commands took to enqueue. */
typedef struct {
    int64_t alone;
    int64_t threaded; /* 0 if the threads could not be started */
} hl_feeder_times;

/* It measures once for a context, and starts the threads. */
halo_status hl_time_feeders(halo_context *context, hl_feeder_times *times);

#endif
