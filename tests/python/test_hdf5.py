"""Files that libhalo saves."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from common import ROOT, SHAPE, diffused, diffusion, noise
from numpy.testing import assert_array_equal

import libhalo as halo
from libhalo._library import load

try:
    load("halo_hdf5")
except ImportError as error:
    pytest.skip(str(error), allow_module_level=True)
h5py = pytest.importorskip("h5py")

SAMPLES = ROOT / "tests/hdf5/samples"
# The committed samples hold these, so never change them.
VALUES = {
    "int8": np.int8([[-128, 0, 127], [2, 3, 4]]),
    "uint8": np.uint8([[255, 0, 100], [2, 3, 4]]),
    "int16": np.int16([[-1, 0, 300], [2, 3, 4]]),
    "uint16": np.uint16([[65535, 0, 300], [2, 3, 4]]),
    "bool": np.array([[True, False, True], [False, False, True]]),
    "complex64": np.complex64([[1 + 2j, 0, -3j], [2, 3, 4.5]]),
    "complex128": np.complex128([[1 + 2j, 0, -3j], [2, 3, 0.1]]),
    "records": np.array([[(1, 2.5), (3, 4), (5, 6)], [(7, 8), (9, 0), (1, 1)]], "i4,f4"),
}
L_SHAPE = [np.s_[0:2, 0:4], np.s_[2:4, 0:2]]
SET_UP = "from common import *; loop, u, _ = diffusion(halo.Context(parts=2))\n"


def in_fresh_process(folder, script, status=0):
    path = os.pathsep.join([os.path.dirname(__file__), *sys.path])
    environment = {**os.environ, "PYTHONPATH": path, "PYTHONMALLOC": "debug"}
    command = [sys.executable, "-B", "-c", SET_UP + script]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def listed(folder, prefix="film"):
    frames = json.loads((folder / f"{prefix}.hdf.series").read_text())["files"]
    for frame in frames:
        with h5py.File(folder / frame["name"]) as file:
            assert file.attrs["step"] == frame["step"]
            assert file.attrs.get("time", frame["step"]) == frame["time"]
    return [frame["step"] for frame in frames]


def save_frames(field, folder, steps, prefix="film"):
    with halo.hdf5.Writer({"u": field}, series=True) as writer:
        for step in steps:
            writer.save(folder / prefix, step, {"time": step / 3})


@pytest.fixture
def u(context):
    return halo.Grid(context, SHAPE).field(np.float32)


def test_a_checkpoint_serves_h5py_and_another_split(context, tmp_path):
    loop, u, _ = diffusion(context)
    loop.run(3)
    path, scalars = tmp_path / "état.h5", {"time": 0.5, "seed": 2**64 - 1, "count": -3}
    with halo.hdf5.Writer({"flow/u": u}) as writer:
        writer.save(path, loop.steps, scalars)
        loop.run(2)
    assert writer.poll()
    expected = diffused(noise(SHAPE), 3)
    with h5py.File(path) as file:
        assert_array_equal(file["flow/u"], expected)
        assert {name: file.attrs[name] for name in scalars} == scalars

    again = halo.Grid(context, SHAPE, periodic=(False, True), split=(4, 1)).field(np.float32, 1)
    kinds = {"time": 0.0, "seed": np.uint64(0), "count": 0}
    assert halo.hdf5.load(path, {"flow/u": again}, kinds) == (3, scalars)
    assert_array_equal(again.get(), expected)


def test_a_fresh_process_goes_on_without_being_told_a_step(context, tmp_path):
    loop, u, _ = diffusion(context)
    with halo.hdf5.Writer({"u": u}) as saves, halo.hdf5.Writer({"u": u}, series=True) as frames:
        for step in range(1, 6):
            loop.run(1)
            frames.save(tmp_path / "film")
            if step == 2:
                saves.save(tmp_path / "state.h5", scalars={"time": 0.5})
    script = """
