/* Programs, kernels and their arguments. */
#include "calls.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum {
    KIND_VALUE,
    KIND_CONST_BUFFER,
    KIND_BUFFER,
    KIND_UNKNOWN
} Kind;

typedef struct {
    Kind kind;
    const char *label;
    Buffer *buffer;
} Argument;

typedef struct {
    Object object;
    const char *name;
    cl_uint argument_count;
    Argument arguments[];
} Kernel;

typedef void(CL_CALLBACK *Notify)(cl_program, void *);

static Table kernel_table;

static char *with_argument_info(const char *options)
{
    static const char added[] = "-cl-kernel-arg-info";
    const bool empty = options == NULL || options[0] == '\0';
    const size_t size = sizeof added + 1 + (empty ? 0 : strlen(options));
    char *joined = allocate(size);
    snprintf(joined, size, "%s%s%s", added, empty ? "" : " ", empty ? "" : options);
    return joined;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, Notify notify, void *data)
{
    char *joined = with_argument_info(options);
    const cl_int status = FORWARD(clBuildProgram)(program, count, devices, joined, notify, data);
    free(joined);
    return status;
}

cl_int clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                        const char *options, cl_uint header_count, const cl_program *headers,
                        const char **header_names, Notify notify, void *data)
{
    char *joined = with_argument_info(options);
    const cl_int status = FORWARD(clCompileProgram)(program, count, devices, joined, header_count,
                                                    headers, header_names, notify, data);
    free(joined);
    return status;
}

static Argument describe_argument(cl_kernel handle, cl_uint index)
{
    __typeof__(&clGetKernelArgInfo) query = REAL(clGetKernelArgInfo);
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_type_qualifier type = 0;
    Kind kind = KIND_VALUE;
    if (query(handle, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL) !=
            CL_SUCCESS ||
        query(handle, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof type, &type, NULL) !=
            CL_SUCCESS) {
        kind = KIND_UNKNOWN;
    } else if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT) {
        kind = KIND_CONST_BUFFER;
    } else if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL) {
        kind = (type & CL_KERNEL_ARG_TYPE_CONST) != 0 ? KIND_CONST_BUFFER : KIND_BUFFER;
    }
    char name[200] = "";
    char label[256];
    if (query(handle, index, CL_KERNEL_ARG_NAME, sizeof name, name, NULL) == CL_SUCCESS) {
        snprintf(label, sizeof label, "%u '%s'", index, name);
    } else {
        snprintf(label, sizeof label, "%u", index);
    }
    return (Argument){kind, intern(label), NULL};
}

static const char *kernel_name(cl_kernel handle)
{
    size_t size = 0;
    REAL(clGetKernelInfo)(handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size);
    char *text = allocate(size + 1);
    REAL(clGetKernelInfo)(handle, CL_KERNEL_FUNCTION_NAME, size, text, NULL);
    const char *name = intern(text);
    free(text);
    return name;
}

/* Returns the handle, which may be NULL. A clone starts with the arguments of its original. */
static cl_kernel kernel_created(cl_kernel handle, cl_kernel cloned_from)
{
    cl_uint count = 0;
    if (handle == NULL || REAL(clGetKernelInfo)(handle, CL_KERNEL_NUM_ARGS, sizeof count, &count,
                                                NULL) != CL_SUCCESS) {
        return handle;
    }
    Kernel *kernel = allocate(sizeof *kernel + count * sizeof(Argument));
    kernel->name = kernel_name(handle);
    kernel->argument_count = count;
    for (cl_uint i = 0; i < count; i++) {
        kernel->arguments[i] = describe_argument(handle, i);
    }
    model_lock();
    const Kernel *original = table_find(&kernel_table, cloned_from);
    for (cl_uint i = 0; original != NULL && i < count; i++) {
        kernel->arguments[i].buffer = buffer_hold(original->arguments[i].buffer);
    }
    table_add(&kernel_table, &kernel->object, handle);
    model_unlock();
    return handle;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *error)
{
    return kernel_created(FORWARD(clCreateKernel)(program, name, error), NULL);
}

cl_kernel clCloneKernel(cl_kernel original, cl_int *error)
{
    return kernel_created(FORWARD(clCloneKernel)(original, error), original);
}

cl_int clCreateKernelsInProgram(cl_program program, cl_uint capacity, cl_kernel *handles,
                                cl_uint *count)
{
    cl_uint own_count = 0;
    cl_uint *created = count != NULL ? count : &own_count;
    const cl_int status = FORWARD(clCreateKernelsInProgram)(program, capacity, handles, created);
    for (cl_uint i = 0; status == CL_SUCCESS && handles != NULL && i < *created; i++) {
        kernel_created(handles[i], NULL);
    }
    return status;
}

cl_int clRetainKernel(cl_kernel handle)
{
    return retained(&kernel_table, handle, FORWARD(clRetainKernel)(handle));
}

