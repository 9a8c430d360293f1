/* All that a loop assumes of a machine before it has timed anything. The figures are a GPU's,
 * rounded from docs/performance.md, and only their ratios matter. None can change a result. */
#ifndef LIBHALO_GRAPH_COSTS_H
#define LIBHALO_GRAPH_COSTS_H

#include <stdint.h>

static const struct {
    /* Times are given as the bytes of memory that kernels stream meanwhile. */
    uint64_t launch;
    uint64_t trip, trip_per_byte; /* of a message, to the host and back */

    /* The least thickness of a shell normal to x. A GPU moves whole cache lines, and DRAM serves
     * longer runs faster, which pays where rows are long enough to leave a wide interior. */
    int64_t cpu_x_shell_bytes, x_shell_bytes, thick_x_shell_bytes, long_row_bytes;

    /* Errands slow each work-group a little. Up to so many cells, that costs less than a launch. */
    uint64_t most_errand_cells;
    /* Work-groups are slow to move a face normal to x, or wide ghosts in host memory. More such
     * values are left to the plan's own launch. */
    int64_t most_slow_values;

    /* Fewer cells than the first cannot fill a GPU with tiles. More are worth a build of their own,
     * since only constant strides let loads be widened. From the second on, tiles are deeper,
     * and from the third on the fields outgrow the cache. */
    uint64_t least_tiled_cells, large_cells, streaming_cells;
    /* That a kernel moves: up to the first for a row of a tile, the tile gets a second row. Beyond
     * the second for one cell, there is no tile. */
    uint64_t light_row_bytes, heavy_cell_bytes;
    int64_t least_summing_groups, most_repeats;
} hl_costs = {.launch = 18000000,
              .trip = 60000000,
              .trip_per_byte = 120,
              .cpu_x_shell_bytes = 64,
              .x_shell_bytes = 128,
              .thick_x_shell_bytes = 512,
              .long_row_bytes = 3072,
              .most_errand_cells = 1 << 24,
              .most_slow_values = 6000,
              .least_tiled_cells = 1 << 18,
              .large_cells = 1 << 21,
              .streaming_cells = 1 << 23,
              .light_row_bytes = 64,
              .heavy_cell_bytes = 56,
              .least_summing_groups = 2048,
              .most_repeats = 16};

#endif
