"""Spread the measurements over their surfaces.

Precisions and precision-weighted means are summed, so ridges cross into peaks and peaks fill blank
walls (Zelek). Rounds of this alternate with `weigh`, which cuts the ties at boundaries (Schunck).
"""

from __future__ import annotations

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import LANES, Lanes, join, load, store
from sureflow._runtime.threads import Crew, band_rows, bands_of, member
from sureflow.engine.layout import (
    CARRY,
    FLOW,
    HOLD,
    MASS,
    MEAN,
    SHAPE,
    SLOPE,
    SUPPORT,
    TRUST,
    Grid,
    column_numbers,
    groups,
    load_vector,
    seal,
    store_vector,
)
from sureflow.engine.smooth.domain_transform import TILE, offer, spread_columns, spread_row
from sureflow.flow import Floats

ISOTROPY = 0.01  # of a measurement's trust holds the flow so far, where an edge would let it slide
_BAND = 8  # rows of cells


@kernel
def propagate(crew: Crew, grid: Grid, sides: int, sums: Floats, lines: Floats) -> None:
    """Update the planes FLOW, MASS and SUPPORT."""
    rows, line = grid.planes.shape[1], lines[member(crew)]
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    offer(line, x, _information(cells, y, x))
                spread_row(line, cells, y, grid.columns, sums[side])
    spread_columns(crew, line, grid, sides, sums)
    for band in bands_of(crew, rows, _BAND):
        for side in range(sides):
            cells = grid.planes[side]
            for y in band_rows(band, rows, _BAND):
                for x in groups(grid.columns):
                    _solve(load(sums, (side, x // LANES - 1, y, 0), TILE), cells, y, x)
                seal(cells, y, FLOW, FLOW + 1, grid.columns)
                seal(cells, y, MASS, SUPPORT, grid.columns)


@inline
def _information(cells: Floats, y: int, x: int) -> Lanes:
    """A group's measurements and flow so far as one Gaussian in information form, and its place."""
    u, v = load_vector(cells, y, FLOW, x)
    mean_u, mean_v = load_vector(cells, y, MEAN, x)
    trust = load(cells, (y, TRUST, x))
    hold = load(cells, (y, HOLD, x)) + ISOTROPY * trust
    shape_xx, shape_xy = load_vector(cells, y, SHAPE, x)
    xx, xy, yy = shape_xx * trust, shape_xy * trust, (1 - shape_xx) * trust
    pull_u, pull_v = xx * mean_u + xy * mean_v + hold * u, xy * mean_u + yy * mean_v + hold * v
    mass = xx + yy + 2 * hold
    return join(xx + hold, xy, yy + hold, pull_u, pull_v, mass * column_numbers(x), mass * y, trust)


@inline
def _solve(total: Lanes, cells: Floats, y: int, x: int) -> None:
    """The summed Gaussian's mean holds at its centre of mass; the slope carries it to the cell."""
    mass = total[:8] + total[16:24]
    per_mass = 1 / mass
    xx, xy, yy = total[:8] * per_mass, total[8:16] * per_mass, total[16:24] * per_mass
    pull_u, pull_v, inverse = total[24:32], total[32:40], per_mass / (xx * yy - xy * xy)
    carry = 4 * load(cells, (y, CARRY, x))  # 4 px a cell
    right = (column_numbers(x) - total[40:48] * per_mass) * carry
    down = (y - total[48:56] * per_mass) * carry
    ux, vx = load_vector(cells, y, SLOPE, x)
    uy, vy = load_vector(cells, y, SLOPE + 2, x)
    u = (yy * pull_u - xy * pull_v) * inverse + ux * right + uy * down
    v = (xx * pull_v - xy * pull_u) * inverse + vx * right + vy * down
    store_vector(cells, y, FLOW, x, u, v)
    store(cells, (y, MASS, x), mass)
    store(cells, (y, SUPPORT, x), total[56:] * per_mass)
