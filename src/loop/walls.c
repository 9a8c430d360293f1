/* Wall values and swaps.
 *
 * A swap takes the ghosts along. If the user has written wall values into `u` alone, every other
 * step would thus read the zeros that `next` started with. So a run first copies them to the fields
 * that `u` is swapped with, unless theirs were set at least as well. */
#include "loop/loop.h"

/* Slots of the batch. */
enum {
    SOURCE,
    TARGET
};

static halo_status copy_on_part(hl_batch *batch, const halo_field *field, const halo_field *target,
                                uint32_t sides, hl_wall_list *walls)
{
    const uint32_t local = batch->part->local;
    const hl_stored_block share = hl_stored_block_of(field, batch->part->number);
    const cl_mem buffers[] = {field->buffers[local], target->buffers[local]};
    HL_TRY(hl_queue_enter(&batch->part->compute, NULL));
    for (int side = 0; side < 6 && hl_box_volume(&share.block) > 0; side++) {
        if ((sides >> side & 1) == 0) {
            continue;
        }
        HL_TRY(hl_find_walls(&field->grid->partition, &share, side, true, walls));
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

static halo_status share(const hl_step *step, const hl_operand *source, hl_wall_grade grade)
{
    const uint32_t given = source->field->history.walls[grade];
    for (size_t o = 0; given != 0 && o < step->operands.count; o++) {
        const hl_operand *other = &step->operands.items[o];
        const uint32_t lacking =
            other->family == source->family ? given & ~other->field->history.walls[grade] : 0;
        if (lacking != 0) {
            HL_TRY(copy_walls(source->field, other->field, lacking));
            hl_note_walls(other->field, lacking, grade);
        }
    }
    return HALO_OK;
}

static void note_swapped(hl_history *history)
{
    history->walls[HL_WHOLE_WALLS] = history->walls[HL_NEW_WALLS] = 0;
    history->was_swapped = true;
}

halo_status hl_share_walls(const halo_loop *loop)
{
    const hl_step *step = &loop->step;
    for (hl_wall_grade grade = 0; grade < HL_WALL_GRADES; grade++) {
        HL_EACH (const hl_pair, swap, step->swaps) {
            HL_TRY(share(step, &step->operands.items[swap->a], grade));
            HL_TRY(share(step, &step->operands.items[swap->b], grade));
        }
    }
    HL_EACH (const hl_pair, swap, step->swaps) {
        note_swapped(&step->operands.items[swap->a].field->history);
        note_swapped(&step->operands.items[swap->b].field->history);
    }
    return HALO_OK;
}
