"""The mean vector of each of many groups of pixels, with errors that can be trusted."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow.analysis.fitting import FINEST
from sureflow.analysis.groups import Groups
from sureflow.analysis.lines import LEAST_LINES, RIM, Means, crossings
from sureflow.analysis.overlays import find_overlays
from sureflow.analysis.samples import Indices, Samples, sample_at
from sureflow.errors import InputError
from sureflow.flow import Bools, Doubles, Flow
from sureflow.frames import FramePair, as_pair
from sureflow.options import positive

_PASSES = 6
_WITNESSES, _LEAST_WITNESSES, _ALL_WITNESSES = 128, 16, 100_000  # of a group, and of all groups
_SHARED = 0.25  # of a pixel's variance: the bias that a whole region may have in common
_PATCH = 20.0  # px over which a flow's errors are shared
_FREEDOM = 10.0  # that a flow's own covariance is worth
_LIKELY, _SURE = 1.6, 3.0  # deviations
_APART = 0.1  # px, below which two motions are one
_LEAST_SHARE = 0.1  # of a region, for a second motion
_SPLIT = 0.85  # of the variance that two motions explain; a steady shear gives 0.75


class Evidence(NamedTuple):
    """A flow, its frames if they are given, and which pixels are valid; None if all are."""

    flow: Flow
    pair: FramePair | None
    valid: Bools | None

    @classmethod
    def of(cls, flow: Flow, frames: tuple[ArrayLike, ArrayLike] | None) -> Evidence:
        pair = None if frames is None else as_pair(*frames)
        if pair and pair.shape != flow.shape:
            raise InputError(f"the flow is for frames of shape {flow.shape}, not {pair.shape}")
        valid = flow.valid if pair is None or pair.valid is None else flow.valid & pair.valid
        return cls(flow, pair, None if valid.all() else valid)


def mean_vectors(evidence: Evidence, groups: Groups, drawn: Indices | None, threads: int) -> Means:
    """For groups that someone has `drawn`, give how deep each pixel lies, as `depths` does."""
    flow, pair, valid = evidence
    depth = np.full(len(groups.x), RIM) if drawn is None else drawn
    depth = depth if valid is None else np.minimum(depth, depths(valid, groups))
    depth = np.where(_covered(evidence, groups, drawn is not None), -1, depth)
    shown, count = groups.only(depth >= 0), len(groups.steps)
    if flow.cut or flow.repeated or not len(shown.x):
        return Means(
            np.full((count, 2), np.nan), np.full((count, 2, 2), np.nan), np.full(count, np.nan)
        )
    if pair is None:
        means = _of_flow(sample_at(flow, shown.x, shown.y, 1), shown)
    else:
        inner = groups.only(depth >= _depth_to_spare(groups, depth)[groups.group])
        vectors = flow.vectors.reshape(-1, 2).take(inner.y * flow.shape[1] + inner.x, axis=0)
        means = crossings(pair, inner, vectors.astype(float), _PASSES, threads)
    return _doubted(means, flow, shown, matched=pair is not None)


def depths(numbers: NDArray[Any], groups: Groups) -> Indices:
    """How many px each pixel lies from any other number, up to `RIM`; -1 where its own is 0."""
    inner, found = numbers != 0, np.zeros(len(groups.x), np.intp)
    for _ in range(RIM):
        found += inner[groups.y, groups.x]
        for lines, values in ((inner, numbers), (inner.T, numbers.T)):
            joined = lines[1:] & lines[:-1] & (values[1:] == values[:-1])
            lines[1:] &= joined
            lines[:-1] &= joined
    return np.asarray(found + inner[groups.y, groups.x] - 1)


def pixel_sides(pixel_size: float | tuple[float, float] | None) -> Doubles:
    """A pixel's width and height."""
    sides = np.broadcast_to(1.0 if pixel_size is None else pixel_size, 2).tolist()
    return np.array([positive("pixel_size", side) for side in sides], float)


def in_units(means: Means, sides: Doubles, interval: float | None) -> Means:
    gains = sides / (positive("interval", interval) or 1.0)
    return Means(means.vectors * gains, means.covariance * np.outer(gains, gains), means.freedom)


def _covered(evidence: Evidence, groups: Groups, drawn: bool) -> Bools:
    """Which pixels lie in a bar or under an overlay."""
    overlays, points = find_overlays(evidence.flow, evidence.pair), np.column_stack(groups[:2])
    barred = overlays._replace(cells=np.zeros_like(overlays.cells)).cover(points)
    if evidence.pair is None or not overlays.cells.any():
        return barred  # only the frames tell an overlay from a wall that is at rest
    covered = overlays.cover(points)
    meant = drawn & (2 * groups.sums(covered) > groups.sizes)  # nobody outlines a caption
    return np.where(meant[groups.group], barred, covered)


