/* Recording a step. */
#include "loop/loop.h"

#include "base/sized.h"
#include "base/system.h"

static halo_status build_loop(halo_loop **made, halo_grid *grid, const halo_loop_desc *desc)
{
    HL_REQUIRE_POINTER(grid);
    halo_context *context = grid->context;
    halo_loop_desc given;
    HL_TRY(HL_READ_DESC(given, desc));
    HL_REQUIRE_LIMIT("exchange_every", given.exchange_every, HALO_MAX_GHOST_WIDTH);
    HL_REQUIRE((uint32_t)given.threads <= HALO_THREADS_ON,
               "threads is %d, which is no halo_threads", (int)given.threads);
    bool all_strict = false;
    HL_TRY(hl_environment_flag("HALO_STRICT", &all_strict));
    given.strict = given.strict || all_strict;
    HL_TRY(HL_NEW(*made, 1));
    halo_loop *loop = *made;
    loop->grid = hl_grid_retain(grid);
    loop->options = given;
    loop->options.exchange_every += given.exchange_every == 0;
    /* Processes that cannot tell each other of writes must start each run afresh. */
    if (context->bridge.process_count > 1 && context->bridge.sum == NULL) {
        loop->options.runs_continue = false;
    }
    loop->step = (hl_step){&grid->partition,
                           context->first_part,
                           context->local_count,
                           .parts_share_devices = context->feeder_count < context->local_count,
                           .exchange_every = loop->options.exchange_every,
                           .sums_in_registers = true};
    for (uint32_t i = 0; i < context->local_count; i++) {
        const hl_device *device = &context->parts[i].device;
        loop->step.on_gpus |= !hl_is_cpu(device);
        /* Floats are added as doubles, which a device must not take for 0 if they are tiny. */
        loop->step.sums_in_registers &=
            device->has_double && (device->float_config & CL_FP_DENORM) != 0;
    }
    HL_TRY(HL_NEW(loop->parts, context->local_count));
    for (uint32_t i = 0; given.replay && i < context->local_count; i++) {
        HL_TRY(hl_replay_create(&loop->parts[i].replay, &context->parts[i].compute));
    }
    return HALO_OK;
}

/* The options that change which messages and sums a run makes. */
static uint64_t hash_options(const halo_loop_desc *options)
{
    return hl_hash(hl_hash(options->exchange_every, options->strict), options->runs_continue);
}

halo_status halo_loop_create(halo_loop **loop, halo_grid *grid, const halo_loop_desc *desc)
{
    halo_loop *made = NULL;
    hl_agreement terms = {.subject = "loop's options"};
    halo_status status = build_loop(&made, grid, desc);
    if (status == HALO_OK) {
        terms.hash = hash_options(&made->options);
    }
    status = HL_END_CREATE(loop, made, hl_context_of(grid), status, &terms);
    if (status != HALO_OK) {
        halo_loop_destroy(made);
    }
    return status;
}

static void destroy_stage(hl_stage *stage)
{
    if (stage != NULL) {
        hl_release_stage(stage);
    }
    hl_stage_free(stage);
}

static void keep_operands(hl_step *step, size_t count)
{
    while (step->operands.count > count) {
        halo_field_destroy(step->operands.items[--step->operands.count].field);
    }
}

void halo_loop_destroy(halo_loop *loop)
{
    if (loop == NULL) {
        return;
    }
    hl_detach_probes(loop);
    hl_drop_compiled(loop);
    for (uint32_t i = 0; loop->parts != NULL && i < loop->grid->context->local_count; i++) {
        hl_replay_destroy(loop->parts[i].replay);
        hl_event_release(&loop->parts[i].checkpoint);
        hl_event_release(&loop->parts[i].older_checkpoint);
        hl_readings_free(&loop->parts[i].readings);
    }
    HL_EACH (hl_stage *const, stage, loop->step.stages) {
        destroy_stage(*stage);
    }
    keep_operands(&loop->step, 0);
    free(loop->step.stages.items);
    free(loop->step.operands.items);
    free(loop->step.swaps.items);
    free(loop->step.aliases.items);
    free(loop->parts);
    halo_grid_destroy(loop->grid);
    free(loop);
}

