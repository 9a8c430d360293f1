#include "base/sized.h"
#include "context/processes.h"
#include "field/field.h"

halo_status hl_refuse_together(halo_context *context, const char *message)
{
    const halo_status status = HL_FAIL(HALO_ERROR_ARGUMENT, "%s", message);
    return context != NULL ? hl_agree(context, status, &(hl_agreement){.subject = "call"}) : status;
}

static halo_status new_grid(halo_grid **made, halo_context *context, halo_grid *finest)
{
    HL_TRY(HL_NEW(*made, 1));
    **made = (halo_grid){.references = 1,
                         .context = hl_context_retain(context),
                         .finest = finest != NULL ? hl_grid_retain(finest) : *made};
    return HALO_OK;
}

/* `ancestry` tells a coarse grid from any other that is cut alike. */
static halo_status agree_on_grid(halo_grid **grid, halo_context *context, halo_status status,
                                 uint64_t ancestry)
{
    hl_agreement agreement = {.subject = "grid"};
    if (status == HALO_OK) {
        agreement.hash = (*grid)->hash = hl_hash(hl_partition_hash(&(*grid)->partition), ancestry);
    }
    status = hl_agree(context, status, &agreement);
    if (status != HALO_OK) {
        halo_grid_destroy(*grid);
        *grid = NULL;
    }
    return status;
}

halo_status halo_grid_create(halo_grid **grid, halo_context *context, const halo_grid_desc *desc)
{
    if (grid == NULL) {
        return hl_refuse_together(context, "grid is NULL");
    }
    *grid = NULL;
    HL_REQUIRE_POINTER(context);
    halo_status status = new_grid(grid, context, NULL);
    if (status == HALO_OK) {
        status = hl_partition_init(&(*grid)->partition, desc, context->part_count);
    }
    return agree_on_grid(grid, context, status, 0);
}

halo_status halo_grid_coarsen(halo_grid **coarse, halo_grid *fine, const uint32_t factor[3])
{
    if (coarse == NULL) {
        return hl_refuse_together(fine != NULL ? fine->context : NULL, "coarse is NULL");
    }
    *coarse = NULL;
    HL_REQUIRE_POINTER(fine);
    halo_status status = new_grid(coarse, fine->context, fine->finest);
    if (status == HALO_OK) {
        status = hl_partition_coarsen(&(*coarse)->partition, &fine->partition, factor);
    }
    HL_TRY(agree_on_grid(coarse, fine->context, status, hl_hash(fine->hash, fine->coarsenings)));
    fine->coarsenings++;
    return HALO_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): the finest grid holds no other */
void halo_grid_destroy(halo_grid *grid)
{
    if (grid != NULL && --grid->references == 0) {
        halo_grid_destroy(grid->finest != grid ? grid->finest : NULL);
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
