"""Split a camera's motion into its heading and its rotation, with or without a focal length."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sureflow._runtime.simd import LANES
from sureflow._runtime.threads import run
from sureflow.analysis.collision.descent import (
    CURVATURE,
    FIXED,
    HEADING,
    NOISE,
    PARAMETERS,
    ROLL,
    ROWS,
    SHIFT,
    U,
    V,
    X,
    Y,
    descend,
    steadied,
)
from sureflow.analysis.collision.rates import LIKELY
from sureflow.analysis.fitting import FINEST, OUTLIER
from sureflow.analysis.samples import Samples
from sureflow.flow import Doubles, Floats

_JUDGES, _SAMPLES = 160, 768  # that choose among the starts, and that refine the best
_STEPS = 6
_PATCH = 20.0  # px over which vectors share their errors
_LEAST_NOISE = 0.04  # px; with less, the weights would be so uneven as to stall the descent
_FREE = 1.0  # the precision of what may change
_GUESSED = 20.0  # the precision of a guess at the curvature
_GAIN = 0.3  # bits for each sample that a pan or tilt must save, to be believed without a lens
_ASTRAY = 0.05  # of the samples, at most, in a scene that is one plane
_TURNING = 4.0  # most vectors are this close to the rotation's, in units of the noise: it is all
# Straight ahead, 35 degrees to four sides, and 80 degrees round half a turn.
_STARTS = np.array([0, *0.63 * 1j ** np.arange(4), *1.7 * 1j ** (np.arange(4) / 2)])


class Egomotion(NamedTuple):
    """How the camera moved, in the terms of `descent`."""

    motion: Doubles
    variances: Doubles
    """Of the heading."""

    def focus(self) -> tuple[Doubles, Doubles]:
        """The focus of expansion, and its deviation along each axis."""
        heading = self.motion[:SHIFT]
        forward = 1 - heading @ heading / 4 or 1e-12
        slopes = np.eye(2) / forward + np.outer(heading, heading) / (2 * forward**2)
        return heading / forward, np.sqrt(slopes**2 @ self.variances)

    def rotation(self) -> Doubles:
        """Radians about the right, down and forward axes."""
        across, down, roll, curvature = self.motion[SHIFT:].tolist()
        half = np.array([down * curvature**0.5, -across * curvature**0.5, -roll]) / 2
        length = math.hypot(*half) + 1e-12
        return np.asarray(half * (2 * math.atan(length) / length))


def fit_egomotion(
    samples: Samples, focal_length: float, calibrated: bool, rotation: Doubles | None
) -> Egomotion:
    """From at least one sample, in px from the principal point of a camera with no distortion.

    Unless `calibrated`, the `focal_length` is only a first guess. A `rotation` is taken as given.
    """
    fit = _Fitter(samples, focal_length)
    still = np.array([0, 0, 0, 0, 0, 1.0])
    turning = np.array([FIXED, FIXED, _FREE, _FREE, _FREE, FIXED if calibrated else _FREE])
    travelling = np.array([_FREE, _FREE, FIXED, FIXED, FIXED, FIXED])
    # In travel, depth can pass for curvature, so the guess counts for more.
    free = np.array([*[_FREE] * CURVATURE, FIXED if calibrated else _GUESSED])
    if rotation is not None:
        length = math.hypot(*rotation) + 1e-12
        down, across, roll = rotation * (2 * math.tan(length / 2) / length)
        still[SHIFT:CURVATURE] = -across, down, -roll
        return fit.search([still], travelling).found

    turn = fit.refine(fit.trial(still[None].copy(), turning, parts=2), turning, parts=2).found
    both = fit.search([still, turn.motion], free)
    if fit.leftover(turn.motion) < _TURNING * fit.scatter(both):
        return fit.search([turn.motion], travelling).found
    if calibrated:
        return fit.allowing_for_twin(both)
    travelling[ROLL] = _FREE  # a wall that fills the view looks the same with a pan as without
    straight = fit.search([still], travelling)
    return (straight if straight.cost < both.cost + _GAIN else both).found


class _Solution(NamedTuple):
    found: Egomotion
    cost: float
    residuals: Floats
    """Each in the range -1 to 1, once weighted."""


class _Fitter:
    """Runs `descend` from many starts on a few samples, and from the best on more."""

    def __init__(self, samples: Samples, focal_length: float) -> None:
        table = np.empty((ROWS, samples.count), np.float32)
        table[X : Y + 1], table[U : V + 1] = samples.points.T, samples.vectors.T
        table[NOISE] = (samples.variance / 4 + _LEAST_NOISE**2) / focal_length
        table /= focal_length
        self._few, self._many = (_spread_over(table, most) for most in (_JUDGES, _SAMPLES))
        self._sharing = max((_PATCH / samples.step) ** 2 * self._many.shape[1] / samples.count, 1)
        self._terms = np.empty((PARAMETERS + 1, 2 * self._many.shape[1]), np.float32)
        self._finest = FINEST / focal_length
        # A wide start lets the descent pass over what moves otherwise.
        usual = float(_median(self._few[U] ** 2 + self._few[V] ** 2))
        self._slacks = np.append(usual * 0.2 ** np.arange(1, _STEPS), 0)

    def search(self, turns: list[Doubles], priors: Doubles) -> _Solution:
        motions = np.repeat(turns, len(_STARTS), axis=0)
        starts = np.tile(_STARTS, len(turns))
        motions[:, HEADING], motions[:, HEADING + 1] = starts.real, starts.imag
        return self.refine(self.trial(motions, priors), priors)

    def trial(self, motions: Doubles, priors: Doubles, parts: int = 1) -> Doubles:
        costs, _ = self._descend(self._few, motions, priors, self._slacks, parts)
        best: Doubles = motions[np.fmin(costs, np.inf).argmin()]
        return best

    def refine(self, motion: Doubles, priors: Doubles, parts: int = 1) -> _Solution:
        costs, system = self._descend(self._many, motion[None], priors, np.zeros(_STEPS), parts)
        residuals = self._terms[PARAMETERS, : self._many.shape[1]].copy()
        # Weighted as they are, residuals of Cauchy noise have a mean square of a half.
        level = 4 * float(residuals @ residuals) / len(residuals)
        found = Egomotion(motion, abs(system.diagonal()[:SHIFT]) * level * self._sharing)
        return _Solution(found, costs[0], residuals)

    def leftover(self, motion: Doubles) -> float:
        """The median length of the vectors, once the rotation is undone."""
        x, y, u, v, _ = self._many
        to_x, to_y = steadied(motion, x + u, y + v)
        return math.sqrt(_median((to_x - x) ** 2 + (to_y - y) ** 2))

    def scatter(self, solution: _Solution) -> float:
        """The median misfit across the lines from the focus."""
        squares = solution.residuals**2
        misfits = self._many[NOISE] * squares / np.maximum(1 - squares, 1e-6)
        return max(math.sqrt(_median(misfits)), self._finest / 2)

    def allowing_for_twin(self, solution: _Solution) -> Egomotion:
        """If the scene is one plane, a heading along its normal would give the very same flow."""
        (motion, variances), (x, y, u, v, noise) = solution.found, self._few.astype(float)
        to_x, to_y = steadied(motion, x + u, y + v)
        east, south = motion[:SHIFT]
        forward, rays = 1 - (east**2 + south**2) / 4, np.column_stack([x, y, np.ones_like(x)])
        design = np.vstack(
            [rays * (to_x * forward - east)[:, None], rays * (to_y * forward - south)[:, None]]
        )
        vectors = np.concatenate([to_x - x, to_y - y])
        normal = np.linalg.lstsq(design, vectors)[0]
        bounds = OUTLIER**2 * (np.tile(noise, 2) + self.scatter(solution) ** 2)
        if np.mean((vectors - design @ normal) ** 2 > bounds) > _ASTRAY:
            return solution.found
        twin = 2 * normal[:2] / (normal[2] + math.copysign(math.hypot(*normal), normal[2]) or 1)
        return Egomotion(motion, np.maximum(variances, ((twin - motion[:SHIFT]) / LIKELY) ** 2))

    def _descend(
        self, samples: Floats, motions: Doubles, priors: Doubles, slacks: Doubles, parts: int
    ) -> tuple[Doubles, Doubles]:
        costs, system = np.empty(len(motions)), np.empty((PARAMETERS, PARAMETERS + 1))
        run([(descend, samples, motions, priors, slacks, parts, self._terms, system, costs)], 1)
        return costs, system


def _spread_over(table: Floats, most: int) -> Floats:
    """At most so many columns, in whole lanes. The golden ratio keeps them off any lattice."""
    count = min(most, -(-table.shape[1] // LANES) * LANES)
    places = (np.arange(count) + np.arange(count) * 0.618034 % 1) * (table.shape[1] / count)
    chosen: Floats = table.take(places.astype(np.intp), axis=1)
    return chosen


def _median(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
