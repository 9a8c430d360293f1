/* The list of devices, and the choice among them. */
#include "info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *type_name(cl_device_id device)
{
    cl_device_type type = 0;
    DEVICE_INFO(device, CL_DEVICE_TYPE, type);
    if ((type & CL_DEVICE_TYPE_GPU) != 0) {
        return "gpu";
    }
    return (type & CL_DEVICE_TYPE_CPU) != 0 ? "cpu" : "other";
}

static char *platform_name(cl_device_id device)
{
    cl_platform_id platform = device_platform(device);
    size_t size = 0;
    CL(clGetPlatformInfo, platform, CL_PLATFORM_NAME, 0, NULL, &size);
    char *name = allocate(size + 1, 1);
    CL(clGetPlatformInfo, platform, CL_PLATFORM_NAME, size, name, NULL);
    return name;
}

/* No query tells this. It is known from the source of Intel's GPU driver and of Rusticl. */
bool allocates_everywhere(cl_device_id device)
{
    char *platform = platform_name(device);
    char *version = device_text(device, CL_DEVICE_VERSION);
    const bool known = strcmp(platform, "rusticl") == 0 || strstr(version, " NEO") != NULL;
    free(platform);
    free(version);
    return known;
}

static void print_device(Device device, bool chosen, bool json)
{
    char *name = device_text(device.id, CL_DEVICE_NAME);
    char *platform = platform_name(device.id);
    char *version = device_text(device.id, CL_DEVICE_VERSION);
    char *driver = device_text(device.id, CL_DRIVER_VERSION);
    cl_uint units = 0;
    cl_ulong memory = 0;
    cl_ulong largest = 0;
    DEVICE_INFO(device.id, CL_DEVICE_MAX_COMPUTE_UNITS, units);
    DEVICE_INFO(device.id, CL_DEVICE_GLOBAL_MEM_SIZE, memory);
    DEVICE_INFO(device.id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest);
    const bool unified = has_unified_memory(device.id);
    const bool replays = has_extension(device.id, "cl_khr_command_buffer");
    const bool doubles = has_extension(device.id, "cl_khr_fp64");
    if (json) {
        json_text("kind", "device");
        json_integer("index", device.index);
        json_text("name", name);
        json_text("type", type_name(device.id));
        json_bool("default", chosen);
        json_text("platform", platform);
        json_text("version", version);
        json_text("driver", driver);
        json_integer("compute_units", units);
        json_integer("memory_bytes", memory);
        json_integer("max_buffer_bytes", largest);
        json_bool("unified_memory", unified);
        json_bool("command_buffers", replays);
        json_bool("doubles", doubles);
        json_bool("allocates_everywhere", allocates_everywhere(device.id));
        json_end();
    } else {
        printf("%2u %c %s  %s\n", device.index, chosen ? '*' : ' ', type_name(device.id), name);
        printf("          %s, %s, driver %s\n", platform, version, driver);
        printf("          %u compute units, %.1f GiB, buffers up to %.1f GiB%s%s%s\n", units,
               (double)memory / 0x1p30, (double)largest / 0x1p30, unified ? ", unified memory" : "",
               replays ? ", command buffers" : "", doubles ? "" : ", no doubles");
    }
    free(name);
    free(platform);
    free(version);
    free(driver);
}

static bool context_uses(const halo_context *context, cl_device_id device)
{
    halo_context_info info = {.struct_size = sizeof info};
    check(context != NULL ? halo_context_get_info(context, &info) : HALO_OK);
    bool used = false;
    for (uint32_t part = 0; part < info.part_count; part++) {
        used = used || get_part(context, part).device == device;
    }
    return used;
}

static Device *devices_of(const halo_context *context, uint32_t *count)
{
    uint32_t total = 0;
    cl_device_id *all = list_devices(&total);
    Device *devices = allocate(total, sizeof *devices);
    *count = 0;
    for (uint32_t i = 0; i < total; i++) {
        if (context_uses(context, all[i])) {
            devices[(*count)++] = (Device){all[i], i};
        }
    }
    free(all);
    return devices;
}

static void print_allocation_advice(const halo_context *context)
{
    const halo_part_info first = get_part(context, 0);
    cl_uint sharers = 0;
    CL(clGetContextInfo, first.context, CL_CONTEXT_NUM_DEVICES, sizeof sharers, &sharers, NULL);
    if (sharers > 1 && allocates_everywhere(first.device)) {
        printf("This driver allocates every buffer on all %u devices of a shared context, so "
               "together\n"
               "they hold no more than one. Set HALO_CONTEXT_PER_DEVICE=1.\n",
               sharers);
    }
}

Device *print_devices(bool json, uint32_t *count)
{
    uint32_t total = 0;
    cl_device_id *all = list_devices(&total);
    /* The list is what mends a wrong HALO_DEVICES, so it is printed all the same. */
    halo_context *context = NULL;
    if (halo_context_create(&context, NULL) != HALO_OK) {
        warn("%s", halo_last_error());
    }
    if (!json) {
        puts("Devices by their index in HALO_DEVICES; * marks those used by default");
    }
    for (uint32_t i = 0; i < total; i++) {
        print_device((Device){all[i], i}, context_uses(context, all[i]), json);
    }
    if (!json && context != NULL) {
        print_allocation_advice(context);
    }
    Device *used = devices_of(context, count);
    halo_context_destroy(context);
    free(all);
    return used;
}

Device *select_devices(const char *select, uint32_t *count)
{
    const halo_context_desc desc = {.struct_size = sizeof desc, .select = select};
    halo_context *context = NULL;
    check(halo_context_create(&context, &desc));
    Device *devices = devices_of(context, count);
    halo_context_destroy(context);
    return devices;
}

halo_context *create_context(const cl_device_id *devices, uint32_t count)
{
    const halo_context_desc desc = {
        .struct_size = sizeof desc, .devices = devices, .device_count = count};
    halo_context *context = NULL;
    check(halo_context_create(&context, &desc));
    return context;
}
