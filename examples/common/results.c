/* Fields as raw arrays and as pictures. They pass through the ranks a slab at a time. */
#include "example.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SLAB_CELLS = 1 << 21,
    STRIP_HEIGHT = 64, /* Of a 1D grid's picture. */
    STOPS = 7
};

static uint64_t volume(const halo_box *box)
{
    return box->size[0] * box->size[1] * box->size[2];
}

bool example_take_slab(halo_box *rest, halo_box *slab)
{
    if (volume(rest) == 0) {
        return false;
    }
    const int axis = rest->size[2] > 1 ? 2 : rest->size[1] > 1 ? 1 : 0;
    const uint64_t layers = SLAB_CELLS / (volume(rest) / rest->size[axis]) + 1;
    *slab = *rest;
    slab->size[axis] = layers < rest->size[axis] ? layers : rest->size[axis];
    rest->origin[axis] += (int64_t)slab->size[axis];
    rest->size[axis] -= slab->size[axis];
    return true;
}

/* Each rank leaves zeros where it owns nothing, so the sum of the bits is the box. Free it. */
static void *gather(halo_field *field, const halo_field_info *info, const halo_box *box)
{
    const uint64_t words = (volume(box) * info->element_size + 7) / 8;
    const halo_slice slice = {sizeof slice, box, .component_count = 1};
    void *values = example_allocate(words, sizeof(uint64_t));
    CHECK(halo_field_read_slice(field, &slice, values));
    example_sum(info->context, values, (uint32_t)words);
    return values;
}

/* Rank 0 writes all, in order, as a FIFO needs. For many ranks a checkpoint is faster. */
void example_write_array(const char *path, halo_field *field)
{
    halo_field_info info = {.struct_size = sizeof info};
    CHECK(halo_field_get_info(field, &info));
    FILE *file = example_rank == 0 ? example_begin_output(path) : NULL;
    halo_box rest = {.size = {info.size[0], info.size[1], info.size[2]}}, slab;
    while (example_take_slab(&rest, &slab)) {
        void *values = gather(field, &info, &slab);
        REQUIRE(file == NULL || fwrite(values, volume(&slab) * info.element_size, 1, file) == 1,
                "cannot write '%s': %s", path, strerror(errno));
        free(values);
    }
    if (file != NULL) {
        example_end_output();
    }
}

#ifdef EXAMPLE_HAS_PNG

#include <png.h>

/* From black at the lowest value, through purple and orange, to pale yellow, as 0xRRGGBB. */
static const uint32_t stops[STOPS] = {0x05041a, 0x2e1266, 0x7d1f74, 0xc73a52,
                                      0xf2742a, 0xfcb93c, 0xfffbd0};

static void paint(uint8_t pixel[3], double share)
{
    const double position = share * (STOPS - 1);
    const int stop = (int)fmin(position, STOPS - 2);
    for (int colour = 0; colour < 3; colour++) {
        const int shift = 16 - 8 * colour;
        const double from = (stops[stop] >> shift) & 0xff;
        const double to = (stops[stop + 1] >> shift) & 0xff;
        pixel[colour] = (uint8_t)lround(from + (position - stop) * (to - from));
    }
}

/* The colours span the finite values, and others are green. A single row is repeated. */
static void write_png(const char *path, png_image *image, const float *values, uint64_t count)
{
    double low = INFINITY, high = -INFINITY;
    for (uint64_t i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            low = fmin(low, values[i]);
            high = fmax(high, values[i]);
        }
    }
    const uint64_t area = (uint64_t)image->width * image->height;
    uint8_t(*pixels)[3] = example_allocate(area, sizeof *pixels);
    for (uint64_t i = 0; i < area; i++) {
        const double value = values[i < count ? i : i % image->width];
        if (isfinite(value)) {
            paint(pixels[i], high > low ? (value - low) / (high - low) : 0.5);
        } else {
            pixels[i][1] = UINT8_MAX;
        }
    }
    FILE *file = example_begin_output(path);
    const png_int_32 upwards = -3 * (png_int_32)image->width;
    REQUIRE(png_image_write_to_stdio(image, file, 0, pixels, upwards, NULL) || ferror(file),
            "cannot write '%s': %s", path, image->message);
    example_end_output();
    free(pixels);
    printf("wrote %s\n", path);
}

void example_write_picture(const char *path, halo_field *field)
{
    halo_field_info info = {.struct_size = sizeof info};
    halo_grid_info grid = {.struct_size = sizeof grid};
    CHECK(halo_field_get_info(field, &info));
    CHECK(halo_grid_get_info(info.grid, &grid));
    halo_box rest = {{0, 0, (int64_t)(info.size[2] / 2)}, {info.size[0], info.size[1], 1}}, slab;
    float *plane = example_allocate(example_rank == 0 ? volume(&rest) : 0, sizeof *plane);
    uint64_t count = 0;
    while (example_take_slab(&rest, &slab)) {
        void *values = gather(field, &info, &slab);
        for (uint64_t i = 0; example_rank == 0 && i < volume(&slab); i++) {
            plane[count++] =
                info.type == HALO_FLOAT64 ? (float)((double *)values)[i] : ((float *)values)[i];
        }
        free(values);
    }
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)info.size[0],
                       .height = grid.dimensions == 1 ? STRIP_HEIGHT : (png_uint_32)info.size[1],
                       .format = PNG_FORMAT_RGB};
    if (example_rank == 0) {
        write_png(path, &image, plane, count);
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
