#ifndef HALO_EXAMPLE_HEAT_H
#define HALO_EXAMPLE_HEAT_H

#include "extras.h"

/* As --help describes them. A count of 0 leaves the choice open. */
typedef struct heat_options {
    uint32_t dimensions, value_bytes;
    uint64_t size[3], split[3]; /* 0 for an axis that is left out. */
    uint64_t cells, steps, radius, parts, exchange_every, run_length;
    bool periodic[3], box, no_overlap, replay, stats, print_schedule;
    const char *transport;
    example_files files;
} heat_options;

heat_options heat_parse_options(int argc, char **argv);

/* Give `u` the state of a raw file, which must have that many bytes, or the default one. */
void heat_read_state(halo_field *u, const char *path, uint64_t bytes);
void heat_invent_state(halo_field *u);

#endif
