"""Split a camera's motion through a rigid scene into its heading and its rotation.

Once the rotation is undone, every vector points away from the focus of expansion, whatever the
depth. So the fit minimises each vector's part across that line (Bruss and Horn, 1983).
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from sureflow.analysis.fitting import FINEST, OUTLIER, Errors, correlated_errors
from sureflow.analysis.samples import Doubles, Samples

_HEADINGS = 150  # that are tried, over half a sphere
_JUDGES = 300  # samples that score them


class Lens(NamedTuple):
    """A pinhole camera, in px. Its axes are right, down and forward."""

    focal_length: float
    centre: Doubles

    def rays(self, points: Doubles) -> Doubles:
        return np.column_stack([(points - self.centre) / self.focal_length, np.ones(len(points))])

    def turned(self, points: Doubles, rotation: Doubles) -> Doubles:
        """Where points seen after a rotation, in radians about each axis, would be without it."""
        rays = self.rays(points) @ Rotation.from_rotvec(rotation).as_matrix().T
        moved: Doubles = rays[:, :2] / rays[:, 2:] * self.focal_length + self.centre
        return moved

    def steadied(self, samples: Samples, rotation: Doubles) -> Samples:
        """The samples as they would be had the camera not turned."""
        ends = self.turned(samples.points + samples.vectors, rotation)
        return samples._replace(vectors=ends - samples.points)


class Heading(NamedTuple):
    """The focus of expansion in px, half the width of its 90% intervals, and the rotation."""

    focus: Doubles
    margin: Doubles
    rotation: Doubles


def fit_heading(samples: Samples, lens: Lens, axes: list[int]) -> Heading:
    """The heading, and the rotation about the listed `axes`; the camera turned about no other."""
    rays, free = lens.rays(samples.points), np.eye(3)[axes]
    direction, turn, scatter = _rough_heading(samples, lens, free)
    sideways = np.linalg.svd(direction[None])[2][1:]  # two unit vectors at right angles to it
    spread = samples.covariance + scatter**2 * np.eye(2)

    def misfit(parameters: Doubles) -> Doubles:
        across = _across(rays, direction + parameters[:2] @ sideways)
        vectors = lens.steadied(samples, parameters[2:] @ free).vectors
        deviations = np.sqrt(np.einsum("ni,nij,nj->n", across, spread, across) + 1e-18)
        return np.asarray((across * vectors).sum(axis=1) / deviations)

    found = least_squares(misfit, np.r_[0, 0, turn], loss="cauchy", x_scale="jac", max_nfev=15)
    roots = 1 / np.sqrt(1 + found.fun**2)  # of the Cauchy loss's weights
    jacobian = np.column_stack(
        [misfit(found.x + 1e-7 * step) - found.fun for step in np.eye(len(found.x))]
    )
    covariance, freedom = correlated_errors(
        (jacobian * roots[:, None] / 1e-7)[:, None], (found.fun * roots)[:, None], samples
    )
    direction = direction + found.x[:2] @ sideways
    focus = direction[:2] / direction[2]
    slopes = (sideways[:, :2] - sideways[:, 2:] * focus).T * lens.focal_length / direction[2]
    margin = Errors(slopes @ covariance[:2, :2] @ slopes.T, freedom).margin()
    if len(axes) == 3:
        steady = lens.steadied(samples, found.x[2:]).only(abs(found.fun) < OUTLIER)
        if (normal := _normal_if_flat(steady, lens, direction, scatter)) is not None:
            margin += abs(normal[:2] / (normal[2] or 1e-12) - focus) * lens.focal_length
    return Heading(focus * lens.focal_length + lens.centre, margin, found.x[2:] @ free)


def _rough_heading(samples: Samples, lens: Lens, free: Doubles) -> tuple[Doubles, Doubles, float]:
    """The best of many headings, its rotation, and the median misfit in px.

    For a given heading, a small rotation is a linear fit.
    """
    few = samples.only(np.random.default_rng(0).permutation(samples.count)[:_JUDGES])
    forward = np.sqrt(1 - np.arange(_HEADINGS) / _HEADINGS)  # densest straight ahead
    around, out = np.arange(_HEADINGS) * math.pi * (3 - math.sqrt(5)), np.sqrt(1 - forward**2)
    directions = np.column_stack([out * np.cos(around), out * np.sin(around), forward])
    across = _across(lens.rays(few.points), directions[:, None])
    across /= np.linalg.norm(across, axis=-1, keepdims=True) + 1e-12
    effects = [(few.points - lens.turned(few.points, 1e-6 * axis)) / 1e-6 for axis in free]
    design = np.einsum("hni,kni->hnk", across, np.reshape(effects, (-1, few.count, 2)))
    target, noise = (across * few.vectors).sum(axis=-1), few.variance + FINEST**2
    misfits = np.zeros_like(target)
    for _ in range(6):
        weighted = (design / (noise + misfits**2)[..., None]).transpose(0, 2, 1)
        normal = weighted @ design + 1e-9 * np.eye(len(free))
        turns = np.linalg.solve(normal, weighted @ target[..., None])
        misfits = target - (design @ turns)[..., 0]
    best = np.log(noise + misfits**2).sum(axis=1).argmin()
    return directions[best], turns[best, :, 0], max(float(np.median(abs(misfits[best]))), FINEST)


def _normal_if_flat(
    steady: Samples, lens: Lens, direction: Doubles, scatter: float
) -> Doubles | None:
    """If the scene is one plane, heading along its normal would give the very same flow."""
    ends = lens.rays(steady.points + steady.vectors)
    design = _outward(ends, direction)[..., None] * lens.rays(steady.points)[:, None]
    normal = np.linalg.lstsq(design.reshape(-1, 3), steady.vectors.ravel())[0].astype(float)
    squares = ((steady.vectors - design @ normal) ** 2).mean(axis=1)
    astray = squares > OUTLIER**2 * (steady.variance + scatter**2)
    return normal if astray.sum() <= 0.05 * steady.count else None


def _outward(rays: Doubles, direction: Doubles) -> Doubles:
    """Along the line from the focus to each point, even for a focus at infinity."""
    return rays[:, :2] * direction[..., 2:] - direction[..., :2]


def _across(rays: Doubles, direction: Doubles) -> Doubles:
    return _outward(rays, direction)[..., ::-1] * (-1, 1)
