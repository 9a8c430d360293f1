#include "base/sized.h"
#include "context/processes.h"
#include "field/field.h"

halo_status hl_refuse_together(halo_context *context, const char *message)
{
    const halo_status status = HL_FAIL(HALO_ERROR_ARGUMENT, "%s", message);
    return context != NULL ? hl_agree(context, status, &(hl_agreement){.subject = "call"}) : status;
}

static halo_status build_grid(halo_grid **made, halo_context *context, const halo_grid_desc *desc)
{
    HL_TRY(HL_NEW(*made, 1));
    halo_grid *grid = *made;
    grid->references = 1;
    grid->context = hl_context_retain(context);
    HL_TRY(hl_partition_init(&grid->partition, desc, context->part_count));
    grid->hash = hl_partition_hash(&grid->partition);
    return HALO_OK;
}

halo_status halo_grid_create(halo_grid **grid, halo_context *context, const halo_grid_desc *desc)
{
    if (grid == NULL) {
        return hl_refuse_together(context, "grid is NULL");
    }
    *grid = NULL;
    HL_REQUIRE_POINTER(context);
    halo_status status = build_grid(grid, context, desc);
    hl_agreement agreement = {.subject = "grid", .hash = status == HALO_OK ? (*grid)->hash : 0};
    status = hl_agree(context, status, &agreement);
    if (status != HALO_OK) {
        halo_grid_destroy(*grid);
        *grid = NULL;
    }
    return status;
}

void halo_grid_destroy(halo_grid *grid)
{
    if (grid != NULL && --grid->references == 0) {
        hl_partition_free(&grid->partition);
        halo_context_destroy(grid->context);
        free(grid);
    }
}

halo_status halo_grid_get_info(const halo_grid *grid, halo_grid_info *info)
{
    HL_REQUIRE_POINTER(grid);
    const halo_grid_info ours = hl_partition_info(&grid->partition);
    return HL_WRITE_INFO(info, ours);
}

halo_status halo_grid_get_block(const halo_grid *grid, uint32_t part, halo_block_info *info)
{
    HL_REQUIRE_POINTER(grid);
    HL_REQUIRE(part < grid->partition.part_count, "part is %u, but there are %u parts", part,
               grid->partition.part_count);
    const hl_box block = hl_partition_block(&grid->partition, part);
    const halo_block_info ours = {.physical_sides =
                                      hl_partition_physical_sides(&grid->partition, &block),
                                  .cells = hl_box_export(&block)};
    return HL_WRITE_INFO(info, ours);
}
