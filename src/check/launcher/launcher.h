#ifndef HALO_CHECK_LAUNCHER_H
#define HALO_CHECK_LAUNCHER_H

#include "report.h"

/* Makes programs started from now on load the library and write to the report. Prints why not. */
bool environment_prepare(const char *report_path);

/* Runs the program to its end, passing signals on. If it could not be started, prints why and
 * returns the exit status to use; otherwise returns 0. */
int child_run(char *const *arguments, int *wait_status);

/* Returns the program's exit status, or dies of the signal that killed it. */
int child_imitate(int wait_status);

typedef enum {
    VERDICT_PASSED,
    VERDICT_FINDINGS,
    VERDICT_NOT_CHECKED
} Verdict;

Verdict summary_print(const Report *report, bool still_running);
void summary_print_stats(const Report *report);
void summary_print_traffic(const Report *report);

#endif
