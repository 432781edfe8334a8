"""Find each cell's best whole-pixel shift among a few particles (Zelek, after Camus).

The particles come from the coarser level, from neighbours and from chance. Each is scored by the
sum of differences over an 8x8 patch (Zelek's eq. 3).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import (
    Lanes,
    anywhere,
    cast,
    full,
    lane_numbers,
    load,
    minimum,
    rint,
    store,
    where,
)
from sureflow._runtime.threads import Crew, band_rows, bands, bands_of
from sureflow.engine.layout import (
    COST,
    FLOW,
    INHERITED,
    MASS,
    MATCH,
    MEAN,
    SLOPE,
    Grid,
    groups,
    interpolated,
    load_vector,
    repeated,
    row_within,
    seal,
    store_vector,
)
from sureflow.engine.match.features import shift_cost
from sureflow.imaging.level import Bytes, Level

_BAND = 16  # rows of cells; particles cross a whole band in one sweep
_UNTRIED = 1e9


class Particle(NamedTuple):
    """The vector in `plane` of a cell nearby, plus (u, v), plus up to `scatter` px at random."""

    plane: int
    right: int = 0
    down: int = 0
    u: int = 0
    v: int = 0
    scatter: int = 0


class SearchWeights(NamedTuple):
    pull: float
    """Cost of each pixel of distance from the prior..."""
    reach: float
    """...up to this many."""


@kernel
def inherit(crew: Crew, parent: Grid, grid: Grid) -> None:
    """Start each cell from the coarser level's result."""
    sides, rows = grid.planes.shape[:2]
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            coarse, cells = parent.planes[side], grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    for axis in range(2):
                        prior = 2 * interpolated(coarse, y, FLOW + axis, x)
                        store(cells, (y, FLOW + axis, x), prior)
                        store(cells, (y, MATCH + axis, x), rint(prior))
                        measured = 2 * repeated(coarse, y, MEAN + axis, x)
                        store(cells, (y, INHERITED + axis, x), measured)
                    for plane in range(MASS, SLOPE + 4):
                        store(cells, (y, plane, x), repeated(coarse, y, plane, x))
                    store(cells, (y, COST, x), full(_UNTRIED, np.float32))
                seal(cells, y, FLOW, FLOW + 1, grid.columns)
                seal(cells, y, MATCH, INHERITED + 1, grid.columns)


@kernel
def search(
    crew: Crew,
    level: Level,
    features: Bytes,
    grid: Grid,
    particles: NDArray[np.int64],
    sweep: int,
    weights: SearchWeights,
) -> None:
    """Try each particle in each cell: downwards in even sweeps, upwards in odd ones."""
    sides, rows = grid.planes.shape[:2]
    # More bands in odd sweeps, so that what stopped at a band's edge goes on.
    count = 2 * (-(-rows // (2 * _BAND)) + sweep % 2) if rows > _BAND else 1
    for task in bands(crew, sides * count):
        side, band = task % sides, task // sides
        first, last = band * rows // count, (band + 1) * rows // count - 1
        cells = grid.planes[side]
        for row in range(first, last + 1):
            y = first + last - row if sweep % 2 else row
            for x in groups(grid.columns):
                prior_u, prior_v = load_vector(cells, y, FLOW, x)
                best_u, best_v = load_vector(cells, y, MATCH, x)
                best = load(cells, (y, COST, x))
                for k in range(len(particles)):
                    plane, source = particles[k, 0], y + particles[k, 2]
                    # Other bands' matches are changing.
                    source = min(max(source, first), last) if plane == MATCH else source
                    u, v = load_vector(cells, row_within(cells, source), plane, x + particles[k, 1])
                    u, v = rint(u) + particles[k, 3], rint(v) + particles[k, 4]
                    if particles[k, 5]:
                        chance = _chance(x, y, sweep * 256 + k)
                        u += _scattered(chance, particles[k, 5])
                        v += _scattered(chance >> 12, particles[k, 5])
                    if not anywhere((u != best_u) | (v != best_v) | (best == _UNTRIED)):
                        continue
                    stray = minimum(abs(u - prior_u) + abs(v - prior_v), weights.reach)
                    cost = shift_cost(level, features, side, y, x, u, v) + stray * weights.pull
                    best_u, best_v = where(cost < best, u, best_u), where(cost < best, v, best_v)
                    best = minimum(cost, best)
                    store_vector(cells, y, MATCH, x, best_u, best_v)
                store(cells, (y, COST, x), best)
            seal(cells, y, MATCH, MATCH + 1, grid.columns)


@inline
def _chance(x: int, y: int, draw: int) -> Lanes:
    """Random bits that depend only on the cell and the draw, never on the thread."""
    bits = cast(lane_numbers(), np.uint32) + (x + y * 40503 + draw * 7368787)
    bits = bits * 0x9E3779B1
    bits = (bits ^ bits >> 15) * 0x85EBCA6B
    return bits ^ bits >> 13


@inline
def _scattered(chance: Lanes, radius: int) -> Lanes:
    return cast(cast((chance & 4095) * (2 * radius + 1) >> 12, np.int32) - radius, np.float32)
