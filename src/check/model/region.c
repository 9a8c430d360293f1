#include "region.h"

#include <string.h>

Region region_run(size_t start, size_t size)
{
    return (Region){start, size, 1, 1, size, size};
}

Region region_rect(const size_t *origin, const size_t *extent, size_t row_pitch, size_t slice_pitch)
{
    row_pitch = row_pitch != 0 ? row_pitch : extent[0];
    slice_pitch = slice_pitch != 0 ? slice_pitch : extent[1] * row_pitch;
    const size_t start = origin[0] + origin[1] * row_pitch + origin[2] * slice_pitch;
    return (Region){start, extent[0], extent[1], extent[2], row_pitch, slice_pitch};
}

static size_t row_start(const Region *region, size_t row, size_t slice)
{
    return region->start + row * region->row_pitch + slice * region->slice_pitch;
}

size_t region_size(const Region *region)
{
    return region->width * region->rows * region->slices;
}

size_t region_end(const Region *region)
{
    return row_start(region, region->rows - 1, region->slices - 1) + region->width;
}

/* The first byte of the region at or after `from`, which must lie before its end. */
static size_t next_byte(const Region *region, size_t from)
{
    if (from <= region->start) {
        return region->start;
    }
    const size_t slice = (from - region->start) / region->slice_pitch;
    const size_t row = (from - row_start(region, 0, slice)) / region->row_pitch;
    if (row < region->rows && from - row_start(region, row, slice) < region->width) {
        return from;
    }
    return row + 1 < region->rows ? row_start(region, row + 1, slice)
                                  : row_start(region, 0, slice + 1);
}

bool regions_overlap(const Region *a, const Region *b)
{
    if (region_size(a) == 0 || region_size(b) == 0) {
        return false;
    }
    /* Each leaps to the other's next byte until they meet. */
    const size_t end = region_end(a) < region_end(b) ? region_end(a) : region_end(b);
    for (size_t at = a->start; at < end;) {
        const size_t in_b = next_byte(b, at);
        if (in_b == at) {
            return true;
        }
        at = in_b < end ? next_byte(a, in_b) : end;
    }
    return false;
}

bool region_covers(const Region *outer, const Region *inner)
{
    if (region_end(outer) - outer->start != region_size(outer)) {
        return memcmp(outer, inner, sizeof *outer) == 0;
    }
    return outer->start <= inner->start && region_end(inner) <= region_end(outer);
}
