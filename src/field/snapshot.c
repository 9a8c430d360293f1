/* Snapshots. Each piece is gathered into a scratch buffer on the compute queue, which takes about
 * as long as a step for all of them, and is then read on a queue of its own.
 *
 * A GPU's copy engine may stay with a queue for as long as that has a read ready. A snapshot that
 * was enqueued all at once would then hold up the next exchange, and with it the loop, until its
 * last byte had left. So a thread *paces* the reads: it enqueues a part's next one only when the
 * one before is done.
 *
 * Where memory is short, a part's first pieces take turns in one scratch buffer. They are read at
 * once, and the compute queue waits for each. So is a lone piece, which is not worth a thread. */
#include "base/sized.h"
#include "field/host_io.h"

enum {
    DEFAULT_SHARE_OF_DEVICE = 8,
    PIECES_PER_EVENT = 8 /* an event costs a GPU about as much as gathering a piece */
};

/* A piece's way from the field to pinned memory. */
typedef struct {
    cl_mem scratch;
    bool shares_scratch; /* with the piece before */
    bool shares_event;   /* it has no `gathered`, and waits for that of a later piece */
    bool is_paced;
    hl_pinned pinned;
    cl_event gathered, arrived;
} passage;

typedef struct {
    size_t first, end;
} span;

struct halo_snapshot {
    halo_field *field;
    hl_host_request request;
    passage *passages;   /* per piece */
    halo_piece *pieces;  /* as the caller sees them */
    HL_LIST(span) paced; /* the pieces of each part that has any */
    halo_snapshot_info info;
    hl_worker pacer;
    bool begun, is_whole; /* the latter if the begin got through */
};

/* Drivers allocate at a buffer's first use, so only a write shows that the memory is there. */
static halo_status claim_buffer(hl_part *part, uint64_t bytes, hl_placement placement,
                                cl_mem *buffer)
{
    static const char zero = 0;
    halo_status status = hl_buffer_create(part, bytes, placement, buffer);
    if (status == HALO_OK) {
        status = HL_ENQUEUE(&part->compute, NULL, (hl_label){0}, clEnqueueWriteBuffer, *buffer,
                            CL_TRUE, 0, sizeof zero, &zero);
    }
    if (status != HALO_OK) {
        hl_buffer_release(buffer);
    }
    return status;
}

/* On a CPU, the cores that copy a piece would not be computing meanwhile anyway. */
static uint64_t default_limit(const hl_device *device)
{
    return hl_is_cpu(device) ? 0 : device->memory_bytes / DEFAULT_SHARE_OF_DEVICE;
}

/* Gives scratch buffers to one part's pieces, `first` up to `end`: to the first, and then to as
 * many of the last as the limit and the device allow. */
static halo_status place_scratch(halo_snapshot *snapshot, size_t first, size_t end, uint64_t limit)
{
    const hl_host_piece *pieces = snapshot->request.pieces.items;
    hl_part *part = pieces[first].part;
    passage *passages = snapshot->passages;
    uint64_t used = 0;
    for (size_t i = first; i < end; i++) {
        used = pieces[i].bytes > used ? pieces[i].bytes : used;
    }
    if (claim_buffer(part, used, HL_ON_DEVICE, &passages[first].scratch) != HALO_OK) {
        return claim_buffer(part, used, HL_ON_HOST, &passages[first].scratch);
    }
    size_t own = end;
    bool is_full = false;
    while (!is_full && own - 1 > first && used + pieces[own - 1].bytes <= limit) {
        is_full = claim_buffer(part, pieces[own - 1].bytes, HL_ON_DEVICE,
                               &passages[own - 1].scratch) != HALO_OK;
        used += is_full ? 0 : pieces[--own].bytes;
    }
    /* Leave half of what a full device had to spare, since its driver needs some too. */
    for (const size_t kept = own + (is_full ? (end - own + 1) / 2 : 0); own < kept; own++) {
        hl_buffer_release(&passages[own].scratch);
        used -= pieces[own].bytes;
    }
    snapshot->info.device_bytes += used;
    return HALO_OK;
}

static halo_status choose_paced(halo_snapshot *snapshot, size_t first, size_t end)
{
    passage *passages = snapshot->passages;
    size_t paced = first;
    for (size_t i = first; i < end; i++) {
        if (passages[i].scratch == NULL) {
            passages[i].scratch = passages[i - 1].scratch;
            passages[i].shares_scratch = true;
        }
        paced = passages[i].shares_scratch || end == first + 1 ? i + 1 : paced;
    }
    for (size_t i = paced; i < end; i++) {
        passages[i].is_paced = true;
        passages[i].shares_event = i + 1 < end && (i - paced) % PIECES_PER_EVENT != 0;
    }
    return paced < end ? HL_PUSH(snapshot->paced, (span){paced, end}) : HALO_OK;
}

