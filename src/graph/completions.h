/* Where in a step the kernels' contributions become results. */
#ifndef LIBHALO_GRAPH_COMPLETIONS_H
#define LIBHALO_GRAPH_COMPLETIONS_H

#include "graph/step.h"

/* Fills step->completions. */
halo_status hl_place_completions(hl_step *step);

/* The completion just before a stage, or with the number of stages the one that ends the step; or
 * NULL. */
const hl_stage *hl_completion_before(const hl_step *step, size_t position);

/* The last kernel that contributes to one of a completion's reductions. */
const hl_stage *hl_contributor(const hl_step *step, const hl_stage *completion, const hl_use *use);

#endif
