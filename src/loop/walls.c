/* Wall values and swaps.
 *
 * A swap takes the ghosts along. If the user has written wall values into `u` alone, every other
 * step would thus read the zeros that `next` started with. So a run first copies them to the fields
 * that `u` is swapped with, unless those were given values of their own. */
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
    target->history.given_walls |= sides;
    return HALO_OK;
}

static uint32_t walls_of(const halo_field *field, bool older_too)
{
    return field->history.given_walls | (older_too ? field->history.older_walls : 0);
}

static halo_status share(const hl_step *step, const hl_operand *source, bool older_too)
{
    const uint32_t given = walls_of(source->field, older_too);
    for (size_t o = 0; given != 0 && o < step->operands.count; o++) {
        const hl_operand *other = &step->operands.items[o];
        const uint32_t lacking =
            other->family == source->family ? given & ~walls_of(other->field, older_too) : 0;
        if (lacking != 0) {
            HL_TRY(copy_walls(source->field, other->field, lacking));
        }
    }
    return HALO_OK;
}

halo_status hl_share_walls(const halo_loop *loop)
{
    const hl_step *step = &loop->step;
    /* New values replace older ones, which then go to partners that have never had any. */
    for (int pass = 0; pass < 2; pass++) {
        HL_EACH (const hl_swap, swap, step->swaps) {
            HL_TRY(share(step, &step->operands.items[swap->a], pass == 1));
            HL_TRY(share(step, &step->operands.items[swap->b], pass == 1));
        }
    }
    HL_EACH (const hl_swap, swap, step->swaps) {
        hl_history *a = &step->operands.items[swap->a].field->history;
        hl_history *b = &step->operands.items[swap->b].field->history;
        a->older_walls |= a->given_walls;
        b->older_walls |= b->given_walls;
        a->given_walls = b->given_walls = 0;
        a->was_swapped = b->was_swapped = true;
    }
    return HALO_OK;
}
