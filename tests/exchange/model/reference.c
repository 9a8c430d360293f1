#include "model.h"

#include <string.h>

enum {
    CENTRE = 13
};

typedef struct place {
    uint32_t part;
    point local;
} place;

typedef struct exchange {
    const halo_plan_desc *plan;
    const model_field *field;
    uint32_t index;
    image before;
    image *after;
    model_traffic *traffic;
} exchange;

static uint8_t *element(const model_field *field, const image *contents, place where,
                        uint32_t component)
{
    return contents->part[where.part] + byte_offset(field, where.part, where.local, component);
}

static bool mask_holds(uint64_t mask, uint32_t component)
{
    return mask == UINT64_MAX || (mask >> component & 1) != 0;
}

#define COMBINE_AS(type, sum_type)                                                                 \
    do {                                                                                           \
        type old, new;                                                                             \
        memcpy(&old, to, sizeof old);                                                              \
        memcpy(&new, from, sizeof new);                                                            \
        const type kept = (op == HALO_OP_MIN) == (new < old) ? new : old;                          \
        const type result = op == HALO_OP_SUM ? (type)((sum_type)old + (sum_type) new) : kept;     \
        memcpy(to, &result, sizeof result);                                                        \
    } while (0)

static void combine(const halo_field_desc *desc, halo_op op, uint8_t *to, const uint8_t *from)
{
    switch (op == HALO_OP_COPY ? HALO_OPAQUE : desc->type) {
    case HALO_FLOAT32:
        COMBINE_AS(float, float);
        break;
    case HALO_FLOAT64:
        COMBINE_AS(double, double);
        break;
    case HALO_INT32:
        COMBINE_AS(int32_t, uint32_t);
        break;
    case HALO_INT64:
        COMBINE_AS(int64_t, uint64_t);
        break;
    case HALO_UINT32:
        COMBINE_AS(uint32_t, uint32_t);
        break;
    case HALO_UINT64:
        COMBINE_AS(uint64_t, uint64_t);
        break;
    default:
        memcpy(to, from, desc->element_size);
    }
}

static void move_point(exchange *state, place owner, place ghost, uint64_t mask)
{
    const model_field *field = state->field;
    const halo_op op = state->plan->reverse;
    const place from = op == HALO_OP_COPY ? owner : ghost;
    const place to = op == HALO_OP_COPY ? ghost : owner;
    for (uint32_t component = 0; component < field->desc.components; component++) {
        if (mask_holds(mask, component)) {
            combine(&field->desc, op, element(field, state->after, to, component),
                    element(field, &state->before, from, component));
            state->traffic->bytes[from.part][to.part] += field->desc.element_size;
        }
    }
}

/* A block's points, the shared staggered ones included, and `depth` ghosts around them. */
static range within_depth(const model_field *field, uint32_t part, const uint32_t *depth)
{
    range points = field->parts[part].stored;
    for (size_t axis = 0; axis < 3 && depth != NULL && range_count(points) > 0; axis++) {
        if (axis < field->grid->dimensions) {
            const range block = field->grid->blocks[part];
            const int64_t top = block.high[axis] - block.low[axis] + field->desc.staggered[axis];
            points.low[axis] = greater(points.low[axis], -(int64_t)depth[2 * axis]);
            points.high[axis] = field->unstructured
                                    ? points.high[axis]
                                    : lesser(points.high[axis], top + depth[2 * axis + 1]);
        }
    }
    return points;
}

static halo_subset subset_of(const halo_plan_desc *plan, uint32_t index)
{
    return plan->subsets != NULL ? plan->subsets[index] : (halo_subset){0};
}

/* The components that a stored point receives. */
static uint64_t received_components(const exchange *state, place ghost)
{
    static const uint32_t no_depth[6] = {0};
    const range block = within_depth(state->field, ghost.part, no_depth);
    int direction = CENTRE;
    int axes_outside = 0;
    for (int axis = 0, weight = 1; axis < 3; axis++, weight *= 3) {
        const int64_t at = ghost.local.at[axis];
        const int side = (at >= block.high[axis]) - (at < block.low[axis]);
        direction += weight * side;
        axes_outside += side != 0;
    }
    if (axes_outside > 1 && !state->plan->corners) {
        return 0;
    }
    const uint64_t *masks = subset_of(state->plan, state->index).components;
    return masks == NULL || direction == CENTRE ? UINT64_MAX : masks[direction];
}

