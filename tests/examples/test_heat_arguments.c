#include "reference.h"

#define VALID "--size 8x8x8 --steps 1 "

static const struct {
    const char *flags, *cause;
} refusals[] = {
    {"", "--size is missing"},
    {"--size 8", "--steps is missing"},
    {"--steps 1 --size", "--size needs a value"},
    {"--steps 1 --size 0", "not '0'"},
    {"--steps 1 --size 8x", "not '8x'"},
    {"--steps 1 --size 8x-8", "not '8x-8'"},
    {"--steps 1 --size 2x2x2x2", "not '2x2x2x2'"},
    {"--steps 1 --size 18446744073709551624", "not '18446744073709551624'"},
    {"--steps 1 --size 4294967296x4294967296", "more than 2^60 cells"},
    {"--steps 1 --size 100000x100000x100000", "limit"},
    {"--steps 1 --size 3 --parts 4", "more parts (4) than cells (3)"},
    {"--steps 1 --size 3 --split 4", "more parts (4) than cells (3)"},
    {"--steps 1 --size 8x8 --split 1x1x2", "more axes than --size"},
    {"--steps 1 --size 8x8 --periodic z", "--periodic has more axes than --size"},
    {"--steps 1 --size 8x8 --periodic w --periodic x", "letters from 'xyz', not 'w'"},
    {"--steps 1 --size 2000000 --picture p.png", "--picture"},
    {"--size 8 --steps -1", "not '-1'"},
    {"--size 8 --steps 1e3", "not '1e3'"},
    {"--size 8 --steps ''", "not ''"},
    {VALID "--fast", "unknown option '--fast'"},
    {VALID "stray", "unknown option 'stray'"},
    {VALID "--parts 0", "--parts needs"},
    {VALID "--parts 2 --split 2", "not both"},
    {VALID "--split 2000x2000", "more than 1048576 parts"},
    {VALID "--type f16", "f32 or f64"},
    {VALID "--stencil ball", "star or box"},
    {VALID "--radius 0", "--radius needs"},
    {VALID "--exchange-every 0", "--exchange-every needs"},
    {VALID "--radius 64 --exchange-every 64", "at most 1024"},
    {VALID "--transport pigeon", "pigeon"},
    {VALID "--input absent", "'absent': No such file"},
    {VALID "--input .", "not a regular file"},
    {VALID "--input old", "has 4 bytes, but this --size and --type need 2048"},
    {VALID "--output absent/file", "'absent/file': No such file"},
    {VALID "--output .", "not a file"},
    {VALID "--output ''", "cannot write ''"},
};

static void bad_arguments_get_one_line_and_lose_nothing(void **state)
{
    (void)state;
    write_file("old", "kept", 4);
    for (size_t i = 0; i < sizeof refusals / sizeof refusals[0]; i++) {
        expect_exit(1, HEAT " --output old %s 2>errors", refusals[i].flags);
        expect_exit(0, "cat errors && test $(wc -l <errors) = 1 && test $(cat old) = kept");
        expect_text(refusals[i].cause);
    }
    expect_exit(0, "ls");
    expect_no_text(".part");
}

static void repeated_axes_add_up_and_of_other_options_the_last_counts(void **state)
{
    (void)state;
    expect_exit(0, HEAT " " VALID "--periodic xz --output both");
    expect_exit(0, HEAT " " VALID "--periodic z --output last && ! cmp both last");
    expect_exit(0, HEAT " --steps 5 " VALID "--periodic x --periodic z --output repeated");
    expect_exit(0, "cmp both repeated");
}

static void help_needs_no_other_flag(void **state)
{
    (void)state;
    expect_exit(0, HEAT " --help 2>/dev/null");
    expect_text("usage: heat --size");
    expect_text("--exchange-every K");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arguments_get_one_line_and_lose_nothing),
        cmocka_unit_test(repeated_axes_add_up_and_of_other_options_the_last_counts),
        cmocka_unit_test(help_needs_no_other_flag),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
