/* From a kernel's arguments, or an exchange's fields, to a stage: what it reads and writes. Where
 * nothing shows what a kernel does, this assumes the most that it can. */
#include "graph/costs.h"
#include "loop/loop.h"

static hl_shape shape_on(const halo_loop *loop, const hl_stage *stage, uint32_t part)
{
    const hl_user_kernel *kernel = stage->kernel;
    const halo_field *field = kernel->first_written;
    const uint64_t x_shell = loop->options.x_shell;
    hl_shape shape = {
        .cells_per_item = kernel->cells_per_item,
        .cell_bytes =
            field != NULL ? hl_max(field->layouts[part].stride[0], 1) * field->element_size : 0,
        .x_shell = (int64_t)(x_shell < HL_SIZE_LIMIT ? x_shell : HL_SIZE_LIMIT),
        .dimensions = kernel->grid->partition.dimensions,
        .on_cpu = hl_is_cpu(&loop->grid->context->parts[part].device),
    };
    memcpy(shape.work_group, kernel->work_group, sizeof shape.work_group);
    memcpy(shape.granule, stage->facts.granule, sizeof shape.granule);
    const hl_box block = hl_stage_block(&loop->step, stage, part);
    for (int axis = 0; axis < 3 && stage->facts.pads; axis++) {
        shape.phase[axis] = stage->facts.granule_origin[axis] - block.low[axis];
    }
    return shape;
}

static bool can_be_called(const hl_user_kernel *kernel)
{
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        const bool is_pointer = argument->field != NULL || argument->buffers != NULL;
        if ((!is_pointer && argument->type == NULL) ||
            (argument->field != NULL && argument->is_constant)) {
            return false;
        }
    }
    const hl_source_facts *source = &kernel->source_facts;
    if (kernel->function != NULL || source->cooperates || source->includes) {
        return false;
    }
    if (!kernel->is_single) {
        return !source->asks_group && !source->asks_launch;
    }
    /* One that contracts keeps its very bits only if it is built as it was. */
    const bool has_all_ids =
        kernel->single.flat || kernel->single.dimensions == kernel->grid->partition.dimensions;
    return kernel->points != NULL || (has_all_ids && !source->may_contract);
}

static uint64_t hash_program(const hl_user_kernel *kernel)
{
    uint64_t hash = hl_hash(kernel->is_single, kernel->shared_length);
    HL_EACH (const hl_kernel_text, text, kernel->texts) {
        const size_t length =
            kernel->shared_length > 0 ? kernel->shared_length : strlen(text->source);
        for (size_t letter = 0; letter < length; letter++) {
            hash = hl_hash(hash, (unsigned char)text->source[letter]);
        }
        hash = hl_hash_text(hash, text->options);
    }
    return hash;
}

static void find_freedom(hl_stage *stage)
{
    const hl_user_kernel *kernel = stage->kernel;
    hl_kernel_facts *facts = &stage->facts;
    facts->program = hash_program(kernel);
    facts->needs_entry =
        facts->points != NULL || !(kernel->is_single || kernel->source_facts.tests_count);
    facts->is_single = kernel->is_single;
    facts->stays_kernel = kernel->source_facts.needs_kernels;
    facts->branches = kernel->is_single && kernel->source_facts.branches;
    facts->indexes_whole_arrays =
        kernel->is_single && !kernel->single.part_array && facts->points == NULL;
    facts->cells = hl_partition_info(stage->partition).largest_block;
    if (facts->has_box && hl_box_volume(&facts->box) < facts->cells) {
        facts->cells = hl_box_volume(&facts->box);
    }
    if (facts->points != NULL) {
        facts->cells = kernel->point_count;
    }
    HL_EACH (hl_argument, argument, kernel->arguments) {
        facts->value_bytes += (argument->size + 7) / 8 * 8;
        argument->is_fixed =
            kernel->is_single && argument->is_integer && facts->cells >= hl_costs.least_tiled_cells;
    }
    /* A kernel that asks for whole rows, granules or groups may leave them to one work-item. */
    facts->keeps_to_its_cells = !facts->scatters && facts->sides == 0 && facts->points == NULL &&
                                kernel->work_group[0] == 0;
    HL_EACH_AXIS (axis) {
        facts->keeps_to_its_cells &= !facts->uncut[axis] && facts->granule[axis] <= 1;
    }
    if (!can_be_called(kernel)) {
        facts->freedom = HL_OWN_LAUNCH;
    } else if (!facts->keeps_to_its_cells || kernel->source_facts.may_contract) {
        facts->freedom = HL_ONE_CALL;
    } else {
        facts->freedom = kernel->cells_per_item > 1 ? HL_ANY_TILE : HL_ANY_GROUP;
    }
}

