/* Steps that would give wrong results, and what to tell their author. */
#ifndef LIBHALO_GRAPH_REFUSALS_H
#define LIBHALO_GRAPH_REFUSALS_H

#include "graph/step.h"

/* What lies behind the ghosts that a kernel reads. */
typedef struct {
    bool written;                  /* some stage changes the field */
    const hl_stage *exchange;      /* the last exchange of it, or NULL */
    int64_t depth[3];              /* the most layers that exchanges bring along each axis */
    const hl_stage *overtaker;     /* changed the field after that exchange, or NULL */
    const hl_stage *undone_kernel; /* a catch-up's fills would overwrite its work, or NULL */
} hl_sources;

/* Whether any of the field's ghosts can copy a point that a part owns. */
bool hl_has_neighbours_ghosts(const hl_step *step, uint32_t operand);

/* Refuses a stencil's read, in strict mode or under deep halos. */
halo_status hl_check_sources(const hl_step *step, const hl_stage *kernel, const hl_use *use,
                             const hl_sources *sources);

/* The rest is for deep halos. This refuses stages that cannot be recomputed or left out. */
halo_status hl_check_deep_stages(const hl_step *step);

/* Refuses ghosts too narrow for a kernel that computes `rim` layers and reads `radius` more. */
halo_status hl_require_deep_ghosts(const hl_step *step, const hl_stage *kernel, const hl_use *use,
                                   int64_t rim, int64_t radius);

/* Refuses blocks at an edge that, with `rim`, hold fewer cells than a boundary kernel reads
 * inwards: as many as its own radius, or as `stencil_radius`. */
halo_status hl_require_thick_edges(const hl_step *step, const hl_stage *kernel, const hl_use *use,
                                   int64_t stencil_radius, int64_t rim);

#endif
