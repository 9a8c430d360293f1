/* A save, from start to end:
 * 1. The first process gets the probes' rows, and snapshots of the fields begin.
 * 2. The first process builds the header, creates a draft, and tells the others where the datasets
 *    lie in it.
 * 3. In each process, a thread writes the snapshots as they arrive.
 * 4. Once all have their share on the disk, the first one's thread adds a frame's centres, the
 *    checksums and the header, and puts the draft in its place. */
#include "centres.h"
#include "pending.h"
#include "receipts.h"
#include "series.h"
#include "view.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    DEFAULT_MEMORY_BYTES = 1 << 30,
    NANOSECONDS_PER_LOOK = 5000000
};

/* What a finish has heard of the other processes' shares. */
enum {
    NO_NEWS,
    ALL_WRITTEN,
    ONE_FAILED
};

struct halo_hdf5_writer {
    hl_contents contents;
    halo_hdf5_desc desc;
    hl_probes probes;
    hl_portions portions;
    hl_series series;

    /* The save under way. While its thread runs, all but the flags belong to that. */
    bool is_saving, has_thread;
    _Atomic bool is_writing;
    _Atomic int news;
    hl_checksums heard; /* the other processes' checksums, which come with the news */
    pthread_t thread;
    hl_header header;
    hl_frame_path path;
    hl_frame frame;
    hl_destination to;
    hl_save save;
};

static halo_status build_header(halo_hdf5_writer *writer, uint64_t step,
                                const halo_hdf5_scalar *scalars, uint32_t scalar_count)
{
    free(writer->header.bytes);
    writer->header = (hl_header){&writer->contents,
                                 &writer->desc,
                                 step,
                                 scalars,
                                 scalar_count,
                                 &writer->probes,
                                 .offsets = writer->to.offsets};
    return hl_header_build(&writer->header);
}

static halo_status prepare(halo_hdf5_writer *writer)
{
    writer->to.offsets = calloc(writer->contents.dataset_count, sizeof *writer->to.offsets);
    HL_H5_TRY(hl_h5_allocated(writer->to.offsets));
    HL_H5_TRY(hl_choose_view(&writer->contents, &writer->desc));
    HL_H5_TRY(hl_probes_init(&writer->probes, &writer->contents, writer->desc.probes,
                             writer->desc.probe_count));
    /* Names that clash show now, not at the first checkpoint. */
    HL_H5_TRY(build_header(writer, 0, NULL, 0));
    writer->portions.contents = &writer->contents;
    writer->save = (hl_save){writer->contents.team.context, .is_frame = writer->desc.series};
    hl_save_list(&writer->save);
    const uint64_t memory = writer->desc.bytes_per_part;
    return hl_portions_plan(&writer->portions, memory > 0 ? memory : DEFAULT_MEMORY_BYTES);
}

halo_status halo_hdf5_writer_create(halo_hdf5_writer **writer, const halo_hdf5_field *fields,
                                    uint32_t field_count, const halo_hdf5_desc *desc)
{
    hl_contents contents;
    halo_hdf5_writer *made = NULL;
    halo_hdf5_desc given = {0};
    halo_status status = hl_h5_read_desc(&given, sizeof given, desc);
    status = hl_contents_init(&contents, fields, field_count, status);
    if (status == HALO_OK) {
        status = writer != NULL ? hl_h5_allocated(made = calloc(1, sizeof *made))
                                : HL_H5_FAIL(HALO_ERROR_ARGUMENT, "writer is NULL");
        if (made != NULL) {
            made->contents = contents;
            contents.entries = NULL;
            made->desc = given;
            status = prepare(made);
        }
        status = hl_team_agree(&contents.team, status, made != NULL ? made->contents.hash : 0);
    }
    hl_contents_free(&contents);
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
        hl_save_hurry(&writer->save);
        pthread_join(writer->thread, NULL);
        writer->has_thread = false;
    }
}

void halo_hdf5_writer_destroy(halo_hdf5_writer *writer)
{
    if (writer != NULL) {
        join(writer);
        hl_save_drop(&writer->save);
        hl_series_free(&writer->series);
        hl_probes_free(&writer->probes);
        hl_portions_free(&writer->portions);
        free(writer->header.bytes);
        free(writer->to.offsets);
        hl_contents_free(&writer->contents);
        free(writer);
    }
}

