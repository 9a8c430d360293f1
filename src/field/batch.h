/* Moves on one part, compiled into as few launches of pack.cl as their buffers allow. */
#ifndef LIBHALO_FIELD_BATCH_H
#define LIBHALO_FIELD_BATCH_H

#include "cl/kernel.h"
#include "field/move.h"

typedef struct hl_batch_launch hl_batch_launch;

typedef struct {
    hl_part *part;
    HL_LIST(hl_batch_launch) launches;
    bool open;     /* the last launch takes more moves */
    bool enqueued; /* finishing has got as far as its first command */
    uint64_t table_bytes;
} hl_batch;

/* Moves between two fences run in any order, so none may write what another touches. */
halo_status hl_batch_add(hl_batch *batch, const hl_move *move);
void hl_batch_fence(hl_batch *batch);

/* Puts the tables on the device. No move may be added after it. */
halo_status hl_batch_finish(hl_batch *batch);
void hl_batch_free(hl_batch *batch);

/* `buffers` is indexed by slot. `done`, if not NULL, is left alone by an empty batch. */
halo_status hl_batch_run(const hl_batch *batch, const cl_mem *buffers, hl_label label,
                         cl_event *done);

#endif
