/* Whether a loop's runs use feeder threads. */
#include "base/system.h"
#include "context/feeder_trial.h"
#include "loop/loop.h"

/* Threads take cores from the program, so they must save a quarter of the time to be worth it. */
static halo_status choose_by_trial(halo_context *context, bool *threaded, hl_text *text)
{
    hl_feeder_times times;
    HL_TRY(hl_time_feeders(context, &times));
    *threaded = times.threaded > 0 && 4 * times.threaded < 3 * times.alone;
    const char *choice = *threaded ? "a thread per device" : "the calling thread";
    if (times.threaded == 0) {
        return hl_text_append(text, "%s, since no other could be started.\n", choice);
    }
    return hl_text_append(text,
                          "%s, since a trial's commands took %" PRId64
                          " us with threads and %" PRId64 " us without.\n",
                          choice, times.threaded / 1000, times.alone / 1000);
}

static halo_status choose(const halo_loop *loop, bool *threaded, hl_text *text)
{
    static const char variable[] = "HALO_THREADS";
    halo_context *context = loop->grid->context;
    const bool by_option = loop->options.threads != HALO_THREADS_AUTO;
    const char *setting = hl_environment(variable);
    const bool by_trial = !by_option && (setting == NULL || strcmp(setting, "auto") == 0);
    bool wanted = loop->options.threads == HALO_THREADS_ON;
    HL_TRY(by_option || by_trial ? HALO_OK : hl_environment_flag(variable, &wanted));
    if (hl_count_feeders(context) == 1) {
        return hl_text_append(text, "the calling thread, since there is one device.\n");
    }
    if (loop->schedule->step.stays_on_caller) {
        return hl_text_append(text, "the calling thread, since a function lacks `any_thread`.\n");
    }
    if (by_trial) {
        return choose_by_trial(context, threaded, text);
    }
    *threaded = wanted;
    HL_TRY(wanted ? hl_start_threads(context) : HALO_OK);
    return hl_text_append(text, "%s, as %s says.\n",
                          wanted ? "a thread per device" : "the calling thread",
                          by_option ? "`threads`" : variable);
}

halo_status hl_choose_feeders(const halo_loop *loop)
{
    hl_schedule *schedule = loop->schedule;
    HL_TRY(hl_text_append(&schedule->description, "Fed by: "));
    HL_TRY(choose(loop, &schedule->threaded, &schedule->description));
    const size_t feeders = schedule->threaded ? hl_count_feeders(loop->grid->context) : 1;
    return HL_NEW(schedule->feeder_bindings, feeders * schedule->bindings.count);
}
