/* Two pieces of work may change places unless one writes what the other touches. That is the only
 * rule here, and it is applied cell by cell.
 *
 * For each exchange, the pass first goes back from the send. Of each kernel, it moves behind the
 * send the largest box that neither the send nor anything that stays before it depends on. What
 * stays is the shell. A kernel further back keeps a thicker shell, by the reach of those after it,
 * and one that has nothing to do with the exchange moves whole.
 *
 * If that finds no large kernel, the pass goes forward from the receive instead, and in the same
 * way moves before it the cells that need none of the ghosts. */
#include "graph/node.h"

/* Each shell costs launches, so the search stops at several times the work that should hide the
 * exchange, or at a few large kernels. That also keeps the pass linear in a step's length. */
enum {
    MOST_TRIPS = 4,
    MOST_LARGE_NODES = 8,
    MOST_NODES = 64
};

/* Each follows the name of the stage that is to blame. */
static const char scatters[] = "scatters, and so may write any cell. If it writes its own cells "
                               "only, drop `scatters` and give it a `box`";
static const char uncut[] =
    "is `uncut` along an axis that is exchanged. Cut the grid along other axes";
static const char on_other_grid[] = "uses the field of another grid, and so is launched whole";
static const char at_boundary[] = "is a boundary kernel, which may read any cell along its normal. "
                                  "Add it after the exchange";
static const char shares_buffer[] = "takes a HALO_ARG_BUFFERS buffer that another stage uses too. "
                                    "Declare it const wherever it is only read, or make it a field";
static const char shares_points[] = "uses a field that shares points with another. Use one of them";
static const char reduces[] = "keeps its place because of a reduction. Put another kernel between "
                              "the reduction and the exchange";
static const char poisons[] = "poisons ghosts that may still be read. Turn poison off";

/* How far from its cells a node touches a buffer, and who is to blame if that stops a move. */
typedef struct {
    int64_t cells[3];
    hl_obstacle obstacle;
} reach;

static reach unbounded(const hl_stage *stage, const char *reason)
{
    return (reach){{HL_FAR, HL_FAR, HL_FAR}, {stage, reason}};
}

static bool touches(const hl_node *node, const hl_use *use, bool writing)
{
    switch (node->kind) {
    case HL_LAUNCH:
        return writing ? use->writes != HL_NO_WRITE : use->reads;
    case HL_SEND:
        return use->exchange.sent && (!writing || node->stage->footprint->send_writes);
    case HL_RECEIVE:
        return writing ? use->exchange.delivered : use->exchange.sent;
    case HL_FILL:
        return use->exchange.filled_sides != 0;
    default:
        return true;
    }
}

static reach reach_of_exchange(const hl_node *node, bool writing)
{
    const hl_footprint *footprint = node->stage->footprint;
    const char *reason = footprint->peculiarity;
    if (node->kind == HL_SEND) {
        return (reach){
            .obstacle = {node->stage, reason == NULL && footprint->send_writes ? poisons : reason}};
    }
    /* Fills, and the copies within a part, read the block when the ghosts are written. */
    return writing ? (reach){.obstacle = {node->stage, reason}} : unbounded(node->stage, reason);
}

static reach reach_of(const hl_step *step, const hl_node *node, const hl_use *use, bool writing)
{
    const hl_stage *stage = node->stage;
    if (stage->kind == HL_EXCHANGE) {
        return reach_of_exchange(node, writing);
    }
    if (use->field == NULL) {
        const bool is_reduction = step->operands.items[use->buffer].reduction != NULL;
        return unbounded(stage, is_reduction ? reduces : shares_buffer);
    }
    if (&use->field->grid->partition != stage->partition) {
        return unbounded(stage, on_other_grid);
    }
    reach found = {.obstacle.stage = stage};
    if (writing) {
        return stage->facts.scatters ? unbounded(stage, scatters) : found;
    }
    if (node->side != 0 && hl_stage_writes(stage, use->buffer)) {
        found.cells[hl_log2(node->side) / 2] = HL_FAR;
        found.obstacle.reason = at_boundary;
        return found;
    }
    HL_EACH_AXIS (axis) {
        found.cells[axis] = hl_read_reach(step, stage, use, axis);
    }
    return found;
}

static void widen(reach *edge, reach by)
{
    HL_EACH_AXIS (axis) {
        edge->cells[axis] = hl_max(edge->cells[axis], by.cells[axis]);
    }
    if (edge->obstacle.reason == NULL) {
        edge->obstacle = by.obstacle;
    }
}

/* The distance within which the cells of two nodes must keep their order. It blames no stage if
 * they have nothing in common. */
