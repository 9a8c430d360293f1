/* How a field's values travel to and from the host: in pieces, which are one part's points of a
 * box.
 *
 * A piece crosses the bus in one run, *packed*: without gaps, but in the order and directions of
 * the caller's array, and only once where that repeats a value. A kernel moves it between the field
 * and a scratch buffer, so the device does any transposing. No rectangular read or write is used,
 * because they are slow, and some runtimes ignore their host pitches. */
#ifndef LIBHALO_FIELD_HOST_IO_H
#define LIBHALO_FIELD_HOST_IO_H

#include "base/thread.h"
#include "cl/buffer.h"
#include "cl/kernel.h"
#include "field/move.h"

enum {
    HL_MOST_WORKERS = 8,
    /* An exchange may have to wait for one piece of a snapshot: 0.15 to 0.2 ms on PCIe 5. */
    HL_PIECE_BYTES = 8 << 20
};

typedef struct {
    hl_part *part;
    hl_box box; /* from its first point to its last, in global indices */
    int64_t extent[HL_DIMENSIONS];
    hl_view in_field, packed;
    uint64_t bytes;      /* when packed */
    int64_t array_start; /* its lowest byte in the caller's array */
} hl_host_piece;

/* One worker's pinned memory on one part, and the piece that is crossing the bus there. */
typedef struct {
    hl_pinned pinned;
    uint64_t pinned_bytes;
    const hl_host_piece *piece; /* NULL if there is none */
    cl_event done;
} hl_crossing;

/* Pinning is slow, so a part's memory for reads and writes only grows. */
typedef struct {
    hl_kernel kernel; /* serves all of the part's pieces */
    cl_mem scratch;
    uint64_t scratch_bytes;
    hl_crossing crossings[HL_MOST_WORKERS];
} hl_host_part;

/* It lasts as long as the context. */
typedef struct {
    pthread_mutex_t queues; /* for the workers of a read or write */
    pthread_mutex_t pacing; /* snapshots take turns */
    uint32_t count;
    hl_host_part parts[];
} hl_host_state;

/* A slice of a field, and this process's share of it. */
typedef struct {
    const halo_field *field;
    bool writes;           /* to the field */
    unsigned char *values; /* the caller's array; only read if it writes */
    hl_box box;
    int64_t stride[3];
    int64_t first_component;
    int64_t extent[HL_DIMENSIONS], array_stride[HL_DIMENSIONS]; /* of the caller's array */
    int order[HL_DIMENSIONS];                                   /* its dimensions, fastest first */
    HL_LIST(hl_host_piece) pieces;                              /* part by part */
    hl_host_state *state;
} hl_host_request;

/* Checks the caller's slice and the context, cuts the slice up, and sees to it that the caller may
 * block. `part` is as in for_files.h. Free the pieces even if it fails. */
halo_status hl_host_request_init(hl_host_request *request, const halo_field *field, uint32_t part,
                                 const halo_slice *slice, bool writes);

/* Whether the piece is packed already where it lies with these strides. */
bool hl_piece_is_packed(const hl_host_piece *piece, const int64_t stride[HL_DIMENSIONS]);

/* Packs a piece from the caller's array if the request writes, and else unpacks it into that. */
void hl_piece_copy(const hl_host_request *request, const hl_host_piece *piece,
                   unsigned char *packed);

static inline hl_label hl_request_label(const hl_host_request *request)
{
    return (hl_label){request->writes ? "scatter" : "gather", NULL};
}

/* Builds the kernel unless it is there. */
halo_status hl_piece_kernel_init(hl_kernel *kernel, hl_part *part);

/* Launches it on the buffer that the field has now. `done` may be NULL. */
halo_status hl_piece_launch(const hl_host_request *request, const hl_host_piece *piece,
                            cl_mem scratch, cl_event *done);

/* A share of a job, which may run on a thread of its own. */
typedef struct hl_worker {
    halo_status (*work)(const struct hl_worker *self);
    void *job;
    uint32_t number, count; /* it is this one of so many, from 0 */
    pthread_t thread;
    bool has_thread;
    _Atomic bool is_busy;
    halo_status status;
    char message[256];
} hl_worker;

/* Finishing waits for the thread, if there is one, and passes on its failure. */
halo_status hl_worker_start(hl_worker *worker);
halo_status hl_worker_finish(hl_worker *worker);

/* Does `work` on as many threads as the request's size is worth, the caller's among them, and
 * waits for them. One core copies far slower than the bus. */
uint32_t hl_worker_count(const hl_host_request *request);
halo_status hl_run_workers(const hl_host_request *request, halo_status (*work)(const hl_worker *),
                           void *job);

#endif
