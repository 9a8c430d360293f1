#include "reduce/relay.h"

#include "base/arithmetic.h"
#include "relay.cl.h"

enum {
    MOST = 8, /* totals in one launch; also the most messages in, and out */
    BRANCHES = MOST
};

/* The parameters of relay.cl's kernel. */
enum {
    ORDERS,
    TALLIES,
    INS = TALLIES + MOST,
    OUTS = INS + MOST,
    PARAMETERS = OUTS + MOST
};

/* Mirrors relay.cl. */
typedef struct {
    uint64_t in_offsets[MOST], out_offsets[MOST];
    uint32_t ops[MOST];
    uint32_t first, sheets, ins, outs, keeps, finishes;
} orders;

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

uint32_t hl_relay_rounds(const halo_context *context)
{
    const uint32_t top = top_level(context);
    return 2 * top + (context->part_count > spacing(top));
}

static halo_status add_link(link_list *links, const hl_relay *relay, uint64_t from, uint64_t to)
{
    const size_t bytes = relay->reductions.count * sizeof(uint64_t[HALO_ROWS_]);
    const halo_link link = {(uint32_t)from, (uint32_t)to, bytes};
    if (hl_local_part(relay->context, link.from) == NULL &&
        hl_local_part(relay->context, link.to) == NULL) {
        return HALO_OK;
    }
    return HL_PUSH(*links, link);
}

static halo_status list_links(const hl_relay *relay, uint32_t round, link_list *links)
{
    const bool down = round >= relay->round_count - top_level(relay->context);
    const uint32_t level = down ? relay->round_count - 1 - round : round;
    const uint64_t step = spacing(level);
    const bool is_pair = level == top_level(relay->context);
    for (uint64_t child = step; child < relay->context->part_count; child += step) {
        const uint64_t parent = child - child % (BRANCHES * step);
        if (parent != child && !down) {
            HL_TRY(add_link(links, relay, child, parent));
        }
        if (parent != child && (down || is_pair)) {
            HL_TRY(add_link(links, relay, parent, child));
        }
    }
    return HALO_OK;
}

static halo_status open_round(hl_relay *relay, uint32_t round, uint64_t number)
{
    hl_channel_options options = {.serves_plan = true, .number = number, .name = "reductions"};
    HL_TRY(hl_find_transport(relay->context, NULL, &options.transport));
    link_list links = {0};
    halo_status status = list_links(relay, round, &links);
    if (status == HALO_OK) {
        status = hl_channel_init(&relay->channels[round], relay->context, links.items, links.count,
                                 &options);
    }
    free(links.items);
    HL_TRY(status);
    relay->balance += relay->channels[round].balance;
    return HALO_OK;
}

static halo_status add_kernel(hl_relay *relay, hl_part *part)
{
    HL_TRY(HL_PUSH(relay->kernels, (hl_kernel){0}));
    hl_kernel *kernel = &relay->kernels.items[relay->kernels.count - 1];
    const bool is_lone = relay->round_count == 0;
    /* Without -w, PoCL warns on the user's stderr of a loop that it did not unroll. */
    HL_TRY(hl_reducing_kernel_init(kernel, part, relay_cl, is_lone ? "-w -DLONE=1" : "-w -DLONE=0",
                                   "complete"));
    for (size_t p = ORDERS; p < (is_lone ? INS : PARAMETERS); p++) {
        HL_TRY(hl_kernel_declare(kernel, p == ORDERS ? sizeof(orders) : sizeof(cl_mem), false));
    }
    return HALO_OK;
}

halo_status hl_relay_init(hl_relay *relay, halo_context *context, uint64_t first_number)
{
    relay->context = context;
    HL_TRY(HL_NEW(relay->channels, hl_relay_rounds(context)));
    relay->round_count = hl_relay_rounds(context);
    /* Each launch has a kernel to itself, whose arguments then seldom change. */
    for (uint32_t k = 0; k < (relay->round_count + 1) * context->local_count; k++) {
        HL_TRY(add_kernel(relay, &context->parts[k % context->local_count]));
    }
    for (uint32_t round = 0; round < relay->round_count; round++) {
        HL_TRY(open_round(relay, round, first_number + round));
    }
    return HALO_OK;
}

