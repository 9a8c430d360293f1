/* A tally is one part's buffer for one reduction: its last result, and the contributions since.
 * Folding it gives a *total*, which is small enough to send. See tally.cl and rounding.cl. */
#ifndef LIBHALO_REDUCE_TALLY_H
#define LIBHALO_REDUCE_TALLY_H

#include "cl/kernel.h"

enum {
    HL_TALLY_ROWS = 68,
    HL_TOTAL_WORDS = 2 * HL_TALLY_ROWS,
    HL_MOST_TOTALS = 8 /* in one launch; also the most messages in, and out */
};

/* OpenCL C that needs HALO_CPU_ to be defined. */
const char *hl_tally_source(void);

/* An empty tally, whose result is 0. If it fails with `*tally` set, the caller releases that. */
halo_status hl_tally_create(hl_part *part, cl_mem *tally);
halo_status hl_tally_set_result(hl_part *part, cl_mem tally, double result);

/* Mirrors `orders` in total.cl. */
typedef struct {
    uint64_t in_offsets[HL_MOST_TOTALS], out_offsets[HL_MOST_TOTALS];
    uint32_t ops[HL_MOST_TOTALS];
    uint32_t first, ins, outs, keeps_own, finishes, padding;
} hl_total_orders;

/* One launch of a kernel of total.cl. Both store what they make in `totals` and in each `out`. */
typedef struct {
    bool folds; /* else it merges */
    uint32_t count;
    hl_total_orders orders;
    cl_mem totals, tallies[HL_MOST_TOTALS], ins[HL_MOST_TOTALS], outs[HL_MOST_TOTALS];
} hl_total_job;

/* Free the kernel even if this fails. */
halo_status hl_total_kernel_init(hl_kernel *kernel, hl_part *part, bool folds);
halo_status hl_total_launch(hl_kernel *kernel, const hl_total_job *job, cl_event *slot);

/* The double nearest to a sum's total. */
double hl_round_total(const uint64_t total[HL_TOTAL_WORDS]);

#endif
