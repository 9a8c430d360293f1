/* Listing the devices, and finding those of this process. */
#include "base/system.h"
#include "context/choice.h"
#include "context/parts.h"

enum {
    MOST_PLATFORMS = 64,
    PLATFORM_NOT_FOUND = -1001
};

static halo_status query_all(hl_device_list *all)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0;
    cl_int code = clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    if (code == PLATFORM_NOT_FOUND || (code == CL_SUCCESS && platform_count == 0)) {
        return HL_FAIL(HALO_ERROR_NO_DEVICE,
                       "no OpenCL platform found: install your GPU's OpenCL driver, or PoCL");
    }
    HL_TRY(hl_check(code, "clGetPlatformIDs", NULL));
    for (cl_uint p = 0; p < platform_count && p < MOST_PLATFORMS; p++) {
        cl_uint count = 0;
        code = clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 0, NULL, &count);
        if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0)) {
            continue;
        }
        HL_TRY(hl_check(code, "clGetDeviceIDs", NULL));
        HL_TRY(HL_RESERVE(*all, all->count + count));
        HL_TRY(HL_CALL(NULL, clGetDeviceIDs, platforms[p], CL_DEVICE_TYPE_ALL, count,
                       all->items + all->count, NULL));
        all->count += count;
    }
    if (all->count == 0) {
        return HL_FAIL(HALO_ERROR_NO_DEVICE, "no OpenCL platform has a device");
    }
    return HALO_OK;
}

/* A driver that is setting up its devices for one thread may tell another that there are none. */
static halo_status list_all(hl_device_list *all)
{
    hl_lock_process();
    const halo_status status = query_all(all);
    hl_unlock_process();
    return status;
}

halo_status halo_list_devices(cl_device_id *devices, uint32_t capacity, uint32_t *count)
{
    HL_REQUIRE_POINTER(count);
    *count = 0;
    HL_REQUIRE(devices != NULL || capacity == 0, "devices is NULL, but capacity is %u", capacity);
    hl_device_list all = {0};
    const halo_status status = list_all(&all);
    if (status == HALO_OK) {
        *count = (uint32_t)all.count;
        for (uint32_t i = 0; i < *count && i < capacity; i++) {
            devices[i] = all.items[i];
        }
    }
    free(all.items);
    return status;
}

typedef struct {
    hl_device_list all;
    hl_device *candidates;
    hl_device_indices chosen;
    hl_claims *node; /* of each process of the node */
} selection;

/* Some loaders cut OCL_ICD_FILENAMES at its colons, in the environment itself. Open MPI's launcher
 * loads OpenCL through hwloc, and then gives its ranks what is left: the first driver alone. */
static halo_status require_no_hidden_gpu(const selection *state)
{
    for (size_t i = 0; i < state->all.count; i++) {
        if ((state->candidates[i].type & CL_DEVICE_TYPE_GPU) != 0) {
            return HALO_OK;
        }
    }
    if (hl_inherits_cut_list("OCL_ICD_FILENAMES")) {
        return HL_FAIL(HALO_ERROR_NO_DEVICE,
                       "no GPU is visible, and the OpenCL loader of a parent process has cut all "
                       "drivers but the first from OCL_ICD_FILENAMES. For mpirun, set "
                       "HWLOC_COMPONENTS=-opencl. To run on the CPU, set HALO_DEVICES=cpu");
    }
    return HALO_OK;
}

static halo_status choose(selection *state, const char *select, const halo_bridge *bridge)
{
    const char *origin = select != NULL ? "select" : "HALO_DEVICES";
    const char *text = select != NULL ? select : hl_environment(origin);
    HL_TRY(list_all(&state->all));
    HL_TRY(HL_NEW(state->candidates, state->all.count));
    for (size_t i = 0; i < state->all.count; i++) {
        HL_TRY(hl_device_describe(&state->candidates[i], state->all.items[i]));
    }
    if (text == NULL || strcmp(text, "cpu") != 0) {
        HL_TRY(require_no_hidden_gpu(state));
    }
    HL_TRY(hl_choose_devices(state->candidates, state->all.count, text, origin, &state->chosen));
    /* A process that cannot ask the others takes them to have chosen the same. */
    for (uint32_t p = 0; p < bridge->node_process_count; p++) {
        if (p == bridge->node_process || bridge->node_sum == NULL) {
            hl_claim_devices(&state->node[p], state->candidates, text, &state->chosen);
        }
    }
    return HALO_OK;
}

/* Each process has filled in its own claims and left the others zero, so the sum holds them all.
 * If one process has failed there is no such sum, and the context will fail in all of them. */
static halo_status learn_claims(hl_claims *node, const halo_bridge *bridge, halo_status status)
{
    uint64_t failures = status != HALO_OK;
    HL_TRY(bridge->node_sum(bridge->user, &failures, 1));
    HL_TRY(status);
    if (failures > 0) {
        return HALO_OK;
    }
    return bridge->node_sum(bridge->user, (uint64_t *)node,
                            bridge->node_process_count * HALO_MAX_LOCAL_PARTS);
}

halo_status hl_select_devices(halo_status status, halo_context_desc *desc,
                              const halo_bridge *bridge, cl_device_id room[HALO_MAX_LOCAL_PARTS])
{
    const bool selects = desc->devices == NULL && desc->queues == NULL;
    selection state = {0};
    if (status == HALO_OK) {
        status = HL_NEW(state.node, bridge->node_process_count);
    }
    if (status == HALO_OK && selects) {
        status = choose(&state, desc->select, bridge);
    }
    if (bridge->node_sum != NULL) {
        status = learn_claims(state.node, bridge, status);
    }
    if (status == HALO_OK && selects) {
        status = hl_share_by_claims(&state.chosen, state.node, bridge->node_process,
                                    bridge->node_process_count);
        desc->devices = room;
        HL_EACH (const size_t, index, state.chosen) {
            room[desc->device_count++] = state.all.items[*index];
        }
    }
    free(state.all.items);
    free(state.candidates);
    free(state.chosen.items);
    free(state.node);
    return status;
}
