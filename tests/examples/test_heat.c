#include "reference.h"

#include <halo/halo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void ghosts_may_be_wider_than_blocks(void **state)
{
    (void)state;
    expect_right_solution(&line_problem);
    expect_same_bits(&line_problem, HEAT, "--parts 4 --transport staged");
    expect_same_bits(&line_problem, HEAT, "--split 3 --transport copy --exchange-every 3");
}

static void box_stencils_get_their_corners(void **state)
{
    (void)state;
    expect_right_solution(&plane_problem);
    expect_same_bits(&plane_problem, HEAT, "--split 3x2 --transport migrate");
    expect_same_bits(&plane_problem, HEAT, "--split 2x3 --transport mapped --exchange-every 2");
    expect_right_solution(&box_problem);
    expect_same_bits(&box_problem, HEAT, "--split 2x2x2 --transport staged");
}

static void no_setting_changes_a_bit(void **state)
{
    (void)state;
    expect_right_solution(&volume_problem);
    expect_same_bits(&volume_problem, HEAT, "");
    expect_same_bits(&volume_problem, "HALO_CONTEXT_PER_DEVICE=1 " HEAT, "");
    expect_same_bits(&volume_problem, HEAT, "--split 5 --transport mapped --no-overlap");
    expect_same_bits(&volume_problem, HEAT, "--split 1x3x2 --transport copy --exchange-every 4");
    expect_text("27x14x13 cells, split 1x3x2");
    expect_text("11 steps, transport copy");
}

static void shuffled_runs_are_clean_and_the_same(void **state)
{
    (void)state;
    skip_without_checker();
    expect_right_solution(&volume_problem);
    expect_same_bits(&volume_problem, CHECKED " --shuffle 1 -- " HEAT,
                     "--split 2x2x2 --transport migrate");
    expect_same_bits(&volume_problem, CHECKED " --shuffle 2 -- " HEAT,
                     "--split 2x1x2 --transport staged --exchange-every 3 --stats");
    expect_same_bits(&volume_problem, CHECKED " --shuffle 3 --stats -- " HEAT,
                     "--parts 3 --transport mapped --replay");
}

/* A child asks, because the Khronos loader cuts OCL_ICD_FILENAMES short in place, which would hide
 * drivers from the programs that this one starts. */
static bool has_command_buffers(void)
{
    enum {
        PRESENT = 10,
        ABSENT
    };
    const pid_t child = fork();
    if (child == 0) {
        halo_context *context = NULL;
        halo_part_info part = {.struct_size = sizeof part};
        static char extensions[1 << 16];
        if (halo_context_create(&context, NULL) != HALO_OK ||
            halo_context_get_part(context, 0, &part) != HALO_OK ||
            clGetDeviceInfo(part.device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions,
                            NULL) != CL_SUCCESS) {
            _exit(1);
        }
        _exit(strstr(extensions, "cl_khr_command_buffer") != NULL ? PRESENT : ABSENT);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_in_range(WEXITSTATUS(status), PRESENT, ABSENT);
    return WEXITSTATUS(status) == PRESENT;
}

static void replay_says_which_way_ran(void **state)
{
    (void)state;

    expect_right_solution(&volume_problem);
    expect_no_text("replay");
    expect_same_bits(&volume_problem, HEAT, "--parts 2 --transport staged --replay");
    expect_text(has_command_buffers() ? "command buffers replayed" : "plain launches ran");
}

static void stats_count_the_faces(void **state)
{
    (void)state;
    expect_exit(0, HEAT " --size 8x6x10 --split 1x1x2 --steps 9 --stats");
    assert_int_equal(number_after("messages: "), 9 * 2);
    assert_int_equal(number_after("bytes: "), sizeof(float) * 9 * 2 * 8 * 6);
    expect_text("transfer time hidden: ");
    expect_exit(0, HEAT " --size 8x6x10 --split 1x1x2 --steps 9 --stats --exchange-every 3");
    assert_int_equal(number_after("messages: "), 3 * 2);
}

static void short_runs_cost_what_a_long_one_does(void **state)
{
    (void)state;
    expect_right_solution(&volume_problem);
    expect_same_bits(&volume_problem, HEAT, "--parts 3 --run-length 1");
    expect_same_bits(&volume_problem, HEAT, "--split 2x1x2 --exchange-every 3 --run-length 2");
    /* The opening, and one exchange at the end of each of three rounds. */
    for (int length = 1; length <= 12; length += 11) {
        expect_exit(
            0,
            HEAT
            " --size 8x6x10 --split 1x1x2 --steps 12 --stats --exchange-every 4 --run-length %d",
            length);
        assert_int_equal(number_after("messages: "), (1 + 3) * 2);
    }
    expect_exit(1, HEAT " --size 8 --steps 1 --run-length 0");
    expect_text("--run-length");
}

static void the_schedule_is_printed(void **state)
{
    (void)state;
    expect_exit(0, "HALO_SCHEDULE=shells " HEAT
                   " --size 8x6x10 --split 1x1x2 --steps 0 --print-schedule");
    expect_text("interior \"diffuse\" on [0,8)x[0,6)x[0,4)");
    /* On a GPU it "overlaps" that, and on a CPU it "is hidden behind" it. */
    expect_text("Exchange \"u\" ");
    expect_no_text("is not hidden");
    expect_exit(0, HEAT " --size 8x6x10 --split 1x1x2 --steps 0 --print-schedule --no-overlap");
    expect_text("Schedule: whole, since the loop has `no_overlap`");
}

/* Its blocks are larger than what heat holds on the host at a time. */
static void large_files_pass_through_in_place(void **state)
{
    (void)state;
    const size_t cells = (size_t)130 * 257 * 131;
    float *values = malloc(cells * sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < cells; i++) {
        values[i] = (float)i;
    }
    write_file("large", values, cells * sizeof *values);
    free(values);
    expect_exit(0, "cp large copy && chmod 600 copy && ln -s copy link && " HEAT
                   " --size 130x257x131 --split 2 --transport copy --steps 0 --input link"
                   " --output link && test -L link && cmp large copy && ls -l copy");
    expect_text("-rw-------");
    expect_exit(0, "rm copy && " HEAT " --size 4376710 --radius 4 --parts 2 --transport copy "
                   "--steps 0 --input large --output copy && cmp large copy");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ghosts_may_be_wider_than_blocks),
        cmocka_unit_test(box_stencils_get_their_corners),
        cmocka_unit_test(no_setting_changes_a_bit),
        cmocka_unit_test(shuffled_runs_are_clean_and_the_same),
        cmocka_unit_test(replay_says_which_way_ran),
        cmocka_unit_test(stats_count_the_faces),
        cmocka_unit_test(short_runs_cost_what_a_long_one_does),
        cmocka_unit_test(the_schedule_is_printed),
        cmocka_unit_test(large_files_pass_through_in_place),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
