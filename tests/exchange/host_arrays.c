/* Writing and reading a field from the host, and snapshots. */
#include "groups.h"
#include "model/generate.h"

#include <stdlib.h>
#include <string.h>

typedef enum method {
    WRITE,
    READ,
    SNAPSHOT
} method;

static range all_points(const model_field *field)
{
    const model_grid *grid = field->grid;
    const halo_field_info info = field_info_of(field->field);
    assert_int_equal(info.element_size, field->desc.element_size);
    assert_int_equal(info.components, field->desc.components);
    assert_ptr_equal(info.grid, grid->grid);
    assert_ptr_equal(info.context, grid->context);
    range points = {0};
    for (int axis = 0; axis < 3; axis++) {
        points.high[axis] =
            grid->size[axis] + (field->desc.staggered[axis] && !grid->periodic[axis]);
        assert_int_equal(info.size[axis], points.high[axis]);
    }
    return points;
}

static range with_physical_ghosts(const model_field *field)
{
    range points = all_points(field);
    for (uint32_t axis = 0; axis < field->grid->dimensions; axis++) {
        if (!field->grid->periodic[axis] && !field->desc.no_physical_ghosts[axis]) {
            points.low[axis] -= field->desc.ghost[axis][0];
            points.high[axis] += field->desc.ghost[axis][1];
        }
    }
    return points;
}

static void copy_point(const model_field *field, image *contents, uint32_t part, point local,
                       uint8_t *values, bool writes)
{
    const uint32_t size = field->desc.element_size;
    for (uint32_t component = 0; component < field->desc.components; component++, values += size) {
        uint8_t *stored = contents->part[part] + byte_offset(field, part, local, component);
        memcpy(writes ? stored : values, writes ? values : stored, size);
    }
}

static uint64_t point_bytes(const model_field *field)
{
    return (uint64_t)field->desc.components * field->desc.element_size;
}

static void expect_write(const model_field *field, range box, uint8_t *values, image *contents)
{
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        const range stored = field->parts[part].stored;
        for (uint64_t rank = 0; rank < range_count(stored); rank++) {
            const point local = range_point(stored, rank);
            point global;
            const bool physical = !global_point(field, part, local, &global);
            if (range_holds(box, global) && (physical || owns(field, part, local))) {
                copy_point(field, contents, part, local,
                           values + range_rank(box, global) * point_bytes(field), true);
            }
        }
    }
}

/* Returns how many points it found. */
static uint64_t expect_read(const model_field *field, range box, uint8_t *values, image *contents)
{
    const range points = all_points(field);
    uint64_t found = 0;
    for (uint64_t rank = 0; rank < range_count(box); rank++) {
        const point global = range_point(box, rank);
        point nearest = global;
        for (int axis = 0; axis < 3; axis++) {
            const int64_t last = points.high[axis] - 1;
            nearest.at[axis] = global.at[axis] < 0      ? 0
                               : global.at[axis] > last ? last
                                                        : global.at[axis];
        }
        uint32_t part = 0;
        point local;
        if (find_owner(field, nearest, &part, &local)) {
            for (int axis = 0; axis < 3; axis++) {
                local.at[axis] += global.at[axis] - nearest.at[axis];
            }
            copy_point(field, contents, part, local, values + rank * point_bytes(field), false);
            found++;
        }
    }
    return found;
}

/* The pieces hold `expected`, which covers `box`, and no point twice. */
static void check_pieces(const halo_snapshot_info *info, range box, const uint8_t *expected,
                         uint64_t size, uint64_t point_count)
{
    uint64_t seen = 0;
    for (const halo_piece *piece = info->pieces; piece < info->pieces + info->piece_count;
         piece++) {
        const range points = range_of_box(piece->box);
        const uint64_t row = piece->box.size[0];
        for (uint64_t rank = 0; rank < range_count(points); rank += row) {
            assert_true(memcmp((const uint8_t *)piece->values + rank * size,
                               expected + range_rank(box, range_point(points, rank)) * size,
                               row * size) == 0);
        }
        seen += range_count(points);
    }
    assert_int_equal(seen, point_count);
    assert_int_equal(info->host_bytes, point_count * size);
}

/* The upload is still in flight when the library is called. Right after the call, what it was to
 * take is spoiled: the array of a write, or the field of a snapshot. */
