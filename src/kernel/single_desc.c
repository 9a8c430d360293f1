/* What a halo_kernel_desc says of a single-device kernel's launch, and whether its indices can be
 * served on this split. */
#include "kernel/single.h"

#define USE_PART_ARRAY "give `part_array`, so that it sees each part's array with its ghosts"

halo_status hl_read_single_axes(hl_user_kernel *kernel, const halo_kernel_desc *desc)
{
    hl_single *single = &kernel->single;
    const uint32_t dimensions = kernel->grid->partition.dimensions;
    const char *axes = desc->axes;
    single->flat = desc->flat || desc->points != NULL;
    single->part_array = desc->part_array;
    HL_REQUIRE(axes == NULL || !single->flat, "a `flat` kernel has one id, and so takes no `axes`");
    const size_t count = axes != NULL ? strlen(axes) : dimensions;
    HL_REQUIRE(count > 0 && count <= dimensions, "`axes` must name 1 to %u axes", dimensions);
    for (uint32_t d = 0; d < count; d++) {
        single->axes[d] = axes != NULL ? (uint32_t)(axes[d] - 'x') : d;
        HL_REQUIRE(
            single->axes[d] < dimensions && (axes == NULL || strchr(axes, axes[d]) == &axes[d]),
            "`axes` is \"%s\", but must name axes of the grid, as in \"yx\", none twice", axes);
    }
    single->dimensions = single->flat ? 1 : (uint32_t)count;
    return HALO_OK;
}

/* The elements from a part's first stored point to its last, if the buffer starts there; else 0. */
static uint64_t stored_span(const halo_field *field, const hl_layout *layout)
{
    int64_t first = layout->offset;
    int64_t span = 1 + (field->components - 1) * layout->stride[HL_COMPONENT];
    HL_EACH_AXIS (axis) {
        first += layout->stored.low[axis] * layout->stride[axis];
        span += (hl_box_size(&layout->stored, axis) - 1) * layout->stride[axis];
    }
    return first == 0 ? (uint64_t)span : 0;
}

static halo_status require_dense(const hl_user_kernel *kernel, const halo_field *field,
                                 bool is_dense)
{
    HL_REQUIRE(is_dense,
               "kernel \"%s\" computes its own indices, so \"%s\" must be a plain array at the "
               "start of its buffer: make the field `dense`",
               kernel->name, field->name);
    return HALO_OK;
}

/* A shifted pointer serves if the part's rows lie as they do in the whole array. */
static halo_status check_whole_array(const hl_user_kernel *kernel, const halo_field *field,
                                     const hl_layout *layout)
{
    const hl_partition *partition = &field->grid->partition;
    const hl_box points = hl_partition_points(partition, field->staggered);
    const int slowest = (int)partition->dimensions - 1;
    int64_t plane = field->components;
    for (int axis = 0; axis < slowest; axis++) {
        HL_REQUIRE(hl_box_size(&layout->cells, axis) == partition->size[axis],
                   "kernel \"%s\" indexes whole arrays, which needs a grid that is cut along %c "
                   "only: give it such a `split`, or " USE_PART_ARRAY,
                   kernel->name, hl_axis_name(slowest));
        HL_REQUIRE(hl_box_size(&layout->stored, axis) == points.high[axis],
                   "kernel \"%s\" indexes whole arrays, but \"%s\" has ghosts along %c: give it "
                   "ghosts along %c only, and count any margin of your arrays as cells of the "
                   "grid; or " USE_PART_ARRAY,
                   kernel->name, field->name, hl_axis_name(axis), hl_axis_name(slowest));
        plane *= points.high[axis];
    }
    const uint64_t all = hl_box_volume(&points) * field->components;
    if (layout->stored.low[slowest] == 0 &&
        hl_box_volume(&layout->stored) == hl_box_volume(&points) &&
        stored_span(field, layout) == all) {
        return HALO_OK;
    }
    HL_REQUIRE(field->components == 1 || layout->stride[HL_COMPONENT] == 1,
               "kernel \"%s\" indexes whole arrays, but a part holds only a piece of each "
               "component of \"%s\": pass each as a field, or make the field `interleaved`, "
               "or " USE_PART_ARRAY,
               kernel->name, field->name);
    return require_dense(kernel, field, layout->stride[slowest] == plane);
}

