/* Sets of bytes: a run, or the rows of a rectangular transfer. */
#ifndef HALO_CHECK_REGION_H
#define HALO_CHECK_REGION_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t start;
    size_t width, rows, slices;
    size_t row_pitch, slice_pitch;
} Region;

Region region_run(size_t start, size_t size);

/* Takes the arguments of the Rect calls, where a pitch of 0 means tightly packed. */
Region region_rect(const size_t *origin, const size_t *extent, size_t row_pitch,
                   size_t slice_pitch);

size_t region_size(const Region *region);

/* One past the last byte. */
size_t region_end(const Region *region);

bool regions_overlap(const Region *a, const Region *b);

/* May say no for a rectangle that does hold a different region. */
bool region_covers(const Region *outer, const Region *inner);

#endif
