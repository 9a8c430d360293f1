/* Turning completed events into the trace and the transfer times. */
#ifndef LIBHALO_CONTEXT_PROFILE_H
#define LIBHALO_CONTEXT_PROFILE_H

#include "context/context.h"

/* Leaves context->profile NULL unless the descriptor or the environment asks for one. */
halo_status hl_profile_create(halo_context *context, const halo_context_desc *desc);

/* Starts to observe the parts, once they are numbered. */
void hl_profile_start(halo_context *context);
void hl_profile_destroy(halo_context *context);

/* Times an exchange on a part. `packed` starts it, and the waits now pending on the compute queue
 * end it. It was hidden until `idle`, when that queue had nothing else to do. */
halo_status hl_profile_exchange(hl_profile *profile, hl_part *part, cl_event packed, cl_event idle);

/* Waits for the commands so far, and writes them to the trace, if there is one. */
void hl_flush_trace(halo_context *context);

/* The same, and it also reports a failed write, once. A public call that has waited for the devices
 * ends with this, since the program may never destroy its context. It does not fail the context. */
halo_status hl_publish_trace(halo_context *context);

/* Waits for the exchanges timed so far, and adds their hidden and exposed times to `stats`. */
void hl_profile_add_times(halo_context *context, halo_stats *stats);

#endif
