"""Boundary buffers on directed links between parts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ._handle import Gate, Handle, pointer_of
from ._library import CData, array, ffi, lib, string, struct
from ._opencl import events_in, events_out, room_for_events, wrap
from .context import Context

if TYPE_CHECKING:
    import pyopencl as cl


class Link(NamedTuple):
    """One buffer's way from part to part."""

    source: int
    target: int
    bytes: int


@dataclass(frozen=True)
class ExchangeInfo:
    """What this process sends in one exchange, and how."""

    messages: int
    bytes: int
    buffer_bytes: int
    table_bytes: int
    transport: str
    description: str


def exchange_info(gate: Gate, function: CData, pointer: CData) -> ExchangeInfo:
    info = struct("halo_exchange_info")
    gate.call(function, pointer, info)
    texts = string(info.transport), string(info.description)
    return ExchangeInfo(info.messages, info.bytes, info.buffer_bytes, info.table_bytes, *texts)


class Channel(Handle):
    """Moves the buffers that your own kernels fill and read."""

    def __init__(
        self,
        context: Context,
        links: Iterable[tuple[int, int, int]],
        *,
        transport: str | None = None,
    ) -> None:
        self.context = context
        self.links = tuple(Link(*link) for link in links)
        c_links = [
            struct("halo_link", **{"from": link.source}, to=link.target, bytes=link.bytes)
            for link in self.links
        ]
        desc = struct(
            "halo_channel_desc",
            links=array("halo_link", c_links),
            link_count=len(c_links),
            transport=transport,
        )
        parent = pointer_of(context, Context)
        self._create(context._gate, lib.halo_channel_create, lib.halo_channel_destroy, parent, desc)

    @property
    def info(self) -> ExchangeInfo:
        return exchange_info(self._gate, lib.halo_channel_get_info, self._pointer)

    def buffers(self, link: int) -> tuple[cl.Buffer | None, cl.Buffer | None]:
        """The buffer that the link's source fills next, and the one that its target received last.

        They change with each exchange. An end in another process gives None.
        """
        ends = ffi.new("cl_mem[2]")
        self._call(lib.halo_channel_get_buffers, link, ends, ends + 1)
        return wrap(ends[0], "Buffer"), wrap(ends[1], "Buffer")

    def begin(self, *, after: Sequence[cl.Event | None] | None = None) -> None:
        """Sends the outgoing buffers, after each part's earlier work and its event in `after`."""
        self._call(lib.halo_channel_begin, events_in(after, len(self.context.local_parts)))
        self._awaits_others = self.context.process_count > 1

    def end(self, *, events: bool = False) -> list[cl.Event]:
        """Makes later work wait for the buffers. With `events`, returns one per local part."""
        done = room_for_events(events, len(self.context.local_parts))
        self._call(lib.halo_channel_end, done if events else ffi.NULL)
        self._awaits_others = False
        return events_out(done)

    def __str__(self) -> str:
        return self.info.description
