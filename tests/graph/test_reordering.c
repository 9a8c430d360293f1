/* Overlap changes no value. Random steps, with stale reads and all, run on the host as one part
 * would: once stage by stage, and once from the graph, work-item by work-item. Every value is a
 * hash of all that went into it. */
#include "sketch.h"

enum {
    STEPS = 3
};

typedef struct {
    const hl_step *step;
    hl_box block, stored;
    uint64_t *values[OPERANDS];
    uint64_t message[MOST_STAGES];
} part;

static uint64_t *value_at(const part *on, uint32_t buffer, const int64_t cell[3])
{
    return &on->values[buffer][buffer == OWN ? 0 : hl_box_rank(&on->stored, cell)];
}

static size_t position_of(const part *on, const hl_stage *stage)
{
    size_t position = 0;
    while (on->step->stages.items[position] != stage) {
        position++;
    }
    return position;
}

static bool holds(const hl_box *box, const int64_t cell[3])
{
    return hl_box_contains(
        box, &(hl_box){{cell[0], cell[1], cell[2]}, {cell[0] + 1, cell[1] + 1, cell[2] + 1}});
}

/* The first block's only physical ghosts that these tests write lie beyond x low. */
static void run_cell(const part *on, const hl_stage *stage, const uint32_t *buffers,
                     const int64_t cell[3])
{
    uint64_t hash = position_of(on, stage);
    for (size_t u = 0; u < stage->uses.count; u++) {
        const hl_use *use = &stage->uses.items[u];
        const int64_t reach = use->reads_around ? use->field->ghost[0][0] : 0;
        for (int n = 0; use->reads && n < (reach > 0 ? 27 : 1); n++) {
            const int64_t near[3] = {cell[0] + (n % 3 - 1) * reach,
                                     cell[1] + (n / 3 % 3 - 1) * reach,
                                     cell[2] + (n / 9 - 1) * reach};
            hash = holds(&on->stored, near) ? hl_hash(hash, *value_at(on, buffers[u], near)) : hash;
        }
        if (stage->facts.sides != 0) {
            const int64_t opposite[3] = {on->block.high[0] - 1, cell[1], cell[2]};
            hash = hl_hash(hash, *value_at(on, buffers[u], opposite));
        }
    }
    for (size_t u = 0; u < stage->uses.count; u++) {
        uint64_t *value = value_at(on, buffers[u], cell);
        /* Work-items add to the user's buffer in any order. */
        *value = !stage->uses.items[u].writes ? *value : buffers[u] == OWN ? *value + hash : hash;
    }
}

static void run_exchange(part *on, const hl_stage *stage, uint32_t buffer, hl_node_kind kind)
{
    uint64_t *message = &on->message[position_of(on, stage)];
    for (uint64_t rank = 0; rank < hl_box_volume(&on->stored); rank++) {
        int64_t cell[3];
        int64_t nearest[3];
        bool physical = false;
        hl_box_cell(&on->stored, rank, cell);
        HL_EACH_AXIS (axis) {
            nearest[axis] = hl_clamp(cell[axis], 0, on->block.high[axis] - 1);
            physical =
                physical || (!on->step->partition->periodic[axis] &&
                             (cell[axis] < 0 || cell[axis] >= on->step->partition->size[axis]));
        }
        const bool ghost = !holds(&on->block, cell);
        const bool filled = stage->uses.items[0].exchange.filled_sides != 0 && cell[0] < 0;
        uint64_t *value = value_at(on, buffer, cell);
        if (kind == HL_SEND && !ghost && !holds(&stage->footprint->parts->sent.hole, cell)) {
            *message = hl_hash(*message, *value);
        } else if (kind == HL_SEND && ghost && !physical && stage->footprint->send_writes) {
            *value = UINT64_MAX;
        } else if (kind == HL_RECEIVE && ghost && (!physical || filled)) {
            *value = hl_hash(*message + rank, *value_at(on, buffer, nearest));
        }
    }
}

static void make_swaps(part *on)
{
    HL_EACH (const hl_pair, swap, on->step->swaps) {
        uint64_t *first = on->values[swap->a];
        on->values[swap->a] = on->values[swap->b];
        on->values[swap->b] = first;
    }
}