static reach find_edge(const hl_step *step, const hl_node *a, const hl_node *b)
{
    /* All processes must complete their reductions in one order. */
    if (a->kind == HL_REDUCE && b->kind == HL_REDUCE) {
        return unbounded(a->stage, reduces);
    }
    reach edge = {0};
    HL_EACH (const hl_use, by_a, a->stage->uses) {
        HL_EACH (const hl_use, by_b, b->stage->uses) {
            const uint32_t of_a = hl_node_buffer(step, a, by_a);
            const uint32_t of_b = hl_node_buffer(step, b, by_b);
            const bool common = hl_may_share(step, of_a, of_b);
            /* The bits say which of the two write: at least one must. */
            for (int writers = 1; common && writers < 4; writers++) {
                const bool a_writes = (writers & 1) != 0;
                const bool b_writes = (writers & 2) != 0;
                if (touches(a, by_a, a_writes) && touches(b, by_b, b_writes)) {
                    widen(&edge, reach_of(step, a, by_a, a_writes));
                    widen(&edge, reach_of(step, b, by_b, b_writes));
                    if (hl_may_be_shifted(step, of_a, of_b)) {
                        widen(&edge, unbounded(a->stage, shares_points));
                    }
                }
            }
        }
    }
    /* The cells of two grids do not compare. */
    if (edge.obstacle.stage != NULL && a->stage->partition != b->stage->partition) {
        widen(&edge, unbounded(a->stage, NULL));
    }
    return edge;
}

/* Shrinks `box` until it keeps its distance from all of `cells`. */
static void keep_clear(hl_box *box, const hl_cells *cells, const int64_t distance[3])
{
    hl_box slabs[6];
    const size_t count = hl_box_peel(&cells->box, &cells->hole, slabs);
    for (size_t s = 0; s < count; s++) {
        const hl_box near = hl_box_grown(&slabs[s], distance);
        hl_box_avoid(box, &near);
    }
}

typedef struct {
    hl_nodes *nodes;
    const hl_step *step;
    uint64_t hiding; /* the bytes of large launches that have moved, for the present exchange */
    hl_obstacle obstacle; /* the first that stopped a large launch */
} pass;

/* On the part where the node does most. */
static uint64_t hiding_bytes(const hl_step *step, const hl_node *node)
{
    uint64_t most = 0;
    for (uint32_t part = 0; part < step->part_count; part++) {
        const uint64_t bytes = hl_hiding_bytes(step, node, part);
        most = bytes > most ? bytes : most;
    }
    return most;
}

static void note_obstacle(pass *state, const hl_node *node, uint32_t part, hl_obstacle obstacle)
{
    if (state->obstacle.stage == NULL && hl_hiding_bytes(state->step, node, part) > 0) {
        state->obstacle = obstacle;
    }
}

/* Shrinks the boxes of `moved`, a copy of `node`, to the cells that may pass `other`. */
static void keep_order(pass *state, const hl_node *node, hl_node *moved, const hl_node *other)
{
    const reach edge = find_edge(state->step, node, other);
    /* The launches of one stencil run in any order. */
    const bool siblings = other->stage == node->stage && node->kind == HL_LAUNCH && node->side == 0;
    if (siblings || edge.obstacle.stage == NULL) {
        return;
    }
    for (uint32_t part = 0; part < state->step->part_count; part++) {
        hl_box *box = &moved->shares[part].cells.box;
        const hl_cells *theirs = &other->shares[part].cells;
        if (node->kind == HL_LAUNCH) {
            keep_clear(box, theirs, edge.cells);
        } else {
            /* Its box is boundless, so it is the other node that must keep clear. */
            hl_box clear = theirs->box;
            keep_clear(&clear, &node->shares[part].cells, edge.cells);
            if (!hl_box_contains(&clear, &theirs->box)) {
                *box = (hl_box){0};
            }
        }
        if (hl_box_volume(box) == 0) {
            /* With no other reason, it is the moving node that has no interior. */
            note_obstacle(state, node, part,
                          edge.obstacle.reason != NULL ? edge.obstacle
                                                       : (hl_obstacle){node->stage, NULL});
        }
    }
}

/* Leaves in `moved` what is worth moving of a part's free cells, and takes that out of `node`. */
static void split_share(pass *state, hl_node *node, hl_node *moved, uint32_t part)
{
    const hl_kernel_facts *kernel = &node->stage->facts;
    hl_cells *stays = &node->shares[part].cells;
    hl_cells *goes = &moved->shares[part].cells;
    if (hl_box_volume(&goes->box) > 0 && hl_box_contains(&goes->box, &stays->box)) {
        *stays = (hl_cells){0};
        return;
    }
    const char *reason = kernel->scatters ? scatters : NULL;
    hl_box interior = {0};
    if (hl_box_volume(&goes->box) > 0 && hl_box_volume(&stays->hole) == 0) {
        interior = hl_fit_interior(&kernel->shapes[part], &stays->box, &goes->box);
    }
    HL_EACH_AXIS (axis) {
        if (kernel->uncut[axis] && hl_box_volume(&interior) > 0 &&
            hl_box_size(&interior, axis) < hl_box_size(&stays->box, axis)) {
            reason = uncut;
        }
    }
    *goes = (hl_cells){0};
    if (reason == NULL && hl_box_volume(&interior) > 0) {
        goes->box = interior;
    }
    if (hl_hiding_bytes(state->step, moved, part) == 0) {
        note_obstacle(state, node, part, (hl_obstacle){node->stage, reason});
    }
    if (hl_box_volume(&goes->box) == 0) {
        return;
    }
    stays->hole = interior;
    if (node->side == 0 && !node->is_rim) {
        node->phase = "shell";
        moved->phase = "interior";
    }
}

