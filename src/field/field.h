/* Grids, fields and their layouts. */
#ifndef LIBHALO_FIELD_FIELD_H
#define LIBHALO_FIELD_FIELD_H

#include "context/context.h"
#include "field/for_files.h"
#include "geometry/walls.h"

enum {
    HL_COMPONENT = 3,
    HL_DIMENSIONS = 4,
    HL_MASK_BITS = 64
};

struct halo_grid {
    uint32_t references;
    halo_context *context;
    hl_partition partition;
    halo_grid *finest; /* itself, or else retained: grids nest if they have the same */
    uint64_t hash;     /* of the partition, and of how it was coarsened */
    uint64_t coarsenings;
    uint64_t writes;      /* to any of its fields */
    uint64_t wall_clock;  /* advances whenever wall values are set */
    uint32_t plans_begun; /* by the user */
};

/* Boxes are in local coordinates, and all zeros on an empty part. The struct has no padding, so
 * memcmp can compare two. */
typedef struct {
    int64_t origin[3]; /* the block's first cell, in global indices */
    hl_box cells, owned, stored;
    hl_box inside;                 /* the stored points that are not physical ghosts */
    int64_t offset;                /* in elements */
    int64_t stride[HL_DIMENSIONS]; /* in elements: x, y, z, component */
    int64_t alignment;             /* of the buffer's start, up to 16 bytes */
} hl_layout;

/* How a side's wall values were set since a loop last swapped the field. */
typedef enum {
    HL_OLD_WALLS, /* not at all */
    HL_LOADED_WALLS,
    HL_NEW_WALLS, /* some components, or the edge and not the gaps */
    HL_WHOLE_WALLS,
    HL_WALL_GRADES
} hl_wall_grade;

typedef struct {
    hl_wall_grade grade;
    uint64_t time; /* on the grid's clock: 0 for never, and 1 if they are only presumed to be set */
} hl_wall_values;

/* What the library knows of a field's values. It follows them through swaps. */
typedef struct {
    uint64_t version;      /* changes with every write */
    bool was_swapped;      /* by a loop */
    bool ghosts_are_stale; /* for certain: owned points were written since the last exchange */
    hl_wall_values walls[6];
} hl_history;

typedef HL_LIST(halo_plan_fill) hl_fills; /* their values are ours, and never NULL */

struct halo_field {
    uint32_t references;
    halo_grid *grid;
    char *name;      /* never NULL or empty; the user's text, and not swapped */
    uint64_t number; /* of its buffers, so swaps change it; the same in all processes */
    uint64_t family; /* the same for fields that loops swap with each other, else 0 */
    halo_type type;
    uint32_t element_size, components;
    int64_t ghost[3][2];
    bool staggered[3], no_physical_ghosts[3];
    bool has_ghost_counts, wrapped;
    bool has_own_copies;          /* only the user knows where its ghosts come from */
    uint64_t refreshes;           /* of its ghosts, by a plan or a loop's run */
    uint8_t order[HL_DIMENSIONS]; /* dimensions, fastest first; the same in all processes */
    hl_layout *layouts;           /* per local part */
    hl_fills walls;
    hl_history history;
    hl_restart restart;
    hl_box_list *owned; /* per local part: its layout's box and then its gap points, locally */
    cl_mem *buffers;    /* per local part */
};

static inline halo_grid *hl_grid_retain(halo_grid *grid)
{
    grid->references++;
    return grid;
}

/* NULL for NULL. */
static inline halo_context *hl_context_of(const halo_grid *grid)
{
    return grid != NULL ? grid->context : NULL;
}

static inline halo_field *hl_field_retain(halo_field *field)
{
    field->references++;
    return field;
}

static inline void hl_note_write(halo_field *field, bool ghosts_are_stale)
{
    field->history.version = ++field->grid->writes;
    field->history.ghosts_are_stale = ghosts_are_stale;
}

static inline void hl_note_walls(halo_field *field, uint32_t sides, hl_wall_grade grade)
{
    for (int side = 0; side < 6; side++) {
        hl_wall_values *values = &field->history.walls[side];
        if (sides >> side & 1) {
            values->grade = (hl_wall_grade)hl_max(values->grade, grade);
            values->time = field->grid->wall_clock += 2; /* leaves room for a load */
        }
    }
}

/* Copies to a swap partner the sides that have this grade, and are better than its own. */
halo_status hl_pass_walls(const halo_field *source, halo_field *target, hl_wall_grade grade);

