"""The settings of each method.

Defaults are the papers' where they give one, except `levels`. Grey levels are those of the frames
after they have been stretched to the range 0 to 255.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import numpy as np

from sureflow.errors import InputError
from sureflow.options import whole_number

Runner = TypeVar("Runner")


def look_up(method: object, table: Mapping[str, tuple[type[Any], Runner]]) -> tuple[Any, Runner]:
    """The options of a method that is given by name or as options, and what runs it."""
    for name, (kind, runner) in table.items():
        if isinstance(method, kind):
            return method, runner
        if isinstance(method, str) and method == name:
            return kind(), runner
    names, kinds = ", ".join(map(repr, table)), ", ".join(k.__name__ for k, _ in table.values())
    raise InputError(f"method must be one of {names} or their options ({kinds}), not {method!r}")


def require_odd(name: str, value: object, low: int, high: int) -> None:
    if not whole_number(name, value, low, high) % 2:
        raise InputError(f"{name} must be an odd number from {low} to {high}, not {value!r}")


def require_real(name: str, value: object, low: float, high: float = 1e6) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class _Settings:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.generic):  # sizes worked out from a np.uint8 would overflow
                object.__setattr__(self, field.name, value.item())
            if isinstance(field.default, bool) and not isinstance(value, bool | np.bool_):
                raise InputError(f"{field.name} must be True or False, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class SurfaceSmoothing(_Settings):
    """Schunck's smoothing between boundaries (section VI).

    Parameters
    ----------
    iterations : int
        Rounds of finding boundaries and then smoothing.
    weight : float
        κ² of eq. 31: smoothness against closeness to the given field.
    sigma : float
        Deviation in px of the Gaussian before the boundary detector.
    threshold : float
        The lowest step that is a boundary, in the field's own units: px a frame for flow.
    despike : bool
        First replace the field by its 3x3 median. Not in the paper: without it, a gross error
        gets a boundary of its own, which shields it.
    widen : bool
        Keep the four neighbours of each boundary point out of the smoothing too. Not in the
        paper: without it, the nine-point mask reaches diagonally through thin boundaries.
    sweeps : int
        Applications of eq. 35 in each round. The paper makes one, in place, which goes about as
        far as two of ours.
    """

    iterations: int = 16
    weight: float = 16.0
    sigma: float = 1.0
    threshold: float = 0.5
    despike: bool = True
    widen: bool = True
    sweeps: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("iterations", self.iterations, 0, 10_000)
        require_real("weight", self.weight, 0)
        require_real("sigma", self.sigma, 0, 100)
        require_real("threshold", self.threshold, 0, math.inf)
        whole_number("sweeps", self.sweeps, 1, 100)


@dataclass(frozen=True, kw_only=True)
class _CoarseToFine(_Settings):
    levels: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.levels is not None:
            whole_number("levels", self.levels, 1, 20)


@dataclass(frozen=True, kw_only=True)
class _Differential(_CoarseToFine):
    prefilter: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_real("prefilter", self.prefilter, 0, 100)


@dataclass(frozen=True, kw_only=True)
class ConstraintLines(_Differential):
    """Schunck's constraint line clustering, then his surface-based smoothing.

    Parameters
    ----------
    levels : int, optional
        Sizes in the pyramid; by default as many as fit. 1 is the paper's form.
    prefilter : float
        Deviation in px of a Gaussian for the frames.
    neighbourhood : int
        Lines along each side of a neighbourhood; odd.
    spacing : int
        Pixels between the lines of a neighbourhood: the overlapping sparse neighbourhoods.
    downsample : int
        Cluster and smooth only every so many pixels, and repeat the result in blocks.
    min_gradient : float
        In grey levels a pixel. Below it, d is forced to zero.
    passes : int
        Runs at full size, each on the motion that the last one left. Not in the paper: noise in
        the gradients shortens every vector by a share of its length, which a further pass restores.
    smoothing : SurfaceSmoothing or None
        None leaves the clustered field as it is, without boundaries.
    """

    neighbourhood: int = 5
    spacing: int = 1
    downsample: int = 1
    min_gradient: float = 1.0
    passes: int = 1
    smoothing: SurfaceSmoothing | None = SurfaceSmoothing()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_odd("neighbourhood", self.neighbourhood, 3, 99)
        whole_number("spacing", self.spacing, 1, 64)
        whole_number("downsample", self.downsample, 1, 64)
        require_real("min_gradient", self.min_gradient, 0)
        whole_number("passes", self.passes, 1, 100)
        if not isinstance(self.smoothing, SurfaceSmoothing | None):
            raise InputError(f"smoothing must be SurfaceSmoothing or None, not {self.smoothing!r}")
        if self.passes > 1 and not self.smoothing:
            raise InputError("passes need smoothing, since a ragged flow tears the warped frame")


@dataclass(frozen=True, kw_only=True)
class HornSchunck(_Differential):
    """Horn and Schunck's smooth flow, the baseline of both papers.

    Parameters
    ----------
    levels : int, optional
        Sizes in the pyramid; by default as many as fit. 1 is the original form.
    prefilter : float
        Deviation in px of a Gaussian for the frames.
    smoothness : float
        Their alpha, in grey levels: the gradient at which a pixel counts as much as its neighbours.
    iterations : int
        At each level.
    """

    smoothness: float = 10.0
    iterations: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        require_real("smoothness", self.smoothness, 0.01)
        whole_number("iterations", self.iterations, 1, 100_000)


@dataclass(frozen=True, kw_only=True)
class Search(_CoarseToFine):
    """What the methods that match patches have in common."""

    patch: int = 5
    radius: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_odd("patch", self.patch, 3, 99)
        whole_number("radius", self.radius, 1, 32)


@dataclass(frozen=True, kw_only=True)
class SumDifference(Search):
    """Camus's patch matching, with Zelek's threshold and fill.

    Parameters
    ----------
    levels : int, optional
        Sizes in the pyramid; by default as many as fit. 1 is the paper's form.
    patch : int
        Side of a patch in px (μ); odd.
    radius : int
        The longest displacement along each axis at each level, in px (n).
    squared : bool
        Sum squared differences rather than absolute ones.
    reliability : float
        A vector is kept if its patch's gradients are this many times the estimated noise, and is
        otherwise filled in along its row. 0 keeps all.
    """

    squared: bool = False
    reliability: float = 3.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_real("reliability", self.reliability, 0)


@dataclass(frozen=True, kw_only=True)
class Bayesian(Search):
    """Zelek's likelihoods, propagated first to edges and then over blank walls.

    Parameters
    ----------
    levels : int, optional
        Sizes in the pyramid; by default as many as fit. 1 is the paper's form.
    patch : int
        Side of a patch in px (μ); odd.
    radius : int
        The longest displacement along each axis at each level, in px (n).
    min_gradient : float
        A patch is a blank wall unless its gradients are this many times those of the noise.
    """

    min_gradient: float = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_real("min_gradient", self.min_gradient, 0)


@dataclass(frozen=True, kw_only=True)
class SumDifferenceInTime(_CoarseToFine):
    """Camus's search across time, for `Tracker`.

    Parameters
    ----------
    levels : int, optional
        Sizes in the pyramid that first finds the motion roughly; by default as many as
        fit. 1 is the paper's form, which has no such step and reaches 1 px a frame.
    delays : int
        Earlier frames to match against (n). The slowest speed is 1 / `delays` px a frame.
    patch : int
        Side of a patch in px (μ); odd.
    reliability : float
        A vector is valid only if its patch has gradients of this many times the estimated noise, in
        two directions. With none, it is filled in along its row.
    """

    delays: int = 8
    patch: int = 7
    reliability: float = 1.5

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("delays", self.delays, 1, 100)
        require_odd("patch", self.patch, 3, 99)
        require_real("reliability", self.reliability, 0)


@dataclass(frozen=True, kw_only=True)
class Condensation(_CoarseToFine):
    """Zelek's particle filter, for `Tracker`.

    Parameters
    ----------
    levels : int, optional
        Sizes in the pyramid; by default as many as fit. 1 is the paper's form.
    samples : int
        Displacements that each cell of 4x4 px holds (N).
    fresh : float
        The share of them that comes from the sampling window, and not from the past.
    radius : float
        Of that window along each axis, in px. It lies about the coarser level's samples, or rest.
    diffusion : float
        The greatest random change in px that a sample takes on its way to the next frame.
    min_gradient : float
        A patch is a blank wall unless its gradients are this many times the estimated noise.
    seed : int
        The same seed and frames give the same flow.
    """

    samples: int = 32
    fresh: float = 0.375
    radius: float = 3.0
    diffusion: float = 0.5
    min_gradient: float = 2.0
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("samples", self.samples, 2, 4096)
        require_real("fresh", self.fresh, 0, 1)
        require_real("radius", self.radius, 0, 32)
        require_real("diffusion", self.diffusion, 0, 32)
        require_real("min_gradient", self.min_gradient, 0)
        whole_number("seed", self.seed, 0, 2**64 - 1)


Options: TypeAlias = ConstraintLines | SumDifference | Bayesian | HornSchunck
