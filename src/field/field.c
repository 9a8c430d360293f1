#include "field/field.h"

#include "base/sized.h"
#include "cl/buffer.h"
#include "context/processes.h"

static void presume_walls(halo_field *field)
{
    for (int side = 0; side < 6; side++) {
        hl_wall_values *values = &field->history.walls[side];
        if (values->grade != HL_LOADED_WALLS) {
            *values = (hl_wall_values){HL_WHOLE_WALLS, values->time + (values->time == 0)};
        }
    }
}

static halo_status read_element(halo_field *field, const halo_field_desc *desc)
{
    static const uint32_t sizes[] = {
        [HALO_FLOAT16] = 2,   [HALO_FLOAT32] = 4,    [HALO_FLOAT64] = 8, [HALO_INT32] = 4,
        [HALO_INT64] = 8,     [HALO_UINT32] = 4,     [HALO_UINT64] = 8,  [HALO_INT8] = 1,
        [HALO_UINT8] = 1,     [HALO_INT16] = 2,      [HALO_UINT16] = 2,  [HALO_BOOL] = 1,
        [HALO_COMPLEX64] = 8, [HALO_COMPLEX128] = 16};
    HL_REQUIRE((size_t)desc->type < HL_COUNT(sizes), "type is %d, which is no halo_type",
               (int)desc->type);
    field->type = desc->type;
    field->element_size = desc->type == HALO_OPAQUE ? desc->element_size : sizes[desc->type];
    field->components = desc->components > 0 ? desc->components : 1;
    HL_REQUIRE(field->element_size > 0, "the field has no type, and its element_size is zero");
    HL_REQUIRE(desc->element_size == 0 || desc->element_size == field->element_size,
               "element_size is %u, but the type has %u bytes", desc->element_size,
               field->element_size);
    return HALO_OK;
}

static halo_status read_name(halo_field *field, const char *name)
{
    hl_text text = {0};
    if (name != NULL && name[0] != '\0') {
        return hl_copy_string(&field->name, name);
    }
    HL_TRY(hl_text_append(&text, "field %" PRIu64, field->number));
    field->name = text.items;
    return HALO_OK;
}

static halo_status read_shape(halo_field *field, const halo_field_desc *desc)
{
    const uint32_t dimensions = field->grid->partition.dimensions;
    for (uint32_t axis = 0; axis < dimensions; axis++) {
        for (int end = 0; end < 2; end++) {
            HL_REQUIRE_LIMIT("ghost width", desc->ghost[axis][end], HALO_MAX_GHOST_WIDTH);
            field->ghost[axis][end] = desc->ghost[axis][end];
        }
        field->staggered[axis] = desc->staggered[axis];
        field->no_physical_ghosts[axis] =
            desc->no_physical_ghosts[axis] && !field->grid->partition.periodic[axis];
    }
    field->wrapped = desc->storage != NULL;
    if (field->wrapped) {
        presume_walls(field);
    }
    field->has_own_copies = field->has_ghost_counts = desc->ghost_counts != NULL;
    HL_REQUIRE(!field->has_ghost_counts || (dimensions == 1 && desc->ghost[0][0] == 0 &&
                                            desc->ghost[0][1] == 0 && !desc->staggered[0]),
               "ghost_counts needs a 1D grid, and cannot be combined with ghost or staggered");
    return HALO_OK;
}

static halo_status allocate_part(halo_field *field, const halo_field_desc *desc, hl_part *part)
{
    uint64_t bytes = 0;
    HL_TRY(hl_layout_choose(&field->layouts[part->local], field, desc, &bytes));
    HL_TRY(hl_buffer_create_zeros(part, bytes, desc->host_visible ? HL_HOST_VISIBLE : HL_ON_DEVICE,
                                  &field->buffers[part->local]));
    /* Only using a buffer proves that there is memory for it. */
    return hl_queue_drain(&part->compute);
}

static halo_status wrap_part(halo_field *field, const halo_storage *storage, const hl_part *part)
{
    HL_TRY(hl_layout_adopt(&field->layouts[part->local], field, part, storage));
    HL_TRY(HL_CALL(&part->device, clRetainMemObject, storage->buffer));
    field->buffers[part->local] = storage->buffer;
    return HALO_OK;
}

static halo_status list_owned(halo_field *field, const hl_part *part)
{
    const hl_layout *layout = &field->layouts[part->local];
    hl_box_list *boxes = &field->owned[part->local];
    HL_TRY(HL_PUSH(*boxes, layout->owned));
    HL_TRY(hl_partition_gap_points(&field->grid->partition, part->number, field->staggered, boxes));
    for (size_t i = 1; i < boxes->count; i++) {
        boxes->items[i] = hl_box_relative(&boxes->items[i], layout->origin);
    }
    return HALO_OK;
}

