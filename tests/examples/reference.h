/* Runs the examples, which are in $BIN, in a scratch folder, and solves heat's problems anew. */
#ifndef HALO_TEST_HEAT_REFERENCE_H
#define HALO_TEST_HEAT_REFERENCE_H

#include "shell.h"

#include <stdbool.h>

#define HEAT "\"$BIN/heat\""
#define HEAT2D "\"$BIN/heat2d\""
#define CHECKED "\"$CHECK\""

typedef struct problem {
    int size[3]; /* 0 for an axis that it lacks. */
    const char *periodic;
    int radius, steps;
    bool box, doubles;
} problem;

/* Each kind of stencil costs a kernel build, so the tests share these. */
extern const problem line_problem, plane_problem, volume_problem, box_problem;

/* For cmocka_run_group_tests. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

void skip_without_checker(void);

void write_file(const char *path, const void *data, size_t bytes);

/* Runs heat on one part from random input, and compares with a solution on the host. */
void expect_right_solution(const problem *task);

/* Runs `program` on that problem and input with more `flags`, and expects the same bits. */
void expect_same_bits(const problem *task, const char *program, const char *flags);

#endif
