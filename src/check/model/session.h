/* This process's link to the launcher, and the lock over the whole model. */
#ifndef HALO_CHECK_SESSION_H
#define HALO_CHECK_SESSION_H

#include "report.h"

/* The first use marks the process as watched. */
Report *session_report(void);

/* Whether this very process is watched, not just the one it was forked from. */
bool session_is_ours(void);

void session_count(Call call);
void session_unwatched(const char *what);

/* Counts an occurrence. Returns the text to fill in if it is the first, otherwise NULL. */
char *session_entry(EntryList *list, uint64_t key, uint64_t bytes);

/* Folds a text, which may be NULL, into a key. */
uint64_t key_add(uint64_t key, const char *text);

/* Never held across a call into OpenCL, which may block or call back into the program. */
void model_lock(void);
void model_unlock(void);

#endif
