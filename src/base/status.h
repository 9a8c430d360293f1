/* Failing with a message. */
#ifndef LIBHALO_BASE_STATUS_H
#define LIBHALO_BASE_STATUS_H

#include <halo/halo.h>

#include <inttypes.h>

#if defined(__GNUC__)
#define HL_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#else
#define HL_PRINTF(format_index)
#endif

enum {
    HL_MESSAGE_CAPACITY = 8192
};

/* Sets halo_last_error(), which may itself be an argument. */
void hl_set_message(const char *format, ...) HL_PRINTF(1);

#define HL_FAIL(status, ...) (hl_set_message(__VA_ARGS__), (halo_status)(status))

#define HL_TRY(call)                                                                               \
    do {                                                                                           \
        const halo_status tried_ = (call);                                                         \
        if (tried_ != HALO_OK) {                                                                   \
            return tried_;                                                                         \
        }                                                                                          \
    } while (0)

#define HL_REQUIRE(condition, ...)                                                                 \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return HL_FAIL(HALO_ERROR_ARGUMENT, __VA_ARGS__);                                      \
        }                                                                                          \
    } while (0)

#define HL_REQUIRE_POINTER(pointer) HL_REQUIRE((pointer) != NULL, "%s is NULL", #pointer)

#define HL_REQUIRE_LIMIT(what, count, limit)                                                       \
    do {                                                                                           \
        if ((uint64_t)(count) > (uint64_t)(limit)) {                                               \
            return HL_FAIL(HALO_ERROR_LIMIT, "%s: %" PRIu64 " is beyond the limit %s (%d)", what,  \
                           (uint64_t)(count), #limit, limit);                                      \
        }                                                                                          \
    } while (0)

#endif
