#include "sketch.h"

/* The cells of the first block that no neighbour needs, in its local coordinates. */
static hl_box unsent_cells(const hl_partition *partition, int64_t depth)
{
    hl_box box = hl_partition_block(partition, 0);
    HL_EACH_AXIS (axis) {
        if (partition->split[axis] > 1) {
            box.low[axis] += partition->periodic[axis] ? depth : 0;
            box.high[axis] -= depth;
        }
    }
    return hl_box_volume(&box) > 0 ? box : (hl_box){0};
}

/* Gives an exchange the footprint that a plan for its uses would have. */
static void plan_exchange(compiled *result, hl_stage *stage, hl_footprint model, uint32_t filled)
{
    const hl_partition *partition = &result->grid.partition;
    const hl_box block = hl_partition_block(partition, 0);
    sketched_plan *plan = allocate(1, sizeof *plan);
    assert_ok(HL_PUSH(result->plans, plan));
    int64_t depth = 0;
    for (size_t u = 0; u < stage->uses.count; u++) {
        const hl_use *use = &stage->uses.items[u];
        plan->fields[u] = (hl_field_footprint){true, true, true, .filled_sides = filled};
        memcpy(plan->fields[u].depth, use->exchange.depth, sizeof use->exchange.depth);
        depth = hl_max(depth, use->exchange.depth[0][0]);
        plan->name[u] = " UVWP"[use->buffer];
    }
    const hl_box unsent = unsent_cells(partition, depth);
    const uint32_t spared = hl_outer_sides(partition, &block) & ~filled;
    plan->part =
        (hl_part_footprint){.sent = {block, unsent},
                            .delivered = {hl_everywhere(), hl_open_sides(block, &block, spared)}};
    if (model.peculiarity != NULL || model.send_writes) {
        plan->part.sent = (hl_cells){.box = hl_everywhere()};
    }
    if (model.peculiarity != NULL) {
        plan->part.delivered = plan->part.sent;
    }
    plan->footprint = model;
    plan->footprint.fields = plan->fields;
    plan->footprint.parts = &plan->part;
    plan->footprint.has_messages = partition->part_count > 1;
    plan->footprint.bytes = sizeof(float) * (hl_box_volume(&block) - hl_box_volume(&unsent));
    stage->name = stage->name != NULL ? stage->name : plan->name;
    hl_set_footprint(stage, &plan->footprint);
}

static void add_use(compiled *result, hl_stage *stage, operand name, hl_use use)
{
    use.arg = (uint32_t)stage->uses.count;
    use.buffer = result->step.operands.items[name].holds;
    use.field = result->step.operands.items[name].field;
    use.covered = use.writes && use.field != NULL;
    if (name != NONE) {
        assert_ok(HL_PUSH(stage->uses, use));
    }
}

static void add_stage(compiled *result, const sketch *plan, const sketched_stage *given)
{
    hl_step *step = &result->step;
    if (given->b != NONE) {
        assert_ok(HL_RESERVE(step->swaps, step->swaps.count + 1));
        hl_add_swap(step, (hl_pair){given->a, given->b});
        return;
    }
    hl_stage *stage = allocate(1, sizeof *stage);
    *stage = (hl_stage){given->kind, given->name, step->partition, .facts = given->kernel};
    assert_ok(HL_PUSH(step->stages, stage));
    if (stage->kind == HL_EXCHANGE) {
        assert_ok(hl_add_exchanged(step, stage, step->operands.items[given->a].holds, HL_FAR));
        plan_exchange(result, stage, given->exchange, given->filled_sides);
        return;
    }
    add_use(result, stage, given->around,
            (hl_use){.reads = true, .reads_around = true, .ghosts = HL_FRESH_GHOSTS});
    add_use(result, stage, given->stale,
            (hl_use){.reads = true, .reads_around = true, .ghosts = HL_GHOSTS_AS_THEY_ARE});
    add_use(result, stage, given->at_cell, (hl_use){.reads = true});
    add_use(result, stage, given->writes,
            (hl_use){.writes = given->writes_all ? HL_COMPLETE_WRITE : HL_DECLARED_WRITE});
    add_use(result, stage, given->updates, (hl_use){.reads = true, .writes = HL_DECLARED_WRITE});
    stage->facts.has_box = hl_box_volume(&stage->facts.box) > 0;
    stage->facts.shapes = allocate(1, sizeof(hl_shape));
    *stage->facts.shapes = plan->shape;
}

static void plan_derived(compiled *result)
{
    HL_EACH (hl_stage *const, stage, result->schedule.derived) {
        if ((*stage)->footprint == NULL) {
            plan_exchange(result, *stage, (hl_footprint){0}, 0);
        }
    }
}

static void add_operands(compiled *result, const sketch *plan)
{
    for (uint32_t o = NONE; o < OPERANDS; o++) {
        halo_field *field = &result->fields[o];
        *field =
            (halo_field){.grid = &result->grid, .name = "f", .element_size = 4, .components = 1};
        for (uint32_t axis = 0; axis < result->grid.partition.dimensions; axis++) {
            field->ghost[axis][0] = field->ghost[axis][1] = plan->ghost;
        }
        const hl_operand wanted = {.field = o != OWN ? field : NULL,
                                   .sharing = o != NONE && o == plan->aliased ? HL_SAME_POINTS
                                                                              : HL_OWN_MEMORY};
        assert_ok(hl_find_operand(&result->step, wanted, &(uint32_t){0}));
    }
}

halo_status compile_sketch(compiled *result, const sketch *plan)
{
    const uint32_t *split = plan->grid.split;
    hl_schedule *schedule = &result->schedule;
    *result = (compiled){.step = {.partition = &result->grid.partition,
                                  .part_count = 1,
                                  .exchange_every = plan->round_steps + (plan->round_steps == 0),
                                  .on_gpus = !plan->shape.on_cpu},
                         .schedule.step = &result->step};
    assert_ok(
        hl_partition_init(&result->grid.partition, &plan->grid, split[0] * split[1] * split[2]));
    add_operands(result, plan);
    for (uint32_t time = 0; time <= plan->repeats; time++) {
        for (const sketched_stage *given = plan->stages; given->name != NULL; given++) {
            add_stage(result, plan, given);
        }
    }
    HL_TRY(hl_derive(schedule));
    plan_derived(result);
    HL_TRY(hl_find_catch_ups(schedule));
    HL_TRY(hl_find_rims(schedule));
    plan_derived(result);
    const hl_style style =
        plan->style == HL_STYLES ? hl_guess_style(schedule, &result->reason) : plan->style;
    for (size_t h = 0; style == HL_SLABS && h < COUNT_OF(schedule->halves); h++) {
        const hl_use whole = hl_slab_exchange(schedule)->uses.items[0];
        HL_TRY(
            hl_derive_stage(schedule, HL_EXCHANGE, result->step.partition, &schedule->halves[h]));
        HL_TRY(HL_PUSH(schedule->halves[h]->uses, whole));
    }
    plan_derived(result);
    return hl_graph_build(&result->graph, schedule, style, HL_PLAIN);
}

void free_compiled(compiled *result)
{
    hl_graph_free(&result->graph);
    hl_schedule_free(&result->schedule);
    HL_EACH (hl_stage *const, stage, result->step.stages) {
        hl_stage_free(*stage);
    }
    HL_EACH (sketched_plan *const, plan, result->plans) {
        free(*plan);
    }
    free(result->plans.items);
    free(result->step.stages.items);
    free(result->step.operands.items);
    free(result->step.swaps.items);
    hl_partition_free(&result->grid.partition);
}