/* Adds up the other processes' checksums. Receipts bring them, unless a finish is sooner. */
static halo_status await_shares(halo_hdf5_writer *writer, hl_checksums sums)
{
    const hl_destination *to = &writer->to;
    for (uint32_t process = 1; process < writer->contents.team.process_count;) {
        if (writer->news == ALL_WRITTEN) {
            memcpy(sums, writer->heard, sizeof writer->heard);
            break;
        }
        if (writer->news == ONE_FAILED || !hl_draft_exists(&to->draft)) {
            return hl_draft_refuse(&to->draft, "another process failed to write its share");
        }
        if (hl_take_receipt(to, &writer->contents, process, sums)) {
            process++;
        } else {
            nanosleep(&(struct timespec){.tv_nsec = NANOSECONDS_PER_LOOK}, NULL);
        }
    }
    return HALO_OK;
}

/* The header goes in last, so that nothing takes an unfinished draft for a file. */
static halo_status commit(halo_hdf5_writer *writer)
{
    hl_destination *to = &writer->to;
    hl_checksums others = {{0}};
    HL_H5_TRY(hl_probes_write(&writer->probes, &to->draft));
    HL_H5_TRY(await_shares(writer, others));
    HL_H5_TRY(hl_write_centres(&writer->contents, to));
    for (uint32_t i = 0; i < writer->contents.count; i++) {
        const uint64_t *offsets = &to->offsets[writer->contents.entries[i].first_dataset];
        for (int k = 0; k < 2 && offsets[HL_CHECKSUM + k] != 0; k++) {
            const uint64_t sum = hl_stored_checksum(to->checksums[i][k] + others[i][k]);
            HL_H5_TRY(hl_draft_write(&to->draft, &sum, sizeof sum, offsets[HL_CHECKSUM + k]));
        }
    }
    HL_H5_TRY(hl_draft_write(&to->draft, writer->header.bytes, writer->header.size, 0));
    if (!writer->desc.series) {
        /* The disk need not wait too. */
        HL_H5_TRY(hl_draft_sync(&to->draft));
        hl_await_frames(&writer->save);
    }
    HL_H5_TRY(hl_draft_commit(&to->draft, writer->header.file_size));
    return writer->desc.series ? hl_series_list(&writer->series) : HALO_OK;
}

static halo_status write_share(halo_hdf5_writer *writer)
{
    const hl_team *team = &writer->contents.team;
    HL_H5_TRY(hl_portions_write_resident(&writer->portions, &writer->to, writer->save.status));
    if (team->process_count == 1) {
        return commit(writer);
    }
    HL_H5_TRY(hl_draft_sync(&writer->to.draft));
    if (team->process > 0) {
        return hl_leave_receipt(&writer->to, &writer->contents);
    }
    /* A poll that finds all shares written goes on to bring the news. */
    writer->is_writing = false;
    return commit(writer);
}

static void *run_save(void *argument)
{
    halo_hdf5_writer *writer = argument;
    hl_save_note(&writer->save, write_share(writer));
    hl_draft_close(&writer->to.draft);
    writer->is_writing = false;
    hl_save_end(&writer->save);
    return NULL;
}

/* The thread takes none of the program's signals. If it cannot start, the caller does its work. */
static void start_thread(halo_hdf5_writer *writer, uint64_t step)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    writer->is_saving = true;
    writer->is_writing = true;
    writer->news = NO_NEWS;
    hl_save_start(&writer->save, writer->series.hash, step);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    writer->has_thread = pthread_create(&writer->thread, NULL, run_save, writer) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!writer->has_thread) {
        run_save(writer);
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
        HL_H5_TRY(hl_frame_init(&writer->frame, step, scalars, scalar_count));
        hl_path_of_frame(writer->path, path, step);
    } else {
        snprintf(writer->path, sizeof writer->path, "%s", path);
    }
    halo_field *fields[HALO_MAX_FIELDS];
    for (uint32_t i = 0; i < writer->contents.count; i++) {
        fields[i] = writer->contents.entries[i].field;
    }
    HL_H5_TRY(halo_private_pass_walls(fields, writer->contents.count));
    HL_H5_TRY(hl_portions_begin(&writer->portions));
    hl_destination *to = &writer->to;
    memset(to->checksums, 0, sizeof to->checksums);
    memset(to->offsets, 0, writer->contents.dataset_count * sizeof *to->offsets);
    to->draft_size = to->token = 0;
    if (writer->contents.team.process > 0) {
        return HALO_OK;
    }
    if (writer->desc.series) {
        HL_H5_TRY(hl_series_open(&writer->series, path));
        hl_await_series(writer->series.hash);
    }
    HL_H5_TRY(build_header(writer, step, scalars, scalar_count));
    to->draft_size = writer->header.draft_size;
    return hl_create_shared(to, &writer->contents.team, writer->path);
}

