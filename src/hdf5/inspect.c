#include "inspect.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_CACHE_SLOTS = 10007,
    CHUNK_CACHE_BYTES = 128 << 20,
    SHAPE_TEXT = 24 * H5S_MAX_RANK
};

bool hl_read_scalar(hl_session *session, halo_hdf5_scalar *scalar)
{
    const size_t held = session->held_count;
    session->subject = scalar->name;
    if (hl_h5_check(session, H5Aexists(session->file, scalar->name)) <= 0) {
        return false;
    }
    const hid_t attribute = hl_hold(session, H5Aopen(session->file, scalar->name, H5P_DEFAULT));
    const hid_t stored = hl_hold(session, H5Aget_type(attribute));
    const hl_conversion conversion = hl_conversion_to(session, stored, scalar->type, 0);
    halo_scalar value[2];
    if (H5Sget_simple_extent_npoints(hl_hold(session, H5Aget_space(attribute))) != 1 ||
        conversion.widest > sizeof value) {
        HL_SESSION_FAIL(session, HALO_ERROR_FILE, "\"%s\" is not one number", scalar->name);
    }
    if (session->status == HALO_OK &&
        hl_h5_check(session, H5Aread(attribute, stored, value)) >= 0 &&
        hl_convert(session, &conversion, 1, value)) {
        scalar->value = value[0];
    }
    hl_close_from(session, held);
    return true;
}

bool hl_open_file(hl_session *session, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0) {
        HL_SESSION_FAIL(session, HALO_ERROR_FILE, "%s", strerror(errno));
        return false;
    }
    if (!S_ISREG(file.st_mode)) {
        HL_SESSION_FAIL(session, HALO_ERROR_FILE, "it is not a regular file");
        return false;
    }
    const hid_t properties = hl_hold(session, H5Pcreate(H5P_FILE_ACCESS));
    hl_h5_check(session, H5Pset_cache(properties, 0, CHUNK_CACHE_SLOTS, CHUNK_CACHE_BYTES, 1));
    session->file = hl_hold(session, H5Fopen(path, H5F_ACC_RDONLY, properties));
    halo_hdf5_scalar version = {"halo_format", .type = HALO_UINT64};
    const bool is_ours = hl_read_scalar(session, &version);
    if (version.value.u64 > HL_FORMAT_VERSION) {
        HL_SESSION_FAIL(session, HALO_ERROR_UNSUPPORTED,
                        "its format has version %" PRIu64 ", and this library reads up to %d",
                        version.value.u64, HL_FORMAT_VERSION);
    }
    return is_ours;
}

static bool is_group(hl_session *session, const char *path)
{
    const size_t held = session->held_count;
    const hid_t object = hl_hold(session, H5Oopen(session->file, path, H5P_DEFAULT));
    const H5I_type_t kind = H5Iget_type(object);
    hl_close_from(session, held);
    return kind == H5I_GROUP;
}

/* Returns a held dataset, or a negative number if there is none. HDF5 must be asked group by group,
 * or a missing one would look like damage. */
static hid_t open_dataset(hl_session *session, const hl_entry *entry, int which)
{
    char path[HL_PATH_BYTES];
    hl_dataset_path(path, entry, which);
    session->subject = entry->name;
    for (size_t end = 1, length = strlen(path); end <= length; end++) {
        const char next = path[end];
        path[end] = '\0';
        if (((next == '/' || next == '\0') &&
             hl_h5_check(session, H5Lexists(session->file, path, H5P_DEFAULT)) <= 0) ||
            (next == '/' && !is_group(session, path))) {
            return H5I_INVALID_HID;
        }
        path[end] = next;
    }
    return hl_hold(session, H5Dopen2(session->file, path, H5P_DEFAULT));
}

bool hl_read_checksum(hl_session *session, const hl_entry *entry, uint64_t *checksum)
{
    const size_t held = session->held_count;
    const hid_t dataset = open_dataset(session, entry, HL_CHECKSUM);
    if (dataset >= 0) {
        const hid_t one = hl_hold(session, H5Screate(H5S_SCALAR));
        hl_h5_check(session,
                    H5Dread(dataset, H5T_NATIVE_UINT64, one, H5S_ALL, H5P_DEFAULT, checksum));
    }
    hl_close_from(session, held);
    return dataset >= 0;
}

