"""Probes in checkpoints."""

import numpy as np
import pytest
from common import SHAPE, diffused, diffusion, noise
from numpy.testing import assert_array_equal
from test_hdf5 import h5py

import libhalo as halo

POINTS = np.array([[0, 1], [11, 17], [23, 35], [11, 17]])


def probed(context, points=POINTS):
    loop, u, _ = diffusion(context)
    return loop, {"u": u, "shot/traces": loop.probe(u, points, every=3)}


def traces(steps):
    rows = [diffused(noise(SHAPE), step)[tuple(POINTS.T)] for step in steps]
    return np.reshape(rows, (-1, len(POINTS)))


def checkpoint(context, path, steps):
    loop, state = probed(context)
    with halo.hdf5.Writer(state) as writer:
        loop.run(steps)
        writer.save(path)
        loop.run(5)


@pytest.mark.parametrize("steps", [0, 2, 40])
def test_a_restart_on_another_split_goes_on_as_an_unbroken_run(context, tmp_path, steps):
    checkpoint(context, tmp_path / "state.h5", steps)
    with h5py.File(tmp_path / "state.h5") as file:
        assert_array_equal(file["shot/traces"][...], traces(range(3, steps + 1, 3)))
        assert_array_equal(file["halo/shot/traces/steps"][...], range(3, steps + 1, 3))
        assert_array_equal(file["halo/shot/traces/points"][...], POINTS)
    loop, state = probed(halo.Context(parts=3))
    loop.run(7)
    loop.steps = halo.hdf5.load(tmp_path / "state.h5", state).step
    loop.run(50 - steps)
    assert_array_equal(state["shot/traces"].steps, range(3, 51, 3))
    assert_array_equal(state["shot/traces"].get(), traces(range(3, 51, 3)))


def test_frames_have_the_rows_that_are_not_taken(context, tmp_path):
    loop, state = probed(context)
    with halo.hdf5.Writer(state, series=True) as writer:
        for _ in range(2):
            loop.run(6)
            writer.save(tmp_path / "film")
            state["shot/traces"].take()
    for step in 6, 12:
        with h5py.File(tmp_path / f"film_{step:06}.hdf") as file:
            assert_array_equal(file["shot/traces"][...], traces([step - 3, step]))


@pytest.mark.parametrize(
    "saved, loaded",
    [("c8", "c8"), ("?", "?"), ("S3", "S3"), ("f2", "f8"), ("i8", "i1")],
)
def test_rows_keep_their_type_and_convert_as_fields_do(context, tmp_path, saved, loaded):
    grid = halo.Grid(context, (4, 3, 5))
    points = np.array([(3, 2, 4), (0, 1, 2)])
    u, v = (grid.field(dtype, components=3) for dtype in (saved, loaded))
    values = (noise(u.shape, int) % 3).astype(saved)
    u.set(values)
    loop = halo.Loop(grid)
    first, second = loop.probe(u, points), loop.probe(v, points)
    loop.run(5)
    with halo.hdf5.Writer({"rows": first, "u": u}) as writer:
        writer.save(tmp_path / "state.h5")
    halo.hdf5.load(tmp_path / "state.h5", {"rows": second, "u": v})
    assert_array_equal(second.get(), np.array([values[tuple(points.T)]] * 5, loaded))


def test_a_load_holds_a_probe_that_nothing_else_does(context, tmp_path):
    checkpoint(context, tmp_path / "state.h5", 9)
    loop, state = probed(context)
    u = state["u"]
    restart = halo.hdf5.load(tmp_path / "state.h5", {"u": u, "shot/traces": loop.probe(u, POINTS)})
    assert restart.step == 9


def test_a_refused_load_changes_nothing(context, tmp_path):
    path = tmp_path / "state.h5"
    checkpoint(context, path, 9)
    loop, state = probed(context)
    u, probe = state.values()
    moved, fewer = (loop.probe(u, p) for p in (POINTS - [[0], [0], [1], [0]], POINTS[:3]))
    loop.run(3)

    def refuse(cause, name="shot/traces", into=probe):
        with pytest.raises(halo.FileError, match=cause):
            halo.hdf5.load(path, {"u": u, name: into})
        assert_array_equal(probe.get(), traces([3]))
        assert_array_equal(u.get(), diffused(noise(SHAPE), 3))

    refuse("other points .* point 2", into=moved)
    refuse("other points .* point 3", into=fewer)
    refuse('no probe "gauges"', "gauges")
    for dataset in "shot/traces", "halo/shot/traces/steps", "u":
        with h5py.File(path, "r+") as file:
            before = file[dataset][1]
            file[dataset][1] = 0
        refuse("corrupted")
        with h5py.File(path, "r+") as file:
            file[dataset][1] = before
    with h5py.File(path, "r+") as file:
        del file["halo/shot/traces/steps"]
        file["halo/shot/traces/steps"] = [3, 6]
    refuse(r"shape \(3, 4\)")


def test_bad_lists_are_refused(context):
    _, state = probed(context)
    u, probe = state.values()
    with pytest.raises(ValueError, match="at least one field"):
        halo.hdf5.Writer({"traces": probe})
    with pytest.raises(halo.ArgumentError, match=r"probes\[0\].name: .* taken"):
        halo.hdf5.Writer({"u": u, "halo/traces": probe})
    with pytest.raises(halo.ArgumentError, match="exists"):
        halo.hdf5.Writer({"u": u, "/u": probe})
    with pytest.raises(halo.ArgumentError, match="another context"):
        halo.hdf5.Writer({**probed(halo.Context(parts=1))[1], "other": probe})
