/* Where the trace goes, when it is whole, and what happens if it cannot be written. Each test runs
 * in a temporary folder of its own. tests/loop parses a trace's contents. */
#include "support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char folder_pattern[] = "trace-XXXXXX";
static const int32_t cells[] = {3, 1, 4, 1, 5};

static char folder[sizeof folder_pattern];
static char text[1 << 21];
static halo_context *context;
static halo_field *field;

static halo_status create_context(const char *path)
{
    const halo_context_desc desc = {sizeof desc, 1, .trace_path = path};
    return halo_context_create(&context, &desc);
}

static void start(const char *path)
{
    const halo_grid_desc shape = {sizeof shape, .size = {COUNT_OF(cells)}};
    const halo_field_desc desc = {sizeof desc, .element_size = sizeof *cells};
    halo_grid *grid = NULL;
    assert_ok(create_context(path));
    assert_ok(halo_grid_create(&grid, context, &shape));
    assert_ok(halo_field_create(&field, grid, &desc));
    halo_grid_destroy(grid);
    assert_ok(halo_field_write(field, NULL, cells));
}

static void stop_tracing(void)
{
    halo_field_destroy(field);
    halo_context_destroy(context);
    field = NULL;
    context = NULL;
}

/* The values must arrive, whatever the status. */
static halo_status read_field(void)
{
    int32_t values[COUNT_OF(cells)] = {0};
    const halo_status status = halo_field_read(field, NULL, values);
    assert_memory_equal(values, cells, sizeof cells);
    return status;
}

static const char *read_text(int descriptor)
{
    const ssize_t length = read(descriptor, text, sizeof text - 1);
    assert_in_range(length, 0, sizeof text - 2);
    text[length] = '\0';
    return text;
}

static const char *contents(const char *path)
{
    const int descriptor = open(path, O_RDONLY);
    read_text(descriptor);
    close(descriptor);
    return text;
}

/* Checks that the file is a whole trace with an event on each line, and counts the matches. */
static int count_in_trace(const char *path, const char *wanted)
{
    int count = 0;
    contents(path);
    assert_string_equal(strtok(text, "\n"), "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    for (bool more = true; more;) {
        const char *line = strtok(NULL, "\n");
        assert_true(line != NULL && strstr(line, "{\"ph\":") == line);
        more = strcmp(line + strlen(line) - 2, "},") == 0;
        count += strstr(line, wanted) != NULL;
    }
    assert_string_equal(strtok(NULL, ""), "]}\n");
    return count;
}

static void make_old_file(const char *path, mode_t mode)
{
    const int descriptor = open(path, O_WRONLY | O_CREAT, mode);
    assert_int_equal(write(descriptor, "old", 3), 3);
    assert_int_equal(fchmod(descriptor, mode), 0);
    close(descriptor);
}

static mode_t mode_of(const char *path)
{
    struct stat found;
    assert_int_equal(lstat(path, &found), 0);
    return found.st_mode;
}

/* Returns the limit that held before. */
static rlim_t limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, limit.rlim_max}), 0);
    return limit.rlim_cur;
}

static int enter_folder(void **state)
{
    (void)state;
    memcpy(folder, folder_pattern, sizeof folder);
    return mkdtemp(folder) != NULL ? chdir(folder) : -1;
}

/* It fails if anything else is left in the folder. */
static int leave_folder(void **state)
{
    (void)state;
    static const char *const names[] = {"trace", "link", "inner/link", "inner"};
    stop_tracing();
    for (uint32_t i = 0; i < COUNT_OF(names); i++) {
        remove(names[i]);
    }
    return chdir("..") == 0 ? rmdir(folder) : -1;
}

static void test_it_is_whole_after_each_wait_with_nothing_destroyed(void **state)
{
    (void)state;
    start("trace");
    assert_ok(read_field());
    const int spans_per_write = count_in_trace("trace", "scatter");
    assert_int_not_equal(spans_per_write, 0);
    assert_int_not_equal(count_in_trace("trace", "gather"), 0);

    assert_ok(halo_field_write(field, NULL, cells));
    assert_ok(halo_context_finish(context));
    assert_int_equal(count_in_trace("trace", "scatter"), 2 * spans_per_write);

    assert_ok(halo_field_write(field, NULL, cells));
    assert_ok(halo_context_get_stats(context, &(halo_stats){.struct_size = sizeof(halo_stats)}));
    assert_int_equal(count_in_trace("trace", "scatter"), 3 * spans_per_write);

    /* These are more events than the library keeps in memory. The field still holds the context. */
    for (int i = 0; i < 1500; i++) {
        assert_ok(halo_field_write(field, NULL, cells));
    }
    halo_context_destroy(context);
    context = NULL;
    assert_int_equal(count_in_trace("trace", "scatter"), 1503 * spans_per_write);
}

static void test_links_are_followed_and_permissions_kept(void **state)
{
    (void)state;
    assert_int_equal(mkdir("inner", 0777), 0);
    assert_int_equal(symlink("inner/link", "link"), 0);
    assert_int_equal(symlink("../trace", "inner/link"), 0);
    for (int dangling = 1; dangling >= 0; dangling--) {
        if (!dangling) {
            assert_int_equal(remove("trace"), 0);
            make_old_file("trace", 0662);
        }
        start("link");
        stop_tracing();
        assert_true(S_ISLNK(mode_of("link")) && S_ISLNK(mode_of("inner/link")));
        assert_int_not_equal(count_in_trace("trace", "scatter"), 0);
    }
    assert_int_equal(mode_of("trace") & 0777, 0662);
}

