/* Scatter and gather. A kernel moves a bounded chunk at a time between the field and a scratch
 * buffer, which holds it densely in the host's order. No rectangular read or write is used, because
 * some runtimes ignore their host pitches. */
#include "cl/buffer.h"
#include "context/processes.h"
#include "context/profile.h"
#include "field/batch.h"

enum {
    CHUNK_BYTES = 64 << 20,
    LONG_RUN_BYTES = 256 << 10,
    FIELD_SLOT = 0,
    SCRATCH_SLOT = 1
};

typedef struct {
    const halo_field *field;
    hl_box box; /* global */
    size_t cell_bytes;
    const unsigned char *source; /* when writing */
    unsigned char *target;       /* when reading */
    bool committed;              /* from here on, a failure fails the context */
} request;

/* A box of one part, and the host's array, both in that part's coordinates. */
typedef struct {
    hl_box box, array;
    cl_mem scratch;
} chunk;

/* The host's array holds a chunk in runs of equal length. Returns the cells of one. */
static uint64_t run_cells(const chunk *piece)
{
    int64_t cells = hl_box_size(&piece->box, 0);
    for (int axis = 0;
         axis < 2 && hl_box_size(&piece->box, axis) == hl_box_size(&piece->array, axis); axis++) {
        cells *= hl_box_size(&piece->box, axis + 1);
    }
    return (uint64_t)cells;
}

/* Copies the runs to or from `mapped`, or with a command each if that is NULL. */
static halo_status copy_runs(const request *job, hl_queue *queue, const chunk *piece,
                             unsigned char *mapped)
{
    const uint64_t cells = hl_box_volume(&piece->box);
    const uint64_t run = run_cells(piece);
    const size_t bytes = (size_t)run * job->cell_bytes;
    for (uint64_t rank = 0; rank < cells; rank += run) {
        int64_t first[3];
        hl_box_cell(&piece->box, rank, first);
        const size_t host = (size_t)hl_box_rank(&piece->array, first) * job->cell_bytes;
        const size_t device = (size_t)rank * job->cell_bytes;
        hl_command command;
        if (mapped != NULL) {
            memcpy(job->source != NULL ? mapped + device : job->target + host,
                   job->source != NULL ? job->source + host : mapped + device, bytes);
        } else if (job->source != NULL) {
            HL_TRY(HL_ENQUEUE(command, queue, NULL, ((hl_label){"scatter", NULL}),
                              clEnqueueWriteBuffer, piece->scratch, CL_TRUE, device, bytes,
                              job->source + host));
        } else {
            HL_TRY(HL_ENQUEUE(command, queue, NULL, ((hl_label){"gather", NULL}),
                              clEnqueueReadBuffer, piece->scratch, CL_TRUE, device, bytes,
                              job->target + host));
        }
    }
    return HALO_OK;
}

/* Long runs go straight to or from the caller's array. Short ones are not worth a command each, so
 * the host copies them through a mapping. */
static halo_status cross_bus(const request *job, hl_queue *queue, const chunk *piece)
{
    const uint64_t cells = hl_box_volume(&piece->box);
    if (run_cells(piece) == cells || run_cells(piece) * job->cell_bytes >= LONG_RUN_BYTES) {
        return copy_runs(job, queue, piece, NULL);
    }
    unsigned char *mapped = NULL;
    halo_status status = hl_buffer_map(
        queue, piece->scratch, job->source != NULL ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ,
        cells * job->cell_bytes, NULL, &mapped);
    if (status == HALO_OK) {
        status = copy_runs(job, queue, piece, mapped);
    }
    hl_command command;
    if (status == HALO_OK && (status = hl_command_open(&command, queue, NULL)) == HALO_OK) {
        const cl_int code =
            clEnqueueUnmapMemObject(queue->handle, piece->scratch, mapped, HL_EVENTS(command));
        mapped = code == CL_SUCCESS ? NULL : mapped;
        status = hl_command_close(&command, code, "clEnqueueUnmapMemObject", (hl_label){0});
    }
    hl_buffer_abandon_map(queue, piece->scratch, &mapped);
    return status;
}

static halo_status move_chunk(const request *job, hl_batch *batch, const chunk *piece)
{
    static const uint8_t host_order[HL_DIMENSIONS] = {HL_COMPONENT, 0, 1, 2};
    hl_part *part = batch->part;
    const bool writing = job->source != NULL;
    const cl_mem buffers[] = {
        [FIELD_SLOT] = job->field->buffers[part->local], [SCRATCH_SLOT] = piece->scratch};
    hl_move move = hl_move_of(job->field, &piece->box, job->field->components);
    *(writing ? &move.target : &move.source) =
        hl_field_view(job->field, part->local, FIELD_SLOT, piece->box.low, 0);
    *(writing ? &move.source : &move.target) = hl_dense_view(&move, host_order, SCRATCH_SLOT, 0);
    HL_TRY(hl_batch_add(batch, &move));
    HL_TRY(hl_batch_finish(batch));
    HL_TRY(writing ? cross_bus(job, &part->compute, piece) : HALO_OK);
    HL_TRY(hl_batch_run(batch, buffers, (hl_label){writing ? "scatter" : "gather", NULL}, NULL));
    return writing ? HALO_OK : cross_bus(job, &part->compute, piece);
}

