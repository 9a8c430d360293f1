/* A thread that reads buffers to the host no faster than the exchanges leave room for. */
#ifndef LIBHALO_FIELD_PACER_H
#define LIBHALO_FIELD_PACER_H

#include "base/thread.h"
#include "cl/part.h"

/* What one command reads. */
typedef struct {
    cl_mem buffer;
    size_t offset, bytes;
    unsigned char *host;
} hl_slice;

/* The reads of one part, which go on its queue for snapshots. */
typedef struct {
    hl_part *part;
    HL_LIST(hl_slice) slices;
    cl_event filled;  /* its last buffer is */
    cl_event arrived; /* its last slice has */
} hl_stream;

/* It starts as zeros. */
typedef struct {
    HL_LIST(hl_stream) streams;
    double nanoseconds_per_byte; /* of one part, while all are read */
    hl_thread thread;
    bool has_thread;
    _Atomic bool is_busy;
    halo_status status;
    char message[256];
} hl_pacer;

/* Add the buffers part by part, in the order in which they will be filled. Then measure. */
halo_status hl_pacer_add(hl_pacer *pacer, hl_part *part, cl_mem buffer, uint64_t bytes,
                         unsigned char *host);
halo_status hl_pacer_measure(hl_pacer *pacer);

/* The slot for the event of the command that fills a buffer, or NULL if none is needed. */
cl_event *hl_pacer_gate(hl_pacer *pacer, const hl_part *part, cl_mem buffer);

/* Starts the thread, which reads all the buffers once they are filled. Finishing waits for it. */
halo_status hl_pacer_start(hl_pacer *pacer);
halo_status hl_pacer_finish(hl_pacer *pacer);
void hl_pacer_free(hl_pacer *pacer);

#endif
