"""Stencils, against NumPy."""

import math
import re

import numpy as np
import pytest

import libhalo as halo

SHAPE = 22, 18


def numbers(shape, dtype=np.float32):
    return np.random.default_rng(2).integers(0, 9, shape).astype(dtype)


def filled(grid, dtype=np.float32, **options):
    field = grid.field(dtype, **options)
    field.set(numbers(field.shape, dtype))
    return field


def moved(values, x, y):
    """What `values(x, y)` is on a periodic grid."""
    return np.roll(values, (-y, -x), (0, 1))


@pytest.fixture
def grid(context):
    return halo.Grid(context, SHAPE, split=(2, 2), periodic=True)


@pytest.mark.parametrize(("x", "y", "unsent"), [(0, -1, "[0,15)"), (1, 2, "[2,16)")])
@pytest.mark.usefixtures("in_shells")
def test_constant_offsets_narrow_the_exchange(context, x, y, unsent):
    grid = halo.Grid(context, (64, 20), split=(4, 1), periodic=True)
    u, v = (filled(grid, ghost=3) for _ in "uv")
    loop = halo.Loop(grid)
    loop.stencil(f"v(0,0) = u({x},{y});", u=u, v=halo.write(v))
    loop.swap(u, v)
    loop.run(2)
    np.testing.assert_array_equal(u.get(), moved(numbers(grid.shape), 2 * x, 2 * y))
    assert f'interior "stencil" on [0,20)x{unsent}' in str(loop)


def test_a_plan_that_brings_too_little_is_made_up_for(grid):
    u, v = (filled(grid, ghost=1) for _ in "uv")
    loop = halo.Loop(grid)
    loop.exchange(halo.Plan([u], faces_only=True))
    loop.stencil("v(0,0) = u(1,1);", u=u, v=halo.write(v))
    loop.swap(u, v)
    loop.run(3)
    np.testing.assert_array_equal(u.get(), moved(numbers(SHAPE), 3, 3))


def test_components_tables_helpers_the_step_and_the_global_index(grid):
    u = filled(grid, ghost=2, components=3)
    v = grid.field(np.float32, components=3)
    weights = np.float32([1, 2, 3])
    loop = halo.Loop(grid)
    loop.steps = 7
    loop.stencil(
        """if (halo_y == 5) return;
           for (int c = 0; c < 3; c++)
             v(0,0,c) = twice(weights[c] * u(c, -c, c)) + BEHIND(u) + n + 100 * halo_x //""",
        helpers="float twice(float u) { return 2 * u; }\n#define BEHIND(f) f(-1, 0, FIRST)",
        options="-DFIRST=0",
        u=u, v=halo.write(v), weights=weights, n=halo.step(), box=np.s_[2:, :],
    )  # fmt: skip
    loop.run(1)
    first = numbers(u.shape)
    rest = moved(first[..., 0], -1, 0) + 7 + 100 * np.arange(SHAPE[1])
    expected = np.stack([2 * weights[c] * moved(first[..., c], c, -c) + rest for c in range(3)], -1)
    expected[[0, 1, 5]] = 0
    np.testing.assert_array_equal(v.get(), expected)


def test_stencils_fuse_and_reduce_and_update_variables(grid, monkeypatch):
    monkeypatch.setenv("HALO_TILE", "2x2")
    u, v = (filled(grid, ghost=1) for _ in "uv")
    total, time, last = (halo.Reduction(grid.context) for _ in range(3))
    time.set(-10)
    loop = halo.Loop(grid)
    loop.stencil("t -= 0.5f;", t=halo.variable(time, np.float32))
    for _ in range(2):
        loop.stencil("v(0,0) += u(1,0);", name="add", u=u, v=halo.update(v))
    loop.stencil("halo_contribute(s, v(0,0));", name="sum", v=v, s=halo.sum_into(total))
    loop.stencil(
        "last = s + t; v(0,0) = 0;",
        v=halo.write(v), s=halo.result(total, np.float32), t=halo.result(time, np.float32),
        last=halo.variable(last, np.float32),
    )  # fmt: skip
    loop.run(3)
    assert time.get() == -11.5
    assert last.get() == 2 * math.fsum(numbers(SHAPE).flat) - 11.5
    assert "add + add + sum" in str(loop)


