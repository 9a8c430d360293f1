/* Heat diffusion with all of a loop's options, checkpoints and MPI. Start with ../heat2d.c. */
#include "diffuse.cl.h"
#include "example.h"

#include <fcntl.h>
#include <math.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char summary[] =
    "usage: heat --size NX[xNY[xNZ]] --steps S [options]\n\n"
    "Diffuses heat on all devices, alone or under mpiexec. One step is\n"
    "u' = u + (0.5 / K) * sum(neighbour - u) over the stencil's K neighbours, with u = 0 beyond a\n"
    "non-periodic edge. The options from --parts to --replay change no bit of the result.\n"
    "HALO_DEVICES chooses the devices: gpu, cpu, or indices such as 0,1.\n";

/* As --help describes them. A count of 0 leaves the choice open. */
static struct {
    uint64_t size[3], split[3]; /* 0 for an axis that is left out. */
    uint32_t dimensions, value_bytes;
    uint64_t steps, radius, parts, exchange_every, run_length;
    bool periodic[3], box, no_overlap, replay, stats, print_schedule;
    const char *transport;
    example_files files;
} o = {.steps = UINT64_MAX, .radius = 1, .exchange_every = 1};

static halo_context *context;
static halo_grid *grid;
static halo_field *u, *next;
static halo_field_info field = {.struct_size = sizeof field};
static halo_plan *plan;
static halo_loop *loop;

static bool is_second(const char *option, const char *text, const char *first, const char *second)
{
    REQUIRE(strcmp(text, first) == 0 || strcmp(text, second) == 0, "%s needs %s or %s, not '%s'",
            option, first, second, text);
    return strcmp(text, second) == 0;
}

/* The library checks the rest. */
static void parse_options(int argc, char **argv)
{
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
    REQUIRE(o.parts == 0 || o.split[0] == 0, "give --parts or --split, not both");
    o.value_bytes = is_second("--type", type, "f32", "f64") ? 8 : 4;
    o.box = is_second("--stencil", stencil, "star", "box");
    o.parts += o.split[0] > 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        REQUIRE(o.size[axis] > 0 || !o.periodic[axis], "--periodic has more axes than --size");
        REQUIRE(o.size[axis] > 0 || o.split[axis] <= 1, "--split has more axes than --size");
        o.dimensions += o.size[axis] > 0;
        o.parts *= o.split[axis] > 0 ? o.split[axis] : 1;
    }
    REQUIRE(o.parts <= HALO_MAX_PARTS, "--split makes more than %d parts", HALO_MAX_PARTS);
    REQUIRE(o.parts == 0 || o.parts >= example_rank_count,
            "%" PRIu32 " ranks need a part each, but there are only %" PRIu64, example_rank_count,
            o.parts);
    REQUIRE(o.radius * o.exchange_every <= HALO_MAX_GHOST_WIDTH,
            "--radius times --exchange-every must be at most %d", HALO_MAX_GHOST_WIDTH);
}

/* Fields start zeroed and nothing writes their physical ghosts: that is the boundary condition. */
static void create_fields(void)
{
    const uint32_t parts = (uint32_t)o.parts, ranks = example_rank_count;
    const halo_context_desc devices = {sizeof devices,
                                       .part_count = parts / ranks + (example_rank < parts % ranks),
                                       .profile = o.stats};
    halo_grid_desc cells = {.struct_size = sizeof cells};
    halo_field_desc values = {
        sizeof values, .type = o.value_bytes == 8 ? HALO_FLOAT64 : HALO_FLOAT32, .name = "u"};
    for (uint32_t axis = 0; axis < o.dimensions; axis++) {
        cells.size[axis] = o.size[axis];
        cells.periodic[axis] = o.periodic[axis];
        cells.split[axis] = (uint32_t)o.split[axis];
        values.ghost[axis][0] = values.ghost[axis][1] = (uint32_t)(o.radius * o.exchange_every);
    }
    context = example_create_context(&devices);
    CHECK(halo_grid_create(&grid, context, &cells));
    CHECK(halo_field_create(&u, grid, &values));
    values.name = "next";
    CHECK(halo_field_create(&next, grid, &values));
    CHECK(halo_field_get_info(u, &field));
}

/* One axis's factor of the default state: a parabola, negative on every other of 8 chequers. */
static double profile(const halo_box *box, int axis, uint64_t index)
{
    const double place =
        ((double)box->origin[axis] + (double)index + 0.5) / (double)field.size[axis];
    const double height = 1 - 3 * (place - 0.5) * (place - 0.5);
    return (int)(place * 8) % 2 == 0 ? height : -height;
}

