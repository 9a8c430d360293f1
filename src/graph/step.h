/* A loop's step as plain data: what each stage reads and writes, and where. The rest of this folder
 * works from this alone, so it needs no device. docs/glossary.md defines the terms. */
#ifndef LIBHALO_GRAPH_STEP_H
#define LIBHALO_GRAPH_STEP_H

#include "geometry/walls.h"
#include "graph/shape.h"

/* How an operand shares memory with another. */
typedef enum {
    HL_OWN_MEMORY,
    HL_SAME_BUFFER,
    HL_SAME_POINTS /* and for certain the very points of a field */
} hl_sharing;

/* A name for a buffer: a field, a reduction, or a buffer of the user's own. Swaps pass buffers
 * between names. */
typedef struct {
    const hl_partition *partition; /* NULL unless it is a field */
    bool is_field, is_table, is_reduction;
    hl_sharing sharing;
    bool staggered[3], no_physical_ghosts[3];
    bool has_listed_ghosts; /* as a mesh has, in place of `ghost` */
    int64_t ghost[3][2];
    uint64_t cell_bytes;
} hl_operand;

/* What a stage does with one operand. */
typedef struct {
    uint32_t operand;
    bool writes; /* its owned points, or for a boundary kernel its physical ghosts */
    /* For a kernel: */
    uint32_t arg;
    bool reads, reads_around;
    /* For a reduction: HALO_OP_COPY to read its result, else its kind. Contributions commute, so a
     * kernel counts as reading it either way, and only a completion writes it. */
    halo_op contributes;
    /* For an exchange: */
    uint32_t filled_sides;
    int64_t depth[3][2];
} hl_use;

typedef struct {
    int64_t radius; /* 0 if it was not stated */
    uint32_t sides;
    bool scatters, takes_step, has_box, contributes;
    bool uncut[3];
    int64_t granule[3]; /* 0 stands for 1 */
    hl_box box;         /* in global indices */
    int64_t clearance;  /* hl_clearance of the box; 0 without one */
    hl_shape *shapes;   /* per local part */
} hl_kernel_facts;

typedef struct {
    uint64_t plan; /* a number that tells plans apart */
    bool reverse, explicit_copies, poison, corners;
    bool redistributes;    /* it copies to another grid; that counts as explicit copies too */
    bool physical;         /* it also sends physical ghosts */
    bool has_messages;     /* with an end in this process */
    bool moved_by_kernels; /* the pack and the unpack cross the bus, and nothing else does */
    uint64_t bytes;        /* that a part sends, on average */
    bool slow;             /* one interior is too short to hide it */
    hl_box *unsent;        /* per local part: no message takes a point from here */
} hl_exchange_facts;

typedef enum {
    HL_KERNEL,
    HL_EXCHANGE,
    HL_SWAP,
    HL_COMPLETION /* of reductions; the loop adds these itself */
} hl_stage_kind;

typedef struct {
    hl_stage_kind kind;
    const char *name;
    const hl_partition *partition; /* of the grid that it runs on */
    HL_LIST(hl_use) uses;
    hl_kernel_facts kernel;
    hl_exchange_facts exchange;
    size_t position; /* of a completion: it comes just before this stage */
} hl_stage;

typedef enum {
    HL_SHELLS,
    HL_WHOLE,
    HL_SLABS,
    HL_STYLES
} hl_style;

typedef struct {
    hl_style style;
    const char *reason;
} hl_choice;

/* The exchanges that a loop may plan for itself. */
enum {
    HL_OPENING, /* these two replace the user's under deep halos */
    HL_ROUND,
    HL_OUTER, /* and these two under slabs */
    HL_MIDDLE,
    HL_OWN_EXCHANGES
};

typedef struct {
    const hl_partition *partition; /* of the loop's grid */
    bool has_other_grids;
    uint32_t first_part, part_count; /* of this process */
    bool deep;
    bool trusts_writes;   /* assume that kernels write all their cells */
    uint32_t round_steps; /* 1 unless deep */
    bool no_overlap, runs_continue, strict;
    HL_LIST(hl_operand) operands;
    HL_LIST(hl_stage) stages;
    HL_LIST(hl_stage) completions;
    hl_stage own[HL_OWN_EXCHANGES]; /* one without uses is absent */
    bool on_gpus, parts_share_devices;
    bool stays_on_caller; /* a stage is a function that no other thread may call */
    hl_choice choice;
} hl_step;

void hl_step_free(hl_step *step);

static inline hl_box hl_step_block(const hl_step *step, uint32_t local_part)
{
    return hl_partition_block(step->partition, step->first_part + local_part);
}

static inline hl_box hl_stage_block(const hl_step *step, const hl_stage *stage, uint32_t local_part)
{
    return hl_partition_block(stage->partition, step->first_part + local_part);
}

/* The layers of ghosts along an axis that a kernel covers, if `rim` of them are needed. */
static inline int64_t hl_covered_rim(const hl_stage *kernel, int axis, int64_t rim)
{
    return hl_round_up(rim, hl_max(kernel->kernel.granule[axis], 1));
}

static inline bool hl_is_boundary_kernel(const hl_stage *stage)
{
    return stage->kind == HL_KERNEL && stage->kernel.sides != 0;
}

/* Such an exchange reads only owned points and writes only ghosts. */
static inline bool hl_is_plain(const hl_stage *stage)
{
    return !stage->exchange.reverse && !stage->exchange.explicit_copies && !stage->exchange.poison;
}

bool hl_stage_writes(const hl_stage *stage, uint32_t operand);
bool hl_stage_fills(const hl_stage *stage);

/* Whether any field that the kernel writes is staggered along the axis. */
bool hl_kernel_is_staggered(const hl_step *step, const hl_stage *kernel, int axis);

/* What the buffer that `operand` names on one side of a stage is called on the other side. */
uint32_t hl_name_across(const hl_stage *stage, uint32_t operand);

/* What the buffer that `operand` names just before stage `position` was called when the step
 * began. With the number of stages as `position`, this leads back through a whole step. */
uint32_t hl_name_at_start(const hl_step *step, size_t position, uint32_t operand);

/* Whether the buffer shares memory at least this closely under any name that it ever bears. */
bool hl_shares_memory(const hl_step *step, uint32_t operand, hl_sharing sharing);

/* The cells between a box and the nearest side of its block that has a neighbour. It is 0 if the
 * box lies in several blocks, and the same in every process. */
int64_t hl_clearance(const hl_partition *partition, const hl_box *box);

static inline hl_stored_block hl_operand_share(const hl_step *step, uint32_t operand,
                                               uint32_t local_part)
{
    const hl_operand *field = &step->operands.items[operand];
    return hl_find_stored(field->partition, step->first_part + local_part, field->staggered,
                          field->ghost, field->no_physical_ghosts);
}

#endif
