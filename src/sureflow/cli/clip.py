"""The part of `sureflow flow` that takes a run of frames. It loads Numba."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sureflow.cli import outputs
from sureflow.cli.messages import announcing_compilation
from sureflow.cli.options import ViewName
from sureflow.cli.progress import progress
from sureflow.io import Frames, check_outputs, create_flows
from sureflow.video.clip import ClipFlow, Settings, clip_scale, track

if TYPE_CHECKING:
    from sureflow.io.mp4 import VideoWriter

LIVE_SCALE = 10.0  # px, since a camera cannot be sampled beforehand


class Targets(NamedTuple):
    """What to write."""

    output: Path | None
    picture: Path | None
    view: ViewName
    scale: float | None
    overwrite: bool


def run(source: Path, settings: Settings, targets: Targets, threads: int | None) -> None:
    output, picture, view, scale, overwrite = targets
    if picture:
        check_outputs([picture], [source])
    frames = Frames(source, settings.selection, grey=True, mask=settings.mask)
    about = {"source": {"name": frames.source.name}, "settings": settings.as_json()}
    sinks: list[Callable[[ClipFlow], object]] = []
    with announcing_compilation(), ExitStack() as stack:
        if picture:
            from sureflow.io.mp4 import VideoWriter  # PyAV loads only when needed

            video = stack.enter_context(
                outputs.reported(VideoWriter(picture, overwrite), "pictures")
            )
        if output:
            store = create_flows(output, settings.storage, about=about, overwrite=overwrite)
            stack.enter_context(outputs.reported(store, "flows"))
            sinks.append(partial(ClipFlow.store, writer=store))
        if picture:
            scale = scale or (LIVE_SCALE if frames.live else clip_scale(frames, settings, threads))
            sinks.append(partial(_show, video, view, scale, frames.source.kind != "stack"))
        count = stack.enter_context(progress(frames.expected and frames.expected - 1, "frames"))
        track(frames, settings.tracker(threads), *sinks, count)


def _show(video: VideoWriter, view: ViewName, scale: float, timed: bool, motion: ClipFlow) -> None:
    """A time lapse is not `timed`: at its own pace, it might take a day to watch."""
    picture = outputs.draw(motion.flow, motion.first.pixels, view, scale)
    video.append(picture, motion.interval if timed else None)
