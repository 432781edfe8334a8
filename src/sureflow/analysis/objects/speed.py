"""An object's velocity, from the constraint lines of its interior.

Flow is smoothed across an outline, so its mean over a small object reads low. The lines are
measured afresh, starting from the flow, and use no pixel outside the object.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from sureflow.analysis.camera import homography_flow
from sureflow.analysis.fitting import FINEST, Errors, correlated_errors
from sureflow.analysis.regions import Velocity, as_velocity
from sureflow.analysis.samples import Doubles, Samples, Window, sample
from sureflow.flow import Bools, Flow
from sureflow.frames import FramePair

_SAMPLES = 300
_RIM = 2  # px
_LEAST_PIXELS = 9  # of an interior
_PASSES = 3
_MARGIN = 5  # px, for the corrections and the spline
_PATCH = 2.0  # px over which lines share their errors
_FLOW_SHARING = 400  # px over which the flow does


def interior_velocity(
    pair: FramePair, back: Flow, matrix: Doubles, window: Window, shape: Bools
) -> Velocity:
    """Of the pixels `shape` in `window` of the first frame, less the camera's `matrix`.

    `pair` and `back` lead from this frame to the last.
    """
    samples = sample(back, _SAMPLES, _interior(shape), window)
    ends = samples.points + samples.vectors
    samples = samples.only(((ends >= 0) & (ends <= np.array(back.shape[::-1]) - 1)).all(axis=1))
    if samples.count < _LEAST_PIXELS:
        return Velocity()
    (u, v), (covariance, freedom) = _crossing(pair, samples)
    x, y = samples.points.mean(axis=0)
    own = homography_flow(matrix, [x], [y]).ravel() - (u, v)
    return as_velocity(own, Errors(covariance + FINEST**2 * np.eye(2), freedom))


def _interior(shape: Bools) -> Bools:
    for _ in range(_RIM):
        inner = np.zeros_like(shape)
        rows = shape[:-2] & shape[1:-1] & shape[2:]
        inner[1:-1, 1:-1] = rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]
        if np.count_nonzero(inner) < _LEAST_PIXELS:
            break
        shape = inner
    return shape


def _crossing(pair: FramePair, samples: Samples) -> tuple[Doubles, Errors]:
    """Where the lines cross, weighed robustly. The flow fills in what they leave open."""
    x, y = samples.points.astype(int).T
    right, down = np.minimum(x + 1, pair.shape[1] - 1), np.minimum(y + 1, pair.shape[0] - 1)
    rows, columns = [y, y, y, down, abs(y - 1)], [x, right, abs(x - 1), x, x]
    here, *around = _grey(pair.first[rows, columns])
    slopes = np.column_stack([around[0] - around[1], around[2] - around[3]]) / 2

    ends = samples.points + samples.vectors
    left, top = corner = np.maximum(ends.min(axis=0).astype(int) - _MARGIN, 0)
    far_x, far_y = ends.max(axis=0).astype(int) + _MARGIN + 1
    spline = ndimage.spline_filter(_grey(pair.second[top:far_y, left:far_x]), mode="mirror")

    vectors, crossing = samples.vectors, np.median(samples.vectors, axis=0)
    spread = samples.variance + np.median(((vectors - crossing) ** 2).sum(axis=1)) + FINEST**2
    doubt = np.sqrt(spread * max(_FLOW_SHARING / samples.step**2, 1))[:, None]
    prior = np.eye(2) / doubt[..., None]
    correction = np.zeros(2)
    for _ in range(_PASSES):
        places = (ends + correction - corner).T[::-1]
        change = ndimage.map_coordinates(spline, places, prefilter=False, mode="mirror") - here
        change -= np.median(change)  # of lighting
        scale = 3 * np.median(np.abs(change)) + 1e-3 * np.abs(slopes).max() + 1e-30
        roots = 2 / np.sqrt(scale**2 + change**2)  # of Cauchy weights
        lines = slopes * roots[:, None]
        information = lines.T @ lines + np.eye(2) * (doubt**-2).sum()
        correction -= np.linalg.solve(
            information, lines.T @ (change * roots) + correction * (doubt**-2).sum()
        )
    # Each line passes through its own pixel's vector, which differs if the object turns or bends.
    offsets = ((vectors + correction) * lines).sum(axis=1)
    jacobian = np.concatenate([lines[:, None], prior], axis=1)
    moments = lines.T @ offsets + ((vectors + correction) / doubt**2).sum(axis=0)
    crossing = np.linalg.solve(information, moments)
    misses = offsets - lines @ crossing - change * roots
    residuals = np.column_stack([misses, (vectors + correction - crossing) / doubt])
    return crossing, correlated_errors(jacobian, residuals, samples, _PATCH)


def _grey(colours: NDArray[Any]) -> Doubles:
    grey: Doubles = colours[..., :3] @ np.ones(min(colours.shape[-1], 3))
    return grey