typedef struct {
    int rank;
    hsize_t size[H5S_MAX_RANK];
} shape;

static const char *print_shape(char text[SHAPE_TEXT], const shape *of)
{
    int length = snprintf(text, SHAPE_TEXT, "(");
    for (int i = 0; i < of->rank; i++) {
        length += snprintf(text + length, SHAPE_TEXT - (size_t)length, "%s%" PRIu64,
                           i > 0 ? ", " : "", (uint64_t)of->size[i]);
    }
    snprintf(text + length, SHAPE_TEXT - (size_t)length, of->rank == 1 ? ",)" : ")");
    return text;
}

/* Whether the shapes are equal once the first `count` axes of one are reversed. */
static bool matches(const shape *a, const shape *b, int count)
{
    bool equal = a->rank == b->rank;
    for (int i = 0; equal && i < a->rank; i++) {
        equal = a->size[i] == b->size[i < count ? count - 1 - i : i];
    }
    return equal;
}

static void require_shape(hl_session *session, const hl_source *source, const shape *found)
{
    const hl_entry *entry = source->entry;
    shape wanted;
    wanted.rank = hl_numpy_order(entry, source->box.size, entry->info.components, wanted.size);
    if (!matches(found, &wanted, 0)) {
        char texts[2][SHAPE_TEXT];
        const bool reversed = matches(found, &wanted, wanted.rank) ||
                              matches(found, &wanted, (int)entry->grid.dimensions);
        HL_SESSION_FAIL(session, HALO_ERROR_FILE,
                        "\"%s\" has the shape %s, but the field needs %s%s", entry->name,
                        print_shape(texts[0], found), print_shape(texts[1], &wanted),
                        reversed ? ": the axes are reversed; x must be the last of them" : "");
    }
}

/* The saved field may have had other ghosts than this one, so the file says where they lie. */
static void place_ghosts(hl_session *session, hl_source *source, const shape *found)
{
    const int axes = (int)source->entry->grid.dimensions;
    const hid_t attribute = hl_hold(session, H5Aopen(source->dataset, "origin", H5P_DEFAULT));
    int64_t origin[3] = {0};
    bool is_sound =
        H5Sget_simple_extent_npoints(hl_hold(session, H5Aget_space(attribute))) == axes &&
        hl_h5_check(session, H5Aread(attribute, H5T_NATIVE_INT64, origin)) >= 0;
    for (int axis = 0; axis < axes; axis++) {
        const int64_t points = (int64_t)source->box.size[axis];
        const int64_t low = source->box.origin[axis] = origin[axes - 1 - axis];
        source->box.size[axis] = found->size[axes - 1 - axis];
        is_sound = is_sound && low >= -HALO_MAX_GHOST_WIDTH && low <= points &&
                   source->box.size[axis] <= (uint64_t)(points + HALO_MAX_GHOST_WIDTH - low);
    }
    if (!is_sound) {
        HL_SESSION_FAIL(session, HALO_ERROR_FILE, "the ghosts of \"%s\" lie in no possible place",
                        source->entry->name);
    }
}

bool hl_open_source(hl_session *session, const hl_entry *entry, int region, hl_source *source)
{
    *source = (hl_source){entry, entry->regions[HL_POINTS],
                          .dataset = open_dataset(session, entry, region)};
    if (source->dataset < 0) {
        if (region == HL_POINTS) {
            HL_SESSION_FAIL(session, HALO_ERROR_FILE, "it has no dataset \"%s\"", entry->name);
        }
        return false;
    }
    shape found = {0};
    const hid_t space = hl_hold(session, H5Dget_space(source->dataset));
    found.rank = hl_h5_check(session, H5Sget_simple_extent_dims(space, found.size, NULL));
    if (region != HL_POINTS) {
        place_ghosts(session, source, &found);
    }
    require_shape(session, source, &found);
    source->conversion = hl_conversion_to(session, hl_hold(session, H5Dget_type(source->dataset)),
                                          entry->info.type, entry->info.element_size);
    return session->status == HALO_OK;
}
