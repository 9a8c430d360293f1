"""Checkpoints and output in HDF5 files. With several processes, every call is collective."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._axes import c_floats
from ._handle import Handle, _alive, pointer_of
from ._library import CData, array, ffi, holding, lib, struct, text
from ._library import load as load_library
from ._selection import Index, c_points, select_box
from .errors import check
from .field import TYPES, Field, number_in
from .loop import Loop
from .probe import Probe

#: The step of the file that a field was last loaded from, or of the frame that it last went to.
_last_steps: weakref.WeakKeyDictionary[Field, int] = weakref.WeakKeyDictionary()


class Restart(NamedTuple):
    """What a file holds besides its fields."""

    step: int
    scalars: dict[str, float]


def _split(items: Mapping[str, Field | Probe]) -> tuple[dict[str, Field], list[CData]]:
    """The fields, and for each probe a halo_hdf5_probe that keeps it alive."""
    fields = {name: item for name, item in items.items() if not isinstance(item, Probe)}
    probes = [
        holding(struct("halo_hdf5_probe", name=name, probe=item._pointer), item)
        for name, item in items.items()
        if isinstance(item, Probe)
    ]
    return fields, probes


def _c_fields(fields: Mapping[str, Field]) -> tuple[Field, CData]:
    """The first field, and the array of all."""
    if not fields:
        raise ValueError("there are no fields, and a file needs at least one field")
    items = [
        struct("halo_hdf5_field", name=name, field=pointer_of(field, Field))
        for name, field in fields.items()
    ]
    return next(iter(fields.values())), array("halo_hdf5_field", items)


def _loop_steps(fields: Mapping[str, Field]) -> tuple[int, bool]:
    """The steps of the loop that works on the fields, and whether a kernel takes that count.

    If none does, a loop that has made no step is left out.
    """
    pointers = {field._pointer for field in fields.values()}
    counts: dict[int, bool] = {}
    for loop in (handle for handle in list(_alive) if isinstance(handle, Loop)):
        args = [arg for of_kernel in loop._arguments for arg in of_kernel]
        takes_step = any(arg.kind == lib.HALO_ARG_STEP for arg in args)
        if any(arg.field in pointers for arg in args) and (takes_step or loop.steps > 0):
            counts[loop.steps] = takes_step or counts.get(loop.steps, False)
    if len(counts) > 1:
        raise ValueError(f"give the step: the fields' loops have made {sorted(counts)} steps")
    return next(iter(counts.items()), (0, False))


def _type_of(number: float) -> np.dtype[Any]:
    kind = np.asarray(number).dtype.kind
    if kind not in "fiu" or np.ndim(number) != 0:
        raise TypeError(f"a scalar must be a float or an integer of 64 bits, not {number!r}")
    return np.dtype(f"{kind}8")


def _c_scalars(scalars: Mapping[str, float]) -> CData:
    items = []
    for name, number in scalars.items():
        dtype = _type_of(number)
        value = struct("halo_scalar", **{f"{dtype.kind}64": number})
        items.append(struct("halo_hdf5_scalar", name=name, type=TYPES[dtype], value=value))
    return array("halo_hdf5_scalar", items)


class Writer(Handle):
    """Saves fields and probes as the datasets that their keys name, while the devices go on.

    Use it in a `with`, whose end waits for the last save and reports its failure. With `series`,
    a path is the prefix of an animation for ParaView. Its `box` is an index into the grid's cells,
    such as `np.s_[40, ::4, ::4]`. halo_hdf5.h tells of the other options.
    """

    def __init__(
        self,
        fields: Mapping[str, Field | Probe],
        *,
        series: bool = False,
        origin: float | Sequence[float] = 0,
        length: float | Sequence[float] = 0,
        bytes_per_part: int = 0,
        box: Index = None,
        as_floats: bool = False,
    ) -> None:
        self._library = library = load_library("halo_hdf5")
        self.fields, probes = _split(fields)
        self._is_series = series
        self._last_frames: dict[bytes, int] = {}
        first, c_fields = _c_fields(self.fields)
        cells = first.grid.shape
        c_box, strides = c_points(select_box(box, cells), cells, len(cells))
        desc = struct(
            "halo_hdf5_desc",
            series=series,
            origin=c_floats(origin, first.grid.ndim, "origin"),
            length=c_floats(length, first.grid.ndim, "length"),
            bytes_per_part=bytes_per_part,
            box=c_box,
            stride=strides,
            as_floats=as_floats,
            probes=array("halo_hdf5_probe", probes),
            probe_count=len(probes),
        )
        create, destroy = library.halo_hdf5_writer_create, library.halo_hdf5_writer_destroy
        self._create(first._gate, create, destroy, c_fields, len(self.fields), desc)

    def save(
        self,
        path: str | os.PathLike[str],
        step: int | None = None,
        scalars: Mapping[str, float] | None = None,
    ) -> None:
        """Finishes the last save, starts this one, and returns while a thread writes it.

        The default step is that of the loop which works on the fields. Frames that no loop has
        stepped between are counted up, so that none replaces another.
        """
        if step is None:
            step = self._default_step(self._last_frames.get(os.fsencode(path), -1))
        scalars = scalars or {}
        name = text(os.fsencode(path))
        self._call(self._library.halo_hdf5_save, name, step, _c_scalars(scalars), len(scalars))
        if self._is_series:
            self._last_frames[os.fsencode(path)] = step
            _last_steps.update(dict.fromkeys(self.fields.values(), step))

    def _default_step(self, last_frame: int) -> int:
        steps, is_taken = _loop_steps(self.fields)
        last = max(_last_steps.get(field, -1) for field in self.fields.values())
        if is_taken or (steps > 0 and not self._is_series):
            # After a load of an earlier step, the series goes on from there.
            return last_frame + 1 if steps <= last_frame <= last else steps
        if not self._is_series:
            return max(last, 0)
        # A restart may repeat its frame, and another series may share the step.
        is_new = steps > last or (steps == last > 0 and steps != last_frame)
        return steps if is_new else last + 1

    def finish(self) -> None:
        """Waits for the last save, and reports its failure."""
        self._call(self._library.halo_hdf5_finish, ffi.NULL)

    def poll(self) -> bool:
        """Like `finish`, but does not wait, and returns whether the save is over."""
        ended = ffi.new("bool *")
        self._call(self._library.halo_hdf5_finish, ended)
        return bool(ended[0])

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # After an exception, the other processes may never come.
        if error_type is None or next(iter(self.fields.values())).grid.context.process_count == 1:
            self.finish()


def load(
    path: str | os.PathLike[str],
    fields: Mapping[str, Field | Probe],
    scalars: Mapping[str, float] | None = None,
    *,
    record: int | None = None,
) -> Restart:
    """Loads fields from a file of any split or program, and returns its step and `scalars`.

    Each of those gives a name and a type. Its value stands if another program's file lacks it.
    `record` is an index into the datasets that have a leading axis of time. A probe gets the
    file's rows in place of its own.
    """
    scalars = scalars or {}
    fields, probes = _split(fields)
    first, c_fields = _c_fields(fields)
    step, values = ffi.new("uint64_t *"), _c_scalars(scalars)
    desc = struct(
        "halo_hdf5_load_desc",
        has_record=record is not None,
        record=record,
        probes=array("halo_hdf5_probe", probes),
        probe_count=len(probes),
    )
    args = text(os.fsencode(path)), c_fields, len(fields), step, values, len(scalars), desc
    first._gate.call(load_library("halo_hdf5").halo_hdf5_load_with, *args)
    _last_steps.update(dict.fromkeys(fields.values(), step[0]))
    loaded = ffi.cast("halo_hdf5_scalar *", values)
    types = {name: _type_of(number) for name, number in scalars.items()}
    return Restart(step[0], {n: number_in(loaded[i].value, types[n]) for i, n in enumerate(types)})


def has(path: str | os.PathLike[str], name: str) -> bool:
    """Whether a file has a field or a scalar of that name. It is not collective."""
    found = ffi.new("bool *")
    check(load_library("halo_hdf5").halo_hdf5_has(text(os.fsencode(path)), text(name), found))
    return bool(found[0])
