/* Kernels use buffers in host memory. Within a cl_context a link's two buffers just take turns,
 * with no command at all. Across contexts the host maps both and copies. */
#include "transport/route.h"

static bool is_host_resident(const hl_device *device)
{
    return device->has_host_resident_buffers || device->host_memory_flags != 0;
}

static hl_fitness assess(const hl_link *link)
{
    const hl_device *source = &link->source->device;
    const hl_device *target = &link->target->device;
    const bool stays_on_host = (is_host_resident(source) || source->unified_memory) &&
                               (is_host_resident(target) || target->unified_memory);
    return (hl_fitness){.remark = is_host_resident(source) ? " (host-resident)" : NULL,
                        .goes_through_host = stays_on_host || !hl_link_in_one_context(link)};
}

static halo_status create(hl_route *route)
{
    return hl_place_ends(route, HL_ON_HOST, false);
}

/* Whether it is for this feeder to map that end. The end's `done` is the map, then the unmap. */
static bool maps(hl_feeder feeder, const hl_link *link, const hl_link_end *end)
{
    return !hl_link_in_one_context(link) && hl_feeds(feeder, end->queue->part);
}

static halo_status map_ends(const hl_route *route, hl_feeder feeder)
{
    for (size_t i = 0; i < 2 * route->count; i++) {
        hl_link *link = route->by_source[i / 2];
        hl_link_end *end = hl_end_of(link, i % 2 == 0);
        const cl_map_flags flags = end == &link->out ? CL_MAP_READ : CL_MAP_WRITE_INVALIDATE_REGION;
        if (maps(feeder, link, end)) {
            HL_TRY(hl_wait_until_ready(route, end->queue, end->queue->part));
            HL_TRY(hl_buffer_map(end->queue, end->buffer, flags, link->bytes, &end->done,
                                 &end->mapped));
        }
    }
    return HALO_OK;
}

static halo_status await_maps(const hl_route *route, hl_feeder feeder)
{
    for (size_t i = 0; i < 2 * route->count; i++) {
        hl_link *link = route->by_source[i / 2];
        const hl_link_end *end = hl_end_of(link, i % 2 == 0);
        hl_part *part = end->queue->part;
        if (maps(feeder, link, end)) {
            /* A driver may complete a map before what it was to wait for. */
            HL_TRY(hl_host_wait(part, route->channel->ready[part->local], "pack"));
            HL_TRY(hl_host_wait(part, end->done, "map"));
        }
    }
    return HALO_OK;
}

static halo_status unmap(hl_link_end *end)
{
    HL_TRY(hl_command_open(end->queue, &end->done));
    const cl_int code = clEnqueueUnmapMemObject(end->queue->handle, end->buffer, end->mapped,
                                                HL_EVENTS(end->queue));
    if (code == CL_SUCCESS) {
        end->mapped = NULL;
    }
    HL_TRY(hl_command_close(end->queue, code, "clEnqueueUnmapMemObject",
                            (hl_label){"transfer", "unmap"}));
    return hl_queue_wait_for(&end->queue->part->compute, end->done);
}

static halo_status deliver(const hl_route *route, hl_feeder feeder)
{
    HL_TRY(hl_await_neighbours(route, feeder));
    for (size_t i = 0; i < route->count; i++) {
        hl_link *link = route->by_source[i];
        if (hl_link_in_one_context(link)) {
            if (hl_feeds(feeder, link->target)) {
                cl_mem filled = link->out.buffer;
                link->out.buffer = link->in.buffer;
                link->in.buffer = filled;
            }
            HL_TRY(hl_wait_for_each_other(route, feeder, link));
        } else if (hl_feeds(feeder, link->target)) {
            memcpy(link->in.mapped, link->out.mapped, (size_t)link->bytes);
            HL_TRY(unmap(&link->in));
        }
    }
    return HALO_OK;
}

static halo_status unmap_sources(const hl_route *route, hl_feeder feeder)
{
    HL_TRY(hl_await_neighbours(route, feeder));
    for (size_t i = 0; i < route->count; i++) {
        hl_link *link = route->by_source[i];
        if (maps(feeder, link, &link->out)) {
            HL_TRY(unmap(&link->out));
        }
    }
    return HALO_OK;
}

const hl_transport hl_mapped = {
    .name = "mapped",
    .assess = assess,
    .create = create,
    .send = {map_ends},
    .receive = {await_maps, deliver, unmap_sources},
};
