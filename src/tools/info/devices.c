/* The list of devices, and the choice among them. */
#include "info.h"

#include <stdio.h>
#include <stdlib.h>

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
        json_end();
    } else {
        printf("%2u %c %s  %s\n", device.index, chosen ? '*' : ' ', type_name(device.id), name);
        printf("          %s, %s, driver %s\n", platform, version, driver);
        printf("          %u compute units, %.1f GiB, buffers up to %.1f GiB%s%s\n", units,
               (double)memory / 0x1p30, (double)largest / 0x1p30, unified ? ", unified memory" : "",
               replays ? ", command buffers" : "");
    }
    free(name);
    free(platform);
    free(version);
    free(driver);
}

static bool context_uses(const halo_context *context, cl_device_id device)
{
    halo_context_info info = {.struct_size = sizeof info};
    check(halo_context_get_info(context, &info));
    bool used = false;
    for (uint32_t part = 0; part < info.part_count; part++) {
        used = used || get_part(context, part).device == device;
    }
    return used;
}

void print_devices(bool json)
{
    uint32_t count = 0;
    cl_device_id *devices = list_devices(&count);
    /* The list is what mends a wrong HALO_DEVICES, so it is printed all the same. */
    halo_context *context = NULL;
    if (halo_context_create(&context, NULL) != HALO_OK) {
        warn("%s", halo_last_error());
    }
    if (!json) {
        puts("Devices by their index in HALO_DEVICES; * marks those used by default");
    }
    for (uint32_t i = 0; i < count; i++) {
        print_device((Device){devices[i], i}, context != NULL && context_uses(context, devices[i]),
                     json);
    }
    halo_context_destroy(context);
    free(devices);
}

Device *select_devices(const char *select, uint32_t *count)
{
    const halo_context_desc desc = {.struct_size = sizeof desc, .select = select};
    halo_context *context = NULL;
    check(halo_context_create(&context, &desc));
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
