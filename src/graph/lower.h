/* Turning stages into nodes, by finding the cells that each touches on each part. In both
 * functions, `model` gives the node's kind, stage and buffers. */
#ifndef LIBHALO_GRAPH_LOWER_H
#define LIBHALO_GRAPH_LOWER_H

#include "graph/node.h"

/* Appends a kernel's launches, which also cover `rim` layers of the neighbours' cells. */
halo_status hl_lower_kernel(hl_nodes *nodes, const hl_step *step, hl_node model, int64_t rim);

/* Inserts a send, a receive or a fill. */
halo_status hl_lower_exchange(hl_nodes *nodes, size_t index, const hl_step *step, hl_node model);

/* Appends the completion that comes just before a stage, if there is one. */
halo_status hl_lower_completion(hl_nodes *nodes, const hl_step *step, size_t position);

#endif
