"""A Python function that does a loop's launching."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ._axes import ranges_of, slices_of
from ._library import CData, ffi, lib
from ._opencl import address, buffer_of
from .arguments import Argument
from .context import Context
from .grid import Side

if TYPE_CHECKING:
    import pyopencl as cl


@dataclass(frozen=True)
class Call:
    """What a loop's function is to compute."""

    part: int
    #: With `sides`, the one that the cells are on.
    side: Side
    queue: cl.CommandQueue
    #: The cells to compute, in local coordinates.
    cells: tuple[range, ...]
    #: The part's block, in global indices.
    block: tuple[slice, ...]
    #: The steps that the loop has made before this one.
    step: int


def c_function(
    function: Callable[..., object], args: Sequence[Argument], context: Context, ndim: int
) -> CData:
    """A C function that turns its halo_call into the arguments of `function`."""
    queues = {address(part._info.queue): part.queue for part in context.parts}
    shares = [None if arg.field is None else arg.field.parts for arg in args]
    first_part = context.local_parts.start
    arrays: dict[tuple[int, int, int], Any] = {}  # Making one takes longer than a launch.

    def memory(index: int, part: int, buffer: CData) -> Any:
        share = shares[index]
        if share is None:
            return buffer_of(buffer)
        key = index, part, address(buffer)
        if key not in arrays:
            arrays[key] = share[part - first_part]._array_in(buffer_of(buffer))
        return arrays[key]

    def called(_user: CData, c: CData) -> None:
        cells, block = ranges_of(c.cells, ndim), slices_of(c.block, ndim)
        call = Call(c.part, Side(c.side), queues[address(c.queue)], cells, block, c.step)
        function(call, *(memory(i, c.part, c.storage[i].buffer) for i in range(len(args))))

    return context._gate.callback(ffi.typeof("halo_function"), called, lib.HALO_ERROR_FAILED)
