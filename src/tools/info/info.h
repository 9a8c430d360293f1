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

/* devices.c */
void print_devices(bool json);
/* The distinct devices that `select` names, as for halo_context_desc; free them. */
Device *select_devices(const char *select, uint32_t *count);
halo_context *create_context(const cl_device_id *devices, uint32_t count);

/* transfers.c: between one device and the host. */
void measure_transfers(Device device, bool json);

/* pairs.c: libhalo's transports between two devices, which may be the same. */
void measure_pair(Device first, Device second, bool json);

/* preview.c */
void print_preview(const Preview *preview, bool json);

#endif
