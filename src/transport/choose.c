/* Making a channel: which transport serves which link.
 *
 * "auto" asks two questions of trials, which the context remembers:
 * - Which transport is fastest? A *timing* holds for all pairs of devices of the same kinds. Once
 *   the time for trials is spent, one of another size will do, or none at all.
 * - Does it deliver the right bytes? A *verdict* holds only for one pair of devices and one kind of
 *   link, and no link gets a transport without one. */
#include "base/arithmetic.h"
#include "base/system.h"
#include "transport/route.h"
#include "transport/trial.h"

#include <stdio.h>

enum {
    BUDGET_NANOSECONDS = 250000000, /* a channel starts no timing after this */
    CHECK_BYTES = 64 << 10,         /* the most that a check without a timing sends */
    HIDING_WORK = 256,              /* the bytes of work that hide a byte's trip over a bus */
    LATENCY_BYTES = 256 << 10,      /* a smaller message's time is mostly that of the calls */
    LEAST_MESSAGE_CLASS = 14,
    LEAST_WORK_CLASS = 20
};

typedef HL_LIST(hl_trial) trial_list;

typedef struct {
    halo_channel *channel;
    trial_list *known;
    int64_t deadline;
} chooser;

static void free_trials(void *known)
{
    free(((trial_list *)known)->items);
}

/* A code for what the two parts share: being one part, a device, a cl_context. */
static int closeness(const hl_trial *trial)
{
    return 4 * (trial->source == trial->target) +
           2 * (trial->source->device.id == trial->target->device.id) +
           (trial->source->opencl_context == trial->target->opencl_context);
}

static bool same_kind(const hl_part *a, const hl_part *b)
{
    return a->device.platform == b->device.platform && a->device.kind == b->device.kind;
}

static bool same_device(const hl_part *a, const hl_part *b)
{
    return a->device.id == b->device.id && a->opencl_context == b->opencl_context;
}

/* The direction matters only if the link goes one way. */
static bool matches(const hl_trial *a, const hl_trial *b,
                    bool (*same)(const hl_part *, const hl_part *))
{
    return a->two_way == b->two_way && closeness(a) == closeness(b) &&
           ((same(a->source, b->source) && same(a->target, b->target)) ||
            (a->two_way && same(a->source, b->target) && same(a->target, b->source)));
}

/* The link may be NULL, as a twin may. The bridge serves any. */
static hl_fitness assess(const hl_transport *transport, const hl_link *link)
{
    return transport != &hl_bridged && link != NULL ? transport->assess(link) : (hl_fitness){0};
}

static bool is_candidate(const halo_channel *channel, const hl_transport *transport,
                         const hl_link *link, uint64_t work_bytes)
{
    const hl_fitness fitness = assess(transport, link);
    if (transport == &hl_bridged || fitness.obstacle != NULL ||
        assess(transport, link->twin).obstacle != NULL) {
        return false;
    }
    if (channel->options.through_host) {
        return fitness.goes_through_host;
    }
    if (transport->is_worth_starting != NULL) {
        return link->bytes >= LATENCY_BYTES && work_bytes < HIDING_WORK * link->bytes &&
               transport->is_worth_starting(channel->context, link);
    }
    return true;
}

/* The trial that would fit the link exactly, with the latest verdict. */
static hl_trial trial_for(const chooser *state, const hl_link *link)
{
    const uint64_t work_bytes = state->channel->options.work_bytes;
    hl_trial wanted = {link->source, link->target, link->twin != NULL, .bytes = link->bytes,
                       .work_bytes = work_bytes > 0 ? work_bytes : HIDING_WORK * link->bytes};
    for (uint32_t t = 0; hl_transports[t] != NULL; t++) {
        if (is_candidate(state->channel, hl_transports[t], link, wanted.work_bytes)) {
            wanted.candidates |= 1U << t;
        }
    }
    for (size_t i = state->known->count; i-- > 0;) {
        if (matches(&state->known->items[i], &wanted, same_device)) {
            wanted.verdict = state->known->items[i].verdict;
            break;
        }
    }
    return wanted;
}

