#include "model.h"

#include <stdlib.h>
#include <string.h>

enum {
    COMPONENT_AXIS = 3
};

static halo_field_desc with_defaults(const model_grid *grid, halo_field_desc desc)
{
    static const uint32_t sizes[] = {
        [HALO_FLOAT16] = 2, [HALO_FLOAT32] = 4, [HALO_FLOAT64] = 8, [HALO_INT32] = 4,
        [HALO_INT64] = 8,   [HALO_UINT32] = 4,  [HALO_UINT64] = 8,  [HALO_INT8] = 1,
        [HALO_UINT8] = 1,   [HALO_INT16] = 2,   [HALO_UINT16] = 2};
    desc.element_size = desc.type == HALO_OPAQUE ? desc.element_size : sizes[desc.type];
    desc.components = desc.components == 0 ? 1 : desc.components;
    for (uint32_t axis = grid->dimensions; axis < 3; axis++) {
        desc.ghost[axis][0] = desc.ghost[axis][1] = 0;
        desc.staggered[axis] = false;
    }
    for (uint32_t axis = 0; axis < 3; axis++) {
        desc.no_physical_ghosts[axis] &= axis < grid->dimensions && !grid->periodic[axis];
    }
    desc.ghost_counts = NULL;
    desc.storage = NULL;
    return desc;
}

static void find_ranges(model_field *field, uint32_t part, const uint64_t *ghost_counts)
{
    const model_grid *grid = field->grid;
    model_part *share = &field->parts[part];
    for (int axis = 0; axis < 3 && range_count(grid->blocks[part]) > 0; axis++) {
        const int64_t cells = grid->blocks[part].high[axis] - grid->blocks[part].low[axis];
        const bool at_edge =
            !grid->periodic[axis] && grid->blocks[part].high[axis] == grid->size[axis];
        const bool staggered = field->desc.staggered[axis];
        share->owned.high[axis] = cells + (staggered && at_edge);
        share->stored.low[axis] = -(int64_t)field->desc.ghost[axis][0];
        share->stored.high[axis] = cells + staggered + field->desc.ghost[axis][1];
        if (field->desc.no_physical_ghosts[axis]) {
            const int64_t origin = grid->blocks[part].low[axis];
            share->stored.low[axis] = greater(share->stored.low[axis], -origin);
            share->stored.high[axis] =
                lesser(share->stored.high[axis], grid->size[axis] + staggered - origin);
        }
    }
    if (ghost_counts != NULL) {
        share->stored.high[0] += (int64_t)ghost_counts[part];
    }
}

/* Nests x, y, z and the components in any order, with padding, between two guard regions.
 * Returns the number of elements. */
static uint64_t choose_layout(const model_field *field, model_part *share, test_random *random)
{
    uint32_t order[] = {0, 1, 2, COMPONENT_AXIS};
    for (uint32_t i = random_one_in(random, 3) ? 0 : 3; i > 0; i--) {
        const uint32_t other = random_between(random, 0, i);
        const uint32_t held = order[i];
        order[i] = order[other];
        order[other] = held;
    }
    const uint64_t guard = random_between(random, 0, 9);
    uint64_t stride = random_one_in(random, 5) ? 2 : 1;
    share->storage.offset = guard;
    for (uint32_t i = 0; i < COUNT_OF(order); i++) {
        const uint32_t axis = order[i];
        if (axis == COMPONENT_AXIS) {
            share->storage.component_stride = stride;
            stride *= field->desc.components;
        } else {
            share->storage.stride[axis] = stride;
            share->storage.offset += stride * (uint64_t)-share->stored.low[axis];
            stride *= (uint64_t)(share->stored.high[axis] - share->stored.low[axis]);
        }
        stride += random_one_in(random, 3) ? random_between(random, 1, 3) : 0;
    }
    return stride + 2 * guard;
}

