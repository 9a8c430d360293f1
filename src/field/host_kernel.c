/* The kernel that moves a piece between its field and a scratch buffer. A batch could do that, but
 * making its table would take several times as long as all the rest of a small read. */
#include "field/host_io.h"
#include "pack.cl.h"

enum {
    GPU_GROUP_SIZE = 256,
    GPU_GROUP_WORDS = 256,
    CPU_GROUP_WORDS = 16384
};

/* The kernel's parameters. */
enum {
    SOURCE,
    TARGET,
    PIECE
};

/* This mirrors pack.cl. */
typedef struct {
    int64_t offset[2], stride[HL_LOOPS][2], word_size;
    uint32_t extent[HL_LOOPS];
    uint32_t run_words, runs, group_runs;
} device_piece;

halo_status hl_piece_kernel_init(hl_kernel *kernel, hl_part *part)
{
    if (kernel->parameters.count > PIECE) {
        return HALO_OK;
    }
    hl_kernel_free(kernel); /* what a failed attempt has left */
    HL_TRY(hl_kernel_init(kernel, part, pack_cl, NULL, "copy_piece"));
    HL_TRY(hl_kernel_declare(kernel, sizeof(cl_mem), false));
    HL_TRY(hl_kernel_declare(kernel, sizeof(cl_mem), false));
    return hl_kernel_declare(kernel, sizeof(device_piece), false);
}

halo_status hl_piece_launch(const hl_host_request *request, const hl_host_piece *piece,
                            cl_mem scratch, cl_event *done)
{
    hl_kernel *kernel = &request->state->parts[piece->part->local].kernel;
    const int field_side = request->writes ? TARGET : SOURCE;
    const int scratch_side = request->writes ? SOURCE : TARGET;
    /* Whichever way the piece goes, the loops follow the field's order. */
    hl_move move = {.source = piece->packed,
                    .target = piece->in_field,
                    .element_size = request->field->element_size};
    memcpy(move.extent, piece->extent, sizeof move.extent);
    hl_strided_loop loops[HL_LOOPS];
    const int64_t word = hl_arrange_loops(&move, loops);
    const size_t count = hl_merge_loops(loops, HL_LOOPS);
    device_piece copy = {.word_size = word, .runs = 1};
    copy.offset[field_side] = piece->in_field.offset;
    copy.offset[scratch_side] = piece->packed.offset;
    for (size_t d = 0; d < HL_LOOPS; d++) {
        const hl_strided_loop loop = d < count ? loops[d] : (hl_strided_loop){.extent = 1};
        copy.extent[d] = (uint32_t)loop.extent;
        copy.stride[d][field_side] = loop.stride[HL_TARGET];
        copy.stride[d][scratch_side] = loop.stride[HL_SOURCE];
        copy.runs *= copy.extent[d];
    }
    /* A CPU runs a group on one thread, so one work-item with long loops does best there. */
    const bool is_cpu = hl_is_cpu(&piece->part->device);
    const size_t group =
        is_cpu ? 1 : (size_t)hl_min(GPU_GROUP_SIZE, (int64_t)kernel->largest_group);
    copy.run_words = is_cpu ? copy.extent[0] : 1;
    copy.runs /= copy.run_words;
    copy.group_runs =
        (uint32_t)hl_ceil_divide(is_cpu ? CPU_GROUP_WORDS : GPU_GROUP_WORDS, copy.run_words);
    hl_kernel_set(kernel, (size_t)field_side, &request->field->buffers[piece->part->local]);
    hl_kernel_set(kernel, (size_t)scratch_side, &scratch);
    hl_kernel_set(kernel, PIECE, &copy);
    const size_t groups = (size_t)hl_ceil_divide(copy.runs, copy.group_runs);
    const hl_range range = {.global = {groups * group, 1, 1}, .local = {group, 1, 1}};
    return hl_kernel_launch(kernel, &range, hl_request_label(request), done);
}
