/* A shared library whose objects own OpenCL objects. */
#ifndef HALO_TEST_OWNER_H
#define HALO_TEST_OWNER_H

#include <CL/cl.h>

typedef struct {
    cl_mem buffer;
    cl_event event;
} Owner;

void owner_add_buffer(Owner *owner, cl_context context);
void owner_add_event(Owner *owner, cl_command_queue queue);
void owner_destroy(const Owner *owner);

#endif
