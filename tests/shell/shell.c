#include "shell.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static char command[1024];
static char output[65536];

void expect_exit(int status, const char *format, ...)
{
    const size_t prefix = (size_t)snprintf(command, sizeof command, "exec 2>&1; ulimit -c 0; ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command + prefix, sizeof command - prefix, format, arguments);
    va_end(arguments);

    FILE *pipe = popen(command, "r");
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    const int raw = pclose(pipe);
    const char *skipped = strstr(output, "scenario skipped");
    if (skipped != NULL) {
        print_message("%.*s\n", (int)strcspn(skipped, "\n"), skipped);
        skip();
    }
    const int actual = WIFSIGNALED(raw) ? -WTERMSIG(raw) : WEXITSTATUS(raw);
    if (actual != status || strstr(output, "scenario broken") != NULL) {
        fputs(output, stderr);
        fail_msg("%s\nended with %d; expected %d", command, actual, status);
    }
}

void expect_text(const char *text)
{
    if (strstr(output, text) == NULL) {
        fputs(output, stderr);
        fail_msg("%s\ndid not print \"%s\"", command, text);
    }
}

void expect_no_text(const char *text)
{
    if (strstr(output, text) != NULL) {
        fputs(output, stderr);
        fail_msg("%s\nprinted \"%s\"", command, text);
    }
}

static const char *text_after(const char *label)
{
    expect_text(label);
    const char *found = strstr(output, label);
    return found != NULL ? found + strlen(label) : "";
}

long number_after(const char *label)
{
    return strtol(text_after(label), NULL, 10);
}

double real_after(const char *label)
{
    return strtod(text_after(label), NULL);
}