halo_status halo_loop_get_info(const halo_loop *loop, halo_loop_info *info)
{
    HL_REQUIRE_POINTER(loop);
    halo_loop_info ours = {
        .steps = loop->steps + loop->step_offset,
        .description = "The step is not compiled yet. A run does that, even one of 0 steps.\n"};
    if (loop->compiled != NULL && loop->compiled->description.items != NULL) {
        const hl_stage *round = loop->compiled->schedule.round;
        ours.deep_plan = round != NULL ? round->plan : NULL;
        ours.description = loop->compiled->description.items;
    }
    for (uint32_t i = 0; i < loop->grid->context->local_count; i++) {
        ours.replays += hl_replay_count(loop->parts[i].replay);
    }
    return HL_WRITE_INFO(info, ours);
}

/* What all processes must agree on, since the schedule follows from it. They may well give a kernel
 * different values and buffers. */
static uint64_t hash_stage(const hl_step *step, const hl_stage *stage)
{
    uint64_t hash = stage->plan != NULL ? stage->plan->channel.options.number + 1 : 0;
    HL_EACH (const hl_use, use, stage->uses) {
        const halo_reduction *reduction = step->operands.items[use->buffer].reduction;
        if (use->field != NULL) {
            hash = hl_hash(hl_hash(hash, hl_field_hash(use->field)), use->ghosts);
            hash = hl_hash(hl_hash(hash, use->reads), use->writes);
            for (int side = 0; side < 6; side++) {
                hash = hl_hash(hash, (uint64_t)use->offsets.depth[side / 2][side % 2]);
            }
        } else if (reduction != NULL) {
            hash = hl_hash(hl_hash(hash, reduction->number), use->contributes);
        }
    }
    const hl_kernel_facts *facts = &stage->facts;
    hash = hl_hash(hl_hash(hash, (uint64_t)facts->radius), facts->sides);
    hash = hl_hash(hl_hash(hash, facts->points_hash),
                   stage->kernel != NULL && stage->kernel->checks_accesses);
    HL_EACH_AXIS (axis) {
        hash = hl_hash(hl_hash(hash, (uint64_t)facts->granule[axis]), facts->uncut[axis]);
        hash =
            hl_hash(hl_hash(hash, (uint64_t)facts->box.low[axis]), (uint64_t)facts->box.high[axis]);
    }
    return hash;
}

/* Ends an addition, which found `operands` in the step. If it fails, the step stays as it was. */
static halo_status agree_on_addition(halo_loop *loop, size_t operands, halo_status status,
                                     uint64_t hash)
{
    hl_agreement agreement = {.subject = "loop's step, such as a kernel's fields, box or points",
                              .hash = hash};
    status = hl_agree(loop->grid->context, status, &agreement);
    if (status != HALO_OK) {
        keep_operands(&loop->step, operands);
        return status;
    }
    hl_drop_compiled(loop);
    return HALO_OK;
}

static halo_status new_stage(hl_step *step, hl_stage **stage)
{
    HL_TRY(HL_RESERVE(step->stages, step->stages.count + 1));
    return HL_NEW(*stage, 1);
}

/* Takes over the stage, whose making ended with `status`. */
static halo_status append(halo_loop *loop, size_t operands, hl_stage *stage, halo_status status)
{
    uint64_t hash = status == HALO_OK ? hash_stage(&loop->step, stage) : 0;
    if (status == HALO_OK && loop->options.strict && stage->kind == HL_KERNEL) {
        hash = hl_hash_text(hash, stage->name);
    }
    status = agree_on_addition(loop, operands, status, hash);
    if (status != HALO_OK) {
        destroy_stage(stage);
        return status;
    }
    loop->step.stages.items[loop->step.stages.count++] = stage;
    return HALO_OK;
}

halo_status halo_loop_add_kernel(halo_loop *loop, const halo_kernel_desc *desc)
{
    HL_REQUIRE_POINTER(loop);
    const size_t operands = loop->step.operands.count;
    hl_stage *stage = NULL;
    halo_status status = new_stage(&loop->step, &stage);
    if (status == HALO_OK) {
        status = hl_make_kernel_stage(loop, stage, desc);
    }
    HL_TRY(append(loop, operands, stage, status));
    const hl_user_kernel *added = loop->step.stages.items[loop->step.stages.count - 1]->kernel;
    HL_EACH (const hl_argument, argument, added->arguments) {
        if (argument->reduction != NULL) {
            argument->reduction->has_result = true;
        }
    }
    return HALO_OK;
}

