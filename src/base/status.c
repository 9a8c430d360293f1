#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[HL_MESSAGE_CAPACITY];

void hl_set_message(const char *format, ...)
{
    char text[HL_MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, strlen(text) + 1);
}

uint32_t halo_version(void)
{
    return HALO_VERSION;
}

const char *halo_last_error(void)
{
    return last_error;
}

halo_status halo_set_error(halo_status status, const char *message)
{
    return HL_FAIL(status, "%s", message != NULL ? message : halo_status_name(status));
}

const char *halo_status_name(halo_status status)
{
#define NAME(constant)                                                                             \
    case constant:                                                                                 \
        return #constant
    switch (status) {
        NAME(HALO_OK);
        NAME(HALO_ERROR_ARGUMENT);
        NAME(HALO_ERROR_LIMIT);
        NAME(HALO_ERROR_STATE);
        NAME(HALO_ERROR_UNSUPPORTED);
        NAME(HALO_ERROR_NO_DEVICE);
        NAME(HALO_ERROR_BUILD);
        NAME(HALO_ERROR_MEMORY);
        NAME(HALO_ERROR_OPENCL);
        NAME(HALO_ERROR_REMOTE);
        NAME(HALO_ERROR_FAILED);
        NAME(HALO_ERROR_FILE);
    }
#undef NAME
    return "unknown status";
}
