/* A loop's step: its stages, and what each reads and writes. halo_loop_add_* fills it, and the
 * passes of this folder only read it. docs/glossary.md defines the terms. */
#ifndef LIBHALO_GRAPH_STEP_H
#define LIBHALO_GRAPH_STEP_H

#include "graph/shape.h"
#include "plan/footprint.h"

/* How an operand shares memory with another. */
typedef enum {
    HL_OWN_MEMORY,
    HL_SAME_BUFFER,
    HL_SAME_POINTS /* and some of the very points of a field */
} hl_sharing;

/* A field, a reduction, or a buffer of the user's own.
 *
 * Swaps pass buffers between fields, so the passes speak of *buffers*: buffer 3 is the one that
 * operand 3 holds when the step begins. After `swap(u, v)`, a kernel that names `u` thus uses
 * buffer v, and in the next step that same memory is buffer u. */
typedef struct {
    halo_field *field;
    halo_reduction *reduction;
    const cl_mem *memory; /* per local part, unless it is a field */
    bool is_table;
    bool is_read;    /* for a reduction: a kernel takes its result */
    uint32_t holds;  /* the buffer that it has after the swaps so far */
    uint32_t holder; /* the operand that has its buffer by then */
    uint32_t family; /* the first of the operands that swaps connect it with */
    bool is_swapped;
    hl_sharing sharing;
    /* For a field, what the loop has learnt between its runs: */
    uint64_t known_refreshes;
    bool has_own_copies;
    bool gets_copies; /* in its family's ghosts, which a reverse sum here must not take */
} hl_operand;

static inline const cl_mem *hl_memory_of(const hl_operand *operand)
{
    return operand->field != NULL ? operand->field->buffers : operand->memory;
}

/* What a kernel needs of a field's ghosts. */
typedef enum {
    HL_NO_GHOSTS,
    HL_GHOSTS_AS_THEY_ARE, /* from the last exchange, whatever was written since */
    HL_FRESH_GHOSTS
} hl_ghost_need;

/* What a stencil's offsets show of how it reads a field. */
typedef struct {
    bool known;
    bool corners;        /* it leaves its own cells along several axes at once */
    int64_t reach[3];    /* from its cell, either way */
    int64_t depth[3][2]; /* the layers of ghosts that it meets */
} hl_offsets;

/* How surely a stage writes a buffer, from least to most. */
typedef enum {
    HL_NO_WRITE,
    HL_POSSIBLE_WRITE, /* it is declared as read, but its pointer is not const */
    HL_DECLARED_WRITE,
    HL_COMPLETE_WRITE /* no old value is left in the cells that the kernel covers */
} hl_writing;

/* What a stage does with one buffer. */
typedef struct {
    uint32_t buffer;
    halo_field *field; /* by which the stage names it; NULL if it is no field */
    bool reads;
    hl_writing writes; /* owned points, or for a boundary kernel the ghosts behind a wall */

    /* For a kernel: */
    uint32_t arg;
    hl_ghost_need ghosts;
    bool reads_around;
    hl_offsets offsets;
    bool covered; /* the kernel runs on its points */
    /* For a reduction: HALO_OP_COPY to read its result, else its kind. Contributions commute, so a
     * kernel counts as reading it either way, and only a completion writes it. */
    halo_op contributes;
    const char *contributor; /* for a completion: the name of the last kernel that contributes */

    hl_field_footprint exchange;
} hl_use;

/* What a generated kernel may do with the user's. Each allows what those before it do. */
typedef enum {
    HL_OWN_LAUNCH, /* nothing: it is a function, or its work-items cooperate */
    HL_ONE_CALL,   /* call it once per work-item */
    HL_ANY_TILE,   /* call it for a tile of cells */
    HL_ANY_GROUP   /* call others in between */
} hl_freedom;

/* One of a kernel's points, in local coordinates. Those of one cell follow each other. */
typedef struct {
    int64_t cell[3];
    uint32_t place;                  /* in the user's list */
    uint16_t is_repeat, is_repeated; /* the one before has the same cell; the one after has */
} hl_listed_point;

typedef HL_LIST(hl_listed_point) hl_listed_points;

typedef struct {
    int64_t radius; /* 0 if it was not stated */
    uint32_t sides;
    bool scatters, has_box, contributes, is_function;
    bool staggered[3]; /* it covers points, not cells, along these axes */
    bool in_layers;    /* with `sides`: a layer of ghosts may read those before it */
    bool uncut[3];
    int64_t granule[3];             /* 0 stands for 1 */
    int64_t granule_origin[3];      /* a global index at which a granule starts */
    bool pads;                      /* its last granule may reach beyond the box */
    bool indexes_whole_arrays;      /* so it has no index for a ghost beyond the grid's edge */
    int64_t rim_without_ids[3];     /* the narrowest that would start below id 0; 0 if none */
    const hl_listed_points *points; /* per local part, or NULL; the box is then one around them */
    uint64_t points_hash;
    hl_box box;       /* in global indices */
    uint64_t cells;   /* that it covers on the busiest part, roughly */
    hl_shape *shapes; /* per local part */

    hl_freedom freedom;
    bool keeps_to_its_cells; /* each work-item writes its own, and none behind a wall */
    bool needs_entry;        /* it cannot run as it is, say for want of a test of `cell.count` */
    bool is_single;    /* a single-device kernel, which takes a build of its own in any case */
    bool stays_kernel; /* when a generated one calls it, so it takes no pointer to a register */
    bool branches;     /* a single-device kernel that may take other paths in neighbouring cells */
    uint64_t program;  /* the same for kernels of one form, source and options */
    size_t value_bytes;
} hl_kernel_facts;

