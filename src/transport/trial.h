/* Timing transports on scratch buffers. */
#ifndef LIBHALO_TRANSPORT_TRIAL_H
#define LIBHALO_TRANSPORT_TRIAL_H

#include "transport/channel.h"

/* Times a whole step between the link's parts, with work to overlap, under each candidate. */
halo_status hl_time_transports(halo_context *context, const hl_link *link, uint64_t work_bytes,
                               const hl_transport *const *candidates, size_t count,
                               int64_t *nanoseconds);

/* The size of the messages in that trial: large ones are scaled down. */
int64_t hl_trial_bytes(const hl_link *link);

#endif
