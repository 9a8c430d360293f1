/* Finding the walls of a block among gaps.
 *
 * Call a point *reached* if it has an owner. Each axis in turn then reaches more: walk outwards
 * from the block's last layer, along every line. A point that is not yet reached, but follows one
 * that is, lies behind a wall, and counts as reached for the later axes. So the ghosts straight
 * beyond a face are that face's, a corner goes to the first axis that gets to it, and a later axis
 * mirrors what an earlier one has filled.
 *
 * Beyond an edge along another axis, a line does as the line at that edge does. Without gaps, that
 * leaves the plain physical ghosts.
 *
 * The walk goes by tiles, not points: the surroundings are cut wherever a block starts or ends. */
#include "geometry/walls.h"

enum {
    UNREACHED,
    OWNED,
    REACHED_ALONG_X /* and so on */
};

typedef HL_LIST(int64_t) cut_list;

typedef struct {
    const hl_partition *partition;
    const hl_stored_block *share;
    hl_box own;          /* the block's points */
    hl_box surroundings; /* its ghosts, and their mirror images */
    hl_box grid;         /* all points, and more along periodic axes */
    hl_part_list neighbours;
    hl_box_list owned; /* the surroundings' points that have an owner */
    cut_list cuts[3];
    hl_box tiles;
    uint8_t *reached; /* per tile */
    hl_wall_list *walls;
} survey;

static hl_box points_of(hl_box cells, const bool staggered[3])
{
    HL_EACH_AXIS (axis) {
        cells.high[axis] += staggered[axis];
    }
    return cells;
}

static halo_status add_owned(survey *state, const hl_box *block)
{
    const hl_partition *partition = state->partition;
    const hl_box *near = &state->surroundings;
    const uint32_t edges = hl_partition_physical_sides(partition, block);
    const hl_box own = points_of(*block, state->share->staggered);
    const hl_box points = hl_open_sides(own, &own, edges);
    const hl_box images = hl_images_within(partition, &points, near);
    for (uint64_t rank = 0; rank < hl_box_volume(&images); rank++) {
        const hl_box image = hl_image_of(partition, &points, &images, rank);
        HL_REQUIRE_LIMIT("copies", state->owned.count + 1, HALO_MAX_COPIES);
        if (hl_box_overlaps(&image, near)) {
            HL_TRY(HL_PUSH(state->owned, hl_box_intersection(&image, near)));
        }
    }
    return HALO_OK;
}

static int compare_cuts(const void *left, const void *right)
{
    HL_ORDER_BY(*(const int64_t *)left, *(const int64_t *)right);
    return 0;
}

static halo_status cut_around(cut_list *cuts, const hl_box *box, int axis)
{
    HL_TRY(HL_PUSH(*cuts, box->low[axis]));
    return HL_PUSH(*cuts, box->high[axis]);
}

static halo_status cut_axis(survey *state, int axis)
{
    cut_list *cuts = &state->cuts[axis];
    const hl_box in_grid = hl_box_intersection(&state->grid, &state->surroundings);
    HL_TRY(cut_around(cuts, &state->surroundings, axis));
    HL_TRY(cut_around(cuts, &state->own, axis));
    HL_TRY(cut_around(cuts, &in_grid, axis));
    HL_EACH (const hl_box, box, state->owned) {
        HL_TRY(cut_around(cuts, box, axis));
    }
    HL_SORT(*cuts, compare_cuts);
    size_t last = 0;
    HL_EACH (const int64_t, cut, *cuts) {
        last += *cut != cuts->items[last];
        cuts->items[last] = *cut;
    }
    cuts->count = last + 1;
    state->tiles.high[axis] = (int64_t)last;
    return HALO_OK;
}

/* The box must start and end at cuts. */
static hl_box tiles_of(const survey *state, const hl_box *box)
{
    hl_box tiles;
    HL_EACH_AXIS (axis) {
        const cut_list *cuts = &state->cuts[axis];
        const int64_t *low =
            bsearch(&box->low[axis], cuts->items, cuts->count, sizeof *low, compare_cuts);
        const int64_t *high =
            bsearch(&box->high[axis], cuts->items, cuts->count, sizeof *high, compare_cuts);
        tiles.low[axis] = low - cuts->items;
        tiles.high[axis] = high - cuts->items;
    }
    return tiles;
}

