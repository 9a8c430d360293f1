#include "context/profile.h"

#include "base/arithmetic.h"
#include "base/system.h"
#include "cl/buffer.h"
#include "context/trace.h"

#include <stdio.h>

enum {
    HOST_TRACK = 0,
    COLLECT_EVERY = 1024
};
enum {
    LAST,
    PACKED,
    IDLE,
    EVENTS_PER_RECORD
};

/* A command, or an exchange if events[PACKED] is set. */
typedef struct {
    const hl_queue *queue;
    cl_event events[EVENTS_PER_RECORD];
    int64_t enqueued_at;
    const char *phase;
    char name[128];
} record;

struct hl_profile {
    hl_trace *trace;
    HL_LIST(record) records;
    int64_t clock_offsets[HALO_MAX_LOCAL_PARTS]; /* host minus device; 0 until known */
    cl_mem probe_targets[HALO_MAX_LOCAL_PARTS];
};

halo_status hl_profile_create(halo_context *context, const halo_context_desc *desc)
{
    const char *path = desc->trace_path != NULL ? desc->trace_path : hl_environment("HALO_TRACE");
    if (path == NULL && !desc->profile) {
        return HALO_OK;
    }
    HL_TRY(HL_NEW(context->profile, 1));
    return path != NULL ? hl_trace_open(&context->profile->trace, path, context->bridge.process)
                        : HALO_OK;
}

static hl_trace *trace_of(const halo_context *context)
{
    return context->profile != NULL ? context->profile->trace : NULL;
}

static uint32_t track_of(uint32_t local_part, hl_queue_role role)
{
    return HOST_TRACK + 1 + local_part * HL_QUEUE_ROLES + role;
}

void hl_profile_name_tracks(halo_context *context)
{
    static const char *const roles[] = {"compute", "upload", "download"};
    hl_trace *trace = trace_of(context);
    if (trace == NULL) {
        return;
    }
    hl_trace_name_track(trace, HOST_TRACK, "host");
    for (uint32_t i = 0; i < context->local_count; i++) {
        const hl_part *part = &context->parts[i];
        for (hl_queue_role role = HL_COMPUTE; role < HL_PROBE; role++) {
            char name[sizeof part->device.name + 32];
            snprintf(name, sizeof name, "part %u %s (%s)", part->number, roles[role],
                     part->device.name);
            hl_trace_name_track(trace, track_of(i, role), name);
        }
    }
}

void hl_profile_destroy(halo_context *context)
{
    if (context->profile != NULL) {
        hl_profile_collect(context, true);
        for (uint32_t i = 0; i < context->local_count; i++) {
            hl_buffer_release(&context->profile->probe_targets[i]);
        }
        hl_trace_close(context->profile->trace);
        free(context->profile->records.items);
        free(context->profile);
        context->profile = NULL;
    }
}

bool hl_profile_traces(const hl_queue *queue)
{
    return queue->profiled && trace_of(queue->part->context) != NULL;
}

static halo_status new_record(const hl_queue *queue, record **added)
{
    halo_context *context = queue->part->context;
    hl_profile *profile = context->profile;
    if (profile->records.count % COLLECT_EVERY == COLLECT_EVERY - 1) {
        hl_profile_collect(context, false);
    }
    HL_TRY(HL_PUSH(profile->records, (record){.queue = queue, .enqueued_at = hl_nanoseconds()}));
    *added = &profile->records.items[profile->records.count - 1];
    return HALO_OK;
}

halo_status hl_profile_command(hl_queue *queue, cl_event event, hl_label label)
{
    record *added = NULL;
    HL_TRY(new_record(queue, &added));
    added->phase = label.phase;
    snprintf(added->name, sizeof added->name, "%s", label.name != NULL ? label.name : "");
    return hl_event_hold(queue, &added->events[LAST], event);
}

/* A write, because NVIDIA's driver gives no time to a marker that only waits. */
static halo_status enqueue_probe(hl_part *part, cl_event *slot)
{
    static const cl_uint word = 0;
    cl_mem *target = &part->context->profile->probe_targets[part->local];
    if (*target == NULL) {
        cl_int code = CL_SUCCESS;
        *target = clCreateBuffer(part->domain->handle, CL_MEM_READ_WRITE, sizeof word, NULL, &code);
        HL_TRY(hl_check(code, "clCreateBuffer", &part->device));
    }
    hl_command command;
    return HL_ENQUEUE(command, &part->probe, slot, (hl_label){0}, clEnqueueWriteBuffer, *target,
                      CL_FALSE, 0, sizeof word, &word);
}

