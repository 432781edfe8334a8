"""`sureflow objects`: find and follow what moves in a clip."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

import sureflow as sf
from sureflow.cli.run_options import Overwrite, RunOptions, Source
from sureflow.cli.runs import running

if TYPE_CHECKING:
    from PIL.Image import Image

    from sureflow.io.tables import Row

Seen: TypeAlias = "tuple[sf.io.Frame, sf.Scene]"

EXAMPLES = ["objects clip.mp4 -o objects.csv --picture out.mp4"]
COLUMNS = ["frame", "time", "id", "left", "top", "width", "height", "x", "y", "area"]


def command(
    source: Source,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a .csv, with a row for each object and frame."),
    ] = None,
    picture: Annotated[Path | None, typer.Option(help="Write an .mp4 of the objects.")] = None,
    overwrite: Overwrite = False,
    *,
    options: RunOptions,
) -> None:
    """Find and follow moving objects, before a fixed, shaking or moving camera.

    With --pairs each pair stands alone, and its ids start from 1.
    """
    if not (output or picture):
        raise typer.BadParameter("give either or both", param_hint="-o, --picture")
    with running(source, options, outputs=[output, picture], grey=False) as run:
        sinks: list[Callable[[Seen], object]] = []
        if picture:
            show = run.video(picture, overwrite)
            sinks.append(lambda seen: show(_picture(*seen), seen[1].interval))
        if output:
            speeds = [field.name for field in fields(sf.Velocity)]
            table = run.table(output, [*COLUMNS, *speeds, "interval"])
            rows = _Rows(run.frames.selection.span)
            sinks.append(lambda seen: table.extend(rows.of(*seen)))
        preset = options.preset or "balanced"
        run.follow(sf.ObjectTracker(preset, mask=run.clip.mask, threads=options.threads), *sinks)


class _Rows:
    """Where no interval shows that frames are missing, speeds are scaled to the usual `span`."""

    def __init__(self, span: int) -> None:
        self._span, self._before = span, 0

    def of(self, frame: sf.io.Frame, scene: sf.Scene) -> Iterator[Row]:
        untimed = frame.follows and frame.time is None
        scale = self._span / (frame.number - self._before) if untimed else 1
        self._before = frame.number
        for each in scene.objects:
            place = *each.box, *each.centre, each.area
            speeds = (scale * speed for speed in astuple(each.velocity))
            yield frame.number, frame.time, each.id, *place, *speeds, scene.interval


def _picture(frame: sf.io.Frame, scene: sf.Scene) -> Image:
    from sureflow.viz.objects import objects_picture

    boxes = {each.id: (each.box, f"{each.id}: {each.velocity.speed:.1f}") for each in scene.objects}
    return objects_picture(frame.pixels, scene.labels, boxes)