static halo_status join_draft(halo_hdf5_writer *writer)
{
    const hl_team *team = &writer->contents.team;
    hl_destination *to = &writer->to;
    HL_H5_TRY(hl_team_sum(team, to->offsets, writer->contents.dataset_count));
    HL_H5_TRY(hl_team_sum(team, &to->draft_size, 1));
    HL_H5_TRY(hl_team_sum(team, &to->token, 1));
    return team->process > 0 ? hl_join_shared(to, writer->path) : HALO_OK;
}

halo_status halo_hdf5_save(halo_hdf5_writer *writer, const char *path, uint64_t step,
                           const halo_hdf5_scalar *scalars, uint32_t scalar_count)
{
    HL_H5_TRY(halo_hdf5_finish(writer, NULL));
    const hl_team *team = &writer->contents.team;
    HL_H5_TRY(hl_probes_gather(&writer->probes, team));
    halo_status status = begin_save(writer, path, step, scalars, scalar_count);
    status = hl_team_agree(team, status, hl_h5_hash(writer->contents.hash, &step, sizeof step));
    if (status == HALO_OK) {
        status = hl_team_agree(team, join_draft(writer), 0);
    }
    if (status != HALO_OK) {
        hl_draft_close(&writer->to.draft);
        return hl_portions_write_resident(&writer->portions, &writer->to, status);
    }
    if (writer->desc.series && team->process == 0) {
        status = hl_series_go_on(&writer->series, &writer->contents, writer->frame);
    }
    if (status == HALO_OK) {
        status = hl_portions_write_passing(&writer->portions, &writer->to);
    }
    hl_save_note(&writer->save, status);
    start_thread(writer, step);
    return HALO_OK;
}

static halo_status outcome(halo_hdf5_writer *writer)
{
    join(writer);
    const halo_status status = writer->save.status;
    writer->save.status = HALO_OK;
    return status != HALO_OK ? halo_set_error(status, writer->save.message) : HALO_OK;
}

/* The first process's thread may be waiting for the others' shares, so they report first. */
static halo_status finish_together(halo_hdf5_writer *writer)
{
    const hl_team *team = &writer->contents.team;
    const bool is_first = team->process == 0;
    halo_status status = hl_team_agree(team, is_first ? HALO_OK : outcome(writer), 0);
    if (is_first) {
        memset(writer->heard, 0, sizeof writer->heard);
    } else {
        memcpy(writer->heard, writer->to.checksums, sizeof writer->heard);
    }
    if (status == HALO_OK) {
        status = hl_team_sum(team, (uint64_t *)writer->heard, 2 * writer->contents.count);
    }
    writer->news = status == HALO_OK ? ALL_WRITTEN : ONE_FAILED;
    if (status != HALO_OK) {
        join(writer);
        writer->save.status = HALO_OK;
        return status;
    }
    return hl_team_agree(team, outcome(writer), 0);
}

halo_status halo_hdf5_finish(halo_hdf5_writer *writer, bool *ended)
{
    if (writer == NULL) {
        return HL_H5_FAIL(HALO_ERROR_ARGUMENT, "writer is NULL");
    }
    const hl_team *team = &writer->contents.team;
    uint64_t writing = writer->is_writing;
    if (ended != NULL) {
        if (writer->is_saving) {
            HL_H5_TRY(hl_team_agree(team, HALO_OK, 0));
            HL_H5_TRY(hl_team_sum(team, &writing, 1));
        }
        *ended = writing == 0;
    }
    if (!writer->is_saving || (ended != NULL && !*ended)) {
        return HALO_OK;
    }
    writer->is_saving = false;
    return team->process_count > 1 ? finish_together(writer) : outcome(writer);
}
