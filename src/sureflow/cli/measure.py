"""`sureflow measure`: the mean velocity of regions or on a grid, in real units."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

import sureflow as sf
from sureflow.cli.groups import Without
from sureflow.cli.messages import say
from sureflow.cli.options import positive
from sureflow.cli.run_options import Interval, RunOptions, Source
from sureflow.cli.runs import running
from sureflow.cli.timing import Timing

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from sureflow.analysis.regions import Regions
    from sureflow.io.tables import Row
    from sureflow.video.clip import ClipFlow

EXAMPLES = [
    "measure stack.tif --regions labels.tif -o table.csv",
    "measure clip.mp4 -o field.csv --spacing 32 --pixel-size 0.2 --unit mm --interval 0.001",
]


def command(
    source: Source,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="Write a .csv, with a row for each place and frame."),
    ],
    regions: Annotated[
        Path | None,
        typer.Option(
            help="An image with a number for each region, and 0 outside.",
            show_default="the whole view",
        ),
    ] = None,
    spacing: Annotated[
        int | None, typer.Option(metavar="PX", min=8, help="Measure a grid of cells this wide.")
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
    """Measure the mean velocity of each region, or of each cell of a grid, in each frame."""
    if unit and not pixel_size:
        raise typer.BadParameter("it is the unit of --pixel-size", param_hint="--unit")
    if spacing and regions:
        raise typer.BadParameter(
            "give it or --regions; a grid takes --mask", param_hint="--spacing"
        )
    table_of = _Grid(spacing) if spacing else _Regions(regions, source)

    def measure(motion: ClipFlow) -> None:
        elapsed, flow = timing.elapsed(motion), motion.flow
        if elapsed is None and not flow.repeated:  # without a time, no speed is known
            flow = sf.Flow(flow.vectors, valid=flow.valid, cut=True)
        frames, start = (motion.first.pixels, motion.second.pixels), motion.first
        step = _Step(frames, (size.x, size.y), elapsed, options.threads)
        table.extend((start.number, timing.time(start), *row) for row in table_of.rows(flow, step))

    with running(source, options, outputs=[output], inputs=[regions]) as run:
        size, timing = (
            _pixel_size(pixel_size, unit or "µm", run.frames),
            Timing(interval, run.frames),
        )
        _say_interval(interval, run.frames)
        columns = table_of.columns(
            size.unit, f"{size.unit}/{'s' if timing.in_seconds else 'frame'}"
        )
        table = run.table(output, ["frame", "time (s)", *columns])
        run.track(measure)


class _Step(NamedTuple):
    """What a measurement takes beside the flow."""

    frames: tuple[ArrayLike, ArrayLike]
    pixel_size: tuple[float, float]
    interval: float | None
    threads: int | None


class _Regions:
    """A row for each region."""

    def __init__(self, path: Path | None, source: Path) -> None:
        from sureflow.io.labels import read_labels

        self._path, self._source, self._labels = path, source, read_labels(path) if path else None
        if self._labels is not None and not self._labels.any():
            raise sf.FileError(f"{path} holds no region: every pixel is 0")
        self._ready: Regions | None = None

    def columns(self, length: str, speed: str) -> list[str]:
        return ["region", "pixels", *(f"{field.name} ({speed})" for field in fields(sf.Velocity))]

    def rows(self, flow: sf.Flow, step: _Step) -> list[Row]:
        from sureflow.analysis.regions import Regions

        if self._path and self._labels is not None:
            sf.io.check_same_size(self._path, self._labels.shape, self._source, flow.shape)
        self._ready = self._ready or Regions(self._labels, flow.shape)
        found = self._ready.measure(flow, *step)
        return [(each.label, each.pixels, *vars(each.velocity).values()) for each in found]


class _Grid(NamedTuple):
    """A row for each cell."""

    spacing: int

    def columns(self, length: str, speed: str) -> list[str]:
        speeds = (f"{name} ({speed})" for name in ("u", "v", "sigma"))
        return [f"x ({length})", f"y ({length})", *speeds, "strain_xx", "strain_xy", "strain_yy"]

    def rows(self, flow: sf.Flow, step: _Step) -> list[Row]:
        *field, strain = sf.measure_grid(flow, self.spacing, **step._asdict())
        columns = *field, strain[..., 0, 0], strain[..., 0, 1], strain[..., 1, 1]
        return list(zip(*(each.ravel().tolist() for each in columns), strict=True))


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


def _say_interval(given: float | None, frames: sf.io.Frames) -> None:
    if given:
        say(f"interval: {given:g} s, from --interval")
    elif frames.source.interval:
        say(f"interval: {frames.source.interval:g} s on average, from the file")
    elif frames.live:
        say("interval: as the frames arrive")
    else:
        say("interval: unknown, so times are in frames; give --interval")
