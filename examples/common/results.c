/* Fields as raw arrays and as pictures. They pass through the ranks a slab at a time. */
#include "example.h"

#include <math.h>

static uint64_t volume(const halo_box *box)
{
    return box->size[0] * box->size[1] * box->size[2];
}

bool example_take_slab(halo_box *rest, halo_box *slab)
{
    const uint64_t slab_cells = 1 << 21;
    if (volume(rest) == 0) {
        return false;
    }
    const int axis = rest->size[2] > 1 ? 2 : rest->size[1] > 1 ? 1 : 0;
    const uint64_t layers = slab_cells / (volume(rest) / rest->size[axis]) + 1;
    *slab = *rest;
    slab->size[axis] = layers < rest->size[axis] ? layers : rest->size[axis];
    rest->origin[axis] += (int64_t)slab->size[axis];
    rest->size[axis] -= slab->size[axis];
    return true;
}

/* Writes the field, or its middle plane, to rank 0's `file`: in order, as a FIFO needs. Each rank
 * leaves zeros where it owns nothing, so the sum of their bits is the values. */
static halo_field_info pour(halo_field *field, bool one_plane, FILE *file, const char *path)
{
    halo_field_info info = {.struct_size = sizeof info};
    CHECK(halo_field_get_info(field, &info));
    halo_box rest = {{0, 0, one_plane ? (int64_t)info.size[2] / 2 : 0},
                     {info.size[0], info.size[1], one_plane ? 1 : info.size[2]}};
    for (halo_box slab; example_take_slab(&rest, &slab);) {
        const uint64_t bytes = volume(&slab) * info.element_size, words = (bytes + 7) / 8;
        const halo_slice slice = {sizeof slice, &slab, .component_count = 1};
        uint64_t *values = example_allocate(words, sizeof *values);
        CHECK(halo_field_read_slice(field, &slice, values));
        example_sum(info.context, values, (uint32_t)words);
        REQUIRE(example_rank > 0 || fwrite(values, bytes, 1, file) == 1, "cannot write '%s': %s",
                path, strerror(errno));
        free(values);
    }
    return info;
}

void example_write_array(const char *path, halo_field *field)
{
    pour(field, false, example_rank == 0 ? example_begin_output(path) : NULL, path);
    if (example_rank == 0) {
        example_end_output();
    }
}

#ifdef EXAMPLE_HAS_PNG
#include <png.h>

/* From black at the lowest value, through purple and orange, to pale yellow. */
static const uint8_t stops[][3] = {{5, 4, 26},     {46, 18, 102},  {125, 31, 116}, {199, 58, 82},
                                   {242, 116, 42}, {252, 185, 60}, {255, 251, 208}};

static void paint(uint8_t pixel[3], double share)
{
    const uint32_t spans = COUNT_OF(stops) - 1, span = (uint32_t)fmin(share * spans, spans - 1);
    for (int colour = 0; colour < 3; colour++) {
        const double from = stops[span][colour], to = stops[span + 1][colour];
        pixel[colour] = (uint8_t)lround(from + (share * spans - span) * (to - from));
    }
}

static float value_at(const void *values, halo_type type, uint64_t i)
{
    return type == HALO_FLOAT64 ? (float)((const double *)values)[i] : ((const float *)values)[i];
}

/* The colours span the finite values, and others are green. A 1D grid's row is repeated. */
static void write_png(const char *path, const halo_field_info *field, const void *values)
{
    const uint32_t strip_height = 64;
    halo_grid_info grid = {.struct_size = sizeof grid};
    CHECK(halo_grid_get_info(field->grid, &grid));
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (uint32_t)field->size[0],
                       .height = grid.dimensions == 1 ? strip_height : (uint32_t)field->size[1],
                       .format = PNG_FORMAT_RGB};
    const uint64_t count = field->size[0] * field->size[1], area = field->size[0] * image.height;
    double low = INFINITY, high = -INFINITY;
    for (uint64_t i = 0; i < count; i++) {
        const double value = value_at(values, field->type, i);
        low = isfinite(value) ? fmin(low, value) : low;
        high = isfinite(value) ? fmax(high, value) : high;
    }
    uint8_t(*pixels)[3] = example_allocate(area, sizeof *pixels);
    for (uint64_t i = 0; i < area; i++) {
        const double value = value_at(values, field->type, i % count);
        if (isfinite(value)) {
            paint(pixels[i], high > low ? (value - low) / (high - low) : 0.5);
        } else {
            pixels[i][1] = UINT8_MAX;
        }
    }
    FILE *file = example_begin_output(path);
    const png_int_32 upwards = -3 * (png_int_32)image.width;
    REQUIRE(png_image_write_to_stdio(&image, file, 0, pixels, upwards, NULL) || ferror(file),
            "cannot write '%s': %s", path, image.message);
    example_end_output();
    free(pixels);
    printf("wrote %s\n", path);
}

void example_write_picture(const char *path, halo_field *field)
{
    char *plane = NULL;
    size_t bytes;
    FILE *memory = open_memstream(&plane, &bytes);
    REQUIRE(memory != NULL, "out of host memory for '%s'", path);
    const halo_field_info info = pour(field, true, memory, path);
    REQUIRE(fclose(memory) == 0, "out of host memory for '%s'", path);
    if (example_rank == 0) {
        write_png(path, &info, plane);
    }
    free(plane);
}
#else
void example_write_picture(const char *path, halo_field *field)
{
    (void)field;
    printf("%s not written: this program was built without libpng\n", path);
}
#endif
