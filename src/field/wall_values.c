/* Wall values and swaps.
 *
 * A swap takes the ghosts along. If the user has written wall values into `u` alone, every other
 * step would thus read the zeros that `next` started with. So a run first copies them to the fields
 * that `u` is swapped with, unless theirs were set at least as well. The best come last, and so
 * remain. */
#include "field/batch.h"

/* Slots of the batch. */
enum {
    SOURCE,
    TARGET
};

static halo_status copy_on_part(hl_batch *batch, const halo_field *field, const halo_field *target,
                                uint32_t sides, hl_wall_list *walls)
{
    const hl_partition *partition = &field->grid->partition;
    const uint32_t local = batch->part->local;
    const hl_stored_block share = hl_stored_block_of(field, batch->part->number);
    const cl_mem buffers[] = {field->buffers[local], target->buffers[local]};
    HL_TRY(hl_queue_enter(&batch->part->compute, NULL));
    /* Each side's edge, then its walls at gaps, which alone would leave corners to other sides. */
    for (int turn = 0; turn < 12 && hl_box_volume(&share.block) > 0; turn++) {
        const int side = turn % 6;
        const bool at_gaps = turn >= 6;
        if ((sides >> side & 1) == 0 || (at_gaps && !hl_partition_has_gaps(partition))) {
            continue;
        }
        HL_TRY(hl_find_walls(partition, &share, side, at_gaps, walls));
        HL_EACH (const hl_wall, wall, *walls) {
            const hl_box ghosts = hl_box_relative(&wall->ghosts, field->layouts[local].origin);
            hl_move move = hl_move_of(field, &ghosts, field->components);
            move.source = hl_field_view(field, local, SOURCE, ghosts.low, 0);
            move.target = hl_field_view(field, local, TARGET, ghosts.low, 0);
            HL_TRY(hl_batch_add(batch, &move));
        }
        hl_batch_fence(batch); /* two sides share their corners */
    }
    HL_TRY(hl_batch_finish(batch));
    HL_TRY(hl_batch_run(batch, buffers, (hl_label){"fill", target->name}, NULL));
    return hl_queue_leave(&batch->part->compute, NULL);
}

static halo_status copy_walls(const halo_field *source, halo_field *target, uint32_t sides)
{
    halo_context *context = source->grid->context;
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_batch batch = {.part = &context->parts[i]};
        hl_wall_list walls = {0};
        const halo_status status = copy_on_part(&batch, source, target, sides, &walls);
        hl_batch_free(&batch);
        free(walls.items);
        HL_TRY(status);
    }
    hl_note_write(target, target->history.ghosts_are_stale);
    return HALO_OK;
}

static bool is_better(hl_wall_values source, hl_wall_values target)
{
    if (target.grade >= HL_NEW_WALLS) {
        return source.grade > target.grade;
    }
    const bool both_loaded = source.grade == HL_LOADED_WALLS && target.grade == HL_LOADED_WALLS;
    return source.time > target.time && !both_loaded;
}

halo_status hl_pass_walls(const halo_field *source, halo_field *target, hl_wall_grade grade)
{
    uint32_t sides = 0;
    for (int side = 0; side < 6; side++) {
        const hl_wall_values values = source->history.walls[side];
        if (values.grade == grade && is_better(values, target->history.walls[side])) {
            sides |= 1U << side;
        }
    }
    return sides != 0 ? copy_walls(source, target, sides) : HALO_OK;
}

halo_status halo_private_pass_walls(halo_field *const *fields, uint32_t count)
{
    for (hl_wall_grade grade = 0; grade < HL_WALL_GRADES; grade++) {
        for (uint32_t s = 0; s < count; s++) {
            for (uint32_t t = 0; t < count && fields[s]->family != 0; t++) {
                if (fields[t]->family == fields[s]->family) {
                    HL_TRY(hl_pass_walls(fields[s], fields[t], grade));
                }
            }
        }
    }
    return HALO_OK;
}
