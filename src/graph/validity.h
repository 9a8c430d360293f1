/* Which ghosts a step needs, and where they come from. */
#ifndef LIBHALO_GRAPH_VALIDITY_H
#define LIBHALO_GRAPH_VALIDITY_H

#include "graph/step.h"

/* An exchange of an earlier step whose ghosts are still to be read when a run starts. The user may
 * have written the fields since, so the run makes it again. */
typedef struct {
    size_t stage;
    int64_t steps_back;
    bool overwritten; /* a boundary kernel has written the physical ghosts after its fills */
} hl_catch_up;

/* What holds, at the start of a round, for the buffer that an operand names. */
typedef struct {
    int64_t opening_depth; /* deep halos: the ghost layers that it ever needs */
    int64_t round_depth;   /* and those among them that go stale in each round */
    /* If a kernel reads its ghosts and the loop neither writes nor exchanges it: */
    const hl_stage *trusting_kernel;
    uint32_t trusting_arg;
} hl_demand;

typedef struct {
    HL_LIST(hl_catch_up) catch_ups; /* the earliest first */
    hl_demand *demands;             /* per operand */
    int64_t *rims;                  /* per step of a round, and stage */
    bool sends_physical_ghosts;     /* the exchange between rounds must */
} hl_validity;

/* Also refuses what deep halos would get wrong and, in strict mode, reads of stale ghosts. It may
 * shorten the round. Free the result even if this fails. */
halo_status hl_find_validity(hl_validity *validity, hl_step *step);
void hl_validity_free(hl_validity *validity);

#endif
