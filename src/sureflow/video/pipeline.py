"""Decode, estimate and write at the same time."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any, TypeVar

from sureflow.errors import FileError
from sureflow.io import Frame, Frames

T = TypeVar("T")

_SLACK = 3  # frames between stages, so that an uneven one does not leave a core idle


def run(
    frames: Frames, step: Callable[[Frame], T | None], sinks: Sequence[Callable[[T], object]]
) -> None:
    """Call `step` on each frame, and give each result that is not None to every sink, in order.

    `step` runs on this thread. The next frames are read on another, and each sink has its own, a
    little behind. An error in any of them, or Ctrl-C, is raised here once all have come to rest,
    so no sink is interrupted, or called again after it failed. Fewer than two frames are a
    `FileError`, lest an empty result pass for a still scene.
    """
    with ExitStack() as stack:
        stack.enter_context(frames)
        # A live frame that was read ahead would be stale by its turn.
        arriving = frames if frames.live else stack.enter_context(closing(_read_ahead(frames)))
        outlets = [stack.enter_context(closing(_Outlet(sink))) for sink in sinks]
        count = 0
        for frame in arriving:
            count += 1
            if (result := step(frame)) is not None:
                for outlet in outlets:
                    outlet.send(result)
    if count < 2:
        given = "only one" if count else "none"
        raise FileError(f"flow needs two frames, and {frames.source.name} gave {given}")


def _read_ahead(frames: Iterator[Frame]) -> Generator[Frame, None, None]:
    with ThreadPoolExecutor(1, "sureflow-read") as reader:
        coming = deque(reader.submit(next, frames, None) for _ in range(_SLACK))
        while frame := coming.popleft().result():
            coming.append(reader.submit(next, frames, None))
            yield frame


class _Outlet:
    """A sink on its own thread."""

    def __init__(self, sink: Callable[[Any], object]) -> None:
        self._sink, self._thread = sink, ThreadPoolExecutor(1, "sureflow-write")
        self._pending: deque[Future[None]] = deque()
        self._failed = False

    def send(self, result: object) -> None:
        self._pending.append(self._thread.submit(self._deliver, result))
        self._wait(_SLACK)

    def close(self) -> None:
        with self._thread:
            self._wait(0)

    def _deliver(self, result: object) -> None:
        if not self._failed:
            self._failed = True  # unless the sink returns
            self._sink(result)
            self._failed = False

    def _wait(self, most: int) -> None:
        """Until at most so many results are pending. Raises what the sink has raised."""
        while len(self._pending) > most or (self._pending and self._pending[0].done()):
            self._pending.popleft().result()
