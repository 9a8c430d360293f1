/* Runs with a loader that finds no driver. */
#include "support.h"

static void every_way_in_names_the_missing_platform(void **state)
{
    (void)state;
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(0, NULL, &platform_count) == CL_SUCCESS && platform_count > 0) {
        skip_because("this loader ignores OCL_ICD_VENDORS");
    }
    uint32_t count = 0;
    assert_refused(halo_list_devices(NULL, 0, &count), HALO_ERROR_NO_DEVICE, "platform");
    const char *const selections[] = {NULL, "gpu", "cpu", "all", "0"};
    for (uint32_t i = 0; i < COUNT_OF(selections); i++) {
        const halo_context_desc desc = {.struct_size = sizeof desc, .select = selections[i]};
        halo_context *context = (halo_context *)&count;
        assert_refused(halo_context_create(&context, &desc), HALO_ERROR_NO_DEVICE, "platform");
        assert_null(context);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_way_in_names_the_missing_platform)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
