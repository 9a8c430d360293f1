/* halo-info's reports. Each prints JSON lines if `json` is set, else text for people. */
#ifndef HALO_TOOLS_INFO_H
#define HALO_TOOLS_INFO_H

#include "common/opencl.h"

typedef struct {
    cl_device_id id;
    uint32_t index; /* as HALO_DEVICES counts */
} Device;

typedef struct {
    halo_grid_desc grid;
    uint32_t part_count, ghost_width, element_size;
    bool corners;
} Preview;

enum {
    TRANSPORTS = 5,
    BLOCK_SIDE = 256, /* the cells of a part in the timed step, along x and y */
    BLOCK_DEPTH = 128
};

typedef enum {
    RIGHT,
    WRONG,
    UNSUPPORTED /* halo_last_error() says why */
} Outcome;

typedef struct Probe Probe;

/* devices.c */
/* Returns the distinct devices that a default context uses, which may be none; free them. */
Device *print_devices(bool json, uint32_t *count);
/* Whether its driver gives every buffer memory on all the devices of the buffer's cl_context. */
bool allocates_everywhere(cl_device_id device);
/* The distinct devices that `select` names, as for halo_context_desc; free them. */
Device *select_devices(const char *select, uint32_t *count);
halo_context *create_context(const cl_device_id *devices, uint32_t count);

/* transfers.c: between one device and the host. */
void measure_transfers(Device device, bool json);

/* pairs.c: libhalo's transports between two devices, which may be the same. */
void measure_pair(Device first, Device second, bool json);

/* probe.c: checks the bytes that a transport delivers between two parts. */
extern const char *const transports[TRANSPORTS];
Probe *probe_create(halo_context *context);
void probe_destroy(Probe *probe);
Outcome probe_link(Probe *probe, const char *transport, uint32_t from, uint32_t to, bool two_way);

/* step.c: times a step of a stencil on all parts, and checks its result. */
Outcome time_step(halo_context *context, const char *transport, double *microseconds);

/* self_test.c: returns whether all was right. Call it before any OpenCL call. */
bool run_self_test(double seconds, bool json);

/* worker.c: runs code in a process of its own, so that it may crash or hang. */
void *allocate_shared(size_t size); /* zeroed, seen by workers too, and never freed */
/* Stops `work` after `patience` seconds with no call of show_progress(), or when seconds_now()
 * passes `deadline`. Returns NULL if it ended well, and else how it ended. */
const char *run_worker(void (*work)(void), double patience, double deadline);
void show_progress(void);

/* preview.c */
void print_preview(const Preview *preview, bool json);

#endif
