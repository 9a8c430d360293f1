"""Walls with values, against NumPy. PyOpenCL lets some of these tests see each part's ghosts."""

import numpy as np
import pytest
from common import SHAPE, SOURCE, noise
from numpy.testing import assert_array_equal

import libhalo as halo
from libhalo import Side


def mirrored(values, axis, width, low, high, staggered=False):
    """Pads one axis. `low` and `high` are each a kind and a value."""
    values = np.moveaxis(values, axis, 0)
    # Halves are computed as floats, and rounded once.
    number = np.float32 if values.dtype == np.float16 else values.dtype.type
    ends = []
    for (kind, value), inwards in ((low, values), (high, values[::-1])):
        skip = int(staggered or kind.endswith("_cell"))
        images = inwards[skip : skip + width].astype(number)
        value = np.asarray(value, values.dtype).astype(number)
        if kind.startswith("odd"):
            ghosts = [number(2) * value - image for image in images]
        else:
            ghosts = [image + number(2 * k + 1 + skip) * value for k, image in enumerate(images)]
        ends.append(np.array(ghosts).astype(values.dtype))
    return np.moveaxis(np.concatenate([ends[0][::-1], values, ends[1]]), 0, axis)


def test_a_wall_is_a_constant_by_default(context):
    u = halo.Grid(context, 4).field(np.float32, ghost=1, walls=halo.Wall(value=2))
    halo.Plan(u).exchange()
    assert_array_equal(u.get(range(-1, 5)), [2, 0, 0, 0, 0, 2])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u2", "i4", "i8"])
@pytest.mark.parametrize(
    ("split", "staggered"), [((4, 1, 1), False), ((1, 2, 2), True), ((2, 1, 2), False)]
)
def test_every_ghost_has_numpys_bits(context, dtype, split, staggered):
    pytest.importorskip("pyopencl")
    random = np.random.default_rng(3)
    kinds = ["odd", "even", "even_cell", "odd", "even", "odd_cell"]
    rules = list(zip(kinds, random.uniform(1, 100, (6, 2)).astype(dtype), strict=True))
    walls = [halo.Wall(kind, Side(1 << side), value) for side, (kind, value) in enumerate(rules)]
    grid = halo.Grid(context, (8, 6, 7), split=split)
    layout = {"components": 2, "staggered": staggered, "dense": True, "interleaved": True}
    try:
        u = grid.field(dtype, 3, walls=walls, **layout)
    except halo.Error as error:
        if "needs doubles" not in str(error):
            raise
        pytest.skip("a device has no doubles")
    expected = random.uniform(0, 100, u.shape).astype(dtype)
    u.set(expected)
    halo.Plan(u).exchange()
    for axis in range(3):
        expected = mirrored(expected, 2 - axis, 3, *rules[2 * axis : 2 * axis + 2], staggered)
    for part in u.parts:
        box = tuple(slice(r.start + 3, r.stop + 3) for r in part.stored)
        assert_array_equal(part.array.get(), expected[box])


@pytest.mark.parametrize("value", [6e-8, -0.3, 1000, 30000, -np.inf])
def test_every_half_is_rounded_as_numpy_does(context, value):
    halves = np.arange(2**16).astype(np.uint16).view(np.float16)[np.newaxis]
    u = halo.Grid(context, halves.shape).field(np.float16, (1, 0))
    u.set(halves)
    halo.Plan(u, fills=[halo.Fill(u, "odd", value=value)]).exchange()
    with np.errstate(all="ignore"):
        expected = mirrored(halves, 0, 1, ("odd", value), ("odd", value))
    assert_array_equal(u.get((range(-1, 2), range(2**16))), expected)


def test_corners_of_too_many_pieces_for_one_launch_keep_their_bits(context):
    grid = halo.Grid(context, (64, 16, 16), split=(4, 1, 1))
    u = grid.field(np.float32, 16, walls=halo.Wall("even", value=0.1))
    expected = noise(u.shape)
    u.set(expected)
    halo.Plan(u).exchange()
    for axis in (2, 1, 0):
        expected = mirrored(expected, axis, 16, ("even", 0.1), ("even", 0.1))
    assert_array_equal(u.get([range(-16, n + 16) for n in u.shape]), expected)