typedef enum {
    HL_KERNEL,
    HL_EXCHANGE,
    HL_COMPLETION
} hl_stage_kind;

/* What an exchange that the loop has derived is for. */
typedef enum {
    HL_REFRESHING,
    HL_CLEARING, /* it only sets ghosts to 0 */
    HL_CONSTANT, /* it brings, once a run, ghosts of fields that the step never writes */
    HL_DEEP_HALOS
} hl_purpose;

typedef HL_LIST(struct hl_stage *) hl_stages;

typedef struct hl_stage {
    hl_stage_kind kind;
    const char *name;
    const hl_partition *partition; /* of the grid that it runs on */
    HL_LIST(hl_use) uses;
    hl_kernel_facts facts;
    const hl_footprint *footprint;
    bool derived; /* the user has not added it */
    hl_purpose purpose;
    hl_stages members; /* of a group: see group.h */
    hl_text own_name;  /* likewise */

    /* What the executor runs, one for each kind. The passes never look inside. */
    struct hl_user_kernel *kernel;
    halo_plan *plan;
    struct hl_relay *relay;
} hl_stage;

typedef struct {
    uint32_t a, b;
} hl_pair;

typedef struct {
    const hl_partition *partition;   /* of the loop's grid */
    uint32_t first_part, part_count; /* of this process */
    bool on_gpus, parts_share_devices, sums_in_registers;
    int64_t tile[3];         /* for HL_GIVEN_TILE */
    uint32_t exchange_every; /* at least 1 */
    HL_LIST(hl_operand) operands;
    hl_stages stages;
    HL_LIST(hl_pair) swaps;
    HL_LIST(hl_pair) aliases; /* families that hold some of the same points, the lower first */
} hl_step;

/* Finds the operand that stands for the same field or reduction as `wanted`, or else adds it. */
halo_status hl_find_operand(hl_step *step, hl_operand wanted, uint32_t *operand);

/* The list of swaps must have room. */
void hl_add_swap(hl_step *step, hl_pair swap);

/* Frees the stage, but not what the executor runs. */
void hl_stage_free(hl_stage *stage);

/* Gives an exchange its plan's footprint, and its uses what follows from that. */
void hl_set_footprint(hl_stage *exchange, const hl_footprint *footprint);

/* The steps after which a buffer is back under its name. */
int64_t hl_lap_steps(const hl_step *step, uint32_t buffer);

/* Whether a write to one buffer may change the other. */
bool hl_may_share(const hl_step *step, uint32_t a, uint32_t b);

/* The same for two fields, whose coordinates then say nothing of each other's points. */
bool hl_may_be_shifted(const hl_step *step, uint32_t a, uint32_t b);

/* Whether two buffers are of families that `aliases` lists. */
bool hl_are_aliases(const hl_step *step, uint32_t a, uint32_t b);

/* Whether exchanges fill a field's physical ghosts: by its walls, or as a plan of the step does for
 * it or a field that it is swapped with. */
bool hl_is_filled(const hl_step *step, uint32_t buffer);

/* What a buffer is called this many steps later, or earlier if negative. */
uint32_t hl_buffer_after(const hl_step *step, uint32_t buffer, int64_t steps);

static inline hl_box hl_stage_block(const hl_step *step, const hl_stage *stage, uint32_t local_part)
{
    return hl_partition_block(stage->partition, step->first_part + local_part);
}

/* The layers of ghosts along an axis that a kernel covers, if `rim` of them are needed. */
static inline int64_t hl_covered_rim(const hl_stage *kernel, int axis, int64_t rim)
{
    return hl_round_up(rim, hl_max(kernel->facts.granule[axis], 1));
}

static inline bool hl_is_boundary_kernel(const hl_stage *stage)
{
    return stage->facts.sides != 0;
}

/* Such an exchange reads only owned points, and writes only ghosts, when it ends. */
static inline bool hl_is_plain(const hl_stage *exchange)
{
    return exchange->footprint->peculiarity == NULL && !exchange->footprint->send_writes;
}

/* Whether the stage is declared to write the buffer. */
bool hl_stage_writes(const hl_stage *stage, uint32_t buffer);

/* Whether any part has a neighbour along the axis, which may be itself. */
bool hl_has_neighbours(const hl_partition *partition, int axis);

/* The layers that a field stores beyond a block's cells, on the wider side. */
int64_t hl_ghost_layers(const halo_field *field, int axis);

/* How far from its cell a kernel may read a field along an axis; HL_FAR if nothing bounds it. */
int64_t hl_read_reach(const hl_step *step, const hl_stage *kernel, const hl_use *use, int axis);

#endif
