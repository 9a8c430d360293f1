/* What transports use to serve a route. */
#ifndef LIBHALO_TRANSPORT_ROUTE_H
#define LIBHALO_TRANSPORT_ROUTE_H

#include "transport/channel.h"

/* Creates a buffer that the channel owns and counts. */
halo_status hl_channel_add_buffer(halo_channel *channel, hl_part *part, uint64_t bytes,
                                  hl_placement placement, cl_mem *buffer);

/* Gives every local end its memory: a buffer of its own, unless a part's ends go `together`, one
 * after another. Only a plan's may, since users expect whole buffers. */
halo_status hl_place_ends(hl_route *route, hl_placement placement, bool together);

/* Fails, since a transport that was asked for by name cannot serve the link. */
halo_status hl_refuse_link(const hl_transport *transport, const hl_link *link, const char *reason);

/* Assesses a link for the transports that work within a cl_context. */
hl_fitness hl_needs_one_context(const hl_link *link);

/* Makes `queue` wait for a part's `ready` event. */
static inline halo_status hl_wait_until_ready(const hl_route *route, hl_queue *queue,
                                              const hl_part *part)
{
    return hl_queue_wait_for(queue, route->channel->ready[part->local]);
}

/* Blocks until the feeders at the other ends of this one's links have reached the same phase. */
halo_status hl_await_neighbours(const hl_route *route, hl_feeder feeder);

/* Makes the compute queue at each of the feeder's ends of a link wait until the other is ready. */
halo_status hl_wait_for_each_other(const hl_route *route, hl_feeder feeder, const hl_link *link);

/* One read into pinned memory, or one write from there. */
typedef struct {
    hl_part *part;
    cl_mem buffer;
    uint64_t offset, bytes;
    /* Its host side is this memory, or else `host_buffer` from `host_offset` on. */
    unsigned char *host;
    cl_mem host_buffer;
    uint64_t host_offset;
    hl_pinned pinned; /* set if `host` is its own */
    cl_event done;
    bool follows_another; /* an earlier piece on its queue has waited for the ready event */
} hl_piece;

/* Gives the piece pinned memory of its own, which is mapped on its part. */
halo_status hl_piece_pin(const hl_route *route, hl_piece *piece, uint64_t spare_bytes);
void hl_piece_free(hl_piece *piece);

/* Both commands wait for the part's ready event. A write sets `done` only if `with_event`. */
halo_status hl_piece_read(const hl_route *route, hl_piece *piece);
halo_status hl_piece_write(const hl_route *route, hl_piece *piece, bool with_event);

#endif
