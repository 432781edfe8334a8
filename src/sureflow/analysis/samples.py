"""A flow thinned to a lattice of points, which is all that a fit needs."""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, Flow

Doubles: TypeAlias = NDArray[np.float64]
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

    def found(self) -> Samples:
        """Those whose match was not lost."""
        return self.only(~is_lost(np.sqrt(2 * self.variance), self.vectors))

    def only(self, chosen: Bools | NDArray[np.intp]) -> Samples:
        return Samples(
            self.points[chosen], self.vectors[chosen], self.covariance[chosen], self.step
        )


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
    """Whether each vector is too unsure to be called a match."""
    lost: Bools = np.asarray(sigma) > _VAGUEST + np.hypot(vectors[..., 0], vectors[..., 1]) / 4
    return lost


def round_covariance(sigma: Floats) -> Floats:
    """What stands in for the covariance of a flow that has only its sigma."""
    covariance = np.zeros((*sigma.shape, 2, 2), np.float32)
    covariance[..., 0, 0] = covariance[..., 1, 1] = sigma**2 / 2
    return covariance


def as_region(region: ArrayLike | None, shape: tuple[int, int]) -> Bools | None:
    """Check a mask that selects part of a flow."""
    if region is None:
        return None
    array = np.asarray(region)
    if array.shape != shape or array.dtype.kind not in "biu":
        raise InputError(
            f"the region must be a mask of the flow's shape {shape}, "
            f"not {array.dtype} of shape {array.shape}"
        )
    return array.astype(bool)
