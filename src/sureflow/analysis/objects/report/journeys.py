"""Sum up one object's frames: where it went, how fast, and over which lines."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sureflow.analysis.objects.report.counting import Crossing, Fix, Gate
from sureflow.analysis.objects.report.ground import Ground
from sureflow.analysis.objects.scene import MovingObject
from sureflow.flow import Doubles

_STRIDE = 16.0  # px between the points of a path, so that an outline's flicker adds no length
_CLEARANCE, _CLEARANCE_SHARE = 3.0, 0.15  # of a line: in px, and of the object's side
_FOOT, _FOOT_SHARE = 1.5, 0.02  # the deviation of its foot: in px, and of its side
_SHARED = 4  # frames whose speeds share their errors
_INTERVAL = 1.645  # deviations to the end of a 90% interval


@dataclass(frozen=True, eq=False)
class Journey:
    """One object over a whole clip. What is not known is NaN."""

    id: int
    first_frame: int
    last_frame: int
    first_time: float
    last_time: float
    path: Doubles
    """(N, 2): its centre in px, at the start, at the end, and about every 16 px between."""
    speed: float
    """Its mean, in px a unit of time, or a frame if there are no times. Without the camera's."""
    speed_margin: float
    """Half the width of the 90% interval."""
    crossings: tuple[Crossing, ...]
    ground_path: Doubles
    """(N, 2): its foot in metres, while that was in plain view."""
    ground_distance: float
    """Along that path."""
    ground_speed: float
    ground_speed_margin: float
    """Both in metres a unit of time, or a frame."""


class _Path:
    """Fixes that lie a stride apart, and the last one."""

    def __init__(self) -> None:
        self.fixes: list[Fix] = []

    def add(self, fix: Fix) -> None:
        fixes = self.fixes
        if len(fixes) > 1 and abs(fixes[-1].place - fixes[-2].place) < _STRIDE:
            fixes.pop()
        fixes.append(fix)

    def points(self) -> Doubles:
        return np.array([(fix.place.real, fix.place.imag) for fix in self.fixes]).reshape(-1, 2)


class Log:
    """Gathers a journey, in memory that grows only with the distance gone."""

    def __init__(
        self, id: int, lines: list[tuple[complex, complex]], ground: Ground | None
    ) -> None:
        self._id, self._ground = id, ground
        self._gates = [Gate(number, *line) for number, line in enumerate(lines)]
        self._centres, self._feet, self._side = _Path(), _Path(), 0.0
        self._sums = np.zeros(5)  # of 1, time, distance, its square over time, and its margin's

    def add(
        self, seen: MovingObject, frame: int, time: float, elapsed: float, placed: bool
    ) -> None:
        """`elapsed` is what its velocity spans, and `placed` whether its foot can be."""
        fix, side = Fix(complex(*seen.centre), frame, time), math.sqrt(seen.area)
        for gate in self._gates if self._centres.fixes else ():
            gate.follow(self._centres.fixes[-1], fix, max(_CLEARANCE, _CLEARANCE_SHARE * side))
        self._centres.add(fix)
        speed, margin = seen.velocity.speed, seen.velocity.speed_margin
        if math.isfinite(speed + elapsed):
            self._sums += 1, elapsed, speed, speed**2 / elapsed, margin**2
        if placed:
            self._feet.add(fix._replace(place=complex(*seen.foot)))
            self._side = max(self._side, side)

    def journey(self) -> Journey:
        first, last = self._centres.fixes[0], self._centres.fixes[-1]
        crossings = sorted((each for gate in self._gates for each in gate.crossings), key=_when)
        speed, margin = self._mean_speed(_duration(first, last))
        when, path = (first.frame, last.frame, first.time, last.time), self._centres.points()
        return Journey(self._id, *when, path, speed, margin, tuple(crossings), *self._on_ground())

    def _mean_speed(self, duration: float) -> tuple[float, float]:
        count, time, distance, squares, margins = self._sums.tolist()
        if not count:
            return math.nan, math.nan
        mean = distance / time
        # The frames without a speed may have differed as much as those with one.
        missed = max(1 - time / duration, 0) if duration else 0
        sampling = _INTERVAL**2 * max(squares / time - mean**2, 0) * missed / count
        return mean, math.sqrt(min(count, _SHARED) * (margins / time**2 + sampling))

    def _on_ground(self) -> tuple[Doubles, float, float, float]:
        """By its foot, since flow on a tall body would be placed too far away."""
        feet = self._feet.points()
        if self._ground is None or len(feet) < 2:
            return np.zeros((0, 2)), math.nan, math.nan, math.nan
        path = self._ground.locate(feet)
        distance = float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
        # Only the ends' errors count, along the way that it went.
        ends, way = feet[[0, -1]], path[-1] - path[0]
        slips = ends + max(_FOOT, _FOOT_SHARE * self._side) * np.eye(2)[:, None]
        errors = self._ground.locate(slips) - path[[0, -1]]
        margin = _INTERVAL * np.linalg.norm(errors @ way / np.hypot(*way) if way.any() else errors)
        duration = _duration(self._feet.fixes[0], self._feet.fixes[-1]) or math.nan
        return path, distance, distance / duration, float(margin) / duration


def _duration(first: Fix, last: Fix) -> float:
    return last.frame - first.frame if math.isnan(first.time) else max(last.time - first.time, 0)


def _when(crossing: Crossing) -> tuple[int, float]:
    return crossing.frame, crossing.time