def _depth_to_spare(groups: Groups, depth: Indices) -> Indices:
    """For each group, the widest rim that leaves enough lines."""
    enough = [groups.sums(depth >= rim) >= LEAST_LINES for rim in range(1, RIM + 1)]
    return np.asarray(np.sum(enough, axis=0))


def _of_flow(samples: Samples, groups: Groups) -> Means:
    """Real variation is added to each variance, as in a random-effects model.

    So the weights even out, and the result tends to the plain mean, as it grows.
    """
    noise, variation = samples.variance + FINEST**2, np.zeros(len(groups.steps))
    for _ in range(3):
        weights = 1 / (noise + variation[groups.group])
        mass = np.where(groups.sizes, groups.sums(weights), np.nan)
        mean = np.column_stack([groups.sums(weights * each) / mass for each in samples.vectors.T])
        squares = ((samples.vectors - mean[groups.group]) ** 2).mean(axis=1)
        variation = np.maximum(groups.sums(weights * (squares - noise)) / mass, 0)
    entries = samples.covariance.reshape(-1, 4).T
    usual = np.column_stack([groups.sums(weights * each) / mass for each in entries])
    patches = np.maximum(groups.sizes * (groups.steps / _PATCH) ** 2, 1)
    spread = (variation + FINEST**2) / patches
    covariance = _SHARED * usual.reshape(-1, 2, 2) + spread[:, None, None] * np.eye(2)
    return Means(mean, covariance, _FREEDOM + 0 * mass)


def _doubted(means: Means, flow: Flow, groups: Groups, matched: bool) -> Means:
    """Make the errors reach every motion that the flow surely saw, and drop what it lost.

    Sigma is slow to make, so where the frames have `matched`, only a dispute calls for it.
    """
    count = np.clip(_ALL_WITNESSES // len(groups.steps), _LEAST_WITNESSES, _WITNESSES)
    chosen = groups.spread_over(count)
    x, y, cases = groups.x[chosen], groups.y[chosen], np.flatnonzero(np.isfinite(means.freedom))
    vectors = flow.vectors[y, x].astype(float)
    if matched:
        cases = cases[_gaps(means, cases, vectors[cases], np.zeros(len(cases))).any(axis=1)]
    if not len(cases):
        return means
    witnesses, vectors = sample_at(flow, x[cases].ravel(), y[cases].ravel(), 1), vectors[cases]
    lost, variance = witnesses.lost().reshape(-1, count), witnesses.variance.reshape(-1, count)
    vectors = np.where(lost[..., None], np.median(vectors, axis=1)[:, None], vectors)
    gaps = _gaps(means, cases, vectors, np.sqrt(np.median(variance, axis=1)))
    means.covariance[cases] += gaps[:, :, None] * gaps[:, None] / _LIKELY**2
    for field in means:
        field[cases[lost.mean(axis=1) > 0.5]] = np.nan
    return means


def _gaps(means: Means, cases: Indices, vectors: Doubles, deviation: Doubles) -> Doubles:
    """From some means to the farthest motion that their (K, 2) vectors surely show; else 0."""
    mean, least = means.vectors[cases], np.maximum(_SURE * deviation, _APART)
    one, other, is_split = _two_motions(vectors, least)
    farther = np.where((_lengths(one - mean) > _lengths(other - mean))[:, None], one, other)
    gaps: Doubles = np.where(is_split[:, None], farther, vectors.mean(axis=1)) - mean
    chance = vectors.var(axis=1).sum(axis=1) / vectors.shape[1]
    own = np.sqrt(np.trace(means.covariance[cases], axis1=1, axis2=2) + chance)
    gaps[~is_split & (_lengths(gaps) < least + _SURE * own)] = 0
    return gaps


def _two_motions(vectors: Doubles, least: Doubles) -> tuple[Doubles, Doubles, Bools]:
    """The best split of each group's (K, 2) vectors in two, and whether it is a real one."""
    mean, size = vectors.mean(axis=1), vectors.shape[1]
    offsets = (vectors - mean[:, None]) @ (1, 1j)
    axis = np.exp(0.5j * np.angle((offsets**2).sum(axis=1)))
    places, counts = np.sort((offsets / axis[:, None]).real), np.arange(1, size)
    sums = places.cumsum(axis=1)[:, :-1]
    between = sums**2 * size / (counts * (size - counts))
    cut, groups = between.argmax(axis=1), np.arange(len(vectors))
    below, above = sums[groups, cut] / counts[cut], -sums[groups, cut] / (size - counts[cut])
    is_split = between[groups, cut] > _SPLIT * (places**2).sum(axis=1)
    is_split &= (np.minimum(counts, size - counts)[cut] >= _LEAST_SHARE * size) & (
        above - below > least
    )
    direction = np.column_stack([axis.real, axis.imag])
    return mean + below[:, None] * direction, mean + above[:, None] * direction, is_split


def _lengths(vectors: Doubles) -> Doubles:
    return np.asarray(np.hypot(*vectors.T))
