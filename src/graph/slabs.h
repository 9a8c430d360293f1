/* Hiding an exchange without a shell normal to x or y.
 *
 * The exchange is cut in two, by planes along z: one for the block's outer planes, which include
 * the z faces, and one for its middle. Each travels while the other's planes are computed:
 *
 *     receive outer | outer planes | receive middle | seam | send outer | middle planes | send
 * middle
 *
 * The *seam* is the few planes where the two meet. They read ghosts of the middle, or must be
 * computed before the outer planes can be sent. */
#ifndef LIBHALO_GRAPH_SLABS_H
#define LIBHALO_GRAPH_SLABS_H

#include "graph/node.h"

/* The exchange that can be cut in two, or NULL if the step does not allow slabs. The answer is the
 * same in every process, except where buffers alias. */
const hl_stage *hl_slab_exchange(const hl_step *step);

/* Turns the two receives, the launches and the two sends of `whole` into the order above. */
halo_status hl_cut_into_slabs(hl_nodes *slabs, const hl_nodes *whole, const hl_step *step);

#endif