/* A size's class is its logarithm. */
static int64_t classes_between(uint64_t a, uint64_t b, int64_t least_class)
{
    return llabs(hl_max(hl_log2(a), least_class) - hl_max(hl_log2(b), least_class));
}

static int64_t distance(const hl_trial *a, const hl_trial *b)
{
    return classes_between(a->bytes, b->bytes, LEAST_MESSAGE_CLASS) +
           classes_between(a->work_bytes, b->work_bytes, LEAST_WORK_CLASS);
}

/* Returns `wanted` itself, which has no times, if there is none. */
static const hl_trial *nearest_timing(const trial_list *known, const hl_trial *wanted)
{
    const hl_trial *nearest = wanted;
    HL_EACH (const hl_trial, other, *known) {
        if (other->work_bytes > 0 && other->candidates == wanted->candidates &&
            matches(other, wanted, same_kind) &&
            (nearest == wanted || distance(other, wanted) <= distance(nearest, wanted))) {
            nearest = other;
        }
    }
    return nearest;
}

static halo_status hold_trial(chooser *state, const hl_link *link, hl_trial *trial)
{
    HL_TRY(hl_hold_trial(trial, state->channel->context, link));
    state->deadline += trial->setup_nanoseconds;
    return HL_PUSH(*state->known, *trial);
}

/* Times the links that have no timing within `tolerance`. Large messages matter most, so they go
 * first. */
static halo_status time_links(chooser *state, int64_t tolerance)
{
    const halo_channel *channel = state->channel;
    for (uint32_t size_class = 64; size_class-- > 0;) {
        for (size_t i = 0; i < channel->link_count; i++) {
            const hl_link *link = &channel->links[i];
            if (link->transport != NULL || link->bytes >> size_class != 1) {
                continue;
            }
            hl_trial wanted = trial_for(state, link);
            const hl_trial *nearest = nearest_timing(state->known, &wanted);
            if ((nearest == &wanted || distance(nearest, &wanted) > tolerance) &&
                hl_nanoseconds() < state->deadline) {
                HL_TRY(hold_trial(state, link, &wanted));
            }
        }
    }
    return HALO_OK;
}

/* The fastest candidate that is not dropped, or HL_MOST_TRANSPORTS. Those without a time come last,
 * led by the one that asks least of a driver. */
static uint32_t favourite(const hl_trial *times)
{
    uint32_t best = HL_MOST_TRANSPORTS;
    int64_t least = INT64_MAX;
    for (uint32_t t = 0; hl_transports[t] != NULL; t++) {
        if (times->nanoseconds[t] == 0 && hl_transports[t]->is_worth_starting != NULL) {
            continue;
        }
        const int64_t untimed = INT64_MAX - 1 - (hl_transports[t] == &hl_staged);
        const int64_t time = times->nanoseconds[t] > 0 ? times->nanoseconds[t] : untimed;
        if ((times->candidates >> t & 1) != 0 && !hl_is_dropped(times, t) && time < least) {
            least = time;
            best = t;
        }
    }
    return best;
}

static halo_status append_faults(hl_text *text, const hl_trial *times)
{
    for (uint32_t t = 0; hl_transports[t] != NULL; t++) {
        if ((times->candidates >> t & 1) != 0 && hl_is_dropped(times, t)) {
            HL_TRY(hl_text_append(text, "; dropped %s: %s", hl_transports[t]->name,
                                  times->verdict.faults[t]));
        }
    }
    return HALO_OK;
}

static halo_status append_times(hl_text *text, const hl_trial *times)
{
    const char *separator = ": ";
    HL_TRY(hl_text_append(text, " (%" PRIu64 " bytes", times->timed_bytes));
    for (uint32_t t = 0; hl_transports[t] != NULL; t++) {
        if (times->nanoseconds[t] > 0) {
            HL_TRY(hl_text_append(text, "%s%s %.1f us", separator, hl_transports[t]->name,
                                  1e-3 * (double)times->nanoseconds[t]));
            separator = ", ";
        }
    }
    return hl_text_append(text, ")");
}

