"""Kernels that know nothing of libhalo, against NumPy."""

from pathlib import Path

import numpy as np
import pytest

import libhalo as halo

SOURCE = Path(__file__).with_name("single_device.cl").read_text()
# A kernel that contracts is launched as it is, with global offsets. That one also has a byte
# order mark, and the line ends of other systems.
SOURCES = pytest.mark.parametrize(
    "source",
    [SOURCE, "\ufeff#pragma OPENCL FP_CONTRACT ON\r" + SOURCE.replace("\n", "\r\n")],
    ids=["called", "launched"],
)
NY, NX = 33, 42
SIZES = np.int32(NX), np.int32(NY)
INTERIOR = np.s_[1:-1, 1:-1]


def numbers(shape):
    return np.random.default_rng(1).integers(0, 9, shape).astype(np.float32)


def neighbours(values, mode="constant"):
    wide = np.pad(values, 1, mode)
    return (wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]) % 101


def two_fields(grid, ghost=(1, 0)):
    u, v = (grid.field(np.float32, ghost=ghost, dense=True) for _ in "uv")
    for field in u, v:
        field.set(numbers(grid.shape))
    return u, v


@pytest.fixture
def grid(context):
    return halo.Grid(context, (NY, NX), split=(4, 1))


@SOURCES
@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.usefixtures("in_shells")
def test_a_padded_kernel_that_tests_for_the_edges(grid, source, every):
    u, v = two_fields(grid, (every, 0))
    loop = halo.Loop(grid, exchange_every=every)
    loop.kernel(source, "step", halo.read(u), halo.write_all(v), *SIZES, radius=1, work_group=4)
    loop.swap(u, v)
    loop.run(7)
    expected = numbers((NY, NX))
    for _ in range(7):
        expected = neighbours(expected)
    np.testing.assert_array_equal(u.get(), expected)
    assert "interior" in str(loop)


