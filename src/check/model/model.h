/* What halo-check knows of a program's queues, commands and buffers. Needs the model lock. */
#ifndef HALO_CHECK_MODEL_H
#define HALO_CHECK_MODEL_H

#include "clock.h"
#include "region.h"
#include "session.h"
#include "site.h"

/* The call that made a command or a buffer. */
typedef struct {
    Call call;
    const void *site;
    uint64_t number;    /* commands and buffers each count from 1 */
    uint64_t queue;     /* its number, or 0 */
    const char *device; /* of the queue */
    const char *kernel; /* or NULL */
} Origin;

typedef enum {
    ROLE_USE,
    ROLE_MAP,
    ROLE_UNMAP
} Role;

/* A command's use of a buffer or of host memory. It outlives both, so it refers to neither. */
typedef struct {
    Origin origin;
    Stamp stamp;
    Role role;
    bool writes;
    Region bytes;         /* host addresses, or offsets in the parent of all sub-buffers */
    Region object;        /* the whole buffer or sub-buffer; for host memory, `bytes` again */
    uint64_t buffer;      /* its number, or 0 for host memory */
    uint64_t parent;      /* the number of the buffer that owns the bytes, or 0 */
    const char *argument; /* of the kernel, or NULL */
} Access;

typedef ARRAY(Access) History;

typedef struct {
    uint64_t id;
    const void *pointer;
    Access access;
    bool in_effect; /* false while the map command waits for a user event */
    bool ending;    /* its unmap has been enqueued */
} Mapping;

/* Bytes of a buffer that are valid in the same memories: see traffic.c. */
typedef struct {
    size_t start, end;
    uint64_t valid;
} Span;

typedef struct Buffer {
    Object object;
    size_t references;
    Origin origin;
    const void *program_site; /* of the call into the library that made it, or NULL */
    struct Buffer *parent;    /* itself, unless it is a sub-buffer */
    size_t offset, size;
    bool read_only;
    /* The rest is kept in parents only. */
    const void *host_memory; /* of CL_MEM_USE_HOST_PTR */
    History history;
    ARRAY(Mapping) mappings;
    bool host_resident, has_first_contents;
    ARRAY(Span) spans;
    Origin placed_by; /* the last command that wrote or migrated it */
} Buffer;

typedef struct {
    Buffer *buffer; /* NULL for host memory */
    Access access;
    uint64_t mapping; /* for ROLE_MAP and ROLE_UNMAP */
    bool discards;    /* a map or migration that does not need the contents */
    bool to_host;     /* a migration to the host */
} Use;

typedef ARRAY(Use) Uses;

typedef struct Queue {
    Object object;
    size_t references;
    uint64_t number;
    const char *device;
    const void *device_handle;
    void *context;
    bool out_of_order;
    uint64_t enqueued, flushed;
    struct Command *barrier; /* the last command that all later ones follow */
    Clock settled;           /* of an out-of-order queue: all its settled commands */
} Queue;

/* A command, or a user event. It is settled, and only then checked, once no user event that it
 * depends on remains unset: until then the host can still order other commands before it. */
typedef struct Command {
    size_t references;
    Origin origin;
    Queue *queue; /* NULL for a user event */
    uint64_t place_in_queue;
    bool settled;
    Clock clock;
    ARRAY(struct Command *) unsettled_predecessors;
    Uses uses;
} Command;

typedef struct {
    Object object;
    Command *command;
} Event;

/* objects.c */

extern Table buffer_table, event_table;

Buffer *buffer_add(const void *handle, Origin origin, Buffer *parent, size_t offset, size_t size);
Buffer *buffer_hold(Buffer *buffer);
void buffer_drop(Buffer *buffer);

/* Lists the handle as unwatched, and returns NULL, unless it is a known buffer. */
Buffer *buffer_find(const void *handle);

Region buffer_whole(const Buffer *buffer);

/* `bytes` count from the buffer's own start. The result is valid until the next use is added. */
Use *uses_add_buffer(Uses *uses, Buffer *buffer, Region bytes, bool writes);

/* Does nothing for a handle that is no known buffer; NULL bytes stand for all of it. */
void uses_add_handle(Uses *uses, const void *handle, const Region *bytes, bool writes);
void uses_add_host(Uses *uses, const void *base, Region bytes, bool writes);
void uses_add_all(Uses *uses, const Uses *other);
void uses_free(Uses *uses);

void event_add(const void *handle, Command *command);

/* order.c */

Command *command_create(Origin origin, Queue *queue);
Command *command_hold(Command *command);
void command_drop(Command *command);
void queue_drop(Queue *queue);

/* The predecessor may be NULL. */
void command_follow(Command *command, Command *predecessor);

/* Orders it after all that its queue holds so far. */
void command_follow_queue(Command *command);

/* Puts it in its queue, and checks it as soon as it is settled. */
void command_submit(Command *command, bool is_barrier);

void command_set_user_event(Command *user_event);

/* The host has waited for it. */
void command_complete(Command *command);

/* hazards.c */

/* Checks the uses of a command that has just settled, and records them. */
void hazards_check(Command *command);

void hazards_forget_buffer(const Buffer *parent);

/* traffic.c */

/* Counts what a command moves. It must have been through hazards_check. */
void traffic_count(const Command *command);

/* findings.c */

void finding_race(const Access *earlier, const Access *later);
void finding_mapped(const Access *map, const Access *use);
void finding_unflushed(const Origin *awaited, const Origin *waiter);
void finding_leaked_event(const Event *event);
void finding_leaked_buffer(const Buffer *buffer);
void finding_move(const Use *use, Flow flow, uint64_t bytes);

#endif
