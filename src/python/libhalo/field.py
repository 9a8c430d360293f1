"""Values on a grid."""

from __future__ import annotations

import math
import operator
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._axes import (
    Bools,
    Widths,
    c_bools,
    c_widths,
    from_c,
    ranges_of,
    resolve,
    selection_of,
    slices_of,
)
from ._copy import HostCopy
from ._handle import Handle, pointer_of
from ._library import CData, array, ffi, lib, load, struct
from ._numbers import converted
from ._opencl import Loan, buffer_of, per_part
from ._selection import Index, Selection, broadcast, c_points, select, select_box
from .context import Part
from .grid import Grid
from .wall import Walls, c_walls

if TYPE_CHECKING:
    import pyopencl as cl
    from pyopencl.array import Array

TYPES: dict[np.dtype[Any], int] = {
    np.dtype(np.float16): lib.HALO_FLOAT16,
    np.dtype(np.float32): lib.HALO_FLOAT32,
    np.dtype(np.float64): lib.HALO_FLOAT64,
    np.dtype(np.int32): lib.HALO_INT32,
    np.dtype(np.int64): lib.HALO_INT64,
    np.dtype(np.uint32): lib.HALO_UINT32,
    np.dtype(np.uint64): lib.HALO_UINT64,
    np.dtype(np.int8): lib.HALO_INT8,
    np.dtype(np.uint8): lib.HALO_UINT8,
    np.dtype(np.int16): lib.HALO_INT16,
    np.dtype(np.uint16): lib.HALO_UINT16,
    np.dtype(np.bool_): lib.HALO_BOOL,
    np.dtype(np.complex64): lib.HALO_COMPLEX64,
    np.dtype(np.complex128): lib.HALO_COMPLEX128,
}
_SLICE_SIZE = ffi.sizeof("halo_slice")


def number_in(scalar: CData, dtype: np.dtype[Any]) -> float:
    """The float or int that a halo_scalar holds for that type."""
    number: float = getattr(scalar, {"f": "f64", "i": "i64", "u": "u64"}[dtype.kind])
    return number


def reduced_type(field: Field, op: int) -> np.dtype[Any]:
    is_unsigned = op == lib.HALO_OP_MAX_ABS and field.dtype.kind == "i"
    return np.dtype(np.uint64) if is_unsigned else field.dtype


def _require_unset(options: Mapping[str, object]) -> None:
    """np.sum(u) and the like call the field's method, with None for `axis` and `out`."""
    for name, value in options.items():
        if value is not None:
            raise TypeError(f"a field's reduction takes no `{name}`; NumPy's of `u[...]` may")


def _in_place(update: Callable[[Any, Any], Any]) -> Callable[[Field, ArrayLike], Field]:
    """Without these, `u += array` would leave the field alone, and give its name to an array."""

    def method(field: Field, other: ArrayLike) -> Field:
        field[...] = update(field.get(), other)
        return field

    return method


class FieldPart(Part):
    """One part's share of a field. Its `array` and `buffer` follow the field's swaps."""

    def __init__(self, field: Field, number: int) -> None:
        super().__init__(field.grid.context, number)
        self.field = field
        info = field._ask("halo_field_part_info", lib.halo_field_get_part, number)
        #: Its points, as an index into the whole field.
        self.owned = slices_of(info.owned, field.grid.ndim)
        #: Its points and ghosts, in global indices that are not wrapped.
        self.stored = ranges_of(info.stored, field.grid.ndim)
        #: Its points, as an index into `array`.
        self.inner = tuple(
            slice(owned.start - stored.start, owned.stop - stored.start)
            for owned, stored in zip(self.owned, self.stored, strict=True)
        )
        self._shape = field._shape_of(self.stored)
        self._offset, self._strides = self._locate(info.storage)

    def _locate(self, storage: CData) -> tuple[int, tuple[int, ...]]:
        """A halo_storage as the offset and strides of `array`, in bytes."""
        strides = from_c(storage.stride, len(self.inner))
        before = sum(s * inner.start for s, inner in zip(strides, self.inner, strict=True))
        strides = (*strides, storage.component_stride)[: len(self._shape)]
        size = self.field.dtype.itemsize
        return (storage.offset - before) * size, tuple(s * size for s in strides)

    def _array_in(self, buffer: cl.Buffer) -> Array:
        from ._array import PartArray

        layout = {"offset": self._offset, "strides": self._strides}
        return PartArray(self.queue, self._shape, self.field.dtype, data=buffer, **layout)

    @property
    def buffer(self) -> cl.Buffer:
        """The buffer that holds its values now."""
        info = self.field._ask("halo_field_part_info", lib.halo_field_get_part, self.number)
        return buffer_of(info.storage.buffer)

    @property
    def array(self) -> Array:
        """Its points and ghosts in that buffer. If the field is `dense`, it has no padding."""
        return self._array_in(self.buffer)


