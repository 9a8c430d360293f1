/* Sparse vector clocks.
 *
 * Commands are strung on chains, each of which is totally ordered: one for an in-order queue, and
 * for an out-of-order queue as many as it has commands side by side. What the host has waited for
 * precedes everything that follows, so it drops out of every clock and frees its chain for reuse.
 * That is what keeps memory flat. */
#ifndef HALO_CHECK_CLOCK_H
#define HALO_CHECK_CLOCK_H

#include "storage.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    size_t chain;
    uint64_t tick;
} Stamp;

typedef struct {
    ARRAY(Stamp) stamps; /* sorted by chain */
    uint64_t pruned_at;
} Clock;

void clock_join(Clock *clock, const Clock *other);

/* Adds a new command of the given queue, after all that the clock holds. */
Stamp clock_advance(Clock *clock, uint64_t queue);

/* Records that the host has waited for all that the clock holds. */
void clock_complete(const Clock *clock);

bool stamp_is_complete(Stamp stamp);
bool stamp_precedes(Stamp stamp, const Clock *clock);

void clock_free(Clock *clock);

#endif
