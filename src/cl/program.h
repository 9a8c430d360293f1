/* Building programs, once each. */
#ifndef LIBHALO_CL_PROGRAM_H
#define LIBHALO_CL_PROGRAM_H

#include "cl/part.h"

/* Builds once for all the devices of the part's kind in its hl_opencl_context, which then owns the
 * program. A device of another kind, which may lack doubles, thus cannot spoil the build. */
halo_status hl_program_get(hl_part *part, const char *source, const char *options,
                           cl_program *program);

/* The same for a program whose kernels the user will launch, at any width. It serves the other
 * devices of the cl_context too, if they can all build it. */
halo_status hl_program_get_for_user(hl_part *part, const char *source, const char *options,
                                    cl_program *program);

/* Releases the programs and the cl_context. */
void hl_opencl_context_free(hl_opencl_context *opencl);

#endif
