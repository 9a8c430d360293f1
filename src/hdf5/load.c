/* A load reads the file twice, in slabs. First the processes share all of it out, to see that it
 * can be read and converted, and matches its checksums. Only then does each read what its parts
 * store. */
#include "inspect.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLAB_BYTES = 64 << 20
};

typedef struct {
    hl_contents contents;
    const char *path;
    halo_hdf5_scalar step, *scalars; /* copies, until all is well */
    uint32_t scalar_count;
    hl_session *session;
    unsigned char *slab;
    uint64_t slab_bytes, slabs_seen;
    uint64_t *checksum; /* NULL if the field being checked has none */
    bool is_loading;    /* rather than checking */
} loader;

static uint64_t widest_point(const hl_source *source)
{
    return (uint64_t)source->conversion.widest * source->entry->info.components;
}

/* Returns whether the box is in the slab, as the file stores it. */
static bool read_slab(loader *job, const hl_source *source, const halo_box *box)
{
    hl_session *session = job->session;
    const uint64_t bytes = hl_points_in(box) * widest_point(source);
    if (bytes > job->slab_bytes) {
        free(job->slab);
        job->slab_bytes = bytes;
        hl_session_note(session, hl_h5_allocated(job->slab = malloc((size_t)bytes)));
    }
    const size_t held = session->held_count;
    const hid_t memory = hl_space_of(session, source->entry, box);
    const hid_t file = hl_selection(session, source->entry, &source->box, box);
    if (session->status == HALO_OK) {
        hl_h5_check(session, H5Dread(source->dataset, source->conversion.stored, memory, file,
                                     H5P_DEFAULT, job->slab));
    }
    hl_close_from(session, held);
    return session->status == HALO_OK;
}

static bool convert_slab(const loader *job, const hl_source *source, const halo_box *box)
{
    const uint64_t count = hl_points_in(box) * source->entry->info.components;
    return hl_convert(job->session, &source->conversion, (size_t)count, job->slab);
}

