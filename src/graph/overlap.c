/* Two pieces of work may change places unless one writes what the other touches. That is the only
 * rule here, and it is applied cell by cell.
 *
 * For each exchange, the pass first goes back from the send. Of each kernel, it moves behind the
 * send the largest box that neither the send nor anything that stays before it depends on. What
 * stays is the shell. A kernel further back keeps a thicker shell, by the radius of those after it,
 * and one that has nothing to do with the exchange moves whole.
 *
 * If that finds no large kernel, the pass goes forward from the receive instead, and in the same
 * way moves before it the cells that need none of the ghosts. */
#include "graph/overlap.h"

/* How far from its cells a node touches a buffer, and why if there is no bound. */
typedef struct {
    int64_t cells[3];
    hl_obstacle obstacle;
} reach;

static reach unbounded(hl_cause cause, const hl_stage *stage)
{
    return (reach){{HL_FAR, HL_FAR, HL_FAR}, {cause, stage}};
}

static bool touches(const hl_node *node, const hl_use *use, bool writing)
{
    if (node->stage->exchange.redistributes) {
        return use->writes ? writing && node->kind == HL_RECEIVE : !writing;
    }
    switch (node->kind) {
    case HL_LAUNCH:
        return writing ? use->writes : use->reads;
    case HL_SEND:
        return !writing || node->stage->exchange.poison;
    case HL_FILL:
        return use->filled_sides != 0;
    default:
        return true;
    }
}

static reach reach_of_exchange(const hl_node *node, bool writing)
{
    const hl_exchange_facts *exchange = &node->stage->exchange;
    const hl_cause cause = exchange->reverse                           ? HL_REVERSED
                           : exchange->redistributes                   ? HL_REDISTRIBUTED
                           : exchange->explicit_copies                 ? HL_LISTED
                           : exchange->poison && node->kind == HL_SEND ? HL_POISONED
                                                                       : HL_THIN_BLOCK;
    /* Fills, and the copies within a part, read the block when the ghosts are written. */
    return node->kind != HL_SEND && !writing ? unbounded(cause, node->stage)
                                             : (reach){.obstacle = {cause, node->stage}};
}

static reach reach_of(const hl_step *step, const hl_node *node, const hl_use *use, bool writing)
{
    const hl_stage *stage = node->stage;
    const int64_t radius = stage->kernel.radius;
    if (node->kind != HL_LAUNCH) {
        return reach_of_exchange(node, writing);
    }
    if (!step->operands.items[use->operand].is_field) {
        return unbounded(
            step->operands.items[use->operand].is_reduction ? HL_REDUCED : HL_SHARES_MEMORY, stage);
    }
    if (step->operands.items[use->operand].partition != stage->partition) {
        return unbounded(HL_OTHER_GRID, stage);
    }
    if (writing && stage->kernel.scatters) {
        return unbounded(HL_SCATTERS, stage);
    }
    reach found = {.obstacle = {HL_THIN_BLOCK, stage}};
    const bool reads_inwards = !writing && node->side != 0 && hl_stage_writes(stage, use->operand);
    if (reads_inwards) {
        found.cells[hl_log2(node->side) / 2] = HL_FAR;
        found.obstacle.cause = HL_AT_BOUNDARY;
    } else if (!writing && use->reads_around) {
        found = radius > 0 ? (reach){{radius, radius, radius}, found.obstacle}
                           : unbounded(HL_NO_RADIUS, stage);
    }
    return found;
}

static void widen(reach *edge, const reach *by)
{
    HL_EACH_AXIS (axis) {
        edge->cells[axis] = hl_max(edge->cells[axis], by->cells[axis]);
    }
    if (by->obstacle.cause > edge->obstacle.cause) {
        edge->obstacle = by->obstacle;
    }
}

/* Tells whether the graph has an edge between two nodes. If so, `edge` becomes the distance within
 * which their cells must keep their order. */
static bool find_edge(const hl_step *step, const hl_node *a, const hl_node *b, reach *edge)
{
    /* All processes must complete their reductions in one order. */
    *edge =
        a->kind == HL_REDUCE && b->kind == HL_REDUCE ? unbounded(HL_REDUCED, a->stage) : (reach){0};
    for (size_t i = 0; i < a->stage->uses.count; i++) {
        for (size_t j = 0; j < b->stage->uses.count; j++) {
            const bool same_memory = a->buffers[i] == b->buffers[j] ||
                                     (hl_shares_memory(step, a->buffers[i], HL_SAME_BUFFER) &&
                                      hl_shares_memory(step, b->buffers[j], HL_SAME_BUFFER));
            /* The bits say which of the two write: at least one must. */
            for (int writers = 1; same_memory && writers < 4; writers++) {
                const hl_use *uses[] = {&a->stage->uses.items[i], &b->stage->uses.items[j]};
                const bool writing[] = {(writers & 1) != 0, (writers & 2) != 0};
                if (touches(a, uses[0], writing[0]) && touches(b, uses[1], writing[1])) {
                    const reach reaches[] = {reach_of(step, a, uses[0], writing[0]),
                                             reach_of(step, b, uses[1], writing[1])};
                    widen(edge, &reaches[0]);
                    widen(edge, &reaches[1]);
                }
            }
        }
    }
    /* The cells of two grids do not compare. */
    if (edge->obstacle.cause != HL_NO_KERNEL && a->stage->partition != b->stage->partition) {
        const reach anywhere = unbounded(HL_THIN_BLOCK, a->stage);
        widen(edge, &anywhere);
    }
    return edge->obstacle.cause != HL_NO_KERNEL;
}