def test_fields_that_are_staggered_differently(context):
    grid = halo.Grid(context, SHAPE, split=(2, 2))
    p = filled(grid, ghost=1, walls="odd")
    along_x = grid.field(np.float32, staggered=(False, True))
    along_y = grid.field(np.float32, staggered=(True, False))
    net = grid.field(np.float32)
    faces = {"fx": halo.write(along_x), "fy": halo.write(along_y)}
    loop = halo.Loop(grid)
    loop.stencil(
        "if (halo_has(fx)) fx(0,0) = p(0,0) - p(-1,0);"
        "if (halo_has(fy)) fy(0,0) = p(0,0) - p(0,-1);",
        p=p, **faces,
    )  # fmt: skip
    loop.stencil(
        "n(0,0) = fx(1,0) - fx(0,0) + fy(0,1) - fy(0,0);", fx=along_x, fy=along_y, n=halo.write(net)
    )
    loop.run(1)
    first = numbers(SHAPE)
    fx = np.diff(first, axis=1, prepend=-first[:, :1], append=-first[:, -1:])
    fy = np.diff(first, axis=0, prepend=-first[:1], append=-first[-1:])
    np.testing.assert_array_equal(along_x.get(), fx)
    np.testing.assert_array_equal(net.get(), np.diff(fx, axis=1) + np.diff(fy, axis=0))

    careless = halo.Loop(grid)
    careless.stencil("fx(0,0) = 1; if (halo_has(fy)) fy(0,0) = 1;", **faces)
    with pytest.raises(halo.Error, match=r"fx\(0,0\).*halo_has\(fx\)"):
        careless.run(1)


def test_a_box_of_cells_spares_staggered_fields_their_checks(context, monkeypatch, tmp_path):
    monkeypatch.setenv("HALO_TILE", "2x2")
    monkeypatch.setenv("HALO_PRINT_KERNELS", str(tmp_path))
    grid = halo.Grid(context, SHAPE, split=(2, 2))
    corners = filled(grid, staggered=True)
    fx, fy = (grid.field(np.float32, staggered=axes) for axes in [(False, True), (True, False)])
    body = "fx(0,0) = c(0,1) - c(0,0); fy(0,0) = c(1,0) - c(0,0);"
    args = {"c": corners, "fx": halo.write(fx), "fy": halo.write(fy)}
    loop = halo.Loop(grid)
    loop.stencil(body, **args, box=np.s_[: SHAPE[0], : SHAPE[1]])
    loop.run(1)
    first = numbers(corners.shape)
    np.testing.assert_array_equal(fx.get()[:, :-1], np.diff(first, axis=0)[:, :-1])
    np.testing.assert_array_equal(fy.get()[:-1], np.diff(first, axis=1)[:-1])
    sources = [path.read_text() for path in tmp_path.iterdir()]
    assert sources and not any("halo_faults" in source for source in sources)

    too_wide = halo.Loop(grid)
    too_wide.stencil(body, **args, box=np.s_[: SHAPE[0], : SHAPE[1] + 1])
    with pytest.raises(halo.Error, match=r"fy\(0,0\)|c\(1,0\)"):
        too_wide.run(1)


def test_a_sum_covers_all_staggered_points_or_is_refused(context):
    grid = halo.Grid(context, SHAPE, split=(2, 2))
    u, total = filled(grid, ghost=1, staggered=(False, True)), halo.Reduction(context)
    args = {"u": u, "s": halo.sum_into(total), "helpers": "#define SQUARE(u) ((u) * (u))"}
    loop = halo.Loop(grid)
    loop.stencil("halo_contribute(s, SQUARE(u(0,0)));", **args)
    loop.run(1)
    assert total.get() == (numbers(u.shape) ** 2).sum()
    with pytest.raises(halo.Error, match="on the cells or on the staggered points"):
        loop.stencil("halo_contribute(s, u(1 - 1,0));", **args)


