/* OpenCL leaves it undefined to use one buffer, or a buffer and its sub-buffer, from two queues. */
#include "field/field.h"

typedef struct {
    uintptr_t root; /* the parent buffer; 0 for the caller's host memory */
    uint64_t start, end;
    uint32_t field, part;
} extent;

typedef HL_LIST(extent) extent_list;

static halo_status add_extent(extent_list *extents, cl_mem buffer, uint32_t field,
                              const hl_part *part)
{
    cl_mem parent = NULL;
    size_t offset = 0;
    size_t size = 0;
    void *host = NULL;
    HL_TRY(HL_CALL(&part->device, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT,
                   sizeof parent, &parent, NULL));
    HL_TRY(HL_CALL(&part->device, clGetMemObjectInfo, buffer, CL_MEM_OFFSET, sizeof offset, &offset,
                   NULL));
    HL_TRY(
        HL_CALL(&part->device, clGetMemObjectInfo, buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
    HL_TRY(HL_CALL(&part->device, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR, sizeof host, &host,
                   NULL));
    const uintptr_t root = host != NULL ? 0 : (uintptr_t)(parent != NULL ? parent : buffer);
    const uint64_t start = host != NULL ? (uintptr_t)host : offset;
    return HL_PUSH(*extents, (extent){root, start, start + size, field, part->number});
}

static int compare_extents(const void *left, const void *right)
{
    const extent *a = left;
    const extent *b = right;
    HL_ORDER_BY(a->root, b->root);
    HL_ORDER_BY(a->start, b->start);
    HL_ORDER_BY(a->part, b->part);
    return 0;
}

static halo_status check(extent_list *extents, halo_field *const *fields, uint32_t count)
{
    const halo_context *context = fields[0]->grid->context;
    for (uint32_t f = 0; f < count; f++) {
        for (uint32_t i = 0; fields[f]->wrapped && i < context->local_count; i++) {
            HL_TRY(add_extent(extents, fields[f]->buffers[i], f, &context->parts[i]));
        }
    }
    HL_SORT(*extents, compare_extents);
    const extent *furthest = NULL;
    for (size_t i = 0; i < extents->count; i++) {
        const extent *next = &extents->items[i];
        const bool same_memory = furthest != NULL && furthest->root == next->root;
        HL_REQUIRE(!same_memory || furthest->part == next->part || furthest->end <= next->start,
                   "part %u (field %u) and part %u (field %u) alias: they share a buffer, "
                   "overlapping sub-buffers or host memory",
                   furthest->part, furthest->field, next->part, next->field);
        furthest = same_memory && furthest->end >= next->end ? furthest : next;
    }
    return HALO_OK;
}

halo_status hl_check_aliasing(halo_field *const *fields, uint32_t count)
{
    extent_list extents = {0};
    const halo_status status = check(&extents, fields, count);
    free(extents.items);
    return status;
}
