"""From a video's stamps to seconds in the scene."""

from __future__ import annotations

import math
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Self

import av
from av.container import InputContainer

from sureflow.io.sources.rounding import WINDOW, steadied
from sureflow.io.sources.video.container import has_times, stated_interval
from sureflow.io.sources.video.survey import shown_stamps, survey

IN_MILLISECONDS = ("matroska,webm", "asf", "flv")  # whatever the rate
FINE = 200  # ticks a frame from which rounding no longer matters
CAPTURE_RATE = "com.android.capture.fps"


@dataclass(frozen=True)
class Timing:
    """How a file's stamps are to be read."""

    tick: float | None
    """Seconds of playback; None if the stamps are invented."""
    rounded: bool = False
    period: float | None = None
    """In ticks, as the header states it."""
    slowed: float = 1.0
    """Seconds of playback for a second of the scene."""
    interval: float | None = None
    """Seconds of the scene."""


def timing(path: Path, container: InputContainer, stream: av.VideoStream) -> Timing:
    if not (has_times(stream) and stream.time_base):
        return Timing(None)
    tick, interval = float(stream.time_base), stated_interval(stream)
    rounded, captured = _is_rounded(stream, tick), _capture_rate(container)
    period = _period(stream, tick)
    if not (rounded or captured):
        return Timing(tick, interval=interval)
    with closing(survey(path)) as entries:
        stamps = list(islice(shown_stamps(entries), WINDOW))
    rounded = rounded and not _ticks_once_a_frame(stream, stamps)
    times = [time for _, time in steadied(stamps, period)] if rounded else stamps
    if len(times) < 2 or times[-1] == times[0]:
        return Timing(tick, interval=interval)
    typical = tick * median(b - a for a, b in pairwise(times))
    slowed = _slowed(captured, typical, bool(container.streams.audio))
    steady = period is not None and math.isclose(typical, tick * period)
    interval = typical if steady else tick * (times[-1] - times[0]) / (len(times) - 1)
    return Timing(tick, rounded, period, slowed, interval / slowed)


def _period(stream: av.VideoStream, tick: float) -> float | None:
    """Matroska states its rate. For the others, FFmpeg's guess beats their average."""
    rates = [stream.base_rate, stream.average_rate]
    if stream.container.format.name.startswith("matroska"):
        rates.reverse()
    periods = (1 / (float(rate) * tick) for rate in rates if rate)
    return next((period for period in periods if not math.isclose(period, 1)), None)


def _is_rounded(stream: av.VideoStream, tick: float) -> bool:
    """A clock that ticks once a frame, as AVI's does, is exact, and its gaps are real."""
    if stream.container.format.name in IN_MILLISECONDS:
        return tick >= 1e-4
    # A slower clock may be the rate of a screen recording, which leaves out most frames.
    rate = stream.average_rate if tick <= 0.001 else stream.base_rate if tick <= 0.01 else None
    return rate is not None and bool(rate) and 1.2 < 1 / (float(rate) * tick) < FINE


def _ticks_once_a_frame(stream: av.VideoStream, stamps: list[int]) -> bool:
    """The rate alone does not tell: a browser's recordings state their clock's."""
    rate = stream.cctx.framerate or stream.average_rate
    steps = [b - a for a, b in pairwise(stamps)] or [1]
    return bool(rate) and math.isclose(float(rate * stream.time_base), 1) and median(steps) == 1


def _capture_rate(container: InputContainer) -> float | None:
    with suppress(KeyError, ValueError):
        rate = float(container.metadata[CAPTURE_RATE])
        return rate if 0 < rate < math.inf else None
    return None


def _slowed(captured: float | None, interval: float, has_sound: bool) -> float:
    """Phones also state the rate of plain clips, which they fall short of in dim light."""
    if not (captured and interval):
        return 1.0
    ratio = captured * interval
    is_slow_motion = ratio > 1.5 and captured > (61 if has_sound else 31)
    return ratio if is_slow_motion or ratio < 1 / 1.5 else 1.0


class Clock:
    """The times of a video's frames, which must be asked for in order, from the first."""

    def __init__(self, path: Path, timing: Timing) -> None:
        self._timing, self._entries = timing, survey(path)
        self._steady = steadied(shown_stamps(self._entries), timing.period)
        self._ahead: tuple[int, float] | None = None
        self._origin: float | None = None

    def time(self, stamp: int | None) -> float | None:
        if stamp is None or self._timing.tick is None:
            return None
        ticks = self._unrounded(stamp) if self._timing.rounded else stamp
        if self._origin is None:
            self._origin = ticks
        # Dividing keeps 3 ticks of 0.1 s at 0.3.
        return (ticks - self._origin) / (self._timing.slowed / self._timing.tick)

    def _unrounded(self, stamp: int) -> float:
        while self._ahead is None or self._ahead[0] < stamp:
            if (ahead := next(self._steady, None)) is None:
                return stamp
            self._ahead = ahead
        if self._ahead[0] > stamp:
            return stamp
        ticks, self._ahead = self._ahead[1], None  # over 1000 frames a second share stamps
        return ticks

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._entries.close()
