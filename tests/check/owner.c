#include "owner.h"

#include <stdlib.h>

void owner_add_buffer(Owner *owner, cl_context context)
{
    owner->buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
}

void owner_add_event(Owner *owner, cl_command_queue queue)
{
    if (clEnqueueMarkerWithWaitList(queue, 0, NULL, &owner->event) != CL_SUCCESS) {
        abort();
    }
}

void owner_destroy(const Owner *owner)
{
    if (owner->buffer != NULL) {
        clReleaseMemObject(owner->buffer);
    }
    if (owner->event != NULL) {
        clReleaseEvent(owner->event);
    }
}
