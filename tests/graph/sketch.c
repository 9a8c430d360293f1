#include "sketch.h"

hl_box unsent_cells(const hl_partition *partition, int64_t depth)
{
    hl_box box = hl_partition_block(partition, 0);
    HL_EACH_AXIS (axis) {
        if (partition->split[axis] > 1) {
            box.low[axis] += partition->periodic[axis] ? depth : 0;
            box.high[axis] -= depth;
        }
    }
    return box;
}

static void add_use(hl_stage *stage, hl_use use)
{
    use.arg = (uint32_t)stage->uses.count;
    if (use.operand != NONE) {
        assert_ok(HL_PUSH(stage->uses, use));
    }
}

static void describe_exchange(hl_stage *stage, const hl_step *step, int64_t depth)
{
    stage->kind = HL_EXCHANGE;
    stage->partition = step->partition;
    stage->exchange.plan = (uint64_t)(uintptr_t)stage->name;
    stage->exchange.has_messages = step->partition->part_count > 1;
    const hl_box block = hl_step_block(step, 0);
    stage->exchange.unsent = allocate(1, sizeof(hl_box));
    if (!stage->exchange.reverse && !stage->exchange.explicit_copies) {
        *stage->exchange.unsent = unsent_cells(step->partition, depth);
    }
    stage->exchange.bytes =
        sizeof(float) * (hl_box_volume(&block) - hl_box_volume(stage->exchange.unsent));
}

static hl_stage stage_of(const sketched_stage *given, const sketch *plan, const hl_step *step)
{
    hl_stage stage = {given->kind, given->name, step->partition, .kernel = given->kernel,
                      .exchange = given->exchange};
    hl_use first = {given->a, given->exchange.reverse, .filled_sides = given->filled_sides};
    HL_EACH_AXIS (axis) {
        first.depth[axis][0] = first.depth[axis][1] = step->operands.items[U].ghost[axis][0];
    }
    add_use(&stage, first);
    add_use(&stage, (hl_use){.operand = given->b});
    add_use(&stage, (hl_use){given->around, .reads = true, .reads_around = true});
    add_use(&stage, (hl_use){given->at_cell, .reads = true});
    add_use(&stage, (hl_use){given->writes, .writes = true});
    add_use(&stage, (hl_use){given->updates, .reads = true, .writes = true});
    if (stage.kind == HL_EXCHANGE) {
        describe_exchange(&stage, step, plan->ghost);
    }
    stage.kernel.has_box = hl_box_volume(&stage.kernel.box) > 0;
    stage.kernel.clearance =
        stage.kernel.has_box ? hl_clearance(step->partition, &stage.kernel.box) : 0;
    stage.kernel.shapes = allocate(1, sizeof(hl_shape));
    *stage.kernel.shapes = plan->shape;
    return stage;
}

static void add_deep_exchange(compiled *result, hl_stage *stage, bool opening)
{
    int64_t deepest = 0;
    stage->name = opening ? "opening" : "round";
    stage->exchange.physical = opening || result->validity.sends_physical_ghosts;
    for (uint32_t o = U; o < OPERANDS; o++) {
        const hl_demand *demand = &result->validity.demands[o];
        const int64_t depth = opening ? demand->opening_depth : demand->round_depth;
        add_use(stage, (hl_use){.operand = depth > 0 ? o : NONE});
        deepest = hl_max(deepest, depth);
    }
    describe_exchange(stage, &result->step, deepest);
}

halo_status compile_sketch(compiled *result, const sketch *plan)
{
    const uint32_t *split = plan->grid.split;
    *result = (compiled){.step = {.partition = &result->partition,
                                  .part_count = 1,
                                  .deep = plan->round_steps > 1,
                                  .round_steps = plan->round_steps + (plan->round_steps == 0),
                                  .no_overlap = plan->no_overlap,
                                  .on_gpus = !plan->shape.on_cpu}};
    hl_step *step = &result->step;
    assert_ok(hl_partition_init(&result->partition, &plan->grid, split[0] * split[1] * split[2]));
    for (uint32_t o = NONE; o < OPERANDS; o++) {
        hl_operand next = {step->partition, .is_field = o != OWN, .cell_bytes = sizeof(float)};
        next.sharing = o != NONE && o == plan->aliased ? HL_SAME_POINTS : HL_OWN_MEMORY;
        for (uint32_t axis = 0; axis < result->partition.dimensions; axis++) {
            next.ghost[axis][0] = next.ghost[axis][1] = plan->ghost;
        }
        assert_ok(HL_PUSH(step->operands, next));
    }
    for (const sketched_stage *given = plan->stages; given->name != NULL; given++) {
        assert_ok(HL_PUSH(step->stages, stage_of(given, plan, step)));
    }
    HL_TRY(hl_find_validity(&result->validity, step));
    if (step->deep) {
        add_deep_exchange(result, &step->own[HL_OPENING], true);
        add_deep_exchange(result, &step->own[HL_ROUND], false);
    }
    step->choice = hl_choose_style(step, plan->style);
    for (int half = HL_OUTER; step->choice.style == HL_SLABS && half <= HL_MIDDLE; half++) {
        step->own[half] = (hl_stage){.name = half == HL_OUTER ? "outer" : "middle"};
        add_use(&step->own[half], hl_slab_exchange(step)->uses.items[0]);
        describe_exchange(&step->own[half], step, plan->ghost);
    }
    return hl_graph_build(&result->graph, step, &result->validity);
}

void free_compiled(compiled *result)
{
    hl_graph_free(&result->graph, &result->step);
    hl_validity_free(&result->validity);
    hl_step_free(&result->step);
    hl_partition_free(&result->partition);
}
