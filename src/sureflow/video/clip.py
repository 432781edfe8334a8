"""One clip, from its source to its outputs. Every command that reads a run goes through here."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sureflow.errors import FileError
from sureflow.flow import Flow
from sureflow.io import FlowWriter, Frame, Frames, PixelSize, create_flows
from sureflow.io.outputs import check_apart
from sureflow.io.paths import PathLike
from sureflow.io.sources.resizing import resized_mask
from sureflow.tracker import Tracker
from sureflow.video import pipeline
from sureflow.video.settings import Settings
from sureflow.video.tally import Tally
from sureflow.viz import flow_scale

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

Sink: TypeAlias = Callable[[T], object]

SCALE_PAIRS = 30  # that are sampled to choose a clip's colour scale
SCALE_PERCENTILE = 90
LIVE_SCALE = 10.0  # px, since a camera cannot be sampled beforehand


class Follower(Protocol[T_co]):
    """What takes a clip a frame at a time, as `Tracker` and `ObjectTracker` do."""

    def update(self, frame: ArrayLike, time: float | None = None) -> T_co: ...
    def reset(self) -> None: ...


class ClipFlow(NamedTuple):
    """The flow from one frame of a clip to the next."""

    first: Frame
    second: Frame
    flow: Flow

    @property
    def interval(self) -> float | None:
        """Seconds from the first frame to the second; None if unknown, or time does not advance."""
        start, end = self.first.time, self.second.time
        return None if start is None or end is None or end <= start else end - start

    def store(self, writer: FlowWriter) -> None:
        first = self.first
        writer.append(self.flow, number=first.number, time=first.time, interval=self.interval)


class Clip:
    """A source, opened for one run. Reading, estimating and each sink have a thread each."""

    def __init__(
        self, source: PathLike, settings: Settings, threads: int | None = None, grey: bool = True
    ) -> None:
        self._source, self.settings, self.threads = source, settings, threads
        self.frames = Frames(source, settings.selection, grey=grey, mask=settings.mask)
        self.mask = resized_mask(settings.mask, settings.selection)
        self.tally = Tally()

    def track(self, *sinks: Sink[ClipFlow]) -> None:
        """Give each flow to every sink, and count it. Raises `FileError` if there is none."""
        tracker, previous = self._tracker(), None

        def step(frame: Frame) -> ClipFlow | None:
            nonlocal previous
            first, previous = previous, frame
            flow = _update(tracker, frame)
            return None if first is None or flow is None else ClipFlow(first, frame, flow)

        pipeline.run(self.frames, step, [*sinks, lambda motion: self.count(motion.flow)])

    def follow(self, follower: Follower[T], *sinks: Sink[tuple[Frame, T]]) -> None:
        """Give every sink each frame, with what `follower` makes of it.

        The follower's flows are its own, so one of the sinks should `count` them.
        """
        pipeline.run(self.frames, lambda frame: (frame, _update(follower, frame)), sinks)

    def count(self, flow: Flow) -> None:
        """Add a flow to the `tally`."""
        self.tally.count(flow, self.mask)

    def create_store(
        self, path: Path, overwrite: bool, origin: Mapping[str, Any] | None = None
    ) -> FlowWriter:
        """A store for `ClipFlow.store`, whose record says where its flows came from."""
        origin = origin or {"name": self.frames.source.name}
        about = {"source": origin, "settings": self.settings.as_json()}
        storage, size = self.settings.storage, self._pixel_size()
        writer = create_flows(path, storage, about=about, overwrite=overwrite, pixel_size=size)
        check_apart(path, self._source)
        return writer

    def colour_scale(self) -> float:
        """One scale for the whole clip, from pairs of frames throughout it, scene cuts aside."""
        if self.frames.live:
            return LIVE_SCALE
        sampled, tracker, scales = self.frames.sample(SCALE_PAIRS), self._tracker(), []
        firsts, seconds = ({span[side] for span in sampled} for side in (0, 1))
        with suppress(FileError):  # the main pass reports it, with the flows before it kept
            for frame in self.frames.again({*firsts, *seconds}):
                flow = _update(tracker, frame._replace(follows=frame.number in seconds))
                if flow is not None and not flow.cut:
                    scales.append(flow_scale(flow))
        return float(np.percentile(scales or [1], SCALE_PERCENTILE, method="higher"))

    def _pixel_size(self) -> PixelSize | None:
        """As the source states it, for the frames after any resizing."""
        stated, size = self.frames.source.pixel_size, self.frames.source.size
        if stated is None or size is None:
            return None
        width, height = self.settings.selection.size(*size)
        return PixelSize(stated.x * size[0] / width, stated.y * size[1] / height, stated.unit)

    def _tracker(self) -> Tracker:
        preset, method = self.settings.preset, self.settings.method
        return Tracker(preset, method=method, mask=self.mask, threads=self.threads)


def _update(follower: Follower[T], frame: Frame) -> T:
    if not frame.follows:
        follower.reset()
    return follower.update(frame.pixels, frame.time)
