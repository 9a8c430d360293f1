/* Finding a field's datasets and the scalars in a file, and seeing that they fit. */
#ifndef LIBHALO_HDF5_INSPECT_H
#define LIBHALO_HDF5_INSPECT_H

#include "conversion.h"

/* A region of a field, as a file has it. */
typedef struct {
    const hl_entry *entry;
    halo_box box;
    hid_t dataset;
    hl_conversion conversion;
} hl_source;

/* Opens the session's file. Returns whether libhalo wrote it. */
bool hl_open_file(hl_session *session, const char *path);

/* Returns whether the file has that region; it must have the points. What it opens is held. */
bool hl_open_source(hl_session *session, const hl_entry *entry, int region, hl_source *source);

/* Both return whether the file has the value, and otherwise leave it. */
bool hl_read_scalar(hl_session *session, halo_hdf5_scalar *scalar);
bool hl_read_checksum(hl_session *session, const hl_entry *entry, uint64_t *checksum);

#endif
