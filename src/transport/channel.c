#include "transport/channel.h"

#include "base/arithmetic.h"
#include "context/profile.h"

static int compare_by_source(const void *left, const void *right)
{
    const hl_link *a = *(hl_link *const *)left;
    const hl_link *b = *(hl_link *const *)right;
    HL_ORDER_BY(a->from, b->from);
    HL_ORDER_BY(a->to, b->to);
    HL_ORDER_BY(a->index, b->index);
    return 0;
}

static int compare_by_target(const void *left, const void *right)
{
    HL_ORDER_BY((*(hl_link *const *)left)->to, (*(hl_link *const *)right)->to);
    return compare_by_source(left, right);
}

void hl_add_to_balance(halo_channel *channel, uint32_t from, uint32_t to, uint64_t hash)
{
    hash = hl_hash(hl_hash(hl_hash(hash, 0), from), to);
    channel->balance += hl_local_part(channel->context, from) != NULL ? hash : 0;
    channel->balance -= hl_local_part(channel->context, to) != NULL ? hash : 0;
}

/* Gives each link its index, in place of its position among all links, and then its twin. */
static void relate_links(halo_channel *channel)
{
    hl_link **sorted = channel->by_source;
    const size_t count = channel->link_count;
    hl_sort(sorted, count, sizeof *sorted, compare_by_source);
    for (size_t i = 0; i < count; i++) {
        const bool repeats =
            i > 0 && sorted[i]->from == sorted[i - 1]->from && sorted[i]->to == sorted[i - 1]->to;
        sorted[i]->index = repeats ? sorted[i - 1]->index + 1 : 0;
    }
    for (hl_link *link = channel->links; link < channel->links + count; link++) {
        const hl_link *reverse =
            &(hl_link){.from = link->to, .to = link->from, .index = link->index};
        hl_link *const *twin = bsearch(&reverse, sorted, count, sizeof *sorted, compare_by_source);
        if (twin != NULL && (*twin)->bytes == link->bytes) {
            link->twin = *twin;
        }
        hl_add_to_balance(channel, link->from, link->to,
                          hl_hash(hl_hash(0, link->index), link->bytes));
    }
}

static halo_status add_end(halo_channel *channel, hl_link_end *end, hl_queue *queue, uint64_t bytes)
{
    end->queue = queue;
    channel->linked[queue->part->local] = true;
    return hl_buffer_check_size(queue->part, bytes);
}

halo_status hl_channel_read_links(halo_channel *channel, halo_context *context,
                                  const halo_link *links, size_t count,
                                  const hl_channel_options *options)
{
    *channel = (halo_channel){.context = context, .options = *options};
    HL_REQUIRE_LIMIT("links", count, HALO_MAX_LINKS);
    HL_TRY(HL_NEW(channel->links, count));
    HL_TRY(HL_NEW(channel->by_source, count));
    channel->link_count = count;
    for (size_t i = 0; i < count; i++) {
        const halo_link *given = &links[i];
        hl_link *link = channel->by_source[i] = &channel->links[i];
        *link = (hl_link){.from = given->from,
                          .to = given->to,
                          .index = (uint32_t)i,
                          .bytes = given->bytes,
                          .source = hl_local_part(context, given->from),
                          .target = hl_local_part(context, given->to)};
        HL_REQUIRE(link->from < context->part_count && link->to < context->part_count,
                   "links[%zu] goes from part %u to part %u, but there are %u parts", i, link->from,
                   link->to, context->part_count);
        HL_REQUIRE(link->source != NULL || link->target != NULL,
                   "links[%zu] has no end in this process", i);
        HL_REQUIRE(link->bytes > 0, "links[%zu].bytes is zero", i);
        if (link->source != NULL) {
            HL_TRY(add_end(channel, &link->out, &link->source->download, link->bytes));
            channel->info.messages++;
            channel->info.bytes += link->bytes;
        }
        if (link->target != NULL) {
            HL_TRY(add_end(channel, &link->in, &link->target->upload, link->bytes));
        }
        link->transport = hl_is_external(link) ? &hl_bridged : options->transport;
        channel->blocks_host = channel->blocks_host || !hl_link_in_one_context(link);
    }
    relate_links(channel);
    return HALO_OK;
}

static halo_status create_route(halo_channel *channel, const hl_transport *transport)
{
    hl_route *route = &channel->routes[channel->route_count++];
    *route = (hl_route){.channel = channel, .transport = transport};
    HL_TRY(HL_NEW(route->by_source, channel->link_count));
    HL_TRY(HL_NEW(route->by_target, channel->link_count));
    for (size_t i = 0; i < channel->link_count; i++) {
        if (channel->by_source[i]->transport == transport) {
            route->by_source[route->count] = route->by_target[route->count] = channel->by_source[i];
            route->count++;
        }
    }
    hl_sort(route->by_target, route->count, sizeof *route->by_target, compare_by_target);
    return transport->create(route);
}

