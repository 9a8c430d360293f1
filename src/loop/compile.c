/* Compiling a recorded step. The processes agree after each phase. */
#include "loop/loop.h"

/* Returns a hash of the findings, since processes that differ would not complete the same. */
static uint64_t find_read_results(const hl_step *step)
{
    uint64_t hash = 0;
    HL_EACH (hl_stage *const, stage, step->stages) {
        HL_EACH (const hl_use, use, (*stage)->uses) {
            hl_operand *operand = &step->operands.items[use->buffer];
            if (operand->reduction != NULL && use->contributes == HALO_OP_COPY) {
                operand->is_read = true;
                hash = hl_hash(hash, operand->reduction->number);
            }
        }
    }
    return hash;
}

/* A kernel on staggered points meets a physical ghost at its last, which must be fresh if it is
 * filled. The plan that fills it may be added after the kernel. */
static void find_read_fills(const hl_step *step)
{
    HL_EACH (hl_stage *const, stage, step->stages) {
        HL_EACH (hl_use, use, (*stage)->uses) {
            const bool meets_wall = use->ghosts == HL_GHOSTS_AS_THEY_ARE && !use->reads_around &&
                                    !hl_is_boundary_kernel(*stage);
            if (meets_wall && hl_is_filled(step, use->buffer)) {
                use->ghosts = HL_FRESH_GHOSTS;
            }
        }
    }
}

static halo_status derive(halo_loop *loop, hl_agreement *agreement)
{
    find_read_fills(&loop->step);
    agreement->hash = find_read_results(&loop->step);
    HL_TRY(HL_NEW(loop->compiled, 1));
    hl_schedule *schedule = &loop->compiled->schedule;
    schedule->step = &loop->step;
    HL_TRY(hl_derive(schedule));
    HL_EACH (hl_stage *const, stage, schedule->derived) {
        HL_EACH (const hl_use, use, (*stage)->uses) {
            agreement->hash = hl_hash(agreement->hash, use->field != NULL ? use->field->number : 0);
        }
    }
    return HALO_OK;
}

static halo_status make_schedule(halo_loop *loop, hl_agreement *agreement)
{
    hl_schedule *schedule = &loop->compiled->schedule;
    HL_TRY(hl_open_derived(loop));
    HL_TRY(hl_find_catch_ups(schedule));
    HL_TRY(hl_find_rims(schedule));
    HL_TRY(hl_open_derived(loop));
    HL_TRY(hl_choose_setting(loop));
    agreement->balance = loop->compiled->balance;
    agreement->hash = schedule->round_steps;
    agreement->votes = loop->compiled->setting.of[HL_STYLE] == HL_SLABS;
    return HALO_OK;
}

static halo_status make_lists(const halo_loop *loop, hl_agreement *agreement)
{
    hl_compiled *compiled = loop->compiled;
    HL_TRY(hl_apply_setting(loop, compiled->setting));
    agreement->balance = compiled->balance;
    HL_TRY(HL_NEW(compiled->versions, loop->step.operands.count));
    HL_EACH (const hl_operand, operand, loop->step.operands) {
        agreement->votes |= operand->field == NULL && operand->reduction == NULL;
    }
    return hl_describe(loop);
}

static halo_status compile(halo_loop *loop)
{
    static const char subject[] = "loop's schedule";
    halo_context *context = loop->grid->context;
    HL_EACH (hl_operand, operand, loop->step.operands) {
        operand->sharing = HL_OWN_MEMORY;
    }
    loop->step.aliases.count = 0;
    HL_TRY(hl_find_sharing(loop, true, &(bool){false}));
    hl_agreement derived = {.subject = subject};
    HL_TRY(hl_agree(context, derive(loop, &derived), &derived));
    hl_compiled *compiled = loop->compiled;
    compiled->next_channel = context->channels_created;
    context->channels_created += hl_count_channels(loop);

    hl_agreement slabs = {.subject = subject};
    HL_TRY(hl_agree(context, make_schedule(loop, &slabs), &slabs));
    /* Slabs change the messages, so all must take part. Without a sum that cannot be known. */
    if (compiled->setting.of[HL_STYLE] == HL_SLABS &&
        slabs.votes != context->bridge.process_count) {
        compiled->setting.of[HL_STYLE] = HL_SHELLS;
        compiled->choices[HL_STYLE].reason = "slabs do not suit all the processes";
    }

    hl_agreement buffers = {.subject = subject};
    HL_TRY(hl_agree(context, make_lists(loop, &buffers), &buffers));
    compiled->takes_buffers = buffers.votes > 0;
    return HALO_OK;
}

/* A process need not make an exchange that does not link it, so it may not know of the copies. */
static halo_status learn_of_copies(const halo_loop *loop, uint32_t family, bool *is_outdated)
{
    bool gets_copies = false;
    HL_EACH (const hl_operand, operand, loop->step.operands) {
        gets_copies |=
            operand->family == family && operand->field->refreshes != operand->known_refreshes;
    }
    HL_TRY(hl_agree_on_any(loop->grid->context, HALO_OK, "loop's fields", &gets_copies));
    loop->step.operands.items[family].gets_copies = gets_copies;
    *is_outdated |= gets_copies;
    return HALO_OK;
}

/* Takes in what plans and other loops have done, and notes if the lists assume otherwise. */
static halo_status learn_of_fields(const halo_loop *loop, bool *is_outdated)
{
    const hl_operand *operands = loop->step.operands.items;
    HL_EACH (hl_operand, operand, loop->step.operands) {
        if (operand->field != NULL && operand->field->has_own_copies != operand->has_own_copies) {
            *is_outdated = operand->has_own_copies = true;
        }
    }
    HL_EACH (hl_stage *const, stage, loop->step.stages) {
        HL_EACH (const hl_use, use, (*stage)->uses) {
            const uint32_t family = operands[use->buffer].family;
            if (use->exchange.reverse == HALO_OP_SUM && !operands[family].gets_copies) {
                HL_TRY(learn_of_copies(loop, family, is_outdated));
            }
        }
    }
    return HALO_OK;
}

halo_status hl_compile(halo_loop *loop)
{
    halo_status status = HALO_OK;
    bool is_outdated = false;
    /* New buffers outdate the lists only if they share memory that those take to be separate. A
     * process may change its buffers alone, so the others must ask even if they have no new ones.
     */
    if (loop->compiled != NULL && loop->compiled->takes_buffers) {
        status = hl_find_sharing(loop, loop->has_new_buffers, &is_outdated);
    }
    if (status == HALO_OK) {
        status = learn_of_fields(loop, &is_outdated);
    }
    if (is_outdated) {
        hl_drop_compiled(loop);
    }
    loop->has_new_buffers = false;
    if (status == HALO_OK && loop->compiled == NULL) {
        status = compile(loop);
    }
    if (status != HALO_OK) {
        hl_drop_compiled(loop);
    }
    return status;
}

void hl_drop_compiled(halo_loop *loop)
{
    hl_compiled *compiled = loop->compiled;
    if (compiled == NULL) {
        return;
    }
    hl_drop_graph(loop);
    HL_EACH (hl_stage *const, stage, compiled->schedule.derived) {
        hl_release_stage(*stage);
    }
    hl_schedule_free(&compiled->schedule);
    free(compiled->launchers.items);
    free(compiled->versions);
    free(compiled->description.items);
    HL_EACH (char *const, text, compiled->old_descriptions) {
        free(*text);
    }
    free(compiled->old_descriptions.items);
    free(compiled);
    loop->compiled = NULL;
}
