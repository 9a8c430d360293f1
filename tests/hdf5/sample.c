#include "sample.h"

#include "user_work.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const halo_hdf5_scalar sample_scalars[SAMPLE_SCALARS] = {
    {"time", HALO_FLOAT64, {.f64 = 0.1}},
    {"seed \"<&>\" \u00e9", HALO_UINT64, {.u64 = UINT64_MAX - 1}},
    {"balance", HALO_INT64, {.i64 = -7}},
};

static const struct {
    const char *name;
    halo_field_desc desc;
} kinds[SAMPLE_FIELDS] = {
    {"u", {.type = HALO_FLOAT32, .ghost = {{1, 2}, {1, 1}, {0, 1}}}},
    {"flow/velocity", {.type = HALO_FLOAT64, .components = 3, .staggered = {true, true}}},
    {"\u03c1 \"<&>' 100%b", {.type = HALO_INT32, .ghost = {{0}, {0}, {1, 1}}}},
    {"half", {.type = HALO_FLOAT16, .components = 2, .interleaved = true}},
    {"flags", {.element_size = 3}},
};

sample sample_create(halo_context *context, const halo_box *blocks)
{
    const halo_grid_desc cut = {sizeof cut, {6, 5, 4}, {false, true}, .blocks = blocks};
    halo_grid *grid = NULL;
    sample made;
    assert_ok(halo_grid_create(&grid, context, &cut));
    for (int i = 0; i < SAMPLE_FIELDS; i++) {
        halo_field_desc desc = kinds[i].desc;
        desc.struct_size = sizeof desc;
        made.fields[i].name = kinds[i].name;
        assert_ok(halo_field_create(&made.fields[i].field, grid, &desc));
    }
    halo_grid_destroy(grid);
    return made;
}

void sample_destroy(const sample *fields)
{
    for (int i = 0; i < SAMPLE_FIELDS; i++) {
        halo_field_destroy(fields->fields[i].field);
    }
}

halo_box box_with_ghosts(const halo_field *field)
{
    const halo_field_info info = field_info_of(field);
    const halo_grid_info grid = grid_info_of(info.grid);
    halo_box box = {.size = {info.size[0], info.size[1], info.size[2]}};
    for (uint32_t axis = 0; axis < grid.dimensions; axis++) {
        if (!grid.periodic[axis] && !info.no_physical_ghosts[axis]) {
            box.origin[axis] -= info.ghost[axis][0];
            box.size[axis] += info.ghost[axis][0] + info.ghost[axis][1];
        }
    }
    return box;
}

size_t bytes_of_box(const halo_field *field, const halo_box *box)
{
    const halo_field_info info = field_info_of(field);
    return box->size[0] * box->size[1] * box->size[2] * info.components * info.element_size;
}

/* Every value is a whole number from 1024 to 2047, which a half holds exactly. */
static unsigned char *values_of(const halo_field *field, int shift)
{
    const halo_field_info info = field_info_of(field);
    const halo_box box = box_with_ghosts(field);
    const int64_t size[] = {(int64_t)box.size[0], (int64_t)box.size[1]};
    unsigned char *values = allocate(bytes_of_box(field, &box), 1);
    for (int64_t i = 0; (size_t)i * info.element_size < bytes_of_box(field, &box); i++) {
        const int64_t point = i / info.components;
        const int64_t x = box.origin[0] + point % size[0];
        const int64_t y = box.origin[1] + point / size[0] % size[1];
        const int64_t z = box.origin[2] + point / size[0] / size[1];
        const int32_t number =
            (int32_t)(1200 + x + 10 * y + 100 * z + 50 * (i % info.components)) + shift;
        const uint16_t half = (uint16_t)(0x6400 + number - 1024);
        memcpy(values + i * info.element_size,
               info.type == HALO_FLOAT32   ? (const void *)&(float){(float)number}
               : info.type == HALO_FLOAT64 ? (const void *)&(double){number}
               : info.type == HALO_FLOAT16 ? (const void *)&half
                                           : &number,
               info.element_size);
    }
    return values;
}

