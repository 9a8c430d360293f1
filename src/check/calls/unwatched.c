/* Images, SVM, pipes and OpenGL objects. Their memory is not followed, but their commands still
 * order others, flush their queue and hand out events. */
#include "calls.h"

static const char images[] = "images";
static const char svm[] = "shared virtual memory (SVM)";
static const char opengl[] = "OpenGL objects";

#define UNPACK(...) __VA_ARGS__

#define UNWATCHED_CREATOR(what, type, name, parameters, arguments)                                 \
    type name(cl_context context, UNPACK parameters)                                               \
    {                                                                                              \
        session_unwatched(what);                                                                   \
        return FORWARD(name)(context, UNPACK arguments);                                           \
    }

#define UNWATCHED_COMMAND(what, name, blocking, parameters, arguments)                             \
    cl_int name(cl_command_queue queue, UNPACK parameters, cl_uint wait_count,                     \
                const cl_event *waits, cl_event *event)                                            \
    {                                                                                              \
        session_unwatched(what);                                                                   \
        Enqueue call =                                                                             \
            enqueue_begin(ORIGIN(name), queue, blocks_if(blocking), wait_count, waits, event);     \
        return enqueue_finish(                                                                     \
            &call, FORWARD(name)(queue, UNPACK arguments, call.wait_count, call.waits, event));    \
    }

typedef void(CL_CALLBACK *FreeSvm)(cl_command_queue, cl_uint, void **, void *);

UNWATCHED_CREATOR(images, cl_mem, clCreateImage,
                  (cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *shape,
                   void *host, cl_int *error),
                  (flags, format, shape, host, error))
UNWATCHED_CREATOR(images, cl_mem, clCreateImageWithProperties,
                  (const cl_mem_properties *properties, cl_mem_flags flags,
                   const cl_image_format *format, const cl_image_desc *shape, void *host,
                   cl_int *error),
                  (properties, flags, format, shape, host, error))
UNWATCHED_CREATOR(images, cl_mem, clCreateImage2D,
                  (cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height,
                   size_t row, void *host, cl_int *error),
                  (flags, format, width, height, row, host, error))
UNWATCHED_CREATOR(images, cl_mem, clCreateImage3D,
                  (cl_mem_flags flags, const cl_image_format *format, size_t width, size_t height,
                   size_t depth, size_t row, size_t slice, void *host, cl_int *error),
                  (flags, format, width, height, depth, row, slice, host, error))
UNWATCHED_CREATOR("pipes", cl_mem, clCreatePipe,
                  (cl_mem_flags flags, cl_uint size, cl_uint count,
                   const cl_pipe_properties *properties, cl_int *error),
                  (flags, size, count, properties, error))
UNWATCHED_CREATOR(svm, void *, clSVMAlloc, (cl_svm_mem_flags flags, size_t size, cl_uint alignment),
                  (flags, size, alignment))

UNWATCHED_COMMAND(images, clEnqueueReadImage, blocking,
                  (cl_mem image, cl_bool blocking, const size_t *origin, const size_t *extent,
                   size_t row, size_t slice, void *host),
                  (image, blocking, origin, extent, row, slice, host))
UNWATCHED_COMMAND(images, clEnqueueWriteImage, blocking,
                  (cl_mem image, cl_bool blocking, const size_t *origin, const size_t *extent,
                   size_t row, size_t slice, const void *host),
                  (image, blocking, origin, extent, row, slice, host))
UNWATCHED_COMMAND(images, clEnqueueFillImage, CL_FALSE,
                  (cl_mem image, const void *color, const size_t *origin, const size_t *extent),
                  (image, color, origin, extent))
UNWATCHED_COMMAND(images, clEnqueueCopyImage, CL_FALSE,
                  (cl_mem from, cl_mem to, const size_t *from_origin, const size_t *to_origin,
                   const size_t *extent),
                  (from, to, from_origin, to_origin, extent))
UNWATCHED_COMMAND(images, clEnqueueCopyImageToBuffer, CL_FALSE,
                  (cl_mem from, cl_mem to, const size_t *origin, const size_t *extent,
                   size_t offset),
                  (from, to, origin, extent, offset))
UNWATCHED_COMMAND(images, clEnqueueCopyBufferToImage, CL_FALSE,
                  (cl_mem from, cl_mem to, size_t offset, const size_t *origin,
                   const size_t *extent),
                  (from, to, offset, origin, extent))
UNWATCHED_COMMAND(svm, clEnqueueSVMFree, CL_FALSE,
                  (cl_uint count, void **pointers, FreeSvm release, void *data),
                  (count, pointers, release, data))
UNWATCHED_COMMAND(svm, clEnqueueSVMMemcpy, blocking,
                  (cl_bool blocking, void *to, const void *from, size_t size),
                  (blocking, to, from, size))
UNWATCHED_COMMAND(svm, clEnqueueSVMMemFill, CL_FALSE,
                  (void *pointer, const void *pattern, size_t pattern_size, size_t size),
                  (pointer, pattern, pattern_size, size))
UNWATCHED_COMMAND(svm, clEnqueueSVMMap, blocking,
                  (cl_bool blocking, cl_map_flags flags, void *pointer, size_t size),
                  (blocking, flags, pointer, size))
UNWATCHED_COMMAND(svm, clEnqueueSVMUnmap, CL_FALSE, (void *pointer), (pointer))
UNWATCHED_COMMAND(svm, clEnqueueSVMMigrateMem, CL_FALSE,
                  (cl_uint count, const void **pointers, const size_t *sizes,
                   cl_mem_migration_flags flags),
                  (count, pointers, sizes, flags))
UNWATCHED_COMMAND(opengl, clEnqueueAcquireGLObjects, CL_FALSE,
                  (cl_uint count, const cl_mem *objects), (count, objects))
UNWATCHED_COMMAND(opengl, clEnqueueReleaseGLObjects, CL_FALSE,
                  (cl_uint count, const cl_mem *objects), (count, objects))

void *clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                        const size_t *origin, const size_t *extent, size_t *row, size_t *slice,
                        cl_uint wait_count, const cl_event *waits, cl_event *event, cl_int *error)
{
    session_unwatched(images);
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueMapImage), queue, blocks_if(blocking), wait_count,
                                 waits, event);
    cl_int own_error = CL_SUCCESS;
    cl_int *status = error != NULL ? error : &own_error;
    void *pointer = FORWARD(clEnqueueMapImage)(queue, image, blocking, flags, origin, extent, row,
                                               slice, call.wait_count, call.waits, event, status);
    enqueue_finish(&call, *status);
    return pointer;
}
