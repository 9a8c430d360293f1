/* Choosing a loop's setting by timing its real steps.
 *
 * A loop starts in the setting of a plain rule, and gauges how long a step takes. Once it has run,
 * or is told to run, for long enough to repay the trouble, each candidate turns one knob of the
 * best setting so far, and makes a few of the user's steps. Those count like any others, since
 * every setting gives the same bits.
 *
 * Only counts of steps decide when the tuner acts, so all processes do so together, and they
 * compare the sums of their times. */
#include "base/system.h"
#include "loop/loop.h"

enum {
    WARM_UP_STEPS = 16,
    TRIAL_STEPS = 10,
    TRIALS = 2, /* the better one counts, since the first may load kernels or meet noise */
    /* The trials start when a run has this much left, or shorter ones add up to several times it.
     */
    WORTHWHILE_NANOSECONDS = 50000000,
    WORTHWHILE_RUNS = 10,
    /* Other tiles take seconds to build, and seldom gain much. */
    RESTING_SECONDS = 10,
    /* Candidate 0 is the first setting, and the others count through each knob's values. */
    CANDIDATES = 1 + HL_KNOBS * HL_MOST_VALUES
};

/* A vote that outweighs those of all processes. */
#define VETO (UINT64_C(1) << 32)

static uint32_t knob_of(uint32_t candidate)
{
    return (candidate - 1) / HL_MOST_VALUES % HL_KNOBS;
}

static uint32_t value_of(uint32_t candidate)
{
    return (candidate - 1) % HL_MOST_VALUES;
}

static uint64_t trial_steps(const halo_loop *loop)
{
    return (uint64_t)hl_round_up(TRIAL_STEPS, loop->compiled->schedule.round_steps);
}

/* Whether turning the knob can make a difference to this process. */
static bool matters(const halo_loop *loop, uint32_t knob)
{
    const hl_schedule *schedule = &loop->compiled->schedule;
    bool any = knob == HL_THREADED || (knob == HL_STYLE && schedule->round != NULL &&
                                       schedule->round->footprint->has_messages);
    HL_EACH (hl_stage *const, stage, schedule->stages) {
        any |=
            knob == HL_STYLE && (*stage)->kind == HL_EXCHANGE && (*stage)->footprint->has_messages;
        any |= knob == HL_TILING && hl_is_worth_tuning(&loop->step, *stage);
    }
    return any;
}

/* 1 if the candidate is worth a trial here, 0 if it changes nothing, or VETO. */
static uint64_t vote_on(const halo_loop *loop, uint32_t candidate)
{
    const hl_compiled *compiled = loop->compiled;
    const uint32_t knob = knob_of(candidate);
    const hl_partition *partition = loop->step.partition;
    if (knob == HL_STYLE && value_of(candidate) == HL_SLABS &&
        (!compiled->choices[knob].is_free || hl_slab_exchange(&compiled->schedule) == NULL ||
         !(hl_has_neighbours(partition, 0) || hl_has_neighbours(partition, 1)))) {
        return VETO;
    }
    return compiled->choices[knob].is_free &&
           value_of(candidate) != compiled->tuner.first.of[knob] && matters(loop, knob);
}

static halo_status sum_over_processes(const halo_loop *loop, uint64_t *value)
{
    hl_agreement agreement = {.subject = "timing of a loop", .votes = *value};
    HL_TRY(hl_agree(loop->grid->context, HALO_OK, &agreement));
    *value = agreement.votes;
    return HALO_OK;
}

/* Moves on to the next candidate that all processes allow and some process wants. */
static halo_status find_next(const halo_loop *loop, uint32_t *candidate)
{
    static const uint32_t value_counts[HL_KNOBS] = {2, HL_STYLES, HL_TILINGS};
    for (++*candidate; *candidate < CANDIDATES; ++*candidate) {
        if (value_of(*candidate) < value_counts[knob_of(*candidate)]) {
            uint64_t votes = vote_on(loop, *candidate);
            HL_TRY(sum_over_processes(loop, &votes));
            if (votes > 0 && votes < VETO) {
                break;
            }
        }
    }
    return HALO_OK;
}

static void enter(hl_tuner *tuner, hl_tuner_phase phase, uint64_t steps)
{
    tuner->phase = phase;
    tuner->steps_to_go = steps;
    tuner->elapsed = 0;
}

static halo_status start_next_candidate(const halo_loop *loop)
{
    hl_compiled *compiled = loop->compiled;
    hl_tuner *tuner = &compiled->tuner;
    for (uint64_t failures = 1; failures > 0;) {
        HL_TRY(find_next(loop, &tuner->candidate));
        const bool is_last = tuner->candidate == CANDIDATES;
        if (is_last || (!tuner->has_rested && knob_of(tuner->candidate) == HL_TILING &&
                        value_of(tuner->candidate) > HL_PLAIN)) {
            const uint64_t rest = 1 + RESTING_SECONDS * UINT64_C(1000000000) / tuner->best_time;
            enter(tuner, is_last ? HL_SETTLED : HL_RESTING, is_last ? UINT64_MAX : rest);
            tuner->has_rested = true;
            tuner->candidate--;
            HL_TRY(hl_apply_setting(loop, tuner->best));
            return hl_describe(loop);
        }
        hl_setting setting = tuner->best;
        if (compiled->choices[knob_of(tuner->candidate)].is_free) {
            setting.of[knob_of(tuner->candidate)] = value_of(tuner->candidate);
        }
        /* The loop runs well enough without one for which there is no memory or no thread. */
        failures = hl_apply_setting(loop, setting) != HALO_OK;
        HL_TRY(sum_over_processes(loop, &failures));
    }
    return HALO_OK;
}

