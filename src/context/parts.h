/* Giving each part a device, a cl_context and queues. */
#ifndef LIBHALO_CONTEXT_PARTS_H
#define LIBHALO_CONTEXT_PARTS_H

#include "context/context.h"

halo_status hl_check_parts_desc(const halo_context_desc *desc);

/* Unless `desc` brings devices or queues, it gives it this process's share of those that it
 * selects, in `room`. The processes of a node do this together, so call it even if `status` is a
 * failure already. */
halo_status hl_select_devices(halo_status status, halo_context_desc *desc,
                              const halo_bridge *bridge, cl_device_id room[HALO_MAX_LOCAL_PARTS]);

/* Fills context->parts and context->opencl_contexts, from the queues or devices of `desc`. */
halo_status hl_create_parts(halo_context *context, const halo_context_desc *desc);

#endif
