/* A user's kernel, built for each part, with its arguments. */
#ifndef LIBHALO_LOOP_USER_KERNEL_H
#define LIBHALO_LOOP_USER_KERNEL_H

#include "field/field.h"
#include "loop/replay.h"

/* These mirror prelude.cl. */
typedef struct {
    int64_t origin, gap_start, gap_size, low, high;
    int64_t block_origin, period;
} hl_launch_axis;

typedef struct {
    hl_launch_axis axes[3];
    int64_t side;
    uint32_t groups[2];
} hl_launch_argument;

typedef struct {
    int64_t offset, stride[HL_DIMENSIONS], end[3];
} hl_layout_argument;

typedef struct {
    halo_arg_kind kind;
    halo_field *field; /* retained; NULL unless it is a field */
    cl_mem *buffers;   /* retained, per local part */
    size_t parameter;
    size_t float_size, float_count; /* of a value whose parameter is a float or a vector of them */
} hl_argument;

typedef struct {
    const halo_grid *grid;
    hl_kernel *parts;
    hl_replay *const *replays; /* the loop's, per local part */
    HL_LIST(hl_argument) arguments;
    const halo_field *first_written; /* or NULL */
    bool staggered[3];               /* as any written field is */
    int64_t radius, cells_per_item;
    int64_t work_group[3]; /* zeros if ours to choose */
    bool scatters, strict;
    uint32_t sides;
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
bool hl_kernel_writes(const hl_user_kernel *kernel, const halo_field *field);

/* Takes the fields' current buffers. Later launches keep them, whatever is swapped meanwhile. */
void hl_kernel_bind(const hl_user_kernel *kernel, uint64_t step);

#endif
