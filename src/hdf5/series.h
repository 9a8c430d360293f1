/* The list of a series' frames and their times: ParaView's "file series", in JSON. */
#ifndef LIBHALO_HDF5_SERIES_H
#define LIBHALO_HDF5_SERIES_H

#include "draft.h"

typedef struct {
    char path[HL_FILE_PATH_BYTES + 32], list_path[HL_FILE_PATH_BYTES + 32];
    uint64_t step;
    double time;
} hl_frame;

halo_status hl_frame_init(hl_frame *frame, const char *prefix, uint64_t step,
                          const halo_hdf5_scalar *scalars, uint32_t scalar_count);

/* Rewrites the list with this frame as its last. It keeps those of earlier steps, so a restart
 * goes on with the series. */
halo_status hl_frame_list(const hl_frame *frame);

#endif
