/* NOLINTNEXTLINE(bugprone-reserved-identifier): the standard's own name */
#define _POSIX_C_SOURCE 200809L

#include "base/parallel.h"

#include "base/arithmetic.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void (*work)(const void *job, uint64_t first, uint64_t end);
    const void *job;
    uint64_t first, end;
    pthread_t thread;
    bool has_thread;
} share;

static void *do_share(void *argument)
{
    const share *mine = argument;
    mine->work(mine->job, mine->first, mine->end);
    return NULL;
}

void hl_share_out(uint64_t count, uint64_t least,
                  void (*work)(const void *job, uint64_t first, uint64_t end), const void *job)
{
    share shares[HL_MOST_SHARES];
    const uint64_t used = (uint64_t)hl_clamp((int64_t)(count / least), 1, HL_MOST_SHARES);
    for (uint64_t i = 0; i < used; i++) {
        share *next = &shares[i];
        *next = (share){work, job, count * i / used, .end = count * (i + 1) / used};
        next->has_thread = i > 0 && pthread_create(&next->thread, NULL, do_share, next) == 0;
    }
    for (uint64_t i = 0; i < used; i++) {
        if (shares[i].has_thread) {
            pthread_join(shares[i].thread, NULL);
        } else {
            do_share(&shares[i]);
        }
    }
}
