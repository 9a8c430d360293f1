/* Buffers change devices by migration.
 *
 * Each link holds two buffers: the producer fills `out` while the consumer reads `in`. A send
 * migrates `out` to the consumer, where it becomes the new `in`. The old `in` has been read by then
 * and is *spent*, but it lies on the consumer's device, and the producer needs a new `out`.
 *
 * Most links have a *twin*: a link of the same size between the same parts, the other way. The
 * twin's spent buffer already lies on this link's producer, so the two links trade spent buffers,
 * and every migration carries a message. A link with no twin migrates its own spent buffer back,
 * with its contents declared undefined.
 *
 * All the buffers that go to one part move in one call, since commands are what costs time. */
#include "transport/route.h"

/* The state is room for the lists of buffers to migrate, a stretch for each feeder. */
static halo_status create(hl_route *route)
{
    cl_mem *batches = NULL;
    HL_TRY(HL_NEW(batches, route->channel->context->feeder_count * route->count));
    route->state = batches;
    return hl_place_ends(route, HL_ON_DEVICE, false);
}

/* Whether the link needs no migration, and its driver must not be given one. */
static bool stays_put(const hl_link *link)
{
    return link->source->device.id == link->target->device.id &&
           link->source->device.needs_real_migrations;
}

/* The return of a spent buffer has nothing to move either, but without it the producer's next
 * kernel would fetch the old contents. */
static hl_fitness assess(const hl_link *link)
{
    hl_fitness fitness = hl_needs_one_context(link);
    if (link->twin == NULL && !stays_put(link) && link->source->device.needs_real_migrations) {
        fitness.risk = "on a one-way link it may crash this driver behind a user event";
    }
    return fitness;
}

static halo_status note_buffers(const hl_route *route, hl_feeder feeder)
{
    for (size_t i = 0; i < route->count; i++) {
        hl_link *link = route->by_source[i];
        if (hl_feeds(feeder, link->source)) {
            link->out.previous = link->out.buffer;
        }
        if (hl_feeds(feeder, link->target)) {
            link->in.previous = link->in.buffer;
        }
    }
    return HALO_OK;
}

/* Gives the feeder's incoming ends their filled buffers, or else its outgoing ends spent ones. Of
 * the ends that share a call, only the last gets its event. */
static halo_status fetch(const hl_route *route, hl_feeder feeder, bool filled)
{
    hl_link *const *links = filled ? route->by_target : route->by_source;
    const hl_label label = {filled ? "transfer" : "return", route->channel->options.name};
    const cl_mem_migration_flags flags = filled ? 0 : CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    cl_mem *batch = (cl_mem *)route->state + feeder.number * route->count;
    cl_uint count = 0;
    for (size_t i = 0; i < route->count; i++) {
        const hl_link *link = links[i];
        hl_link_end *end = hl_end_of(links[i], !filled);
        if (!hl_feeds(feeder, end->queue->part)) {
            continue;
        }
        const hl_link_end *holder = filled               ? &link->out
                                    : link->twin != NULL ? &link->twin->in
                                                         : &link->in;
        end->buffer = holder->previous;
        if ((filled || link->twin == NULL) && !stays_put(link)) {
            batch[count++] = end->buffer;
            HL_TRY(hl_wait_until_ready(route, end->queue, holder->queue->part));
        }
        const bool is_last =
            i + 1 == route->count || hl_end_of(links[i + 1], !filled)->queue != end->queue;
        if (count > 0 && is_last) {
            HL_TRY(HL_ENQUEUE(end->queue, &end->done, label, clEnqueueMigrateMemObjects, count,
                              batch, flags));
            count = 0;
        }
    }
    return HALO_OK;
}

static halo_status migrate(const hl_route *route, hl_feeder feeder)
{
    HL_TRY(hl_await_neighbours(route, feeder));
    HL_TRY(fetch(route, feeder, true));
    return fetch(route, feeder, false);
}

static halo_status follow_migrations(const hl_route *route, hl_feeder feeder)
{
    for (size_t i = 0; i < route->count; i++) {
        const hl_link *link = route->by_source[i];
        if (hl_feeds(feeder, link->target)) {
            HL_TRY(hl_queue_wait_for(&link->target->compute, link->in.done));
        }
        if (hl_feeds(feeder, link->source)) {
            HL_TRY(hl_queue_wait_for(&link->source->compute, link->out.done));
        }
        /* A migration may have been left out, or be complete before what it was to wait for. */
        HL_TRY(hl_wait_for_each_other(route, feeder, link));
    }
    return HALO_OK;
}

const hl_transport hl_migrate = {
    .name = "migrate",
    .assess = assess,
    .create = create,
    .send = {note_buffers, migrate},
    /* A part lets go of its ready event next, which its neighbours must have used by then. */
    .receive = {follow_migrations, hl_await_neighbours},
};
