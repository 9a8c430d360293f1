#include "context/context.h"

#include "base/sized.h"
#include "base/system.h"
#include "context/processes.h"
#include "context/profile.h"

#include <stdio.h>

static void free_domain(hl_domain *domain)
{
    for (size_t i = 0; i < domain->programs.count; i++) {
        hl_program_free(&domain->programs.items[i]);
    }
    free(domain->programs.items);
    clReleaseContext(domain->handle);
}

static void free_context(halo_context *context)
{
    while (context->attachments != NULL) {
        const hl_attachment *attachment = context->attachments;
        context->attachments = attachment->next;
        attachment->destroy(attachment->state);
    }
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_part *part = &context->parts[i];
        hl_queue *queues[] = {&part->compute, &part->upload, &part->download, &part->probe};
        for (size_t q = 0; q < HL_COUNT(queues); q++) {
            hl_queue_settle(queues[q]);
        }
    }
    hl_profile_destroy(context);
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_queue_free(&context->parts[i].compute);
        hl_queue_free(&context->parts[i].upload);
        hl_queue_free(&context->parts[i].download);
        hl_queue_free(&context->parts[i].probe);
    }
    for (uint32_t i = 0; i < context->domain_count; i++) {
        free_domain(&context->domains[i]);
    }
    free(context->parts);
    free(context->domains);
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
    halo_status status = context != NULL ? build_context(&made, &given, &bridge)
                                         : HL_FAIL(HALO_ERROR_ARGUMENT, "context is NULL");
    status = hl_bridge_agree(&bridge, status, &(hl_agreement){.subject = "context"});
    if (status == HALO_OK) {
        status = hl_number_parts(made);
    }
    if (status == HALO_OK) {
        hl_profile_name_tracks(made);
        *context = made;
    } else if (made != NULL) {
        free_context(made);
    }
    return status;
}

void halo_context_destroy(halo_context *context)
{
    if (context != NULL && --context->references == 0) {
        const halo_bridge bridge = context->bridge;
        free_context(context);
        if (bridge.release != NULL) {
            bridge.release(bridge.user);
        }
    }
}

void hl_attach(halo_context *context, hl_attachment *attachment)
{
    attachment->next = context->attachments;
    context->attachments = attachment;
}

void *hl_attached(const halo_context *context, const void *key)
{
    const hl_attachment *found = context->attachments;
    while (found != NULL && found->key != key) {
        found = found->next;
    }
    return found != NULL ? found->state : NULL;
}

halo_status halo_context_get_info(const halo_context *context, halo_context_info *info)
{
    HL_REQUIRE_POINTER(context);
    const halo_context_info ours = {
        .part_count = context->part_count,
        .first_part = context->first_part,
        .local_part_count = context->local_count,
        .bridge = context->bridge.start != NULL ? &context->bridge : NULL,
    };
    return HL_WRITE_INFO(info, ours);
}

halo_status hl_require_local_part(const halo_context *context, uint32_t part)
{
    HL_REQUIRE(hl_local_part(context, part) != NULL,
               "part %u is not among this process's parts, %u to %u", part, context->first_part,
               context->first_part + context->local_count - 1);
    return HALO_OK;
}

halo_status halo_context_get_part(const halo_context *context, uint32_t part, halo_part_info *info)
{
    HL_REQUIRE_POINTER(context);
    HL_TRY(hl_require_local_part(context, part));
    const hl_part *found = &context->parts[part - context->first_part];
    const halo_part_info ours = {
        .device = found->device.id,
        .device_name = found->device.name,
        .context = found->domain->handle,
        .queue = found->compute.handle,
    };
    return HL_WRITE_INFO(info, ours);
}

static halo_status drain_parts(halo_context *context)
{
    HL_TRY(hl_send_outboxes(context));
    HL_TRY(hl_flush_parts(context));
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_queue_drain(&context->parts[i].compute));
    }
    return HALO_OK;
}

halo_status halo_context_finish(halo_context *context)
{
    HL_REQUIRE_POINTER(context);
    HL_TRY(hl_require_usable(context));
    return hl_note_outcome(context, drain_parts(context));
}

halo_status halo_context_get_stats(halo_context *context, halo_stats *stats)
{
    HL_REQUIRE_POINTER(context);
    if (context->profile != NULL) {
        HL_TRY(halo_context_finish(context));
        hl_profile_collect(context, true);
    }
    return HL_WRITE_INFO(stats, context->stats);
}

halo_status hl_require_usable(const halo_context *context)
{
    return context->failed
               ? HL_FAIL(HALO_ERROR_FAILED, "the context failed earlier: %s", context->failure)
               : HALO_OK;
}

halo_status hl_require_turn(const halo_context *context, const char *subject, bool begun,
                            bool must_be_begun)
{
    HL_TRY(hl_require_usable(context));
    if (begun != must_be_begun) {
        return begun ? HL_FAIL(HALO_ERROR_STATE,
                               "the %s is already begun and in flight: end it first", subject)
                     : HL_FAIL(HALO_ERROR_STATE, "end without begin: the %s is not begun", subject);
    }
    return HALO_OK;
}

halo_status hl_note_outcome(halo_context *context, halo_status status)
{
    if (status != HALO_OK && !context->failed) {
        context->failed = true;
        snprintf(context->failure, sizeof context->failure, "%s", halo_last_error());
    }
    return status;
}

halo_status hl_check_events(const halo_context *context, const cl_event *after)
{
    for (uint32_t i = 0; after != NULL && i < context->local_count; i++) {
        const hl_part *part = &context->parts[i];
        cl_context owner = part->domain->handle;
        if (after[i] != NULL) {
            HL_TRY(HL_CALL(&part->device, clGetEventInfo, after[i], CL_EVENT_CONTEXT, sizeof owner,
                           &owner, NULL));
        }
        HL_REQUIRE(owner == part->domain->handle,
                   "after[%u] is an event of another cl_context than part %u's", i, part->number);
    }
    return HALO_OK;
}

halo_status hl_enter_parts(halo_context *context, const cl_event *after)
{
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_queue_enter(&context->parts[i].compute, after != NULL ? after[i] : NULL));
    }
    return HALO_OK;
}

halo_status hl_leave_parts(halo_context *context, cl_event *done)
{
    halo_status status = HALO_OK;
    if (done != NULL) {
        memset(done, 0, context->local_count * sizeof *done);
    }
    for (uint32_t i = 0; status == HALO_OK && i < context->local_count; i++) {
        status = hl_queue_leave(&context->parts[i].compute, done != NULL ? &done[i] : NULL);
    }
    for (uint32_t i = 0; status != HALO_OK && done != NULL && i < context->local_count; i++) {
        hl_event_release(&done[i]);
    }
    return status;
}

halo_status hl_flush_parts(halo_context *context)
{
    for (uint32_t i = 0; i < context->local_count; i++) {
        HL_TRY(hl_queue_flush(&context->parts[i].compute));
    }
    return HALO_OK;
}

void hl_note_wait(halo_context *context, int64_t start, hl_label label)
{
    const int64_t end = hl_nanoseconds();
    context->stats.host_wait_seconds += 1e-9 * (double)(end - start);
    hl_profile_host_span(context, start, end, label);
}

halo_status hl_host_wait(hl_part *part, cl_event event, const char *reason)
{
    if (event == NULL) {
        return HALO_OK;
    }
    const int64_t start = hl_nanoseconds();
    HL_TRY(HL_CALL(&part->device, clWaitForEvents, 1, &event));
    hl_note_wait(part->context, start, (hl_label){"host wait", reason});
    return HALO_OK;
}