/* False if the point is the part's own, is physical, or lies over a gap. */
static bool is_copy(const model_field *field, place ghost, place *owner)
{
    point global;
    return !owns(field, ghost.part, ghost.local) &&
           global_point(field, ghost.part, ghost.local, &global) &&
           find_owner(field, global, &owner->part, &owner->local);
}

static void move_ghosts(exchange *state, uint32_t part)
{
    const model_field *field = state->field;
    const range points = within_depth(field, part, subset_of(state->plan, state->index).depth);
    for (uint64_t rank = 0; rank < range_count(points); rank++) {
        const place ghost = {part, range_point(points, rank)};
        place owner;
        if (is_copy(field, ghost, &owner)) {
            move_point(state, owner, ghost, received_components(state, ghost));
        }
    }
}

uint64_t region_count(const halo_region *region)
{
    return region->indices != NULL ? region->index_count : range_count(range_of_box(region->box));
}

point region_point(const model_field *field, const halo_region *region, uint64_t rank)
{
    return region->indices != NULL
               ? range_point(field->parts[region->part].stored, region->indices[rank])
               : range_point(range_of_box(region->box), rank);
}

static void move_copy(exchange *state, const halo_plan_copy *copy)
{
    for (uint64_t rank = 0; rank < region_count(&copy->from); rank++) {
        const place from = {copy->from.part, region_point(state->field, &copy->from, rank)};
        const place to = {copy->to.part, region_point(state->field, &copy->to, rank)};
        move_point(state, from, to, UINT64_MAX);
    }
}

/* Whether a point lies beyond the edge `side`, 0 to 5. If so, `source` is what it copies. */
static bool beyond_edge(const model_field *field, place ghost, uint32_t side, halo_fill_kind kind,
                        place *source)
{
    const uint32_t axis = side / 2;
    const model_grid *grid = field->grid;
    if (axis >= grid->dimensions || grid->periodic[axis] || field->unstructured) {
        return false;
    }
    const bool staggered = field->desc.staggered[axis];
    const int64_t inwards = side % 2 == 0 ? 1 : -1;
    const int64_t edge =
        (side % 2 == 0 ? 0 : grid->size[axis] - 1 + staggered) - grid->blocks[ghost.part].low[axis];
    const int64_t distance = (edge - ghost.local.at[axis]) * inwards;
    *source = ghost;
    if (kind != HALO_FILL_CONSTANT) {
        source->local.at[axis] =
            edge + (kind == HALO_FILL_EDGE ? 0 : distance - !staggered) * inwards;
    }
    return distance > 0;
}

bool can_mirror(const halo_plan_desc *plan, const model_field *field, uint32_t index, uint32_t side)
{
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        const range points = within_depth(field, part, subset_of(plan, index).depth);
        for (uint64_t rank = 0; rank < range_count(points); rank++) {
            place source;
            place further;
            if (beyond_edge(field, (place){part, range_point(points, rank)}, side, HALO_FILL_EVEN,
                            &source) &&
                (!range_holds(points, source.local) ||
                 beyond_edge(field, source, side ^ 1, HALO_FILL_EVEN, &further))) {
                return false;
            }
        }
    }
    return true;
}

/* Little-endian, as all OpenCL devices in use are. */
static void negate(const halo_field_desc *desc, uint8_t *value)
{
    uint64_t bits = 0;
    memcpy(&bits, value, desc->element_size);
    const bool is_float =
        desc->type == HALO_FLOAT16 || desc->type == HALO_FLOAT32 || desc->type == HALO_FLOAT64;
    const uint64_t sign = desc->type == HALO_FLOAT16   ? 0x8000
                          : desc->type == HALO_FLOAT32 ? 0x80000000
                                                       : (uint64_t)1 << 63;
    bits = is_float ? bits ^ sign : 0 - bits;
    memcpy(value, &bits, desc->element_size);
}

