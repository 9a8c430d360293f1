#include "support.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_SHARED_PARTS = 16
};

static halo_context *shared_contexts[MAX_SHARED_PARTS + 1];

void check_status(halo_status status, halo_status expected, const char *cause, const char *call,
                  const char *file, int line)
{
    if (status != expected) {
        print_error("%s\n  gave %s, not %s: %s\n", call, halo_status_name(status),
                    halo_status_name(expected), status == HALO_OK ? "" : halo_last_error());
        _fail(file, line);
    }
    if (cause != NULL) {
        check_contains(halo_last_error(), cause, file, line);
    }
}

void check_opencl(cl_int code, const char *call, const char *file, int line)
{
    if (code != CL_SUCCESS) {
        print_error("%s\n  gave OpenCL error %d\n", call, code);
        _fail(file, line);
    }
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text == NULL || strstr(text, part) == NULL) {
        print_error("\"%s\" is not in \"%.900s\"\n", part, text == NULL ? "(null)" : text);
        _fail(file, line);
    }
}

_Noreturn void skip_with_reason(const char *reason, const char *file, int line)
{
    print_message("skipped: %s\n", reason);
    _skip(file, line);
    abort();
}

void *allocate(uint64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (memory == NULL) {
        print_error("out of memory\n");
        abort();
    }
    return memory;
}

/* SplitMix64. */
uint64_t random_next(test_random *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t bits = random->state;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

uint32_t random_between(test_random *random, uint32_t low, uint32_t high)
{
    return low + (uint32_t)(random_next(random) % ((uint64_t)high - low + 1));
}

bool random_one_in(test_random *random, uint32_t odds)
{
    return random_next(random) % odds == 0;
}

void random_bytes(test_random *random, void *bytes, uint64_t count)
{
    for (uint64_t done = 0; done < count; done += sizeof(uint64_t)) {
        const uint64_t bits = random_next(random);
        memcpy((char *)bytes + done, &bits,
               count - done < sizeof bits ? count - done : sizeof bits);
    }
}

uint64_t number_in_environment(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);
    return text != NULL ? strtoull(text, NULL, 10) : otherwise;
}

uint64_t test_seed(void)
{
    return number_in_environment("HALO_TEST_SEED", 0);
}

uint64_t test_cases(uint64_t usually)
{
    return number_in_environment("HALO_TEST_CASES", usually);
}

halo_context_desc test_context_desc(uint32_t part_count)
{
    const halo_context_desc desc = {.struct_size = sizeof desc, .part_count = part_count};
    return desc;
}

halo_context *shared_context(uint32_t part_count)
{
    assert_in_range(part_count, 1, MAX_SHARED_PARTS);
    if (shared_contexts[part_count] == NULL) {
        const halo_context_desc desc = test_context_desc(part_count);
        assert_ok(halo_context_create(&shared_contexts[part_count], &desc));
    }
    return shared_contexts[part_count];
}

int release_shared_contexts(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < COUNT_OF(shared_contexts); i++) {
        halo_context_destroy(shared_contexts[i]);
        shared_contexts[i] = NULL;
    }
    return 0;
}

void skip_if_migrations_are_left_out(const halo_context *context)
{
    halo_context_info info = {.struct_size = sizeof info};
    char version[256] = "";
    assert_ok(halo_context_get_info(context, &info));
    cl_device_id device = part_of(context, 0).device;
    assert_cl(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL));
    for (uint32_t part = 1; part < info.part_count; part++) {
        if (part_of(context, part).device == device && strstr(version, " CUDA") != NULL) {
            skip_because("parts that share an NVIDIA device need no migration");
        }
    }
}

bool skips_for_lack_of_doubles(const halo_context *context, const char *what)
{
    const halo_context_info info = context_info_of(context);
    for (uint32_t i = 0; i < info.local_part_count; i++) {
        cl_device_fp_config doubles = 0;
        assert_cl(clGetDeviceInfo(part_of(context, info.first_part + i).device,
                                  CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL));
        if (doubles == 0) {
            print_message("skipped, since a device lacks doubles: %s\n", what);
            return true;
        }
    }
    return false;
}

halo_context_info context_info_of(const halo_context *context)
{
    halo_context_info info = {.struct_size = sizeof info};
    assert_ok(halo_context_get_info(context, &info));
    return info;
}

halo_grid_info grid_info_of(const halo_grid *grid)
{
    halo_grid_info info = {.struct_size = sizeof info};
    assert_ok(halo_grid_get_info(grid, &info));
    return info;
}

halo_field_info field_info_of(const halo_field *field)
{
    halo_field_info info = {.struct_size = sizeof info};
    assert_ok(halo_field_get_info(field, &info));
    return info;
}

halo_loop_info loop_info_of(const halo_loop *loop)
{
    halo_loop_info info = {.struct_size = sizeof info};
    assert_ok(halo_loop_get_info(loop, &info));
    return info;
}

halo_stats stats_of(halo_context *context)
{
    halo_stats stats = {.struct_size = sizeof stats};
    assert_ok(halo_context_get_stats(context, &stats));
    return stats;
}

halo_part_info part_of(const halo_context *context, uint32_t part)
{
    halo_part_info info = {.struct_size = sizeof info};
    assert_ok(halo_context_get_part(context, part, &info));
    return info;
}

halo_storage storage_of(const halo_field *field, uint32_t part)
{
    halo_field_part_info info = {.struct_size = sizeof info};
    assert_ok(halo_field_get_part(field, part, &info));
    return info.storage;
}

void exchange_once(halo_field *const *fields, uint32_t count, halo_plan_desc desc)
{
    desc.struct_size = sizeof desc;
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, fields, count, &desc));
    assert_ok(halo_plan_exchange(plan, NULL));
    halo_plan_destroy(plan);
}

halo_status do_nothing(void *user, const halo_call *call)
{
    (void)user;
    (void)call;
    return HALO_OK;
}

halo_status carry_nothing(void *user, halo_message *message)
{
    (void)user;
    (void)message;
    return HALO_OK;
}
