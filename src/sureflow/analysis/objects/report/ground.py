"""Places on flat ground, in metres, from their pixels."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from sureflow.errors import InputError
from sureflow.flow import Doubles

_IN_LINE = 0.01  # a triangle's area, over the square of the points' spread


class Ground:
    """The plane that objects stand on, as a fixed camera sees it.

    Parameters
    ----------
    pixels : (4, 2) array
        The x and y of four points of the ground in the frame. No three may lie on a line.
    metres : (4, 2) array
        The same points on a map, in the same order.

    Examples
    --------
    >>> lane = Ground([(40, 0), (60, 0), (100, 80), (0, 80)], [(0, 20), (3, 20), (3, 0), (0, 0)])
    >>> lane.locate([50, 40]).round(2).tolist()
    [1.5, 3.33]
    """

    def __init__(self, pixels: ArrayLike, metres: ArrayLike) -> None:
        seen, mapped = _corners(pixels, "pixels"), _corners(metres, "metres")
        self.matrix: Doubles = _basis(mapped) @ np.linalg.inv(_basis(seen))
        """3x3: from (x, y, 1) in the frame to the map."""
        if (self.matrix[2] @ seen <= 0).any():
            raise InputError(
                "the ground's points must be in the same order in pixels and in metres"
            )

    def locate(self, points: ArrayLike) -> Doubles:
        """The (..., 2) metres of (..., 2) pixels; NaN at or above the horizon."""
        pixels = np.asarray(points, float)
        if pixels.shape[-1:] != (2,):
            raise InputError(f"points must have shape (..., 2), not {pixels.shape}")
        mapped = pixels @ self.matrix[:, :2].T + self.matrix[:, 2]
        metres: Doubles = mapped[..., :2] / np.where(mapped[..., 2:] > 0, mapped[..., 2:], np.nan)
        return metres


def finite_rows(given: ArrayLike, columns: int, wanted: str) -> Doubles:
    """An (N, `columns`) array of finite numbers, or an error that says what is `wanted`."""
    try:
        rows = np.array(given, float)
        rows = rows.reshape(len(rows), columns)
    except (TypeError, ValueError):
        raise InputError(wanted) from None
    if not np.isfinite(rows).all():
        raise InputError(wanted)
    return rows


def _corners(given: ArrayLike, name: str) -> Doubles:
    """(3, 4): four checked points as homogeneous columns."""
    wanted = f"the ground's {name} must be four points, each a finite x and y"
    if len(points := finite_rows(given, 2, wanted)) != 4:
        raise InputError(wanted)
    # A long, narrow lane is as good as a square.
    offsets = (points - points.mean(axis=0)) @ np.linalg.svd(points - points.mean(axis=0))[2].T
    spread = offsets.std(axis=0)
    flat = spread[1] <= 1e-3 * spread[0] or any(
        abs(np.linalg.det([b - a, c - a])) < _IN_LINE
        for a, b, c in combinations(offsets / spread, 3)
    )
    if flat:
        raise InputError(f"three of the ground's points lie on a line, in {name}")
    return np.vstack([points.T, np.ones(4)])


def _basis(corners: Doubles) -> Doubles:
    """The homography from the standard projective basis to four points."""
    basis: Doubles = corners[:, :3] * np.linalg.solve(corners[:, :3], corners[:, 3])
    return basis