void hl_relay_free(hl_relay *relay)
{
    for (uint32_t round = 0; round < relay->round_count; round++) {
        hl_channel_free(&relay->channels[round]);
    }
    HL_EACH (hl_kernel, kernel, relay->kernels) {
        hl_kernel_free(kernel);
    }
    free(relay->channels);
    free(relay->kernels.items);
    free(relay->reductions.items);
}

/* Returns how many of the channel's messages leave the part, or reach it. */
static uint32_t find_ends(const halo_channel *channel, const hl_part *part, bool outgoing,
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

/* It passes NULL too: a buffer left over from another launch would count as being in use. */
static void pass_buffers(hl_kernel *kernel, size_t first, const cl_mem buffers[MOST])
{
    for (size_t i = 0; i < MOST && first < kernel->parameters.count; i++) {
        hl_kernel_update(kernel, first + i, &buffers[i]);
    }
}

/* What a part does before a round, or after the last: it combines its tallies with what the round
 * before has brought, and then fills its messages for this one, or rounds the results. */
static halo_status update_totals(const hl_relay *relay, const hl_part *part, uint32_t round,
                                 bool all_sheets)
{
    hl_kernel *kernel = &relay->kernels.items[round * relay->context->local_count + part->local];
    const bool is_first = round == 0;
    orders job = {.sheets = is_first && all_sheets ? hl_tally_sheets(part) : HALO_FEW_SHEETS_,
                  .finishes = round == relay->round_count};
    cl_mem ins[MOST] = {0};
    cl_mem outs[MOST] = {0};
    if (!is_first) {
        job.ins = find_ends(&relay->channels[round - 1], part, false, ins, job.in_offsets);
    }
    if (!job.finishes) {
        job.outs = find_ends(&relay->channels[round], part, true, outs, job.out_offsets);
        /* What goes up the tree comes back as part of the whole. */
        job.keeps = job.outs == 0 || round >= top_level(relay->context);
    }
    if (!is_first && !job.finishes && job.ins + job.outs == 0) {
        return HALO_OK;
    }
    pass_buffers(kernel, INS, ins);
    pass_buffers(kernel, OUTS, outs);
    for (; job.first < relay->reductions.count; job.first += MOST) {
        const size_t left = relay->reductions.count - job.first;
        const size_t count = left < MOST ? left : MOST;
        cl_mem tallies[MOST] = {0};
        for (size_t r = 0; r < count; r++) {
            const hl_relayed *relayed = &relay->reductions.items[job.first + r];
            tallies[r] = relayed->reduction->tallies[part->local];
            job.ops[r] = relayed->op;
        }
        pass_buffers(kernel, TALLIES, tallies);
        hl_kernel_update(kernel, ORDERS, &job);
        const size_t items = hl_reducing_group(kernel);
        const hl_range range = {.global = {items, 1, count}, .local = {items, 1, 1}};
        const bool sends = job.outs > 0 && count == left;
        HL_TRY(hl_kernel_launch(kernel, &range, (hl_label){"reduce", kernel->name},
                                sends ? &relay->channels[round].ready[part->local] : NULL));
    }
    return HALO_OK;
}

halo_status hl_relay_run(const hl_relay *relay, hl_feeder feeder, uint64_t epoch, bool all_sheets)
{
    for (uint32_t round = 0; round <= relay->round_count; round++) {
        HL_EACH_PART (part, feeder) {
            HL_TRY(update_totals(relay, part, round, all_sheets));
        }
        if (round < relay->round_count) {
            if (hl_is_caller(feeder)) {
                relay->channels[round].stamp = epoch;
            }
            HL_TRY(hl_channel_send(&relay->channels[round], feeder));
            HL_TRY(hl_channel_receive(&relay->channels[round], feeder));
        }
    }
    return HALO_OK;
}
