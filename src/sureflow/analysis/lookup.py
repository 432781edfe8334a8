"""Read planes at places that a flow points to. A place outside reads the nearest edge."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import LANES, Lanes, cast, clamp, gather, join, lane_numbers, where
from sureflow.imaging.planes import WIDE, Planes

# Offsets to the upper left pixel and on to the row below, and the fractions across and down.
Between: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]


@inline
def lane_places(x: int) -> Lanes:
    """The x of each lane in the vector that starts at `x`, as float32."""
    return cast(join(lane_numbers(), lane_numbers() + LANES) + x, np.float32)


@inline
def within(planes: Planes, x: Lanes, y: Lanes) -> Lanes:
    return (x > -0.5) & (y > -0.5) & (x < planes.width - 0.5) & (y < planes.values.shape[1] - 0.5)


@inline
def nearest(planes: Planes, x: Lanes, y: Lanes) -> Lanes:
    """The offsets of the nearest pixels, for `gather`."""
    return between(planes, x + 0.5, y + 0.5)[0]


@inline
def between(planes: Planes, x: Lanes, y: Lanes) -> Between:
    """Where `interpolated` is to read, in any planes of this shape."""
    _, height, pitch = planes.values.shape
    x, y = clamp(x, 0, planes.width - 1), clamp(y, 0, height - 1)
    column, row = cast(x, np.int32), cast(y, np.int32)
    below = where(row < height - 1, row * 0 + pitch, 0)
    return (
        row * pitch + column + WIDE,
        below,
        x - cast(column, np.float32),
        y - cast(row, np.float32),
    )


@inline
def interpolated(planes: Planes, k: int, place: Between) -> Lanes:
    """Bilinear. The planes' margins must be filled."""
    at, below, across, down = place
    upper, lower = _mixed(planes, k, at, across), _mixed(planes, k, at + below, across)
    return upper + (lower - upper) * down


@inline
def _mixed(planes: Planes, k: int, at: Lanes, across: Lanes) -> Lanes:
    left = gather(planes.values, (k, 0, 0), at)
    return left + (gather(planes.values, (k, 0, 1), at) - left) * across
