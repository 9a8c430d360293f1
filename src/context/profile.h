/* Turning completed events into the trace and the transfer times. */
#ifndef LIBHALO_CONTEXT_PROFILE_H
#define LIBHALO_CONTEXT_PROFILE_H

#include "context/context.h"

/* Leaves context->profile NULL unless the descriptor or the environment asks for one. */
halo_status hl_profile_create(halo_context *context, const halo_context_desc *desc);
void hl_profile_name_tracks(halo_context *context);
void hl_profile_destroy(halo_context *context);

bool hl_profile_traces(const hl_queue *queue);
halo_status hl_profile_command(hl_queue *queue, cl_event event, hl_label label);
void hl_profile_host_span(halo_context *context, int64_t start, int64_t end, hl_label label);

/* Times an exchange on a part. `packed` starts it, and the waits now pending on the compute queue
 * end it. It was hidden until `idle`, when that queue had nothing else to do. */
halo_status hl_profile_exchange(hl_part *part, cl_event packed, cl_event idle);

/* Takes in the events that are complete, or all of them. */
void hl_profile_collect(halo_context *context, bool wait);

#endif