/* Messages follow the first part's order of strides, so that packing reads and writes in step.
 * Processes that cannot tell each other their order all take x, y, z, component. */
static void order_dimensions(halo_field *field)
{
    static const int64_t fixed[HL_DIMENSIONS] = {0, 1, 2, 3};
    const halo_bridge *bridge = &field->grid->context->bridge;
    const bool can_share = bridge->process_count == 1 || bridge->sum != NULL;
    const int64_t *stride = can_share ? field->layouts[0].stride : fixed;
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        int rank = 0;
        for (int other = 0; other < HL_DIMENSIONS; other++) {
            rank += stride[other] < stride[d] || (stride[other] == stride[d] && other < d);
        }
        field->order[rank] = (uint8_t)d;
    }
}

static halo_status build_field(halo_field **made, halo_grid *grid, const halo_field_desc *desc)
{
    HL_REQUIRE_POINTER(grid);
    halo_context *context = grid->context;
    halo_field_desc given;
    HL_REQUIRE_POINTER(desc);
    HL_TRY(HL_READ_DESC(given, desc));
    HL_TRY(hl_require_usable(context));
    HL_TRY(HL_NEW(*made, 1));
    halo_field *field = *made;
    field->references = 1;
    field->grid = hl_grid_retain(grid);
    field->number = context->fields_created;
    HL_TRY(read_name(field, given.name));
    HL_TRY(read_element(field, &given));
    HL_TRY(read_shape(field, &given));
    HL_TRY(hl_read_walls(field, &given));
    HL_TRY(HL_NEW(field->layouts, context->local_count));
    HL_TRY(HL_NEW(field->owned, context->local_count));
    HL_TRY(HL_NEW(field->buffers, context->local_count));
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_part *part = &context->parts[i];
        HL_TRY(hl_layout_init(&field->layouts[i], field, part->number,
                              field->has_ghost_counts ? &given.ghost_counts[i] : NULL));
        HL_TRY(list_owned(field, part));
        if (field->wrapped && hl_box_volume(&field->layouts[i].cells) > 0) {
            HL_TRY(wrap_part(field, &given.storage[i], part));
        } else {
            HL_TRY(allocate_part(field, &given, part));
        }
    }
    order_dimensions(field);
    return hl_check_aliasing(made, 1);
}

static uint64_t hash_shape(const halo_field *field)
{
    uint64_t hash = hl_hash(hl_hash(field->type, field->element_size), field->components);
    HL_EACH_AXIS (axis) {
        hash = hl_hash(hl_hash(hash, (uint64_t)field->ghost[axis][0]),
                       (uint64_t)field->ghost[axis][1]);
        hash = hl_hash(hl_hash(hash, field->staggered[axis]), field->no_physical_ghosts[axis]);
    }
    return hash;
}

uint64_t hl_field_hash(const halo_field *field)
{
    return hl_hash(hl_hash(hash_shape(field), field->grid->hash), field->number);
}

halo_status halo_field_create(halo_field **field, halo_grid *grid, const halo_field_desc *desc)
{
    halo_field *made = NULL;
    hl_agreement terms = {.subject = "field"};
    halo_status status = build_field(&made, grid, desc);
    if (status == HALO_OK) {
        terms.hash = hl_hash(hash_shape(made), hl_hash_walls(made));
        /* Messages need one order of dimensions, so all processes take process 0's. */
        memcpy(&terms.votes, made->order,
               grid->context->bridge.process == 0 ? sizeof made->order : 0);
    }
    status = HL_END_CREATE(field, made, hl_context_of(grid), status, &terms);
    if (status != HALO_OK) {
        halo_field_destroy(made);
        return status;
    }
    memcpy(made->order, &terms.votes, sizeof made->order);
    grid->context->fields_created++;
    hl_note_write(made, false);
    return HALO_OK;
}

void halo_field_destroy(halo_field *field)
{
    if (field == NULL || --field->references > 0) {
        return;
    }
    for (uint32_t i = 0; field->buffers != NULL && i < field->grid->context->local_count; i++) {
        hl_buffer_release(&field->buffers[i]);
        free(field->owned[i].items);
    }
    free(field->buffers);
    free(field->owned);
    free(field->layouts);
    free(field->name);
    hl_free_fills(&field->walls);
    halo_grid_destroy(field->grid);
    free(field);
}

halo_status halo_field_get_info(const halo_field *field, halo_field_info *info)
{
    HL_REQUIRE_POINTER(field);
    const hl_box points = hl_partition_points(&field->grid->partition, field->staggered);
    halo_field_info ours = {.element_size = field->element_size,
                            .components = field->components,
                            .grid = field->grid,
                            .context = field->grid->context,
                            .type = field->type,
                            .name = field->name};
    HL_EACH_AXIS (axis) {
        ours.size[axis] = (uint64_t)points.high[axis];
        ours.ghost[axis][0] = (uint32_t)field->ghost[axis][0];
        ours.ghost[axis][1] = (uint32_t)field->ghost[axis][1];
        ours.staggered[axis] = field->staggered[axis];
        ours.no_physical_ghosts[axis] = field->no_physical_ghosts[axis];
    }
    return HL_WRITE_INFO(info, ours);
}

