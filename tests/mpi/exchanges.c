#include "sheet.h"

enum {
    LONG_ROW = 20000 /* Too long for MPI to send before the receive is posted. */
};

static void ghosts_come_from_ranks_further_away(void **state)
{
    (void)state;
    assert_int_equal(parts.part_count, rank_count + 1);
    assert_int_equal(parts.first_part, rank + (rank > 1));
    const sheet wide = sheet_create(world, 7, 10, 4);
    for (int32_t step = 0; step < 3; step++) {
        sheet_fill(&wide, step);
        sheet_exchange(&wide);
        sheet_expect(&wide, step);
    }
    sheet_destroy(&wide);
}

static halo_plan *plan_copies(const sheet *self, const halo_plan_copy *copies, uint32_t count)
{
    const halo_plan_desc desc = {.struct_size = sizeof desc, .copies = copies, .copy_count = count};
    halo_plan *plan;
    assert_ok(halo_plan_create(&plan, &self->field, 1, &desc));
    return plan;
}

static void a_local_exchange_does_not_shift_tags(void **state)
{
    (void)state;
    const sheet shared = sheet_create(world, 8, 8, 1);
    const halo_plan_copy own = {.from = {.box = {.size = {1, 1}}}, .to = {.box = {{-1}, {1, 1}}}};
    halo_plan *local = plan_copies(&shared, &own, rank == 0);
    if (rank == 0) {
        assert_ok(halo_plan_begin(local, NULL, NULL, NULL));
        assert_ok(halo_plan_end(local, NULL, NULL));
        assert_int_equal(sheet_peek(&shared, 0, -1, 0), sheet_value(&shared, 0, 0, 0));
    }
    sheet_exchange(&shared);
    sheet_expect(&shared, 0);
    halo_plan_destroy(local);
    sheet_destroy(&shared);
}

static void ranks_begin_and_end_in_different_orders(void **state)
{
    (void)state;
    const sheet both[] = {sheet_create(world, LONG_ROW, 4, 1), sheet_create(world, LONG_ROW, 4, 1)};
    for (int32_t step = 0; step < 4; step++) {
        const int begun_first = step % 2 == 0 ? 0 : rank % 2;
        const int ended_first = (rank + step / 2) % 2;
        sheet_fill(&both[0], 2 * step);
        sheet_fill(&both[1], 2 * step + 1);
        assert_ok(halo_plan_begin(both[begun_first].plan, NULL, NULL, NULL));
        assert_ok(halo_plan_begin(both[!begun_first].plan, NULL, NULL, NULL));
        assert_ok(halo_plan_end(both[ended_first].plan, NULL, NULL));
        assert_ok(halo_plan_end(both[!ended_first].plan, NULL, NULL));
        sheet_expect(&both[0], 2 * step);
        sheet_expect(&both[1], 2 * step + 1);
    }
    sheet_destroy(&both[0]);
    sheet_destroy(&both[1]);
}

static void fill(cl_command_queue queue, cl_mem buffer, int32_t value)
{
    size_t bytes = 0;
    assert_cl(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL));
    assert_cl(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, bytes, 0, NULL, NULL));
}

