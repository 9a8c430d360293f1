// Fills descriptors in the way that docs/install.md shows for C++, which must draw no warning.
#include <halo/halo.h>

#include <stdexcept>

template <class Struct> static Struct sized()
{
    Struct zeroed{};
    zeroed.struct_size = sizeof zeroed;
    return zeroed;
}

static void check(halo_status status)
{
    if (status != HALO_OK) {
        throw std::runtime_error(halo_last_error());
    }
}

int main()
{
    auto parts = sized<halo_context_desc>();
    parts.part_count = 2;
    halo_context *context;
    check(halo_context_create(&context, &parts));

    halo_grid *grid;
    auto line = sized<halo_grid_desc>();
    line.size[0] = 100;
    check(halo_grid_create(&grid, context, &line));

    auto block = sized<halo_block_info>();
    check(halo_grid_get_block(grid, 1, &block));
    halo_grid_destroy(grid);
    halo_context_destroy(context);
    return block.cells.origin[0] == 50 && block.cells.size[0] == 50 ? 0 : 1;
}