writer = halo.hdf5.Writer({"u": u}, series=True)
loop.steps, scalars = halo.hdf5.load("state.h5", {"u": u}, {"time": 0.0})
print(loop.steps, scalars)
loop.run(8)
writer.save("film")
"""
    assert in_fresh_process(tmp_path, script) == "2 {'time': 0.5}\n"
    assert listed(tmp_path) == [1, 2, 10]
    with h5py.File(tmp_path / "film_000010.hdf") as file:
        assert_array_equal(file["u"], diffused(noise(SHAPE), 10))


def test_frames_without_a_step_or_a_loop_are_counted(u, tmp_path):
    with halo.hdf5.Writer({"u": u}, series=True) as writer:
        for _ in range(3):
            writer.save(tmp_path / "film")
    assert listed(tmp_path) == [0, 1, 2]
    script = 'halo.hdf5.load("film_000002.hdf", {"u": u})\n'
    in_fresh_process(tmp_path, script + 'halo.hdf5.Writer({"u": u}, series=True).save("film")')
    assert listed(tmp_path) == [0, 1, 2, 3]


def test_two_loops_leave_the_step_open(context, tmp_path):
    loop, u, _ = diffusion(context)
    other = halo.Loop(u.grid)
    other.function(lambda *_: None, halo.update(u))
    loop.run(2)
    other.run(1)
    with pytest.raises(ValueError, match=r"give the step.*\[1, 2\]"):
        halo.hdf5.Writer({"u": u}).save(tmp_path / "state.h5")


def test_each_series_abandons_its_frames_once_and_keeps_their_files(u, tmp_path):
    for prefix in ["film", "film_2"]:
        save_frames(u, tmp_path, range(6), prefix)
    halo.hdf5.load(tmp_path / "film_000002.hdf", {"u": u})
    for step in [4, 10]:
        for prefix in ["film", "film_2"]:
            save_frames(u, tmp_path, [step], prefix)
    assert listed(tmp_path) == listed(tmp_path, "film_2") == [0, 1, 2, 4, 10]
    aside = sorted(path.name for path in tmp_path.glob("film_0*.abandoned"))
    assert aside == ["film_000003.hdf.abandoned", "film_000005.hdf.abandoned"]
    assert halo.hdf5.load(tmp_path / aside[1], {"u": u.grid.field(np.float32)}).step == 5


def test_other_loads_abandon_no_frame(u, tmp_path):
    with halo.hdf5.Writer({"u": u}) as writer:
        writer.save(tmp_path / "constant.h5")
    save_frames(u, tmp_path, range(3))
    halo.hdf5.load(tmp_path / "film_000001.hdf", {"u": u.grid.field(np.float32)})
    halo.hdf5.load(tmp_path / "constant.h5", {"u": u})
    save_frames(u, tmp_path, [3])
    assert listed(tmp_path) == [0, 1, 2, 3]


def test_a_list_is_made_from_the_frames(u, tmp_path):
    save_frames(u, tmp_path, range(6))
    path = tmp_path / "film.hdf.series"
    path.write_text(json.dumps(json.loads(path.read_text())))
    save_frames(u, tmp_path, [6])
    assert listed(tmp_path) == list(range(7))
    path.unlink()
    (tmp_path / "film_000003.hdf").unlink()
    (tmp_path / "film_000008.hdf").write_text("no frame")
    save_frames(u, tmp_path, [7])
    assert listed(tmp_path) == [0, 1, 2, 4, 5, 6, 7]
    assert (tmp_path / "film_000008.hdf").exists()


def test_a_series_takes_its_extent_in_numpys_order(u, tmp_path):
    with halo.hdf5.Writer({"u": u}, series=True, origin=(1, 2), length=(6, 72)) as writer:
        writer.save(tmp_path / "film", 7)
    with h5py.File(tmp_path / "film_000007.hdf") as file:
        assert list(file["VTKHDF"].attrs["Spacing"][:2]) == [2, 0.25]


# The second is what a C program does that ends without a destroy.
@pytest.mark.parametrize("end", ["", "writer._pointer = halo._library.ffi.NULL"])
def test_an_unfinished_save_is_committed_or_fails_the_program(tmp_path, end):
    (tmp_path / "bad.hdf.series").mkdir()
    script = 'writer = halo.hdf5.Writer({"u": u}, series=True); writer.save("%s", 2)\n' + end
    assert in_fresh_process(tmp_path, script % "film") == ""
    assert listed(tmp_path) == [2]
    assert "cannot write 'bad.hdf.series'" in in_fresh_process(tmp_path, script % "bad", status=1)


def test_failures_are_os_errors(u, tmp_path):
    with pytest.raises(OSError, match="absent"):
        halo.hdf5.load(tmp_path / "absent.h5", {"u": u})
    with pytest.raises(halo.FileError, match="absent"), halo.hdf5.Writer({"u": u}) as writer:
        writer.save(tmp_path / "absent" / "u.h5")


def fields_for_values():
    grid = halo.Grid(halo.Context(parts=2), (2, 3))
    return {name: grid.field(values.dtype, ghost=1) for name, values in VALUES.items()}


def test_every_type_is_saved_as_h5pys_own(tmp_path):
    fields = fields_for_values()
    for name, field in fields.items():
        field.set(VALUES[name])
    with halo.hdf5.Writer(fields) as writer:
        writer.save(tmp_path / "types.h5")
    with h5py.File(tmp_path / "types.h5") as file:
        for name in VALUES.keys() - {"records"}:
            assert file[name].dtype == VALUES[name].dtype
            assert_array_equal(file[name], VALUES[name])


@pytest.mark.parametrize("sample", ["types_1_1.h5", "types_1_2.h5"])
def test_the_committed_samples_of_every_type_load(sample):
    fields = fields_for_values()
    assert halo.hdf5.load(SAMPLES / sample, fields).step == 7
    for name, field in fields.items():
        assert_array_equal(field.get(), VALUES[name])
        assert_array_equal(field.get((range(-1, 0), range(3)))[0], VALUES[name][1])


def test_a_series_of_version_1_1_goes_on(context, tmp_path):
    for path in SAMPLES.glob("film_1_1*"):
        shutil.copy(path, tmp_path)
    u = halo.Grid(context, (2, 3), granule=1).field(np.float32)
    assert halo.hdf5.load(tmp_path / "film_1_1_000003.hdf", {"u": u}).step == 3
    assert_array_equal(u.get(), VALUES["int16"])
    save_frames(u, tmp_path, [4], "film_1_1")
    assert listed(tmp_path, "film_1_1") == [3, 4]


def test_ghosts_over_a_gap_load_onto_other_blocks():
    """In the sample, each part's ghosts hold its number plus 1."""
    pytest.importorskip("pyopencl")
    blocks = [L_SHAPE[1], np.s_[0:2, 0:3], np.s_[0:2, 3:4]]
    u = halo.Grid(halo.Context(parts=3), (4, 4), blocks=blocks).field(np.int32, 1, dense=True)
    halo.hdf5.load(SAMPLES / "gaps_1_2.h5", {"u": u})
    upright, left, right = (part.array.get() for part in u.parts)
    assert_array_equal(upright[1:, -1], [2, 2, 2])
    assert_array_equal(left[-1, -2:], [1, 1])
    assert_array_equal(right[-1], [1, 1, 1])


