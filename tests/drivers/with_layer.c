/* with_layer COMMAND...: runs the command, unless the OpenCL loader ignores OPENCL_LAYERS. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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
    /* NVIDIA's driver may have loaded the same file as libcuda. */
    void *library = dlopen(layer, RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = library != NULL ? dlsym(library, "driver_is_layer") : NULL;
    bool (*is_layer)(void) = NULL;
    memcpy(&is_layer, &symbol, sizeof symbol);
    if (is_layer == NULL || !is_layer()) {
        puts("driver model: skipped, since this OpenCL loader has no layers");
        return EXIT_SUCCESS;
    }
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return EXIT_FAILURE;
}
