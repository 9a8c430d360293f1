#include "context/parts.h"

#include "base/system.h"

/* Parts on one device get one thread: they may share a queue, and would only fight over the
 * driver's locks. */
static halo_status join(halo_context *context, hl_part *part, hl_opencl_context *opencl)
{
    part->opencl_context = opencl;
    for (size_t i = 0; i < opencl->leaders.count; i++) {
        if (opencl->leaders.items[i]->device.id == part->device.id) {
            part->thread = opencl->leaders.items[i]->thread;
            return HALO_OK;
        }
    }
    part->thread = context->feeder_count++;
    return HL_PUSH(opencl->leaders, part);
}

/* Finds a part's device, and the cl_context of its queue if it brings one. */
static halo_status read_part(hl_part *part, const halo_context_desc *desc, cl_context *handle)
{
    cl_device_id device = NULL;
    if (desc->queues != NULL) {
        cl_command_queue queue = desc->queues[part->local];
        HL_REQUIRE(queue != NULL, "queues[%u] is NULL", part->local);
        HL_TRY(HL_CALL(NULL, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof device, &device,
                       NULL));
        HL_TRY(HL_CALL(NULL, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof *handle, handle,
                       NULL));
    } else {
        device = desc->devices[part->local % desc->device_count];
        HL_REQUIRE(device != NULL, "devices[%u] is NULL", part->local);
    }
    return hl_device_describe(&part->device, device);
}

/* Retains `given`, or else creates one for the devices of the parts that have joined. */
static halo_status open_opencl_context(hl_opencl_context *opencl, cl_context given)
{
    const hl_device *first = &opencl->leaders.items[0]->device;
    if (given != NULL) {
        HL_TRY(HL_CALL(first, clRetainContext, given));
        opencl->handle = given;
        return HALO_OK;
    }
    cl_device_id ids[HALO_MAX_LOCAL_PARTS];
    for (size_t i = 0; i < opencl->leaders.count; i++) {
        ids[i] = opencl->leaders.items[i]->device.id;
    }
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)first->platform, 0};
    cl_int code = CL_SUCCESS;
    opencl->handle =
        clCreateContext(properties, (cl_uint)opencl->leaders.count, ids, NULL, NULL, &code);
    return hl_check(code, "clCreateContext", first);
}

static halo_status deal_devices(halo_context *context, const halo_context_desc *desc)
{
    hl_part *parts = context->parts;
    cl_context given[HALO_MAX_LOCAL_PARTS] = {NULL};
    bool per_device = desc->context_per_device;
    if (!per_device && desc->queues == NULL) {
        HL_TRY(hl_environment_flag("HALO_CONTEXT_PER_DEVICE", &per_device));
    }
    for (uint32_t i = 0; i < context->local_count; i++) {
        parts[i].local = i;
        HL_TRY(read_part(&parts[i], desc, &given[i]));
        per_device |= parts[i].device.needs_own_context ||
                      parts[i].device.platform != parts[0].device.platform;
    }
    for (uint32_t i = 0; i < context->local_count; i++) {
        uint32_t first = 0; /* of the parts in the same cl_context */
        while (desc->queues != NULL ? given[first] != given[i]
                                    : per_device && parts[first].device.id != parts[i].device.id) {
            first++;
        }
        HL_TRY(join(context, &parts[i],
                    first < i ? parts[first].opencl_context
                              : &context->opencl_contexts[context->opencl_context_count++]));
    }
    for (uint32_t c = 0; c < context->opencl_context_count; c++) {
        hl_opencl_context *opencl = &context->opencl_contexts[c];
        HL_TRY(open_opencl_context(opencl, given[opencl->leaders.items[0]->local]));
    }
    return HALO_OK;
}

halo_status hl_check_parts_desc(const halo_context_desc *desc)
{
    HL_REQUIRE_LIMIT("parts", desc->part_count, HALO_MAX_LOCAL_PARTS);
    HL_REQUIRE_LIMIT("devices", desc->device_count, HALO_MAX_LOCAL_PARTS);
    HL_REQUIRE((desc->select != NULL) + (desc->devices != NULL) + (desc->queues != NULL) <= 1,
               "give only one of select, devices and queues");
    HL_REQUIRE((desc->devices != NULL) == (desc->device_count > 0),
               "devices and device_count go together, but one is NULL or zero");
    HL_REQUIRE(desc->queues == NULL || desc->part_count > 0,
               "queues needs part_count, which is zero");
    HL_REQUIRE(desc->queues == NULL || !desc->context_per_device,
               "queues bring their own contexts: drop context_per_device");
    return HALO_OK;
}

halo_status hl_create_parts(halo_context *context, const halo_context_desc *desc)
{
    const uint32_t count = desc->part_count > 0 ? desc->part_count : desc->device_count;
    HL_TRY(HL_NEW(context->parts, count));
    HL_TRY(HL_NEW(context->opencl_contexts, count));
    context->local_count = count;
    HL_TRY(deal_devices(context, desc));
    const bool profiled = context->profile != NULL;
    context->stats.profiled = profiled;
    for (uint32_t i = 0; i < context->local_count; i++) {
        hl_part *part = &context->parts[i];
        cl_command_queue adopted = desc->queues != NULL ? desc->queues[i] : NULL;
        HL_TRY(hl_queue_init(&part->compute, part, HL_COMPUTE, adopted, profiled));
        HL_TRY(hl_queue_init(&part->upload, part, HL_UPLOAD, NULL, profiled));
        HL_TRY(hl_queue_init(&part->download, part, HL_DOWNLOAD, NULL, profiled));
        if (profiled) {
            HL_TRY(hl_queue_init(&part->probe, part, HL_PROBE, NULL, true));
        }
        context->stats.profiled = context->stats.profiled && part->compute.profiled;
    }
    return HALO_OK;
}
