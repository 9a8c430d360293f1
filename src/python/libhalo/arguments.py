"""How a loop's kernel uses its arguments.

Three things need no mark. A NumPy scalar is passed by value, a list of them has a value for each
local part, and a NumPy array is copied to the devices as a table.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._handle import pointer_of
from ._library import CData, array, ffi, holding, lib, struct
from ._numbers import converted, element, is_vector, opencl_type, scalar_type
from ._opencl import Loan, per_part
from .context import Context
from .field import Field, memory_of
from .reduction import Reduction

if TYPE_CHECKING:
    import pyopencl as cl
    from pyopencl.array import Array

Value: TypeAlias = "np.generic | NDArray[Any] | list[Any]"
_WRITING = lib.HALO_ARG_WRITE, lib.HALO_ARG_WRITE_ALL, lib.HALO_ARG_UPDATE


@dataclass(frozen=True)
class Argument:
    """What the functions of this module return."""

    kind: int
    field: Field | None = None
    reduction: Reduction | None = None
    memories: Sequence[Array | cl.Buffer | None] | None = None
    value: NDArray[Any] | None = None
    size: int = 0
    dtype: np.dtype[Any] | None = None  # of a result, in a stencil
    name: str | None = None  # in a stencil

    def _to_c(self, context: Context) -> CData:
        value, size = None, self.size
        if self.reduction is not None:
            value = self.reduction._pointer
        elif self.memories is not None:
            value = _lend(self.memories, context)
            size = len(context.local_parts) * ffi.sizeof("cl_mem")
        elif self.value is not None:
            if self.kind == lib.HALO_ARG_PER_PART:
                per_part(list(self.value), len(context.local_parts), "a list of values")
            value, size = memory_of(self.value), self.value.nbytes
        field = None if self.field is None else self.field._pointer
        return struct("halo_arg", kind=self.kind, field=field, value=value, size=size)

    def _declaration(self) -> str:
        """Its entry in a halo_kernel_desc's `names`."""
        holders = (self, self.field, self.value, *(self.memories or ()))
        dtypes = {getattr(holder, "dtype", None) for holder in holders}
        types = {opencl_type(dtype) for dtype in dtypes if dtype is not None}
        if self.name and any(d is not None and d.names and not is_vector(d) for d in dtypes):
            raise TypeError(
                f"{self.name!r} has records, which a stencil takes only as OpenCL's vectors, with "
                "x, y, z and w in that order: use components, or a kernel that declares the struct"
            )
        if len(types) > 1:
            raise TypeError("the arrays in a list of buffers must have one dtype, which stays")
        return f"{next(iter(types), None) or ''} {self.name or '_'}"

    def _holding(self, new: Any, context: Context) -> Argument:
        """The same argument with another value, array or list of buffers, of the same type."""
        if self.memories is not None:
            replace(self, memories=[*self.memories, *new])._declaration()
            return replace(self, memories=new)
        if self.value is None:
            raise ValueError("the argument is neither a value nor a buffer")
        dtype = self.value.dtype
        if self.kind == lib.HALO_ARG_ARRAY:
            return replace(self, value=converted(new, dtype))
        if self.kind != lib.HALO_ARG_PER_PART:
            return replace(self, value=element(new, dtype))
        values = new if isinstance(new, list) else [new] * len(context.local_parts)
        return replace(self, value=np.array([element(value, dtype) for value in values]))


def _lend(memories: Sequence[Array | cl.Buffer | None], context: Context) -> CData:
    given = per_part(memories, len(context.local_parts), "the list of buffers")
    if any(hasattr(m, "base_data") and not _is_whole(m) for m in given):
        raise ValueError("an array that a kernel gets as a buffer must have no offset and no gaps")
    loans = [
        None if memory is None else Loan(memory, part.queue)
        for memory, part in zip(given, context.parts, strict=True)
    ]
    return holding(array("cl_mem", (loan.pointer if loan else ffi.NULL for loan in loans)), loans)


def _is_whole(given: Array) -> bool:
    return bool(given.flags.forc and given.offset == 0)


def _kind_of(dtype: np.dtype[Any]) -> int:
    """It lets the library refuse an integer for a `float`, and the reverse."""
    scalar = scalar_type(dtype)
    if scalar is None:
        return int(lib.HALO_ARG_VALUE)
    return int(lib.HALO_ARG_FLOAT if scalar.kind == "f" else lib.HALO_ARG_INTEGER)


