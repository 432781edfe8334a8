"""`sureflow collision`: time to collision for each frame, as JSON lines."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sureflow as sf
from sureflow.cli.messages import say
from sureflow.cli.options import positive
from sureflow.cli.run_options import Interval, RunOptions, Source
from sureflow.cli.runs import running
from sureflow.cli.timing import Timing

if TYPE_CHECKING:
    from sureflow.video.clip import ClipFlow

EXAMPLES = [
    "collision clip.mp4 > approach.jsonl",
    "collision camera:0 --camera-matrix 310,310,320,240 --distortion -0.02,0.003,0,0 --fisheye",
]


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise typer.BadParameter("give numbers with commas between them") from None


def _four(text: str) -> tuple[float, ...]:
    if len(numbers := _numbers(text)) != 4:
        raise typer.BadParameter(f"give four numbers, not {len(numbers)}")
    return numbers


def _lens_option(*names: str, **keywords: Any) -> Any:
    return typer.Option(*names, rich_help_panel="The lens", **keywords)


def command(
    source: Source,
    region: Annotated[
        Any,
        typer.Option(
            parser=_four, metavar="X,Y,W,H", help="Where to look.", show_default="the way ahead"
        ),
    ] = None,
    surfaces: Annotated[
        bool, typer.Option("--surfaces", help="List every surface, and where it will pass.")
    ] = False,
    smooth: Annotated[bool, typer.Option(help="Steady the time from frame to frame.")] = True,
    interval: Interval = None,
    focal_length: Annotated[
        float | None, _lens_option(metavar="PX", callback=positive, show_default="estimated")
    ] = None,
    camera_matrix: Annotated[
        Any, _lens_option(parser=_four, metavar="FX,FY,CX,CY", help="As OpenCV calibrates it.")
    ] = None,
    distortion: Annotated[
        Any, _lens_option(parser=_numbers, metavar="K1,K2,...", help="In OpenCV's order.")
    ] = None,
    fisheye: Annotated[bool, _lens_option("--fisheye", help="OpenCV's fisheye model.")] = False,
    *,
    options: RunOptions,
) -> None:
    """Print how soon the nearest thing in the way arrives: a line of JSON for each frame.

    All lengths, given and printed, are in px of the frames after any --resize.
    """
    lens, smoother = _lens(camera_matrix, distortion, fisheye, focal_length), sf.ApproachSmoother()

    def report(motion: ClipFlow) -> None:
        first, second, flow = motion
        elapsed = timing.elapsed(motion)
        approach = sf.time_to_collision(flow, region, lens=lens, focal_length=focal_length)
        if flow.cut or not first.follows:
            smoother.reset()
        if smooth and elapsed:
            approach = smoother.update(approach, elapsed)
        fields = dict(vars(approach.timed(elapsed if timing.in_seconds else None)))
        listed = [each._asdict() for each in fields.pop("surfaces")]
        line = {"frame": second.number, "time": timing.time(second), **fields}
        say(json.dumps(_plain({**line, "surfaces": listed} if surfaces else line)))

    with running(source, options) as run:
        timing = Timing(interval, run.frames)
        run.track(report)


def _lens(
    matrix: tuple[float, ...] | None,
    distortion: tuple[float, ...] | None,
    fisheye: bool,
    focal_length: float | None,
) -> sf.Lens | None:
    if matrix is None:
        if distortion or fisheye:
            hint = "--distortion" if distortion else "--fisheye"
            raise typer.BadParameter("it needs --camera-matrix", param_hint=hint)
        return None
    if focal_length:
        raise typer.BadParameter("--camera-matrix holds it already", param_hint="--focal-length")
    fx, fy, cx, cy = matrix
    return sf.Lens([[fx, 0.0, cx], [0.0, fy, cy], [0.0, 0.0, 1.0]], distortion or (), fisheye)


def _plain(value: object) -> object:
    """JSON has neither NaN nor infinity; the state tells the two apart."""
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    return value
