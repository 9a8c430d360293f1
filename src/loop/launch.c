#include "loop/launch.h"

enum {
    GROUP_ITEMS = 256,
    WIDEST_GROUP = 32,
    NARROWEST_GROUP = 8
};

/* The least thickness of a shell normal to x. A GPU moves whole cache lines, and DRAM serves
 * longer runs faster, which pays where rows are long enough to leave a wide interior. */
enum {
    GPU_X_SHELL_BYTES = 128,
    GPU_THICK_X_SHELL_BYTES = 512,
    LONG_ROW_BYTES = 3072,
    CPU_X_SHELL_BYTES = 64
};

typedef struct {
    int axis;
    int64_t low, high;
} gap;

static const gap no_gap = {.axis = -1};

hl_box hl_kernel_domain(const hl_user_kernel *kernel, uint32_t local_part, int64_t rim)
{
    const hl_partition *partition = &kernel->grid->partition;
    const hl_box block =
        hl_partition_block(partition, kernel->grid->context->first_part + local_part);
    const hl_box points = hl_partition_points(partition, kernel->staggered);
    hl_box domain = hl_partition_owned(partition, &block, kernel->staggered);
    HL_EACH_AXIS (axis) {
        const int64_t low = block.low[axis] - rim;
        const int64_t high = hl_max(block.high[axis] + rim, domain.high[axis]);
        domain.low[axis] = partition->periodic[axis] ? low : hl_max(low, 0);
        domain.high[axis] = partition->periodic[axis] ? high : hl_min(high, points.high[axis]);
    }
    return hl_box_relative(&domain, block.low);
}

/* The cells along an axis that a launch must not take apart. */
static int64_t unit_along(const hl_user_kernel *kernel, int axis)
{
    return hl_max(kernel->work_group[axis], 1) * (axis == 0 ? kernel->cells_per_item : 1);
}

static int64_t modelled_x_shell(const hl_user_kernel *kernel, uint32_t local_part,
                                int64_t row_cells)
{
    const halo_field *field = kernel->first_written;
    if (field == NULL || kernel->grid->partition.dimensions == 1) {
        return 1;
    }
    const int64_t cell_bytes =
        hl_max(field->layouts[local_part].stride[0], 1) * field->element_size;
    if (hl_is_cpu(&kernel->parts[local_part].part->device)) {
        return CPU_X_SHELL_BYTES / cell_bytes;
    }
    return (row_cells * cell_bytes < LONG_ROW_BYTES ? GPU_X_SHELL_BYTES : GPU_THICK_X_SHELL_BYTES) /
           cell_bytes;
}

hl_box hl_fit_interior(const hl_user_kernel *kernel, uint32_t local_part, const hl_box *domain,
                       const hl_box *interior, uint64_t x_shell)
{
    const int64_t thickness = x_shell > 0
                                  ? (int64_t)(x_shell < HL_SIZE_LIMIT ? x_shell : HL_SIZE_LIMIT)
                                  : modelled_x_shell(kernel, local_part, hl_box_size(domain, 0));
    hl_box fitted = hl_box_intersection(domain, interior);
    HL_EACH_AXIS (axis) {
        const int64_t unit =
            hl_round_up(axis == 0 ? hl_max(thickness, 1) : 1, unit_along(kernel, axis));
        const int64_t slack = axis == 0 ? thickness / 2 : 0;
        if (fitted.low[axis] > domain->low[axis]) {
            fitted.low[axis] = hl_round_up(fitted.low[axis], unit);
        }
        if (fitted.high[axis] < domain->high[axis]) {
            fitted.high[axis] =
                hl_round_down(hl_min(fitted.high[axis], domain->high[axis] - slack), unit);
        }
    }
    return fitted;
}

/* Rows as wide as leaves few work-items idle, and two planes, which share their neighbours. */
static void fit_gpu_group(const int64_t items[3], int64_t budget, int64_t group[3])
{
    int64_t width = hl_min(WIDEST_GROUP, budget);
    while (width > NARROWEST_GROUP && 8 * (hl_round_up(items[0], width) - items[0]) > items[0]) {
        width /= 2;
    }
    const int64_t rows = budget / hl_min(width, hl_ceil_power_of_two(items[0]));
    group[1] = hl_clamp(rows / hl_min(items[2], 2), 1, hl_ceil_power_of_two(items[1]));
    group[2] = hl_clamp(rows / group[1], 1, hl_min(hl_ceil_power_of_two(items[2]), WIDEST_GROUP));
    group[0] = hl_clamp(budget / group[1] / group[2], 1, hl_ceil_power_of_two(items[0]));
}