/* A kernel meets ghosts at its own cells too, if those reach beyond the field's points. */
static hl_ghost_need ghosts_needed(const hl_stage *stage, const hl_argument *argument)
{
    const halo_field *field = argument->field;
    if (argument->kind == HALO_ARG_READ) {
        return argument->given_kind == HALO_ARG_READ_STALE ? HL_GHOSTS_AS_THEY_ARE
                                                           : HL_FRESH_GHOSTS;
    }
    /* It runs along the whole wall that a part stores, which goes on beside other blocks. */
    if (hl_is_boundary_kernel(stage)) {
        return field->has_own_copies ? HL_GHOSTS_AS_THEY_ARE : HL_FRESH_GHOSTS;
    }
    hl_ghost_need need = HL_NO_GHOSTS;
    for (int axis = 0; axis < 3 && !hl_is_written(argument); axis++) {
        /* On a nested grid its own cells include both ends of those that it overlaps, and a block
         * does not own the last. */
        if (field->staggered[axis] && &field->grid->partition != stage->partition) {
            return HL_FRESH_GHOSTS;
        }
        /* Its last point has no cell but a ghost, and only fills or a gap give that a new value. */
        if (!field->staggered[axis] && stage->facts.staggered[axis]) {
            need =
                hl_partition_has_gaps(stage->partition) ? HL_FRESH_GHOSTS : HL_GHOSTS_AS_THEY_ARE;
        }
    }
    return need;
}

static halo_status add_use(hl_step *step, hl_stage *stage, hl_operand operand, hl_use use)
{
    uint32_t name = 0;
    HL_TRY(hl_find_operand(step, operand, &name));
    use.buffer = step->operands.items[name].holds;
    use.field = operand.field;
    return HL_PUSH(stage->uses, use);
}

static hl_writing writing_of(const hl_user_kernel *kernel, const hl_argument *argument)
{
    const bool can_write = argument->reduction == NULL && !argument->is_const;
    if (hl_is_written(argument) || (argument->kind == HALO_ARG_BUFFERS && can_write)) {
        return argument->given_kind == HALO_ARG_WRITE_ALL ? HL_COMPLETE_WRITE : HL_DECLARED_WRITE;
    }
    /* A function's pointers cannot be seen, so there the kinds are all that there is to go by. */
    return can_write && kernel->function == NULL ? HL_POSSIBLE_WRITE : HL_NO_WRITE;
}

static halo_status add_argument(hl_step *step, hl_stage *stage, uint32_t arg)
{
    const hl_user_kernel *kernel = stage->kernel;
    const hl_argument *argument = &kernel->arguments.items[arg];
    hl_use use = {.arg = arg,
                  .reads = argument->kind != HALO_ARG_WRITE || argument->is_read ||
                           hl_is_boundary_kernel(stage),
                  .writes = writing_of(kernel, argument),
                  .reads_around = argument->kind == HALO_ARG_READ,
                  .offsets = argument->offsets,
                  .covered = argument->is_covered,
                  .contributes = hl_contribution(argument)};
    if (argument->field != NULL) {
        use.ghosts = ghosts_needed(stage, argument);
    }
    return add_use(step, stage,
                   (hl_operand){argument->field, argument->reduction, argument->buffers,
                                .is_table = argument->kind == HALO_ARG_TABLE},
                   use);
}

