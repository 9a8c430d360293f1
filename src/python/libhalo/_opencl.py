"""PyOpenCL's objects, in and out. PyOpenCL is imported only once one is needed."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ._handle import process
from ._library import CData, array, ffi, holding

if TYPE_CHECKING:
    import pyopencl as cl

    from .context import Part


def address(pointer: CData) -> int:
    return int(ffi.cast("intptr_t", pointer))


def unwrap(value: Any, kind: str) -> CData:
    """The handle in an object of PyOpenCL's class `kind`."""
    import pyopencl as cl

    if not isinstance(value, getattr(cl, kind)):
        raise TypeError(f"expected a pyopencl.{kind}, not {type(value).__name__}")
    return ffi.cast("void *", value.int_ptr)


def wrap(pointer: CData, kind: str, *, retain: bool = True) -> Any:
    """An object of PyOpenCL's class `kind`, or None for NULL."""
    import pyopencl as cl

    return getattr(cl, kind).from_int_ptr(address(pointer), retain) if pointer else None


def devices_of_pyopencl() -> list[cl.Device]:
    """Its wheel has an OpenCL loader of its own, which may know other drivers than libhalo's."""
    try:
        import pyopencl as cl
    except ImportError:
        return []
    devices: list[cl.Device] = []
    with suppress(cl.Error):
        for platform in cl.get_platforms():
            devices += platform.get_devices()
    return devices


def per_part(values: Sequence[Any], count: int, what: str) -> Sequence[Any]:
    if not isinstance(values, Sequence):
        raise TypeError(f"{what} must be a list, with an entry for each local part")
    if len(values) != count:
        raise ValueError(f"{what} has {len(values)} entries, but there are {count} local parts")
    return values


def events_in(events: Sequence[cl.Event | None] | None, count: int) -> CData:
    if events is None:
        return ffi.NULL
    given = per_part(events, count, "after")
    return array("cl_event", (ffi.NULL if e is None else unwrap(e, "Event") for e in given))


def room_for_events(wanted: bool, count: int) -> CData:
    if wanted:
        import pyopencl  # noqa: F401  # Without it, fail before the events exist.
    return ffi.new("cl_event[]", count if wanted else 0)


def events_out(room: CData) -> list[cl.Event]:
    return [wrap(event, "Event", retain=False) for event in room]


class Loan:
    """Holds a user's buffer. Retaining it is not enough, since a pool would hand it out again."""

    _needs_wait = False

    def __init__(self, memory: Any, queue: cl.CommandQueue) -> None:
        import pyopencl as cl

        self.buffer = getattr(memory, "base_data", memory)
        self.pointer = unwrap(self.buffer, "MemoryObjectHolder")
        if getattr(memory, "events", None) and memory.context == queue.context:
            cl.enqueue_barrier(queue, wait_for=memory.events)
        self._queue, self._mark = queue, cl.enqueue_marker
        self._needs_wait = not isinstance(self.buffer, cl.Buffer) or self.buffer.hostbuf is not None
        # A buffer may be lent twice. The loan on record must then last as long as either.
        recorded = _lent.setdefault(address(self.pointer), self)
        self._earlier: Loan | None = None if recorded is self else recorded

    def __del__(self) -> None:
        # Only OpenCL's own memory is sure to last for the work in flight.
        if self._needs_wait and not process.is_cut_off:
            self._mark(self._queue).wait()


_lent: weakref.WeakValueDictionary[int, Loan] = weakref.WeakValueDictionary()


def buffer_of(pointer: CData) -> cl.Buffer:
    """The user's own object for a buffer, if there is one: holding that holds off its pool."""
    loan = _lent.get(address(pointer))
    return wrap(pointer, "Buffer") if loan is None else loan.buffer


def built_kernels(given: cl.Kernel | Sequence[cl.Kernel], parts: Sequence[Part]) -> CData:
    """A cl_kernel per part. One that comes from PyOpenCL's cache is built from its source."""
    import pyopencl as cl

    kernels = list(given) if isinstance(given, Sequence) else [given] * len(parts)
    for index, kernel in enumerate(per_part(kernels, len(parts), "kernel")):
        unwrap(kernel, "Kernel")
        part, source = parts[index], None
        # Newer versions keep no source with a kernel, and fail when asked for it.
        with suppress(AttributeError, TypeError):
            source = kernel._source
        if source and not kernel.program.get_info(cl.program_info.SOURCE):
            options = kernel.program.get_build_info(part.device, cl.program_build_info.OPTIONS)
            kernels[index] = cl.Kernel(part.build(source, options), kernel.function_name)
    return holding(array("cl_kernel", [unwrap(kernel, "Kernel") for kernel in kernels]), kernels)
