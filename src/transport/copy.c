/* A buffer at each end of a link, and a copy between them on the consumer's upload queue.
 *
 * "copy" works within a cl_context. "peer" works between two, by AMD's extension. That call
 * takes the events of other contexts, but no other call does, so the host waits for it on the
 * producer's behalf. */
#include "cl/quirks.h"
#include "transport/route.h"

static bool has_context_to_itself(const hl_part *part)
{
    cl_uint count = 0;
    return clGetContextInfo(part->opencl_context->handle, CL_CONTEXT_NUM_DEVICES, sizeof count,
                            &count, NULL) == CL_SUCCESS &&
           count == 1;
}

static const char *peer_obstacle(const hl_link *link)
{
    const hl_device *source = &link->source->device;
    const hl_device *target = &link->target->device;
    if (target->copy_from_peer == NULL || source->platform != target->platform) {
        return "no driver of both has a peer copy";
    }
    if (source->id == target->id) {
        return "they are on one device";
    }
    /* The driver would copy between the first devices of the contexts, and report no error. */
    if (!has_context_to_itself(link->source) || !has_context_to_itself(link->target)) {
        return "each device needs a cl_context of its own, as context_per_device gives";
    }
    return hl_lists_peer(target, source) ? NULL : "the driver does not list their devices as peers";
}

static hl_fitness assess_peer(const hl_link *link)
{
    return (hl_fitness){.obstacle = peer_obstacle(link)};
}

static halo_status create(hl_route *route)
{
    return hl_place_ends(route, HL_ON_DEVICE, false);
}

static halo_status copy(const hl_route *route, hl_link *link)
{
    const hl_label label = {"transfer", route->channel->options.name};
    const bool within = hl_link_in_one_context(link);
    hl_queue *queue = link->in.queue;
    HL_TRY(hl_wait_until_ready(route, queue, link->source));
    HL_TRY(hl_wait_until_ready(route, queue, link->target));
    HL_TRY(hl_command_open(queue, &link->in.done));
    const cl_int code = (within ? clEnqueueCopyBuffer : link->target->device.copy_from_peer)(
        queue->handle, link->out.buffer, link->in.buffer, 0, 0, (size_t)link->bytes,
        HL_EVENTS(queue));
    return hl_command_close(queue, code, within ? "clEnqueueCopyBuffer" : "the peer copy", label);
}

static halo_status start_copies(const hl_route *route, hl_feeder feeder)
{
    HL_TRY(hl_await_neighbours(route, feeder));
    for (size_t i = 0; i < route->count; i++) {
        if (hl_feeds(feeder, route->by_target[i]->target)) {
            HL_TRY(copy(route, route->by_target[i]));
        }
    }
    return HALO_OK;
}

static halo_status follow_copies(const hl_route *route, hl_feeder feeder)
{
    HL_TRY(hl_await_neighbours(route, feeder));
    for (size_t i = 0; i < route->count; i++) {
        const hl_link *link = route->by_target[i];
        if (hl_feeds(feeder, link->target)) {
            HL_TRY(hl_queue_wait_for(&link->target->compute, link->in.done));
        }
        if (hl_feeds(feeder, link->source)) {
            if (hl_link_in_one_context(link)) {
                HL_TRY(hl_queue_wait_for(&link->source->compute, link->in.done));
            } else {
                HL_TRY(hl_host_wait(link->source, link->in.done, "peer copy"));
            }
        }
    }
    return HALO_OK;
}

const hl_transport hl_copy = {
    .name = "copy",
    .assess = hl_needs_one_context,
    .create = create,
    .send = {start_copies},
    .receive = {follow_copies},
};

const hl_transport hl_peer = {
    .name = "peer",
    .assess = assess_peer,
    .create = create,
    .send = {start_copies},
    .receive = {follow_copies},
};
