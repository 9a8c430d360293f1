#include "launcher.h"

#include <inttypes.h>
#include <stdio.h>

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
