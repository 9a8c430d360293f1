/* A read into pinned memory, and a write from there.
 *
 * A part's outgoing messages lie one after another in one buffer, if the channel allows. `create`
 * cuts them into *pieces*: a large message into several, so that writing one overlaps reading the
 * next, while small neighbours share one read. What one read brings of one message is a *portion*.
 *
 * An exchange keeps this order:
 * 1. A read waits for its part's ready event, and for the last exchange's writes from its memory.
 * 2. A write waits for its part's ready event, and for the read that brings its bytes.
 * 3. A part computes on only after its last read and last writes.
 *
 * Within a cl_context, events do the waiting and the send enqueues everything. Events cannot cross
 * contexts, so there each feeder waits for its own parts' events and then tells its neighbours, and
 * the writes are put off until the receive. A part's writes thus form up to two groups. Its upload
 * queue runs in order, so only the last write of a group needs an event. That write is the group's
 * *fence*: to wait for any write, wait for its fence.
 *
 * A write takes one portion from its read's pinned memory, unless its device `needs_own_mappings`.
 * Within a cl_context the two are then copies to and from a host buffer that nobody maps. Across
 * contexts the write has pinned memory of its own, into which the host copies the portions; so one
 * write can take those of several messages.
 *
 * Across contexts a small message, such as a corner, is a *rider*, with no write of its own. It
 * follows another message to the same part, whose sender leaves room for it. Once both are read,
 * the host copies it into that room. */
#include "base/arithmetic.h"
#include "transport/route.h"

/* Each piece costs the host two commands, and one thread may feed all the parts. So the more parts
 * there are, the larger a piece must be to pay for itself. */
enum {
    PIECE_BYTES_PER_PART = 512 << 10,
    MOST_PIECES = 4,
    SMALL_BYTES = 32 << 10 /* the host copies so many in less time than a command takes */
};

typedef struct {
    hl_piece piece;
    size_t rank; /* among its part's reads */
    bool into_buffer;
    bool crosses_contexts; /* some of its bytes do */
} download;

typedef struct {
    const hl_link *link;
    uint64_t offset, bytes; /* in the link's `in` buffer */
    size_t read;            /* the index of the read that brings it */
    uint64_t at;            /* where in that read it starts */
} portion;

typedef struct {
    hl_piece piece;
    const portion *first; /* the others follow it */
    size_t portion_count;
    /* 0 within a cl_context, where the send enqueues it. Else 1 + the turn of the receive that
     * does, which is the highest rank of its reads: all parts read at the same time, so their first
     * reads arrive before any second one. */
    size_t round;
    size_t fence; /* the index of the last write of its group */
} upload;

typedef struct {
    HL_LIST(download) reads;
    HL_LIST(portion) portions;
    HL_LIST(upload) writes;
} staged_state;

static hl_fitness assess(const hl_link *link)
{
    (void)link;
    return (hl_fitness){.goes_through_host = true};
}

static bool may_ride(const hl_link *link)
{
    return !hl_link_in_one_context(link) && link->bytes <= SMALL_BYTES;
}

static int compare_riders_last(const void *left, const void *right)
{
    const hl_link *a = *(hl_link *const *)left;
    const hl_link *b = *(hl_link *const *)right;
    HL_ORDER_BY(a->to, b->to);
    HL_ORDER_BY(hl_link_in_one_context(b), hl_link_in_one_context(a));
    HL_ORDER_BY(may_ride(a), may_ride(b));
    HL_ORDER_BY(a->from, b->from);
    return 0;
}

/* A write with memory of its own needs no room at the sender. */
static void seat_riders(const hl_route *route)
{
    hl_sort(route->by_target, route->count, sizeof *route->by_target, compare_riders_last);
    hl_link *carrier = route->by_target[0];
    for (size_t i = 1; i < route->count; i++) {
        hl_link *link = route->by_target[i];
        if (!may_ride(link) || link->to != carrier->to || hl_link_in_one_context(carrier)) {
            carrier = link;
        } else if (!link->target->device.needs_own_mappings) {
            carrier->out.room += link->bytes + HL_WIDEST_WORD; /* it may need aligning */
        }
    }
}

