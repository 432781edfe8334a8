"""`sureflow measure`: the mean velocity of regions, in real units."""

from __future__ import annotations

import math
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

import sureflow as sf
from sureflow.cli.groups import Without
from sureflow.cli.messages import say
from sureflow.cli.options import positive
from sureflow.cli.run_options import Interval, RunOptions, Source
from sureflow.cli.runs import running

if TYPE_CHECKING:
    from sureflow.video.clip import ClipFlow

EXAMPLES = [
    "measure stack.tif --regions labels.tif -o table.csv",
    "measure clip.mp4 -o table.csv --pixel-size 0.2 --unit mm --interval 0.001",
]


class _Timing(NamedTuple):
    """Where the time between two frames comes from."""

    given: float | None
    stated: bool

    def time(self, frame: sf.io.Frame) -> float | None:
        return frame.number * self.given if self.given else frame.time

    def between(self, motion: ClipFlow) -> float | None:
        """In seconds, or else in frames of the source. None if the stated times do not advance."""
        if self.stated and not self.given:
            return motion.interval
        return (motion.second.number - motion.first.number) * (self.given or 1)


def command(
    source: Source,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="Write a .csv, with a row for each region and frame."),
    ],
    regions: Annotated[
        Path | None,
        typer.Option(
            help="An image with a number for each region, and 0 outside.",
            show_default="the whole view",
        ),
    ] = None,
    pixel_size: Annotated[
        float | None,
        typer.Option(
            callback=positive, help="A pixel's height, in --unit.", show_default="from the file"
        ),
    ] = None,
    unit: Annotated[str | None, typer.Option(help="Of --pixel-size.", show_default="µm")] = None,
    interval: Interval = None,
    *,
    options: Annotated[RunOptions, Without("resize")],
) -> None:
    """Measure each region's mean velocity in each frame, with 90% intervals."""
    from sureflow.io.labels import read_labels

    if unit and not pixel_size:
        raise typer.BadParameter("it is the unit of --pixel-size", param_hint="--unit")
    labels = read_labels(regions) if regions else None
    if labels is not None and not labels.any():
        raise sf.FileError(f"{regions} holds no region: every pixel is 0")

    def measure(motion: ClipFlow) -> None:
        first, second, flow = motion
        if regions and labels is not None:
            sf.io.check_same_size(regions, labels.shape, source, flow.shape)
        elapsed, pair = timing.between(motion), (first.pixels, second.pixels)
        found = sf.measure_regions(flow, labels, frames=pair, pixel_size=size[:2], interval=elapsed)
        table.extend(
            (first.number, timing.time(first), each.label, each.pixels)
            + (astuple(each.velocity) if elapsed else (math.nan,) * len(speeds))
            for each in found
        )

    with running(source, options, outputs=[output], inputs=[regions]) as run:
        size = _pixel_size(pixel_size, unit or "µm", run.frames)
        timing = _timing(interval, run.frames)
        per = "s" if timing.given or timing.stated else "frame"
        speeds = [f"{field.name} ({size.unit}/{per})" for field in fields(sf.Velocity)]
        table = run.table(output, ["frame", "time (s)", "region", "pixels", *speeds])
        run.track(measure)


def _pixel_size(given: float | None, unit: str, frames: sf.io.Frames) -> sf.io.PixelSize:
    """A video's pixels may not be square. It is shown with their height as the unit."""
    stated = frames.source.pixel_size
    aspect = 1 if stated else frames.aspect
    size = sf.io.PixelSize(given * aspect, given, unit) if given else stated
    if size is None:
        shown = "" if aspect == 1 else f" as displayed, where a stored pixel is {aspect:.4g} x 1"
        say(f"pixel size: unknown, so lengths are in px{shown}; give --pixel-size")
        return sf.io.PixelSize(aspect, 1, "px")
    origin = "--pixel-size" if given else "the file"
    say(f"pixel size: {size.x:g} x {size.y:g} {size.unit}, from {origin}")
    return size


def _timing(given: float | None, frames: sf.io.Frames) -> _Timing:
    stated = frames.source.interval
    if given:
        say(f"interval: {given:g} s, from --interval")
    elif stated:
        say(f"interval: {stated:g} s on average, from the file")
    else:
        say("interval: unknown, so times are in frames; give --interval")
    return _Timing(given, bool(stated))