def test_nested_grids(context):
    grid = halo.Grid(context, (24, 20), split=(2, 2), periodic=True, granule=2)
    fine, coarse = filled(grid, ghost=1), grid.coarsen(2).field(np.float32, ghost=1)
    loop = halo.Loop(grid)
    loop.stencil("c(0,0) = f(-1,0) + f(1,1) + f(2,2);", f=fine, c=halo.write(coarse))
    loop.stencil("f(0,0) = c(halo_x % 2 ? 1 : -1, 0);", f=halo.write(fine), c=coarse)
    loop.run(1)
    first = numbers(grid.shape)
    small = (moved(first, -1, 0) + moved(first, 1, 1) + moved(first, 2, 2))[::2, ::2]
    expected = np.stack([moved(small, -1, 0), moved(small, 1, 0)], -1).reshape(12, 20).repeat(2, 0)
    np.testing.assert_array_equal(fine.get(), expected)


def test_a_stencil_on_sides_may_only_read_inwards(context):
    u = filled(halo.Grid(context, SHAPE, split=(2, 2)), ghost=(0, 1))
    loop = halo.Loop(u.grid)
    body = "int in = -1; ghost(0,0) = 2 * u(in,0) - u(2 * in,0);"
    loop.stencil(body, u=u, ghost=halo.write(u), sides=halo.Side.X_LOW | halo.Side.X_HIGH)
    with pytest.raises(halo.Error, match=r"u\(-[12],0\).*inwards"):
        loop.run(1)


@pytest.mark.parametrize("every", [1, 2])
def test_layers_of_ghosts_are_extrapolated_from_the_inside_out(context, every):
    grid = halo.Grid(context, SHAPE, split=(2, 2))
    u, v = (filled(grid, ghost=4) for _ in "uv")
    sides = halo.Side.X_LOW | halo.Side.X_HIGH
    loop = halo.Loop(grid, exchange_every=every)
    body = "int in = halo_side == 1 ? 1 : -1; ghost(0,0) = 2 * u(in,0) - u(2 * in,0);"
    loop.stencil(body, u=u, ghost=halo.write(u), sides=sides)
    loop.stencil("v(0,0) = u(2,0) - u(-2,0);", u=u, v=halo.write_all(v))
    loop.swap(u, v)
    loop.run(3)
    expected = numbers(SHAPE)
    for _ in range(3):
        for _ in range(2):
            expected = np.pad(expected, ((0, 0), (1, 1)), "reflect", reflect_type="odd")
        expected = expected[:, 4:] - expected[:, :-4]
    np.testing.assert_array_equal(u.get(), expected)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("v(0,0) = u(0,-2);", r'reads "u\(0,-2\)", which lies beyond the ghosts'),
        ("v(0,0) = u(k,2);", r'reads "u\(\.\.\.,2\)"'),
        ("v(1,0) = 1;", r'"v\(1,0\)", but may touch a field that it writes only at its own cell'),
        ("u(k,0) += 1;", r'writes "u\(k,0\)", but "u" is only to be read'),
        ("u(0,1) >>= 1;", r'writes "u\(0,1\)"'),
        ("(&v(0,0))[1] = 1;", 'takes an address in "v"'),
        ("vstore2((float2)(1), 0, &(v(0,0)));", 'takes an address in "v"'),
        ("#define AT (global int *)&v(0,0)\n(AT)[1] = 1;", 'takes an address in "v"'),
        ("v(0,0) = u(0.5,0);", r":1:\d+.*invalid operands"),
        ("v(0,0) = halo_point;", "halo_point"),
        ("v(0,0) = u(1);", r'"u\(1\)", but "u" takes 2 offsets'),
        ("v(0,0) = pair(0,0,2);", r'"pair\(0,0,2\)", but "pair" has 2 components'),
        ("v(0,0) = get_local_id(0);", "halo_x"),
        ("\n\nv(0,0) = nothing;", r":3:\d+.*nothing"),
    ],
)
def test_mistakes_in_the_text_are_refused_at_once(grid, body, message):
    u, v, pair = filled(grid, ghost=1), filled(grid, ghost=1), filled(grid, components=2)
    with pytest.raises(halo.Error, match=message):
        halo.Loop(grid).stencil(body, u=u, v=halo.write(v), pair=pair, k=np.int32(1))


