/* Where a call came from. A *site* is its return address. */
#ifndef HALO_CHECK_SITE_H
#define HALO_CHECK_SITE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *file;  /* NULL if the site is in no loaded file */
    uintptr_t address; /* as addr2line takes it */
    bool in_library;   /* a shared one, and not the program itself */
} Place;

Place site_place(const void *site);

/* For a call from a library that is still under way: the program's own call that led to it, or
 * NULL. It walks the stack, which is too slow for every command. Call it without the model lock,
 * since it may load the unwinder. */
const void *site_in_program(const void *site);

#endif
