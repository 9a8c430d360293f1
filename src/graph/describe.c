/* A graph in words. */
#include "graph/completions.h"
#include "graph/graph.h"
#include "graph/style.h"

typedef struct {
    const hl_step *step;
    hl_text *text;
    HL_LIST(const hl_node *) cycle; /* the nodes of a round in the middle of a long run */
} writer;

static halo_status write_box(const writer *out, const char *before, const hl_box *box)
{
    HL_TRY(hl_text_append(out->text, "%s", before));
    for (uint32_t axis = 0; axis < out->step->partition->dimensions; axis++) {
        HL_TRY(hl_text_append(out->text, "%s[%" PRId64 ",%" PRId64 ")", axis > 0 ? "x" : "",
                              box->low[axis], box->high[axis]));
    }
    return HALO_OK;
}

static halo_status write_completion(const writer *out, const hl_node *node)
{
    static const char *const kinds[] = {
        [HALO_OP_SUM] = "sum", [HALO_OP_MIN] = "minimum", [HALO_OP_MAX] = "maximum"};
    HL_TRY(hl_text_append(out->text, "  %-9s", node->phase));
    HL_EACH (const hl_use, use, node->stage->uses) {
        HL_TRY(hl_text_append(out->text, "%sa %s from \"%s\"",
                              use > node->stage->uses.items ? ", " : "", kinds[use->contributes],
                              hl_contributor(out->step, node->stage, use)->name));
    }
    return hl_text_append(out->text, "\n");
}

static halo_status write_nodes(writer *out, const hl_nodes *nodes)
{
    HL_EACH (const hl_node, node, *nodes) {
        const hl_cells *cells = &node->shares[0].cells;
        HL_TRY(HL_PUSH(out->cycle, node));
        if (node->kind == HL_REDUCE) {
            HL_TRY(write_completion(out, node));
            continue;
        }
        HL_TRY(hl_text_append(out->text, "  %-9s\"%s\"", node->phase, node->stage->name));
        if (node->kind == HL_LAUNCH && hl_box_volume(&cells->box) == 0) {
            HL_TRY(hl_text_append(out->text, " on other parts"));
        } else if (node->kind == HL_LAUNCH) {
            HL_TRY(write_box(out, " on ", &cells->box));
            HL_TRY(hl_box_volume(&cells->hole) > 0 ? write_box(out, " without ", &cells->hole)
                                                   : HALO_OK);
        }
        HL_TRY(hl_text_append(out->text, "%s\n", node->packs ? ", packing" : ""));
    }
    return HALO_OK;
}

static halo_status write_obstacle(const writer *out, const char *where, hl_obstacle obstacle)
{
    /* Each follows the name of the stage that is to blame. */
    static const char *const reasons[] = {
        [HL_THIN_BLOCK] = "leaves no interior in blocks this thin. Use fewer parts, or cut other "
                          "axes than x",
        [HL_UNCUT] = "is `uncut` along an axis that is exchanged. Cut the grid along other axes",
        [HL_OTHER_GRID] = "uses the field of another grid, and so is launched whole",
        [HL_REVERSED] = "is a reverse exchange, which may touch any point. Put a kernel on other "
                        "fields next to it",
        [HL_LISTED] = "has explicit copies, which may touch any point. Put a kernel on other "
                      "fields next to it",
        [HL_REDISTRIBUTED] =
            "redistributes, and so moves every point. Put a kernel on other fields next to it",
        [HL_POISONED] = "poisons ghosts that may still be read. Turn poison off",
        [HL_SCATTERS] = "scatters, and so may write any cell. If it writes its own cells only, "
                        "drop `scatters` and give it a `box`",
        [HL_NO_RADIUS] = "states no radius, and so may read any cell. Set its `radius`",
        [HL_AT_BOUNDARY] = "is a boundary kernel, which may read any cell along its normal. Add it "
                           "after the exchange",
        [HL_SHARES_MEMORY] = "takes a HALO_ARG_BUFFERS buffer that another stage uses too. Declare "
                             "it const wherever it is only read, or make it a field",
        [HL_REDUCED] = "keeps its place because of a reduction. Put another kernel between the "
                       "reduction and the exchange",
    };
    if (obstacle.cause == HL_NO_KERNEL) {
        return hl_text_append(out->text,
                              "  %s it, no large kernel is free. Add the exchange next to one, or "
                              "join it with the exchange there in one plan.\n",
                              where);
    }
    return hl_text_append(out->text, "  %s it, \"%s\" %s.\n", where, obstacle.stage->name,
                          reasons[obstacle.cause]);
}

/* A send that did not move into the step before has the reason there. */
static hl_obstacle obstacle_before(const hl_graph *graph, const hl_node *send)
{
    HL_EACH (const hl_node, node, graph->onward) {
        if (node->kind == HL_SEND && node->stage == send->stage) {
            return node->obstacle;
        }
    }
    return send->obstacle;
}

