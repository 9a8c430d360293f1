/* A step written down in a few words, and its graph on the first part of a made-up machine. */
#ifndef HALO_TEST_SKETCH_H
#define HALO_TEST_SKETCH_H

#include "graph/graph.h"
#include "graph/slabs.h"
#include "graph/style.h"
#include "support.h"

enum {
    MOST_STAGES = 12
};

/* Fields, and one buffer of the user's own. */
typedef enum {
    NONE,
    U,
    V,
    W,
    P,
    OWN,
    OPERANDS
} operand;

typedef struct {
    const char *name; /* NULL ends the step */
    hl_stage_kind kind;
    operand a, b;                             /* an exchange takes `a`, a swap both */
    operand around, at_cell, writes, updates; /* a kernel's */
    hl_kernel_facts kernel;
    hl_exchange_facts exchange;
    uint32_t filled_sides;
} sketched_stage;

#define EXCHANGE(field, ...)                                                                       \
    {                                                                                              \
        "x" #field, HL_EXCHANGE, .a = (field), __VA_ARGS__                                         \
    }
#define SWAP(first, second)                                                                        \
    {                                                                                              \
        "swap", HL_SWAP, .a = (first), .b = (second)                                               \
    }
#define STENCIL(name, from, to)                                                                    \
    {                                                                                              \
        name, .around = (from), .writes = (to), .kernel.radius = 1                                 \
    }

typedef struct {
    halo_grid_desc grid; /* with a split */
    int64_t ghost;
    hl_shape shape; /* of all kernels */
    hl_style style; /* HL_STYLES leaves it to the model */
    uint32_t round_steps;
    bool no_overlap;
    operand aliased; /* its points have a second name */
    sketched_stage stages[MOST_STAGES];
} sketch;

typedef struct {
    hl_partition partition;
    hl_step step;
    hl_validity validity;
    hl_graph graph;
} compiled;

/* Free the result even if this fails. */
halo_status compile_sketch(compiled *result, const sketch *plan);
void free_compiled(compiled *result);

/* The cells of the first block that no neighbour needs, in its local coordinates. */
hl_box unsent_cells(const hl_partition *partition, int64_t depth);

#endif
