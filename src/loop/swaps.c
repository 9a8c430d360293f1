/* What a loop's swaps mean for the fields' wall values: see field/wall_values.c. */
#include "loop/loop.h"

void hl_name_family(const hl_step *step, hl_pair swap)
{
    const hl_operand *a = &step->operands.items[swap.a];
    const uint64_t known =
        a->field->family != 0 ? a->field->family : step->operands.items[swap.b].field->family;
    const uint64_t name = known != 0 ? known : 1 + a->field->number;
    HL_EACH (const hl_operand, operand, step->operands) {
        if (operand->family == a->family) {
            operand->field->family = name;
        }
    }
}

/* The partners' values are then as new as the newest of them, until the user sets any. */
static void settle_walls(const hl_step *step)
{
    for (int pass = 0; pass < 2; pass++) {
        HL_EACH (const hl_operand, operand, step->operands) {
            for (int side = 0; side < 6 && operand->is_swapped; side++) {
                hl_history *history = &operand->field->history;
                hl_wall_values *first =
                    &step->operands.items[operand->family].field->history.walls[side];
                if (history->walls[side].time > first->time) {
                    first->time = history->walls[side].time;
                }
                history->walls[side] = (hl_wall_values){HL_OLD_WALLS, first->time};
                history->was_swapped = true;
            }
        }
    }
}

static bool has_values(const hl_operand *operand, hl_wall_grade grade)
{
    for (int side = 0; side < 6 && operand->is_swapped; side++) {
        const hl_wall_values values = operand->field->history.walls[side];
        if (values.time > 0 && values.grade == grade) {
            return true;
        }
    }
    return false;
}

halo_status hl_share_walls(const hl_step *step)
{
    for (hl_wall_grade grade = 0; grade < HL_WALL_GRADES; grade++) {
        HL_EACH (const hl_operand, source, step->operands) {
            if (!has_values(source, grade)) {
                continue;
            }
            HL_EACH (const hl_operand, target, step->operands) {
                if (target->family == source->family) {
                    HL_TRY(hl_pass_walls(source->field, target->field, grade));
                }
            }
        }
    }
    settle_walls(step);
    return HALO_OK;
}