static halo_status check_field(const hl_user_kernel *kernel, const hl_argument *argument)
{
    const halo_field *field = argument->field;
    const hl_partition *partition = &field->grid->partition;
    const int slowest = (int)partition->dimensions - 1;
    for (uint32_t part = 0; part < field->grid->context->local_count; part++) {
        const hl_layout *layout = &field->layouts[part];
        const uint64_t span = stored_span(field, layout);
        if (hl_box_volume(&layout->cells) == 0) {
            continue;
        }
        if (kernel->single.part_array) {
            HL_TRY(require_dense(kernel, field,
                                 span == hl_box_volume(&layout->stored) * field->components ||
                                     (span > 0 && field->wrapped)));
            continue;
        }
        HL_TRY(check_whole_array(kernel, field, layout));
        HL_REQUIRE(argument->kind != HALO_ARG_READ || !partition->periodic[slowest] ||
                       hl_box_size(&layout->cells, slowest) == partition->size[slowest],
                   "kernel \"%s\" indexes whole arrays, so it would look for the far end of \"%s\" "
                   "on another part where the grid wraps along %c: " USE_PART_ARRAY
                   ", and drop the wrap from the kernel",
                   kernel->name, field->name, hl_axis_name(slowest));
    }
    return HALO_OK;
}

/* Along an axis that has no id, each work-item does all the cells. */
static halo_status keep_rows_whole(const hl_user_kernel *kernel, hl_kernel_facts *facts,
                                   const hl_box *box)
{
    const hl_single *single = &kernel->single;
    const hl_partition *partition = &kernel->grid->partition;
    HL_EACH_AXIS (axis) {
        bool has_id = single->flat || hl_box_size(box, axis) <= 1;
        for (uint32_t d = 0; d < single->dimensions; d++) {
            has_id |= single->axes[d] == (uint32_t)axis;
        }
        facts->uncut[axis] |= !has_id;
        for (uint32_t part = 0; !has_id && !single->part_array && part < partition->part_count;
             part++) {
            const hl_box block = hl_partition_block(partition, part);
            HL_REQUIRE(block.low[axis] <= box->low[axis] || block.low[axis] >= box->high[axis],
                       "kernel \"%s\" has no id along %c, where the grid is cut: give it a `box` "
                       "within one block, or " USE_PART_ARRAY,
                       kernel->name, hl_axis_name(axis));
        }
    }
    return HALO_OK;
}

/* A kernel that ignores an id would compute the same cells again and again, on any part. */
static halo_status check_ids_used(const hl_user_kernel *kernel, const hl_box *box)
{
    const hl_single *single = &kernel->single;
    const hl_source_facts *source = &kernel->source_facts;
    if (source->includes || kernel->leading_field == NULL || kernel->points != NULL) {
        return HALO_OK;
    }
    for (uint32_t d = 0; d < single->dimensions; d++) {
        const int axis = (int)single->axes[d];
        HL_REQUIRE((source->ids >> d & 1) != 0 || hl_box_size(box, axis) <= 1,
                   "kernel \"%s\" never asks for id %u, which counts the cells along %c: give "
                   "`flat` if one id counts all cells, or else the `axes` of its ids, or its `box`",
                   kernel->name, d, hl_axis_name(axis));
    }
    return HALO_OK;
}

/* If its launch had an id for the components, this one would compute the first alone. */
static halo_status check_no_id_is_left(const hl_user_kernel *kernel, const halo_kernel_desc *desc)
{
    const uint32_t ids = kernel->source_facts.ids;
    const uint32_t next = kernel->single.dimensions;
    const halo_field *field = kernel->first_written;
    HL_REQUIRE(
        field == NULL || field->components == 1 || ids == UINT32_MAX || ids >> next == 0 ||
            desc->axes != NULL || desc->flat || desc->points != NULL,
        "kernel \"%s\" asks for id %u, for which the grid has no axis. If that id counts the "
        "components of \"%s\", make them an axis of the grid; if it is always 0, give `axes`",
        kernel->name, next, field->name);
    return HALO_OK;
}

