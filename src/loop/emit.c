/* Giving each launch of a graph its launcher. */
#include "loop/loop.h"

/* Pieces suit a GPU's groups, and errands take barriers, which on a CPU cost more than a launch. */
static bool suits_pieces(const halo_loop *loop, const hl_stage *group)
{
    return group->facts.shapes->generated && group->facts.keeps_to_its_cells &&
           (loop->step.on_gpus || loop->compiled->setting.of[HL_TILING] == HL_GIVEN_TILE);
}

/* A replayed launch has no event of its own for a transfer to wait on, and `no_overlap` asks for
 * plain launches. */
static bool can_run_errands(const halo_loop *loop, const hl_stage *group)
{
    return suits_pieces(loop, group) && !loop->options.replay && !loop->options.no_overlap &&
           !hl_partition_has_gaps(group->partition);
}

/* Whether on some part it has slabs normal to several axes, which would each take a launch. */
static bool turns_corners(const hl_step *step, const hl_node *launch)
{
    bool any = false;
    for (const hl_share *share = launch->shares; share < launch->shares + step->part_count;
         share++) {
        int axes = 0;
        HL_EACH_AXIS (axis) {
            axes += hl_box_size(&share->cells.hole, axis) < hl_box_size(&share->cells.box, axis);
        }
        any = any || (axes > 1 && hl_box_volume(&share->cells.hole) > 0);
    }
    return any;
}

static bool same_exchange(const hl_node *a, const hl_node *b)
{
    if (a == NULL || b == NULL) {
        return a == b;
    }
    return a->stage == b->stage && a->steps_ahead == b->steps_ahead;
}

static halo_status find_launcher(const halo_loop *loop, hl_node *launch, hl_launcher wanted)
{
    hl_compiled *compiled = loop->compiled;
    for (size_t k = compiled->launchers.count; k-- > 0;) {
        const hl_launcher *known = launch->launcher = compiled->launchers.items[k];
        if (known->group == wanted.group && known->in_pieces == wanted.in_pieces &&
            same_exchange(known->exchanges[HL_UNPACKING], wanted.exchanges[HL_UNPACKING]) &&
            same_exchange(known->exchanges[HL_PACKING], wanted.exchanges[HL_PACKING])) {
            return HALO_OK;
        }
    }
    HL_TRY(HL_RESERVE(compiled->launchers, compiled->launchers.count + 1));
    HL_TRY(HL_NEW(launch->launcher, 1));
    compiled->launchers.items[compiled->launchers.count++] = launch->launcher;
    *launch->launcher = wanted;
    return hl_launcher_init(launch->launcher, &loop->step);
}

static void drop_last_launcher(const halo_loop *loop)
{
    hl_launcher *last = loop->compiled->launchers.items[--loop->compiled->launchers.count];
    hl_launcher_free(last, &loop->step);
    free(last);
}

/* The node next to a launch, if the launch is to run that errand for it. */
static hl_node *find_errand(const halo_loop *loop, const hl_nodes *nodes, size_t n,
                            hl_errand errand)
{
    const hl_node *launch = nodes->items[n];
    const size_t next = errand == HL_UNPACKING ? n - 1 : n + 1;
    const bool runs = next < nodes->count && can_run_errands(loop, launch->stage) &&
                      hl_can_run_errand(&loop->step, errand, launch, nodes->items[next]);
    return runs ? nodes->items[next] : NULL;
}

static halo_status emit_launch(const halo_loop *loop, const hl_nodes *nodes, size_t n)
{
    hl_node *const *node = &nodes->items[n];
    hl_node *receive = find_errand(loop, nodes, n, HL_UNPACKING);
    hl_node *send = find_errand(loop, nodes, n, HL_PACKING);
    const bool in_pieces =
        receive != NULL || send != NULL ||
        (suits_pieces(loop, (*node)->stage) && turns_corners(&loop->step, *node));
    halo_status status = find_launcher(
        loop, *node, (hl_launcher){(*node)->stage, {receive, send}, .in_pieces = in_pieces});
    /* Pieces and errands may take more parameters than the device allows. */
    if (status == HALO_ERROR_BUILD && in_pieces) {
        drop_last_launcher(loop);
        return find_launcher(loop, *node, (hl_launcher){.group = (*node)->stage});
    }
    if (receive != NULL) {
        (*node)->unpacks = receive->is_delegated = true;
    }
    if (send != NULL) {
        (*node)->packs = send->is_delegated = true;
    }
    return status;
}

static bool needs_entry(const hl_stage *group)
{
    bool any = false;
    HL_EACH (hl_stage *const, member, group->members) {
        any |= (*member)->facts.needs_entry && (*member)->kernel->work_group[0] == 0;
    }
    return any;
}

static halo_status emit_list(const halo_loop *loop, const hl_nodes *nodes, const hl_stage **refused)
{
    for (size_t n = 0; n < nodes->count; n++) {
        hl_node *node = nodes->items[n];
        if (node->kind != HL_LAUNCH || node->stage->facts.is_function) {
            continue;
        }
        const halo_status status = emit_launch(loop, nodes, n);
        if (status == HALO_ERROR_BUILD && node->stage->facts.shapes->generated &&
            !needs_entry(node->stage)) {
            *refused = node->stage;
        }
        HL_TRY(status);
    }
    return HALO_OK;
}

static halo_status emit(const halo_loop *loop, hl_setting setting, const hl_stage **refused)
{
    hl_graph *graph = &loop->compiled->graph;
    HL_TRY(hl_graph_build(graph, &loop->compiled->schedule, setting.of[HL_STYLE],
                          setting.of[HL_TILING]));
    for (uint32_t list = HL_LAST; list < graph->list_count; list++) {
        HL_TRY(emit_list(loop, &graph->lists[list].nodes, refused));
    }
    return HALO_OK;
}

/* The user's macros, say, may not agree with a generated kernel. Those kernels run as they are. */
halo_status hl_make_graph(const halo_loop *loop, hl_setting setting)
{
    for (;;) {
        const hl_stage *refused = NULL;
        hl_drop_graph(loop);
        const halo_status status = emit(loop, setting, &refused);
        if (refused == NULL) {
            return status;
        }
        HL_EACH (hl_stage *const, member, refused->members) {
            (*member)->facts.freedom = HL_OWN_LAUNCH;
        }
    }
}

void hl_drop_graph(const halo_loop *loop)
{
    hl_compiled *compiled = loop->compiled;
    for (uint32_t part = 0; part < loop->step.part_count; part++) {
        hl_replay_forget(loop->parts[part].replay);
    }
    while (compiled->launchers.count > 0) {
        drop_last_launcher(loop);
    }
    hl_graph_free(&compiled->graph);
}