static halo_status prepare_part(halo_snapshot *snapshot, size_t first, size_t end, uint64_t limit)
{
    const hl_host_piece *pieces = snapshot->request.pieces.items;
    hl_part *part = pieces[first].part;
    if (part->snapshots.handle == NULL) {
        hl_queue_free(&part->snapshots);
        HL_TRY(hl_queue_init(&part->snapshots, part, HL_DOWNLOAD, NULL, false));
    }
    HL_TRY(hl_piece_kernel_init(&snapshot->request.state->parts[part->local].kernel, part));
    for (size_t i = first; i < end; i++) {
        hl_pinned *pinned = &snapshot->passages[i].pinned;
        HL_TRY(hl_pinned_create(pinned, part, pieces[i].bytes, HL_ON_HOST));
        snapshot->pieces[i] = (halo_piece){hl_box_export(&pieces[i].box), pinned->memory};
        snapshot->info.host_bytes += pieces[i].bytes;
    }
    HL_TRY(place_scratch(snapshot, first, end, limit > 0 ? limit : default_limit(&part->device)));
    return choose_paced(snapshot, first, end);
}

static halo_status prepare(halo_snapshot *snapshot, uint32_t part, const halo_snapshot_desc *desc)
{
    halo_slice slice = {sizeof slice, .box = desc->box};
    memcpy(slice.stride, desc->stride, sizeof slice.stride);
    HL_TRY(hl_host_request_init(&snapshot->request, snapshot->field, part, &slice, false));
    const hl_host_piece *pieces = snapshot->request.pieces.items;
    const size_t count = snapshot->request.pieces.count;
    HL_TRY(HL_NEW(snapshot->pieces, count));
    HL_TRY(HL_NEW(snapshot->passages, count));
    snapshot->info = (halo_snapshot_info){.pieces = snapshot->pieces, .piece_count = count};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && pieces[end].part == pieces[first].part) {
            end++;
        }
        HL_TRY(prepare_part(snapshot, first, end, desc->device_bytes_per_part));
    }
    return HALO_OK;
}

halo_status halo_snapshot_create(halo_snapshot **snapshot, halo_field *field,
                                 const halo_snapshot_desc *desc)
{
    return halo_private_snapshot_create(snapshot, field, HL_OWNERS, desc);
}

halo_status halo_private_snapshot_create(halo_snapshot **snapshot, halo_field *field, uint32_t part,
                                         const halo_snapshot_desc *desc)
{
    HL_REQUIRE_POINTER(snapshot);
    *snapshot = NULL;
    HL_REQUIRE_POINTER(field);
    halo_snapshot_desc given;
    HL_TRY(HL_READ_DESC(given, desc));
    HL_TRY(HL_NEW(*snapshot, 1));
    (*snapshot)->field = hl_field_retain(field);
    const halo_status status = prepare(*snapshot, part, &given);
    if (status != HALO_OK) {
        halo_snapshot_destroy(*snapshot);
        *snapshot = NULL;
    }
    return status;
}

void halo_snapshot_destroy(halo_snapshot *snapshot)
{
    if (snapshot == NULL) {
        return;
    }
    if (snapshot->pacer.has_thread) {
        pthread_join(snapshot->pacer.thread, NULL);
    }
    for (size_t i = 0; i < snapshot->info.piece_count; i++) {
        passage *way = &snapshot->passages[i];
        if (snapshot->begun) {
            hl_queue_settle(&way->pinned.part->snapshots);
        }
        hl_event_release(&way->gathered);
        hl_event_release(&way->arrived);
        hl_pinned_free(&way->pinned);
        if (!way->shares_scratch) {
            hl_buffer_release(&way->scratch);
        }
    }
    free(snapshot->paced.items);
    free(snapshot->passages);
    free(snapshot->pieces);
    free(snapshot->request.pieces.items);
    halo_field_destroy(snapshot->field);
    free(snapshot);
}

halo_status halo_snapshot_get_info(const halo_snapshot *snapshot, halo_snapshot_info *info)
{
    HL_REQUIRE_POINTER(snapshot);
    return HL_WRITE_INFO(info, snapshot->info);
}

/* This bypasses the hl_queue, which belongs to the thread that uses the context. */
static halo_status enqueue_read(const halo_snapshot *snapshot, size_t index)
{
    const hl_host_piece *piece = &snapshot->request.pieces.items[index];
    const hl_part *part = piece->part;
    passage *way = &snapshot->passages[index];
    const passage *awaited = way;
    while (awaited->shares_event) {
        awaited++;
    }
    hl_event_release(&way->arrived);
    HL_TRY(HL_CALL(&part->device, clEnqueueReadBuffer, part->snapshots.handle, way->scratch,
                   CL_FALSE, 0, (size_t)piece->bytes, way->pinned.memory, 1, &awaited->gathered,
                   &way->arrived));
    return HL_CALL(&part->device, clFlush, part->snapshots.handle);
}