def shifting(context):
    grid = halo.Grid(context, 8)
    state = {name: grid.field(np.float32, 1) for name in "uv"}
    loop = halo.Loop(grid)
    loop.stencil("v(0) = u(-1);", u=state["u"], v=halo.write(state["v"]))
    loop.swap(*state.values())
    return loop, state


@pytest.mark.parametrize(("has_loop", "step"), [(False, 0), (True, 10)])
def test_wall_values_reach_a_partner_saved_before_the_first_run(context, tmp_path, has_loop, step):
    loop, loaded = shifting(context)
    loose = {name: loop.grid.field(np.float32, 1) for name in "uv"}
    saved = shifting(context)[1] if has_loop else loose
    saved["u"].set(np.float32([7]), (range(-1, 0),))
    with halo.hdf5.Writer(saved) as writer:
        writer.save(tmp_path / "start.h5", step)
    halo.hdf5.load(tmp_path / "start.h5", loaded)
    loop.run(4)
    assert loaded["u"][...].tolist() == [7] * 4 + [0] * 4


@pytest.mark.parametrize("before_save", [False, True])
def test_a_new_wall_value_reaches_a_restarted_partner(context, tmp_path, before_save):
    wall = (range(-1, 0),)
    loop, state = shifting(context)
    state["u"].set(np.float32([7]), wall)
    loop.run(2)
    if before_save:
        state["u"].set(np.float32([9]), wall)
    with halo.hdf5.Writer(state) as writer:
        writer.save(tmp_path / "state.h5")
    state["u"].set(np.float32([5]), wall)
    loop.run(4)
    assert state["u"][...].tolist() == [5, 5, 5, 5, 7, 7, 0, 0]

    loop, state = shifting(context)
    halo.hdf5.load(tmp_path / "state.h5", state)
    if not before_save:
        state["u"].set(np.float32([9]), wall)
    loop.run(4)
    assert state["u"][...].tolist() == [9, 9, 9, 9, 7, 7, 0, 0]