class Field(Handle):
    """Values on a grid, which start as zeros. A last axis holds the components, if several.

    `ghost` is one width, or per axis a width or a pair of low and high. `walls` is a kind such
    as "even" for all sides, or a list of `Wall`; every exchange applies them. `arrays` are PyOpenCL
    arrays of yours, one per local part and with its ghosts, to use in place. Any dtype can be
    exchanged, but only 32- and 64-bit numbers reduced. field.h tells of the other options.

    Index it as you would a NumPy array, but without lists and masks. It gives a read-only copy.
    """

    def __init__(
        self,
        grid: Grid,
        dtype: DTypeLike,
        ghost: Widths = 0,
        *,
        walls: Walls = (),
        components: int = 1,
        staggered: Bools = False,
        interleaved: bool = False,
        dense: bool = False,
        host_visible: bool = False,
        no_physical_ghosts: Bools = False,
        ghost_counts: Sequence[int] | None = None,
        arrays: Sequence[Array | None] | None = None,
        name: str | None = None,
    ) -> None:
        parent = pointer_of(grid, Grid)
        self.grid = grid
        self._ndim = grid.ndim
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        if self.dtype.hasobject or self.dtype.shape or not self.dtype.isnative:
            raise TypeError(f"a field cannot hold {self.dtype}: it needs plain, native elements")
        self.components = max(components, 1)
        #: The user's memory, and the same lists of the fields that this one swaps with.
        self._loans: list[object] = []
        count = len(grid.context.local_parts)
        if ghost_counts is not None:
            per_part(list(ghost_counts), count, "ghost_counts")
        fills = c_walls(walls, self.dtype, self.components)
        desc = struct(
            "halo_field_desc",
            type=TYPES.get(self.dtype, lib.HALO_OPAQUE),
            element_size=self.dtype.itemsize,
            components=components,
            ghost=c_widths(ghost, grid.ndim, "ghost"),
            staggered=c_bools(staggered, grid.ndim, "staggered"),
            interleaved=interleaved,
            dense=dense,
            host_visible=host_visible,
            no_physical_ghosts=c_bools(no_physical_ghosts, grid.ndim, "no_physical_ghosts"),
            ghost_counts=array("uint64_t", ghost_counts),
            name=name,
            walls=array("halo_plan_fill", fills),
            wall_count=len(fills),
        )
        if arrays is not None:
            pairs = zip(per_part(arrays, count, "arrays"), grid.context.parts, strict=True)
            storage = array("halo_storage", (self._borrow(*pair, desc) for pair in pairs))
            desc.storage = storage
        self._create(grid._gate, lib.halo_field_create, lib.halo_field_destroy, parent, desc)

        info = self._ask("halo_field_info", lib.halo_field_get_info)
        #: What messages, descriptions and traces call it.
        self.name: str = ffi.string(info.name).decode()
        self._points: tuple[int, ...] = from_c(info.size, grid.ndim)
        #: The shape of the whole field on the host.
        self.shape = self._shape_of(resolve(None, self._points))
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.ghost = tuple((int(low), int(high)) for low, high in from_c(info.ghost, grid.ndim))
        self.staggered: tuple[bool, ...] = from_c(info.staggered, grid.ndim)
        self.no_physical_ghosts: tuple[bool, ...] = from_c(info.no_physical_ghosts, grid.ndim)
        for given, part in zip(arrays or (), self.parts if arrays else (), strict=True):
            shape = None if given is None else given.shape
            if all(part.stored) and shape != part._shape:
                raise ValueError(
                    f"the array for part {part.number} has the shape {shape}, "
                    f"but its points and ghosts need {part._shape}"
                )

    def _borrow(self, given: Array | None, part: Part, desc: CData) -> CData:
        from pyopencl.array import Array

        if not isinstance(given, Array | None):
            raise TypeError(f"arrays must hold PyOpenCL's arrays, not {type(given).__name__}")
        if given is None or given.size == 0:
            return struct("halo_storage")
        ndim, size = self.grid.ndim, self.dtype.itemsize
        if given.dtype != self.dtype or given.ndim != ndim + (self.components > 1):
            raise ValueError(
                f"the array for part {part.number} has {given.ndim} axes of {given.dtype}, "
                f"but the field has {ndim + (self.components > 1)} of {self.dtype}"
            )
        if any(step < 0 or step % size for step in (given.offset, *given.strides)):
            raise ValueError(f"the array for part {part.number} has a negative or broken stride")
        loan = Loan(given, part.queue)
        self._loans.append(loan)
        strides = [step // size for step in reversed(given.strides[:ndim])]
        edges = self.grid.block(part.number).physical_sides
        before = sum(
            stride * desc.ghost[axis][0]
            for axis, stride in enumerate(strides)
            if not (desc.no_physical_ghosts[axis] and edges >> 2 * axis & 1)
        )
        return struct(
            "halo_storage",
            buffer=loan.pointer,
            offset=given.offset // size + before,
            stride=strides,
            component_stride=given.strides[-1] // size,
        )

    def _shape_of(self, ranges: Sequence[range]) -> tuple[int, ...]:
        return (*map(len, ranges), self.components)[: len(ranges) + (self.components > 1)]

    @cached_property
    def _owned(self) -> list[tuple[slice, ...]]:
        return [part.owned for part in self.parts if all(part.stored)]

    def _require_local(self, ranges: Sequence[range]) -> None:
        """Refuses a read that would leave zeros for the points of other processes."""

        def count(taken: range, own: slice, size: int) -> int:
            # A ghost behind a wall belongs to the owner of the nearest point.
            first = bisect_left(taken, own.start) if own.start > 0 else 0
            return (bisect_left(taken, own.stop) if own.stop < size else len(taken)) - first

        rising = [r if r.step > 0 else r[::-1] for r in ranges[: self._ndim]]
        wanted = math.prod(map(len, rising))
        owned = sum(math.prod(map(count, rising, box, self._points)) for box in self._owned)
        if owned < wanted:
            raise ValueError(
                f"rank {self.grid.context.process} owns only {owned} of these {wanted} points of "
                f'"{self.name}": use `gather`, or read the `owned` box of a part, or give an `out` '
                "that holds the rest"
            )

    def _room_for(self, selection: Selection, out: NDArray[Any] | None) -> NDArray[Any]:
        shape = selection.shape
        if out is None:
            if self.grid.context.process_count > 1 and all(shape):
                self._require_local(selection.ranges)
            # Only a grid of explicit blocks, which has no split, can have gaps.
            return (
                np.empty(shape, self.dtype) if self.grid.split[0] else np.zeros(shape, self.dtype)
            )
        if (out.shape, out.dtype) != (shape, self.dtype) or not out.flags.writeable:
            raise ValueError(f"out must be a writable {shape} array of {self.dtype}")
        return out

    def _move(self, function: CData, ranges: Sequence[range], values: NDArray[Any]) -> None:
        """Reads or writes an array in place. Only its axes of length 1 differ from the ranges."""
        if values.size == 0:
            return
        address = values.ctypes.data
        distances = [d for d, n in zip(values.strides, values.shape, strict=True) if n > 1]
        # Along x, y, z and the components.
        origin, size, stride, array_strides = [0] * 4, [1] * 4, [1] * 4, [0] * 4
        for axis in reversed(range(len(ranges))):
            taken, d = ranges[axis], 3 if axis == self._ndim else self._ndim - 1 - axis
            if len(taken) > 1:
                array_strides[d] = distances.pop()
                if taken.step < 0:
                    address += (len(taken) - 1) * array_strides[d]
                    taken, array_strides[d] = taken[::-1], -array_strides[d]
                size[d], stride[d] = taken[-1] + 1 - taken.start, taken.step
            origin[d] = taken.start
        # `struct` would take longer than all the rest. The names keep what the slice points to.
        c_slice = ffi.new("halo_slice *", [_SLICE_SIZE])
        c_slice.box = _box = ffi.new("halo_box *", [origin[:3], size[:3]])
        c_slice.stride = stride[:3]
        c_slice.array_strides = _strides = ffi.new("int64_t[4]", array_strides)
        # Components that are no neighbours go one by one.
        c_slice.component_count = count = size[3] if stride[3] == 1 else 1
        for first in range(origin[3], origin[3] + size[3], max(count, stride[3])):
            c_slice.first_component = first
            self._call(function, c_slice, ffi.cast("void *", address))
            address += array_strides[3]

    @property
    def parts(self) -> list[FieldPart]:
        """The shares of this process's parts."""
        return [FieldPart(self, number) for number in self.grid.context.local_parts]

    def set(self, values: ArrayLike, box: Index = None) -> None:
        """Writes the points of `box`, or all, that this process owns.

        A box is an index as in `u[...]`, or has ranges, which can reach ghosts. Floats are rounded
        to the field's type. A value that would lose more is refused.
        """
        ranges, shape = select_box(box, self.shape)
        given = np.asanyarray(values)
        if given.shape != shape:
            raise ValueError(f"the values have the shape {given.shape}, but must have {shape}")
        self._move(lib.halo_field_write_slice, ranges, converted(given, self.dtype, "K"))

    def get(self, box: Index = None, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Reads the points of `box`, or all. This process must own them, unless `out` is given:
        then the others keep their values in that. `gather` collects those of all processes.
        """
        return self._read(select_box(box, self.shape), out)

    def _read(self, selection: Selection, out: NDArray[Any] | None = None) -> NDArray[Any]:
        values = self._room_for(selection, out)
        self._move(lib.halo_field_read_slice, selection.ranges, values)
        return values

    def __getitem__(self, index: Index) -> Any:
        values = self._read(select(index, self.shape))
        values.flags.writeable = False
        # As in NumPy, integers alone give a scalar.
        has_ellipsis = index is ... or (isinstance(index, tuple) and ... in index)
        return values.view(HostCopy) if values.ndim > 0 or has_ellipsis else values[()]

    def __setitem__(self, index: Index, values: ArrayLike) -> None:
        ranges, shape = select(index, self.shape)
        given = converted(values, self.dtype, "K")
        self._move(lib.halo_field_write_slice, ranges, broadcast(given, shape))

    __iadd__ = _in_place(operator.iadd)
    __isub__ = _in_place(operator.isub)
    __imul__ = _in_place(operator.imul)
    __itruediv__ = _in_place(operator.itruediv)
    __ifloordiv__ = _in_place(operator.ifloordiv)
    __imod__ = _in_place(operator.imod)
    __ipow__ = _in_place(operator.ipow)
    __iand__ = _in_place(operator.iand)
    __ior__ = _in_place(operator.ior)
    __ixor__ = _in_place(operator.ixor)
    __ilshift__ = _in_place(operator.ilshift)
    __irshift__ = _in_place(operator.irshift)

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a field's values are on the devices, so its array is always a copy")
        return np.asarray(self.get(), dtype)

    def __eq__(self, other: object) -> Any:
        """`u == 0` is a mask, as in NumPy. Among fields, each equals only itself."""
        return self[...] == other if isinstance(other, int | float | complex) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self[...] != other if isinstance(other, int | float | complex) else NotImplemented

    __hash__ = Handle.__hash__

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, value: object) -> bool:
        return value in self.get()

    def gather(self, root: int = 0, *, box: Index = None) -> NDArray[Any] | None:
        """Collects the points of `box`, or all, on the rank `root`. The others get None.

        It is collective. The box must have all components, and positive steps.
        """
        context, selection = self.grid.context, select_box(box, self.shape)
        c_box, stride = c_points(selection, self.shape, self._ndim)
        if context.process_count == 1 and root == 0:
            return self._read(selection)
        values = np.zeros(selection.shape if context.process == root else 0, self.dtype)
        c_slice = struct("halo_slice", box=c_box, stride=stride)
        self._call(load("halo_mpi").halo_mpi_field_gather_slice, root, c_slice, memory_of(values))
        return values if context.process == root else None

    def mark_written(self) -> None:
        """Tells loops with `runs_continue` that you have written a part's array yourself."""
        self._call(lib.halo_field_mark_written)

    def sum(
        self, *, exact: bool = False, components: Iterable[int] | None = None, **unset: None
    ) -> float:
        """The sum over all parts, rounded only once. It is so whatever `exact` says."""
        _require_unset(unset)
        return self._reduce(lib.HALO_OP_SUM, components)

    def dot(
        self, other: Field, *, exact: bool = False, components: Iterable[int] | None = None
    ) -> float:
        """The sum of the two fields' products, likewise."""
        return self._reduce(lib.HALO_OP_DOT, components, pointer_of(other, Field))

    def min(self, *, components: Iterable[int] | None = None, **unset: None) -> float:
        """The least value, or NaN if any is."""
        _require_unset(unset)
        return self._reduce(lib.HALO_OP_MIN, components)

    def max(self, *, components: Iterable[int] | None = None, **unset: None) -> float:
        """The greatest value, or NaN if any is."""
        _require_unset(unset)
        return self._reduce(lib.HALO_OP_MAX, components)

    def max_abs(self, *, components: Iterable[int] | None = None) -> float:
        """The greatest magnitude, or NaN if any is."""
        return self._reduce(lib.HALO_OP_MAX_ABS, components)

    def _reduce(self, op: int, components: Iterable[int] | None, other: CData = ffi.NULL) -> float:
        result = self._ask(
            "halo_scalar", lib.halo_field_reduce, op, other, selection_of(components)
        )
        return number_in(result, reduced_type(self, op))

    def __repr__(self) -> str:
        return f"<libhalo.Field of shape {self.shape} and {self.dtype}>"


def memory_of(values: NDArray[Any]) -> CData:
    """A pointer to a contiguous array, which holds it."""
    return ffi.from_buffer(values.reshape(-1).view(np.uint8))