def marked(argument: object) -> Argument:
    """Any of a kernel's arguments, as an Argument."""
    if isinstance(argument, Argument):
        return argument
    if isinstance(argument, np.generic | np.ndarray):
        value = _native(argument)
        return Argument(lib.HALO_ARG_ARRAY if value.ndim else _kind_of(value.dtype), value=value)
    if isinstance(argument, list):
        values = [marked(one).value for one in argument]
        scalars = [value for value in values if value is not None and value.ndim == 0]
        if len(scalars) < len(values) or len({value.dtype for value in scalars}) != 1:
            raise TypeError("a list must hold NumPy scalars of one type, one for each local part")
        return Argument(lib.HALO_ARG_PER_PART, value=np.array(scalars))
    raise TypeError(
        f"a kernel cannot take a {type(argument).__name__}: give a value its type, as in "
        "np.float32(0.5), and say how all else is used, as in halo.read(field)"
    )


def _native(values: np.generic | NDArray[Any]) -> NDArray[Any]:
    if values.dtype.hasobject:
        raise TypeError("a kernel cannot take an array of Python objects")
    return converted(values, values.dtype.newbyteorder("=")).copy()


def leading_field(args: Sequence[Argument]) -> Field | None:
    """The field on whose grid a kernel runs: the first that it writes, else its first."""
    written = [a for a in args if a.kind in _WRITING]
    return next((a.field for a in (*written, *args) if a.field is not None), None)


def _of_field(kind: int, field: Field) -> Argument:
    pointer_of(field, Field)
    return Argument(kind, field=field)


def _of_reduction(kind: int, reduction: Reduction, dtype: DTypeLike = np.float64) -> Argument:
    pointer_of(reduction, Reduction)
    return Argument(kind, reduction=reduction, dtype=np.dtype(dtype))


def read(field: Field) -> Argument:
    """A field that the kernel reads, at its own cells and around them."""
    return _of_field(lib.HALO_ARG_READ, field)


def read_cell(field: Field) -> Argument:
    """A field that it reads at its own cells only."""
    return _of_field(lib.HALO_ARG_READ_CELL, field)


def read_stale(field: Field) -> Argument:
    """Like `read`, but the loop adds no exchange for it, as a block smoother wants."""
    return _of_field(lib.HALO_ARG_READ_STALE, field)


def write(field: Field) -> Argument:
    """A field that it writes and does not read."""
    return _of_field(lib.HALO_ARG_WRITE, field)


def write_all(field: Field) -> Argument:
    """Like `write`, for a kernel that skips no cell. Deep halos then send less."""
    return _of_field(lib.HALO_ARG_WRITE_ALL, field)


def update(field: Field) -> Argument:
    """A field that it reads and writes at its own cells."""
    return _of_field(lib.HALO_ARG_UPDATE, field)


def step() -> Argument:
    """The steps before this one: a `ulong`, or a single-device kernel's `int`."""
    return Argument(lib.HALO_ARG_STEP)


def local(nbytes: int) -> Argument:
    """Local memory."""
    return Argument(lib.HALO_ARG_LOCAL, size=nbytes)


def buffers(memories: Sequence[Array | cl.Buffer | None]) -> Argument:
    """A PyOpenCL array or buffer of yours for each local part."""
    return Argument(lib.HALO_ARG_BUFFERS, memories=memories)


def table(memories: Sequence[Array | cl.Buffer | None]) -> Argument:
    """Like `buffers`, for a table that it only reads, and that holds the same on all parts."""
    return Argument(lib.HALO_ARG_TABLE, memories=memories)


def sum_into(reduction: Reduction) -> Argument:
    """A `halo_sum` that it contributes to."""
    return _of_reduction(lib.HALO_ARG_SUM, reduction)


def min_into(reduction: Reduction) -> Argument:
    """A `halo_min` that it contributes to."""
    return _of_reduction(lib.HALO_ARG_MIN, reduction)


def max_into(reduction: Reduction) -> Argument:
    """A `halo_max` that it contributes to."""
    return _of_reduction(lib.HALO_ARG_MAX, reduction)


def result(reduction: Reduction, dtype: DTypeLike = np.float64) -> Argument:
    """A `halo_result` that it reads. A stencil gets a plain number of that type."""
    return _of_reduction(lib.HALO_ARG_RESULT, reduction, dtype)


def variable(reduction: Reduction, dtype: DTypeLike = np.float64) -> Argument:
    """A result that a stencil may assign to. Its first cell's value is what later kernels read."""
    return _of_reduction(lib.HALO_ARG_VARIABLE, reduction, dtype)