@SOURCES
def test_ids_groups_and_sizes_are_those_of_one_device(grid, source):
    out = grid.field(np.int32, components=7, interleaved=True, dense=True)
    u = grid.field(np.float32, dense=True)
    loop = halo.Loop(grid)
    with pytest.raises(halo.Error, match="asks for id 2, for which the grid has no axis"):
        loop.kernel(source, "tell_ids", halo.write(out), *SIZES, work_group=(4, 8))
    loop.kernel(source, "tell_ids", halo.write(out), *SIZES, work_group=(4, 8), axes=(1, 0))
    loop.kernel(source, "add_index", halo.update(u), work_group=(3, 2))
    loop.run(1)
    y, x = np.indices((NY, NX))
    expected = np.broadcast_arrays(x // 8, y // 4, x % 8, y % 4, 9, 36, 12)
    np.testing.assert_array_equal(out.get(), np.stack(expected, -1))
    np.testing.assert_array_equal(u.get(), y * NX + x)


def test_kernels_are_tiled_and_fused_with_ids_in_helpers(grid, monkeypatch):
    monkeypatch.setenv("HALO_TILE", "4x2")
    u, v = two_fields(grid)
    loop = halo.Loop(grid)
    loop.kernel(SOURCE, "step", halo.read(u), halo.write(v), *SIZES)
    loop.kernel(SOURCE, "add_index", halo.update(v), work_group=1)
    loop.swap(u, v)
    loop.run(2)
    expected = numbers((NY, NX))
    for _ in range(2):
        expected = neighbours(expected) + np.arange(NY * NX).reshape(NY, NX)
    np.testing.assert_array_equal(u.get(), expected)
    assert "step + add_index" in str(loop)


@SOURCES
def test_a_flat_id(grid, source):
    u, v = two_fields(grid)
    loop = halo.Loop(grid)
    loop.kernel(source, "flat", halo.read(u), halo.write(v), SIZES[0], flat=True)
    loop.run(1)
    wide = np.pad(numbers((NY, NX)), ((1, 1), (0, 0)))
    np.testing.assert_array_equal(
        v.get(), wide[:-2] + wide[2:] + np.arange(NY * NX).reshape(NY, NX)
    )


HEAD, OTHER_HEAD = "kernel void count(global float *u)", "kernel void count(global int *u, int n)"


@pytest.mark.parametrize(
    "opening",
    [
        f"#ifdef OTHER\n{OTHER_HEAD} {{\n#else\n{HEAD} {{\n#endif",
        f"#ifdef OTHER\n{OTHER_HEAD}\n#else\n{HEAD}\n#endif\n{{",
        f"#if 0\n{OTHER_HEAD} {{\n#endif\n{HEAD} {{",
        f"#define HINT __attribute__((vec_type_hint(float)))\n{HEAD} HINT {{",
        f"{HEAD} {{\n#pragma OPENCL FP_CONTRACT ON",
    ],
    ids=["two braces", "one brace", "dead head", "attribute", "pragma"],
)
def test_directives_around_a_kernels_head(grid, opening):
    source = opening + "\nu[get_global_id(0)] = get_global_id(0); }"
    u = grid.field(np.float32, dense=True)
    loop = halo.Loop(grid)
    loop.kernel(source, "count", halo.write(u), flat=True, options="-cl-mad-enable")
    loop.run(1)
    np.testing.assert_array_equal(u.get().ravel(), np.arange(NY * NX))


@pytest.mark.parametrize(
    ("name", "sizes", "options"),
    [
        ("interior", 1, {"first_id": 1}),
        ("interior", 1, {"first_id": 0, "options": "-DMARGIN=1"}),
        ("interior", 1, {"first_id": 1, "options": "-Dlow=1 -Dcell=2 -Doffset=3"}),
        ("interior", 1, {"first_id": 1, "options": "-cl-std=CL1.1"}),
        ("tiled", 2, {"first_id": 0}),
    ],
)
def test_a_launch_over_the_interior(context, name, sizes, options):
    grid = halo.Grid(context, (60, NX), split=(4, 1), cuts=([17, 33, 37], None))
    u, v = two_fields(grid)
    loop = halo.Loop(grid)
    values = (np.int32(NX), np.int32(60))[:sizes]
    loop.kernel(SOURCE, name, halo.read(u), halo.write(v), *values, box=INTERIOR, **options)
    loop.swap(u, v)
    loop.run(3)
    expected = numbers(grid.shape)
    for _ in range(3):
        expected[INTERIOR] = neighbours(expected)[INTERIOR]
    np.testing.assert_array_equal(u.get(), expected)


def test_flat_groups_run_on_through_the_rows(context):
    grid = halo.Grid(context, (32, NX), split=(4, 1))
    u, _ = two_fields(grid)
    loop = halo.Loop(grid)
    loop.kernel(SOURCE, "reverse_groups", halo.update(u), halo.local(64), flat=True, work_group=16)
    loop.run(1)
    groups = numbers(grid.shape).reshape(-1, 16)
    expected = groups[:, ::-1] + np.arange(len(groups))[:, None]
    np.testing.assert_array_equal(u.get(), expected.reshape(grid.shape))


def test_ids_in_another_order_and_fewer_than_the_axes(grid):
    ids = grid.field(np.int32, dense=True)
    u, _ = two_fields(grid)
    loop = halo.Loop(grid)
    loop.kernel(SOURCE, "rows_first", halo.write(ids), SIZES[0], axes=(0, 1))
    loop.kernel(SOURCE, "sum_along_rows", halo.update(u), SIZES[0], axes=(0,))
    loop.run(1)
    y, x = np.indices((NY, NX))
    np.testing.assert_array_equal(ids.get(), 100 * y + x)
    np.testing.assert_array_equal(u.get(), numbers((NY, NX)).cumsum(1))


@SOURCES
def test_a_field_of_a_finer_grid(context, source):
    grid = halo.Grid(context, (36, 20), split=(4, 1), granule=2)
    fine, _ = two_fields(grid)
    coarse = grid.coarsen(2).field(np.float32, dense=True)
    loop = halo.Loop(grid)
    loop.kernel(source, "restrict_rows", halo.read_cell(fine), halo.write(coarse), np.int32(10))
    loop.run(1)
    first = numbers(grid.shape)
    np.testing.assert_array_equal(coarse.get(), first[::2, ::2] + first[1::2, 1::2])


@SOURCES
def test_a_parts_own_array_serves_any_split_and_a_wrap(context, source):
    grid = halo.Grid(context, (NY, NX), split=(2, 2), periodic=True)
    u, v = two_fields(grid, 1)
    widths = [np.int32(NX // 2 + 2)] * 4
    loop = halo.Loop(grid)
    loop.kernel(source, "interior", halo.read(u), halo.write(v), widths, part_array=True)
    loop.swap(u, v)
    loop.run(2)
    np.testing.assert_array_equal(
        u.get(), neighbours(neighbours(numbers((NY, NX)), "wrap"), "wrap")
    )


def test_whole_groups_in_a_parts_own_array_need_a_first_id(context):
    grid = halo.Grid(context, (16, 32), split=(2, 2))
    u, v = two_fields(grid, 1)
    args = SOURCE, "tiled", halo.read(u), halo.write(v), np.int32(18), np.int32(10)
    loop = halo.Loop(grid)
    with pytest.raises(halo.Error, match=r"asks for group ids.*`first_id`"):
        loop.kernel(*args, part_array=True)
    loop.kernel(*args, part_array=True, first_id=0)
    loop.run(1)
    np.testing.assert_array_equal(v.get(), neighbours(numbers(grid.shape)))


@pytest.mark.parametrize("tile", ["auto", "4x2"])
@pytest.mark.usefixtures("in_shells")
def test_a_sweep_in_place_is_a_read_through_a_pointer_that_is_not_const(grid, monkeypatch, tile):
    monkeypatch.setenv("HALO_TILE", tile)
    u, _ = two_fields(grid)
    loop = halo.Loop(grid)
    with pytest.raises(halo.Error, match="as a red-black sweep does"):
        loop.kernel(SOURCE, "sweep", halo.update(u), *SIZES, np.int32(0), radius=1)
    for colour in 0, 1:
        loop.kernel(SOURCE, "sweep", halo.read(u), *SIZES, np.int32(colour), radius=1)
    loop.run(3)
    expected, colours = numbers((NY, NX)), sum(np.indices((NY, NX))) % 2
    for colour in (0, 1) * 3:
        expected[INTERIOR] = np.where(colours == colour, neighbours(expected), expected)[INTERIOR]
    np.testing.assert_array_equal(u.get(), expected)


def test_sources_reach_a_rim_across_the_wrap(context):
    grid = halo.Grid(context, (NY, NX), split=(4, 1), periodic=(True, False))
    u, v = two_fields(grid, (2, 0))
    points, amounts = np.array([(0, 3), (NY - 1, 5)]), np.float32([1, 2])
    where = np.ravel_multi_index(points.T, grid.shape).astype(np.int32)
    loop = halo.Loop(grid, exchange_every=2)
    loop.stencil("v(0,0) = u(0,-1) + u(0,1);", u=u, v=halo.write_all(v))
    loop.kernel(SOURCE, "inject", halo.update(v), where, amounts, points=points)
    loop.swap(u, v)
    loop.run(4)
    expected = numbers(grid.shape)
    for _ in range(4):
        expected = np.roll(expected, 1, 0) + np.roll(expected, -1, 0)
        expected[tuple(points.T)] += amounts
    np.testing.assert_array_equal(u.get(), expected)


def test_an_integer_that_a_large_kernel_holds_as_a_constant_can_change(context):
    grid = halo.Grid(context, (4096, 2048), split=(4, 1))
    u = grid.field(np.float32, dense=True)
    u[...] = 1
    loop = halo.Loop(grid)
    stage = loop.kernel(SOURCE, "scale", halo.update(u), np.int32(2048), np.int32(-2))
    for factor in -2, 3, 5:
        stage.set(2, factor)
        loop.run(1)
    assert u.min() == u.max() == -30


@pytest.mark.parametrize(
    ("grid_options", "field_options", "options", "message"),
    [
        ({"split": (2, 2)}, {}, {}, "cut along axis -2 only.*part_array"),
        ({"periodic": True}, {}, {}, "wraps along axis -2.*part_array"),
        ({}, {"ghost": 1}, {}, "has ghosts along axis -1.*part_array"),
        ({}, {"dense": False}, {}, "make the field `dense`"),
        ({}, {"components": 2, "interleaved": False}, {}, "piece of each component"),
        ({}, {}, {"box": INTERIOR}, "`first_id`"),
        ({}, {}, {"axes": (1,)}, "no id along axis -2"),
        ({}, {}, {"sides": halo.Side.ALL}, "no ghosts for `sides`"),
        ({}, {}, {"name": "tell_ids"}, "has 3 parameters, but is given 4"),
        ({}, {"dtype": np.int32}, {}, "holds int values"),
    ],
)
def test_refusals_say_what_to_do(context, grid_options, field_options, options, message):
    grid = halo.Grid(context, (NY, NX), **{"split": (4, 1), **grid_options})
    layout = {"dtype": np.float32, "ghost": (1, 0), "dense": True, **field_options}
    u, v = grid.field(**layout), grid.field(**layout)
    options = dict(options)
    with pytest.raises(halo.Error, match=message):
        halo.Loop(grid).kernel(
            SOURCE, options.pop("name", "step"), halo.read(u), halo.write(v), *SIZES, **options
        )


def test_a_flat_kernel_that_is_not_declared_so_is_refused(grid):
    u, v = two_fields(grid)
    with pytest.raises(halo.Error, match=r"never asks for id 1.*axis -2.*`flat`"):
        halo.Loop(grid).kernel(SOURCE, "flat", halo.read(u), halo.write(v), SIZES[0])


def test_ids_must_reach_the_ghosts_that_are_computed(context, grid):
    def add_step(loop, **options):
        u, v = two_fields(loop.grid, (2, 0))
        loop.kernel(SOURCE, "step", halo.read(u), halo.write(v), *SIZES, radius=1, **options)
        loop.swap(u, v)
        return loop

    with pytest.raises(halo.Error, match=r"`first_id` leaves no ids"):
        add_step(halo.Loop(grid), part_array=True, first_id=0, sides=halo.Side.Y_LOW)
    ring = halo.Grid(context, (NY, NX), split=(4, 1), periodic=(False, True))
    with pytest.raises(halo.Error, match=r"wraps along axis -1.*drop `periodic`"):
        add_step(halo.Loop(ring, exchange_every=2)).run(2)


def test_work_groups_must_be_given_and_whole(grid):
    u, v = two_fields(grid)
    loop = halo.Loop(grid)
    with pytest.raises(halo.Error, match="give the `work_group`"):
        loop.kernel(SOURCE, "add_index", halo.update(u))
    loop.kernel(SOURCE, "tiled", halo.read(u), halo.write(v), *SIZES, box=INTERIOR, first_id=0)
    loop.kernel(
        SOURCE, "tiled", halo.read(v), halo.write(u), *SIZES, box=np.s_[2:-1, 1:-1], first_id=0
    )
    with pytest.raises(halo.Error, match=r"every 4 cells from 2 along axis -2.*`cuts`"):
        loop.run(1)


@SOURCES
def test_a_barrier_with_no_group_size_and_a_step_that_is_an_int(grid, source, monkeypatch):
    monkeypatch.setenv("HALO_TILE", "4x2")
    u, _ = two_fields(grid)
    loop = halo.Loop(grid)
    arguments = halo.update(u), SIZES[0], halo.step()
    with pytest.raises(halo.Error, match="or 1 if you leave that to the driver"):
        loop.kernel(source, "add_step", *arguments)
    loop.kernel(source, "add_step", *arguments, work_group=1)
    loop.steps = 5
    loop.run(3)
    np.testing.assert_array_equal(u.get(), 8 * numbers(grid.shape) + 4 * 5 + 2 * 6 + 7)
    assert ("in tiles of" in str(loop)) == (source is SOURCE)


def test_a_kernel_that_can_only_write_a_table_is_refused(grid):
    u, _ = two_fields(grid)
    where, heard = np.int32([3]), np.float32([0])
    with pytest.raises(halo.Error, match=r"writes no field, and argument 2 is a table.*probe"):
        halo.Loop(grid).kernel(SOURCE, "listen", halo.read(u), where, heard, points=[(0, 3)])


def test_an_include_is_named_as_a_cause_of_whole_groups(grid, tmp_path):
    (tmp_path / "empty.h").touch()
    u, _ = two_fields(grid)
    loop = halo.Loop(grid)
    source = f'#include "{tmp_path}/empty.h"\n{SOURCE}'
    loop.kernel(source, "add_index", halo.update(u), work_group=(11, 2))
    with pytest.raises(halo.Error, match=r"every 11 cells.*`granule`.*#include"):
        loop.run(1)


def test_the_schedule_blames_a_kernel_whose_groups_leave_no_interior(context, monkeypatch):
    monkeypatch.setenv("HALO_SCHEDULE", "shells")
    grid = halo.Grid(context, (16, 40), split=(4, 1))
    u, v = two_fields(grid)
    loop = halo.Loop(grid)
    loop.kernel(SOURCE, "tiled", halo.read(u), halo.write(v), np.int32(40), np.int32(16))
    loop.swap(u, v)
    loop.run(0)
    for where in "Before", "After":
        assert f'{where} it, "tiled" leaves no interior' in str(loop)
    assert "smaller work-groups" in str(loop)


def test_slabs_given_as_blocks_take_deep_halos():
    source = """kernel void shift(global const int *u, global int *v) {
        int y = get_global_id(1), i = y * 8 + get_global_id(0);
        v[i] = y > 0 ? u[i - 8] : -1; }"""
    grid = halo.Grid(halo.Context(parts=2), (20, 8), blocks=[np.s_[:10, :], np.s_[10:, :]])
    u, v = (grid.field(np.int32, (2, 0), dense=True) for _ in "uv")
    first = np.arange(160, dtype=np.int32).reshape(20, 8)
    u.set(first)
    loop = halo.Loop(grid, exchange_every=2)
    loop.kernel(source, "shift", halo.read(u), halo.write(v), radius=1)
    loop.swap(u, v)
    loop.run(4)
    np.testing.assert_array_equal(u.get(), np.pad(first[:-4], ((4, 0), (0, 0)), constant_values=-1))
