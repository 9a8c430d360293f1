/* Deep halos: one exchange for a round of steps, in which kernels recompute their neighbours'
 * cells. Going backwards through the round tells how many valid ghost layers each field needs. */
#include "loop/loop.h"

#define REFUSE(...) HL_FAIL(HALO_ERROR_UNSUPPORTED, "deep halos " __VA_ARGS__)

/* A trip to the host and back, in bytes that a GPU streams meanwhile: per byte, and for latency. */
enum {
    TRIP_COST_PER_BYTE = 100,
    TRIP_COST = 60 << 20
};

typedef struct {
    halo_field *field;
    int64_t need;  /* at the current point of the walk */
    int64_t depth; /* the most at the start of any step, since a short round may start there */
    bool changes;
} demand;

typedef struct {
    halo_loop *loop;
    demand demands[HALO_MAX_FIELDS];
    uint32_t count;
    bool has_boundary_kernels;
} analysis;

static halo_status check_kernel(const hl_user_kernel *kernel)
{
    const char *name = hl_kernel_name(kernel);
    if (kernel->scatters) {
        return REFUSE("cannot recompute kernel \"%s\", which scatters", name);
    }
    for (size_t a = 0; a < kernel->arguments.count; a++) {
        const hl_argument *argument = &kernel->arguments.items[a];
        if (argument->kind == HALO_ARG_BUFFERS) {
            return REFUSE(
                "cannot recompute kernel \"%s\": its HALO_ARG_BUFFERS buffers have no ghosts",
                name);
        }
        if (argument->kind == HALO_ARG_READ && kernel->sides == 0 && kernel->radius == 0) {
            return REFUSE("need the radius of kernel \"%s\"; a field read at its own cell only is "
                          "a HALO_ARG_READ_CELL",
                          name);
        }
        if (argument->kind == HALO_ARG_READ && kernel->sides == 0 &&
            hl_kernel_writes(kernel, argument->field)) {
            return REFUSE("cannot recompute kernel \"%s\", which updates in place a field that it "
                          "reads around its cells",
                          name);
        }
    }
    return HALO_OK;
}

/* A fill reaches the plan's depth from a block, but an inner block's rim can meet the edge too. */
static halo_status check_fill(const halo_plan *plan, const halo_plan_fill *fill)
{
    const hl_plan_field *entry = &plan->fields[fill->field];
    for (uint32_t i = 0; i < plan->grid->context->local_count; i++) {
        const hl_layout *layout = &entry->field->layouts[i];
        for (int side = 0; side < 6; side++) {
            const int axis = side / 2;
            const int end = side % 2;
            const hl_box ghosts = hl_physical_ghosts(layout, axis, end);
            const int64_t width = entry->field->ghost[axis][end];
            const int64_t layers = hl_box_size(&ghosts, axis);
            if ((fill->sides & hl_side_bit(axis, end)) != 0 && layers > 0 && layers < width &&
                entry->shape.depth[axis][end] < width) {
                return REFUSE("need a plan with fills to have its field's full depth along %c, "
                              "since the ghosts of part %u reach past the block at the edge",
                              hl_axis_name(axis), plan->grid->context->parts[i].number);
            }
        }
    }
    return HALO_OK;
}

/* When a round ends the rim is used up, and a boundary kernel cannot be run again as a fill can. */
halo_status hl_carry_kernel_edges(halo_loop *loop, const hl_user_kernel *boundary,
                                  const hl_user_kernel *reader, const halo_field *field)
{
    const hl_partition *partition = &loop->grid->partition;
    const halo_context *context = loop->grid->context;
    for (uint32_t i = 0; i < context->local_count; i++) {
        const hl_box block = hl_partition_block(partition, context->parts[i].number);
        const uint32_t sides = hl_partition_physical_sides(partition, &block);
        HL_EACH_AXIS (axis) {
            const uint32_t both = hl_side_bit(axis, 0) | hl_side_bit(axis, 1);
            const int64_t reach = hl_max(reader->radius, boundary->radius) + field->staggered[axis];
            if ((sides & both) != 0 && (sides & both) != both &&
                hl_box_size(&block, axis) < reach) {
                return REFUSE(
                    "need boundary kernel \"%s\" in the same step as the kernel that reads "
                    "its ghosts, since part %u is thinner than %" PRId64 " cells along %c",
                    hl_kernel_name(boundary), context->parts[i].number, reach, hl_axis_name(axis));
            }
        }
    }
    loop->deep.kernel_edges_carry = true;
    return HALO_OK;
}

