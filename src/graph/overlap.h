/* Hiding exchanges, by moving work between their sends and their receives. */
#ifndef LIBHALO_GRAPH_OVERLAP_H
#define LIBHALO_GRAPH_OVERLAP_H

#include "graph/node.h"

/* Hides every exchange of one step's nodes as far as it can.
 *
 * If the list starts with receives, their sends lie in the step before, and `start_is_hidden` says
 * whether that step has hidden them. If it ends with sends, `*end_is_hidden` tells the same. */
halo_status hl_overlap(hl_nodes *nodes, const hl_step *step, bool start_is_hidden,
                       bool *end_is_hidden);

#endif
