"""One vector for a whole region, where the constraint lines of its interior cross.

A flow is smoothed across outlines, and drawn towards rest where the light is dim, so its mean over
a region reads low. The lines are measured afresh in the frames, starting from the flow.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, band_rows, bands_of, run
from sureflow.analysis.fitting import Errors, Model, correlated_errors
from sureflow.analysis.samples import Doubles, Samples
from sureflow.flow import Bools
from sureflow.frames import FramePair

LEAST_LINES = 9

_RIM = 2  # px of a region that its surroundings blur into
_BLUR = 0.9  # px: enough that noise looks the same at any fraction of a pixel, and draws to none
_TAPS = 8
_PATCH = math.sqrt(2 * math.pi) * _BLUR  # px over which blurred noise is shared
_SETTLED = 0.02  # px
_EXACTNESS = 0.002  # px: what the blur's cut tails leave
_BAND = 256  # points


def interior(region: Bools) -> Bools:
    """A region less its rim, or as much of the rim as it can spare."""
    for _ in range(_RIM):
        inner = np.zeros_like(region)
        rows = region[:-2] & region[1:-1] & region[2:]
        inner[1:-1, 1:-1] = rows[:, :-2] & rows[:, 1:-1] & rows[:, 2:]
        if np.count_nonzero(inner) < LEAST_LINES:
            break
        region = inner
    return region


def crossing(
    pair: FramePair, samples: Samples, model: Model, passes: int
) -> tuple[Doubles, Errors] | None:
    """The model's vector at its centre, and the errors; None if the frames show too little.

    Each of the `passes` is a step of Newton's method. They end early once the vector has settled.
    """
    ends, last = samples.points + samples.vectors, np.array(pair.shape[::-1]) - 1 - _RIM
    inside = (np.minimum(samples.points, ends) >= _RIM) & (np.maximum(samples.points, ends) <= last)
    samples = samples.only(inside[:, 0] & inside[:, 1])
    if samples.count < LEAST_LINES:
        return None
    design, vectors = model.design(samples), samples.vectors
    ours = _read(pair.first, samples.points)
    for _ in range(passes):
        theirs = _read(pair.second, samples.points + vectors)
        change = _relit(ours[:, 0], theirs[:, 0])
        scale = np.abs(change).mean() + _EXACTNESS * np.abs(ours[:, 1:]).mean()
        if not scale > 0:
            return None
        roots = 1 / np.sqrt(scale**2 + (change / 3) ** 2)  # of Cauchy weights
        one, other = (each[:, 1:] * roots[:, None] for each in (ours, theirs))
        slopes = (one + other) / 2
        lines, noise = (np.einsum("ni,nip->np", s, design) for s in (slopes, (one - other) / 2))
        # Noise in the slopes would pass for texture and damp every step, so its share is taken out.
        apparent = lines.T @ lines
        inverse = _floored_inverse(apparent - noise.T @ noise, apparent)
        step = np.clip(inverse @ (lines.T @ (change * roots)), -1, 1)
        vectors = vectors - design @ step
        if np.abs(step).max() < _SETTLED:
            break
    # Each line passes through its own pixel's vector, which differs if the region bends.
    offsets = (slopes * vectors).sum(axis=1)
    parameters, _, rank, _ = np.linalg.lstsq(lines, offsets, rcond=1e-5)
    if rank < len(parameters):
        return None
    misses = offsets - lines @ (parameters - step) - change * roots
    covariance, freedom = correlated_errors(lines[:, None], misses[:, None], samples, _PATCH)
    gain = (inverse @ apparent)[:2]
    return parameters[:2], Errors(gain @ covariance @ gain.T + _EXACTNESS**2 * np.eye(2), freedom)


def _relit(ours: Doubles, theirs: Doubles) -> Doubles:
    """The change in grey that no gain and offset, such as bleaching gives, explains."""
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    change, level = theirs - ours, theirs + ours
    rest: Doubles = change - level * (level @ change) / (level @ level or 1)
    return rest


def _floored_inverse(information: Doubles, apparent: Doubles) -> Doubles:
    """Where noise is all that there is, the information may come out as zero or less."""
    values, axes = np.linalg.eigh(information)
    floors = 0.02 * (axes * (apparent @ axes)).sum(axis=0) + 1e-9
    inverse: Doubles = axes / np.maximum(values, floors) @ axes.T
    return inverse


def _read(image: NDArray[Any], points: Doubles) -> Doubles:
    """(N, 3): the blurred grey at each point, and its x and y slopes."""
    readings = np.empty((len(points), 3))
    run([(_read_blurred, image, np.ascontiguousarray(points), np.empty((4, _TAPS)), readings)], 1)
    return readings


@kernel
def _read_blurred(
    crew: Crew, image: NDArray[Any], points: Doubles, taps: Doubles, readings: Doubles
) -> None:
    """For one thread, since `taps` is scratch space."""
    height, width, channels = image.shape
    green, blue = min(1, channels - 1), min(2, channels - 1)
    for band in bands_of(crew, len(points), _BAND):
        for k in band_rows(band, len(points), _BAND):
            left = _fill_taps(points[k, 0], taps[0], taps[1])
            top = _fill_taps(points[k, 1], taps[2], taps[3])
            grey = across = down = 0.0
            for row in range(_TAPS):
                y, mean, slope = min(max(top + row, 0), height - 1), 0.0, 0.0
                for column in range(_TAPS):
                    x = min(max(left + column, 0), width - 1)
                    value = 0.0 + image[y, x, 0] + image[y, x, green] + image[y, x, blue]
                    mean, slope = mean + taps[0, column] * value, slope + taps[1, column] * value
                grey, across = grey + taps[2, row] * mean, across + taps[2, row] * slope
                down += taps[3, row] * mean
            readings[k, 0], readings[k, 1], readings[k, 2] = grey, across, down


@inline
def _fill_taps(place: float, means: Doubles, slopes: Doubles) -> int:
    """A Gaussian that sums to 1 and its derivative, which sums to 0. Returns their first pixel."""
    first, total, moment = math.floor(place) - _TAPS // 2 + 1, 0.0, 0.0
    for k in range(_TAPS):
        means[k] = math.exp(-0.5 * ((first + k - place) / _BLUR) ** 2)
        total, moment = total + means[k], moment + k * means[k]
    for k in range(_TAPS):
        means[k] /= total
        slopes[k] = means[k] * (k - moment / total) / _BLUR**2
    return first
