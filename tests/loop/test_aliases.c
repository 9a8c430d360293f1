/* Loops over fields and tables that lie in the same buffers. */
#include "rig.h"

enum {
    PARTS = 2
};

/* U gives NEXT, which gives U again. */
static scenario there_and_back(uint32_t exchange_every)
{
    scenario spec = stencil_scenario(PARTS, 14, 18, 0);
    spec.ops[2] = (op){OP_MIX, NEXT, .b = U};
    spec.ghost = spec.loop.exchange_every = exchange_every;
    return spec;
}

/* One of a field's components, as a field of its own. */
static halo_field *view_of(const rig *test, halo_field *field, uint32_t component)
{
    halo_storage storage[PARTS];
    for (uint32_t part = 0; part < PARTS; part++) {
        storage[part] = storage_of(field, part);
        storage[part].offset += component * storage[part].component_stride;
    }
    const uint32_t ghost = test->host.spec.ghost;
    const halo_field_desc desc = {sizeof desc, HALO_INT32,
                                  .ghost = {{ghost, ghost}, {ghost, ghost}}, .storage = storage};
    halo_field *view = NULL;
    assert_ok(halo_field_create(&view, test->grid, &desc));
    return view;
}

static void test_fields_side_by_side_or_interleaved_are_separate(void **state)
{
    (void)state;
    for (uint32_t variant = 0; variant < 4; variant++) {
        const scenario spec = there_and_back(1 + variant / 2);
        rig *test = rig_new(&spec);
        assert_ok(rig_create_fields(test, shared_context(PARTS)));
        const halo_field_desc pairs = {sizeof pairs, HALO_INT32, .components = 2,
                                       .ghost = {{2, 2}, {2, 2}}, .interleaved = variant % 2 == 1};
        assert_ok(halo_field_create(&test->fields[V], test->grid, &pairs));
        for (field_name field = U; field <= NEXT; field++) {
            halo_field_destroy(test->fields[field]);
            test->fields[field] = view_of(test, test->fields[V], field);
            assert_ok(rig_rewrite(test, field, variant));
        }
        assert_ok(rig_create_loop(test));
        rig_run_and_check(test, 5);
        rig_free(test);
    }
}

/* The loop's second kernel reads NEXT as V, while the model's reads it as itself. */
static rig *start_with_a_second_name(uint32_t exchange_every)
{
    const scenario spec = there_and_back(exchange_every);
    rig *test = rig_new(&spec);
    assert_ok(rig_create_fields(test, shared_context(PARTS)));
    test->fields[V] = view_of(test, test->fields[NEXT], 0);
    test->host.spec.ops[2].a = V;
    assert_ok(rig_create_loop(test));
    test->host.spec.ops[2].a = NEXT;
    return test;
}

static void test_a_read_under_a_second_name_follows_the_write(void **state)
{
    (void)state;
    rig *test = start_with_a_second_name(1);
    rig_run_and_check(test, 5);
    rig_free(test);
}

static void test_deep_halos_refuse_a_second_name(void **state)
{
    (void)state;
    rig *test = start_with_a_second_name(2);
    assert_refused(halo_loop_run(test->loop, 2), HALO_ERROR_UNSUPPORTED, "under a second name");
    rig_check(test);
    rig_free(test);
}

static void test_deep_halos_refuse_a_table_that_a_probe_writes(void **state)
{
    (void)state;
    scenario spec = there_and_back(2);
    spec.field_count = WEIGHT + 1;
    rig *test = rig_start(&spec, NULL);
    cl_mem buffers[PARTS];
    for (uint32_t part = 0; part < PARTS; part++) {
        buffers[part] = storage_of(test->fields[WEIGHT], part).buffer;
    }
    const halo_arg reads[] = {FIELD_ARG(HALO_ARG_READ_CELL, test->fields[U]),
                              FIELD_ARG(HALO_ARG_WRITE, test->fields[NEXT]),
                              {HALO_ARG_TABLE, .value = buffers}};
    const halo_arg writes[] = {reads[0], {HALO_ARG_BUFFERS, .value = buffers}};
    const halo_kernel_desc reader = rig_kernel("add_partner", reads, COUNT_OF(reads));
    halo_kernel_desc probe = rig_kernel("probe", writes, COUNT_OF(writes));
    probe.box = &(halo_box){.size = {1, 1}};
    assert_ok(halo_loop_add_kernel(test->loop, &reader));
    assert_ok(halo_loop_add_kernel(test->loop, &probe));
    assert_refused(halo_loop_run(test->loop, 2), HALO_ERROR_UNSUPPORTED,
                   "tables that no kernel changes");
    rig_check(test);
    rig_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fields_side_by_side_or_interleaved_are_separate),
        cmocka_unit_test(test_a_read_under_a_second_name_follows_the_write),
        cmocka_unit_test(test_deep_halos_refuse_a_second_name),
        cmocka_unit_test(test_deep_halos_refuse_a_table_that_a_probe_writes),
    };
    return cmocka_run_group_tests(tests, NULL, release_shared_contexts);
}