/* A sweep in place has one pointer, which is easily taken for an update. */
static halo_status check_radius_is_used(const hl_user_kernel *kernel, const halo_kernel_desc *desc)
{
    const halo_field *updated = NULL;
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (argument->kind == HALO_ARG_READ) {
            return HALO_OK;
        }
        updated = argument->given_kind == HALO_ARG_UPDATE ? argument->field : updated;
    }
    HL_REQUIRE(updated == NULL || desc->radius == 0 || desc->sides != 0 || desc->kernels != NULL,
               "kernel \"%s\" has a `radius`, but takes no field as HALO_ARG_READ. If it reads "
               "\"%s\" around its cell, as a red-black sweep does, pass it so: its pointer is not "
               "const, and so counts as written too. Otherwise give no radius",
               kernel->name, updated->name);
    return HALO_OK;
}

/* A ghost that is to be computed needs an id, and none is below 0. */
static halo_status find_ghost_ids(const hl_user_kernel *kernel, hl_kernel_facts *facts)
{
    const hl_single *single = &kernel->single;
    if (!single->part_array || !single->has_first_id || kernel->points != NULL) {
        return HALO_OK;
    }
    HL_EACH_AXIS (axis) {
        facts->rim_without_ids[axis] = single->first_id[axis] + 1;
        HL_REQUIRE(
            facts->sides == 0 || single->first_id[axis] >= kernel->first_written->ghost[axis][0],
            "`first_id` leaves no ids for the ghosts that the `sides` of kernel \"%s\" cover: "
            "let its ids count the ghosts too",
            kernel->name);
    }
    return HALO_OK;
}

/* Whole groups start at the block's first cell, and the kernel may count them from its ghosts. */
static halo_status check_group_origin(const hl_user_kernel *kernel)
{
    const halo_field *field = kernel->leading_field;
    if (!kernel->single.part_array || kernel->single.has_first_id || field == NULL ||
        !kernel->source_facts.asks_extent) {
        return HALO_OK;
    }
    HL_EACH_AXIS (axis) {
        HL_REQUIRE(
            hl_ghost_layers(field, axis) == 0,
            "kernel \"%s\" asks for group ids or its global size, but its whole work-groups "
            "cover a part's own cells, and not the ghosts of \"%s\". If it expects that, give "
            "`first_id`: 0 if it steps over the ghosts by itself, or else their width. If "
            "not, let it find its tile by get_global_id minus get_local_id",
            kernel->name, field->name);
    }
    return HALO_OK;
}

/* The groups of a `flat` kernel run on through the rows, so cuts must fall where one ends. */
static halo_status keep_groups_whole(const hl_user_kernel *kernel, hl_kernel_facts *facts,
                                     const hl_box *box)
{
    const hl_single *single = &kernel->single;
    const int slowest = (int)kernel->grid->partition.dimensions - 1;
    HL_REQUIRE(facts->sides == 0, "a kernel with sides cannot run in whole work-groups");
    HL_TRY(check_group_origin(kernel));
    facts->pads = true;
    memcpy(facts->granule_origin, box->low, sizeof box->low);
    for (uint32_t d = 0; d < single->dimensions && !single->flat; d++) {
        facts->granule[single->axes[d]] = single->group[d];
    }
    if (single->flat) {
        HL_REQUIRE(!single->part_array || slowest == 0,
                   "kernel \"%s\" is `flat` and runs in whole work-groups, which would take in "
                   "ghosts with `part_array`",
                   kernel->name);
        int64_t plane = 1;
        for (int axis = 0; axis < slowest; axis++) {
            facts->uncut[axis] = true;
            plane *= hl_box_size(box, axis);
        }
        facts->granule[slowest] = hl_ratio_of(single->group[0], hl_max(plane, 1)).above;
    }
    return HALO_OK;
}