static halo_status find_owned(survey *state)
{
    const bool *staggered = state->share->staggered;
    const hl_box cells =
        hl_box_grown(&state->surroundings, (int64_t[3]){staggered[0], staggered[1], staggered[2]});
    HL_TRY(hl_partition_find(state->partition, &cells, &state->neighbours));
    HL_EACH (const uint32_t, part, state->neighbours) {
        const hl_box block = hl_partition_block(state->partition, *part);
        HL_TRY(add_owned(state, &block));
    }
    return HALO_OK;
}

static halo_status map_owners(survey *state)
{
    HL_TRY(find_owned(state));
    HL_EACH_AXIS (axis) {
        HL_TRY(cut_axis(state, axis));
    }
    HL_TRY(HL_NEW(state->reached, (size_t)hl_box_volume(&state->tiles)));
    HL_EACH (const hl_box, box, state->owned) {
        const hl_box tiles = tiles_of(state, box);
        for (uint64_t rank = 0; rank < hl_box_volume(&tiles); rank++) {
            int64_t tile[3];
            hl_box_cell(&tiles, rank, tile);
            state->reached[hl_box_rank(&state->tiles, tile)] = OWNED;
        }
    }
    return HALO_OK;
}

/* Makes `box` the union of the two, if that is a box. They must be disjoint. */
static bool absorb(hl_box *box, const hl_box *other)
{
    hl_box both;
    HL_EACH_AXIS (axis) {
        both.low[axis] = hl_min(box->low[axis], other->low[axis]);
        both.high[axis] = hl_max(box->high[axis], other->high[axis]);
    }
    if (hl_box_volume(&both) != hl_box_volume(box) + hl_box_volume(other)) {
        return false;
    }
    *box = both;
    return true;
}

/* Each wall costs a boundary kernel a launch, so those that continue each other are joined. */
static halo_status add_wall(hl_wall_list *walls, const hl_box *stored, hl_wall wall)
{
    wall.ghosts = hl_box_intersection(&wall.ghosts, stored);
    if (hl_box_volume(&wall.ghosts) == 0) {
        return HALO_OK;
    }
    for (size_t i = walls->count; i-- > 0;) {
        const hl_wall *known = &walls->items[i];
        if (known->low == wall.low && known->high == wall.high &&
            absorb(&wall.ghosts, &known->ghosts)) {
            walls->items[i] = walls->items[--walls->count];
            i = walls->count;
        }
    }
    return HL_PUSH(*walls, wall);
}

/* Whether the tile at `index` on a line was reached before that line's axis had its turn. */
static bool is_inside(const survey *state, const int64_t line[3], int axis, int64_t index)
{
    int64_t tile[3] = {line[0], line[1], line[2]};
    tile[axis] = index;
    if (index < 0 || index >= state->tiles.high[axis]) {
        return false;
    }
    const uint8_t reached = state->reached[hl_box_rank(&state->tiles, tile)];
    const int64_t start = state->cuts[axis].items[index];
    return reached != UNREACHED && reached < REACHED_ALONG_X + axis &&
           start >= state->grid.low[axis] && start < state->grid.high[axis];
}

