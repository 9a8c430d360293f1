/* What halo-bench and halo-info share: failing, parsing, timing and JSON. */
#ifndef HALO_TOOLS_TOOL_H
#define HALO_TOOLS_TOOL_H

#include <halo/halo.h>

#include <getopt.h>

#if defined(__GNUC__)
#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))
#else
#define PRINTF_LIKE
#endif

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum {
    EXTENT_TEXT = 64
};

/* tool.c. Messages are one line on stderr, after the name that each program defines. */
extern const char tool_name[];
PRINTF_LIKE void warn(const char *format, ...);
PRINTF_LIKE _Noreturn void fail(const char *format, ...);   /* exit status 1 */
PRINTF_LIKE _Noreturn void refuse(const char *format, ...); /* exit status 2: bad arguments */
void check(halo_status status);
extern void (*on_library_error)(void); /* if set, check() calls it first */
void flush_output(void);
void *allocate(size_t count, size_t size); /* zeroed */
uint64_t round_up(uint64_t value, uint64_t multiple);
double seconds_now(void);
double median(double *values, size_t count); /* sorts them */

/* parse.c. Each refuses bad text, naming `option`. */
/* Returns the `val` of the next option, or -1 at the end. Serves --help and --version itself. */
int next_option(int argc, char **argv, const struct option *options, const char *help);
uint64_t parse_number(const char *option, const char *text, uint64_t least, uint64_t most);
/* Parses A, AxB or AxBxC, and returns how many numbers there were. */
uint32_t parse_extent(const char *option, const char *text, uint64_t most, uint64_t extent[3]);
/* Sets the axes that `text` names, and leaves the others. */
void parse_axes(const char *option, const char *text, bool axes[3]);
/* The reverse of parse_extent(). */
void format_extent(char text[EXTENT_TEXT], const uint64_t extent[3], uint32_t count);

/* json.c. One flat object per line of stdout; the first member opens it. */
void json_text(const char *key, const char *text);
void json_integer(const char *key, uint64_t value);
void json_number(const char *key, double value);
void json_bool(const char *key, bool value);
void json_end(void);

#endif
