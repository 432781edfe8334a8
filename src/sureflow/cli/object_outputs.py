"""What `sureflow objects` writes: its table, report, MOTChallenge text and picture."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import sureflow as sf
from sureflow.cli.messages import say
from sureflow.cli.runs import Run

if TYPE_CHECKING:
    from sureflow.io.tables import Row
    from sureflow.video.clip import Sink
    from sureflow.viz.objects import Line

_COLUMNS = ["frame", "time", "id", "left", "top", "width", "height", "x", "y", "area"]


class Seen(NamedTuple):
    """One frame, and what moves in it."""

    frame: sf.io.Frame
    scene: sf.Scene
    spanned: int
    """Frames of the source that its velocities span."""


def table(run: Run, path: Path, survey: sf.Survey) -> Sink[Seen]:
    """A row for each object and frame. The survey knows whether its ground still holds."""
    speeds = [field.name for field in fields(sf.Velocity)]
    metres = ["east (m)", "north (m)"] if survey.ground else []
    writer = run.table(path, [*_COLUMNS, *speeds, "interval", "merged", "at_edge", *metres])

    def rows(frame: sf.io.Frame, scene: sf.Scene, spanned: int) -> Iterator[Row]:
        # Where no interval shows that frames are missing or repeated, speeds are for a usual step.
        scale = run.frames.selection.span / spanned if scene.time is None else 1
        for each in scene.objects:
            place = frame.number, scene.time, each.id, *each.box, *each.centre, each.area
            velocity = (scale * speed for speed in astuple(each.velocity))
            foot = survey.locate(each, scene) if metres else ()
            yield *place, *velocity, scene.interval, int(each.merged), int(each.at_edge), *foot

    return lambda seen: writer.extend(rows(*seen))


@contextmanager
def mot_text(path: Path) -> Iterator[Sink[Seen]]:
    writer, state = sf.MotWriter(path), ", incomplete"
    try:
        with writer:
            yield lambda seen: writer.append(seen.scene, seen.frame.number)
        state = ""
    finally:
        if writer.count or not state:
            say(f"wrote {writer.path} ({writer.count} boxes{state})")


@contextmanager
def reporting(survey: sf.Survey, path: Path) -> Iterator[None]:
    """Write the report at the end. After an error or Ctrl-C, it takes a partial name."""
    from sureflow.io.outputs import partial_name
    from sureflow.io.paths import by_suffix

    by_suffix(path, {".csv": None}, "a report")
    try:
        yield
    except BaseException:
        if count := len(survey.journeys()):
            with suppress(sf.FileError):  # the first failure is the one to tell
                survey.write(path := partial_name(path))
                say(f"wrote {path} ({count} objects, incomplete)")
        raise
    survey.write(path)
    say(f"wrote {path} ({len(survey.journeys())} objects)")


class Video:
    """Draws each frame's objects, and the counting lines."""

    def __init__(self, run: Run, path: Path, overwrite: bool, lines: list[Line]) -> None:
        self._show, self._lines, self._time = run.video(path, overwrite), lines, math.nan

    def add(self, frame: sf.io.Frame, scene: sf.Scene) -> None:
        from sureflow.viz.objects import objects_picture

        boxes = {each.id: (each.box, _caption(each)) for each in scene.objects}
        before, self._time = self._time, math.nan if frame.time is None else frame.time
        seconds = self._time - before if self._time > before else None
        self._show(objects_picture(frame.pixels, scene.labels, boxes, self._lines), seconds)


def _caption(each: sf.MovingObject) -> str:
    speed = each.velocity.speed
    return str(each.id) if math.isnan(speed) else f"{each.id}: {speed:.1f}"