halo_storage hl_field_storage(const halo_field *field, uint32_t local_part)
{
    const hl_layout *layout = &field->layouts[local_part];
    return (halo_storage){
        field->buffers[local_part],
        (uint64_t)layout->offset,
        {(uint64_t)layout->stride[0], (uint64_t)layout->stride[1], (uint64_t)layout->stride[2]},
        (uint64_t)layout->stride[HL_COMPONENT]};
}

halo_status halo_field_get_part(const halo_field *field, uint32_t part, halo_field_part_info *info)
{
    HL_REQUIRE_POINTER(field);
    HL_TRY(hl_require_local_part(field->grid->context, part));
    const uint32_t local = part - field->grid->context->first_part;
    const hl_layout *layout = &field->layouts[local];
    halo_field_part_info ours = {
        .owned = hl_box_export(&layout->owned),
        .stored = hl_box_export(&layout->stored),
        .storage = hl_field_storage(field, local),
    };
    HL_EACH_AXIS (axis) {
        ours.owned.origin[axis] += layout->origin[axis];
        ours.stored.origin[axis] += layout->origin[axis];
    }
    return HL_WRITE_INFO(info, ours);
}

halo_status halo_field_mark_written(halo_field *field)
{
    HL_REQUIRE_POINTER(field);
    /* The user may have set the ghosts too, and at the start most likely those behind walls. */
    hl_note_write(field, false);
    if (!field->history.was_swapped) {
        presume_walls(field);
    }
    return HALO_OK;
}

void hl_note_host_write(halo_field *field, const hl_box *box)
{
    const hl_box points = hl_partition_points(&field->grid->partition, field->staggered);
    hl_note_write(field, field->history.ghosts_are_stale || hl_box_overlaps(&points, box));
    uint32_t passed = 0;
    uint32_t faced = 0; /* the box may meet a side only in a corner */
    HL_EACH_AXIS (axis) {
        const uint32_t sides = (box->low[axis] < 0 ? hl_side_bit(axis, 0) : 0) |
                               (box->high[axis] > points.high[axis] ? hl_side_bit(axis, 1) : 0);
        hl_box beam = hl_everywhere();
        for (int other = (axis + 1) % 3; other != axis; other = (other + 1) % 3) {
            if (!field->grid->partition.periodic[other]) {
                beam.low[other] = 0;
                beam.high[other] = points.high[other];
            }
        }
        passed |= sides;
        faced |= hl_box_overlaps(&beam, box) ? sides : 0;
    }
    hl_note_walls(field, passed, HL_NEW_WALLS);
    hl_note_walls(field, faced, HL_WHOLE_WALLS);
}

void hl_swap_fields(halo_field *a, halo_field *b)
{
    const halo_field old = *a;
    a->buffers = b->buffers;
    a->number = b->number;
    a->history = b->history;
    b->buffers = old.buffers;
    b->number = old.number;
    b->history = old.history;
    a->wrapped = b->wrapped = a->wrapped || b->wrapped;
}

halo_status hl_require_alike(const halo_field *field, const halo_field *model, const char *name)
{
    HL_REQUIRE(field != NULL, "%s is NULL", name);
    HL_REQUIRE(field->grid == model->grid, "\"%s\" belongs to another grid than \"%s\"",
               field->name, model->name);
    HL_REQUIRE(field->type == model->type && field->element_size == model->element_size &&
                   field->components == model->components,
               "\"%s\" has another layout than \"%s\": its type, element size or components differ",
               field->name, model->name);
    HL_REQUIRE(memcmp(field->staggered, model->staggered, sizeof field->staggered) == 0 &&
                   memcmp(field->no_physical_ghosts, model->no_physical_ghosts,
                          sizeof field->no_physical_ghosts) == 0 &&
                   memcmp(field->layouts, model->layouts,
                          field->grid->context->local_count * sizeof *field->layouts) == 0,
               "\"%s\" has another layout than \"%s\": its ghosts, staggering, offset, strides or "
               "alignment differ",
               field->name, model->name);
    HL_REQUIRE(hl_hash_walls(field) == hl_hash_walls(model),
               "\"%s\" has other `walls` than \"%s\": give both the same", field->name,
               model->name);
    return HALO_OK;
}

halo_status hl_require_unrepeated(halo_field *const *fields, uint32_t f)
{
    for (uint32_t other = 0; other < f; other++) {
        HL_REQUIRE(fields[other] != fields[f],
                   "\"%s\" is given twice, as fields[%u] and fields[%u]", fields[f]->name, other,
                   f);
    }
    return HALO_OK;
}
