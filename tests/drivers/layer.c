/* The layer's start, its switches and its counts. */
#include "layer.h"

/* Only these two headers' functions are exported, so no other name can clash with a test's. */
#pragma GCC visibility push(default)
#include "driver.h"
#include <CL/cl_layer.h>
#pragma GCC visibility pop

#include <inttypes.h>

cl_icd_dispatch pocl;
Word driver = WORD_COUNT;
_Atomic long switches[WORD_COUNT][MOST_DEVICES];
_Atomic uint64_t counts[WORD_COUNT][MOST_DEVICES];
cl_device_id devices[MOST_DEVICES];
cl_uint device_count;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define TEXT(name, text) text,
static const char *const spellings[] = {WORDS(TEXT)};

static void require(bool condition, const char *problem, const char *text)
{
    if (!condition) {
        fprintf(stderr, "driver model: %s%s\n", problem, text);
        _Exit(EXIT_FAILURE);
    }
}

void *allocate(size_t size)
{
    void *memory = calloc(1, size);
    require(memory != NULL, "out of memory", "");
    return memory;
}

void fault(cl_uint device, const char *what)
{
    counts[FAULTS][device]++;
    if (!switches[QUIET][device]) {
        fprintf(stderr, "driver model: fault on device %u: %s\n", device, what);
    }
}

cl_uint index_of(cl_device_id device)
{
    cl_uint index = device_count - 1;
    while (index > 0 && devices[index] != device) {
        index--;
    }
    return index;
}

uint32_t devices_of(cl_context context)
{
    cl_device_id members[MOST_DEVICES];
    size_t size = 0;
    pocl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof members, members, &size);
    uint32_t set = 0;
    for (size_t i = 0; i < size / sizeof *members; i++) {
        set |= 1U << index_of(members[i]);
    }
    return set;
}

typedef struct {
    Word word;
    unsigned long first_device, last_device;
    const char *rest;
} Name;

/* Reads NAME or NAME@DEVICE. */
static Name read_name(const char *text)
{
    const size_t length = strcspn(text, "@=,");
    Name name = {0, 0, MOST_DEVICES - 1, text + length};
    while (strlen(spellings[name.word]) != length ||
           strncmp(spellings[name.word], text, length) != 0) {
        require(++name.word < WORD_COUNT, "unknown word: ", text);
    }
    if (*name.rest == '@') {
        char *end = NULL;
        name.first_device = name.last_device = strtoul(name.rest + 1, &end, 10);
        require(end != name.rest + 1 && name.first_device < MOST_DEVICES, "no such device: ", text);
        name.rest = end;
    }
    return name;
}

void driver_set(const char *words)
{
    for (const char *at = words; *at != '\0'; at += strcspn(at, ","), at += *at == ',') {
        const Name name = read_name(at);
        char text[16] = "1";
        sscanf(name.rest, "=%15[^,]", text);
        char *end = "";
        const long value = strcmp(text, "fail") == 0      ? FAIL
                           : strcmp(text, "skip") == 0    ? SKIP
                           : strcmp(text, "corrupt") == 0 ? CORRUPT
                                                          : strtol(text, &end, 10);
        require(*end == '\0' && name.word <= ENQUEUE, "bad switch: ", at);
        driver = name.word <= OLD_RUSTICL ? name.word : driver;
        for (unsigned long device = name.first_device; device <= name.last_device; device++) {
            switches[name.word][device] = value;
        }
    }
}

bool driver_is_layer(void)
{
    return pocl.clFinish != NULL;
}

uint64_t driver_count(const char *name)
{
    const Name counted = read_name(name);
    require(counted.word >= MIGRATE, "no such count: ", name);
    require(driver_is_layer(), "the OpenCL loader has not loaded the layer", "");
    uint64_t sum = 0;
    for (unsigned long device = counted.first_device; device <= counted.last_device; device++) {
        sum += counts[counted.word][device];
    }
    return sum;
}

static void report(void)
{
    for (Word word = MIGRATE; switches[REPORT][0] && word < WORD_COUNT; word++) {
        fprintf(stderr, "driver model: %s %" PRIu64 "\n", spellings[word],
                driver_count(spellings[word]));
    }
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    return param_name == CL_LAYER_API_VERSION ? answer(&version, sizeof version, param_value_size,
                                                       param_value, param_value_size_ret)
                                              : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch calls;
    const cl_uint known = sizeof calls / sizeof calls.clFinish;
    *num_entries_ret = num_entries < known ? num_entries : known;
    memcpy(&pocl, target_dispatch, *num_entries_ret * sizeof calls.clFinish);
    const char *setting = getenv("HALO_TEST_DRIVER");
    driver_set(setting != NULL ? setting : "");
    require(driver != WORD_COUNT, "HALO_TEST_DRIVER names no driver", "");
    calls = pocl;
    replace_device_calls(&calls);
    replace_buffer_calls(&calls);
    replace_order_calls(&calls);
    replace_command_calls(&calls);
    replace_kernel_calls(&calls);
    *layer_dispatch_ret = &calls;
    atexit(report);
    return CL_SUCCESS;
}