halo_status hl_channel_connect(halo_channel *channel)
{
    for (const hl_transport *const *transport = hl_transports; *transport != NULL; transport++) {
        size_t i = 0;
        while (i < channel->link_count && channel->links[i].transport != *transport) {
            i++;
        }
        if (i < channel->link_count) {
            HL_TRY(create_route(channel, *transport));
        }
    }
    channel->info.transport = channel->route_count == 0 ? "none" : "mixed";
    if (channel->route_count == 1) {
        channel->info.transport = channel->routes[0].transport->name;
    }
    return HALO_OK;
}

void hl_channel_free(halo_channel *channel)
{
    halo_context *context = channel->context;
    for (uint32_t i = 0; context != NULL && i < context->local_count; i++) {
        if (channel->used[i]) {
            hl_queue_settle(&context->parts[i].download);
            hl_queue_settle(&context->parts[i].upload);
        }
        hl_event_release(&channel->ready[i]);
        hl_event_release(&channel->idle[i]);
    }
    for (size_t r = 0; r < channel->route_count; r++) {
        hl_route *route = &channel->routes[r];
        if (route->state != NULL && route->transport->destroy != NULL) {
            route->transport->destroy(route);
        }
        free(route->state);
        free(route->by_source);
        free(route->by_target);
    }
    for (size_t i = 0; i < 2 * channel->link_count; i++) {
        hl_link_end *end = hl_end_of(&channel->links[i / 2], i % 2 == 0);
        hl_buffer_abandon_map(end->queue, end->buffer, &end->mapped);
        hl_event_release(&end->done);
    }
    HL_EACH (cl_mem, buffer, channel->buffers) {
        hl_buffer_release(buffer);
    }
    free(channel->buffers.items);
    free(channel->links);
    free(channel->by_source);
    free(channel->description.items);
}

static halo_status run_phases(const hl_route *route, hl_feeder feeder,
                              const hl_phase phases[HL_MOST_PHASES])
{
    for (size_t p = 0; p < HL_MOST_PHASES && phases[p] != NULL; p++) {
        hl_advance(feeder);
        HL_TRY(phases[p](route, feeder));
    }
    return HALO_OK;
}

static halo_status receive_by(const hl_route *route, hl_feeder feeder)
{
    for (size_t turn = 0; turn < route->turn_count; turn++) {
        HL_TRY(route->transport->await_turn(route, feeder, turn));
        hl_advance(feeder);
        HL_TRY(route->transport->write_turn(route, feeder, turn));
    }
    return run_phases(route, feeder, route->transport->receive);
}

halo_status hl_channel_send(halo_channel *channel, hl_feeder feeder)
{
    if (hl_is_caller(feeder)) {
        channel->context->stats.messages += channel->info.messages;
        channel->context->stats.bytes += channel->info.bytes;
    }
    HL_EACH_PART (part, feeder) {
        channel->used[part->local] = channel->linked[part->local];
        if (channel->linked[part->local] && channel->ready[part->local] == NULL) {
            HL_TRY(hl_queue_mark(&part->compute, &channel->ready[part->local]));
        }
    }
    for (hl_route *route = channel->routes; route < channel->routes + channel->route_count;
         route++) {
        HL_TRY(run_phases(route, feeder, route->transport->send));
    }
    return HALO_OK;
}

halo_status hl_channel_receive(halo_channel *channel, hl_feeder feeder)
{
    halo_context *context = channel->context;
    const bool timed = context->stats.profiled;
    HL_EACH_PART (part, feeder) {
        if (timed && channel->linked[part->local]) {
            HL_TRY(hl_queue_mark(&part->compute, &channel->idle[part->local]));
        }
    }
    if (channel->blocks_host) {
        HL_TRY(hl_flush_parts(feeder));
    }
    for (hl_route *route = channel->routes; route < channel->routes + channel->route_count;
         route++) {
        HL_TRY(receive_by(route, feeder));
    }
    HL_EACH_PART (part, feeder) {
        const uint32_t i = part->local;
        if (timed && channel->linked[i]) {
            HL_TRY(
                hl_profile_exchange(context->profile, part, channel->ready[i], channel->idle[i]));
        }
        hl_event_release(&channel->ready[i]);
    }
    return HALO_OK;
}
