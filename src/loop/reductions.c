/* The reductions of a loop: their kinds, and a relay for each place where some complete. */
#include "loop/loop.h"

static halo_op contribution_of(const hl_user_kernel *kernel, const halo_reduction *reduction)
{
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (argument->reduction == reduction && hl_contribution(argument) != HALO_OP_COPY) {
            return hl_contribution(argument);
        }
    }
    return HALO_OP_COPY;
}

halo_op hl_contribution_in_loop(const halo_loop *loop, const halo_reduction *reduction)
{
    halo_op op = HALO_OP_COPY;
    HL_EACH (const hl_record, record, loop->records) {
        op = op != HALO_OP_COPY ? op : contribution_of(&record->kernel, reduction);
    }
    return op;
}

halo_status hl_check_contributions(const halo_loop *loop, const hl_user_kernel *kernel)
{
    for (uint32_t a = 0; a < kernel->arguments.count; a++) {
        const hl_argument *argument = &kernel->arguments.items[a];
        const halo_op op = hl_contribution(argument);
        if (op == HALO_OP_COPY) {
            continue;
        }
        const halo_op earlier = hl_contribution_in_loop(loop, argument->reduction);
        HL_REQUIRE(
            op == contribution_of(kernel, argument->reduction) &&
                (earlier == HALO_OP_COPY || earlier == op),
            "args[%u] contributes to a reduction that the loop already uses as another kind; "
            "create one for each sum, minimum and maximum",
            a);
        HL_REQUIRE(kernel->facts.sides == 0,
                   "args[%u] contributes to a reduction, but the ghosts that a kernel with sides "
                   "covers depend on the split; use a kernel with a box at the edge",
                   a);
        HL_REQUIRE(
            kernel->function == NULL,
            "args[%u] contributes to a reduction, but a function can only read a result; add "
            "a kernel after it that contributes what it has written",
            a);
    }
    return HALO_OK;
}

halo_status hl_open_relays(const halo_loop *loop, uint64_t *balance)
{
    halo_context *context = loop->grid->context;
    hl_schedule *schedule = loop->schedule;
    const hl_step *step = &schedule->step;
    const uint64_t first_number = context->channels_created;
    context->channels_created += step->completions.count * hl_relay_legs(context);
    HL_TRY(step->completions.count > 0 ? HL_NEW(schedule->relays, step->completions.count)
                                       : HALO_OK);
    for (size_t c = 0; c < step->completions.count; c++) {
        hl_relay *relay = &schedule->relays[c];
        HL_EACH (const hl_use, use, step->completions.items[c].uses) {
            HL_TRY(HL_PUSH(relay->reductions,
                           (hl_relayed){schedule->bindings.items[use->operand].own->reduction,
                                        use->contributes}));
        }
        HL_TRY(hl_relay_init(relay, context, first_number + c * hl_relay_legs(context)));
        *balance += relay->balance;
    }
    return HALO_OK;
}

void hl_close_relays(hl_schedule *schedule)
{
    for (size_t c = 0; schedule->relays != NULL && c < schedule->step.completions.count; c++) {
        hl_relay_free(&schedule->relays[c]);
    }
    free(schedule->relays);
}
