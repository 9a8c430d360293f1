/* A step compiled into lists of nodes. A run enqueues them like this:
 *
 *     opening
 *     for each round:
 *         leading_sends, unless they are under way or the opening has done their work
 *         steps[0], steps[1] ... and in place of the last, if another round follows, `onward`
 *
 * A step's *leading* exchanges are those before its first kernel; with deep halos, the exchange
 * between rounds leads. Nothing in their own step computes what they send, so `onward` starts them
 * at the end of the step before, behind its shell. A kernel never leaves its own step, which is
 * why a run can stop, and values can change, between any two steps. */
#ifndef LIBHALO_GRAPH_GRAPH_H
#define LIBHALO_GRAPH_GRAPH_H

#include "graph/node.h"
#include "graph/validity.h"

typedef struct {
    hl_nodes opening;
    hl_nodes leading_sends;
    hl_nodes *steps; /* per step of a round */
    hl_nodes onward;
    bool uses_onward;   /* only if it gains something */
    bool always_onward; /* its sends belong to its own step, so the last step of a run needs them */
} hl_graph;

/* Free the graph even if this fails. */
halo_status hl_graph_build(hl_graph *graph, const hl_step *step, const hl_validity *validity);
void hl_graph_free(hl_graph *graph, const hl_step *step);

/* Appends, for people, the nodes on the first local part and what hides each exchange. */
halo_status hl_graph_describe(const hl_graph *graph, const hl_step *step, hl_text *text);

#endif
