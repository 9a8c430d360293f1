/* Recording a step. */
#include "loop/loop.h"

#include "base/sized.h"
#include "base/system.h"
#include "loop/replay.h"

static halo_status build_loop(halo_loop **made, halo_grid *grid, const halo_loop_desc *desc)
{
    halo_context *context = grid->context;
    halo_loop_desc given;
    HL_TRY(HL_READ_DESC(given, desc));
    HL_REQUIRE_LIMIT("exchange_every", given.exchange_every, HALO_MAX_GHOST_WIDTH);
    bool all_strict = false;
    HL_TRY(hl_environment_flag("HALO_STRICT", &all_strict));
    given.strict = given.strict || all_strict;
    HL_TRY(HL_NEW(*made, 1));
    halo_loop *loop = *made;
    loop->grid = hl_grid_retain(grid);
    loop->options = given;
    loop->options.exchange_every += given.exchange_every == 0;
    HL_TRY(HL_NEW(loop->replays, context->local_count));
    HL_TRY(HL_NEW(loop->checkpoints, 2 * (size_t)context->local_count));
    HL_TRY(HL_NEW(loop->interiors, context->local_count));
    for (uint32_t i = 0; given.replay && i < context->local_count; i++) {
        HL_TRY(hl_replay_create(&loop->replays[i], &context->parts[i].compute));
    }
    return HALO_OK;
}

halo_status halo_loop_create(halo_loop **loop, halo_grid *grid, const halo_loop_desc *desc)
{
    HL_REQUIRE_POINTER(loop);
    *loop = NULL;
    HL_REQUIRE_POINTER(grid);
    halo_status status = build_loop(loop, grid, desc);
    hl_agreement agreement = {.subject = "loop",
                              .hash = status == HALO_OK ? (*loop)->options.exchange_every : 0};
    status = hl_agree(grid->context, status, &agreement);
    if (status != HALO_OK) {
        halo_loop_destroy(*loop);
        *loop = NULL;
    }
    return status;
}

static void free_stage(hl_stage *stage)
{
    hl_user_kernel_free(&stage->kernel);
    hl_plan_release(stage->plan);
    for (uint32_t f = 0; f < stage->field_count; f++) {
        halo_field_destroy(stage->fields[f]);
    }
    free(stage->fields);
}

void halo_loop_destroy(halo_loop *loop)
{
    if (loop == NULL) {
        return;
    }
    const size_t local_count = loop->grid->context->local_count;
    for (size_t i = 0; loop->replays != NULL && i < local_count; i++) {
        hl_replay_destroy(loop->replays[i]);
        loop->replays[i] = NULL;
    }
    for (size_t i = 0; loop->checkpoints != NULL && i < 2 * local_count; i++) {
        hl_event_release(&loop->checkpoints[i]);
    }
    hl_drop_schedule(loop);
    for (size_t s = 0; s < loop->stages.count; s++) {
        free_stage(&loop->stages.items[s]);
    }
    free(loop->stages.items);
    free(loop->catch_ups.items);
    free(loop->replays);
    free(loop->checkpoints);
    free(loop->interiors);
    halo_grid_destroy(loop->grid);
    free(loop);
}

halo_status halo_loop_get_info(const halo_loop *loop, halo_loop_info *info)
{
    HL_REQUIRE_POINTER(loop);
    halo_loop_info ours = {.steps = loop->steps, .deep_plan = loop->deep.plan};
    for (uint32_t i = 0; i < loop->grid->context->local_count; i++) {
        ours.replays += hl_replay_count(loop->replays[i]);
    }
    return HL_WRITE_INFO(info, ours);
}

/* Takes over the stage, whose making ended with `status`. */
static halo_status append(halo_loop *loop, hl_stage *stage, halo_status status)
{
    if (status == HALO_OK) {
        status = HL_RESERVE(loop->stages, loop->stages.count + 1);
    }
    status = hl_agree(loop->grid->context, status,
                      &(hl_agreement){.subject = "loop's step", .hash = stage->kind});
    if (status != HALO_OK) {
        free_stage(stage);
        return status;
    }
    hl_drop_schedule(loop);
    loop->stages.items[loop->stages.count++] = *stage;
    return HALO_OK;
}

