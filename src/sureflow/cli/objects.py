"""`sureflow objects`: find, follow and count what moves in a clip."""

from __future__ import annotations

from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

import sureflow as sf
from sureflow.cli import object_outputs
from sureflow.cli.messages import say, warn
from sureflow.cli.object_outputs import Seen
from sureflow.cli.run_options import Interval, Overwrite, RunOptions, Source
from sureflow.cli.runs import Run, running

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from sureflow.video.clip import Sink

Found: TypeAlias = "tuple[sf.Scene, sf.Flow | None]"
Step: TypeAlias = "tuple[sf.io.Frame, Found]"

EXAMPLES = [
    "objects clip.mp4 -o objects.csv --picture out.mp4",
    "objects road.mp4 --report cars.csv --line 0,300,640,300",
]
_LONGEST_SPAN = 16  # frames; a scene's is always less


def _four(text: str) -> tuple[float, float, float, float]:
    try:
        one, two, three, four = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter("give four numbers with commas between them") from None
    return one, two, three, four


def _repeatable(metavar: str, help: str) -> Any:
    return typer.Option(parser=_four, metavar=metavar, help=help)


def command(
    source: Source,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Write a .csv, with a row for each object and frame."),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a .csv, with one row for each object.")
    ] = None,
    mot: Annotated[Path | None, typer.Option(help="Write the boxes as MOTChallenge .txt.")] = None,
    picture: Annotated[Path | None, typer.Option(help="Write an .mp4 of the objects.")] = None,
    line: Annotated[
        list[Any] | None, _repeatable("X1,Y1,X2,Y2", "Count crossings of this line. Repeatable.")
    ] = None,
    ground: Annotated[
        list[Any] | None,
        _repeatable("X,Y,EAST,NORTH", "A point of the ground in px, then metres. Give four."),
    ] = None,
    interval: Interval = None,
    overwrite: Overwrite = False,
    *,
    options: RunOptions,
) -> None:
    """Find, follow and count moving objects, before a fixed, shaking or moving camera.

    All pixels, given and written, are those of the frames after any --resize.
    """
    outputs, lines = [output, report, mot, picture], line or []
    if not (any(outputs) or lines):
        raise typer.BadParameter("give at least one", param_hint="-o, --report, --mot, --picture")
    if options.pairs and (report or mot or lines):
        raise typer.BadParameter(
            "no object can be followed from pair to pair", param_hint="--pairs"
        )
    plane = sf.Ground([p[:2] for p in ground], [p[2:] for p in ground]) if ground else None
    survey = sf.Survey(lines, plane)
    with running(source, options, outputs=outputs, grey=False) as run, ExitStack() as stack:
        records: list[Sink[Seen]] = []
        if report or lines or plane:
            records.append(lambda seen: survey.add(seen.scene, seen.frame.number))
        if output:
            records.append(object_outputs.table(run, output, survey))
        if mot:
            records.append(stack.enter_context(object_outputs.mot_text(mot)))
        if report:
            stack.enter_context(object_outputs.reporting(survey, report))
        sinks: list[Sink[Step]] = [_Recording(run, interval, records)]
        if picture:
            video = object_outputs.Video(run, picture, overwrite, lines)
            sinks.append(lambda step: video.add(step[0], step[1][0]))
        preset = options.preset or "balanced"
        tracker = sf.ObjectTracker(preset, mask=run.clip.mask, threads=options.threads)
        run.follow(_WithFlow(tracker), *sinks)
    _say_crossings(survey, len(lines))
    if plane and not survey.ground:
        warn("the camera left its place, so metres are unknown from then on")


class _WithFlow:
    """A tracker that hands on its flows too, for the closing counts."""

    def __init__(self, tracker: sf.ObjectTracker) -> None:
        self._tracker = tracker

    def update(self, frame: ArrayLike, time: float | None = None) -> Found:
        return self._tracker.update(frame, time), self._tracker.flow

    def reset(self) -> None:
        self._tracker.reset()


class _Recording:
    """Gives each scene to the records in turn, with the times of --interval if that is given."""

    def __init__(self, run: Run, interval: float | None, records: list[Sink[Seen]]) -> None:
        self._clip, self._interval, self._records = run.clip, interval, records
        self._numbers = deque([-1], _LONGEST_SPAN)

    def __call__(self, step: Step) -> None:
        frame, (scene, flow) = step
        if flow is not None:
            self._clip.count(flow)
        spanned = frame.number - self._numbers[-scene.span]
        self._numbers.append(frame.number)
        if seconds := self._interval:
            scene = replace(scene, time=frame.number * seconds, interval=spanned * seconds)
        for record in self._records:
            record(Seen(frame, scene, spanned))


def _say_crossings(survey: sf.Survey, lines: int) -> None:
    crossed = [crossing[:2] for each in survey.journeys() for crossing in each.crossings]
    for line in range(lines):
        right, left = crossed.count((line, 1)), crossed.count((line, -1))
        say(f"line {line + 1}: {right} to its right, {left} to its left")
