#include "heat.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_PIXELS = 1 << 28,
    LONGEST_SIDE = 1000000 /* libpng's limit. */
};

static const char summary[] =
    "usage: heat --size NX[xNY[xNZ]] --steps S [options]\n\n"
    "Diffuses heat on all devices, alone or under mpiexec. One step is\n"
    "u' = u + (0.5 / K) * sum(neighbour - u) over the stencil's K neighbours, with u = 0 beyond a\n"
    "non-periodic edge. The options from --parts to --replay change no bit of the result.\n"
    "HALO_DEVICES chooses the devices: gpu, cpu, or indices such as 0,1.\n";

static bool is_second(const char *option, const char *text, const char *first, const char *second)
{
    REQUIRE(strcmp(text, first) == 0 || strcmp(text, second) == 0, "%s needs %s or %s, not '%s'",
            option, first, second, text);
    return strcmp(text, second) == 0;
}

/* Counts the axes, cells and parts. */
static void measure_grid(heat_options *o)
{
    REQUIRE(o->parts == 0 || o->split[0] == 0, "give --parts or --split, not both");
    uint64_t blocks = o->split[0] > 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        REQUIRE(o->size[axis] > 0 || !o->periodic[axis], "--periodic has more axes than --size");
        REQUIRE(o->size[axis] > 0 || o->split[axis] <= 1, "--split has more axes than --size");
        REQUIRE(o->size[axis] <= (uint64_t)INT64_MAX / o->value_bytes / o->cells,
                "--size is too large: its bytes overflow 63 bits");
        o->dimensions += o->size[axis] > 0;
        o->cells *= o->size[axis] > 0 ? o->size[axis] : 1;
        blocks *= o->split[axis] > 0 ? o->split[axis] : 1;
    }
    o->parts += blocks;
    REQUIRE(o->parts <= HALO_MAX_PARTS, "--split makes more than %d parts", HALO_MAX_PARTS);
    REQUIRE(o->parts == 0 || o->parts >= example_rank_count,
            "%" PRIu32 " ranks need a part each, but there are only %" PRIu64, example_rank_count,
            o->parts);
}

heat_options heat_parse_options(int argc, char **argv)
{
    heat_options o = {.cells = 1, .steps = UINT64_MAX, .radius = 1, .exchange_every = 1};
    const char *type = "f32", *stencil = "star";
    const example_option table[] = {
        {"--size NX[xNY[xNZ]]", "cells per axis", .triple = o.size, .high = INT64_MAX},
        {"--steps S", "steps to make", .count = &o.steps, .high = INT64_MAX},
        {"--type f32|f64", "precision (default f32)", .text = &type},
        {"--stencil star|box", "neighbours along the axes (default) or all round",
         .text = &stencil},
        {"--radius R", "their reach", .count = &o.radius, .low = 1, .high = HALO_MAX_GHOST_WIDTH},
        {"--periodic xyz", "the axes that wrap round; repeat it to add more", .axes = o.periodic},
        {"--parts N", "blocks, of all ranks together (default one per device)", .count = &o.parts,
         .low = 1, .high = HALO_MAX_PARTS},
        {"--split PX[xPY[xPZ]]", "or blocks per axis", .triple = o.split, .high = HALO_MAX_PARTS},
        {"--transport NAME", "auto, migrate, staged, mapped, copy or peer", .text = &o.transport},
        {"--no-overlap", "do not compute while ghosts travel", .flag = &o.no_overlap},
        {"--exchange-every K", "exchange K times as many ghosts, once in K steps",
         .count = &o.exchange_every, .low = 1, .high = HALO_MAX_GHOST_WIDTH},
        {"--run-length N", "steps per call of halo_loop_run, each going on from the last",
         .count = &o.run_length, .low = 1, .high = INT64_MAX},
        {"--replay", "replay kernels from command buffers, if there are any", .flag = &o.replay},
        {"--input FILE", "the first state (default a chequered hill)", .text = &o.files.input},
        {"--output FILE", "the last; both are raw arrays of --type, x fastest",
         .text = &o.files.output},
        {"--picture FILE.png", "the last state; in 3D, its middle plane", .text = &o.files.picture},
        {"--stats", "print messages, bytes and transfer times; slows the run", .flag = &o.stats},
        {"--print-schedule", "print what a step enqueues", .flag = &o.print_schedule},
        EXAMPLE_SAVER_OPTIONS(o.files)};
    example_parse(argc, argv, summary, table, COUNT_OF(table));

    REQUIRE(o.size[0] > 0, "--size is missing; try --help");
    REQUIRE(o.steps < UINT64_MAX, "--steps is missing; try --help");
    REQUIRE(o.files.input == NULL || o.files.restart == NULL,
            "give --input or --restart, not both");
    REQUIRE(o.radius * o.exchange_every <= HALO_MAX_GHOST_WIDTH,
            "--radius times --exchange-every must be at most %d", HALO_MAX_GHOST_WIDTH);
    o.value_bytes = is_second("--type", type, "f32", "f64") ? 8 : 4;
    o.box = is_second("--stencil", stencil, "star", "box");
    measure_grid(&o);
#ifndef EXAMPLE_HAS_PNG
    REQUIRE(!o.files.picture, "--picture needs libpng, and this program was built without it");
#endif
    REQUIRE(!o.files.picture || (o.size[0] <= LONGEST_SIDE && o.size[1] <= LONGEST_SIDE &&
                                 o.size[0] * o.size[1] <= MOST_PIXELS),
            "--picture allows at most %d pixels, and %d a side", MOST_PIXELS, LONGEST_SIDE);
    return o;
}
