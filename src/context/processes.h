/* Acting together with other processes, through the bridge. */
#ifndef LIBHALO_CONTEXT_PROCESSES_H
#define LIBHALO_CONTEXT_PROCESSES_H

#include "context/context.h"

typedef struct {
    const char *subject;
    uint64_t hash; /* must be the same everywhere */
    uint64_t
        balance; /* must sum to zero: a link's sender adds its hash, the receiver subtracts it */
    uint64_t shared; /* becomes process 0's */
} hl_agreement;

/* With no bridge given, it describes a lone process. */
halo_status hl_read_bridge(halo_bridge *ours, const halo_bridge *bridge);
halo_status hl_number_parts(halo_context *context);
uint32_t hl_process_of(const halo_context *context, uint32_t part);

/* Every wait on another process comes after this, which rules out deadlock. */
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
