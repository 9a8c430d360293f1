#include "graph/step.h"

static void free_stage(hl_stage *stage)
{
    free(stage->uses.items);
    free(stage->kernel.shapes);
    free(stage->exchange.unsent);
}

void hl_step_free(hl_step *step)
{
    for (size_t s = 0; s < step->stages.count; s++) {
        free_stage(&step->stages.items[s]);
    }
    for (size_t e = 0; e < HL_OWN_EXCHANGES; e++) {
        free_stage(&step->own[e]);
    }
    HL_EACH (hl_stage, completion, step->completions) {
        free_stage(completion);
    }
    free(step->completions.items);
    free(step->stages.items);
    free(step->operands.items);
}

bool hl_stage_writes(const hl_stage *stage, uint32_t operand)
{
    HL_EACH (const hl_use, use, stage->uses) {
        if (use->operand == operand && use->writes) {
            return true;
        }
    }
    return false;
}

bool hl_stage_fills(const hl_stage *stage)
{
    HL_EACH (const hl_use, use, stage->uses) {
        if (use->filled_sides != 0) {
            return true;
        }
    }
    return false;
}

bool hl_kernel_is_staggered(const hl_step *step, const hl_stage *kernel, int axis)
{
    HL_EACH (const hl_use, use, kernel->uses) {
        if (use->writes && step->operands.items[use->operand].staggered[axis]) {
            return true;
        }
    }
    return false;
}

uint32_t hl_name_across(const hl_stage *stage, uint32_t operand)
{
    for (int end = 0; stage->kind == HL_SWAP && end < 2; end++) {
        if (stage->uses.items[end].operand == operand) {
            return stage->uses.items[1 - end].operand;
        }
    }
    return operand;
}

uint32_t hl_name_at_start(const hl_step *step, size_t position, uint32_t operand)
{
    while (position > 0) {
        operand = hl_name_across(&step->stages.items[--position], operand);
    }
    return operand;
}

bool hl_shares_memory(const hl_step *step, uint32_t operand, hl_sharing sharing)
{
    size_t position = 0;
    uint32_t name = operand;
    do {
        if (step->operands.items[name].sharing >= sharing) {
            return true;
        }
        name = hl_name_across(&step->stages.items[position], name);
        position = (position + 1) % step->stages.count;
    } while (position != 0 || name != operand);
    return false;
}

int64_t hl_clearance(const hl_partition *partition, const hl_box *box)
{
    for (uint32_t part = 0; part < partition->part_count; part++) {
        const hl_box block = hl_partition_block(partition, part);
        if (!hl_box_contains(&block, box)) {
            continue;
        }
        const uint32_t physical = hl_partition_physical_sides(partition, &block);
        int64_t least = INT64_MAX;
        for (int side = 0; side < 2 * (int)partition->dimensions; side++) {
            const int axis = side / 2;
            const int64_t cells = side % 2 == 0 ? box->low[axis] - block.low[axis]
                                                : block.high[axis] - box->high[axis];
            least = (physical >> side & 1) == 0 ? hl_min(least, cells) : least;
        }
        return least;
    }
    return 0;
}
