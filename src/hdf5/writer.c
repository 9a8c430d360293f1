/* A save, from start to end:
 * 1. Snapshots of the fields begin.
 * 2. The first process builds the header, creates a draft, and tells the others where the datasets
 *    lie in it.
 * 3. In each process, a thread writes the snapshots as they arrive.
 * 4. Once all have their share on the disk, the first adds the checksums and the header, and puts
 *    the draft in its place. If it is the only process, its thread does that too. */
#include "portions.h"
#include "series.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_MEMORY_BYTES = 1 << 30
};

struct halo_hdf5_writer {
    hl_contents contents;
    halo_hdf5_desc desc;
    hl_portions portions;

    /* The save under way. While its thread runs, all but the flags belong to that. */
    bool is_saving, has_thread;
    _Atomic bool is_writing;
    pthread_t thread;
    hl_header header;
    hl_frame frame;
    hl_destination to;
    halo_status status;
    char message[HL_H5_MESSAGE_BYTES];
};

static halo_status read_desc(halo_hdf5_desc *ours, const halo_hdf5_desc *desc)
{
    if (desc == NULL) {
        return HALO_OK;
    }
    if (desc->struct_size <
        offsetof(halo_hdf5_desc, bytes_per_part) + sizeof desc->bytes_per_part) {
        return HL_H5_FAIL(HALO_ERROR_ARGUMENT,
                          "desc->struct_size is too small: set it to the sizeof");
    }
    for (size_t i = sizeof *ours; i < desc->struct_size; i++) {
        if (((const char *)desc)[i] != 0) {
            return HL_H5_FAIL(HALO_ERROR_UNSUPPORTED, "desc sets a member that this library lacks");
        }
    }
    memcpy(ours, desc, desc->struct_size < sizeof *ours ? desc->struct_size : sizeof *ours);
    return HALO_OK;
}

static halo_status build_header(halo_hdf5_writer *writer, uint64_t step,
                                const halo_hdf5_scalar *scalars, uint32_t scalar_count)
{
    free(writer->header.bytes);
    writer->header = (hl_header){&writer->contents, &writer->desc, step,
                                 scalars,           scalar_count,  .offsets = writer->to.offsets};
    return hl_header_build(&writer->header);
}

static halo_status prepare(halo_hdf5_writer *writer, const halo_hdf5_desc *desc)
{
    HL_H5_TRY(read_desc(&writer->desc, desc));
    /* Names that clash show now, not at the first checkpoint. */
    HL_H5_TRY(build_header(writer, 0, NULL, 0));
    writer->portions.contents = &writer->contents;
    const uint64_t memory = writer->desc.bytes_per_part;
    return hl_portions_plan(&writer->portions, memory > 0 ? memory : DEFAULT_MEMORY_BYTES);
}

halo_status halo_hdf5_writer_create(halo_hdf5_writer **writer, const halo_hdf5_field *fields,
                                    uint32_t field_count, const halo_hdf5_desc *desc)
{
    hl_contents contents;
    halo_hdf5_writer *made = NULL;
    halo_status status = hl_contents_init(&contents, fields, field_count);
    if (status == HALO_OK) {
        status = writer != NULL ? hl_h5_allocated(made = calloc(1, sizeof *made))
                                : HL_H5_FAIL(HALO_ERROR_ARGUMENT, "writer is NULL");
        if (made != NULL) {
            made->contents = contents;
            contents.entries = NULL;
            status = prepare(made, desc);
        }
        status = hl_team_agree(&contents.team, status, made != NULL && made->desc.series);
    }
    free(contents.entries);
    if (status != HALO_OK) {
        halo_hdf5_writer_destroy(made);
    }
    if (writer != NULL) {
        *writer = status == HALO_OK ? made : NULL;
    }
    return status;
}

static void join(halo_hdf5_writer *writer)
{
    if (writer->has_thread) {
        pthread_join(writer->thread, NULL);
        writer->has_thread = false;
    }
}

void halo_hdf5_writer_destroy(halo_hdf5_writer *writer)
{
    if (writer != NULL) {
        join(writer);
        hl_draft_close(&writer->to.draft);
        hl_portions_free(&writer->portions);
        free(writer->header.bytes);
        free(writer->contents.entries);
        free(writer);
    }
}

/* The header goes in last, so that nothing takes an unfinished draft for a file. */
static halo_status commit(halo_hdf5_writer *writer)
{
    hl_destination *to = &writer->to;
    for (uint32_t i = 0; i < writer->contents.count; i++) {
        const uint64_t checksum = hl_stored_checksum(to->checksums[i]);
        HL_H5_TRY(
            hl_draft_write(&to->draft, &checksum, sizeof checksum, to->offsets[i][HL_CHECKSUM]));
    }
    HL_H5_TRY(hl_draft_write(&to->draft, writer->header.bytes, writer->header.size, 0));
    HL_H5_TRY(hl_draft_commit(&to->draft));
    return writer->desc.series ? hl_frame_list(&writer->frame) : HALO_OK;
}

/* Keeps the first failure, with its message, which belongs to the thread that met it. */
static void note(halo_hdf5_writer *writer, halo_status status)
{
    if (writer->status == HALO_OK && status != HALO_OK) {
        writer->status = status;
        snprintf(writer->message, sizeof writer->message, "%s", halo_last_error());
    }
}

