#include "launcher.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOVERS_SHOWN = 3
};

static const char *plural(uint64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

/* Returns the number of entries. */
static uint64_t print_list(const EntryList *list, const char *prefix)
{
    uint64_t used = 0;
    for (; used < LIST_CAPACITY && list->entries[used].key != 0; used++) {
        const Entry *entry = &list->entries[used];
        const uint64_t count = entry->count;
        fprintf(stderr, "halo-check: %s%.*s\n", prefix, ENTRY_TEXT_SIZE, entry->text);
        if (count > 1) {
            fprintf(stderr, "  seen %" PRIu64 " times\n", count);
        }
    }
    const uint64_t overflow = list->overflow;
    if (overflow != 0) {
        fprintf(stderr, "halo-check: %s%" PRIu64 " more not shown\n", prefix, overflow);
    }
    return used;
}

void summary_print_stats(const Report *report)
{
    for (Call call = 0; call < CALL_COUNT; call++) {
        const uint64_t count = report->calls[call];
        if (count != 0) {
            fprintf(stderr, "%s %" PRIu64 "\n", call_name(call), count);
        }
    }
}

static void print_largest(const EntryList *list)
{
    bool shown[LIST_CAPACITY] = {false};
    for (int rank = 0; rank < MOVERS_SHOWN; rank++) {
        size_t largest = 0;
        uint64_t bytes = 0;
        for (size_t i = 0; i < LIST_CAPACITY; i++) {
            if (!shown[i] && list->entries[i].bytes > bytes) {
                largest = i;
                bytes = list->entries[i].bytes;
            }
        }
        if (bytes != 0) {
            const uint64_t count = list->entries[largest].count;
            fprintf(stderr, "halo-check: %" PRIu64 " bytes in %" PRIu64 " move%s, %.*s\n", bytes,
                    count, plural(count, "s"), ENTRY_TEXT_SIZE, list->entries[largest].text);
            shown[largest] = true;
        }
    }
    const uint64_t overflow = list->overflow;
    if (overflow != 0) {
        fprintf(stderr, "halo-check: %" PRIu64 " more moves are in the totals, but not ranked\n",
                overflow);
    }
}

void summary_print_traffic(const Report *report)
{
    print_largest(&report->implicit_moves);
    print_largest(&report->other_moves);
    fputs("halo-check: bytes that would move if each device had its own memory\n", stderr);
    for (Flow flow = 0; flow < FLOW_COUNT; flow++) {
        const uint64_t bytes = report->traffic[flow];
        fprintf(stderr, "  %-30s%" PRIu64 "\n", flow_name(flow), bytes);
    }
}

Verdict summary_print(const Report *report, bool still_running)
{
    const uint64_t processes = report->processes;
    if (processes == 0) {
        fputs("halo-check: saw no OpenCL call, so nothing was checked. The program made none "
              "beyond queries, has its OpenCL loader linked statically, or lost LD_PRELOAD.\n",
              stderr);
        return VERDICT_NOT_CHECKED;
    }
    const uint64_t findings = print_list(&report->findings, "");
    const uint64_t unwatched = print_list(&report->unwatched, "unwatched: ");
    const bool cut_short = report->processes_exited < processes;
    if (still_running) {
        fputs("halo-check: unwatched: an OpenCL process outlived the program\n", stderr);
    } else if (cut_short) {
        fputs("halo-check: unwatched: leaks of a process that ended without exit()\n", stderr);
    }

    char outcome[64] = "clean";
    if (findings != 0) {
        snprintf(outcome, sizeof outcome, "%" PRIu64 " finding%s", findings, plural(findings, "s"));
    } else if (unwatched != 0 || cut_short || still_running) {
        snprintf(outcome, sizeof outcome, "no findings in what was watched");
    }
    const uint64_t commands = report->commands;
    fprintf(stderr, "halo-check: %s (%" PRIu64 " command%s, %" PRIu64 " process%s)\n", outcome,
            commands, plural(commands, "s"), processes, plural(processes, "es"));
    if (findings != 0) {
        return VERDICT_FINDINGS;
    }
    return still_running ? VERDICT_NOT_CHECKED : VERDICT_PASSED;
}