static void choose_group(const hl_user_kernel *kernel, const hl_kernel *built,
                         const int64_t items[3], int64_t group[3])
{
    const int64_t budget =
        hl_floor_power_of_two(hl_min(GROUP_ITEMS, (int64_t)built->largest_group));
    if (kernel->work_group[0] > 0) {
        memcpy(group, kernel->work_group, sizeof kernel->work_group);
    } else if (hl_is_cpu(&built->part->device)) {
        /* Two shapes at most: a CPU runtime compiles the kernel anew for each. */
        const bool is_row = kernel->grid->partition.dimensions == 1;
        group[0] = hl_min(budget, is_row                    ? GROUP_ITEMS
                                  : items[0] < WIDEST_GROUP ? NARROWEST_GROUP
                                                            : WIDEST_GROUP);
        group[1] = is_row ? 1 : hl_max(budget / 2 / group[0], 1);
        group[2] = 1;
    } else {
        fit_gpu_group(items, budget, group);
    }
}

static halo_status launch(const hl_user_kernel *kernel, uint32_t local_part, const hl_box *box,
                          gap skipped, uint32_t side, const char *phase)
{
    if (hl_box_volume(box) == 0) {
        return HALO_OK;
    }
    const hl_partition *partition = &kernel->grid->partition;
    hl_kernel *built = &kernel->parts[local_part];
    const hl_box block = hl_partition_block(partition, built->part->number);
    hl_launch_argument argument = {.side = side};
    int64_t items[3];
    HL_EACH_AXIS (axis) {
        /* Rows of work-items start on aligned cells, even where the box does not. */
        const int64_t alignment = unit_along(kernel, axis) *
                                  (axis == 0 && kernel->work_group[0] == 0 ? NARROWEST_GROUP : 1);
        hl_launch_axis *along = &argument.axes[axis];
        *along = (hl_launch_axis){
            .origin = hl_round_down(box->low[axis], alignment),
            .gap_start = skipped.low,
            .gap_size = axis == skipped.axis ? skipped.high - skipped.low : 0,
            .low = box->low[axis],
            .high = box->high[axis],
            .block_origin = block.low[axis],
            .period = partition->periodic[axis] ? partition->size[axis] : 0,
        };
        items[axis] = hl_ceil_divide(along->high - along->origin - along->gap_size,
                                     axis == 0 ? kernel->cells_per_item : 1);
    }
    int64_t group[3];
    hl_range range;
    choose_group(kernel, built, items, group);
    HL_EACH_AXIS (axis) {
        range.local[axis] = (size_t)group[axis];
        range.global[axis] = (size_t)hl_round_up(items[axis], group[axis]);
    }
    argument.groups[0] = (uint32_t)(range.global[0] / range.local[0]);
    argument.groups[1] = (uint32_t)(range.global[1] / range.local[1]);
    hl_kernel_set(built, 0, &argument);
    return hl_replay_launch(kernel->replays[local_part], built, &range,
                            (hl_label){phase, built->name});
}

halo_status hl_launch_box(const hl_user_kernel *kernel, uint32_t local_part, const hl_box *box,
                          const char *phase)
{
    return launch(kernel, local_part, box, no_gap, 0, phase);
}

halo_status hl_launch_shell(const hl_user_kernel *kernel, uint32_t local_part, const hl_box *domain,
                            const hl_box *interior)
{
    if (hl_box_volume(interior) == 0) {
        return hl_launch_box(kernel, local_part, domain, "shell");
    }
    hl_box rest = *domain;
    for (int axis = 2; axis >= 0; axis--) {
        const bool has_low = interior->low[axis] > rest.low[axis];
        const bool has_high = interior->high[axis] < rest.high[axis];
        hl_box slabs = rest;
        slabs.low[axis] = has_low ? rest.low[axis] : interior->high[axis];
        slabs.high[axis] = has_high ? rest.high[axis] : interior->low[axis];
        HL_TRY(launch(kernel, local_part, &slabs,
                      has_low && has_high ? (gap){axis, interior->low[axis], interior->high[axis]}
                                          : no_gap,
                      0, "shell"));
        rest.low[axis] = interior->low[axis];
        rest.high[axis] = interior->high[axis];
    }
    return HALO_OK;
}

halo_status hl_launch_sides(const hl_user_kernel *kernel, uint32_t local_part)
{
    for (int side = 0; side < 6; side++) {
        const uint32_t bit = hl_side_bit(side / 2, side % 2);
        const hl_box ghosts =
            hl_physical_ghosts(&kernel->first_written->layouts[local_part], side / 2, side % 2);
        HL_TRY((kernel->sides & bit) != 0
                   ? launch(kernel, local_part, &ghosts, no_gap, bit, "boundary")
                   : HALO_OK);
    }
    return HALO_OK;
}
