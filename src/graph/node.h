/* Nodes: the units of work that a loop enqueues, and the cells that each covers on each part. */
#ifndef LIBHALO_GRAPH_NODE_H
#define LIBHALO_GRAPH_NODE_H

#include "graph/step.h"

/* Beyond any grid, yet a few of them still add up without overflow. */
#define HL_FAR (INT64_C(1) << 61)

typedef enum {
    HL_LAUNCH,  /* a user's kernel */
    HL_SEND,    /* pack, and start the transfer */
    HL_RECEIVE, /* wait for the transfer, unpack and fill */
    HL_FILL,    /* an exchange's fills alone */
    HL_REDUCE   /* a completion */
} hl_node_kind;

/* Why a kernel cannot run while an exchange is under way. */
typedef enum {
    HL_NO_KERNEL,
    HL_THIN_BLOCK,
    HL_UNCUT,
    HL_REVERSED,
    HL_LISTED,
    HL_REDISTRIBUTED,
    HL_POISONED,
    HL_SCATTERS,
    HL_NO_RADIUS,
    HL_AT_BOUNDARY,
    HL_OTHER_GRID,
    HL_SHARES_MEMORY,
    HL_REDUCED
} hl_cause;

typedef struct {
    hl_cause cause;
    const hl_stage *stage; /* the one to change */
} hl_obstacle;

typedef struct {
    hl_cells cells; /* in local coordinates */
    /* For points beside a gap: which staggerings have a point here that the part owns, as bits
     * numbered by hl_staggering. Elsewhere 0. */
    uint32_t gap_owners;
} hl_share;

typedef struct {
    hl_node_kind kind;
    const hl_stage *stage;
    const char *phase;    /* what traces and descriptions call it */
    uint32_t side;        /* the bit of a boundary kernel's side, or 0 */
    uint32_t *buffers;    /* per use of the stage: its name at the start of the node's step */
    hl_share *shares;     /* per local part */
    bool packs;           /* this launch also fills the messages of the send that follows it */
    bool is_rim;          /* of a kernel that contributes, which here it must not */
    bool hides;           /* it is a large launch that was moved to hide an exchange */
    hl_obstacle obstacle; /* for a send or receive, if no kernel could move past it */
} hl_node;

/* Nodes in the order in which they are enqueued. The list owns what they point to. */
typedef HL_LIST(hl_node) hl_nodes;

/* Inserts a copy of `model`, which may lie in the list. Its shares start empty. */
halo_status hl_insert_node(hl_nodes *nodes, size_t index, const hl_step *step, hl_node model);

/* Drops the launches and fills that cover nothing on any part. */
void hl_drop_idle_nodes(hl_nodes *nodes, const hl_step *step);
void hl_free_nodes(hl_nodes *nodes);

static inline uint32_t hl_staggering(const bool staggered[3])
{
    return (uint32_t)(staggered[0] + 2 * staggered[1] + 4 * staggered[2]);
}

static inline bool hl_is_exchange_node(const hl_node *node)
{
    return node->kind == HL_SEND || node->kind == HL_RECEIVE;
}

#endif
