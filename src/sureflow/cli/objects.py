"""`sureflow objects`: find and follow what moves in a clip."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import astuple, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

import sureflow as sf
from sureflow.cli import answers, outputs, run_options
from sureflow.cli.messages import announcing_compilation
from sureflow.cli.options import Mask, Preset, Threads

if TYPE_CHECKING:
    from sureflow.io.mp4 import VideoWriter
    from sureflow.io.tables import Row

Seen: TypeAlias = "tuple[sf.io.Frame, sf.Scene]"

EXAMPLES = ["objects clip.mp4 -o objects.csv --picture out.mp4"]
COLUMNS = ["frame", "time", "id", "left", "top", "width", "height", "x", "y", "area"]


def command(
    source: answers.Source,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a .csv, with a row for each object and frame."),
    ] = None,
    picture: Annotated[Path | None, typer.Option(help="Write an .mp4 of the objects.")] = None,
    preset: Preset = "balanced",
    mask: Mask = None,
    threads: Threads = None,
    start: run_options.Start = 0,
    end: run_options.End = None,
    step: run_options.Step = 1,
    resize: run_options.Resize = None,
    channel: run_options.Channel = None,
    axes: run_options.Axes = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an older .mp4.")] = False,
) -> None:
    """Find and follow moving objects, before a fixed, shaking or moving camera."""
    from sureflow.cli.progress import progress
    from sureflow.io.mp4 import VideoWriter
    from sureflow.io.sources.reader import resized_mask
    from sureflow.video import pipeline

    if not (output or picture):
        raise typer.BadParameter("give either or both", param_hint="-o, --picture")
    sf.io.check_outputs(filter(None, (output, picture)), filter(None, (source, mask)))
    selection = sf.io.Selection(start, end, step, resize, channel, axes)
    used = sf.io.read_mask(mask) if mask else None
    frames = sf.io.Frames(source, selection, mask=used)
    tracker = sf.ObjectTracker(preset, mask=resized_mask(used, selection), threads=threads)
    sinks: list[Callable[[Seen], object]] = []
    with announcing_compilation(), ExitStack() as stack:
        if picture:
            video = VideoWriter(picture, overwrite)
            stack.enter_context(outputs.reported(video, "pictures"))
            sinks.append(partial(_show, video, frames.source.kind != "stack"))
        if output:
            speeds = [field.name for field in fields(sf.Velocity)]
            table = stack.enter_context(answers.table(output, [*COLUMNS, *speeds, "interval"]))
            sinks.append(lambda seen: table.extend(_rows(*seen)))
        sinks.append(stack.enter_context(progress(frames.expected, "frames")))
        pipeline.run(frames, lambda frame: (frame, tracker.update(frame.pixels, frame.time)), sinks)


def _rows(frame: sf.io.Frame, scene: sf.Scene) -> Iterator[Row]:
    for each in scene.objects:
        place = *each.box, *each.centre, each.area
        yield frame.number, frame.time, each.id, *place, *astuple(each.velocity), scene.interval


def _show(video: VideoWriter, timed: bool, seen: Seen) -> None:
    from sureflow.viz.objects import objects_picture

    frame, scene = seen
    boxes = {each.id: (each.box, f"{each.id}: {each.velocity.speed:.1f}") for each in scene.objects}
    picture = objects_picture(frame.pixels, scene.labels, boxes)
    video.append(picture, scene.interval if timed else None)
