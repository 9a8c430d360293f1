/* The part of rig.h that may fail or skip a test. */
#include "rig.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void expect_ok(const rig *test, halo_status status)
{
    if (status != HALO_OK) {
        scenario_print(&test->host.spec);
    }
    assert_ok(status);
}

rig *rig_start(const scenario *spec, halo_context *context)
{
    rig *test = rig_new(spec);
    expect_ok(test, rig_create_fields(test, context ? context : shared_context(spec->parts)));
    expect_ok(test, rig_create_loop(test));
    return test;
}

halo_loop_info rig_loop_info(const rig *test)
{
    return loop_info_of(test->loop);
}

bool rig_overlaps_interior(const rig *test)
{
    const char *description = rig_loop_info(test).description;
    return strstr(description, "is hidden behind interior \"hash_stencil\"") != NULL ||
           strstr(description, "overlaps interior \"hash_stencil\"") != NULL;
}

void rig_check(rig *test)
{
    uint64_t wrong = 0;
    expect_ok(test, rig_count_wrong(test, &wrong));
    if (wrong > 0) {
        scenario_print(&test->host.spec);
        fail_msg("%" PRIu64 " wrong values after %" PRIu64 " steps", wrong, test->host.steps);
    }
}

void rig_run_and_check(rig *test, uint64_t steps)
{
    expect_ok(test, rig_run(test, steps));
    rig_check(test);
    assert_int_equal(rig_loop_info(test).steps, test->host.steps);
}

void check_scenario(const scenario *spec, uint64_t steps)
{
    rig *test = rig_start(spec, NULL);
    rig_run_and_check(test, steps);
    rig_free(test);
}

bool context_can_replay(const halo_context *context)
{
    cl_device_id device = part_of(context, 0).device;
    size_t size = 0;
    assert_cl(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, NULL, &size));
    char *extensions = allocate(size + 1, 1);
    assert_cl(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, size, extensions, NULL));
    const bool found = strstr(extensions, "cl_khr_command_buffer") != NULL;
    free(extensions);
    return found;
}
