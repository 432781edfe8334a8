"""Group a lattice of samples into surfaces: connected patches whose flow is affine.

Each grows from the smoothest place that is still free, for as far as its own fit predicts the flow.
"""

from __future__ import annotations

import math
from typing import TypeAlias

import numpy as np

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.threads import Crew, bands, run
from sureflow.analysis.algebra import inverted, times
from sureflow.analysis.fitting import FINEST
from sureflow.analysis.samples import Indices, Samples
from sureflow.flow import Doubles

# A plane's centre, the vector there, and the x and y slopes of u and of v.
_Plane: TypeAlias = tuple[float, float, float, float, float, float, float, float]

LEAST_SAMPLES = 12

_TOLERANCE = 3.5  # times the flow's usual roughness...
_LEAST_TOLERANCE = 0.06  # ...or so many px...
_RELIEF = 0.05  # ...and this share of the vector, since a surface's depth varies
_FREE = -1


def find_surfaces(samples: Samples, places: Indices) -> tuple[Indices, Indices]:
    """The samples' numbers, surface by surface, and where in them each surface starts and ends.

    `places` holds each sample's column and row in the lattice.
    """
    columns, rows = (each - each.min() + 1 for each in places.T)
    width = int(columns.max()) + 2
    cells, lattice = rows * width + columns, np.full((rows.max() + 2) * width, -1)
    lattice[cells] = np.arange(samples.count)
    roughness = np.empty(samples.count)
    run([(_measure_roughness, samples.vectors, cells, lattice, width, roughness)], 1)
    seeds = np.flatnonzero(np.isfinite(roughness))
    usual = np.partition(roughness[seeds], len(seeds) // 4)[len(seeds) // 4] if len(seeds) else 0
    floor = max(_TOLERANCE**2 * usual, _LEAST_TOLERANCE**2)
    tolerances = floor + _RELIEF**2 * np.einsum("ni,ni->n", samples.vectors, samples.vectors)
    variance = samples.variance + FINEST**2
    order = ((roughness + variance / 100) / tolerances)[seeds].argsort()
    table = np.column_stack([samples.points, samples.vectors, 1 / (variance + floor), tolerances])
    owners = np.full(samples.count, _FREE)
    members, bounds = np.empty_like(owners), np.zeros(samples.count // LEAST_SAMPLES + 2, np.intp)
    run([(_grow, table, cells, lattice, width, seeds[order], owners, members, bounds)], 1)
    return members[: bounds.max()], bounds[: bounds.argmax() + 1]


@kernel
def _measure_roughness(
    crew: Crew, vectors: Doubles, cells: Indices, lattice: Indices, width: int, squares: Doubles
) -> None:
    """The variance that would give each sample's second differences; infinite at an edge."""
    for _ in bands(crew, 1):
        for k in range(len(cells)):
            total = 0.0
            for offset in (1, width, width - 1, width + 1):
                before, after = lattice[cells[k] - offset], lattice[cells[k] + offset]
                if min(before, after) < 0:
                    total = math.inf
                    break
                for axis in range(2):
                    total += (
                        vectors[before, axis] + vectors[after, axis] - 2 * vectors[k, axis]
                    ) ** 2
            squares[k] = total / (4 * 6)


@kernel
def _grow(
    crew: Crew,
    table: Doubles,
    cells: Indices,
    lattice: Indices,
    width: int,
    seeds: Indices,
    owners: Indices,
    members: Indices,
    bounds: Indices,
) -> None:
    """`table` holds x, y, u, v, a weight and a squared tolerance. `members` is also the queue."""
    for _ in bands(crew, 1):
        count = 0
        for seed in seeds:
            start = bounds[count]
            if owners[seed] != _FREE or not _is_free(seed, cells, lattice, width, owners):
                continue
            end = start
            for row in range(-1, 2):
                for column in range(-1, 2):
                    members[end] = lattice[cells[seed] + row * width + column]
                    owners[members[end]], end = count, end + 1
            plane = _fitted(table, members[start:end])
            if _all_fit(table, members[start:end], plane):
                end = _spread(table, cells, lattice, width, owners, members, start, plane)
            if end - start >= LEAST_SAMPLES:
                count += 1
                bounds[count] = end
            else:
                for k in members[start:end]:
                    owners[k] = _FREE


@inline
def _is_free(seed: int, cells: Indices, lattice: Indices, width: int, owners: Indices) -> bool:
    """Whether the nine samples around a seed are all free."""
    for row in range(-1, 2):
        for column in range(-1, 2):
            if owners[lattice[cells[seed] + row * width + column]] != _FREE:
                return False
    return True


@inline
def _all_fit(table: Doubles, members: Indices, plane: _Plane) -> bool:
    misfits = 0
    for k in members:
        misfits += not _fits(table[k], plane)
    return misfits == 0


@inline
def _spread(
    table: Doubles,
    cells: Indices,
    lattice: Indices,
    width: int,
    owners: Indices,
    members: Indices,
    start: int,
    plane: _Plane,
) -> int:
    """Add the neighbours that fit, and theirs, with a new fit as it grows. Returns the end."""
    end = fitted = start + 9
    for _ in range(2):  # what the first small fit turned away may suit the last
        head = start
        while head < end:
            for offset in (1, -1, width, -width):
                k = lattice[cells[members[head]] + offset]
                if k >= 0 and owners[k] == _FREE and _fits(table[k], plane):
                    owners[k], members[end], end = owners[members[start]], k, end + 1
            head += 1
            if 2 * (end - start) >= 3 * (fitted - start):
                plane, fitted = _fitted(table, members[start:end]), end
    return end


@inline
def _fits(sample: Doubles, plane: _Plane) -> bool:
    centre_x, centre_y, u, v, ux, uy, vx, vy = plane
    x, y = sample[0] - centre_x, sample[1] - centre_y
    miss_u, miss_v = sample[2] - u - ux * x - uy * y, sample[3] - v - vx * x - vy * y
    return bool(miss_u * miss_u + miss_v * miss_v < sample[5])


@inline
def _fitted(table: Doubles, members: Indices) -> _Plane:
    mass = sx = sy = su = sv = xx = xy = yy = ux = uy = vx = vy = 0.0
    for k in members:
        x, y, u, v, weight = table[k, 0], table[k, 1], table[k, 2], table[k, 3], table[k, 4]
        wx, wy = weight * x, weight * y
        mass, sx, sy, su, sv = mass + weight, sx + wx, sy + wy, su + weight * u, sv + weight * v
        xx, xy, yy = xx + wx * x, xy + wx * y, yy + wy * y
        ux, uy, vx, vy = ux + wx * u, uy + wy * u, vx + wx * v, vy + wy * v
    x, y = sx / mass, sy / mass
    xx, xy, yy = xx - sx * x, xy - sx * y, yy - sy * y
    ux, uy, vx, vy = ux - su * x, uy - su * y, vx - sv * x, vy - sv * y
    inverse = inverted((xx, xy, yy))
    return (x, y, su / mass, sv / mass, *times(inverse, (ux, uy)), *times(inverse, (vx, vy)))
