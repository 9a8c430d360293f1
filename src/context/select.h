/* Listing and describing the devices, and finding those of this process. */
#ifndef LIBHALO_CONTEXT_SELECT_H
#define LIBHALO_CONTEXT_SELECT_H

#include "cl/device.h"

/* Lists this process's share of the devices that `desc` selects: none, if it brings its own. The
 * processes of a node do this together, so call it even if `status` is a failure already. */
halo_status hl_select_devices(halo_status status, const halo_context_desc *desc,
                              const halo_bridge *bridge, hl_device_list *devices);

#endif
