/* Links to other processes. The sender reads a message into pinned memory, the halo_bridge carries
 * it, and the receiver writes it to its device.
 *
 * A send only enqueues the reads and posts the receives. Handing the messages to the bridge means
 * waiting for the reads, so that is put off until the host is about to block anyway.
 *
 * Only the calling thread uses the bridge. A part's feeder enqueues its reads and writes. */
#include "base/arithmetic.h"
#include "base/system.h"
#include "transport/route.h"

typedef struct {
    halo_message message;
    hl_piece piece;
    bool open;
    bool mismatched; /* it arrived with another stamp than ours */
} external_end;

typedef HL_LIST(external_end) end_list;

/* Both lists are in the order of from, to and index. Each incoming message is a turn. */
typedef struct {
    end_list outgoing, incoming;
    hl_outbox outbox;
} bridged_state;

/* The stamp follows the payload in pinned memory, and never reaches a device. */
static unsigned char *stamp_of(const external_end *end)
{
    return end->message.bytes > end->piece.bytes ? end->piece.host + end->piece.bytes : NULL;
}

static halo_status open_end(const hl_route *route, const hl_link *link, bool outgoing)
{
    const halo_channel *channel = route->channel;
    const halo_bridge *bridge = &channel->context->bridge;
    bridged_state *state = route->state;
    hl_part *part = outgoing ? link->source : link->target;
    if (part == NULL) {
        return HALO_OK;
    }
    const hl_link_end *memory = outgoing ? &link->out : &link->in;
    const bool stamped = channel->options.serves_plan && hl_is_external(link);
    const uint64_t stamp_bytes = stamped ? sizeof channel->stamp : 0;
    end_list *ends = outgoing ? &state->outgoing : &state->incoming;
    external_end *end = &ends->items[ends->count++];
    *end = (external_end){.piece = {.part = part,
                                    .buffer = memory->buffer,
                                    .offset = memory->offset,
                                    .bytes = link->bytes}};
    HL_TRY(hl_piece_pin(route, &end->piece, stamp_bytes));
    end->message = (halo_message){
        .data = end->piece.host,
        .bytes = link->bytes + stamp_bytes,
        .outgoing = outgoing,
        .from = link->from,
        .to = link->to,
        .index = link->index,
        .process = hl_process_of(channel->context, outgoing ? link->to : link->from),
        .channel = channel->options.number,
    };
    if (bridge->open != NULL) {
        HL_TRY(bridge->open(bridge->user, &end->message));
    }
    end->open = true;
    return HALO_OK;
}

static halo_status create(hl_route *route)
{
    bridged_state *state = NULL;
    HL_TRY(HL_NEW(state, 1));
    route->state = state;
    HL_TRY(HL_RESERVE(state->outgoing, route->count));
    HL_TRY(HL_RESERVE(state->incoming, route->count));
    HL_TRY(hl_place_ends(route, HL_ON_DEVICE, route->channel->options.serves_plan));
    for (size_t i = 0; i < route->count; i++) {
        HL_TRY(open_end(route, route->by_source[i], true));
        HL_TRY(open_end(route, route->by_source[i], false));
    }
    route->turn_count = state->incoming.count;
    return HALO_OK;
}

/* The bridge may have the pinned memory only once the device's read or write of it is complete. */
static halo_status start_message(const hl_route *route, hl_feeder caller, external_end *end)
{
    const halo_bridge *bridge = &caller.context->bridge;
    const int64_t start = hl_nanoseconds();
    if (end->piece.done != NULL) {
        HL_TRY(HL_CALL(&end->piece.part->device, clWaitForEvents, 1, &end->piece.done));
        hl_note_wait(hl_fed_part(caller, 0), start,
                     (hl_label){"host wait", end->message.outgoing ? "read" : "previous write"});
    }
    if (end->message.outgoing && stamp_of(end) != NULL) {
        memcpy(stamp_of(end), &route->channel->stamp, sizeof route->channel->stamp);
    }
    return bridge->start(bridge->user, &end->message);
}

static halo_status await_message(hl_feeder caller, external_end *end)
{
    const halo_bridge *bridge = &caller.context->bridge;
    HL_TRY(hl_send_outboxes(caller.context));
    const int64_t start = hl_nanoseconds();
    HL_TRY(bridge->wait(bridge->user, &end->message));
    hl_note_wait(hl_fed_part(caller, 0), start,
                 (hl_label){"MPI or bridge", end->message.outgoing ? "send" : "receive"});
    return HALO_OK;
}

static halo_status await_caller(const hl_route *route, hl_feeder feeder)
{
    return hl_await(feeder, &route->channel->context->parts[0]);
}

