#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

void hl_h5_set_message(const char *format, ...)
{
    char message[HL_H5_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    halo_set_error(HALO_ERROR_FILE, message);
}

halo_status hl_team_init(hl_team *team, halo_field *field)
{
    halo_field_info info = {.struct_size = sizeof info};
    *team = (hl_team){.parts.struct_size = sizeof team->parts, .process_count = 1, .field = field};
    HL_H5_TRY(halo_field_get_info(field, &info));
    HL_H5_TRY(halo_context_get_info(info.context, &team->parts));
    const halo_bridge *bridge = team->parts.bridge;
    if (bridge != NULL && bridge->process_count > 1) {
        if (bridge->sum == NULL) {
            return HL_H5_FAIL(HALO_ERROR_UNSUPPORTED, "files need a bridge that has `sum`");
        }
        team->process = bridge->process;
        team->process_count = bridge->process_count;
    }
    return HALO_OK;
}

halo_status hl_team_sum(const hl_team *team, uint64_t *values, uint32_t count)
{
    const halo_bridge *bridge = team->parts.bridge;
    return team->process_count > 1 ? bridge->sum(bridge->user, values, count) : HALO_OK;
}

halo_status hl_team_agree(const hl_team *team, halo_status status, uint64_t hash)
{
    if (team->process_count == 1) {
        return status;
    }
    uint64_t cause[HL_H5_MESSAGE_BYTES / sizeof(uint64_t)] = {0};
    if (status != HALO_OK) {
        snprintf((char *)cause, sizeof cause, "%s", halo_last_error());
    }
    /* Any read sends the messages of begun exchanges, for which another process may be waiting. */
    halo_field_read(team->field, &(halo_box){0}, &(char){0});

    /* Each process that failed adds its number, so if there is one, the sum names it. */
    uint64_t sums[] = {status != HALO_OK, status != HALO_OK ? team->process : 0, hash};
    HL_H5_TRY(hl_team_sum(team, sums, 3));
    if (sums[0] == 1) {
        HL_H5_TRY(hl_team_sum(team, cause, sizeof cause / sizeof *cause));
    }
    if (status != HALO_OK) {
        return halo_set_error(status, (const char *)cause);
    }
    if (sums[0] > 0) {
        return sums[0] == 1 ? HL_H5_FAIL(HALO_ERROR_REMOTE, "process %" PRIu64 " failed: %s",
                                         sums[1], (const char *)cause)
                            : HL_H5_FAIL(HALO_ERROR_REMOTE,
                                         "the file failed in %" PRIu64 " other processes", sums[0]);
    }
    return sums[2] == hash * team->process_count
               ? HALO_OK
               : HL_H5_FAIL(HALO_ERROR_REMOTE, "the processes disagree on the fields or the step");
}

/* FNV-1a. */
uint64_t hl_h5_hash(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        hash = (hash ^ ((const unsigned char *)data)[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}
