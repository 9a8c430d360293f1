/* The first state. No rank holds more than a slab of it at a time. */
#include "heat.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const int CHEQUERS = 8;

/* One axis's factor of the default state: a parabola, negative on every other chequer. */
static double profile(const halo_field_info *field, const halo_box *box, int axis, uint64_t index)
{
    const double cell = (double)box->origin[axis] + (double)index;
    const double place = (cell + 0.5) / (double)field->size[axis];
    const double height = 1 - 3 * (place - 0.5) * (place - 0.5);
    return (int)(place * CHEQUERS) % 2 == 0 ? height : -height;
}

static void invent(halo_field *u, const halo_field_info *field, halo_box box)
{
    void *values = example_allocate(box.size[0] * box.size[1] * box.size[2], field->element_size);
    for (uint64_t row = 0, i = 0; row < box.size[1] * box.size[2]; row++) {
        const double across =
            profile(field, &box, 1, row % box.size[1]) * profile(field, &box, 2, row / box.size[1]);
        for (uint64_t x = 0; x < box.size[0]; x++, i++) {
            const double product = profile(field, &box, 0, x) * across;
            const double value = product > 0 ? product : -0.25 * product;
            if (field->type == HALO_FLOAT64) {
                ((double *)values)[i] = value;
            } else {
                ((float *)values)[i] = (float)value;
            }
        }
    }
    CHECK(halo_field_write(u, &box, values));
    free(values);
}

/* The library copies a rank's own blocks out of the mapped file, so only those are read. */
void heat_read_state(halo_field *u, const char *path, uint64_t bytes)
{
    /* Opening a pipe would otherwise wait for a writer. */
    const int file = open(path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    REQUIRE(file >= 0 && fstat(file, &status) == 0, "cannot read '%s': %s", path, strerror(errno));
    REQUIRE(S_ISREG(status.st_mode), "cannot read '%s': it is not a regular file", path);
    REQUIRE((uint64_t)status.st_size == bytes,
            "'%s' has %" PRIu64 " bytes, but this --size and --type need %" PRIu64, path,
            (uint64_t)status.st_size, bytes);
    void *values = mmap(NULL, bytes, PROT_READ, MAP_SHARED, file, 0);
    REQUIRE(values != MAP_FAILED, "cannot read '%s': %s", path, strerror(errno));
    CHECK(halo_field_write(u, NULL, values));
    munmap(values, bytes);
    close(file);
}

void heat_invent_state(halo_field *u)
{
    halo_field_info field = {.struct_size = sizeof field};
    halo_context_info parts = {.struct_size = sizeof parts};
    CHECK(halo_field_get_info(u, &field));
    CHECK(halo_context_get_info(field.context, &parts));
    for (uint32_t part = 0; part < parts.local_part_count; part++) {
        halo_block_info block = {.struct_size = sizeof block};
        CHECK(halo_grid_get_block(field.grid, parts.first_part + part, &block));
        for (halo_box slab; example_take_slab(&block.cells, &slab);) {
            invent(u, &field, slab);
        }
    }
}
