/* A loop is a recorded step, the schedule compiled from it, and the place where its last run ended.
 */
#ifndef LIBHALO_LOOP_LOOP_H
#define LIBHALO_LOOP_LOOP_H

#include "graph/graph.h"
#include "loop/packing.h"
#include "loop/replay.h"
#include "loop/user_kernel.h"
#include "plan/plan.h"
#include "reduce/relay.h"

/* A stage as the user gave it. It holds on to its plan and its fields. */
typedef struct {
    hl_stage_kind kind;
    hl_user_kernel kernel;
    halo_plan *plan;
    halo_field **fields; /* an exchange's, or the two of a swap */
    uint32_t field_count;
} hl_record;

/* What an hl_operand stands for. */
typedef struct {
    halo_field *field; /* NULL for a reduction, or a buffer of the user's own */
    hl_argument *own;  /* the argument that has that buffer */
    uint64_t version;  /* of the field's values when the last run ended */
} hl_binding;

/* A kernel stage that packs for an exchange stage. */
typedef struct {
    const hl_stage *kernel, *exchange;
    hl_packer *packer; /* NULL if it cannot */
} hl_packing;

typedef struct {
    hl_step step; /* its stages match the loop's records, one to one */
    HL_LIST(hl_binding) bindings;
    hl_validity validity;
    hl_graph graph;
    halo_plan *plans[HL_OWN_EXCHANGES]; /* for step.own, or NULL */
    hl_relay *relays;                   /* per completion of the step */
    HL_LIST(hl_packing) packings;
    hl_text description;
    bool takes_buffers;          /* of the user's own, in any process */
    bool threaded;               /* its runs use the feeder threads */
    hl_binding *feeder_bindings; /* room for each feeder's copy of `bindings` */

    bool resumable; /* the last run left the ghosts as the next step needs them */
    bool leading_sent;
    uint32_t phase; /* the next step's place in its round */
} hl_schedule;

typedef struct {
    hl_replay *replay;
    cl_event checkpoint, older_checkpoint;
    /* For a run with a halo_stop_desc: */
    hl_readings readings;
    uint64_t looked_at; /* the results of so many steps */
    double result;      /* the last of those */
    bool stops;         /* it met the limit, or is NaN */
} hl_loop_part;

struct halo_loop {
    halo_grid *grid;
    halo_loop_desc options;
    HL_LIST(hl_record) records;
    hl_schedule *schedule; /* NULL until the first run after an addition */
    bool has_new_buffers;  /* of the user's own, since the last run */
    hl_loop_part *parts;
    uint64_t steps;       /* enqueued so far; it only grows */
    uint64_t step_offset; /* makes that the user's count, modulo 2^64 */
};

static inline hl_record *hl_record_of(const halo_loop *loop, const hl_stage *stage)
{
    return &loop->records.items[stage - loop->schedule->step.stages.items];
}

static inline halo_plan *hl_plan_of(const halo_loop *loop, const hl_stage *stage)
{
    for (size_t e = 0; e < HL_OWN_EXCHANGES; e++) {
        if (stage == &loop->schedule->step.own[e]) {
            return loop->schedule->plans[e];
        }
    }
    return hl_record_of(loop, stage)->plan;
}

/* The step that is being enqueued. */
typedef struct {
    const halo_loop *loop;
    const hl_binding *bindings; /* per operand, as they are at the start of the step */
    uint64_t steps;             /* before this one */
} hl_cursor;

static inline halo_field *hl_field_of(const hl_cursor *cursor, const hl_node *node, size_t use)
{
    return cursor->bindings[node->buffers[use]].field;
}

/* call.c: has a user's function enqueue a node's cells. */
halo_status hl_call_on_part(const hl_cursor *cursor, const hl_node *node, uint32_t part);

/* launch.c */
halo_status hl_launch_on_part(const hl_cursor *cursor, const hl_node *node, uint32_t part);
halo_plan *hl_bind_exchange(const hl_cursor *cursor, const hl_node *node, halo_field **fields);

/* summary.c: describes the recorded step for the graph. */
halo_status hl_summarize_step(const halo_loop *loop, hl_schedule *schedule);
halo_status hl_summarize_exchange(hl_schedule *schedule, hl_stage *stage, const halo_plan *plan,
                                  halo_field *const *fields);

/* aliases.c: finds the operands that share memory, and refuses what strict mode should. */
halo_status hl_find_aliases(const halo_loop *loop, hl_schedule *schedule);

/* own_plans.c: plans and summarizes one of the loop's own exchanges, if it needs it. */
halo_status hl_plan_own_exchange(const halo_loop *loop, int which, uint64_t number);

/* fusion.c: finds the launches that can pack for a send, and builds their kernels. */
halo_status hl_fuse_packs(const halo_loop *loop);

/* For a launch that a send follows; NULL if it has not been tried. */
hl_packing *hl_find_packing(const hl_schedule *schedule, const hl_node *launch);

/* reductions.c. A reduction to which no kernel contributes has HALO_OP_COPY. */
halo_op hl_contribution_in_loop(const halo_loop *loop, const halo_reduction *reduction);
halo_status hl_check_contributions(const halo_loop *loop, const hl_user_kernel *kernel);
halo_status hl_open_relays(const halo_loop *loop, uint64_t *balance);
void hl_close_relays(hl_schedule *schedule);

/* stop.c. Reading a stop also prepares the loop for it. */
halo_status hl_read_stop(const halo_loop *loop, const halo_stop_desc *stop, halo_stop_desc *ours);
uint64_t hl_hash_stop(const halo_stop_desc *stop);

/* Follows each step, when `done` of the run are enqueued. It may shorten the run's `length`. */
halo_status hl_watch_step(const halo_loop *loop, hl_feeder feeder, const halo_stop_desc *stop,
                          uint64_t done, uint64_t *length);

/* Follows a run that began after `first_step` steps. */
halo_status hl_conclude_watch(const halo_loop *loop, const halo_stop_desc *stop,
                              uint64_t first_step, halo_stop_info *info);

/* feeding.c: chooses between threads and none, and adds why to the description. */
halo_status hl_choose_feeders(const halo_loop *loop);

/* schedule.c: compiles the step, unless its schedule still holds. It is collective. */
halo_status hl_update_schedule(halo_loop *loop);
void hl_drop_schedule(halo_loop *loop);

/* execute.c: enqueues steps. It resumes if the schedule says that it can. `stop` may be NULL. */
halo_status hl_execute(halo_loop *loop, uint64_t steps, const halo_stop_desc *stop);

#endif
