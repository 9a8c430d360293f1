/* The blocking read and write. Pieces take turns in two pinned arrays, so that the host copies one
 * while the next crosses the bus. */
#include "cl/buffer.h"
#include "context/processes.h"
#include "context/profile.h"
#include "field/host_pieces.h"

enum {
    /* Below this, the driver's own way with pageable memory is as good. */
    LEAST_PINNED_BYTES = 256 << 10
};

/* A part's memory for pieces. Pinning is slow, so it lasts as long as the context, and only grows.
 */
typedef struct {
    cl_mem scratch;
    hl_pinned pinned[2];
    uint64_t scratch_bytes, pinned_bytes[2];
} lane;

typedef struct {
    hl_attachment attachment;
    uint32_t count;
    lane lanes[];
} lane_list;

typedef struct {
    hl_host_request request;
    lane *lanes;
    unsigned char *values; /* only read if the request writes */
    bool committed;        /* from here on, a failure fails the context */
    struct {
        const hl_host_piece *piece; /* NULL if the turn is free */
        cl_event crossed;
    } turns[2];
} transfer;

static void free_lanes(void *state)
{
    lane_list *list = state;
    for (lane *next = list->lanes; next < list->lanes + list->count; next++) {
        hl_buffer_release(&next->scratch);
        hl_pinned_free(&next->pinned[0]);
        hl_pinned_free(&next->pinned[1]);
    }
    free(list);
}

static halo_status find_lanes(halo_context *context, lane **lanes)
{
    static const char key = 0;
    lane_list *list = hl_attached(context, &key);
    if (list == NULL) {
        list = hl_allocate(1, sizeof *list + context->local_count * sizeof(lane));
        HL_TRY(list != NULL ? HALO_OK : HALO_ERROR_MEMORY);
        list->attachment = (hl_attachment){&key, list, .destroy = free_lanes};
        list->count = context->local_count;
        hl_attach(context, &list->attachment);
    }
    *lanes = list->lanes;
    return HALO_OK;
}

/* Whether the piece goes straight to or from the caller's array. A CPU has no bus to pin for. */
static bool is_direct(const transfer *job, const hl_host_piece *piece)
{
    return hl_piece_is_one_run(&job->request, piece) &&
           (hl_is_cpu(&piece->part->device) || piece->bytes < LEAST_PINNED_BYTES);
}

static halo_status make_room(const transfer *job, size_t index)
{
    const hl_host_piece *piece = &job->request.pieces.items[index];
    lane *room = &job->lanes[piece->part->local];
    if (room->scratch_bytes < piece->bytes) {
        hl_buffer_release(&room->scratch);
        room->scratch_bytes = 0;
        HL_TRY(hl_buffer_create(piece->part, piece->bytes, HL_ON_DEVICE, &room->scratch));
        room->scratch_bytes = piece->bytes;
    }
    const size_t turn = index % 2;
    if (!is_direct(job, piece) && room->pinned_bytes[turn] < piece->bytes) {
        hl_pinned_free(&room->pinned[turn]);
        room->pinned_bytes[turn] = 0;
        HL_TRY(hl_pinned_create(&room->pinned[turn], piece->part, piece->bytes));
        room->pinned_bytes[turn] = piece->bytes;
    }
    return HALO_OK;
}

static halo_status enqueue_piece(transfer *job, const hl_host_piece *piece, unsigned char *host,
                                 hl_batch *kernel, cl_event *crossed)
{
    const hl_host_request *request = &job->request;
    cl_mem scratch = job->lanes[piece->part->local].scratch;
    HL_TRY(hl_piece_prepare(request, piece, kernel));
    HL_TRY(request->writes ? HALO_OK : hl_piece_launch(request, kernel, scratch, NULL));
    HL_TRY(hl_piece_transfer(request, piece, &piece->part->compute, scratch, host, crossed));
    return request->writes ? hl_piece_launch(request, kernel, scratch, crossed) : HALO_OK;
}

static halo_status start_piece(transfer *job, size_t index)
{
    const hl_host_request *request = &job->request;
    const hl_host_piece *piece = &request->pieces.items[index];
    unsigned char *host = job->values + hl_piece_offset(request, piece);
    if (!is_direct(job, piece)) {
        host = job->lanes[piece->part->local].pinned[index % 2].memory;
        if (request->writes) {
            hl_piece_copy(request, piece, host, job->values);
        }
    }
    hl_batch kernel = {0};
    job->turns[index % 2].piece = piece;
    const halo_status status =
        enqueue_piece(job, piece, host, &kernel, &job->turns[index % 2].crossed);
    job->committed = job->committed || kernel.enqueued;
    hl_batch_free(&kernel);
    return status;
}

static halo_status finish_turn(transfer *job, size_t turn)
{
    const hl_host_piece *piece = job->turns[turn].piece;
    if (piece == NULL) {
        return HALO_OK;
    }
    HL_TRY(hl_host_wait(piece->part, job->turns[turn].crossed, "finish"));
    job->turns[turn].piece = NULL;
    if (!job->request.writes && !is_direct(job, piece)) {
        hl_piece_copy(&job->request, piece, job->values,
                      job->lanes[piece->part->local].pinned[turn].memory);
    }
    return HALO_OK;
}

static halo_status move_pieces(transfer *job, halo_context *context)
{
    const size_t count = job->request.pieces.count;
    HL_TRY(hl_require_usable(context));
    HL_TRY(hl_send_outboxes(context));
    HL_TRY(find_lanes(context, &job->lanes));
    HL_TRY(hl_note_outcome(context, hl_enter_parts(context, NULL)));
    for (size_t i = 0; i < count; i++) {
        HL_TRY(make_room(job, i));
    }
    for (size_t i = 0; i < count + 2; i++) {
        HL_TRY(finish_turn(job, i % 2));
        HL_TRY(i < count ? start_piece(job, i) : HALO_OK);
    }
    return HALO_OK;
}

static halo_status serve(halo_field *field, const halo_box *box, void *values, bool writes)
{
    HL_REQUIRE_POINTER(field);
    HL_REQUIRE_POINTER(values);
    halo_context *context = field->grid->context;
    transfer job = {.values = values};
    halo_status status = hl_host_request_init(&job.request, field, box, writes);
    status = status == HALO_OK ? move_pieces(&job, context) : status;
    for (size_t turn = 0; turn < 2; turn++) {
        /* After a failure, a command may still be using the caller's array. */
        if (job.turns[turn].piece != NULL) {
            hl_queue_settle(&job.turns[turn].piece->part->compute);
        }
        hl_event_release(&job.turns[turn].crossed);
    }
    if (status == HALO_OK && writes) {
        const hl_box points = hl_partition_points(&field->grid->partition, field->staggered);
        hl_note_write(field, field->history.ghosts_are_stale ||
                                 hl_box_overlaps(&points, &job.request.box));
    }
    free(job.request.pieces.items);
    return job.committed ? hl_note_outcome(context, status) : status;
}

halo_status halo_field_write(halo_field *field, const halo_box *box, const void *values)
{
    return serve(field, box, (void *)values, true);
}

halo_status halo_field_read(halo_field *field, const halo_box *box, void *values)
{
    HL_TRY(serve(field, box, values, false));
    return hl_publish_trace(field->grid->context);
}
