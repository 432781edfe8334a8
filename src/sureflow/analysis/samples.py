"""A flow thinned to a lattice of points, which is all that a fit needs."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, Flow

Doubles: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Window: TypeAlias = tuple[slice, slice]

_VAGUEST = 3.0  # px of sigma: beyond it a slow vector is a guess, however smooth its neighbours


class Samples(NamedTuple):
    """Vectors at N points that lie `step` px apart."""

    points: Doubles
    """(N, 2): x and y."""
    vectors: Doubles
    covariance: Doubles
    """(N, 2, 2); zero if the flow has none."""
    step: int

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.points)

    @property
    def variance(self) -> Doubles:
        """(N,): the mean of the two axes' variances."""
        return (self.covariance[:, 0, 0] + self.covariance[:, 1, 1]) / 2

    def lost(self) -> Bools:
        return is_lost(np.sqrt(2 * self.variance), self.vectors)

    def only(self, chosen: Bools | NDArray[np.intp]) -> Samples:
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        points, vectors, covariance = (each.take(places, axis=0) for each in self[:3])
        return Samples(points, vectors, covariance, self.step)


def sample(flow: Flow, most: int, region: Bools | None = None, at: Window | None = None) -> Samples:
    """About `most` valid vectors of the window `at`, and within it only of `region`."""
    rows, columns = at or (slice(0, flow.shape[0]), slice(0, flow.shape[1]))
    used = flow.valid[rows, columns] if region is None else flow.valid[rows, columns] & region
    step = max(math.ceil(math.sqrt(np.count_nonzero(used) / most)), 1)
    top, left = ((length - 1) % step // 2 for length in used.shape)  # centres the lattice
    y, x = np.nonzero(used[top::step, left::step])
    y, x = y * step + top + rows.start, x * step + left + columns.start
    return sample_at(flow, x, y, step)


def sample_at(flow: Flow, x: NDArray[np.intp], y: NDArray[np.intp], step: int) -> Samples:
    """The vectors of some pixels, valid or not."""
    points = np.column_stack([x, y]).astype(float)
    covariance = flow.covariance_at(points)
    covariance = np.zeros((len(y), 2, 2), np.float32) if covariance is None else covariance
    vectors = flow.vectors.reshape(-1, 2).take(y * flow.shape[1] + x, axis=0)
    return Samples(points, vectors.astype(float), covariance.astype(float), step)


def is_lost(sigma: ArrayLike, vectors: NDArray[np.floating]) -> Bools:
    """Whether each vector is too unsure to be called a match, as it is with a sigma of NaN."""
    u, v = np.moveaxis(vectors, -1, 0).astype(float)
    found: Bools = np.asarray(sigma) <= _VAGUEST + np.sqrt(u * u + v * v) / 4
    return ~found


def round_covariance(sigma: Floats) -> Floats:
    """What stands in for the covariance of a flow that has only its sigma."""
    covariance = np.zeros((*sigma.shape, 2, 2), np.float32)
    covariance[..., 0, 0] = covariance[..., 1, 1] = sigma**2 / 2
    return covariance


def as_region(region: ArrayLike | None, shape: tuple[int, int]) -> Bools | None:
    """Check a mask or a box that selects part of a flow, and give it as a mask."""
    if region is None:
        return None
    array = np.asarray(region)
    if array.shape == (4,) and array.dtype.kind in "iuf":
        return _box_mask(array, shape)
    if array.shape != shape or array.dtype.kind not in "biu":
        raise InputError(
            f"the region must be a box (x, y, width, height) or a mask of shape {shape}, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array.astype(bool, copy=False)


def _box_mask(box: NDArray[np.number], shape: tuple[int, int]) -> Bools:
    x, y, width, height = np.rint(box).tolist()
    if not (0 <= x < x + width <= shape[1] and 0 <= y < y + height <= shape[0]):
        raise InputError(f"the region is empty or leaves the {shape[1]}x{shape[0]} frames")
    inside = np.zeros(shape, bool)
    inside[int(y) : int(y + height), int(x) : int(x + width)] = True
    return inside