static void *write_share(void *argument)
{
    halo_hdf5_writer *writer = argument;
    const bool is_alone = writer->contents.team.process_count == 1;
    note(writer, hl_portions_write_resident(&writer->portions, &writer->to, writer->status));
    if (writer->status == HALO_OK) {
        note(writer, is_alone ? commit(writer) : hl_draft_sync(&writer->to.draft));
    }
    if (is_alone || writer->contents.team.process > 0) {
        hl_draft_close(&writer->to.draft);
    }
    writer->is_writing = false;
    return NULL;
}

/* The thread takes none of the program's signals. If it cannot start, the caller does its work. */
static void start_thread(halo_hdf5_writer *writer)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    writer->is_saving = true;
    writer->is_writing = true;
    pthread_sigmask(SIG_BLOCK, &all, &before);
    writer->has_thread = pthread_create(&writer->thread, NULL, write_share, writer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!writer->has_thread) {
        write_share(writer);
    }
}

/* Steps 1 and 2, as far as a process takes them alone. */
static halo_status begin_save(halo_hdf5_writer *writer, const char *path, uint64_t step,
                              const halo_hdf5_scalar *scalars, uint32_t scalar_count)
{
    if (path == NULL) {
        return HL_H5_FAIL(HALO_ERROR_ARGUMENT, "path is NULL");
    }
    HL_H5_TRY(hl_check_scalars(scalars, scalar_count));
    if (writer->desc.series) {
        HL_H5_TRY(hl_frame_init(&writer->frame, path, step, scalars, scalar_count));
    } else {
        snprintf(writer->frame.path, sizeof writer->frame.path, "%s", path);
    }
    HL_H5_TRY(hl_portions_begin(&writer->portions));
    memset(writer->to.checksums, 0, sizeof writer->to.checksums);
    memset(writer->to.offsets, 0, sizeof writer->to.offsets);
    if (writer->contents.team.process > 0) {
        writer->header.file_size = 0;
        return HALO_OK;
    }
    HL_H5_TRY(build_header(writer, step, scalars, scalar_count));
    return hl_draft_open(&writer->to.draft, writer->frame.path, writer->header.file_size, true);
}

static halo_status join_draft(halo_hdf5_writer *writer)
{
    const hl_team *team = &writer->contents.team;
    const uint32_t offset_count = writer->contents.count * (HL_CHECKSUM + 1);
    HL_H5_TRY(hl_team_sum(team, (uint64_t *)writer->to.offsets, offset_count));
    HL_H5_TRY(hl_team_sum(team, &writer->header.file_size, 1));
    return team->process > 0 ? hl_draft_open(&writer->to.draft, writer->frame.path,
                                             writer->header.file_size, false)
                             : HALO_OK;
}

halo_status halo_hdf5_save(halo_hdf5_writer *writer, const char *path, uint64_t step,
                           const halo_hdf5_scalar *scalars, uint32_t scalar_count)
{
    HL_H5_TRY(halo_hdf5_finish(writer, NULL));
    const hl_team *team = &writer->contents.team;
    halo_status status = begin_save(writer, path, step, scalars, scalar_count);
    status = hl_team_agree(team, status, hl_h5_hash(writer->contents.hash, &step, sizeof step));
    if (status == HALO_OK) {
        status = hl_team_agree(team, join_draft(writer), 0);
    }
    if (status != HALO_OK) {
        hl_draft_close(&writer->to.draft);
        return hl_portions_write_resident(&writer->portions, &writer->to, status);
    }
    writer->status = HALO_OK;
    note(writer, hl_portions_write_passing(&writer->portions, &writer->to));
    start_thread(writer);
    return HALO_OK;
}

static halo_status commit_together(halo_hdf5_writer *writer, halo_status status)
{
    const hl_team *team = &writer->contents.team;
    HL_H5_TRY(hl_team_agree(team, status, 0));
    HL_H5_TRY(hl_team_sum(team, writer->to.checksums, writer->contents.count));
    return hl_team_agree(team, team->process == 0 ? commit(writer) : HALO_OK, 0);
}

halo_status halo_hdf5_finish(halo_hdf5_writer *writer, bool *ended)
{
    if (writer == NULL) {
        return HL_H5_FAIL(HALO_ERROR_ARGUMENT, "writer is NULL");
    }
    const hl_team *team = &writer->contents.team;
    uint64_t writing = writer->is_writing;
    if (ended != NULL) {
        HL_H5_TRY(writer->is_saving ? hl_team_agree(team, HALO_OK, 0) : HALO_OK);
        HL_H5_TRY(writer->is_saving ? hl_team_sum(team, &writing, 1) : HALO_OK);
        *ended = writing == 0;
    }
    if (!writer->is_saving || (ended != NULL && !*ended)) {
        return HALO_OK;
    }
    join(writer);
    writer->is_saving = false;
    halo_status status =
        writer->status != HALO_OK ? halo_set_error(writer->status, writer->message) : HALO_OK;
    status = team->process_count > 1 ? commit_together(writer, status) : status;
    hl_draft_close(&writer->to.draft);
    return status;
}