/* Shrinks `box` until it keeps its distance from all of `cells`. */
static void keep_clear(hl_box *box, const hl_cells *cells, const int64_t distance[3])
{
    const bool has_hole = hl_box_volume(&cells->hole) > 0;
    for (int side = has_hole ? 5 : 0; side >= 0; side--) {
        hl_box slab = cells->box;
        if (has_hole && side % 2 == 0) {
            slab.high[side / 2] = cells->hole.low[side / 2];
        } else if (has_hole) {
            slab.low[side / 2] = cells->hole.high[side / 2];
        }
        if (hl_box_volume(&slab) > 0) {
            HL_EACH_AXIS (axis) {
                slab.low[axis] -= distance[axis];
                slab.high[axis] += distance[axis];
            }
            hl_box_avoid(box, &slab);
        }
    }
}

typedef struct {
    hl_nodes *nodes;
    const hl_step *step;
    bool hidden;          /* a large kernel has moved */
    hl_obstacle obstacle; /* the first that stopped a large kernel */
} pass;

/* A kernel is large on a part if it covers a quarter of the block, and so can hide a transfer. */
static bool is_large(const hl_step *step, const hl_node *node, uint32_t part)
{
    const hl_box block = hl_stage_block(step, node->stage, part);
    const hl_cells *cells = &node->shares[part].cells;
    return node->kind == HL_LAUNCH && node->side == 0 && hl_box_volume(&cells->hole) == 0 &&
           hl_box_volume(&block) > 0 && 4 * hl_box_volume(&cells->box) >= hl_box_volume(&block);
}

static void note_obstacle(pass *state, const hl_node *node, uint32_t part, hl_obstacle obstacle)
{
    if (state->obstacle.cause == HL_NO_KERNEL && is_large(state->step, node, part)) {
        state->obstacle = obstacle;
    }
}

/* Sets the boxes of `moved` to the cells of `node` that may pass all the nodes between the two. */
static void find_free_cells(pass *state, const hl_node *node, hl_node *moved)
{
    const hl_step *step = state->step;
    for (uint32_t part = 0; part < step->part_count; part++) {
        moved->shares[part] = node->shares[part];
    }
    const int towards_node = moved < node ? 1 : -1;
    for (const hl_node *other = moved + towards_node; other != node; other += towards_node) {
        /* The launches of one stencil run in any order. */
        const bool siblings =
            other->stage == node->stage && node->kind == HL_LAUNCH && node->side == 0;
        reach edge;
        if (siblings || !find_edge(step, node, other, &edge)) {
            continue;
        }
        for (uint32_t part = 0; part < step->part_count; part++) {
            hl_box *box = &moved->shares[part].cells.box;
            if (node->kind != HL_LAUNCH) {
                /* Its box is boundless, so it is the other node that must keep clear. */
                hl_box others = other->shares[part].cells.box;
                keep_clear(&others, &node->shares[part].cells, edge.cells);
                *box =
                    hl_box_contains(&others, &other->shares[part].cells.box) ? *box : (hl_box){0};
            } else {
                keep_clear(box, &other->shares[part].cells, edge.cells);
            }
            if (hl_box_volume(box) == 0) {
                note_obstacle(state, node, part, edge.obstacle);
            }
        }
    }
}

/* Leaves in `moved` what is worth moving of a part's free cells, and takes that out of `node`. */
static void split_share(pass *state, hl_node *node, hl_node *moved, uint32_t part)
{
    const hl_kernel_facts *kernel = &node->stage->kernel;
    hl_cells *stays = &node->shares[part].cells;
    hl_cells *goes = &moved->shares[part].cells;
    const bool large = is_large(state->step, node, part);
    if (hl_box_volume(&goes->box) > 0 && hl_box_contains(&goes->box, &stays->box)) {
        *stays = (hl_cells){0};
        moved->hides = moved->hides || large;
        return;
    }
    const bool splits = !kernel->scatters && hl_box_volume(&stays->hole) == 0;
    const hl_box interior = splits && hl_box_volume(&goes->box) > 0
                                ? hl_fit_interior(&kernel->shapes[part], &stays->box, &goes->box)
                                : (hl_box){0};
    hl_cause cause = hl_box_volume(&interior) > 0 ? HL_NO_KERNEL
                     : kernel->scatters           ? HL_SCATTERS
                                                  : HL_THIN_BLOCK;
    HL_EACH_AXIS (axis) {
        const bool is_cut = hl_box_size(&interior, axis) < hl_box_size(&stays->box, axis);
        cause = cause == HL_NO_KERNEL && is_cut && kernel->uncut[axis] ? HL_UNCUT : cause;
    }
    if (cause != HL_NO_KERNEL) {
        note_obstacle(state, node, part, (hl_obstacle){cause, node->stage});
        *goes = (hl_cells){0};
        return;
    }
    stays->hole = goes->box = interior;
    moved->hides = moved->hides || large;
    if (node->side == 0 && !node->is_rim) {
        node->phase = "shell";
        moved->phase = "interior";
    }
}

