/* Reading a request, and cutting it into pieces. */
#include "base/sized.h"
#include "context/processes.h"
#include "field/host_io.h"

/* The piece with these indices in the caller's array. The part's (0, 0, 0) is `origin`. */
static hl_host_piece piece_at(const hl_host_request *request, hl_part *part, const hl_box *indices,
                              const int64_t origin[3])
{
    hl_host_piece piece = {part, .extent[HL_COMPONENT] = request->extent[HL_COMPONENT]};
    int64_t corner[3];
    HL_EACH_AXIS (axis) {
        const int64_t stride = request->stride[axis];
        piece.extent[axis] = hl_box_size(indices, axis);
        piece.box.low[axis] = request->box.low[axis] + indices->low[axis] * stride;
        piece.box.high[axis] = piece.box.low[axis] + (piece.extent[axis] - 1) * stride + 1;
        piece.array_start += indices->low[axis] * request->array_stride[axis];
        corner[axis] = piece.box.low[axis] - origin[axis];
    }
    piece.in_field =
        hl_field_view(request->field, part->local, 0, corner, request->first_component);
    HL_EACH_AXIS (axis) {
        piece.in_field.stride[axis] *= piece.extent[axis] > 1 ? request->stride[axis] : 1;
    }
    int64_t bytes = request->field->element_size;
    for (int i = 0; i < HL_DIMENSIONS; i++) {
        const int d = request->order[i];
        const int64_t in_array = request->array_stride[d];
        piece.packed.stride[d] = in_array > 0 ? bytes : in_array < 0 ? -bytes : 0;
        if (in_array < 0) {
            piece.packed.offset += (piece.extent[d] - 1) * bytes;
            piece.array_start += (piece.extent[d] - 1) * in_array;
        }
        bytes *= in_array != 0 ? piece.extent[d] : 1;
    }
    piece.bytes = (uint64_t)bytes;
    return piece;
}

/* Adds what the request wants of `points`, which are global. Cuts go across the array's slowest
 * axes, so that a piece lies in it in long runs. */
static halo_status add_pieces(hl_host_request *request, hl_part *part, const hl_box *points,
                              const int64_t origin[3])
{
    const hl_box common = hl_box_intersection(&request->box, points);
    hl_box wanted = hl_box_relative(&common, request->box.low);
    HL_EACH_AXIS (axis) {
        wanted.low[axis] = hl_ceil_divide(wanted.low[axis], request->stride[axis]);
        wanted.high[axis] = hl_ceil_divide(wanted.high[axis], request->stride[axis]);
    }
    if (hl_box_volume(&wanted) == 0) {
        return HALO_OK;
    }
    int64_t size[3] = {0};
    int64_t bytes = request->field->element_size * request->extent[HL_COMPONENT];
    hl_box places = {0};
    for (int i = 0; i < HL_DIMENSIONS; i++) {
        const int axis = request->order[i];
        if (axis != HL_COMPONENT) {
            size[axis] = hl_clamp(HL_PIECE_BYTES / bytes, 1, hl_box_size(&wanted, axis));
            bytes *= size[axis];
            places.high[axis] = hl_ceil_divide(hl_box_size(&wanted, axis), size[axis]);
        }
    }
    for (uint64_t rank = 0; rank < hl_box_volume(&places); rank++) {
        hl_box indices;
        hl_box_cell(&places, rank, indices.low);
        HL_EACH_AXIS (axis) {
            indices.low[axis] = wanted.low[axis] + indices.low[axis] * size[axis];
            indices.high[axis] = hl_min(indices.low[axis] + size[axis], wanted.high[axis]);
        }
        HL_TRY(HL_PUSH(request->pieces, piece_at(request, part, &indices, origin)));
    }
    return HALO_OK;
}

/* Adds a box in the part's coordinates. It may reach round periodic axes, even several times. */
static halo_status add_local_box(hl_host_request *request, hl_part *part, const hl_box *local)
{
    const hl_partition *partition = &request->field->grid->partition;
    const int64_t *block = request->field->layouts[part->local].origin;
    const hl_box global = hl_box_relative(local, (int64_t[3]){-block[0], -block[1], -block[2]});
    const hl_box images = hl_images_within(partition, &global, &request->box);
    for (uint64_t rank = 0; rank < hl_box_volume(&images); rank++) {
        const hl_box points = hl_image_of(partition, &global, &images, rank);
        const hl_box origin = hl_box_relative(&points, local->low);
        HL_TRY(add_pieces(request, part, &points, origin.low));
    }
    return HALO_OK;
}

