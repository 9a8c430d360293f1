/* The host bridge with no MPI: threads stand for processes, and a mailbox for the network. */
#include "mailbox.h"
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROCESSES = 2,
    PARTS = 4,
    LOOPS = 8,
    BLOCKING_CALLS = 6
};

typedef struct process process;
typedef halo_status (*process_job)(process *self, halo_context *context);

struct process {
    mailbox *box;
    uint32_t number;
    process_job job;
    mail_client client;
    halo_status status;
    char message[512];
    uint64_t values;  /* in all fields, whoever owns them */
    uint64_t right;   /* of those, or of the words received */
    uint64_t reduced; /* reductions that agreed with the model */
    uint32_t styles;  /* schedules that were as expected */
};

static halo_status create_context(halo_context **context, const mail_client *client, uint32_t parts)
{
    const halo_context_desc desc = {sizeof(desc), parts, .bridge = &client->bridge};
    return halo_context_create(context, &desc);
}

/* The first process has one part and the second three. */
static void *run_process(void *argument)
{
    process *self = argument;
    halo_context *context = NULL;
    mailbox_join(self->box, self->number, &self->client);
    halo_status status = create_context(&context, &self->client, self->number == 0 ? 1 : PARTS - 1);
    TRY(self->job(self, context));
    self->status = status;
    snprintf(self->message, sizeof(self->message), "%s", halo_last_error());
    halo_context_destroy(context);
    return NULL;
}

static void run_processes(process *processes, process_job job, halo_status expected)
{
    mailbox *box = mailbox_new(PROCESSES);
    pthread_t threads[PROCESSES];
    for (uint32_t i = 0; i < PROCESSES; i++) {
        processes[i] = (process){box, i, .job = job};
        assert_int_equal(pthread_create(&threads[i], NULL, run_process, &processes[i]), 0);
    }
    for (uint32_t i = 0; i < PROCESSES; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }
    mailbox_free(box);
    for (uint32_t i = 0; i < PROCESSES; i++) {
        assert_refused(halo_set_error(processes[i].status, processes[i].message), expected, NULL);
        assert_contract_kept(&processes[i].client, 1);
    }
}

static halo_status tally(process *self, rig *test)
{
    uint64_t wrong = 0;
    int64_t greatest = INT64_MIN;
    halo_scalar result = {0};
    halo_status status = rig_count_wrong(test, &wrong);
    TRY(halo_field_reduce(test->fields[U], HALO_OP_MAX, NULL, 0, &result));
    for (size_t i = 0; i < model_value_count(&test->host, U); i++) {
        const int32_t value = (int32_t)test->host.values[U][i];
        greatest = value > greatest ? value : greatest;
    }
    self->reduced += result.i64 == greatest;
    for (uint32_t field = 0; field < test->host.spec.field_count; field++) {
        self->values += model_value_count(&test->host, (field_name)field);
        self->right += model_value_count(&test->host, (field_name)field);
    }
    self->right -= wrong;
    return status;
}

static scenario nth_loop(uint32_t n)
{
    scenario spec = stencil_scenario(PARTS, 15, 13, 0);
    if (n < 2) {
        spec.ghost = spec.loop.exchange_every = 2 + n;
        spec.grid.periodic[n] = false;
    } else {
        uint64_t seed = (test_seed() * LOOPS + n) * 1000;
        do {
            spec = random_scenario(seed++, 1);
        } while (spec.parts != PARTS);
    }
    spec.loop.replay = n % 2 == 1;
    return spec;
}

static halo_status run_loops(process *self, halo_context *context)
{
    halo_status status = HALO_OK;
    for (uint32_t n = 0; n < LOOPS; n++) {
        const scenario spec = nth_loop(n);
        rig *test = rig_new(&spec);
        TRY(rig_create_fields(test, context));
        TRY(rig_create_loop(test));
        TRY(rig_run(test, 5));
        TRY(rig_rewrite(test, U, n));
        TRY(rig_run(test, 2));
        TRY(tally(self, test));
        rig_free(test);
    }
    return status;
}

