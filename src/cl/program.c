/* Building programs, once each. */
#include "cl/kernel.h"

/* Some drivers fill only the first device's log, so take the first that says anything. */
static halo_status report_build_failure(const hl_part *part, cl_program program, cl_int code)
{
    const halo_context *context = part->context;
    hl_set_opencl_message(code, "clBuildProgram", &part->device);
    if (code != CL_BUILD_PROGRAM_FAILURE && code != CL_INVALID_BUILD_OPTIONS) {
        return HALO_ERROR_OPENCL;
    }
    bool found = false;
    for (uint32_t i = 0; i < context->local_count && !found; i++) {
        cl_device_id device = context->parts[i].device.id;
        size_t size = 0;
        if (context->parts[i].domain != part->domain ||
            clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) !=
                CL_SUCCESS) {
            continue;
        }
        char *log = calloc(size + 1, 1);
        found = log != NULL && size > 2 &&
                clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL) ==
                    CL_SUCCESS;
        if (found) {
            hl_set_message("%s; build log:\n%s", halo_last_error(), log);
        }
        free(log);
    }
    return HALO_ERROR_BUILD;
}

static halo_status build(const hl_part *part, const char *source, const char *options,
                         hl_program *program)
{
    HL_TRY(hl_copy_string(&program->source, source));
    HL_TRY(hl_copy_string(&program->options, options));
    cl_int code = CL_SUCCESS;
    program->handle = clCreateProgramWithSource(part->domain->handle, 1, &source, NULL, &code);
    HL_TRY(hl_check(code, "clCreateProgramWithSource", &part->device));
    code = clBuildProgram(program->handle, 0, NULL, options, NULL, NULL);
    HL_TRY(code == CL_SUCCESS ? HALO_OK : report_build_failure(part, program->handle, code));
    return HL_PUSH(part->domain->programs, *program);
}

halo_status hl_program_get(hl_part *part, const char *source, const char *options,
                           cl_program *program)
{
    options = options != NULL ? options : "";
    for (size_t i = 0; i < part->domain->programs.count; i++) {
        const hl_program *known = &part->domain->programs.items[i];
        if (strcmp(known->options, options) == 0 && strcmp(known->source, source) == 0) {
            *program = known->handle;
            return HALO_OK;
        }
    }
    hl_program built = {0};
    const halo_status status = build(part, source, options, &built);
    if (status == HALO_OK) {
        *program = built.handle;
    } else {
        hl_program_free(&built);
    }
    return status;
}

void hl_program_free(hl_program *program)
{
    if (program->handle != NULL) {
        clReleaseProgram(program->handle);
    }
    free(program->source);
    free(program->options);
}

/* The caller launches at any width, so no other part may share these kernels. */
static halo_status get_own_program(hl_part *part, const char *source, const char *options,
                                   cl_program *program)
{
    hl_text own = {0};
    halo_status status =
        hl_text_append(&own, "%s -DHALO_PART_=%u", options != NULL ? options : "", part->local);
    if (status == HALO_OK) {
        status = hl_program_get(part, source, own.items, program);
    }
    free(own.items);
    return status;
}

halo_status halo_context_build(halo_context *context, uint32_t part, const char *source,
                               const char *options, cl_program *program)
{
    HL_REQUIRE_POINTER(program);
    *program = NULL;
    HL_REQUIRE_POINTER(context);
    HL_REQUIRE_POINTER(source);
    HL_TRY(hl_require_local_part(context, part));
    hl_part *builder = &context->parts[part - context->first_part];
    cl_program built = NULL;
    HL_TRY(builder->device.needs_constant_width ? get_own_program(builder, source, options, &built)
                                                : hl_program_get(builder, source, options, &built));
    HL_TRY(HL_CALL(&builder->device, clRetainProgram, built));
    *program = built;
    return HALO_OK;
}
