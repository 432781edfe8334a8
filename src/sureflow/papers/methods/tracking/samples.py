"""The two operations of factored sampling: draw samples, then select among them (Zelek's eq. 10).

Samples are displacements, as a float32 (rows, columns, N, 2) array with one set for each cell.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, full, load
from sureflow._runtime.threads import Crew, band_rows, bands_of, member
from sureflow.flow import Bools, Floats
from sureflow.papers.methods.distributions import sum_of

CELL = 4  # px along each side
PATCH = 8  # px along each side, centred on the cell
MARGIN = PATCH  # px of repeated pixels around the frames
# A sample is e times less likely when its sum is greater by this share of the cell's least.
TEMPERATURE = 0.15
LEAST_SUM = float(PATCH**2)  # added to that, since rounding alone can leave a grey level a pixel

_BAND = 4  # rows of cells
_CORNER = MARGIN - (PATCH - CELL) // 2  # of the first cell's patch


class Source(NamedTuple):
    """Where each cell draws samples from, and what happens to them on the way."""

    samples: Floats
    places: Floats
    """(2, rows, columns): the row and column of `samples` that each cell looks at."""
    wander: float
    """How far in cells a draw may stray from there."""
    gain: float
    """On the displacement."""
    reach: float
    """The greatest random change in px along each axis. Small ones are the likeliest."""


@kernel
def draw(
    crew: Crew, source: Source, count: int, cells: Bools, key: np.uint64, drawn: Floats
) -> None:
    """Replace the first `count` samples of the chosen cells."""
    (rows, columns), (height, width, offered, _) = cells.shape, source.samples.shape
    for band in bands_of(crew, rows, _BAND):
        for y in band_rows(band, rows, _BAND):
            for x in range(columns):
                for i in range(count if cells[y, x] else 0):
                    number = 2 * ((y * columns + x) * count + i)
                    down, across, which = _random(key, number)
                    size, du, dv = _random(key, number + 1)
                    row = _nearest(source.places[0, y, x], source.wander, down, height)
                    column = _nearest(source.places[1, y, x], source.wander, across, width)
                    parent = source.samples[row, column, int(which * offered)]
                    reach = source.reach * size * (1 + size) / 2
                    drawn[y, x, i, 0] = parent[0] * source.gain + reach * (2 * du - 1)
                    drawn[y, x, i, 1] = parent[1] * source.gain + reach * (2 * dv - 1)


@kernel
def select(
    crew: Crew,
    frames: Floats,
    drawn: Floats,
    cells: Bools,
    key: np.uint64,
    scratch: Floats,
    least: Floats,
    selected: Floats,
) -> None:
    """Weigh the chosen cells' samples by eq. 3, and resample them. Each least sum is kept."""
    (rows, columns), weights = cells.shape, scratch[member(crew)]
    for band in bands_of(crew, rows, _BAND):
        for y in band_rows(band, rows, _BAND):
            for x in range(columns):
                if cells[y, x]:
                    least[y, x] = _weigh(frames, y, x, drawn[y, x], weights)
                    start = _random(key, y * columns + x)[0]
                    _resample(drawn[y, x], weights, start, selected[y, x])


@inline
def _weigh(frames: Floats, y: int, x: int, samples: Floats, weights: Floats) -> float:
    top, left = _CORNER + CELL * y, _CORNER + CELL * x
    least = math.inf
    for i in range(len(samples)):
        weights[i] = _sum_difference(frames, top, left, samples[i, 0], samples[i, 1])
        least = min(least, weights[i])
    for i in range(len(samples)):
        weights[i] = math.exp((least - weights[i]) / (TEMPERATURE * (least + LEAST_SUM)))
    return least


@inline
def _sum_difference(frames: Floats, top: int, left: int, u: float, v: float) -> float:
    """Eq. 3, with the second frame read bilinearly. A patch stops at the end of the margin."""
    row, down = _split(top + v, frames.shape[1] - PATCH - 1)
    column, across = _split(left + u, frames.shape[2] - PATCH - 1)
    total, above = full(0, np.float32), _between(frames, row, column, across)
    for k in range(PATCH):
        below = _between(frames, row + k + 1, column, across)
        total += abs(above + (below - above) * down - load(frames, (0, top + k, left)))
        above = below
    return sum_of(total)


@inline
def _split(place: float, last: int) -> tuple[int, float]:
    held = min(max(place, 0.0), last)
    return int(held), held - int(held)


@inline
def _between(frames: Floats, y: int, x: int, across: float) -> Lanes:
    left = load(frames, (1, y, x))
    return left + (load(frames, (1, y, x + 1)) - left) * across


@inline
def _resample(samples: Floats, weights: Floats, start: float, selected: Floats) -> None:
    """Systematic resampling: N even steps through the running sum of the weights."""
    count, total = len(samples), 0.0
    for i in range(count):
        total += weights[i]
    i, reached = 0, np.float64(weights[0])
    for k in range(count):
        while reached <= (k + start) * total / count and i < count - 1:
            i += 1
            reached += weights[i]
        selected[k, 0], selected[k, 1] = samples[i, 0], samples[i, 1]


@inline
def _nearest(place: float, wander: float, chance: float, length: int) -> int:
    return int(min(max(place + wander * (2 * chance - 1) + 0.5, 0.0), length - 1))


@inline
def _random(key: np.uint64, number: int) -> tuple[float, float, float]:
    """Three uniform numbers below 1, from SplitMix64. It has no state, so any thread can ask."""
    z = key + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    bits, unit = int((z ^ z >> np.uint64(31)) >> np.uint64(1)), 1 << 21
    return (bits & unit - 1) / unit, (bits >> 21 & unit - 1) / unit, (bits >> 42) / unit
