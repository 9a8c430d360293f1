#include "clock.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t last;
    uint64_t complete;
    uint64_t queue;
} Chain;

static ARRAY(Chain) chains;
static ARRAY(size_t) idle_chains;
static uint64_t host_waits;

bool stamp_is_complete(Stamp stamp)
{
    return stamp.tick <= chains.items[stamp.chain].complete;
}

/* Where the chain's stamp is, or belongs. */
static size_t position(const Clock *clock, size_t chain)
{
    size_t low = 0;
    size_t high = clock->stamps.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (clock->stamps.items[middle].chain < chain) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

bool stamp_precedes(Stamp stamp, const Clock *clock)
{
    if (stamp_is_complete(stamp)) {
        return true;
    }
    const size_t at = position(clock, stamp.chain);
    return at < clock->stamps.count && clock->stamps.items[at].chain == stamp.chain &&
           clock->stamps.items[at].tick >= stamp.tick;
}

static void include(Clock *clock, Stamp stamp)
{
    if (stamp_precedes(stamp, clock)) {
        return;
    }
    const size_t at = position(clock, stamp.chain);
    const size_t behind = clock->stamps.count - at;
    if (behind == 0 || clock->stamps.items[at].chain != stamp.chain) {
        ARRAY_PUSH(clock->stamps, stamp);
        memmove(clock->stamps.items + at + 1, clock->stamps.items + at, behind * sizeof stamp);
    }
    clock->stamps.items[at] = stamp;
}

static void prune(Clock *clock)
{
    if (clock->pruned_at == host_waits) {
        return;
    }
    size_t kept = 0;
    for (size_t i = 0; i < clock->stamps.count; i++) {
        if (!stamp_is_complete(clock->stamps.items[i])) {
            clock->stamps.items[kept++] = clock->stamps.items[i];
        }
    }
    clock->stamps.count = kept;
    clock->pruned_at = host_waits;
}

void clock_join(Clock *clock, const Clock *other)
{
    prune(clock);
    for (size_t i = 0; i < other->stamps.count; i++) {
        include(clock, other->stamps.items[i]);
    }
}

static size_t choose_chain(const Clock *clock, uint64_t queue)
{
    for (size_t i = 0; i < clock->stamps.count; i++) {
        const Stamp stamp = clock->stamps.items[i];
        const Chain *chain = &chains.items[stamp.chain];
        if (chain->queue == queue && chain->last == stamp.tick && !stamp_is_complete(stamp)) {
            return stamp.chain;
        }
    }
    if (idle_chains.count != 0) {
        return idle_chains.items[--idle_chains.count];
    }
    ARRAY_PUSH(chains, (Chain){0});
    return chains.count - 1;
}

Stamp clock_advance(Clock *clock, uint64_t queue)
{
    const size_t chain = choose_chain(clock, queue);
    chains.items[chain].queue = queue;
    const Stamp stamp = {chain, ++chains.items[chain].last};
    include(clock, stamp);
    return stamp;
}

void clock_complete(const Clock *clock)
{
    host_waits++;
    for (size_t i = 0; i < clock->stamps.count; i++) {
        const Stamp stamp = clock->stamps.items[i];
        if (stamp_is_complete(stamp)) {
            continue;
        }
        chains.items[stamp.chain].complete = stamp.tick;
        if (stamp.tick == chains.items[stamp.chain].last) {
            ARRAY_PUSH(idle_chains, stamp.chain);
        }
    }
}

void clock_free(Clock *clock)
{
    free(clock->stamps.items);
    *clock = (Clock){0};
}