void sample_fill(const sample *fields, int shift)
{
    for (int i = 0; i < SAMPLE_FIELDS; i++) {
        halo_field *field = fields->fields[i].field;
        const halo_box box = box_with_ghosts(field);
        unsigned char *values = values_of(field, shift);
        assert_ok(halo_field_write(field, &box, values));
        free(values);
    }
}

/* Points of other processes are not read, and so stay right. */
void assert_sample_holds(const sample *fields, int shift)
{
    for (int i = 0; i < SAMPLE_FIELDS; i++) {
        halo_field *field = fields->fields[i].field;
        const halo_box box = box_with_ghosts(field);
        unsigned char *expected = values_of(field, shift);
        unsigned char *actual = values_of(field, shift);
        assert_ok(halo_field_read(field, &box, actual));
        assert_memory_equal(actual, expected, bytes_of_box(field, &box));
        free(actual);
        free(expected);
    }
}

halo_hdf5_writer *sample_writer(const sample *fields, uint64_t bytes_per_part)
{
    const halo_hdf5_desc desc = {sizeof desc, .bytes_per_part = bytes_per_part};
    halo_hdf5_writer *writer = NULL;
    assert_ok(halo_hdf5_writer_create(&writer, fields->fields, SAMPLE_FIELDS, &desc));
    return writer;
}

halo_status sample_save(halo_hdf5_writer *writer, const char *path)
{
    const halo_status status =
        halo_hdf5_save(writer, path, SAMPLE_STEP, sample_scalars, SAMPLE_SCALARS);
    return status == HALO_OK ? halo_hdf5_finish(writer, NULL) : status;
}

/* The step and the scalars must be right if it succeeds, and untouched if not. */
halo_status sample_load(const sample *fields, const char *path)
{
    uint64_t step = 0;
    halo_hdf5_scalar scalars[SAMPLE_SCALARS];
    for (int i = 0; i < SAMPLE_SCALARS; i++) {
        scalars[i] = (halo_hdf5_scalar){sample_scalars[i].name, .type = sample_scalars[i].type};
    }
    const halo_status status =
        halo_hdf5_load(path, fields->fields, SAMPLE_FIELDS, &step, scalars, SAMPLE_SCALARS);
    assert_int_equal(step, status == HALO_OK ? SAMPLE_STEP : 0);
    for (int i = 0; i < SAMPLE_SCALARS; i++) {
        assert_int_equal(scalars[i].value.u64, status == HALO_OK ? sample_scalars[i].value.u64 : 0);
    }
    return status;
}

/* It asserts nothing, since any thread may call it. A missing file is empty. */
file_contents read_whole_file(const char *path)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    file_contents contents = {0};
    if (file != NULL && fstat(fileno(file), &status) == 0) {
        contents.bytes = malloc((size_t)status.st_size + 1);
        contents.size = fread(contents.bytes, 1, (size_t)status.st_size, file);
    }
    if (file != NULL) {
        fclose(file);
    }
    return contents;
}

bool file_holds(const char *path, const file_contents *contents)
{
    const file_contents found = read_whole_file(path);
    const bool same = found.bytes != NULL && found.size == contents->size &&
                      memcmp(found.bytes, contents->bytes, found.size) == 0;
    free(found.bytes);
    return same;
}

static char folder[] = "files.XXXXXX";

int enter_new_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) != NULL ? chdir(folder) : -1;
}

int remove_that_folder(void **state)
{
    DIR *list = opendir(".");
    for (const struct dirent *entry = NULL; (entry = readdir(list)) != NULL;) {
        unlink(entry->d_name);
    }
    closedir(list);
    return release_all_contexts(state) + chdir("..") + rmdir(folder);
}
