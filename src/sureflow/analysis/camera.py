"""The motion that the camera gives to the whole view."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sureflow.analysis.fitting import OUTLIER, PARAMETERS, Fit, ModelName, robust_fit
from sureflow.analysis.overlays import Overlays, find_overlays
from sureflow.analysis.samples import Doubles, as_region, is_lost, sample
from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, Flow, FlowLike, as_flow

_SAMPLES = 4000
_LEAST_SUPPORT = 0.02  # of the scene; in lost flow, fewer vectors than that agree by chance


@dataclass(frozen=True, eq=False)
class CameraMotion:
    """The result of `camera_motion`."""

    matrix: Doubles
    """3x3: takes (x, y, 1) in the first frame to the second. NaN if the motion is unknown."""
    sigma: float
    """px: the root-mean-square error of the fitted motion over the view. Large on a blank wall."""
    scatter: float
    """px: how far the background's vectors stray from the fit, along each axis."""
    flow: Flow = field(repr=False)
    overlays: Overlays = field(repr=False)

    @cached_property
    def vectors(self) -> Floats:
        """float32 (H, W, 2): the flow that the camera alone would cause."""
        return dense_flow(self.matrix, self.flow.shape)

    @cached_property
    def residual(self) -> Flow:
        """The flow less the camera's part, with the flow's other fields."""
        return Flow(self.flow.vectors - self.vectors, **self.flow.fields())

    @cached_property
    def inliers(self) -> Bools:
        """bool (H, W): the scene's pixels that are seen to move with the camera."""
        sigma = np.float32(0) if self.flow.sigma is None else self.flow.sigma
        variance = self.scatter**2 + sigma**2 / 2
        near: Bools = (self.residual.vectors**2).sum(axis=-1) < OUTLIER**2 * variance
        near &= self.residual.valid & ~is_lost(sigma, self.flow.vectors)
        scene = self.overlays.scene(self.flow.shape)
        return near if scene is None else near & scene


def camera_motion(
    flow: FlowLike, model: ModelName = "homography", region: ArrayLike | None = None
) -> CameraMotion:
    """Fit the motion that most of the view shares, whatever moves in front of it.

    Black bars and burnt-in overlays are left out.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
        Its covariance, if it has one, weighs the vectors.
    model : {"translation", "rigid", "similarity", "affine", "homography"}
    region : (H, W) bool array, optional
        Fit only here. Needed if something that moves fills over half of the view.

    Returns
    -------
    CameraMotion
        With NaN for a matrix across a scene cut, if the flow is lost, or if too little is valid.
    """
    if model not in PARAMETERS:
        raise InputError(f"unknown model {model!r}; choose from {', '.join(PARAMETERS)}")
    flow = as_flow(flow)
    area, overlays = as_region(region, flow.shape), find_overlays(flow)
    if area is not None:  # what keeps its place there may be the very background that is meant
        overlays = overlays._replace(cells=np.zeros_like(overlays.cells))
        area = area[overlays.picture]
    samples = sample(flow, _SAMPLES, area, overlays.picture)
    samples = samples.only(~overlays.cover(samples.points))
    fit = None if flow.cut else robust_fit(samples.only(~samples.lost()), model)
    if fit is None or not _is_supported(fit, samples.count):
        return CameraMotion(np.full((3, 3), np.nan), np.inf, np.inf, flow, overlays)
    design, matrix = fit.model.design(samples), fit.model.matrix(fit.parameters)
    sigma = float(np.sqrt(np.sum(design @ fit.errors().covariance * design) / samples.count))
    return CameraMotion(matrix / matrix[2, 2], sigma, fit.scatter, flow, overlays)


def _is_supported(fit: Fit, count: int) -> bool:
    """Whether enough of `count` vectors agree, and closely enough to have been matches."""
    agreeing = fit.samples.vectors[fit.inliers]
    if len(agreeing) < _LEAST_SUPPORT * count:
        return False
    return not is_lost(fit.scatter, np.median(abs(agreeing), axis=0))


def dense_flow(matrix: Doubles, shape: tuple[int, ...]) -> Floats:
    """(H, W, 2): the flow that a homography gives to every pixel."""
    u, v = homography_flow(matrix, np.arange(shape[1]), np.arange(shape[0]))
    return np.dstack([u, v])


def homography_flow(matrix: Doubles, columns: ArrayLike, rows: ArrayLike) -> Floats:
    """(2, rows, columns): the u and v that a homography gives to a lattice of points."""
    x, y = np.asarray(columns, np.float32), np.asarray(rows, np.float32)[:, None]
    # Less the identity, so that float32 holds a small motion of a far pixel exactly enough.
    change = (matrix / matrix[2, 2] - np.eye(3)).tolist()
    across, down, depth = (a * x + (b * y + c) for a, b, c in change)
    depth[depth == -1] = np.nan  # on the horizon
    vectors: Floats = np.array([across - x * depth, down - y * depth]) / (1 + depth)
    return vectors
