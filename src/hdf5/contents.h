/* What a file holds of each field. docs/files.md describes the format. Nothing here calls HDF5. */
#ifndef LIBHALO_HDF5_CONTENTS_H
#define LIBHALO_HDF5_CONTENTS_H

#include "failure.h"

enum {
    HL_FORMAT_VERSION = 1,
    HL_NAME_BYTES = 1024,                   /* of a field or scalar, with the null */
    HL_PATH_BYTES = 2 * HL_NAME_BYTES + 32, /* of anything in a file */
    /* A field is stored as regions: its points, and then the physical ghosts of each side. */
    HL_POINTS = 0,
    HL_REGIONS = 7,
    HL_CHECKSUM = HL_REGIONS /* is a dataset too */
};

typedef struct {
    char name[HL_NAME_BYTES];
    halo_field *field;
    halo_field_info info;
    halo_grid_info grid;
    uint64_t point_bytes;
    halo_box all;                 /* its points and physical ghosts */
    halo_box regions[HL_REGIONS]; /* they share that out; some may be empty */
} hl_entry;

typedef struct {
    hl_team team;
    hl_entry *entries; /* free them */
    uint32_t count;
    uint64_t hash;
} hl_contents;

/* Checks and copies the caller's list. It is collective if the first field is there. */
halo_status hl_contents_init(hl_contents *contents, const halo_hdf5_field *fields, uint32_t count);
halo_status hl_check_scalars(const halo_hdf5_scalar *scalars, uint32_t count);

/* Where a region or the checksum lies in the file. */
void hl_dataset_path(char path[HL_PATH_BYTES], const hl_entry *entry, int dataset);

/* What a local part stores of a region is within this box, which is not wrapped. */
halo_box hl_reach_of_part(const hl_contents *contents, const hl_entry *entry, int region,
                          uint32_t local_part);

uint64_t hl_points_in(const halo_box *box);
halo_box hl_common_box(const halo_box *a, const halo_box *b);

/* Cuts a box of several points in two, across its slowest axis. */
void hl_halve_box(const halo_box *box, halo_box halves[2]);

/* A box within a region lies in its dataset in runs. Returns the bytes of one. */
uint64_t hl_run_bytes(const halo_box *box, const halo_box *region, uint64_t point_bytes);

/* Where in the dataset the run lies that starts `offset` bytes into the box's own array. */
uint64_t hl_run_place(const halo_box *box, const halo_box *region, uint64_t point_bytes,
                      uint64_t offset);

/* What the bytes at `place` in a dataset add to its checksum. Shares add up however it is cut. */
uint64_t hl_checksum(const unsigned char *data, uint64_t bytes, uint64_t place);

/* A file never holds a checksum of 0, or one that was wiped along with its data would pass. */
static inline uint64_t hl_stored_checksum(uint64_t sum)
{
    return sum != 0 ? sum : UINT64_MAX;
}

#endif
