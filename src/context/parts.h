/* Giving each part a device, a cl_context and queues. */
#ifndef LIBHALO_CONTEXT_PARTS_H
#define LIBHALO_CONTEXT_PARTS_H

#include "context/context.h"

halo_status hl_check_parts_desc(const halo_context_desc *desc);

/* Fills context->parts and context->opencl_contexts, from the queues or devices that `desc` brings,
 * or else from those `selected`. */
halo_status hl_create_parts(halo_context *context, const halo_context_desc *desc,
                            const hl_device_list *selected);

#endif
