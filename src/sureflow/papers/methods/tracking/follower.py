"""Run a method through a clip, and check its answers against the frames."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import ndimage

from sureflow.flow import Bools, Floats, Flow
from sureflow.frames import FramePair
from sureflow.imaging.filters import blurred
from sureflow.imaging.planes import Planes
from sureflow.options import TrackerMethodName
from sureflow.papers.methods.options import Condensation, SumDifferenceInTime, look_up
from sureflow.papers.methods.stage import load_stages, with_prior
from sureflow.papers.methods.tracking.condensation import ParticleFilter
from sureflow.papers.methods.tracking.time_search import TimeSearch

TrackerMethod: TypeAlias = TrackerMethodName | Condensation | SumDifferenceInTime
_Memory: TypeAlias = ParticleFilter | TimeSearch

_METHODS: dict[str, tuple[type[Any], Callable[[Any], _Memory]]] = {
    "condensation": (Condensation, ParticleFilter),
    "sum-difference": (SumDifferenceInTime, TimeSearch),
}
_WINDOW = 15  # px, over which a flow is checked
_FLOW_BLUR = 2.0  # px; a ragged flow can make any two frames look alike
_UNEXPLAINED = 0.5  # of the contrast; unrelated textures leave about 1.4
_NOISE = 0.5  # grey levels


class MethodFollower:
    """A paper's method behind `Tracker`."""

    def __init__(self, method: TrackerMethod) -> None:
        self._options, self._start = look_up(method, _METHODS)

    def still(self, pair: FramePair, threads: int) -> Flow:
        """The flow between identical frames, which leaves the memory as it is."""
        still = self._start(self._options).advance(pair, 1.0, threads)
        still.flow.values.fill(0)
        return still._replace(measured=None).as_flow(pair, threads)

    def advance(
        self, pair: FramePair, memory: _Memory | None, pace: float | None, threads: int
    ) -> tuple[Flow, _Memory]:
        """As `EngineFollower.advance`."""
        if memory is None or pace is None:
            memory, pace = self._start(self._options), 1.0
        estimate = memory.advance(pair, pace, threads)
        measured = _explains(estimate.flow, pair, threads)
        if estimate.measured is not None:
            measured &= estimate.measured
        return estimate._replace(measured=measured).as_flow(pair, threads), memory


def _explains(flow: Planes, pair: FramePair, threads: int) -> Bools:
    """Where the flow makes the frames look alike: not across a cut, nor beyond a method's reach."""

    def mean(image: Floats) -> Floats:
        means: Floats = ndimage.uniform_filter(image, _WINDOW)
        return means

    stage = with_prior(load_stages(pair, 1, threads)[0], blurred(flow, _FLOW_BLUR, threads))
    first, second = (frame - mean(frame) for frame in stage.frames.astype(np.float32))
    return stage.seen & (mean(abs(first - second) - _UNEXPLAINED * abs(first)) < _NOISE)
