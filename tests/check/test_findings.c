/* Each planted fault gives exactly one finding, and its corrected twin none. */
#include "shell.h"

#include <signal.h>

typedef struct {
    const char *scenario;
    const char *title;
    const char *detail;
} Fault;

#define RACE "race on a buffer"
#define HOST_RACE "race on host memory"
#define UNFLUSHED "wait on an unflushed queue"
#define MAPPED "buffer used while mapped"

static Fault faults[] = {
    {"reuse", RACE, "make command 3 wait for the event of command 2 and flush queue 2"},
    {"second_reader", RACE, "make command 4 wait for the event of command 1"},
    {"transitive", RACE, "make command 5 wait for the event of command 2"},
    {"host_wait", RACE, "make command 3 wait for the event of command 2"},
    {"finish", RACE, "make command 3 wait for the event of command 1"},
    {"blocking_read", RACE, "make command 3 wait for the event of command 1"},
    {"polling", RACE, "or wait for that event on the host"},
    {"out_of_order", RACE, "or put a barrier between them"},
    {"barrier", RACE, "make command 3 wait for the event of command 1"},
    {"barrier_with_list", RACE, "make command 4 wait for the event of command 1"},
    {"marker_of_all", RACE, "make command 4 wait for the event of command 1"},
    {"user_event", RACE, "make command 2 wait for the event of command 1"},
    {"marker_behind_user_event", RACE, "make command 2 wait for the event of command 1"},
    {"callback", RACE, "make command 3 wait for the event of command 2"},
    {"sub_devices", RACE, "on queue 4, a sub-device of device 0"},
    {"flush", UNFLUSHED, "call clFlush on queue 1"},
    {"flush_by_blocking", UNFLUSHED, "call clFlush on queue 1"},
    {"flush_by_waiting", UNFLUSHED, "waits for the event of command 2"},
    {"flush_by_releasing", UNFLUSHED, "call clFlush on queue 3"},
    {"migration", RACE, "command 2: clEnqueueMigrateMemObjects"},
    {"sub_buffers", RACE, "writes buffer 3, a sub-buffer of buffer 1 (bytes 0 to 2052)"},
    {"parent_buffer", RACE, "reads buffer 1 (bytes 0 to 4096)"},
    {"disjoint_bytes", RACE, "writes buffer 1 (bytes 8 to 16)"},
    {"copy", RACE, "writes buffer 2"},
    {"rect_copy", RACE, "writes buffer 2 (bytes 0 to 128)"},
    {"host_rects", HOST_RACE, "command 2: clEnqueueWriteBufferRect"},
    {"host_pointer_buffer", HOST_RACE, "command 1: clEnqueueFillBuffer"},
    {"staging", HOST_RACE, "make command 3 wait for the event of command 2"},
    {"two_contexts", HOST_RACE, "command 3: clEnqueueWriteBuffer"},
    {"early_unmap", HOST_RACE, "unmaps host memory"},
    {"mapped_for_writing", MAPPED, "maps, to write, buffer 1"},
    {"mapped_for_reading", MAPPED, "maps, to read, buffer 1"},
    {"after_unmap", RACE, "command 2: clEnqueueUnmapMemObject"},
    {"event_references", "leaked event", "command 1: clEnqueueMarkerWithWaitList"},
    {"buffer_references", "leaked buffer", "buffer 2: 4096 bytes, made by clCreateBuffer"},
    {"released_in_flight", RACE, "command 2: clEnqueueCopyBuffer"},
    {"refused_calls", RACE, "command 1: clEnqueueFillBuffer"},
    {"const_arguments", RACE, "writes buffer 1 (bytes 0 to 4096) as argument 0 'in'"},
    {"linked_program", RACE, "as argument 1 'out'"},
    {"read_only_buffer", RACE, "kernel 'consume_writable'"},
    {"many_arguments", RACE, "as argument 63 'out331'"},
    {"nvidia_buffer", RACE, "writes buffer 3"},
    {"recorded_kernel", RACE, "clEnqueueCommandBufferKHR of kernel 'produce'"},
    {"recorded_copy", RACE, "writes buffer 2"},
    {"repeated", RACE, "seen 40 times"},
};

static void fault_is_found_and_twin_is_clean(void **state)
{
    const Fault *fault = *state;
    expect_exit(0, "\"$CHECK\" -- \"$SCENARIO\" %s", fault->scenario);
    expect_text("halo-check: clean");
    expect_exit(1, "\"$CHECK\" -- \"$SCENARIO\" %s faulty", fault->scenario);
    expect_text(fault->title);
    expect_text(fault->detail);
    expect_text("halo-check: 1 finding (");
}

static void classic_fault_is_explained(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" -- \"$SCENARIO\" classic");
    expect_text("halo-check: clean (3 commands, 1 process)");
    expect_exit(1, "\"$CHECK\" -- \"$SCENARIO\" classic faulty");
    expect_text("command 2: clEnqueueMigrateMemObjects\n    on queue 1, device 0 (");
    expect_text("command 3: clEnqueueNDRangeKernel of kernel 'consume'\n    on queue 2, device ");
    expect_text("reads buffer 1 (bytes 0 to 4096) as argument 0 'in'");
    expect_text("fix: make command 3 wait for the event of command 2 and flush queue 1");
    expect_text("check-scenario 0x");
}

