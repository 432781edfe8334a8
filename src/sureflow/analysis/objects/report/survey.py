"""A report on a clip, with one entry for each object."""

from __future__ import annotations

import csv
import io
import math
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from sureflow.analysis.objects.cells import CELL
from sureflow.analysis.objects.report.ground import Ground, finite_rows
from sureflow.analysis.objects.report.journeys import Journey, Log
from sureflow.analysis.objects.scene import MovingObject, Scene
from sureflow.errors import InputError
from sureflow.flow import Doubles
from sureflow.io.outputs import writing
from sureflow.io.paths import PathLike, by_suffix

_STRAYED = 0.02  # of the frame's diagonal: a camera that has moved further has left its ground
_DRIFT_KEPT = 0.995  # of the camera's summed motion, whose errors would otherwise add up for ever
_EDGE = 2 * CELL  # px
_KILOMETRES_AN_HOUR = 3.6  # in a metre a second


class Survey:
    """Sums up the scenes of an `ObjectTracker`: each object's path, mean speed and crossings.

    Parameters
    ----------
    lines : (N, 4) array, optional
        Counting lines, each as x1, y1, x2, y2 in px. They stay where they are in the frame.
    ground : Ground, optional
        For metres. It holds until the camera strays by 2% of the frame's diagonal, or a scene cut.
    """

    def __init__(self, lines: ArrayLike = (), ground: Ground | None = None) -> None:
        ends = finite_rows(lines, 4, "lines must be a list, each with a finite x1, y1, x2 and y2")
        self._lines = [(complex(*line[:2]), complex(*line[2:])) for line in ends.tolist()]
        if any(start == end for start, end in self._lines):
            raise InputError("a line must have two different ends")
        if not isinstance(ground, Ground | None):
            raise InputError(f"ground must be a Ground, not {type(ground).__name__}")
        self.ground = ground
        """None once the camera has left it."""
        self._logs: dict[int, Log] = {}
        self._frames, self._timed, self._in_metres = deque([-1], 16), False, bool(ground)
        self._drift: Doubles = np.zeros((2, 4))

    def add(self, scene: Scene, frame: int | None = None) -> None:
        """Take the next scene. `frame` is its number, by default one more than the last."""
        frame = self._frames[-1] + 1 if frame is None else frame
        elapsed: float = frame - self._frames[-min(scene.span, len(self._frames))]
        self._frames.append(frame)
        self._follow_camera(scene)
        if scene.time is not None:
            self._timed, elapsed = True, scene.interval or math.nan
        time = math.nan if scene.time is None else scene.time
        for each in scene.objects:
            if each.id not in self._logs:
                self._logs[each.id] = Log(each.id, self._lines, self.ground)
            placed = math.isfinite(self.locate(each, scene)[0]) and not each.merged
            self._logs[each.id].add(each, frame, time, elapsed or math.nan, placed)

    def locate(self, seen: MovingObject, scene: Scene) -> tuple[float, float]:
        """An object's foot in metres; NaN without a ground, or if the foot is out of view."""
        (x, y, width, height), (bottom, right) = seen.box, scene.labels.shape
        only_top = y < _EDGE < min(x, right - x - width, bottom - y - height)
        if self.ground is None or (seen.at_edge and not only_top):
            return math.nan, math.nan
        east, north = self.ground.locate(seen.foot).tolist()
        return east, north

    def journeys(self) -> list[Journey]:
        """Of every object so far, in order of id."""
        return [self._logs[id].journey() for id in sorted(self._logs)]

    def write(self, path: PathLike) -> None:
        """Write a .csv with a row for each object. Times are taken to be in seconds."""
        by_suffix(path, {".csv": None}, "a report")
        text = io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(self._columns())
        table.writerows(map(_cell, self._row(each)) for each in self.journeys())
        with writing(path) as file:
            file.write(text.getvalue().encode())

    def _follow_camera(self, scene: Scene) -> None:
        if self.ground:
            height, width = scene.labels.shape
            corners = np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
            moved = scene.camera @ corners
            self._drift = _DRIFT_KEPT * self._drift + moved[:2] / moved[2] - corners[:2]
            if not np.hypot(*self._drift).mean() < _STRAYED * math.hypot(height, width):
                self.ground = None

    def _columns(self) -> Iterator[str]:
        yield from ("id", "first_frame", "last_frame", "first_time", "last_time")
        unit = "px/s" if self._timed else "px/frame"
        yield from (f"speed ({unit})", f"speed_margin ({unit})")
        if self._in_metres:
            unit = "km/h" if self._timed else "m/frame"
            yield from ("distance (m)", f"speed ({unit})", f"speed_margin ({unit})")
        for number in range(1, len(self._lines) + 1):
            yield from (f"line{number}_{name}" for name in ("to_right", "to_left", "time"))
        yield from ("path", "path (m)")[: 1 + self._in_metres]

    def _row(self, each: Journey) -> Iterator[float | str]:
        yield from (each.id, each.first_frame, each.last_frame, each.first_time, each.last_time)
        yield from (each.speed, each.speed_margin)
        if self._in_metres:
            scale = _KILOMETRES_AN_HOUR if self._timed else 1
            yield each.ground_distance
            yield from (scale * each.ground_speed, scale * each.ground_speed_margin)
        for number in range(len(self._lines)):
            crossings = [crossing for crossing in each.crossings if crossing.line == number]
            directions = [crossing.direction for crossing in crossings]
            yield from (directions.count(1), directions.count(-1))
            yield crossings[0].time if crossings else math.nan
        yield from map(_well_known_text, (each.path, each.ground_path)[: 1 + self._in_metres])


def _well_known_text(path: Doubles) -> str:
    """A line string needs two points, so a single one is given twice."""
    points = [f"{x:.2f} {y:.2f}" for x, y in path.tolist() if math.isfinite(x + y)]
    return f"LINESTRING ({', '.join(points * (2 if len(points) == 1 else 1))})" if points else ""


def _cell(value: float | str) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.9g}"
    return str(value)
