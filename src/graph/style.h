/* Choosing how a step is cut up to hide its exchanges. All styles give the same bits. */
#ifndef LIBHALO_GRAPH_STYLE_H
#define LIBHALO_GRAPH_STYLE_H

#include "graph/step.h"

/* As HALO_SCHEDULE and descriptions spell them. */
extern const char *const hl_style_names[HL_STYLES];

/* What suits this process's parts, by a model of a GPU. `forced` is HL_STYLES unless the user has
 * named one. */
hl_choice hl_choose_style(const hl_step *step, hl_style forced);

#endif
