#include "defaults.h"

#include "defaults.cl.h"

#include <string.h>

fixture on;

int tear_down(void **state)
{
    (void)state;
    halo_loop_destroy(on.loop);
    halo_field_destroy(on.u);
    halo_field_destroy(on.v);
    halo_grid_destroy(on.grid);
    memset(&on, 0, sizeof on);
    return 0;
}

void set_up(uint32_t parts, halo_grid_desc grid, halo_field_desc field, halo_loop_desc loop)
{
    tear_down(NULL);
    grid.struct_size = sizeof grid;
    field.struct_size = sizeof field;
    loop.struct_size = sizeof loop;
    field.type = HALO_FLOAT32;
    loop.x_shell = 1;
    on.context = shared_context(parts);
    assert_ok(halo_grid_create(&on.grid, on.context, &grid));
    field.name = "u";
    assert_ok(halo_field_create(&on.u, on.grid, &field));
    field.name = "v";
    assert_ok(halo_field_create(&on.v, on.grid, &field));
    assert_ok(halo_loop_create(&on.loop, on.grid, &loop));
}

halo_status add(halo_kernel_desc kernel)
{
    kernel.struct_size = sizeof kernel;
    kernel.source = kernel.function == NULL ? defaults_cl : NULL;
    return halo_loop_add_kernel(on.loop, &kernel);
}

halo_status add_pair(halo_arg from, cl_int reach, float low, float high, uint32_t radius)
{
    const cl_float2 weights = {{low, high}};
    return ADD(pair,
               ARGS(from, USE(WRITE, v), {.value = &reach, .size = sizeof reach},
                    {.value = &weights, .size = sizeof weights}),
               .radius = radius);
}

void add_exchange(halo_field *field, const halo_plan_desc *desc)
{
    halo_plan *plan = NULL;
    assert_ok(halo_plan_create(&plan, &field, 1, desc));
    assert_ok(halo_loop_add_exchange(on.loop, plan, NULL));
    halo_plan_destroy(plan);
}

void set_all(halo_field *field, const halo_box *box, float value)
{
    for (size_t i = 0; i < MOST_POINTS; i++) {
        on.values[i] = value;
    }
    assert_ok(halo_field_write(field, box, on.values));
}

void set_pattern(halo_field *field, float copy[MOST_POINTS])
{
    for (size_t i = 0; i < MOST_POINTS; i++) {
        copy[i] = (float)(i * i % 97);
    }
    assert_ok(halo_field_write(field, NULL, copy));
}

void expect_values(halo_field *field, const float *expected, size_t count)
{
    assert_ok(halo_field_read(field, NULL, on.values));
    assert_memory_equal(on.values, expected, count * sizeof(float));
}

void expect_all(halo_field *field, size_t count, float value)
{
    assert_ok(halo_field_read(field, NULL, on.values));
    for (size_t i = 0; i < count; i++) {
        assert_float_equal(on.values[i], value, 0);
    }
}

uint64_t messages_of_run(uint64_t steps)
{
    const halo_stats before = stats_of(on.context);
    assert_ok(halo_loop_run(on.loop, steps));
    const halo_stats after = stats_of(on.context);
    return after.messages - before.messages;
}

const char *description(void)
{
    assert_ok(halo_loop_run(on.loop, 0));
    return loop_info_of(on.loop).description;
}