/* Turns this process's nanoseconds for a trial into the mean of all for one step. */
static halo_status time_per_step(const halo_loop *loop, int64_t elapsed, uint64_t *time)
{
    *time = (uint64_t)elapsed;
    HL_TRY(sum_over_processes(loop, time));
    *time = 1 + *time / trial_steps(loop) / loop->grid->context->bridge.process_count;
    return HALO_OK;
}

static void judge(hl_compiled *compiled, uint64_t time)
{
    hl_tuner *tuner = &compiled->tuner;
    const uint32_t knob = knob_of(tuner->candidate);
    uint64_t *times = tuner->times[knob];
    if (compiled->choices[knob].is_free) {
        times[tuner->best.of[knob]] = tuner->best_time;
        times[value_of(tuner->candidate)] = time;
    }
    /* Threads take cores from the program, so they must save more than the rest. */
    if (100 * time < (knob == HL_THREADED ? 80 : 97) * tuner->best_time) {
        tuner->best = compiled->setting;
        tuner->best_time = time;
    }
}

static halo_status end_trial(const halo_loop *loop)
{
    hl_tuner *tuner = &loop->compiled->tuner;
    tuner->least = tuner->trial == 0 ? tuner->elapsed : hl_min(tuner->least, tuner->elapsed);
    tuner->trial = (tuner->trial + 1) % TRIALS;
    enter(tuner, HL_TRYING, trial_steps(loop));
    if (tuner->trial > 0) {
        return HALO_OK;
    }
    uint64_t time = 0;
    HL_TRY(time_per_step(loop, tuner->least, &time));
    if (tuner->candidate == 0) {
        tuner->best_time = time;
    } else {
        judge(loop->compiled, time);
    }
    return start_next_candidate(loop);
}

static halo_status start(const halo_loop *loop)
{
    hl_tuner *tuner = &loop->compiled->tuner;
    const halo_bridge *bridge = &loop->grid->context->bridge;
    uint32_t candidate = 0;
    tuner->first = tuner->best = loop->compiled->setting;
    HL_TRY(find_next(loop, &candidate));
    if (candidate == CANDIDATES || (bridge->process_count > 1 && bridge->sum == NULL)) {
        enter(tuner, HL_SETTLED, UINT64_MAX);
    } else {
        enter(tuner, HL_WARMING_UP, WARM_UP_STEPS);
    }
    return HALO_OK;
}

static halo_status end_phase(const halo_loop *loop)
{
    hl_tuner *tuner = &loop->compiled->tuner;
    uint64_t time = 0;
    switch (tuner->phase) {
    case HL_NOT_STARTED:
        return start(loop);
    case HL_WARMING_UP:
        enter(tuner, HL_GAUGING, trial_steps(loop));
        return HALO_OK;
    case HL_GAUGING:
        HL_TRY(time_per_step(loop, tuner->elapsed, &time));
        tuner->worthwhile_steps = 1 + WORTHWHILE_NANOSECONDS / time;
        enter(tuner, HL_WAITING, WORTHWHILE_RUNS * tuner->worthwhile_steps);
        return HALO_OK;
    case HL_WAITING:
        enter(tuner, HL_TRYING, trial_steps(loop));
        return HALO_OK;
    case HL_RESTING:
        enter(tuner, HL_TRYING, trial_steps(loop));
        return start_next_candidate(loop);
    default:
        return end_trial(loop);
    }
}

static halo_status drain(const halo_loop *loop)
{
    halo_context *context = loop->grid->context;
    HL_TRY(hl_send_outboxes(context));
    for (uint32_t part = 0; part < context->local_count; part++) {
        HL_TRY(hl_queue_drain(&context->parts[part].compute));
    }
    return HALO_OK;
}

/* Short runs add up to a trial, without the user's time between them. */
static halo_status execute_timed(halo_loop *loop, hl_run *run, uint64_t done)
{
    HL_TRY(drain(loop));
    const int64_t began = hl_nanoseconds();
    HL_TRY(hl_execute(loop, run, done));
    HL_TRY(drain(loop));
    loop->compiled->tuner.elapsed += hl_nanoseconds() - began;
    return run->stop != NULL ? hl_catch_up_watch(loop, run) : HALO_OK;
}

halo_status hl_run_tuning(halo_loop *loop, hl_run *run)
{
    hl_tuner *tuner = &loop->compiled->tuner;
    /* Timing waits for the devices, which a short run promises not to do. */
    if (run->length / 2 < HL_CHECKPOINT_STEPS) {
        return hl_execute(loop, run, run->length);
    }
    for (uint64_t done = 0; done < run->length; done = loop->steps - run->first_step) {
        if (tuner->steps_to_go == 0) {
            HL_TRY(end_phase(loop));
        }
        /* A run with a stop may well end long before its length. */
        if (tuner->phase == HL_WAITING && run->stop == NULL &&
            run->length - done >= tuner->worthwhile_steps) {
            HL_TRY(end_phase(loop));
        }
        const uint64_t before = loop->steps;
        const uint64_t pause = hl_add(done, tuner->steps_to_go);
        if (tuner->phase == HL_GAUGING || tuner->phase == HL_TRYING) {
            HL_TRY(execute_timed(loop, run, pause));
        } else {
            HL_TRY(hl_execute(loop, run, pause));
        }
        tuner->steps_to_go -= loop->steps - before;
    }
    return HALO_OK;
}
