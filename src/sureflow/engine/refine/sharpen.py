"""Split each cell into four nodes. Near a boundary, each takes the side it matches (Schunck).

The candidates are the blend of the cells around the node, and the cells' own vectors. A fitted
network gives each a cost, and the cheapest wins.
"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import ZERO, inline, kernel
from sureflow._runtime.simd import (
    LANES,
    Lanes,
    anywhere,
    cast,
    clamp,
    full,
    lane_numbers,
    load,
    minimum,
    patch_differences,
    rint,
    store,
    where,
)
from sureflow._runtime.simd.rough import rough_log2
from sureflow._runtime.threads import Crew, band_rows, bands_of, member
from sureflow.engine.layout import (
    ENERGY,
    FLOW,
    GREY,
    MARGIN,
    TRUST,
    Grid,
    centres,
    groups,
    interpolated,
    load_vector,
    patch_offsets,
    repeated,
    room,
    seal,
    store_vector,
)
from sureflow.engine.match.lucas_kanade import centre_grey
from sureflow.engine.networks import Network, activate, output
from sureflow.flow import Floats
from sureflow.imaging.level import BORDER, Level

_BAND = 8  # rows of nodes
_LEAST_BEND = 2.0  # px, in the flow of the cells nearby, that may be a boundary
# Where each candidate's cell lies, in nodes to the right and down. The first is the blend.
_SIDES = ((0, 0), (0, 0), (-2, -2), (2, 2), (-2, 2), (2, -2))
CANDIDATES = len(_SIDES)
SIDE_CUES = 10  # the candidate's vector takes two rows after them


@kernel
def sharpen(
    crew: Crew, level: Level, parent: Grid, grid: Grid, scratch: Floats, net: Network
) -> None:
    """Fill the FLOW plane of `grid`, which is twice as dense as `parent`."""
    nodes, cues = grid.planes[0], scratch[member(crew)]
    for band in bands_of(crew, len(nodes), _BAND):
        for y in band_rows(band, len(nodes), _BAND):
            for x in groups(grid.columns):
                near = blend(parent, grid, y, x)
                if anywhere(near):
                    side_cues(level, parent, grid, y, x, cues)
                    u, v = load_vector(nodes, y, FLOW, x)
                    best = full(np.inf, np.float32)
                    for at in range(0, CANDIDATES * LANES, LANES):
                        cost = output(net, activate(net, cues, at), ZERO)
                        better, best = near & (cost < best), minimum(cost, best)
                        u = where(better, load(cues, (SIDE_CUES, at)), u)
                        v = where(better, load(cues, (SIDE_CUES + 1, at)), v)
                    store_vector(nodes, y, FLOW, x, u, v)
            seal(nodes, y, FLOW, FLOW + 1, grid.columns)


@inline
def blend(parent: Grid, grid: Grid, y: int, x: int) -> Lanes:
    """Interpolate the cells' flow at a group of nodes, and say where a boundary may be near."""
    cells, scale = parent.planes[0], 2 * grid.step / parent.step
    u, v = interpolated(cells, y, FLOW, x), interpolated(cells, y, FLOW + 1, x)
    store_vector(grid.planes[0], y, FLOW, x, u * scale, v * scale)
    return (_bend(cells, y, FLOW, x) + _bend(cells, y, FLOW + 1, x)) * scale > _LEAST_BEND


@inline
def _bend(cells: Floats, y: int, plane: int, x: int) -> Lanes:
    """Second differences, which a slant or a zoom does not have."""
    twice = 2 * repeated(cells, y, plane, x)
    across = repeated(cells, y, plane, x + 2) + repeated(cells, y, plane, x - 2) - twice
    along = repeated(cells, y + 2, plane, x) + repeated(cells, y - 2, plane, x) - twice
    return abs(across) + abs(along)


@inline
def side_cues(level: Level, parent: Grid, grid: Grid, y: int, x: int, cues: Floats) -> None:
    """Fill (SIDE_CUES + 2, CANDIDATES * LANES) for a group of nodes that hold the blend."""
    cells, scale = parent.planes[0], 2 * grid.step / parent.step
    centre_x, centre_y = centres(grid, y, x)
    corner = BORDER + grid.step // 2 - 1
    row, column = corner + y * grid.step, corner + (x - MARGIN) * grid.step
    grey = centre_grey(level.pixels[0], row, column, grid.step)
    own_trust = rough_log2(repeated(cells, y, TRUST, x) + 1e-3)
    u, v = blend_u, blend_v = load_vector(grid.planes[0], y, FLOW, x)
    for k in range(CANDIDATES):
        right, down = _SIDES[k]
        cell_y, cell_x = y + down, x + right
        if k:
            u = repeated(cells, cell_y, FLOW, cell_x) * scale
            v = repeated(cells, cell_y, FLOW + 1, cell_x) * scale
        fresh = (
            rough_log2(node_cost(level, centre_x, centre_y, u, v) + 8),
            rough_log2(abs(repeated(cells, cell_y, GREY, cell_x) - grey) + 4),
            rough_log2(abs(u) + abs(v) + 1),  # what is being covered is often the slower surface
            rough_log2(abs(u - blend_u) + abs(v - blend_v) + 0.3),
            rough_log2(repeated(cells, cell_y, TRUST, cell_x) + 1e-3),
            rough_log2(repeated(cells, cell_y, ENERGY, cell_x) + 0.02),
            abs(cast(lane_numbers() & 1, np.float32) - (right + 0.5)) + abs((y & 1) - down - 0.5),
            full(k == 0, np.float32),
            own_trust,
            clamp(room(level, centre_x + u, centre_y + v), -2, 2),
            u,
            v,
        )
        for cue in range(SIDE_CUES + 2):
            store(cues, (cue, k * LANES), fresh[cue])


@inline
def node_cost(level: Level, centre_x: Lanes, centre_y: Lanes, u: Lanes, v: Lanes) -> Lanes:
    """The sum of differences in grey over 4x4 px. Gradients would straddle the boundary."""
    left, top = centre_x - 1.5, centre_y - 1.5
    ours = patch_offsets(level, 0, left, top)
    theirs = patch_offsets(level, 1, left + rint(u), top + rint(v))
    sums = patch_differences(level.pixels, ours, theirs, level.pixels.shape[2], 4, 4)
    return cast(sums, np.float32)
