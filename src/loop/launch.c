/* Enqueues one kernel's node on one part. It changes nothing that another part uses. */
#include "kernel/single.h"
#include "loop/loop.h"

static void bind(const hl_cursor *cursor, const hl_node *node, const hl_binding *binding,
                 hl_kernel *kernel, size_t parameter)
{
    const uint32_t part = kernel->part->local;
    const hl_use *use = binding->use;
    if (binding->source == HL_BUFFER) {
        const bool goes_nowhere =
            use->contributes != HALO_OP_COPY && (node->is_rim || hl_is_unseen(cursor, use));
        const cl_mem *memory = hl_memory_of(hl_operand_of(cursor, binding->buffer));
        hl_kernel_update(kernel, parameter, goes_nowhere ? &(cl_mem){NULL} : &memory[part]);
    } else if (binding->source == HL_LAYOUT) {
        const uint32_t owners = node->shares[part].gap_owners;
        hl_layout_argument layout = hl_layout_of(use->field, part);
        /* Beside a gap, halo_inside is false for a written field with no point of the part's. */
        if (use->covered && owners != 0 &&
            (owners >> hl_staggering(use->field->staggered) & 1) == 0) {
            layout.span[0] = INT64_MIN;
        }
        hl_kernel_update(kernel, parameter, &layout);
    } else if (binding->source == HL_STEP) {
        const uint64_t wide = cursor->steps + cursor->loop->step_offset;
        const uint32_t narrow = (uint32_t)wide;
        hl_kernel_update(kernel, parameter,
                         binding->size == sizeof wide ? (const void *)&wide : &narrow);
    } else if (binding->source == HL_UNPACKED &&
               !node->launcher->exchanges[HL_UNPACKING]->stage->plan->parts[part].left_packed) {
        /* A run's first step may find that the run before has received everything. */
        hl_kernel_update(kernel, parameter, &(cl_int8){0});
    } else if (binding->address != NULL) {
        hl_kernel_update(kernel, parameter, binding->address);
    }
}

static halo_status call_function(const hl_cursor *cursor, const hl_node *node, uint32_t part,
                                 const hl_box *cells)
{
    const halo_loop *loop = cursor->loop;
    const hl_user_kernel *kernel = hl_first_kernel(node->stage);
    hl_queue *queue = &loop->grid->context->parts[part].compute;
    const hl_box block = hl_stage_block(&loop->step, node->stage, part);
    halo_storage storage[HALO_MAX_ARGS];
    HL_EACH (const hl_use, use, node->stage->members.items[0]->uses) {
        const hl_operand *operand = hl_operand_of(cursor, use->buffer);
        storage[use->arg] = operand->field != NULL
                                ? hl_field_storage(operand->field, part)
                                : (halo_storage){.buffer = operand->memory[part]};
    }
    const halo_call call = {sizeof call,
                            queue->part->number,
                            node->side,
                            queue->handle,
                            .cells = hl_box_export(cells),
                            .block = hl_box_export(&block),
                            .step = cursor->steps + loop->step_offset,
                            .storage = storage};
    HL_TRY(hl_queue_leave(queue, NULL));
    const halo_status status = kernel->function(kernel->user, &call);
    if (status != HALO_OK) {
        return HL_FAIL(status, "\"%s\" failed on part %u in step %" PRIu64 ": %s", kernel->name,
                       call.part, call.step, halo_last_error());
    }
    return hl_queue_enter(queue, NULL);
}

/* A function, and a single-device kernel that is launched as it is, take one box at a time. */
static halo_status launch_boxes(const hl_cursor *cursor, const hl_node *node, uint32_t part)
{
    const hl_cells *cells = &node->shares[part].cells;
    hl_box boxes[6];
    const size_t count = hl_box_peel(&cells->box, &cells->hole, boxes);
    for (const hl_box *box = boxes; box < boxes + count; box++) {
        HL_TRY(hl_replay_submit(cursor->loop->parts[part].replay));
        if (node->launcher == NULL) {
            HL_TRY(call_function(cursor, node, part, box));
        } else {
            HL_TRY(hl_launch_single(node, &node->launcher->parts[part].kernel, box));
        }
    }
    return HALO_OK;
}

static void shape_launches(const hl_step *step, const hl_node *node, uint32_t part)
{
    hl_launcher_part *own = &node->launcher->parts[part];
    const hl_box block = hl_stage_block(step, node->stage, part);
    const hl_cells *cells = &node->shares[part].cells;
    hl_shape shape = node->stage->facts.shapes[part];
    shape.in_pieces = node->launcher->in_pieces;
    shape.largest_group = (int64_t)own->kernel.largest_group;
    if (node->stage->facts.points != NULL) {
        own->launches[0] = hl_launch_for_points(node->stage, &own->kernel, cells);
        own->launch_count = 1;
    } else {
        own->launch_count =
            hl_shape_launches(&shape, node->stage->partition, &block, cells, own->launches);
    }
    own->shaped_for = node;
}

halo_status hl_launch_on_part(const hl_cursor *cursor, const hl_node *node, uint32_t part)
{
    const hl_launcher *launcher = node->launcher;
    if (launcher == NULL) {
        return launch_boxes(cursor, node, part);
    }
    const hl_label label = {node->phase, node->stage->name};
    hl_launcher_part *own = &launcher->parts[part];
    hl_kernel *kernel = &own->kernel;
    if (hl_box_volume(&node->shares[part].cells.box) == 0) {
        return HALO_OK;
    }
    for (size_t b = 0; b < own->bindings.count; b++) {
        bind(cursor, node, &own->bindings.items[b], kernel, b);
    }
    if (node->stage->facts.is_single && !node->stage->facts.shapes->generated) {
        return launch_boxes(cursor, node, part);
    }
    if (own->shaped_for != node) {
        shape_launches(&cursor->loop->step, node, part);
    }
    for (hl_launch *launch = own->launches; launch < own->launches + own->launch_count; launch++) {
        hl_range range = {0};
        memcpy(range.global, launch->global, sizeof range.global);
        memcpy(range.local, launch->local, sizeof range.local);
        launch->argument.side = node->side;
        hl_kernel_update(kernel, 0, &launch->argument);
        if (launcher->in_pieces) {
            hl_kernel_update(kernel, 1, launch->pieces);
        }
        const hl_node *send = launcher->exchanges[HL_PACKING];
        if (send != NULL) {
            HL_TRY(
                hl_kernel_launch(kernel, &range, label, &send->stage->plan->channel.ready[part]));
        } else {
            HL_TRY(hl_replay_launch(cursor->loop->parts[part].replay, kernel, &range, label));
        }
    }
    return HALO_OK;
}
