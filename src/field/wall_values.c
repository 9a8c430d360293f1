/* Wall values and swaps.
 *
 * A swap takes the ghosts along. If the user has written wall values into `u` alone, every other
 * step would thus read the zeros that `next` started with. So a run first copies them to the fields
 * that `u` is swapped with, unless theirs were set at least as well. */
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
    /* Each side's edge, and then its walls at gaps. Those alone would leave corners to other sides.
     */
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

/* Loaded values yield to a partner's only if that was loaded too, and has been set since. */
static uint32_t sides_beside(const hl_history *own, const hl_history *partner, hl_wall_grade grade)
{
    return own->walls[grade] | (own->loaded_walls & ~partner->loaded_walls);
}

halo_status hl_pass_walls(const halo_field *source, halo_field *target, hl_wall_grade grade)
{
    const uint32_t lacking = sides_beside(&source->history, &target->history, grade) &
                             ~sides_beside(&target->history, &source->history, grade);
    if (lacking != 0) {
        HL_TRY(copy_walls(source, target, lacking));
        hl_note_walls(target, lacking, grade);
    }
    return HALO_OK;
}

halo_status halo_private_pass_walls(halo_field *const *fields, uint32_t count)
{
    hl_history before[HALO_MAX_FIELDS];
    halo_status status = HALO_OK;
    for (uint32_t f = 0; f < count; f++) {
        before[f] = fields[f]->history;
    }
    for (hl_wall_grade grade = 0; grade < HL_WALL_GRADES; grade++) {
        for (uint32_t pair = 0; pair < count * count && status == HALO_OK; pair++) {
            const halo_field *source = fields[pair / count];
            halo_field *target = fields[pair % count];
            if (source->history.family != 0 && source->history.family == target->history.family) {
                status = hl_pass_walls(source, target, grade);
            }
        }
    }
    /* The partners do not count as set, since the user may set the values anew before a run. */
    for (uint32_t f = 0; f < count; f++) {
        memcpy(fields[f]->history.walls, before[f].walls, sizeof before[f].walls);
    }
    return status;
}
