/* Each driver model does what driver.h says. This uses plain OpenCL, and no libhalo. */
#include "driver.h"
#include "support.h"

#include <CL/cl_ext.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SIZE = 4096,
    JUNK = 0xa5
};

static cl_platform_id platform;
static cl_device_id devices[4];
/* Queues 0 and 1 share a context. Queues 2 and 3 have one each, on devices 0 and 1 again. */
static cl_context contexts[4];
static cl_command_queue queues[4];
static cl_mem buffers[16];
static size_t buffer_count;

static bool driver_is(const char *name)
{
    const char *words = getenv("HALO_TEST_DRIVER");
    return words != NULL && strncmp(words, name, strlen(name)) == 0;
}

static int open_devices(void **state)
{
    (void)state;
    assert_cl(clGetPlatformIDs(1, &platform, NULL));
    assert_cl(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 4, devices, NULL));
    contexts[0] = contexts[1] = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    assert_cl(clRetainContext(contexts[1]));
    for (size_t i = 0; i < 4; i++) {
        contexts[i] = i < 2 ? contexts[i] : clCreateContext(NULL, 1, &devices[i % 2], 0, 0, NULL);
        queues[i] = clCreateCommandQueue(contexts[i], devices[i % 2], 0, NULL);
    }
    return 0;
}

static int close_devices(void **state)
{
    (void)state;
    for (size_t i = 0; i < buffer_count; i++) {
        assert_cl(clReleaseMemObject(buffers[i]));
    }
    for (size_t i = 0; i < 4; i++) {
        assert_cl(clReleaseCommandQueue(queues[i]));
        assert_cl(clReleaseContext(contexts[i]));
    }
    return 0;
}

static void fill(size_t queue, cl_mem buffer, cl_uchar value)
{
    assert_cl(clEnqueueFillBuffer(queues[queue], buffer, &value, 1, 0, SIZE, 0, NULL, NULL));
    assert_cl(clFinish(queues[queue]));
}

static cl_mem filled_buffer(size_t queue, cl_mem_flags flags, cl_uchar value)
{
    cl_mem buffer = buffers[buffer_count++] = clCreateBuffer(contexts[queue], flags, SIZE, 0, NULL);
    fill(queue, buffer, value);
    return buffer;
}

static cl_uchar first_byte(size_t queue, cl_mem buffer)
{
    cl_uchar value = 0;
    assert_cl(clEnqueueReadBuffer(queues[queue], buffer, CL_TRUE, 0, 1, &value, 0, NULL, NULL));
    return value;
}

