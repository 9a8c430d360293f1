/* What libhalo_hdf5 needs beyond the public API. The two libraries are always built together. */
#ifndef LIBHALO_FIELD_FOR_FILES_H
#define LIBHALO_FIELD_FOR_FILES_H

#include <halo/halo.h>

enum {
    HL_MOST_SERIES = 32
};

/* The last restart of a field. It is kept there so that it ends with the field. */
typedef struct {
    bool happened;
    uint64_t step;
    uint64_t series[HL_MOST_SERIES]; /* hashes of the series that have gone on from it */
    uint32_t series_count;
} hl_restart;

HALO_API hl_restart *halo_private_restart(halo_field *field);

/* A load has replaced the ghosts of `sides`, and only those of `valued_sides` count as set. */
HALO_API void halo_private_begin_load(halo_field *field);
HALO_API void halo_private_end_load(halo_field *field, uint32_t sides, uint32_t valued_sides);

/* Copies wall values among those of the fields that are swap partners, as the next run would. */
HALO_API halo_status halo_private_pass_walls(halo_field *const *fields, uint32_t count);

/* The ghosts without an owner that a part of any process stores, as disjoint boxes in global
 * indices that are not wrapped. It passes each to `take`. */
HALO_API halo_status halo_private_gap_ghosts(const halo_field *field, uint32_t part,
                                             halo_status (*take)(void *user, uint32_t part,
                                                                 const halo_box *box),
                                             void *user);

#define HL_OWNERS UINT32_MAX

/* With HL_OWNERS for `part`, these are halo_field_write() and halo_snapshot_create(). Otherwise
 * they cover whatever that part stores of the box, which is not wrapped. */
HALO_API halo_status halo_private_write(halo_field *field, uint32_t part, const halo_box *box,
                                        const void *values);
HALO_API halo_status halo_private_snapshot_create(halo_snapshot **snapshot, halo_field *field,
                                                  uint32_t part, const halo_snapshot_desc *desc);

#endif