static void run_stage(part *on, const hl_stage *stage)
{
    uint32_t buffers[6] = {0};
    for (size_t u = 0; u < stage->uses.count; u++) {
        buffers[u] = stage->uses.items[u].buffer;
    }
    hl_box box =
        stage->facts.has_box ? hl_box_intersection(&on->block, &stage->facts.box) : on->block;
    if (stage->facts.sides != 0) {
        box = on->stored;
        box.high[0] = 0;
    }
    for (uint64_t rank = 0; stage->kind == HL_KERNEL && rank < hl_box_volume(&box); rank++) {
        int64_t cell[3];
        hl_box_cell(&box, rank, cell);
        run_cell(on, stage, buffers, cell);
    }
    if (stage->kind == HL_EXCHANGE) {
        run_exchange(on, stage, buffers[0], HL_SEND);
        run_exchange(on, stage, buffers[0], HL_RECEIVE);
    }
}

/* Finds each work-item's cells by the rules of halo_locate. */
static void run_launch(const part *on, const hl_node *node, const hl_launch *launch)
{
    const hl_shape *shape = node->stage->facts.shapes;
    uint32_t buffers[6] = {0};
    const hl_stage *stage = node->stage->members.items[0];
    for (size_t u = 0; u < stage->uses.count; u++) {
        buffers[u] = stage->uses.items[u].buffer;
    }
    const hl_box items = {.high = {(int64_t)launch->global[0] * shape->cells_per_item,
                                   (int64_t)launch->global[1], (int64_t)launch->global[2]}};
    const int64_t jump_together =
        shape->cells_per_item * (shape->on_cpu ? (int64_t)launch->local[0] : 1);
    assert_in_range(launch->local[0] * launch->local[1] * launch->local[2], 1,
                    shape->largest_group);
    for (uint64_t rank = 0; rank < hl_box_volume(&items); rank++) {
        int64_t cell[3];
        bool inside = true;
        hl_box_cell(&items, rank, cell);
        HL_EACH_AXIS (axis) {
            const hl_launch_axis *along = &launch->argument.axes[axis];
            const int64_t past_first = axis == 0 ? cell[0] % jump_together : 0;
            cell[axis] += along->origin;
            cell[axis] += cell[axis] - past_first < along->skip_start ? 0 : along->skip_size;
            inside = inside && cell[axis] >= along->low && cell[axis] < along->high;
        }
        if (inside) {
            run_cell(on, stage, buffers, cell);
        }
    }
}

static void run_nodes(part *on, const hl_nodes *nodes)
{
    HL_EACH (hl_node *const, entry, *nodes) {
        const hl_node *node = *entry;
        hl_launch launches[3];
        if (node->kind != HL_LAUNCH) {
            run_exchange(on, node->stage, hl_node_buffer(on->step, node, node->stage->uses.items),
                         node->kind);
            continue;
        }
        const size_t count = hl_shape_launches(node->stage->facts.shapes, on->step->partition,
                                               &on->block, &node->shares[0].cells, launches);
        for (size_t i = 0; i < count; i++) {
            run_launch(on, node, &launches[i]);
        }
    }
}

static part new_part(const hl_step *step)
{
    part made = {step, .block = hl_partition_block(step->partition, 0),
                 .stored = hl_partition_block(step->partition, 0)};
    HL_EACH_AXIS (axis) {
        made.stored.low[axis] -= step->operands.items[U].field->ghost[axis][0];
        made.stored.high[axis] += step->operands.items[U].field->ghost[axis][1];
    }
    for (uint32_t o = 0; o < OPERANDS; o++) {
        made.values[o] = allocate(hl_box_volume(&made.stored), sizeof(uint64_t));
        random_bytes(&(test_random){o}, made.values[o],
                     hl_box_volume(&made.stored) * sizeof(uint64_t));
    }
    return made;
}