/* Extends the last read over a new one, unless that is large and would make it too long. */
static halo_status add_read(staged_state *state, download read, int64_t piece_bytes)
{
    download *last = state->reads.count > 0 ? &state->reads.items[state->reads.count - 1] : NULL;
    const uint64_t end = read.piece.offset + read.piece.bytes;
    if (last != NULL && last->piece.buffer == read.piece.buffer &&
        last->into_buffer == read.into_buffer &&
        (read.piece.bytes <= SMALL_BYTES ||
         end - last->piece.offset < (uint64_t)piece_bytes * 3 / 2)) {
        last->piece.bytes = end - last->piece.offset;
        last->crosses_contexts |= read.crosses_contexts;
        return HALO_OK;
    }
    read.rank = last != NULL && last->piece.part == read.piece.part ? last->rank + 1 : 0;
    read.piece.follows_another = read.rank > 0;
    return HL_PUSH(state->reads, read);
}

static halo_status add_link(staged_state *state, const hl_link *link, int64_t piece_bytes)
{
    const bool crosses = !hl_link_in_one_context(link);
    const bool into_buffer = !crosses && link->target->device.needs_own_mappings &&
                             link->target->device.id != link->source->device.id;
    const int64_t bytes = (int64_t)link->bytes;
    const int64_t pieces = hl_max(1, (bytes + piece_bytes / 2) / piece_bytes);
    const int64_t step = hl_round_up(hl_ceil_divide(bytes, pieces), 256);
    for (int64_t start = 0; start < bytes; start += step) {
        const uint64_t at = (uint64_t)start;
        const uint64_t size = (uint64_t)hl_min(step, bytes - start);
        const uint64_t room = at + size == link->bytes ? link->out.room : 0;
        const hl_piece out = {link->source, link->out.buffer, link->out.offset + at,
                              .bytes = size + room};
        HL_TRY(add_read(state, (download){out, 0, into_buffer, crosses}, piece_bytes));
        const download *read = &state->reads.items[state->reads.count - 1];
        HL_TRY(HL_PUSH(state->portions, (portion){.link = link,
                                                  .offset = link->in.offset + at,
                                                  .bytes = size,
                                                  .read = state->reads.count - 1,
                                                  .at = out.offset - read->piece.offset}));
    }
    return HALO_OK;
}

static int compare_portions(const void *left, const void *right)
{
    const portion *a = left;
    const portion *b = right;
    HL_ORDER_BY(a->link->to, b->link->to);
    HL_ORDER_BY((uintptr_t)a->link->in.buffer, (uintptr_t)b->link->in.buffer);
    HL_ORDER_BY(a->offset, b->offset);
    return 0;
}

static int compare_writes(const void *left, const void *right)
{
    const upload *a = left;
    const upload *b = right;
    HL_ORDER_BY(a->round, b->round);
    HL_ORDER_BY(a->first->link->to, b->first->link->to);
    HL_ORDER_BY(a->first->read, b->first->read);
    HL_ORDER_BY(a->first->at, b->first->at);
    return 0;
}

static bool crosses_contexts(const upload *write)
{
    return write->round > 0;
}

static bool has_own_memory(const upload *write)
{
    return crosses_contexts(write) && write->piece.part->device.needs_own_mappings;
}

static halo_status add_write(staged_state *state, const portion *next)
{
    upload *last = state->writes.count > 0 ? &state->writes.items[state->writes.count - 1] : NULL;
    const hl_piece piece = {next->link->target, next->link->in.buffer, next->offset,
                            .bytes = next->bytes};
    const size_t round =
        hl_link_in_one_context(next->link) ? 0 : state->reads.items[next->read].rank + 1;
    if (last != NULL && last->piece.buffer == piece.buffer && crosses_contexts(last) &&
        (may_ride(next->link) || (has_own_memory(last) && last->round == round))) {
        last->piece.bytes = piece.offset + piece.bytes - last->piece.offset;
        last->portion_count++;
        last->round = round > last->round ? round : last->round;
        return HALO_OK;
    }
    return HL_PUSH(state->writes, (upload){piece, next, .portion_count = 1, .round = round});
}