static void test_bad_paths_are_refused(void **state)
{
    (void)state;
    assert_int_equal(mkdir("inner", 0777), 0);
    assert_int_equal(symlink("link", "link"), 0);
    assert_refused(create_context("inner"), HALO_ERROR_ARGUMENT, "\"inner\": Is a directory");
    assert_refused(create_context("none/trace"), HALO_ERROR_ARGUMENT, "\"none/trace\": No such");
    assert_refused(create_context("link"), HALO_ERROR_ARGUMENT, "\"link\"");
    assert_null(context);
}

static void test_a_fifo_is_written_into(void **state)
{
    (void)state;
    assert_int_equal(mkfifo("trace", 0600), 0);
    const int reader = open("trace", O_RDONLY | O_NONBLOCK);
    start("trace");
    assert_ok(read_field());
    assert_contains(read_text(reader), "gather");
    assert_int_equal(text[0], '[');
    stop_tracing();
    assert_string_equal(read_text(reader), "\n]\n");

    /* A reader that goes away gives an error, and no SIGPIPE. */
    start("trace");
    close(reader);
    assert_refused(read_field(), HALO_ERROR_FILE, "Broken pipe");
    stop_tracing();
    assert_true(S_ISFIFO(mode_of("trace")));
}

static void test_a_full_device_is_refused_and_kept(void **state)
{
    (void)state;
    if (system("test $(uname) = Linux && mknod trace c 1 7 && : >trace") != 0) {
        skip_because("it cannot make a device node here");
    }
    assert_refused(create_context("trace"), HALO_ERROR_ARGUMENT, "No space left");
    assert_true(S_ISCHR(mode_of("trace")));
}

static void test_a_failed_start_keeps_the_old_file(void **state)
{
    (void)state;
    make_old_file("trace", 0644);
    const halo_context_desc desc = {sizeof desc, .select = "bogus", .trace_path = "trace"};
    assert_refused(halo_context_create(&context, &desc), HALO_ERROR_ARGUMENT, "bogus");
    assert_string_equal(contents("trace"), "old");

    assert_ok(create_context("trace"));
    const rlim_t usual = limit_file_size(100);
    const halo_status at_the_first_write = halo_context_finish(context);
    limit_file_size(usual);
    assert_refused(at_the_first_write, HALO_ERROR_FILE, "too large");
    stop_tracing();
    assert_string_equal(contents("trace"), "old");
}

static void test_a_failed_append_is_reported_once_and_loses_nothing(void **state)
{
    (void)state;
    start("trace");
    assert_ok(read_field());
    const int spans = count_in_trace("trace", "gather");
    const rlim_t usual = limit_file_size(strlen(contents("trace")) + 20);
    const halo_status status = read_field();
    limit_file_size(usual);
    assert_refused(status, HALO_ERROR_FILE, "cannot write the trace \"trace\"");
    assert_ok(read_field());
    stop_tracing();
    assert_int_equal(count_in_trace("trace", "gather"), spans);
}

static void test_of_two_contexts_the_later_keeps_the_file(void **state)
{
    (void)state;
    start("trace");
    assert_ok(read_field());
    halo_context *earlier = context;
    assert_ok(create_context("trace"));
    assert_ok(halo_context_finish(context));
    assert_ok(read_field());
    halo_context_destroy(earlier);
    stop_tracing();
    assert_int_equal(count_in_trace("trace", "gather"), 0);
}

static void test_a_plan_is_named_after_its_fields_in_valid_json(void **state)
{
    (void)state;
    const halo_grid_desc ring = {sizeof ring, .size = {4}, .periodic = {true}};
    halo_field_desc desc = {sizeof desc, HALO_INT32, .ghost = {{1, 1}},
                            .name = "\"\xcf\x81\"\n\xff"};
    halo_grid *grid = NULL;
    halo_field *fields[2];
    halo_plan *plan = NULL;
    assert_ok(create_context("trace"));
    assert_ok(halo_grid_create(&grid, context, &ring));
    assert_ok(halo_field_create(&fields[0], grid, &desc));
    desc.name = NULL;
    assert_ok(halo_field_create(&fields[1], grid, &desc));
    assert_ok(halo_plan_create(&plan, fields, 2, NULL));
    assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
    halo_plan_destroy(plan);
    halo_field_destroy(fields[0]);
    halo_field_destroy(fields[1]);
    halo_grid_destroy(grid);
    stop_tracing();
    assert_int_equal(
        count_in_trace("trace", "\"unpack: \\u0022\xcf\x81\\u0022\\u000a\\ufffd, field 1\""), 1);
}

#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, enter_folder, leave_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(test_it_is_whole_after_each_wait_with_nothing_destroyed),
        FOLDER_TEST(test_links_are_followed_and_permissions_kept),
        FOLDER_TEST(test_bad_paths_are_refused),
        FOLDER_TEST(test_a_fifo_is_written_into),
        FOLDER_TEST(test_a_full_device_is_refused_and_kept),
        FOLDER_TEST(test_a_failed_start_keeps_the_old_file),
        FOLDER_TEST(test_a_failed_append_is_reported_once_and_loses_nothing),
        FOLDER_TEST(test_of_two_contexts_the_later_keeps_the_file),
        FOLDER_TEST(test_a_plan_is_named_after_its_fields_in_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