static halo_status await_read(const passage *way)
{
    return HL_CALL(&way->pinned.part->device, clWaitForEvents, 1, &way->arrived);
}

static halo_status make_paced_reads(const halo_snapshot *snapshot)
{
    bool more = true;
    for (size_t turn = 0; more; turn++) {
        more = false;
        HL_EACH (const span, paced, snapshot->paced) {
            const size_t next = paced->first + turn;
            if (turn > 0 && next <= paced->end) {
                HL_TRY(await_read(&snapshot->passages[next - 1]));
            }
            if (next < paced->end) {
                HL_TRY(enqueue_read(snapshot, next));
                more = true;
            }
        }
    }
    return HALO_OK;
}

static halo_status pace(const hl_worker *worker)
{
    const halo_snapshot *snapshot = worker->job;
    pthread_mutex_lock(&snapshot->request.state->pacing);
    const halo_status status = make_paced_reads(snapshot);
    pthread_mutex_unlock(&snapshot->request.state->pacing);
    return status;
}

static halo_status send_pieces(halo_snapshot *snapshot, halo_context *context)
{
    HL_TRY(hl_enter_parts(context, NULL));
    for (size_t i = 0; i < snapshot->info.piece_count; i++) {
        const hl_host_piece *piece = &snapshot->request.pieces.items[i];
        passage *way = &snapshot->passages[i];
        if (way->shares_scratch) {
            HL_TRY(hl_queue_wait_for(&piece->part->compute, way[-1].arrived));
        }
        HL_TRY(hl_piece_launch(&snapshot->request, piece, way->scratch,
                               way->shares_event ? NULL : &way->gathered));
        if (!way->is_paced) {
            HL_TRY(enqueue_read(snapshot, i));
        }
    }
    HL_TRY(hl_leave_parts(context, NULL));
    snapshot->pacer = (hl_worker){pace, .job = snapshot};
    return snapshot->paced.count > 0 ? hl_worker_start(&snapshot->pacer) : HALO_OK;
}

halo_status halo_snapshot_begin(halo_snapshot *snapshot)
{
    HL_REQUIRE_POINTER(snapshot);
    halo_context *context = snapshot->field->grid->context;
    HL_TRY(hl_require_turn(context, "snapshot", snapshot->begun, false));
    snapshot->begun = true;
    const halo_status status = send_pieces(snapshot, context);
    snapshot->is_whole = status == HALO_OK;
    return hl_note_outcome(context, status);
}

/* A failure counts as an arrival: the wait that follows reports it. */
static bool has_arrived(const halo_snapshot *snapshot)
{
    cl_int state = snapshot->pacer.is_busy ? CL_RUNNING : CL_COMPLETE;
    for (size_t i = 0; i < snapshot->info.piece_count && state == CL_COMPLETE; i++) {
        if (!snapshot->passages[i].is_paced) {
            clGetEventInfo(snapshot->passages[i].arrived, CL_EVENT_COMMAND_EXECUTION_STATUS,
                           sizeof state, &state, NULL);
        }
    }
    return state <= CL_COMPLETE;
}

static halo_status copy_share(const hl_worker *worker)
{
    const halo_snapshot *snapshot = worker->job;
    const hl_host_request *request = &snapshot->request;
    for (size_t i = worker->number; i < request->pieces.count; i += worker->count) {
        hl_piece_copy(request, &request->pieces.items[i], snapshot->passages[i].pinned.memory);
    }
    return HALO_OK;
}

/* This may run on any thread, so it leaves the context and the parts' queues alone. */
halo_status halo_snapshot_end(halo_snapshot *snapshot, void *values, bool *ended)
{
    HL_REQUIRE_POINTER(snapshot);
    if (!snapshot->begun) {
        return HL_FAIL(HALO_ERROR_STATE, "end without begin: the snapshot is not begun");
    }
    if (!snapshot->is_whole) {
        return HL_FAIL(HALO_ERROR_FAILED, "the context failed as the snapshot began");
    }
    if (ended != NULL && !(*ended = has_arrived(snapshot))) {
        return HALO_OK;
    }
    HL_TRY(hl_worker_finish(&snapshot->pacer));
    for (size_t i = 0; i < snapshot->info.piece_count; i++) {
        HL_TRY(await_read(&snapshot->passages[i]));
    }
    if (values != NULL) {
        snapshot->request.values = values;
        HL_TRY(hl_run_workers(&snapshot->request, copy_share, snapshot));
    }
    snapshot->begun = false;
    return HALO_OK;
}
