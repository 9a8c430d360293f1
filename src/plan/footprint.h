/* A plan's footprint: all that a loop knows of it, in order to arrange work around it. */
#ifndef LIBHALO_PLAN_FOOTPRINT_H
#define LIBHALO_PLAN_FOOTPRINT_H

#include "field/field.h"

typedef struct {
    bool sent;           /* the send reads it, and so does the receive for copies within a part */
    bool delivered;      /* the receive writes it */
    bool refreshes;      /* its ghosts then match their owners */
    bool changes_points; /* that the parts own */
    halo_op reverse;
    uint32_t filled_sides;
    uint32_t whole_sides; /* of those, where one fill sets all components, beside gaps too */
    int64_t depth[3][2];
} hl_field_footprint;

/* In local coordinates. */
typedef struct {
    hl_cells sent;      /* that the send may touch */
    hl_cells delivered; /* that the receive may write */
    hl_cells filled;    /* that the fills alone may */
} hl_part_footprint;

typedef struct {
    hl_field_footprint *fields;
    hl_part_footprint *parts; /* per local part */
    /* NULL if it copies owned points to their ghosts. Otherwise this completes "the plan ...". */
    const char *peculiarity;
    bool send_writes, corners;
    bool has_messages;     /* with an end in this process */
    bool moved_by_kernels; /* the pack and the unpack cross the bus, and nothing else does */
    uint64_t bytes;        /* that a part sends, on average */
} hl_footprint;

#endif