/* The first part on which nothing hides between two places in the cycle, or the number of parts. */
static uint32_t find_exposed_part(const writer *out, size_t first, size_t end)
{
    for (uint32_t part = 0; part < out->step->part_count; part++) {
        const hl_box block = hl_stage_block(out->step, out->cycle.items[first]->stage, part);
        bool hidden = hl_box_volume(&block) == 0;
        for (size_t at = first; at < end; at++) {
            const hl_node *node = out->cycle.items[at % out->cycle.count];
            hidden = hidden || (node->hides && hl_box_volume(&node->shares[part].cells.box) > 0);
        }
        if (!hidden) {
            return part;
        }
    }
    return out->step->part_count;
}

static halo_status write_verdict(const writer *out, const hl_graph *graph, size_t at)
{
    const hl_step *step = out->step;
    const hl_node *send = out->cycle.items[at];
    const hl_node *node = send;
    bool hidden = false;
    HL_TRY(hl_text_append(out->text, "Exchange \"%s\"", send->stage->name));
    if (!send->stage->exchange.has_messages) {
        return hl_text_append(out->text, " sends no message, so there is nothing to hide.\n");
    }
    const size_t first = at;
    while (node->kind != HL_RECEIVE || node->stage != send->stage) {
        node = out->cycle.items[++at % out->cycle.count];
        if (node->hides) {
            HL_TRY(hl_text_append(out->text, " %s %s \"%s\"%s", hidden ? "and" : "is hidden behind",
                                  node->phase, node->stage->name,
                                  at >= out->cycle.count ? " of the next step" : ""));
            hidden = true;
        }
    }
    const uint32_t exposed = find_exposed_part(out, first, at);
    if (exposed == step->part_count || step->choice.style != HL_SHELLS) {
        return hl_text_append(out->text, "%s.\n", hidden ? "" : " is not hidden");
    }
    HL_TRY(hidden ? hl_text_append(out->text, ", but not on part %u:\n", step->first_part + exposed)
                  : hl_text_append(out->text, " is not hidden:\n"));
    HL_TRY(write_obstacle(out, "Before", obstacle_before(graph, send)));
    return hidden && node->obstacle.cause == HL_NO_KERNEL
               ? HALO_OK
               : write_obstacle(out, "After", node->obstacle);
}

static halo_status write_graph(writer *out, const hl_graph *graph)
{
    const hl_step *step = out->step;
    const hl_box block = hl_step_block(step, 0);
    HL_TRY(hl_text_append(out->text, "Schedule: %s, since %s.\n",
                          hl_style_names[step->choice.style], step->choice.reason));
    HL_TRY(hl_text_append(out->text, "Part %u", step->first_part));
    HL_TRY(write_box(out, " has the cells ", &block));
    HL_TRY(hl_text_append(out->text, ". The boxes below count from its first.\n"));
    const bool sends_first = graph->uses_onward && !graph->always_onward && !step->deep;
    if (graph->opening.count > 0 || sends_first) {
        HL_TRY(hl_text_append(out->text, step->runs_continue
                                             ? "At the start, and after a field is written:\n"
                                             : "At the start of each run:\n"));
        HL_TRY(write_nodes(out, &graph->opening));
        HL_TRY(sends_first ? write_nodes(out, &graph->leading_sends) : HALO_OK);
    }
    const bool opens_with_messages = out->cycle.count > 0;
    out->cycle.count = 0;
    for (uint32_t phase = 0; phase < step->round_steps; phase++) {
        const bool onward = graph->uses_onward && phase + 1 == step->round_steps;
        HL_TRY(step->deep
                   ? hl_text_append(out->text, "Step %u of %u:\n", phase + 1, step->round_steps)
                   : hl_text_append(out->text, "Each step:\n"));
        HL_TRY(phase == 0 && !graph->uses_onward ? write_nodes(out, &graph->leading_sends)
                                                 : HALO_OK);
        HL_TRY(write_nodes(out, onward ? &graph->onward : &graph->steps[phase]));
    }
    for (size_t at = 0; at < out->cycle.count; at++) {
        HL_TRY(out->cycle.items[at]->kind == HL_SEND ? write_verdict(out, graph, at) : HALO_OK);
    }
    return opens_with_messages && !step->runs_continue
               ? hl_text_append(out->text, "The start of a run may not be hidden. If the runs are "
                                           "short, set `runs_continue`.\n")
               : HALO_OK;
}

halo_status hl_graph_describe(const hl_graph *graph, const hl_step *step, hl_text *text)
{
    writer out = {.step = step, .text = text};
    const halo_status status = write_graph(&out, graph);
    free(out.cycle.items);
    return status;
}
