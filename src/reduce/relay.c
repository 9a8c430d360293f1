#include "reduce/relay.h"

#include "base/arithmetic.h"

enum {
    BRANCHES = HL_MOST_TOTALS
};

typedef HL_LIST(halo_link) link_list;

/* The parts at level n are the multiples of this. */
static uint64_t spacing(uint32_t level)
{
    return UINT64_C(1) << level * hl_log2(BRANCHES);
}

static uint32_t top_level(const halo_context *context)
{
    uint32_t level = 0;
    while (context->part_count > 2 * spacing(level)) {
        level++;
    }
    return level;
}

uint32_t hl_relay_legs(const halo_context *context)
{
    const uint32_t top = top_level(context);
    return 2 * top + (context->part_count > spacing(top));
}

static halo_status add_link(link_list *links, const hl_relay *relay, uint64_t from, uint64_t to)
{
    const halo_link link = {(uint32_t)from, (uint32_t)to,
                            relay->reductions.count * sizeof(uint64_t[HL_TOTAL_WORDS])};
    return hl_local_part(relay->context, link.from) != NULL ||
                   hl_local_part(relay->context, link.to) != NULL
               ? HL_PUSH(*links, link)
               : HALO_OK;
}

static halo_status list_links(const hl_relay *relay, uint32_t leg, link_list *links)
{
    const bool down = leg >= relay->first_down;
    const uint32_t level = down ? relay->leg_count - 1 - leg : leg;
    const uint64_t step = spacing(level);
    const bool is_pair = level == top_level(relay->context);
    for (uint64_t child = step; child < relay->context->part_count; child += step) {
        const uint64_t parent = child - child % (BRANCHES * step);
        if (parent != child) {
            HL_TRY(!down ? add_link(links, relay, child, parent) : HALO_OK);
            HL_TRY(down || is_pair ? add_link(links, relay, parent, child) : HALO_OK);
        }
    }
    return HALO_OK;
}

static halo_status open_leg(hl_relay *relay, uint32_t leg, uint64_t number)
{
    hl_channel_options options = {.serves_plan = true, .number = number, .name = "reductions"};
    HL_TRY(hl_find_transport(relay->context, NULL, &options.transport));
    link_list links = {0};
    halo_status status = list_links(relay, leg, &links);
    if (status == HALO_OK) {
        status =
            hl_channel_init(&relay->legs[leg], relay->context, links.items, links.count, &options);
    }
    free(links.items);
    HL_TRY(status);
    relay->balance += hl_channel_balance(&relay->legs[leg]);
    return HALO_OK;
}

halo_status hl_relay_init(hl_relay *relay, halo_context *context, uint64_t first_number)
{
    relay->context = context;
    HL_TRY(HL_NEW(relay->parts, context->local_count));
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_relay_part *mine = &relay->parts[i];
        HL_TRY(hl_total_kernel_init(&mine->fold, &context->parts[i], true));
        HL_TRY(hl_total_kernel_init(&mine->merge, &context->parts[i], false));
        HL_TRY(hl_buffer_create(&context->parts[i],
                                relay->reductions.count * sizeof(uint64_t[HL_TOTAL_WORDS]),
                                HL_ON_DEVICE, &mine->totals));
    }
    HL_TRY(HL_NEW(relay->legs, hl_relay_legs(context)));
    relay->leg_count = hl_relay_legs(context);
    relay->first_down = relay->leg_count - top_level(context);
    for (uint32_t leg = 0; leg < relay->leg_count; leg++) {
        HL_TRY(open_leg(relay, leg, first_number + leg));
    }
    return HALO_OK;
}

void hl_relay_free(hl_relay *relay)
{
    for (uint32_t leg = 0; leg < relay->leg_count; leg++) {
        hl_channel_free(&relay->legs[leg]);
    }
    for (uint32_t i = 0; relay->parts != NULL && i < relay->context->local_count; i++) {
        hl_kernel_free(&relay->parts[i].fold);
        hl_kernel_free(&relay->parts[i].merge);
        hl_buffer_release(&relay->parts[i].totals);
    }
    free(relay->legs);
    free(relay->parts);
    free(relay->reductions.items);
}

/* Returns how many of the channel's messages leave the part, or reach it. */
static uint32_t find_ends(const hl_channel *channel, const hl_part *part, bool outgoing,
                          cl_mem *buffers, uint64_t *offsets)
{
    uint32_t count = 0;
    for (const hl_link *link = channel->links; link < channel->links + channel->link_count;
         link++) {
        if ((outgoing ? link->source : link->target) == part) {
            const hl_link_end *end = outgoing ? &link->out : &link->in;
            buffers[count] = end->buffer;
            offsets[count++] = end->offset / sizeof(uint64_t);
        }
    }
    return count;
}

/* What a part does before a leg, or after the last: it takes in what the leg before has brought,
 * and fills its messages for this one. */
static halo_status change_legs(const hl_relay *relay, const hl_part *part, uint32_t leg)
{
    hl_relay_part *mine = &relay->parts[part->local];
    hl_total_job job = {.folds = leg == 0, .totals = mine->totals};
    hl_total_orders *orders = &job.orders;
    if (leg > 0 && leg <= relay->leg_count) {
        orders->ins = find_ends(&relay->legs[leg - 1], part, false, job.ins, orders->in_offsets);
    }
    if (leg < relay->leg_count) {
        orders->outs = find_ends(&relay->legs[leg], part, true, job.outs, orders->out_offsets);
    }
    orders->keeps_own = leg <= relay->first_down || orders->ins == 0;
    orders->finishes = leg > 0 && leg >= relay->leg_count;
    const bool is_idle = !job.folds && orders->ins + orders->outs + orders->finishes == 0;
    for (; !is_idle && orders->first < relay->reductions.count; orders->first += job.count) {
        const hl_relayed *batch = relay->reductions.items + orders->first;
        const size_t left = relay->reductions.count - orders->first;
        job.count = (uint32_t)hl_min((int64_t)left, HL_MOST_TOTALS);
        for (uint32_t r = 0; r < job.count; r++) {
            job.tallies[r] = batch[r].reduction->tallies[part->local];
            orders->ops[r] = batch[r].op;
        }
        const bool sends = orders->outs > 0 && left == job.count;
        HL_TRY(hl_total_launch(job.folds ? &mine->fold : &mine->merge, &job,
                               sends ? &relay->legs[leg].ready[part->local] : NULL));
    }
    return HALO_OK;
}

halo_status hl_relay_run(const hl_relay *relay, hl_feeder feeder, uint64_t occasion)
{
    /* Even a lone part folds first, and then merges. */
    for (uint32_t leg = 0; leg <= relay->leg_count || leg == 1; leg++) {
        HL_EACH_PART (part, feeder) {
            HL_TRY(change_legs(relay, part, leg));
        }
        if (leg < relay->leg_count) {
            if (hl_is_caller(feeder)) {
                relay->legs[leg].stamp = occasion;
            }
            HL_TRY(hl_channel_send(&relay->legs[leg], feeder));
            HL_TRY(hl_channel_receive(&relay->legs[leg], feeder));
        }
    }
    return HALO_OK;
}