/* Going backwards meets each group's fence first. */
static void find_fences(const staged_state *state)
{
    upload *later[HALO_MAX_LOCAL_PARTS][2] = {{NULL}}; /* per group, the write met last */
    for (size_t i = state->writes.count; i-- > 0;) {
        upload *write = &state->writes.items[i];
        upload **next = &later[write->piece.part->local][crosses_contexts(write)];
        write->fence = *next != NULL ? (*next)->fence : i;
        if (*next != NULL) {
            (*next)->piece.follows_another = true;
        }
        *next = write;
    }
}

static halo_status add_host_memory(const hl_route *route, const staged_state *state)
{
    for (size_t i = 0; i < state->reads.count; i++) {
        hl_piece *read = &state->reads.items[i].piece;
        if (state->reads.items[i].into_buffer) {
            HL_TRY(hl_channel_add_buffer(route->channel, read->part, read->bytes, HL_PINNED,
                                         &read->host_buffer));
        } else {
            HL_TRY(hl_piece_pin(route, read, 0));
        }
    }
    for (size_t i = 0; i < state->writes.count; i++) {
        upload *write = &state->writes.items[i];
        const hl_piece *read = &state->reads.items[write->first->read].piece;
        if (has_own_memory(write)) {
            HL_TRY(hl_piece_pin(route, &write->piece, 0));
        } else if (read->host_buffer != NULL) {
            write->piece.host_buffer = read->host_buffer;
            write->piece.host_offset = write->first->at;
        } else {
            write->piece.host = read->host + write->first->at;
        }
    }
    return HALO_OK;
}

static halo_status create(hl_route *route)
{
    const halo_channel *channel = route->channel;
    const int64_t parts = channel->context->local_count;
    int64_t piece_bytes =
        hl_max(PIECE_BYTES_PER_PART * parts, (int64_t)channel->info.bytes / parts / MOST_PIECES);
    staged_state *state = NULL;
    HL_TRY(HL_NEW(state, 1));
    route->state = state;
    if (channel->options.serves_plan) {
        seat_riders(route);
    }
    HL_TRY(hl_place_ends(route, HL_ON_DEVICE, channel->options.serves_plan));
    for (size_t i = 0; i < route->count; i++) {
        HL_TRY(add_link(state, route->by_source[i], piece_bytes));
    }
    HL_SORT(state->portions, compare_portions);
    HL_EACH (const portion, next, state->portions) {
        HL_TRY(add_write(state, next));
    }
    HL_SORT(state->writes, compare_writes);
    route->turn_count = state->writes.items[state->writes.count - 1].round;
    find_fences(state);
    return add_host_memory(route, state);
}

/* A read must not overwrite the pinned memory before the last exchange's writes have taken it.
 * Across contexts the host sees to that here, and within one the read itself waits. */
static halo_status await_last_writes(const hl_route *route, hl_feeder feeder)
{
    const staged_state *state = route->state;
    HL_EACH (const upload, write, state->writes) {
        if (hl_feeds(feeder, write->piece.part) && crosses_contexts(write) &&
            !has_own_memory(write)) {
            HL_TRY(hl_host_wait(write->piece.part, write->piece.done, "previous write"));
        }
    }
    return HALO_OK;
}

static halo_status start_reads(const hl_route *route, hl_feeder feeder)
{
    const staged_state *state = route->state;
    HL_TRY(hl_await_neighbours(route, feeder));
    HL_EACH (const upload, write, state->writes) {
        hl_part *source = write->first->link->source;
        if (hl_feeds(feeder, source) && !crosses_contexts(write)) {
            HL_TRY(
                hl_queue_wait_for(&source->download, state->writes.items[write->fence].piece.done));
        }
    }
    HL_EACH (download, read, state->reads) {
        if (hl_feeds(feeder, read->piece.part)) {
            HL_TRY(hl_piece_read(route, &read->piece));
        }
    }
    return HALO_OK;
}

static bool is_fence(const staged_state *state, const upload *write)
{
    return write == &state->writes.items[write->fence];
}

