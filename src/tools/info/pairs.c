/* Times each transport on two parts that swap one row. A plan is used, not a channel, since some
 * transports move their bytes only when the pack and unpack kernels touch them. */
#include "info.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    BATCHES = 5,
    BATCH_EXCHANGES = 8
};

typedef struct {
    Device first, second;
    bool json;
    halo_context *context;
    uint64_t bytes;
    halo_field *field;
    bool wrong[TRANSPORTS]; /* it delivers wrong bytes, so its speed means nothing */
} Pair;

static halo_field *create_rows(halo_context *context, uint64_t bytes)
{
    const halo_grid_desc grid_desc = {
        .struct_size = sizeof grid_desc, .size = {bytes / sizeof(float), 2}, .split = {1, 2}};
    const halo_field_desc field_desc = {
        .struct_size = sizeof field_desc, .type = HALO_FLOAT32, .ghost = {{0, 0}, {1, 1}}};
    halo_grid *grid = NULL;
    halo_field *field = NULL;
    check(halo_grid_create(&grid, context, &grid_desc));
    check(halo_field_create(&field, grid, &field_desc));
    halo_grid_destroy(grid);
    return field;
}

static void begin_json(const Pair *pair, const char *kind)
{
    json_text("kind", kind);
    json_integer("first", pair->first.index);
    json_integer("second", pair->second.index);
    json_integer("bytes", pair->bytes);
}

/* Returns NULL if the transport cannot serve the pair; halo_last_error() then says why. */
static halo_plan *create_plan(const Pair *pair, const char *transport, bool loopback)
{
    const halo_plan_desc desc = {
        .struct_size = sizeof desc, .transport = transport, .loopback = loopback};
    halo_plan *plan = NULL;
    const halo_status status = halo_plan_create(&plan, &pair->field, 1, &desc);
    check(status == HALO_ERROR_UNSUPPORTED ? HALO_OK : status);
    return plan;
}

static void time_plan(const Pair *pair, halo_plan *plan, double *exchange_us, double *host_us)
{
    double total[1 + BATCHES];
    double host[1 + BATCHES];
    for (int batch = 0; batch <= BATCHES; batch++) {
        const double start = seconds_now();
        for (int i = 0; i < BATCH_EXCHANGES; i++) {
            check(halo_plan_begin(plan, NULL, NULL, NULL));
            check(halo_plan_end(plan, NULL, NULL));
        }
        host[batch] = seconds_now() - start;
        check(halo_context_finish(pair->context));
        total[batch] = seconds_now() - start;
    }
    *exchange_us = 1e6 * median(total + 1, BATCHES) / BATCH_EXCHANGES;
    *host_us = 1e6 * median(host + 1, BATCHES) / BATCH_EXCHANGES;
}

/* Returns the microseconds per exchange, or 0 if the transport cannot serve the pair. */
static double measure_transport(const Pair *pair, const char *transport, bool wrong)
{
    halo_plan *plan = wrong ? NULL : create_plan(pair, transport, false);
    const char *refusal = wrong ? "it delivers wrong bytes" : halo_last_error();
    double exchange_us = 0;
    double host_us = 0;
    if (plan != NULL) {
        time_plan(pair, plan, &exchange_us, &host_us);
    }
    if (pair->json) {
        begin_json(pair, "transport");
        json_text("transport", transport);
        if (plan == NULL) {
            json_text("refused", refusal);
        } else {
            json_number("us_per_exchange", exchange_us);
            json_number("host_us_per_exchange", host_us);
        }
        json_end();
    } else if (plan == NULL) {
        printf("    %-8s refused: %s\n", transport, refusal);
    } else {
        printf("    %-8s %9.1f us, of which the host is held for %.1f\n", transport, exchange_us,
               host_us);
    }
    halo_plan_destroy(plan);
    return exchange_us;
}

static void print_indented(const char *text)
{
    while (*text != '\0') {
        const size_t length = strcspn(text, "\n");
        printf("      %.*s\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static void print_choice(const Pair *pair, const char *fastest, bool loopback)
{
    halo_plan *plan = create_plan(pair, "auto", loopback);
    if (plan == NULL) {
        fail("%s", halo_last_error());
    }
    halo_exchange_info info = {.struct_size = sizeof info};
    check(halo_plan_get_info(plan, &info));
    if (pair->json) {
        begin_json(pair, "choice");
        json_text("fastest", fastest);
        json_bool("through_host", loopback);
        json_text("auto", info.transport);
        json_text("why", info.description);
        json_end();
    } else {
        if (loopback) {
            printf("    held to the ways through the host, auto picks %s:\n", info.transport);
        } else {
            printf("    %s is the fastest alone; auto picks %s:\n", fastest, info.transport);
        }
        print_indented(info.description);
    }
    halo_plan_destroy(plan);
}

static void measure_size(const Pair *pair)
{
    if (!pair->json) {
        printf("  %" PRIu64 " KiB each way\n", pair->bytes >> 10);
    }
    const char *fastest = "none";
    double least = 0;
    for (size_t i = 0; i < LENGTH(transports); i++) {
        const double us = measure_transport(pair, transports[i], pair->wrong[i]);
        if (us > 0 && (least == 0 || us < least)) {
            least = us;
            fastest = transports[i];
        }
    }
    print_choice(pair, fastest, false);
    /* A lone GPU's trip through the host is the best guess at what two of them would choose. */
    if (pair->first.id == pair->second.id && !has_unified_memory(pair->first.id)) {
        print_choice(pair, fastest, true);
    }
}

void measure_pair(Device first, Device second, bool json)
{
    static const uint64_t sizes[] = {4 << 10, 256 << 10, 4 << 20};
    Pair pair = {.first = first, .second = second, .json = json};
    pair.context = create_context((cl_device_id[]){first.id, second.id}, 2);
    if (!json) {
        printf("\nDevices %u and %u: one exchange, with pack and unpack\n", first.index,
               second.index);
    }
    Probe *probe = probe_create(pair.context);
    for (size_t i = 0; i < TRANSPORTS; i++) {
        pair.wrong[i] = probe_link(probe, transports[i], 0, 1, true) == WRONG;
    }
    probe_destroy(probe);
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        pair.bytes = sizes[i];
        pair.field = create_rows(pair.context, pair.bytes);
        measure_size(&pair);
        halo_field_destroy(pair.field);
    }
    halo_context_destroy(pair.context);
}