static void test_loops_span_two_processes(void **state)
{
    (void)state;
    process processes[PROCESSES];
    run_processes(processes, run_loops, HALO_OK);
    /* Each reads only the points that it owns. */
    assert_int_equal(processes[0].right + processes[1].right, processes[0].values);
    assert_in_range(processes[0].right, 1, processes[0].values - 1);
    assert_int_equal(processes[0].reduced + processes[1].reduced, PROCESSES * LOOPS);
}

/* The loop has no exchange, so its results rest on the two made by hand. */
static halo_status end_plans_in_own_order(process *self, halo_context *context)
{
    const op ops[] = {{OP_MIX, U, NEXT, .radius = 1},
                      {OP_MIX, WEIGHT, NEXT, 1, .accumulates = true},
                      {OP_SWAP, U, .b = WEIGHT},
                      {OP_SWAP, U, .b = NEXT}};
    scenario spec = stencil_scenario(PARTS, 11, 10, 0);
    spec.field_count = WEIGHT + 1;
    scenario_set_ops(&spec, ops, COUNT_OF(ops));
    rig *test = rig_new(&spec);
    halo_status status = rig_create_fields(test, context);
    TRY(rig_create_loop(test));
    TRY(rig_create_plan(test, &test->plans[0], &test->fields[U], 1));
    TRY(rig_create_plan(test, &test->plans[1], &test->fields[WEIGHT], 1));
    for (uint32_t step = 0; step < 6; step++) {
        TRY(halo_plan_begin(test->plans[0], NULL, NULL, NULL));
        TRY(halo_plan_begin(test->plans[1], NULL, NULL, NULL));
        TRY(halo_plan_end(test->plans[self->number], NULL, NULL));
        TRY(halo_plan_end(test->plans[1 - self->number], NULL, NULL));
        TRY(rig_run(test, 1));
    }
    TRY(tally(self, test));
    rig_free(test);
    return status;
}

static void test_processes_end_plans_in_opposite_orders(void **state)
{
    (void)state;
    process processes[PROCESSES];
    run_processes(processes, end_plans_in_own_order, HALO_OK);
    assert_int_equal(processes[0].right + processes[1].right, processes[0].values);
}

static const halo_link links[] = {{2, 0, 8}, {0, 3, 8}, {0, 1, 8}, {0, 3, 8}};

/* Writes the link's outgoing word, or counts its incoming word if that is right. */
static halo_status move_word(process *self, halo_context *context, const halo_channel *channel,
                             uint32_t link, uint64_t word, bool outgoing)
{
    cl_mem buffers[2] = {NULL, NULL};
    halo_part_info part = {.struct_size = sizeof(part)};
    halo_status status = halo_channel_get_buffers(channel, link, &buffers[1], &buffers[0]);
    if (buffers[outgoing] == NULL) {
        return status;
    }
    TRY(halo_context_get_part(context, outgoing ? links[link].from : links[link].to, &part));
    uint64_t received = 0;
    if (outgoing) {
        clEnqueueWriteBuffer(part.queue, buffers[1], CL_TRUE, 0, 8, &word, 0, NULL, NULL);
    } else {
        clEnqueueReadBuffer(part.queue, buffers[0], CL_TRUE, 0, 8, &received, 0, NULL, NULL);
        self->right += received == word;
    }
    return status;
}

static halo_status use_channel(process *self, halo_context *context)
{
    const halo_channel_desc desc = {sizeof(desc), links, COUNT_OF(links), NULL};
    halo_channel *channel = NULL;
    halo_status status = halo_channel_create(&channel, context, &desc);
    for (uint64_t step = 1; step <= 10; step++) {
        self->client.notes[0] = '\0';
        for (uint32_t link = 0; link < COUNT_OF(links); link++) {
            TRY(move_word(self, context, channel, link, 100 * step + link, true));
        }
        TRY(halo_channel_begin(channel, NULL));
        const size_t used = strlen(self->client.notes);
        snprintf(self->client.notes + used, MAX_NOTES - used, "|");
        TRY(halo_channel_end(channel, NULL));
        for (uint32_t link = 0; link < COUNT_OF(links); link++) {
            TRY(move_word(self, context, channel, link, 100 * step + link, false));
        }
    }
    halo_channel_destroy(channel);
    return status;
}