def test_an_and_is_not_taken_for_an_address(grid):
    u, v = (filled(grid, np.int32) for _ in "uv")
    loop = halo.Loop(grid)
    loop.stencil("v(0,0) = ((2 * 3) & v(0,0)) + (1 & (u(0,0)) && u(0,0));", u=u, v=halo.update(v))
    loop.run(1)
    np.testing.assert_array_equal(v.get(), 7 & u.get())


def test_a_name_that_the_compiler_refuses_is_named(grid):
    with pytest.raises(halo.Error, match=r"argument M_PI|float M_PI\)"):
        halo.Loop(grid).stencil("", M_PI=np.float32(3))


def test_an_offset_in_the_options_is_seen(grid):
    u, v = (filled(grid, ghost=1) for _ in "uv")
    loop = halo.Loop(grid)
    loop.stencil("v(0,0) = NEXT;", options="-I.//. -DNEXT=u(1,0)", u=u, v=halo.write(v))
    loop.swap(u, v)
    loop.run(2)
    np.testing.assert_array_equal(u.get(), moved(numbers(SHAPE), 2, 0))


def test_deep_halos_see_a_read_of_a_written_field_and_no_field_in_a_number(grid):
    f, v, total = (filled(grid, ghost=2) for _ in range(3))
    loop = halo.Loop(grid, exchange_every=2)
    loop.stencil(
        "\ufefftotal(0,0) += 2.f * f(1,0); v(0,0) = total(0,0) - f(0,1);",
        f=f, v=halo.write_all(v), total=halo.write(total),
    )  # fmt: skip
    loop.swap(f, v)
    loop.run(6)
    expected, sums = numbers(SHAPE), numbers(SHAPE)
    for _ in range(6):
        sums += 2 * moved(expected, 1, 0)
        expected = sums - moved(expected, 0, 1)
    np.testing.assert_array_equal(f.get(), expected)


def test_a_bodys_macros_do_not_reach_the_next_stencil(grid, monkeypatch):
    monkeypatch.setenv("HALO_TILE", "1x1")
    u = grid.field(np.float32)
    loop = halo.Loop(grid)
    for body in "#undef K\n#define K 2\nu(0,0) += K;", "u(0,0) += K;":
        loop.stencil(body, helpers="#define K 10", u=halo.update(u))
    loop.run(1)
    np.testing.assert_array_equal(u.get(), 12)


@pytest.mark.parametrize("nowhere", [{"points": []}, {"box": np.s_[3:3, :]}])
def test_a_variable_needs_a_cell(grid, nowhere):
    time = halo.variable(halo.Reduction(grid.context))
    with pytest.raises(halo.Error, match='could give "t" no value'):
        halo.Loop(grid).stencil("t += 1;", t=time, **nowhere)


@pytest.mark.parametrize("contribute", [halo.sum_into, halo.max_into])
def test_no_kernel_contributes_to_a_variable(grid, contribute):
    time = halo.Reduction(grid.context)
    assigns, contributes = {"t": halo.variable(time)}, {"s": contribute(time)}
    for first, second in (
        (assigns, contributes),
        (contributes, assigns),
        ({}, assigns | contributes),
    ):
        loop = halo.Loop(grid)
        if first:
            loop.stencil("", **first)
        with pytest.raises(halo.Error, match=r'"late".* both contribute .* variable "t"'):
            loop.stencil("", name="late", **second)