/* Starts the link's line of the description. */
static halo_status describe(halo_channel *channel, const hl_link *link, const char *reason)
{
    const char *remark = assess(link->transport, link).remark;
    return hl_text_append(&channel->description, "part %u to %u: %" PRIu64 " bytes, %s%s: %s",
                          link->from, link->to, link->bytes, link->transport->name,
                          remark != NULL ? remark : "", reason);
}

static halo_status give_up(const chooser *state, const hl_link *link, const hl_trial *times)
{
    /* The cause may pass, as a lack of device memory does, so the next attempt starts afresh. */
    state->known->count = 0;
    hl_text *faults = &state->channel->description;
    faults->count = 0;
    HL_TRY(append_faults(faults, times));
    return HL_FAIL(HALO_ERROR_OPENCL, "no transport works from part %u to part %u%s", link->from,
                   link->to, faults->items);
}

static halo_status choose_by_trial(chooser *state, hl_link *link)
{
    halo_channel *channel = state->channel;
    const hl_trial wanted = trial_for(state, link);
    hl_trial times = *nearest_timing(state->known, &wanted);
    times.verdict = wanted.verdict;
    uint32_t t = favourite(&times);
    while (t < HL_MOST_TRANSPORTS && !times.verdict.passed[t]) {
        hl_trial check = {link->source,
                          link->target,
                          wanted.two_way,
                          1U << t,
                          (uint64_t)hl_min((int64_t)link->bytes, CHECK_BYTES),
                          .verdict = times.verdict};
        HL_TRY(hold_trial(state, link, &check));
        times.verdict = check.verdict;
        t = favourite(&times);
    }
    if (t == HL_MOST_TRANSPORTS) {
        return give_up(state, link, &times);
    }
    link->transport = hl_transports[t];
    if (times.nanoseconds[t] > 0) {
        HL_TRY(describe(channel, link,
                        distance(&times, &wanted) == 0 ? "fastest measured step"
                                                       : "fastest measured step nearby"));
        HL_TRY(append_times(&channel->description, &times));
    } else {
        HL_TRY(describe(channel, link, "checked, but not timed"));
    }
    return append_faults(&channel->description, &times);
}

static halo_status accept_given(halo_channel *channel, hl_link *link)
{
    if (link->transport == &hl_peer && link->source->device.runs_on_cuda) {
        link->transport = &hl_cuda_peer;
    }
    const char *obstacle = assess(link->transport, link).obstacle;
    if (obstacle != NULL) {
        return hl_refuse_link(link->transport, link, obstacle);
    }
    return describe(channel, link, hl_is_external(link) ? "another process" : "forced");
}

static halo_status choose_transports(halo_channel *channel)
{
    chooser state = {.channel = channel, .deadline = hl_nanoseconds() + BUDGET_NANOSECONDS};
    state.known = hl_attached(channel->context, sizeof(trial_list), free_trials);
    if (state.known == NULL) {
        return HALO_ERROR_MEMORY;
    }
    /* Every kind of pair gets a timing before any gets a second. */
    HL_TRY(time_links(&state, INT64_MAX));
    HL_TRY(time_links(&state, 0));
    HL_TRY(hl_text_append(&channel->description, "%s", ""));
    for (hl_link *link = channel->links; link < channel->links + channel->link_count; link++) {
        HL_TRY(link->transport == NULL ? choose_by_trial(&state, link)
                                       : accept_given(channel, link));
        HL_TRY(hl_text_append(&channel->description, "\n"));
    }
    channel->info.description = channel->description.items;
    return HALO_OK;
}

halo_status hl_channel_init(halo_channel *channel, halo_context *context, const halo_link *links,
                            size_t count, const hl_channel_options *options)
{
    /* A dropped transport is no failure of the caller's, whose last error must last. */
    char last_error[HL_MESSAGE_CAPACITY];
    snprintf(last_error, sizeof last_error, "%s", halo_last_error());
    HL_TRY(hl_channel_read_links(channel, context, links, count, options));
    HL_TRY(choose_transports(channel));
    hl_set_message("%s", last_error);
    return hl_channel_connect(channel);
}
