#include "kernel/launcher.h"

#include "base/system.h"
#include "kernel/single.h"

#include <stdio.h>

/* The name is a hash of the text, so that each program is written once. */
static halo_status print(const char *folder, const char *source, const char *options)
{
    const uint64_t hash = hl_hash_text(0, source);
    char path[4096];
    (void)snprintf(path, sizeof path, "%s/halo_%016" PRIx64 ".cl", folder, hash);
    FILE *file = fopen(path, "w");
    const bool written = file != NULL && fprintf(file, "// %.*s\n%s", (int)strcspn(options, "\r\n"),
                                                 options, source) >= 0;
    if (file == NULL || fclose(file) != 0 || !written) {
        return HL_FAIL(HALO_ERROR_FILE, "cannot write %s, as HALO_PRINT_KERNELS asks", path);
    }
    return HALO_OK;
}

static halo_status build_generated(hl_launcher *launcher, const hl_step *step, hl_part *part,
                                   hl_text *source, hl_text *options)
{
    const char *folder = hl_environment("HALO_PRINT_KERNELS");
    hl_launcher_part *own = &launcher->parts[part->local];
    HL_TRY(hl_make_errand_tables(own->tables, &own->moves, launcher->exchanges, part));
    HL_TRY(hl_write_entry(launcher, step, part->local, source));
    /* The user's own build has given the warnings already. */
    HL_TRY(hl_text_append(options, " -w"));
    if (folder != NULL) {
        HL_TRY(print(folder, source->items, options->items));
    }
    return hl_kernel_init(&own->kernel, part, source->items, options->items, HL_ENTRY_NAME);
}

static halo_status build_direct(hl_launcher *launcher, hl_part *part, hl_text *source,
                                const hl_text *options)
{
    const hl_stage *member = launcher->group->members.items[0];
    hl_kernel *kernel = &launcher->parts[part->local].kernel;
    if (member->kernel->is_single) {
        HL_TRY(hl_write_launchable(source, member, part->local));
    } else {
        HL_TRY(hl_write_plain_source(source, member->kernel, part->local));
    }
    HL_TRY(hl_build_as_it_is(kernel, member->kernel, part, source->items, options->items));
    return hl_bind_directly(launcher, part->local);
}

static halo_status build_part(hl_launcher *launcher, const hl_step *step, hl_part *part,
                              hl_text *source, hl_text *options)
{
    const bool generated = launcher->group->facts.shapes->generated;
    hl_kernel *kernel = &launcher->parts[part->local].kernel;
    source->count = 0;
    HL_TRY(hl_write_options(options, hl_first_kernel(launcher->group), part));
    if (generated) {
        HL_TRY(build_generated(launcher, step, part, source, options));
    } else {
        HL_TRY(build_direct(launcher, part, source, options));
    }
    HL_EACH (const hl_binding, binding, launcher->parts[part->local].bindings) {
        kernel->never_repeats |= binding->source == HL_STEP;
        HL_TRY(hl_kernel_declare(kernel, binding->size, binding->source == HL_LOCAL));
    }
    if (generated && !hl_is_cpu(&part->device) &&
        kernel->values.count > part->device.parameter_bytes) {
        return HL_FAIL(HALO_ERROR_BUILD, "a generated kernel has too many parameters");
    }
    return HALO_OK;
}

halo_status hl_launcher_init(hl_launcher *launcher, const hl_step *step)
{
    halo_context *context = hl_first_kernel(launcher->group)->grid->context;
    HL_TRY(HL_NEW(launcher->parts, step->part_count));
    hl_text source = {0};
    hl_text options = {0};
    halo_status status = HALO_OK;
    for (uint32_t part = 0; status == HALO_OK && part < step->part_count; part++) {
        status = build_part(launcher, step, &context->parts[part], &source, &options);
    }
    free(source.items);
    free(options.items);
    return status;
}

void hl_launcher_free(hl_launcher *launcher, const hl_step *step)
{
    for (uint32_t part = 0; launcher->parts != NULL && part < step->part_count; part++) {
        hl_kernel_free(&launcher->parts[part].kernel);
        hl_buffer_release(&launcher->parts[part].moves);
        free(launcher->parts[part].bindings.items);
    }
    free(launcher->parts);
}
