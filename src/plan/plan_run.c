/* Running a plan: begin and end. */
#include "plan/plan.h"

halo_status hl_plan_check_fields(const halo_plan *plan, halo_field *const *fields)
{
    for (uint32_t f = 0; fields != NULL && f < plan->field_count; f++) {
        if (hl_require_alike(fields[f], plan->fields[f].field, "it") != HALO_OK) {
            return HL_FAIL(HALO_ERROR_ARGUMENT, "fields[%u] cannot stand in for the plan's: %s", f,
                           halo_last_error());
        }
        HL_TRY(hl_require_unrepeated(fields, f));
    }
    if (fields != NULL && plan->redistributes && !plan->in_place) {
        bool in_place = false;
        HL_TRY(hl_find_in_place(fields, plan->field_count, &in_place));
        HL_REQUIRE(!in_place, "a source and a destination share memory, and the plan's own do not; "
                              "create a plan for these fields");
    }
    return HALO_OK;
}

/* The buffers are retained, because a field may be swapped or destroyed before the end. */
static halo_status bind(halo_plan *plan, hl_feeder feeder, halo_field *const *fields)
{
    HL_EACH_PART (part, feeder) {
        const uint32_t i = part->local;
        plan->parts[i].unpack.owns_padding = true;
        for (uint32_t f = 0; f < plan->field_count; f++) {
            const halo_field *field = fields != NULL ? fields[f] : plan->fields[f].field;
            cl_mem buffer = field->buffers[i];
            plan->parts[i].unpack.owns_padding &= !field->wrapped;
            HL_TRY(HL_CALL(&part->device, clRetainMemObject, buffer));
            plan->parts[i].buffers[f] = buffer;
        }
    }
    return HALO_OK;
}

void hl_plan_unbind(halo_plan *plan, hl_feeder feeder)
{
    HL_EACH_PART (part, feeder) {
        cl_mem *buffers = plan->parts != NULL ? plan->parts[part->local].buffers : NULL;
        for (uint32_t f = 0; buffers != NULL && f < plan->field_count; f++) {
            hl_buffer_release(&buffers[f]);
        }
    }
}

static void set_begun(halo_plan *plan, hl_feeder feeder, bool begun)
{
    HL_EACH_PART (part, feeder) {
        plan->parts[part->local].begun = begun;
    }
}

static halo_status run(const halo_plan *plan, const hl_batch *batch, const char *phase,
                       cl_event *done)
{
    const hl_plan_part *part = &plan->parts[batch->part->local];
    for (size_t e = 0; e < part->ends.count; e++) {
        part->buffers[plan->field_count + e] = part->ends.items[e]->buffer;
    }
    return hl_batch_run(batch, part->buffers, (hl_label){phase, plan->name}, done);
}

halo_status hl_plan_send(halo_plan *plan, hl_feeder feeder, halo_field *const *fields,
                         uint64_t call_id, bool packed)
{
    set_begun(plan, feeder, true);
    if (hl_is_caller(feeder)) {
        plan->channel.stamp = call_id;
        for (uint32_t f = 0; f < plan->field_count; f++) {
            const halo_field *field = fields != NULL ? fields[f] : plan->fields[f].field;
            plan->channel.stamp = hl_hash(plan->channel.stamp, field->number);
        }
    }
    HL_TRY(bind(plan, feeder, fields));
    HL_EACH_PART (part, feeder) {
        const uint32_t i = part->local;
        if (!packed) {
            HL_TRY(run(plan, &plan->parts[i].pack, "pack", &plan->channel.ready[i]));
        }
        HL_TRY(run(plan, &plan->parts[i].poison, "poison", NULL));
    }
    return hl_channel_send(&plan->channel, feeder);
}

halo_status hl_plan_receive(halo_plan *plan, hl_feeder feeder, bool leaves_packed)
{
    HL_EACH_PART (part, feeder) {
        plan->parts[part->local].left_packed = leaves_packed && hl_is_begun(plan, feeder);
    }
    if (!hl_is_begun(plan, feeder)) {
        return HALO_OK;
    }
    set_begun(plan, feeder, false);
    HL_TRY(hl_channel_receive(&plan->channel, feeder));
    HL_EACH_PART (part, feeder) {
        if (!leaves_packed) {
            HL_TRY(run(plan, &plan->parts[part->local].unpack, "unpack", NULL));
        }
    }
    hl_plan_unbind(plan, feeder);
    return HALO_OK;
}

halo_status hl_plan_fill(halo_plan *plan, hl_feeder feeder, halo_field *const *fields)
{
    HL_TRY(bind(plan, feeder, fields));
    HL_EACH_PART (part, feeder) {
        HL_TRY(run(plan, &plan->parts[part->local].fill, "fill", NULL));
    }
    hl_plan_unbind(plan, feeder);
    return HALO_OK;
}

halo_status halo_plan_begin(halo_plan *plan, halo_field *const *fields, const cl_event *after,
                            cl_event *done)
{
    HL_REQUIRE_POINTER(plan);
    halo_context *context = plan->grid->context;
    HL_TRY(hl_require_turn(context, "plan", hl_is_begun(plan, hl_caller(context)), false));
    HL_TRY(hl_plan_check_fields(plan, fields));
    HL_TRY(hl_check_events(context, after));
    HL_TRY(hl_note_outcome(context, hl_enter_parts(context, after)));
    hl_target_grid(plan)->plans_begun++;
    for (uint32_t f = hl_target_field(plan, 0); f < plan->field_count; f++) {
        halo_field *field = fields != NULL ? fields[f] : plan->fields[f].field;
        hl_note_write(field, plan->footprint.fields[f].changes_points);
        hl_note_walls(field, plan->footprint.fields[f].filled_sides, HL_NEW_WALLS);
        hl_note_walls(field, plan->footprint.fields[f].whole_sides, HL_WHOLE_WALLS);
        field->refreshes += plan->footprint.fields[f].refreshes;
        field->has_own_copies |= plan->has_own_copies;
    }
    HL_TRY(hl_note_outcome(context, hl_plan_send(plan, hl_caller(context), fields, 0, false)));
    return hl_note_outcome(context, hl_leave_parts(context, done));
}

halo_status halo_plan_end(halo_plan *plan, const cl_event *after, cl_event *done)
{
    HL_REQUIRE_POINTER(plan);
    halo_context *context = plan->grid->context;
    HL_TRY(hl_require_turn(context, "plan", hl_is_begun(plan, hl_caller(context)), true));
    HL_TRY(hl_check_events(context, after));
    HL_TRY(hl_note_outcome(context, hl_enter_parts(context, after)));
    hl_target_grid(plan)->plans_begun--;
    HL_TRY(hl_note_outcome(context, hl_plan_receive(plan, hl_caller(context), false)));
    return hl_note_outcome(context, hl_leave_parts(context, done));
}

halo_status halo_plan_exchange(halo_plan *plan, halo_field *const *fields)
{
    HL_TRY(halo_plan_begin(plan, fields, NULL, NULL));
    return halo_plan_end(plan, NULL, NULL);
}
