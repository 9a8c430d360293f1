/* What the library knows of a device, and how it picks some. */
#ifndef LIBHALO_CL_DEVICE_H
#define LIBHALO_CL_DEVICE_H

#include "base/memory.h"

typedef struct {
    cl_device_id id;
    cl_platform_id platform;
    char name[256];
    cl_device_type type;
    cl_uint compute_units;
    cl_ulong largest_buffer;
    size_t largest_group, largest_group_side[8]; /* three are used */
    cl_bool unified_memory;
    bool has_double, has_nv_buffers, has_command_buffers;
    /* PoCL before 6 may abort if a kernel is launched wider than ever, along x or y, while another
     * queue runs it. */
    bool needs_constant_width;
    /* On NVIDIA's driver, a migration with nothing to move crashes if a user event holds it up. */
    bool needs_real_migrations;
} hl_device;

typedef HL_LIST(cl_device_id) hl_device_list;

/* `selection` is as for halo_context_desc.select. */
halo_status hl_select_devices(const char *selection, hl_device_list *chosen);
halo_status hl_device_describe(hl_device *device, cl_device_id id);

static inline bool hl_is_cpu(const hl_device *device)
{
    return (device->type & CL_DEVICE_TYPE_CPU) != 0;
}

/* Stores a function of an extension in `*function`, or NULL. */
void hl_find_extension(const hl_device *device, const char *name, void *function);

/* `device` may be NULL. */
void hl_set_opencl_message(cl_int code, const char *call, const hl_device *device);

static inline halo_status hl_check(cl_int code, const char *call, const hl_device *device)
{
    if (code == CL_SUCCESS) {
        return HALO_OK;
    }
    hl_set_opencl_message(code, call, device);
    return HALO_ERROR_OPENCL;
}

#define HL_CALL(device, function, ...) hl_check(function(__VA_ARGS__), #function, device)

#endif
