/* A load reads the file twice, in slabs. First the processes share all of it out, to see that it
 * can be read and converted, and matches its checksums. Only then does each read what its parts
 * store. */
#include "probes.h"

#include <stdlib.h>
#include <string.h>

enum {
    SLAB_BYTES = 64 << 20,
    IMAGES = 27
};

typedef struct {
    hl_contents contents;
    hl_probes probes;
    const char *path;
    halo_hdf5_load_desc desc;
    halo_hdf5_scalar step, *scalars; /* copies, until all is well */
    uint32_t scalar_count;
    hl_session *session;
    hl_file file;
    unsigned char *slab;
    uint64_t slab_bytes, slabs_seen;
    uint64_t *checksum; /* NULL if what is being checked has none */
    uint32_t part;      /* that is being loaded, or HL_OWNERS */
    uint32_t sides;     /* of the ghosts that are being loaded */
    uint32_t replaced;  /* the sides of the field that have been loaded */
    uint32_t valued;    /* those of them that got wall values */
    bool is_loading;    /* rather than checking */
    bool found_records;
} loader;

static uint64_t widest_point(const hl_source *source)
{
    return source->conversion.widest * source->elements_per_point;
}

/* Returns whether the box is in the slab, as the file stores it. */
static bool read_slab(loader *job, const hl_source *source, const halo_box *box)
{
    const uint64_t bytes = hl_points_in(box) * widest_point(source);
    if (bytes > job->slab_bytes) {
        free(job->slab);
        job->slab_bytes = bytes;
        hl_session_note(job->session, hl_h5_allocated(job->slab = malloc((size_t)bytes)));
    }
    hl_read_box(job->session, source, box, job->slab);
    return job->session->status == HALO_OK;
}

static bool convert_slab(const loader *job, const hl_source *source, const halo_box *box)
{
    const uint64_t count = hl_points_in(box) * source->elements_per_point;
    return hl_convert(job->session, &source->conversion, (size_t)count, job->slab);
}

/* Slabs are cut across the slowest axis, so each is one run of the dataset. */
static void check_slab(loader *job, const hl_source *source, const halo_box *box)
{
    const uint64_t point_bytes =
        H5Tget_size(source->conversion.element) * source->elements_per_point;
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

/* Before the first step, zeros are what a field has until its swap partner's values reach it. */
static void note_wall_values(loader *job, const hl_source *source, const halo_box *box)
{
    const halo_field_info *field = &source->entry->info;
    const uint64_t bytes = hl_points_in(box) * field->components * field->element_size;
    job->replaced |= job->sides;
    for (uint64_t i = 0; i < bytes && (job->sides & ~job->valued) != 0; i++) {
        if (job->slab[i] != 0 || job->step.value.u64 > 0) {
            job->valued |= job->sides;
        }
    }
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
        note_wall_values(job, source, box);
        hl_session_note(job->session,
                        halo_private_write(source->entry->field, job->part, box, job->slab));
    }
}

/* Moves a box by -1, 0 or 1 periods along each axis, as the digits of `image` in base 3 say. It
 * becomes empty if one of those axes is not periodic. */
static halo_box periodic_image(const hl_entry *entry, halo_box box, int image)
{
    for (int axis = 0; axis < 3; axis++, image /= 3) {
        const int64_t periods = image % 3 - 1;
        box.origin[axis] += periods * (int64_t)entry->info.size[axis];
        if (periods != 0 && !entry->grid.periodic[axis]) {
            box.size[axis] = 0;
        }
    }
    return box;
}

/* Loads what lies within the local parts' reach. A write skips the points that are not this
 * process's, so to cover too much does no harm. */
