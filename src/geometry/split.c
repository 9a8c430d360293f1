/* The automatic split: the counts that give the slowest part the least to do. */
#include "geometry/partition.h"

/* What a face's cell adds to a step, in updates of an interior cell. Faces normal to x are
 * strided, and so cost most. docs/performance.md has the measurements behind these. */
static const double face_cell_cost[3] = {74.0, 6.7, 6.5};

static double step_cost(const hl_partition *partition, const uint32_t split[3])
{
    double extent[3];
    double cells = 1.0;
    HL_EACH_AXIS (axis) {
        extent[axis] = (double)hl_ceil_divide(partition->size[axis], split[axis]);
        cells *= extent[axis];
    }
    double cost = cells;
    HL_EACH_AXIS (axis) {
        const double faces = split[axis] == 1                                 ? 0.0
                             : split[axis] == 2 && !partition->periodic[axis] ? 1.0
                                                                              : 2.0;
        cost += faces * face_cell_cost[axis] * cells / extent[axis];
    }
    return cost;
}

static bool fits(const hl_partition *partition, int axis, uint32_t count)
{
    return count <= partition->size[axis] &&
           (partition->split[axis] == 0 || partition->split[axis] == count);
}

/* Tries every way to give the three counts to the axes. */
static void consider(const hl_partition *partition, const uint32_t counts[3], uint32_t best[3])
{
    static const int orders[6][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                     {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    for (size_t i = 0; i < HL_COUNT(orders); i++) {
        const uint32_t split[3] = {counts[orders[i][0]], counts[orders[i][1]],
                                   counts[orders[i][2]]};
        if (fits(partition, 0, split[0]) && fits(partition, 1, split[1]) &&
            fits(partition, 2, split[2]) &&
            (best[0] == 0 || step_cost(partition, split) < step_cost(partition, best))) {
            memcpy(best, split, sizeof split);
        }
    }
}

halo_status hl_choose_split(hl_partition *partition)
{
    const uint32_t parts = partition->part_count;
    uint32_t best[3] = {0};
    for (uint32_t least = 1; least * least * least <= parts; least++) {
        const uint32_t rest = parts % least == 0 ? parts / least : 0;
        for (uint32_t middle = least; middle * middle <= rest; middle++) {
            if (rest % middle == 0) {
                consider(partition, (uint32_t[3]){least, middle, rest / middle}, best);
            }
        }
    }
    HL_REQUIRE(best[0] != 0,
               "no split like %ux%ux%u (0 is any) gives each of %u parts a block of the %" PRId64
               "x%" PRId64 "x%" PRId64 " cells",
               partition->split[0], partition->split[1], partition->split[2], parts,
               partition->size[0], partition->size[1], partition->size[2]);
    memcpy(partition->split, best, sizeof best);
    return HALO_OK;
}
