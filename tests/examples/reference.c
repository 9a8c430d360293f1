#include "reference.h"

#include "doubles.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const problem line_problem = {.size = {10}, .periodic = "x", .radius = 4, .steps = 5};
const problem plane_problem = {
    .size = {37, 22}, .periodic = "y", .radius = 2, .steps = 7, .box = true, .doubles = true};
const problem volume_problem = {.size = {27, 14, 13}, .periodic = "xz", .radius = 1, .steps = 11};
const problem box_problem = {
    .size = {9, 7, 8}, .periodic = "", .radius = 1, .steps = 4, .box = true};

static char folder[] = "scratch-XXXXXX";

int enter_scratch_folder(void **state)
{
    (void)state;
    return mkdtemp(folder) != NULL ? chdir(folder) : -1;
}

int leave_scratch_folder(void **state)
{
    (void)state;
    assert_int_equal(chdir(".."), 0);
    expect_exit(0, "rm -r %s", folder);
    return 0;
}

void skip_without_checker(void)
{
    if (getenv("CHECK") == NULL) {
        print_message("halo-check was not built\n");
        skip();
    }
}

void write_file(const char *path, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, bytes, file), bytes);
    assert_int_equal(fclose(file), 0);
}

static int extent(const problem *task, int axis)
{
    return task->size[axis] > 0 ? task->size[axis] : 1;
}

static double value_at(const problem *task, const double *u, const int cell[3], const int shift[3])
{
    int index = 0;
    for (int axis = 2; axis >= 0; axis--) {
        const int n = extent(task, axis);
        const int i = cell[axis] + shift[axis];
        if ((i < 0 || i >= n) && strchr(task->periodic, 'x' + axis) == NULL) {
            return 0;
        }
        index = index * n + (i % n + n) % n;
    }
    return u[index];
}

static double stepped(const problem *task, const double *u, int index)
{
    const int cell[3] = {index % extent(task, 0), index / extent(task, 0) % extent(task, 1),
                         index / extent(task, 0) / extent(task, 1)};
    const int r = task->radius;
    const int width = 2 * r + 1;
    double sum = 0;
    int neighbours = 0;
    for (int n = 0; n < width * width * width; n++) {
        const int shift[3] = {n % width - r, n / width % width - r, n / width / width - r};
        const int axes = (shift[0] != 0) + (shift[1] != 0) + (shift[2] != 0);
        const bool exists = (!shift[1] || task->size[1]) && (!shift[2] || task->size[2]);
        if (exists && (axes == 1 || (axes > 1 && task->box))) {
            sum += value_at(task, u, cell, shift) - u[index];
            neighbours++;
        }
    }
    return u[index] + 0.5 / neighbours * sum;
}

static void run(const problem *task, const char *program, const char *flags, const char *output)
{
    char size[64];
    int length = snprintf(size, sizeof size, "%d", task->size[0]);
    for (int axis = 1; axis < 3 && task->size[axis] > 0; axis++) {
        length += snprintf(size + length, sizeof size - (size_t)length, "x%d", task->size[axis]);
    }
    remove(output);
    expect_exit(0,
                "%s --size %s --periodic '%s' --radius %d --steps %d --stencil %s --type %s "
                "--input input --output %s %s",
                program, size, task->periodic, task->radius, task->steps,
                task->box ? "box" : "star", task->doubles ? "f64" : "f32", output, flags);
}

enum {
    MOST_CELLS = 8192
};

typedef union values {
    float f32[MOST_CELLS];
    double f64[MOST_CELLS];
} values;

static int cell_count(const problem *task)
{
    return extent(task, 0) * extent(task, 1) * extent(task, 2);
}

static size_t byte_count(const problem *task)
{
    return (size_t)cell_count(task) * (task->doubles ? sizeof(double) : sizeof(float));
}

static void read_result(const problem *task, const char *path, values *result)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fread(result, 1, sizeof *result, file), byte_count(task));
    assert_int_equal(fclose(file), 0);
}

static void write_random_input(const problem *task, double *u)
{
    static values input;
    uint32_t random = 1;
    for (int i = 0; i < cell_count(task); i++) {
        random = random * 1664525 + 1013904223;
        u[i] = (double)(random >> 8) / (1 << 24);
        if (task->doubles) {
            input.f64[i] = u[i];
        } else {
            input.f32[i] = (float)u[i];
        }
    }
    write_file("input", &input, byte_count(task));
}

void expect_right_solution(const problem *task)
{
    static double u[2][MOST_CELLS];
    static values result;
    assert_true(cell_count(task) < MOST_CELLS);
    if (task->doubles) {
        skip_without_doubles();
    }
    write_random_input(task, u[0]);
    for (int step = 0; step < task->steps; step++) {
        for (int i = 0; i < cell_count(task); i++) {
            u[(step + 1) % 2][i] = stepped(task, u[step % 2], i);
        }
    }
    run(task, HEAT, "--parts 1", "expected");
    read_result(task, "expected", &result);
    for (int i = 0; i < cell_count(task); i++) {
        const double actual = task->doubles ? result.f64[i] : result.f32[i];
        if (!(fabs(actual - u[task->steps % 2][i]) <= (task->doubles ? 1e-14 : 1e-6))) {
            fail_msg("cell %d is %.17g, not %.17g", i, actual, u[task->steps % 2][i]);
        }
    }
}

void expect_same_bits(const problem *task, const char *program, const char *flags)
{
    static values expected, actual;
    run(task, program, flags, "actual");
    read_result(task, "expected", &expected);
    read_result(task, "actual", &actual);
    if (memcmp((const char *)&expected, (const char *)&actual, byte_count(task)) != 0) {
        fail_msg("%s %s differs from one part", program, flags);
    }
}
