/* Public structs that start with their own size, and so can grow between releases. */
#ifndef LIBHALO_BASE_SIZED_H
#define LIBHALO_BASE_SIZED_H

#include "base/status.h"

/* The least size of each struct: up to the member that was last when it was first released. */
/* clang-format off */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it takes a type */
#define HL_UP_TO(type, member) type: offsetof(type, member) + sizeof((type *)NULL)->member
#define HL_LEAST_SIZE(value) _Generic((value), \
    HL_UP_TO(halo_block_info, cells), \
    HL_UP_TO(halo_bridge, release), \
    HL_UP_TO(halo_channel_desc, transport), \
    HL_UP_TO(halo_context_desc, bridge), \
    HL_UP_TO(halo_context_info, bridge), \
    HL_UP_TO(halo_exchange_info, description), \
    HL_UP_TO(halo_field_desc, storage), \
    HL_UP_TO(halo_field_info, context), \
    HL_UP_TO(halo_field_part_info, storage), \
    HL_UP_TO(halo_grid_desc, blocks), \
    HL_UP_TO(halo_grid_info, largest_block), \
    HL_UP_TO(halo_kernel_desc, options), \
    HL_UP_TO(halo_loop_desc, x_shell), \
    HL_UP_TO(halo_loop_info, deep_plan), \
    HL_UP_TO(halo_part_info, queue), \
    HL_UP_TO(halo_plan_desc, name), \
    HL_UP_TO(halo_snapshot_desc, device_bytes_per_part), \
    HL_UP_TO(halo_snapshot_info, host_bytes), \
    HL_UP_TO(halo_stats, exposed_seconds), \
    HL_UP_TO(halo_stop_desc, lag), \
    HL_UP_TO(halo_stop_info, result), \
    HL_UP_TO(halo_traffic, cells))
/* clang-format on */

/* Members that the caller's struct lacks read as zeros, and so does all of a NULL descriptor. */
halo_status hl_read_sized(void *ours, size_t size, size_t least, const void *theirs,
                          const char *name);

/* Writes no further than the caller's struct goes. */
halo_status hl_write_sized(void *theirs, const void *ours, size_t size, size_t least,
                           const char *name);

#define HL_READ_DESC(ours, theirs)                                                                 \
    hl_read_sized(&(ours), sizeof(ours), HL_LEAST_SIZE(ours), theirs, #theirs)
#define HL_WRITE_INFO(theirs, ours)                                                                \
    hl_write_sized(theirs, &(ours), sizeof(ours), HL_LEAST_SIZE(ours), #theirs)

#endif
