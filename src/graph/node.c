#include "graph/node.h"

halo_status hl_insert_node(hl_nodes *nodes, size_t index, const hl_step *step, hl_node model)
{
    const size_t uses = model.stage->uses.count;
    HL_TRY(HL_RESERVE(*nodes, nodes->count + 1));
    hl_node *node = &nodes->items[index];
    memmove(node + 1, node, (nodes->count++ - index) * sizeof *node);
    *node = model;
    node->shares = NULL;
    HL_TRY(HL_NEW(node->buffers, uses));
    if (model.buffers != NULL) {
        memcpy(node->buffers, model.buffers, uses * sizeof *node->buffers);
    }
    return HL_NEW(node->shares, step->part_count);
}

static void free_node(hl_node *node)
{
    free(node->buffers);
    free(node->shares);
}

void hl_drop_idle_nodes(hl_nodes *nodes, const hl_step *step)
{
    size_t kept = 0;
    HL_EACH (hl_node, node, *nodes) {
        bool busy = hl_is_exchange_node(node);
        for (uint32_t part = 0; part < step->part_count; part++) {
            busy = busy || hl_box_volume(&node->shares[part].cells.box) > 0;
        }
        if (busy) {
            nodes->items[kept++] = *node;
        } else {
            free_node(node);
        }
    }
    nodes->count = kept;
}

void hl_free_nodes(hl_nodes *nodes)
{
    HL_EACH (hl_node, node, *nodes) {
        free_node(node);
    }
    free(nodes->items);
}
