"""Series that show a slice, round doubles, or have staggered fields."""

import json

import numpy as np
import pytest
from common import at_centres, diffusion, noise
from numpy.testing import assert_allclose, assert_array_equal
from test_hdf5 import h5py

import libhalo as halo

CELLS = (7, 9, 13)
ORIGIN, SIDE = np.array([10, -2, 0.5]), np.array([2, 0.5, 0.25])
BOXES = [
    np.s_[:, :, :],
    np.s_[::4, ::4, ::4],
    np.s_[3:4, :, :],
    np.s_[:, 8:, 2::5],
    np.s_[1::5, 1:-1, 12:],
    np.s_[6:, 2:3, 5:6],
]


def filled(grid, dtype, **options):
    """Nothing exchanges it, so a part's copies of its neighbours' points are stale."""
    field = grid.field(dtype, 1, **options)
    values = (noise(field.shape, np.float64) - 500) / 7
    field.set((values > 0 if dtype is bool else values).astype(dtype))
    return field


def frame_of(folder, fields, **options):
    with halo.hdf5.Writer(fields, series=True, **options) as writer:
        writer.save(folder / "film", 0)
    return folder / "film_000000.hdf"


@pytest.mark.parametrize("box", BOXES, ids=str)
@pytest.mark.parametrize(
    ("split", "periodic", "as_floats", "memory"),
    [((2, 1, 2), False, False, 0), ((1, 4, 1), True, True, 0), ((1, 2, 2), True, False, 900)],
)
def test_a_frame_holds_the_cells_of_its_box(
    context, tmp_path, box, split, periodic, as_floats, memory
):
    grid = halo.Grid(context, CELLS, periodic=periodic, split=split)
    wide = np.float32 if as_floats else np.float64
    fields = {
        "p": (filled(grid, np.float64, components=2), wide),
        "mask": (filled(grid, np.int16), np.int16),
        "flow/w": (filled(grid, np.float64, staggered=(True, False, False)), wide),
        "edge": (filled(grid, np.float32, staggered=(False, True, True), components=3), np.float32),
        "node": (filled(grid, np.int32, staggered=True), wide),
        "half": (filled(grid, np.float16, staggered=(False, False, True)), np.float32),
        "open": (filled(grid, bool, staggered=(False, True, False)), np.float32),
    }
    options = {"box": box, "as_floats": as_floats, "bytes_per_part": memory}
    path = frame_of(tmp_path, {name: field for name, (field, _) in fields.items()}, **options)
    is_picture = as_floats or box != BOXES[0]
    with h5py.File(path) as file:
        assert file.attrs["halo_format"] == 1 + is_picture
        for name, (field, dtype) in fields.items():
            has_centres = any(field.staggered) and not is_picture
            stored = file[f"halo/{name}/centres" if has_centres else name]
            assert stored.dtype == dtype
            assert_array_equal(stored, at_centres(field, field.get())[box].astype(dtype), name)
            if is_picture:
                taken = [range(n)[entry] for n, entry in zip(CELLS, box, strict=True)]
                assert list(stored.attrs["origin"]) == [r.start for r in taken]
                assert list(stored.attrs["stride"]) == [r.step if r[1:] else 1 for r in taken]
        if is_picture:
            last = file[name].id
            assert path.stat().st_size == last.get_offset() + last.get_storage_size()


@pytest.mark.parametrize("box", BOXES, ids=str)
def test_vtk_shows_each_value_where_it_lies(context, tmp_path, box):
    reader = pytest.importorskip("vtkmodules.vtkIOHDF").vtkHDFReader()
    support = pytest.importorskip("vtkmodules.util.numpy_support")
    pytest.importorskip("vtkmodules.vtkCommonDataModel")
    grid = halo.Grid(context, CELLS)
    # The components of each field are its points' own coordinates.
    fields = {"cell": False, "face": (False, False, True), "node": True}
    for name, staggered in fields.items():
        fields[name] = field = grid.field(np.float64, components=3, staggered=staggered)
        indices = np.stack(np.indices(field.shape[:3]), -1)
        field.set(ORIGIN + SIDE * (indices + np.where(field.staggered, 0, 0.5)))
    place = {"origin": ORIGIN, "length": SIDE * CELLS}
    reader.SetFileName(str(frame_of(tmp_path, fields, box=box, as_floats=box != BOXES[0], **place)))
    reader.Update()
    image = reader.GetOutputDataObject(0)
    shape = (*image.GetDimensions()[::-1], 3)
    points = np.reshape([image.GetPoint(i)[::-1] for i in range(image.GetNumberOfPoints())], shape)
    expected = fields["cell"].get(box)
    # A lone layer along z or y is shown on its two faces.
    for axis in 0, 1:
        if expected.shape[axis] == 1:
            assert_allclose(np.diff(points[..., axis], axis=axis), SIDE[axis])
            points = points.mean(axis, keepdims=True)
    assert_allclose(points, expected)
    for name in fields:
        shown = support.vtk_to_numpy(image.GetPointData().GetArray(name)).reshape(shape)
        assert_array_equal(shown, np.broadcast_to(expected, shape), name)