halo_status halo_loop_add_exchange(halo_loop *loop, halo_plan *plan, halo_field *const *fields)
{
    HL_REQUIRE_POINTER(loop);
    const size_t operands = loop->step.operands.count;
    hl_stage *stage = NULL;
    halo_status status = new_stage(&loop->step, &stage);
    if (status == HALO_OK) {
        status = hl_make_exchange_stage(loop, stage, plan, fields);
    }
    HL_TRY(append(loop, operands, stage, status));
    /* A boundary kernel needs fresh ghosts for the corners, and these two touch no common point. */
    hl_stage **place = &loop->step.stages.items[loop->step.stages.count - 1];
    for (; hl_is_plain(stage) && plan->fills.count == 0 && place > loop->step.stages.items &&
           hl_is_boundary_kernel(place[-1]);
         place--) {
        place[0] = place[-1];
    }
    *place = stage;
    return HALO_OK;
}

static halo_status make_swap(halo_loop *loop, hl_pair *swap, halo_field *a, halo_field *b)
{
    HL_REQUIRE_POINTER(a);
    HL_REQUIRE(a->grid->context == loop->grid->context,
               "a belongs to another context than the loop");
    HL_REQUIRE(a != b, "a and b are the same field");
    HL_TRY(hl_require_alike(b, a, "b"));
    HL_TRY(hl_check_aliasing((halo_field *[]){a, b}, 2));
    HL_TRY(hl_find_operand(&loop->step, (hl_operand){.field = a}, &swap->a));
    HL_TRY(hl_find_operand(&loop->step, (hl_operand){.field = b}, &swap->b));
    return HL_RESERVE(loop->step.swaps, loop->step.swaps.count + 1);
}

halo_status halo_loop_add_swap(halo_loop *loop, halo_field *a, halo_field *b)
{
    HL_REQUIRE_POINTER(loop);
    const size_t operands = loop->step.operands.count;
    hl_pair swap = {0};
    const halo_status status = make_swap(loop, &swap, a, b);
    const uint64_t hash = status == HALO_OK ? hl_hash(hl_field_hash(a), hl_field_hash(b) + 1) : 0;
    HL_TRY(agree_on_addition(loop, operands, status, hash));
    hl_add_swap(&loop->step, swap);
    hl_name_family(&loop->step, swap);
    return HALO_OK;
}

halo_status halo_loop_set_value(halo_loop *loop, uint32_t kernel, uint32_t arg, const void *value,
                                size_t size)
{
    HL_REQUIRE_POINTER(loop);
    HL_REQUIRE_POINTER(value);
    const hl_user_kernel *found = NULL;
    uint32_t kernels = 0;
    HL_EACH (hl_stage *const, stage, loop->step.stages) {
        if ((*stage)->kind == HL_KERNEL && kernels++ == kernel) {
            found = (*stage)->kernel;
        }
    }
    HL_REQUIRE(found != NULL, "kernel is %u, but the loop has %u kernels", kernel, kernels);
    hl_argument *argument =
        arg < found->arguments.count - found->checks_accesses ? &found->arguments.items[arg] : NULL;
    HL_REQUIRE(argument != NULL &&
                   (argument->kind == HALO_ARG_VALUE || argument->kind == HALO_ARG_BUFFERS ||
                    argument->kind == HALO_ARG_TABLE),
               "arg %u of kernel \"%s\" is not a HALO_ARG_VALUE, nor a buffer", arg, found->name);
    const bool was_fixed = argument->is_fixed;
    HL_TRY(hl_change_argument(argument, loop->grid->context, arg, value, size));
    loop->has_new_buffers |= argument->buffers != NULL;
    if (argument->is_fixed == was_fixed || loop->compiled == NULL) {
        return HALO_OK;
    }
    /* Without its launchers the loop could not go on, nor tell the other processes so. */
    return hl_note_outcome(loop->grid->context, hl_make_graph(loop, loop->compiled->setting));
}

halo_status halo_loop_set_steps(halo_loop *loop, uint64_t steps)
{
    HL_REQUIRE_POINTER(loop);
    hl_agreement agreement = {.subject = "loop's count of steps", .hash = steps};
    HL_TRY(
        hl_agree(loop->grid->context,
                 steps <= INT64_MAX ? HALO_OK : HL_FAIL(HALO_ERROR_LIMIT, "steps is 2^63 or more"),
                 &agreement));
    loop->step_offset = steps - loop->steps;
    return HALO_OK;
}
