/* Launches a PyOpenCL kernel for a loop. This is C so that a step makes no call to Python. */
#ifndef LIBHALO_PYTHON_LAUNCH_H
#define LIBHALO_PYTHON_LAUNCH_H

#include <halo/halo.h>

/* Where a parameter's value comes from, if not from the call's storage. */
enum {
    HALO_PYTHON_ALREADY_SET = -1,
    HALO_PYTHON_STEP = -2
};

typedef struct halo_python_part {
    cl_kernel kernel;    /* the part's own, so that feeders need no lock */
    int64_t first_id[3]; /* per axis, the global id of the block's first cell */
} halo_python_part;

typedef struct halo_python_kernel {
    const halo_python_part *parts;
    uint32_t first_part;
    const int32_t *sources; /* per parameter, an index into the call's storage, or as above */
    uint32_t parameter_count;
    uint32_t dimensions;
    uint32_t axes[3];       /* the grid's axis for each of the launch's dimensions */
    uint32_t work_group[3]; /* per axis; zeros leave it to the driver */
} halo_python_kernel;

/* A halo_function whose `user` is a halo_python_kernel. */
HALO_API halo_status halo_python_launch(void *user, const halo_call *call);

#endif
