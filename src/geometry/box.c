#include "geometry/box.h"

uint64_t hl_box_volume(const hl_box *box)
{
    uint64_t volume = 1;
    HL_EACH_AXIS (axis) {
        volume = hl_multiply(volume, (uint64_t)hl_box_size(box, axis));
    }
    return volume;
}

hl_box hl_box_intersection(const hl_box *a, const hl_box *b)
{
    hl_box common;
    HL_EACH_AXIS (axis) {
        common.low[axis] = hl_max(a->low[axis], b->low[axis]);
        common.high[axis] = hl_min(a->high[axis], b->high[axis]);
    }
    return common;
}

bool hl_box_overlaps(const hl_box *a, const hl_box *b)
{
    const hl_box common = hl_box_intersection(a, b);
    return hl_box_size(&common, 0) > 0 && hl_box_size(&common, 1) > 0 &&
           hl_box_size(&common, 2) > 0;
}

bool hl_box_contains(const hl_box *outer, const hl_box *inner)
{
    HL_EACH_AXIS (axis) {
        if (inner->low[axis] < outer->low[axis] || inner->high[axis] > outer->high[axis]) {
            return false;
        }
    }
    return true;
}

hl_box hl_box_relative(const hl_box *box, const int64_t origin[3])
{
    hl_box moved;
    HL_EACH_AXIS (axis) {
        moved.low[axis] = box->low[axis] - origin[axis];
        moved.high[axis] = box->high[axis] - origin[axis];
    }
    return moved;
}

hl_box hl_box_grown(const hl_box *box, const int64_t reach[3])
{
    hl_box grown = *box;
    for (int axis = 0; axis < 3 && hl_box_volume(box) > 0; axis++) {
        grown.low[axis] -= reach[axis];
        grown.high[axis] += reach[axis];
    }
    return grown;
}

hl_box hl_open_sides(hl_box box, const hl_box *within, uint32_t sides)
{
    if (hl_box_volume(&box) == 0) {
        return box;
    }
    HL_EACH_AXIS (axis) {
        if ((sides & hl_side_bit(axis, 0)) != 0 && box.low[axis] <= within->low[axis]) {
            box.low[axis] = -HL_FAR;
        }
        if ((sides & hl_side_bit(axis, 1)) != 0 && box.high[axis] >= within->high[axis]) {
            box.high[axis] = HL_FAR;
        }
    }
    return box;
}

void hl_box_cell(const hl_box *box, uint64_t rank, int64_t cell[3])
{
    HL_EACH_AXIS (axis) {
        const uint64_t size = (uint64_t)hl_max(hl_box_size(box, axis), 1);
        const uint64_t rest = rank < size ? 0 : rank / size; /* dividing is slow */
        cell[axis] = box->low[axis] + (int64_t)(rank - rest * size);
        rank = rest;
    }
}

uint64_t hl_box_rank(const hl_box *box, const int64_t cell[3])
{
    int64_t rank = 0;
    for (int axis = 2; axis >= 0; axis--) {
        rank = rank * hl_box_size(box, axis) + cell[axis] - box->low[axis];
    }
    return (uint64_t)rank;
}

void hl_box_avoid(hl_box *box, const hl_box *obstacle)
{
    if (!hl_box_overlaps(box, obstacle)) {
        return;
    }
    hl_box best = *box;
    best.high[2] = best.low[2];
    for (int side = 5; side >= 0; side--) {
        const int axis = side / 2;
        hl_box rest = *box;
        if (side % 2 == 0) {
            rest.low[axis] = obstacle->high[axis];
        } else {
            rest.high[axis] = obstacle->low[axis];
        }
        if (hl_box_volume(&rest) > hl_box_volume(&best)) {
            best = rest;
        }
    }
    *box = best;
}

size_t hl_box_peel(const hl_box *box, const hl_box *hole, hl_box slabs[6])
{
    size_t count = 0;
    hl_box rest = *box;
    if (!hl_box_overlaps(box, hole)) {
        slabs[0] = *box;
        return hl_box_volume(box) > 0;
    }
    /* Cutting z first keeps the rows long. */
    for (int axis = 2; axis >= 0; axis--) {
        if (rest.low[axis] < hole->low[axis]) {
            slabs[count] = rest;
            slabs[count++].high[axis] = rest.low[axis] = hole->low[axis];
        }
        if (rest.high[axis] > hole->high[axis]) {
            slabs[count] = rest;
            slabs[count++].low[axis] = rest.high[axis] = hole->high[axis];
        }
    }
    return count;
}

halo_status hl_box_list_subtract(hl_box_list *boxes, const hl_box *hole)
{
    for (size_t i = boxes->count; i-- > 0;) {
        if (hl_box_overlaps(&boxes->items[i], hole)) {
            hl_box slabs[6];
            const size_t count = hl_box_peel(&boxes->items[i], hole, slabs);
            boxes->items[i] = boxes->items[--boxes->count];
            for (size_t s = 0; s < count; s++) {
                HL_TRY(HL_PUSH(*boxes, slabs[s]));
            }
        }
    }
    return HALO_OK;
}

const char *hl_box_import(hl_box *box, const halo_box *given, uint32_t dimensions)
{
    const int64_t limit = (int64_t)HL_SIZE_LIMIT;
    *box = (hl_box){.high = {1, 1, 1}};
    for (int axis = 0; axis < (int)dimensions; axis++) {
        const uint64_t size = given->size[axis];
        const int64_t origin = given->origin[axis];
        if (size > HL_SIZE_LIMIT || origin > limit || origin < -limit) {
            return "is out of range: it overflows";
        }
        /* A zero along y or z could mean an empty box or a forgotten 1, so we do not guess. */
        if (size == 0 && given->size[0] > 0) {
            return "has a size of zero along y or z; an empty box has it along x";
        }
        box->low[axis] = origin;
        box->high[axis] = origin + (int64_t)size;
    }
    return NULL;
}

halo_box hl_box_export(const hl_box *box)
{
    halo_box exported;
    HL_EACH_AXIS (axis) {
        exported.origin[axis] = box->low[axis];
        exported.size[axis] = (uint64_t)hl_box_size(box, axis);
    }
    return exported;
}
