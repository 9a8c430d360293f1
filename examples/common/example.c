#include "example.h"

#include <stdarg.h>
#include <time.h>
#include <unistd.h>

uint32_t example_rank, example_rank_count = 1;

#ifdef EXAMPLE_HAS_MPI
#include <halo/halo_mpi.h>

/* Apart from the collectives that healthy ranks may be in. A lone process has none. */
static MPI_Comm failures = MPI_COMM_NULL;

/* Bad arguments fail all ranks, and deserve one line. A rank that fails alone stops the others. */
static void abort_unless_all_fail(const char *message)
{
    const double patience_seconds = 3, deadline = MPI_Wtime() + patience_seconds;
    MPI_Request barrier;
    MPI_Ibarrier(failures, &barrier);
    for (int all_failed = 0; !all_failed; MPI_Test(&barrier, &all_failed, MPI_STATUS_IGNORE)) {
        if (MPI_Wtime() > deadline) {
            fprintf(stderr, "error on rank %" PRIu32 ": %s\n", example_rank, message);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
}

static void leave_ranks(void)
{
    MPI_Finalize();
}
#endif

void example_join_ranks(void)
{
    /* Starting MPI takes a lone process up to a second, so only a launcher's processes do. */
    if (!getenv("PMIX_RANK") && !getenv("PMI_RANK") && !getenv("OMPI_COMM_WORLD_RANK")) {
        return;
    }
#ifdef EXAMPLE_HAS_MPI
    int provided, rank, count;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    MPI_Comm_dup(MPI_COMM_WORLD, &failures);
    atexit(leave_ranks);
    example_rank = (uint32_t)rank;
    example_rank_count = (uint32_t)count;
    REQUIRE(rank == 0 || freopen("/dev/null", "w", stdout), "cannot silence the standard output");
#else
    example_fail("this program was built without MPI, so start it without a launcher");
#endif
}

halo_context *example_create_context(const halo_context_desc *desc)
{
    halo_context *context;
#ifdef EXAMPLE_HAS_MPI
    if (failures != MPI_COMM_NULL) {
        CHECK(halo_mpi_context_create(&context, MPI_COMM_WORLD, desc));
        return context;
    }
#endif
    CHECK(halo_context_create(&context, desc));
    return context;
}

void example_fail(const char *format, ...)
{
    static char message[16384]; /* Room for a build log. */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    example_drop_output();
    fflush(stdout);
    clearerr(stdout); /* One error is enough. */
#ifdef EXAMPLE_HAS_MPI
    if (example_rank_count > 1) {
        abort_unless_all_fail(message);
    }
#endif
    if (example_rank == 0) {
        fprintf(stderr, "error: %s\n", message);
    }
    exit(EXIT_FAILURE);
}

/* Runs as any example ends, since exit() does not tell that printed text was lost. */
__attribute__((destructor)) static void check_stdout(void)
{
    const bool flushed = fflush(stdout) == 0;
    if (ferror(stdout)) {
        fprintf(stderr, "error: cannot write to standard output: %s\n",
                flushed ? "some text was lost" : strerror(errno));
        _Exit(EXIT_FAILURE);
    }
}

void example_check_cl(cl_int code, const char *call)
{
    REQUIRE(code == CL_SUCCESS, "OpenCL error %d from %s", (int)code, call);
}

void *example_allocate(uint64_t count, size_t size)
{
    void *memory = count <= SIZE_MAX / size ? calloc(count > 0 ? (size_t)count : 1, size) : NULL;
    REQUIRE(memory != NULL, "out of host memory for %" PRIu64 " values of %zu bytes", count, size);
    return memory;
}

double example_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void example_show_progress(double share)
{
    static const char bar[] = "########################################";
    const int width = (int)sizeof bar - 1;
    static int shown = -1;
    const int percent = (int)(share * 100);
    if (percent == shown || example_rank > 0 || !isatty(STDERR_FILENO)) {
        return;
    }
    shown = percent;
    if (share < 1) {
        fprintf(stderr, "\r[%-*.*s] %3d%%", width, (int)(share * width), bar, percent);
    } else {
        fprintf(stderr, "\r%*s\r", width + 7, "");
    }
}

void example_print_layout(const halo_context *context, const halo_grid *grid)
{
    const uint32_t most_listed = 16;
    halo_context_info parts = {.struct_size = sizeof parts};
    halo_grid_info cut = {.struct_size = sizeof cut};
    CHECK(halo_context_get_info(context, &parts));
    CHECK(halo_grid_get_info(grid, &cut));

    for (uint32_t axis = 0; axis < cut.dimensions; axis++) {
        printf("%s%" PRIu64, axis > 0 ? "x" : "", cut.size[axis]);
    }
    for (uint32_t axis = 0; axis < cut.dimensions; axis++) {
        printf("%s%" PRIu32, axis > 0 ? "x" : " cells, split ", cut.split[axis]);
    }
    printf("\n");
    for (uint32_t i = 0; i < parts.local_part_count && i < most_listed; i++) {
        halo_part_info part = {.struct_size = sizeof part};
        CHECK(halo_context_get_part(context, parts.first_part + i, &part));
        printf("  part %" PRIu32 ": %s\n", parts.first_part + i, part.device_name);
    }
    if (parts.local_part_count > most_listed) {
        printf("  and %" PRIu32 " more\n", parts.local_part_count - most_listed);
    }
    REQUIRE(fflush(stdout) == 0, "cannot write to standard output: %s", strerror(errno));
}

void example_sum(const halo_context *context, uint64_t *values, uint32_t count)
{
    halo_context_info info = {.struct_size = sizeof info};
    CHECK(halo_context_get_info(context, &info));
    if (info.bridge != NULL) {
        CHECK(info.bridge->sum(info.bridge->user, values, count));
    }
}
