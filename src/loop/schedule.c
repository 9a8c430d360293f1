/* Compiling a recorded step: its summary, its validity, the plans for deep halos, and its graph. */
#include "loop/loop.h"

/* A trip to the host and back, in bytes that a GPU streams meanwhile: per byte, and for latency. */
enum {
    TRIP_COST_PER_BYTE = 100,
    TRIP_COST = 60 << 20
};

/* The loop's own plans travel as the user's first plan does. */
static halo_plan_desc deep_plan_options(const halo_loop *loop)
{
    halo_plan_desc desc = {.struct_size = sizeof desc, .corners = true, .name = "deep halo"};
    for (size_t r = loop->records.count; r-- > 0;) {
        const halo_plan *model = loop->records.items[r].plan;
        if (model != NULL) {
            desc.transport = model->transport != NULL ? model->transport->name : "auto";
            desc.loopback = model->loopback;
            desc.poison = desc.poison || model->poison;
        }
    }
    return desc;
}

/* The opening brings all that the rims will ever read: cells that no kernel writes, and physical
 * ghosts that the user has set, must be right there too. Later exchanges bring only what changes.
 */
static halo_status plan_deep_exchange(const halo_loop *loop, hl_schedule *schedule, bool opening,
                                      uint64_t number)
{
    halo_field *fields[HALO_MAX_FIELDS];
    halo_subset subsets[HALO_MAX_FIELDS];
    uint32_t depths[HALO_MAX_FIELDS][6];
    halo_plan_desc desc = deep_plan_options(loop);
    desc.subsets = subsets;
    /* Poison wipes all the ghosts, so then all that are needed must come again. */
    const bool poisons =
        desc.poison || (schedule->opening_plan != NULL && schedule->opening_plan->poison);
    uint32_t count = 0;
    for (size_t o = 0; o < schedule->bindings.count; o++) {
        halo_field *field = schedule->bindings.items[o].field;
        const hl_demand *demand = &schedule->validity.demands[o];
        const int64_t depth = opening || (poisons && demand->round_depth > 0)
                                  ? demand->opening_depth
                                  : demand->round_depth;
        if (depth == 0 || field->has_ghost_counts) {
            continue;
        }
        HL_REQUIRE_LIMIT("fields of a loop with deep halos", count + 1, HALO_MAX_FIELDS);
        for (int side = 0; side < 6; side++) {
            depths[count][side] = (uint32_t)hl_min(depth, field->ghost[side / 2][side % 2]);
        }
        subsets[count] = (halo_subset){.depth = depths[count]};
        fields[count++] = field;
    }
    if (count == 0) {
        return HALO_OK;
    }
    halo_plan **plan = opening ? &schedule->opening_plan : &schedule->round_plan;
    hl_stage *stage = opening ? &schedule->step.opening_exchange : &schedule->step.round_exchange;
    HL_TRY(hl_plan_build(plan, fields, count, &desc,
                         opening || schedule->validity.sends_physical_ghosts, number));
    HL_TRY(hl_summarize_exchange(schedule, stage, *plan, fields));
    const hl_channel *channel = &(*plan)->channel;
    stage->exchange.slow =
        channel->info.bytes / schedule->step.part_count * TRIP_COST_PER_BYTE + TRIP_COST >
        channel->options.work_bytes;
    return HALO_OK;
}

static halo_status compile(halo_loop *loop, uint64_t first_number, hl_agreement *agreement)
{
    HL_TRY(HL_NEW(loop->schedule, 1));
    hl_schedule *schedule = loop->schedule;
    HL_TRY(hl_summarize_step(loop, schedule));
    HL_TRY(hl_find_aliases(loop, schedule));
    HL_TRY(hl_find_validity(&schedule->validity, &schedule->step));
    HL_TRY(plan_deep_exchange(loop, schedule, true, first_number));
    HL_TRY(plan_deep_exchange(loop, schedule, false, first_number + 1));
    HL_TRY(hl_graph_build(&schedule->graph, &schedule->step, &schedule->validity));
    const halo_plan *plans[] = {schedule->opening_plan, schedule->round_plan};
    for (size_t i = 0; i < HL_COUNT(plans); i++) {
        agreement->balance += plans[i] != NULL ? hl_channel_balance(&plans[i]->channel) : 0;
    }
    agreement->hash =
        hl_hash(schedule->validity.catch_ups.count,
                loop->options.runs_continue ? schedule->graph.leading_sends.count : 0);
    agreement->votes = schedule->graph.uses_onward;
    return HALO_OK;
}

halo_status hl_compile_schedule(halo_loop *loop)
{
    halo_context *context = loop->grid->context;
    hl_agreement agreement = {.subject = "loop's schedule"};
    halo_status status = compile(loop, context->channels_created, &agreement);
    context->channels_created += 2;
    status = hl_agree(context, status, &agreement);
    if (status == HALO_OK) {
        hl_schedule *schedule = loop->schedule;
        /* If a run ends with the next step's exchange, it must do so in every process. */
        if (loop->options.runs_continue) {
            schedule->graph.uses_onward = agreement.votes > 0;
        }
        status = hl_graph_describe(&schedule->graph, &schedule->step, &schedule->description);
        status = hl_agree(context, status, &(hl_agreement){.subject = agreement.subject});
    }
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
    hl_plan_release(schedule->opening_plan);
    hl_plan_release(schedule->round_plan);
    hl_graph_free(&schedule->graph, &schedule->step);
    hl_validity_free(&schedule->validity);
    hl_step_free(&schedule->step);
    free(schedule->bindings.items);
    free(schedule->description.items);
    free(schedule);
    loop->schedule = NULL;
}
