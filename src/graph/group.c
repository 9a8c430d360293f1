#include "graph/group.h"

#include "graph/costs.h"
#include "graph/node.h"

enum {
    MOST_MEMBERS = 8,
    /* Of a group's uses and values. Some devices take 1024 bytes in all. */
    MOST_PARAMETER_BYTES = 672,
    FIELD_PARAMETER_BYTES = 72
};

static bool is_heavy(const hl_stage *group)
{
    return hl_kernel_bytes(group, 1) > hl_costs.heavy_cell_bytes;
}

/* On a CPU a build takes long and a launch does not, so a small block shares the user's build. A
 * heavy kernel gains nothing there unless it is fused. */
static bool is_generated(const hl_step *step, hl_tiling tiling, const hl_stage *kernel)
{
    if (kernel->facts.freedom == HL_OWN_LAUNCH) {
        return false;
    }
    const bool is_heavy_alone = kernel->members.count == 1 && is_heavy(kernel);
    const bool pays =
        step->on_gpus || (kernel->facts.cells >= hl_costs.least_tiled_cells && !is_heavy_alone);
    return kernel->facts.needs_entry || kernel->facts.is_single ||
           (kernel->facts.keeps_to_its_cells &&
            (tiling == HL_GIVEN_TILE || (pays && tiling != HL_PLAIN)));
}

bool hl_is_worth_tuning(const hl_step *step, const hl_stage *kernel)
{
    return step->on_gpus && kernel->facts.freedom >= HL_ANY_TILE &&
           kernel->facts.cells >= hl_costs.large_cells;
}

/* Whether one cell of `later` may run before the other cells of `earlier`. */
static bool meets_only_own_cells(const hl_step *step, const hl_stage *earlier,
                                 const hl_stage *later)
{
    HL_EACH (const hl_use, a, earlier->uses) {
        HL_EACH (const hl_use, b, later->uses) {
            if (!(a->writes || b->writes) || !hl_may_share(step, a->buffer, b->buffer)) {
                continue;
            }
            if (step->operands.items[a->buffer].sharing != HL_OWN_MEMORY || a->field == NULL ||
                a->reads_around || b->reads_around ||
                &a->field->grid->partition != earlier->partition) {
                return false;
            }
        }
    }
    return true;
}

static bool covers_same_cells(const hl_stage *a, const hl_stage *b)
{
    return a->partition == b->partition && !hl_partition_has_gaps(a->partition) &&
           a->facts.has_box == b->facts.has_box &&
           memcmp(&a->facts.box, &b->facts.box, sizeof a->facts.box) == 0 &&
           memcmp(a->facts.staggered, b->facts.staggered, sizeof a->facts.staggered) == 0;
}

/* Counts what a stage adds to the parameters of a group of those before it. */
static size_t parameter_bytes(hl_stage *const *members, size_t index)
{
    size_t bytes = members[index]->facts.value_bytes;
    HL_EACH (const hl_use, use, members[index]->uses) {
        size_t m = 0;
        while (m < index && hl_use_in_group(members[m], use) == members[m]->uses.count) {
            m++;
        }
        if (m == index) {
            bytes += use->field != NULL ? FIELD_PARAMETER_BYTES : sizeof(cl_mem);
        }
    }
    return bytes;
}

size_t hl_count_members(const hl_step *step, hl_tiling tiling, hl_stage *const *first, size_t most)
{
    if (tiling == HL_PLAIN || (*first)->facts.freedom != HL_ANY_GROUP ||
        !is_generated(step, tiling, *first)) {
        return 1;
    }
    size_t bytes = parameter_bytes(first, 0);
    size_t count = 1;
    for (; count < most && count < MOST_MEMBERS; count++) {
        const hl_stage *next = first[count];
        bool joins = next->kind == HL_KERNEL && next->facts.freedom == HL_ANY_GROUP &&
                     next->facts.program == (*first)->facts.program &&
                     covers_same_cells(*first, next);
        for (size_t m = 0; joins && m < count; m++) {
            joins = meets_only_own_cells(step, first[m], next);
        }
        bytes += parameter_bytes(first, count);
        if (!joins || bytes > MOST_PARAMETER_BYTES) {
            break;
        }
    }
    return count;
}

/* A reduction's result and its contributions are two uses, since a rim gets only the first. */
size_t hl_use_in_group(const hl_stage *group, const hl_use *use)
{
    size_t index = 0;
    while (index < group->uses.count &&
           (group->uses.items[index].buffer != use->buffer ||
            group->uses.items[index].contributes != use->contributes)) {
        index++;
    }
    return index;
}

static halo_status add_member(hl_stage *group, hl_stage *member)
{
    HL_TRY(hl_text_append(&group->own_name, "%s%s", group->members.count > 0 ? " + " : "",
                          member->name));
    HL_TRY(HL_PUSH(group->members, member));
    group->name = group->own_name.items;
    group->facts.radius = hl_max(group->facts.radius, member->facts.radius);
    group->facts.stays_kernel |= member->facts.stays_kernel;
    group->facts.branches |= member->facts.branches;
    group->facts.contributes |= member->facts.contributes;
    HL_EACH (const hl_use, use, member->uses) {
        const size_t index = hl_use_in_group(group, use);
        if (index == group->uses.count) {
            HL_TRY(HL_PUSH(group->uses, *use));
            continue;
        }
        hl_use *merged = &group->uses.items[index];
        /* What an earlier member has just written is still in a register. */
        merged->reads |= use->reads && merged->writes < HL_DECLARED_WRITE;
        merged->writes = (hl_writing)hl_max(merged->writes, use->writes);
        merged->reads_around |= use->reads_around;
        merged->covered |= use->covered;
        merged->offsets.known |= use->offsets.known;
        HL_EACH_AXIS (axis) {
            merged->offsets.reach[axis] =
                hl_max(merged->offsets.reach[axis], use->offsets.reach[axis]);
        }
    }
    return HALO_OK;
}