def test_a_line_goes_on_through_images_beyond_the_opposite_wall(context):
    walls = [halo.Wall("odd", Side.X_LOW, 3), halo.Wall("even", Side.X_HIGH, 2)]
    u = halo.Grid(context, 4).field(np.float32, ghost=11, walls=walls)
    line = 3 + 2 * (np.arange(-11, 15) + 0.5)
    u.set(line[11:15])
    halo.Plan(u).exchange()
    assert_array_equal(u.get(range(-11, 15)), line)


@pytest.mark.parametrize(("split", "every"), [((4, 1), 1), ((2, 2), 1), ((2, 2), 3), ((1, 4), 3)])
def test_a_lid_drives_a_loop(context, split, every):
    grid = halo.Grid(context, SHAPE, split=split)
    walls = ["odd", halo.Wall("odd", Side.Y_HIGH, 1.1), halo.Wall("even", Side.X_LOW, -0.3)]
    u, v = (grid.field(np.float32, ghost=every, walls=walls) for _ in "uv")
    expected, weight = np.zeros(SHAPE, np.float32), np.float32(0.2)
    loop = halo.Loop(grid, exchange_every=every)
    loop.kernel(SOURCE, "diffuse", halo.read(u), halo.write_all(v), weight, radius=1)
    loop.swap(u, v)
    loop.run(20)
    for _ in range(20):
        p = mirrored(expected, 1, 1, ("even", -0.3), ("odd", 0))
        p = mirrored(p, 0, 1, ("odd", 0), ("odd", 1.1))
        around = p[1:-1, :-2] + p[1:-1, 2:] + p[:-2, 1:-1] + p[2:, 1:-1]
        expected = expected + weight * (around - 4 * expected)
    assert_array_equal(u.get(), expected)
    assert (loop.deep_exchange is not None) == (every > 1)


def test_a_bare_kind_takes_the_other_components(context):
    grid = halo.Grid(context, 8)
    spellings = [
        ["odd", halo.Wall("odd", Side.X_HIGH, 5, components=[1])],
        ["odd", halo.Wall("odd", Side.X_HIGH, (0, 5, 0))],
    ]
    u, v = (grid.field(np.int32, 1, components=3, walls=walls) for walls in spellings)
    cells = noise(v.shape, np.int32)
    v.set(cells)
    halo.Plan(u).exchange(v)
    assert_array_equal(v.get(range(-1, 9)), mirrored(cells, 0, 1, ("odd", 0), ("odd", (0, 5, 0))))


def test_a_reverse_sum_ignores_the_values(context):
    u = halo.Grid(context, 8).field(np.int32, 1, walls=halo.Wall("odd", value=10))
    u.set([3, *[1] * 8, 5], range(-1, 9))
    halo.Plan(u, reverse="sum").exchange()
    assert_array_equal(u.get(), [-2, 1, 1, 1, 1, 1, 1, -4])


def test_bad_walls_are_refused(context):
    grid = halo.Grid(context, 8)
    u, v = (grid.field(np.float32, 1, walls=halo.Wall("odd", value=value)) for value in (1, 2))
    with pytest.raises(ValueError, match="other `walls`"):
        halo.Loop(grid).swap(u, v)
    with pytest.raises(ValueError, match="3 values for 2 components"):
        grid.field(np.float32, 1, components=2, walls=halo.Wall("odd", value=(1, 0, 0)))
    with pytest.raises(TypeError, match="Cannot cast"):
        grid.field(np.int32, 1, walls=halo.Wall("even", value=0.5))
    with pytest.raises(ValueError, match="a mirror with a value"):
        grid.field(np.complex64, 1, walls=halo.Wall("even", value=1))
    with pytest.raises(ValueError, match="'eve'"):
        grid.field(np.float32, 1, walls="eve")
    with pytest.raises(TypeError, match="must be a kind"):
        grid.field(np.float32, 1, walls=["even", "odd"])
    with pytest.raises(TypeError, match=r"or halo\.Wall objects, not Fill"):
        grid.field(np.float32, 1, walls=halo.Fill(u, "odd"))
    with pytest.raises(TypeError, match=r"must hold halo\.Fill objects"):
        halo.Plan(u, fills=[halo.Wall("odd")])
