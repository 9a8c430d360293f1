/* The examples lose no file, and never fail to write one in silence. */
#include "reference.h"

#define SMALL HEAT " --size 9x7x5 --split 3x2 --steps 0 "
#define LARGE HEAT " --size 256x256x80 --split 2 --steps 0 "

static const char *const flags[] = {
    "--output",
#ifdef HAS_PNG
    "--picture",
#endif
};

enum {
    FLAGS = sizeof flags / sizeof *flags
};

static int expect_no_draft(void **state)
{
    (void)state;
    expect_exit(0, "find . -name '*.part'");
    expect_no_text(".part");
    return 0;
}

/* Makes twins of Linux's null and full devices, so that a fault cannot harm the real ones. */
static void make_nodes(void)
{
    expect_exit(0, "test $(uname) = Linux && rm -f null full && mknod null c 1 3 && mknod full c 1 "
                   "7 && true >null || "
                   "echo 'scenario skipped: device nodes cannot be made here'");
}

static void links_are_followed_and_permissions_kept(void **state)
{
    (void)state;
    expect_exit(0, "mkdir sub && ln -s sub/second first && ln -s real sub/second");
    for (int f = 0; f < FLAGS; f++) {
        expect_exit(0, SMALL "%s plain && rm -f sub/real", flags[f]);
        expect_exit(0, SMALL "%s first && cmp plain sub/real", flags[f]);
        expect_exit(0, "echo old >sub/real && chmod 640 sub/real");
        expect_exit(0, SMALL "%s first && cmp plain sub/real", flags[f]);
        expect_exit(0, "test -L first && test -L sub/second && ls -l sub/real");
        expect_text("-rw-r-----");
    }
}

static void fifos_get_the_same_bytes(void **state)
{
    (void)state;
    expect_exit(0, "mkfifo fifo");
    for (int f = 0; f < FLAGS; f++) {
        expect_exit(0, LARGE "%s plain", flags[f]);
        expect_exit(0, "timeout 60 cat fifo >piped & " LARGE "%s fifo && wait", flags[f]);
        expect_exit(0, "test -p fifo && cmp plain piped");
    }
    expect_exit(1, "timeout 60 head -c 1 fifo >piped & " LARGE "--output fifo");
    expect_text("cannot write 'fifo': Broken pipe");
}

static void device_nodes_are_written_and_kept(void **state)
{
    (void)state;
    make_nodes();
    for (int f = 0; f < FLAGS; f++) {
        expect_exit(0, SMALL "%s null && test -c null", flags[f]);
        expect_exit(1, SMALL "%s full", flags[f]);
        expect_text("cannot write 'full': No space left");
        expect_exit(0, "test -c full");
    }
}

static void a_full_stdout_is_an_error(void **state)
{
    (void)state;
    make_nodes();
    const char *const commands[] = {SMALL, HEAT " --help", HEAT2D, "\"$BIN/mesh\" --help",
                                    "\"$BIN/boundary_buffers\" 1"};
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        expect_exit(1, "%s >full", commands[i]);
        expect_text("cannot write to standard output: ");
    }
}

static void a_failed_write_keeps_the_old_file(void **state)
{
    (void)state;
    /* Noise does not compress. The limit leaves room for what a driver writes as it compiles. */
    static float noise[2048 * 2048];
    uint32_t random = 1;
    for (size_t i = 0; i < sizeof noise / sizeof *noise; i++) {
        random = random * 1664525 + 1013904223;
        noise[i] = (float)random;
    }
    write_file("noise", noise, sizeof noise);
    write_file("old", "kept", 4);
    for (int f = 0; f < FLAGS; f++) {
        expect_exit(1,
                    "ulimit -f 8192; " HEAT " --size 2048x2048 --parts 1 --steps 0 "
                    "--input noise %s old",
                    flags[f]);
        expect_text("cannot write 'old': File too large");
        expect_exit(0, "test $(cat old) = kept");
    }
}

static void unwritable_paths_are_refused_before_the_run(void **state)
{
    (void)state;
    expect_exit(0, "ln -s absent/file dangling && ln -s circle circle && mkdir heat2d.png");
    const char *const paths[] = {"dangling", "circle", "absent/", "heat2d.png"};
    for (int f = 0; f < FLAGS; f++) {
        for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
            expect_exit(1, SMALL "%s %s", flags[f], paths[i]);
            expect_text("cannot write");
            expect_no_text("cells");
        }
    }
    expect_exit(1, HEAT2D);
    expect_text("cannot write 'heat2d.png'");
    expect_no_text("cells");
}

#define OUTPUT_TEST(test) cmocka_unit_test_teardown(test, expect_no_draft)

int main(void)
{
    const struct CMUnitTest tests[] = {
        OUTPUT_TEST(links_are_followed_and_permissions_kept),
        OUTPUT_TEST(fifos_get_the_same_bytes),
        OUTPUT_TEST(device_nodes_are_written_and_kept),
        OUTPUT_TEST(a_full_stdout_is_an_error),
        OUTPUT_TEST(a_failed_write_keeps_the_old_file),
        OUTPUT_TEST(unwritable_paths_are_refused_before_the_run),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
