"""Estimate how the flow changes across each surface, so that slants and zooms can be extended."""

from __future__ import annotations

from typing import NamedTuple

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import LANES, Lanes, clamp, join, load, store, where
from sureflow._runtime.threads import Crew, band_rows, bands_of, member
from sureflow.engine.layout import (
    DOWN,
    MEAN,
    RIGHT,
    SLOPE,
    TRUST,
    Grid,
    column_numbers,
    groups,
    load_vector,
    row_within,
    seal,
    store_vector,
)
from sureflow.engine.smooth.domain_transform import offer, spread_columns, spread_row
from sureflow.flow import Floats

_BAND = 8  # rows of cells
_STEEPEST = 0.6  # px of flow for each px


class SlopeWeights(NamedTuple):
    tie: float
    """The strongest tie between neighbours."""
    boundary: float
    """How far a boundary in the flow also parts the slopes, from 0 to 1."""
    outlier: float
    """Distance from the coarser level's slope at which a difference's weight is halved."""
    prior: float
    """Weight of the coarser level's slope."""
    gain: float
    """Makes up for the robust weights, which pull towards the coarser level's slope."""


@kernel
def fit_slopes(crew: Crew, grid: Grid, sums: Floats, lines: Floats, weights: SlopeWeights) -> None:
    """Update the SLOPE planes from the differences between trusted neighbours. Widens the ties."""
    (sides, rows, _, _), line = grid.planes.shape, lines[member(crew)]
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    offer(line, x, _differences(cells, y, x, grid.columns, weights))
                spread_row(line, cells, y, grid.columns, sums[side])
    spread_columns(crew, line, grid, sides, sums)
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    for axis in range(2):
                        total = load(sums, (side, x // LANES - 1, y, 24 * axis), 32)
                        share = weights.gain / total[:8]
                        du = clamp(total[8:16] * share, -_STEEPEST, _STEEPEST)
                        dv = clamp(total[16:24] * share, -_STEEPEST, _STEEPEST)
                        store_vector(cells, y, SLOPE + 2 * axis, x, du, dv)
                seal(cells, y, SLOPE, SLOPE + 3, grid.columns)


@inline
def _differences(cells: Floats, y: int, x: int, columns: int, weights: SlopeWeights) -> Lanes:
    for plane in (RIGHT, DOWN):
        tie = load(cells, (y, plane, x))
        store(cells, (y, plane, x), weights.tie * tie / (tie + (1 - tie) * weights.boundary))
    below = row_within(cells, y + 1)
    beside = where(column_numbers(x) < columns - 1, load(cells, (y, TRUST, x + 1)), 0)
    under = load(cells, (below, TRUST, x)) * (below - y)
    weight_x, ux, vx = _difference(cells, y, x, y, x + 1, beside, SLOPE, weights)
    weight_y, uy, vy = _difference(cells, y, x, below, x, under, SLOPE + 2, weights)
    return join(weight_x, ux, vx, weight_y, uy, vy, weight_x, weight_x)


@inline
def _difference(
    cells: Floats,
    y: int,
    x: int,
    next_y: int,
    next_x: int,
    next_trust: Lanes,
    plane: int,
    weights: SlopeWeights,
) -> tuple[Lanes, Lanes, Lanes]:
    """A weight, and the slope towards one neighbour times that weight."""
    u, v = load_vector(cells, y, MEAN, x)
    next_u, next_v = load_vector(cells, next_y, MEAN, next_x)
    old_u, old_v = load_vector(cells, y, plane, x)
    du, dv = (next_u - u) * 0.25 - old_u, (next_v - v) * 0.25 - old_v
    surprise = (du * du + dv * dv) * (1 / weights.outlier**2)
    trust = load(cells, (y, TRUST, x))
    weight = trust * next_trust / ((trust + next_trust + 1e-12) * (1 + surprise * surprise))
    total = weight + weights.prior
    return total, du * weight + old_u * total, dv * weight + old_v * total