halo_status hl_check_deep(const halo_loop *loop)
{
    const hl_partition *partition = &loop->grid->partition;
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    uint64_t covered = 0;
    for (uint32_t part = 0; partition->blocks != NULL && part < partition->part_count; part++) {
        covered += hl_box_volume(&partition->blocks[part]);
    }
    if (partition->blocks != NULL && covered < hl_box_volume(&grid)) {
        return REFUSE("would compute in the gaps between the grid's blocks");
    }
    for (size_t s = 0; s < loop->stages.count; s++) {
        const hl_stage *stage = &loop->stages.items[s];
        if (stage->kind == HL_EXCHANGE &&
            (stage->plan->reverse != HALO_OP_COPY || stage->plan->explicit_copies)) {
            return REFUSE("cannot skip %s", stage->plan->reverse != HALO_OP_COPY
                                                ? "a reverse exchange"
                                                : "an exchange with explicit copies");
        }
        for (size_t f = 0; stage->kind == HL_EXCHANGE && f < stage->plan->fills.count; f++) {
            HL_TRY(check_fill(stage->plan, &stage->plan->fills.items[f]));
        }
        HL_TRY(stage->kind == HL_KERNEL ? check_kernel(&stage->kernel) : HALO_OK);
    }
    return HALO_OK;
}

static demand *demand_of(analysis *state, const halo_field *field)
{
    demand *entry = state->demands;
    while (entry < state->demands + state->count && entry->field != field) {
        entry++;
    }
    return entry;
}

static halo_status note_field(analysis *state, halo_field *field, bool changes)
{
    demand *entry = demand_of(state, field);
    if (entry == state->demands + state->count) {
        HL_REQUIRE_LIMIT("fields of a loop with deep halos", state->count + 1, HALO_MAX_FIELDS);
        state->demands[state->count++].field = field;
    }
    entry->changes = entry->changes || changes;
    return HALO_OK;
}

static halo_status list_fields(analysis *state)
{
    for (size_t s = 0; s < state->loop->stages.count; s++) {
        const hl_stage *stage = &state->loop->stages.items[s];
        state->has_boundary_kernels = state->has_boundary_kernels || stage->kernel.sides != 0;
        for (uint32_t f = 0; stage->kind == HL_SWAP && f < stage->field_count; f++) {
            HL_TRY(note_field(state, stage->fields[f], true));
        }
        for (size_t a = 0; a < stage->kernel.arguments.count; a++) {
            const hl_argument *argument = &stage->kernel.arguments.items[a];
            HL_TRY(argument->field != NULL
                       ? note_field(state, argument->field, hl_is_written(argument))
                       : HALO_OK);
        }
    }
    return HALO_OK;
}

static halo_status require_ghosts(const hl_user_kernel *kernel, size_t a, int64_t need)
{
    const hl_partition *partition = &kernel->grid->partition;
    const halo_field *field = kernel->arguments.items[a].field;
    for (int axis = 0; axis < (int)partition->dimensions; axis++) {
        const int64_t width = hl_min(field->ghost[axis][0], field->ghost[axis][1]);
        if (width < need && (partition->periodic[axis] || partition->split[axis] != 1)) {
            return REFUSE(
                "need wider ghosts: args[%zu] of kernel \"%s\" has a ghost width of %" PRId64
                " along %c, too little for exchange_every steps",
                a, hl_kernel_name(kernel), width, hl_axis_name(axis));
        }
    }
    return HALO_OK;
}

/* Turns the needs after a kernel into those before it. */
static halo_status step_back(analysis *state, const hl_user_kernel *kernel, int64_t *rim)
{
    const hl_argument *arguments = kernel->arguments.items;
    for (size_t a = 0; a < kernel->arguments.count; a++) {
        if (hl_is_written(&arguments[a])) {
            demand *entry = demand_of(state, arguments[a].field);
            *rim = hl_max(*rim, entry->need);
            /* What a boundary kernel leaves in the physical ghosts outlasts a stencil's write. */
            if (arguments[a].kind == HALO_ARG_WRITE && !state->has_boundary_kernels) {
                entry->need = 0;
            }
        }
    }
    for (size_t a = 0; a < kernel->arguments.count; a++) {
        if (arguments[a].field == NULL) {
            continue;
        }
        /* A boundary kernel looks inwards, at cells that are nearer than the ghost it fills. */
        demand *entry = demand_of(state, arguments[a].field);
        const bool looks_around =
            arguments[a].kind == HALO_ARG_READ && !hl_kernel_writes(kernel, arguments[a].field);
        const int64_t need = *rim + (looks_around ? kernel->radius : 0);
        HL_TRY(require_ghosts(kernel, a, need));
        entry->need = arguments[a].kind == HALO_ARG_WRITE ? entry->need : hl_max(entry->need, need);
    }
    return HALO_OK;
}

static halo_status walk_round(analysis *state)
{
    const halo_loop *loop = state->loop;
    for (size_t step = loop->options.exchange_every; step-- > 0;) {
        for (size_t s = loop->stages.count; s-- > 0;) {
            const hl_stage *stage = &loop->stages.items[s];
            if (stage->kind == HL_KERNEL) {
                HL_TRY(step_back(state, &stage->kernel,
                                 &loop->deep.rims[step * loop->stages.count + s]));
            } else if (stage->kind == HL_SWAP) {
                demand *a = demand_of(state, stage->fields[0]);
                demand *b = demand_of(state, stage->fields[1]);
                const int64_t need = a->need;
                a->need = b->need;
                b->need = need;
            }
        }
        for (demand *entry = state->demands; entry < state->demands + state->count; entry++) {
            entry->depth = hl_max(entry->depth, entry->need);
        }
    }
    return HALO_OK;
}

