/* A recorded step, and the schedule that is worked out from it before it first runs. */
#ifndef LIBHALO_LOOP_LOOP_H
#define LIBHALO_LOOP_LOOP_H

#include "loop/launch.h"
#include "plan/plan.h"

typedef enum {
    HL_KERNEL,
    HL_EXCHANGE,
    HL_SWAP
} hl_stage_kind;

#define HL_NO_STAGE SIZE_MAX

typedef struct {
    hl_stage_kind kind;
    hl_user_kernel kernel;
    halo_plan *plan;     /* retained */
    halo_field **fields; /* retained: an exchange's, or the two of a swap */
    uint32_t field_count;

    size_t feeds;     /* a kernel: the exchange that its interior overlaps, or HL_NO_STAGE */
    size_t group_end; /* an exchange: those before this stage are in flight with it */
} hl_stage;

/* An exchange that an earlier step would have made, and that a run must make up for. */
typedef struct {
    size_t stage, steps_back;
    halo_field **fields;
} hl_catch_up;

typedef struct {
    halo_plan *opening; /* every field, at the start of a run */
    halo_plan *plan;    /* the fields that change, between rounds; NULL if none needs it */
    int64_t *rims; /* per step of a round and stage: how far a kernel computes into the ghosts */
    size_t last_kernel;      /* its interior overlaps the exchange, unless HL_NO_STAGE */
    size_t first_kernel;     /* and so does this one's, in the next round */
    bool edges_change;       /* physical ghosts are written too */
    bool kernel_edges_carry; /* some that a boundary kernel writes are read in a later step */
} hl_deep_schedule;

struct halo_loop {
    halo_grid *grid;
    halo_loop_desc options;
    HL_LIST(hl_stage) stages;
    uint64_t steps;

    bool scheduled;
    HL_LIST(hl_catch_up) catch_ups;
    hl_deep_schedule deep;

    hl_replay **replays;   /* per local part */
    cl_event *checkpoints; /* per local part: the last, and the one before */
    hl_box *interiors;     /* per local part: of the kernel that is partly launched */
};

static inline bool hl_is_deep(const halo_loop *loop)
{
    return loop->options.exchange_every > 1;
}

static inline bool hl_is_stencil(const hl_stage *stage)
{
    return stage->kind == HL_KERNEL && stage->kernel.sides == 0;
}

bool hl_stage_has_field(const hl_stage *stage, const halo_field *field);

/* The handle that names, on the other side of a stage, what `field` names on this side. */
halo_field *hl_across_stage(const hl_stage *stage, halo_field *field);

/* Collective. */
halo_status hl_schedule(halo_loop *loop);
void hl_drop_schedule(halo_loop *loop);

/* Refuses stages that cannot be recomputed or skipped. */
halo_status hl_check_deep(const halo_loop *loop);

/* Notes that `reader` takes ghosts of `field` from an earlier step's `boundary`, or refuses it. */
halo_status hl_carry_kernel_edges(halo_loop *loop, const hl_user_kernel *boundary,
                                  const hl_user_kernel *reader, const halo_field *field);

/* `first_number` and the next are the numbers of its two channels. */
halo_status hl_schedule_deep(halo_loop *loop, uint64_t first_number);

#endif
