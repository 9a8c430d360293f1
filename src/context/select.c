#include "context/select.h"

#include "base/system.h"
#include "cl/quirks.h"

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
                       "no OpenCL platform found: install your GPU's OpenCL driver, or %s",
                       hl_suggested_cpu_driver);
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
    return all->count > 0 ? HALO_OK
                          : HL_FAIL(HALO_ERROR_NO_DEVICE, "no OpenCL platform has a device");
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

/* Takes the devices of one type from the platform where they are strongest: discrete before
 * integrated, then by compute units. */
static halo_status choose_by_type(const hl_device_list *all, cl_device_type type,
                                  hl_device_list *chosen)
{
    hl_device device;
    cl_platform_id current = NULL;
    cl_platform_id best = NULL;
    uint64_t score = 0;
    uint64_t best_score = 0;
    for (size_t i = 0; i < all->count; i++) {
        HL_TRY(hl_device_describe(&device, all->items[i]));
        score = device.platform == current ? score : 0;
        current = device.platform;
        if ((device.type & type) != 0) {
            score += ((uint64_t)device.compute_units + 1) << (device.unified_memory ? 0 : 24);
        }
        if (score > best_score) {
            best_score = score;
            best = current;
        }
    }
    for (size_t i = 0; i < all->count; i++) {
        HL_TRY(hl_device_describe(&device, all->items[i]));
        if (device.platform == best && (device.type & type) != 0) {
            HL_TRY(HL_PUSH(*chosen, device.id));
        }
    }
    return HALO_OK;
}

static halo_status choose_by_index(const hl_device_list *all, const char *text, const char *origin,
                                   hl_device_list *chosen)
{
    for (const char *at = text;; at++) {
        char *end = NULL;
        const unsigned long long index = strtoull(at, &end, 10);
        HL_REQUIRE(*at >= '0' && *at <= '9' && (*end == ',' || *end == '\0'),
                   "%s is \"%s\"; it must be gpu, cpu, all, or indices such as 0,1", origin, text);
        if (index >= all->count) {
            return HL_FAIL(HALO_ERROR_NO_DEVICE,
                           "%s names device %.*s, but the last device is %zu (see halo-info)",
                           origin, (int)(end - at), at, all->count - 1);
        }
        HL_REQUIRE_LIMIT("devices", chosen->count + 1, HALO_MAX_LOCAL_PARTS);
        HL_TRY(HL_PUSH(*chosen, all->items[index]));
        at = end;
        if (*at == '\0') {
            return HALO_OK;
        }
    }
}

static halo_status choose(hl_device_list *all, const char *selection, hl_device_list *chosen)
{
    static const cl_device_type preferred[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU,
                                               CL_DEVICE_TYPE_ALL};
    const char *origin = selection != NULL ? "select" : "HALO_DEVICES";
    const char *text = selection != NULL ? selection : hl_environment(origin);
    HL_TRY(list_all(all));
    if (text == NULL) {
        for (size_t i = 0; i < HL_COUNT(preferred) && chosen->count == 0; i++) {
            HL_TRY(choose_by_type(all, preferred[i], chosen));
        }
    } else if (strcmp(text, "gpu") == 0 || strcmp(text, "cpu") == 0) {
        HL_TRY(
            choose_by_type(all, text[0] == 'g' ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU, chosen));
    } else if (strcmp(text, "all") == 0) {
        for (size_t i = 0; i < all->count; i++) {
            HL_TRY(HL_PUSH(*chosen, all->items[i]));
        }
    } else {
        HL_TRY(choose_by_index(all, text, origin, chosen));
    }
    if (chosen->count == 0) {
        return HL_FAIL(HALO_ERROR_NO_DEVICE, "%s asks for %s, but there is no such device", origin,
                       text != NULL ? text : "any");
    }
    return HALO_OK;
}

halo_status hl_select_devices(const char *selection, hl_device_list *chosen)
{
    hl_device_list all = {0};
    const halo_status status = choose(&all, selection, chosen);
    free(all.items);
    return status;
}
