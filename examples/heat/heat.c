/* Heat diffusion with all of a loop's options, checkpoints and MPI. Start with ../heat2d.c. */
#include "heat.h"

#include "diffuse.cl.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct solver {
    halo_context *context;
    halo_grid *grid;
    halo_field *u, *next;
    halo_plan *plan;
    halo_loop *loop;
} solver;

/* Fields start zeroed and nothing writes their physical ghosts: that is the boundary condition. */
static void create_fields(solver *s, const heat_options *o)
{
    const uint32_t parts = (uint32_t)o->parts, ranks = example_rank_count;
    const halo_context_desc context = {sizeof context,
                                       .part_count = parts / ranks + (example_rank < parts % ranks),
                                       .profile = o->stats};
    halo_grid_desc grid = {.struct_size = sizeof grid};
    halo_field_desc field = {sizeof field,
                             .type = o->value_bytes == 8 ? HALO_FLOAT64 : HALO_FLOAT32};
    for (uint32_t axis = 0; axis < o->dimensions; axis++) {
        grid.size[axis] = o->size[axis];
        grid.periodic[axis] = o->periodic[axis];
        grid.split[axis] = (uint32_t)o->split[axis];
        field.ghost[axis][0] = field.ghost[axis][1] = (uint32_t)(o->radius * o->exchange_every);
    }
    s->context = example_create_context(&context);
    CHECK(halo_grid_create(&s->grid, s->context, &grid));
    field.name = "u";
    CHECK(halo_field_create(&s->u, s->grid, &field));
    field.name = "next";
    CHECK(halo_field_create(&s->next, s->grid, &field));
}

/* The loop could derive the exchange. A plan lets us leave out corners, and name a transport. */
static void record_step(solver *s, const heat_options *o)
{
    const bool is_double = o->value_bytes == 8;
    const double across = 2 * (double)o->radius;
    const double neighbours = o->box ? pow(across + 1, o->dimensions) - 1 : across * o->dimensions;
    char defines[128];
    snprintf(defines, sizeof defines,
             "-DREAL=%s -DWEIGHT=%a%s -DDIMENSIONS=%" PRIu32 " -DRADIUS=%" PRIu64 " -DBOX=%d",
             is_double ? "double" : "float", 0.5 / neighbours, is_double ? "" : "f", o->dimensions,
             o->radius, o->box);
    const halo_arg args[] = {{HALO_ARG_READ, .field = s->u}, {HALO_ARG_WRITE, .field = s->next}};
    const halo_kernel_desc diffuse = {
        sizeof diffuse,    diffuse_cl, "diffuse", args, 2, .radius = (uint32_t)o->radius,
        .options = defines};
    const halo_plan_desc plan = {sizeof plan, .faces_only = !o->box, .transport = o->transport};
    const halo_loop_desc loop = {sizeof loop, .no_overlap = o->no_overlap, .replay = o->replay,
                                 .exchange_every = (uint32_t)o->exchange_every,
                                 .runs_continue = o->run_length > 0};
    CHECK(halo_plan_create(&s->plan, &s->u, 1, &plan));
    CHECK(halo_loop_create(&s->loop, s->grid, &loop));
    CHECK(halo_loop_add_exchange(s->loop, s->plan, NULL));
    CHECK(halo_loop_add_kernel(s->loop, &diffuse));
    CHECK(halo_loop_add_swap(s->loop, s->u, s->next));
}

/* Runs to step `end`, and waits for all ranks. */
static void run_until(example_saver *saver, const heat_options *o, uint64_t end)
{
    const uint64_t most = o->run_length > 0 ? o->run_length : o->steps;
    for (uint64_t count; (count = example_saver_poll(saver, end)) > 0;) {
        example_show_progress((double)saver->step / (double)o->steps);
        CHECK(halo_loop_run(saver->loop, count < most ? count : most));
    }
    CHECK(halo_context_finish(saver->context));
    CHECK(halo_context_agree(saver->context, HALO_OK, "last step", end));
    example_show_progress(1);
}

static void print_stats(const solver *s, const char *links)
{
    halo_stats stats = {.struct_size = sizeof stats};
    CHECK(halo_context_get_stats(s->context, &stats));
    uint64_t totals[] = {stats.messages, stats.bytes, (uint64_t)(1e9 * stats.hidden_seconds),
                         (uint64_t)(1e9 * stats.exposed_seconds),
                         (uint64_t)(1e9 * stats.host_wait_seconds)};
    example_sum(s->context, totals, COUNT_OF(totals));
    printf("messages: %" PRIu64 "\nbytes: %" PRIu64 "\n", totals[0], totals[1]);
    printf("transfer time hidden: %.6f s\n", 1e-9 * (double)totals[2]);
    printf("transfer time exposed: %.6f s\n", 1e-9 * (double)totals[3]);
    printf("host waiting: %.6f s\n%s", 1e-9 * (double)totals[4], links);
}

