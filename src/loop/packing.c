#include "loop/packing.h"

#include "cl/buffer.h"
#include "loop/parameter.h"
#include "packing.cl.h"

enum {
    BUFFERS = 8,           /* fields and messages together */
    MOST_BOXES = 64,       /* a work-item looks at them all */
    PARAMETER_BYTES = 1024 /* the least that any device takes */
};

/* Mirrors packing.cl. */
typedef struct {
    cl_int4 low, high;
    cl_long4 from_stride, to_stride;
    cl_long from, to;
    cl_int components, size;
    cl_long padding;
} device_box;

typedef struct {
    hl_kernel kernel;
    cl_mem table;
    hl_slot_set slots;
} part_packer;

struct hl_packer {
    const hl_user_kernel *kernel;
    const halo_plan *plan;
    uint32_t part_count;
    part_packer parts[];
};

/* Work-items that share local memory or a work-group of their own design may write each other's
 * cells. And OpenCL does not promise that a kernel with local variables can be called. */
static halo_status suits_part(const hl_user_kernel *kernel, const halo_plan *plan, uint32_t part,
                              bool *suits)
{
    const hl_kernel *built = &kernel->parts[part];
    const hl_plan_part *planned = &plan->parts[part];
    const hl_box *stored = &plan->fields[0].field->layouts[part].stored;
    hl_slot_set slots = {0};
    cl_ulong local_bytes = 0;
    HL_TRY(HL_CALL(&built->part->device, clGetKernelWorkGroupInfo, built->handle,
                   built->part->device.id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                   &local_bytes, NULL));
    HL_EACH (const hl_sent_box, sent, planned->sent) {
        hl_claim_slot(&slots, sent->move.source.slot);
        hl_claim_slot(&slots, sent->move.target.slot);
    }
    /* One driver counts a byte of local memory for every kernel. */
    *suits = local_bytes <= 1 && kernel->work_group[0] == 0 && slots.count <= BUFFERS &&
             planned->sent.count <= MOST_BOXES &&
             hl_max(stored->high[0], hl_max(stored->high[1], stored->high[2])) < INT32_MAX / 2 &&
             built->values.count + 2 * sizeof(cl_int8) + (1 + BUFFERS) * sizeof(cl_mem) <=
                 PARAMETER_BYTES;
    return HALO_OK;
}

/* Pointers need no type, but values do, and that must be one that the source can name. */
static halo_status write_source(hl_text *source, const hl_user_kernel *kernel,
                                const hl_kernel *built, bool *suits)
{
    HL_TRY(hl_text_append(source, "%s%s\n\nkernel void halo_and_pack_(", packing_cl,
                          kernel->source.items));
    for (size_t p = 0; p < built->parameters.count && *suits; p++) {
        hl_parameter_info info;
        HL_TRY(hl_describe_parameter(built, p, &info));
        const char *type = info.space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? "global void *"
                           : info.space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant void *"
                                                                          : info.type;
        *suits = type != info.type ||
                 (info.space == CL_KERNEL_ARG_ADDRESS_PRIVATE && hl_is_type_name(type));
        HL_TRY(hl_text_append(source, "%s halo_%zu_, ", type, p));
    }
    HL_TRY(hl_text_append(source, "int8 halo_unsent_, constant halo_sent_ *halo_table_"));
    for (int b = 0; b < BUFFERS; b++) {
        HL_TRY(hl_text_append(source, ", global uchar *halo_b%d_", b));
    }
    HL_TRY(hl_text_append(source, ")\n{\n%s(halo_0_", built->name));
    for (size_t p = 1; p < built->parameters.count; p++) {
        HL_TRY(hl_text_append(source, ", halo_%zu_", p));
    }
    HL_TRY(hl_text_append(
        source, ");\nconst halo_cell halo_c_ = halo_locate(halo_0_);\n"
                "halo_pack_((int4)((int)halo_c_.x, (int)halo_c_.y, (int)halo_c_.z, halo_c_.count), "
                "halo_unsent_, halo_table_"));
    for (int b = 0; b < BUFFERS; b++) {
        HL_TRY(hl_text_append(source, ", halo_b%d_", b));
    }
    return hl_text_append(source, ");\n}\n");
}

static device_box describe_box(const hl_sent_box *sent, hl_slot_set *slots)
{
    const hl_move *move = &sent->move;
    device_box box = {.from = move->source.offset,
                      .to = move->target.offset,
                      .components = (cl_int)move->extent[HL_COMPONENT],
                      .size = (cl_int)move->element_size};
    HL_EACH_AXIS (axis) {
        box.low.s[axis] = (cl_int)sent->box.low[axis];
        box.high.s[axis] = (cl_int)sent->box.high[axis];
        box.from -= sent->box.low[axis] * move->source.stride[axis];
        box.to -= sent->box.low[axis] * move->target.stride[axis];
    }
    box.low.s[3] = (cl_int)hl_claim_slot(slots, move->source.slot);
    box.high.s[3] = (cl_int)hl_claim_slot(slots, move->target.slot);
    memcpy(box.from_stride.s, move->source.stride, sizeof box.from_stride);
    memcpy(box.to_stride.s, move->target.stride, sizeof box.to_stride);
    return box;
}

