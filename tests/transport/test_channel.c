/* Channels carry the right bytes, with the solver's own kernels on both ends. */
#include "user_work.h"

#include <stdlib.h>

enum {
    PARTS = 4,
    MAX_LINKS = 10,
    MAX_BYTES = 3000
};

typedef struct traffic {
    halo_link links[MAX_LINKS];
    uint32_t link_count, steps;
    uint32_t producer_delay, consumer_delay;
    /* Now and then a consumer ignores a message, which takes away one of the user's own waits. */
    bool ignores;
} traffic;

/* Link i sends pattern + step, and its consumer appends that to a log. */
typedef struct link_ends {
    uint8_t pattern[MAX_BYTES];
    cl_mem source, log;
    uint8_t *logged;
} link_ends;

static halo_channel *create_channel(halo_context *context, const halo_link *links, uint32_t count)
{
    const halo_channel_desc desc = {
        .struct_size = sizeof desc, .links = links, .link_count = count};
    halo_channel *channel = NULL;
    assert_ok(halo_channel_create(&channel, context, &desc));
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        bytes += links[i].bytes;
    }
    halo_exchange_info info = {.struct_size = sizeof info};
    assert_ok(halo_channel_get_info(channel, &info));
    assert_int_equal(info.messages, count);
    assert_int_equal(info.bytes, bytes);
    assert_in_range(info.buffer_bytes, bytes, 4 * bytes);
    return channel;
}

static bool is_ignored(const traffic *flow, uint32_t link, uint32_t step)
{
    return flow->ignores && (step + link) % 3 == 1;
}

static void run_steps(halo_channel *channel, const traffic *flow, const link_ends *ends,
                      user_work *work)
{
    for (uint32_t step = 0; step <= flow->steps; step++) {
        for (uint32_t i = 0; i < flow->link_count; i++) {
            const halo_link *link = &flow->links[i];
            cl_mem outgoing = NULL;
            cl_mem incoming = NULL;
            assert_ok(halo_channel_get_buffers(channel, i, &outgoing, &incoming));
            if (step < flow->steps) {
                user_relay(
                    work, link->from,
                    (relay){ends[i].source, outgoing, 0, link->bytes, step, flow->producer_delay});
            }
            if (step > 0 && !is_ignored(flow, i, step - 1)) {
                user_relay(work, link->to,
                           (relay){incoming, ends[i].log, (step - 1) * link->bytes, link->bytes, 0,
                                   flow->consumer_delay});
            }
        }
        if (step < flow->steps) {
            assert_ok(halo_channel_begin(channel, user_after(work)));
            assert_ok(halo_channel_end(channel, user_done(work)));
        }
    }
}

static void check_log(const traffic *flow, uint32_t link, const link_ends *ends)
{
    const uint64_t bytes = flow->links[link].bytes;
    for (uint32_t step = 0; step < flow->steps; step++) {
        for (uint64_t byte = 0; byte < bytes && !is_ignored(flow, link, step); byte++) {
            if (ends->logged[step * bytes + byte] != (uint8_t)(ends->pattern[byte] + step)) {
                fail_msg("link %u delivered a wrong byte %u in step %u", link, (unsigned)byte,
                         step);
            }
        }
    }
}

static void check_traffic(halo_context *context, ordering order, const traffic *flow)
{
    halo_channel *channel = create_channel(context, flow->links, flow->link_count);
    link_ends *ends = allocate(flow->link_count, sizeof *ends);
    test_random random = {test_seed()};
    for (uint32_t i = 0; i < flow->link_count; i++) {
        const halo_link *link = &flow->links[i];
        random_bytes(&random, ends[i].pattern, link->bytes);
        ends[i].source = create_buffer(context, link->from, link->bytes, ends[i].pattern);
        ends[i].log = create_buffer(context, link->to, link->bytes * flow->steps, NULL);
        ends[i].logged = allocate(link->bytes, flow->steps);
    }
    user_work work = user_work_open(context, order);
    run_steps(channel, flow, ends, &work);
    for (uint32_t i = 0; i < flow->link_count; i++) {
        const halo_link *link = &flow->links[i];
        user_read(&work, link->to, ends[i].log, link->bytes * flow->steps, ends[i].logged);
    }
    user_work_close(&work);
    halo_channel_destroy(channel);
    for (uint32_t i = 0; i < flow->link_count; i++) {
        check_log(flow, i, &ends[i]);
        assert_cl(clReleaseMemObject(ends[i].source));
        assert_cl(clReleaseMemObject(ends[i].log));
        free(ends[i].logged);
    }
    free(ends);
}

