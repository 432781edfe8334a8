"""The mean velocity of labelled regions."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from sureflow.analysis.fitting import Errors, mean_fit, model_for
from sureflow.analysis.lines import crossing, interior
from sureflow.analysis.samples import Doubles, Window, sample
from sureflow.errors import InputError
from sureflow.flow import Bools, Flow, FlowLike, as_flow
from sureflow.frames import FramePair, as_pair
from sureflow.options import positive

_SAMPLES, _LINES = 2500, 20_000
_PASSES = 6
_LEAST_PLANE = 400  # px; a smaller region is taken to move as one
_SHARED = 0.25  # of a pixel's variance: the bias that a whole region may have in common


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

    Returns
    -------
    list of Measurement
        In order of label. The velocity is NaN across a scene cut or without a valid vector.
    """
    flow = as_flow(flow)
    sides = np.broadcast_to(1.0 if pixel_size is None else pixel_size, 2).tolist()
    gains: Doubles = np.array([positive("pixel_size", side) for side in sides], float)
    gains /= positive("interval", interval) or 1.0
    names, numbers = _numbered(np.ones(flow.shape, bool) if labels is None else labels, flow.shape)
    pair = None if frames is None else as_pair(*frames)
    if pair and pair.shape != flow.shape:
        raise InputError(f"the flow is for frames of shape {flow.shape}, not {pair.shape}")
    valid = flow.valid if pair is None or pair.valid is None else flow.valid & pair.valid
    measurements = []
    for number, window in enumerate(ndimage.find_objects(numbers), 1):
        region, velocity = (numbers[window] == number) & valid[window], Velocity()
        if not flow.cut and (found := _mean_vector(flow, pair, region, window)):
            vector, (covariance, freedom) = found
            errors = Errors(covariance * np.outer(gains, gains), freedom)
            velocity = as_velocity(vector * gains, errors)
        measurements.append(Measurement(names[number - 1], int(region.sum()), velocity))
    return measurements


def as_velocity(vector: Doubles, errors: Errors) -> Velocity:
    """A vector with its 2x2 errors, as a velocity."""
    u, v = vector.tolist()
    heading = math.atan2(v, u)
    axes = np.array([[1, 0], [0, 1], [math.cos(heading), math.sin(heading)]])
    margins = Errors(axes @ errors.covariance @ axes.T, errors.freedom).margin()
    return Velocity(u, v, math.hypot(u, v), *margins.tolist())


def _mean_vector(
    flow: Flow, pair: FramePair | None, region: Bools, window: Window
) -> tuple[Doubles, Errors] | None:
    """A plane's value at the centroid, which is the mean however unevenly the weights lie."""
    samples = sample(flow, _SAMPLES, region, window)
    plane = model_for(samples, "affine") if region.sum() >= _LEAST_PLANE else None
    if (model := plane or model_for(samples, "translation")) is None:
        return None
    y, x = ndimage.center_of_mass(region)
    model = model._replace(centre=np.array([x + window[1].start, y + window[0].start]))
    if pair:
        return crossing(pair, sample(flow, _LINES, interior(region), window), model, _PASSES)
    fit = mean_fit(samples, model)
    covariance, freedom = fit.errors()
    shared = _SHARED * np.median(samples.covariance, axis=0)
    return fit.parameters[:2], Errors(covariance[:2, :2] + shared, freedom)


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
