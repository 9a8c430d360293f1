/* Creating a context, waiting for its work, and destroying it. */
#include "base/sized.h"
#include "cl/program.h"
#include "context/feeders.h"
#include "context/parts.h"
#include "context/processes.h"
#include "context/profile.h"

static void free_context(halo_context *context)
{
    hl_stop_threads(context);
    while (context->attachments != NULL) {
        hl_attachment *attachment = context->attachments;
        context->attachments = attachment->next;
        attachment->clean_up(attachment->state);
        free(attachment);
    }
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_for_each_queue(&context->parts[i], hl_queue_settle);
    }
    hl_profile_destroy(context);
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_for_each_queue(&context->parts[i], hl_queue_free);
    }
    for (uint32_t i = 0; i < context->opencl_context_count; i++) {
        hl_opencl_context_free(&context->opencl_contexts[i]);
    }
    free(context->parts);
    free(context->opencl_contexts);
    free(context->process_starts);
    free(context);
}

static halo_status build_context(halo_context **made, const halo_context_desc *desc,
                                 const halo_bridge *bridge)
{
    HL_TRY(HL_NEW(*made, 1));
    halo_context *context = *made;
    context->references = 1;
    context->bridge = *bridge;
    HL_TRY(HL_NEW(context->process_starts, bridge->process_count));
    HL_TRY(hl_profile_create(context, desc));
    return hl_create_parts(context, desc);
}

halo_status halo_context_create(halo_context **context, const halo_context_desc *desc)
{
    halo_context_desc given;
    halo_bridge bridge;
    halo_context *made = NULL;
    if (context != NULL) {
        *context = NULL;
    }
    HL_TRY(HL_READ_DESC(given, desc));
    HL_TRY(hl_read_bridge(&bridge, given.bridge));
    halo_status status = hl_check_parts_desc(&given);
    if (context == NULL) {
        status = HL_FAIL(HALO_ERROR_ARGUMENT, "context is NULL");
    }
    cl_device_id selected[HALO_MAX_LOCAL_PARTS];
    status = hl_select_devices(status, &given, &bridge, selected);
    if (status == HALO_OK) {
        status = build_context(&made, &given, &bridge);
    }
    status = hl_compare_with_others(&bridge, status, &(hl_agreement){.subject = "context"});
    if (status == HALO_OK) {
        status = hl_number_parts(made);
    }
    status = HL_END_CREATE(context, made, NULL, status, NULL); /* the processes have agreed */
    if (status == HALO_OK) {
        hl_profile_start(made);
    } else if (made != NULL) {
        free_context(made);
    }
    return status;
}

void halo_context_destroy(halo_context *context)
{
    if (context == NULL) {
        return;
    }
    /* Whatever else holds the context may never be destroyed. */
    hl_flush_trace(context);
    if (--context->references == 0) {
        const halo_bridge bridge = context->bridge;
        free_context(context);
        if (bridge.release != NULL) {
            bridge.release(bridge.user);
        }
    }
}

static halo_status drain_parts(halo_context *context)
{
    HL_TRY(hl_send_outboxes(context));
    HL_TRY(hl_flush_parts(hl_caller(context)));
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_queue_drain(&context->parts[i].compute));
    }
    return HALO_OK;
}

static halo_status finish(halo_context *context)
{
    HL_TRY(hl_require_usable(context));
    return hl_note_outcome(context, drain_parts(context));
}

halo_status halo_context_finish(halo_context *context)
{
    HL_REQUIRE_POINTER(context);
    HL_TRY(finish(context));
    return hl_publish_trace(context);
}

halo_status halo_context_get_stats(halo_context *context, halo_stats *stats)
{
    HL_REQUIRE_POINTER(context);
    halo_stats ours = context->stats;
    if (context->profile != NULL) {
        HL_TRY(finish(context));
        hl_profile_add_times(context, &ours);
    }
    for (uint32_t i = 0; i < context->local_count; i++) {
        ours.host_wait_seconds += 1e-9 * (double)context->parts[i].waited_nanoseconds;
    }
    HL_TRY(HL_WRITE_INFO(stats, ours));
    return hl_publish_trace(context);
}
