"""How close a flow is to the truth, and how well it knows that.

Every function takes a `Flow` or a bare (H, W, 2) array, and scores only the pixels that are valid
in both the flow and the truth.
"""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow.errors import InputError
from sureflow.flow import Bools, Floats, Flow, FlowLike, as_flow

__all__ = [
    "Scores",
    "angular_error",
    "boundary_f",
    "coverage",
    "ellipse_radius",
    "endpoint_error",
    "evaluate",
    "f_measure",
    "mean_scores",
    "outliers",
    "sparsification_curve",
    "sparsification_error",
    "true_boundaries",
]

BOUNDARY_JUMP = 1.0  # px of difference between neighbours that makes a true motion boundary
BOUNDARY_TOLERANCE = 2  # px between a boundary and the one that it counts as finding
KEPT_SHARES = np.linspace(1, 0.02, 50)  # where sparsification curves are sampled


@dataclass(frozen=True)
class Scores:
    """The figures of `evaluate`. One that the flow or the truth cannot supply is None."""

    endpoint: float
    """Mean endpoint error in px."""
    angular: float
    """Mean angular error in degrees."""
    outliers: float
    """Share of pixels that KITTI counts as outliers."""
    density: float
    """Share of the pixels with truth where the flow is valid, and so is scored."""
    ause: float | None
    """`sparsification_error` of sigma."""
    coverage: float | None
    """Share of pixels whose 90% ellipse holds the truth."""
    boundary_f: float | None
    """`boundary_f` of the boundaries; None too if the truth is sparse or has no boundary."""
    occlusion_f: float | None
    """F-measure of the occluded pixels; None too if the truth marks none."""


def evaluate(flow: FlowLike, truth: FlowLike) -> Scores:
    """Score a flow in every way that its fields and the truth's allow.

    Raises
    ------
    InputError
        If the two differ in size, or no pixel is valid in both.
    """
    flow, truth, scored = _comparable(flow, truth)
    if not scored.any():
        raise InputError("no pixel is valid in both the flow and the truth")
    error = endpoint_error(flow, truth)[scored]
    ause = covered = boundary = occlusion = None
    if flow.sigma is not None:
        ause = sparsification_error(error, flow.sigma[scored])
    if flow.covariance is not None:
        covered = coverage(flow, truth)
    # Sparse truth, as from a lidar, has too few neighbours to show where boundaries are.
    if flow.boundaries is not None and truth.valid.mean() > 0.5 and true_boundaries(truth).any():
        boundary = boundary_f(flow.boundaries, truth)
    if flow.occluded is not None and truth.occluded is not None and truth.occluded[scored].any():
        occlusion = f_measure(flow.occluded[scored], truth.occluded[scored])
    return Scores(
        endpoint=_mean(error),
        angular=_mean(angular_error(flow, truth)[scored]),
        outliers=_mean(outliers(flow, truth)[scored]),
        density=_mean(scored[truth.valid]),
        ause=ause,
        coverage=covered,
        boundary_f=boundary,
        occlusion_f=occlusion,
    )


def mean_scores(scores: Iterable[Scores]) -> Scores:
    """Average each figure over the pairs that have it. Every pair counts equally."""
    columns = zip(*map(astuple, scores), strict=True)
    present = ([figure for figure in column if figure is not None] for column in columns)
    means: list[Any] = [sum(figures) / len(figures) if figures else None for figures in present]
    return Scores(*means)


def endpoint_error(flow: FlowLike, truth: FlowLike) -> Floats:
    """Each vector's distance from the true one: (H, W) in px, NaN where either is unknown."""
    flow, truth, scored = _comparable(flow, truth)
    return np.where(scored, _length(flow.vectors - truth.vectors), np.float32(np.nan))


def angular_error(flow: FlowLike, truth: FlowLike) -> Floats:
    """The angle between (u, v, 1) and its truth: (H, W) in degrees, NaN where either is unknown."""
    flow, truth, scored = _comparable(flow, truth)
    (u, v), (true_u, true_v) = (np.moveaxis(f.vectors, -1, 0).astype(float) for f in (flow, truth))
    # Unlike the arccosine, this stays exact for small angles.
    cross = np.sqrt((u - true_u) ** 2 + (v - true_v) ** 2 + (u * true_v - v * true_u) ** 2)
    angle = np.arctan2(cross, u * true_u + v * true_v + 1)
    return np.where(scored, np.degrees(angle), np.nan).astype(np.float32)


def outliers(flow: FlowLike, truth: FlowLike) -> Bools:
    """KITTI's outliers: (H, W), True where the error is over both 3 px and 5% of the true speed."""
    truth = as_flow(truth)
    allowed: Floats = np.maximum(3, 0.05 * _length(truth.vectors))
    return endpoint_error(flow, truth) > allowed


