"""Boxes with strides, and fields as arrays, against NumPy."""

import re

import numpy as np
import pytest
from common import noise, random_index, scrambled
from numpy.testing import assert_array_equal

import libhalo as halo

CORNER = [np.s_[:4, :5], np.s_[4:, :5], np.s_[:0, :], np.s_[:4, 5:]]
#: A grid's options, and a field's.
CASES = [
    ({"shape": 23, "periodic": True}, {"dtype": np.uint8, "ghost": 2, "staggered": True}),
    ({"shape": (9, 14), "split": (1, 4)}, {"dtype": np.float32, "ghost": 1}),
    ({"shape": (9, 16), "split": (4, 1)}, {"dtype": np.int16, "dense": True}),
    ({"shape": (9, 14), "split": (2, 2)}, {"dtype": np.complex128, "components": 5}),
    ({"shape": (5, 6, 7), "split": (2, 1, 2)}, {"dtype": np.float64, "staggered": True}),
    ({"shape": (5, 6, 7)}, {"dtype": "i2,f4", "ghost": 1, "components": 4, "interleaved": True}),
    ({"shape": (2, 1, 3), "granule": 1}, {"dtype": np.int8, "components": 3, "interleaved": True}),
]


@pytest.fixture(params=CASES, ids=lambda case: str(case[0]["shape"]))
def pair(context, request):
    """A field, and an array of its values."""
    u = halo.Grid(context, **request.param[0]).field(**request.param[1])
    values = noise(u.shape, np.int64).astype(u.dtype)
    u.set(values)
    return u, values


def test_get_and_set_take_any_box_and_any_array(pair):
    (u, values), random = pair, np.random.default_rng(1)
    for seed in range(100):
        box = random_index(random, u.shape)
        new = noise(values[box].shape, np.int64, seed).astype(u.dtype)
        out = scrambled(random, new)
        assert u.get(box, out=out) is out
        assert_array_equal(out, values[box], str(box))
        u.set(scrambled(random, new), box)
        values[box] = new
        assert_array_equal(u.get(), values, str(box))


def test_a_snapshot_takes_only_its_points(pair):
    (u, values), random = pair, np.random.default_rng(2)
    for _ in range(15):
        box = random_index(random, u.shape[: u.grid.ndim], rising=True)
        box += (slice(None),) * (... in box and u.components > 1)
        snapshot = halo.Snapshot(u, box)
        assert snapshot.host_bytes == values[box].nbytes
        snapshot.begin()
        assert_array_equal(snapshot.end(), values[box], str(box))
        snapshot.begin()
        for piece in snapshot.end_in_pieces():
            assert_array_equal(piece.values, values[np.ix_(*piece.box)], str(box))


def test_a_slice_has_zeros_in_a_gap(context):
    u = halo.Grid(context, (8, 9), blocks=CORNER).field(np.int32, staggered=True)
    values = noise(u.shape, np.int32)
    u.set(np.asfortranarray(values))
    values[5:, 6:] = 0
    assert_array_equal(u.get(np.s_[::-2, 1::2]), values[::-2, 1::2])


def test_large_arrays_in_fortran_order_move_in_several_pieces():
    u = halo.Grid(halo.Context(parts=2), (130, 200, 190), split=(2, 1, 1)).field(np.int32, 1)
    values = np.arange(np.prod(u.shape), dtype=np.int32).reshape(u.shape, order="F")[:, :, ::-1]
    u.set(values)
    assert np.array_equal(u.get(), values)
    assert np.array_equal(u.get(out=np.zeros(u.shape, u.dtype, order="F")), values)


def test_snapshots_and_gathers_take_whole_points_in_order(context):
    u = halo.Grid(context, (6, 8)).field(np.float32, components=3)
    with pytest.raises(IndexError, match=r"all components, not \[1\]"):
        halo.Snapshot(u, np.s_[..., 1])
    with pytest.raises(IndexError, match="positive steps, not -2"):
        u.gather(box=np.s_[::-2])
    with pytest.raises(ValueError, match="C-contiguous"):
        halo.Snapshot(u).end(out=np.zeros(u.shape, u.dtype, order="F"))