static bool writes_edges(const hl_stage *stage)
{
    return (stage->kind == HL_KERNEL && stage->kernel.sides != 0) ||
           (stage->kind == HL_EXCHANGE && stage->plan->fills.count > 0);
}

/* The opening brings every field to full depth, physical ghosts included: cells that no kernel
 * writes, and edges that the caller has set by hand, must be right in the rim as well. */
static halo_status build_plan(const analysis *state, bool opening, bool physical, uint64_t number,
                              halo_plan **plan)
{
    halo_field *fields[HALO_MAX_FIELDS];
    halo_subset subsets[HALO_MAX_FIELDS];
    uint32_t depths[HALO_MAX_FIELDS][6];
    halo_plan_desc desc = {
        .struct_size = sizeof desc, .corners = true, .subsets = subsets, .name = "deep halo"};
    int64_t deepest = 0;
    uint32_t count = 0;
    for (size_t s = state->loop->stages.count; s-- > 0;) {
        const halo_plan *model = state->loop->stages.items[s].plan;
        if (model != NULL) {
            desc.transport = model->transport != NULL ? model->transport->name : "auto";
            desc.loopback = model->loopback;
            desc.poison = desc.poison || model->poison;
        }
    }
    for (uint32_t f = 0; f < state->count; f++) {
        deepest = hl_max(deepest, state->demands[f].depth);
    }
    for (const demand *entry = state->demands; entry < state->demands + state->count; entry++) {
        const int64_t depth = opening ? deepest : entry->changes ? entry->depth : 0;
        if (depth > 0 && !entry->field->has_ghost_counts) {
            for (int side = 0; side < 6; side++) {
                depths[count][side] =
                    (uint32_t)hl_min(depth, entry->field->ghost[side / 2][side % 2]);
            }
            subsets[count] = (halo_subset){.depth = depths[count]};
            fields[count++] = entry->field;
        }
    }
    return count > 0 ? hl_plan_build(plan, fields, count, &desc, physical, number) : HALO_OK;
}

static size_t find_last_kernel(const halo_loop *loop)
{
    for (size_t s = loop->stages.count; s-- > 0 && !writes_edges(&loop->stages.items[s]);) {
        if (loop->stages.items[s].kind == HL_KERNEL) {
            return s;
        }
    }
    return HL_NO_STAGE;
}

/* Splitting the next round's first kernel too costs launches, and so is kept for exchanges that one
 * interior cannot hide. */
static size_t find_first_kernel(const halo_loop *loop)
{
    const halo_plan *plan = loop->deep.plan;
    size_t s = 0;
    while (s + 1 < loop->stages.count && loop->stages.items[s].kind == HL_EXCHANGE) {
        s++;
    }
    const hl_stage *stage = &loop->stages.items[s];
    const uint64_t bytes_per_part = plan->channel.info.bytes / loop->grid->context->local_count;
    bool worthwhile = hl_is_stencil(stage) && bytes_per_part * TRIP_COST_PER_BYTE + TRIP_COST >
                                                  plan->channel.options.work_bytes;
    for (uint32_t f = 0; worthwhile && f < plan->field_count; f++) {
        worthwhile = !hl_kernel_writes(&stage->kernel, plan->fields[f].field);
    }
    return worthwhile ? s : HL_NO_STAGE;
}

halo_status hl_schedule_deep(halo_loop *loop, uint64_t first_number)
{
    hl_deep_schedule *deep = &loop->deep;
    analysis state = {.loop = loop};
    HL_TRY(HL_NEW(deep->rims, loop->options.exchange_every * loop->stages.count));
    HL_TRY(list_fields(&state));
    HL_TRY(walk_round(&state));
    /* Edges written after a stencil are read before they are written again, so the rim needs the
     * neighbours' copy of them. */
    bool past_stencil = false;
    bool edges_carry_over = false;
    for (size_t s = 0; s < loop->stages.count; s++) {
        const hl_stage *stage = &loop->stages.items[s];
        past_stencil = past_stencil || hl_is_stencil(stage);
        edges_carry_over =
            edges_carry_over || (writes_edges(stage) && (past_stencil || stage->kind == HL_KERNEL));
        deep->edges_change = deep->edges_change || writes_edges(stage);
    }
    HL_TRY(build_plan(&state, false, edges_carry_over, first_number, &deep->plan));
    HL_TRY(build_plan(&state, true, true, first_number + 1, &deep->opening));
    const bool overlaps = deep->plan != NULL && !deep->plan->poison && !loop->options.no_overlap;
    deep->last_kernel = overlaps ? find_last_kernel(loop) : HL_NO_STAGE;
    deep->first_kernel = overlaps ? find_first_kernel(loop) : HL_NO_STAGE;
    return HALO_OK;
}