static void invent_slab(halo_box box)
{
    void *values = example_allocate(box.size[0] * box.size[1] * box.size[2], field.element_size);
    for (uint64_t row = 0, i = 0; row < box.size[1] * box.size[2]; row++) {
        const double across =
            profile(&box, 1, row % box.size[1]) * profile(&box, 2, row / box.size[1]);
        for (uint64_t x = 0; x < box.size[0]; x++, i++) {
            const double product = profile(&box, 0, x) * across;
            const double value = product > 0 ? product : -0.25 * product;
            if (field.type == HALO_FLOAT64) {
                ((double *)values)[i] = value;
            } else {
                ((float *)values)[i] = (float)value;
            }
        }
    }
    CHECK(halo_field_write(u, &box, values));
    free(values);
}

/* No rank holds more than a slab of it at a time. */
static void invent_state(void)
{
    halo_context_info parts = {.struct_size = sizeof parts};
    CHECK(halo_context_get_info(context, &parts));
    for (uint32_t part = 0; part < parts.local_part_count; part++) {
        halo_block_info block = {.struct_size = sizeof block};
        CHECK(halo_grid_get_block(grid, parts.first_part + part, &block));
        for (halo_box slab; example_take_slab(&block.cells, &slab);) {
            invent_slab(slab);
        }
    }
}

/* The library copies a rank's own blocks out of the mapped file, so only those are read. */
static void read_state(const char *path)
{
    const uint64_t bytes = field.size[0] * field.size[1] * field.size[2] * o.value_bytes;
    /* Opening a pipe would otherwise wait for a writer. */
    const int file = open(path, O_RDONLY | O_NONBLOCK);
    struct stat status;
    REQUIRE(file >= 0 && fstat(file, &status) == 0, "cannot read '%s': %s", path, strerror(errno));
    REQUIRE(S_ISREG(status.st_mode), "cannot read '%s': it is not a regular file", path);
    REQUIRE((uint64_t)status.st_size == bytes,
            "'%s' has %" PRIu64 " bytes, but this --size and --type need %" PRIu64, path,
            (uint64_t)status.st_size, bytes);
    void *values = mmap(NULL, bytes, PROT_READ, MAP_SHARED, file, 0);
    REQUIRE(values != MAP_FAILED, "cannot read '%s': %s", path, strerror(errno));
    CHECK(halo_field_write(u, NULL, values));
    munmap(values, bytes);
    close(file);
}

/* The loop could derive the exchange. A plan lets us leave out corners, and name a transport. */
static void record_step(void)
{
    const bool is_double = o.value_bytes == 8;
    const double across = 2 * (double)o.radius;
    const double neighbours = o.box ? pow(across + 1, o.dimensions) - 1 : across * o.dimensions;
    char defines[128];
    snprintf(defines, sizeof defines,
             "-DREAL=%s -DWEIGHT=%a%s -DDIMENSIONS=%" PRIu32 " -DRADIUS=%" PRIu64 " -DBOX=%d",
             is_double ? "double" : "float", 0.5 / neighbours, is_double ? "" : "f", o.dimensions,
             o.radius, o.box);
    const halo_arg args[] = {{HALO_ARG_READ, .field = u}, {HALO_ARG_WRITE, .field = next}};
    const halo_kernel_desc diffuse = {sizeof diffuse,    diffuse_cl,
                                      "diffuse",         args,
                                      .arg_count = 2,    .radius = (uint32_t)o.radius,
                                      .options = defines};
    const halo_plan_desc ghosts = {sizeof ghosts, .faces_only = !o.box, .transport = o.transport};
    const halo_loop_desc steps = {sizeof steps, .no_overlap = o.no_overlap, .replay = o.replay,
                                  .exchange_every = (uint32_t)o.exchange_every,
                                  .runs_continue = o.run_length > 0};
    CHECK(halo_plan_create(&plan, &u, 1, &ghosts));
    CHECK(halo_loop_create(&loop, grid, &steps));
    CHECK(halo_loop_add_exchange(loop, plan, NULL));
    CHECK(halo_loop_add_kernel(loop, &diffuse));
    CHECK(halo_loop_add_swap(loop, u, next));
}

/* Runs to step `end`, and waits for all ranks. Unless told, it makes one run, or as few as keep a
 * progress bar moving. Launchers give their ranks no terminal for one. */
static void run_until(example_saver *saver, uint64_t end)
{
    const bool has_bar = example_rank_count == 1 && isatty(STDERR_FILENO);
    const uint64_t stretch = (o.steps / 100 / o.exchange_every + 8) * o.exchange_every;
    const uint64_t most = o.run_length > 0 ? o.run_length : has_bar ? stretch : o.steps;
    for (uint64_t count; (count = example_saver_poll(saver, end)) > 0;) {
        example_show_progress((double)saver->step / (double)o.steps);
        CHECK(halo_loop_run(loop, count < most ? count : most));
    }
    CHECK(halo_context_finish(context));
    CHECK(halo_context_agree(context, HALO_OK, "last step", end));
    example_show_progress(1);
}

