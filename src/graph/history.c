#include "graph/history.h"

/* Adds what the event's stage does with its buffer. */
static halo_status add_events(hl_laps *history, const hl_step *step, hl_event event)
{
    HL_EACH (const hl_use, use, event.stage->uses) {
        if (use->buffer == event.buffer && (use->reads || use->exchange.refreshes)) {
            event.use = use;
            HL_TRY(HL_PUSH(history->events, event));
        }
    }
    event.writes = true;
    HL_EACH (const hl_use, use, event.stage->uses) {
        /* Memory that has several names is written under all of them. */
        if (use->writes != HL_NO_WRITE &&
            (use->buffer == event.buffer || hl_are_aliases(step, use->buffer, event.buffer))) {
            event.use = use;
            HL_TRY(HL_PUSH(history->events, event));
        }
    }
    return HALO_OK;
}

halo_status hl_list_history(hl_laps *history, const hl_step *step, const hl_stages *stages,
                            uint32_t buffer)
{
    const hl_operand *operand = &step->operands.items[buffer];
    bool is_listed = operand->field != NULL || operand->reduction != NULL;
    history->events.count = 0;
    history->lap_steps = hl_lap_steps(step, buffer);
    for (int64_t later = 1; is_listed && later < history->lap_steps; later++) {
        is_listed = hl_buffer_after(step, buffer, later) > buffer;
    }
    for (int64_t later = 0; is_listed && later < 2 * history->lap_steps; later++) {
        hl_event event = {.buffer = hl_buffer_after(step, buffer, later), .step = later};
        for (; (size_t)event.position < stages->count; event.position++) {
            event.stage = stages->items[event.position];
            HL_TRY(add_events(history, step, event));
        }
    }
    return HALO_OK;
}