halo_status halo_loop_add_kernel(halo_loop *loop, const halo_kernel_desc *desc)
{
    HL_REQUIRE_POINTER(loop);
    hl_stage stage = {.kind = HL_KERNEL};
    const halo_status status =
        hl_user_kernel_init(&stage.kernel, loop->grid, desc, loop->options.strict);
    stage.kernel.replays = loop->replays;
    return append(loop, &stage, status);
}

static halo_status record_exchange(const halo_loop *loop, hl_stage *stage, halo_plan *plan,
                                   halo_field *const *fields)
{
    HL_REQUIRE_POINTER(plan);
    HL_REQUIRE(plan->grid == loop->grid, "the plan belongs to another grid than the loop");
    HL_TRY(hl_plan_check_fields(plan, fields));
    HL_TRY(HL_NEW(stage->fields, plan->field_count));
    for (; stage->field_count < plan->field_count; stage->field_count++) {
        stage->fields[stage->field_count] = hl_field_retain(
            fields != NULL ? fields[stage->field_count] : plan->fields[stage->field_count].field);
    }
    stage->plan = plan;
    plan->references++;
    return HALO_OK;
}

halo_status halo_loop_add_exchange(halo_loop *loop, halo_plan *plan, halo_field *const *fields)
{
    HL_REQUIRE_POINTER(loop);
    hl_stage stage = {.kind = HL_EXCHANGE};
    return append(loop, &stage, record_exchange(loop, &stage, plan, fields));
}

static halo_status record_swap(const halo_loop *loop, hl_stage *stage, halo_field *a, halo_field *b)
{
    HL_REQUIRE_POINTER(a);
    HL_REQUIRE(a->grid == loop->grid, "a belongs to another grid than the loop");
    HL_REQUIRE(a != b, "a and b are the same field");
    HL_TRY(hl_require_alike(b, a, "b"));
    HL_TRY(HL_NEW(stage->fields, 2));
    stage->fields[stage->field_count++] = hl_field_retain(a);
    stage->fields[stage->field_count++] = hl_field_retain(b);
    return hl_check_aliasing(stage->fields, 2);
}

halo_status halo_loop_add_swap(halo_loop *loop, halo_field *a, halo_field *b)
{
    HL_REQUIRE_POINTER(loop);
    hl_stage stage = {.kind = HL_SWAP};
    return append(loop, &stage, record_swap(loop, &stage, a, b));
}

halo_status halo_loop_set_value(halo_loop *loop, uint32_t kernel, uint32_t arg, const void *value,
                                size_t size)
{
    HL_REQUIRE_POINTER(loop);
    HL_REQUIRE_POINTER(value);
    const hl_user_kernel *found = NULL;
    uint32_t kernels = 0;
    for (size_t s = 0; s < loop->stages.count; s++) {
        if (loop->stages.items[s].kind == HL_KERNEL && kernels++ == kernel) {
            found = &loop->stages.items[s].kernel;
        }
    }
    HL_REQUIRE(found != NULL, "kernel is %u, but the loop has %u kernels", kernel, kernels);
    HL_REQUIRE(arg < found->arguments.count && found->arguments.items[arg].kind == HALO_ARG_VALUE,
               "arg %u of kernel \"%s\" is not a HALO_ARG_VALUE", arg, hl_kernel_name(found));
    const size_t parameter = found->arguments.items[arg].parameter;
    const size_t expected = found->parts[0].parameters.items[parameter].size;
    HL_REQUIRE(size == expected, "size is %zu, but the value has %zu bytes", size, expected);
    for (uint32_t i = 0; i < loop->grid->context->local_count; i++) {
        hl_kernel_set(&found->parts[i], parameter, value);
    }
    return HALO_OK;
}
