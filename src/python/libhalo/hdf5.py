"""Checkpoints and output in HDF5 files. With several processes, every call is collective."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._axes import c_floats
from ._handle import Handle, pointer_of
from ._library import CData, array, ffi, struct, text
from ._library import load as load_library
from .field import TYPES, Field, number_in


class Restart(NamedTuple):
    """What a file holds besides its fields."""

    step: int
    scalars: dict[str, float]


def _c_fields(fields: Mapping[str, Field]) -> tuple[Field, CData]:
    """The first field, and the array of all."""
    if not fields:
        raise ValueError("there are no fields")
    items = [
        struct("halo_hdf5_field", name=name, field=pointer_of(field, Field))
        for name, field in fields.items()
    ]
    return next(iter(fields.values())), array("halo_hdf5_field", items)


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
    """Saves fields as the datasets that their keys name, while the devices go on.

    Use it in a `with`, whose end waits for the last save and reports its failure. With `series`,
    a path is the prefix of an animation for ParaView. halo_hdf5.h tells of the other options.
    """

    def __init__(
        self,
        fields: Mapping[str, Field],
        *,
        series: bool = False,
        origin: float | Sequence[float] = 0,
        length: float | Sequence[float] = 0,
        bytes_per_part: int = 0,
    ) -> None:
        self._library = library = load_library("halo_hdf5")
        self.fields = dict(fields)
        first, c_fields = _c_fields(self.fields)
        desc = struct(
            "halo_hdf5_desc",
            series=series,
            origin=c_floats(origin, first.grid.ndim, "origin"),
            length=c_floats(length, first.grid.ndim, "length"),
            bytes_per_part=bytes_per_part,
        )
        create, destroy = library.halo_hdf5_writer_create, library.halo_hdf5_writer_destroy
        self._create(first._gate, create, destroy, c_fields, len(self.fields), desc)

    def save(
        self,
        path: str | os.PathLike[str],
        step: int = 0,
        scalars: Mapping[str, float] | None = None,
    ) -> None:
        """Finishes the last save, starts this one, and returns while a thread writes it."""
        scalars = scalars or {}
        name = text(os.fsencode(path))
        self._call(self._library.halo_hdf5_save, name, step, _c_scalars(scalars), len(scalars))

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
    fields: Mapping[str, Field],
    scalars: Mapping[str, float] | None = None,
) -> Restart:
    """Loads fields from a file of any split or program, and returns its step and `scalars`.

    Each of those gives a name and a type. Its value stands if another program's file lacks it.
    """
    scalars = scalars or {}
    first, c_fields = _c_fields(fields)
    step, values = ffi.new("uint64_t *"), _c_scalars(scalars)
    args = text(os.fsencode(path)), c_fields, len(fields), step, values, len(scalars)
    first._gate.call(load_library("halo_hdf5").halo_hdf5_load, *args)
    types = {name: _type_of(number) for name, number in scalars.items()}
    return Restart(step[0], {n: number_in(values[i].value, types[n]) for i, n in enumerate(types)})
