/* What makes a file a frame that ParaView opens: a group in VTK's format, VTKHDF. */
#ifndef LIBHALO_HDF5_PICTURE_H
#define LIBHALO_HDF5_PICTURE_H

#include "session.h"

void hl_add_picture(hl_session *session, const hl_contents *contents, const halo_hdf5_desc *desc);

#endif
