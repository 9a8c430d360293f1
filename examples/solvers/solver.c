#include "solver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void solver_add_stencil(halo_loop *loop, const char *helpers, halo_kernel_desc stencil,
                        const halo_arg *args, uint32_t count)
{
    stencil.source = helpers;
    stencil.args = args;
    stencil.arg_count = count;
    CHECK(halo_loop_add_kernel(loop, &stencil));
}

solver_setup solver_parse(int argc, char **argv, const char *summary, const example_option *options,
                          uint32_t count)
{
    solver_setup setup = {0};
    uint64_t parts = 0;
    uint64_t split[3] = {0};
    const example_option common[] = {
        {"--parts", "number of parts per process (default: one per device)", .count = &parts,
         .low = 1, .high = HALO_MAX_LOCAL_PARTS},
        {"--split", "parts per axis, as A, AxB or AxBxC", .triple = split,
         .high = HALO_MAX_LOCAL_PARTS},
        {"--transport", "auto, migrate, staged, mapped or copy", .text = &setup.transport}};
    example_option *all = example_allocate(count + COUNT_OF(common), sizeof *all);
    memcpy(all, options, count * sizeof *all);
    memcpy(all + count, common, sizeof common);
    example_parse(argc, argv, summary, all, count + COUNT_OF(common));
    free(all);
    /* This is the default of every plan, and so reaches those that a loop makes for itself. */
    if (setup.transport != NULL && setenv("HALO_TRANSPORT", setup.transport, 1) != 0) {
        example_fail("cannot set HALO_TRANSPORT");
    }
    for (int axis = 0; axis < 3 && split[0] > 0; axis++) {
        setup.split[axis] = split[axis] > 0 ? (uint32_t)split[axis] : 1;
    }
    /* The first ranks take a spare block each. */
    const uint32_t blocks = setup.split[0] * setup.split[1] * setup.split[2];
    const uint32_t ranks = example_rank_count;
    if (blocks > 0 && blocks < ranks) {
        example_fail("--split makes fewer parts than there are ranks");
    }
    setup.parts = parts > 0 ? (uint32_t)parts : blocks / ranks + (example_rank < blocks % ranks);
    if (setup.parts > HALO_MAX_LOCAL_PARTS) {
        example_fail("--split makes more than %d parts", HALO_MAX_LOCAL_PARTS);
    }
    return setup;
}

halo_context *solver_context(const solver_setup *setup)
{
    const halo_context_desc desc = {sizeof desc, .part_count = setup->parts};
    return example_create_context(&desc);
}

halo_reduction *solver_reduction(halo_context *context)
{
    halo_reduction *reduction;
    CHECK(halo_reduction_create(&reduction, context));
    return reduction;
}

halo_grid *solver_grid(halo_context *context, const solver_setup *setup, halo_grid_desc desc)
{
    desc.struct_size = sizeof desc;
    for (int axis = 0; axis < 3; axis++) {
        if (desc.size[axis] == 0 && setup->split[axis] > 1) {
            example_fail("--split cuts along %c, an axis that this grid lacks", "xyz"[axis]);
        }
        desc.split[axis] = setup->split[axis];
    }
    halo_grid *grid;
    CHECK(halo_grid_create(&grid, context, &desc));
    example_print_layout(context, grid);
    return grid;
}

void *solver_gather(halo_field *field, uint64_t *count)
{
    halo_field_info info = {.struct_size = sizeof info};
    CHECK(halo_field_get_info(field, &info));
    *count = info.size[0] * info.size[1] * info.size[2] * info.components;
    void *values = example_allocate(*count, info.element_size);
    CHECK(halo_field_read(field, NULL, values));
    return values;
}

/* Sums this rank's bytes, each weighted by its place among all. `*place` moves past the field. */
static uint64_t weigh_own_bytes(halo_field *field, uint64_t *place)
{
    halo_field_info info = {.struct_size = sizeof info};
    CHECK(halo_field_get_info(field, &info));
    const size_t row_bytes = info.size[0] * info.components * info.element_size;
    uint8_t *row = example_allocate(row_bytes, 1);
    uint64_t sum = 0;
    for (uint64_t i = 0; i < info.size[1] * info.size[2]; i++) {
        const halo_box box = {{0, (int64_t)(i % info.size[1]), (int64_t)(i / info.size[1])},
                              {info.size[0], 1, 1}};
        memset(row, 0, row_bytes);
        CHECK(halo_field_read(field, &box, row));
        for (size_t at = 0; at < row_bytes; at++) {
            const uint64_t product = ++*place * UINT64_C(0x9e3779b97f4a7c15);
            sum += row[at] * (product ^ product >> 32);
        }
    }
    free(row);
    return sum;
}

void solver_print_checksum(halo_field *const *fields, uint32_t count)
{
    uint64_t sum = 0, place = 0;
    for (uint32_t i = 0; i < count; i++) {
        sum += weigh_own_bytes(fields[i], &place);
    }
    halo_field_info info = {.struct_size = sizeof info};
    CHECK(halo_field_get_info(fields[0], &info));
    example_sum(info.context, &sum, 1);
    printf("checksum %" PRIu64 "\n", sum >> 32);
}
