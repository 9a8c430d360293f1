import json

import numpy as np
import pytest
from common import SHAPE, diffused, diffusion, noise
from numpy.testing import assert_array_equal

import libhalo as halo
from libhalo._library import load

try:
    load("halo_hdf5")
except ImportError as error:
    pytest.skip(str(error), allow_module_level=True)
h5py = pytest.importorskip("h5py")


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


def test_a_series_takes_its_extent_in_numpys_order(context, tmp_path):
    _, u, _ = diffusion(context)
    with halo.hdf5.Writer({"u": u}, series=True, origin=(1, 2), length=(6, 72)) as writer:
        writer.save(tmp_path / "film", 7, {"time": 1.5})
    (frame,) = json.loads((tmp_path / "film.hdf.series").read_text())["files"]
    assert frame["time"] == 1.5
    with h5py.File(tmp_path / frame["name"]) as file:
        assert list(file["VTKHDF"].attrs["Spacing"][:2]) == [2, 0.25]


def test_failures_are_os_errors(context, tmp_path):
    _, u, _ = diffusion(context)
    with pytest.raises(OSError, match="absent"):
        halo.hdf5.load(tmp_path / "absent.h5", {"u": u})
    with pytest.raises(halo.FileError, match="absent"), halo.hdf5.Writer({"u": u}) as writer:
        writer.save(tmp_path / "absent" / "u.h5")
