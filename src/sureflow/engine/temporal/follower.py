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

    def advance(
        self, pair: FramePair, track: Track | None, pace: float | None, threads: int
    ) -> tuple[Flow, Track]:
        """The next pair's flow, and the memory for the one after.

        `pace` is its interval over the last one's; None drops the past.
        """
        masked = pair.valid is not None
        if track is None or (track.coverage is not None) != masked:
            track, pace = Track(pair.shape, self._preset, threads, masked, fitted_weights()), None
        vectors = recycled((*pair.shape, 2))
        return finish(track, track.next_steps(pair, vectors, pace), vectors, pair), track

    def still(self, pair: FramePair, threads: int) -> Flow:
        """The flow between identical frames, which leaves the memory as it is."""
        return solve(pair, self._preset, threads)