static void print_stats(const char *links)
{
    halo_stats stats = {.struct_size = sizeof stats};
    CHECK(halo_context_get_stats(context, &stats));
    uint64_t totals[] = {stats.messages, stats.bytes, (uint64_t)(1e9 * stats.hidden_seconds),
                         (uint64_t)(1e9 * stats.exposed_seconds),
                         (uint64_t)(1e9 * stats.host_wait_seconds)};
    example_sum(context, totals, COUNT_OF(totals));
    printf("messages: %" PRIu64 "\nbytes: %" PRIu64 "\n", totals[0], totals[1]);
    printf("transfer time hidden: %.6f s\n", 1e-9 * (double)totals[2]);
    printf("transfer time exposed: %.6f s\n", 1e-9 * (double)totals[3]);
    printf("host waiting: %.6f s\n%s", 1e-9 * (double)totals[4], links);
}

static void report(uint64_t timed_steps, double seconds)
{
    halo_loop_info info = {.struct_size = sizeof info};
    halo_exchange_info exchange = {.struct_size = sizeof exchange};
    CHECK(halo_loop_get_info(loop, &info));
    CHECK(halo_plan_get_info(info.deep_plan != NULL ? info.deep_plan : plan, &exchange));
    example_sum(context, &info.replays, 1);
    if (timed_steps > 0) {
        const double microseconds = 1e6 * seconds / (double)timed_steps;
        const double cells = (double)(field.size[0] * field.size[1] * field.size[2]);
        printf("%" PRIu64 " steps, transport %s: %.1f us per step, %.1f million cells per second\n",
               o.steps, exchange.transport, microseconds, cells / microseconds);
    }
    if (info.replays > 0) {
        printf("replay: %" PRIu64 " command buffers replayed\n", info.replays);
    } else if (o.replay && timed_steps > 0) {
        printf("replay: plain launches ran instead; it needs cl_khr_command_buffer\n");
    }
    if (o.stats) {
        print_stats(exchange.description);
    }
}

static void run(void)
{
    /* Checkpoints hold the options that make the problem, so that none goes on as another. */
    const bool *wraps = o.periodic;
    const halo_hdf5_scalar problem[] = {
        {"heat --type", HALO_UINT64, {.u64 = o.value_bytes}},
        {"heat --stencil", HALO_UINT64, {.u64 = o.box}},
        {"heat --radius", HALO_UINT64, {.u64 = o.radius}},
        {"heat --periodic", HALO_UINT64, {.u64 = wraps[0] + 2U * wraps[1] + 4U * wraps[2]}},
        {"heat --size", HALO_UINT64, {.u64 = o.dimensions}}};
    halo_hdf5_scalar saved[COUNT_OF(problem)];
    memcpy(saved, problem, sizeof problem);
    example_saver saver = {o.files,  context, loop,
                           {"u", u}, saved,   .scalar_count = COUNT_OF(saved)};
    example_saver_start(&saver);
    const uint64_t first = saver.first_step;
    for (uint32_t i = 0; i < COUNT_OF(problem); i++) {
        REQUIRE(saved[i].value.u64 == problem[i].value.u64, "'%s' was saved with another %s",
                o.files.restart, strchr(problem[i].name, '-'));
    }
    REQUIRE(first <= o.steps,
            "'%s' is at step %" PRIu64 ", beyond --steps, which counts from the very start",
            o.files.restart, first);

    halo_loop_info info = {.struct_size = sizeof info};
    CHECK(halo_loop_run(loop, 0)); /* This compiles the step. */
    CHECK(halo_loop_get_info(loop, &info));
    if (o.print_schedule) {
        fputs(info.description, stdout);
    }
    /* Some drivers compile during the first steps, so those are not timed. */
    const uint64_t untimed = o.steps - first > o.exchange_every ? o.exchange_every : 0;
    run_until(&saver, first + untimed);
    const double started = example_seconds();
    run_until(&saver, o.steps);
    const double seconds = example_seconds() - started;
    example_saver_end(&saver);
    report(o.steps - first - untimed, seconds);
}

int main(int argc, char **argv)
{
    example_join_ranks();
    parse_options(argc, argv);
    example_prepare_files(&o.files, o.size);
    create_fields();
    if (o.files.input != NULL) {
        read_state(o.files.input);
    } else if (o.files.restart == NULL) {
        invent_state();
    }
    record_step();
    example_print_layout(context, grid);

    run();
    if (o.files.output != NULL) {
        example_write_array(o.files.output, u);
    }
    if (o.files.picture != NULL) {
        example_write_picture(o.files.picture, u);
    }

    halo_loop_destroy(loop);
    halo_plan_destroy(plan);
    halo_field_destroy(next);
    halo_field_destroy(u);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
    return 0;
}