static void check_transfer(const model_field *field, method how, test_random *random)
{
    const halo_box box = random_box(with_physical_ghosts(field), random);
    const halo_box *chosen = random_one_in(random, 4) ? NULL : &box;
    const range points = chosen != NULL ? range_of_box(box) : all_points(field);
    const uint64_t bytes = range_count(points) * point_bytes(field);
    uint8_t *values = allocate(bytes, 1);
    uint8_t *expected_values = allocate(bytes, 1);
    random_bytes(random, values, bytes);
    memcpy(expected_values, values, bytes);
    image initial = image_random(field, random);
    image expected = how == SNAPSHOT ? image_random(field, random) : image_clone(field, &initial);
    uint64_t found = 0;
    if (how == WRITE) {
        expect_write(field, points, values, &expected);
    } else {
        found = expect_read(field, points, expected_values, &initial);
    }
    halo_snapshot *snapshot = NULL;
    if (how == SNAPSHOT) {
        const halo_snapshot_desc desc = {
            sizeof desc, chosen, .device_bytes_per_part = random_one_in(random, 2) ? 1 : 1 << 30};
        assert_ok(halo_snapshot_create(&snapshot, field->field, &desc));
    }

    user_work work = user_work_open(field->grid->context, BY_QUEUE);
    image_upload(field, &initial, &work);
    if (how == SNAPSHOT) {
        halo_snapshot_info info = {.struct_size = sizeof info};
        assert_ok(halo_snapshot_get_info(snapshot, &info));
        assert_ok(halo_snapshot_begin(snapshot));
        image_upload(field, &expected, &work);
        const bool polls = random_one_in(random, 2);
        for (bool done = false; !done; done = done || !polls) {
            assert_ok(halo_snapshot_end(snapshot, values, polls ? &done : NULL));
        }
        check_pieces(&info, points, expected_values, point_bytes(field), found);
    } else {
        assert_ok(how == WRITE ? halo_field_write(field->field, chosen, values)
                               : halo_field_read(field->field, chosen, values));
    }
    assert_memory_equal(values, expected_values, bytes);
    random_bytes(random, values, bytes);
    user_work_close(&work);
    image actual = image_load(field);
    assert_images_equal(field, &actual, &expected, how == WRITE ? "after write" : "after read");

    halo_snapshot_destroy(snapshot);
    image_free(&actual);
    image_free(&expected);
    image_free(&initial);
    free(expected_values);
    free(values);
}

static void boxes_are_scattered_and_gathered(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < 120; number++) {
        test_random random = {1000 * test_seed() + number};
        const uint32_t part_count = number % 4 == 0 ? 1 : 4;
        halo_context *context = number % 4 == 3 ? unordered_context(4) : shared_context(part_count);
        const uint32_t features = MAYBE_EMPTY_PARTS | (number % 3 == 0 ? WITH_GAPS : 0);
        const model_grid grid = random_grid(context, part_count, features, &random);
        halo_field_desc desc = random_field_desc(false, &random);
        const uint64_t layout_seed = random_layout_seed(&random);
        desc.host_visible = desc.host_visible && layout_seed == 0;
        model_field field = model_field_create(&grid, desc, layout_seed);
        for (method how = WRITE; how <= SNAPSHOT; how++) {
            check_transfer(&field, how, &random);
        }
        model_field_destroy(&field);
        halo_grid_destroy(grid.grid);
    }
}

enum {
    MEBIBYTE = 1 << 20,
    SIDE = 1024,
    PLANES = 16, /* of 4 MiB, so each of two parts has four pieces */
    CELLS = SIDE * SIDE * PLANES
};

static void assert_buffers_hold_indices(const model_field *field)
{
    image actual = image_load(field);
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        const range owned = field->parts[part].owned;
        for (uint64_t rank = 0; rank < range_count(owned); rank += 127) {
            point global;
            uint32_t value = 0;
            global_point(field, part, range_point(owned, rank), &global);
            copy_point(field, &actual, part, range_point(owned, rank), (uint8_t *)&value, false);
            assert_int_equal(value, global.at[0] + SIDE * (global.at[1] + SIDE * global.at[2]));
        }
    }
    image_free(&actual);
}

/* Cut along x, a piece is many short runs of the array; cut along z, it is one. */
static void large_fields_move_in_pieces_within_their_memory(void **state)
{
    (void)state;
    uint32_t *indices = allocate(CELLS, sizeof *indices);
    uint32_t *values = allocate(CELLS, sizeof *values);
    for (uint32_t i = 0; i < CELLS; i++) {
        indices[i] = i;
    }
    for (uint32_t across = 1; across <= 2; across++) {
        const halo_grid_desc grid = {.size = {SIDE, SIDE, PLANES}, .split = {across, 1, 0}};
        model_field *field = lone_field(shared_context(2), grid, float_field(1));
        assert_ok(halo_field_write(field->field, NULL, indices));
        assert_buffers_hold_indices(field);
        memset(values, 0, CELLS * sizeof *values);
        assert_ok(halo_field_read(field->field, NULL, values));
        assert_true(memcmp(values, indices, CELLS * sizeof *values) == 0);

        /* Room for some of a part's pieces, and then for more than all. */
        const uint64_t limit = across == 1 ? 25 * MEBIBYTE : 40 * MEBIBYTE;
        const halo_snapshot_desc desc = {sizeof desc, .device_bytes_per_part = limit};
        halo_snapshot_info info = {.struct_size = sizeof info};
        halo_snapshot *snapshot = NULL;
        assert_ok(halo_snapshot_create(&snapshot, field->field, &desc));
        assert_ok(halo_snapshot_get_info(snapshot, &info));
        assert_ok(halo_snapshot_begin(snapshot));
        assert_int_equal(info.device_bytes, across == 1 ? 48 * MEBIBYTE : 64 * MEBIBYTE);
        memset(values, 0, CELLS * sizeof *values);
        assert_ok(halo_field_write(field->field, NULL, values));
        assert_ok(halo_snapshot_end(snapshot, values, NULL));
        assert_true(memcmp(values, indices, CELLS * sizeof *values) == 0);
        halo_snapshot_destroy(snapshot);
        free_lone_field(field);
    }
    free(values);
    free(indices);
}

