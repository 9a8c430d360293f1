/* Nested loops over two strided arrays at once. */
#ifndef LIBHALO_GEOMETRY_STRIDES_H
#define LIBHALO_GEOMETRY_STRIDES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t extent;
    int64_t stride[2];
} hl_strided_loop;

/* Visits the same elements in fewer loops, and returns how many. It drops loops of one pass, puts
 * the least stride[0] first, and joins loops that continue each other in both arrays: 8 passes of
 * stride 1 and 3 of stride 8 become 24 of stride 1. */
size_t hl_merge_loops(hl_strided_loop *loops, size_t count);

/* Whether some pass of the loops lies at `offset` in the first array, where no stride is negative.
 * If that takes long to tell, the answer is yes. It changes `loops`. */
bool hl_loops_may_reach(hl_strided_loop *loops, size_t count, int64_t offset);

#endif
