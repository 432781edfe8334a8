"""`sureflow collision`: time to collision for each frame, as JSON lines."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sureflow as sf
from sureflow.cli.messages import say
from sureflow.cli.options import positive
from sureflow.cli.run_options import Interval, RunOptions, Source
from sureflow.cli.runs import running

if TYPE_CHECKING:
    from sureflow.flow import Bools
    from sureflow.video.clip import ClipFlow

EXAMPLES = [
    "collision clip.mp4 --region 500,200,160,120 > approach.jsonl",
    "collision camera:0 --focal-length 600",
]


def _box(text: str) -> tuple[int, ...]:
    parts = text.split(",")
    if len(parts) != 4 or not all(part.strip().isdecimal() for part in parts):
        raise typer.BadParameter("give four whole numbers, such as 500,200,160,120")
    return tuple(map(int, parts))


def command(
    source: Source,
    region: Annotated[
        Any,
        typer.Option(
            parser=_box, metavar="X,Y,W,H", help="Where to look.", show_default="everywhere"
        ),
    ] = None,
    focal_length: Annotated[
        float | None,
        typer.Option(
            metavar="PX",
            callback=positive,
            help="With it, rotation is removed.",
        ),
    ] = None,
    interval: Interval = None,
    *,
    options: RunOptions,
) -> None:
    """Print the time to collision and the focus of expansion: a line of JSON for each frame.

    All lengths, given and printed, are in px of the frames after any --resize.
    """

    def report(motion: ClipFlow) -> None:
        first, second, flow = motion
        approach = sf.time_to_collision(
            flow,
            region and _inside(region, flow.shape),
            interval=interval * (second.number - first.number) if interval else motion.interval,
            focal_length=focal_length,
        )
        line = {"frame": second.number, "time": second.time, **asdict(approach)}
        say(json.dumps({name: _plain(value) for name, value in line.items()}))

    with running(source, options) as run:
        run.track(report)


def _inside(box: tuple[int, ...], shape: tuple[int, int]) -> Bools:
    import numpy as np

    (x, y, width, height), inside = box, np.zeros(shape, bool)
    if not (0 < width <= shape[1] - x and 0 < height <= shape[0] - y):
        raise sf.InputError(f"the region is empty or leaves the {shape[1]}x{shape[0]} frames")
    inside[y : y + height, x : x + width] = True
    return inside


def _plain(value: object) -> object:
    """JSON has neither NaN nor infinity; the state tells the two apart."""
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return value