cl_int clReleaseKernel(cl_kernel handle)
{
    model_lock();
    Kernel *kernel = table_release(&kernel_table, handle);
    for (cl_uint i = 0; kernel != NULL && i < kernel->argument_count; i++) {
        buffer_drop(kernel->arguments[i].buffer);
    }
    free(kernel);
    model_unlock();
    return FORWARD(clReleaseKernel)(handle);
}

static void set_argument(cl_kernel handle, cl_uint index, cl_mem value)
{
    model_lock();
    Kernel *kernel = table_find(&kernel_table, handle);
    if (kernel != NULL && index < kernel->argument_count) {
        Argument *argument = &kernel->arguments[index];
        Buffer *previous = argument->buffer;
        argument->buffer = NULL;
        if (argument->kind == KIND_UNKNOWN) {
            argument->buffer = buffer_hold(table_find(&buffer_table, value));
        } else if (argument->kind != KIND_VALUE && value != NULL) {
            argument->buffer = buffer_hold(buffer_find(value));
        }
        buffer_drop(previous);
    }
    model_unlock();
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
    const cl_int status = FORWARD(clSetKernelArg)(handle, index, size, value);
    if (status == CL_SUCCESS) {
        cl_mem buffer = NULL;
        if (value != NULL && size == sizeof buffer) {
            memcpy(&buffer, value, sizeof buffer);
        }
        set_argument(handle, index, buffer);
    }
    return status;
}

cl_int clSetKernelArgSVMPointer(cl_kernel handle, cl_uint index, const void *pointer)
{
    session_unwatched("shared virtual memory (SVM)");
    const cl_int status = FORWARD(clSetKernelArgSVMPointer)(handle, index, pointer);
    if (status == CL_SUCCESS) {
        set_argument(handle, index, NULL);
    }
    return status;
}

void kernel_add_uses(Uses *uses, cl_kernel handle)
{
    const Kernel *kernel = table_find(&kernel_table, handle);
    if (kernel == NULL) {
        session_unwatched("kernels made by an unwatched call");
        return;
    }
    for (cl_uint i = 0; i < kernel->argument_count; i++) {
        const Argument *argument = &kernel->arguments[i];
        Buffer *buffer = argument->buffer;
        if (buffer == NULL) {
            continue;
        }
        if (argument->kind == KIND_UNKNOWN) {
            session_unwatched("'const' in kernels without argument information: all their "
                              "buffers count as written, unless CL_MEM_READ_ONLY");
        }
        const bool writes = argument->kind != KIND_CONST_BUFFER && !buffer->read_only;
        Use *use = uses_add_buffer(uses, buffer, buffer_whole(buffer), writes);
        use->access.origin.kernel = kernel->name;
        use->access.argument = argument->label;
    }
}

static Origin with_kernel(Origin origin, cl_kernel handle)
{
    model_lock();
    const Kernel *kernel = table_find(&kernel_table, handle);
    origin.kernel = kernel != NULL ? kernel->name : NULL;
    model_unlock();
    return origin;
}

static cl_int end_launch(Enqueue *call, cl_kernel kernel, cl_int status)
{
    Uses *uses = enqueue_accepted(call, status);
    if (uses != NULL) {
        kernel_add_uses(uses, kernel);
    }
    return enqueue_end(call);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    Enqueue call = enqueue_begin(with_kernel(ORIGIN(clEnqueueNDRangeKernel), kernel), queue, 0,
                                 wait_count, waits, event);
    return end_launch(&call, kernel,
                      FORWARD(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global,
                                                      local, call.wait_count, call.waits, event));
}

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint wait_count,
                     const cl_event *waits, cl_event *event)
{
    Enqueue call = enqueue_begin(with_kernel(ORIGIN(clEnqueueTask), kernel), queue, 0, wait_count,
                                 waits, event);
    return end_launch(&call, kernel,
                      FORWARD(clEnqueueTask)(queue, kernel, call.wait_count, call.waits, event));
}

cl_int clEnqueueNativeKernel(cl_command_queue queue, void(CL_CALLBACK *function)(void *),
                             void *arguments, size_t size, cl_uint count, const cl_mem *buffers,
                             const void **places, cl_uint wait_count, const cl_event *waits,
                             cl_event *event)
{
    Enqueue call = enqueue_begin(ORIGIN(clEnqueueNativeKernel), queue, 0, wait_count, waits, event);
    Uses *uses = enqueue_accepted(
        &call, FORWARD(clEnqueueNativeKernel)(queue, function, arguments, size, count, buffers,
                                              places, call.wait_count, call.waits, event));
    for (cl_uint i = 0; uses != NULL && i < count; i++) {
        Buffer *buffer = buffers[i] != NULL ? buffer_find(buffers[i]) : NULL;
        if (buffer != NULL) {
            uses_add_buffer(uses, buffer, buffer_whole(buffer), !buffer->read_only);
        }
    }
    return enqueue_end(&call);
}
