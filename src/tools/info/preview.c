/* How a grid would be cut, without a device. */
#include "info.h"

#include <inttypes.h>
#include <stdio.h>

void print_preview(const Preview *preview, bool json)
{
    halo_grid_info grid = {.struct_size = sizeof grid};
    halo_traffic traffic = {.struct_size = sizeof traffic};
    check(halo_grid_preview(&preview->grid, preview->part_count, preview->ghost_width,
                            preview->corners, &grid, &traffic));
    if (traffic.cells > UINT64_MAX / preview->element_size) {
        fail("the bytes that a part receives overflow 64 bits");
    }
    const uint64_t bytes = traffic.cells * preview->element_size;
    const double cells = (double)grid.size[0] * (double)grid.size[1] * (double)grid.size[2];
    const double imbalance = (double)grid.largest_block * preview->part_count / cells - 1;
    char size[EXTENT_TEXT];
    char split[EXTENT_TEXT];
    format_extent(size, grid.size, grid.dimensions);
    format_extent(split, (uint64_t[]){grid.split[0], grid.split[1], grid.split[2]},
                  grid.dimensions);
    if (json) {
        json_text("kind", "plan");
        json_text("size", size);
        json_integer("parts", preview->part_count);
        json_text("split", split);
        json_integer("smallest_block", grid.smallest_block);
        json_integer("largest_block", grid.largest_block);
        json_number("imbalance", imbalance);
        json_integer("messages", traffic.messages);
        json_integer("bytes", bytes);
        json_end();
        return;
    }
    printf("grid       %s cells of %u bytes, ghost width %u, %s\n", size, preview->element_size,
           preview->ghost_width, preview->corners ? "with corners" : "faces only");
    printf("split      %s\n", split);
    printf("blocks     %" PRIu64 " to %" PRIu64 " cells\n", grid.smallest_block,
           grid.largest_block);
    printf("imbalance  %.2f%% (the largest block over the mean)\n", 100 * imbalance);
    printf("messages   %" PRIu64 " per part and exchange, at most\n", traffic.messages);
    printf("bytes      %" PRIu64 " per part and exchange, at most\n", bytes);
}
