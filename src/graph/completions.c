/* Each completion costs a trip between all parts. So there is one only where a result is needed,
 * and it takes along all the other reductions that are ready by then. */
#include "graph/completions.h"

/* The stage's use of a reduction as a contributor, or else as a reader; or NULL. */
static const hl_use *find_use(const hl_stage *stage, uint32_t operand, bool contributes)
{
    HL_EACH (const hl_use, use, stage->uses) {
        if (use->operand == operand && (use->contributes != HALO_OP_COPY) == contributes) {
            return use;
        }
    }
    return NULL;
}

/* The first stage from `position` on that uses the reduction, or the number of stages. */
static size_t next_user(const hl_step *step, size_t position, uint32_t operand)
{
    while (position < step->stages.count &&
           find_use(&step->stages.items[position], operand, true) == NULL &&
           find_use(&step->stages.items[position], operand, false) == NULL) {
        position++;
    }
    return position;
}

/* Whether the reduction gets no more contributions before its result is needed. */
static bool is_ready(const hl_step *step, size_t position, uint32_t operand)
{
    const size_t next = next_user(step, position, operand);
    return next == step->stages.count ||
           find_use(&step->stages.items[next], operand, false) != NULL;
}

/* `pending` holds, per operand, the kind of the contributions that await their completion. */
static halo_status complete_before(hl_step *step, size_t position, halo_op *pending)
{
    bool needed = false;
    for (uint32_t o = 0; o < step->operands.count; o++) {
        needed = needed || (pending[o] != HALO_OP_COPY && is_ready(step, position, o) &&
                            next_user(step, position, o) == position);
    }
    if (!needed) {
        return HALO_OK;
    }
    HL_TRY(HL_PUSH(step->completions, (hl_stage){.kind = HL_COMPLETION,
                                                 .name = "reductions",
                                                 .partition = step->partition,
                                                 .position = position}));
    hl_stage *completion = &step->completions.items[step->completions.count - 1];
    for (uint32_t o = 0; o < step->operands.count; o++) {
        if (pending[o] != HALO_OP_COPY && is_ready(step, position, o)) {
            HL_TRY(HL_PUSH(completion->uses,
                           (hl_use){.operand = o, .writes = true, .contributes = pending[o]}));
            pending[o] = HALO_OP_COPY;
        }
    }
    return HALO_OK;
}

static halo_status place(hl_step *step, halo_op *pending)
{
    for (size_t position = 0; position < step->stages.count; position++) {
        HL_EACH (const hl_use, use, step->stages.items[position].uses) {
            if (use->contributes != HALO_OP_COPY) {
                pending[use->operand] = use->contributes;
            }
        }
        HL_TRY(complete_before(step, position + 1, pending));
    }
    return HALO_OK;
}

halo_status hl_place_completions(hl_step *step)
{
    halo_op *pending = NULL;
    HL_TRY(HL_NEW(pending, step->operands.count));
    const halo_status status = place(step, pending);
    free(pending);
    return status;
}

const hl_stage *hl_completion_before(const hl_step *step, size_t position)
{
    HL_EACH (const hl_stage, completion, step->completions) {
        if (completion->position == position) {
            return completion;
        }
    }
    return NULL;
}

const hl_stage *hl_contributor(const hl_step *step, const hl_stage *completion, const hl_use *use)
{
    const hl_stage *kernel = &step->stages.items[completion->position - 1];
    while (find_use(kernel, use->operand, true) == NULL) {
        kernel--;
    }
    return kernel;
}
