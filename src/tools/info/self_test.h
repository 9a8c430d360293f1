/* What the self-test finds out. It lies in memory that the workers share with the main process. */
#ifndef HALO_TOOLS_SELF_TEST_H
#define HALO_TOOLS_SELF_TEST_H

#include "info.h"

enum {
    /* Each transport and auto in both kinds of context, and the powers of two among the devices. */
    MOST_TRIALS = 2 * (TRANSPORTS + 1) + 10
};

/* From the best to the worst, after the first. */
typedef enum {
    VERDICT_UNTRIED,
    VERDICT_RIGHT,
    VERDICT_UNSUPPORTED,
    VERDICT_WRONG,
    VERDICT_FAILED
} Verdict;

/* One setting, and how it fared. */
typedef struct {
    uint32_t device_count; /* it uses the first ones */
    bool context_per_device;
    const char *transport;
    bool checks_pairs;

    Verdict verdict;
    uint32_t right_links, wrong_links;
    double step_us; /* 0 unless the step ran and was right */
    char place[48]; /* what it is doing, in case it never returns */
    char note[256];
} Trial;

typedef struct {
    uint32_t devices[HALO_MAX_LOCAL_PARTS]; /* as HALO_DEVICES counts */
    uint32_t device_count;
    bool one_platform, allocates_everywhere;
    Trial trials[MOST_TRIALS];
    uint32_t trial_count, current;
} Findings;

/* verdict.c */
void print_heading(bool json);
/* The best setting for all the devices, or NULL if none was right. */
const Trial *recommend(const Findings *findings);
/* Returns whether all was right. */
bool print_findings(const Findings *findings, const Trial *recommended, bool json);

#endif