static void bad_slices_are_refused(void **state)
{
    (void)state;
    const halo_field_desc pairs = {sizeof pairs, HALO_INT32, .components = 2};
    model_field *field = lone_field(shared_context(2), (halo_grid_desc){.size = {5}}, pairs);
    int32_t values[10] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    assert_ok(halo_field_write_slice(field->field, NULL, values));
    const struct {
        halo_slice slice;
        const char *cause;
    } cases[] = {
        {{.struct_size = 1}, "struct_size"},
        {{sizeof(halo_slice), .stride = {(uint64_t)-2}}, "stride along x"},
        {{sizeof(halo_slice), .first_component = 2}, "2 components"},
        {{sizeof(halo_slice), .first_component = 1, .component_count = 2}, "2 components"},
        {{sizeof(halo_slice), .array_strides = (int64_t[4]){0, 0, 0, 4}}, "array_strides[0] is 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(halo_field_read_slice(field->field, &cases[i].slice, values),
                       HALO_ERROR_ARGUMENT, cases[i].cause);
    }
    halo_slice slice = {sizeof slice, .array_strides = (int64_t[4]){INT64_MIN, 0, 0, 4}};
    assert_refused(halo_field_write_slice(field->field, &slice, values), HALO_ERROR_LIMIT,
                   "overflows");
    slice = (halo_slice){sizeof slice, .stride = {4, 9, 9}, .first_component = 1};
    assert_ok(halo_field_read_slice(field->field, &slice, values));
    assert_memory_equal(values, ((int32_t[]){1, 9, 2}), sizeof(int32_t[3]));
    free_lone_field(field);
}

static void a_snapshot_follows_swaps_and_keeps_its_turns(void **state)
{
    (void)state;
    const model_grid grid = model_grid_create(shared_context(2), (halo_grid_desc){.size = {4}});
    const halo_field_desc desc = {sizeof desc, .element_size = 1};
    halo_field *fields[2];
    halo_loop *loop = NULL;
    halo_snapshot *snapshot = NULL;
    char text[5] = "";
    for (int i = 0; i < 2; i++) {
        assert_ok(halo_field_create(&fields[i], grid.grid, &desc));
        assert_ok(halo_field_write(fields[i], NULL, i == 0 ? "abcd" : "wxyz"));
    }
    assert_ok(halo_loop_create(&loop, grid.grid, NULL));
    assert_ok(halo_loop_add_swap(loop, fields[0], fields[1]));
    const halo_snapshot_desc outside = {sizeof outside, .box = &(halo_box){{-1}, {2}}};
    assert_refused(halo_snapshot_create(&snapshot, fields[0], &outside), HALO_ERROR_ARGUMENT,
                   "box");
    assert_refused(halo_snapshot_create(&snapshot, NULL, NULL), HALO_ERROR_ARGUMENT, "field");
    assert_ok(halo_snapshot_create(&snapshot, fields[0], NULL));
    halo_field_destroy(fields[0]);
    halo_field_destroy(fields[1]);
    halo_grid_destroy(grid.grid);
    for (int step = 0; step < 3; step++) {
        assert_refused(halo_snapshot_end(snapshot, text, NULL), HALO_ERROR_STATE, "not begun");
        assert_ok(halo_snapshot_begin(snapshot));
        assert_refused(halo_snapshot_begin(snapshot), HALO_ERROR_STATE, "already begun");
        assert_ok(halo_loop_run(loop, 1));
        assert_ok(halo_snapshot_end(snapshot, text, NULL));
        assert_string_equal(text, step % 2 == 0 ? "abcd" : "wxyz");
    }
    halo_loop_destroy(loop);
    assert_ok(halo_snapshot_begin(snapshot));
    halo_snapshot_destroy(snapshot);
}

int test_host_arrays(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(boxes_are_scattered_and_gathered),
        cmocka_unit_test(large_fields_move_in_pieces_within_their_memory),
        cmocka_unit_test(bad_slices_are_refused),
        cmocka_unit_test(a_snapshot_follows_swaps_and_keeps_its_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