static int64_t widest_ghosts(const halo_field *field)
{
    if (field->has_ghost_counts) {
        return HL_FAR;
    }
    return hl_max(hl_ghost_layers(field, 0),
                  hl_max(hl_ghost_layers(field, 1), hl_ghost_layers(field, 2)));
}

static bool is_cut(const hl_partition *partition)
{
    const hl_box grid = hl_partition_points(partition, (bool[3]){false});
    return hl_partition_info(partition).largest_block < hl_box_volume(&grid);
}

/* One radius stands for all fields and sides, though a sweep reads along one axis, and a
 * coefficient may be read less far. So it is refused only if no field has that many ghosts. */
static halo_status check_stencil(const hl_step *step, const hl_stage *stage)
{
    const halo_field *widest = NULL;
    HL_EACH (const hl_use, use, stage->uses) {
        if (!use->reads_around) {
            continue;
        }
        HL_REQUIRE(use->offsets.known || widest_ghosts(use->field) > 0 ||
                       !is_cut(&use->field->grid->partition),
                   "kernel \"%s\" reads \"%s\" around its cells, but that field has no ghosts: "
                   "give it some, or pass it as HALO_ARG_READ_CELL if it is read at the kernel's "
                   "own cells only",
                   stage->name, use->field->name);
        HL_EACH (const hl_argument, other, stage->kernel->arguments) {
            HL_REQUIRE(other->field != use->field || other->kind != HALO_ARG_WRITE,
                       "kernel \"%s\" reads \"%s\" around its cells and also writes it, so the "
                       "result would depend on the order of its work-items: write another field "
                       "and swap the two. If it never reads a cell that it writes, as a red-black "
                       "sweep, give HALO_ARG_UPDATE in place of HALO_ARG_WRITE",
                       stage->name, use->field->name);
        }
        if (!use->offsets.known &&
            (widest == NULL || widest_ghosts(use->field) > widest_ghosts(widest))) {
            widest = use->field;
        }
    }
    /* Deep halos name the width that the whole step needs. */
    HL_REQUIRE(widest == NULL || widest_ghosts(widest) == 0 || step->exchange_every > 1 ||
                   widest_ghosts(widest) >= stage->facts.radius,
               "kernel \"%s\" has radius %" PRId64 ", but \"%s\" has a ghost width of %" PRId64
               ": widen the ghosts. If it reads that far only along an axis that is not cut, give "
               "no radius",
               stage->name, stage->facts.radius, widest->name, widest_ghosts(widest));
    return HALO_OK;
}

static halo_status check_boundary_kernel(const hl_stage *stage)
{
    HL_REQUIRE(!stage->facts.contributes,
               "kernel \"%s\" contributes to a reduction, but the ghosts that a kernel with sides "
               "covers depend on the split; use a kernel with a box at the edge",
               stage->name);
    HL_REQUIRE(hl_wall_sides(stage->partition, stage->facts.sides) != 0,
               "kernel \"%s\" would never run, since the grid is periodic on all its `sides`, or "
               "lacks those axes: leave it out",
               stage->name);
    return HALO_OK;
}

/* The kernel's first argument that contributes to the reduction, or NULL. */
static const hl_argument *contribution_of(const hl_user_kernel *kernel,
                                          const halo_reduction *reduction)
{
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (argument->reduction == reduction && hl_contribution(argument) != HALO_OP_COPY) {
            return argument;
        }
    }
    return NULL;
}

const hl_argument *hl_contribution_in_step(const hl_step *step, const halo_reduction *reduction)
{
    HL_EACH (hl_stage *const, stage, step->stages) {
        if ((*stage)->kind == HL_KERNEL && contribution_of((*stage)->kernel, reduction) != NULL) {
            return contribution_of((*stage)->kernel, reduction);
        }
    }
    return NULL;
}