/* Moves the wanted points of one owned box. The caller releases the scratch buffer. */
static halo_status move_box(request *job, hl_part *part, const hl_box *owned, chunk *piece)
{
    const hl_partition *partition = &job->field->grid->partition;
    int64_t origin[3];
    HL_EACH_AXIS (axis) {
        origin[axis] = job->field->layouts[part->local].origin[axis];
        /* Gap points just above a periodic grid's last cell have the global index 0. */
        if (partition->periodic[axis] && origin[axis] + owned->low[axis] == partition->size[axis]) {
            origin[axis] -= partition->size[axis];
        }
    }
    piece->array = hl_box_relative(&job->box, origin);
    const hl_box mine = hl_box_intersection(&piece->array, owned);
    if (hl_box_volume(&mine) == 0) {
        return HALO_OK;
    }
    int64_t step[3];
    int64_t bytes = (int64_t)job->cell_bytes;
    hl_box chunks = {0};
    HL_EACH_AXIS (axis) {
        step[axis] = hl_clamp(CHUNK_BYTES / bytes, 1, hl_box_size(&mine, axis));
        bytes *= step[axis];
        chunks.high[axis] = hl_ceil_divide(hl_box_size(&mine, axis), step[axis]);
    }
    HL_TRY(hl_note_outcome(job->field->grid->context, hl_queue_enter(&part->compute, NULL)));
    HL_TRY(hl_buffer_create(part, (uint64_t)bytes, HL_ON_DEVICE, &piece->scratch));
    for (uint64_t rank = 0; rank < hl_box_volume(&chunks); rank++) {
        int64_t index[3];
        hl_box_cell(&chunks, rank, index);
        HL_EACH_AXIS (axis) {
            piece->box.low[axis] = mine.low[axis] + index[axis] * step[axis];
            piece->box.high[axis] = hl_min(piece->box.low[axis] + step[axis], mine.high[axis]);
        }
        hl_batch batch = {.part = part};
        const halo_status status = move_chunk(job, &batch, piece);
        job->committed = job->committed || batch.enqueued;
        hl_batch_free(&batch);
        HL_TRY(status);
    }
    HL_TRY(hl_queue_drain(&part->compute));
    /* A read that stops between two boxes has harmed nothing, but a write would be half done. */
    job->committed = job->source != NULL;
    return HALO_OK;
}

static halo_status serve(request *job, const halo_box *box)
{
    const halo_field *field = job->field;
    HL_REQUIRE_POINTER(field);
    HL_REQUIRE(job->source != NULL || job->target != NULL, "values is NULL");
    halo_context *context = field->grid->context;
    const hl_box points = hl_partition_points(&field->grid->partition, field->staggered);
    job->box = points;
    job->cell_bytes = (size_t)field->element_size * field->components;
    if (box != NULL) {
        const char *fault = hl_box_import(&job->box, box, field->grid->partition.dimensions);
        HL_REQUIRE(fault == NULL, "the box %s", fault);
        HL_REQUIRE(hl_box_contains(&points, &job->box),
                   "the box reaches outside the field's %" PRId64 "x%" PRId64 "x%" PRId64 " points",
                   points.high[0], points.high[1], points.high[2]);
    }
    if (hl_multiply(hl_box_volume(&job->box), job->cell_bytes) > SIZE_MAX / 2) {
        return HL_FAIL(HALO_ERROR_LIMIT, "the host array's size overflows");
    }
    HL_TRY(hl_require_usable(context));
    HL_TRY(hl_send_outboxes(context));
    for (uint32_t i = 0; i < context->local_count; i++) {
        const hl_box *owned = NULL;
        for (size_t b = 0; (owned = hl_owned_box(field, i, b)) != NULL; b++) {
            chunk piece = {0};
            const halo_status status = move_box(job, &context->parts[i], owned, &piece);
            hl_buffer_release(&piece.scratch);
            HL_TRY(job->committed ? hl_note_outcome(context, status) : status);
        }
    }
    return HALO_OK;
}

halo_status halo_field_write(halo_field *field, const halo_box *box, const void *values)
{
    HL_TRY(serve(&(request){.field = field, .source = values}, box));
    hl_note_write(field, true);
    return HALO_OK;
}

halo_status halo_field_read(halo_field *field, const halo_box *box, void *values)
{
    HL_TRY(serve(&(request){.field = field, .target = values}, box));
    return hl_publish_trace(field->grid->context);
}
