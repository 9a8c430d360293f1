#include "model.h"

#include <stdlib.h>

/* One exchange. `contents` goes to the devices, and later turns into what is expected back. */
typedef struct exchange_round {
    image contents[MAX_MODEL_FIELDS], begun[MAX_MODEL_FIELDS], ended[MAX_MODEL_FIELDS];
    struct exchange_round *earlier;
} exchange_round;

static void list_handles(const model_field *fields, uint32_t count, halo_field **handles)
{
    assert_in_range(count, 1, MAX_MODEL_FIELDS);
    for (uint32_t i = 0; i < count; i++) {
        handles[i] = fields[i].field;
    }
}

model_plan model_plan_create(const model_field *fields, uint32_t field_count, halo_plan_desc desc)
{
    desc.struct_size = sizeof desc;
    model_plan plan = {.desc = desc, .fields = fields, .field_count = field_count};
    halo_field *handles[MAX_MODEL_FIELDS];
    list_handles(fields, field_count, handles);
    assert_ok(halo_plan_create(&plan.plan, handles, field_count, &desc));
    return plan;
}

halo_exchange_info model_plan_info(const model_plan *plan)
{
    halo_exchange_info info = {.struct_size = sizeof info};
    assert_ok(halo_plan_get_info(plan->plan, &info));
    return info;
}

run run_open(const model_plan *plan, const model_field *fields, ordering order, uint64_t seed)
{
    return (run){.plan = plan,
                 .fields = fields,
                 .work = user_work_open(fields->grid->context, order),
                 .random = {seed}};
}

static void download_fields(run *exchanges, image *images)
{
    for (uint32_t i = 0; i < exchanges->plan->field_count; i++) {
        images[i] = image_blank(&exchanges->fields[i]);
        image_download(&exchanges->fields[i], &images[i], &exchanges->work);
    }
}

void run_begin(run *exchanges)
{
    const model_plan *plan = exchanges->plan;
    user_work *work = &exchanges->work;
    exchange_round *current = allocate(1, sizeof *current);
    current->earlier = exchanges->rounds;
    exchanges->rounds = current;
    for (uint32_t i = 0; i < plan->field_count; i++) {
        current->contents[i] = image_random(&exchanges->fields[i], &exchanges->random);
        image_upload(&exchanges->fields[i], &current->contents[i], work);
    }
    halo_field *handles[MAX_MODEL_FIELDS];
    list_handles(exchanges->fields, plan->field_count, handles);
    assert_ok(halo_plan_begin(plan->plan, exchanges->fields == plan->fields ? NULL : handles,
                              user_after(work), exchanges->peeks ? work->done : NULL));
    if (exchanges->peeks) {
        download_fields(exchanges, current->begun);
    }
}

void run_end(run *exchanges)
{
    user_work *work = &exchanges->work;
    assert_ok(halo_plan_end(exchanges->plan->plan, user_after(work), user_done(work)));
    download_fields(exchanges, exchanges->rounds->ended);
}

/* One message per pair of parts, and at most 4 times the bytes in buffers. */
static void check_traffic(const model_plan *plan, const model_traffic *traffic)
{
    uint64_t messages = 0;
    uint64_t bytes = 0;
    for (uint32_t from = 0; from < MAX_TEST_PARTS; from++) {
        for (uint32_t to = 0; to < MAX_TEST_PARTS; to++) {
            if (from != to || plan->desc.loopback) {
                messages += traffic->bytes[from][to] > 0;
                bytes += traffic->bytes[from][to];
            }
        }
    }
    const halo_exchange_info info = model_plan_info(plan);
    assert_int_equal(info.messages, messages);
    /* Aligning the pieces of a message may add to it. */
    assert_in_range(info.bytes, bytes, 2 * bytes + 16 * messages * plan->field_count);
    assert_in_range(info.buffer_bytes, info.bytes, 5 * info.bytes + 64 * messages);
}

static void check_round(const run *exchanges, exchange_round *current)
{
    const model_plan *plan = exchanges->plan;
    model_traffic traffic = {0};
    for (uint32_t i = 0; i < plan->field_count; i++) {
        const model_field *field = &exchanges->fields[i];
        expect_begin(&plan->desc, field, &current->contents[i]);
        if (exchanges->peeks) {
            assert_images_equal(field, &current->begun[i], &current->contents[i], "after begin");
        }
    }
    expect_end(&plan->desc, exchanges->fields, plan->field_count, current->contents, &traffic);
    for (uint32_t i = 0; i < plan->field_count; i++) {
        const model_field *field = &exchanges->fields[i];
        assert_images_equal(field, &current->ended[i], &current->contents[i], "after end");
        image_free(&current->contents[i]);
        image_free(&current->begun[i]);
        image_free(&current->ended[i]);
    }
    check_traffic(plan, &traffic);
}

void run_check(run *exchanges)
{
    user_work_close(&exchanges->work);
    assert_non_null(exchanges->rounds);
    while (exchanges->rounds != NULL) {
        exchange_round *current = exchanges->rounds;
        check_round(exchanges, current);
        exchanges->rounds = current->earlier;
        free(current);
    }
}

halo_exchange_info check_plan(const model_field *fields, uint32_t field_count, halo_plan_desc desc)
{
    const model_plan plan = model_plan_create(fields, field_count, desc);
    run exchanges = run_open(&plan, fields, BY_QUEUE, test_seed());
    for (int step = 0; step < 2; step++) {
        run_begin(&exchanges);
        run_end(&exchanges);
    }
    run_check(&exchanges);
    halo_exchange_info info = model_plan_info(&plan);
    info.transport = info.description = NULL;
    halo_plan_destroy(plan.plan);
    return info;
}
