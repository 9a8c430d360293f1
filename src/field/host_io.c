/* Scatter and gather. A kernel turns any layout into the host's, a bounded chunk at a time. */
#include "cl/buffer.h"
#include "context/processes.h"
#include "context/profile.h"
#include "field/batch.h"

enum {
    CHUNK_BYTES = 64 << 20,
    FIELD_SLOT = 0,
    SCRATCH_SLOT = 1
};

typedef struct {
    const halo_field *field;
    hl_box box; /* global */
    int64_t cell_bytes;
    const unsigned char *source; /* when writing */
    unsigned char *target;       /* when reading */
} request;

/* `array` is the host array's box in the part's coordinates. */
static halo_status cross_bus(const request *job, hl_queue *queue, cl_mem scratch,
                             const hl_box *array, const hl_box *chunk)
{
    const size_t cell = (size_t)job->cell_bytes;
    const size_t zero[3] = {0};
    const size_t region[3] = {(size_t)hl_box_size(chunk, 0) * cell, (size_t)hl_box_size(chunk, 1),
                              (size_t)hl_box_size(chunk, 2)};
    const size_t row = (size_t)hl_box_size(array, 0) * cell;
    const size_t plane = row * (size_t)hl_box_size(array, 1);
    const size_t start = (size_t)hl_box_rank(array, chunk->low) * cell;
    hl_command command;
    if (job->source != NULL) {
        return HL_ENQUEUE(command, queue, NULL, ((hl_label){"scatter", NULL}),
                          clEnqueueWriteBufferRect, scratch, CL_TRUE, zero, zero, region, 0, 0, row,
                          plane, job->source + start);
    }
    return HL_ENQUEUE(command, queue, NULL, ((hl_label){"gather", NULL}), clEnqueueReadBufferRect,
                      scratch, CL_TRUE, zero, zero, region, 0, 0, row, plane, job->target + start);
}

static halo_status move_chunk(const request *job, hl_batch *batch, cl_mem scratch,
                              const hl_box *array, const hl_box *chunk)
{
    static const uint8_t host_order[HL_DIMENSIONS] = {HL_COMPONENT, 0, 1, 2};
    hl_part *part = batch->part;
    const bool writing = job->source != NULL;
    const cl_mem buffers[] = {
        [FIELD_SLOT] = job->field->buffers[part->local], [SCRATCH_SLOT] = scratch};
    hl_move move = hl_move_of(job->field, chunk, job->field->components);
    *(writing ? &move.target : &move.source) =
        hl_field_view(job->field, part->local, FIELD_SLOT, chunk->low, 0);
    *(writing ? &move.source : &move.target) = hl_dense_view(&move, host_order, SCRATCH_SLOT, 0);
    HL_TRY(hl_batch_add(batch, &move));
    HL_TRY(hl_batch_finish(batch));
    HL_TRY(writing ? cross_bus(job, &part->compute, scratch, array, chunk) : HALO_OK);
    HL_TRY(hl_batch_run(batch, buffers, (hl_label){writing ? "scatter" : "gather", NULL}, NULL));
    return writing ? HALO_OK : cross_bus(job, &part->compute, scratch, array, chunk);
}

static halo_status move_part(const request *job, hl_part *part, cl_mem *scratch)
{
    const hl_layout *layout = &job->field->layouts[part->local];
    const hl_box array = hl_box_relative(&job->box, layout->origin);
    const hl_box mine = hl_box_intersection(&array, &layout->owned);
    if (hl_box_volume(&mine) == 0) {
        return HALO_OK;
    }
    int64_t step[3];
    int64_t bytes = job->cell_bytes;
    hl_box chunks = {0};
    HL_EACH_AXIS (axis) {
        step[axis] = hl_clamp(CHUNK_BYTES / bytes, 1, hl_box_size(&mine, axis));
        bytes *= step[axis];
        chunks.high[axis] = hl_ceil_divide(hl_box_size(&mine, axis), step[axis]);
    }
    HL_TRY(hl_queue_enter(&part->compute, NULL));
    HL_TRY(hl_buffer_create(part, (uint64_t)bytes, HL_ON_DEVICE, scratch));
    for (uint64_t rank = 0; rank < hl_box_volume(&chunks); rank++) {
        hl_box chunk;
        hl_box_cell(&chunks, rank, chunk.low);
        HL_EACH_AXIS (axis) {
            chunk.low[axis] = mine.low[axis] + chunk.low[axis] * step[axis];
            chunk.high[axis] = hl_min(chunk.low[axis] + step[axis], mine.high[axis]);
        }
        hl_batch batch = {.part = part};
        const halo_status status = move_chunk(job, &batch, *scratch, &array, &chunk);
        hl_batch_free(&batch);
        HL_TRY(status);
    }
    return hl_queue_drain(&part->compute);
}

static halo_status serve(request *job, const halo_box *box)
{
    const halo_field *field = job->field;
    HL_REQUIRE_POINTER(field);
    HL_REQUIRE(job->source != NULL || job->target != NULL, "values is NULL");
    halo_context *context = field->grid->context;
    const hl_box points = hl_partition_points(&field->grid->partition, field->staggered);
    job->box = points;
    job->cell_bytes = (int64_t)field->element_size * field->components;
    if (box != NULL) {
        const char *fault = hl_box_import(&job->box, box, field->grid->partition.dimensions);
        HL_REQUIRE(fault == NULL, "the box %s", fault);
        HL_REQUIRE(hl_box_contains(&points, &job->box),
                   "the box reaches outside the field's %" PRId64 "x%" PRId64 "x%" PRId64 " points",
                   points.high[0], points.high[1], points.high[2]);
    }
    if (hl_multiply(hl_box_volume(&job->box), (uint64_t)job->cell_bytes) > SIZE_MAX / 2) {
        return HL_FAIL(HALO_ERROR_LIMIT, "the host array's size overflows");
    }
    HL_TRY(hl_require_usable(context));
    HL_TRY(hl_send_outboxes(context));
    for (uint32_t i = 0; i < context->local_count; i++) {
        cl_mem scratch = NULL;
        const halo_status status = move_part(job, &context->parts[i], &scratch);
        hl_buffer_release(&scratch);
        HL_TRY(status);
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