static void fill_element(const halo_field_desc *desc, const halo_plan_fill *fill, uint8_t *to,
                         const uint8_t *source)
{
    if (fill->kind != HALO_FILL_CONSTANT) {
        memcpy(to, source, desc->element_size);
    } else if (fill->value != NULL) {
        memcpy(to, fill->value, desc->element_size);
    } else {
        memset(to, 0, desc->element_size);
    }
    if (fill->kind == HALO_FILL_ODD) {
        negate(desc, to);
    }
}

static void fill_side(exchange *state, const halo_plan_fill *fill, uint32_t side, uint32_t part)
{
    const model_field *field = state->field;
    const range deep = within_depth(field, part, subset_of(state->plan, state->index).depth);
    range points = field->parts[part].stored;
    points.low[side / 2] = deep.low[side / 2];
    points.high[side / 2] = deep.high[side / 2];
    for (uint64_t rank = 0; rank < range_count(points); rank++) {
        const place ghost = {part, range_point(points, rank)};
        place source;
        if (!beyond_edge(field, ghost, side, fill->kind, &source)) {
            continue;
        }
        for (uint32_t component = 0; component < field->desc.components; component++) {
            if (fill->components == 0 || mask_holds(fill->components, component)) {
                fill_element(&field->desc, fill, element(field, state->after, ghost, component),
                             element(field, state->after, source, component));
            }
        }
    }
}

static void fill_edges(exchange *state, uint32_t part)
{
    for (uint32_t side = 0; side < 6; side++) {
        for (uint32_t i = 0; i < state->plan->fill_count; i++) {
            const halo_plan_fill *fill = &state->plan->fills[i];
            if (fill->field == state->index && (fill->sides >> side & 1) != 0) {
                fill_side(state, fill, side, part);
            }
        }
    }
}

void expect_begin(const halo_plan_desc *plan, const model_field *field, image *contents)
{
    for (uint32_t part = 0; part < field->grid->part_count && plan->poison; part++) {
        const model_part *share = &field->parts[part];

        for (uint64_t rank = 0; rank < range_count(share->stored); rank++) {
            const place ghost = {part, range_point(share->stored, rank)};
            place owner;
            if (field->unstructured ? range_holds(share->owned, ghost.local)
                                    : !is_copy(field, ghost, &owner)) {
                continue;
            }
            for (uint32_t component = 0; component < field->desc.components; component++) {
                memset(element(field, contents, ghost, component), 0xff, field->desc.element_size);
            }
        }
    }
}

static void expect_exchange(const halo_plan_desc *plan, const model_field *field, uint32_t index,
                            image *contents, model_traffic *traffic)
{
    exchange state = {plan, field, index, image_clone(field, contents), contents, traffic};
    for (uint32_t i = 0; i < plan->copy_count; i++) {
        move_copy(&state, &plan->copies[i]);
    }
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        if (plan->copies == NULL) {
            move_ghosts(&state, part);
        }
        fill_edges(&state, part);
    }
    image_free(&state.before);
}

static void expect_redistribution(const model_field *from, const image *source,
                                  const model_field *to, image *target, model_traffic *traffic)
{
    for (uint32_t part = 0; part < to->grid->part_count; part++) {
        for (uint64_t rank = 0; rank < range_count(to->parts[part].stored); rank++) {
            const place here = {part, range_point(to->parts[part].stored, rank)};
            point global;
            place owner;
            if (!owns(to, part, here.local) || !global_point(to, part, here.local, &global) ||
                !find_owner(from, global, &owner.part, &owner.local)) {
                continue;
            }
            for (uint32_t component = 0; component < to->desc.components; component++) {
                memcpy(element(to, target, here, component),
                       element(from, source, owner, component), to->desc.element_size);
                traffic->bytes[owner.part][part] += to->desc.element_size;
            }
        }
    }
}

void expect_end(const halo_plan_desc *plan, const model_field *fields, uint32_t field_count,
                image *contents, model_traffic *traffic)
{
    const uint32_t half = field_count / 2;
    for (uint32_t i = 0; i < field_count; i++) {
        if (!plan->redistribute) {
            expect_exchange(plan, &fields[i], i, &contents[i], traffic);
        } else if (i < half) {
            expect_redistribution(&fields[i], &contents[i], &fields[half + i], &contents[half + i],
                                  traffic);
        }
    }
}