/* The points that a part owns. A read also takes the physical ghosts straight beyond them, and a
 * write all that the part stores. */
static halo_status add_owned(hl_host_request *request, hl_part *part, const hl_box *points)
{
    const halo_field *field = request->field;
    const hl_layout *layout = &field->layouts[part->local];
    const hl_box grid = hl_box_relative(points, layout->origin);
    const uint32_t edges =
        request->writes ? 0 : hl_wall_sides(&field->grid->partition, HALO_ALL_SIDES);
    HL_EACH (const hl_box, owned, field->owned[part->local]) {
        const hl_box open = hl_open_sides(*owned, &grid, edges);
        const hl_box box = hl_box_intersection(&open, &layout->stored);
        HL_TRY(add_local_box(request, part, &box));
    }
    hl_box ghosts[6];
    const size_t count =
        request->writes ? hl_box_peel(&layout->stored, &layout->inside, ghosts) : 0;
    for (size_t g = 0; g < count; g++) {
        HL_TRY(add_local_box(request, part, &ghosts[g]));
    }
    return HALO_OK;
}

static halo_status check_box(const hl_host_request *request, const hl_box *points)
{
    const halo_field *field = request->field;
    hl_box allowed = *points;
    HL_EACH_AXIS (axis) {
        if (!field->grid->partition.periodic[axis] && !field->no_physical_ghosts[axis]) {
            allowed.low[axis] -= field->ghost[axis][0];
            allowed.high[axis] += field->ghost[axis][1];
        }
    }
    HL_REQUIRE(hl_box_contains(&allowed, &request->box),
               "the box reaches outside the field's %" PRId64 "x%" PRId64 "x%" PRId64
               " points and its physical ghosts",
               points->high[0], points->high[1], points->high[2]);
    return HALO_OK;
}

/* It leaves the box ending with the last point that is taken. */
static halo_status choose_elements(hl_host_request *request, const halo_slice *slice)
{
    const uint32_t components = request->field->components;
    const uint32_t first = slice->first_component;
    HL_REQUIRE(first < components && slice->component_count <= components - first,
               "first_component %u and component_count %u go beyond the field's %u components",
               first, slice->component_count, components);
    request->first_component = first;
    request->extent[HL_COMPONENT] =
        slice->component_count > 0 ? slice->component_count : components - first;
    if (hl_multiply(request->field->element_size, components) > INT32_MAX) {
        return HL_FAIL(HALO_ERROR_LIMIT, "a point of 2 GiB or more cannot be read or written");
    }
    HL_EACH_AXIS (axis) {
        const int64_t size = hl_box_size(&request->box, axis);
        HL_REQUIRE(slice->stride[axis] <= INT64_MAX || size == 1,
                   "the stride along %c is negative or too large", hl_axis_name(axis));
        request->stride[axis] = hl_max(hl_min((int64_t)slice->stride[axis], size), 1);
        request->extent[axis] = hl_ceil_divide(size, request->stride[axis]);
        request->box.high[axis] -= size > 0 ? (size - 1) % request->stride[axis] : 0;
    }
    return HALO_OK;
}

/* A dimension along which the array repeats itself counts as the slowest. */
static uint64_t slowness(const hl_host_request *request, int d)
{
    return request->array_stride[d] != 0 ? (uint64_t)llabs(request->array_stride[d]) : UINT64_MAX;
}

static halo_status describe_array(hl_host_request *request, const int64_t *given)
{
    static const int dense_order[HL_DIMENSIONS] = {HL_COMPONENT, 0, 1, 2};
    uint64_t dense = request->field->element_size;
    uint64_t span = 0;
    for (int i = 0; i < HL_DIMENSIONS; i++) {
        const int d = dense_order[i];
        if (request->extent[d] > 1) {
            request->array_stride[d] =
                given != NULL ? hl_max(given[d], -INT64_MAX) : (int64_t)dense;
            HL_REQUIRE(request->writes || given == NULL || given[d] != 0,
                       "array_strides[%d] is 0, so a read would put several values in one place",
                       d);
            span = hl_add(span, hl_multiply((uint64_t)llabs(request->array_stride[d]),
                                            (uint64_t)request->extent[d] - 1));
            dense = hl_multiply(dense, (uint64_t)request->extent[d]);
        }
        if (dense > SIZE_MAX / 2 || span > SIZE_MAX / 2) {
            return HL_FAIL(HALO_ERROR_LIMIT, "the host array's size overflows");
        }
        int place = i;
        for (; place > 0 && slowness(request, request->order[place - 1]) > slowness(request, d);
             place--) {
            request->order[place] = request->order[place - 1];
        }
        request->order[place] = d;
    }
    return HALO_OK;
}

