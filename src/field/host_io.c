/* The blocking read and write. A few workers take the pieces in turn, each with pinned memory of
 * its own, so that some copy on the host while another's piece crosses the bus. A worker
 * waits for a piece only when it needs that part's memory again, so the parts work at once. */
#include "field/host_io.h"

#include "base/system.h"
#include "context/profile.h"

enum {
    /* Below this, the driver's own way with pageable memory is as good. */
    LEAST_PINNED_BYTES = 256 << 10
};

/* Whether the piece goes straight to or from the caller's array. A CPU has no bus to pin for. */
static bool is_direct(const hl_host_request *request, const hl_host_piece *piece)
{
    return hl_piece_is_packed(piece, request->array_stride) &&
           (hl_is_cpu(&piece->part->device) || piece->bytes < LEAST_PINNED_BYTES);
}

/* A cell or a row needs no kernel. But the user's own buffer may be closed to the host. */
static bool needs_kernel(const hl_host_request *request, const hl_host_piece *piece)
{
    return request->field->wrapped || !hl_piece_is_packed(piece, piece->in_field.stride);
}

static halo_status make_room(const hl_host_request *request, const hl_host_piece *piece,
                             size_t worker)
{
    hl_host_part *room = &request->state->parts[piece->part->local];
    hl_crossing *way = &room->crossings[worker];
    if (needs_kernel(request, piece) && room->scratch_bytes < piece->bytes) {
        HL_TRY(hl_piece_kernel_init(&room->kernel, piece->part));
        hl_buffer_release(&room->scratch);
        room->scratch_bytes = 0;
        HL_TRY(hl_buffer_create(piece->part, piece->bytes, HL_ON_DEVICE, &room->scratch));
        room->scratch_bytes = piece->bytes;
    }
    if (!is_direct(request, piece) && way->pinned_bytes < piece->bytes) {
        hl_pinned_free(&way->pinned);
        way->pinned_bytes = 0;
        HL_TRY(hl_pinned_create(&way->pinned, piece->part, piece->bytes, HL_ON_HOST));
        way->pinned_bytes = piece->bytes;
    }
    return HALO_OK;
}

/* All is in order on the compute queue, so a part's pieces can share one scratch buffer. */
static halo_status enqueue_piece(const hl_host_request *request, const hl_host_piece *piece,
                                 hl_crossing *way)
{
    hl_queue *queue = &piece->part->compute;
    const hl_host_part *room = &request->state->parts[piece->part->local];
    const bool launches = needs_kernel(request, piece);
    cl_mem buffer = launches ? room->scratch : request->field->buffers[piece->part->local];
    const size_t offset = launches ? 0 : (size_t)piece->in_field.offset;
    void *host =
        is_direct(request, piece) ? request->values + piece->array_start : way->pinned.memory;
    if (request->writes) {
        HL_TRY(HL_ENQUEUE(queue, launches ? NULL : &way->done, hl_request_label(request),
                          clEnqueueWriteBuffer, buffer, CL_FALSE, offset, (size_t)piece->bytes,
                          host));
        return launches ? hl_piece_launch(request, piece, buffer, &way->done) : HALO_OK;
    }
    if (launches) {
        HL_TRY(hl_piece_launch(request, piece, buffer, NULL));
    }
    return HL_ENQUEUE(queue, &way->done, hl_request_label(request), clEnqueueReadBuffer, buffer,
                      CL_FALSE, offset, (size_t)piece->bytes, host);
}

static halo_status end_crossing(const hl_host_request *request, hl_crossing *way)
{
    if (way->piece == NULL) {
        return HALO_OK;
    }
    HL_TRY(HL_CALL(&way->piece->part->device, clWaitForEvents, 1, &way->done));
    if (!is_direct(request, way->piece) && !request->writes) {
        hl_piece_copy(request, way->piece, way->pinned.memory);
    }
    hl_event_release(&way->done);
    way->piece = NULL;
    return HALO_OK;
}

static halo_status move_share(const hl_worker *worker)
{
    const hl_host_request *request = worker->job;
    hl_host_state *state = request->state;
    for (size_t i = worker->number; i < request->pieces.count; i += worker->count) {
        const hl_host_piece *piece = &request->pieces.items[i];
        hl_crossing *way = &state->parts[piece->part->local].crossings[worker->number];
        HL_TRY(end_crossing(request, way));
        if (!is_direct(request, piece) && request->writes) {
            hl_piece_copy(request, piece, way->pinned.memory);
        }
        pthread_mutex_lock(&state->queues);
        const halo_status status = enqueue_piece(request, piece, way);
        pthread_mutex_unlock(&state->queues);
        HL_TRY(status);
        way->piece = piece;
    }
    for (uint32_t part = 0; part < state->count; part++) {
        HL_TRY(end_crossing(request, &state->parts[part].crossings[worker->number]));
    }
    return HALO_OK;
}

static halo_status move_pieces(hl_host_request *request, halo_context *context)
{
    HL_TRY(hl_note_outcome(context, hl_enter_parts(context, NULL)));
    const uint32_t workers = hl_worker_count(request);
    for (size_t i = 0; i < request->pieces.count; i++) {
        HL_TRY(make_room(request, &request->pieces.items[i], i % workers));
    }
    const int64_t start = hl_nanoseconds();
    const halo_status status = hl_run_workers(request, move_share, request);
    /* After a failure, a command may still be using the caller's array. */
    for (uint32_t i = 0; status != HALO_OK && i < context->local_count; i++) {
        hl_queue_settle(&context->parts[i].compute);
    }
    hl_note_wait(&context->parts[0], start, (hl_label){"host wait", "finish"});
    return hl_note_outcome(context, status);
}

static halo_status serve(halo_field *field, uint32_t part, const halo_slice *slice, void *values,
                         bool writes)
{
    HL_REQUIRE_POINTER(field);
    HL_REQUIRE_POINTER(values);
    hl_host_request request;
    halo_status status = hl_host_request_init(&request, field, part, slice, writes);
    request.values = values;
    status = status == HALO_OK ? move_pieces(&request, field->grid->context) : status;
    if (status == HALO_OK && writes) {
        hl_note_host_write(field, &request.box);
    }
    free(request.pieces.items);
    return status;
}

halo_status halo_private_write(halo_field *field, uint32_t part, const halo_box *box,
                               const void *values)
{
    const hl_history before = field->history;
    HL_TRY(serve(field, part, &(halo_slice){sizeof(halo_slice), .box = box}, (void *)values, true));
    /* The end of the load tells of the walls. */
    memcpy(field->history.walls, before.walls, sizeof before.walls);
    return HALO_OK;
}

halo_status halo_field_write_slice(halo_field *field, const halo_slice *slice, const void *values)
{
    return serve(field, HL_OWNERS, slice, (void *)values, true);
}

halo_status halo_field_read_slice(halo_field *field, const halo_slice *slice, void *values)
{
    HL_TRY(serve(field, HL_OWNERS, slice, values, false));
    return hl_publish_trace(field->grid->context);
}

halo_status halo_field_write(halo_field *field, const halo_box *box, const void *values)
{
    return halo_field_write_slice(field, &(halo_slice){sizeof(halo_slice), .box = box}, values);
}

halo_status halo_field_read(halo_field *field, const halo_box *box, void *values)
{
    return halo_field_read_slice(field, &(halo_slice){sizeof(halo_slice), .box = box}, values);
}