/* `tile` starts as the block's last one on the line. */
static halo_status walk_line(survey *state, int64_t tile[3], int side, bool records)
{
    const int axis = side / 2;
    const int64_t outwards = side % 2 == 0 ? -1 : 1;
    int64_t near = -1; /* the last tile before the wall, and the one furthest behind that */
    int64_t far = -1;
    for (; tile[axis] >= 0 && tile[axis] < state->tiles.high[axis]; tile[axis] += outwards) {
        if (is_inside(state, tile, axis, tile[axis])) {
            for (near = far = tile[axis]; is_inside(state, tile, axis, far - outwards);) {
                far -= outwards;
            }
        } else if (near >= 0) {
            hl_wall wall = {.low = state->cuts[axis].items[hl_min(near, far)],
                            .high = state->cuts[axis].items[hl_max(near, far) + 1]};
            HL_EACH_AXIS (along) {
                wall.ghosts.low[along] = state->cuts[along].items[tile[along]];
                wall.ghosts.high[along] = state->cuts[along].items[tile[along] + 1];
            }
            state->reached[hl_box_rank(&state->tiles, tile)] = (uint8_t)(REACHED_ALONG_X + axis);
            if (records) {
                HL_TRY(add_wall(state->walls, &state->share->stored, wall));
            }
        }
    }
    return HALO_OK;
}

static halo_status walk_sides(survey *state, int last_side)
{
    HL_TRY(map_owners(state));
    const hl_box own = tiles_of(state, &state->own);
    for (int side = 0; side <= last_side; side++) {
        const int axis = side / 2;
        hl_box lines = state->tiles;
        lines.low[axis] = side % 2 == 0 ? own.low[axis] : own.high[axis] - 1;
        lines.high[axis] = lines.low[axis] + 1;
        for (uint64_t rank = 0; rank < hl_box_volume(&lines); rank++) {
            int64_t tile[3];
            hl_box_cell(&lines, rank, tile);
            HL_TRY(walk_line(state, tile, side, side == last_side));
        }
    }
    return HALO_OK;
}

static halo_status find_among_gaps(const hl_partition *partition, const hl_stored_block *share,
                                   int side, hl_wall_list *walls)
{
    survey state = {.partition = partition,
                    .share = share,
                    .own = points_of(share->block, share->staggered),
                    .grid = hl_partition_points(partition, share->staggered),
                    .walls = walls};
    int64_t reach[3];
    HL_EACH_AXIS (axis) {
        reach[axis] = hl_max(state.own.low[axis] - share->stored.low[axis],
                             share->stored.high[axis] - state.own.high[axis]);
        if (partition->periodic[axis]) {
            state.grid.low[axis] = INT64_MIN;
            state.grid.high[axis] = INT64_MAX;
        }
    }
    state.surroundings = hl_box_grown(&state.own, reach);
    const halo_status status = walk_sides(&state, side);
    HL_EACH_AXIS (axis) {
        free(state.cuts[axis].items);
    }
    free(state.neighbours.items);
    free(state.owned.items);
    free(state.reached);
    return status;
}

halo_status hl_find_gap_ghosts(const hl_partition *partition, const hl_stored_block *share,
                               hl_box_list *ghosts)
{
    if (!hl_partition_has_gaps(partition) || hl_box_volume(&share->block) == 0) {
        return HALO_OK;
    }
    HL_TRY(HL_PUSH(*ghosts, share->stored));
    survey state = {.partition = partition, .share = share, .surroundings = share->stored};
    halo_status status = find_owned(&state);
    for (size_t i = 0; i < state.owned.count && status == HALO_OK; i++) {
        status = hl_box_list_subtract(ghosts, &state.owned.items[i]);
    }
    free(state.neighbours.items);
    free(state.owned.items);
    return status;
}

hl_wall hl_edge_wall(const hl_partition *partition, const hl_stored_block *share, int side)
{
    const int axis = side / 2;
    hl_wall wall = {share->stored, 0, partition->size[axis] + share->staggered[axis]};
    if (partition->periodic[axis]) {
        wall.ghosts = (hl_box){0};
    } else if (side % 2 == 0) {
        wall.ghosts.high[axis] = wall.low;
    } else {
        wall.ghosts.low[axis] = wall.high;
    }
    return wall;
}

halo_status hl_find_walls(const hl_partition *partition, const hl_stored_block *share, int side,
                          bool gaps, hl_wall_list *walls)
{
    walls->count = 0;
    if (gaps && hl_partition_has_gaps(partition) && hl_box_volume(&share->block) > 0) {
        return find_among_gaps(partition, share, side, walls);
    }
    return add_wall(walls, &share->stored, hl_edge_wall(partition, share, side));
}