/* Slabs are cut across the slowest axis, so each is one run of the dataset. */
static void check_slab(loader *job, const hl_source *source, const halo_box *box)
{
    const uint32_t components = source->entry->info.components;
    const uint64_t point_bytes = H5Tget_size(source->conversion.stored) * components;
    if (job->slabs_seen++ % job->contents.team.process_count != job->contents.team.process ||
        !read_slab(job, source, box)) {
        return;
    }
    if (job->checksum != NULL) {
        *job->checksum += hl_checksum(job->slab, hl_points_in(box) * point_bytes,
                                      hl_run_place(box, &source->box, point_bytes, 0));
    }
    convert_slab(job, source, box);
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the box */
static void visit_slabs(loader *job, const hl_source *source, const halo_box *box)
{
    const uint64_t points = hl_points_in(box);
    if (points == 0 || job->session->status != HALO_OK) {
        return;
    }
    if (points > 1 && points > SLAB_BYTES / widest_point(source)) {
        halo_box halves[2];
        hl_halve_box(box, halves);
        visit_slabs(job, source, &halves[0]);
        visit_slabs(job, source, &halves[1]);
    } else if (!job->is_loading) {
        check_slab(job, source, box);
    } else if (read_slab(job, source, box) && convert_slab(job, source, box)) {
        hl_session_note(job->session, halo_field_write(source->entry->field, box, job->slab));
    }
}

/* Visits what lies within a part's reach, which may go round periodic axes. A write skips the
 * points that are not this process's, so to cover too much does no harm. */
static void visit_reach(loader *job, const hl_source *source, const halo_box *wanted,
                        halo_box reach)
{
    const hl_entry *entry = source->entry;
    for (int image = 0; image < 27; image++) {
        halo_box moved = reach;
        for (int axis = 0, digits = image; axis < 3; axis++, digits /= 3) {
            const int64_t periods = digits % 3 - 1;
            moved.origin[axis] += periods * (int64_t)entry->info.size[axis];
            moved.size[axis] = periods == 0 || entry->grid.periodic[axis] ? moved.size[axis] : 0;
        }
        const halo_box share = hl_common_box(&moved, wanted);
        visit_slabs(job, source, &share);
    }
}

static void visit_regions(loader *job, const hl_entry *entry)
{
    const hl_contents *contents = &job->contents;
    const size_t held = job->session->held_count;
    for (int region = 0; region < HL_REGIONS; region++) {
        hl_source source;
        if (hl_open_source(job->session, entry, region, &source)) {
            const halo_box wanted = hl_common_box(&source.box, &entry->all);
            const bool by_part = job->is_loading && contents->team.process_count > 1;
            for (uint32_t part = 0; by_part && part < contents->team.parts.local_part_count;
                 part++) {
                visit_reach(job, &source, &wanted, hl_reach_of_part(contents, entry, region, part));
            }
            if (!by_part) {
                visit_slabs(job, &source, job->is_loading ? &wanted : &source.box);
            }
        }
        hl_close_from(job->session, held);
    }
}

static void read_scalars(loader *job, bool is_ours)
{
    hl_read_scalar(job->session, &job->step);
    for (uint32_t i = 0; i < job->scalar_count; i++) {
        if (!hl_read_scalar(job->session, &job->scalars[i]) && is_ours) {
            HL_SESSION_FAIL(job->session, HALO_ERROR_FILE, "it has no scalar \"%s\"",
                            job->scalars[i].name);
        }
    }
}

/* Returns whether all is well in every process. */
static bool agree(loader *job, uint64_t hash)
{
    job->session->status = hl_team_agree(&job->contents.team, job->session->status, hash);
    return job->session->status == HALO_OK;
}

static bool check_field(loader *job, const hl_entry *entry)
{
    uint64_t saved = 0;
    uint64_t found = 0;
    const bool has_checksum = hl_read_checksum(job->session, entry, &saved);
    job->checksum = has_checksum ? &found : NULL;
    visit_regions(job, entry);
    job->checksum = NULL;
    if (!agree(job, saved)) {
        return false;
    }
    hl_session_note(job->session, hl_team_sum(&job->contents.team, &found, 1));
    if (has_checksum && hl_stored_checksum(found) != saved) {
        char path[HL_PATH_BYTES];
        hl_dataset_path(path, entry, HL_CHECKSUM);
        HL_SESSION_FAIL(job->session, HALO_ERROR_FILE,
                        "\"%s\" is corrupted: it does not match its checksum; if you have changed "
                        "it yourself, delete \"%s\"",
                        entry->name, path);
    }
    return job->session->status == HALO_OK;
}

static void load(hl_session *session, void *argument)
{
    loader *job = argument;
    const hl_contents *contents = &job->contents;
    job->session = session;
    read_scalars(job, hl_open_file(session, job->path));
    bool is_sound = agree(job, job->step.value.u64);
    for (uint32_t i = 0; is_sound && i < contents->count; i++) {
        is_sound = check_field(job, &contents->entries[i]);
    }
    if (is_sound) {
        job->is_loading = true;
        for (uint32_t i = 0; i < contents->count; i++) {
            /* Also where this process owns nothing, so that all loops know alike. A mark after the
             * writes would hide from strict loops that the ghosts are stale. */
            hl_session_note(session, halo_field_mark_written(contents->entries[i].field));
            visit_regions(job, &contents->entries[i]);
        }
        agree(job, 0);
    }
}

static halo_status copy_arguments(loader *job, const halo_hdf5_scalar *scalars)
{
    if (job->path == NULL) {
        return HL_H5_FAIL(HALO_ERROR_ARGUMENT, "path is NULL");
    }
    HL_H5_TRY(hl_check_scalars(scalars, job->scalar_count));
    HL_H5_TRY(
        hl_h5_allocated(job->scalars = calloc(job->scalar_count + (size_t)1, sizeof *scalars)));
    for (uint32_t i = 0; i < job->scalar_count; i++) {
        job->scalars[i] = scalars[i];
    }
    return HALO_OK;
}

halo_status halo_hdf5_load(const char *path, const halo_hdf5_field *fields, uint32_t field_count,
                           uint64_t *step, halo_hdf5_scalar *scalars, uint32_t scalar_count)
{
    loader job = {
        .path = path, .step = {"step", .type = HALO_UINT64}, .scalar_count = scalar_count};
    halo_status status = hl_contents_init(&job.contents, fields, field_count);
    if (status == HALO_OK) {
        status = hl_team_agree(&job.contents.team, copy_arguments(&job, scalars), 0);
    }
    if (status == HALO_OK && (status = hl_session_run(HALO_ERROR_FILE, load, &job)) != HALO_OK) {
        hl_h5_set_message("cannot load '%s': %s", path, halo_last_error());
    }
    for (uint32_t i = 0; status == HALO_OK && i < scalar_count; i++) {
        scalars[i].value = job.scalars[i].value;
    }
    if (status == HALO_OK && step != NULL) {
        *step = job.step.value.u64;
    }
    free(job.slab);
    free(job.scalars);
    free(job.contents.entries);
    return status;
}
