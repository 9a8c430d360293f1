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
    char text[ENTRY_TEXT_SIZE];
} Entry;

typedef struct {
    Entry entries[LIST_CAPACITY];
    _Atomic uint64_t overflow;
} EntryList;

typedef struct {
    bool shuffle;
    uint64_t seed;
    _Atomic uint64_t processes;
    _Atomic uint64_t processes_exited;
    _Atomic uint64_t commands;
    _Atomic uint64_t calls[CALL_COUNT];
    EntryList findings;
    EntryList unwatched;
} Report;

#endif