static void test_a_channels_messages_and_the_order_of_callbacks(void **state)
{
    (void)state;
    process processes[PROCESSES];
    run_processes(processes, use_channel, HALO_OK);
    assert_int_equal(processes[0].right, 10);
    assert_int_equal(processes[1].right, 30);
    assert_string_equal(processes[0].client.notes,
                        "start 2>0#0 in;|start 0>1#0 out;start 0>3#0 out;start 0>3#1 out;"
                        "wait 2>0#0 in;wait 0>1#0 out;wait 0>3#0 out;wait 0>3#1 out;");
    assert_string_equal(processes[1].client.notes,
                        "start 0>1#0 in;start 0>3#0 in;start 0>3#1 in;|start 2>0#0 out;"
                        "wait 0>1#0 in;wait 0>3#0 in;wait 0>3#1 in;wait 2>0#0 out;");
}

/* What the second process does differently. */
static enum {
    STEPS_OF_A_RUN,
    STEPS_OF_A_STRICT_RUN,
    FIELD_OF_A_BEGIN,
    FIELD_OF_A_STAGE,
    OPTION,
    DIFFERENCES
} difference;

static halo_status make_a_different_call(process *self, halo_context *context)
{
    const bool differs = self->number == 1;
    scenario spec = stencil_scenario(PARTS, 9, 16, 0);
    spec.ghost = spec.loop.exchange_every = 2;
    spec.loop.strict = difference == STEPS_OF_A_STRICT_RUN;
    spec.loop.runs_continue = differs && difference == OPTION;
    rig *test = rig_new(&spec);
    halo_status status = rig_create_fields(test, context);
    TRY(rig_create_loop(test));
    halo_field *const *field = &test->fields[differs ? NEXT : U];
    if (difference == FIELD_OF_A_BEGIN) {
        TRY(halo_plan_begin(test->plans[0], field, NULL, NULL));
        TRY(halo_plan_end(test->plans[0], NULL, NULL));
    } else if (difference == FIELD_OF_A_STAGE) {
        TRY(halo_loop_add_exchange(test->loop, test->plans[0], field));
    } else {
        /* A run of no steps sends no message that could show the difference. */
        TRY(halo_loop_run(test->loop, !differs ? 4 : spec.loop.strict ? 0 : 3));
    }
    rig_free(test);
    return status;
}

static void test_processes_that_make_different_calls_all_fail(void **state)
{
    (void)state;
    for (difference = STEPS_OF_A_RUN; difference < DIFFERENCES; difference++) {
        process processes[PROCESSES];
        run_processes(processes, make_a_different_call, HALO_ERROR_REMOTE);
    }
}

/* The first process owns the cell, and the second never hears of the write. */
static halo_status write_in_one_process(process *self, halo_context *context)
{
    halo_status status = HALO_OK;
    for (uint32_t period = 1; period <= 2; period++) {
        scenario spec = stencil_scenario(PARTS, 9, 24, 0);
        spec.ghost = spec.loop.exchange_every = period;
        spec.loop.runs_continue = true;
        rig *test = rig_new(&spec);
        TRY(rig_create_fields(test, context));
        TRY(rig_create_loop(test));
        for (uint32_t run = 1; run <= 3; run++) {
            TRY(rig_run(test, run));
            test->host.values[U][0] = run;
            TRY(self->number == 0
                    ? halo_field_write(test->fields[U], &(halo_box){.size = {1, 1}}, &run)
                    : HALO_OK);
        }
        TRY(tally(self, test));
        rig_free(test);
    }
    return status;
}

static void test_a_write_in_one_process_restarts_the_runs_of_all(void **state)
{
    (void)state;
    process processes[PROCESSES];
    run_processes(processes, write_in_one_process, HALO_OK);
    assert_int_equal(processes[0].right + processes[1].right, processes[0].values);
}