static halo_status declare_parameters(part_packer *mine, const hl_kernel *built,
                                      const hl_plan_part *planned)
{
    device_box boxes[MOST_BOXES] = {0};
    const size_t first = built->parameters.count;
    const size_t bytes = (planned->sent.count + (planned->sent.count == 0)) * sizeof *boxes;
    cl_int8 unsent = {.s[3] = (cl_int)planned->sent.count};
    HL_EACH_AXIS (axis) {
        unsent.s[axis] = (cl_int)planned->unsent.low[axis];
        unsent.s[4 + axis] = (cl_int)planned->unsent.high[axis];
    }
    for (size_t b = 0; b < planned->sent.count; b++) {
        boxes[b] = describe_box(&planned->sent.items[b], &mine->slots);
    }
    for (size_t p = 0; p < first + 2 + BUFFERS; p++) {
        HL_TRY(hl_kernel_declare(&mine->kernel,
                                 p < first    ? built->parameters.items[p].size
                                 : p == first ? sizeof unsent
                                              : sizeof(cl_mem),
                                 false));
    }
    HL_TRY(hl_buffer_create(built->part, bytes, HL_ON_DEVICE, &mine->table));
    hl_kernel_set(&mine->kernel, first, &unsent);
    hl_kernel_set(&mine->kernel, first + 1, &mine->table);
    hl_command command;
    return HL_ENQUEUE(command, &built->part->compute, NULL, (hl_label){0}, clEnqueueWriteBuffer,
                      mine->table, CL_TRUE, 0, bytes, boxes);
}

static halo_status build_part(part_packer *mine, const hl_user_kernel *kernel,
                              const halo_plan *plan, uint32_t part, bool *suits)
{
    const hl_kernel *built = &kernel->parts[part];
    hl_text source = {0};
    hl_text options = {0};
    /* The first build has given the user's warnings already. */
    halo_status status = hl_text_append(&options, "%s -w", kernel->options[part].items);
    status = status == HALO_OK ? write_source(&source, kernel, built, suits) : status;
    if (status == HALO_OK && *suits) {
        status = hl_kernel_init(&mine->kernel, built->part, source.items, options.items,
                                "halo_and_pack_");
    }
    free(source.items);
    free(options.items);
    /* The user's macros, say, may not agree with the generated source. */
    *suits = *suits && status != HALO_ERROR_BUILD &&
             (int64_t)mine->kernel.largest_group >=
                 hl_min(HL_GROUP_ITEMS, (int64_t)built->largest_group);
    HL_TRY(status != HALO_ERROR_BUILD ? status : HALO_OK);
    return *suits ? declare_parameters(mine, built, &plan->parts[part]) : HALO_OK;
}

halo_status hl_packer_create(hl_packer **packer, const hl_user_kernel *kernel,
                             const halo_plan *plan)
{
    const uint32_t count = plan->grid->context->local_count;
    bool suits = true;
    *packer = NULL;
    for (uint32_t part = 0; part < count && suits; part++) {
        HL_TRY(suits_part(kernel, plan, part, &suits));
    }
    if (!suits) {
        return HALO_OK;
    }
    *packer = hl_allocate(1, sizeof **packer + count * sizeof(part_packer));
    HL_TRY(*packer != NULL ? HALO_OK : HALO_ERROR_MEMORY);
    (*packer)->kernel = kernel;
    (*packer)->plan = plan;
    (*packer)->part_count = count;
    for (uint32_t part = 0; part < count && suits; part++) {
        HL_TRY(build_part(&(*packer)->parts[part], kernel, plan, part, &suits));
    }
    if (!suits) {
        hl_packer_destroy(*packer);
        *packer = NULL;
    }
    return HALO_OK;
}

void hl_packer_destroy(hl_packer *packer)
{
    for (uint32_t part = 0; packer != NULL && part < packer->part_count; part++) {
        hl_kernel_free(&packer->parts[part].kernel);
        hl_buffer_release(&packer->parts[part].table);
    }
    free(packer);
}

hl_kernel *hl_packer_bind(hl_packer *packer, uint32_t local_part, halo_field *const *fields)
{
    part_packer *mine = &packer->parts[local_part];
    const hl_kernel *built = &packer->kernel->parts[local_part];
    const halo_plan *plan = packer->plan;
    const size_t first = built->parameters.count;
    for (size_t p = 1; p < first; p++) {
        hl_kernel_update(&mine->kernel, p, built->values.items + built->parameters.items[p].offset);
    }
    for (int64_t b = 0; b < mine->slots.count; b++) {
        const uint32_t slot = mine->slots.slots[b];
        hl_kernel_set(&mine->kernel, first + 2 + (size_t)b,
                      slot < plan->field_count
                          ? &fields[slot]->buffers[local_part]
                          : &plan->parts[local_part].ends.items[slot - plan->field_count]->buffer);
    }
    return &mine->kernel;
}
