"""How long each flow of a clip took, for the commands that give speeds and times."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sureflow.io import Frame, Frames
    from sureflow.video.clip import ClipFlow

_MOST_REPEATS = 5  # in a row; with more, the scene stood still rather than the clip being padded


class Timing:
    """Takes the seconds between frames as `given`, or else as the source states them."""

    def __init__(self, given: float | None, frames: Frames) -> None:
        self._given, self.in_seconds = given, bool(given or frames.source.interval or frames.live)
        self._repeats: list[float] = []

    def time(self, frame: Frame) -> float | None:
        return frame.number * self._given if self._given else frame.time

    def elapsed(self, motion: ClipFlow) -> float | None:
        """For each flow in turn: in seconds, or else in frames of the source.

        The time for which a frame was shown again goes to the flow that leaves it. None for the
        repeat itself, and if the stated times do not advance.
        """
        span: float | None = (motion.second.number - motion.first.number) * (self._given or 1)
        if self.in_seconds and not self._given:
            span = motion.interval
        if not motion.first.follows:
            self._repeats.clear()
        if motion.flow.repeated:
            self._repeats = [*self._repeats[-_MOST_REPEATS:], span or 0]
            return None
        repeats, self._repeats = self._repeats, []
        return span and span + sum(repeats) * (len(repeats) <= _MOST_REPEATS)