static sketched_stage draw_stage(test_random *random, const sketch *plan, operand a)
{
    static const char *const names[] = {"first", "second", "third"};
    const operand b = (operand)(U + (a - U + random_between(random, 1, 3)) % 4);
    const bool has_wall = !plan->grid.periodic[0];
    sketched_stage stage = {names[random_between(random, 0, 2)], .kind = HL_KERNEL};
    switch (random_between(random, 0, 9)) {
    case 0:
    case 1:
    case 2:
        return (sketched_stage){
            stage.name, HL_EXCHANGE, a, .exchange.send_writes = random_one_in(random, 6),
            .filled_sides = has_wall && random_one_in(random, 2) ? HALO_X_LOW : 0};
    case 3:
        return (sketched_stage)SWAP(a, b);
    case 4:
        return (sketched_stage){stage.name, .updates = a,
                                .kernel.sides = has_wall ? HALO_X_LOW : 0};
    case 5:
        stage.at_cell = a;
        stage.updates = random_one_in(random, 2) ? b : NONE;
        stage.writes = stage.updates == NONE ? OWN : NONE;
        break;
    default:
        stage.stale = a;
        stage.at_cell = random_one_in(random, 6) ? OWN : NONE;
        stage.writes = b;
        stage.kernel.radius = random_between(random, 0, 2);
        stage.kernel.scatters = random_one_in(random, 10);
    }
    for (int axis = random_one_in(random, 3) ? 0 : 3; axis < 3; axis++) {
        const uint32_t size = (uint32_t)plan->grid.size[axis];
        stage.kernel.box.low[axis] = random_between(random, 0, size / 2);
        stage.kernel.box.high[axis] =
            random_between(random, (uint32_t)stage.kernel.box.low[axis] + 1, size);
    }
    return stage;
}

static sketch draw_sketch(test_random *random)
{
    sketch plan = {.grid.struct_size = sizeof(halo_grid_desc),
                   .ghost = random_between(random, 1, 2),
                   .shape = {.cells_per_item = 1 << random_between(random, 0, 2),
                             .largest_group = 64 << random_between(random, 0, 4),
                             .cell_bytes = 8 << random_between(random, 0, 2),
                             .dimensions = 3,
                             .on_cpu = random_one_in(random, 4)}};
    const bool own_groups = random_one_in(random, 4);
    HL_EACH_AXIS (axis) {
        plan.grid.split[axis] = random_between(random, 1, 2);
        plan.grid.periodic[axis] = random_one_in(random, 2);
        plan.grid.size[axis] =
            (uint64_t)plan.grid.split[axis] * random_between(random, 5, axis == 0 ? 45 : 11);
        plan.shape.work_group[axis] = own_groups ? random_between(random, 1, 3) : 0;
    }
    operand written = U;
    for (uint32_t s = 0, count = random_between(random, 3, 8); s < count; s++) {
        plan.stages[s] =
            draw_stage(random, &plan,
                       random_one_in(random, 3) ? (operand)random_between(random, U, P) : written);
        written = plan.stages[s].stale != NONE ? plan.stages[s].writes : written;
    }
    return plan;
}

static void test_overlap_changes_no_value(void **state)
{
    (void)state;
    uint32_t overlapped = 0;
    for (uint64_t round = 0; round < 400; round++) {
        const sketch plan = draw_sketch(&(test_random){1000 * test_seed() + round});
        compiled result;
        if (compile_sketch(&result, &plan) != HALO_OK) {
            assert_contains(halo_last_error(), "boundary kernel");
            free_compiled(&result);
            continue;
        }
        const hl_graph *graph = &result.graph;
        part expected = new_part(&result.step);
        part actual = new_part(&result.step);
        run_nodes(&actual, &graph->lists[HL_PROLOGUE].nodes);
        for (int step = 0; step < STEPS; step++) {
            run_nodes(&actual, &graph->lists[step + 1 < STEPS ? HL_ROUND : HL_LAST].nodes);
            HL_EACH (hl_stage *const, stage, result.step.stages) {
                run_stage(&expected, *stage);
            }
            make_swaps(&actual);
            make_swaps(&expected);
        }
        for (uint32_t o = 0; o < OPERANDS; o++) {
            if (memcmp(expected.values[o], actual.values[o],
                       hl_box_volume(&actual.stored) * sizeof(uint64_t)) != 0) {
                fail_msg("round %" PRIu64 ": operand %u differs", round, o);
            }
            free(expected.values[o]);
            free(actual.values[o]);
        }
        HL_EACH (hl_node *const, node, graph->lists[HL_ROUND].nodes) {
            overlapped += strcmp((*node)->phase, "interior") == 0;
        }
        free_compiled(&result);
    }
    assert_in_range(overlapped, 100, UINT32_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_overlap_changes_no_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