static void load_region(loader *job, const hl_source *source, uint32_t dataset)
{
    const hl_contents *contents = &job->contents;
    const halo_box wanted = hl_common_box(&source->box, &source->entry->all);
    job->part = HL_OWNERS;
    job->sides = dataset > 0 ? 1U << (dataset - 1) : 0;
    if (contents->team.process_count == 1) {
        visit_slabs(job, source, &wanted);
        return;
    }
    for (uint32_t part = 0; part < contents->team.parts.local_part_count; part++) {
        const halo_box reach = hl_reach_of_part(contents, source->entry, dataset, part);
        for (int image = 0; image < IMAGES; image++) {
            const halo_box moved = periodic_image(source->entry, reach, image);
            const halo_box share = hl_common_box(&moved, &wanted);
            visit_slabs(job, source, &share);
        }
    }
}

static void load_gap_ghosts(loader *job, const hl_source *source, const hl_region *target)
{
    const halo_box share = hl_common_box(&source->box, &target->box);
    job->part = target->part;
    job->sides = HALO_ALL_SIDES;
    visit_slabs(job, source, &share);
}

/* Two blocks may keep different values in the same ghost over a gap, such as at an inner corner. So
 * a part first takes any saved block's, and then those of the blocks that its own overlaps. */
static void load_from_any_block(loader *job, const hl_source *source, const hl_region *target)
{
    for (int image = 0; image < IMAGES; image++) {
        hl_source moved = *source;
        moved.box = periodic_image(source->entry, source->box, image);
        load_gap_ghosts(job, &moved, target);
    }
}

static void load_from_own_block(loader *job, const hl_source *source, const hl_region *target)
{
    const halo_box block = hl_block_of(source->entry, target->part);
    const halo_box overlap = hl_common_box(&block, &source->block);
    if (hl_points_in(&overlap) > 0) {
        load_gap_ghosts(job, source, target);
    }
}

static void visit_regions(loader *job, const hl_entry *entry)
{
    const size_t held = job->session->held_count;
    for (uint32_t dataset = 0; dataset < HL_CHECKSUM; dataset++) {
        hl_source source;
        if (hl_open_source(&job->file, entry, dataset, &source)) {
            job->found_records |= source.has_records;
            if (job->is_loading) {
                load_region(job, &source, dataset);
            } else {
                visit_slabs(job, &source, &source.box);
            }
        }
        hl_close_from(job->session, held);
    }
}

/* Checks the saved ghosts over gaps, or else has `load_into` fill each local box of them. */
static void visit_gaps(loader *job, const hl_entry *entry,
                       void (*load_into)(loader *, const hl_source *, const hl_region *))
{
    const size_t held = job->session->held_count;
    hl_source source;
    for (uint32_t saved = HL_FIRST_GAP; hl_open_source(&job->file, entry, saved, &source);
         saved++) {
        if (load_into == NULL) {
            visit_slabs(job, &source, &source.box);
        }
        for (uint32_t own = HL_FIRST_GAP; load_into != NULL && own < entry->dataset_count; own++) {
            if (hl_is_local(&job->contents, &entry->regions[own])) {
                load_into(job, &source, &entry->regions[own]);
            }
        }
        hl_close_from(job->session, held);
    }
    hl_close_from(job->session, held);
}

