/* Listing devices, and choosing among them. */
#ifndef LIBHALO_CONTEXT_SELECT_H
#define LIBHALO_CONTEXT_SELECT_H

#include "cl/device.h"

/* `selection` is as for halo_context_desc.select. */
halo_status hl_select_devices(const char *selection, hl_device_list *chosen);

#endif