/* The probe adds to a field's first element, which is none of its cells. */
static halo_status aim_probe(const process *self, const rig *test, field_name target)
{
    halo_status status = HALO_OK;
    cl_mem buffers[PARTS - 1];
    for (uint32_t i = 0; self->number == 1 && i < COUNT_OF(buffers); i++) {
        halo_field_part_info info = {.struct_size = sizeof(info)};
        TRY(halo_field_get_part(test->fields[target], 1 + i, &info));
        buffers[i] = info.storage.buffer;
    }
    TRY(self->number == 1 ? halo_loop_set_value(test->loop, 1, 1, buffers, sizeof(buffers))
                          : HALO_OK);
    return status;
}

/* Only the second process has the probe's cell, the grid's last, and so only it gives buffers. */
static halo_status create_probed_loop(rig *test, halo_context *context)
{
    halo_status status = rig_create_fields(test, context);
    TRY(rig_create_loop(test));
    const cl_mem none[PARTS - 1] = {NULL};
    const halo_arg args[] = {FIELD_ARG(HALO_ARG_READ_CELL, test->fields[U]),
                             {HALO_ARG_BUFFERS, .value = none}};
    halo_box last = {.size = {1, 1, 1}};
    for (int axis = 0; axis < 3 && test->host.spec.grid.size[axis] > 0; axis++) {
        last.origin[axis] = (int64_t)test->host.spec.grid.size[axis] - 1;
    }
    halo_kernel_desc probe = rig_kernel("probe", args, 2);
    probe.box = &last;
    TRY(halo_loop_add_kernel(test->loop, &probe));
    return status;
}

static halo_status rebind_in_one_process(process *self, halo_context *context)
{
    scenario spec = stencil_scenario(PARTS, 9, 24, 0);
    spec.field_count = WEIGHT + 1;
    spec.ghost = spec.loop.exchange_every = 2;
    rig *test = rig_new(&spec);
    halo_status status = create_probed_loop(test, context);
    TRY(rig_run(test, 0));
    TRY(aim_probe(self, test, WEIGHT));
    TRY(rig_run(test, 3));
    TRY(tally(self, test));
    /* A swapped field's buffer is refused. */
    TRY(aim_probe(self, test, U));
    TRY(halo_loop_run(test->loop, 1));
    rig_free(test);
    return self->number == 1 && status == HALO_ERROR_ARGUMENT ? HALO_ERROR_REMOTE : status;
}

static void test_one_process_alone_may_change_its_buffers(void **state)
{
    (void)state;
    process processes[PROCESSES];
    run_processes(processes, rebind_in_one_process, HALO_ERROR_REMOTE);
    assert_int_equal(processes[0].reduced + processes[1].reduced, PROCESSES);
    assert_int_equal(processes[0].right + processes[1].right, processes[0].values);
    assert_non_null(strstr(processes[0].message, "which the loop swaps"));
}

static halo_status note_style(process *self, const rig *test, const char *style)
{
    halo_loop_info info = {.struct_size = sizeof(info)};
    const halo_status status = halo_loop_get_info(test->loop, &info);
    self->styles += status == HALO_OK && strstr(info.description, style) != NULL;
    return status;
}

/* Buffers that share memory rule out slabs, and only the second process gets such. */
static halo_status lose_slabs_in_one_process(process *self, halo_context *context)
{
    scenario spec = stencil_scenario(PARTS, 10, 7, 24);
    spec.grid.split[0] = spec.grid.split[1] = 2;
    spec.field_count = WEIGHT + 1;
    spec.ops[1].weighted = true;
    rig *test = rig_new(&spec);
    halo_status status = create_probed_loop(test, context);
    TRY(rig_run(test, 0));
    TRY(note_style(self, test, "Schedule: slabs"));
    TRY(aim_probe(self, test, WEIGHT));
    TRY(rig_run(test, 3));
    TRY(note_style(self, test, "Schedule: shells"));
    TRY(tally(self, test));
    rig_free(test);
    return status;
}