static void leaks_of_a_library_name_it_and_its_caller(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" -- \"$SCENARIO\" library_objects");
    expect_exit(1, "\"$CHECK\" -- \"$SCENARIO\" library_objects faulty");
    expect_text("fix: destroy the object of libcheck-owner.so that owns it, or if that library "
                "handed it to you, call clReleaseEvent;");
    expect_text("handed it to you, call clReleaseMemObject;");
    expect_text("fix: call clReleaseMemObject;");
    expect_text("halo-check: 4 findings (");
    expect_exit(0, "\"$CHECK\" -- \"$SCENARIO\" library_objects faulty 2>&1 | "
                   "grep -c 'reached from .*check-scenario 0x' | sed 's/^/callers: /'");
    assert_int_equal(number_after("callers: "), 2);
    expect_exit(1, "\"$CHECK\" -- \"$SCENARIO\" event_references faulty");
    expect_text("fix: call clReleaseEvent;");
}

static void unwatched_commands_are_listed_and_still_order(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" -- \"$SCENARIO\" image");
    expect_text("unwatched: images");
    expect_no_text("clean");
    expect_exit(1, "\"$CHECK\" -- \"$SCENARIO\" image faulty");
}

static void findings_survive_a_crash(void **state)
{
    (void)state;
    expect_exit(-SIGABRT, "exec \"$CHECK\" -- \"$SCENARIO\" crash");
    expect_text("unwatched: leaks");
    expect_no_text("clean");
    expect_exit(1, "\"$CHECK\" -- \"$SCENARIO\" crash faulty");
    expect_text(RACE);
    expect_text("killed by signal 6");
}

static void stats_count_the_programs_calls_only(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" --stats --shuffle 1 -- \"$SCENARIO\" profiling");
    expect_text("\nclEnqueueFillBuffer 20\n");
    expect_text("\nclEnqueueMigrateMemObjects 20\n");
    expect_text("\nclReleaseEvent 40\n");
    expect_no_text("UserEvent");
    expect_exit(0, "\"$CHECK\" --stats -- \"$SCENARIO\" nvidia_buffer");
    expect_text("\nclCreateBufferNV 1\n");
    expect_exit(0, "\"$CHECK\" --stats -- \"$SCENARIO\" recorded_copy");
    expect_text("\nclEnqueueCommandBufferKHR 1\n");
    expect_text("\nclReleaseCommandBufferKHR 2\n");
}

static void shuffle_exposes_a_race(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" --shuffle 1 -- \"$SCENARIO\" lucky");
    assert_int_equal(number_after("stale reads: "), 0);
    expect_exit(1, "\"$CHECK\" --shuffle 1 -- \"$SCENARIO\" lucky faulty");
    assert_true(number_after("stale reads: ") > 0);
    expect_text("seen 40 times");
}

static void shuffle_holds_up_no_migration_on_nvidia(void **state)
{
    (void)state;
    for (int seed = 1; seed <= 4; seed++) {
        expect_exit(0, "FAKE_CUDA=1 \"$CHECK\" --shuffle %d -- \"$SCENARIO\" migration", seed);
    }
}

static void shuffle_overwrites_undefined_content(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" --shuffle 2 -- \"$SCENARIO\" undefined_content");
    expect_text("values: 7 7");
    expect_exit(0, "\"$CHECK\" --shuffle 2 -- \"$SCENARIO\" undefined_content faulty");
    expect_text("values: -1 -1");
}

static void threads_are_followed(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" --shuffle 3 -- \"$SCENARIO\" threads");
    expect_text("clean (2400 commands");
}

static void memory_stays_flat(void **state)
{
    (void)state;
    expect_exit(0, "\"$CHECK\" --shuffle 4 -- \"$SCENARIO\" long_run");
    expect_text("clean (33000 commands");
    if (number_after("heap: ") == 0) {
        print_message("the allocator in use does not report its size\n");
        skip();
    }
    /* Less than the smallest allocation for each of the 10000 steps. */
    assert_true(number_after("growth: ") < 10000L * 16);
}

int main(void)
{
    enum {
        FAULTS = sizeof faults / sizeof *faults
    };
    struct CMUnitTest twins[FAULTS];
    for (size_t i = 0; i < FAULTS; i++) {
        twins[i] = (struct CMUnitTest){faults[i].scenario, fault_is_found_and_twin_is_clean, NULL,
                                       NULL, &faults[i]};
    }
    const struct CMUnitTest runs[] = {
        cmocka_unit_test(classic_fault_is_explained),
        cmocka_unit_test(leaks_of_a_library_name_it_and_its_caller),
        cmocka_unit_test(unwatched_commands_are_listed_and_still_order),
        cmocka_unit_test(findings_survive_a_crash),
        cmocka_unit_test(stats_count_the_programs_calls_only),
        cmocka_unit_test(shuffle_exposes_a_race),
        cmocka_unit_test(shuffle_holds_up_no_migration_on_nvidia),
        cmocka_unit_test(shuffle_overwrites_undefined_content),
        cmocka_unit_test(threads_are_followed),
        cmocka_unit_test(memory_stays_flat),
    };
    const int failed = cmocka_run_group_tests(twins, NULL, NULL);
    return failed + cmocka_run_group_tests(runs, NULL, NULL) != 0;
}
