"""Schunck's constraint line clustering (section IV). Each lane is one pixel's neighbourhood."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.memory import aligned
from sureflow._runtime.simd import Lanes, anywhere, full, load, maximum, minimum, store, where
from sureflow._runtime.threads import Crew, band_rows, bands_of, member, run
from sureflow.flow import Floats
from sureflow.imaging.filters import filled_from_nearby
from sureflow.imaging.planes import BAND, WIDE, Planes, Three, as_planes, get, put, seal
from sureflow.papers.methods.constraints import polar_lines
from sureflow.papers.methods.options import ConstraintLines
from sureflow.papers.methods.smoothing import smooth_planes
from sureflow.papers.methods.stage import Estimate, Stage

PARALLEL = 1e-3  # the |sin φ| below which two lines are taken not to meet
_BLOCK = 128  # pixels sorted at once; with 16, clustering takes over three times as long


def constraint_lines(stage: Stage, options: ConstraintLines) -> Estimate:
    """Cluster the constraint lines, then smooth between motion boundaries."""
    step, threads = options.downsample, stage.threads
    kept = np.s_[..., ::step, ::step]  # section IV-C7
    lines = polar_lines(stage, options.prefilter, options.min_gradient)[kept]
    flow = as_planes(stage.prior.inside[kept])
    cluster(lines, flow, options.neighbourhood, options.spacing, threads)
    flow = filled_from_nearby(flow, stage.seen_around(2)[kept], threads)
    boundaries = None
    if options.smoothing:
        flow, boundaries = smooth_planes(flow, options.smoothing, threads)
    if step == 1:
        return Estimate(flow, boundaries)
    rows, cols = np.ix_(*(np.arange(length) // step for length in stage.prior.shape))
    blocks = as_planes(flow.inside[:, rows, cols])
    return Estimate(blocks, None if boundaries is None else boundaries[rows, cols])


def cluster(lines: Floats, flow: Planes, size: int, spacing: int, threads: int) -> None:
    """Move each vector of `flow` onto its line, to where most of its neighbours' lines cross that.

    With no crossings it takes the shortest way to its line, and with no line it stays.
    """
    k, reach = size // 2, size // 2 * spacing
    padded = np.pad(lines, [(0, 0), (reach, reach), (reach, reach + WIDE)])
    places = np.argwhere(np.ones((size, size))) * spacing
    neighbours = np.delete(places, size**2 // 2, axis=0).copy()
    network, scratch = sorting_network(len(neighbours)), aligned((threads, size**2, _BLOCK))
    run([(_cluster, padded, reach, neighbours, k, network, scratch, flow)], threads)


@cache
def sorting_network(count: int) -> NDArray[np.uint32]:
    """Pairs of places that sort any `count` values when put in order in turn (Batcher's)."""
    pairs = []
    for p in (1 << power for power in range((count - 1).bit_length())):
        for k in (p >> power for power in range(p.bit_length())):
            firsts = (i for i in range(k % p, count - k) if (i - k % p) // k % 2 == 0)
            pairs += [(i, i + k) for i in firsts if i // (2 * p) == (i + k) // (2 * p)]
    return np.array(pairs, np.uint32)


@kernel
def _cluster(
    crew: Crew,
    lines: Floats,
    reach: int,
    neighbours: NDArray[np.intp],
    k: int,
    network: NDArray[np.uint32],
    scratch: Floats,
    flow: Planes,
) -> None:
    height, crossings = flow.values.shape[1], scratch[member(crew)]
    for band in bands_of(crew, height, BAND):
        for y in band_rows(band, height, BAND):
            for left in range(0, flow.width, _BLOCK):
                block = range(left, min(left + _BLOCK, flow.width), WIDE)
                for x in block:
                    centre = _line(lines, y + reach, x + reach)
                    _intersect(centre, lines, y, x, neighbours, crossings, x - left)
                _sort(crossings, network)
                for x in block:
                    b, crossed = _tightest(crossings, x - left, k)
                    _place(_line(lines, y + reach, x + reach), b, crossed, flow, y, x)
            for component in range(2):
                seal(flow, component, y)


@inline
def _line(lines: Floats, y: int, x: int) -> Three:
    return load(lines, (0, y, x), WIDE), load(lines, (1, y, x), WIDE), load(lines, (2, y, x), WIDE)


@inline
def _intersect(
    centre: Three,
    lines: Floats,
    y: int,
    x: int,
    neighbours: NDArray[np.intp],
    crossings: Floats,
    at: int,
) -> None:
    """Note where each neighbour crosses the centre line, or infinity, and last how many do."""
    cos, sin, d = centre
    count = full(0, np.float32, WIDE)
    for i in range(len(neighbours)):
        other_cos, other_sin, other_d = _line(lines, y + neighbours[i, 0], x + neighbours[i, 1])
        cos_phi, sin_phi = other_cos * cos + other_sin * sin, other_sin * cos - other_cos * sin
        meets = abs(sin_phi) > PARALLEL
        store(crossings, (i, at), where(meets, (other_d - d * cos_phi) / sin_phi, np.inf))  # eq. 11
        count = where(meets, count + 1, count)
    store(crossings, (len(neighbours), at), count)


@inline
def _sort(values: Floats, network: NDArray[np.uint32]) -> None:
    for pair in range(len(network)):
        low, high = network[pair, 0], network[pair, 1]
        for at in range(0, _BLOCK, WIDE):
            one, other = load(values, (low, at), WIDE), load(values, (high, at), WIDE)
            store(values, (low, at), minimum(one, other))
            store(values, (high, at), maximum(one, other))


@inline
def _tightest(crossings: Floats, at: int, k: int) -> tuple[Lanes, Lanes]:
    """The middle of the shortest interval that holds eq. 13's share, and whether there is one."""
    most = len(crossings) - 1
    share = load(crossings, (most, at), WIDE) * (2 * k + 3) / (4 * k + 4)
    shortest, start = full(np.inf, np.float32, WIDE), full(0, np.float32, WIDE)
    for span in range(k * (2 * k + 3) - 1, -1, -1):  # eq. 12 is the most that any lane needs
        if anywhere(share > span):
            bar = where(share > span, 0, full(np.inf, np.float32, WIDE))  # on the other lanes
            for i in range(most - span):
                low = load(crossings, (i, at), WIDE)
                length = load(crossings, (i + span, at), WIDE) - low + bar
                start = where(length < shortest, low, start)
                shortest = minimum(length, shortest)
            share = where(share > span, 0, share)
            if not anywhere(share > 0):
                break
    return start + shortest * 0.5, shortest < np.inf


@inline
def _place(centre: Three, b: Lanes, crossed: Lanes, flow: Planes, y: int, x: int) -> None:
    """Eqs. 14 and 15 in components: d along the line's normal, then b along the line."""
    cos, sin, d = centre
    u, v = get(flow, 0, y, x), get(flow, 1, y, x)
    b, has_line = where(crossed, b, v * cos - u * sin), (cos != 0) | (sin != 0)
    put(flow, 0, y, x, where(has_line, d * cos - b * sin, u))
    put(flow, 1, y, x, where(has_line, d * sin + b * cos, v))
