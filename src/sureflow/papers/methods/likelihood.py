"""How likely each displacement is at one pixel or over one region (Zelek's sections 3 to 5)."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, special

from sureflow.errors import InputError
from sureflow.flow import Bools
from sureflow.options import whole_number
from sureflow.papers.methods.constraints import derivatives
from sureflow.papers.methods.distributions import TEMPERATURE, classify, flat_variance
from sureflow.papers.methods.matching import match, new_matcher, noise_level
from sureflow.papers.methods.options import Search, require_real
from sureflow.papers.methods.stage import Stage, single_stage

Doubles: TypeAlias = NDArray[np.float64]
Kind: TypeAlias = Literal["peak", "aperture", "blank wall"]
Model: TypeAlias = Literal["residual", "sum-difference", "constraint-line", "bowtie"]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A distribution over a square lattice of displacements."""

    displacements: Doubles
    """(n, n, 2): (u, v) in px. u grows along each row, and v down each column."""
    log_probabilities: Doubles
    """(n, n), up to a constant."""
    kind: Kind
    """Whether the frames pin down both axes, one or neither, whatever the model and the prior."""

    @property
    def probabilities(self) -> Doubles:
        """(n, n), with a sum of 1."""
        probabilities: Doubles = special.softmax(self.log_probabilities)
        return probabilities

    @property
    def maximum(self) -> Doubles:
        """The most likely (u, v); the slowest, among equals."""
        equals = self.displacements[self.log_probabilities == self.log_probabilities.max()]
        slowest: Doubles = equals[np.linalg.norm(equals, axis=1).argmin()]
        return slowest

    @property
    def expectation(self) -> Doubles:
        """The mean (u, v)."""
        return np.tensordot(self.probabilities, self.displacements)

    @property
    def covariance(self) -> Doubles:
        """(2, 2) in px², about the expectation."""
        offsets = self.displacements - self.expectation
        return np.tensordot(self.probabilities, offsets[..., None] * offsets[..., None, :])

    def with_slow_prior(self, sigma: float) -> Self:
        """The posterior (eq. 4) under a Gaussian prior about rest, of deviation `sigma` px."""
        require_real("sigma", sigma, 1e-6)
        prior = -np.sum(self.displacements**2, axis=-1) / (2 * sigma**2)
        return replace(self, log_probabilities=self.log_probabilities + prior)

    def __repr__(self) -> str:
        return "<Likelihood: {}, maximum ({:g}, {:g}), expectation ({:.2f}, {:.2f})>".format(
            self.kind, *self.maximum, *self.expectation
        )


def likelihood(
    first: ArrayLike,
    second: ArrayLike,
    at: ArrayLike,
    *,
    model: Model = "residual",
    patch: int = 5,
    radius: int = 3,
    subdivisions: int = 1,
    noise: float | None = None,
    mask: ArrayLike | None = None,
) -> Likelihood:
    """Weigh every displacement of one patch or region from `first` to `second`.

    Parameters
    ----------
    first, second, mask : arrays
        As for `estimate`.
    at : (x, y), or bool (H, W) array
        The centre of a patch, or the pixels of a region that moves as one.
    model : {"residual", "sum-difference", "constraint-line", "bowtie"}
        The exponential of the sum of absolute differences; Zelek's own form, one less that sum's
        share of the greatest possible; his eq. 7; his eq. 8. The last two hold to about a pixel.
    patch : int
        Side of the patch in px; odd.
    radius : int
        The longest displacement along each axis, in px.
    subdivisions : int
        Displacements to each pixel.
    noise : float, optional
        The difference that a right match leaves at a pixel, with the frames stretched to the range
        0 to 255. By default it is estimated from them.
    """
    search = Search(patch=patch, radius=radius)
    whole_number("subdivisions", subdivisions, 1, 16)
    patch, radius, subdivisions = search.patch, search.radius, int(subdivisions)
    if model not in get_args(Model):
        raise InputError(f"model must be one of {get_args(Model)}, not {model!r}")
    stage = single_stage(first, second, mask)
    region = _region(at, stage.seen, patch)
    noise = _noise(stage, search) if noise is None else noise
    require_real("noise", noise, 1e-6)

    steps = np.linspace(-radius, radius, 2 * radius * subdivisions + 1)
    lattice = np.stack(np.meshgrid(steps, steps), axis=-1)
    residuals = _residuals(stage, region, lattice)
    logs = -residuals * region.sum() / (TEMPERATURE * (residuals.min() + noise))
    (uu, uv), (_, vv) = Likelihood(lattice, logs, "peak").covariance
    kind = get_args(Kind)[classify(uu, uv, vv, flat_variance(radius))]
    if model == "sum-difference":
        logs = np.log(np.maximum(1 - residuals / 255, 1e-300))
    elif model != "residual":
        lines = derivatives(stage).inside[:, region].astype(np.float64)
        motions = np.dstack([lattice, np.ones(logs.shape)])
        misfits = np.sum(motions @ (lines @ lines.T) * motions, axis=-1)  # Σ (Ix u + Iy v + It)²
        if model == "bowtie":
            misfits /= np.sum(motions**2, axis=-1)  # eq. 8
        logs = -misfits / (2 * noise**2)  # eq. 7
    return Likelihood(lattice, logs, kind)


def _region(at: ArrayLike, seen: Bools, patch: int) -> Bools:
    """The usable pixels of a region, or of the patch around (x, y)."""
    given, (height, width) = np.asarray(at), seen.shape
    if given.shape == (2,) and given.dtype.kind in "iu":
        x, y = given.tolist()
        if not (0 <= x < width and 0 <= y < height):
            raise InputError(f"the point ({x}, {y}) is outside the {width}x{height} frame")
        rows, columns = np.ogrid[:height, :width]
        given = (abs(columns - x) <= patch // 2) & (abs(rows - y) <= patch // 2)
    if given.shape != seen.shape or given.dtype != bool:
        raise InputError(
            f"at must be (x, y) in whole pixels, or a bool array of shape {seen.shape}"
        )
    region: Bools = given & seen
    if not region.any():
        raise InputError("the region has no usable pixel")
    return region


def _noise(stage: Stage, search: Search) -> float:
    matcher = new_matcher(stage.frames, search.patch, search.radius, False, stage.threads)
    return noise_level(matcher, match(matcher), stage.seen_around(search.patch))


def _residuals(stage: Stage, region: Bools, lattice: Doubles) -> Doubles:
    """Eq. 3 for each displacement, divided by the number of pixels."""
    places, ours = np.argwhere(region), stage.frames[0][region]

    def residual(shift: Doubles) -> float:
        ends = (places + shift[::-1]).T
        theirs = ndimage.map_coordinates(stage.frames[1], ends, float, order=1, mode="nearest")
        return float(np.abs(theirs - ours).mean())

    return np.apply_along_axis(residual, -1, lattice)