/* Notes a write from the host to a box in global indices, which may reach past the edges. */
void hl_note_host_write(halo_field *field, const hl_box *box);

halo_storage hl_field_storage(const halo_field *field, uint32_t local_part);

/* Exchanges the values of two fields that are alike. */
void hl_swap_fields(halo_field *a, halo_field *b);

/* Names a field in a way that processes can compare. */
uint64_t hl_field_hash(const halo_field *field);

/* Spells out a mask of 0, so that masks which mean the same are equal. */
uint64_t hl_explicit_mask(const halo_field *field, uint64_t mask);

/* Fills a part's boxes from the field's ghosts and staggering. */
halo_status hl_layout_init(hl_layout *layout, const halo_field *field, uint32_t part,
                           const uint64_t *ghost_count);

/* Chooses strides, and tells how large a buffer they need. */
halo_status hl_layout_choose(hl_layout *layout, const halo_field *field,
                             const halo_field_desc *desc, uint64_t *bytes);

/* Takes the caller's strides, after checking them against the buffer. */
halo_status hl_layout_adopt(hl_layout *layout, const halo_field *field, const hl_part *part,
                            const halo_storage *storage);

/* For a part of any process. It leaves out the ghosts of `ghost_counts`. */
hl_stored_block hl_stored_block_of(const halo_field *field, uint32_t part);

/* Refuses a boundary condition on `sides` whose ghosts the field does not store. */
halo_status hl_require_stored_ghosts(const halo_field *field, uint32_t sides, const char *list,
                                     uint32_t index);

/* Writing a few bytes of a line of memory makes a GPU read the rest first. If each row of `ghosts`
 * shares a line with nothing but padding of the library's own, this returns that line's size, as a
 * negative number if the row ends the line. Otherwise it returns 0. */
int64_t hl_ghost_line(const halo_field *field, uint32_t local_part, const hl_box *ghosts);

/* The memory behind a buffer. */
typedef struct {
    uintptr_t root; /* the buffer, or its parent; 0 for the caller's host memory */
    uint64_t start, end;
} hl_extent;

halo_status hl_find_extent(const hl_part *part, cl_mem buffer, hl_extent *extent);

static inline bool hl_extents_overlap(const hl_extent *a, const hl_extent *b)
{
    return a->root == b->root && a->start < b->end && b->start < a->end;
}

/* Refuses memory that two parts would use from their separate queues. */
halo_status hl_check_aliasing(halo_field *const *fields, uint32_t count);

/* Whether any of the first half of the fields shares a buffer's bytes with any of the second. */
halo_status hl_find_in_place(halo_field *const *fields, uint32_t count, bool *in_place);

/* Refuses `field` unless it can stand in for `model`. */
halo_status hl_require_alike(const halo_field *field, const halo_field *model, const char *name);

/* Refuses fields[f] if it stands earlier in the list too. */
halo_status hl_require_unrepeated(halo_field *const *fields, uint32_t f);

/* Whether the library can compute with a field's elements, as a mirror does, or only move them. */
static inline bool hl_is_real(const halo_field *field)
{
    return field->type != HALO_OPAQUE && field->type < HALO_BOOL;
}

/* Refuses a field that cannot be summed or compared on its devices. */
halo_status hl_require_numeric(const halo_field *field, const char *purpose);

static inline bool hl_is_mirror(halo_fill_kind kind)
{
    return kind != HALO_FILL_CONSTANT && kind != HALO_FILL_EDGE;
}

static inline bool hl_is_odd(halo_fill_kind kind)
{
    return kind == HALO_FILL_ODD || kind == HALO_FILL_ODD_CELL;
}

/* fills.c. Reading checks a user's fill, as an entry of `list`, and then adds it. */
halo_status hl_read_fill(hl_fills *fills, const halo_field *field, halo_plan_fill fill,
                         const char *list);
halo_status hl_add_fill(hl_fills *fills, const halo_field *field, halo_plan_fill fill);
void hl_free_fills(hl_fills *fills);
halo_status hl_read_walls(halo_field *field, const halo_field_desc *desc);
uint64_t hl_hash_walls(const halo_field *field);

/* Refuses a mask that names components which the field lacks. 0 passes. */
halo_status hl_check_mask(const halo_field *field, uint64_t mask);

/* Finds the next run of components at or after `*first` + `*count`. A mask of 0 means all. */
bool hl_next_components(const halo_field *field, uint64_t mask, int64_t *first, int64_t *count);

#endif