static halo_status read_first_id(hl_user_kernel *kernel, const hl_box *box, const int64_t *first_id)
{
    hl_single *single = &kernel->single;
    const uint32_t count = single->flat ? 1 : kernel->grid->partition.dimensions;
    single->has_first_id = first_id != NULL;
    for (uint32_t axis = 0; first_id != NULL && axis < count; axis++) {
        HL_REQUIRE(first_id[axis] >= 0 && first_id[axis] < (int64_t)HL_SIZE_LIMIT,
                   "`first_id` is %" PRId64 ", which no id can be", first_id[axis]);
        single->first_id[axis] = first_id[axis];
    }
    /* Both ways to launch over an interior are common, and the wrong guess would shift it. */
    for (uint32_t d = 0; first_id == NULL && !single->part_array && d < count; d++) {
        HL_REQUIRE(box->low[single->axes[d]] == 0 || (!single->flat && d >= single->dimensions),
                   "kernel \"%s\" has a `box`, so give the id of its first cell as `first_id`: "
                   "the global offset of your launch, which is 0 if the kernel adds the margin",
                   kernel->name);
    }
    return HALO_OK;
}

/* What a kernel writes to the parts' copies of a host array, nobody can read back. */
static halo_status check_has_output(const hl_user_kernel *kernel)
{
    const hl_argument *array = NULL;
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (hl_is_written(argument) || argument->kind == HALO_ARG_BUFFERS ||
            argument->reduction != NULL) {
            return HALO_OK;
        }
        if (argument->given_kind == HALO_ARG_ARRAY && !argument->is_const &&
            !argument->is_constant) {
            array = argument;
        }
    }
    HL_REQUIRE(array == NULL,
               "kernel \"%s\" writes no field, and args[%td] is a table, which never returns to "
               "the host: record values with a probe, or sum them with a reduction",
               kernel->name, array - kernel->arguments.items);
    return HALO_OK;
}

static halo_status read_group(hl_user_kernel *kernel)
{
    hl_single *single = &kernel->single;
    hl_source_facts *source = &kernel->source_facts;
    const int64_t *group = kernel->work_group;
    HL_REQUIRE(group[0] > 0 || !(source->cooperates || source->asks_group),
               "kernel \"%s\" uses local memory, barriers, or local or group ids: give the "
               "`work_group` that you launch it with, or 1 if you leave that to the driver",
               kernel->name);
    /* A work-item that is alone in its group waits for none, so any real groups will do. */
    if (group[0] * group[1] * group[2] == 1 && !source->shares && !source->includes) {
        source->cooperates = false;
        return HALO_OK;
    }
    memcpy(single->group, group, sizeof single->group);
    single->whole_groups = group[0] > 0 && (source->cooperates || source->includes);
    return HALO_OK;
}

halo_status hl_read_single(hl_user_kernel *kernel, hl_kernel_facts *facts,
                           const halo_kernel_desc *desc)
{
    hl_single *single = &kernel->single;
    const hl_partition *partition = &kernel->grid->partition;
    const bool has_points = facts->points != NULL;
    const hl_box box = facts->has_box && !has_points
                           ? facts->box
                           : hl_partition_points(partition, facts->staggered);
    HL_REQUIRE(desc->cells_per_item <= 1, "a single-device kernel has one cell per work-item");
    HL_REQUIRE(facts->sides == 0 || single->part_array,
               "kernel \"%s\" indexes whole arrays, which have no ghosts for `sides` to cover: "
               "give it a `box` at the edge, or " USE_PART_ARRAY,
               kernel->name);
    HL_TRY(read_first_id(kernel, &box, desc->first_id));
    HL_EACH (const hl_argument, argument, kernel->arguments) {
        if (argument->field != NULL) {
            HL_TRY(check_field(kernel, argument));
        }
    }
    HL_TRY(find_ghost_ids(kernel, facts));
    HL_TRY(check_has_output(kernel));
    HL_TRY(read_group(kernel));
    HL_TRY(keep_rows_whole(kernel, facts, &box));
    HL_TRY(check_ids_used(kernel, &box));
    HL_TRY(check_no_id_is_left(kernel, desc));
    HL_TRY(check_radius_is_used(kernel, desc));
    /* The cuts between its launches follow from the granule alone. */
    memset(kernel->work_group, 0, sizeof kernel->work_group);
    return single->whole_groups ? keep_groups_whole(kernel, facts, &box) : HALO_OK;
}
