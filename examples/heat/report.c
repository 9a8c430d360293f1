#include "heat.h"

#include <inttypes.h>
#include <stdio.h>

static uint64_t nanoseconds(double seconds)
{
    return (uint64_t)(seconds * 1e9);
}

/* Collective. */
static void print_stats(const heat_solver *solver, const char *links)
{
    halo_stats stats = {.struct_size = sizeof stats};
    CHECK(halo_context_get_stats(solver->context, &stats));
    uint64_t totals[] = {stats.messages, stats.bytes, nanoseconds(stats.hidden_seconds),
                         nanoseconds(stats.exposed_seconds), nanoseconds(stats.host_wait_seconds)};
    solver->team->sum(totals, COUNT_OF(totals));
    if (solver->team->process == 0) {
        printf("messages: %" PRIu64 "\nbytes: %" PRIu64 "\n", totals[0], totals[1]);
        printf("transfer time hidden: %.6f s\n", 1e-9 * (double)totals[2]);
        printf("transfer time exposed: %.6f s\n", 1e-9 * (double)totals[3]);
        printf("host waiting: %.6f s\n%s", 1e-9 * (double)totals[4], links);
    }
}

static void print_replays(uint64_t replays)
{
    if (replays > 0) {
        printf("replay: %" PRIu64 " command buffers replayed\n", replays);
    } else {
        printf("replay: plain launches ran instead; it needs cl_khr_command_buffer\n");
    }
}

void heat_report(const heat_solver *solver, uint64_t timed_steps, double seconds)
{
    const heat_options *options = &solver->options;
    halo_loop_info loop = {.struct_size = sizeof loop};
    halo_exchange_info exchange = {.struct_size = sizeof exchange};
    CHECK(halo_loop_get_info(solver->loop, &loop));
    CHECK(halo_plan_get_info(loop.deep_plan != NULL ? loop.deep_plan : solver->plan, &exchange));
    solver->team->sum(&loop.replays, 1);

    if (solver->team->process == 0 && timed_steps > 0) {
        const double steps_per_second = (double)timed_steps / seconds;
        printf("%" PRIu64 " steps, transport %s: %.1f us per step, %.1f million cells per second\n",
               options->steps, exchange.transport, 1e6 / steps_per_second,
               1e-6 * steps_per_second * (double)heat_cell_count(options));
        if (options->replay) {
            print_replays(loop.replays);
        }
    }
    if (options->stats) {
        print_stats(solver, exchange.description);
    }
}
