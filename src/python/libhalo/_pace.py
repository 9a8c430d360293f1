"""Cuts a long run into shorter ones, between which Python can see Ctrl-C and report progress."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ._library import ffi
from .context import Context

#: How long each should last. One that follows another pays for about one exchange in the open.
SECONDS = 0.4


@contextmanager
def _deferred_interrupt() -> Iterator[list[bool]]:
    """Notes the first Ctrl-C, and raises it at the end: within a callback it would fail the run."""
    noted: list[bool] = []
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield noted
    else:

        def note(*_: object) -> None:
            if noted:
                raise KeyboardInterrupt
            noted.append(True)

        signal.signal(signal.SIGINT, note)
        try:
            yield noted
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if noted:
        raise KeyboardInterrupt


class Pace:
    """Learns how many of a loop's steps take `SECONDS`. All processes come to the same number."""

    def __init__(self, context: Context, round_steps: int) -> None:
        self._context = context
        self._round_steps = round_steps
        can_agree = context.process_count == 1 or context._bridge.sum
        self._steps = round_steps if can_agree else 1 << 64

    def run(
        self,
        steps: int,
        advance: Callable[[int], tuple[int, int]],
        progress: Callable[[int], object] | None,
    ) -> None:
        """`advance` enqueues up to so many steps, and returns how many, and how many may follow."""
        with _deferred_interrupt() as interrupts:
            while True:
                start = time.perf_counter_ns()
                made, most = advance(min(steps, self._steps))
                steps = min(steps - made, most)
                if steps > 0 or progress is not None:
                    self._context.finish()
                nanoseconds = time.perf_counter_ns() - start
                if progress is not None:
                    progress(made)
                if steps == 0:
                    return
                nanoseconds, stops = self._sum(nanoseconds, len(interrupts))
                if stops > 0:
                    interrupts.append(True)
                    return
                step_seconds = 1e-9 * nanoseconds / self._context.process_count / made
                self._steps = max(int(SECONDS / step_seconds) // self._round_steps, 1)
                self._steps *= self._round_steps

    def _sum(self, *values: int) -> list[int]:
        if self._context.process_count == 1:
            return list(values)
        bridge, sums = self._context._bridge, ffi.new("uint64_t[]", values)
        self._context._gate.call(bridge.sum, bridge.user, sums, len(sums))
        return list(sums)
