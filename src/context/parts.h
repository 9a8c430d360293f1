/* Giving each part a device, a cl_context and queues. */
#ifndef LIBHALO_CONTEXT_PARTS_H
#define LIBHALO_CONTEXT_PARTS_H

#include "context/context.h"

/* Fills context->parts and context->opencl_contexts. */
halo_status hl_create_parts(halo_context *context, const halo_context_desc *desc);

#endif
