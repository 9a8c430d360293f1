/* Sharing out a short job of the host's among threads. */
#ifndef LIBHALO_BASE_PARALLEL_H
#define LIBHALO_BASE_PARALLEL_H

#include <stdint.h>

enum {
    HL_MOST_SHARES = 8
};

/* Calls `work` on ranges that cover 0 to `count` once, and returns when all are done. Each range is
 * at least `least` long, unless it is the only one. */
void hl_share_out(uint64_t count, uint64_t least,
                  void (*work)(const void *job, uint64_t first, uint64_t end), const void *job);

#endif
