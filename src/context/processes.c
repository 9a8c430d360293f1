#include "context/processes.h"

#include "base/arithmetic.h"
#include "base/sized.h"

#include <stdio.h>

halo_status hl_read_bridge(halo_bridge *ours, const halo_bridge *bridge)
{
    HL_TRY(HL_READ_DESC(*ours, bridge));
    HL_REQUIRE(bridge == NULL || (ours->start != NULL && ours->wait != NULL),
               "the bridge's start or wait is NULL");
    ours->process_count += ours->process_count == 0;
    ours->node_process_count += ours->node_process_count == 0;
    HL_REQUIRE_LIMIT("processes", ours->process_count, HALO_MAX_PARTS);
    HL_REQUIRE(ours->process < ours->process_count,
               "the bridge's process is %u, but process_count is %u", ours->process,
               ours->process_count);
    HL_REQUIRE(ours->node_process < ours->node_process_count,
               "the bridge's node_process is %u, but node_process_count is %u", ours->node_process,
               ours->node_process_count);
    return HALO_OK;
}

halo_status hl_number_parts(halo_context *context)
{
    const halo_bridge *bridge = &context->bridge;
    uint64_t *starts = context->process_starts;
    for (uint32_t p = 0; p < bridge->process_count; p++) {
        starts[p] = bridge->sum == NULL || p == bridge->process ? context->local_count : 0;
    }
    if (bridge->sum != NULL) {
        HL_TRY(bridge->sum(bridge->user, starts, bridge->process_count));
    }
    uint64_t total = 0;
    for (uint32_t p = 0; p < bridge->process_count; p++) {
        const uint64_t count = starts[p];
        starts[p] = total;
        total += count;
    }
    HL_REQUIRE_LIMIT("parts", total, HALO_MAX_PARTS);
    context->part_count = (uint32_t)total;
    context->first_part = (uint32_t)starts[bridge->process];
    for (uint32_t i = 0; i < context->local_count; i++) {
        context->parts[i].number = context->first_part + i;
    }
    return HALO_OK;
}

uint32_t hl_process_of(const halo_context *context, uint32_t part)
{
    uint32_t low = 0;
    uint32_t high = context->bridge.process_count;
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        if (context->process_starts[middle] <= part) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}

halo_status hl_send_outboxes(halo_context *context)
{
    while (context->outboxes != NULL) {
        const hl_outbox *outbox = context->outboxes;
        context->outboxes = outbox->next;
        if (!context->failed) {
            HL_TRY(hl_note_outcome(context, outbox->send(outbox->owner)));
        }
    }
    return HALO_OK;
}

/* A bridge can only sum, so each round counts the failures in the lower half of what is left. */
static halo_status find_first_failure(const halo_bridge *bridge, bool failed, uint32_t *first)
{
    uint32_t low = 0;
    uint32_t high = bridge->process_count;
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        uint64_t failures_below = failed && bridge->process < middle;
        HL_TRY(bridge->sum(bridge->user, &failures_below, 1));
        if (failures_below > 0) {
            high = middle;
        } else {
            low = middle;
        }
    }
    *first = low;
    return HALO_OK;
}

/* The first process that failed contributes its message to a sum, and the others contribute zeros,
 * so the sum is the message. A process that failed itself keeps its own. */
static halo_status share_cause(const halo_bridge *bridge, halo_status status, uint64_t failures)
{
    uint64_t words[HL_MESSAGE_CAPACITY / sizeof(uint64_t)] = {0};
    char *cause = (char *)words;
    uint32_t first = 0;
    HL_TRY(find_first_failure(bridge, status != HALO_OK, &first));
    if (bridge->process == first) {
        snprintf(cause, sizeof words, "%s", halo_last_error());
    }
    HL_TRY(bridge->sum(bridge->user, words, HL_COUNT(words)));
    HL_TRY(status);
    cause[sizeof words - 1] = '\0';
    if (failures == 1) {
        return HL_FAIL(HALO_ERROR_REMOTE, "process %u failed: %s", first, cause);
    }
    return HL_FAIL(HALO_ERROR_REMOTE, "%" PRIu64 " processes failed, and process %u says: %s",
                   failures, first, cause);
}

halo_status hl_compare_with_others(const halo_bridge *bridge, halo_status status,
                                   hl_agreement *agreement)
{
    if (bridge->sum == NULL || bridge->process_count == 1) {
        return status;
    }
    const uint64_t hash = hl_hash_text(agreement->hash, agreement->subject);
    enum {
        FAILURES,
        HASHES,
        BALANCE,
        VOTES,
        SUMS
    };
    uint64_t sums[SUMS] = {status != HALO_OK, hash, agreement->balance, agreement->votes};
    HL_TRY(bridge->sum(bridge->user, sums, SUMS));
    agreement->votes = sums[VOTES];
    if (sums[FAILURES] > 0) {
        return share_cause(bridge, status, sums[FAILURES]);
    }
    if (sums[HASHES] != hash * bridge->process_count) {
        return HL_FAIL(HALO_ERROR_REMOTE, "the processes disagree on the %s", agreement->subject);
    }
    if (sums[BALANCE] != 0) {
        return HL_FAIL(HALO_ERROR_REMOTE,
                       "the processes disagree on the %s's links or on a message size",
                       agreement->subject);
    }
    return HALO_OK;
}

halo_status halo_context_agree(halo_context *context, halo_status status, const char *subject,
                               uint64_t value)
{
    HL_REQUIRE_POINTER(context);
    hl_agreement agreement = {.subject = subject != NULL ? subject : "value",
                              .hash = hl_hash(0, value)};
    return hl_agree(context, status, &agreement);
}
