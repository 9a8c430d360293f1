/* Turning the elements that a file stores into those of a field or scalar. */
#ifndef LIBHALO_HDF5_CONVERSION_H
#define LIBHALO_HDF5_CONVERSION_H

#include "session.h"

typedef struct {
    hid_t stored, wanted;
    size_t widest; /* the most bytes that an element takes on the way */
} hl_conversion;

/* Fails the session if elements of the type `stored` cannot become a `type` of `size` bytes. What
 * it opens is held. */
hl_conversion hl_conversion_to(hl_session *session, hid_t stored, halo_type type, size_t size);

/* Converts in place. Floats are rounded to the nearest, and an integer must keep its value. Returns
 * whether all is well. */
bool hl_convert(hl_session *session, const hl_conversion *conversion, size_t count, void *values);

#endif
