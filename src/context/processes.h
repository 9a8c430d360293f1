/* Acting together with other processes, through the bridge. */
#ifndef LIBHALO_CONTEXT_PROCESSES_H
#define LIBHALO_CONTEXT_PROCESSES_H

#include "context/context.h"

/* What the processes compare at the end of a collective call. */
typedef struct {
    const char *subject;
    uint64_t hash; /* must be the same everywhere */
    /* Must sum to zero: a link's sender adds the link's hash, and its receiver subtracts it. */
    uint64_t balance;
    uint64_t shared; /* is replaced by process 0's value */
    uint64_t votes;  /* is replaced by its sum */
} hl_agreement;

/* With no bridge given, it describes a lone process. */
halo_status hl_read_bridge(halo_bridge *ours, const halo_bridge *bridge);
halo_status hl_number_parts(halo_context *context);
uint32_t hl_process_of(const halo_context *context, uint32_t part);

/* Hands the messages of all begun exchanges to the bridge. Call it before anything that blocks:
 * then no two processes can each wait for a message that the other has yet to send. */
halo_status hl_send_outboxes(halo_context *context);

halo_status hl_compare_with_others(const halo_bridge *bridge, halo_status status,
                                   hl_agreement *agreement);

/* Ends a collective call, on every path: if one process failed or disagrees, all fail. */
static inline halo_status hl_bridge_agree(const halo_bridge *bridge, halo_status status,
                                          hl_agreement *agreement)
{
    const halo_status others = hl_compare_with_others(bridge, status, agreement);
    return status != HALO_OK ? status : others;
}

static inline halo_status hl_agree(halo_context *context, halo_status status,
                                   hl_agreement *agreement)
{
    const halo_status sent = hl_send_outboxes(context);
    return hl_bridge_agree(&context->bridge, status != HALO_OK ? status : sent, agreement);
}

#endif