static halo_status check_contributions(const hl_step *step, const hl_stage *stage)
{
    HL_EACH (const hl_use, use, stage->uses) {
        if (use->contributes == HALO_OP_COPY) {
            continue;
        }
        const hl_argument *own = &stage->kernel->arguments.items[use->arg];
        const hl_argument *first = hl_contribution_in_step(step, own->reduction);
        first = first != NULL ? first : contribution_of(stage->kernel, own->reduction);
        HL_REQUIRE(hl_is_variable(own) == hl_is_variable(first),
                   "with kernel \"%s\", the loop would both contribute to a reduction and assign "
                   "to it as the variable \"%s\"; create a reduction for each",
                   stage->name, hl_is_variable(own) ? own->name : first->name);
        HL_REQUIRE(own->kind == first->kind,
                   "args[%u] contributes to a reduction that the loop already uses as another "
                   "kind; create one for each sum, minimum and maximum",
                   use->arg);
        HL_REQUIRE(!stage->facts.is_function,
                   "args[%u] contributes to a reduction, but a function can only read a result; "
                   "add a kernel after it that contributes what it has written",
                   use->arg);
    }
    return HALO_OK;
}

halo_status hl_make_kernel_stage(halo_loop *loop, hl_stage *stage, const halo_kernel_desc *desc)
{
    hl_step *step = &loop->step;
    stage->kind = HL_KERNEL;
    HL_TRY(HL_NEW(stage->kernel, 1));
    const hl_user_kernel *kernel = stage->kernel;
    HL_TRY(hl_user_kernel_init(stage->kernel, &stage->facts, loop->grid, desc));
    stage->name = kernel->name;
    stage->partition = &kernel->grid->partition;
    find_freedom(stage);
    HL_REQUIRE(stage->facts.freedom != HL_OWN_LAUNCH || stage->facts.points == NULL,
               "kernel \"%s\" runs once per point, and so cannot have barriers, local memory, "
               "`constant` fields or an #include",
               stage->name);
    /* With a work_group of the user's own, the launch may well have no padding. */
    HL_REQUIRE(stage->facts.freedom != HL_OWN_LAUNCH || !stage->facts.needs_entry ||
                   kernel->function != NULL || kernel->work_group[0] > 0,
               "kernel \"%s\" is launched as it is, so some of its work-items get no cell: make "
               "those do nothing, by a test of `cell.count`",
               stage->name);
    HL_TRY(HL_NEW(stage->facts.shapes, step->part_count));
    for (uint32_t part = 0; part < step->part_count; part++) {
        stage->facts.shapes[part] = shape_on(loop, stage, part);
    }
    for (uint32_t arg = 0; arg < kernel->arguments.count; arg++) {
        const hl_argument *argument = &kernel->arguments.items[arg];
        if (argument->field != NULL || argument->buffers != NULL) {
            HL_TRY(add_argument(step, stage, arg));
        }
    }
    if (hl_is_boundary_kernel(stage)) {
        return check_boundary_kernel(stage);
    }
    HL_TRY(check_contributions(step, stage));
    return check_stencil(step, stage);
}

halo_status hl_make_exchange_stage(halo_loop *loop, hl_stage *stage, halo_plan *plan,
                                   halo_field *const *fields)
{
    HL_REQUIRE_POINTER(plan);
    HL_REQUIRE(plan->grid->context == loop->grid->context,
               "the plan belongs to another context than the loop");
    HL_TRY(hl_plan_check_fields(plan, fields));
    *stage = (hl_stage){HL_EXCHANGE, plan->name, &plan->grid->partition, .plan = plan};
    plan->references++;
    for (uint32_t f = 0; f < plan->field_count; f++) {
        halo_field *field = fields != NULL ? fields[f] : plan->fields[f].field;
        HL_TRY(add_use(&loop->step, stage, (hl_operand){.field = field}, (hl_use){0}));
        field->has_own_copies |= plan->has_own_copies;
    }
    hl_set_footprint(stage, &plan->footprint);
    return HALO_OK;
}

void hl_release_stage(hl_stage *stage)
{
    if (stage->kernel != NULL) {
        hl_user_kernel_free(stage->kernel);
    }
    if (stage->relay != NULL) {
        hl_relay_free(stage->relay);
    }
    hl_plan_release(stage->plan);
    free(stage->kernel);
    free(stage->relay);
}
