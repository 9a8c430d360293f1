/* Recording a step. */
#include "loop/loop.h"

#include "base/sized.h"
#include "base/system.h"
#include "loop/kernel_desc.h"

static halo_status build_loop(halo_loop **made, halo_grid *grid, const halo_loop_desc *desc)
{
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
    HL_TRY(HL_NEW(loop->parts, context->local_count));
    for (uint32_t i = 0; given.replay && i < context->local_count; i++) {
        HL_TRY(hl_replay_create(&loop->parts[i].replay, &context->parts[i].compute));
    }
    return HALO_OK;
}

/* The options that change which messages and sums a run makes. */
static uint64_t hash_options(const halo_loop_desc *options)
{
    const uint64_t hash = hl_hash(hl_hash(0, options->exchange_every), options->strict);
    return options->runs_continue ? hl_hash(hash, options->no_overlap) : hash;
}

halo_status halo_loop_create(halo_loop **loop, halo_grid *grid, const halo_loop_desc *desc)
{
    HL_REQUIRE_POINTER(loop);
    *loop = NULL;
    HL_REQUIRE_POINTER(grid);
    halo_status status = build_loop(loop, grid, desc);
    hl_agreement agreement = {.subject = "loop's options",
                              .hash = status == HALO_OK ? hash_options(&(*loop)->options) : 0};
    status = hl_agree(grid->context, status, &agreement);
    if (status != HALO_OK) {
        halo_loop_destroy(*loop);
        *loop = NULL;
    }
    return status;
}

static void free_record(hl_record *record)
{
    hl_user_kernel_free(&record->kernel);
    hl_plan_release(record->plan);
    for (uint32_t f = 0; f < record->field_count; f++) {
        halo_field_destroy(record->fields[f]);
    }
    free(record->fields);
}

void halo_loop_destroy(halo_loop *loop)
{
    if (loop == NULL) {
        return;
    }
    for (uint32_t i = 0; loop->parts != NULL && i < loop->grid->context->local_count; i++) {
        hl_replay_destroy(loop->parts[i].replay);
        hl_event_release(&loop->parts[i].checkpoint);
        hl_event_release(&loop->parts[i].older_checkpoint);
        hl_readings_free(&loop->parts[i].readings);
    }
    hl_drop_schedule(loop);
    HL_EACH (hl_record, record, loop->records) {
        free_record(record);
    }
    free(loop->records.items);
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
    if (loop->schedule != NULL) {
        ours.deep_plan = loop->schedule->plans[HL_ROUND];
        ours.description = loop->schedule->description.items;
    }
    for (uint32_t i = 0; i < loop->grid->context->local_count; i++) {
        ours.replays += hl_replay_count(loop->parts[i].replay);
    }
    return HL_WRITE_INFO(info, ours);
}

/* What all processes must agree on, since the schedule follows from it. They may well give a kernel
 * different values, and, unless the loop is strict, different names. */
static uint64_t hash_record(const hl_record *record)
{
    const hl_user_kernel *kernel = &record->kernel;
    uint64_t hash =
        hl_hash(record->kind, record->plan != NULL ? record->plan->channel.options.number : 0);
    for (uint32_t f = 0; f < record->field_count; f++) {
        hash = hl_hash(hash, hl_field_hash(record->fields[f]));
    }
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (argument->field != NULL) {
            hash = hl_hash(hl_hash(hash, argument->kind), hl_field_hash(argument->field));
        } else if (argument->reduction != NULL) {
            hash = hl_hash(hl_hash(hash, argument->kind), argument->reduction->number);
        }
    }
    hash = hl_hash(hl_hash(hash, (uint64_t)kernel->facts.radius), kernel->facts.sides);
    HL_EACH_AXIS (axis) {
        hash = hl_hash(hl_hash(hash, (uint64_t)kernel->facts.granule[axis]),
                       kernel->facts.uncut[axis]);
        hash = hl_hash(hash, (uint64_t)kernel->facts.box.low[axis]);
        hash = hl_hash(hash, (uint64_t)kernel->facts.box.high[axis]);
    }
    for (const char *letter = kernel->strict ? kernel->name : ""; *letter != '\0'; letter++) {
        hash = hl_hash(hash, (uint64_t)*letter);
    }
    return hash;
}

/* Takes over the record, whose making ended with `status`. */
static halo_status append(halo_loop *loop, hl_record *record, halo_status status)
{
    hl_agreement agreement = {.subject = "loop's step",
                              .hash = status == HALO_OK ? hash_record(record) : 0};
    status =
        hl_agree(loop->grid->context,
                 status == HALO_OK ? HL_RESERVE(loop->records, loop->records.count + 1) : status,
                 &agreement);
    if (status != HALO_OK) {
        free_record(record);
        return status;
    }
    hl_drop_schedule(loop);
    loop->records.items[loop->records.count++] = *record;
    return HALO_OK;
}

