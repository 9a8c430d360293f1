/* OpenCL leaves it undefined to use one buffer, or a buffer and its sub-buffer, from two queues. */
#include "field/field.h"

typedef struct {
    hl_extent memory;
    uint32_t field, part;
} claim;

typedef HL_LIST(claim) claim_list;

halo_status hl_find_extent(const hl_part *part, cl_mem buffer, hl_extent *extent)
{
    cl_mem root = NULL;
    cl_mem_flags flags = 0;
    size_t offset = 0;
    size_t size = 0;
    void *host = NULL;
#define QUERY(object, what, value)                                                                 \
    HL_CALL(&part->device, clGetMemObjectInfo, object, what, sizeof(value), &(value), NULL)
    HL_TRY(QUERY(buffer, CL_MEM_ASSOCIATED_MEMOBJECT, root));
    HL_TRY(QUERY(buffer, CL_MEM_OFFSET, offset));
    HL_TRY(QUERY(buffer, CL_MEM_SIZE, size));
    /* A sub-buffer is asked for its own flags, since the user may have released its parent. */
    HL_TRY(QUERY(buffer, CL_MEM_FLAGS, flags));
    if (root == NULL) {
        root = buffer;
    }
    /* Without this flag, or for a sub-buffer, some drivers give a wrong pointer. */
    if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
        HL_TRY(QUERY(root, CL_MEM_HOST_PTR, host));
    }
#undef QUERY
    const uint64_t start = (uintptr_t)host + offset;
    *extent = (hl_extent){host != NULL ? 0 : (uintptr_t)root, start, start + size};
    return HALO_OK;
}

static int compare_claims(const void *left, const void *right)
{
    const claim *a = left;
    const claim *b = right;
    HL_ORDER_BY(a->memory.root, b->memory.root);
    HL_ORDER_BY(a->memory.start, b->memory.start);
    HL_ORDER_BY(a->part, b->part);
    return 0;
}

static halo_status check(claim_list *claims, halo_field *const *fields, uint32_t count)
{
    const halo_context *context = fields[0]->grid->context;
    for (uint32_t f = 0; f < count; f++) {
        for (uint32_t i = 0; fields[f]->wrapped && i < context->local_count; i++) {
            claim next = {.field = f, .part = context->parts[i].number};
            HL_TRY(hl_find_extent(&context->parts[i], fields[f]->buffers[i], &next.memory));
            HL_TRY(HL_PUSH(*claims, next));
        }
    }
    HL_SORT(*claims, compare_claims);
    const claim *furthest = NULL;
    HL_EACH (const claim, next, *claims) {
        const bool overlaps =
            furthest != NULL && hl_extents_overlap(&furthest->memory, &next->memory);
        HL_REQUIRE(!overlaps || furthest->part == next->part,
                   "part %u of \"%s\" and part %u of \"%s\" alias: they share a buffer, "
                   "overlapping sub-buffers or host memory. Give each part memory of its own",
                   furthest->part, fields[furthest->field]->name, next->part,
                   fields[next->field]->name);
        if (!overlaps || next->memory.end > furthest->memory.end) {
            furthest = next;
        }
    }
    return HALO_OK;
}

halo_status hl_check_aliasing(halo_field *const *fields, uint32_t count)
{
    claim_list claims = {0};
    const halo_status status = check(&claims, fields, count);
    free(claims.items);
    return status;
}

halo_status hl_find_in_place(halo_field *const *fields, uint32_t count, bool *in_place)
{
    const halo_context *context = fields[0]->grid->context;
    const uint32_t half = count / 2;
    *in_place = false;
    for (uint32_t pair = 0; pair < half * half; pair++) {
        const halo_field *from = fields[pair / half];
        const halo_field *to = fields[half + pair % half];
        for (uint32_t i = 0; (from->wrapped || to->wrapped) && i < context->local_count; i++) {
            hl_extent source;
            hl_extent target;
            HL_TRY(hl_find_extent(&context->parts[i], from->buffers[i], &source));
            HL_TRY(hl_find_extent(&context->parts[i], to->buffers[i], &target));
            *in_place = *in_place || hl_extents_overlap(&source, &target);
        }
    }
    return HALO_OK;
}
