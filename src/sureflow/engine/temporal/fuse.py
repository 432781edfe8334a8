"""Move each cell towards what its surface did a frame ago, as far as the new frame allows.

A change of motion is shared by a cell's neighbours and noise is not. So a fitted network mixes the
cell's own gap from the past with the mean gaps around it, and can drop either.
"""

from __future__ import annotations

from sureflow._runtime.jit import inline, kernel, variable
from sureflow._runtime.simd import Lanes, clamp, load, rint, store
from sureflow._runtime.simd.rough import rough_exp2, rough_log2
from sureflow._runtime.threads import Crew, band_rows, bands_of, member
from sureflow.engine.cues import log_across, log_jump, log_length
from sureflow.engine.layout import (
    ENERGY,
    FLOW,
    GAIN,
    MEAN,
    RESIDUAL,
    ROUND_TRIP,
    SUPPORT,
    TRUST,
    Grid,
    centres,
    column_numbers,
    gather_vector,
    groups,
    load_vector,
    nearest,
    ring_mean,
    row_within,
    seal,
    store_vector,
)
from sureflow.engine.networks import Network, activate, output
from sureflow.engine.refine.sharpen import node_cost
from sureflow.flow import Floats
from sureflow.imaging.level import Level

# The planes of the gaps.
_GAP = variable(0)  # the past less the new flow
_SHORT_GAP = variable(2)  # the same, clipped so that it can be averaged
_SIGNS = variable(4)  # the gap's size, the past's cost, the noise, and the two flows' roughness
GAP_PLANES = 9

FUSE_CUES = 17
MOVES = 3  # each takes two rows after the cues
_NEAR, _FAR = variable(1), variable(4)  # cells
_BAND = 4  # rows of cells


@kernel
def recall(crew: Crew, level: Level, grid: Grid, last: Grid, gaps: Grid, pace: Floats) -> None:
    """Look up each cell in the `last` nodes, and compare. `pace[0]` is the ratio of intervals."""
    cells, kept = grid.planes[0], gaps.planes[0]
    gain = pace[0] * 2 / last.step  # from the last flow to the expected one, in this level's px
    for band in bands_of(crew, len(cells), _BAND):
        for y in band_rows(band, len(cells), _BAND):
            for x in groups(grid.columns):
                u, v = load_vector(cells, y, FLOW, x)
                column, row, back = 2 * column_numbers(x) + 0.5, 2 * y + 0.5, 1 / last.step
                # Where the new flow is wrong, as in an occlusion, a first look corrects the second.
                start = nearest(last, column - u * (back / gain), row - v * (back / gain))
                past_u, past_v = gather_vector(last, FLOW, start)
                past_u, past_v, roughness = _between(
                    last, column - past_u * back, row - past_v * back
                )
                past_u, past_v = past_u * gain, past_v * gain

                du, dv = past_u - u, past_v - v
                store_vector(kept, y, _GAP, x, du, dv)
                store_vector(kept, y, _SHORT_GAP, x, clamp(du, -2, 2), clamp(dv, -2, 2))
                centre_x, centre_y = centres(grid, y, x)
                cost = node_cost(level, centre_x, centre_y, u, v) + 30
                signs = (
                    log_length(du, dv),
                    rough_log2((node_cost(level, centre_x, centre_y, past_u, past_v) + 30) / cost),
                    rough_log2(load(cells, (y, RESIDUAL, x)) + 0.02),
                    roughness,
                    log_jump(
                        cells,
                        FLOW,
                        row_within(cells, y - 1),
                        x - 1,
                        row_within(cells, y + 1),
                        x + 1,
                    ),
                )
                for k in range(len(signs)):
                    store(kept, (y, _SIGNS + k, x), signs[k])
            seal(kept, y, _SHORT_GAP, _SIGNS + 2, grid.columns)


@inline
def _between(last: Grid, column: Lanes, row: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The last flow on the plane through three nodes around a point, and how they differ."""
    left, top = rint(column - 0.5), rint(row - 0.5)
    right, down = column - left, row - top
    u, v = gather_vector(last, FLOW, nearest(last, left, top))
    right_u, right_v = gather_vector(last, FLOW, nearest(last, left + 1, top))
    down_u, down_v = gather_vector(last, FLOW, nearest(last, left, top + 1))
    ux, vx, uy, vy = right_u - u, right_v - v, down_u - u, down_v - v
    roughness = log_length(abs(ux) + abs(uy), abs(vx) + abs(vy))
    return u + ux * right + uy * down, v + vx * right + vy * down, roughness


@kernel
def fuse(crew: Crew, grid: Grid, gaps: Grid, scratch: Floats, net: Network) -> None:
    """Update the cells' FLOW. `scratch` holds one row of cues a thread."""
    cells, cues = grid.planes[0], scratch[member(crew)]
    for band in bands_of(crew, len(cells), _BAND):
        for y in band_rows(band, len(cells), _BAND):
            fuse_cues(grid, gaps, y, cues)
            for x in groups(grid.columns):
                units = activate(net, cues, x)
                u, v = load_vector(cells, y, FLOW, x)
                for k in range(MOVES):
                    share = 1 / (1 + rough_exp2(output(net, units, k)))
                    u += share * load(cues, (FUSE_CUES + 2 * k, x))
                    v += share * load(cues, (FUSE_CUES + 2 * k + 1, x))
                store_vector(cells, y, FLOW, x, u, v)
            seal(cells, y, FLOW, FLOW + 1, grid.columns)


@inline
def fuse_cues(grid: Grid, gaps: Grid, y: int, cues: Floats) -> None:
    """Fill (FUSE_CUES + 2 * MOVES, pitch) for a row of cells."""
    cells, kept = grid.planes[0], gaps.planes[0]
    for x in groups(grid.columns):
        u, v = load_vector(cells, y, FLOW, x)
        mean_u, mean_v = load_vector(cells, y, MEAN, x)
        du, dv = load_vector(kept, y, _GAP, x)
        short_u, short_v = load_vector(kept, y, _SHORT_GAP, x)
        far_u = ring_mean(kept, y, _SHORT_GAP, x, _FAR)
        far_v = ring_mean(kept, y, _SHORT_GAP + 1, x, _FAR)
        near_u = ring_mean(kept, y, _SHORT_GAP, x, _NEAR)
        near_v = ring_mean(kept, y, _SHORT_GAP + 1, x, _NEAR)
        fresh = (
            load(kept, (y, _SIGNS, x)),
            load(kept, (y, _SIGNS + 1, x)),
            load(kept, (y, _SIGNS + 3, x)),
            load(kept, (y, _SIGNS + 4, x)),
            ring_mean(kept, y, _SIGNS, x, _FAR),
            ring_mean(kept, y, _SIGNS + 1, x, _NEAR),
            ring_mean(kept, y, _SIGNS + 2, x, _NEAR),
            rough_log2(load(cells, (y, ENERGY, x)) + 0.02),
            rough_log2(load(cells, (y, TRUST, x)) + 1e-3),
            log_across(cells, y, x, mean_u - u - du, mean_v - v - dv),
            log_length(far_u, far_v),
            log_length(near_u - far_u, near_v - far_v),
            log_length(short_u - near_u, short_v - near_v),
            log_length(u, v),
            rough_log2(load(cells, (y, SUPPORT, x)) + 1e-3),
            load(cells, (y, ROUND_TRIP, x)),
            load(cells, (y, GAIN, x)),
            *(du, dv, short_u - far_u, short_v - far_v, short_u - near_u, short_v - near_v),
        )
        for k in range(FUSE_CUES + 2 * MOVES):
            store(cues, (k, x), fresh[k])
