/* Checking and timing transports on scratch buffers. Arrays and sets of bits are indexed like
 * hl_transports. */
#ifndef LIBHALO_TRANSPORT_TRIAL_H
#define LIBHALO_TRANSPORT_TRIAL_H

#include "transport/channel.h"

/* What is known of the bytes that each transport delivers. */
typedef struct {
    bool passed[HL_MOST_TRANSPORTS];
    char faults[HL_MOST_TRANSPORTS][200]; /* why it was dropped, or empty */
} hl_verdict;

typedef struct {
    const hl_part *source, *target;
    bool two_way;
    uint32_t candidates;
    uint64_t bytes;      /* of a message */
    uint64_t work_bytes; /* beside the transfer, or 0 for a check without a timing */
    hl_verdict verdict;  /* it starts as that of the earlier trials of such a link */

    uint64_t timed_bytes;                    /* large steps are scaled down */
    int64_t nanoseconds[HL_MOST_TRANSPORTS]; /* of a step; 0 if it was not timed */
    int64_t setup_nanoseconds; /* spent on building the kernel, and on the user's earlier work */
} hl_trial;

static inline bool hl_is_dropped(const hl_trial *trial, uint32_t transport)
{
    return trial->verdict.faults[transport][0] != '\0';
}

/* Tries the candidates that are not yet dropped, on a stand-in for the link and its twin. One that
 * fails or delivers wrong bytes is dropped, and leaves the parts as usable as before. */
halo_status hl_hold_trial(hl_trial *trial, halo_context *context, const hl_link *link);

#endif