def test_indices_mean_what_they_do_in_numpy(pair):
    (u, values), random = pair, np.random.default_rng(3)
    for seed in range(150):
        index = random_index(random, u.shape)
        index = index[0] if len(index) == 1 else index
        found, expected = u[index], values[index]
        assert isinstance(found, type(expected)) and found.shape == expected.shape, index
        assert_array_equal(found, expected, str(index))
        shape = [n if random.random() < 0.6 else 1 for n in found.shape[random.integers(3) :]]
        new = scrambled(random, noise(shape, np.int64, seed).astype(u.dtype))
        u[index] = values[index] = new
        assert_array_equal(u[...], values, str(index))


def test_a_field_serves_as_an_array(context):
    u, v = (halo.Grid(context, (70, 9)).field(np.float32, ghost=1) for _ in range(2))
    values = np.zeros(u.shape, u.dtype)
    for target in u, values:
        target[...] = noise(u.shape, np.float64)
        target[10:60, 5] = 0
        target[3:6] += 1
        target -= np.arange(9, dtype=np.float32)
        target *= np.float32(2)
        target[-1, np.int8(-1)] *= 2
        target[::-9, :2] = np.array([[[1, 2.5]]])
    assert u[3, 5] == values[3, 5] and isinstance(u[3, 5], np.float32)
    v[::-1] = u
    assert_array_equal(np.asarray(v), values[::-1], strict=True)
    assert_array_equal(
        np.array([u, v], np.float64), np.float64([values, values[::-1]]), strict=True
    )
    assert (len(u), u.ndim, u.size, np.mean(u)) == (70, 2, 630, values.mean())
    assert (np.sum(u), np.min(u), np.max(u)) == (values.sum(), values.min(), values.max())
    with pytest.raises(TypeError, match="takes no `axis`"):
        np.max(u, axis=0)
    assert_array_equal(list(u), values)
    assert 2.5 in u and -1 not in u
    assert_array_equal(u == 2.5, values == 2.5, strict=True)
    assert_array_equal(u != 0, values != 0, strict=True)
    assert [v, u].index(u) == 1 and {u: 1, v: 2}[v] == 2
    with pytest.raises(ValueError, match="always a copy"):
        u.__array__(copy=False)


def test_assignment_leaves_the_ghosts_alone(context):
    u = halo.Grid(context, (6, 8)).field(np.int32, ghost=1)
    u[...] = 7
    assert_array_equal(u.get((range(-1, 7), range(-1, 9))), np.pad(np.full(u.shape, 7), 1))


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (np.s_[6, 0], "index 6 is out of bounds for axis 0 with size 6"),
        (np.s_[..., -9], "index -9 is out of bounds for axis 1 with size 8"),
        (np.s_[0, 0, 0], "too many indices: (0, 0, 0) for 2 axes"),
        (np.s_[..., 1, ...], "more than one ellipsis"),
        ([1, 2], "[1, 2] (list) is no index"),
        (np.s_[0, np.array([1])], "array([1]) (ndarray) is no index"),
        (np.ones((6, 8), bool), "(ndarray) is no index"),
        (range(2), "range(0, 2) (range) is no index"),
        (True, "True (bool) is no index"),
        (np.s_[1.0, 2], "1.0 (float) is no index"),
        (np.s_[:2.5], "slice(None, 2.5, None) (slice) is no index"),
        ("x", "'x' (str) is no index"),
    ],
)
def test_other_indices_are_named(context, index, cause):
    u = halo.Grid(context, (6, 8)).field(np.int32)
    with pytest.raises(IndexError, match=re.escape(cause)):
        u[index]
    with pytest.raises(IndexError, match=re.escape(cause)):
        u[index] = 1
    assert not u[...].any()


def test_an_assignment_refuses_values_that_do_not_fit(context):
    u = halo.Grid(context, (6, 8)).field(np.int32)
    for shape in (8,), (2, 6):
        with pytest.raises(ValueError, match=re.escape(f"of shape {shape} to (6,)")):
            u[:, 2] = np.ones(shape, int)
    with pytest.raises(OverflowError, match="does not fit"):
        u[0] = 2**40
    with pytest.raises(TypeError, match="same_kind"):
        u[0] = 0.5
    assert not u[...].any()
