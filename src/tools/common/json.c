#include "tool.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static bool object_open;

static void print_key(const char *key)
{
    printf("%s\"%s\": ", object_open ? ", " : "{", key);
    object_open = true;
}

void json_text(const char *key, const char *text)
{
    print_key(key);
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++) {
        if (*c == '"' || *c == '\\') {
            printf("\\%c", *c);
        } else if (*c < ' ' || *c > '~') { /* A driver's text need not be UTF-8. */
            printf("\\u%04x", *c);
        } else {
            putchar(*c);
        }
    }
    putchar('"');
}

void json_integer(const char *key, uint64_t value)
{
    print_key(key);
    printf("%" PRIu64, value);
}

void json_number(const char *key, double value)
{
    print_key(key);
    if (isfinite(value)) {
        printf("%.6g", value);
    } else {
        fputs("null", stdout);
    }
}

void json_bool(const char *key, bool value)
{
    print_key(key);
    fputs(value ? "true" : "false", stdout);
}

void json_end(void)
{
    puts("}");
    object_open = false;
}
