"""The mean velocity of labelled regions."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from sureflow.analysis.fitting import Errors, mean_fit
from sureflow.analysis.samples import Doubles, Samples, positive, sample
from sureflow.errors import InputError
from sureflow.flow import FlowLike, as_flow

_SAMPLES = 2500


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
    pixel_size: float | tuple[float, float] | None = None,
    interval: float | None = None,
) -> list[Measurement]:
    """The mean velocity of each region, with an interval that allows for correlated errors.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
    labels : (H, W) array of whole numbers or booleans, optional
        A number for each region on the first frame's grid, and 0 outside them. By default the
        whole view is region 1.
    pixel_size : float or (width, height), optional
        Of a pixel, in any unit of length. Without it, lengths are in px.
    interval : float, optional
        From the first frame to the second, in any unit of time. Without it, times are in frames.

    Returns
    -------
    list of Measurement
        In order of label. The velocity is NaN across a scene cut or without a valid vector.
    """
    flow = as_flow(flow)
    sides = (pixel_size, pixel_size) if np.ndim(pixel_size) == 0 else pixel_size
    gains = np.array([positive("pixel_size", side) or 1.0 for side in np.reshape(sides, 2)])
    gains /= positive("interval", interval) or 1.0
    names, numbers = _numbered(np.ones(flow.shape, bool) if labels is None else labels, flow.shape)
    measurements = []
    for number, window in enumerate(ndimage.find_objects(numbers), 1):
        region = (numbers[window] == number) & flow.valid[window]
        samples = sample(flow, _SAMPLES, region, window)
        velocity = Velocity() if flow.cut else _mean_velocity(samples, gains)
        measurements.append(Measurement(names[number - 1], int(region.sum()), velocity))
    return measurements


def as_velocity(vector: Doubles, errors: Errors) -> Velocity:
    """A vector with its 2x2 errors, as a velocity."""
    u, v = vector.tolist()
    heading = math.atan2(v, u)
    axes = np.array([[1, 0], [0, 1], [math.cos(heading), math.sin(heading)]])
    margins = Errors(axes @ errors.covariance @ axes.T, errors.freedom).margin()
    return Velocity(u, v, math.hypot(u, v), *margins.tolist())


def _mean_velocity(samples: Samples, gains: Doubles) -> Velocity:
    # A plane's value at the centroid is the mean, however unevenly the weights lie.
    if (fit := mean_fit(samples, "affine") or mean_fit(samples, "translation")) is None:
        return Velocity()
    covariance, freedom = fit.errors()
    errors = Errors(covariance[:2, :2] * np.outer(gains, gains), freedom)
    return as_velocity(fit.parameters[:2] * gains, errors)


def _numbered(labels: ArrayLike, shape: tuple[int, int]) -> tuple[list[int], NDArray[np.intp]]:
    """The labels in use, and an image of their places in that list, from 1."""
    array = np.asarray(labels)
    if array.shape != shape:
        raise InputError(f"the labels must have the flow's shape {shape}, not {array.shape}")
    names = np.unique(array)
    if names.dtype.kind not in "biuf" or not np.isfinite(names).all() or (names % 1).any():
        raise InputError("the labels must be whole numbers, with 0 outside the regions")
    names = names[names != 0]
    return [int(name) for name in names], np.where(array, np.searchsorted(names, array) + 1, 0)
