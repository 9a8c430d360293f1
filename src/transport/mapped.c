/* Kernels use buffers in host memory. Within a cl_context a link's two buffers just take turns,
 * with no command at all. Across contexts the host maps both and copies. */
#include "transport/route.h"

typedef struct {
    unsigned char *memory; /* while mapped */
    cl_event last;         /* the map, then the unmap */
} mapping;

typedef struct {
    mapping out, in;
} link_state;

static bool is_host_resident(const hl_device *device)
{
    return device->has_host_resident_buffers || device->host_memory_flags != 0;
}

static bool goes_through_host(const hl_link *link)
{
    const hl_device *source = &link->source->device;
    const hl_device *target = &link->target->device;
    return !hl_link_in_one_context(link) || ((is_host_resident(source) || source->unified_memory) &&
                                             (is_host_resident(target) || target->unified_memory));
}

static const char *remark(const hl_link *link)
{
    return is_host_resident(&link->source->device) ? " (host-resident)" : "";
}

static halo_status create(hl_route *route)
{
    link_state *links = NULL;
    HL_TRY(HL_NEW(links, route->count));
    route->state = links;
    return hl_route_add_buffers(route, HL_ON_HOST);
}

static halo_status map_both_ends(const hl_route *route, const hl_link *link, link_state *state)
{
    hl_queue *download = &link->source->download;
    hl_queue *upload = &link->target->upload;
    HL_TRY(hl_wait_until_ready(route, download, link->source));
    HL_TRY(hl_buffer_map(download, link->out.buffer, CL_MAP_READ, link->bytes, &state->out.last,
                         &state->out.memory));
    HL_TRY(hl_wait_until_ready(route, upload, link->target));
    return hl_buffer_map(upload, link->in.buffer, CL_MAP_WRITE_INVALIDATE_REGION, link->bytes,
                         &state->in.last, &state->in.memory);
}

static halo_status send(hl_route *route)
{
    link_state *links = route->state;
    for (size_t i = 0; i < route->count; i++) {
        hl_link *link = route->by_source[i];
        if (hl_link_in_one_context(link)) {
            const hl_link_end filled = link->out;
            link->out = link->in;
            link->in = filled;
        } else {
            HL_TRY(map_both_ends(route, link, &links[i]));
        }
    }
    return HALO_OK;
}

static halo_status unmap(hl_queue *queue, cl_mem buffer, mapping *mapped)
{
    hl_command command;
    HL_TRY(hl_command_open(&command, queue, &mapped->last));
    const cl_int code =
        clEnqueueUnmapMemObject(queue->handle, buffer, mapped->memory, HL_EVENTS(command));
    mapped->memory = code == CL_SUCCESS ? NULL : mapped->memory;
    HL_TRY(hl_command_close(&command, code, "clEnqueueUnmapMemObject",
                            (hl_label){"transfer", "unmap"}));
    return hl_queue_wait_for(&queue->part->compute, mapped->last);
}

static halo_status await_map(const hl_route *route, hl_part *part, const mapping *mapped)
{
    if (part->device.may_skip_wait_lists) {
        HL_TRY(hl_host_wait(part, route->channel->ready[part->local], "pack"));
    }
    return hl_host_wait(part, mapped->last, "map");
}

static halo_status receive(hl_route *route)
{
    link_state *links = route->state;
    for (size_t i = 0; i < route->count; i++) {
        const hl_link *link = route->by_source[i];
        if (hl_link_in_one_context(link)) {
            HL_TRY(hl_wait_for_each_other(route, link));
            continue;
        }
        HL_TRY(await_map(route, link->source, &links[i].out));
        HL_TRY(await_map(route, link->target, &links[i].in));
        memcpy(links[i].in.memory, links[i].out.memory, (size_t)link->bytes);
        HL_TRY(unmap(&link->target->upload, link->in.buffer, &links[i].in));
        HL_TRY(unmap(&link->source->download, link->out.buffer, &links[i].out));
    }
    return HALO_OK;
}

static void destroy(hl_route *route)
{
    link_state *links = route->state;
    for (size_t i = 0; i < route->count; i++) {
        const hl_link *link = route->by_source[i];
        hl_buffer_abandon_map(&link->source->download, link->out.buffer, &links[i].out.memory);
        hl_buffer_abandon_map(&link->target->upload, link->in.buffer, &links[i].in.memory);
        hl_event_release(&links[i].out.last);
        hl_event_release(&links[i].in.last);
    }
}

const hl_transport hl_mapped = {
    .name = "mapped",
    .goes_through_host = goes_through_host,
    .remark = remark,
    .create = create,
    .send = send,
    .receive = receive,
    .destroy = destroy,
};