static void keep_busy(uint32_t part, size_t bytes)
{
    const halo_part_info info = part_of(world, part);
    cl_mem scratch = clCreateBuffer(info.context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    fill(info.queue, scratch, 1);
    clReleaseMemObject(scratch);
}

static void a_send_waits_for_a_slow_producer(void **state)
{
    (void)state;
    const sheet slow = sheet_create(world, 16, 16, 1);
    if (rank == 0) {
        halo_field_part_info share = {.struct_size = sizeof share};
        assert_ok(halo_field_get_part(slow.field, 0, &share));
        keep_busy(0, 1 << 26);
        fill(part_of(world, 0).queue, share.storage.buffer, -7);
    }
    sheet_exchange(&slow);
    if (is_local(1)) {
        assert_int_equal(sheet_peek(&slow, 1, 5, -1), -7);
    }
    sheet_destroy(&slow);
}

/* Two links of one size and one tag, so only their order tells them apart. */
static void a_slow_consumer_gets_every_message(void **state)
{
    (void)state;
    enum {
        STEPS = 50
    };
    const halo_link links[] = {{.to = 1, .bytes = 64}, {.to = 1, .bytes = 64}};
    const halo_channel_desc desc = {
        .struct_size = sizeof desc, .links = links, .link_count = rank < 2 ? 2 : 0};
    halo_channel *channel;
    int32_t received[2 * STEPS];
    cl_mem buffer;
    assert_ok(halo_channel_create(&channel, world, &desc));
    for (int32_t step = 0; step < STEPS; step++) {
        for (int32_t link = 0; link < 2 && rank == 0; link++) {
            assert_ok(halo_channel_get_buffers(channel, (uint32_t)link, &buffer, NULL));
            fill(part_of(world, 0).queue, buffer, 2 * step + link);
        }
        assert_ok(halo_channel_begin(channel, NULL));
        assert_ok(halo_channel_end(channel, NULL));
        for (int32_t link = 0; link < 2 && rank == 1; link++) {
            assert_ok(halo_channel_get_buffers(channel, (uint32_t)link, NULL, &buffer));
            keep_busy(1, 1 << 20);
            assert_cl(clEnqueueReadBuffer(part_of(world, 1).queue, buffer, CL_FALSE, 0, 4,
                                          &received[2 * step + link], 0, NULL, NULL));
        }
    }
    assert_ok(halo_context_finish(world));
    for (int32_t i = 0; i < 2 * STEPS && rank == 1; i++) {
        assert_int_equal(received[i], i);
    }
    halo_channel_destroy(channel);
}

static void a_rank_gives_only_its_side_of_a_copy(void **state)
{
    (void)state;
    const sheet mesh = sheet_create(world, 8, 8, 1);
    const uint32_t last = parts.part_count - 1;
    /* Rows store 10 points after a row of ghosts, so these are (6, 0), (1, 1) and (3, 0). */
    const uint64_t indices[] = {17, 22, 14};
    halo_plan_copy copy = {.from = {.part = 0}, .to = {.part = last}};
    if (is_local(0)) {
        copy.from = (halo_region){.indices = indices, .index_count = 3};
    } else {
        copy.to.box = (halo_box){{2, -1}, {3, 1}};
    }
    halo_plan *plan = plan_copies(&mesh, &copy, is_local(0) || is_local(last));
    assert_ok(halo_plan_begin(plan, NULL, NULL, NULL));
    assert_ok(halo_plan_end(plan, NULL, NULL));
    if (is_local(last)) {
        assert_int_equal(sheet_peek(&mesh, last, 2, -1), sheet_value(&mesh, 6, 0, 0));
        assert_int_equal(sheet_peek(&mesh, last, 3, -1), sheet_value(&mesh, 1, 1, 0));
        assert_int_equal(sheet_peek(&mesh, last, 4, -1), sheet_value(&mesh, 3, 0, 0));
        assert_int_equal(sheet_peek(&mesh, last, 5, -1), 0);
    }
    halo_plan_destroy(plan);
    sheet_destroy(&mesh);
}

/* The other ranks cannot end until rank 0 sends, which its blocking call must see to. */
static void blocking_calls_send_what_is_begun(void **state)
{
    (void)state;
    const sheet begun = sheet_create(world, LONG_ROW, 4, 1);
    static int32_t values[4 * LONG_ROW];
    halo_scalar greatest;
    for (int32_t gathers = 0; gathers < 2; gathers++) {
        sheet_fill(&begun, gathers);
        assert_ok(halo_plan_begin(begun.plan, NULL, NULL, NULL));
        if (rank > 0) {
            assert_ok(halo_plan_end(begun.plan, NULL, NULL));
        }
        assert_ok(gathers ? halo_mpi_field_gather(begun.field, 0, values)
                          : halo_field_reduce(begun.field, HALO_OP_MAX, NULL, 0, &greatest));
        if (rank == 0) {
            assert_ok(halo_plan_end(begun.plan, NULL, NULL));
        }
        sheet_expect(&begun, gathers);
    }
    sheet_destroy(&begun);
}

int test_exchanges(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ghosts_come_from_ranks_further_away),
        cmocka_unit_test(a_local_exchange_does_not_shift_tags),
        cmocka_unit_test(ranks_begin_and_end_in_different_orders),
        cmocka_unit_test(a_send_waits_for_a_slow_producer),
        cmocka_unit_test(a_slow_consumer_gets_every_message),
        cmocka_unit_test(a_rank_gives_only_its_side_of_a_copy),
        cmocka_unit_test(blocking_calls_send_what_is_begun),
    };
    return RUN_GROUP(tests);
}