def sparsification_curve(error: ArrayLike, doubt: ArrayLike) -> NDArray[np.float64]:
    """The mean error of the least doubted pixels, for each share of them in `KEPT_SHARES`.

    Parameters
    ----------
    error, doubt : arrays of one shape
        Each pixel's error, NaN to leave it out, and a figure that should rise with it.
    """
    error, doubt = np.asarray(error), np.asarray(doubt)
    if error.shape != doubt.shape:
        raise InputError(f"error and doubt differ in shape: {error.shape} and {doubt.shape}")
    known = ~np.isnan(error)
    if not known.any():
        raise InputError("no pixel has a known error")
    ranked = error[known][np.argsort(doubt[known], kind="stable")]
    kept = np.maximum((KEPT_SHARES * ranked.size).astype(int), 1)
    return np.asarray(np.cumsum(ranked, dtype=np.float64)[kept - 1] / kept)


def sparsification_error(error: ArrayLike, doubt: ArrayLike) -> float:
    """AUSE: the area between the sparsification curves by doubt and by true error.

    It is a share of the mean error, and 0 for a perfect ranking. See `sparsification_curve`.
    """
    found, best = sparsification_curve(error, doubt), sparsification_curve(error, error)
    return _mean(found - best) / float(best[0]) if best[0] else 0.0


def ellipse_radius(probability: float = 0.9) -> float:
    """The radius, in standard deviations, that holds this share of a 2-D Gaussian."""
    if not 0 < probability < 1:
        raise InputError(f"probability must be between 0 and 1, not {probability}")
    return math.sqrt(-2 * math.log1p(-probability))


def coverage(flow: Flow, truth: FlowLike, probability: float = 0.9) -> float:
    """The share of pixels whose ellipse for this probability holds the truth."""
    flow, truth, scored = _comparable(flow, truth)
    if flow.covariance is None:
        raise InputError("coverage needs a covariance, and this flow has none")
    places = np.flatnonzero(scored)
    du, dv = (flow.vectors - truth.vectors).reshape(-1, 2).take(places, axis=0).astype(float).T
    uu, uv, _, vv = flow.covariance.reshape(-1, 4).take(places, axis=0).astype(float).T
    # The squared Mahalanobis distance times the determinant, which may be zero.
    distance = vv * du**2 - 2 * uv * du * dv + uu * dv**2
    inside = distance < ellipse_radius(probability) ** 2 * (uu * vv - uv**2)
    return _mean(inside | (du == 0) & (dv == 0))


def true_boundaries(truth: FlowLike) -> Bools:
    """Valid pixels whose valid right or lower neighbour differs by more than `BOUNDARY_JUMP`."""
    truth = as_flow(truth)
    vectors = np.where(truth.valid[..., None], truth.vectors, np.float32(np.nan))
    marked = np.zeros(truth.shape, bool)
    marked[:, :-1] = _length(np.diff(vectors, axis=1)) > BOUNDARY_JUMP
    marked[:-1] |= _length(np.diff(vectors, axis=0)) > BOUNDARY_JUMP
    return marked


def boundary_f(boundaries: ArrayLike, truth: FlowLike) -> float:
    """The F-measure of a bool (H, W) map against `true_boundaries`, to within 2 px."""
    found, truth = np.asarray(boundaries, bool), as_flow(truth)
    if found.shape != truth.shape:
        raise InputError(f"boundaries must have shape {truth.shape}, not {found.shape}")
    return f_measure(found & truth.valid, true_boundaries(truth), BOUNDARY_TOLERANCE)


def f_measure(found: Bools, true: Bools, tolerance: int = 0) -> float:
    """The harmonic mean of precision and recall, where pixels within `tolerance` px match."""
    if not (found.any() and true.any()):
        return 0.0
    precision, recall = _mean(_near(true, tolerance)[found]), _mean(_near(found, tolerance)[true])
    return 2 * precision * recall / (precision + recall) if precision else 0.0


def _comparable(flow: FlowLike, truth: FlowLike) -> tuple[Flow, Flow, Bools]:
    flow, truth = as_flow(flow), as_flow(truth)
    if flow.shape != truth.shape:
        sizes = (f"{width}x{height}" for height, width in (flow.shape, truth.shape))
        raise InputError(f"the flow and the truth differ in size: {' and '.join(sizes)}")
    return flow, truth, flow.valid & truth.valid


def _near(marked: Bools, radius: int) -> Bools:
    if not radius:
        return marked
    from scipy.ndimage import binary_dilation  # slow to load, and pictures import this module

    rows, columns = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return np.asarray(binary_dilation(marked, rows**2 + columns**2 <= radius**2))


def _length(vectors: Floats) -> Floats:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean(dtype=np.float64)) if values.size else math.nan