static cl_int state_of(cl_event event)
{
    cl_int state = 0;
    assert_cl(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    return state;
}

static cl_uint bus_of(size_t device)
{
    cl_uint address[4] = {0};
    cl_uchar topology[24] = {0};
    const cl_int standard =
        clGetDeviceInfo(devices[device], CL_DEVICE_PCI_BUS_INFO_KHR, sizeof address, address, NULL);
    const cl_int amd =
        clGetDeviceInfo(devices[device], CL_DEVICE_TOPOLOGY_AMD, sizeof topology, topology, NULL);
    assert_cl(driver_is("amd") ? amd : standard);
    assert_int_equal(driver_is("amd") ? standard : amd, CL_INVALID_VALUE);
    return address[1] + topology[21];
}

static void devices_describe_themselves(void **state)
{
    (void)state;
    driver_set("integrated@2,same-card@3");
    for (size_t i = 0; i < 4; i++) {
        cl_device_type type = 0;
        cl_bool unified = 0;
        assert_cl(clGetDeviceInfo(devices[i], CL_DEVICE_TYPE, sizeof type, &type, NULL));
        assert_cl(clGetDeviceInfo(devices[i], CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified,
                                  &unified, NULL));
        assert_int_equal(type, CL_DEVICE_TYPE_GPU);
        assert_int_equal(unified, i == 2);
        assert_int_equal(bus_of(i) == bus_of(0), i == 0 || i == 3);
    }
}

static cl_int build_for(size_t device, const char *source, cl_kernel *kernel)
{
    cl_program program = clCreateProgramWithSource(contexts[0], 1, &source, NULL, NULL);
    const cl_int status = device < 2 ? clBuildProgram(program, 1, &devices[device], 0, NULL, NULL)
                                     : clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    if (kernel != NULL) {
        *kernel = clCreateKernel(program, "add", NULL);
    }
    assert_cl(clReleaseProgram(program));
    return status;
}

static void builds_fail_for_the_weaker_device_only(void **state)
{
    (void)state;
    const char *source = "static double one(void) { return 1; }"
                         "kernel void set(global double *x) { *x = one(); }";
    driver_set("no-doubles@1");
    assert_int_equal(build_for(1, source, NULL), CL_BUILD_PROGRAM_FAILURE);
    assert_cl(build_for(0, source, NULL));
    driver_set("no-doubles=0,opencl-1.1@1");
    assert_int_equal(build_for(1, source, NULL), CL_BUILD_PROGRAM_FAILURE);
    driver_set("opencl-1.1=0");
}

static void only_old_rusticl_keeps_separate_copies(void **state)
{
    (void)state;
    const uint64_t before = driver_count("allocated@1");
    cl_mem buffer = filled_buffer(0, 0, 7);
    assert_int_equal(driver_count("allocated@1") - before,
                     driver_is("intel") || driver_is("old-rusticl") ? SIZE : 0);
    cl_kernel kernel = NULL;
    assert_cl(build_for(2, "kernel void add(global uchar *x) { *x += 1; }", &kernel));
    assert_cl(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    assert_cl(clEnqueueMigrateMemObjects(queues[1], 1, &buffer, 0, 0, NULL, NULL));
    assert_cl(clEnqueueNDRangeKernel(queues[1], kernel, 1, NULL, &(size_t){1}, 0, 0, NULL, NULL));
    assert_int_equal(first_byte(1, buffer), driver_is("old-rusticl") ? JUNK + 1 : 8);
    assert_int_equal(first_byte(0, buffer), driver_is("old-rusticl") ? 7 : 8);
    if (driver_is("amd")) {
        const size_t wide = (size_t)UINT32_MAX + 1;
        assert_int_equal(clEnqueueNDRangeKernel(queues[0], kernel, 1, 0, &wide, 0, 0, NULL, NULL),
                         CL_INVALID_GLOBAL_WORK_SIZE);
    }
    assert_cl(clReleaseKernel(kernel));
}

static void a_mapped_pointer_belongs_to_its_device(void **state)
{
    (void)state;
    cl_mem pinned = filled_buffer(0, CL_MEM_ALLOC_HOST_PTR, 7);
    if (driver_is("intel")) {
        filled_buffer(0, CL_MEM_ALLOC_HOST_PTR | CL_MEM_FORCE_HOST_MEMORY_INTEL, 0);
    }
    assert_int_equal(driver_count("misplaced"), driver_is("intel"));
    void *host = clEnqueueMapBuffer(queues[0], pinned, CL_TRUE, CL_MAP_READ, 0, SIZE, 0, 0, 0, 0);
    for (size_t queue = 0; queue < 2; queue++) {
        const bool faults = queue == 1 && driver_is("intel");
        cl_mem target = filled_buffer(queue, 0, 0);
        assert_cl(clEnqueueWriteBuffer(queues[queue], target, CL_TRUE, 0, SIZE, host, 0, 0, NULL));
        assert_int_equal(first_byte(queue, target), faults ? JUNK : 7);
        assert_int_equal(driver_count("faults"), faults);
        assert_int_equal(driver_count("repinned"), queue == 1 && driver_is("amd"));
    }
    assert_cl(clEnqueueUnmapMemObject(queues[0], pinned, host, 0, NULL, NULL));
    assert_cl(clFinish(queues[0]));
}

static void amd_copies_between_contexts(void **state)
{
    (void)state;
    __typeof__(&clEnqueueCopyBuffer) copy = NULL;
    const void *address =
        clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueCopyBufferP2PAMD");
    memcpy(&copy, &address, sizeof address);
    assert_int_equal(copy != NULL, driver_is("amd"));
    if (copy == NULL) {
        return;
    }
    cl_device_id peers[4] = {0};
    assert_cl(clGetDeviceInfo(devices[0], 0x4089, sizeof peers, peers, NULL));
    assert_ptr_equal(peers[0], devices[1]);
    cl_mem from = filled_buffer(2, 0, 0);
    cl_mem to = filled_buffer(3, 0, 0);
    for (size_t queue = 2; queue < 4; queue++) {
        cl_event gate = clCreateUserEvent(contexts[5 - queue], NULL);
        assert_cl(copy(queues[queue], from, to, 0, 0, SIZE, 1, &gate, NULL));
        cl_command_queue beside = clCreateCommandQueue(contexts[2], devices[0], 0, NULL);
        assert_cl(clEnqueueWriteBuffer(beside, from, CL_TRUE, 0, 1, &(cl_uchar){(cl_uchar)queue}, 0,
                                       NULL, NULL));
        assert_cl(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_cl(clFinish(queues[queue]));
        assert_int_equal(first_byte(3, to), queue);
        assert_cl(clReleaseEvent(gate));
        assert_cl(clReleaseCommandQueue(beside));
    }
    driver_set("peer=corrupt");
    assert_cl(copy(queues[3], from, to, 0, 0, SIZE, 0, NULL, NULL));
    assert_int_equal(first_byte(3, to), JUNK);
    assert_int_equal(copy(queues[0], from, to, 0, 0, SIZE, 0, NULL, NULL), CL_INVALID_CONTEXT);
    assert_int_not_equal(copy(queues[3], buffers[0], to, 0, 0, SIZE, 0, NULL, NULL), CL_SUCCESS);
    assert_int_equal(driver_count("faults"), 1);
}

static void nvidia_mishandles_idle_migrations(void **state)
{
    (void)state;
    cl_mem buffer = filled_buffer(0, 0, 0);
    const uint64_t faults = driver_count("faults");
    cl_event events[4] = {clCreateUserEvent(contexts[0], NULL)};
    assert_cl(clEnqueueMigrateMemObjects(queues[0], 1, &buffer, 0, 0, NULL, &events[1]));
    assert_true(!driver_is("nvidia") || state_of(events[1]) == CL_COMPLETE);
    assert_cl(clEnqueueMarkerWithWaitList(queues[0], 1, &events[0], &events[2]));
    assert_cl(clEnqueueMigrateMemObjects(queues[1], 1, &buffer, 0, 1, &events[2], &events[3]));
    assert_int_not_equal(state_of(events[3]), CL_COMPLETE);
    assert_int_equal(clEnqueueMigrateMemObjects(queues[1], 1, &buffer, 0, 0, NULL, NULL),
                     driver_is("nvidia") ? CL_OUT_OF_RESOURCES : CL_SUCCESS);
    assert_int_equal(driver_count("faults") - faults, driver_is("nvidia"));
    assert_cl(clSetUserEventStatus(events[0], CL_COMPLETE));
    assert_cl(clEnqueueMigrateMemObjects(queues[1], 1, &buffer, 0, 0, NULL, NULL));
    assert_cl(clFinish(queues[1]));
    for (size_t i = 0; i < 4; i++) {
        assert_cl(clReleaseEvent(events[i]));
    }
}

static void calls_misbehave_on_request(void **state)
{
    (void)state;
    static const struct {
        const char *words;
        cl_int status;
        cl_uchar result;
    } cases[] = {{"copy=fail", CL_OUT_OF_RESOURCES, 0}, {"copy=skip", CL_SUCCESS, 0},
                 {"copy=corrupt", CL_SUCCESS, JUNK},    {"after=1", CL_SUCCESS, 7},
                 {"copy=0,copy@1=fail", CL_SUCCESS, 7}, {"copy=1000", CL_SUCCESS, 7}};
    cl_mem from = filled_buffer(0, 0, 7);
    cl_mem to = filled_buffer(0, 0, 0);
    struct timespec start = {0};
    struct timespec end = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fill(0, to, 0);
        driver_set(cases[i].words);
        clock_gettime(CLOCK_MONOTONIC, &start);
        assert_int_equal(clEnqueueCopyBuffer(queues[0], from, to, 0, 0, SIZE, 0, NULL, NULL),
                         cases[i].status);
        clock_gettime(CLOCK_MONOTONIC, &end);
        assert_int_equal(first_byte(0, to), cases[i].result);
    }
    assert_true((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec >= 1000000);

    driver_set("map=skip,discard=corrupt,oclgrind");
    cl_uchar *host = clEnqueueMapBuffer(queues[0], to, CL_TRUE, CL_MAP_READ, 0, 1, 0, 0, 0, NULL);
    assert_int_equal(*host, JUNK);
    assert_cl(clEnqueueUnmapMemObject(queues[0], to, host, 0, NULL, NULL));
    assert_cl(clEnqueueMigrateMemObjects(queues[0], 1, &to, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
                                         0, NULL, NULL));
    assert_int_equal(first_byte(0, to), JUNK);
    cl_mem half = clCreateSubBuffer(from, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){SIZE / 2, SIZE / 2}, NULL);
    assert_int_equal(first_byte(0, half), 7);
    assert_cl(clGetMemObjectInfo(half, CL_MEM_HOST_PTR, sizeof host, &host, NULL));
    assert_int_equal((uintptr_t)host, SIZE / 2);
    assert_cl(clReleaseMemObject(half));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_describe_themselves),
        cmocka_unit_test(builds_fail_for_the_weaker_device_only),
        cmocka_unit_test(only_old_rusticl_keeps_separate_copies),
        cmocka_unit_test(a_mapped_pointer_belongs_to_its_device),
        cmocka_unit_test(amd_copies_between_contexts),
        cmocka_unit_test(nvidia_mishandles_idle_migrations),
        cmocka_unit_test(calls_misbehave_on_request),
    };
    return cmocka_run_group_tests(tests, open_devices, close_devices);
}
