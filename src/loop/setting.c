/* The setting that a loop starts with, as the user says or else by a plain rule, and its
 * description. */
#include "base/system.h"
#include "loop/loop.h"

static halo_status choose_style(const halo_loop *loop)
{
    hl_compiled *compiled = loop->compiled;
    const char *name = hl_environment("HALO_SCHEDULE");
    hl_style named = 0;
    while (named < HL_STYLES && (name == NULL || strcmp(name, hl_style_names[named]) != 0)) {
        named++;
    }
    HL_REQUIRE(name == NULL || named < HL_STYLES || strcmp(name, "auto") == 0,
               "HALO_SCHEDULE is \"%s\"; it must be auto, whole, shells or slabs", name);
    if (loop->options.no_overlap) {
        compiled->setting.of[HL_STYLE] = HL_WHOLE;
        compiled->choices[HL_STYLE].reason = "the loop has `no_overlap`";
    } else if (named == HL_SLABS && hl_slab_exchange(&compiled->schedule) == NULL) {
        compiled->setting.of[HL_STYLE] = HL_SHELLS;
        compiled->choices[HL_STYLE].reason = "this step cannot run in slabs";
    } else if (named != HL_STYLES) {
        compiled->setting.of[HL_STYLE] = named;
        compiled->choices[HL_STYLE].reason = "HALO_SCHEDULE says so";
    } else {
        compiled->setting.of[HL_STYLE] =
            hl_guess_style(&compiled->schedule, &compiled->choices[HL_STYLE].reason);
        compiled->choices[HL_STYLE].is_free = true;
    }
    return HALO_OK;
}

static bool must_stay_on_caller(const hl_step *step)
{
    HL_EACH (hl_stage *const, stage, step->stages) {
        if ((*stage)->facts.is_function && !(*stage)->kernel->any_thread) {
            return true;
        }
    }
    return false;
}

static halo_status choose_threads(const halo_loop *loop)
{
    static const char variable[] = "HALO_THREADS";
    hl_compiled *compiled = loop->compiled;
    const char *value = hl_environment(variable);
    bool wanted = loop->options.threads == HALO_THREADS_ON;
    if (loop->options.threads != HALO_THREADS_AUTO) {
        compiled->choices[HL_THREADED].reason = "`threads` says so";
    } else if (value != NULL && strcmp(value, "auto") != 0) {
        HL_TRY(hl_environment_flag(variable, &wanted));
        compiled->choices[HL_THREADED].reason = "HALO_THREADS says so";
    } else {
        compiled->choices[HL_THREADED] =
            (hl_choice){"threads have not been timed", .is_free = true};
    }
    if (loop->grid->context->feeder_count == 1) {
        compiled->choices[HL_THREADED] = (hl_choice){.reason = "there is one device"};
    } else if (must_stay_on_caller(&loop->step)) {
        compiled->choices[HL_THREADED] = (hl_choice){.reason = "a function lacks `any_thread`"};
    } else {
        compiled->setting.of[HL_THREADED] = wanted;
    }
    return HALO_OK;
}

static halo_status choose_tiling(halo_loop *loop)
{
    enum {
        MOST_CELLS = 64
    };
    hl_compiled *compiled = loop->compiled;
    const char *value = hl_environment("HALO_TILE");
    if (value == NULL || strcmp(value, "auto") == 0) {
        compiled->choices[HL_TILING] = (hl_choice){"no others have been timed", .is_free = true};
        return HALO_OK;
    }
    compiled->choices[HL_TILING].reason = "HALO_TILE says so";
    compiled->setting.of[HL_TILING] = strcmp(value, "plain") == 0 ? HL_PLAIN : HL_GIVEN_TILE;
    const char *rest = compiled->setting.of[HL_TILING] == HL_PLAIN ? "" : value;
    uint64_t cells = 1;
    HL_EACH_AXIS (axis) {
        loop->step.tile[axis] = 1;
        const char *digits = rest + (axis > 0 && *rest == 'x');
        if (*digits >= '1' && *digits <= '9') {
            char *end = NULL;
            loop->step.tile[axis] = strtoll(digits, &end, 10);
            cells = hl_multiply(cells, (uint64_t)loop->step.tile[axis]);
            rest = end;
        }
    }
    HL_REQUIRE(
        *rest == '\0' && cells <= MOST_CELLS,
        "HALO_TILE is \"%s\"; it must be auto, plain, or a tile of up to %d cells such as 4x1x2",
        value, MOST_CELLS);
    return HALO_OK;
}

halo_status hl_choose_setting(halo_loop *loop)
{
    HL_TRY(choose_style(loop));
    HL_TRY(choose_tiling(loop));
    return choose_threads(loop);
}

halo_status hl_apply_setting(const halo_loop *loop, hl_setting setting)
{
    if (setting.of[HL_THREADED]) {
        HL_TRY(hl_start_threads(loop->grid->context));
    }
    if (setting.of[HL_STYLE] == HL_SLABS && loop->compiled->schedule.halves[0] == NULL) {
        HL_TRY(hl_open_halves(loop));
    }
    loop->compiled->setting = setting;
    return hl_make_graph(loop, setting);
}

static halo_status describe_knob(const hl_compiled *compiled, uint32_t knob, hl_text *text)
{
    static const char *const headings[] = {"Fed by", "Schedule", "Tiles"};
    const char *const all_names[HL_KNOBS][HL_MOST_VALUES] = {
        {"the calling thread", "a thread per device"},
        {hl_style_names[0], hl_style_names[1], hl_style_names[2]},
        {"by rule", "none", "one cell", "wide rows", "other axis", "as given"}};
    const char *const *names = all_names[knob];
    const uint64_t *times = compiled->tuner.times[knob];
    HL_TRY(
        hl_text_append(text, "%s: %s, since", headings[knob], names[compiled->setting.of[knob]]));
    if (times[compiled->tuner.first.of[knob]] == 0) {
        return hl_text_append(text, " %s.\n", compiled->choices[knob].reason);
    }
    const char *separator = " a step took";
    for (uint32_t value = 0; value < HL_MOST_VALUES; value++) {
        if (times[value] > 0) {
            HL_TRY(hl_text_append(text, "%s %.1f us (%s)", separator, 1e-3 * (double)times[value],
                                  names[value]));
            separator = ",";
        }
    }
    return hl_text_append(text, ".\n");
}

halo_status hl_describe(const halo_loop *loop)
{
    hl_compiled *compiled = loop->compiled;
    hl_text *text = &compiled->description;
    HL_TRY(HL_PUSH(compiled->old_descriptions, text->items));
    *text = (hl_text){0};
    HL_TRY(describe_knob(compiled, HL_STYLE, text));
    HL_TRY(hl_graph_describe(&compiled->graph, &compiled->schedule, text));
    HL_TRY(describe_knob(compiled, HL_TILING, text));
    return describe_knob(compiled, HL_THREADED, text);
}