static void free_state(void *argument)
{
    hl_host_state *state = argument;
    for (hl_host_part *room = state->parts; room < state->parts + state->count; room++) {
        hl_kernel_free(&room->kernel);
        hl_buffer_release(&room->scratch);
        for (int worker = 0; worker < HL_MOST_WORKERS; worker++) {
            hl_event_release(&room->crossings[worker].done);
            hl_pinned_free(&room->crossings[worker].pinned);
        }
    }
    pthread_mutex_destroy(&state->queues);
    pthread_mutex_destroy(&state->pacing);
}

static halo_status open_state(halo_context *context, hl_host_state **state)
{
    HL_TRY(hl_require_usable(context));
    HL_TRY(hl_send_outboxes(context));
    const size_t size = sizeof **state + context->local_count * sizeof(hl_host_part);
    *state = hl_attached(context, size, free_state);
    if (*state != NULL && (*state)->count == 0) {
        (*state)->count = context->local_count;
        pthread_mutex_init(&(*state)->queues, NULL);
        pthread_mutex_init(&(*state)->pacing, NULL);
    }
    return *state != NULL ? HALO_OK : HALO_ERROR_MEMORY;
}

halo_status hl_host_request_init(hl_host_request *request, const halo_field *field, uint32_t part,
                                 const halo_slice *slice, bool writes)
{
    halo_context *context = field->grid->context;
    const hl_partition *partition = &field->grid->partition;
    const hl_box points = hl_partition_points(partition, field->staggered);
    *request = (hl_host_request){field, writes, .box = points};
    halo_slice given;
    HL_TRY(HL_READ_DESC(given, slice));
    if (given.box != NULL) {
        const char *fault = hl_box_import(&request->box, given.box, partition->dimensions);
        HL_REQUIRE(fault == NULL, "the box %s", fault);
    }
    if (part == HL_OWNERS) {
        HL_TRY(check_box(request, &points));
    }
    HL_TRY(choose_elements(request, &given));
    HL_TRY(describe_array(request, given.array_strides));
    for (hl_part *next = context->parts; next < context->parts + context->local_count; next++) {
        if (part == HL_OWNERS) {
            HL_TRY(add_owned(request, next, &points));
        } else if (part == next->number) {
            const hl_box stored = hl_stored_block_of(field, part).stored;
            HL_TRY(add_pieces(request, next, &stored, field->layouts[next->local].origin));
        }
    }
    return open_state(context, &request->state);
}

bool hl_piece_is_packed(const hl_host_piece *piece, const int64_t stride[HL_DIMENSIONS])
{
    for (int d = 0; d < HL_DIMENSIONS; d++) {
        if (piece->extent[d] > 1 && stride[d] != piece->packed.stride[d]) {
            return false;
        }
    }
    return true;
}

/* It goes up through memory, whichever way the strides point. */
void hl_piece_copy(const hl_host_request *request, const hl_host_piece *piece,
                   unsigned char *packed)
{
    /* The piece lies in the array in runs of neighbouring bytes, and these loops visit them. */
    int64_t run = request->field->element_size;
    int64_t extent[HL_DIMENSIONS] = {1, 1, 1, 1};
    int64_t stride[HL_DIMENSIONS] = {0};
    int loops = 0;
    for (int i = 0; i < HL_DIMENSIONS; i++) {
        const int d = request->order[i];
        const int64_t distance = llabs(request->array_stride[d]);
        if (loops == 0 && distance == run) {
            run *= piece->extent[d];
        } else if (distance != 0 && piece->extent[d] > 1) {
            extent[loops] = piece->extent[d];
            stride[loops++] = distance;
        }
    }
    for (int64_t row = 0; row < extent[1] * extent[2] * extent[3]; row++) {
        const int64_t start = piece->array_start + row % extent[1] * stride[1] +
                              row / extent[1] % extent[2] * stride[2] +
                              row / extent[1] / extent[2] * stride[3];
        for (int64_t i = 0; i < extent[0]; i++, packed += run) {
            unsigned char *there = request->values + start + i * stride[0];
            memcpy(request->writes ? packed : there, request->writes ? there : packed, (size_t)run);
        }
    }
}
