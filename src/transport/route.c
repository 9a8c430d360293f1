#include "transport/route.h"

#include "base/arithmetic.h"

halo_status hl_channel_add_buffer(halo_channel *channel, hl_part *part, uint64_t bytes,
                                  hl_placement placement, cl_mem *buffer)
{
    HL_TRY(HL_PUSH(channel->buffers, NULL));
    cl_mem *owned = &channel->buffers.items[channel->buffers.count - 1];
    HL_TRY(hl_buffer_create(part, bytes, placement, owned));
    channel->info.buffer_bytes += bytes;
    *buffer = *owned;
    return HALO_OK;
}

/* Lays the ends of `links`, which are all on one part, into one new buffer. */
static halo_status place_run(hl_route *route, hl_link *const *links, size_t count, bool outgoing,
                             hl_placement placement)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        hl_link_end *end = hl_end_of(links[i], outgoing);
        /* A message needs no wider alignment than the widest word that divides its size. */
        end->offset = (uint64_t)hl_round_up((int64_t)bytes, hl_alignment_of(links[i]->bytes));
        bytes = end->offset + links[i]->bytes + end->room;
    }
    cl_mem buffer = NULL;
    hl_part *part = hl_end_of(links[0], outgoing)->queue->part;
    HL_TRY(hl_channel_add_buffer(route->channel, part, bytes, placement, &buffer));
    for (size_t i = 0; i < count; i++) {
        hl_end_of(links[i], outgoing)->buffer = buffer;
    }
    return HALO_OK;
}

static halo_status place_side(hl_route *route, bool outgoing, hl_placement placement, bool together)
{
    hl_link *const *links = outgoing ? route->by_source : route->by_target;
    for (size_t first = 0, end = 0; first < route->count; first = end) {
        const hl_queue *queue = hl_end_of(links[first], outgoing)->queue;
        end = first + 1;
        while (together && end < route->count && hl_end_of(links[end], outgoing)->queue == queue) {
            end++;
        }
        if (queue != NULL) {
            HL_TRY(place_run(route, links + first, end - first, outgoing, placement));
        }
    }
    return HALO_OK;
}

halo_status hl_place_ends(hl_route *route, hl_placement placement, bool together)
{
    HL_TRY(place_side(route, true, placement, together));
    return place_side(route, false, placement, together);
}

halo_status hl_refuse_link(const hl_transport *transport, const hl_link *link, const char *reason)
{
    return HL_FAIL(HALO_ERROR_UNSUPPORTED,
                   "transport %s cannot serve the link from part %u to part %u: %s",
                   transport->name, link->from, link->to, reason);
}

hl_fitness hl_needs_one_context(const hl_link *link)
{
    return (hl_fitness){.obstacle =
                            hl_link_in_one_context(link) ? NULL : "they do not share a cl_context"};
}

halo_status hl_await_neighbours(const hl_route *route, hl_feeder feeder)
{
    for (size_t i = 0; i < route->count; i++) {
        const hl_link *link = route->by_source[i];
        const bool sends = hl_feeds(feeder, link->source);
        if (sends != hl_feeds(feeder, link->target)) {
            HL_TRY(hl_await(feeder, sends ? link->target : link->source));
        }
    }
    return HALO_OK;
}

halo_status hl_wait_for_each_other(const hl_route *route, hl_feeder feeder, const hl_link *link)
{
    hl_part *const ends[] = {link->target, link->source};
    for (size_t e = 0; link->source != link->target && e < 2; e++) {
        if (hl_feeds(feeder, ends[e])) {
            HL_TRY(hl_wait_until_ready(route, &ends[e]->compute, ends[1 - e]));
        }
    }
    return HALO_OK;
}

halo_status hl_piece_pin(const hl_route *route, hl_piece *piece, uint64_t spare_bytes)
{
    HL_TRY(hl_pinned_create(&piece->pinned, piece->part, piece->bytes + spare_bytes, HL_PINNED));
    route->channel->info.buffer_bytes += piece->bytes + spare_bytes;
    piece->host = piece->pinned.memory;
    return HALO_OK;
}

void hl_piece_free(hl_piece *piece)
{
    hl_event_release(&piece->done);
    hl_pinned_free(&piece->pinned);
}

halo_status hl_piece_read(const hl_route *route, hl_piece *piece)
{
    const hl_label label = {"transfer", route->channel->options.name};
    const size_t offset = (size_t)piece->offset;
    const size_t bytes = (size_t)piece->bytes;
    hl_queue *queue = &piece->part->download;
    if (!piece->follows_another) {
        HL_TRY(hl_wait_until_ready(route, queue, piece->part));
    }
    if (piece->host_buffer != NULL) {
        return HL_ENQUEUE(queue, &piece->done, label, clEnqueueCopyBuffer, piece->buffer,
                          piece->host_buffer, offset, (size_t)piece->host_offset, bytes);
    }
    return HL_ENQUEUE(queue, &piece->done, label, clEnqueueReadBuffer, piece->buffer, CL_FALSE,
                      offset, bytes, piece->host);
}

halo_status hl_piece_write(const hl_route *route, hl_piece *piece, bool with_event)
{
    const hl_label label = {"transfer", route->channel->options.name};
    const size_t offset = (size_t)piece->offset;
    const size_t bytes = (size_t)piece->bytes;
    hl_queue *queue = &piece->part->upload;
    cl_event *slot = with_event ? &piece->done : NULL;
    if (!piece->follows_another) {
        HL_TRY(hl_wait_until_ready(route, queue, piece->part));
    }
    if (piece->host_buffer != NULL) {
        return HL_ENQUEUE(queue, slot, label, clEnqueueCopyBuffer, piece->host_buffer,
                          piece->buffer, (size_t)piece->host_offset, offset, bytes);
    }
    return HL_ENQUEUE(queue, slot, label, clEnqueueWriteBuffer, piece->buffer, CL_FALSE, offset,
                      bytes, piece->host);
}
