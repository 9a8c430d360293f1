/* A stencil is a body that names its fields as `u(-1, 0)`. accesses.c finds what it touches, and
 * stencil.c writes a halo_launch kernel around it, so that all else takes it for one. */
#ifndef LIBHALO_KERNEL_STENCIL_H
#define LIBHALO_KERNEL_STENCIL_H

#include "kernel/tokens.h"
#include "kernel/user_kernel.h"

/* One mention of a field: its offsets along x, y and z, and then its component. */
typedef struct {
    uint32_t arg;
    int64_t at[HL_DIMENSIONS];
    bool is_computed[HL_DIMENSIONS];
    bool is_conditional; /* an #if may leave it out */
} hl_access;

/* How a stencil may use one field. */
typedef struct {
    hl_ratio scale[3];    /* from the kernel's coordinates to the field's */
    int64_t own_cells[3]; /* the highest offset that is still one of the kernel's own cells */
    int64_t low[HL_DIMENSIONS], high[HL_DIMENSIONS]; /* of what every block stores */
    int64_t safe_high[3]; /* of what is stored at the grid's last point too */
    bool is_checked;      /* only a run can tell whether it keeps within all that */
    bool meets_edge[3];   /* a run must also test for the end of what is stored */
} hl_field_limits;

/* A stencil while it is being read. */
typedef struct {
    hl_user_kernel *kernel;
    hl_kernel_facts *facts;
    const halo_kernel_desc *desc;
    hl_code code; /* the options, the helpers and the body */
    size_t body;  /* the index of its first token */
    HL_LIST(hl_access) accesses;
    hl_field_limits limits[HALO_MAX_ARGS]; /* per argument of the user's; ours follow those */
    hl_text text;                          /* of its kernel, from the parameters on */
    hl_text source;
} hl_stencil;

/* accesses.c. Finding them also gives each field that is only read its exact kind. */
halo_status hl_find_accesses(hl_stencil *stencil);

/* Refuses a stencil that would miss some of the points that it reduces. */
halo_status hl_check_coverage(const hl_stencil *stencil);

/* Refuses constant offsets beyond a field's limits, and fills the argument's `offsets`. */
halo_status hl_limit_accesses(hl_stencil *stencil, uint32_t arg);

/* Fails with the reason why the access is not allowed. */
halo_status hl_refuse_access(const hl_user_kernel *kernel, const hl_access *access);

/* stencil.c: gives the kernel its source, and the arguments that this needs. */
halo_status hl_write_stencil(hl_stencil *stencil);

/* Waits for the parts, and fails if the stencil has made an access that is not allowed. */
halo_status hl_check_stencil_run(const hl_user_kernel *kernel);

#endif
