"""Run the engine through a clip."""

from __future__ import annotations

from sureflow._runtime.memory import recycled
from sureflow.engine.presets import Preset
from sureflow.engine.solve import solve
from sureflow.engine.temporal.track import Track
from sureflow.engine.uncertainty.supply import finish
from sureflow.engine.weights import fitted_weights
from sureflow.flow import Flow
from sureflow.frames import FramePair


class EngineFollower:
    """The engine behind `Tracker`."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self.reset()

    def reset(self) -> None:
        self._track: Track | None = None

    def advance(self, pair: FramePair, pace: float | None, threads: int) -> Flow:
        """The next pair's flow. `pace` is its interval over the last one's; None drops the past."""
        track, self._track = self._track, None  # until the pair has ended well
        masked = pair.valid is not None
        if track is None or (track.coverage is not None) != masked:
            track, pace = Track(pair.shape, self._preset, threads, masked, fitted_weights()), None
        vectors = recycled((*pair.shape, 2))
        flow = finish(track, track.next_steps(pair, vectors, pace), vectors, pair.valid)
        self._track = track
        return flow

    def still(self, pair: FramePair, threads: int) -> Flow:
        """The flow between identical frames, which leaves the memory as it is."""
        return solve(pair, self._preset, threads)
