#include "transport/staging.h"

#include "base/arithmetic.h"

static hl_part *part_at(const hl_link *link, bool outgoing)
{
    return outgoing ? link->source : link->target;
}

/* Lays the ends of `links`, which are all on one part, into one new buffer. */
static halo_status place_run(hl_staging *staging, hl_route *route, hl_link *const *links,
                             size_t count, bool outgoing, bool pin)
{
    hl_channel *channel = route->channel;
    hl_part *part = part_at(links[0], outgoing);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        hl_link_end *end = outgoing ? &links[i]->out : &links[i]->in;
        /* A message needs no wider alignment than the widest word that divides its size. */
        end->offset = (uint64_t)hl_round_up((int64_t)bytes, hl_alignment_of(links[i]->bytes));
        bytes = end->offset + links[i]->bytes;
    }
    cl_mem buffer = NULL;
    unsigned char *host = NULL;
    HL_TRY(hl_channel_add_buffer(channel, part, bytes, HL_ON_DEVICE, &buffer));
    if (pin) {
        HL_TRY(HL_PUSH(staging->pinned, (hl_pinned){0}));
        hl_pinned *pinned = &staging->pinned.items[staging->pinned.count - 1];
        bytes += count * staging->spare_bytes;
        HL_TRY(hl_pinned_create(pinned, part, bytes));
        channel->info.buffer_bytes += bytes;
        host = pinned->memory;
    }
    for (size_t i = 0; i < count; i++) {
        hl_link_end *end = outgoing ? &links[i]->out : &links[i]->in;
        end->buffer = buffer;
        (outgoing ? staging->out_host : staging->in_host)[links[i] - channel->links] =
            pin ? host + end->offset + i * staging->spare_bytes : NULL;
    }
    return HALO_OK;
}

static halo_status place_ends(hl_staging *staging, hl_route *route, bool outgoing, bool pin)
{
    hl_link *const *links = outgoing ? route->by_source : route->by_target;
    for (size_t first = 0, end = 0; first < route->count; first = end) {
        const hl_part *part = part_at(links[first], outgoing);
        end = first + 1;
        while (route->channel->options.may_pack && end < route->count &&
               part_at(links[end], outgoing) == part) {
            end++;
        }
        if (part != NULL) {
            HL_TRY(place_run(staging, route, links + first, end - first, outgoing, pin));
        }
    }
    return HALO_OK;
}

halo_status hl_staging_init(hl_staging *staging, hl_route *route, bool pin_incoming)
{
    HL_TRY(HL_NEW(staging->out_host, route->channel->link_count));
    HL_TRY(HL_NEW(staging->in_host, route->channel->link_count));
    HL_TRY(place_ends(staging, route, true, true));
    return place_ends(staging, route, false, pin_incoming);
}

void hl_staging_free(hl_staging *staging)
{
    for (size_t i = 0; i < staging->pinned.count; i++) {
        hl_pinned_free(&staging->pinned.items[i]);
    }
    free(staging->pinned.items);
    free(staging->out_host);
    free(staging->in_host);
}

halo_status hl_piece_read(const hl_route *route, hl_piece *piece)
{
    const hl_label label = {"transfer", route->channel->options.name};
    hl_queue *queue = &piece->part->download;
    hl_command command;
    HL_TRY(piece->follows_another ? HALO_OK : hl_wait_until_ready(route, queue, piece->part));
    return HL_ENQUEUE(command, queue, &piece->done, label, clEnqueueReadBuffer, piece->buffer,
                      CL_FALSE, (size_t)piece->offset, (size_t)piece->bytes, piece->host);
}

halo_status hl_piece_write(const hl_route *route, hl_piece *piece, bool with_event)
{
    const hl_label label = {"transfer", route->channel->options.name};
    hl_queue *queue = &piece->part->upload;
    hl_command command;
    HL_TRY(piece->follows_another ? HALO_OK : hl_wait_until_ready(route, queue, piece->part));
    return HL_ENQUEUE(command, queue, with_event ? &piece->done : NULL, label, clEnqueueWriteBuffer,
                      piece->buffer, CL_FALSE, (size_t)piece->offset, (size_t)piece->bytes,
                      piece->host);
}