static void create_storage(model_field *field, uint32_t part, test_random *random)
{
    model_part *share = &field->parts[part];
    const halo_context *context = field->grid->context;
    const uint64_t bytes = choose_layout(field, share, random) * field->desc.element_size;
    if (!random_one_in(random, 4)) {
        share->whole = share->storage.buffer = create_buffer(context, part, bytes, NULL);
        return;
    }
    cl_uint alignment_bits = 0;
    assert_cl(clGetDeviceInfo(part_of(context, part).device, CL_DEVICE_MEM_BASE_ADDR_ALIGN,
                              sizeof alignment_bits, &alignment_bits, NULL));
    share->origin = alignment_bits / 8;
    share->whole = create_buffer(context, part, bytes + 2 * share->origin, NULL);
    const cl_buffer_region region = {share->origin, bytes};
    cl_int code = CL_SUCCESS;
    share->storage.buffer =
        clCreateSubBuffer(share->whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
    assert_cl(code);
}

static void check_box(const model_field *field, uint32_t part, halo_box told, range local)
{
    for (int axis = 0; axis < 3; axis++) {
        assert_int_equal(told.origin[axis], field->grid->blocks[part].low[axis] + local.low[axis]);
        assert_int_equal(told.size[axis], local.high[axis] - local.low[axis]);
    }
}

/* Checks what the library says of a part against the model, and learns the layout it chose. */
static void inspect_part(model_field *field, uint32_t part)
{
    model_part *share = &field->parts[part];
    halo_field_part_info info = {.struct_size = sizeof info};
    assert_ok(halo_field_get_part(field->field, part, &info));
    check_box(field, part, info.owned, share->owned);
    check_box(field, part, info.stored, share->stored);
    if (share->whole == NULL) {
        share->storage = info.storage;
        share->whole = info.storage.buffer;
        assert_cl(clRetainMemObject(share->whole));
    }
    assert_ptr_equal(info.storage.buffer, share->storage.buffer);
    assert_int_equal(info.storage.offset, share->storage.offset);
    size_t bytes = 0;
    assert_cl(clGetMemObjectInfo(share->whole, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    share->bytes = bytes;
    if (range_count(share->stored) == 0) {
        return;
    }
    const point last = range_point(share->stored, range_count(share->stored) - 1);
    assert_in_range(byte_offset(field, part, range_point(share->stored, 0), 0), 0, bytes - 1);
    assert_in_range(byte_offset(field, part, last, field->desc.components - 1), 0,
                    bytes - field->desc.element_size);
}

model_field model_field_create(const model_grid *grid, halo_field_desc desc, uint64_t layout_seed)
{
    model_field field = {.grid = grid,
                         .desc = with_defaults(grid, desc),
                         .unstructured = desc.ghost_counts != NULL,
                         .is_wrapped = layout_seed != 0 || desc.storage != NULL};
    test_random random = {layout_seed};
    halo_storage storage[MAX_TEST_PARTS] = {0};
    for (uint32_t part = 0; part < grid->part_count; part++) {
        find_ranges(&field, part, desc.ghost_counts);
        if (layout_seed != 0 && range_count(grid->blocks[part]) > 0) {
            create_storage(&field, part, &random);
            storage[part] = field.parts[part].storage;
        }
    }
    desc.storage = layout_seed != 0 ? storage : desc.storage;
    desc.struct_size = sizeof desc;
    assert_ok(halo_field_create(&field.field, grid->grid, &desc));
    for (uint32_t part = 0; part < grid->part_count; part++) {
        inspect_part(&field, part);
    }
    const halo_field_info info = field_info_of(field.field);
    assert_int_equal(info.type, desc.type);
    assert_memory_equal(info.ghost, field.desc.ghost, sizeof info.ghost);
    assert_memory_equal(info.staggered, field.desc.staggered, sizeof info.staggered);
    assert_memory_equal(info.no_physical_ghosts, field.desc.no_physical_ghosts,
                        sizeof info.no_physical_ghosts);
    return field;
}

void model_field_destroy(model_field *field)
{
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        if (field->parts[part].origin != 0) {
            assert_cl(clReleaseMemObject(field->parts[part].storage.buffer));
        }
        assert_cl(clReleaseMemObject(field->parts[part].whole));
    }
    halo_field_destroy(field->field);
}

halo_field_desc float_field(uint32_t width)
{
    return (halo_field_desc){.struct_size = sizeof(halo_field_desc),
                             .type = HALO_FLOAT32,
                             .ghost = {{width, width}, {width, width}, {width, width}}};
}

model_field *lone_field(halo_context *context, halo_grid_desc grid, halo_field_desc field)
{
    struct {
        model_field field;
        model_grid grid;
    } *both = allocate(1, sizeof *both);
    both->grid = model_grid_create(context, grid);
    both->field = model_field_create(&both->grid, field, 0);
    return &both->field;
}

void free_lone_field(model_field *field)
{
    model_field_destroy(field);
    halo_grid_destroy(field->grid->grid);
    free(field);
}

bool global_point(const model_field *field, uint32_t part, point local, point *global)
{
    const model_grid *grid = field->grid;
    bool inside = true;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t size = grid->size[axis];
        const int64_t index = grid->blocks[part].low[axis] + local.at[axis];
        global->at[axis] = grid->periodic[axis] ? (index % size + size) % size : index;
        inside = inside && global->at[axis] >= 0 &&
                 global->at[axis] < size + field->desc.staggered[axis];
    }
    return inside;
}

/* Of the cells that the point touches, the owner's has the greatest z, then y, then x. */
bool find_owner(const model_field *field, point global, uint32_t *part, point *local)
{
    const model_grid *grid = field->grid;
    const bool *staggered = field->desc.staggered;
    const range steps = {.high = {1 + staggered[0], 1 + staggered[1], 1 + staggered[2]}};
    for (uint64_t rank = 0; rank < range_count(steps); rank++) {
        const point back = range_point(steps, rank);
        for (*part = 0; *part < grid->part_count; ++*part) {
            point cell;
            for (int axis = 0; axis < 3; axis++) {
                cell.at[axis] = global.at[axis] - back.at[axis];
                cell.at[axis] += cell.at[axis] < 0 && grid->periodic[axis] ? grid->size[axis] : 0;
                local->at[axis] = cell.at[axis] + back.at[axis] - grid->blocks[*part].low[axis];
            }
            if (range_holds(grid->blocks[*part], cell)) {
                return true;
            }
        }
    }
    return false;
}

bool owns(const model_field *field, uint32_t part, point local)
{
    point global;
    point owned;
    uint32_t owner = 0;
    return global_point(field, part, local, &global) && find_owner(field, global, &owner, &owned) &&
           owner == part && memcmp(&owned, &local, sizeof local) == 0;
}

uint64_t byte_offset(const model_field *field, uint32_t part, point local, uint32_t component)
{
    const model_part *share = &field->parts[part];
    uint64_t element = share->storage.offset + component * share->storage.component_stride;
    for (int axis = 0; axis < 3; axis++) {
        element += (uint64_t)local.at[axis] * share->storage.stride[axis];
    }
    return share->origin + element * field->desc.element_size;
}
