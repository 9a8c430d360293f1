#include "field/field.h"

hl_restart *halo_private_restart(halo_field *field)
{
    return &field->restart;
}

uint32_t halo_private_wall_sides(const halo_field *field)
{
    return field->history.walls[HL_OLD_WALLS];
}

void halo_private_note_loaded_walls(halo_field *field, uint32_t sides)
{
    field->history.walls[HL_WHOLE_WALLS] = field->history.walls[HL_NEW_WALLS] = 0;
    field->history.walls[HL_OLD_WALLS] = field->history.loaded_walls = sides;
}

halo_status halo_private_gap_ghosts(const halo_field *field, uint32_t part,
                                    halo_status (*take)(void *user, uint32_t part,
                                                        const halo_box *box),
                                    void *user)
{
    const hl_stored_block share = hl_stored_block_of(field, part);
    hl_box_list ghosts = {0};
    halo_status status = hl_find_gap_ghosts(&field->grid->partition, &share, &ghosts);
    for (size_t i = 0; i < ghosts.count && status == HALO_OK; i++) {
        const halo_box box = hl_box_export(&ghosts.items[i]);
        status = take(user, part, &box);
    }
    free(ghosts.items);
    return status;
}
