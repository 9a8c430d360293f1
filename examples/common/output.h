/* How the examples write files. Symbolic links are followed. A regular file is written as a draft
 * beside its place, and replaced only once that is whole. Anything else, such as a FIFO or a
 * device, is written as it is. One output is open at a time, and any failure ends the program. */
#ifndef HALO_EXAMPLE_OUTPUT_H
#define HALO_EXAMPLE_OUTPUT_H

#include <stddef.h>
#include <stdint.h>

/* Fails now if writing `path` is bound to fail later. It changes nothing. */
void example_check_output(const char *path);

/* Fails if writing the file of `option` would replace that of `other_option`, however they are
 * spelt. Either path may be NULL. */
void example_check_apart(const char *option, const char *path, const char *other_option,
                         const char *other_path);

/* Returns the number of the draft, or 0 if `path` needs none. */
uint64_t example_begin_output(const char *path);

/* Opens the draft that another process has begun, to write a share of it. */
void example_join_output(const char *path, uint64_t draft_number);

/* Without a draft `offset` is ignored, so the bytes must come in order. */
void example_write_output(const void *data, size_t bytes, uint64_t offset);

/* Those who joined end first. When the process that began ends, the draft replaces the file. */
void example_end_output(void);

/* Removes the draft, if there is one. example_fail() calls this. */
void example_drop_output(void);

#endif
