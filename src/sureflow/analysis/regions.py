"""The mean velocity of labelled regions."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from sureflow._runtime.threads import thread_count
from sureflow.analysis.fitting import Errors
from sureflow.analysis.groups import Groups, grouped, tiled
from sureflow.analysis.lines import Means
from sureflow.analysis.means import Evidence, depths, in_units, mean_vectors, pixel_sides
from sureflow.analysis.samples import Indices
from sureflow.errors import InputError
from sureflow.flow import Doubles, Flow, FlowLike, as_flow

_LINES = 12_000  # of a region, at most


@dataclass(frozen=True)
class Velocity:
    """A velocity, right and down, with half the width of each 90% interval. NaN if unknown."""

    u: float = math.nan
    v: float = math.nan
    speed: float = math.nan
    u_margin: float = math.nan
    v_margin: float = math.nan
    speed_margin: float = math.nan


@dataclass(frozen=True)
class Measurement:
    """One region of one flow."""

    label: int
    pixels: int
    """How many of its pixels have a valid vector."""
    velocity: Velocity


def measure_regions(
    flow: FlowLike,
    labels: ArrayLike | None = None,
    *,
    frames: tuple[ArrayLike, ArrayLike] | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    interval: float | None = None,
    threads: int | None = None,
) -> list[Measurement]:
    """The mean velocity of each region, with an interval that allows for correlated errors.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
    labels : (H, W) array of whole numbers or booleans, optional
        A number for each region on the first frame's grid, and 0 outside them. By default the
        whole view is region 1.
    frames : (first, second), optional
        Give them if you have them: each region is then measured again in the frames, which removes
        the flow's pull towards rest in dim light. Without them, the interval has to allow for it.
    pixel_size : float or (width, height), optional
        Of a pixel, in any unit of length. Without it, lengths are in px.
    interval : float, optional
        From the first frame to the second, in any unit of time. Without it, times are in frames.
    threads : int, optional
        The most threads to use; all cores by default.

    Returns
    -------
    list of Measurement
        In order of label. The velocity is NaN across a scene cut, for a repeated frame, and where
        the flow is lost or not valid. If a region holds two motions, its margins span both.
    """
    flow = as_flow(flow)
    return Regions(labels, flow.shape).measure(flow, frames, pixel_size, interval, threads)


class Regions:
    """Labels, made ready for all the flows of a clip."""

    def __init__(self, labels: ArrayLike | None, shape: tuple[int, int]) -> None:
        self._numbers: Indices | None = None
        self._depths: Indices | None = None
        if labels is None:
            self._names, self._areas = [1], np.array([math.prod(shape)])
            self._groups = tiled(shape, shape, _LINES)
        else:
            self._names, self._numbers = _numbered(labels, shape)
            self._areas = np.bincount(self._numbers.ravel())[1:]
            self._groups = _lattices(self._numbers, self._areas)
            self._depths = depths(self._numbers, self._groups)

    def measure(
        self,
        flow: Flow,
        frames: tuple[ArrayLike, ArrayLike] | None,
        pixel_size: float | tuple[float, float] | None,
        interval: float | None,
        threads: int | None,
    ) -> list[Measurement]:
        """As `measure_regions`."""
        evidence, areas = Evidence.of(flow, frames), self._areas
        if evidence.valid is not None:
            numbers = evidence.valid if self._numbers is None else self._numbers * evidence.valid
            areas = np.bincount(numbers.ravel(), minlength=len(areas) + 1)[1:]
        threads = min(thread_count(threads, math.prod(flow.shape)), max(len(areas), 1))
        means = mean_vectors(evidence, self._groups, self._depths, threads)
        velocities = _velocities(in_units(means, pixel_sides(pixel_size), interval))
        return list(map(Measurement, self._names, areas.tolist(), velocities))


def as_velocity(vector: Doubles, errors: Errors) -> Velocity:
    """A vector with its 2x2 errors, as a velocity."""
    return _velocities(Means(vector[None], errors.covariance[None], np.array([errors.freedom])))[0]


def _velocities(means: Means) -> list[Velocity]:
    (u, v), (xx, xy, _, yy) = means.vectors.T, means.covariance.reshape(-1, 4).T
    speed, heading = np.hypot(u, v), np.arctan2(v, u)
    variance = xx * np.cos(heading) ** 2 + xy * np.sin(2 * heading) + yy * np.sin(heading) ** 2
    # Squares of the 90% bounds, in deviations, of an error along a line and of one in the plane.
    line, plane = stdtrit(means.freedom, 0.95) ** 2, means.freedom * (10 ** (2 / means.freedom) - 1)
    # Near rest, an error in any direction adds to the speed.
    at_rest = plane * variance / np.maximum(speed**2, plane * variance + 1e-300)
    margins = np.sqrt([line * xx, line * yy, (line + (plane - line) * at_rest) * variance])
    return [Velocity(*row) for row in np.vstack([u, v, speed, margins]).T.tolist()]


def _lattices(numbers: Indices, areas: Indices) -> Groups:
    y, x = np.nonzero(numbers)
    group, steps = numbers[y, x] - 1, np.ceil(np.sqrt(areas / _LINES)).astype(np.intp)
    centres = np.column_stack([np.bincount(group, each) / areas for each in (x, y)])
    kept = np.flatnonzero((x % steps[group] == 0) & (y % steps[group] == 0))
    return grouped(x[kept], y[kept], group[kept], steps, centres)[0]


def _numbered(labels: ArrayLike, shape: tuple[int, int]) -> tuple[list[int], Indices]:
    """The labels in use, and an image of their places in that list, from 1."""
    array = np.asarray(labels)
    if array.shape != shape:
        raise InputError(f"the labels must have the flow's shape {shape}, not {array.shape}")
    names = np.unique(array)
    if names.dtype.kind not in "biuf" or not np.isfinite(names).all() or (names % 1).any():
        raise InputError("the labels must be whole numbers, with 0 outside the regions")
    names = names[names != 0]
    return [int(name) for name in names], np.where(array, np.searchsorted(names, array) + 1, 0)