halo_status halo_loop_add_kernel(halo_loop *loop, const halo_kernel_desc *desc)
{
    HL_REQUIRE_POINTER(loop);
    hl_record record = {.kind = HL_KERNEL};
    const halo_status status =
        hl_user_kernel_init(&record.kernel, loop->grid, desc, loop->options.strict);
    HL_TRY(append(loop, &record,
                  status == HALO_OK ? hl_check_contributions(loop, &record.kernel) : status));
    HL_EACH (const hl_argument, argument, record.kernel.arguments) {
        if (argument->reduction != NULL) {
            argument->reduction->has_result = true;
        }
    }
    return HALO_OK;
}

static halo_status record_exchange(const halo_loop *loop, hl_record *record, halo_plan *plan,
                                   halo_field *const *fields)
{
    HL_REQUIRE_POINTER(plan);
    HL_REQUIRE(plan->grid->context == loop->grid->context,
               "the plan belongs to another context than the loop");
    HL_TRY(hl_plan_check_fields(plan, fields));
    HL_TRY(HL_NEW(record->fields, plan->field_count));
    for (; record->field_count < plan->field_count; record->field_count++) {
        record->fields[record->field_count] = hl_field_retain(
            fields != NULL ? fields[record->field_count] : plan->fields[record->field_count].field);
    }
    record->plan = plan;
    plan->references++;
    return HALO_OK;
}

halo_status halo_loop_add_exchange(halo_loop *loop, halo_plan *plan, halo_field *const *fields)
{
    HL_REQUIRE_POINTER(loop);
    hl_record record = {.kind = HL_EXCHANGE};
    return append(loop, &record, record_exchange(loop, &record, plan, fields));
}

static halo_status record_swap(const halo_loop *loop, hl_record *record, halo_field *a,
                               halo_field *b)
{
    HL_REQUIRE_POINTER(a);
    HL_REQUIRE(a->grid->context == loop->grid->context,
               "a belongs to another context than the loop");
    HL_REQUIRE(a != b, "a and b are the same field");
    HL_TRY(hl_require_alike(b, a, "b"));
    HL_TRY(HL_NEW(record->fields, 2));
    record->fields[record->field_count++] = hl_field_retain(a);
    record->fields[record->field_count++] = hl_field_retain(b);
    return hl_check_aliasing(record->fields, 2);
}

halo_status halo_loop_add_swap(halo_loop *loop, halo_field *a, halo_field *b)
{
    HL_REQUIRE_POINTER(loop);
    hl_record record = {.kind = HL_SWAP};
    return append(loop, &record, record_swap(loop, &record, a, b));
}

halo_status halo_loop_set_value(halo_loop *loop, uint32_t kernel, uint32_t arg, const void *value,
                                size_t size)
{
    HL_REQUIRE_POINTER(loop);
    HL_REQUIRE_POINTER(value);
    const hl_user_kernel *found = NULL;
    uint32_t kernels = 0;
    for (size_t s = 0; s < loop->records.count; s++) {
        if (loop->records.items[s].kind == HL_KERNEL && kernels++ == kernel) {
            found = &loop->records.items[s].kernel;
        }
    }
    HL_REQUIRE(found != NULL, "kernel is %u, but the loop has %u kernels", kernel, kernels);
    if (arg < found->arguments.count && found->arguments.items[arg].buffers != NULL &&
        found->arguments.items[arg].reduction == NULL) {
        const size_t handles = loop->grid->context->local_count * sizeof(cl_mem);
        HL_REQUIRE(size == handles,
                   "size is %zu, but arg %u takes a cl_mem per local part, which is %zu bytes",
                   size, arg, handles);
        HL_TRY(hl_replace_buffers(found, arg, value));
        loop->has_new_buffers = true;
        return HALO_OK;
    }
    HL_REQUIRE(arg < found->arguments.count && found->arguments.items[arg].kind == HALO_ARG_VALUE,
               "arg %u of kernel \"%s\" is not a HALO_ARG_VALUE, nor a buffer", arg, found->name);
    const size_t parameter = found->arguments.items[arg].parameter;
    const size_t expected = found->parts[0].parameters.items[parameter].size;
    HL_REQUIRE(size == expected, "size is %zu, but the value has %zu bytes", size, expected);
    for (uint32_t i = 0; i < loop->grid->context->local_count; i++) {
        hl_kernel_set(&found->parts[i], parameter, value);
    }
    return HALO_OK;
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