def test_two_stencils_may_assign_to_one_variable(grid):
    time = halo.Reduction(grid.context)
    time.set(0)
    loop = halo.Loop(grid)
    for _ in range(2):
        loop.stencil("t -= 0.5f;", t=halo.variable(time, np.float32))
    loop.run(3)
    assert time.get() == -3


@pytest.mark.parametrize("has_halves", [True, False])
def test_a_field_of_halves_needs_the_extension(grid, has_halves):
    pytest.importorskip("pyopencl")
    if all("cl_khr_fp16" in part.device.extensions for part in grid.context.parts) != has_halves:
        pytest.skip(f"the devices {'lack' if has_halves else 'have'} cl_khr_fp16")
    u, v = (filled(grid, np.float16, ghost=1) for _ in "uv")
    loop = halo.Loop(grid)
    body = "v(0,0) = u(-1,0) + u(0,1);"
    if not has_halves:
        with pytest.raises(halo.Error, match=r'"u", a field of halves, .* lacks cl_khr_fp16'):
            loop.stencil(body, u=u, v=halo.write(v))
        return
    loop.stencil(body, u=u, v=halo.write(v))
    loop.run(1)
    first = numbers(SHAPE)
    np.testing.assert_array_equal(v.get(), moved(first, -1, 0) + moved(first, 0, 1))


def test_a_computed_offset_keeps_to_the_radius_beside_a_longer_constant_one(grid):
    u, v = (filled(grid, ghost=2) for _ in "uv")
    loop = halo.Loop(grid)
    loop.stencil("v(0,0) = u(-2,0) + u(k,0);", u=u, v=halo.write(v), k=np.int32(2), radius=1)
    with pytest.raises(halo.Error, match=r'"u\(2,0\)".*`radius`'):
        loop.run(1)


def test_computed_offsets_are_checked_by_the_run(grid):
    u, v = (filled(grid, ghost=2) for _ in "uv")
    loop = halo.Loop(grid)
    zero = np.int32(0)
    stage = loop.stencil(
        "v(0,j) = u(halo_x == 13 ? i : 0, 1);", u=u, v=halo.write(v), i=zero, j=zero
    )
    for name, value, message in ("i", -3, r'"u\(-3,1\)"'), ("j", 1, r'"v\(0,1\)"'):
        stage.set(name, value)
        with pytest.raises(halo.Error, match=message):
            loop.run(1)
        stage.set(name, 0)
    loop.run(1)
    np.testing.assert_array_equal(v.get(), moved(numbers(SHAPE), 0, 1))


@pytest.mark.parametrize("every", [1, 3])
@pytest.mark.usefixtures("in_shells")
def test_points_repeat_lie_on_cuts_and_keep_the_overlap(context, every):
    grid = halo.Grid(context, (64, 20), split=(4, 1), periodic=True)
    u, v = (filled(grid, ghost=every) for _ in "uv")
    points = [(0, 0), (15, 3), (16, 3), (8, 8), (15, 3), (63, 19), (33, 1), (15, 3)]
    amounts = np.float32([1, 1e8, 3, 4, 1, 6, 7, -1e8])
    loop = halo.Loop(grid, exchange_every=every)
    loop.stencil(
        "v(0,0) = u(1,0) - u(0,-1) / 2 + u(0,1) / 4;", name="wave", u=u, v=halo.write_all(v)
    )
    loop.stencil("v(0,0) += amounts[halo_point];", v=halo.update(v), amounts=amounts, points=points)
    loop.swap(u, v)
    loop.run(7)
    expected = numbers(grid.shape)
    for _ in range(7):
        expected = moved(expected, 1, 0) - moved(expected, 0, -1) / 2 + moved(expected, 0, 1) / 4
        for point, amount in zip(points, amounts, strict=True):
            expected[point] += amount
    np.testing.assert_array_equal(u.get(), expected)
    assert re.search('(hidden behind|overlaps) interior "wave"', str(loop))
