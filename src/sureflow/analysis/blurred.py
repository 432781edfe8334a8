"""Read a frame's grey and its slopes between the pixels, through a slight blur."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import LANES, Lanes, cast, full, gather, lane_numbers, load
from sureflow.analysis.algebra import total
from sureflow.flow import Doubles

BLUR = 0.9  # px: enough that noise looks the same at any fraction of a pixel, and draws to none
REACH = LANES // 2  # px that are read to each side

_PHASES = 64  # fractions of a pixel


def _taps() -> Doubles:
    """For each phase, a Gaussian that sums to 1 and its derivative, which sums to 0."""
    offsets = np.arange(1 - REACH, REACH + 1) - np.linspace(0, 1, _PHASES + 1)[:, None]
    means = np.exp(-0.5 * (offsets / BLUR) ** 2)
    means /= means.sum(axis=1, keepdims=True)
    slopes = means * (offsets - (means * offsets).sum(axis=1, keepdims=True)) / BLUR**2
    return np.stack([means, slopes], axis=1)


TAPS = _taps()


@inline
def read_blurred(
    image: NDArray[Any], taps: Doubles, x: float, y: float
) -> tuple[float, float, float]:
    """The grey of an (H, W, channels) image, and its x and y slopes. `taps` is `TAPS`.

    A place that is within `REACH` of the edge is moved inwards.
    """
    height, width, channels = image.shape
    x, y = min(max(x, REACH - 1), width - REACH - 1), min(max(y, REACH - 1), height - REACH - 1)
    left, top = int(x) - REACH + 1, int(y) - REACH + 1
    (across, across_slope), (down, down_slope) = _weights(taps, x), _weights(taps, y)
    means = slopes = full(0, np.float64)
    for row in range(LANES):
        if channels == 1:  # a constant step lets the compiler read the row at once
            grey = cast(gather(image, (top + row, left, 0), lane_numbers()), np.float64)
        else:
            grey = full(0, np.float64)
            for channel in range(3):
                run = gather(image, (top + row, left, channel), lane_numbers() * channels)
                grey += cast(run, np.float64)
        means, slopes = means + grey * down[row], slopes + grey * down_slope[row]
    return total(means * across), total(means * across_slope), total(slopes * across)


@inline
def _weights(taps: Doubles, place: float) -> tuple[Lanes, Lanes]:
    phase = (place - math.floor(place)) * _PHASES
    k = int(phase)
    means, slopes, share = load(taps, (k, 0, 0)), load(taps, (k, 1, 0)), phase - k
    return (
        means + (load(taps, (k + 1, 0, 0)) - means) * share,
        slopes + (load(taps, (k + 1, 1, 0)) - slopes) * share,
    )