static halo_status start_reads(const hl_route *route, hl_feeder feeder)
{
    const bridged_state *state = route->state;
    HL_EACH (external_end, end, state->outgoing) {
        if (hl_feeds(feeder, end->piece.part)) {
            HL_TRY(hl_piece_read(route, &end->piece));
        }
    }
    return HALO_OK;
}

static halo_status hand_over(const void *owner)
{
    const hl_route *route = owner;
    const bridged_state *state = route->state;
    const hl_feeder caller = hl_caller(route->channel->context);
    HL_TRY(hl_flush_parts(caller));
    HL_EACH (external_end, end, state->outgoing) {
        HL_TRY(start_message(route, caller, end));
    }
    return HALO_OK;
}

/* The link of the context's list that points to `outbox`, or else its last, which is NULL. */
static hl_outbox **find_outbox(const hl_route *route, const hl_outbox *outbox)
{
    hl_outbox **at = &route->channel->context->outboxes;
    while (*at != NULL && *at != outbox) {
        at = &(*at)->next;
    }
    return at;
}

/* Posting a receive waits for the last exchange's write, so the reads are enqueued before that. */
static halo_status post_receives(const hl_route *route, hl_feeder feeder)
{
    bridged_state *state = route->state;
    if (!hl_is_caller(feeder)) {
        return HALO_OK;
    }
    HL_EACH (const external_end, end, state->outgoing) {
        HL_TRY(hl_await(feeder, end->piece.part));
    }
    HL_EACH (external_end, end, state->incoming) {
        HL_TRY(hl_await(feeder, end->piece.part));
        HL_TRY(start_message(route, feeder, end));
    }
    state->outbox = (hl_outbox){.send = hand_over, .owner = route};
    *find_outbox(route, NULL) = &state->outbox;
    return HALO_OK;
}

static halo_status await_incoming(const hl_route *route, hl_feeder feeder, size_t turn)
{
    external_end *end = &((bridged_state *)route->state)->incoming.items[turn];
    const uint64_t *ours = &route->channel->stamp;
    if (hl_is_caller(feeder)) {
        HL_TRY(await_message(feeder, end));
        end->mismatched = stamp_of(end) != NULL && memcmp(stamp_of(end), ours, sizeof *ours) != 0;
    }
    return HALO_OK;
}

static halo_status write_incoming(const hl_route *route, hl_feeder feeder, size_t turn)
{
    external_end *end = &((bridged_state *)route->state)->incoming.items[turn];
    if (!hl_feeds(feeder, end->piece.part)) {
        return HALO_OK;
    }
    HL_TRY(await_caller(route, feeder));
    if (end->mismatched) {
        return HALO_OK;
    }
    HL_TRY(hl_piece_write(route, &end->piece, true));
    return hl_queue_wait_for(&end->piece.part->compute, end->piece.done);
}

/* A mismatch is reported only once every message is through, so that no peer is left waiting. */
static halo_status finish_messages(const hl_route *route, hl_feeder feeder)
{
    const bridged_state *state = route->state;
    if (!hl_is_caller(feeder)) {
        return HALO_OK;
    }
    HL_EACH (external_end, end, state->outgoing) {
        HL_TRY(await_message(feeder, end));
    }
    HL_EACH (const external_end, end, state->incoming) {
        if (end->mismatched) {
            return HL_FAIL(HALO_ERROR_REMOTE,
                           "process %u sent this exchange from another call: the processes "
                           "disagree on its fields, or on the steps of a run",
                           end->message.process);
        }
    }
    return HALO_OK;
}

static void close_ends(const halo_bridge *bridge, end_list *ends)
{
    HL_EACH (external_end, end, *ends) {
        if (end->open && bridge->close != NULL) {
            bridge->close(bridge->user, &end->message);
            /* The bridge could not stop the message, and so keeps its memory for good. */
            if (end->message.data == NULL) {
                end->piece.pinned = (hl_pinned){0};
            }
        }
        hl_piece_free(&end->piece);
    }
    free(ends->items);
}

static void destroy(hl_route *route)
{
    bridged_state *state = route->state;
    hl_outbox **unsent = find_outbox(route, &state->outbox);
    if (*unsent != NULL) {
        *unsent = state->outbox.next;
    }
    close_ends(&route->channel->context->bridge, &state->incoming);
    close_ends(&route->channel->context->bridge, &state->outgoing);
}

const hl_transport hl_bridged = {
    .name = "bridge",
    .create = create,
    .send = {start_reads, post_receives},
    .await_turn = await_incoming,
    .write_turn = write_incoming,
    /* The next reads must not overwrite what the bridge is still sending. */
    .receive = {finish_messages, await_caller},
    .destroy = destroy,
};
