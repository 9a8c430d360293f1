#include "field/field.h"

hl_restart *halo_private_restart(halo_field *field)
{
    return &field->restart;
}

void halo_private_begin_load(halo_field *field)
{
    hl_note_write(field, false);
}

void halo_private_end_load(halo_field *field, uint32_t sides, uint32_t valued_sides)
{
    for (int side = 0; side < 6; side++) {
        /* Zeros outdate the values that they replace, but yield to any that are loaded. */
        hl_wall_values *values = &field->history.walls[side];
        if (sides >> side & 1) {
            *values = (hl_wall_values){HL_OLD_WALLS, values->time + (values->time > 1)};
        }
    }
    hl_note_walls(field, valued_sides, HL_LOADED_WALLS);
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
