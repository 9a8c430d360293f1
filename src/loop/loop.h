/* A loop is a recorded step, what is compiled from it, and the place where its last run ended. */
#ifndef LIBHALO_LOOP_LOOP_H
#define LIBHALO_LOOP_LOOP_H

#include "graph/graph.h"
#include "kernel/launcher.h"
#include "loop/replay.h"
#include "plan/plan.h"
#include "reduce/relay.h"

/* The host waits for the checkpoint before last, so it leads by one to two of these. */
enum {
    HL_CHECKPOINT_STEPS = 8
};

/* How a step is run: a value for each of these. Every setting gives the same bits. */
enum {
    HL_THREADED, /* 0 or 1 */
    HL_STYLE,    /* an hl_style */
    HL_TILING,   /* an hl_tiling */
    HL_KNOBS,
    HL_MOST_VALUES = HL_TILINGS + 1
};

typedef struct {
    uint32_t of[HL_KNOBS];
} hl_setting;

/* Why a knob starts with its value, and whether timing may change it. */
typedef struct {
    const char *reason;
    bool is_free;
} hl_choice;

/* See tune.c. */
typedef enum {
    HL_NOT_STARTED,
    HL_WARMING_UP,
    HL_GAUGING,
    HL_WAITING,
    HL_TRYING,
    HL_RESTING, /* before the candidates that take builds */
    HL_SETTLED
} hl_tuner_phase;

typedef struct {
    hl_tuner_phase phase;
    uint64_t steps_to_go; /* until the phase or the trial ends */
    uint64_t worthwhile_steps;
    uint32_t candidate, trial;
    bool has_rested;
    int64_t elapsed, least; /* nanoseconds of this trial so far, and of the candidate's best */
    hl_setting first, best;
    uint64_t best_time;
    uint64_t times[HL_KNOBS][HL_MOST_VALUES]; /* per step, in nanoseconds; 0 if it was not tried */
} hl_tuner;

typedef struct {
    hl_schedule schedule;
    hl_graph graph;
    HL_LIST(hl_launcher *) launchers;
    uint64_t next_channel; /* of the numbers set aside for its own plans and relays */
    uint64_t balance;      /* of those, as in an hl_agreement */
    bool takes_buffers;    /* of the user's own, in any process */

    hl_setting setting;
    hl_choice choices[HL_KNOBS];
    hl_tuner tuner;
    hl_text description;
    HL_LIST(char *) old_descriptions; /* the user may still hold them */

    uint32_t next_list;            /* where the last run would go on */
    uint64_t *versions;            /* per operand: of the field's values when the last run ended */
    uint32_t quiet_runs;           /* that have continued the one before, in a row */
    bool sent_ahead, sent_in_vain; /* the last run ended with the next one's exchange; one ever did
                                      so for nothing */
} hl_compiled;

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
    hl_step step;
    hl_compiled *compiled; /* NULL until the first run after an addition */
    bool has_new_buffers;  /* of the user's own, since the last run */
    hl_loop_part *parts;
    uint64_t steps;       /* enqueued so far; it only grows */
    uint64_t step_offset; /* makes that the user's count, modulo 2^64 */
    halo_probe *probes;   /* the first of a list; it has no hold on them */
};

static inline uint64_t hl_checkpoint_steps(const halo_loop *loop)
{
    return (uint64_t)hl_round_up(HL_CHECKPOINT_STEPS, loop->options.exchange_every);
}

/* One call of halo_loop_run or halo_loop_run_until. */
typedef struct {
    uint64_t first_step;
    uint64_t length;            /* a stop may shorten it */
    uint64_t epoch;             /* the step at which it was to end, which all messages carry */
    const halo_stop_desc *stop; /* or NULL */
    bool sends_ahead;           /* it ends with the next run's first exchange */
} hl_run;

/* The step that a feeder is enqueuing. */
typedef struct {
    const halo_loop *loop;
    uint64_t steps;  /* before this one */
    bool is_watched; /* the host may read this step's results */
} hl_cursor;

