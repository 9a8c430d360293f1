/* --traffic: counts the bytes that would move if each device had its own memory.
 *
 * Every byte of a buffer is valid in a set of memories. A command first needs the whole of each
 * buffer or sub-buffer that it uses on its own device, since that is what drivers move. Reading
 * then leaves the other copies valid, and writing does not. */
#include "model.h"

#include <string.h>

/* A set of memories has these two bits, and then one for each device. */
enum {
    ON_HOST = 1,
    AS_CREATED = 2, /* the bytes that the program gave with the buffer, still unchanged */
    FIRST_DEVICE_BIT = 2
};

static uint64_t device_bit(const Queue *queue)
{
    static const void *devices[64 - FIRST_DEVICE_BIT];
    for (size_t i = 0; i < sizeof devices / sizeof *devices; i++) {
        if (devices[i] == NULL || devices[i] == queue->device_handle) {
            devices[i] = queue->device_handle;
            return UINT64_C(1) << (FIRST_DEVICE_BIT + i);
        }
    }
    session_unwatched("the traffic of more than 62 devices");
    return 0;
}

/* Returns the index of the span that starts at this offset, which it cuts another to make. */
static size_t cut_at(Buffer *parent, size_t offset)
{
    if (parent->spans.count == 0) {
        const Span all = {0, parent->size, parent->has_first_contents ? ON_HOST | AS_CREATED : 0};
        ARRAY_PUSH(parent->spans, all);
    }
    size_t at = 0;
    while (at < parent->spans.count && parent->spans.items[at].end <= offset) {
        at++;
    }
    if (at == parent->spans.count || parent->spans.items[at].start == offset) {
        return at;
    }
    ARRAY_PUSH(parent->spans, (Span){0});
    Span *spans = parent->spans.items;
    memmove(&spans[at + 1], &spans[at], (parent->spans.count - 1 - at) * sizeof *spans);
    spans[at].end = spans[at + 1].start = offset;
    return at + 1;
}

/* One use of a buffer, and the spans that make up that buffer or sub-buffer. */
typedef struct {
    const Use *use;
    uint64_t device;
    Span *first, *end;
} Visit;

static void count(const Visit *visit, Flow flow, uint64_t bytes)
{
    if (bytes != 0) {
        session_report()->traffic[flow] += bytes;
        finding_move(visit->use, flow, bytes);
    }
}

