/* Links, and the table of transports that move them.
 *
 * One exchange is a send and a receive. Before the send, a part may set its `ready` event, or else
 * the send marks its queue: its outgoing buffers are full and its incoming ones free.
 * After receive, the compute queues wait for the reverse: incoming full, outgoing free. */
#ifndef LIBHALO_TRANSPORT_CHANNEL_H
#define LIBHALO_TRANSPORT_CHANNEL_H

#include "cl/buffer.h"
#include "context/processes.h"

typedef struct hl_channel hl_channel;
typedef struct hl_transport hl_transport;

typedef struct {
    cl_mem buffer; /* may change with every send */
    uint64_t offset;
} hl_link_end;

typedef struct {
    uint32_t from, to;
    uint32_t index; /* among the links from `from` to `to` */
    uint64_t bytes;
    hl_part *source, *target; /* NULL in another process */
    hl_link_end out, in;
    const hl_transport *transport;
    char reason[192];
} hl_link;

/* The links of a channel that share a transport. */
typedef struct {
    hl_channel *channel;
    const hl_transport *transport;
    hl_link **by_source, **by_target;
    size_t count;
    void *state;
} hl_route;

struct hl_transport {
    const char *name;
    bool needs_one_context;
    bool (*goes_through_host)(const hl_link *link); /* NULL: never */
    halo_status (*create)(hl_route *route);
    halo_status (*send)(hl_route *route);
    halo_status (*hand_over)(hl_route *route); /* optional: gives messages to the bridge */
    halo_status (*receive)(hl_route *route);
    void (*destroy)(hl_route *route); /* only if it has state; the transfers are over */
};

extern const hl_transport hl_migrate, hl_staged, hl_mapped, hl_copy, hl_bridged;

enum {
    HL_TRANSPORT_COUNT = 5
};

typedef struct {
    const hl_transport *transport; /* NULL: by measurement */
    /* The channel serves a plan, so users never see its buffers: links may lie at offsets in shared
     * buffers, and messages to other processes end with the channel's stamp. */
    bool may_pack;
    bool through_host;   /* measure only transports that go through host memory */
    uint64_t work_bytes; /* memory traffic of the work that a part overlaps with the exchange */
    uint64_t number;
    const char *name;
} hl_channel_options;

struct hl_channel {
    halo_context *context;
    hl_channel_options options;
    hl_link *links;
    size_t link_count;
    hl_route routes[HL_TRANSPORT_COUNT];
    size_t route_count;
    HL_LIST(cl_mem) buffers;
    bool *linked;    /* per local part */
    cl_event *ready; /* per local part */
    cl_event *idle;  /* per local part, if profiled */
    bool used, blocks_host;
    uint64_t stamp; /* a hash of the call that is sending; the other processes must have the same */
    hl_outbox outbox;
    halo_exchange_info info;
    hl_text description;
};

/* Local to this process. Free the channel even if this fails. */
halo_status hl_channel_init(hl_channel *channel, halo_context *context, const halo_link *links,
                            size_t count, const hl_channel_options *options);
void hl_channel_free(hl_channel *channel);

/* This process's term of hl_agreement.balance. */
uint64_t hl_channel_balance(const hl_channel *channel);

halo_status hl_channel_send(hl_channel *channel);
halo_status hl_channel_receive(hl_channel *channel);

/* For transports: a buffer that the channel owns and counts. */
halo_status hl_channel_add_buffer(hl_channel *channel, hl_part *part, uint64_t bytes,
                                  hl_placement placement, cl_mem *buffer);

/* For transports: a buffer of its own at each end of each link. */
halo_status hl_route_add_buffers(hl_route *route, hl_placement placement);

/* For transports: makes `queue` wait for a part's `ready` event. */
static inline halo_status hl_wait_until_ready(const hl_route *route, hl_queue *queue,
                                              const hl_part *part)
{
    return hl_queue_wait_for(queue, route->channel->ready[part->local]);
}

/* Holds each end of a link until the other has filled its buffer and read the last one. */
static inline halo_status hl_wait_for_each_other(const hl_route *route, const hl_link *link)
{
    if (link->source == link->target) {
        return HALO_OK;
    }
    HL_TRY(hl_wait_until_ready(route, &link->target->compute, link->source));
    return hl_wait_until_ready(route, &link->source->compute, link->target);
}

static inline bool hl_link_in_one_context(const hl_link *link)
{
    return link->source != NULL && link->target != NULL &&
           link->source->domain == link->target->domain;
}

/* `name` is as for halo_channel_desc.transport; "auto" gives NULL. */
halo_status hl_find_transport(const halo_context *context, const char *name,
                              const hl_transport **transport);

/* Sets every link's transport and reason. */
halo_status hl_choose_transports(hl_channel *channel);

#endif
