#include "example.h"

#include <ctype.h>
#include <math.h>

/* Parses up to `most` numbers, as in AxBxC, and zeroes the rest. They have no sign or blank. */
static void parse_numbers(const char *option, const char *text, uint64_t low, uint64_t high,
                          uint64_t *values, uint32_t most)
{
    memset(values, 0, most * sizeof *values);
    char *end = NULL;
    for (uint32_t i = 0; i == 0 || *end != '\0'; i++) {
        const char *digits = i == 0 ? text : end + 1;
        errno = 0;
        values[i] = strtoull(digits, &end, 10);
        const bool is_number = isdigit((unsigned char)*digits) && errno == 0;
        const bool ends_well = *end == '\0' || (*end == 'x' && i + 1 < most);
        REQUIRE(is_number && ends_well && values[i] >= low && values[i] <= high,
                "%s needs %s from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
                most == 1 ? "a whole number" : "A, AxB or AxBxC with whole numbers", low, high,
                text);
    }
}

uint64_t example_parse_count(const char *option, const char *text, uint64_t low, uint64_t high)
{
    uint64_t value;
    parse_numbers(option, text, low, high, &value, 1);
    return value;
}

static void set_value(const example_option *option, const char *name, const char *text)
{
    REQUIRE(text != NULL, "%s needs a value", name);
    if (option->count != NULL) {
        parse_numbers(name, text, option->low, option->high, option->count, 1);
    } else if (option->triple != NULL) {
        parse_numbers(name, text, 1, option->high, option->triple, 3);
    } else if (option->real != NULL) {
        char *end;
        *option->real = strtod(text, &end);
        REQUIRE(end > text && *end == '\0' && isfinite(*option->real) && *option->real >= 0,
                "%s needs a number of 0 or more, not '%s'", name, text);
    } else if (option->axes != NULL) {
        for (const char *letter = text; *letter != '\0'; letter++) {
            REQUIRE(strchr("xyz", *letter), "%s needs letters from 'xyz', not '%s'", name, text);
            option->axes[*letter - 'x'] = true;
        }
    } else {
        *option->text = text;
    }
}

static void print_help(const char *summary, const example_option *options, uint32_t count)
{
    puts(summary);
    for (const example_option *option = options; option < options + count; option++) {
        printf("  %-22s%s", option->name, option->help);
        if (option->count != NULL && *option->count > 0 && *option->count < UINT64_MAX) {
            printf(" (default %" PRIu64 ")", *option->count);
        }
        printf("\n");
    }
}

static const example_option *find_option(const char *name, const example_option *options,
                                         uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const size_t length = strcspn(options[i].name, " ");
        if (strncmp(options[i].name, name, length) == 0 && name[length] == '\0') {
            return &options[i];
        }
    }
    example_fail("unknown option '%s'; try --help", name);
}

void example_parse(int argc, char **argv, const char *summary, const example_option *options,
                   uint32_t count)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
            print_help(summary, options, count);
            exit(EXIT_SUCCESS);
        }
        char name[256];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(argv[i], "="), argv[i]);
        const example_option *option = find_option(name, options, count);
        const char *equals = strchr(argv[i], '=');
        if (option->flag != NULL) {
            REQUIRE(equals == NULL, "%s takes no value", name);
            *option->flag = true;
        } else {
            set_value(option, name, equals != NULL ? equals + 1 : argv[++i]);
        }
    }
}
