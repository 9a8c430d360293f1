/* Acting together with other processes, through the bridge. */
#ifndef LIBHALO_CONTEXT_PROCESSES_H
#define LIBHALO_CONTEXT_PROCESSES_H

#include "context/context.h"

/* What the processes compare at the end of a collective call. */
typedef struct {
    const char *subject; /* completes "the processes disagree on the ..." */
    uint64_t hash;       /* must be the same everywhere */
    /* Must sum to zero: a link's sender adds the link's hash, and its receiver subtracts it. */
    uint64_t balance;
    uint64_t votes; /* is replaced by its sum */
} hl_agreement;

/* With no bridge given, it describes a lone process. */
halo_status hl_read_bridge(halo_bridge *ours, const halo_bridge *bridge);
halo_status hl_number_parts(halo_context *context);
uint32_t hl_process_of(const halo_context *context, uint32_t part);

/* Hands the messages of all begun exchanges to the bridge. Call it before anything that blocks:
 * then no two processes can each wait for a message that the other has yet to send. */
halo_status hl_send_outboxes(halo_context *context);

/* The body of hl_agree, for when there is no context yet. The callers below are inline, so that
 * static analysis sees that a failure stays one. */
halo_status hl_compare_with_others(const halo_bridge *bridge, halo_status status,
                                   hl_agreement *agreement);

/* Ends a collective call, and must be reached on every path. If one process failed or disagrees,
 * all fail, and each has the cause in its message. */
static inline halo_status hl_agree(halo_context *context, halo_status status,
                                   hl_agreement *agreement)
{
    const halo_status sent = hl_send_outboxes(context);
    if (status != HALO_OK) {
        hl_compare_with_others(&context->bridge, status, agreement);
        return status;
    }
    return hl_compare_with_others(&context->bridge, sent, agreement);
}

/* The same, and sets a flag if any process has. */
static inline halo_status hl_agree_on_any(halo_context *context, halo_status status,
                                          const char *subject, bool *flag)
{
    hl_agreement agreement = {subject, .votes = *flag};
    HL_TRY(hl_agree(context, status, &agreement));
    *flag = agreement.votes > 0;
    return HALO_OK;
}

/* Ends a create call: it refuses a NULL `output`, agrees, and stores `made` or else NULL. Build
 * whatever `output` is, so that the context's counters stay in step, and destroy `made` if this
 * fails. Only a NULL `context`, from a NULL parent, fails without the other processes. */
#define HL_END_CREATE(output, made, context, status, agreement)                                    \
    hl_end_create(output, #output, made, context, status, agreement)

static inline halo_status hl_end_create(void *output, const char *output_name, void *made,
                                        halo_context *context, halo_status status,
                                        hl_agreement *agreement)
{
    if (output == NULL) {
        status = HL_FAIL(HALO_ERROR_ARGUMENT, "%s is NULL", output_name);
    }
    if (context != NULL) {
        status = hl_agree(context, status, agreement);
    }
    if (output != NULL) {
        const void *result = status == HALO_OK ? made : NULL;
        memcpy(output, &result, sizeof result);
    }
    return status;
}

#endif