/* Moves what it can of the node at `from` into a new node at `to`. */
static halo_status move_work(pass *state, size_t from, size_t to)
{
    const uint32_t parts = state->step->part_count;
    hl_node *node = state->nodes->items[from];
    HL_TRY(hl_insert_node(state->nodes, to, state->step, node));
    hl_node *moved = state->nodes->items[to];
    memcpy(moved->shares, node->shares, parts * sizeof *node->shares);
    const int towards_node = to <= from ? 1 : -1;
    for (hl_node **other = &state->nodes->items[to] + towards_node; *other != node;
         other += towards_node) {
        keep_order(state, node, moved, *other);
    }
    if (node->kind == HL_LAUNCH) {
        for (uint32_t part = 0; part < parts; part++) {
            split_share(state, node, moved, part);
        }
        state->hiding = hl_add(state->hiding, hiding_bytes(state->step, moved));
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

/* Sends or receives that follow each other, and so travel together. */
typedef struct {
    size_t first, end;
    uint64_t trip; /* as hl_trip_bytes, of the longest; 0 if none has a message */
} exchanges;

static exchanges exchanges_at(const hl_nodes *nodes, size_t first)
{
    exchanges found = {first, first, 0};
    for (; found.end < nodes->count && nodes->items[found.end]->kind == nodes->items[first]->kind;
         found.end++) {
        const hl_stage *stage = nodes->items[found.end]->stage;
        if (stage->footprint->has_messages && hl_trip_bytes(stage) > found.trip) {
            found.trip = hl_trip_bytes(stage);
        }
    }
    return found;
}

static void record_obstacle(pass *state, const exchanges *hidden)
{
    for (size_t n = hidden->first; n < hidden->end; n++) {
        state->nodes->items[n]->obstacle = state->obstacle;
    }
    state->obstacle = (hl_obstacle){0};
}

/* Counts the nodes from `first` on, in `direction`, up to the last large launch before another
 * exchange. Splitting the small ones beyond it would only cost launches. */
static size_t count_candidates(const pass *state, size_t first, int direction)
{
    size_t count = 0;
    size_t large = 0;
    for (size_t n = first, seen = 1;
         n < state->nodes->count && seen <= MOST_NODES && large < MOST_LARGE_NODES &&
         !hl_is_exchange_node(state->nodes->items[n]);
         n += (size_t)direction, seen++) {
        if (hiding_bytes(state->step, state->nodes->items[n]) > 0) {
            count = seen;
            large++;
        }
    }
    return count;
}

/* Moves work from before the sends to behind them. */
static halo_status defer_work(pass *state, const exchanges *sends)
{
    const size_t candidates = count_candidates(state, sends->first - 1, -1);
    state->hiding = 0;
    for (size_t i = 1; i <= candidates && state->hiding < MOST_TRIPS * sends->trip; i++) {
        HL_TRY(move_work(state, sends->first - i, sends->end));
    }
    record_obstacle(state, sends);
    return HALO_OK;
}

/* Moves work from behind the receives to before them, until something hides them. */
static halo_status advance_work(pass *state, exchanges *receives)
{
    const size_t candidates = count_candidates(state, receives->end, 1);
    for (size_t i = 0; i < candidates && receives->trip > 0 && state->hiding == 0; i++) {
        HL_TRY(move_work(state, receives->end + i, receives->first));
        receives->first++;
        receives->end++;
    }
    record_obstacle(state, receives);
    return HALO_OK;
}

halo_status hl_overlap(hl_nodes *nodes, const hl_step *step, uint64_t *hiding)
{
    pass state = {.nodes = nodes, .step = step, .hiding = *hiding};
    for (size_t n = 0; n < nodes->count; n++) {
        if (!hl_is_exchange_node(nodes->items[n])) {
            continue;
        }
        exchanges found = exchanges_at(nodes, n);
        if (nodes->items[n]->kind == HL_SEND) {
            HL_TRY(defer_work(&state, &found));
        } else {
            HL_TRY(advance_work(&state, &found));
        }
        n = found.end - 1;
    }
    hl_drop_idle_nodes(nodes, step);
    *hiding = state.hiding;
    return HALO_OK;
}
