/* A buffer at each end of a link, and a copy between them on the consumer's upload queue. */
#include "transport/route.h"

static halo_status create(hl_route *route)
{
    cl_event *copied = NULL;
    HL_TRY(HL_NEW(copied, route->count));
    route->state = copied;
    return hl_route_add_buffers(route, HL_ON_DEVICE);
}

static halo_status send(hl_route *route)
{
    const hl_label label = {"transfer", route->channel->options.name};
    cl_event *copied = route->state;
    for (size_t i = 0; i < route->count; i++) {
        const hl_link *link = route->by_target[i];
        hl_queue *queue = &link->target->upload;
        hl_command command;
        HL_TRY(hl_wait_until_ready(route, queue, link->source));
        HL_TRY(hl_wait_until_ready(route, queue, link->target));
        HL_TRY(HL_ENQUEUE(command, queue, &copied[i], label, clEnqueueCopyBuffer, link->out.buffer,
                          link->in.buffer, 0, 0, (size_t)link->bytes));
    }
    return HALO_OK;
}

static halo_status receive(hl_route *route)
{
    const cl_event *copied = route->state;
    for (size_t i = 0; i < route->count; i++) {
        HL_TRY(hl_queue_wait_for(&route->by_target[i]->target->compute, copied[i]));
        HL_TRY(hl_queue_wait_for(&route->by_target[i]->source->compute, copied[i]));
    }
    return HALO_OK;
}

static void destroy(hl_route *route)
{
    cl_event *copied = route->state;
    for (size_t i = 0; i < route->count; i++) {
        hl_event_release(&copied[i]);
    }
}

const hl_transport hl_copy = {
    .name = "copy",
    .needs_one_context = true,
    .create = create,
    .send = send,
    .receive = receive,
    .destroy = destroy,
};
