/* A file that grows by appending, and is whole after each append.
 *
 * A regular file is replaced at the first append, by a draft that exists only during that call.
 * Anything else, such as a FIFO or a device, is a *stream*: it is written into, and never replaced.
 * Symbolic links are followed, even dangling ones. The functions return 0 or an errno value. */
#ifndef LIBHALO_BASE_OUTPUT_H
#define LIBHALO_BASE_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HL_PATH_CAPACITY = 4096
};

typedef struct {
    bool is_stream;
    int descriptor;                /* -1 until a regular file's first append */
    int64_t size;                  /* without the ending */
    const char *ending;            /* follows the last append in a file, and ends a stream */
    char target[HL_PATH_CAPACITY]; /* a regular file's absolute path, with links resolved */
} hl_output;

/* Finds out whether `path` can be written, and changes no file. A FIFO blocks until it has a
 * reader. Set `ending` before the first append, and close the output even if this fails. */
int hl_output_open(hl_output *output, const char *path);

/* If this fails, a regular file keeps the contents that it had. */
int hl_output_append(hl_output *output, const char *data, size_t size);
void hl_output_close(hl_output *output);

#endif
