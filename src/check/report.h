/* The file that the launcher and every watched process map. Writing into it at once means that a
 * process which crashes, or whose stderr is closed, loses no finding. */
#ifndef HALO_CHECK_REPORT_H
#define HALO_CHECK_REPORT_H

#include "call_list.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define REPORT_VARIABLE "HALO_CHECK_REPORT"

enum {
    EXIT_NOT_CHECKED = 125,
    LIST_CAPACITY = 128,
    ENTRY_TEXT_SIZE = 2048
};

typedef struct {
    _Atomic uint64_t key; /* equal for repeats; 0 while the entry is free */
    _Atomic uint64_t count;
    _Atomic uint64_t bytes; /* that moved, if it is traffic */
    char text[ENTRY_TEXT_SIZE];
} Entry;

typedef struct {
    Entry entries[LIST_CAPACITY];
    _Atomic uint64_t overflow;
} EntryList;

/* The kinds of traffic. The last two are a device's use of a buffer that stays in host memory. */
typedef enum {
    FLOW_EXPLICIT_BETWEEN,
    FLOW_EXPLICIT_TO_HOST,
    FLOW_EXPLICIT_FROM_HOST,
    FLOW_IMPLICIT_BETWEEN,
    FLOW_IMPLICIT_FROM_HOST,
    FLOW_RESIDENT_TO_HOST,
    FLOW_RESIDENT_FROM_HOST,
    FLOW_COUNT
} Flow;

static inline const char *flow_name(Flow flow)
{
    static const char *const names[FLOW_COUNT] = {
        "explicit, between devices",   "explicit, to the host",   "explicit, from the host",
        "implicit, between devices",   "implicit, from the host", "host-resident, to the host",
        "host-resident, from the host"};
    return names[flow];
}

typedef struct {
    bool shuffle;
    bool counts_traffic;
    uint64_t seed;
    _Atomic uint64_t processes;
    _Atomic uint64_t processes_exited;
    _Atomic uint64_t commands;
    _Atomic uint64_t calls[CALL_COUNT];
    EntryList findings;
    EntryList unwatched;
    _Atomic uint64_t traffic[FLOW_COUNT];
    EntryList implicit_moves, other_moves; /* apart, so that neither crowds the other out */
} Report;

#endif
