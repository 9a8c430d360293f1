/* A read into pinned memory, and a write from there.
 *
 * A part's outgoing messages lie one after another in one buffer, if the channel allows. `create`
 * cuts them into *pieces*: a large message into several, so that writing one overlaps reading the
 * next, while small neighbours share one read. Each piece of each message has its own write.
 *
 * An exchange keeps this order:
 * 1. A read waits for its part's ready event, and for the last exchange's writes from its memory.
 * 2. A write waits for its part's ready event, and for the read that brings its bytes.
 * 3. A compute queue waits for its part's last read and last writes.
 *
 * Within a cl_context, events do the waiting and the send enqueues everything. Events cannot cross
 * contexts, so there the host waits, and the writes are put off until the receive. A part's writes
 * thus form up to two groups. Its upload queue runs in order, so only the last write of a group
 * needs an event. That write is the group's *fence*: to wait for any write, wait for its fence. */
#include "base/arithmetic.h"
#include "transport/staging.h"

/* Each piece costs the host two commands, and one thread feeds all the parts. So the more parts
 * there are, the larger a piece must be to pay for itself. */
enum {
    PIECE_BYTES_PER_PART = 512 << 10,
    MOST_PIECES = 4
};

typedef struct {
    hl_piece piece;
    size_t read;  /* the index of the read that brings its bytes */
    size_t fence; /* the index of the last write of its group */
    bool crosses_contexts;
} upload;

typedef struct {
    hl_staging staging;
    HL_LIST(hl_piece) reads;
    HL_LIST(upload) writes;
} staged_state;

static bool always(const hl_link *link)
{
    (void)link;
    return true;
}

static halo_status add_link(staged_state *state, const hl_channel *channel, const hl_link *link,
                            int64_t piece_bytes)
{
    unsigned char *host = state->staging.out_host[link - channel->links];
    const int64_t bytes = (int64_t)link->bytes;
    const int64_t pieces = hl_max(1, (bytes + piece_bytes / 2) / piece_bytes);
    const int64_t step = hl_round_up(hl_ceil_divide(bytes, pieces), 256);
    for (int64_t start = 0; start < bytes; start += step) {
        const uint64_t at = (uint64_t)start;
        const uint64_t size = (uint64_t)hl_min(step, bytes - start);
        const uint64_t end = link->out.offset + at + size;
        hl_piece *last =
            state->reads.count > 0 ? &state->reads.items[state->reads.count - 1] : NULL;
        /* Extend the last read over this piece, unless that would make it too long. */
        if (last != NULL && last->buffer == link->out.buffer &&
            end - last->offset < (uint64_t)piece_bytes * 3 / 2) {
            last->bytes = end - last->offset;
        } else {
            const bool follows = last != NULL && last->part == link->source;
            HL_TRY(HL_PUSH(state->reads,
                           (hl_piece){link->source, link->out.buffer, link->out.offset + at, size,
                                      host + at, NULL, follows}));
        }
        HL_TRY(HL_PUSH(state->writes,
                       (upload){.piece = {link->target, link->in.buffer, link->in.offset + at, size,
                                          host + at, NULL, false},
                                .read = state->reads.count - 1,
                                .crosses_contexts = !hl_link_in_one_context(link)}));
    }
    return HALO_OK;
}

static int compare_writes(const void *left, const void *right)
{
    const upload *a = left;
    const upload *b = right;
    HL_ORDER_BY(a->piece.part->local, b->piece.part->local);
    HL_ORDER_BY(a->crosses_contexts, b->crosses_contexts);
    HL_ORDER_BY(a->read, b->read);
    HL_ORDER_BY(a->piece.offset, b->piece.offset);
    return 0;
}