static void report(const solver *s, const heat_options *o, uint64_t timed_steps, double seconds)
{
    halo_loop_info loop = {.struct_size = sizeof loop};
    halo_exchange_info exchange = {.struct_size = sizeof exchange};
    CHECK(halo_loop_get_info(s->loop, &loop));
    CHECK(halo_plan_get_info(loop.deep_plan != NULL ? loop.deep_plan : s->plan, &exchange));
    example_sum(s->context, &loop.replays, 1);
    if (timed_steps > 0) {
        const double microseconds = 1e6 * seconds / (double)timed_steps;
        printf("%" PRIu64 " steps, transport %s: %.1f us per step, %.1f million cells per second\n",
               o->steps, exchange.transport, microseconds, (double)o->cells / microseconds);
    }
    if (loop.replays > 0) {
        printf("replay: %" PRIu64 " command buffers replayed\n", loop.replays);
    } else if (o->replay && timed_steps > 0) {
        printf("replay: plain launches ran instead; it needs cl_khr_command_buffer\n");
    }
    if (o->stats) {
        print_stats(s, exchange.description);
    }
}

static void run(const solver *s, const heat_options *o)
{
    /* Checkpoints hold the options that make the problem, so that none goes on as another. */
    const bool *wraps = o->periodic;
    const halo_hdf5_scalar problem[] = {
        {"heat --type", HALO_UINT64, {.u64 = o->value_bytes}},
        {"heat --stencil", HALO_UINT64, {.u64 = o->box}},
        {"heat --radius", HALO_UINT64, {.u64 = o->radius}},
        {"heat --periodic", HALO_UINT64, {.u64 = wraps[0] + 2U * wraps[1] + 4U * wraps[2]}},
        {"heat --size", HALO_UINT64, {.u64 = o->dimensions}}};
    halo_hdf5_scalar saved[COUNT_OF(problem)];
    memcpy(saved, problem, sizeof problem);
    /* A progress bar needs short runs. Launchers give their ranks no terminal for it. */
    const bool has_bar = example_rank_count == 1 && isatty(STDERR_FILENO);
    example_saver saver = {o->files,
                           s->context,
                           s->loop,
                           {"u", s->u},
                           saved,
                           COUNT_OF(saved),
                           .short_runs = has_bar && o->run_length == 0};
    const uint64_t first = example_saver_start(&saver);
    for (uint32_t i = 0; i < COUNT_OF(problem); i++) {
        REQUIRE(saved[i].value.u64 == problem[i].value.u64, "'%s' was saved with another %s",
                o->files.restart, strchr(problem[i].name, '-'));
    }
    REQUIRE(first <= o->steps,
            "'%s' is at step %" PRIu64 ", beyond --steps, which counts from the very start",
            o->files.restart, first);

    halo_loop_info loop = {.struct_size = sizeof loop};
    CHECK(halo_loop_run(s->loop, 0)); /* This compiles the step. */
    CHECK(halo_loop_get_info(s->loop, &loop));
    if (o->print_schedule) {
        fputs(loop.description, stdout);
    }
    /* Some drivers compile during the first steps, so those are not timed. */
    const uint64_t untimed = o->steps - first > o->exchange_every ? o->exchange_every : 0;
    run_until(&saver, o, first + untimed);
    const double started = example_seconds();
    run_until(&saver, o, o->steps);
    const double seconds = example_seconds() - started;
    example_saver_end(&saver);
    report(s, o, o->steps - first - untimed, seconds);
}

int main(int argc, char **argv)
{
    example_join_ranks();
    const heat_options options = heat_parse_options(argc, argv);
    example_watch_signals(&options.files);
    example_check_files(&options.files);

    solver s;
    create_fields(&s, &options);
    if (options.files.input != NULL) {
        heat_read_state(s.u, options.files.input, options.cells * options.value_bytes);
    } else if (options.files.restart == NULL) {
        heat_invent_state(s.u);
    }
    record_step(&s, &options);
    example_print_layout(s.context, s.grid);

    run(&s, &options);
    if (options.files.output != NULL) {
        example_write_array(options.files.output, s.u);
    }
    if (options.files.picture != NULL) {
        example_write_picture(options.files.picture, s.u);
    }

    halo_loop_destroy(s.loop);
    halo_plan_destroy(s.plan);
    halo_field_destroy(s.next);
    halo_field_destroy(s.u);
    halo_grid_destroy(s.grid);
    halo_context_destroy(s.context);
    return 0;
}