def test_a_loaded_wall_stands_beside_a_partner_that_was_only_marked(context, tmp_path):
    loop, state = shifting(context)
    state["u"].set(np.float32([7]), (range(-1, 0),))
    with halo.hdf5.Writer({"u": state["u"]}) as writer:
        writer.save(tmp_path / "state.h5")
    loop, state = shifting(context)
    state["v"].mark_written()
    halo.hdf5.load(tmp_path / "state.h5", {"u": state["u"]})
    loop.run(1)
    assert state["u"][0] == 7


@pytest.mark.parametrize("steps", [0, 3])
def test_a_checkpoint_has_the_step_that_sources_see(context, tmp_path, steps):
    u = halo.Grid(context, 8).field(np.float32)
    loop = halo.Loop(u.grid)
    loop.stencil("u(0) += n;", u=halo.update(u), n=halo.step())
    loop.run(10)
    with halo.hdf5.Writer({"u": u}) as writer:
        writer.save(tmp_path / "state.h5")
        writer.finish()
        halo.hdf5.load(tmp_path / "state.h5", {"u": u})
        loop.steps = 0
        loop.run(steps)
        writer.save(tmp_path / "state.h5")
    assert halo.hdf5.load(tmp_path / "state.h5", {"u": u}).step == steps


def test_frames_have_the_step_that_sources_see(context, tmp_path):
    u = halo.Grid(context, 8).field(np.float32)
    loop = halo.Loop(u.grid)
    loop.stencil("u(0) += n;", u=halo.update(u), n=halo.step())
    with halo.hdf5.Writer({"u": u}) as writer:
        writer.save(tmp_path / "spun_up.h5", 100)
    halo.hdf5.load(tmp_path / "spun_up.h5", {"u": u})
    with halo.hdf5.Writer({"u": u}, series=True) as writer:
        for steps in 0, 40, 0, 80:
            loop.run(steps)
            writer.save(tmp_path / "film")
        writer.finish()
        assert listed(tmp_path) == [0, 40, 41, 120]
        loop.steps = halo.hdf5.load(tmp_path / "film_000040.hdf", {"u": u}).step
        loop.run(10)
        writer.save(tmp_path / "film")
    assert listed(tmp_path) == [0, 40, 50]


def test_a_file_without_ghosts_leaves_a_new_wall_value(context, tmp_path):
    with h5py.File(tmp_path / "zeros.h5", "w") as file:
        file["u"] = file["v"] = np.zeros(8, np.float32)
    loop, state = shifting(context)
    for value in 100, 7:
        state["u"].set(np.float32([value]), (range(-1, 0),))
        halo.hdf5.load(tmp_path / "zeros.h5", state)
        loop.run(4)
        assert state["u"][...].tolist() == [value] * 4 + [0] * 4


def test_a_load_takes_back_a_later_wall_value(context, tmp_path):
    loop, state = shifting(context)
    with halo.hdf5.Writer({"u": state["u"]}) as writer:
        writer.save(tmp_path / "start.h5")
    state["u"].set(np.float32([7]), (range(-1, 0),))
    loop.run(1)
    halo.hdf5.load(tmp_path / "start.h5", {"u": state["u"]})
    loop.run(2)
    assert not state["u"][...].any()