static void test_processes_run_in_slabs_only_if_all_can(void **state)
{
    (void)state;
    process processes[PROCESSES];
    assert_int_equal(setenv("HALO_SCHEDULE", "slabs", 1), 0);
    run_processes(processes, lose_slabs_in_one_process, HALO_OK);
    assert_int_equal(unsetenv("HALO_SCHEDULE"), 0);
    assert_int_equal(processes[0].styles + processes[1].styles, 2 * PROCESSES);
    assert_int_equal(processes[0].right + processes[1].right, processes[0].values);
}

static halo_status make_blocking_call(rig *test, uint32_t which)
{
    halo_scalar sum;
    halo_grid *grid = NULL;
    halo_status status = HALO_OK;
    switch (which) {
    case 0:
        return halo_context_finish(test->context);
    case 1:
        return halo_field_read(test->fields[NEXT], NULL, test->gathered);
    case 2:
        return rig_rewrite(test, NEXT, 1);
    case 3:
        return rig_run(test, 32);
    case 4:
        return halo_field_reduce(test->fields[U], HALO_OP_SUM, NULL, 0, &sum);
    default:
        status = halo_grid_create(&grid, test->context, &test->host.spec.grid);
        halo_grid_destroy(grid);
        return status;
    }
}

static void test_any_blocking_call_sends_what_is_begun(void **state)
{
    (void)state;
    mailbox *box = mailbox_new(1);
    mail_client client;
    mailbox_join(box, 0, &client);
    halo_context *context = NULL;
    assert_ok(create_context(&context, &client, 1));
    scenario spec = stencil_scenario(1, 9, 0, 0);
    spec.plan.transport = "bridge";
    spec.plan.loopback = true;
    rig *test = rig_start(&spec, context);
    scenario_set_ops(&spec, &(op){OP_MIX, U, NEXT, .radius = 0}, 1);
    rig *no_exchange = rig_start(&spec, context);
    /* Twice, since a first run or reduction sends anyway, as it agrees with the other processes. */
    for (uint32_t call = 0; call < 2 * BLOCKING_CALLS; call++) {
        client.notes[0] = '\0';
        assert_ok(halo_plan_begin(test->plans[0], NULL, NULL, NULL));
        assert_ok(make_blocking_call(no_exchange, call % BLOCKING_CALLS));
        assert_string_equal(client.notes, "start 0>0#0 in;start 0>0#0 out;");
        assert_ok(halo_plan_end(test->plans[0], NULL, NULL));
    }
    rig_free(no_exchange);
    rig_run_and_check(test, 3);
    halo_context_destroy(context);
    assert_int_equal(client.releases, 0);
    rig_free(test);
    assert_contract_kept(&client, 1);
    mailbox_free(box);
}

static void test_incomplete_bridges_are_refused(void **state)
{
    (void)state;
    static mailbox box;
    box.process_count = 2;
    mail_client client;
    halo_context *context = NULL;
    mailbox_join(&box, 2, &client);
    assert_refused(create_context(&context, &client, 1), HALO_ERROR_ARGUMENT, "process");
    mailbox_join(&box, 0, &client);
    client.bridge.wait = NULL;
    assert_refused(create_context(&context, &client, 1), HALO_ERROR_ARGUMENT, "wait");
    assert_contract_kept(&client, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_loops_span_two_processes),
        cmocka_unit_test(test_processes_end_plans_in_opposite_orders),
        cmocka_unit_test(test_a_channels_messages_and_the_order_of_callbacks),
        cmocka_unit_test(test_processes_that_make_different_calls_all_fail),
        cmocka_unit_test(test_a_write_in_one_process_restarts_the_runs_of_all),
        cmocka_unit_test(test_one_process_alone_may_change_its_buffers),
        cmocka_unit_test(test_processes_run_in_slabs_only_if_all_can),
        cmocka_unit_test(test_any_blocking_call_sends_what_is_begun),
        cmocka_unit_test(test_incomplete_bridges_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
