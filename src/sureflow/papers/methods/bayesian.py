"""Propagate likelihoods in the two steps that Zelek proposes but leaves open (section 5)."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, band_rows, bands_of, run
from sureflow.flow import Floats
from sureflow.imaging.filters import filled_from_nearby, reseal
from sureflow.imaging.level import Bytes
from sureflow.imaging.planes import BAND, Planes
from sureflow.papers.methods.distributions import (
    Gaussian,
    flat_variance,
    least_variance,
    local_distributions,
    write_moments,
)
from sureflow.papers.methods.gradient_test import APERTURE, BLANK_WALL, PEAK
from sureflow.papers.methods.laplace import OPEN, bridge_rows
from sureflow.papers.methods.options import Bayesian
from sureflow.papers.methods.stage import Estimate, Stage

_LATTICE = 1 / 12  # px²: the variance of rounding to whole pixels
_WIDEN = 3.0  # on the covariance, for the gross errors that a window of displacements cannot see


def bayesian(stage: Stage, options: Bayesian) -> Estimate:
    """Find the likelihoods, carry the peaks to the edges, and then both over blank walls."""
    moments, kinds = local_distributions(stage, options)
    _solve_apertures(stage, moments, kinds, flat_variance(options.radius))
    # A wall moves with what encloses it. Where it is open, nothing tells it from zero flow.
    gaps = (kinds == BLANK_WALL) * np.int32(OPEN)
    covariance = np.empty((*kinds.shape, 2, 2), np.float32)
    steps = [
        (bridge_rows, moments.inside, gaps),
        (bridge_rows, moments.inside.transpose(0, 2, 1), gaps.T),
        (_covariances, moments.inside, covariance),
        (reseal, moments),
    ]
    run(steps, stage.threads)
    return Estimate(Planes(moments.values[:2], moments.width), covariance=covariance)


def _solve_apertures(stage: Stage, moments: Planes, kinds: Bytes, flat: float) -> None:
    """Cross each ridge with the mixture of the peaks nearby or, with no peak, the prior."""
    if (kinds == PEAK).any():
        nearby = filled_from_nearby(moments, kinds == PEAK, stage.threads)
    else:
        u, v = stage.prior.values
        nearby = Planes(np.stack([u, v, u * u + flat, u * v, v * v + flat]), moments.width)
    run([(_cross_ridges, moments.inside, nearby.inside, kinds)], stage.threads)


@kernel
def _cross_ridges(crew: Crew, moments: Floats, nearby: Floats, kinds: Bytes) -> None:
    """Multiply each ridge, taken as endless, by the distribution of the peaks nearby (eq. 5)."""
    height, width = kinds.shape
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in range(width):
                if kinds[y, x] == APERTURE:
                    write_moments(
                        moments, y, x, _crossed(_read(moments, y, x), _read(nearby, y, x))
                    )


@inline
def _crossed(ridge: Gaussian, peaks: Gaussian) -> Gaussian:
    """A Kalman update of `peaks` by the one component that the ridge measures."""
    ridge_u, ridge_v, uu, uv, vv = ridge
    width = least_variance(uu, uv, vv)
    nx, ny = (uv, width - uu) if uu > vv else (width - vv, uv)  # across the ridge, not of length 1
    u, v, uu, uv, vv = peaks
    along_u, along_v = uu * nx + uv * ny, uv * nx + vv * ny
    gain = 1 / (nx * along_u + ny * along_v + width * (nx * nx + ny * ny) + 1e-12)
    step = gain * (nx * (ridge_u - u) + ny * (ridge_v - v))
    return (
        u + along_u * step,
        v + along_v * step,
        uu - gain * along_u * along_u - _LATTICE,
        uv - gain * along_u * along_v,
        vv - gain * along_v * along_v - _LATTICE,
    )


@kernel
def _covariances(crew: Crew, moments: Floats, covariance: Floats) -> None:
    height, width = covariance.shape[:2]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for x in range(width):
                _, _, uu, uv, vv = _read(moments, y, x)
                covariance[y, x, 0, 0], covariance[y, x, 1, 1] = uu * _WIDEN, vv * _WIDEN
                covariance[y, x, 0, 1] = covariance[y, x, 1, 0] = uv * _WIDEN


@inline
def _read(moments: Floats, y: int, x: int) -> Gaussian:
    """The covariance is widened by the lattice's, and by what float32 moments can have lost."""
    u, v = np.float64(moments[0, y, x]), np.float64(moments[1, y, x])
    uu, uv, vv = moments[2, y, x], moments[3, y, x], moments[4, y, x]
    least = _LATTICE + 2e-6 * (uu + vv)
    return u, v, uu - u * u + least, uv - u * v, vv - v * v + least
