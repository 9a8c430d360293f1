/** @file
 * Include <halo/halo.h>, which states the rules for all functions. */
#ifndef LIBHALO_HOST_H
#define LIBHALO_HOST_H

#include "field.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup host Host arrays
 * Moving a field's values to and from the host.
 * @{ */

/**
 * Scatters `values` to the points of `box`, in global indices; NULL means the whole field. The
 * array is dense, with components fastest, then x, y and z. Only points that this process owns are
 * written, and no ghost, so it is not collective. Runs after the work enqueued so far, and blocks
 * until it is done. The box must lie within the field's points.
 */
HALO_API halo_status halo_field_write(halo_field *field, const halo_box *box, const void *values);

/** Gathers into `values` what halo_field_write() would scatter, and leaves the rest. Blocks. */
HALO_API halo_status halo_field_read(halo_field *field, const halo_box *box, void *values);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
