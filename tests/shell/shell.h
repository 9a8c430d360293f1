/* Runs shell commands, which find the programs under test in $CHECK, $SCENARIO and the like. */
#ifndef HALO_TEST_SHELL_H
#define HALO_TEST_SHELL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Fails unless the command ends with this status, or this signal negated. Skips if a scenario did.
 */
__attribute__((format(printf, 2, 3))) void expect_exit(int status, const char *format, ...);

/* Of the last command's stdout and stderr. */
void expect_text(const char *text);
void expect_no_text(const char *text);
long number_after(const char *label);
double real_after(const char *label);

#endif
