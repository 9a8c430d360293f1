/* What the staged and bridged transports share: buffers, pinned memory, reads and writes. */
#ifndef LIBHALO_TRANSPORT_STAGING_H
#define LIBHALO_TRANSPORT_STAGING_H

#include "transport/route.h"

/* One read or write. */
typedef struct {
    hl_part *part;
    cl_mem buffer;
    uint64_t offset, bytes;
    unsigned char *host;
    cl_event done;
    bool follows_another; /* an earlier piece on its queue has waited for the ready event */
} hl_piece;

typedef struct {
    HL_LIST(hl_pinned) pinned;
    unsigned char **out_host, **in_host; /* indexed like the channel's links */
    uint64_t spare_bytes; /* pinned memory to leave free after each message; set it before init */
} hl_staging;

/* Gives every local end its device memory and every outgoing one pinned memory, and the incoming
 * ones too if `pin_incoming`. Where the channel allows, a part's ends lie one after another. */
halo_status hl_staging_init(hl_staging *staging, hl_route *route, bool pin_incoming);
void hl_staging_free(hl_staging *staging);

/* Both commands wait for the part's ready event. A write sets `done` only if `with_event`. */
halo_status hl_piece_read(const hl_route *route, hl_piece *piece);
halo_status hl_piece_write(const hl_route *route, hl_piece *piece, bool with_event);

#endif
