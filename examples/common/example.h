/* What the examples share, so that each can keep to its subject. Any failure ends the program. */
#ifndef HALO_EXAMPLE_H
#define HALO_EXAMPLE_H

#include <halo/halo.h>
#include <stdio.h>

/* Ends the program with a message, given as for printf, unless the condition holds. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : example_fail(__VA_ARGS__))
/* Ends the program with the cause if a libhalo call fails. */
#define CHECK(call) REQUIRE((call) == HALO_OK, "%s", halo_last_error())
/* The same for an OpenCL call or error code. */
#define CHECK_CL(call) example_check_cl(call, #call)

#define COUNT_OF(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))

/* 0, 1 and NULL, unless example_join_ranks() sets them. The handler reports, and exits. */
extern uint32_t example_rank, example_rank_count;
extern void (*example_failure_handler)(const char *message);

/* Prints "error: " and the message as one line, and exits with status 1. */
__attribute__((format(printf, 1, 2))) _Noreturn void example_fail(const char *format, ...);

void example_check_cl(cl_int code, const char *call);

/* Returns zeroed memory, to be freed. */
void *example_allocate(uint64_t count, size_t size);

/* Seconds on a clock that only runs forwards. */
double example_seconds(void);

/* Draws a bar on rank 0's standard error, if that is a terminal. A share of 1 wipes it. */
void example_show_progress(double share);

/* Prints the grid's size and split, and the devices of this process's parts. */
void example_print_layout(const halo_context *context, const halo_grid *grid);

/* Replaces each value by its sum over the ranks, modulo 2^64, and so waits for them all. */
void example_sum(const halo_context *context, uint64_t *values, uint32_t count);

/* --name value, or --name=value. One of its pointers leads to its default, which it replaces. */
typedef struct example_option {
    const char *name; /* For --help, a blank and a word for the value may follow. */
    const char *help;
    uint64_t *count;  /* From `low` to `high`. */
    uint64_t *triple; /* A, AxB or AxBxC, each from 1 to `high`. The rest become 0. */
    uint64_t low, high;
    double *real; /* Not negative. */
    const char **text;
    bool *flag;
    bool *axes; /* Three, of which letters x, y and z set some. */
} example_option;

/* Sets the options, or prints `summary` and their list, and exits, on --help. */
void example_parse(int argc, char **argv, const char *summary, const example_option *options,
                   uint32_t count);

/* Parses decimal digits as a number from `low` to `high`. Messages name `option`. */
uint64_t example_parse_count(const char *option, const char *text, uint64_t low, uint64_t high);

/* Fails now if writing `path` is bound to fail later. It changes nothing. */
void example_check_output(const char *path);

/* Whether writing `path` would replace the file `other`, however they are spelt. */
bool example_would_replace(const char *path, const char *other);

/* One output is open at a time. Its end reports any write that failed, and a failure drops it. */
FILE *example_begin_output(const char *path);
void example_end_output(void);
void example_drop_output(void);

/* Takes a few million cells off the low end of `rest`, in the order of a file. False at the end. */
bool example_take_slab(halo_box *rest, halo_box *slab);

/* All ranks write the first component of a field of floats or doubles: as a
 * raw array with x fastest, or the middle plane as a PNG with y upwards. */
void example_write_array(const char *path, halo_field *field);
void example_write_picture(const char *path, halo_field *field);

#endif