static halo_status create(hl_route *route)
{
    const hl_channel *channel = route->channel;
    const int64_t parts = channel->context->local_count;
    int64_t piece_bytes =
        hl_max(PIECE_BYTES_PER_PART * parts, (int64_t)channel->info.bytes / parts / MOST_PIECES);
    staged_state *state = NULL;
    HL_TRY(HL_NEW(state, 1));
    route->state = state;
    HL_TRY(hl_staging_init(&state->staging, route, false));
    for (size_t i = 0; i < route->count; i++) {
        HL_TRY(add_link(state, channel, route->by_source[i], piece_bytes));
    }
    /* Sorting brings each group together. Going backwards then meets its fence first. */
    HL_SORT(state->writes, compare_writes);
    upload *writes = state->writes.items;
    for (size_t i = state->writes.count; i-- > 0;) {
        const bool joins_next = i + 1 < state->writes.count &&
                                writes[i + 1].piece.part == writes[i].piece.part &&
                                writes[i + 1].crosses_contexts == writes[i].crosses_contexts;
        writes[i].fence = joins_next ? writes[i + 1].fence : i;
        if (joins_next) {
            writes[i + 1].piece.follows_another = true;
        }
    }
    return HALO_OK;
}

/* A read must not overwrite the pinned memory before the last exchange's writes have taken it. */
static halo_status wait_for_last_writes(const staged_state *state)
{
    for (size_t i = 0; i < state->writes.count; i++) {
        const upload *write = &state->writes.items[i];
        cl_event written = state->writes.items[write->fence].piece.done;
        if (!write->crosses_contexts) {
            HL_TRY(hl_queue_wait_for(&state->reads.items[write->read].part->download, written));
        } else if (write->fence == i) {
            HL_TRY(hl_host_wait(write->piece.part, written, "previous write"));
        }
    }
    return HALO_OK;
}

static halo_status enqueue_writes(const hl_route *route, bool across_contexts)
{
    const staged_state *state = route->state;
    for (size_t i = 0; i < state->writes.count; i++) {
        upload *write = &state->writes.items[i];
        const hl_piece *read = &state->reads.items[write->read];
        if (write->crosses_contexts != across_contexts) {
            continue;
        }
        if (across_contexts) {
            HL_TRY(hl_host_wait(read->part, read->done, "read"));
        } else {
            HL_TRY(hl_queue_wait_for(&write->piece.part->upload, read->done));
        }
        HL_TRY(hl_piece_write(route, &write->piece, write->fence == i));
    }
    return HALO_OK;
}

static halo_status send(hl_route *route)
{
    const staged_state *state = route->state;
    HL_TRY(wait_for_last_writes(state));
    for (size_t i = 0; i < state->reads.count; i++) {
        HL_TRY(hl_piece_read(route, &state->reads.items[i]));
    }
    return enqueue_writes(route, false);
}

static halo_status receive(hl_route *route)
{
    const staged_state *state = route->state;
    HL_TRY(enqueue_writes(route, true));
    for (size_t i = 0; i < state->writes.count; i++) {
        const hl_piece *write = &state->writes.items[i].piece;
        HL_TRY(hl_queue_wait_for(&write->part->compute, write->done));
    }
    for (size_t i = 0; i < state->reads.count; i++) {
        const hl_piece *read = &state->reads.items[i];
        if (i + 1 == state->reads.count || read[1].part != read->part) {
            HL_TRY(hl_queue_wait_for(&read->part->compute, read->done));
        }
    }
    return HALO_OK;
}

static void destroy(hl_route *route)
{
    staged_state *state = route->state;
    for (size_t i = 0; i < state->reads.count; i++) {
        hl_event_release(&state->reads.items[i].done);
    }
    for (size_t i = 0; i < state->writes.count; i++) {
        hl_event_release(&state->writes.items[i].piece.done);
    }
    free(state->reads.items);
    free(state->writes.items);
    hl_staging_free(&state->staging);
}

const hl_transport hl_staged = {
    .name = "staged",
    .goes_through_host = always,
    .create = create,
    .send = send,
    .receive = receive,
    .destroy = destroy,
};
