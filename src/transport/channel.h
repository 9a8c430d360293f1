/* A channel is a set of links, each of which a transport moves.
 *
 * One exchange is a send and a receive. It starts from each part's `ready` event, which says that
 * the part's outgoing buffers are full and that it has finished with its incoming ones. The caller
 * may set that event, and otherwise the send enqueues a marker for it. After the receive, each
 * compute queue waits until its incoming buffers are full and its outgoing ones are free again.
 *
 * Every feeder makes both calls, for its own parts. A transport lists its send and its receive as
 * *phases*, which the channel runs in order, advancing the feeder before each. No transport
 * advances by itself, so all feeders count alike. A phase that uses what another feeder did in an
 * earlier one first awaits that feeder. Within one phase, no feeder may read what another writes.
 */
#ifndef LIBHALO_TRANSPORT_CHANNEL_H
#define LIBHALO_TRANSPORT_CHANNEL_H

#include "cl/buffer.h"
#include "context/feeders.h"
#include "context/processes.h"

typedef struct hl_transport hl_transport;

typedef struct {
    cl_mem buffer; /* may change with every send */
    uint64_t offset;
    hl_queue *queue; /* for its transfers; NULL in another process */
    /* For a transport's use. */
    uint64_t room;         /* bytes that hl_place_ends leaves free after the message */
    cl_event done;         /* its last command at this end, which the channel releases */
    cl_mem previous;       /* `buffer` as it was before the send */
    unsigned char *mapped; /* while `buffer` is mapped; the channel unmaps what a failure leaves */
} hl_link_end;

typedef struct hl_link {
    uint32_t from, to;
    uint32_t index; /* among the links from `from` to `to` */
    uint64_t bytes;
    hl_part *source, *target; /* NULL in another process */
    hl_link_end out, in;
    /* The link of the same index and size that goes the other way, or NULL. A link from a part to
     * itself is its own twin. Twins get the same transport. */
    const struct hl_link *twin;
    const hl_transport *transport;
} hl_link;

/* The links of a channel that share a transport. */
typedef struct {
    halo_channel *channel;
    const hl_transport *transport;
    hl_link **by_source, **by_target; /* sorted by from, to and index; and by to, from and index */
    size_t count;
    size_t turn_count; /* see hl_transport.await_turn */
    void *state;
} hl_route;

typedef halo_status (*hl_phase)(const hl_route *route, hl_feeder feeder);

enum {
    HL_MOST_PHASES = 3
};

/* How well a transport suits a link within this process. The texts may be NULL. */
typedef struct {
    const char *obstacle; /* why it cannot serve the link */
    const char *risk;     /* why "auto" must not try it there */
    const char *remark;   /* follows the name in descriptions */
    bool goes_through_host;
} hl_fitness;

struct hl_transport {
    const char *name;
    hl_fitness (*assess)(const hl_link *link); /* NULL for the bridge alone */
    /* Set if it is costly to start. "auto" then asks this, and only for messages that staging would
     * not hide. It never takes such a transport untimed. */
    bool (*is_worth_starting)(halo_context *context, const hl_link *link);
    halo_status (*create)(hl_route *route);
    hl_phase send[HL_MOST_PHASES]; /* the unused ones are NULL */
    /* What the host has to wait for may come in turns, so that one is written to its device while
     * the next arrives. These two phases then open the receive, once for each turn from 0. */
    halo_status (*await_turn)(const hl_route *route, hl_feeder feeder, size_t turn);
    halo_status (*write_turn)(const hl_route *route, hl_feeder feeder, size_t turn);
    hl_phase receive[HL_MOST_PHASES];
    /* Optional: it is called if the route has state, after the last transfer. */
    void (*destroy)(hl_route *route);
};

enum {
    HL_MOST_TRANSPORTS = 8
};

extern const hl_transport hl_staged, hl_peer, hl_cuda_peer, hl_bridged;

/* All transports, in the order in which a channel serves them. NULL follows the last. */
extern const hl_transport *const hl_transports[HL_MOST_TRANSPORTS + 1];

typedef struct {
    const hl_transport *transport; /* NULL to choose by measurement */
    /* The channel serves a plan, so users never see its buffers: links may lie at offsets in shared
     * buffers, and messages to other processes end with the channel's stamp. */
    bool serves_plan;
    bool through_host;   /* measure only transports that go through host memory */
    uint64_t work_bytes; /* memory traffic of the work that a part overlaps with the exchange */
    uint64_t number;     /* the same in every process */
    const char *name;
} hl_channel_options;

struct halo_channel {
    halo_context *context;
    hl_channel_options options;
    hl_link *links;
    hl_link **by_source;
    size_t link_count;
    hl_route routes[HL_MOST_TRANSPORTS];
    size_t route_count;
    HL_LIST(cl_mem) buffers;
    /* Per local part. */
    cl_event ready[HALO_MAX_LOCAL_PARTS];
    cl_event idle[HALO_MAX_LOCAL_PARTS]; /* if profiled: it has run out of other work */
    bool linked[HALO_MAX_LOCAL_PARTS];   /* a link ends there */
    bool used[HALO_MAX_LOCAL_PARTS];     /* it has had a transfer */

    bool begun;       /* by the user, whose own channel it is */
    bool blocks_host; /* a receive waits on the host */
    uint64_t balance; /* this process's term of hl_agreement.balance */
    uint64_t stamp; /* a hash of the call that is sending; the other processes must have the same */
    halo_exchange_info info;
    hl_text description;
};

/* Reads the links, chooses their transports, and connects them. It involves no other process.
 * Free the channel even if this fails. */
halo_status hl_channel_init(halo_channel *channel, halo_context *context, const halo_link *links,
                            size_t count, const hl_channel_options *options);
void hl_channel_free(halo_channel *channel);

/* The first and last steps of hl_channel_init. Between them, links get any missing transport. */
halo_status hl_channel_read_links(halo_channel *channel, halo_context *context,
                                  const halo_link *links, size_t count,
                                  const hl_channel_options *options);
halo_status hl_channel_connect(halo_channel *channel);

/* `name` is as for halo_channel_desc.transport; "auto" gives NULL. */
halo_status hl_find_transport(const halo_context *context, const char *name,
                              const hl_transport **transport);

/* Enters a hash of something that goes from part to part, on which both ends must agree. */
void hl_add_to_balance(halo_channel *channel, uint32_t from, uint32_t to, uint64_t hash);

halo_status hl_channel_send(halo_channel *channel, hl_feeder feeder);
halo_status hl_channel_receive(halo_channel *channel, hl_feeder feeder);

static inline hl_link_end *hl_end_of(hl_link *link, bool outgoing)
{
    return outgoing ? &link->out : &link->in;
}

static inline bool hl_is_external(const hl_link *link)
{
    return link->source == NULL || link->target == NULL;
}

static inline bool hl_link_in_one_context(const hl_link *link)
{
    return !hl_is_external(link) && link->source->opencl_context == link->target->opencl_context;
}

#endif
