/* What the steps of compiling a plan share. compile.c takes them in turn. */
#ifndef LIBHALO_PLAN_COMPILER_H
#define LIBHALO_PLAN_COMPILER_H

#include "plan/plan.h"

/* Points of one part, in local coordinates: a box, or a list. */
typedef struct {
    uint32_t part;
    hl_box box;
    const uint64_t *indices;
    uint64_t count;
} hl_points;

/* One copy of one field. An end in another process may have only its count. */
typedef struct {
    hl_points from, to;
    uint32_t field;
    uint64_t components; /* 0: all */
    size_t serial;
    size_t link;    /* HL_NO_LINK within a part */
    int64_t offset; /* in the message */
} hl_transfer;

#define HL_NO_LINK SIZE_MAX

enum {
    HL_MOST_MAPS = 2 * 6 /* each side's mirror may add the values of two walls */
};

/* Ghosts whose sources follow each other. */
typedef struct {
    uint32_t field;
    uint64_t components; /* as hl_explicit_mask gives them */
    int side;            /* x low, x high, y low and so on */
    hl_box ghosts;       /* in local coordinates */
    hl_view source;      /* the field, or a message, from point 0 and component 0 on */
    int64_t origin[3];   /* along each axis, ghost i copies point origin + step * i of that */
    int64_t step[3];
    const void *constant; /* one element, in place of the source */
    hl_map maps[HL_MOST_MAPS];
    int64_t map_count;
} hl_mirror;

typedef HL_LIST(hl_mirror) hl_mirror_list;

enum {
    HL_DEPOSIT_TAGS = 2 * HL_BATCH_SLOTS
};

/* One element for another to take in. A mesh has millions, so it is kept small. */
typedef struct {
    int64_t target; /* its offset */
    /* Its offset times HL_DEPOSIT_TAGS, plus twice its buffer's index among the stretch's sources,
     * plus 1 if it is negated. */
    int64_t source;
} hl_deposit;

typedef HL_LIST(hl_deposit) hl_deposit_list;

/* Deposits of one field, for the field itself or a message, which takes them in this order. */
typedef struct {
    uint32_t field, slot;
    hl_slot_set sources;
    hl_deposit_list deposits;
} hl_stretch;

typedef HL_LIST(hl_stretch) hl_stretch_list; /* those of one target follow each other */

/* What one part has gathered from the transfers so far. */
typedef struct {
    hl_mirror_list composed; /* what its unpack writes; if the plan is reversed, its fills */
    hl_stretch_list owned, messages;
} hl_intake;

typedef HL_LIST(int64_t) hl_offset_list;

typedef struct {
    halo_plan *plan;
    HL_LIST(hl_transfer) transfers;
    HL_LIST(halo_link) links;
    hl_intake *intakes; /* per local part */

    /* The steps' scratch lies here, so that one that fails has nothing to free. */
    hl_owner from, to;
    hl_part_list partners;
    hl_ghost_box_list ghost_boxes;
    hl_box_list ghosts, over_gaps;
    hl_wall_list walls;
    hl_mirror_list mirrors, direct;
    hl_offset_list offsets[2];
    hl_deposit_list deposits;
    HL_LIST(hl_term) terms;
    HL_LIST(uint8_t) bytes;
} hl_compiler;

halo_status hl_list_grid_transfers(hl_compiler *state);
halo_status hl_list_explicit_transfers(hl_compiler *state, const halo_plan_desc *desc);

/* Cuts a box of a part's points down to the plan's planes, and returns how many pieces are left. */
size_t hl_clip_to_planes(const halo_plan *plan, uint32_t part, const hl_box *box, hl_box pieces[6]);

/* Replaces `state->mirrors` by a part's, side by side. Those of one side touch no point that
 * another writes. */
halo_status hl_list_mirrors(hl_compiler *state, uint32_t local_part);

/* The move that gives a run of a mirror's components their values. */
hl_move hl_mirror_move(const halo_plan *plan, uint32_t local_part, const hl_mirror *mirror,
                       int64_t first, int64_t count);

/* The other way round, for a move that copies to `ghosts`, from component `first` on. */
hl_mirror hl_move_as_mirror(const hl_move *move, const hl_box *ghosts, int64_t first);

/* The share of `later` that reads what `earlier` writes, with the source of `earlier` and the maps
 * of both. It has no components if there is no such share. */
hl_mirror hl_follow(const hl_mirror *earlier, const hl_mirror *later);

/* Changes the list, which may be empty, to do in one go what it did and then `next`. Entries that
 * come before all that `next` overwrites keep their places. */
halo_status hl_compose(hl_compiler *state, hl_mirror_list *composed, const hl_mirror *next);

/* These add a part's moves to its batches. */
halo_status hl_compile_poison(hl_compiler *state, uint32_t local_part);
halo_status hl_compile_fills(hl_compiler *state, uint32_t local_part);

/* A reversed plan's part is opened, is given each of its moves, and is closed. If a move takes a
 * box of the part's ghosts, that is `ghosts`, from component `first` on. */
halo_status hl_open_reverse(hl_compiler *state, uint32_t local_part);
halo_status hl_add_reverse(hl_compiler *state, uint32_t local_part, const hl_move *move,
                           const hl_box *ghosts, int64_t first);
halo_status hl_close_reverse(hl_compiler *state, uint32_t local_part);

/* Makes a deposit of each of a move's elements. Of its maps, only the signs count. */
halo_status hl_add_deposits(hl_stretch_list *list, uint32_t field, const hl_move *move);

/* Adds the moves by which all targets take in their deposits. */
halo_status hl_add_accumulation(hl_compiler *state, hl_batch *batch, const hl_stretch_list *list);
void hl_free_stretches(hl_stretch_list *list);

#endif