/* The operand whose field has a buffer of this step, until the swaps of the run are made. */
static inline const hl_operand *hl_operand_of(const hl_cursor *cursor, uint32_t buffer)
{
    const hl_step *step = &cursor->loop->step;
    const int64_t steps_back = (int64_t)(cursor->steps - cursor->loop->steps);
    return &step->operands.items[hl_buffer_after(step, buffer, -steps_back)];
}

/* Whether the next step would replace the reduction's result before anyone could read it. */
static inline bool hl_is_unseen(const hl_cursor *cursor, const hl_use *use)
{
    return !cursor->is_watched && !cursor->loop->step.operands.items[use->buffer].is_read;
}

/* stage.c: these fill a new stage, and add its operands to the loop's step. */
halo_status hl_make_kernel_stage(halo_loop *loop, hl_stage *stage, const halo_kernel_desc *desc);
halo_status hl_make_exchange_stage(halo_loop *loop, hl_stage *stage, halo_plan *plan,
                                   halo_field *const *fields);

/* The first argument of the step's kernels that contributes to the reduction, or NULL. */
const hl_argument *hl_contribution_in_step(const hl_step *step, const halo_reduction *reduction);

/* Lets go of a stage's kernel, plan or relay. */
void hl_release_stage(hl_stage *stage);

/* aliases.c: finds the operands that share memory, and refuses those that must not. It tells
 * whether any process has found more than was known. One that has no new buffers need not look. */
halo_status hl_find_sharing(halo_loop *loop, bool looks, bool *has_grown);

/* derived.c: gives the derived stages that have none yet a plan or a relay. */
halo_status hl_open_derived(const halo_loop *loop);
halo_status hl_open_halves(const halo_loop *loop);

/* How many channel numbers those two may take. */
uint64_t hl_count_channels(const halo_loop *loop);

/* emit.c: makes the graph anew, with its launchers. If that fails there is no graph to run. */
halo_status hl_make_graph(const halo_loop *loop, hl_setting setting);
void hl_drop_graph(const halo_loop *loop);

/* setting.c: the setting that a loop starts with. */
halo_status hl_choose_setting(halo_loop *loop);

/* Builds what a setting needs, and puts it in force. */
halo_status hl_apply_setting(const halo_loop *loop, hl_setting setting);

/* Writes the description anew. */
halo_status hl_describe(const halo_loop *loop);

/* compile.c: compiles the step, unless that still holds. It is collective. */
halo_status hl_compile(halo_loop *loop);
void hl_drop_compiled(halo_loop *loop);

/* swaps.c: tells the fields of an added swap that they are partners, so that a save knows. */
void hl_name_family(const hl_step *step, hl_pair swap);
/* Gives the fields that are swapped the wall values that only some of them were given. */
halo_status hl_share_walls(const hl_step *step);

/* launch.c */
halo_status hl_launch_on_part(const hl_cursor *cursor, const hl_node *node, uint32_t part);

/* stop.c. Reading a stop also prepares the loop for it, and adds it to `hash`. */
halo_status hl_read_stop(const halo_loop *loop, const halo_stop_desc *stop, halo_stop_desc *ours,
                         uint64_t *hash);

/* Follows each step, when `done` of the run are enqueued. It may shorten the run. */
halo_status hl_watch_step(const halo_loop *loop, hl_feeder feeder, hl_run *run, uint64_t done);

/* Waits for the results of all steps so far, after which other feeders may take over. */
halo_status hl_catch_up_watch(const halo_loop *loop, hl_run *run);
halo_status hl_conclude_watch(const halo_loop *loop, hl_run *run, halo_stop_info *info);

/* probe.c: follows each step, and enqueues the rows that are due. */
halo_status hl_record_probes(const hl_cursor *cursor, hl_feeder feeder);
void hl_detach_probes(const halo_loop *loop);

/* execute.c: enqueues a run's steps from where it stands, until `done` of them are made. */
halo_status hl_execute(halo_loop *loop, hl_run *run, uint64_t done);

/* tune.c: makes a whole run, and times some of its steps in other settings when that is due. */
halo_status hl_run_tuning(halo_loop *loop, hl_run *run);

#endif
