"""The flow of a whole clip: what `sureflow flow SOURCE` and `sureflow batch` share."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sureflow.errors import FileError, InputError
from sureflow.flow import Bools, Flow
from sureflow.io import FlowWriter, Frame, Frames, Selection, Storage
from sureflow.io.sources.reader import resized_mask
from sureflow.options import PresetName, TrackerMethodName
from sureflow.tracker import Tracker
from sureflow.video import pipeline
from sureflow.viz import flow_scale

SCALE_PAIRS = 30  # that are sampled to choose a clip's colour scale
SCALE_PERCENTILE = 90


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


@dataclass(frozen=True, eq=False)
class Settings:
    """All that decides the result for a source."""

    preset: PresetName | None = None
    method: TrackerMethodName | None = None
    mask: Bools | None = None
    """At the source's own size."""
    selection: Selection = field(default_factory=Selection)
    storage: Storage = field(default_factory=Storage)

    def __post_init__(self) -> None:
        if self.preset and self.method:
            raise InputError("give a preset or a method, not both")

    def as_json(self) -> dict[str, Any]:
        """As they come back from a result's record, with a digest for the mask."""
        mask = None if self.mask is None else hashlib.sha256(self.mask.tobytes()).hexdigest()
        preset = None if self.method else self.preset or "balanced"
        settings = {"method": self.method, "preset": preset, "mask": mask}
        return dict(
            json.loads(json.dumps(settings | asdict(self.selection) | asdict(self.storage)))
        )

    def tracker(self, threads: int | None) -> Tracker:
        mask = resized_mask(self.mask, self.selection)
        return Tracker(self.preset, method=self.method, mask=mask, threads=threads)


def track(frames: Frames, tracker: Tracker, *sinks: Callable[[ClipFlow], object]) -> None:
    """Give each flow of a clip to every sink. Raises `FileError` if there is none."""
    previous: Frame | None = None

    def step(frame: Frame) -> ClipFlow | None:
        nonlocal previous
        first, previous = previous, frame
        flow = tracker.update(frame.pixels, frame.time)
        return None if first is None or flow is None else ClipFlow(first, frame, flow)

    pipeline.run(frames, step, sinks)


def clip_scale(frames: Frames, settings: Settings, threads: int | None) -> float:
    """One colour scale for a clip, from pairs of frames throughout it, scene cuts aside."""
    selection, scales = settings.selection, []
    numbers = selection.firsts(frames.source.count or selection.start + 1000)
    firsts = numbers[:: len(numbers) // SCALE_PAIRS + 1]
    seconds = {number + selection.span for number in firsts}
    tracker = None
    with suppress(FileError):  # the main pass reports it, with the flows before it kept
        for frame in frames.again({*firsts, *seconds}):
            if tracker is None or frame.number not in seconds:
                tracker = settings.tracker(threads)
            flow = tracker.update(frame.pixels)
            if flow is not None and not flow.cut:
                scales.append(flow_scale(flow))
    return float(np.percentile(scales or [1], SCALE_PERCENTILE, method="higher"))