/* Moves what it can of the node at `from` into a new node at `to`. */
static halo_status move_work(pass *state, size_t from, size_t to)
{
    const uint32_t parts = state->step->part_count;
    HL_TRY(hl_insert_node(state->nodes, to, state->step, state->nodes->items[from]));
    hl_node *node = &state->nodes->items[from + (to <= from)];
    hl_node *moved = &state->nodes->items[to];
    moved->hides = false;
    find_free_cells(state, node, moved);
    if (node->kind == HL_LAUNCH) {
        for (uint32_t part = 0; part < parts; part++) {
            split_share(state, node, moved, part);
        }
        state->hidden = state->hidden || moved->hides;
        return HALO_OK;
    }
    /* A fill or a completion is enqueued on all parts at once, so it moves on all or none. */
    bool is_free = true;
    for (uint32_t part = 0; part < parts; part++) {
        is_free = is_free && hl_box_volume(&moved->shares[part].cells.box) > 0;
    }
    memset((is_free ? node : moved)->shares, 0, parts * sizeof *node->shares);
    return HALO_OK;
}

/* The end of the run of nodes of this kind that starts at `first`. */
static size_t end_of_run(const hl_nodes *nodes, size_t first, hl_node_kind kind)
{
    while (first < nodes->count && nodes->items[first].kind == kind) {
        first++;
    }
    return first;
}

static void record_obstacle(pass *state, size_t first, size_t end)
{
    for (size_t n = first; n < end; n++) {
        state->nodes->items[n].obstacle = state->obstacle;
    }
    state->obstacle = (hl_obstacle){0};
}

static bool any_messages(const hl_nodes *nodes, size_t first, size_t end)
{
    while (first < end && !nodes->items[first].stage->exchange.has_messages) {
        first++;
    }
    return first < end;
}

/* Counts the nodes from `first` on, in `direction`, up to the last large launch before another
 * exchange. Splitting the small ones beyond it would only cost launches. */
static size_t count_candidates(const pass *state, size_t first, int direction)
{
    size_t count = 0;
    for (size_t n = first, seen = 1;
         n < state->nodes->count && !hl_is_exchange_node(&state->nodes->items[n]);
         n += (size_t)direction, seen++) {
        for (uint32_t part = 0; part < state->step->part_count; part++) {
            count = is_large(state->step, &state->nodes->items[n], part) ? seen : count;
        }
    }
    return count;
}

/* Moves work from before the sends at `first` to behind them. */
static halo_status defer_work(pass *state, size_t first)
{
    const size_t end = end_of_run(state->nodes, first, HL_SEND);
    state->hidden = !any_messages(state->nodes, first, end);
    const size_t candidates = first > 0 ? count_candidates(state, first - 1, -1) : 0;
    for (size_t i = 1; i <= candidates; i++) {
        HL_TRY(move_work(state, first - i, end));
    }
    record_obstacle(state, first, end);
    return HALO_OK;
}

/* Moves work from behind the receives at `*first` to before them, until they are hidden. */
static halo_status advance_work(pass *state, size_t *first)
{
    const hl_nodes *nodes = state->nodes;
    const size_t count = end_of_run(nodes, *first, HL_RECEIVE) - *first;
    state->hidden = state->hidden || !any_messages(nodes, *first, *first + count);
    const size_t candidates = count_candidates(state, *first + count, 1);
    for (size_t i = 0; i < candidates && !state->hidden; i++, ++*first) {
        HL_TRY(move_work(state, *first + count + i, *first));
    }
    record_obstacle(state, *first, *first + count);
    return HALO_OK;
}

halo_status hl_overlap(hl_nodes *nodes, const hl_step *step, bool start_is_hidden,
                       bool *end_is_hidden)
{
    pass state = {.nodes = nodes, .step = step, .hidden = start_is_hidden};
    for (size_t n = 0; n < nodes->count;) {
        const hl_node_kind kind = nodes->items[n].kind;
        HL_TRY(kind == HL_SEND ? defer_work(&state, n) : HALO_OK);
        HL_TRY(kind == HL_RECEIVE ? advance_work(&state, &n) : HALO_OK);
        n = end_of_run(nodes, n, kind);
    }
    hl_drop_idle_nodes(nodes, step);
    *end_is_hidden = state.hidden;
    return HALO_OK;
}
