/* A relay is an all-reduce: it turns all parts' contributions into results on all parts.
 *
 * Totals go up a tree of parts, whose top is one part or a pair, and come down again. Each round of
 * messages is a channel, so any transport serves, and no part has more than a few messages. */
#ifndef LIBHALO_REDUCE_RELAY_H
#define LIBHALO_REDUCE_RELAY_H

#include "context/feeders.h"
#include "reduce/reduction.h"
#include "transport/channel.h"

typedef struct {
    const halo_reduction *reduction;
    halo_op op; /* HALO_OP_SUM, HALO_OP_MIN or HALO_OP_MAX */
} hl_relayed;

typedef struct hl_relay {
    halo_context *context;
    HL_LIST(hl_relayed) reductions; /* fill this before hl_relay_init */
    halo_channel *channels;         /* one per round */
    uint32_t round_count;
    HL_LIST(hl_kernel) kernels; /* per local part, for before each round and after the last */
    uint64_t balance;           /* as in hl_agreement */
} hl_relay;

/* How many channel numbers a relay takes. */
uint32_t hl_relay_rounds(const halo_context *context);

/* It involves no other process. Free the relay even if this fails. */
halo_status hl_relay_init(hl_relay *relay, halo_context *context, uint64_t first_number);
void hl_relay_free(hl_relay *relay);

/* All processes must give the same `epoch`. `all_sheets` says that a kernel may have added to a sum
 * by atomics, and not in registers. */
halo_status hl_relay_run(const hl_relay *relay, hl_feeder feeder, uint64_t epoch, bool all_sheets);

#endif
