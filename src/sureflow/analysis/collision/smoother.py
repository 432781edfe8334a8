"""Steady the time to collision from frame to frame, without lagging.

An average of past times would always be late. This Kalman filter follows their inverse, the growth
g, which at a constant closing speed rises by g² in each unit of time. A second state learns how
fast the closing speed itself rises, as when the thing ahead brakes.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from sureflow.analysis.collision.approach import Approach
from sureflow.analysis.collision.closeup import Box
from sureflow.analysis.collision.rates import LIKELY, SURE
from sureflow.options import positive

# Of the closing speed, for each step: how fast it may rise at first, and how fast that changes.
_FIRST_RISE, _JERK = 0.03, 0.012
_SHARED = 0.6  # of a reading's deviation: what the readings have in common, and so stays
_LONGEST_GAP = 3  # readings that are not approaching, after which the obstacle is forgotten


class ApproachSmoother:
    """Joins the results of `time_to_collision` through a clip.

    A reading that is surely sooner than expected is taken at once. One that is surely later, or
    that finds no obstacle, has to come twice.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget the obstacle, as after a scene cut."""
        self._last: Approach | None = None
        self._state, self._covariance = np.zeros(2), np.zeros((2, 2))
        self._readings = self._missed = 0

    def update(self, approach: Approach, interval: float | None = None) -> Approach:
        """The approach with its times smoothed. `interval` is as for `time_to_collision`."""
        step = positive("interval", interval) or 1.0
        if self._last is None or self._missed > _LONGEST_GAP or not self._predict(step):
            self.reset()
        rate, deviation = (each / step for each in _reading(approach))
        surprise = (rate - self._state[0]) / math.sqrt(deviation**2 + self._covariance[0, 0] or 1)
        same = self._last is not None and _overlap(self._last.box, approach.box)
        if approach.state == "approaching" and same and abs(surprise) < SURE:
            deviation *= (
                self._state[0] / rate
            )  # or else the readings that are late would count more
            self._correct(rate, deviation)
            return self._smoothed(approach, deviation, step).timed(interval)
        later = approach.state != "unknown" and not surprise > -SURE
        if later and self._last and self._readings > 1 and not self._missed:
            self._missed = 1
            held = replace(approach, state="approaching", box=self._last.box)
            return self._smoothed(held, _reading(self._last)[1] / step, step).timed(interval)
        if approach.state == "approaching":
            self._start(approach, rate, deviation, step)
        else:
            self._missed += 1
        return approach.timed(interval)

    def _start(self, approach: Approach, rate: float, deviation: float, step: float) -> None:
        self._last, self._readings, self._missed = approach, 1, 0
        self._state = np.array([rate, 0])
        self._covariance = np.diag([deviation, _FIRST_RISE / step]) ** 2

    def _predict(self, step: float) -> bool:
        """Move on in time. False if the obstacle should have arrived, or stopped coming."""
        rate, rise = self._state
        if not (rate * step < 1 and rise * step > -1):
            return False
        nearer, faster = 1 / (1 - rate * step), 1 + rise * step
        change = np.array([[nearer**2 * faster, rate * nearer * step], [0, 1]])
        jerk = _JERK * np.array([rate, 1 / step])
        self._state = np.array([rate * nearer * faster, rise])
        self._covariance = change @ self._covariance @ change.T + np.outer(jerk, jerk)
        return True

    def _correct(self, rate: float, deviation: float) -> None:
        gain = self._covariance[0] / (self._covariance[0, 0] + deviation**2)
        self._state = self._state + gain * (rate - self._state[0])
        self._covariance = self._covariance - np.outer(gain, self._covariance[0])
        self._readings, self._missed = self._readings + 1, 0

    def _smoothed(self, approach: Approach, deviation: float, step: float) -> Approach:
        rate = float(self._state[0]) * step
        variance = (1 - _SHARED**2) * self._covariance[0, 0] + (_SHARED * deviation) ** 2
        margin = LIKELY * math.sqrt(variance) * step
        ends = 1 / (rate + margin), 1 / (rate - margin) if rate > margin else math.inf
        self._last = replace(approach, frames=1 / rate, frames_range=ends)
        return self._last


def _reading(approach: Approach) -> tuple[float, float]:
    """The growth for each frame, and its deviation."""
    return 1 / approach.frames, (1 / approach.frames_range[0] - 1 / approach.frames) / LIKELY


def _overlap(one: Box | None, other: Box | None) -> bool:
    if one is None or other is None:
        return False
    return all(one[k] < other[k] + other[k + 2] and other[k] < one[k] + one[k + 2] for k in (0, 1))
