/* A user's kernel, built for each part, with its arguments. */
#ifndef LIBHALO_LOOP_USER_KERNEL_H
#define LIBHALO_LOOP_USER_KERNEL_H

#include "cl/kernel.h"
#include "field/field.h"
#include "graph/node.h"

/* Mirrors halo_layout in prelude.cl. */
typedef struct {
    int64_t offset, stride[HL_DIMENSIONS], end[3];
} hl_layout_argument;

typedef struct {
    halo_arg_kind kind;
    halo_field *field; /* retained; NULL unless it is a field */
    cl_mem *buffers;   /* retained, per local part */
    size_t parameter;
    bool is_const; /* for a buffer of the user's: its parameter is known to point to const */
} hl_argument;

typedef struct {
    const halo_grid *grid;
    hl_kernel *parts;
    hl_text source;   /* with the prelude */
    hl_text *options; /* per local part */
    HL_LIST(hl_argument) arguments;
    const halo_field *first_written; /* or NULL */
    hl_kernel_facts facts;           /* without the shapes */
    int64_t cells_per_item;
    int64_t work_group[3]; /* zeros if ours to choose */
    bool strict;
    uint64_t *bound_until; /* per local part: the arguments are set for the step before this one */
} hl_user_kernel;

static inline bool hl_is_written(const hl_argument *argument)
{
    return argument->kind == HALO_ARG_WRITE || argument->kind == HALO_ARG_UPDATE;
}

static inline const char *hl_kernel_name(const hl_user_kernel *kernel)
{
    return kernel->parts[0].name;
}

/* Free the kernel even if this fails. */
halo_status hl_user_kernel_init(hl_user_kernel *kernel, const halo_grid *grid,
                                const halo_kernel_desc *desc, bool strict);
void hl_user_kernel_free(hl_user_kernel *kernel);

/* `field` must be alike to the argument's own. */
void hl_kernel_bind_field(const hl_user_kernel *kernel, uint32_t local_part, uint32_t arg,
                          const halo_field *field);
void hl_kernel_bind_step(const hl_user_kernel *kernel, uint32_t local_part, uint64_t step);

/* Makes halo_inside false for the written fields that are not among hl_share.gap_owners. */
void hl_kernel_bind_gap(const hl_user_kernel *kernel, uint32_t local_part, uint32_t gap_owners);

#endif