static halo_status write_within_contexts(const hl_route *route, hl_feeder feeder)
{
    const staged_state *state = route->state;
    /* Such writes come first in the list, if there are any. */
    if (!crosses_contexts(&state->writes.items[0])) {
        HL_TRY(hl_await_neighbours(route, feeder));
    }
    HL_EACH (upload, write, state->writes) {
        if (hl_feeds(feeder, write->piece.part) && !crosses_contexts(write)) {
            cl_event read = state->reads.items[write->first->read].piece.done;
            HL_TRY(hl_queue_wait_for(&write->piece.part->upload, read));
            HL_TRY(hl_piece_write(route, &write->piece, is_fence(state, write)));
        }
    }
    return HALO_OK;
}

static halo_status await_reads(const hl_route *route, hl_feeder feeder, size_t turn)
{
    const staged_state *state = route->state;
    HL_EACH (const download, read, state->reads) {
        if (hl_feeds(feeder, read->piece.part) && read->crosses_contexts && read->rank == turn) {
            HL_TRY(hl_host_wait(read->piece.part, read->piece.done, "read"));
        }
    }
    return HALO_OK;
}

static halo_status write_across_contexts(const hl_route *route, hl_feeder feeder, upload *write)
{
    const staged_state *state = route->state;
    hl_piece *piece = &write->piece;
    if (has_own_memory(write) && !piece->follows_another) {
        /* The fence still holds the last exchange's event. */
        HL_TRY(hl_host_wait(piece->part, state->writes.items[write->fence].piece.done,
                            "previous write"));
    }
    for (const portion *next = write->first; next < write->first + write->portion_count; next++) {
        HL_TRY(hl_await(feeder, next->link->source));
        if (has_own_memory(write) || next != write->first) {
            memcpy(piece->host + (next->offset - piece->offset),
                   state->reads.items[next->read].piece.host + next->at, (size_t)next->bytes);
        }
    }
    HL_TRY(hl_piece_write(route, piece, is_fence(state, write)));
    /* A turn's writes should run while the host waits for the next read. A fence has an event, and
     * so flushes by itself. */
    const bool ends_turn = !is_fence(state, write) &&
                           (write[1].piece.part != piece->part || write[1].round != write->round);
    if (ends_turn) {
        return hl_queue_flush(&piece->part->upload);
    }
    return HALO_OK;
}

static halo_status write_reads(const hl_route *route, hl_feeder feeder, size_t turn)
{
    const staged_state *state = route->state;
    HL_EACH (upload, write, state->writes) {
        if (hl_feeds(feeder, write->piece.part) && write->round == turn + 1) {
            HL_TRY(write_across_contexts(route, feeder, write));
        }
    }
    return HALO_OK;
}

static halo_status follow_transfers(const hl_route *route, hl_feeder feeder)
{
    const staged_state *state = route->state;
    HL_EACH (const upload, write, state->writes) {
        if (hl_feeds(feeder, write->piece.part)) {
            HL_TRY(hl_queue_wait_for(&write->piece.part->compute, write->piece.done));
        }
    }
    HL_EACH (const download, read, state->reads) {
        const bool is_last =
            read + 1 == state->reads.items + state->reads.count || read[1].rank == 0;
        /* The host has waited for a read that crosses contexts. */
        if (is_last && !read->crosses_contexts && hl_feeds(feeder, read->piece.part)) {
            HL_TRY(hl_queue_wait_for(&read->piece.part->compute, read->piece.done));
        }
    }
    return HALO_OK;
}

static void destroy(hl_route *route)
{
    staged_state *state = route->state;
    for (size_t i = 0; i < state->reads.count; i++) {
        hl_piece_free(&state->reads.items[i].piece);
    }
    for (size_t i = 0; i < state->writes.count; i++) {
        hl_piece_free(&state->writes.items[i].piece);
    }
    free(state->reads.items);
    free(state->portions.items);
    free(state->writes.items);
}

const hl_transport hl_staged = {
    .name = "staged",
    .assess = assess,
    .create = create,
    .send = {await_last_writes, start_reads, write_within_contexts},
    .await_turn = await_reads,
    .write_turn = write_reads,
    .receive = {follow_transfers},
    .destroy = destroy,
};
