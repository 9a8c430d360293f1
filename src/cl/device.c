#include "cl/device.h"

static const char *code_name(cl_int code)
{
#define NAME(constant)                                                                             \
    case constant:                                                                                 \
        return #constant
    switch (code) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_MAP_FAILURE);
        NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_DEVICE);
        NAME(CL_INVALID_CONTEXT);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_MEM_OBJECT);
        NAME(CL_INVALID_BUILD_OPTIONS);
        NAME(CL_INVALID_KERNEL_NAME);
        NAME(CL_INVALID_ARG_VALUE);
        NAME(CL_INVALID_ARG_SIZE);
        NAME(CL_INVALID_KERNEL_ARGS);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_WORK_ITEM_SIZE);
        NAME(CL_INVALID_EVENT_WAIT_LIST);
        NAME(CL_INVALID_EVENT);
        NAME(CL_INVALID_OPERATION);
        NAME(CL_INVALID_BUFFER_SIZE);
    default:
        return "OpenCL error";
    }
#undef NAME
}

void hl_set_opencl_message(cl_int code, const char *call, const hl_device *device)
{
    hl_set_message("%s failed with %s (%d)%s%s", call, code_name(code), code,
                   device != NULL ? " on " : "", device != NULL ? device->name : "");
}

static halo_status query_text(cl_device_id id, cl_device_info what, char **text)
{
    size_t size = 0;
    HL_TRY(HL_CALL(NULL, clGetDeviceInfo, id, what, 0, NULL, &size));
    HL_TRY(HL_NEW(*text, size + 1));
    return HL_CALL(NULL, clGetDeviceInfo, id, what, size, *text, NULL);
}

static bool lists_word(const char *list, const char *word)
{
    const size_t length = strlen(word);
    for (const char *at = strstr(list, word); at != NULL; at = strstr(at + 1, word)) {
        if (at[length] == ' ' || at[length] == '\0') {
            return true;
        }
    }
    return false;
}

typedef struct {
    char *name, *extensions, *version, *driver;
} device_texts;

static halo_status read_texts(hl_device *device, device_texts *texts)
{
    HL_TRY(query_text(device->id, CL_DEVICE_NAME, &texts->name));
    HL_TRY(query_text(device->id, CL_DEVICE_EXTENSIONS, &texts->extensions));
    HL_TRY(query_text(device->id, CL_DEVICE_VERSION, &texts->version));
    HL_TRY(query_text(device->id, CL_DRIVER_VERSION, &texts->driver));
    strncpy(device->name, texts->name, sizeof device->name - 1);
    device->has_double = lists_word(texts->extensions, "cl_khr_fp64");
    device->has_nv_buffers = lists_word(texts->extensions, "cl_nv_create_buffer");
    device->has_command_buffers = lists_word(texts->extensions, "cl_khr_command_buffer");
    device->needs_real_migrations = lists_word(texts->version, "CUDA");
    device->needs_constant_width = hl_is_cpu(device) && lists_word(texts->version, "PoCL") &&
                                   strtol(texts->driver, NULL, 10) < 6;
    return HALO_OK;
}

halo_status hl_device_describe(hl_device *device, cl_device_id id)
{
    *device = (hl_device){.id = id};
#define QUERY(what, member)                                                                        \
    HL_CALL(NULL, clGetDeviceInfo, id, what, sizeof device->member, &device->member, NULL)
    HL_TRY(QUERY(CL_DEVICE_PLATFORM, platform));
    HL_TRY(QUERY(CL_DEVICE_TYPE, type));
    HL_TRY(QUERY(CL_DEVICE_MAX_COMPUTE_UNITS, compute_units));
    HL_TRY(QUERY(CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_buffer));
    HL_TRY(QUERY(CL_DEVICE_MAX_WORK_GROUP_SIZE, largest_group));
    HL_TRY(QUERY(CL_DEVICE_MAX_WORK_ITEM_SIZES, largest_group_side));
    HL_TRY(QUERY(CL_DEVICE_HOST_UNIFIED_MEMORY, unified_memory));
#undef QUERY
    device_texts texts = {0};
    const halo_status status = read_texts(device, &texts);
    free(texts.name);
    free(texts.extensions);
    free(texts.version);
    free(texts.driver);
    return status;
}

void hl_find_extension(const hl_device *device, const char *name, void *function)
{
    /* ISO C has no cast from an object pointer to a function pointer. */
    const void *address = clGetExtensionFunctionAddressForPlatform(device->platform, name);
    memcpy(function, &address, sizeof address);
}
