/* Compiling a recorded step. It takes three stages, and the processes agree after each. */
#include "base/system.h"
#include "graph/completions.h"
#include "graph/style.h"
#include "loop/loop.h"

/* Each process gives a vote to the style that suits it. One sum counts those for all styles. */
enum {
    BITS_PER_STYLE = 21
};

static halo_status read_forced_style(hl_style *style)
{
    const char *name = hl_environment("HALO_SCHEDULE");
    *style = 0;
    while (*style < HL_STYLES && (name == NULL || strcmp(name, hl_style_names[*style]) != 0)) {
        ++*style;
    }
    HL_REQUIRE(name == NULL || *style < HL_STYLES || strcmp(name, "auto") == 0,
               "HALO_SCHEDULE is \"%s\"; it must be auto, whole, shells or slabs", name);
    return HALO_OK;
}

static halo_status analyse(halo_loop *loop, uint64_t first_number, hl_agreement *agreement)
{
    hl_style forced;
    HL_TRY(read_forced_style(&forced));
    HL_TRY(HL_NEW(loop->schedule, 1));
    hl_schedule *schedule = loop->schedule;
    HL_TRY(hl_summarize_step(loop, schedule));
    HL_TRY(hl_place_completions(&schedule->step));
    HL_TRY(hl_find_aliases(loop, schedule));
    HL_TRY(hl_find_validity(&schedule->validity, &schedule->step));
    HL_TRY(hl_plan_own_exchange(loop, HL_OPENING, first_number + HL_OPENING));
    HL_TRY(hl_plan_own_exchange(loop, HL_ROUND, first_number + HL_ROUND));
    schedule->step.choice = hl_choose_style(&schedule->step, forced);
    agreement->hash = schedule->validity.catch_ups.count;
    agreement->votes = UINT64_C(1) << BITS_PER_STYLE * schedule->step.choice.style;
    return HALO_OK;
}

static halo_status build_graph(halo_loop *loop, uint64_t first_number, hl_agreement *agreement)
{
    hl_schedule *schedule = loop->schedule;
    hl_choice *choice = &schedule->step.choice;
    const uint64_t alike =
        agreement->votes >> BITS_PER_STYLE * choice->style & ((1U << BITS_PER_STYLE) - 1);
    /* Slabs change the messages, so all must take part. Without a sum that cannot be known. */
    if (alike != loop->grid->context->bridge.process_count && choice->style == HL_SLABS) {
        *choice = (hl_choice){HL_SHELLS, "slabs do not suit all the processes"};
    }
    HL_TRY(hl_open_relays(loop, &agreement->balance));
    HL_TRY(hl_plan_own_exchange(loop, HL_OUTER, first_number + HL_OUTER));
    HL_TRY(hl_plan_own_exchange(loop, HL_MIDDLE, first_number + HL_MIDDLE));
    HL_TRY(hl_graph_build(&schedule->graph, &schedule->step, &schedule->validity));
    agreement->hash = loop->options.runs_continue ? schedule->graph.leading_sends.count : 0;
    agreement->votes = schedule->graph.uses_onward;
    for (size_t e = 0; e < HL_OWN_EXCHANGES; e++) {
        const halo_plan *plan = schedule->plans[e];
        agreement->balance += plan != NULL ? hl_channel_balance(&plan->channel) : 0;
    }
    return HALO_OK;
}

static halo_status finish(halo_loop *loop, const hl_agreement *agreement)
{
    hl_schedule *schedule = loop->schedule;
    /* If a run ends with the next step's exchange, it must do so in every process. */
    if (loop->options.runs_continue) {
        schedule->graph.uses_onward = agreement->votes > 0;
    }
    HL_TRY(hl_fuse_packs(loop));
    HL_TRY(hl_graph_describe(&schedule->graph, &schedule->step, &schedule->description));
    HL_TRY(hl_choose_feeders(loop));
    return schedule->step.round_steps == loop->options.exchange_every
               ? HALO_OK
               : hl_text_append(&schedule->description,
                                "The round is shorter than `exchange_every`, since a field with "
                                "two writers may keep old values. Widen the ghosts, or give each "
                                "writer a field of its own.\n");
}

static bool takes_buffers(const hl_step *step)
{
    HL_EACH (const hl_operand, operand, step->operands) {
        if (!operand->is_field && !operand->is_reduction) {
            return true;
        }
    }
    return false;
}

static halo_status compile(halo_loop *loop)
{
    halo_context *context = loop->grid->context;
    const uint64_t first_number = context->channels_created;
    hl_agreement agreement = {.subject = "loop's schedule"};
    context->channels_created += HL_OWN_EXCHANGES;
    HL_TRY(hl_agree(context, analyse(loop, first_number, &agreement), &agreement));
    HL_TRY(hl_agree(context, build_graph(loop, first_number, &agreement), &agreement));
    hl_agreement last = {.subject = agreement.subject,
                         .votes = takes_buffers(&loop->schedule->step)};
    HL_TRY(hl_agree(context, finish(loop, &agreement), &last));
    loop->schedule->takes_buffers = last.votes > 0;
    return HALO_OK;
}

static uint64_t total_sharing(const hl_step *step)
{
    uint64_t total = 0;
    HL_EACH (const hl_operand, operand, step->operands) {
        total += operand->sharing;
    }
    return total;
}

/* New buffers outdate the schedule only if they share memory that it takes to be separate. A
 * process may change its buffers alone, so the others must ask even if they have no new ones. */
static halo_status check_new_buffers(halo_loop *loop)
{
    const uint64_t before = total_sharing(&loop->schedule->step);
    const halo_status status =
        loop->has_new_buffers ? hl_find_aliases(loop, loop->schedule) : HALO_OK;
    hl_agreement agreement = {.subject = "loop's new buffers",
                              .votes = total_sharing(&loop->schedule->step) != before};
    HL_TRY(hl_agree(loop->grid->context, status, &agreement));
    if (agreement.votes > 0) {
        hl_drop_schedule(loop);
    }
    return HALO_OK;
}

halo_status hl_update_schedule(halo_loop *loop)
{
    halo_status status =
        loop->schedule != NULL && loop->schedule->takes_buffers ? check_new_buffers(loop) : HALO_OK;
    loop->has_new_buffers = false;
    status = status == HALO_OK && loop->schedule == NULL ? compile(loop) : status;
    if (status != HALO_OK) {
        hl_drop_schedule(loop);
    }
    return status;
}

void hl_drop_schedule(halo_loop *loop)
{
    hl_schedule *schedule = loop->schedule;
    if (schedule == NULL) {
        return;
    }
    HL_EACH (const hl_packing, packing, schedule->packings) {
        hl_packer_destroy(packing->packer);
    }
    free(schedule->packings.items);
    for (size_t e = 0; e < HL_OWN_EXCHANGES; e++) {
        hl_plan_release(schedule->plans[e]);
    }
    hl_close_relays(schedule);
    hl_graph_free(&schedule->graph, &schedule->step);
    hl_validity_free(&schedule->validity);
    hl_step_free(&schedule->step);
    free(schedule->bindings.items);
    free(schedule->feeder_bindings);
    free(schedule->description.items);
    free(schedule);
    loop->schedule = NULL;
}