static void check_every_ordering(const traffic *flow)
{
    for (int order = 0; order < ORDERING_COUNT; order++) {
        check_traffic(shared_context(PARTS), (ordering)order, flow);
        check_traffic(unordered_context(PARTS), (ordering)order, flow);
    }
}

static void a_slow_consumer_gets_every_message(void **state)
{
    (void)state;
    const traffic flow = {{{0, 1, 256}}, 1, .steps = 50, .consumer_delay = 10000};
    check_traffic(shared_context(PARTS), BY_QUEUE, &flow);
    check_traffic(unordered_context(PARTS), BY_EVENTS, &flow);
}

static void a_one_way_link_waits_for_a_slow_producer(void **state)
{
    (void)state;
    check_every_ordering(&(traffic){{{2, 1, 77}}, 1, .steps = 6, .producer_delay = 10000});
}

static void ignored_messages_do_not_overtake(void **state)
{
    (void)state;
    check_every_ordering(
        &(traffic){{{0, 3, 64}, {1, 2, 9}, {2, 1, 9}}, 3, .steps = 8, .ignores = true});
}

static void parallel_two_way_links_keep_apart(void **state)
{
    (void)state;
    check_every_ordering(&(traffic){
        {{0, 1, 64}, {1, 0, 64}, {0, 1, 64}, {0, 1, 5}, {1, 0, 64}, {1, 0, 1000}}, 6, .steps = 5});
}

static void random_graphs_deliver(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < 12; number++) {
        test_random random = {1000 * test_seed() + number};
        traffic flow = {.link_count = random_between(&random, 1, MAX_LINKS), .steps = 5};
        flow.ignores = random_one_in(&random, 2);
        for (uint32_t i = 0; i < flow.link_count; i++) {
            flow.links[i].from = random_between(&random, 0, PARTS - 1);
            flow.links[i].to = random_between(&random, 0, PARTS - 1);
            flow.links[i].bytes =
                random_one_in(&random, 2) ? 128 : random_between(&random, 1, MAX_BYTES);
        }
        check_traffic(number % 2 == 0 ? shared_context(PARTS) : unordered_context(PARTS),
                      (ordering)(number % ORDERING_COUNT), &flow);
    }
}

/* Link i leads from part i to the next. Each kernel passes its message on, and adds 1. */
static void pass_round_a_ring(halo_context *context, ordering order, uint32_t length)
{
    enum {
        LAPS = 3
    };
    halo_link links[PARTS];
    uint8_t tokens[PARTS];
    uint8_t returned[PARTS];
    for (uint32_t part = 0; part < length; part++) {
        links[part] = (halo_link){part, (part + 1) % length, 1};
        tokens[part] = (uint8_t)(50 * part);
    }
    halo_channel *channel = create_channel(context, links, length);
    user_work work = user_work_open(context, order);
    const uint32_t hops = LAPS * length;
    for (uint32_t step = 0; step <= hops; step++) {
        for (uint32_t part = 0; part < length; part++) {
            relay job = {.bytes = 1, .add = 1};
            assert_ok(halo_channel_get_buffers(channel, part, &job.to, NULL));
            assert_ok(
                halo_channel_get_buffers(channel, (part + length - 1) % length, NULL, &job.from));
            assert_ptr_not_equal(job.from, job.to);
            if (step == 0) {
                user_write(&work, part, job.to, 1, &tokens[part]);
            } else {
                user_relay(&work, part, job);
            }
            if (step == hops) {
                user_read(&work, part, job.to, 1, &returned[part]);
            }
        }
        assert_ok(halo_channel_begin(channel, user_after(&work)));
        if (step < hops) {
            assert_ok(halo_channel_end(channel, user_done(&work)));
        }
    }
    halo_channel_destroy(channel);
    user_work_close(&work);
    for (uint32_t part = 0; part < length; part++) {
        assert_int_equal(returned[part], tokens[part] + hops);
    }
}

static void one_launch_reads_and_writes(void **state)
{
    (void)state;
    for (uint32_t length = 1; length <= PARTS; length++) {
        pass_round_a_ring(shared_context(PARTS), BY_QUEUE, length);
        pass_round_a_ring(unordered_context(PARTS), (ordering)(length % ORDERING_COUNT), length);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_consumer_gets_every_message),
        cmocka_unit_test(a_one_way_link_waits_for_a_slow_producer),
        cmocka_unit_test(ignored_messages_do_not_overtake),
        cmocka_unit_test(parallel_two_way_links_keep_apart),
        cmocka_unit_test(random_graphs_deliver),
        cmocka_unit_test(one_launch_reads_and_writes),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, NULL, release_all_contexts);
}
