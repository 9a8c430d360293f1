/* A plan, and the steps of making one. */
#ifndef LIBHALO_PLAN_PLAN_H
#define LIBHALO_PLAN_PLAN_H

#include "field/batch.h"
#include "geometry/pattern.h"
#include "plan/footprint.h"
#include "transport/channel.h"

enum {
    HL_DIRECTIONS = 27,
    HL_NOT_AT_EDGES = 2 * HALO_GAPS /* in a fill's sides: it is for the walls of gaps alone */
};

typedef struct {
    halo_field *field; /* retained */
    hl_halo_shape shape;
    bool masked;
    uint64_t components[HL_DIRECTIONS]; /* if masked */
} hl_plan_field;

/* Which ghosts a plan serves, by their plane along z. See graph/slabs.c. */
typedef enum {
    HL_ALL_PLANES,
    HL_OUTER_PLANES,
    HL_MIDDLE_PLANES
} hl_planes;

/* What a loop can ask of its own plans. */
typedef struct {
    uint64_t number;    /* of the channel */
    bool physical;      /* as in hl_halo_shape */
    bool without_walls; /* it leaves out the fields' own */
    bool clears;        /* it only sets the ghosts to 0 */
    hl_planes planes;
} hl_plan_scope;

typedef struct {
    hl_batch pack, poison, unpack;
    hl_batch fill; /* the unpack fills too; this is for steps without an exchange */
    hl_box unsent; /* no message takes anything from here */
    /* A move names its buffers by slot. The first slots are the plan's fields, and these ends of
     * links follow. `buffers` holds what each slot stands for in the current exchange. */
    HL_LIST(const hl_link_end *) ends;
    cl_mem *buffers;
    bool begun;
    bool left_packed; /* the last receive has left its unpack to a kernel */
} hl_plan_part;

struct halo_plan {
    uint32_t references;
    bool has_own_copies; /* it is a forward one with explicit copies, in some process */
    halo_grid *grid;     /* of its first field */
    hl_plan_field *fields;
    uint32_t field_count;
    hl_fills fills;
    size_t users_fills; /* these come before the fields' walls */
    halo_op reverse;
    hl_planes planes;
    bool explicit_copies, redistributes, poison, clears, loopback;
    bool has_chains; /* it is reversed, and a point is the `to` of one copy and the `from` of
                        another */
    bool physical;   /* it sends physical ghosts too, where its fields store them */
    bool in_place;   /* it redistributes within shared memory, so all is packed before any write */
    const hl_transport *transport;
    char *name;
    halo_channel channel;
    hl_plan_part *parts;
    hl_footprint footprint;
};

/* The field that receives what is taken from field `f`. */
static inline uint32_t hl_target_field(const halo_plan *plan, uint32_t f)
{
    return plan->redistributes ? f + plan->field_count / 2 : f;
}

static inline halo_grid *hl_target_grid(const halo_plan *plan)
{
    return plan->fields[hl_target_field(plan, 0)].field->grid;
}

/* Like halo_plan_create, but local to this process. If it fails with `*plan` set, the caller still
 * destroys that. */
halo_status hl_plan_build(halo_plan **plan, halo_field *const *fields, uint32_t field_count,
                          const halo_plan_desc *desc, hl_plan_scope scope);

/* The same for the ghosts of a plain plan that lie in the scope's planes. */
halo_status hl_plan_build_half(halo_plan **half, const halo_plan *whole, hl_plan_scope scope);

/* Gives up a hold, and leaves a begun exchange to whoever began it. */
void hl_plan_release(halo_plan *plan);

/* Makes the channel and the parts' batches. `desc` is for explicit copies alone. */
halo_status hl_compile_plan(halo_plan *plan, const halo_plan_desc *desc, uint64_t number);

halo_status hl_read_fills(halo_plan *plan, const halo_plan_desc *desc, bool with_walls);
halo_status hl_find_footprint(halo_plan *plan);

/* Refuses fields that cannot stand in for the plan's. NULL passes. */
halo_status hl_plan_check_fields(const halo_plan *plan, halo_field *const *fields);

static inline bool hl_is_begun(const halo_plan *plan, hl_feeder feeder)
{
    return plan->parts != NULL && plan->parts[hl_fed_part(feeder, 0)->local].begun;
}

/* Begin and end on a feeder's parts, with no checks and no regard for the caller's commands. An
 * exchange between processes fails unless they give the same fields and the same `call_id`. If
 * `packed`, kernels have filled the messages already. A receive with no send does nothing. */
halo_status hl_plan_send(halo_plan *plan, hl_feeder feeder, halo_field *const *fields,
                         uint64_t call_id, bool packed);
halo_status hl_plan_receive(halo_plan *plan, hl_feeder feeder, bool leaves_packed);

/* Lets go of the buffers that a send has bound. */
void hl_plan_unbind(halo_plan *plan, hl_feeder feeder);

/* The plan's fills alone. */
halo_status hl_plan_fill(halo_plan *plan, hl_feeder feeder, halo_field *const *fields);

#endif
