/* Building and launching kernels. */
#include "layer.h"

static bool any_has(Word word, uint32_t members)
{
    bool found = false;
    for (cl_uint device = 0; device < device_count; device++) {
        found |= (members >> device & 1) != 0 && switches[word][device];
    }
    return found;
}

/* PoCL's own headers use double, so the type can only be taken away after them, in the source. */
static cl_program create_program(cl_context context, cl_uint count, const char **texts,
                                 const size_t *lengths, cl_int *error)
{
    if (texts == NULL || count == 0 || !any_has(NO_DOUBLES, devices_of(context))) {
        return pocl.clCreateProgramWithSource(context, count, texts, lengths, error);
    }
    const char **all_texts = allocate((count + 1) * sizeof *all_texts);
    size_t *all_lengths = allocate((count + 1) * sizeof *all_lengths);
    all_texts[0] = "#ifdef MODEL_NO_DOUBLES\n#undef cl_khr_fp64\n#undef __opencl_c_fp64\n"
                   "#define double no_doubles\n#define double2 no_doubles\n"
                   "#define double4 no_doubles\n"
                   "#endif\n#line 1\n";
    for (cl_uint i = 0; i < count; i++) {
        all_texts[i + 1] = texts[i];
        all_lengths[i + 1] = lengths != NULL ? lengths[i] : 0;
    }
    cl_program program =
        pocl.clCreateProgramWithSource(context, count + 1, all_texts, all_lengths, error);
    free(all_texts);
    free(all_lengths);
    return program;
}

static cl_int build(cl_program program, cl_uint count, const cl_device_id *list,
                    const char *options, void (*notify)(cl_program, void *), void *data)
{
    cl_context context = NULL;
    pocl.clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
    uint32_t members = list == NULL ? devices_of(context) : 0;
    for (cl_uint i = 0; list != NULL && i < count; i++) {
        members |= 1U << index_of(list[i]);
    }
    options = options != NULL ? options : "";
    const char *standard = strstr(options, "-cl-std=");
    const bool old = any_has(OPENCL_1_1, members);
    if (old && standard != NULL && strncmp(standard, "-cl-std=CL1.1", 13) != 0) {
        return CL_INVALID_BUILD_OPTIONS;
    }
    const size_t size = strlen(options) + 64;
    char *all = allocate(size);
    snprintf(all, size, "%s%s%s", options, old && standard == NULL ? " -cl-std=CL1.1" : "",
             any_has(NO_DOUBLES, members) ? " -DMODEL_NO_DOUBLES" : "");
    const cl_int status = pocl.clBuildProgram(program, count, list, all, notify, data);
    free(all);
    return status;
}

/* An argument that is a buffer. Which device's copy it stands for is known only at the launch. */
typedef struct Binding {
    struct Binding *next;
    cl_kernel kernel;
    cl_uint index;
    cl_mem buffer; /* NULL once the argument is something else */
} Binding;

/* Kernels are few and their handles are reused, so no binding is ever removed. */
static Binding *bindings;
static pthread_mutex_t launching = PTHREAD_MUTEX_INITIALIZER;

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    cl_mem buffer = NULL;
    if (value != NULL && size == sizeof buffer) {
        memcpy(&buffer, value, size);
    }
    buffer = buffer_size(buffer) > 0 ? buffer : NULL;
    pthread_mutex_lock(&launching);
    Binding *binding = bindings;
    while (binding != NULL && (binding->kernel != kernel || binding->index != index)) {
        binding = binding->next;
    }
    if (binding != NULL) {
        binding->buffer = buffer;
    } else if (buffer != NULL) {
        binding = allocate(sizeof *binding);
        *binding = (Binding){bindings, kernel, index, buffer};
        bindings = binding;
    }
    pthread_mutex_unlock(&launching);
    return pocl.clSetKernelArg(kernel, index, size, value);
}

/* PoCL before 6 may abort if a kernel runs at two widths at once, and a program that takes it for
 * a GPU does not guard against that. So each launch waits for the last one of the same name. */
static cl_event *last_launch(cl_kernel kernel)
{
    static cl_event launches[251];
    char name[256] = "";
    pocl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    size_t hash = 0;
    for (const char *letter = name; *letter != '\0'; letter++) {
        hash = hash * 31 + (unsigned char)*letter;
    }
    return &launches[hash % (sizeof launches / sizeof *launches)];
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                     const size_t *offset, const size_t *global, const size_t *local,
                     EVENT_PARAMETERS)
{
    const Command command = command_begin(KERNEL, queue, EVENTS);
    for (cl_uint i = 0; driver == AMD && global != NULL && i < dimensions && i < 3; i++) {
        if (global[i] > UINT32_MAX) {
            return CL_INVALID_GLOBAL_WORK_SIZE;
        }
    }
    if (command.fate != RUN) {
        return command_sabotage(&command, NULL, 0, 0);
    }
    cl_uint arguments = 0;
    pocl.clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof arguments, &arguments, NULL);
    pthread_mutex_lock(&launching);
    for (const Binding *binding = bindings; binding != NULL; binding = binding->next) {
        const bool applies = binding->kernel == kernel && binding->index < arguments;
        cl_mem used = applies ? buffer_use(&command, binding->buffer) : NULL;
        if (used != NULL && used != binding->buffer) {
            pocl.clSetKernelArg(kernel, binding->index, sizeof used, &used);
        }
    }
    cl_event *last = last_launch(kernel);
    cl_event done = NULL;
    cl_uint count = 0;
    cl_event *all_waits = bridge_waits(&command, *last, &count);
    const cl_int status =
        pocl.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, count,
                                    count > 0 ? all_waits : NULL, &done);
    release_waits(all_waits);
    if (status == CL_SUCCESS) {
        if (*last != NULL) {
            pocl.clReleaseEvent(*last);
        }
        *last = done;
        if (event != NULL) {
            pocl.clRetainEvent(*event = done);
        }
    }
    pthread_mutex_unlock(&launching);
    return command_end(&command, status);
}

void replace_kernel_calls(cl_icd_dispatch *calls)
{
    calls->clCreateProgramWithSource = create_program;
    calls->clBuildProgram = build;
    calls->clSetKernelArg = set_argument;
    calls->clEnqueueNDRangeKernel = launch;
}
