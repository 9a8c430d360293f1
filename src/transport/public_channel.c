/* The channel as users see it. */
#include "base/sized.h"
#include "transport/channel.h"

static halo_status build_channel(halo_channel **made, halo_context *context,
                                 const halo_channel_desc *desc, hl_agreement *terms)
{
    HL_REQUIRE_POINTER(context);
    halo_channel_desc given;
    hl_channel_options options = {.number = context->channels_created++};
    HL_REQUIRE_POINTER(desc);
    HL_TRY(HL_READ_DESC(given, desc));
    HL_REQUIRE(given.links != NULL || given.link_count == 0, "links is NULL, but link_count is %u",
               given.link_count);
    HL_TRY(hl_require_usable(context));
    HL_TRY(hl_find_transport(context, given.transport, &options.transport));
    HL_TRY(HL_NEW(*made, 1));
    HL_TRY(hl_channel_init(*made, hl_context_retain(context), given.links, given.link_count,
                           &options));
    /* No event tells the user's other queues when the new buffers are in place. */
    for (uint32_t i = 0; i < context->local_count; i++) {
        if ((*made)->linked[i]) {
            HL_TRY(hl_queue_drain(&context->parts[i].compute));
        }
    }
    terms->balance = (*made)->balance;
    return HALO_OK;
}

halo_status halo_channel_create(halo_channel **channel, halo_context *context,
                                const halo_channel_desc *desc)
{
    halo_channel *made = NULL;
    hl_agreement terms = {.subject = "channel"};
    halo_status status = build_channel(&made, context, desc, &terms);
    status = HL_END_CREATE(channel, made, context, status, &terms);
    if (status != HALO_OK) {
        halo_channel_destroy(made);
    }
    return status;
}

void halo_channel_destroy(halo_channel *channel)
{
    if (channel == NULL) {
        return;
    }
    if (channel->begun && !channel->context->failed) {
        halo_channel_end(channel, NULL);
    }
    hl_channel_free(channel);
    halo_context_destroy(channel->context);
    free(channel);
}

halo_status halo_channel_get_info(const halo_channel *channel, halo_exchange_info *info)
{
    HL_REQUIRE_POINTER(channel);
    return HL_WRITE_INFO(info, channel->info);
}

halo_status halo_channel_get_buffers(const halo_channel *channel, uint32_t link, cl_mem *outgoing,
                                     cl_mem *incoming)
{
    HL_REQUIRE_POINTER(channel);
    HL_REQUIRE(link < channel->link_count, "link is %u, but the channel has %zu links", link,
               channel->link_count);
    HL_TRY(hl_require_turn(channel->context, "channel", channel->begun, false));
    if (outgoing != NULL) {
        *outgoing = channel->links[link].out.buffer;
    }
    if (incoming != NULL) {
        *incoming = channel->links[link].in.buffer;
    }
    return HALO_OK;
}

halo_status halo_channel_begin(halo_channel *channel, const cl_event *after)
{
    HL_REQUIRE_POINTER(channel);
    HL_TRY(hl_require_turn(channel->context, "channel", channel->begun, false));
    HL_TRY(hl_check_events(channel->context, after));
    channel->begun = true;
    HL_TRY(hl_note_outcome(channel->context, hl_enter_parts(channel->context, after)));
    return hl_note_outcome(channel->context, hl_channel_send(channel, hl_caller(channel->context)));
}

halo_status halo_channel_end(halo_channel *channel, cl_event *done)
{
    HL_REQUIRE_POINTER(channel);
    HL_TRY(hl_require_turn(channel->context, "channel", channel->begun, true));
    channel->begun = false;
    HL_TRY(hl_note_outcome(channel->context,
                           hl_channel_receive(channel, hl_caller(channel->context))));
    return hl_note_outcome(channel->context, hl_leave_parts(channel->context, done));
}
