/* For tests of programs in $BIN that need doubles. */
#ifndef HALO_TEST_DOUBLES_H
#define HALO_TEST_DOUBLES_H

#include "shell.h"

static inline void skip_without_doubles(void)
{
    expect_exit(0, "if \"$BIN/halo-info\" --json | grep 'default.: true.*doubles.: false'; "
                   "then echo 'scenario skipped: a device lacks doubles'; fi");
}

#endif