/* The bytes that hold something, and are valid in none of these memories. */
static uint64_t missing_from(const Visit *visit, uint64_t memories)
{
    uint64_t bytes = 0;
    for (const Span *span = visit->first; span < visit->end; span++) {
        bytes += span->valid != 0 && (span->valid & memories) == 0 ? span->end - span->start : 0;
    }
    return bytes;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Brings the buffer to the device. The program has asked for `asked` of its bytes to move. */
static void fetch(const Visit *visit, uint64_t asked)
{
    const uint64_t all = missing_from(visit, visit->device);
    const uint64_t changed = missing_from(visit, visit->device | AS_CREATED);
    uint64_t from_devices = 0;
    for (Span *span = visit->first; span < visit->end; span++) {
        if (span->valid != 0 && (span->valid & (visit->device | ON_HOST)) == 0) {
            from_devices += span->end - span->start;
        }
        span->valid |= visit->device;
    }
    const uint64_t from_host = changed - from_devices;
    const uint64_t asked_of_devices = smaller(asked, from_devices);
    const uint64_t asked_of_host = smaller(asked - asked_of_devices, from_host);
    count(visit, FLOW_EXPLICIT_BETWEEN, asked_of_devices);
    count(visit, FLOW_IMPLICIT_BETWEEN, from_devices - asked_of_devices);
    count(visit, FLOW_EXPLICIT_FROM_HOST, asked_of_host + all - changed);
    count(visit, FLOW_IMPLICIT_FROM_HOST, from_host - asked_of_host);
}

static void leave_only_in(const Visit *visit, uint64_t memory)
{
    for (Span *span = visit->first; span < visit->end; span++) {
        span->valid = memory;
    }
    visit->use->buffer->parent->placed_by = visit->use->access.origin;
}

/* What the command does not overwrite must be fetched first. */
static void overwrite(const Visit *visit)
{
    const Access *access = &visit->use->access;
    if (region_size(&access->bytes) < region_size(&access->object)) {
        fetch(visit, 0);
    }
    leave_only_in(visit, visit->device);
}

static void download(const Visit *visit, uint64_t bytes)
{
    fetch(visit, 0);
    count(visit, FLOW_EXPLICIT_TO_HOST, bytes);
}

static void migrate(const Visit *visit)
{
    const Use *use = visit->use;
    if (!use->discards && use->to_host) {
        count(visit, FLOW_EXPLICIT_TO_HOST, missing_from(visit, ON_HOST));
    } else if (!use->discards) {
        fetch(visit, UINT64_MAX);
    }
    leave_only_in(visit, use->to_host ? ON_HOST : visit->device);
}

static void use_in_device_memory(const Visit *visit)
{
    const Access *access = &visit->use->access;
    const uint64_t bytes = region_size(&access->bytes);
    switch (access->origin.call) {
    case CALL_clEnqueueMigrateMemObjects:
        migrate(visit);
        break;
    case CALL_clEnqueueMapBuffer:
        if (!visit->use->discards && missing_from(visit, ON_HOST) != 0) {
            download(visit, bytes);
        }
        break;
    case CALL_clEnqueueReadBuffer:
    case CALL_clEnqueueReadBufferRect:
        download(visit, bytes);
        break;
    case CALL_clEnqueueUnmapMemObject:
    case CALL_clEnqueueWriteBuffer:
    case CALL_clEnqueueWriteBufferRect:
        if (access->writes) {
            count(visit, FLOW_EXPLICIT_FROM_HOST, bytes);
            overwrite(visit);
        }
        break;
    case CALL_clEnqueueCopyBuffer:
    case CALL_clEnqueueCopyBufferRect:
    case CALL_clEnqueueFillBuffer:
        if (access->writes) {
            overwrite(visit);
        } else {
            fetch(visit, bytes);
        }
        break;
    case CALL_clEnqueueCopyBufferP2PAMD:
        /* Both buffers stay on the devices of their own contexts. */
        count(visit, FLOW_EXPLICIT_BETWEEN, access->writes ? 0 : bytes);
        break;
    default: /* A kernel may leave any byte as it was, so it needs them all. */
        fetch(visit, 0);
        if (access->writes) {
            leave_only_in(visit, visit->device);
        }
    }
}

/* The buffer never moves. The host reaches it for nothing, and a device over the bus. */
static void use_in_host_memory(const Visit *visit)
{
    const Access *access = &visit->use->access;
    switch (access->origin.call) {
    case CALL_clEnqueueMigrateMemObjects:
    case CALL_clEnqueueMapBuffer:
    case CALL_clEnqueueUnmapMemObject:
    case CALL_clEnqueueReadBuffer:
    case CALL_clEnqueueReadBufferRect:
    case CALL_clEnqueueWriteBuffer:
    case CALL_clEnqueueWriteBufferRect:
        break;
    default:
        count(visit, access->writes ? FLOW_RESIDENT_TO_HOST : FLOW_RESIDENT_FROM_HOST,
              region_size(&access->bytes));
    }
}

void traffic_count(const Command *command)
{
    for (size_t i = 0; session_report()->counts_traffic && i < command->uses.count; i++) {
        const Use *use = &command->uses.items[i];
        const uint64_t device = device_bit(command->queue);
        if (use->buffer == NULL || device == 0) {
            continue;
        }
        Buffer *parent = use->buffer->parent;
        const size_t first = cut_at(parent, use->buffer->offset);
        const size_t end = cut_at(parent, use->buffer->offset + use->buffer->size);
        const Visit visit = {use, device, parent->spans.items + first, parent->spans.items + end};
        if (parent->host_resident) {
            use_in_host_memory(&visit);
        } else {
            use_in_device_memory(&visit);
        }
    }
}
