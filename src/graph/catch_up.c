/* Which exchanges a run must make before its first step.
 *
 * A run may start at any break between two steps, and the user may have written any field by then.
 * So an exchange is made again if a break lies between it and a kernel that reads its ghosts:
 *
 *     stencil u -> v; swap; exchange u | stencil u -> v ...
 *
 * A break after the field's next write does not count. The ghosts are then older than the field,
 * on purpose, and exchanging anew would change the result. */
#include "graph/schedule.h"

typedef struct {
    hl_schedule *schedule;
    hl_laps history;
    /* These describe one buffer, at one point of its history: */
    HL_LIST(const hl_event *) sources; /* the exchanges that its ghosts come from */
    int64_t written_step;              /* of its first write after them, or HL_FAR */
    int64_t read_step;                 /* of the last read that was noted */
    uint32_t filled_sides;             /* whose ghosts the sources' fills write, corners included */
    const hl_stage *setters[6];        /* per side: a boundary kernel that wrote there afterwards */
    int64_t set_steps[6];              /* and in which step */
} follower;

static void forget_sources(follower *state)
{
    *state = (follower){state->schedule, state->history, state->sources, .written_step = HL_FAR,
                        .read_step = -1};
    state->sources.count = 0;
}

static halo_status note_exchange(follower *state, const hl_event *exchange)
{
    if (state->written_step != HL_FAR) {
        forget_sources(state);
    }
    const uint32_t sides = exchange->use->exchange.filled_sides;
    HL_EACH_AXIS (axis) {
        const uint32_t both = hl_side_bit(axis, 0) | hl_side_bit(axis, 1);
        const bool fills_corners = exchange->stage->footprint->corners && (sides & ~both) != 0;
        state->filled_sides |= fills_corners ? both : sides & both;
    }
    /* It leaves nothing of an earlier exchange by the same plan. */
    HL_EACH (const hl_event *, source, state->sources) {
        if ((*source)->stage->footprint == exchange->stage->footprint &&
            (*source)->use - (*source)->stage->uses.items ==
                exchange->use - exchange->stage->uses.items) {
            *source = exchange;
            return HALO_OK;
        }
    }
    return HL_PUSH(state->sources, exchange);
}

static void note_boundary_kernel(follower *state, const hl_event *write)
{
    for (int side = 0; side < 6; side++) {
        if ((write->stage->facts.sides & state->filled_sides) >> side & 1) {
            state->setters[side] = write->stage;
            state->set_steps[side] = write->step;
        }
    }
}

static halo_status note_read(follower *state, const hl_event *read)
{
    const int64_t last_start = hl_min(read->step, state->written_step);
    for (int side = 0; side < 6 && !hl_is_boundary_kernel(read->stage); side++) {
        HL_REQUIRE(state->setters[side] == NULL || state->set_steps[side] >= last_start,
                   "kernel \"%s\" reads ghosts of \"%s\" that boundary kernel \"%s\" set in an "
                   "earlier step, and the fills at the start of a run would overwrite some: move "
                   "the boundary kernel into the step that reads them",
                   read->stage->name, read->use->field->name, state->setters[side]->name);
    }
    const bool wants_old_ghosts = read->use->ghosts == HL_GHOSTS_AS_THEY_ARE &&
                                  read->use->reads_around && last_start < read->step;
    if (state->read_step == read->step && !wants_old_ghosts) {
        return HALO_OK;
    }
    state->read_step = read->step;
    HL_EACH (const hl_event *const, source, state->sources) {
        int64_t *steps = &state->schedule->catch_ups[(*source)->position];
        HL_REQUIRE(!wants_old_ghosts || *steps <= last_start - (*source)->step,
                   "kernel \"%s\" reads stale ghosts of \"%s\", but a run must start by repeating "
                   "their exchange for another field: exchange \"%s\" with a plan of its own",
                   read->stage->name, read->use->field->name, read->use->field->name);
        *steps = hl_max(*steps, last_start - (*source)->step);
    }
    return HALO_OK;
}

static halo_status follow(follower *state, uint32_t buffer)
{
    const hl_schedule *schedule = state->schedule;
    HL_TRY(hl_list_history(&state->history, schedule->step, &schedule->stages, buffer));
    forget_sources(state);
    HL_EACH (const hl_event, event, state->history.events) {
        if (event->writes && event->use->writes == HL_POSSIBLE_WRITE) {
            continue; /* it most likely does not, and its next reader gets an exchange anyway */
        }
        if (hl_changes_points(event) && event->stage->kind == HL_EXCHANGE) {
            forget_sources(state); /* it may have used up the ghosts */
        } else if (hl_changes_points(event)) {
            state->written_step = hl_min(state->written_step, event->step);
        } else if (event->writes) {
            note_boundary_kernel(state, event);
        } else if (event->use->exchange.refreshes) {
            HL_TRY(note_exchange(state, event));
        } else if (event->use->ghosts != HL_NO_GHOSTS) {
            HL_TRY(note_read(state, event));
        }
    }
    return HALO_OK;
}

halo_status hl_find_catch_ups(hl_schedule *schedule)
{
    follower state = {.schedule = schedule};
    halo_status status = HL_NEW(schedule->catch_ups, schedule->stages.count);
    /* Each buffer is followed twice, so that it meets the catch-ups of all the others. */
    const size_t buffers = schedule->step->operands.count;
    for (size_t turn = 0; status == HALO_OK && turn < 2 * buffers; turn++) {
        status = follow(&state, (uint32_t)(turn % buffers));
    }
    free(state.history.events.items);
    free(state.sources.items);
    return status;
}