def test_means_are_taken_in_slabs(context, tmp_path):
    u = filled(halo.Grid(context, (500, 300), periodic=True), np.float32, staggered=True)
    with h5py.File(frame_of(tmp_path, {"u": u})) as file:
        assert np.array_equal(file["halo/u/centres"], at_centres(u, u.get()).astype(np.float32))


@pytest.mark.parametrize("box", [np.s_[:, :], np.s_[1::2, ::3], np.s_[5:, 2:]], ids=str)
def test_cells_in_a_gap_show_zeros(context, tmp_path, box):
    blocks = [np.s_[:4, :6], np.s_[4:, :6], np.s_[:0, :], np.s_[:4, 6:]]
    grid = halo.Grid(context, (8, 12), blocks=blocks, periodic=(True, False))
    u = filled(grid, np.float64, staggered=True)
    expected = at_centres(u, u.get())
    expected[4:, 6:] = 0
    with h5py.File(frame_of(tmp_path, {"u": u}, box=box)) as file:
        assert_allclose(file["VTKHDF/PointData/u"][0], expected[box], atol=1e-12)


def test_a_picture_is_no_checkpoint(context, tmp_path):
    u = filled(halo.Grid(context, (8, 16)), np.float64, staggered=(False, True))
    before = u.get()
    coarse = halo.Grid(context, (4, 8)).field(np.float64)
    for options in {"box": 3}, {"box": np.s_[::2, ::2]}, {"as_floats": True}:
        path = frame_of(tmp_path, {"u": u}, **options)
        for field in u, coarse:
            with pytest.raises(halo.FileError, match='"u" is only a picture'):
                halo.hdf5.load(path, {"u": field})
        with pytest.raises(halo.ArgumentError, match="only a series"):
            halo.hdf5.Writer({"u": u}, **options)
    assert_array_equal(u.get(), before)
    assert not coarse.get().any()

    path = frame_of(tmp_path, {"u": u}, box=np.s_[:, :])
    u.set(0 * before)
    halo.hdf5.load(path, {"u": u})
    assert_array_equal(u.get(), before)


def test_bad_boxes_are_refused(context):
    fields = {"u": halo.Grid(context, (8, 16)).field(np.float32, 1)}
    for box, cause in [
        (np.s_[4:4], "is empty"),
        ((range(8), range(-1, 4)), "5 cells along axis -1 from -1 on, but the grid has 16"),
        (range(3, 9), "6 cells along axis -2 from 3 on, but the grid has 8"),
    ]:
        with pytest.raises(halo.ArgumentError, match=cause):
            halo.hdf5.Writer(fields, series=True, box=box)


def test_a_restart_continues_a_series_of_slices(context, tmp_path):
    def run(stops):
        loop, u, _ = diffusion(context)
        if (tmp_path / "state.h5").exists():
            loop.steps = halo.hdf5.load(tmp_path / "state.h5", {"u": u}).step
        film = halo.hdf5.Writer({"u": u}, series=True, box=np.s_[::5, 3])
        with film, halo.hdf5.Writer({"u": u}) as state:
            for stop in stops:
                loop.run(stop - loop.steps)
                film.save(tmp_path / "film")
                if stop == 2:
                    state.save(tmp_path / "state.h5")
        return u

    run([1, 2, 3, 5])
    u = run([4])
    frames = json.loads((tmp_path / "film.hdf.series").read_text())["files"]
    assert [frame["step"] for frame in frames] == [1, 2, 4]
    with h5py.File(tmp_path / frames[-1]["name"]) as file:
        assert_array_equal(file["u"], u.get(np.s_[::5, 3:4]))