/* Four floats or two doubles along x make one load, if every field has them side by side. */
static int64_t cells_per_load(const hl_stage *group)
{
    int64_t cells = 8;
    HL_EACH (const hl_use, use, group->uses) {
        if (use->field != NULL && &use->field->grid->partition == group->partition) {
            const int64_t stride = hl_max(use->field->layouts[0].stride[0], 1);
            cells = hl_min(cells, hl_max(HL_WIDEST_WORD / (stride * use->field->element_size), 1));
        }
    }
    return hl_floor_power_of_two(cells);
}

/* A kernel that moves few values per cell needs several cells to keep enough loads in flight. One
 * that moves many has no registers to spare. */
static void choose_tile(const hl_stage *group, hl_tiling tiling, int64_t tile[3])
{
    const uint32_t slowest = group->partition->dimensions - 1;
    const bool has_own_tile = group->facts.shapes->cells_per_item > 1;
    if (tiling == HL_ONE_CELL || group->facts.cells < hl_costs.least_tiled_cells) {
        return;
    }
    /* A tile along x is slow unless its loads are widened, which a single-device kernel's tests for
     * the edges prevent. A column needs no such luck. */
    const bool starts_in_columns = group->facts.branches && !is_heavy(group);
    if (tiling == (starts_in_columns ? HL_BY_RULE : HL_OTHER_AXIS)) {
        tile[slowest] = is_heavy(group) ? 2 : 4;
        return;
    }
    const int64_t load = has_own_tile ? 1 : cells_per_load(group);
    if (!is_heavy(group) || tiling == HL_WIDE_ROWS) {
        tile[0] = hl_min(load, 4);
    }
    if (slowest == 0 || is_heavy(group) || group->facts.cells < hl_costs.large_cells) {
        return;
    }
    const bool is_light =
        hl_kernel_bytes(group, (uint64_t)tile[0]) <= hl_costs.light_row_bytes && !has_own_tile;
    tile[slowest] = is_light || tiling == HL_WIDE_ROWS ? 2 : 1;
    /* Once memory sets the pace, half a load in twice the rows is about as fast, and much faster if
     * the kernel branches, since its loads are then not widened. */
    if (load >= 4 && tiling != HL_WIDE_ROWS && group->facts.cells >= hl_costs.streaming_cells) {
        tile[0] = load / 2;
        tile[1] *= 2;
    }
}

/* An extreme seldom needs an atomic operation, so a heavy kernel is better off without. */
static bool gains_by_registers(const hl_stage *group)
{
    bool gains = group->facts.contributes && !is_heavy(group);
    HL_EACH (const hl_use, use, group->uses) {
        gains |= use->contributes == HALO_OP_SUM;
    }
    return gains;
}

static void shape_group(hl_stage *group, const hl_step *step, hl_tiling tiling)
{
    hl_shape chosen = {.tile = {1, 1, 1}, .generated = is_generated(step, tiling, group)};
    const bool is_free =
        chosen.generated && tiling != HL_PLAIN && group->facts.freedom >= HL_ANY_TILE;
    if (is_free && tiling == HL_GIVEN_TILE) {
        memcpy(chosen.tile, step->tile, group->partition->dimensions * sizeof *chosen.tile);
    } else if (is_free && step->on_gpus) {
        choose_tile(group, hl_is_worth_tuning(step, group) ? tiling : HL_BY_RULE, chosen.tile);
    }
    const bool in_registers = is_free && step->sums_in_registers && !group->facts.stays_kernel &&
                              gains_by_registers(group) &&
                              (step->on_gpus || tiling == HL_GIVEN_TILE);
    for (uint32_t part = 0; part < step->part_count; part++) {
        hl_shape *shape = &group->facts.shapes[part];
        memcpy(shape->tile, chosen.tile, sizeof shape->tile);
        shape->generated = chosen.generated;
        shape->has_constants = group->facts.cells >= hl_costs.least_tiled_cells;
        shape->in_registers = in_registers;
    }
}

halo_status hl_group_init(hl_stage *group, const hl_step *step, hl_tiling tiling,
                          hl_stage *const *members, size_t count)
{
    *group = (hl_stage){HL_KERNEL, .partition = members[0]->partition, .facts = members[0]->facts};
    HL_TRY(HL_NEW(group->facts.shapes, step->part_count));
    memcpy(group->facts.shapes, members[0]->facts.shapes, step->part_count * sizeof(hl_shape));
    for (size_t m = 0; m < count; m++) {
        HL_TRY(add_member(group, members[m]));
    }
    shape_group(group, step, tiling);
    return HALO_OK;
}
