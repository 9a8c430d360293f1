/* with_layer COMMAND...: runs the command, unless the OpenCL loader ignores OPENCL_LAYERS. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *layer = getenv("OPENCL_LAYERS");
    cl_uint platforms = 0;
    if (argc < 2 || layer == NULL) {
        return EXIT_FAILURE;
    }
    /* The first call loads the layers. */
    (void)clGetPlatformIDs(0, NULL, &platforms);
    if (dlopen(layer, RTLD_LAZY | RTLD_NOLOAD) == NULL) {
        puts("driver model: skipped, since this OpenCL loader has no layers");
        return EXIT_SUCCESS;
    }
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return EXIT_FAILURE;
}
