/* The choice of devices among four GPUs of a modelled driver, by two MPI ranks. */
#include "driver.h"
#include "support.h"

#include <halo/halo_mpi.h>
#include <stdlib.h>
#include <string.h>

static int rank;

/* `expected` has a digit for each local part: the index of its device. */
static void expect_devices(MPI_Comm comm, const char *select, const char *expected)
{
    cl_device_id all[4];
    uint32_t count = 0;
    assert_ok(halo_list_devices(all, COUNT_OF(all), &count));
    const halo_context_desc desc = {.struct_size = sizeof desc, .select = select};
    halo_context *context = NULL;
    halo_context_info info = {.struct_size = sizeof info};
    assert_ok(halo_mpi_context_create(&context, comm, &desc));
    assert_ok(halo_context_get_info(context, &info));
    char digits[COUNT_OF(all) + 1] = "";
    for (uint32_t i = 0; i < info.local_part_count && i < COUNT_OF(all); i++) {
        for (uint32_t index = 0; index < COUNT_OF(all); index++) {
            if (part_of(context, info.first_part + i).device == all[index]) {
                digits[i] = (char)('0' + index);
            }
        }
    }
    halo_context_destroy(context);
    assert_string_equal(digits, expected);
}

static int reset_switches(void **state)
{
    (void)state;
    uint32_t count = 0;
    assert_ok(halo_list_devices(NULL, 0, &count)); /* This loads the layer. */
    driver_set("integrated=0,opencl-1.1=0,same-card=0,no-identity=0");
    return 0;
}

static void unfit_devices_are_left_out(void **state)
{
    (void)state;
    driver_set("opencl-1.1@0,integrated@2");
    expect_devices(MPI_COMM_SELF, NULL, "13");
    expect_devices(MPI_COMM_SELF, "all", "123");
    expect_devices(MPI_COMM_SELF, "2,0", "20");
}

static void a_card_is_taken_once(void **state)
{
    (void)state;
    driver_set("same-card@2");
    /* Without UUIDs and PCI domains, these could be two cards. */
    const char *driver = getenv("HALO_TEST_DRIVER");
    const bool can_tell = driver != NULL && strcmp(driver, "amd") != 0;
    expect_devices(MPI_COMM_SELF, NULL, can_tell ? "013" : "0123");
    expect_devices(MPI_COMM_SELF, "all", can_tell ? "013" : "0123");
    expect_devices(MPI_COMM_SELF, "0,2", "02");
}

static void ranks_share_by_identity(void **state)
{
    (void)state;
    expect_devices(MPI_COMM_WORLD, NULL, rank == 0 ? "01" : "23");
    /* Each rank's device 1 is another card, although their environments are equal. */
    driver_set(rank == 0 ? "same-card@1" : "");
    expect_devices(MPI_COMM_WORLD, "1,1", "11");
    driver_set("no-identity");
    expect_devices(MPI_COMM_WORLD, "1,1", "1");
}

static void ranks_keep_the_devices_that_only_they_can_use(void **state)
{
    (void)state;
    driver_set(rank == 0 ? "" : "opencl-1.1@2,opencl-1.1@3");
    expect_devices(MPI_COMM_WORLD, NULL, rank == 0 ? "23" : "01");
    driver_set(rank == 0 ? "opencl-1.1@0,opencl-1.1@1" : "");
    expect_devices(MPI_COMM_WORLD, NULL, rank == 0 ? "23" : "01");
}

static void a_rank_may_bring_its_own_device_or_find_none(void **state)
{
    (void)state;
    cl_device_id own = NULL;
    uint32_t count = 0;
    assert_ok(halo_list_devices(&own, 1, &count));
    halo_context_desc desc = {.struct_size = sizeof desc};
    desc.devices = rank == 0 ? &own : NULL;
    desc.device_count = rank == 0;
    halo_context *context = NULL;
    assert_ok(halo_mpi_context_create(&context, MPI_COMM_WORLD, &desc));
    halo_context_destroy(context);
    driver_set("opencl-1.1");
    assert_refused(halo_mpi_context_create(&context, MPI_COMM_WORLD, &desc),
                   rank == 0 ? HALO_ERROR_REMOTE : HALO_ERROR_NO_DEVICE, "OpenCL C 1.2");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(unfit_devices_are_left_out, reset_switches),
        cmocka_unit_test_setup(a_card_is_taken_once, reset_switches),
        cmocka_unit_test_setup(ranks_share_by_identity, reset_switches),
        cmocka_unit_test_setup(ranks_keep_the_devices_that_only_they_can_use, reset_switches),
        cmocka_unit_test_setup(a_rank_may_bring_its_own_device_or_find_none, reset_switches),
    };
    /* A rank that went on to the next test would leave the other waiting. */
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    MPI_Finalize();
    return failed;
}
