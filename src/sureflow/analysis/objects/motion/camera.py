"""The camera's motion: none, or the homography that most of the textured scenery follows."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow.analysis.camera import homography_flow
from sureflow.analysis.fitting import OUTLIER, robust_fit
from sureflow.analysis.objects.cells import CELL, MIDDLE, quantile
from sureflow.analysis.samples import Samples, is_lost
from sureflow.flow import Bools, Doubles, Floats

LEAST_SPEED = 0.1  # px a frame, which no flow is trusted to tell from rest

_SAMPLES = 700
_STILL = 0.08  # px a frame, under which a camera counts as fixed
_CLEARLY_STILL = 0.6  # of the textured samples; then there is no need for a fit
_PRECISION = 0.2  # px: of a cell's flow, if its mismatch were as large as its texture
_VAGUE = 0.3  # of the best cells' trust, under which a cell has no say
_ZONES = 6  # along each side of the view
_WIDELY = 0.3  # of the zones in use: enough to fit a homography, and too many for an object
_JOLT = 0.7  # of its motion, by which a camera may change on less evidence than that
_LEAST_FREE = 0.25  # of the view; with less, the objects may be the real scenery


class Camera(NamedTuple):
    """How the view moved between two frames."""

    matrix: Doubles
    """From this frame back to the last."""
    scatter: float
    """px by which the scenery's vectors stray from it."""
    speed: float
    """px: the median length of the scenery's vectors; 0 for a fixed camera."""

    @property
    def fixed(self) -> bool:
        return not self.speed

    @property
    def least_speed(self) -> float:
        """px a frame, which the flow can tell from the scenery's."""
        return max(3 * self.scatter, LEAST_SPEED)

    @property
    def forward(self) -> Doubles:
        """The matrix from the last frame to this one."""
        inverse = self.matrix if self.fixed else np.linalg.pinv(self.matrix)
        forward: Doubles = inverse / inverse[2, 2]
        return forward

    def vectors(self, shape: tuple[int, int]) -> Floats:
        """(2, rows, columns): its flow at the cells."""
        rows, columns = (np.arange(side) * CELL + MIDDLE for side in shape)
        vectors = homography_flow(self.matrix, columns, rows)
        vectors[~np.isfinite(vectors)] = 0  # on the plane's horizon
        return vectors


class Lattice(NamedTuple):
    """Cells that are spread evenly over the view."""

    rows: NDArray[np.intp]
    columns: NDArray[np.intp]
    shape: tuple[int, ...]
    """Of the whole grid."""

    def only(self, chosen: Bools) -> Lattice:
        return Lattice(self.rows[chosen], self.columns[chosen], self.shape)

    def sparse(self) -> Lattice:
        """Enough for a median."""
        return Lattice(self.rows[::3], self.columns[::3], self.shape)

    def points(self) -> Doubles:
        """(N, 2): x and y in px."""
        points: Doubles = np.column_stack([self.columns, self.rows]).astype(float) * CELL + MIDDLE
        return points

    def read(self, planes: NDArray[Any]) -> NDArray[Any]:
        """(..., N) from (..., rows, columns)."""
        return planes[..., self.rows, self.columns]


def scenery_lattice(seen: Bools, taken: Bools) -> Lattice:
    """Cells that are `seen` and not `taken` by objects; few in the middle, where a subject is."""
    step = max(math.isqrt(int(np.count_nonzero(seen)) // _SAMPLES), 1)
    shown = seen[step // 2 :: step, step // 2 :: step]
    free = shown & ~taken[step // 2 :: step, step // 2 :: step]
    if np.count_nonzero(free) < _LEAST_FREE * np.count_nonzero(shown):
        free = shown.copy()
    top, left = free.shape[0] // 5, free.shape[1] // 5
    middle = free[top : free.shape[0] - top, left : free.shape[1] - left]
    middle[1::2] = middle[:, 1::2] = False
    rows, columns = np.nonzero(free)
    return Lattice(rows * step + step // 2, columns * step + step // 2, seen.shape)


def fixed_camera(vectors: Floats, vagueness: Floats) -> Camera | None:
    """The camera, if it clearly stands still. `vagueness` is mismatch over texture."""
    speeds = np.hypot(*vectors)[_sharp(vagueness)]
    if np.count_nonzero(speeds < _STILL) < _CLEARLY_STILL * len(speeds):
        return None
    return _at_rest(speeds)


def fit_camera(
    lattice: Lattice, vectors: Floats, vagueness: Floats, before: Camera | None, crowded: bool
) -> Camera | None:
    """The camera from the (2, N) flow at a lattice; None if the flow is lost.

    On a blank road the best fit may be to a car. So the fit must hold in more parts of the view
    than rest does, and in a good many unless it goes on as the camera went `before`. If objects
    have `crowded` a fixed camera's view, any sign of rest will do.
    """
    sharp, widely = _sharp(vagueness), _WIDELY * _zones(lattice)
    lattice, vectors = lattice.only(sharp), vectors[:, sharp]
    deviation, speeds = _PRECISION * vagueness[sharp].astype(float), np.hypot(*vectors)
    covariance = deviation[:, None, None] ** 2 * np.eye(2)
    samples = Samples(lattice.points(), vectors.T.astype(float), covariance, CELL)
    fit = robust_fit(samples, "homography" if _zones(lattice) > widely else "translation")
    resting = speeds < np.maximum(OUTLIER * deviation, _STILL)
    at_rest = _at_rest(speeds[resting])
    if fit is None or quantile(speeds[fit.inliers], 0.6) < _STILL:
        return at_rest
    zones, still = _zones(lattice.only(fit.inliers)), _zones(lattice.only(resting))
    if zones < still or (crowded and still and before and before.fixed):
        return at_rest
    typical = np.median(samples.vectors[fit.inliers], axis=0)
    if is_lost(fit.scatter, typical):
        return None if zones > widely else at_rest
    speed = quantile(speeds[fit.inliers], 0.5)
    camera = Camera(fit.model.matrix(fit.parameters), fit.scatter, speed)
    place = samples.points[fit.inliers].mean(axis=0)
    expected = homography_flow(before.matrix, *place[:, None]).ravel() if before else np.zeros(2)
    goes_on = math.dist(typical, expected) < _JOLT * math.hypot(*expected)
    return camera if zones > widely or goes_on else at_rest


def _sharp(vagueness: Floats) -> Bools:
    """The cells that are not far vaguer than the best. Compression can pin a blank sky."""
    trust = 1 / (1 + vagueness**2)
    sharp: Bools = trust > _VAGUE * quantile(trust, 0.85)
    return sharp


def _at_rest(speeds: Floats) -> Camera:
    return Camera(np.eye(3), quantile(speeds, 0.5), 0.0)


def _zones(lattice: Lattice) -> int:
    """How many of the view's zones hold some of these cells."""
    rows, columns = lattice.shape
    zones = lattice.rows * _ZONES // rows * _ZONES + lattice.columns * _ZONES // columns
    return int(np.count_nonzero(np.bincount(zones)))
