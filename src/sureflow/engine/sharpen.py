"""Split each cell into four nodes. Near a boundary, each takes the side it matches (Schunck)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.engine.grid import (
    FLOW,
    GREY,
    MARGIN,
    TRUST,
    Grid,
    centres,
    groups,
    interpolated,
    patch_offsets,
    repeated,
    seal,
    store_vector,
)
from sureflow.engine.measure import centre_grey
from sureflow.flow import Floats
from sureflow.imaging.level import BORDER, Level
from sureflow.jit import inline, kernel
from sureflow.simd import Lanes, anywhere, cast, full, minimum, patch_differences, rint, where
from sureflow.simd.rough import rough_log2
from sureflow.threads import Crew, band_rows, bands_of

_BAND = 8  # rows of nodes
# Where the candidates lie, in nodes to the right and down.
_SIDES = ((0, 0), (-2, 0), (2, 0), (0, -2), (0, 2))


class SharpenWeights(NamedTuple):
    """The cheapest candidate wins. A unit of cost is a doubling of the sum of differences."""

    jump: float
    """Bend in px in the flow of the cells nearby above which there may be a boundary."""
    floor: float
    """Added to each sum of differences, so that noise decides nothing."""
    hidden: float
    """No sum counts as more than this, since the node may be hidden in the second frame."""
    blend: float
    """Cost of the vector that is interpolated between the cells."""
    grey: float
    """Cost of each doubling of the difference in brightness between the node and the cell."""
    distance: float
    """Cost of each node between them."""
    speed: float
    """Cost of each doubling of speed: what is being covered is usually the slower surface."""
    trust: float
    """Gain for each doubling of the cell's trust."""


@kernel
def sharpen(crew: Crew, level: Level, parent: Grid, grid: Grid, weights: SharpenWeights) -> None:
    """Fill the FLOW plane of `grid`, which is twice as dense as `parent`."""
    scale = 2 * grid.step / parent.step
    cells, nodes = parent.planes[0], grid.planes[0]
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            for x in groups(grid.columns):
                u = interpolated(cells, y, FLOW, x) * scale
                v = interpolated(cells, y, FLOW + 1, x) * scale
                bend = _bend(cells, y, FLOW, x) + _bend(cells, y, FLOW + 1, x)
                near = bend * scale > weights.jump
                if anywhere(near):
                    side_u, side_v = _choose(level, cells, scale, grid, y, x, u, v, weights)
                    u, v = where(near, side_u, u), where(near, side_v, v)
                store_vector(nodes, y, FLOW, x, u, v)
            seal(nodes, y, FLOW, FLOW + 1, grid.columns)


@inline
def _bend(cells: Floats, y: int, plane: int, x: int) -> Lanes:
    """Second differences, which a slant or a zoom does not have."""
    twice = 2 * repeated(cells, y, plane, x)
    across = repeated(cells, y, plane, x + 2) + repeated(cells, y, plane, x - 2) - twice
    along = repeated(cells, y + 2, plane, x) + repeated(cells, y - 2, plane, x) - twice
    return abs(across) + abs(along)


@inline
def _choose(
    level: Level,
    cells: Floats,
    scale: float,
    grid: Grid,
    y: int,
    x: int,
    u: Lanes,
    v: Lanes,
    weights: SharpenWeights,
) -> tuple[Lanes, Lanes]:
    """The best of (u, v) and the nearby cells' vectors, for a group's 4x4 patches."""
    centre_x, centre_y = centres(grid, y, x)
    corner = BORDER + grid.step // 2 - 1
    row, column = corner + y * grid.step, corner + (x - MARGIN) * grid.step
    grey = centre_grey(level.pixels[0], row, column, grid.step)
    best_u, best_v, best = u, v, full(np.inf, np.float32)
    for k in range(-1, len(_SIDES)):
        right, down = _SIDES[max(k, 0)]
        if k >= 0:
            u = repeated(cells, y + down, FLOW, x + right) * scale
            v = repeated(cells, y + down, FLOW + 1, x + right) * scale
        sums = node_cost(level, centre_x, centre_y, u, v)
        cost = rough_log2(minimum(sums, weights.hidden) + weights.floor)
        cost += (
            rough_log2(abs(repeated(cells, y + down, GREY, x + right) - grey) + 4) * weights.grey
        )
        cost += rough_log2(abs(u) + abs(v) + 1) * weights.speed
        cost -= rough_log2(repeated(cells, y + down, TRUST, x + right) + 1e-3) * weights.trust
        cost += weights.blend if k < 0 else (abs(right) + abs(down)) * weights.distance
        best_u, best_v = where(cost < best, u, best_u), where(cost < best, v, best_v)
        best = minimum(cost, best)
    return best_u, best_v


@inline
def node_cost(level: Level, centre_x: Lanes, centre_y: Lanes, u: Lanes, v: Lanes) -> Lanes:
    """The sum of differences in grey over 4x4 px. Gradients would straddle the boundary."""
    left, top = centre_x - 1.5, centre_y - 1.5
    ours = patch_offsets(level, 0, left, top)
    theirs = patch_offsets(level, 1, left + rint(u), top + rint(v))
    sums = patch_differences(level.pixels, ours, theirs, level.pixels.shape[2], 4, 4)
    return cast(sums, np.float32)