static void read_scalars(loader *job)
{
    hl_session *session = job->session;
    if (session->status != HALO_OK) {
        return;
    }
    hl_read_scalar(&job->file, &job->step);
    if (!job->file.is_ours) {
        /* Another program's "step" that is no count means something else, such as a time step. */
        session->status = HALO_OK;
    }
    for (uint32_t i = 0; i < job->scalar_count; i++) {
        if (!hl_read_scalar(&job->file, &job->scalars[i]) && job->file.is_ours) {
            HL_SESSION_FAIL(session, HALO_ERROR_FILE, "it has no scalar \"%s\"",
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

/* Checks the datasets that `checksum` covers, which is HL_CHECKSUM or HL_GAP_CHECKSUM. */
static bool check_datasets(loader *job, const hl_entry *entry, uint32_t checksum)
{
    uint64_t saved = 0;
    uint64_t found = 0;
    const bool has_checksum = hl_read_checksum(&job->file, entry, checksum, &saved);
    job->checksum = has_checksum ? &found : NULL;
    if (checksum == HL_CHECKSUM) {
        visit_regions(job, entry);
    } else {
        visit_gaps(job, entry, NULL);
    }
    job->checksum = NULL;
    if (!agree(job, saved)) {
        return false;
    }
    hl_session_note(job->session, hl_team_sum(&job->contents.team, &found, 1));
    if (has_checksum && hl_stored_checksum(found) != saved) {
        hl_refuse_corrupted(job->session, entry, checksum);
    }
    return job->session->status == HALO_OK;
}

static void load_field(loader *job, const hl_entry *entry)
{
    job->replaced = job->valued = 0;
    /* Also where this process owns nothing, so that all loops know alike. A mark after the writes
     * would hide from loops that the ghosts are stale. */
    halo_private_begin_load(entry->field);
    visit_regions(job, entry);
    visit_gaps(job, entry, load_from_any_block);
    visit_gaps(job, entry, load_from_own_block);
    halo_private_end_load(entry->field, job->replaced, job->valued);
    /* Any other file at step 0 may well hold just constants, such as a mask. */
    const uint64_t step = job->step.value.u64;
    if (job->file.is_frame || (job->file.is_ours && step > 0)) {
        *halo_private_restart(entry->field) = (hl_restart){true, .step = step};
    }
}

static void load(hl_session *session, void *argument)
{
    loader *job = argument;
    const hl_contents *contents = &job->contents;
    job->session = session;
    job->file = hl_open_file(session, job->path);
    job->file.has_record = job->desc.has_record;
    job->file.record = job->desc.record;
    read_scalars(job);
    hl_probes_read(&job->probes, &job->file);
    const uint64_t choice[] = {job->step.value.u64, (uint64_t)job->desc.record};
    bool is_sound = agree(job, hl_h5_hash(0, choice, sizeof choice));
    for (uint32_t i = 0; is_sound && i < contents->count; i++) {
        is_sound = check_datasets(job, &contents->entries[i], HL_CHECKSUM) &&
                   check_datasets(job, &contents->entries[i], HL_GAP_CHECKSUM);
    }
    if (is_sound && job->desc.has_record && !job->found_records) {
        HL_SESSION_FAIL(session, HALO_ERROR_FILE, "none of the fields has an axis of records");
    } else if (is_sound) {
        job->is_loading = true;
        for (uint32_t i = 0; i < contents->count; i++) {
            load_field(job, &contents->entries[i]);
        }
        if (session->status == HALO_OK) {
            hl_session_note(session, hl_probes_restore(&job->probes));
        }
        agree(job, 0);
    }
}

static halo_status copy_arguments(loader *job, const halo_hdf5_scalar *scalars,
                                  const halo_hdf5_load_desc *desc)
{
    HL_H5_TRY(hl_h5_read_desc(&job->desc, sizeof job->desc, desc));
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
    return halo_hdf5_load_with(path, fields, field_count, step, scalars, scalar_count, NULL);
}

halo_status halo_hdf5_load_with(const char *path, const halo_hdf5_field *fields,
                                uint32_t field_count, uint64_t *step, halo_hdf5_scalar *scalars,
                                uint32_t scalar_count, const halo_hdf5_load_desc *desc)
{
    loader job = {
        .path = path, .step = {"step", .type = HALO_UINT64}, .scalar_count = scalar_count};
    halo_status status = copy_arguments(&job, scalars, desc);
    status = hl_contents_init(&job.contents, fields, field_count, status);
    if (status == HALO_OK) {
        status = hl_probes_init(&job.probes, &job.contents, job.desc.probes, job.desc.probe_count);
        status = hl_team_agree(&job.contents.team, status, job.contents.hash);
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
    hl_probes_free(&job.probes);
    hl_contents_free(&job.contents);
    return status;
}
