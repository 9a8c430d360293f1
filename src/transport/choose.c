/* Making a channel: which transport serves which link. */
#include "base/arithmetic.h"
#include "base/system.h"
#include "transport/trial.h"

#include <stdio.h>

/* Past this much measuring for one channel, its smaller links take the nearest known result. */
enum {
    BUDGET_NANOSECONDS = 200000000,
    LEAST_MESSAGE_CLASS = 14,
    LEAST_WORK_CLASS = 20
};

/* The result of one trial, and the situation that it holds for. */
typedef struct {
    const hl_part *source, *target;
    bool through_host;
    int64_t message_class, work_class; /* the logarithms of the sizes */
    const hl_transport *winner;
    char times[sizeof((hl_link){0}).reason - 32];
} choice;

/* What a context has measured so far. */
typedef struct {
    hl_attachment attachment;
    HL_LIST(choice) choices;
} choice_cache;

static bool can_serve(const hl_transport *transport, const hl_link *link)
{
    return !transport->needs_one_context || hl_link_in_one_context(link);
}

/* A code for what two parts share: being one part, a device, a cl_context. */
static int closeness(const hl_part *a, const hl_part *b)
{
    return 4 * (a == b) + 2 * (a->device.id == b->device.id) + (a->domain == b->domain);
}

static bool same_kind(const hl_part *a, const hl_part *b)
{
    return a->device.platform == b->device.platform && strcmp(a->device.name, b->device.name) == 0;
}

/* A trial runs both ways, so the direction does not matter. */
static bool same_situation(const choice *a, const choice *b)
{
    return a->through_host == b->through_host &&
           closeness(a->source, a->target) == closeness(b->source, b->target) &&
           ((same_kind(a->source, b->source) && same_kind(a->target, b->target)) ||
            (same_kind(a->source, b->target) && same_kind(a->target, b->source)));
}

static int64_t distance(const choice *a, const choice *b)
{
    return llabs(a->message_class - b->message_class) + llabs(a->work_class - b->work_class);
}

static halo_status measure(halo_context *context, const hl_link *link, uint64_t work_bytes,
                           choice *result)
{
    const hl_transport *candidates[HL_MOST_TRANSPORTS];
    int64_t times[HL_MOST_TRANSPORTS] = {0};
    size_t count = 0;
    for (size_t i = 0; hl_transports[i] != NULL; i++) {
        const hl_transport *transport = hl_transports[i];
        if (!transport->uses_bridge && can_serve(transport, link) &&
            (!result->through_host ||
             (transport->goes_through_host != NULL && transport->goes_through_host(link)))) {
            candidates[count++] = transport;
        }
    }
    HL_TRY(hl_time_transports(context, link, work_bytes, candidates, count, times));
    snprintf(result->times, sizeof result->times, "%" PRId64 " bytes: ", hl_trial_bytes(link));
    int64_t best = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        const size_t used = strlen(result->times);
        snprintf(result->times + used, sizeof result->times - used, "%s%s %.1f us",
                 i > 0 ? ", " : "", candidates[i]->name, 1e-3 * (double)times[i]);
        if (times[i] < best) {
            best = times[i];
            result->winner = candidates[i];
        }
    }
    return HALO_OK;
}

static void free_cache(void *state)
{
    choice_cache *cache = state;
    free(cache->choices.items);
    free(cache);
}

static halo_status get_cache(halo_context *context, choice_cache **cache)
{
    static const char key = 0;
    *cache = hl_attached(context, &key);
    if (*cache == NULL) {
        HL_TRY(HL_NEW(*cache, 1));
        (*cache)->attachment = (hl_attachment){.key = &key, .state = *cache, .destroy = free_cache};
        hl_attach(context, &(*cache)->attachment);
    }
    return HALO_OK;
}

static halo_status choose_by_measurement(const hl_channel *channel, hl_link *link, int64_t deadline)
{
    choice_cache *cache = NULL;
    HL_TRY(get_cache(channel->context, &cache));
    /* Unless told, assume work enough to hide a transfer over a bus. */
    const uint64_t work =
        channel->options.work_bytes > 0 ? channel->options.work_bytes : 256 * link->bytes;
    choice wanted = {
        .source = link->source,
        .target = link->target,
        .through_host = channel->options.through_host,
        .message_class = hl_max(hl_log2(link->bytes), LEAST_MESSAGE_CLASS),
        .work_class = hl_max(hl_log2(work), LEAST_WORK_CLASS),
    };
    const choice *nearest = NULL;
    for (size_t i = cache->choices.count; i-- > 0;) {
        const choice *known = &cache->choices.items[i];
        if (same_situation(known, &wanted) &&
            (nearest == NULL || distance(known, &wanted) < distance(nearest, &wanted))) {
            nearest = known;
        }
    }
    if (nearest == NULL || (distance(nearest, &wanted) > 0 && hl_nanoseconds() < deadline)) {
        HL_TRY(measure(channel->context, link, work, &wanted));
        HL_TRY(HL_PUSH(cache->choices, wanted));
        nearest = &wanted;
    }
    link->transport = nearest->winner;
    snprintf(link->reason, sizeof link->reason, "fastest measured step%s (%s)",
             distance(nearest, &wanted) > 0 ? " nearby" : "", nearest->times);
    return HALO_OK;
}

static const hl_transport *bridge_transport(void)
{
    const hl_transport *const *transport = hl_transports;
    while (!(*transport)->uses_bridge) {
        transport++;
    }
    return *transport;
}

/* Leaves the link's transport NULL if it is to be measured. */
static halo_status choose_by_rule(const hl_channel *channel, hl_link *link)
{
    const hl_transport *forced = channel->options.transport;
    const bool external = link->source == NULL || link->target == NULL;
    if (!external && forced != NULL && !can_serve(forced, link)) {
        return HL_FAIL(HALO_ERROR_UNSUPPORTED,
                       "transport %s cannot serve the link from part %u to part %u: they do not "
                       "share a cl_context",
                       forced->name, link->from, link->to);
    }
    link->transport = external ? bridge_transport() : forced;
    snprintf(link->reason, sizeof link->reason, "%s", external ? "another process" : "forced");
    return HALO_OK;
}

static halo_status choose_transports(hl_channel *channel)
{
    const int64_t deadline = hl_nanoseconds() + BUDGET_NANOSECONDS;
    for (size_t i = 0; i < channel->link_count; i++) {
        HL_TRY(choose_by_rule(channel, &channel->links[i]));
    }
    /* Large messages matter most, so they are measured first. */
    for (uint32_t size_class = 64; size_class-- > 0;) {
        for (size_t i = 0; i < channel->link_count; i++) {
            hl_link *link = &channel->links[i];
            if (link->transport == NULL && link->bytes >> size_class != 0) {
                HL_TRY(choose_by_measurement(channel, link, deadline));
            }
        }
    }
    return HALO_OK;
}

halo_status hl_channel_init(hl_channel *channel, halo_context *context, const halo_link *links,
                            size_t count, const hl_channel_options *options)
{
    HL_TRY(hl_channel_read_links(channel, context, links, count, options));
    HL_TRY(choose_transports(channel));
    return hl_channel_connect(channel);
}
