"""Probes, against NumPy."""

import numpy as np
import pytest
from common import PERIODIC, SHAPE, SOURCE, diffused, diffusion, noise, two_fields
from numpy.testing import assert_array_equal

import libhalo as halo

POINTS = np.array([[0, 0], [11, 17], [12, 18], [23, 35], [11, 17], [5, 30]])


def traces(steps):
    return np.array([diffused(noise(SHAPE), step)[tuple(POINTS.T)] for step in steps])


def test_rows_are_the_fields_after_their_steps(context):
    loop, u, _ = diffusion(context)
    description = str(loop)
    probe, sparse = loop.probe(u, POINTS), loop.probe(u, POINTS.tolist(), every=4)
    assert str(loop) == description
    assert probe.get().shape == (0, 6)
    for steps in 1, 1, 1, 70:
        loop.run(steps)
    assert_array_equal(probe.get(), traces(range(1, 74)))
    assert_array_equal(sparse.steps, range(4, 74, 4))
    assert_array_equal(sparse.take(), traces(range(4, 74, 4)))
    loop.run(7)
    assert_array_equal(sparse.steps, [76, 80])
    assert_array_equal(sparse.get(), traces([76, 80]))


def test_a_run_that_stops_records_its_lag_too(context):
    loop, u, _ = diffusion(context, threads=True)
    probe = loop.probe(u, POINTS)
    total, least, clock = (halo.Reduction(context) for _ in range(3))
    results = halo.sum_into(total), halo.min_into(least), halo.result(clock), halo.max_into(clock)
    loop.kernel(SOURCE, "tally", halo.read_cell(u), *results)
    assert loop.run_until(clock, 40, max_steps=99, rises=True, lag=3)
    assert_array_equal(probe.get(), traces(range(1, 44)))


def test_a_row_does_not_see_the_exchange_that_leads_the_next_step(context):
    u = halo.Grid(context, 4).field(np.int32)
    copies = [(halo.Region(p, range(1)), halo.Region((p + 1) % 4, range(1))) for p in range(4)]
    u.set(np.arange(4))
    loop = halo.Loop(u.grid)
    loop.exchange(halo.Plan(u, copies=copies))
    probe = loop.probe(u, range(4))
    loop.run(5)
    assert_array_equal(probe.get(), [np.roll(np.arange(4), step) for step in range(1, 6)])


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float64, np.complex128, "S3"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_any_element_at_every_staggered_point_beside_gaps(context, dtype, interleaved):
    blocks = [np.s_[0:2, 0:3], np.s_[0:2, 3:6], np.s_[2:4, 0:2], np.s_[0:0, 0:0]]
    grid = halo.Grid(context, (4, 6), periodic=PERIODIC, blocks=blocks)
    options = {"components": 3, "staggered": True, "interleaved": interleaved}
    u, v = (grid.field(dtype, 1, **options) for _ in range(2))
    values = [(noise(u.shape, int, seed) % 100).astype(dtype) for seed in (1, 2)]
    u.set(values[0])
    v.set(values[1])
    points = np.array([(y, x) for y in range(5) for x in range(6) if y <= 2 or x <= 2])
    loop = halo.Loop(grid)
    loop.swap(u, v)
    probe = loop.probe(u, points)
    loop.run(3)
    assert_array_equal(probe.get(), [values[i][tuple(points.T)] for i in (1, 0, 1)])
    with pytest.raises(halo.ArgumentError, match=r"point 1 lies in a gap.* it is \[3, 4\]"):
        loop.probe(u, [(0, 0), (3, 4)])


def test_rows_too_large_for_the_usual_ring(context):
    u, v = (halo.Grid(context, 8).field(np.int32, components=1 << 12) for _ in range(2))
    u.set(noise(u.shape, np.int32))
    loop = halo.Loop(v.grid)
    points = np.arange(400) % 2
    probe = loop.probe(u, points)
    loop.run(7)
    rows = probe.get()
    assert len(rows) == 7
    assert (rows == noise(u.shape, np.int32)[points]).all()


def test_bad_points_are_named(context):
    u, _ = two_fields(context)
    loop = halo.Loop(u.grid)
    with pytest.raises(halo.ArgumentError, match=r"point 1 .* \[24, 3\], .* axis -2 .* 0 to 23"):
        loop.probe(u, [(0, 0), (24, 3)])
    with pytest.raises(halo.ArgumentError, match=r"point 0 lies outside .* \[2, -1\]"):
        loop.probe(u, [(2, -1)])
    with pytest.raises(halo.ArgumentError, match="at least one point"):
        loop.probe(u, [])
    with pytest.raises(ValueError, match=r"shape \(2,\), but needs \(n, 2\)"):
        loop.probe(u, (1, 2))
    with pytest.raises(TypeError, match="float64"):
        loop.probe(u, [(1.5, 2)])
    with pytest.raises(OverflowError):
        loop.probe(u, np.uint64([(1, 2**63)]))
    with pytest.raises(ValueError, match="every is 0"):
        loop.probe(u, POINTS, every=0)
