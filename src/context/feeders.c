#include "context/feeders.h"

#include "base/arithmetic.h"
#include "base/system.h"
#include "base/thread.h"

#include <stdio.h>

/* A feeder's progress once it has left its job, so that nobody waits for it any more. */
#define FINISHED UINT64_MAX

enum {
    /* How long a feeder polls before it sleeps, within a job and between two. */
    PATIENCE_NANOSECONDS = 1000000
};

typedef struct {
    hl_feeder feeder;
    pthread_t thread;
    hl_counter progress;      /* how often it has advanced in this job */
    int64_t busy_nanoseconds; /* in this job, outside waits */
} worker;

struct hl_thread_pool {
    worker workers[HALO_MAX_LOCAL_PARTS];
    uint32_t count; /* of the workers so far, the caller among them */
    int64_t patience;

    hl_counter jobs; /* how many have been given out */
    bool at_work;
    hl_job job; /* NULL ends the threads */
    void *argument;
    _Atomic halo_status failure; /* the job's first */
    char message[HL_MESSAGE_CAPACITY];
};

halo_status hl_flush_parts(hl_feeder feeder)
{
    HL_EACH_PART (part, feeder) {
        HL_TRY(hl_queue_flush(&part->compute));
    }
    return HALO_OK;
}

/* A clock that stands still while the feeder waits. */
static int64_t busy_clock(hl_feeder feeder)
{
    int64_t time = hl_nanoseconds();
    HL_EACH_PART (part, feeder) {
        time -= part->waited_nanoseconds;
    }
    return time;
}

static void do_job(hl_thread_pool *pool, worker *self)
{
    const int64_t start = busy_clock(self->feeder);
    const halo_status status = pool->job(self->feeder, pool->argument);
    self->busy_nanoseconds = busy_clock(self->feeder) - start;
    halo_status none = HALO_OK;
    if (status != HALO_OK && atomic_compare_exchange_strong(&pool->failure, &none, status)) {
        snprintf(pool->message, sizeof pool->message, "%s", halo_last_error());
    }
    hl_counter_set(&self->progress, FINISHED);
}

static void *serve(void *argument)
{
    worker *self = argument;
    hl_thread_pool *pool = self->feeder.context->pool;
    for (uint64_t number = 1;; number++) {
        hl_counter_await(&pool->jobs, number, pool->patience);
        if (pool->job == NULL) {
            return NULL;
        }
        do_job(pool, self);
    }
}

halo_status hl_start_threads(halo_context *context)
{
    if (context->pool != NULL) {
        return HALO_OK;
    }
    HL_TRY(HL_NEW(context->pool, 1));
    hl_thread_pool *pool = context->pool;
    hl_counter_init(&pool->jobs);
    pool->patience = PATIENCE_NANOSECONDS;
    for (uint32_t i = 0; i < context->local_count; i++) {
        /* On a CPU device, polling would take cores from the kernels. */
        if (hl_is_cpu(&context->parts[i].device)) {
            pool->patience = 0;
        }
    }
    for (; pool->count < context->feeder_count; pool->count++) {
        worker *added = &pool->workers[pool->count];
        added->feeder = (hl_feeder){context, pool->count};
        if (!hl_is_caller(added->feeder) &&
            hl_thread_start(&added->thread, serve, added) != HALO_OK) {
            hl_stop_threads(context);
            return HALO_ERROR_MEMORY;
        }
        hl_counter_init(&added->progress);
    }
    return HALO_OK;
}

static void give_out(hl_thread_pool *pool, hl_job job, void *argument)
{
    pool->job = job;
    pool->argument = argument;
    pool->failure = HALO_OK;
    for (uint32_t m = 0; m < pool->count; m++) {
        hl_counter_set(&pool->workers[m].progress, 0);
    }
    hl_counter_set(&pool->jobs, pool->jobs.value + 1);
}

void hl_stop_threads(halo_context *context)
{
    hl_thread_pool *pool = context->pool;
    if (pool == NULL) {
        return;
    }
    give_out(pool, NULL, NULL);
    for (uint32_t m = 0; m < pool->count; m++) {
        if (m > 0) {
            pthread_join(pool->workers[m].thread, NULL);
        }
        hl_counter_free(&pool->workers[m].progress);
    }
    hl_counter_free(&pool->jobs);
    free(pool);
    context->pool = NULL;
}

static void set_at_work(halo_context *context, bool at_work)
{
    context->pool->at_work = at_work;
    for (uint32_t i = 0; i < context->local_count; i++) {
        context->parts[i].feeder = at_work ? context->parts[i].thread : 0;
    }
}

halo_status hl_feed(halo_context *context, bool threaded, hl_job job, void *argument)
{
    if (!threaded) {
        return job(hl_caller(context), argument);
    }
    hl_thread_pool *pool = context->pool;
    const int64_t start = busy_clock(hl_caller(context));
    int64_t busiest = 0;
    set_at_work(context, true);
    give_out(pool, job, argument);
    do_job(pool, &pool->workers[0]);
    for (uint32_t m = 0; m < pool->count; m++) {
        hl_counter_await(&pool->workers[m].progress, FINISHED, pool->patience);
        busiest = hl_max(busiest, pool->workers[m].busy_nanoseconds);
    }
    set_at_work(context, false);
    /* The feeders have waited side by side. The host counts as waiting when its busiest did. */
    if (!context->parts[0].muted) {
        context->parts[0].waited_nanoseconds += busy_clock(hl_caller(context)) - start - busiest;
    }
    const halo_status failure = pool->failure;
    if (failure != HALO_OK) {
        return HL_FAIL(failure, "%s", pool->message);
    }
    return HALO_OK;
}

void hl_advance(hl_feeder feeder)
{
    hl_thread_pool *pool = feeder.context->pool;
    if (pool != NULL && pool->at_work) {
        hl_counter *progress = &pool->workers[feeder.number].progress;
        hl_counter_set(progress, progress->value + 1);
    }
}

halo_status hl_await(hl_feeder feeder, const hl_part *part)
{
    hl_thread_pool *pool = feeder.context->pool;
    if (pool == NULL || !pool->at_work) {
        return HALO_OK;
    }
    const uint64_t ours = pool->workers[feeder.number].progress.value;
    hl_counter *theirs = &pool->workers[part->feeder].progress;
    if (theirs->value < ours) {
        const int64_t start = hl_nanoseconds();
        hl_counter_await(theirs, ours, pool->patience);
        hl_note_wait(hl_fed_part(feeder, 0), start, (hl_label){"host wait", "another thread"});
    }
    if (pool->failure != HALO_OK) {
        return HL_FAIL(HALO_ERROR_FAILED, "another thread has failed");
    }
    return HALO_OK;
}
