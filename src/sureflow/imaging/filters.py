"""Blur, median and resampling of planes."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import (
    Lanes,
    full,
    interleave,
    join,
    load,
    maximum,
    minimum,
    store,
    store_clipped,
)
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of, member, run
from sureflow.flow import Bools, Floats
from sureflow.imaging.planes import (
    BAND,
    WIDE,
    Planes,
    Three,
    around,
    columns,
    get,
    new_planes,
    put,
    seal,
)

_REACH = 2.5  # deviations from a Gaussian's centre to its last tap
_COARSER = 0.25  # how much each halving of the size counts in `filled_from_nearby`


def blur_step(source: Planes, target: Planes, sigma: float, threads: int) -> Step:
    """The step that filters by a Gaussian of deviation `sigma` px, with the edges repeated."""
    radius = math.ceil(_REACH * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / max(sigma, 0.01)) ** 2)
    rows = np.empty((threads, source.values.shape[2] + 2 * radius), np.float32)
    return _blur, source, target, (taps / taps.sum()).astype(np.float32), rows


def blurred(planes: Planes, sigma: float, threads: int) -> Planes:
    target = new_planes(len(planes.values), planes.shape)
    run([blur_step(planes, target, sigma, threads)], threads)
    return target


def median_filtered(planes: Planes, threads: int) -> Planes:
    """The median of each 3x3 neighbourhood, moved inwards at the edges if there is room."""
    target = new_planes(len(planes.values), planes.shape)
    run([(_median, planes, target)], threads)
    values, (height, width) = target.values, target.shape
    if min(height, width) > 2:
        values[:, [0, -1]] = values[:, [1, -2]]
        values[..., : WIDE + 1] = target.inside[..., 1:2]
        values[..., WIDE + width - 1 :] = target.inside[..., -2:-1]
    return target


def filled_from_nearby(planes: Planes, known: Bools, threads: int) -> Planes:
    """Replace the values that are not known by a mean of those that are, the nearest counting most.

    Weights fall with about the fourth power of distance. If all or none are known, none changes.
    """
    if known.all() or not known.any():
        return planes
    stack = [new_planes(len(planes.values) + 1, planes.shape)]
    sums, weight = stack[0].inside[:-1], stack[0].inside[-1]
    stack[0].values.fill(0)
    np.copyto(sums, planes.inside, where=known)
    weight[:] = known
    while max(stack[-1].shape) > 1:
        height, width = stack[-1].shape
        stack.append(new_planes(len(sums) + 1, (-(-height // 2), -(-width // 2))))
    pairs = list(pairwise(stack))
    steps: list[Step] = [(_shrink, fine, coarse) for fine, coarse in pairs]
    steps += [(add_enlarged, coarse, fine, _COARSER) for fine, coarse in reversed(pairs)]
    run(steps, threads)
    sums /= weight
    np.copyto(sums, planes.inside, where=known)
    filled = Planes(stack[0].values[:-1], planes.width)
    run([(reseal, filled)], threads)
    return filled


def interleaved(flow: Planes, threads: int) -> Floats:
    """The first two planes as an (H, W, 2) array."""
    vectors = np.empty((*flow.shape, 2), np.float32)
    run([(_interleave, flow, vectors.reshape(len(vectors), -1))], threads)
    return vectors


@kernel
def reseal(crew: Crew, planes: Planes) -> None:
    """Fill the margins again, after a change to `inside`."""
    count, height, _ = planes.values.shape
    for band in bands_of(crew, height, BAND):
        for k in range(count):
            for y in band_rows(band, height, BAND):
                seal(planes, k, y)


@kernel
def add_enlarged(crew: Crew, coarse: Planes, fine: Planes, gain: float) -> None:
    """Add `gain` times a bilinear enlargement, in which pixel j lands on 2j + 1/2."""
    count, height, _ = fine.values.shape
    for band in bands_of(crew, height, BAND):
        for k in range(count):
            for y in band_rows(band, height, BAND):
                other = min(max(y // 2 + 2 * (y & 1) - 1, 0), coarse.values.shape[1] - 1)
                for x in columns(fine):
                    near, far = _doubled(coarse, k, y // 2, x), _doubled(coarse, k, other, x)
                    put(fine, k, y, x, get(fine, k, y, x) + (near * 3 + far) * (gain / 16))
                seal(fine, k, y)


@inline
def _doubled(coarse: Planes, k: int, y: int, x: int) -> Lanes:
    own = get(coarse, k, y, x // 2) * 3
    left, right = get(coarse, k, y, x // 2 - 1), get(coarse, k, y, x // 2 + 1)
    return interleave(own + left, own + right)[:WIDE]


@kernel
def _shrink(crew: Crew, fine: Planes, coarse: Planes) -> None:
    count, height, _ = coarse.values.shape
    for band in bands_of(crew, height, BAND):
        for k in range(count):
            for y in band_rows(band, height, BAND):
                below = min(2 * y + 1, fine.values.shape[1] - 1)
                for x in columns(coarse):
                    left = get(fine, k, 2 * y, 2 * x) + get(fine, k, below, 2 * x)
                    right = get(fine, k, 2 * y, 2 * x + WIDE) + get(fine, k, below, 2 * x + WIDE)
                    both = join(left, right)
                    put(coarse, k, y, x, (both[0::2] + both[1::2]) * 0.25)
                seal(coarse, k, y)


@kernel
def _blur(crew: Crew, source: Planes, target: Planes, taps: Floats, rows: Floats) -> None:
    count, height, _ = source.values.shape
    row, radius = rows[member(crew)], len(taps) // 2
    for band in bands_of(crew, height, BAND):
        for k in range(count):
            for y in band_rows(band, height, BAND):
                # Two vectors at a time, since each sum must wait for the one before.
                for x in range(0, source.width, 2 * WIDE):
                    total = full(0, np.float32, 32)
                    for tap in range(len(taps)):
                        at = min(max(y + tap - radius, 0), height - 1)
                        total += load(source.values, (k, at, WIDE + x), 32) * taps[tap]
                    store(row, (radius + x,), total)
                row[:radius] = row[radius]
                row[radius + source.width :] = row[radius + source.width - 1]
                for x in range(0, source.width, 2 * WIDE):
                    total = full(0, np.float32, 32)
                    for tap in range(len(taps)):
                        total += load(row, (x + tap,), 32) * taps[tap]
                    store(target.values, (k, y, WIDE + x), total)
                seal(target, k, y)


@kernel
def _median(crew: Crew, source: Planes, target: Planes) -> None:
    count, height, _ = source.values.shape
    for band in bands_of(crew, height, BAND):
        for k in range(count):
            for y in band_rows(band, height, BAND):
                for x in columns(source):
                    above, level, below = around(source, k, y, x)
                    a, b, c = _sorted(above), _sorted(level), _sorted(below)
                    low = _sorted((a[0], b[0], c[0]))[2]
                    middle = _sorted((a[1], b[1], c[1]))[1]
                    high = _sorted((a[2], b[2], c[2]))[0]
                    put(target, k, y, x, _sorted((low, middle, high))[1])
                seal(target, k, y)


@inline
def _sorted(three: Three) -> Three:
    a, b, c = three
    low, high = minimum(a, b), maximum(a, b)
    return minimum(low, c), maximum(low, minimum(high, c)), maximum(high, c)


@kernel
def _interleave(crew: Crew, flow: Planes, rows: Floats) -> None:
    for band in bands_of(crew, len(rows), BAND):
        for y in band_rows(band, len(rows), BAND):
            for x in columns(flow):
                store_clipped(rows, (y, 2 * x), interleave(get(flow, 0, y, x), get(flow, 1, y, x)))
