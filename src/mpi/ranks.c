#include "ranks.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MESSAGE_BYTES = 1024
};

halo_status hl_mpi_fail(halo_status status, const char *format, ...)
{
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return halo_set_error(status, message);
}

halo_status hl_mpi_status(int code, const char *function)
{
    if (code == MPI_SUCCESS) {
        return HALO_OK;
    }
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, cause, &length);
    return hl_mpi_fail(HALO_ERROR_REMOTE, "%s failed: %s", function, cause);
}

/* Returns why MPI cannot be called, or NULL if it can. */
static const char *obstacle(void)
{
    int initialized = 0;
    int finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (finalized) {
        return "MPI_Finalize has been called";
    }
    return initialized ? NULL : "MPI is not initialized: call MPI_Init first";
}

bool hl_mpi_is_running(void)
{
    return obstacle() == NULL;
}

halo_status hl_mpi_require_running(void)
{
    const char *cause = obstacle();
    return cause == NULL ? HALO_OK : halo_set_error(HALO_ERROR_STATE, cause);
}

static halo_status share_failure(const hl_mpi_ranks *ranks, halo_status status, int culprit)
{
    char cause[MESSAGE_BYTES] = "";
    if (ranks->rank == culprit) {
        snprintf(cause, sizeof cause, "%s", halo_last_error());
    }
    HL_MPI_TRY(HL_MPI(MPI_Bcast, cause, MESSAGE_BYTES, MPI_CHAR, culprit, ranks->comm));
    if (status != HALO_OK) {
        return status;
    }
    return hl_mpi_fail(HALO_ERROR_REMOTE, "rank %d failed: %s", culprit, cause);
}

halo_status hl_mpi_agree(const hl_mpi_ranks *ranks, halo_status status, const uint64_t *values,
                         hl_mpi_range *ranges, int count)
{
    /* The greatest complement gives the least value, so one reduction finds both. It is signed
     * because several MPI libraries compare unsigned values as if they were. */
    int64_t greatest[1 + 2 * HL_MPI_MOST_RANGES];
    greatest[0] = status == HALO_OK ? 0 : ranks->count - ranks->rank;
    for (int i = 0; i < count; i++) {
        greatest[1 + 2 * i] = (int64_t)values[i];
        greatest[2 + 2 * i] = ~(int64_t)values[i];
    }
    HL_MPI_TRY(HL_MPI(MPI_Allreduce, MPI_IN_PLACE, greatest, 1 + 2 * count, MPI_INT64_T, MPI_MAX,
                      ranks->comm));
    for (int i = 0; i < count; i++) {
        ranges[i].high = (uint64_t)greatest[1 + 2 * i];
        ranges[i].low = (uint64_t)~greatest[2 + 2 * i];
    }
    return greatest[0] == 0 ? status
                            : share_failure(ranks, status, ranks->count - (int)greatest[0]);
}

int hl_mpi_piece(const hl_mpi_ranks *ranks, uint64_t offset, uint64_t bytes)
{
    return (int)(bytes - offset < ranks->piece_bytes ? bytes - offset : ranks->piece_bytes);
}
