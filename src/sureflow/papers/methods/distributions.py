"""Each pixel's own distribution over displacements, and its class (Zelek's section 3).

A distribution is kept as five moments: the means of u, v, uu, uv and vv. Those of a mixture are the
same mixture of the moments, so interpolating them interpolates the distributions.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import LANES, Lanes, cast, full, load, minimum, where
from sureflow._runtime.threads import Crew, band_rows, bands_of, member, run
from sureflow.flow import Floats
from sureflow.imaging.level import Bytes
from sureflow.imaging.planes import Planes, zero_planes
from sureflow.papers.methods.gradient_test import BLANK_WALL, PEAK, gradient_test
from sureflow.papers.methods.matching import (
    Ints,
    Keys,
    Matcher,
    Matches,
    by_rank,
    match,
    new_matcher,
    noise_level,
    sum_at,
    sum_row,
)
from sureflow.papers.methods.options import Bayesian
from sureflow.papers.methods.stage import Stage

# The mean's u and v, then the covariance's uu, uv and vv.
Gaussian: TypeAlias = tuple[float, float, float, float, float]

# A displacement is e times less likely when its sum is greater by this many times the residual of
# one pixel. That residual is the best match's own plus the frames' noise.
TEMPERATURE = 3.0

_SHARP = 0.15  # a variance below this share of the flat distribution's pins a direction down


def local_distributions(stage: Stage, options: Bayesian) -> tuple[Planes, Bytes]:
    """The moments of each pixel's own distribution, and its class."""
    matcher = new_matcher(stage.frames, options.patch, options.radius, False, stage.threads)
    matches, seen = match(matcher), stage.seen_around(options.patch)
    noise = noise_level(matcher, matches, seen)
    moments = zero_planes(5, seen.shape)
    kinds = gradient_test(matcher, options.min_gradient * noise, seen)
    inputs = matcher, matches, by_rank(matcher), noise, stage.prior.inside
    run([(_summarise, *inputs, moments.inside, kinds)], stage.threads)
    return moments, kinds


@kernel
def _summarise(
    crew: Crew,
    matcher: Matcher,
    matches: Matches,
    shifts: Ints,
    noise: float,
    prior: Floats,
    moments: Floats,
    kinds: Bytes,
) -> None:
    height, width = kinds.shape
    keys, flat = matcher.keys[member(crew)], flat_variance(matcher.radius)
    for band in bands_of(crew, height, matcher.band):
        for y in band_rows(band, height, matcher.band):
            sum_row(matcher, member(crew), y, least=False)
            for x in range(width):
                kind, u, v, uu, uv, vv = BLANK_WALL, 0.0, 0.0, flat, 0.0, flat
                if kinds[y, x] != BLANK_WALL:
                    best, rank = matches.best[y, x], matches.rank[y, x]
                    cold = 1 / (TEMPERATURE * (best / matcher.patch**2 + noise))
                    spread = _spread(matcher, keys, x, best, cold)
                    kind = max(classify(*spread, flat), int(kinds[y, x]))
                    if kind != BLANK_WALL:
                        uu, uv, vv = spread
                        u, v = _summit(matcher, keys, x, shifts[0, rank], shifts[1, rank], kind)
                kinds[y, x] = kind
                u, v = u + prior[0, y, x], v + prior[1, y, x]
                write_moments(moments, y, x, (u, v, uu, uv, vv))


@inline
def _summit(matcher: Matcher, keys: Keys, x: int, u: int, v: int, kind: int) -> tuple[float, float]:
    """The maximum (u, v) to a fraction of a pixel. On a ridge, one axis is enough to reach it."""
    best = sum_at(matcher, keys, x, u, v)
    du, rise_u = _tip(sum_at(matcher, keys, x, u - 1, v), best, sum_at(matcher, keys, x, u + 1, v))
    dv, rise_v = _tip(sum_at(matcher, keys, x, u, v - 1), best, sum_at(matcher, keys, x, u, v + 1))
    if kind == PEAK:
        return u + du, v + dv
    return (u + du, v + 0.0) if rise_u > rise_v else (u + 0.0, v + dv)


@inline
def _tip(before: int, best: int, after: int) -> tuple[float, int]:
    """Where a V through three sums has its tip, and its slope. No sum can fall below zero."""
    rise = max(before - best, after - best, 1)
    if min(before, after) < 0:  # at the rim of the search
        return 0.0, rise
    return min(max((before - after) / 2, -best), best) / rise, rise


@inline
def _spread(
    matcher: Matcher, keys: Keys, x: int, best: int, cold: float
) -> tuple[float, float, float]:
    """The covariance of the displacement, weighted by the exponential of the residual."""
    total = su = sv = suu = suv = svv = full(0, np.float32)
    for group in range(len(keys)):
        key = load(keys, (group, x * LANES))
        excess = cast((key >> matcher.rank_bits) - best, np.float32)
        weight = where(key < matcher.unused, _decay(excess * cold), 0)
        u = cast(load(matcher.shifts, (0, group, 0)), np.float32)
        v = cast(load(matcher.shifts, (1, group, 0)), np.float32)
        total, su, sv = total + weight, su + weight * u, sv + weight * v
        suu, suv, svv = suu + weight * u * u, suv + weight * u * v, svv + weight * v * v
    share = 1.0 / sum_of(total)
    u, v = sum_of(su) * share, sum_of(sv) * share
    return sum_of(suu) * share - u * u, sum_of(suv) * share - u * v, sum_of(svv) * share - v * v


@inline
def _decay(x: Lanes) -> Lanes:
    """exp(-x) as (1 - x / 256) ** 256, which is within 0.0011 of it."""
    value = 1 - minimum(x, 30) * (1 / 256)
    for _ in range(8):
        value *= value
    return value


@inline
def sum_of(lanes: Lanes) -> float:
    half = lanes[:4] + lanes[4:]
    quarter = half[:2] + half[2:]
    return float(quarter[0] + quarter[1])


@kernel
def flat_variance(radius: int) -> float:
    """Along each axis, when all displacements are equally likely."""
    return radius * (radius + 1) / 3


@kernel
def classify(uu: float, uv: float, vv: float, flat: float) -> int:
    """The class of a distribution, by its covariance."""
    least = least_variance(uu, uv, vv)
    return int(least >= _SHARP * flat) + int(uu + vv - least >= _SHARP * flat)


@inline
def least_variance(uu: float, uv: float, vv: float) -> float:
    """The lesser eigenvalue of a covariance."""
    return (uu + vv) / 2 - math.sqrt((uu - vv) ** 2 / 4 + uv**2)


@inline
def write_moments(moments: Floats, y: int, x: int, gaussian: Gaussian) -> None:
    u, v, uu, uv, vv = gaussian
    for k, moment in enumerate((u, v, uu + u * u, uv + u * v, vv + v * v)):
        moments[k, y, x] = moment