halo_status hl_profile_exchange(hl_part *part, cl_event packed, cl_event idle)
{
    record *added = NULL;
    HL_TRY(new_record(&part->probe, &added));
    HL_TRY(hl_event_hold(&part->probe, &added->events[PACKED], packed));
    HL_TRY(hl_event_hold(&part->probe, &added->events[IDLE], idle));
    for (size_t i = 0; i < part->compute.waits.count; i++) {
        HL_TRY(hl_queue_wait_for(&part->probe, part->compute.waits.items[i]));
    }
    return enqueue_probe(part, &added->events[LAST]);
}

void hl_profile_host_span(halo_context *context, int64_t start, int64_t end, hl_label label)
{
    if (trace_of(context) != NULL) {
        hl_trace_span(trace_of(context), HOST_TRACK, start, end, label);
    }
}

/* 0 if the driver has no such time. */
static int64_t stamp(cl_event event, cl_profiling_info which)
{
    cl_ulong time = 0;
    return event != NULL &&
                   clGetEventProfilingInfo(event, which, sizeof time, &time, NULL) == CL_SUCCESS
               ? (int64_t)time
               : 0;
}

static void count_exchange(halo_stats *stats, const record *exchange)
{
    const int64_t packed = stamp(exchange->events[PACKED], CL_PROFILING_COMMAND_END);
    const int64_t idle = stamp(exchange->events[IDLE], CL_PROFILING_COMMAND_END);
    const int64_t arrived = stamp(exchange->events[LAST], CL_PROFILING_COMMAND_START);
    if (packed == 0 || idle == 0 || arrived == 0) {
        stats->profiled = false;
        return;
    }
    stats->hidden_seconds += 1e-9 * (double)hl_max(hl_min(idle, arrived) - packed, 0);
    stats->exposed_seconds += 1e-9 * (double)hl_max(arrived - idle, 0);
}

static void trace_command(hl_profile *profile, const record *command)
{
    const uint32_t part = command->queue->part->local;
    const int64_t start = stamp(command->events[LAST], CL_PROFILING_COMMAND_START);
    const int64_t end = stamp(command->events[LAST], CL_PROFILING_COMMAND_END);
    if (start == 0 || end == 0) {
        return;
    }
    int64_t *offset = &profile->clock_offsets[part];
    if (*offset == 0) {
        const int64_t queued = stamp(command->events[LAST], CL_PROFILING_COMMAND_QUEUED);
        *offset = command->enqueued_at - (queued != 0 ? queued : start);
    }
    hl_trace_span(profile->trace, track_of(part, command->queue->role), start + *offset,
                  end + *offset, (hl_label){command->phase, command->name});
}

static bool is_over(const record *entry, bool wait)
{
    for (int i = 0; i < EVENTS_PER_RECORD; i++) {
        cl_int state = CL_COMPLETE;
        if (entry->events[i] != NULL && wait) {
            clWaitForEvents(1, &entry->events[i]);
        } else if (entry->events[i] != NULL) {
            clGetEventInfo(entry->events[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                           &state, NULL);
        }
        if (state > CL_COMPLETE) {
            return false;
        }
    }
    return true;
}

void hl_profile_collect(halo_context *context, bool wait)
{
    hl_profile *profile = context->profile;
    record *records = profile->records.items;
    size_t done = 0;
    for (; done < profile->records.count && is_over(&records[done], wait); done++) {
        if (records[done].events[PACKED] != NULL) {
            count_exchange(&context->stats, &records[done]);
        } else {
            trace_command(profile, &records[done]);
        }
        for (int i = 0; i < EVENTS_PER_RECORD; i++) {
            hl_event_release(&records[done].events[i]);
        }
    }
    if (done > 0) {
        profile->records.count -= done;
        memmove(records, records + done, profile->records.count * sizeof *records);
    }
}
