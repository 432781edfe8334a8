"""Decide, pair by pair, how much of the past still holds."""

from __future__ import annotations

import numpy as np

from sureflow.engine.fields.supply import Fields
from sureflow.engine.presets import Preset
from sureflow.engine.solve import solve
from sureflow.engine.tracking.track import Track
from sureflow.engine.weights import fitted_weights
from sureflow.flow import Flow
from sureflow.frames import FramePair
from sureflow.threads import run

_WIDEST_PACE = 5.0  # after a longer or shorter interval than this, the past says nothing


class EngineFollower:
    """The engine behind `Tracker`."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self.reset()

    def reset(self) -> None:
        self._track: Track | None = None
        self._last_interval = 0.0  # that the remembered flow spans; 0 if there is none
        self._repeats = 0.0  # time for which the last frame has been shown again

    def follow(self, pair: FramePair, interval: float | None, threads: int) -> Flow:
        """The flow of the next pair. `interval` is the time between its frames, if known."""
        interval = 1.0 if interval is None else interval
        if _repeated(pair):
            # The next new frame will have moved on from the last new one.
            self._repeats += max(interval, 0)
            return solve(pair, self._preset, threads)

        # Until the run has ended well, nothing is remembered.
        track, self._track, masked = self._track, None, pair.valid is not None
        if track is None or (track.coverage is not None) != masked:
            track = Track(pair.shape, self._preset, threads, masked, fitted_weights())
            self._last_interval = 0.0
        interval = interval + self._repeats if interval > 0 else 0.0
        pace = interval / self._last_interval if self._last_interval else 0.0
        vectors = np.empty((*pair.shape, 2), np.float32)
        usable = 1 / _WIDEST_PACE <= pace <= _WIDEST_PACE
        run(track.next_steps(pair, vectors, pace if usable else None), track.threads)

        fields = Fields(track, pair.valid)
        self._track, self._repeats = track, 0.0
        self._last_interval = 0.0 if fields.cut else interval
        return Flow.deferred(vectors, fields)


def _repeated(pair: FramePair) -> bool:
    sparse = np.s_[::16]  # nearly every pair differs here already
    return np.array_equal(pair.first[sparse], pair.second[sparse]) and np.array_equal(*pair[:2])
